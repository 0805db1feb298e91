//! The stored schematic of a definition: symbol placements and wire routes. It has no effect on the definition's logic.

use std::fmt;
use std::ops::{Add, Mul, Sub};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::{Name, stored_as_text};
use crate::expression::SyntaxError;

/// The key of a part is the first net that it drives. Parts and wires without an entry are laid out automatically.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Drawing {
    pub parts: Vec<DrawnPart>,
    pub wires: Vec<DrawnWire>,
    /// Text annotations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<DrawnPart>,
}

/// A point on the schematic grid. `y` increases downward.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

/// The transform of a symbol: it is mirrored, then rotated clockwise, then moved so that its top left corner is at
/// `position`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    pub position: Point,
    pub quarter_turns: u8,
    pub is_flipped: bool,
}

/// The placement of a part, stored as `sum at 12,4 turned 90 flipped`. The key of an annotation is its text.
#[derive(Clone, Debug, PartialEq)]
pub struct DrawnPart {
    pub key: Name,
    pub placement: Placement,
}

/// The route to input `pin` of the part `key`, stored as `sum pin 1: 6,2 9,2 9,7 12,7`.
#[derive(Clone, Debug, PartialEq)]
pub struct DrawnWire {
    pub key: Name,
    pub pin: usize,
    pub route: Route,
}

/// The geometry of the connection to one input pin.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route {
    pub style: RouteStyle,
    /// The vertices from the driver pin to the sink pin. If it is empty, both pins show the net name instead of a wire.
    pub path: Vec<Point>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RouteStyle {
    #[default]
    Automatic,
    /// The user chose the vertices, so the wire stretches instead of being rerouted when its endpoints move.
    Pinned,
    Label,
}

impl Drawing {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Point {
    /// The maximum magnitude of a coordinate. It exceeds any sheet, and `f32` still resolves a tenth of a grid step at it.
    pub const MAX_COORDINATE: i32 = 1_000_000;

    pub const fn new(x: i32, y: i32) -> Self {
        Self { x, y }
    }

    /// The length of a shortest rectilinear wire to `other`.
    pub fn manhattan_distance(self, other: Self) -> i32 {
        (self.x - other.x).abs() + (self.y - other.y).abs()
    }

    /// Returns the offset of one grid step toward `other` on each axis on which the two points differ.
    pub fn get_unit_step(self, other: Self) -> Self {
        Self::new((other.x - self.x).signum(), (other.y - self.y).signum())
    }

    pub fn clamp_to_grid(self) -> Self {
        Self::new(
            self.x.clamp(-Self::MAX_COORDINATE, Self::MAX_COORDINATE),
            self.y.clamp(-Self::MAX_COORDINATE, Self::MAX_COORDINATE),
        )
    }
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y)
    }
}

impl Mul<i32> for Point {
    type Output = Self;

    fn mul(self, factor: i32) -> Self {
        Self::new(self.x * factor, self.y * factor)
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", self.x, self.y)
    }
}

impl FromStr for Point {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let point = text
            .split_once(',')
            .and_then(|(x, y)| Some(Self::new(x.parse().ok()?, y.parse().ok()?)));
        point
            .map(Self::clamp_to_grid)
            .ok_or_else(|| create_syntax_error("a point such as `12,4`"))
    }
}

fn create_syntax_error(expected: &str) -> SyntaxError {
    SyntaxError(format!("expected {expected}"))
}

/// Indexed by the number of quarter turns.
const ROTATION_SUFFIXES: [&str; 4] = ["", " turned 90", " turned 180", " turned 270"];
/// In the order of the variants of [`RouteStyle`].
const STYLE_KEYWORDS: [(RouteStyle, &str); 3] = [
    (RouteStyle::Automatic, ""),
    (RouteStyle::Pinned, " pinned"),
    (RouteStyle::Label, " label"),
];

impl fmt::Display for DrawnPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Placement {
            position,
            quarter_turns,
            is_flipped,
        } = self.placement;
        let rotation = ROTATION_SUFFIXES[usize::from(quarter_turns % 4)];
        let flip = if is_flipped { " flipped" } else { "" };
        write!(f, "{} at {position}{rotation}{flip}", self.key)
    }
}

impl FromStr for DrawnPart {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let (key, rest) = text
            .rsplit_once(" at ")
            .ok_or_else(|| create_syntax_error("`NAME at X,Y`"))?;
        let (rest, is_flipped) = match rest.strip_suffix(" flipped") {
            Some(rest) => (rest, true),
            None => (rest, false),
        };
        let strip_rotation = |quarter_turns: u8| {
            let suffix = ROTATION_SUFFIXES[usize::from(quarter_turns)];
            Some((rest.strip_suffix(suffix)?, quarter_turns))
        };
        let (position, quarter_turns) = (1..4).find_map(strip_rotation).unwrap_or((rest, 0));

        let placement = Placement {
            position: position.parse()?,
            quarter_turns,
            is_flipped,
        };
        Ok(Self {
            key: key.into(),
            placement,
        })
    }
}

impl fmt::Display for DrawnWire {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (_, keyword) = STYLE_KEYWORDS[self.route.style as usize];
        write!(f, "{} pin {}:{keyword}", self.key, self.pin)?;
        for point in &self.route.path {
            write!(f, " {point}")?;
        }
        Ok(())
    }
}

impl FromStr for DrawnWire {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let create_error = || create_syntax_error("`NAME pin NUMBER: X,Y X,Y`");
        let (key, rest) = text.rsplit_once(" pin ").ok_or_else(create_error)?;
        let (pin, rest) = rest.split_once(':').ok_or_else(create_error)?;
        let pin = pin.parse().map_err(|_| create_error())?;
        // The search is in reverse order, because the empty keyword of `Automatic` always matches.
        let (style, points) = STYLE_KEYWORDS
            .iter()
            .rev()
            .find_map(|(style, keyword)| Some((*style, rest.strip_prefix(keyword)?)))
            .ok_or_else(create_error)?;

        let path = points
            .split_whitespace()
            .map(str::parse)
            .collect::<Result<_, _>>()?;
        Ok(Self {
            key: key.into(),
            pin,
            route: Route { style, path },
        })
    }
}

stored_as_text!(DrawnPart);
stored_as_text!(DrawnWire);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drawing_entries_round_trip_through_text() {
        for text in ["sum at 12,-4", "look at this at 0,0 turned 270 flipped"] {
            assert_eq!(text.parse::<DrawnPart>().unwrap().to_string(), text);
        }
        for text in [
            "y.0 pin 1: 6,2 9,2",
            "a pin 0: label",
            "a pin 2: pinned 0,0 0,-3",
        ] {
            assert_eq!(text.parse::<DrawnWire>().unwrap().to_string(), text);
        }
    }
}

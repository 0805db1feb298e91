//! The few kinds of mark that everything is drawn with, on screen and in exports. Lengths are in grid steps.

use crate::elaboration::Point;

/// A place on a sheet that need not be on the grid.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spot {
    pub x: f32,
    pub y: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min: Spot,
    pub max: Spot,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Mark {
    Line {
        points: Vec<Spot>,
        ink: Ink,
        weight: f32,
    },
    /// An outlined area, all of which can be seen from its first point.
    Area {
        points: Vec<Spot>,
        fill: Ink,
    },
    Circle {
        center: Spot,
        radius: f32,
        fill: Ink,
        outline: Ink,
    },
    Text(Text),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Text {
    pub text: String,
    /// On the middle line of the text.
    pub at: Spot,
    pub anchor: Anchor,
    /// Whether it reads from bottom to top.
    pub upward: bool,
    pub size: f32,
    pub ink: Ink,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    Start,
    Middle,
    End,
}

/// A color, named for its role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ink {
    Paper,
    Outline,
    Gate,
    Block,
    Port,
    Note,
    Text,
    Faint,
    Wire,
    Bus,
    Label,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    Light,
    Dark,
}

pub const LINE_WEIGHT: f32 = 0.13;
pub const BUS_WEIGHT: f32 = 0.28;
pub const TITLE_SIZE: f32 = 1.2;
pub const LABEL_SIZE: f32 = 1.0;

impl Ink {
    pub fn rgb(self, look: Look) -> [u8; 3] {
        let [light, dark]: [u32; 2] = match self {
            Self::Paper => [0xfcfcfd, 0x16191f],
            Self::Outline => [0x2b3442, 0xc3cbd9],
            Self::Gate => [0xffffff, 0x232833],
            Self::Block => [0xedf2fb, 0x232d40],
            Self::Port => [0xe6f3f0, 0x1c3534],
            Self::Note => [0xfdf6d8, 0x38331d],
            Self::Text => [0x1b2330, 0xe4e8ef],
            Self::Faint => [0x626d7e, 0x929cad],
            Self::Wire => [0x4b586b, 0x8d99ad],
            Self::Bus => [0x3a5a92, 0x7c9fdb],
            Self::Label => [0x7a4fa3, 0xc2a1e6],
        };
        let [_, rgb @ ..] = if look == Look::Light { light } else { dark }.to_be_bytes();
        rgb
    }
}

pub const fn spot(x: f32, y: f32) -> Spot {
    Spot { x, y }
}

impl Spot {
    pub fn nearest_point(self) -> Point {
        Point::new(self.x.round() as i32, self.y.round() as i32).clamp_to_grid()
    }

    pub fn distance(self, other: Self) -> f32 {
        (self.x - other.x).hypot(self.y - other.y)
    }
}

impl From<Point> for Spot {
    fn from(point: Point) -> Self {
        spot(point.x as f32, point.y as f32)
    }
}

impl Bounds {
    pub const NOTHING: Self = Self {
        min: spot(f32::MAX, f32::MAX),
        max: spot(f32::MIN, f32::MIN),
    };

    pub fn around(spots: impl IntoIterator<Item = impl Into<Spot>>) -> Self {
        spots
            .into_iter()
            .map(Into::into)
            .fold(Self::NOTHING, |all, one| {
                all.union(Self { min: one, max: one })
            })
    }

    pub fn union(self, other: Self) -> Self {
        let min = spot(self.min.x.min(other.min.x), self.min.y.min(other.min.y));
        Self {
            min,
            max: spot(self.max.x.max(other.max.x), self.max.y.max(other.max.y)),
        }
    }

    pub fn grown(self, by: f32) -> Self {
        Self {
            min: spot(self.min.x - by, self.min.y - by),
            max: spot(self.max.x + by, self.max.y + by),
        }
    }

    pub fn is_nothing(self) -> bool {
        self.min.x > self.max.x
    }

    pub fn intersects(self, other: Self) -> bool {
        self.min.x <= other.max.x
            && other.min.x <= self.max.x
            && self.min.y <= other.max.y
            && other.min.y <= self.max.y
    }

    pub fn contains(self, spot: Spot) -> bool {
        self.intersects(Self {
            min: spot,
            max: spot,
        })
    }

    pub fn center(self) -> Spot {
        spot(
            (self.min.x + self.max.x) / 2.0,
            (self.min.y + self.max.y) / 2.0,
        )
    }

    pub fn size(self) -> Spot {
        spot(self.max.x - self.min.x, self.max.y - self.min.y)
    }
}

impl FromIterator<Bounds> for Bounds {
    fn from_iter<I: IntoIterator<Item = Self>>(all: I) -> Self {
        all.into_iter().fold(Self::NOTHING, Self::union)
    }
}

/// A little more than the width of `text` in the usual sans-serif fonts.
pub fn text_width(text: &str, size: f32) -> f32 {
    let width = |letter: char| match letter {
        'i' | 'j' | 'l' | 't' | 'f' | 'r' | 'I' | ' ' | '[' | ']' | '(' | ')' | '.' | ',' | ':' => {
            0.38
        }
        'm' | 'w' | 'M' | 'W' => 0.9,
        'A'..='Z' => 0.7,
        _ if letter.is_ascii() => 0.6,
        _ => 1.0,
    };
    text.chars().map(width).sum::<f32>() * size
}

impl Mark {
    pub(super) fn line(points: impl Into<Vec<Spot>>) -> Self {
        Self::Line {
            points: points.into(),
            ink: Ink::Outline,
            weight: LINE_WEIGHT,
        }
    }

    pub(super) fn rectangle(min: Spot, max: Spot, fill: Ink) -> Self {
        Self::Area {
            points: vec![min, spot(max.x, min.y), max, spot(min.x, max.y)],
            fill,
        }
    }

    pub(super) fn text(
        text: impl Into<String>,
        at: Spot,
        anchor: Anchor,
        size: f32,
        ink: Ink,
    ) -> Self {
        Self::Text(Text {
            text: text.into(),
            at,
            anchor,
            upward: false,
            size,
            ink,
        })
    }

    pub fn bounds(&self) -> Bounds {
        match self {
            Self::Line { points, .. } | Self::Area { points, .. } => {
                Bounds::around(points.iter().copied())
            }
            Self::Circle { center, radius, .. } => Bounds::around([*center]).grown(*radius),
            Self::Text(text) => text.bounds(),
        }
    }
}

impl Text {
    pub fn bounds(&self) -> Bounds {
        let (width, half, Spot { x, y }) =
            (text_width(&self.text, self.size), self.size / 2.0, self.at);
        let before = width * f32::from(self.anchor as u8) / 2.0;
        Bounds::around(match self.upward {
            true => [
                spot(x - half, y + before),
                spot(x + half, y + before - width),
            ],
            false => [
                spot(x - before, y - half),
                spot(x - before + width, y + half),
            ],
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Symbol {
    pub size: Point,
    pub inputs: Vec<Point>,
    pub outputs: Vec<Point>,
    pub marks: Vec<Mark>,
}

//! Symbols at their places on a sheet, and the tags that stand beside their pins.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::marks::{LABEL_SIZE, text_width};
use super::symbol::{shortened, wiring_text};
use super::{
    Anchor, Bounds, Feed, Form, Input, Mark, Nets, Output, Part, PartId, Sheet, Spot, Symbol,
    Symbols, spot,
};
use crate::elaboration::{BlockCatalog, Placement, Point};

#[derive(Clone, Debug)]
pub struct Placed {
    pub symbol: Arc<Symbol>,
    pub placement: Placement,
}

pub(super) type Geometry = FxHashMap<PartId, Placed>;

impl Sheet {
    pub(super) fn geometry(&self, catalog: &BlockCatalog) -> Geometry {
        let mut symbols = Symbols::new(catalog);
        self.parts()
            .map(|(id, part)| {
                (
                    id,
                    Placed {
                        symbol: symbols.of(part),
                        placement: part.placement,
                    },
                )
            })
            .collect()
    }
}

impl Placed {
    pub fn size(&self) -> Point {
        let size = self.symbol.size;
        if self.placement.quarter_turns % 2 == 1 {
            Point::new(size.y, size.x)
        } else {
            size
        }
    }

    pub fn bounds(&self) -> Bounds {
        Bounds {
            min: self.placement.position.into(),
            max: (self.placement.position + self.size()).into(),
        }
    }

    pub fn sheet_from_symbol(&self, in_symbol: Spot) -> Spot {
        let (
            Spot {
                x: width,
                y: height,
            },
            Spot { x, y },
        ) = (self.symbol.size.into(), in_symbol);
        let x = if self.placement.is_flipped {
            width - x
        } else {
            x
        };
        let (x, y) = match self.placement.quarter_turns % 4 {
            0 => (x, y),
            1 => (height - y, x),
            2 => (width - x, height - y),
            _ => (y, width - x),
        };
        spot(
            x + self.placement.position.x as f32,
            y + self.placement.position.y as f32,
        )
    }

    pub fn input(&self, index: usize) -> Point {
        self.sheet_from_symbol(self.symbol.inputs[index].into())
            .nearest_point()
    }

    pub fn output(&self, index: usize) -> Point {
        self.sheet_from_symbol(self.symbol.outputs[index].into())
            .nearest_point()
    }

    /// One step the way that signals flow through the symbol.
    pub fn flow(&self) -> Point {
        let (x, y) =
            [(1, 0), (0, 1), (-1, 0), (0, -1)][usize::from(self.placement.quarter_turns % 4)];
        Point::new(x, y) * if self.placement.is_flipped { -1 } else { 1 }
    }

    /// The step by which a wire arrives at an input. It is none at a junction, where wires come from any side.
    pub fn input_flow(&self, index: usize) -> Point {
        self.inward(self.symbol.inputs[index])
    }

    /// Likewise, the step by which a wire leaves an output.
    pub fn output_flow(&self, index: usize) -> Point {
        self.inward(self.symbol.outputs[index]) * -1
    }

    fn inward(&self, pin: Point) -> Point {
        let edge = |at: i32, size: i32| i32::from(at == 0) - i32::from(at == size);
        let step = match edge(pin.x, self.symbol.size.x) {
            0 => Point::new(0, edge(pin.y, self.symbol.size.y)),
            x => Point::new(x, 0),
        };
        let on_sheet = |point: Point| self.sheet_from_symbol(point.into()).nearest_point();
        on_sheet(pin + step) - on_sheet(pin)
    }

    /// A mark of the symbol, on the sheet. Text moves with the symbol, but is never mirrored or upside down.
    pub fn mark(&self, mut mark: Mark) -> Mark {
        match &mut mark {
            Mark::Line { points, .. } | Mark::Area { points, .. } => {
                points
                    .iter_mut()
                    .for_each(|point| *point = self.sheet_from_symbol(*point));
                if self.placement.is_flipped {
                    // Areas stay clockwise, from the same first point.
                    if let Mark::Area { points, .. } = &mut mark {
                        points[1..].reverse();
                    }
                }
            }
            Mark::Circle { center, .. } => *center = self.sheet_from_symbol(*center),
            Mark::Text(text) => {
                let flow = self.flow();
                (text.at, text.upward) = (self.sheet_from_symbol(text.at), flow.y != 0);
                if flow.x < 0 || flow.y > 0 {
                    text.anchor =
                        [Anchor::End, Anchor::Middle, Anchor::Start][text.anchor as usize];
                }
            }
        }
        mark
    }
}

/// The text beside an input: the bits that it takes and, where no wire says so, what it takes them from.
pub(super) fn input_tag(part: &Part, input: &Input, is_wired: bool) -> String {
    let bits = input
        .bits
        .as_ref()
        .filter(|_| part.form != Form::Tap)
        .map(ToString::to_string)
        .unwrap_or_default();
    let tag = match &input.feed {
        Feed::Constant(wire) => wiring_text(wire),
        Feed::Net(net) if !is_wired => format!("{net}{bits}"),
        _ => bits,
    };
    shortened(
        if input.each {
            format!("each {tag}")
        } else {
            tag
        }
        .trim_end(),
    )
}

/// The name beside an output, unless a port beside it says the same or it would say nothing.
pub(super) fn output_tag(
    sheet: &Sheet,
    nets: &Nets,
    part: &Part,
    output: &Output,
    is_wired: impl Fn(&Input) -> bool,
) -> String {
    let pins = &nets[&output.net];
    let has_label = pins.drivers.len() > 1
        || pins
            .readers
            .iter()
            .any(|pin| !is_wired(&sheet[pin.0].inputs[pin.1]));
    let names_port = pins
        .readers
        .iter()
        .any(|pin| sheet[pin.0].form.is_port() && sheet[pin.0].name() == output.net);
    let is_shown = !part.form.is_port() && (has_label || output.has_own_name() && !names_port);
    if is_shown {
        shortened(&output.net)
    } else {
        String::new()
    }
}

/// How many grid steps a tag takes up.
pub(super) fn tag_length(tag: &str) -> i32 {
    if tag.is_empty() {
        0
    } else {
        (text_width(tag, LABEL_SIZE) + 0.6).ceil() as i32
    }
}

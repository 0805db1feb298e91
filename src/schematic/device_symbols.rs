//! The symbols of transistors, and of the dots that join them.

use super::{Anchor, Form, Ink, Mark, Part, Symbol, spot};
use crate::elaboration::{BlockCatalog, Point};
use crate::expression::Expr;
use crate::ir::{Channel, Device};

pub(super) const GATE: usize = 0;

pub(super) const SOURCE: usize = 1;

pub(super) const TRANSISTOR_SIZE: Point = Point::new(5, 6);

/// The column of a transistor's source and drain.
pub(super) const CHANNEL_X: i32 = 4;

/// Where all pins of a junction are.
pub(super) const DOT: Point = Point::new(1, 1);

pub(super) fn symbol(part: &Part, catalog: &BlockCatalog) -> Option<Symbol> {
    match part.device(catalog)? {
        Device::Transistor(channel, _) => {
            let Form::Block(block) = &part.form else {
                return None;
            };
            Some(transistor(
                channel,
                block
                    .parameters
                    .iter()
                    .any(|(name, it)| name == "weak" && *it != Expr::Int(0)),
            ))
        }
        device if device.is_junction() => {
            Some(junction(part.inputs.len(), device != Device::Junction))
        }
        _ => None,
    }
}

/// A PMOS transistor has its source at the top and a bubble on its gate. An NMOS one has its source at the bottom.
fn transistor(channel: Channel, is_weak: bool) -> Symbol {
    let (x, height) = (CHANNEL_X as f32, TRANSISTOR_SIZE.y as f32);
    let mut marks = vec![
        Mark::line([spot(x, 0.0), spot(x, 1.9), spot(2.6, 1.9)]),
        Mark::line([spot(x, height), spot(x, 4.1), spot(2.6, 4.1)]),
        Mark::Line {
            points: vec![spot(2.6, 1.4), spot(2.6, 4.6)],
            ink: Ink::Outline,
            weight: RAIL_WEIGHT,
        },
        Mark::line([spot(2.0, 1.9), spot(2.0, 4.1)]),
        Mark::line([spot(0.0, 3.0), spot(2.0, 3.0)]),
    ];
    let bubble = Mark::Circle {
        center: spot(1.6, 3.0),
        radius: 0.4,
        fill: Ink::Gate,
        outline: Ink::Outline,
    };
    marks.extend((channel == Channel::P).then_some(bubble));
    marks.extend(
        is_weak.then(|| Mark::text("weak", spot(3.0, 3.0), Anchor::Start, 0.8, Ink::Faint)),
    );
    let [top, bottom] = [0, TRANSISTOR_SIZE.y].map(|y| Point::new(CHANNEL_X, y));
    let (source, drain) = if channel == Channel::P {
        (top, bottom)
    } else {
        (bottom, top)
    };
    Symbol {
        size: TRANSISTOR_SIZE,
        inputs: vec![Point::new(0, 3), source],
        outputs: vec![drain],
        marks,
    }
}

fn junction(inputs: usize, stores: bool) -> Symbol {
    let ring = Mark::Circle {
        center: DOT.into(),
        radius: 0.75,
        fill: Ink::Block,
        outline: Ink::Outline,
    };
    let dot = Mark::Circle {
        center: DOT.into(),
        radius: 0.35,
        fill: Ink::Outline,
        outline: Ink::Outline,
    };
    let marks = stores.then_some(ring).into_iter().chain([dot]).collect();
    Symbol {
        size: DOT * 2,
        inputs: vec![DOT; inputs],
        outputs: vec![DOT],
        marks,
    }
}

pub(super) const RAIL_WEIGHT: f32 = 0.22;

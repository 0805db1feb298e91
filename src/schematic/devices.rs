//! Transistors on a sheet: which conduct, which nets they join, and the rails above and below.

use itertools::Itertools;
use petgraph::unionfind::UnionFind;

use super::device_symbols::{GATE, RAIL_WEIGHT, SOURCE};
use super::{
    Anchor, Feed, Form, Ink, LABEL_SIZE, LINE_WEIGHT, Mark, Nets, Part, Placed, Sheet, Spot, spot,
};
use crate::elaboration::{BlockCatalog, Point, WireExpr};
use crate::ir::{Channel, Device};
use crate::simulation::SimulationTrace;

/// How far a rail is from the pins on it.
const RAIL_GAP: i32 = 1;

impl Part {
    /// The device that this part is a single one of.
    pub fn device(&self, catalog: &BlockCatalog) -> Option<Device> {
        let Form::Block(block) = &self.form else {
            return None;
        };
        let device = Device::from_name(&block.name)
            .filter(|_| block.count.is_none() && catalog.is_primitive(&block.name))?;
        let inputs_fit = if let Device::Transistor(..) = device {
            self.inputs.len() == 2
        } else {
            !self.inputs.is_empty()
        };
        (inputs_fit && self.outputs.len() == 1).then_some(device)
    }

    pub(super) fn channel(&self, catalog: &BlockCatalog) -> Option<Channel> {
        if let Device::Transistor(channel, _) = self.device(catalog)? {
            Some(channel)
        } else {
            None
        }
    }

    pub fn is_junction(&self, catalog: &BlockCatalog) -> bool {
        self.device(catalog).is_some_and(Device::is_junction)
    }

    /// Whether it is a transistor that its gate has turned on.
    pub fn conducts(&self, trace: &SimulationTrace, catalog: &BlockCatalog) -> bool {
        let gate = || match &self.inputs[GATE].feed {
            Feed::Net(net) if self.inputs[GATE].bits.is_none() => match trace.get_voltage(net) {
                Some(voltage) => voltage.to_bool(),
                None => trace.get_value(net).map(|value| value.bit(0)),
            },
            _ => self.constant_on(GATE),
        };
        self.channel(catalog)
            .is_some_and(|channel| gate() == Some(channel.get_active_level()))
    }

    pub(super) fn constant_on(&self, pin: usize) -> Option<bool> {
        let Feed::Constant(wire) = &self.inputs[pin].feed else {
            return None;
        };
        if let WireExpr::Constant(value) = **wire {
            Some(value)
        } else {
            None
        }
    }

    /// The rail that a transistor's source is drawn on: the supply if it faces up, and ground if it faces down.
    pub(super) fn rail(&self, placed: &Placed, catalog: &BlockCatalog) -> Option<bool> {
        self.channel(catalog)?;
        self.constant_on(SOURCE)
            .filter(|value| placed.input_flow(SOURCE) == Point::new(0, if *value { 1 } else { -1 }))
    }
}

/// A line that transistors hang on.
pub(super) struct Rail {
    pub value: bool,
    /// From left to right.
    pub pins: Vec<Point>,
}

impl Rail {
    /// The pins of one height share a rail.
    pub fn all<'a>(
        parts: impl Iterator<Item = (&'a Part, &'a Placed)>,
        catalog: &BlockCatalog,
    ) -> Vec<Self> {
        let pins = parts
            .filter_map(|(part, placed)| Some((part.rail(placed, catalog)?, placed.input(SOURCE))));
        let rows = pins
            .sorted_by_key(|(value, pin)| (*value, pin.y, pin.x))
            .chunk_by(|(value, pin)| (*value, pin.y));
        rows.into_iter()
            .map(|((value, _), row)| Self {
                value,
                pins: row.map(|(_, pin)| pin).collect(),
            })
            .collect()
    }

    fn above(&self, pin: Point) -> Point {
        pin + Point::new(0, if self.value { -RAIL_GAP } else { RAIL_GAP })
    }

    pub fn ends(&self) -> [Point; 2] {
        let overhang = Point::new(2, 0);
        [
            self.above(self.pins[0]) - overhang,
            self.above(self.pins[self.pins.len() - 1]) + overhang,
        ]
    }

    /// The piece of the rail that is drawn with the transistor on one of its pins.
    pub fn marks_at(&self, pin: Point) -> Vec<Mark> {
        let Some(index) = self.pins.iter().position(|own| *own == pin) else {
            return Vec::new();
        };
        let [left, right] = self.ends();
        let (from, to) = (
            if index == 0 { left } else { self.above(pin) },
            self.pins.get(index + 1).map_or(right, |it| self.above(*it)),
        );
        let line = |ends: [Point; 2], weight| Mark::Line {
            points: ends.map(Spot::from).into(),
            ink: Ink::Bus,
            weight,
        };
        let name = Mark::text(
            if self.value { "VDD" } else { "GND" },
            spot(left.x as f32 - 0.4, left.y as f32),
            Anchor::End,
            LABEL_SIZE,
            Ink::Bus,
        );
        [
            line([pin, self.above(pin)], LINE_WEIGHT),
            line([from, to], RAIL_WEIGHT),
        ]
        .into_iter()
        .chain((index == 0).then_some(name))
        .collect()
    }
}

impl Sheet {
    /// For each net, by its index, one of those that junctions make it one with. Their wires may touch.
    pub(super) fn joined_nets(&self, nets: &Nets, catalog: &BlockCatalog) -> Vec<usize> {
        let mut joined = UnionFind::new(nets.len());
        for (_, part) in self.parts().filter(|(_, part)| part.is_junction(catalog)) {
            let whole = part
                .inputs
                .iter()
                .filter(|input| input.bits.is_none())
                .filter_map(|input| input.net());
            let indices = whole
                .chain([&part.outputs[0].net])
                .filter_map(|net| nets.get_index_of(net));
            indices
                .tuple_windows()
                .for_each(|(a, b)| _ = joined.union(a, b));
        }
        joined.into_labeling()
    }
}

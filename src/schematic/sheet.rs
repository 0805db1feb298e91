//! One definition as parts that can be drawn and edited. Pins are joined by the names of their nets.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use compact_str::format_compact;
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use crate::base::Name;
use crate::elaboration::{BodyStatement, Definition, Placement, PortDecl, Route, WireExpr};
use crate::expression::{Expr, SyntaxError};

/// A part's identity, which outlasts every edit but a change in the order of ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PartId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InputPin(pub PartId, pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OutputPin(pub PartId, pub usize);

/// Some parts, and the wires to some inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    pub parts: BTreeSet<PartId>,
    pub wires: BTreeSet<InputPin>,
}

/// Cheap to clone: copies share their parts until one is changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sheet {
    /// All of the definition but its ports, its drawing and the body that is drawn.
    pub header: Arc<Definition>,
    /// Which of the header's cases is drawn, if not the main body.
    pub(super) case: Option<usize>,
    pub lets: Vec<BodyStatement>,
    parts: BTreeMap<PartId, Arc<Part>>,
    next_id: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub form: Form,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    pub placement: Placement,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// An input port of this width. It has the name of the net that it drives.
    Input(Expr),
    Output(PortDecl),
    Block(BlockUse),
    /// Gives a net, or some of its bits, another name.
    Tap,
    /// Its first input is the most significant.
    Join,
    /// Any other wiring. The nets that it mentions are its `pins`.
    Formula {
        wire: WireExpr,
        pins: Vec<Name>,
    },
    Note(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BlockUse {
    pub name: Name,
    pub count: Option<Expr>,
    pub parameters: Vec<(Name, Expr)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Input {
    pub feed: Feed,
    pub bits: Option<BitRange>,
    /// Whether the bits are dealt out among the copies of a repeated block.
    pub each: bool,
    pub route: Route,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Feed {
    #[default]
    Open,
    Net(Name),
    Constant(Box<WireExpr>),
}

/// `[7:4]` or `[3]`
#[derive(Clone, Debug, PartialEq)]
pub struct BitRange {
    pub high: Expr,
    pub low: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub net: Name,
    pub width: Option<Expr>,
    /// The file gave it no name, and will give it none while it can do without.
    pub anonymous: bool,
}

/// The pins on one net.
#[derive(Clone, Debug, Default)]
pub struct NetPins {
    pub drivers: SmallVec<[OutputPin; 1]>,
    pub readers: SmallVec<[InputPin; 2]>,
}

pub type Nets = IndexMap<Name, NetPins, FxBuildHasher>;

impl Sheet {
    pub fn named(name: impl Into<Name>) -> Self {
        Self {
            header: Arc::new(Definition {
                name: name.into(),
                ..Definition::default()
            }),
            ..Self::default()
        }
    }

    pub fn name(&self) -> &Name {
        &self.header.name
    }

    pub fn part_count(&self) -> usize {
        self.parts.len()
    }

    /// Whether anything on it reads a net. A block type without that has no defined meaning.
    pub fn has_logic(&self) -> bool {
        self.inputs().any(|(_, input)| input.feed != Feed::Open)
    }

    /// In the order of their making.
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = (PartId, &Part)> + Clone {
        self.parts.iter().map(|(id, part)| (*id, &**part))
    }

    pub fn ids(&self) -> Vec<PartId> {
        self.parts.keys().copied().collect()
    }

    pub fn part(&self, id: PartId) -> Option<&Part> {
        self.parts.get(&id).map(|part| &**part)
    }

    pub fn input(&self, pin: InputPin) -> Option<&Input> {
        self.part(pin.0)?.inputs.get(pin.1)
    }

    pub fn output(&self, pin: OutputPin) -> Option<&Output> {
        self.part(pin.0)?.outputs.get(pin.1)
    }

    pub fn inputs(&self) -> impl Iterator<Item = (InputPin, &Input)> {
        self.parts().flat_map(|(id, part)| {
            part.inputs
                .iter()
                .enumerate()
                .map(move |(at, it)| (InputPin(id, at), it))
        })
    }

    pub(super) fn part_mut(&mut self, id: PartId) -> Option<&mut Part> {
        self.parts.get_mut(&id).map(Arc::make_mut)
    }

    pub(super) fn input_mut(&mut self, pin: InputPin) -> Option<&mut Input> {
        self.part_mut(pin.0)?.inputs.get_mut(pin.1)
    }

    pub(super) fn add(&mut self, part: Part) -> PartId {
        self.next_id += 1;
        self.parts.insert(PartId(self.next_id), Arc::new(part));
        PartId(self.next_id)
    }

    pub(super) fn remove(&mut self, id: PartId) -> Option<Arc<Part>> {
        self.parts.remove(&id)
    }

    /// Ports are in the order of their ids, so two trade places by trading those.
    pub(super) fn swap(&mut self, a: PartId, b: PartId) -> Option<()> {
        let (first, second) = (self.parts.get(&a)?.clone(), self.parts.get(&b)?.clone());
        self.parts.extend([(a, second), (b, first)]);
        Some(())
    }

    pub fn nets(&self) -> Nets {
        let mut nets = Nets::with_capacity_and_hasher(self.parts.len(), FxBuildHasher);
        for (id, part) in self.parts() {
            for (index, output) in part.outputs.iter().enumerate() {
                nets.entry(output.net.clone())
                    .or_default()
                    .drivers
                    .push(OutputPin(id, index));
            }
        }
        for (pin, net) in self
            .inputs()
            .filter_map(|(pin, input)| Some((pin, input.net()?)))
        {
            nets.entry(net.clone()).or_default().readers.push(pin);
        }
        nets
    }

    pub fn input_ports(&self) -> impl Iterator<Item = (PartId, PortDecl)> {
        self.parts().filter_map(|(id, part)| match &part.form {
            Form::Input(width) => Some((
                id,
                PortDecl::new(part.outputs[0].net.clone(), width.clone()),
            )),
            _ => None,
        })
    }

    pub fn output_ports(&self) -> impl Iterator<Item = (PartId, PortDecl)> {
        self.parts().filter_map(|(id, part)| match &part.form {
            Form::Output(port) => Some((id, port.clone())),
            _ => None,
        })
    }

    /// The definition without the body that is drawn.
    pub fn signature(&self) -> Definition {
        let mut signature = Definition {
            inputs: self.input_ports().map(|(_, port)| port).collect(),
            outputs: self.output_ports().map(|(_, port)| port).collect(),
            ..(*self.header).clone()
        };

        // An edit may have removed a port that the header refers to, or changed its width.
        let ports = signature.inputs.iter().chain(&signature.outputs);
        signature.ranges.retain(|name, range| {
            let has_range_width =
                |width: &Expr| !matches!(width, Expr::Int(width) if *width != range.width() as i64);
            ports
                .clone()
                .any(|port| port.name == *name && has_range_width(&port.width))
        });
        signature
            .clock
            .take_if(|clock| signature.inputs.iter().all(|port| port.name != *clock));
        signature
    }

    /// Every name that a net or a port has.
    pub(super) fn names(&self) -> Names {
        let ports = self.output_ports().map(|(_, port)| port.name);
        Names::new(self.nets().into_keys().chain(ports))
    }

    /// The parts that `roots` depend on, or that depend on them, with the roots themselves.
    pub fn cone(&self, roots: &BTreeSet<PartId>, side: ConeSide) -> BTreeSet<PartId> {
        let (nets, mut cone, mut waiting) = (
            self.nets(),
            roots.clone(),
            Vec::from_iter(roots.iter().copied()),
        );
        while let Some(part) = waiting.pop().and_then(|id| self.part(id)) {
            let next: Vec<PartId> = match side {
                ConeSide::FanIn => part
                    .read_nets()
                    .flat_map(|net| &nets[net].drivers)
                    .map(|pin| pin.0)
                    .collect(),
                ConeSide::FanOut => part
                    .outputs
                    .iter()
                    .flat_map(|it| &nets[&it.net].readers)
                    .map(|pin| pin.0)
                    .collect(),
            };
            waiting.extend(next.into_iter().filter(|id| cone.insert(*id)));
        }
        cone
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConeSide {
    FanIn,
    FanOut,
}

impl std::ops::Index<PartId> for Sheet {
    type Output = Part;

    fn index(&self, id: PartId) -> &Part {
        &self.parts[&id]
    }
}

impl Part {
    pub(super) fn new(form: Form, inputs: Vec<Input>, outputs: Vec<Output>) -> Self {
        Self {
            form,
            inputs,
            outputs,
            placement: Placement::default(),
        }
    }

    /// A port's name, or the first net that any other part drives.
    pub fn name(&self) -> &str {
        match &self.form {
            Form::Output(port) => &port.name,
            _ => self.outputs.first().map_or("", |output| &output.net),
        }
    }

    /// What to call the part in a sentence: ``And `carry` ``.
    pub fn title(&self) -> String {
        match self.name() {
            "" => self.form.type_name().into(),
            name => format!("{} `{name}`", self.form.type_name()),
        }
    }

    pub fn read_nets(&self) -> impl Iterator<Item = &Name> {
        self.inputs.iter().filter_map(Input::net)
    }
}

impl Form {
    pub fn block(name: impl Into<Name>) -> Self {
        Self::Block(BlockUse {
            name: name.into(),
            count: None,
            parameters: Vec::new(),
        })
    }

    /// The wiring that this text describes, with a pin for each net that it mentions.
    pub fn formula(wire: WireExpr) -> Self {
        let mut pins = Vec::new();
        wire.visit_preorder(&mut |wire| match wire {
            WireExpr::Net(net) | WireExpr::Slice { net, .. } if !pins.contains(net) => {
                pins.push(net.clone())
            }
            _ => {}
        });
        Self::Formula { wire, pins }
    }

    pub fn type_name(&self) -> &str {
        match self {
            Self::Input(_) => "Input",
            Self::Output(_) => "Output",
            Self::Block(block) => &block.name,
            Self::Tap => "Tap",
            Self::Join => "Join",
            Self::Formula { pins, .. } if pins.is_empty() => "Constant",
            Self::Formula { .. } => "Wiring",
            Self::Note(_) => "Note",
        }
    }

    pub fn is_port(&self) -> bool {
        matches!(self, Self::Input(_) | Self::Output(_))
    }
}

impl Input {
    pub(super) fn from_net(net: Name) -> Self {
        Self {
            feed: Feed::Net(net),
            ..Self::default()
        }
    }

    pub fn net(&self) -> Option<&Name> {
        match &self.feed {
            Feed::Net(net) => Some(net),
            _ => None,
        }
    }

    pub(super) fn disconnect(&mut self) {
        (self.feed, self.route) = Default::default();
    }
}

impl Output {
    pub(super) fn named(net: Name) -> Self {
        Self {
            net,
            width: None,
            anonymous: false,
        }
    }

    /// Whether the name means something to a reader, unlike `n12`.
    pub fn has_own_name(&self) -> bool {
        let is_numbered = self
            .net
            .strip_prefix('n')
            .is_some_and(|rest| rest.parse::<u32>().is_ok());
        !self.anonymous && !is_numbered
    }
}

impl Selection {
    pub fn of(parts: impl IntoIterator<Item = PartId>) -> Self {
        Self {
            parts: parts.into_iter().collect(),
            wires: BTreeSet::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty() && self.wires.is_empty()
    }

    pub fn only_part(&self) -> Option<PartId> {
        self.parts
            .first()
            .copied()
            .filter(|_| self.parts.len() == 1)
    }

    /// Drops what the sheet no longer has.
    pub fn keep_within(&mut self, sheet: &Sheet) {
        self.parts.retain(|id| sheet.part(*id).is_some());
        self.wires.retain(|pin| {
            sheet
                .input(*pin)
                .is_some_and(|input| input.feed != Feed::Open)
        });
    }
}

impl fmt::Display for BitRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.low {
            Some(low) => write!(f, "[{}:{low}]", self.high),
            None => write!(f, "[{}]", self.high),
        }
    }
}

impl std::str::FromStr for BitRange {
    type Err = SyntaxError;

    /// The brackets may be left out.
    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let text = text.trim();
        let inner = text
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
            .unwrap_or(text);
        Ok(match inner.split_once(':') {
            Some((high, low)) => Self {
                high: high.parse()?,
                low: Some(low.parse()?),
            },
            None => Self {
                high: inner.parse()?,
                low: None,
            },
        })
    }
}

/// The names in use, and a source of new ones.
pub(super) struct Names {
    taken: FxHashSet<Name>,
    last_number: usize,
}

impl Names {
    pub fn new(taken: impl IntoIterator<Item = Name>) -> Self {
        Self {
            taken: taken.into_iter().collect(),
            last_number: 0,
        }
    }

    pub fn contains(&self, name: &str) -> bool {
        self.taken.contains(name)
    }

    /// `n1`, `n2` and so on.
    pub fn numbered(&mut self) -> Name {
        loop {
            self.last_number += 1;
            let name = format_compact!("n{}", self.last_number);
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    /// The first of `wanted` that is free, or else the last one with a number after it.
    pub fn first_of(&mut self, wanted: &[&str]) -> Name {
        let stem = wanted.last().map_or("n", |last| {
            last.trim_end_matches(|c: char| c.is_ascii_digit())
        });
        let mut candidates = wanted
            .iter()
            .map(Name::new)
            .chain((2..).map(|number| format_compact!("{stem}{number}")));
        candidates
            .find(|name| self.taken.insert(name.clone()))
            .expect("names do not run out")
    }
}

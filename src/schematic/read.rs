//! Turns a definition into a sheet. [`super::write`] is its inverse.

use std::collections::VecDeque;
use std::sync::Arc;

use compact_str::format_compact;
use rustc_hash::{FxHashMap, FxHashSet};

use super::sheet::Names;
use super::{BitRange, BlockUse, Feed, Form, Input, InputPin, Output, Part, PartId, Sheet};
use crate::base::Name;
use crate::elaboration::{AssignTarget, BodyStatement, Definition, Drawing, WireExpr};
use crate::expression::Scope;

/// What a tap with nothing on its input takes its bits from.
pub(super) const NO_NET: &str = "_";

/// How a drawing knows a part that is written inside an argument of another.
pub(super) fn nested_key(outer: &str, pin: usize) -> Name {
    format_compact!("{outer}.{pin}")
}

pub(super) fn output_key(port: &str) -> Name {
    format_compact!("{port}.out")
}

pub(super) fn line_key(targets: &[AssignTarget]) -> Name {
    targets
        .iter()
        .find_map(net_of)
        .cloned()
        .unwrap_or(Name::const_new(NO_NET))
}

fn net_of(target: &AssignTarget) -> Option<&Name> {
    match target {
        AssignTarget::Net(name, _) => Some(name),
        AssignTarget::Unused => None,
    }
}

impl Sheet {
    /// The sheet of the body that applies in `scope`, and the parts that the definition's drawing gives no place.
    pub(super) fn read(definition: &Definition, scope: &Scope) -> (Self, Vec<PartId>) {
        let mut header = definition.clone();
        let case = header
            .cases
            .iter()
            .position(|case| case.when.evaluate_bool(scope) == Ok(true));
        let lines =
            std::mem::take(case.map_or(&mut header.body, |case| &mut header.cases[case].body));
        let (inputs, outputs) = (
            std::mem::take(&mut header.inputs),
            std::mem::take(&mut header.outputs),
        );
        let drawing = std::mem::take(&mut header.drawing);

        let mut mentions: FxHashMap<Name, usize> = FxHashMap::default();
        let mut mention = |name: &Name| *mentions.entry(name.clone()).or_default() += 1;
        inputs
            .iter()
            .chain(&outputs)
            .for_each(|port| mention(&port.name));
        for line in &lines {
            let BodyStatement::Assign(targets, wire) = line else {
                continue;
            };
            targets.iter().filter_map(net_of).for_each(&mut mention);
            wire.visit_preorder(&mut |wire| {
                if let WireExpr::Net(net) | WireExpr::Slice { net, .. } = wire {
                    mention(net);
                }
            });
        }
        let mut sheet = Self::default();
        (sheet.header, sheet.case) = (Arc::new(header), case);
        let mut reader = Reader {
            sheet,
            names: Names::new(mentions.keys().cloned()),
            keys: Vec::new(),
        };
        for port in inputs {
            reader.add(
                port.name.clone(),
                Part::new(
                    Form::Input(port.width),
                    Vec::new(),
                    vec![Output::named(port.name)],
                ),
            );
        }
        // A line that only feeds a port is drawn as the wire to that port, unless it has a place of its own.
        let placed: FxHashSet<&Name> = drawing.parts.iter().map(|part| &part.key).collect();
        let mut feeds: FxHashMap<&Name, Option<Input>> = (outputs.iter().map(|port| &port.name))
            .filter(|name| mentions[*name] == 2 && !placed.contains(name))
            .map(|name| (name, None))
            .collect();
        for line in lines {
            match line {
                BodyStatement::Let(..) => reader.sheet.lets.push(line),
                BodyStatement::Assign(targets, wire) => match (targets.as_slice(), leaf(&wire)) {
                    ([AssignTarget::Net(name, None)], Some(input)) if feeds.contains_key(name) => {
                        feeds.get_mut(name).expect("just seen").replace(input);
                    }
                    _ => reader.line(targets, wire),
                },
            }
        }
        for port in &outputs {
            let unfed = if mentions[&port.name] == 1 {
                Input::default()
            } else {
                Input::from_net(port.name.clone())
            };
            let input = feeds.remove(&port.name).flatten().unwrap_or(unfed);
            reader.add(
                output_key(&port.name),
                Part::new(Form::Output(port.clone()), vec![input], Vec::new()),
            );
        }
        reader.place(&drawing)
    }
}

/// The input that stands for a wire with no part of its own.
pub(super) fn leaf(wire: &WireExpr) -> Option<Input> {
    let (feed, bits) = match wire {
        WireExpr::Unconnected => (Feed::Open, None),
        WireExpr::Constant(_) | WireExpr::Number { .. } => {
            (Feed::Constant(Box::new(wire.clone())), None)
        }
        WireExpr::Net(net) => (Feed::Net(net.clone()), None),
        WireExpr::Slice { net, high, low } => (
            Feed::Net(net.clone()),
            Some(BitRange {
                high: high.clone(),
                low: low.clone(),
            }),
        ),
        _ => return None,
    };
    let is_open = matches!(&feed, Feed::Net(net) if net == NO_NET);
    Some(Input {
        feed: if is_open { Feed::Open } else { feed },
        bits,
        ..Input::default()
    })
}

struct Reader {
    sheet: Sheet,
    names: Names,
    keys: Vec<(Name, PartId)>,
}

impl Reader {
    fn add(&mut self, key: Name, part: Part) {
        self.keys.push((key, self.sheet.add(part)));
    }

    fn anonymous(&mut self) -> Output {
        Output {
            net: self.names.numbered(),
            width: None,
            anonymous: true,
        }
    }

    fn line(&mut self, targets: Vec<AssignTarget>, wire: WireExpr) {
        let key = line_key(&targets);
        let output = |target| match target {
            AssignTarget::Net(net, width) => Output {
                net,
                width,
                anonymous: false,
            },
            AssignTarget::Unused => self.anonymous(),
        };
        let outputs = targets.into_iter().map(output).collect();
        self.part(key, wire, outputs);
    }

    fn part(&mut self, key: Name, wire: WireExpr, outputs: Vec<Output>) {
        let (form, inputs) = match wire {
            WireExpr::Unconnected | WireExpr::Net(_) | WireExpr::Slice { .. } => {
                (Form::Tap, Vec::from_iter(leaf(&wire)))
            }
            WireExpr::Concat(parts) => (
                Form::Join,
                parts
                    .into_iter()
                    .enumerate()
                    .map(|(pin, part)| self.input(&key, pin, part))
                    .collect(),
            ),
            WireExpr::Call(call) => {
                let inputs = call.inputs.into_iter().enumerate();
                let inputs = inputs
                    .map(|(pin, it)| Input {
                        each: it.is_per_instance,
                        ..self.input(&key, pin, it.wire)
                    })
                    .collect();
                (
                    Form::Block(BlockUse {
                        name: call.block,
                        count: call.count,
                        parameters: call.parameters,
                    }),
                    inputs,
                )
            }
            mut wire => match &mut wire {
                WireExpr::Reverse(inner) | WireExpr::Reshape(_, inner, _) => {
                    let input =
                        self.input(&key, 0, std::mem::replace(inner, WireExpr::Net("a".into())));
                    (Form::formula(wire), vec![input])
                }
                _ => {
                    let form = Form::formula(wire);
                    let Form::Formula { pins, .. } = &form else {
                        unreachable!("a formula")
                    };
                    let inputs = pins
                        .iter()
                        .filter_map(|pin| leaf(&WireExpr::Net(pin.clone())))
                        .collect();
                    (form, inputs)
                }
            },
        };
        self.add(key, Part::new(form, inputs, outputs));
    }

    fn input(&mut self, outer: &str, pin: usize, wire: WireExpr) -> Input {
        leaf(&wire).unwrap_or_else(|| {
            let output = self.anonymous();
            let input = Input::from_net(output.net.clone());
            self.part(nested_key(outer, pin), wire, vec![output]);
            input
        })
    }

    fn place(self, drawing: &Drawing) -> (Sheet, Vec<PartId>) {
        let (mut sheet, mut unplaced) = (self.sheet, Vec::new());
        let mut placements: FxHashMap<&Name, VecDeque<_>> = FxHashMap::default();
        drawing.parts.iter().for_each(|part| {
            placements
                .entry(&part.key)
                .or_default()
                .push_back(part.placement)
        });
        for (key, id) in &self.keys {
            match placements.get_mut(key).and_then(VecDeque::pop_front) {
                Some(placement) => sheet.part_mut(*id).expect("just added").placement = placement,
                None => unplaced.push(*id),
            }
        }
        let ids: FxHashMap<Name, PartId> = self.keys.into_iter().collect();
        for wire in &drawing.wires {
            if let Some(input) = ids
                .get(&wire.key)
                .and_then(|id| sheet.input_mut(InputPin(*id, wire.pin)))
            {
                input.route = wire.route.clone();
            }
        }
        for note in &drawing.notes {
            let form = Form::Note(note.key.to_string());
            sheet.add(Part {
                placement: note.placement,
                ..Part::new(form, Vec::new(), Vec::new())
            });
        }
        (sheet, unplaced)
    }
}

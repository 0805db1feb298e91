//! Turns a sheet back into a definition, with its drawing.

use rustc_hash::FxHashSet;

use super::read::{NO_NET, line_key, nested_key, output_key};
use super::sheet::Names;
use super::{Feed, Form, Input, Nets, Output, Part, PartId, Sheet};
use crate::base::Name;
use crate::elaboration::{
    AssignTarget, BlockCall, BodyStatement, CallArgument, Definition, Drawing, DrawnPart,
    DrawnWire, Route, WireExpr,
};

/// Well within what the parser of lines accepts.
const MAX_NESTING: usize = 24;

impl Sheet {
    /// The definition as it is saved: what was written inside another line goes back there.
    pub fn definition(&self) -> Definition {
        let nets = self.nets();
        let nested = self
            .parts()
            .filter(|(id, _)| self.can_nest(*id, &nets))
            .map(|(id, _)| id)
            .collect();
        self.written(nets, nested)
    }

    /// The same logic with a name for every net, so that each can be probed.
    pub fn definition_with_named_nets(&self) -> Definition {
        Definition {
            drawing: Drawing::default(),
            ..self.written(self.nets(), FxHashSet::default())
        }
    }

    fn written(&self, nets: Nets, nested: FxHashSet<PartId>) -> Definition {
        let (lines, drawing) = (self.lets.clone(), Drawing::default());
        let mut writer = Writer {
            sheet: self,
            nets,
            nested,
            names: self.names(),
            lines,
            drawing,
        };
        self.parts().for_each(|(id, part)| writer.part(id, part));
        let mut definition = Definition {
            drawing: writer.drawing,
            ..self.signature()
        };
        *self.case.map_or(&mut definition.body, |case| {
            &mut definition.cases[case].body
        }) = writer.lines;
        definition
    }

    /// The one part that reads all of an anonymous part's only output, where a line can hold another.
    fn host(&self, id: PartId, nets: &Nets) -> Option<PartId> {
        let [
            output @ Output {
                anonymous: true,
                width: None,
                ..
            },
        ] = self[id].outputs.as_slice()
        else {
            return None;
        };
        let pins = &nets[&output.net];
        let ([_], [reader]) = (pins.drivers.as_slice(), pins.readers.as_slice()) else {
            return None;
        };
        let holds_lines = match &self[reader.0].form {
            Form::Formula { wire, .. } => wraps_its_pin(wire),
            form => matches!(form, Form::Block(_) | Form::Join),
        };
        let is_leaf = matches!(self[id].form.type_name(), "Tap" | "Constant");
        (holds_lines && !is_leaf && self.input(*reader)?.bits.is_none()).then_some(reader.0)
    }

    fn can_nest(&self, id: PartId, nets: &Nets) -> bool {
        let hosts = std::iter::successors(self.host(id, nets), |id| self.host(*id, nets));
        (1..MAX_NESTING).contains(&hosts.take(MAX_NESTING).count())
    }
}

fn wraps_its_pin(wire: &WireExpr) -> bool {
    matches!(wire, WireExpr::Reverse(inner) | WireExpr::Reshape(_, inner, _) if matches!(**inner, WireExpr::Net(_)))
}

impl Input {
    /// The input as a line writes it.
    pub fn wire(&self) -> WireExpr {
        match (&self.feed, &self.bits) {
            (Feed::Constant(wire), _) => (**wire).clone(),
            (Feed::Open, None) => WireExpr::Unconnected,
            (Feed::Net(net), None) => WireExpr::Net(net.clone()),
            (_, Some(bits)) => {
                let net = self.net().cloned().unwrap_or(Name::const_new(NO_NET));
                WireExpr::Slice {
                    net,
                    high: bits.high.clone(),
                    low: bits.low.clone(),
                }
            }
        }
    }
}

struct Writer<'a> {
    sheet: &'a Sheet,
    nets: Nets,
    nested: FxHashSet<PartId>,
    names: Names,
    lines: Vec<BodyStatement>,
    drawing: Drawing,
}

impl Writer<'_> {
    fn part(&mut self, id: PartId, part: &Part) {
        match &part.form {
            Form::Note(text) => self.drawing.notes.push(DrawnPart {
                key: text.into(),
                placement: part.placement,
            }),
            Form::Input(_) => self.draw(part.name().into(), part),
            Form::Output(port) => {
                let wire = part.inputs[0].wire();
                if wire != WireExpr::Net(port.name.clone()) && wire != WireExpr::Unconnected {
                    self.lines.push(BodyStatement::Assign(
                        vec![AssignTarget::Net(port.name.clone(), None)],
                        wire,
                    ));
                }
                self.draw(output_key(&port.name), part);
            }
            _ if self.nested.contains(&id) => {}
            _ => {
                let target = |output: &Output| match output.anonymous
                    && self.nets[&output.net].readers.is_empty()
                {
                    true => AssignTarget::Unused,
                    false => AssignTarget::Net(output.net.clone(), output.width.clone()),
                };
                let targets: Vec<AssignTarget> = part.outputs.iter().map(target).collect();
                let wire = self.value(line_key(&targets), part);
                self.lines.push(BodyStatement::Assign(targets, wire));
            }
        }
    }

    fn draw(&mut self, key: Name, part: &Part) {
        for (pin, input) in part
            .inputs
            .iter()
            .enumerate()
            .filter(|(_, input)| input.route != Route::default())
        {
            self.drawing.wires.push(DrawnWire {
                key: key.clone(),
                pin,
                route: input.route.clone(),
            });
        }
        self.drawing.parts.push(DrawnPart {
            key,
            placement: part.placement,
        });
    }

    fn value(&mut self, key: Name, part: &Part) -> WireExpr {
        let mut wires: Vec<WireExpr> = part
            .inputs
            .iter()
            .enumerate()
            .map(|(pin, it)| self.input(&key, pin, it))
            .collect();
        self.draw(key, part);
        match &part.form {
            Form::Block(block) => WireExpr::Call(Box::new(BlockCall {
                block: block.name.clone(),
                count: block.count.clone(),
                inputs: wires
                    .into_iter()
                    .zip(&part.inputs)
                    .map(|(wire, it)| CallArgument {
                        wire,
                        is_per_instance: it.each,
                    })
                    .collect(),
                parameters: block.parameters.clone(),
            })),
            Form::Join => WireExpr::Concat(wires),
            Form::Formula { wire, pins } => self.formula(wire.clone(), pins, wires),
            _ => wires.pop().unwrap_or(WireExpr::Unconnected),
        }
    }

    fn input(&mut self, outer: &str, pin: usize, input: &Input) -> WireExpr {
        let driver = input
            .net()
            .and_then(|net| self.nets[net].drivers.first())
            .map(|pin| pin.0);
        match driver.filter(|id| self.nested.contains(id)) {
            Some(id) => self.value(nested_key(outer, pin), &self.sheet[id]),
            None => input.wire(),
        }
    }

    fn formula(
        &mut self,
        mut formula: WireExpr,
        pins: &[Name],
        mut wires: Vec<WireExpr>,
    ) -> WireExpr {
        if wraps_its_pin(&formula)
            && let WireExpr::Reverse(inner) | WireExpr::Reshape(_, inner, _) = &mut formula
        {
            **inner = wires.remove(0);
            return formula;
        }
        let nets: Vec<Name> = wires.into_iter().map(|wire| self.net_for(wire)).collect();
        formula.visit_preorder_mut(&mut |wire| {
            if let WireExpr::Net(net) | WireExpr::Slice { net, .. } = wire
                && let Some(position) = pins.iter().position(|pin| pin == net)
            {
                *net = nets[position].clone();
            }
        });
        formula
    }

    /// Only a net can be sliced, so anything else gets a line of its own.
    fn net_for(&mut self, wire: WireExpr) -> Name {
        match wire {
            WireExpr::Net(net) => net,
            WireExpr::Unconnected => Name::const_new(NO_NET),
            wire => {
                let net = self.names.numbered();
                self.lines.push(BodyStatement::Assign(
                    vec![AssignTarget::Net(net.clone(), None)],
                    wire,
                ));
                net
            }
        }
    }
}

//! Infers the width of every net of a sheet, finished or not. It reads only signatures, so it keeps up with typing.
//!
//! The width rules are those of elaboration. Only the propagation differs: a worklist that continues past errors.

use std::collections::VecDeque;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{BlockUse, Feed, Form, Input, Nets, Part, PartId, Problem, Sheet};
use crate::base::Name;
use crate::elaboration::{
    ArgumentWidth, AssignTarget, BlockCatalog, BodyStatement, CallHeader, Definition,
    ElaborateErrorKind, Parameter, PortDecl, ResolvedCall, SliceBounds, WireExpr, evaluate_width,
};
use crate::expression::{Expr, Scope, Value};

#[derive(Clone, Debug, Default)]
pub struct Analysis {
    pub nets: Nets,
    pub problems: Vec<Problem>,
    /// The sheet's parameters and `let` names.
    pub bindings: Vec<(Name, Value)>,
    widths: FxHashMap<Name, usize>,
}

/// The widths that a part takes and gives. An input with `None` takes any.
pub(super) struct PinWidths {
    pub inputs: Vec<Option<usize>>,
    pub outputs: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unknowns {
    Wait,
    TakeDefaults,
}

pub(super) struct Inference<'a> {
    pub catalog: &'a BlockCatalog,
    pub scope: Scope,
    pub widths: FxHashMap<Name, usize>,
}

impl Analysis {
    pub fn new(sheet: &Sheet, catalog: &BlockCatalog, settings: &[(Name, Value)]) -> Self {
        let nets = sheet.nets();
        let scope = sheet
            .header
            .resolve_parameters(settings)
            .and_then(|mut scope| {
                for line in &sheet.lets {
                    let BodyStatement::Let(name, value) = line else {
                        continue;
                    };
                    scope.bind_expression(name, value)?;
                }
                Ok(scope)
            });
        let scope = match scope {
            Ok(scope) => scope,
            Err(cause) => {
                return Self {
                    nets,
                    problems: vec![Problem::of_parameters(&cause)],
                    ..Self::default()
                };
            }
        };
        let mut inference = Inference {
            catalog,
            scope,
            widths: FxHashMap::default(),
        };
        inference.run(sheet, &nets);
        let problems = inference.problems(sheet, &nets);
        Self {
            nets,
            problems,
            bindings: inference.scope.bindings().to_vec(),
            widths: inference.widths,
        }
    }

    pub fn width(&self, net: &str) -> Option<usize> {
        self.widths.get(net).copied()
    }

    /// The value that each parameter of a block has where it stands.
    pub fn block_settings(
        &self,
        part: &Part,
        catalog: &BlockCatalog,
    ) -> Option<Vec<(Name, Value)>> {
        let Form::Block(block) = &part.form else {
            return None;
        };
        let widths = part
            .read_nets()
            .filter_map(|net| Some((net.clone(), self.width(net)?)))
            .collect();
        let inference = Inference {
            catalog,
            scope: self.bindings.iter().cloned().collect(),
            widths,
        };
        let arguments = inference.list_arguments(part).ok()?;
        let (_, scope) = inference
            .resolve_call(block, &arguments, Unknowns::TakeDefaults)
            .ok()??;
        Some(scope.bindings().to_vec())
    }
}

impl Inference<'_> {
    fn run(&mut self, sheet: &Sheet, nets: &Nets) {
        let declared = sheet.parts().flat_map(|(_, part)| &part.outputs);
        let declared = declared.filter_map(|output| {
            Some((output.net.clone(), self.size(output.width.as_ref()?).ok()?))
        });
        self.widths = declared.collect();
        self.propagate(sheet, nets, sheet.ids().into(), Unknowns::Wait);
        // Feedback may hide a width that only a port declares.
        for (id, port) in sheet.output_ports() {
            if let (Some(net), None, Ok(width)) = (
                sheet[id].inputs[0].net(),
                &sheet[id].inputs[0].bits,
                self.size(&port.width),
            ) && !self.widths.contains_key(net)
            {
                self.widths.insert(net.clone(), width);
                self.propagate(
                    sheet,
                    nets,
                    nets[net].readers.iter().map(|pin| pin.0).collect(),
                    Unknowns::Wait,
                );
            }
        }
        sheet
            .ids()
            .into_iter()
            .for_each(|id| self.propagate(sheet, nets, [id].into(), Unknowns::TakeDefaults));
    }

    /// Only the first part may fall back on its defaults. What it settles is passed on.
    fn propagate(
        &mut self,
        sheet: &Sheet,
        nets: &Nets,
        mut waiting: VecDeque<PartId>,
        mut unknowns: Unknowns,
    ) {
        while let Some(id) = waiting.pop_front() {
            let (part, unknowns) = (&sheet[id], std::mem::replace(&mut unknowns, Unknowns::Wait));
            if part
                .outputs
                .iter()
                .all(|output| self.widths.contains_key(&output.net))
            {
                continue;
            }
            let Ok(Some(pins)) = self.pin_widths(part, unknowns) else {
                continue;
            };
            for (output, width) in part.outputs.iter().zip(pins.outputs) {
                if !self.widths.contains_key(&output.net) {
                    self.widths.insert(output.net.clone(), width);
                    waiting.extend(nets[&output.net].readers.iter().map(|pin| pin.0));
                }
            }
        }
    }

    pub(super) fn size(&self, expr: &Expr) -> Result<usize, ElaborateErrorKind> {
        evaluate_width(expr, &self.scope)
    }

    /// How many bits arrive at an input.
    pub(super) fn given(&self, input: &Input) -> Result<Option<usize>, ElaborateErrorKind> {
        let whole = input.net().and_then(|net| self.widths.get(net)).copied();
        match (&input.feed, &input.bits) {
            (Feed::Constant(wire), _) => match &**wire {
                WireExpr::Number { width, .. } => self.size(width).map(Some),
                _ => Ok(Some(1)),
            },
            (_, None) => Ok(whole),
            (_, Some(bits)) => {
                let bounds = SliceBounds::from_exprs(&bits.high, bits.low.as_ref(), &self.scope)?;
                if let (Some(net), Some(width)) = (input.net(), whole) {
                    bounds.resolve_range(net, width)?;
                }
                self.size(&Expr::Int(bounds.compute_width().max(0)))
                    .map(Some)
            }
        }
    }

    /// `None` while the widths depend on one that is not known.
    pub(super) fn pin_widths(
        &self,
        part: &Part,
        unknowns: Unknowns,
    ) -> Result<Option<PinWidths>, ElaborateErrorKind> {
        let given: Vec<Option<usize>> = part
            .inputs
            .iter()
            .map(|input| self.given(input))
            .try_collect()?;
        let output = match &part.form {
            Form::Block(block) => return self.block_widths(block, part, unknowns),
            Form::Output(port) => {
                return Ok(Some(PinWidths {
                    inputs: vec![Some(self.size(&port.width)?)],
                    outputs: Vec::new(),
                }));
            }
            Form::Note(_) => None,
            Form::Input(width) => Some(self.size(width)?),
            Form::Tap | Form::Join => given.iter().copied().sum(),
            Form::Formula {
                wire: WireExpr::Reshape(reshape, _, size),
                ..
            } if reshape.has_explicit_width() => Some(self.size(size)?),
            Form::Formula { wire, pins } => self.formula_width(wire, pins, &given)?,
        };
        Ok(output.map(|width| PinWidths {
            inputs: vec![None; given.len()],
            outputs: vec![width],
        }))
    }

    fn list_arguments(&self, part: &Part) -> Result<Vec<ArgumentWidth>, ElaborateErrorKind> {
        let to_argument = |input: &Input| {
            self.given(input).map(|width| ArgumentWidth {
                width,
                is_per_instance: input.each,
            })
        };
        part.inputs.iter().map(to_argument).collect()
    }

    /// Returns the call of `block` and the scope of its parameters, or `None` while they depend on an unknown width.
    fn resolve_call(
        &self,
        block: &BlockUse,
        arguments: &[ArgumentWidth],
        unknowns: Unknowns,
    ) -> Result<Option<(ResolvedCall<'_>, Scope)>, ElaborateErrorKind> {
        let arguments = arguments.iter().copied();
        let call = ResolvedCall::new(to_call_header(block), arguments, &self.scope, self.catalog)?;
        let is_resolved = call.is_resolved();
        if !is_resolved && unknowns == Unknowns::Wait {
            return Ok(None);
        }
        match call.resolve_block_scope() {
            Err(ElaborateErrorKind::MissingParameter { .. }) if !is_resolved => Ok(None),
            scope => Ok(Some((call, scope?))),
        }
    }

    fn block_widths(
        &self,
        block: &BlockUse,
        part: &Part,
        unknowns: Unknowns,
    ) -> Result<Option<PinWidths>, ElaborateErrorKind> {
        let arguments = self.list_arguments(part)?;
        if to_call_header(block).evaluate_instance_count(&self.scope)? == 0 {
            return Ok(Some(PinWidths {
                inputs: vec![None; part.inputs.len()],
                outputs: vec![0; part.outputs.len()],
            }));
        }
        let Some((call, scope)) = self.resolve_call(block, &arguments, unknowns)? else {
            return Ok(None);
        };
        let input_widths = call.compute_argument_widths(arguments.into_iter(), &scope)?;
        Ok(Some(PinWidths {
            inputs: input_widths.into_iter().map(Some).collect(),
            outputs: call.compute_output_widths(&scope)?,
        }))
    }

    /// Wiring may loop and compute, so it is elaborated alone to see how many bits come out.
    fn formula_width(
        &self,
        wire: &WireExpr,
        pins: &[Name],
        given: &[Option<usize>],
    ) -> Result<Option<usize>, ElaborateErrorKind> {
        let inputs = pins
            .iter()
            .zip(given)
            .map(|(pin, width)| Some(PortDecl::new(pin.clone(), (*width)?)))
            .collect();
        let Some(inputs) = inputs else {
            return Ok(None);
        };
        let parameter = |(name, value): &(Name, Value)| Parameter {
            name: name.clone(),
            default: Some(value.into()),
        };
        let alone = Definition {
            parameters: self.scope.bindings().iter().map(parameter).collect(),
            inputs,
            body: vec![BodyStatement::Assign(
                vec![AssignTarget::Net(Name::default(), None)],
                wire.clone(),
            )],
            ..Definition::default()
        };
        let circuit = self
            .catalog
            .elaborate_definition(&alone, &[])
            .map_err(|error| *error.cause)?;
        Ok(circuit
            .labels()
            .iter()
            .find(|net| net.name.is_empty())
            .map(|net| net.width()))
    }
}

fn to_call_header(block: &BlockUse) -> CallHeader<'_> {
    CallHeader {
        block: &block.name,
        count: block.count.as_ref(),
        parameters: &block.parameters,
    }
}

//! Writes a definition in the terms of a sheet, to stand in the place of one of its blocks.

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::hierarchy::GenericWidths;
use super::sheet::Names;
use super::{Analysis, BlockUse, Form, Part, PartId, Project, Sheet, Site, Swap};
use crate::base::Name;
use crate::elaboration::{
    AssignTarget, BlockCall, BlockCatalog, BodyStatement, CallArgument, Definition, WireExpr,
};
use crate::expression::{BinaryOperator, Expr, Scope, Value};

impl Part {
    /// The line that makes this part, if it is a block.
    pub fn line(&self) -> Option<BodyStatement> {
        let Form::Block(block) = &self.form else {
            return None;
        };
        Some(self.line_as(block.clone()))
    }

    fn line_as(
        &self,
        BlockUse {
            name,
            count,
            parameters,
        }: BlockUse,
    ) -> BodyStatement {
        let inputs = self
            .inputs
            .iter()
            .map(|input| CallArgument {
                wire: input.wire(),
                is_per_instance: input.each,
            })
            .collect();
        let targets = self
            .outputs
            .iter()
            .map(|output| AssignTarget::Net(output.net.clone(), output.width.clone()));
        BodyStatement::Assign(
            targets.collect(),
            WireExpr::Call(Box::new(BlockCall {
                block: name,
                count,
                inputs,
                parameters,
            })),
        )
    }
}

impl Project {
    /// The swap of a block for `body`, which has the same pins. It holds at other parameters of the sheet too, as far
    /// as its guards say. A row of blocks becomes a row of a new block type. Nothing is proved here.
    pub fn expansion(
        &self,
        site: &Site,
        id: PartId,
        body: &Definition,
        catalog: &BlockCatalog,
    ) -> Option<Swap> {
        let sheet = self.sheet(site.sheet)?;
        let part = sheet.part(id).filter(|it| {
            (it.inputs.len(), it.outputs.len()) == (body.inputs.len(), body.outputs.len())
        })?;
        let Form::Block(block) = &part.form else {
            return None;
        };
        let is_declared = |name: &Name| {
            body.parameters
                .iter()
                .any(|parameter| parameter.name == *name)
        };
        let mut swap = Swap {
            parts: [id].into(),
            ..Swap::default()
        };
        if block.count.is_some() {
            let taken = catalog
                .list_definitions()
                .into_iter()
                .map(|definition| definition.name.clone());
            let stem = body
                .name
                .replace(|letter: char| !letter.is_alphanumeric(), "_");
            let wanted = if body.name == block.name {
                format!("{stem}_body")
            } else {
                format!("{}_{stem}", block.name)
            };
            let name = Names::new(taken).first_of(&[&wanted]);
            let parameters = block
                .parameters
                .iter()
                .filter(|(name, _)| is_declared(name))
                .cloned()
                .collect();
            swap.lines.push(part.line_as(BlockUse {
                name: name.clone(),
                count: block.count.clone(),
                parameters,
            }));
            swap.blocks.push(Definition {
                name,
                ..body.clone()
            });
            return Some(swap);
        }
        let samples = GenericWidths::new(sheet, catalog, &site.settings);
        let mut values = samples.here().block_settings(part, catalog)?;
        values.retain(|(name, _)| is_declared(name));
        let scope = body.resolve_parameters(&values).ok()?;
        let argument = |(name, value): &(Name, Value)| {
            let given = block
                .parameters
                .iter()
                .find(|(known, _)| known == name)
                .map(|(_, given)| given.clone());
            let at = |sample: &Analysis| {
                sample
                    .block_settings(part, catalog)?
                    .into_iter()
                    .find(|(known, _)| known == name)
                    .map(|(_, value)| value)
            };
            (
                name.clone(),
                given.unwrap_or_else(|| samples.expression(value.into(), at)),
            )
        };
        let arguments = scope.bindings().iter().map(argument).collect_vec();
        swap.guards = guards(body, &scope, &arguments, sheet);
        let mut lines = body.select_body(&scope).ok()?.to_vec();
        declare_fed_back_widths(&mut lines, body);
        swap.lines = with_arguments(lines, arguments, samples.here());
        connect(&mut swap.lines, body, part, sheet);
        Some(swap)
    }
}

/// What the sheet's parameters must meet for the body's guards to hold, and for the same case of it to apply.
fn guards(
    body: &Definition,
    scope: &Scope,
    arguments: &[(Name, Expr)],
    sheet: &Sheet,
) -> Vec<Expr> {
    let chosen = body
        .cases
        .iter()
        .position(|case| case.when.evaluate_bool(scope) == Ok(true));
    let passed = body.cases[..chosen.unwrap_or(body.cases.len())].iter();
    let passed = passed.map(|case| {
        case.when
            .clone()
            .into_binary(BinaryOperator::Equal, Expr::Int(0))
    });
    let conditions = body
        .guard
        .iter()
        .cloned()
        .chain(passed)
        .chain(chosen.map(|case| body.cases[case].when.clone()));
    let in_sheet = |mut condition: Expr| {
        let argument = |name: &Name| {
            arguments
                .iter()
                .find(|(known, _)| known == name)
                .map(|(_, it)| it.clone())
        };
        condition.substitute_names(&mut |name| {
            argument(name).unwrap_or_else(|| Expr::Name(name.clone()))
        });
        let mut names = Vec::new();
        condition.visit_names(&mut |name| {
            names.push(sheet.header.parameters.iter().any(|it| it.name == *name))
        });
        // A list in the place of an indexed name has no written form.
        let is_new = !sheet.header.guard.contains(&condition)
            && condition.to_string().parse::<Expr>().is_ok();
        (is_new && !names.is_empty() && !names.contains(&false)).then_some(condition)
    };
    conditions.filter_map(in_sheet).unique().collect()
}

fn targets(lines: &mut [BodyStatement]) -> impl Iterator<Item = (&mut Name, &mut Option<Expr>)> {
    let all = lines.iter_mut().filter_map(|line| {
        if let BodyStatement::Assign(targets, _) = line {
            Some(targets)
        } else {
            None
        }
    });
    all.flatten().filter_map(|target| {
        if let AssignTarget::Net(name, width) = target {
            Some((name, width))
        } else {
            None
        }
    })
}

fn visit_wires(lines: &mut [BodyStatement], visit: &mut impl FnMut(&mut WireExpr)) {
    for line in lines {
        if let BodyStatement::Assign(_, wire) = line {
            wire.visit_preorder_mut(visit);
        }
    }
}

/// An output that the body reads may have been given its width by its port alone.
fn declare_fed_back_widths(lines: &mut [BodyStatement], body: &Definition) {
    let mut read = Vec::new();
    visit_wires(lines, &mut |wire| {
        if let WireExpr::Net(net) | WireExpr::Slice { net, .. } = wire {
            read.push(net.clone());
        }
    });
    for (name, width) in
        targets(lines).filter(|(name, width)| width.is_none() && read.contains(name))
    {
        *width = body
            .outputs
            .iter()
            .find(|port| port.name == *name)
            .map(|port| port.width.clone());
    }
}

/// The lines with arguments for their parameters, and with their own names kept apart from the sheet's.
fn with_arguments(
    mut lines: Vec<BodyStatement>,
    arguments: Vec<(Name, Expr)>,
    sheet: &Analysis,
) -> Vec<BodyStatement> {
    let mut names = Names::new(sheet.bindings.iter().map(|(name, _)| name.clone()));
    let (mut images, mut lets) = (FxHashMap::default(), Vec::new());
    for (name, argument) in arguments {
        let image = match argument {
            Expr::Int(_) | Expr::Name(_) | Expr::Binary(..) => argument,
            // A list can be indexed only by its name.
            list => {
                let own = names.first_of(&[&name]);
                lets.push(BodyStatement::Let(own.clone(), list));
                Expr::Name(own)
            }
        };
        images.insert(name, image);
    }
    let mut image = |name: &Name| {
        images
            .entry(name.clone())
            .or_insert_with(|| Expr::Name(names.first_of(&[name])))
            .clone()
    };
    lines
        .iter_mut()
        .for_each(|line| line.substitute_names(&mut image));
    lets.into_iter().chain(lines).collect()
}

/// Renames the body's ports to the nets on the part's pins, and its other nets to names that the sheet lacks.
fn connect(lines: &mut Vec<BodyStatement>, body: &Definition, part: &Part, sheet: &Sheet) {
    let (mut names, mut feeds) = (sheet.names(), Vec::new());
    let outputs = body.outputs.iter().zip(&part.outputs);
    let mut nets: FxHashMap<Name, Name> = outputs
        .map(|(port, output)| (port.name.clone(), output.net.clone()))
        .collect();
    let mut fresh = |name: &Name| names.first_of(&[name, &format_compact!("{name}_")]);
    for (port, input) in body.inputs.iter().zip(&part.inputs) {
        let net = if let WireExpr::Net(net) = input.wire() {
            net
        } else {
            fresh(&port.name)
        };
        if input.wire() != WireExpr::Net(net.clone()) {
            feeds.push(BodyStatement::Assign(
                vec![AssignTarget::Net(net.clone(), None)],
                input.wire(),
            ));
        }
        nets.insert(port.name.clone(), net);
    }
    let mut rename = |name: &mut Name| {
        *name = nets
            .entry(name.clone())
            .or_insert_with(|| fresh(name))
            .clone()
    };
    for (name, width) in targets(lines) {
        rename(name);
        let declared = part
            .outputs
            .iter()
            .find(|output| output.net == *name)
            .and_then(|output| output.width.clone());
        *width = declared.or(width.take());
    }
    visit_wires(lines, &mut |wire| {
        if let WireExpr::Net(net) | WireExpr::Slice { net, .. } = wire {
            rename(net);
        }
    });
    lines.splice(0..0, feeds);
}

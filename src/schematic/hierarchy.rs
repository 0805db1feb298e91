//! Making a block type from some parts, and keeping its uses in step with its ports.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;

use super::{
    Analysis, BlockUse, Form, Input, Output, Part, PartId, Project, Refusal, Sheet, SheetId, Site,
};
use crate::base::Name;
use crate::elaboration::{BlockCatalog, BodyStatement, Definition, Parameter, PortDecl, WireExpr};
use crate::expression::{Expr, Scope, Value};

impl Project {
    /// A block type may not hide one of the `libraries`, as a design's top may.
    pub(super) fn check_block_name(
        &self,
        name: &str,
        libraries: Option<&Arc<BlockCatalog>>,
    ) -> Result<(), Refusal> {
        match name {
            "" => Err(Refusal("A name cannot be empty".into())),
            _ if self.block(name).is_some()
                || libraries.is_some_and(|it| it.get_definition(name).is_some()) =>
            {
                Err(Refusal(format!("There is a block type `{name}` already")))
            }
            _ => Ok(()),
        }
    }

    /// A use in a case that is not drawn would not be rewired, and would silently change its meaning.
    pub(super) fn check_uses_are_drawn(&self, block: &Name) -> Result<(), Refusal> {
        let hides_use = |sheet: &&Arc<Sheet>| {
            let mut is_called = false;
            for line in sheet
                .header
                .cases
                .iter()
                .flat_map(|case| &case.body)
                .chain(&sheet.header.body)
            {
                let BodyStatement::Assign(_, wire) = line else {
                    continue;
                };
                wire.visit_preorder(&mut |wire| {
                    is_called |= matches!(wire, WireExpr::Call(call) if call.block == *block)
                });
            }
            is_called
        };
        self.sheets.iter().find(hides_use).map_or(Ok(()), |sheet| {
            Err(Refusal(format!(
                "A case of `{}` that is not drawn relies on this order of ports",
                sheet.name()
            )))
        })
    }

    pub(super) fn make_block(
        &mut self,
        sheet: &mut Sheet,
        site: &Site,
        parts: &BTreeSet<PartId>,
        name: &Name,
        libraries: &Arc<BlockCatalog>,
    ) -> Result<PartId, Refusal> {
        self.check_block_name(name, Some(libraries))?;
        let is_logic = |part: &Part| !part.form.is_port() && !part.outputs.is_empty();
        let parts: BTreeSet<PartId> = parts
            .iter()
            .copied()
            .filter(|id| sheet.part(*id).is_some_and(is_logic))
            .collect();
        let corner = parts.iter().map(|id| sheet[*id].placement.position).min();
        let corner = corner.ok_or_else(|| {
            Refusal("Select the blocks to put in it; ports stay where they are".into())
        })?;
        let catalog = self.signatures(libraries);
        let mut inner = self.enclose(site, &parts, &catalog);
        Arc::make_mut(&mut inner.header).name = name.clone();
        inner.lay_out(&catalog);
        inner.route(&catalog);

        let passed = inner
            .header
            .parameters
            .iter()
            .map(|it| (it.name.clone(), Expr::Name(it.name.clone())))
            .collect();
        let form = Form::Block(BlockUse {
            name: name.clone(),
            count: None,
            parameters: passed,
        });
        let removed = parts
            .iter()
            .filter_map(|id| sheet.remove(*id))
            .collect_vec();
        let output = |port: PortDecl| {
            removed
                .iter()
                .flat_map(|part| &part.outputs)
                .find(|it| it.net == port.name)
                .cloned()
        };
        let inputs = inner
            .input_ports()
            .map(|(_, port)| Input::from_net(port.name))
            .collect();
        let mut block = Part::new(
            form,
            inputs,
            inner
                .output_ports()
                .filter_map(|(_, port)| output(port))
                .collect(),
        );
        self.sheets.push(Arc::new(inner));
        block.placement.position = corner;
        Ok(sheet.add(block))
    }

    /// A sheet of these parts, with a port for each net that enters or leaves them.
    pub(super) fn enclose(
        &self,
        site: &Site,
        parts: &BTreeSet<PartId>,
        catalog: &BlockCatalog,
    ) -> Sheet {
        let sheet = &self.sheets[site.sheet.0];
        let widths = GenericWidths::new(sheet, catalog, &site.settings);
        let mut inner = Sheet::named(sheet.name().clone());
        let default = |it: &Parameter| {
            widths.samples[0]
                .bindings
                .iter()
                .find(|(name, _)| *name == it.name)
                .map(|it| (&it.1).into())
        };
        let parameters = sheet.header.parameters.iter().map(|it| Parameter {
            name: it.name.clone(),
            default: default(it),
        });
        (Arc::make_mut(&mut inner.header).parameters, inner.lets) =
            (parameters.collect(), sheet.lets.clone());
        for (net, pins) in &widths.samples[0].nets {
            let is_inside = |id: PartId| parts.contains(&id);
            let (read_inside, read_outside): (Vec<_>, Vec<_>) = pins
                .readers
                .iter()
                .map(|pin| pin.0)
                .partition(|id| is_inside(*id));
            match pins.drivers.iter().find(|pin| is_inside(pin.0)) {
                None if !read_inside.is_empty() => {
                    inner.add(Part::new(
                        Form::Input(widths.of(net)),
                        Vec::new(),
                        vec![Output::named(net.clone())],
                    ));
                }
                Some(driver) if !sheet[driver.0].form.is_port() => {
                    let has_port = read_inside.iter().any(|id| sheet[*id].form.is_port());
                    if !has_port && (read_inside.is_empty() || !read_outside.is_empty()) {
                        let port = Form::Output(PortDecl::new(net.clone(), widths.of(net)));
                        inner.add(Part::new(
                            port,
                            vec![Input::from_net(net.clone())],
                            Vec::new(),
                        ));
                    }
                }
                _ => {}
            }
        }
        parts
            .iter()
            .filter_map(|id| sheet.part(*id))
            .for_each(|part| _ = inner.add(part.clone()));
        inner
    }

    /// Rewires every use of a block type whose name or ports have changed. Returns the sheets that it touched.
    pub(super) fn update_uses(
        &mut self,
        block: SheetId,
        before: &Sheet,
        ids_are_new: bool,
    ) -> BTreeSet<usize> {
        let after = self.sheets[block.0].clone();
        if block == SheetId::TOP || before.signature() == after.signature() {
            return BTreeSet::new();
        }
        let origins = |old: Vec<(PartId, PortDecl)>, new: Vec<(PartId, PortDecl)>| {
            let is_same = |a: &(PartId, PortDecl), b: &(PartId, PortDecl)| {
                if ids_are_new {
                    a.1.name == b.1.name
                } else {
                    a.0 == b.0
                }
            };
            new.iter()
                .map(|port| old.iter().position(|old| is_same(old, port)))
                .collect_vec()
        };
        let inputs = origins(
            before.input_ports().collect(),
            after.input_ports().collect(),
        );
        let outputs = origins(
            before.output_ports().collect(),
            after.output_ports().collect(),
        );
        let mut touched = BTreeSet::new();
        for (index, sheet) in self.sheets.iter_mut().enumerate() {
            let is_use =
                |part: &Part| matches!(&part.form, Form::Block(it) if it.name == *before.name());
            let uses = sheet
                .parts()
                .filter(|(_, part)| is_use(part))
                .map(|(id, _)| id)
                .collect_vec();
            if uses.is_empty() && sheet.header.cases.is_empty() {
                continue;
            }
            let sheet = Arc::make_mut(sheet);
            rename_calls(
                Arc::make_mut(&mut sheet.header),
                before.name(),
                after.name(),
            );
            uses.into_iter()
                .for_each(|id| sheet.update_use(id, &after.header, &inputs, &outputs));
            sheet.keep_port_names();
            touched.insert(index);
        }
        touched
    }
}

impl Sheet {
    /// Each new pin comes with the position that it had before, if any.
    fn update_use(
        &mut self,
        id: PartId,
        header: &Definition,
        inputs: &[Option<usize>],
        outputs: &[Option<usize>],
    ) {
        let (old, mut names) = (self[id].clone(), self.names());
        let part = self.part_mut(id).expect("listed");
        if let Form::Block(block) = &mut part.form {
            block.name = header.name.clone();
            block.parameters.retain(|(name, _)| {
                header.is_dont_touch_setting(name)
                    || header.parameters.iter().any(|it| it.name == *name)
            });
        }
        part.inputs = inputs
            .iter()
            .map(|from| {
                from.and_then(|from| old.inputs.get(from))
                    .cloned()
                    .unwrap_or_default()
            })
            .collect();
        let kept = outputs
            .iter()
            .map(|from| from.and_then(|from| old.outputs.get(from)).cloned());
        part.outputs = kept
            .map(|output| output.unwrap_or_else(|| Output::named(names.numbered())))
            .collect();
        self.disconnect_readers(&old.outputs);
    }
}

pub(super) fn rename_calls(definition: &mut Definition, old: &Name, new: &Name) {
    for line in definition
        .cases
        .iter_mut()
        .flat_map(|case| &mut case.body)
        .chain(&mut definition.body)
    {
        let BodyStatement::Assign(_, wire) = line else {
            continue;
        };
        wire.visit_preorder_mut(&mut |wire| match wire {
            WireExpr::Call(call) if call.block == *old => call.block = new.clone(),
            _ => {}
        });
    }
}

/// Finds an expression for a net's width, by trying those of the sheet at two settings of its parameters.
pub(super) struct GenericWidths {
    samples: [Analysis; 2],
    candidates: Vec<Expr>,
}

impl GenericWidths {
    pub fn new(sheet: &Sheet, catalog: &BlockCatalog, settings: &[(Name, Value)]) -> Self {
        let here = Analysis::new(sheet, catalog, settings);
        let parameters = here
            .bindings
            .iter()
            .take(sheet.header.parameters.len())
            .zip(2..);
        let larger = parameters.map(|((name, value), factor)| match value {
            Value::Int(number @ 1..=4096) => (name.clone(), Value::Int(number * factor)),
            _ => (name.clone(), value.clone()),
        });
        let elsewhere = Analysis::new(sheet, catalog, &larger.collect_vec());
        let names = sheet
            .header
            .parameters
            .iter()
            .map(|it| Expr::Name(it.name.clone()))
            .collect_vec();
        let ports = sheet
            .input_ports()
            .chain(sheet.output_ports())
            .map(|(_, port)| port.width);
        let bases = names
            .into_iter()
            .chain(ports)
            .filter(|it| !matches!(it, Expr::Int(_)))
            .unique()
            .collect_vec();
        let beside =
            |base: &Expr| ["+ 1", "- 1", "* 2", "/ 2"].map(|change| format!("({base}) {change}"));
        let products = bases
            .iter()
            .tuple_combinations()
            .map(|(a, b)| format!("({a}) * ({b})"));
        let derived = bases
            .iter()
            .flat_map(beside)
            .chain(products)
            .filter_map(|text| text.parse().ok())
            .collect_vec();
        Self {
            samples: [here, elsewhere],
            candidates: bases.into_iter().chain(derived).collect(),
        }
    }

    pub fn here(&self) -> &Analysis {
        &self.samples[0]
    }

    fn of(&self, net: &str) -> Expr {
        self.fitting(
            Expr::from(self.here().width(net).unwrap_or(1)),
            &[],
            |sample| sample.width(net).map(Value::from),
        )
    }

    /// An expression for any value that depends on the sheet's parameters. Unlike a port's, it may use `let` names.
    pub fn expression(&self, fixed: Expr, at: impl Fn(&Analysis) -> Option<Value>) -> Expr {
        self.fitting(
            fixed,
            &self
                .here()
                .bindings
                .iter()
                .map(|(name, _)| Expr::Name(name.clone()))
                .collect_vec(),
            at,
        )
    }

    fn fitting(&self, fixed: Expr, more: &[Expr], at: impl Fn(&Analysis) -> Option<Value>) -> Expr {
        let fits = |candidate: &&Expr| {
            self.samples.iter().all(|sample| {
                let scope: Scope = sample.bindings.iter().cloned().collect();
                at(sample).is_none_or(|value| candidate.evaluate_value(&scope) == Ok(value))
            })
        };
        std::iter::once(&fixed)
            .chain(more)
            .chain(&self.candidates)
            .find(fits)
            .unwrap_or(&fixed)
            .clone()
    }
}

//! Lists the modules that a hierarchical file must define for a circuit.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::lower::lowered;
use super::names::{Namer, Spelling};
use super::{Context, Notes, WriteOptions};
use crate::base::FormatError;
use crate::base::Name;
use crate::ir::{BlackBox, BlockType, Circuit, Composite};
use crate::technology::CellLibrary;

pub struct Module<'a> {
    pub name: Name,
    pub circuit: Cow<'a, Circuit>,
    /// The legal name of each port, in order.
    pub ports: Vec<Name>,
}

pub struct Modules<'a> {
    /// Each comes after those that it uses, so the top is last.
    pub list: Vec<Module<'a>>,
    /// One of each name, with every parameter that some instance sets.
    pub black_boxes: IndexMap<Name, BlackBox>,
    indices: FxHashMap<*const Composite, usize>,
    /// The default cell that has the name of the top module, and the name of its model.
    renamed_cell: Option<(Name, Name)>,
}

impl<'a> Modules<'a> {
    /// Blocks that a format `keeps` not are lowered. The default cells get models, since no other tool has them.
    pub fn new(
        circuit: &'a Circuit,
        (context, options): (&Context, &WriteOptions),
        spelling: Spelling,
        keeps: impl Fn(&BlockType) -> bool,
        notes: &mut Notes,
    ) -> Result<Self, FormatError> {
        let mut modules = Self {
            list: Vec::new(),
            black_boxes: IndexMap::new(),
            indices: FxHashMap::default(),
            renamed_cell: None,
        };
        let (mut bodies, mut cells) = (Vec::new(), IndexMap::new());
        modules.collect(circuit, &mut bodies);
        for kind in bodies.iter().flat_map(|body| body.block_types()) {
            match kind {
                BlockType::Cell(cell) if !options.plain => {
                    _ = cells.insert(cell.name.clone(), kind)
                }
                BlockType::BlackBox(black_box) if kind.as_three_state().is_none() => {
                    modules.declare(black_box)?
                }
                _ => {}
            }
        }
        let mut namer = Namer::new(spelling);
        let default_cells = CellLibrary::default_cmos();
        let is_default = |kind: &&BlockType| matches!(kind, BlockType::Cell(cell) if default_cells.cells.contains(cell));
        let has_cell_models =
            context.cells.name == default_cells.name && cells.values().all(is_default);
        let is_renamed = |cell: &Name| has_cell_models && cell == circuit.name();
        cells
            .keys()
            .filter(|cell| !is_renamed(cell))
            .chain(modules.black_boxes.keys())
            .for_each(|name| namer.reserve(name));
        let mut names = vec![namer.claim(circuit.name())];
        names.extend(
            bodies
                .iter()
                .rev()
                .skip(1)
                .map(|body| namer.invent(body.name())),
        );
        if let Some(name) = cells.keys().find(|name| is_renamed(name)) {
            modules.renamed_cell = Some((name.clone(), namer.invent(name)));
        }
        namer.report(notes);
        let is_kept = |kind: &BlockType| {
            if matches!(kind, BlockType::Cell(_)) {
                !options.plain
            } else {
                keeps(kind)
            }
        };
        let mut list = Vec::new();
        if has_cell_models {
            for (name, kind) in cells {
                list.push((
                    modules.get_model_name(&name).into(),
                    lowered(Cow::Owned(Circuit::from_block_type(kind)), |it| {
                        !matches!(it, BlockType::Cell(_))
                    })?,
                ));
            }
        }
        modules
            .indices
            .values_mut()
            .for_each(|index| *index += list.len());
        for (body, name) in bodies.into_iter().zip(names.into_iter().rev()) {
            list.push((name, lowered(Cow::Borrowed(body), is_kept)?));
        }
        modules
            .black_boxes
            .retain(|name, _| !context.cells.has_cell(name));
        for (name, circuit) in list {
            let wanted: Vec<Name> = circuit
                .ports()
                .iter()
                .map(|port| port.net.name.clone())
                .collect();
            modules.list.push(Module {
                name,
                ports: Namer::new(spelling).claim_all(&wanted),
                circuit,
            });
        }
        Ok(modules)
    }

    fn collect(&mut self, circuit: &'a Circuit, bodies: &mut Vec<&'a Circuit>) {
        for kind in circuit.block_types() {
            if let BlockType::Composite(composite) = kind
                && !self.indices.contains_key(&Arc::as_ptr(composite))
            {
                self.collect(composite.body(), bodies);
                self.indices
                    .insert(Arc::as_ptr(composite), bodies.len() - 1);
            }
        }
        bodies.push(circuit);
    }

    fn declare(&mut self, black_box: &BlackBox) -> Result<(), FormatError> {
        let known = self
            .black_boxes
            .entry(black_box.name.clone())
            .or_insert_with(|| black_box.clone());
        if (&known.inputs, &known.outputs) != (&black_box.inputs, &black_box.outputs) {
            let name = &known.name;
            return Err(FormatError::new(format!(
                "one declaration cannot express the black box `{name}` at two widths"
            )));
        }
        for parameter in &black_box.parameters {
            if !known
                .parameters
                .iter()
                .any(|(name, _)| *name == parameter.0)
            {
                known.parameters.push(parameter.clone());
            }
        }
        Ok(())
    }

    fn get_model_name<'n>(&'n self, type_name: &'n str) -> &'n str {
        match &self.renamed_cell {
            Some((cell_name, model_name)) if cell_name == type_name => model_name,
            _ => type_name,
        }
    }

    /// The type that a block is an instance of, and the names of its pins: the inputs, and then the outputs.
    pub fn interface(&self, kind: &BlockType) -> (Name, Vec<Name>) {
        let BlockType::Composite(composite) = kind else {
            return (
                self.get_model_name(kind.get_type_name()).into(),
                kind.get_input_pins()
                    .into_iter()
                    .chain(kind.get_output_pins())
                    .map(|pin| pin.name)
                    .collect(),
            );
        };
        let module = &self.list[self.indices[&Arc::as_ptr(composite)]];
        let mut ports: Vec<_> = module.circuit.ports().iter().zip(&module.ports).collect();
        ports.sort_by_key(|(port, _)| port.direction as usize);
        (
            module.name.clone(),
            ports.into_iter().map(|(_, name)| name.clone()).collect(),
        )
    }
}

//! Everything that can be placed on a sheet.

use super::sheet::Names;
use super::{BitRange, Form, Input, Output, Part};
use crate::elaboration::{BlockCatalog, Definition, PortDecl};
use crate::expression::Expr;
use crate::ir::{Gate, RegisterForm};

#[derive(Clone, Debug, PartialEq)]
pub struct Stock {
    pub name: String,
    pub about: String,
    pub shelf: Shelf,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Shelf {
    Wiring,
    Design,
    Gates,
    Words,
    Library,
    Cells,
    Transistors,
}

impl Shelf {
    pub fn title(self) -> &'static str {
        [
            "Ports and wiring",
            "This design",
            "Gates",
            "Words and state",
            "Library blocks",
            "Cells",
            "Transistors",
        ][self as usize]
    }
}

/// By shelf. `is_own` says which block types are the design's own.
pub fn stock(catalog: &BlockCatalog, is_own: impl Fn(&str) -> bool) -> Vec<Stock> {
    let formula = |text: &str| Form::formula(text.parse().expect("valid wiring"));
    let wiring = [
        (
            "Input",
            "A port through which a signal enters.",
            Form::Input(Expr::Int(1)),
        ),
        (
            "Output",
            "A port through which a signal leaves.",
            Form::Output(PortDecl::new("y", 1)),
        ),
        ("Constant", "A fixed number of any width.", formula("0")),
        ("Tap", "Takes some bits of a bus, such as [7:4].", Form::Tap),
        (
            "Join",
            "Puts signals side by side in one bus. The top one is the most significant.",
            Form::Join,
        ),
        (
            "Extend",
            "Pads a bus with zeros, or drops its high bits.",
            formula("extend(a, 8)"),
        ),
        (
            "Repeat",
            "Copies a signal several times into one bus.",
            formula("repeat(a, 8)"),
        ),
        ("Note", "Text on the sheet.", Form::Note("Note".into())),
    ];
    let wiring = wiring.map(|(name, about, form)| Stock {
        name: name.into(),
        about: about.into(),
        shelf: Shelf::Wiring,
        form,
    });
    let transistor_types = catalog.list_transistor_types();
    let is_offered = |definition: &&Definition| {
        catalog
            .get_register_form(&definition.name)
            .is_none_or(RegisterForm::is_basic)
    };
    let blocks = catalog
        .list_definitions()
        .into_iter()
        .filter(is_offered)
        .map(|definition| {
            let name = definition.name.as_str();
            let shelf = match name {
                _ if is_own(name) => Shelf::Design,
                _ if transistor_types.contains(name) => Shelf::Transistors,
                _ if catalog.is_cell(name) => Shelf::Cells,
                _ if !catalog.is_primitive(name) => Shelf::Library,
                _ if name == "Mux" || Gate::ALL.iter().any(|gate| gate.get_name() == name) => {
                    Shelf::Gates
                }
                _ => Shelf::Words,
            };
            Stock {
                name: name.into(),
                about: definition.about.clone(),
                shelf,
                form: Form::block(name),
            }
        });
    let mut all: Vec<Stock> = wiring.into_iter().chain(blocks).collect();
    all.sort_by_key(|stock| stock.shelf);
    all
}

impl Form {
    /// Whether a part of this form may have any number of inputs.
    pub fn is_variadic(&self, catalog: &BlockCatalog) -> bool {
        *self == Self::Join || catalog.is_variadic(self.type_name())
    }
}

impl Part {
    /// What a new part of this form looks like before it is on a sheet.
    pub fn sample(form: Form, catalog: &BlockCatalog) -> Self {
        Self::fresh(form, catalog, &mut Names::new([]))
    }

    /// An unconnected part whose nets have new names.
    pub(super) fn fresh(mut form: Form, catalog: &BlockCatalog, names: &mut Names) -> Self {
        let (inputs, outputs) = match &mut form {
            Form::Input(_) => {
                let name = names.first_of(&["a", "b", "c", "d", "e", "f", "in"]);
                return Self::new(form, Vec::new(), vec![Output::named(name)]);
            }
            Form::Output(port) => {
                port.name = names.first_of(&["y", "z", "out"]);
                (1, 0)
            }
            Form::Block(block) => catalog
                .get_definition(&block.name)
                .map_or((0, 0), |it| (it.inputs.len(), it.outputs.len())),
            Form::Tap => (1, 1),
            Form::Join => (2, 1),
            Form::Formula { pins, .. } => (pins.len(), 1),
            Form::Note(_) => (0, 0),
        };
        let bits = (form == Form::Tap).then_some(BitRange {
            high: Expr::Int(0),
            low: None,
        });
        let outputs = (0..outputs)
            .map(|_| Output::named(names.numbered()))
            .collect();
        Self::new(
            form,
            vec![
                Input {
                    bits,
                    ..Input::default()
                };
                inputs
            ],
            outputs,
        )
    }
}

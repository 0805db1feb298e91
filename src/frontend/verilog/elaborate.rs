//! Builds the top module, and each module that it uses once for each set of parameter values.

use std::cell::RefCell;
use std::rc::Rc;

use compact_str::format_compact;
use indexmap::IndexMap;
use itertools::Itertools;

use super::expressions::Parser;
use super::scope::{Role, Scope, Variable, Word};
use super::settings::ParameterValue;
use super::syntax::{Expr, Instance, Item, Module, Parameter};
use super::{Result, Stop, literal};
use crate::base::{FormatError, Name, SourceMap};
use crate::formats::part::{Part, Parts};
use crate::formats::three_state::resolve_three_state;
use crate::formats::top::{
    Candidate, choose_top, create_duplicate_module_error, no_such_parameter, remove_testbenches,
};
use crate::formats::undefined_bits::UndefinedBits;
use crate::formats::wiring::digits;
use crate::formats::words::narrow::narrowed;
use crate::formats::words::{integer, resized};
use crate::formats::{Request, yosys};
use crate::ir::{Bit, Circuit, CircuitError, Direction, Signedness};
use crate::technology::{CellLibrary, is_supply_name};

type Overrides<'a> = Vec<(&'a str, Word)>;
type ParameterTexts = Vec<(Name, Name)>;

struct Elaborator<'a, 'r> {
    modules: IndexMap<&'a str, &'r Module<'a>>,
    parts: Parts<'r>,
    undefined_bits: Rc<RefCell<UndefinedBits>>,
}

pub fn top(modules: &[Module], source_map: &SourceMap, request: &Request) -> Result<Circuit> {
    let mut by_name = IndexMap::new();
    for module in modules {
        if let Some(first) = by_name.insert(module.name, module) {
            let lines = [first.line, module.line];
            return Err(Stop::Error(create_duplicate_module_error(
                module.name,
                lines,
                source_map,
            )));
        }
    }
    let candidates = modules.iter().map(|module| {
        let candidate = Candidate {
            name: module.name,
            is_marked: module.is_marked_top,
            is_black_box: module.is_black_box(),
            uses: module
                .instances()
                .map(|instance| instance.module)
                .dedup()
                .collect(),
        };
        (candidate, !module.ports.is_empty())
    });
    let candidates = remove_testbenches(candidates.collect(), request);
    let top = by_name[choose_top(&candidates, request).map_err(Stop::Error)?];

    let mut elaborator = Elaborator {
        modules: by_name,
        parts: Parts::new(&request.context.cells),
        undefined_bits: Rc::default(),
    };
    let overrides = elaborator.evaluate_settings(top, request)?;
    elaborator.parts.open(top.name).map_err(Stop::new_error)?;
    let library = &request.context.cells;
    let (circuit, _) = elaborator
        .build(top, &overrides)
        .map_err(|stop| match stop {
            Stop::Circuit(error @ CircuitError::MultipleDrivers { .. })
                if may_share_nets(modules, library) =>
            {
                Stop::Beyond(FormatError {
                    line: error.get_line(),
                    cause: "a driven `inout` port or a net with several drivers".into(),
                })
            }
            stop => stop,
        })?;
    let undefined_bits = elaborator.undefined_bits.take();
    let circuit = undefined_bits
        .remove_markers(circuit)
        .and_then(|circuit| resolve_three_state(circuit, library))
        .map_err(Stop::Error)?;
    let inout_ports = top
        .declarations
        .iter()
        .filter(|declaration| declaration.is_inout)
        .map(|declaration| declaration.name)
        .collect_vec();
    let circuit = if inout_ports.is_empty() {
        circuit
    } else {
        circuit.with_inout_ports(|name| inout_ports.contains(&name))
    };
    Ok(if top.is_dont_touch {
        circuit.to_dont_touch()
    } else {
        circuit
    })
}

/// Whether `modules` have an `inout` port or a three-state cell of `library`, so that a second driver may be legal.
fn may_share_nets(modules: &[Module], library: &CellLibrary) -> bool {
    let is_three_state = |name| {
        library
            .find_complex_cell(name)
            .is_some_and(|cell| cell.has_three_state_output())
    };
    modules.iter().any(|module| {
        module
            .declarations
            .iter()
            .any(|declaration| declaration.is_inout)
            || module
                .instances()
                .map(|instance| instance.module)
                .unique()
                .any(is_three_state)
    })
}

impl<'a> Module<'a> {
    fn instances(&self) -> impl Iterator<Item = &Instance<'a>> {
        self.items.iter().filter_map(|(_, item)| {
            if let Item::Instance(instance) = item {
                Some(&**instance)
            } else {
                None
            }
        })
    }

    /// As in Yosys, a module with nothing in it is one too.
    fn is_black_box(&self) -> bool {
        self.is_marked_black_box
            || self.items.is_empty()
                && self
                    .declarations
                    .iter()
                    .any(|it| it.direction == Some(Direction::Output))
    }

    /// The parameter of this name, or else at this position.
    fn find_parameter(
        &self,
        name: Option<&str>,
        position: usize,
    ) -> std::result::Result<&Parameter<'a>, FormatError> {
        let mut parameters = self
            .parameters
            .iter()
            .filter(|parameter| !parameter.is_local);
        let names = parameters.clone().map(|parameter| parameter.name);
        match name {
            Some(name) => parameters
                .find(|parameter| parameter.name == name)
                .ok_or_else(|| FormatError::new(no_such_parameter(self.name, name, names))),
            None => parameters
                .nth(position)
                .ok_or_else(|| FormatError::new(format!("`{}` has fewer parameters", self.name))),
        }
    }
}

impl<'a> Elaborator<'a, '_> {
    fn evaluate_settings(&self, top: &Module<'a>, request: &Request) -> Result<Overrides<'a>> {
        let settings = request
            .select_hdl_settings(|name| top.find_parameter(Some(name), 0).map(drop))
            .map_err(Stop::Error)?;
        let mut scope = Scope::new(top, Rc::default());
        let mut overrides = Overrides::new();
        for (name, value) in settings {
            let parameter = top.find_parameter(Some(name), 0).map_err(Stop::Error)?;
            let is_string = matches!(parameter.value, Expr::Text(text) if text.starts_with('"'));
            let word = match ParameterValue::from_setting(name, value, is_string)
                .map_err(Stop::Error)?
            {
                ParameterValue::Number(text) => scope.constant(&Parser::new(&text)?.operand()?)?,
                ParameterValue::String(text) => literal::convert_string(&text)?,
                ParameterValue::Constant(text) => {
                    return Err(Stop::new_error(format!("`{text}` is not declared")));
                }
            };
            overrides.push((parameter.name, word));
        }
        Ok(overrides)
    }

    /// Evaluates the parameter `values` of an instance of `module` in `scope`. Each is an assignment, so it has at least
    /// the width of its parameter, which may depend on the parameters before it.
    fn evaluate_overrides(
        &self,
        scope: &mut Scope<'a>,
        module: &Module<'a>,
        values: &IndexMap<&'a str, &Expr<'a>>,
    ) -> Result<Overrides<'a>> {
        let mut overrides = Overrides::new();
        let mut inner_scope = Scope::new(module, Rc::default());
        for parameter in &module.parameters {
            if overrides.len() == values.len() {
                break;
            }
            let mut word = None;
            if let Some(value) = values.get(parameter.name) {
                let range = inner_scope
                    .range(&parameter.range)
                    .map_err(|stop| stop.or_at(parameter.line))?;
                let mut evaluated = scope.constant(value)?;
                if let Some(range) = range {
                    evaluated = Word {
                        bits: scope.assigned(value, range.width())?,
                        signedness: parameter.signedness.unwrap_or(Signedness::Unsigned),
                    };
                }
                overrides.push((parameter.name, evaluated.clone()));
                word = Some(evaluated);
            }
            inner_scope.declare_parameter(module, parameter, word.as_ref())?;
        }
        Ok(overrides)
    }

    /// The module's circuit, and the signedness of each of its ports.
    fn build(
        &mut self,
        module: &Module<'a>,
        overrides: &Overrides,
    ) -> Result<(Circuit, Vec<Signedness>)> {
        let mut scope = Scope::new(module, self.undefined_bits.clone());
        for parameter in &module.parameters {
            let given = overrides
                .iter()
                .rfind(|(name, _)| *name == parameter.name)
                .map(|(_, word)| word);
            scope.declare_parameter(module, parameter, given)?;
        }
        scope.variables.reserve(module.declarations.len());
        module
            .declarations
            .iter()
            .try_for_each(|it| scope.declare(it).map_err(|stop| stop.or_at(it.line)))?;
        let signs = scope
            .ports(module)
            .map_err(|stop| stop.or_at(module.line))?;
        let items = if module.is_black_box() {
            &[][..]
        } else {
            &module.items
        };
        // Implicit nets and initial values may be used above the line that gives them.
        items.iter().try_for_each(|(line, item)| {
            scope.set_line(*line);
            scope.prepare(item, *line).map_err(|stop| stop.or_at(*line))
        })?;
        for (index, (line, item)) in items.iter().enumerate() {
            scope.set_line(*line);
            let first_block = scope.builder.block_count();
            self.item(&mut scope, item)
                .map_err(|stop| stop.or_at(*line))?;
            let is_kept = module.kept_items.binary_search(&index).is_ok();
            match item {
                Item::Always(..) if is_kept => scope.builder.preserve_registers_from(first_block),
                Item::Gate { .. } if is_kept => scope.builder.preserve_blocks_from(first_block),
                Item::Instance(instance) => {
                    let definition = self.modules.get(instance.module);
                    if is_kept || definition.is_some_and(|module| module.is_dont_touch) {
                        scope.builder.preserve_blocks_from(first_block);
                    }
                }
                _ => {}
            }
        }
        scope.builder.apply_initial_values(
            scope
                .initial
                .iter()
                .map(|(wire, value)| (*wire, *value))
                .sorted(),
        )?;
        scope.label_nets();
        for name in module.kept_nets.iter().unique() {
            let variable = &scope.variables[name];
            // A port survives anyway.
            if variable.direction.is_none() || variable.role == Role::Register {
                scope.builder.preserve_nets(&variable.word.bits);
            }
        }
        self.undefined_bits
            .borrow_mut()
            .mark_undriven_bits(&mut scope.builder)?;
        Ok((narrowed(scope.builder.build_circuit()?)?, signs))
    }

    fn item(&mut self, scope: &mut Scope<'a>, item: &Item<'a>) -> Result<()> {
        match item {
            Item::Assign(target, value) => {
                let wires = scope.target(target)?;
                if wires.iter().any(|wire| scope.implicit_nets.contains(wire)) {
                    let bits = scope.value(value)?.bits;
                    let top_position = bits.iter().rposition(|bit| *bit != Bit::ZERO);
                    scope.check_implicit_width(&wires, top_position.map_or(0, |top| top + 1))?;
                }
                let bits = scope.assigned(value, wires.len())?;
                scope.drive(&wires, &bits)
            }
            Item::Initial(..) => Ok(()),
            Item::Gate {
                gate,
                name,
                array,
                terminals,
            } => scope.gate(*gate, *name, array, terminals),
            Item::Always(edges, body) => scope.always(edges, body),
            Item::Instance(instance) if self.is_physical_only(instance) => Ok(()),
            Item::Instance(instance) => {
                let done = self
                    .part(scope, instance)
                    .and_then(|(part, kept)| scope.instance(&part, instance, &kept));
                done.map_err(|stop| match stop {
                    Stop::Error(FormatError { line: None, cause }) => {
                        Stop::new_error(format!("instance `{}`: {cause}", instance.name))
                    }
                    elsewhere => elsewhere,
                })
            }
        }
    }

    /// Whether `instance` is of an undefined cell with nothing but supplies on its pins, such as a well tap.
    fn is_physical_only(&self, instance: &Instance) -> bool {
        instance
            .ports
            .iter()
            .all(|port| port.name.is_some_and(is_supply_name))
            && !self.modules.contains_key(instance.module)
            && self.parts.may_omit_cell(instance.module)
    }

    /// What an instance is of, and its parameters as text, which a black box keeps.
    fn part(
        &mut self,
        scope: &mut Scope<'a>,
        instance: &Instance<'a>,
    ) -> Result<(Rc<Part>, ParameterTexts)> {
        // The model of one of Yosys's gates or flip-flops stands for that cell.
        let defined = self
            .modules
            .get(instance.module)
            .filter(|_| yosys::gate(instance.module).is_none());
        let Some(&module) = defined else {
            if instance.module.starts_with('$') && !instance.parameters.is_empty() {
                return Err(Stop::beyond(format!("the cell `{}`", instance.module)));
            }
            return Ok((
                self.parts.leaf(instance.module).map_err(Stop::new_error)?,
                Vec::new(),
            ));
        };
        let (mut values, mut texts) = (IndexMap::new(), Vec::new());
        let mut names = Vec::new();
        for (position, binding) in instance.parameters.iter().enumerate() {
            let name = module
                .find_parameter(binding.name, position)
                .map_err(Stop::Error)?
                .name;
            names.push(name);
            match &binding.value {
                Some(Expr::Text(text)) if module.is_black_box() => {
                    texts.push((name.into(), Name::new(text)))
                }
                Some(value) => _ = values.insert(name, value),
                None => {}
            }
        }
        let mut overrides = Overrides::new();
        if !values.is_empty() {
            overrides = self.evaluate_overrides(scope, module, &values)?;
        }
        texts.extend(
            overrides
                .iter()
                .map(|(name, word)| (Name::new(name), verilog_text(word))),
        );
        if module.is_black_box() {
            texts.sort_by_key(|(name, _)| names.iter().position(|bound_name| name == bound_name));
        }
        let values = texts
            .iter()
            .map(|(name, text)| format!("{name} = {text}"))
            .join(", ");
        let key = if texts.is_empty() {
            module.name.into()
        } else {
            format_compact!("{} #({values})", module.name)
        };
        if let Some(part) = self.parts.open(&key).map_err(Stop::new_error)? {
            return Ok((part, texts));
        }
        let (circuit, signs) = self.build(module, &overrides)?;
        let mut part = if module.is_black_box() {
            self.parts.declared(&circuit)
        } else {
            self.parts.defined(circuit)
        };
        part.ports
            .values_mut()
            .zip(signs)
            .for_each(|(port, signedness)| port.signedness = signedness);
        Ok((self.parts.close(part), texts))
    }
}

fn verilog_text(Word { bits, signedness }: &Word) -> Name {
    match (
        integer(bits, *signedness),
        *signedness == Signedness::Signed,
    ) {
        (Some(value), true) if bits.len() == 32 => format_compact!("{value}"),
        (_, is_signed) => {
            let digits = digits(bits);
            format_compact!(
                "{}'{}b{digits}",
                bits.len(),
                if is_signed { "s" } else { "" }
            )
        }
    }
}

impl<'a> Scope<'a> {
    fn constant(&mut self, expr: &Expr) -> Result<Word> {
        let word = self.value(expr)?;
        integer(&word.bits, word.signedness)
            .map(|_| word)
            .ok_or_else(|| Stop::beyond("a parameter that is not a constant of 0s and 1s"))
    }

    /// A black box needs only the parameters that its ports use, so one that cannot be evaluated stays undeclared.
    fn declare_parameter(
        &mut self,
        module: &Module,
        parameter: &Parameter<'a>,
        given: Option<&Word>,
    ) -> Result<()> {
        match self.parameter(parameter, given) {
            Err(Stop::Beyond(_)) if module.is_black_box() => Ok(()),
            declared => declared.map_err(|stop| stop.or_at(parameter.line)),
        }
    }

    fn parameter(&mut self, parameter: &Parameter<'a>, given: Option<&Word>) -> Result<()> {
        let range = self.range(&parameter.range)?;
        let own = given.map_or_else(|| self.constant(&parameter.value), |word| Ok(word.clone()))?;
        let bits = match range {
            Some(range) if given.is_none() => self.assigned(&parameter.value, range.width())?,
            Some(range) => resized(&own.bits, range.width(), own.signedness),
            None => own.bits,
        };
        let signedness = parameter.signedness.unwrap_or(if range.is_some() {
            Signedness::Unsigned
        } else {
            own.signedness
        });
        let (word, line) = (Word { bits, signedness }, parameter.line);
        self.variables.insert(
            parameter.name,
            Variable {
                word,
                range,
                role: Role::Parameter,
                direction: None,
                line,
            },
        );
        Ok(())
    }

    fn ports(&mut self, module: &Module) -> Result<Vec<Signedness>> {
        let mut signs = Vec::new();
        for name in module.ports.iter().unique() {
            let declared = self
                .variables
                .get(name)
                .and_then(|variable| Some((variable, variable.direction?)));
            let (variable, direction) = declared.ok_or_else(|| {
                Stop::new_error(format!("port `{name}` is neither input nor output"))
            })?;
            let mut net = variable.net(name);
            if module.is_black_box() && direction == Direction::Output {
                net.bits.fill(Bit::ZERO);
            }
            self.builder.set_line(variable.line);
            self.builder.add_port(direction, net)?;
            signs.push(variable.word.signedness);
        }
        let mut directed = self
            .variables
            .iter()
            .filter(|(_, variable)| variable.direction.is_some());
        if directed.clone().count() > signs.len()
            && let Some((name, variable)) = directed.find(|(name, _)| !module.ports.contains(name))
        {
            return Err(
                Stop::new_error(format!("`{name}` is not in the module's list of ports"))
                    .or_at(variable.line),
            );
        }
        Ok(signs)
    }

    fn prepare(&mut self, item: &Item<'a>, line: u32) -> Result<()> {
        match item {
            Item::Assign(target, _) => self.declare_implicit(target, line),
            Item::Gate { terminals, .. } => terminals
                .iter()
                .try_for_each(|it| self.declare_implicit(it, line)),
            Item::Instance(instance) => instance
                .ports
                .iter()
                .flat_map(|it| &it.value)
                .try_for_each(|it| self.declare_implicit(it, line)),
            Item::Initial(_, Expr::Number(_, based))
                if based.trim_end_matches(['x', 'X']).len() == 2 =>
            {
                Ok(())
            }
            Item::Initial(_, Expr::Number(_, based)) if based.contains(['x', 'X']) => {
                Err(Stop::beyond("a partly unknown initial value"))
            }
            Item::Initial(target, value) => {
                let wires = self.target(target)?;
                for (wire, bit) in wires.iter().zip(self.assigned(value, wires.len())?) {
                    self.initial.insert(
                        *wire,
                        bit.as_constant()
                            .ok_or_else(|| Stop::beyond("a variable initial value"))?,
                    );
                }
                Ok(())
            }
            Item::Always(..) => Ok(()),
        }
    }
}

//! Instances of entities and components.
//!
//! An instance of a component sees the component's generic defaults and index ranges. Each port of the component is
//! then bound, from left to right, to the entity's port of the same name.

use std::ops::Range;
use std::rc::Rc;

use compact_str::format_compact;
use indexmap::IndexMap;
use itertools::Itertools;
use vhdl_lang::ast::{self, ActualPart, ConditionalExpression, Expression, InstantiatedUnit};
use vhdl_lang::ast::{InstantiationStatement, InterfaceList};

use super::declarations::{is_delay, list_interface};
use super::design::Design;
use super::error::{Error, ErrorKind, Result, fail_as_doubtful, unsupported};
use super::evaluate::{Shape, arguments, checked_range, last_identifier};
use super::library::{Architecture, Entity, get_unit_name, key, spelling};
use super::scope::{ComponentInterface, Generics, RangedValue, Scope, Sort, Value};
use crate::base::Name;
use crate::formats::part::{Instance, Part, PartPort};
use crate::formats::wiring::digits;
use crate::ir::{Direction, IndexRange};

/// What an instance refers to.
struct Binding<'a> {
    part: Rc<Part>,
    /// The ports as the instance sees them.
    port_list: &'a Option<InterfaceList>,
    component: Option<Rc<ComponentInterface>>,
}

/// The bits of a port that one association connects.
struct Formal {
    direction: Direction,
    /// Among the part's input bits, or among its output bits.
    positions: Range<usize>,
    shape: Shape,
}

impl<'a> Design<'a> {
    pub fn add_instance(
        &mut self,
        scope: &mut Scope<'a>,
        instance: &InstantiationStatement,
        label: &str,
    ) -> Result<()> {
        let binding = self.bind_instance(scope, instance)?;
        let ports = list_interface(binding.port_list)?;
        let mut inputs = vec![None; binding.part.input_bits];
        let mut outputs = Vec::new();
        let associations = instance.port_map.iter().flat_map(|map| &map.list.items);
        for (index, association) in associations.enumerate() {
            let ActualPart::Expression(actual) = &association.actual.item else {
                continue;
            };
            let formal = match (&association.formal, ports.get(index)) {
                (Some(name), _) => scope.evaluate_formal(&binding, &name.item)?,
                (None, Some((ident, _))) => binding.find_port(&spelling(&ident.item))?,
                (None, None) => return fail_as_doubtful("there are more connections than ports"),
            };
            if formal.direction == Direction::Input {
                let bits = scope
                    .conditional(actual, formal.shape)?
                    .fitted(formal.positions.len())?;
                for (position, bit) in formal.positions.zip(bits) {
                    if inputs[position].replace(bit).is_some() {
                        return fail_as_doubtful(format!(
                            "instance `{label}`: an input is connected twice"
                        ));
                    }
                }
                continue;
            }
            let ConditionalExpression::Simple(Expression::Name(name)) = actual else {
                return fail_as_doubtful("an output must be connected to a signal");
            };
            let wires = scope.target(name)?.value;
            if wires.sort == Sort::Integer && wires.bits.len() != formal.positions.len() {
                return unsupported(
                    "an output whose integer range differs from that of its signal",
                );
            }
            outputs.push((wires.fitted(formal.positions.len())?, formal.positions));
        }

        let parameters = binding
            .component
            .as_ref()
            .map(|component| &component.parameters[..]);
        let details = Instance {
            name: Some(label),
            parameters: parameters.unwrap_or_default(),
        };
        let bits = match binding.part.add(&mut scope.builder, &inputs, &details) {
            Ok(bits) => bits,
            Err(_)
                if inputs.contains(&None)
                    && ports.iter().any(|(_, mode)| mode.expression.is_some()) =>
            {
                return unsupported(format_args!(
                    "the default value of an open port of `{label}`"
                ));
            }
            Err(cause) => return fail_as_doubtful(format!("instance `{label}`: {cause}")),
        };
        for (wires, positions) in outputs {
            scope.drive(&wires, &bits[positions])?;
        }
        Ok(())
    }

    fn bind_instance(
        &mut self,
        scope: &mut Scope<'a>,
        instance: &InstantiationStatement,
    ) -> Result<Binding<'a>> {
        let name = last_identifier(get_unit_name(&instance.unit))?;
        let entity = self.library.entities.get(&name);
        let architecture_name = match &instance.unit {
            InstantiatedUnit::Configuration(_) => return unsupported("a configuration"),
            InstantiatedUnit::Component(_) if scope.components.contains_key(&name) => {
                return self.bind_component(scope, instance, &name);
            }
            InstantiatedUnit::Component(_) => None,
            InstantiatedUnit::Entity(_, architecture) => {
                architecture.as_ref().map(|ident| &ident.item.item)
            }
        };
        let Some(entity) = entity else {
            return fail_as_doubtful(format!(
                "`{name}` is neither a declared component nor an entity of the sources"
            ));
        };
        let mut architecture = entity.architectures.last();
        if let Some(expected) = architecture_name {
            architecture =
                (entity.architectures.iter()).find(|unit| unit.tree.ident.tree.item == *expected);
            if architecture.is_none() {
                return fail_as_doubtful(format!("`{name}` has no architecture `{expected}`"));
            }
        }
        let declaration = entity.declaration.tree;
        let generics = scope.evaluate_generic_map(instance, &declaration.generic_clause)?;
        if architecture.is_none() && !generics.is_empty() {
            return unsupported("generics for an entity that has no architecture");
        }
        Ok(Binding {
            part: self.get_entity_part(&name, entity, architecture, &generics)?,
            port_list: &declaration.port_clause,
            component: None,
        })
    }

    fn bind_component(
        &mut self,
        scope: &mut Scope<'a>,
        instance: &InstantiationStatement,
        name: &Name,
    ) -> Result<Binding<'a>> {
        let declaration = scope.components[name].declaration;
        let given = scope.evaluate_generic_map(instance, &declaration.generic_list)?;
        let interface = self.get_component_interface(scope, name, &given)?;
        let part = match self.library.entities.get(name) {
            Some(entity) => self.get_entity_part(
                name,
                entity,
                entity.architectures.last(),
                &interface.generics,
            )?,
            None => interface.black_box.clone(),
        };
        Ok(Binding {
            part,
            port_list: &declaration.port_list,
            component: Some(interface),
        })
    }

    /// Elaborates the declaration of the component `name`, once for each set of `given` generics.
    fn get_component_interface(
        &mut self,
        scope: &mut Scope<'a>,
        name: &Name,
        given: &Generics,
    ) -> Result<Rc<ComponentInterface>> {
        let component = scope
            .components
            .get_mut(name)
            .expect("a declared component");
        let cache_key = format_generics(given);
        if let Some(interface) = component.interfaces.get(&cache_key) {
            return Ok(interface.clone());
        }
        let declaration = component.declaration;
        let mut inner_scope = component.create_scope(self.cells);
        inner_scope.declare_generics(&declaration.generic_list, given)?;
        let mut generics = Generics::new();
        let mut parameters = Vec::new();
        for (ident, _) in list_interface(&declaration.generic_list)?
            .into_iter()
            .filter(|(_, mode)| !is_delay(mode))
        {
            let object = inner_scope.object(&ident.item)?;
            let value = object.value();
            check_known(&value)?;
            parameters.push((spelling(&ident.item), format_verilog_literal(&value)));
            let range = object.net.range;
            generics.insert(key(&ident.item), RangedValue { value, range });
        }
        inner_scope.declare_ports(&declaration.port_list, false)?;
        let ports = inner_scope.builder.build_circuit()?;
        let nets = ports
            .ports()
            .iter()
            .map(|port| (port.net.name.clone(), port.net.range));
        let interface = Rc::new(ComponentInterface {
            generics,
            parameters,
            port_ranges: nets.collect(),
            black_box: Rc::new(self.parts.declared(&ports)),
        });
        component.interfaces.insert(cache_key, interface.clone());
        Ok(interface)
    }

    fn get_entity_part(
        &mut self,
        name: &Name,
        entity: &Entity<'a>,
        architecture: Option<&Architecture<'a>>,
        generics: &Generics,
    ) -> Result<Rc<Part>> {
        let mut part_key = name.clone();
        if let Some(architecture) = architecture.filter(|_| entity.architectures.len() > 1) {
            part_key += &format_compact!("({})", architecture.tree.ident.tree.item);
        }
        if !generics.is_empty() {
            part_key += &format_compact!("({})", format_generics(generics));
        }
        let built = self.parts.open(&part_key);
        if let Some(part) = built.map_err(|cause| Error::new(ErrorKind::Invalid, cause))? {
            return Ok(part);
        }
        let circuit = self.elaborate_entity(entity, architecture, generics)?;
        let part = match architecture {
            Some(_) => self.parts.defined(circuit),
            None => self.parts.declared(&circuit),
        };
        Ok(self.parts.close(part))
    }
}

impl Binding<'_> {
    fn find_port(&self, name: &str) -> Result<Formal> {
        let port: &PartPort = match find_by_name(&self.part.ports, name) {
            Some(port) => port,
            None => self.part.port(name).or_else(fail_as_doubtful)?,
        };
        let shape = match &self.component {
            Some(component) => match find_by_name(&component.port_ranges, name) {
                Some(range) => *range,
                None => return fail_as_doubtful(format!("the component has no port `{name}`")),
            },
            None => port.net.range,
        };
        if shape.map_or(1, IndexRange::width) != port.positions.len() {
            return fail_as_doubtful(format!(
                "port `{name}` has different widths in the component and the entity"
            ));
        }
        Ok(Formal {
            direction: port.direction,
            positions: port.positions.clone(),
            shape,
        })
    }
}

/// Prefers the exact spelling, since the case of an extended identifier matters.
fn find_by_name<'m, T, S: std::hash::BuildHasher>(
    map: &'m IndexMap<Name, T, S>,
    name: &str,
) -> Option<&'m T> {
    map.get(name).or_else(|| {
        let found = map
            .iter()
            .find(|(other, _)| other.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value)
    })
}

fn check_known(value: &Value) -> Result<()> {
    if value.bits.iter().any(|bit| bit.as_constant().is_none()) {
        return unsupported("a generic whose value is not all 0 and 1");
    }
    Ok(())
}

/// A text that differs for different `generics`.
fn format_generics(generics: &Generics) -> Name {
    let format_generic = |(name, generic): (&Name, &RangedValue)| {
        let literal = format_verilog_literal(&generic.value);
        match generic.range {
            Some(IndexRange { left, right }) => format!("{name} => {literal}[{left}:{right}]"),
            None => format!("{name} => {literal}"),
        }
    };
    generics.iter().map(format_generic).join(", ").into()
}

fn format_verilog_literal(value: &Value) -> Name {
    match value.constant() {
        Ok(number) if value.sort == Sort::Integer => format_compact!("{number}"),
        _ => format_compact!("{}'b{}", value.bits.len(), digits(&value.bits)),
    }
}

impl Scope<'_> {
    /// The generics that `instance` sets, in the order of `list`.
    fn evaluate_generic_map(
        &mut self,
        instance: &InstantiationStatement,
        list: &Option<InterfaceList>,
    ) -> Result<Generics> {
        let declared = list_interface(list)?;
        let mut actuals = vec![None; declared.len()];
        let associations = instance.generic_map.iter().flat_map(|map| &map.list.items);
        for (mut index, association) in associations.enumerate() {
            if let Some(formal) = &association.formal {
                let name = last_identifier(&formal.item)?;
                match declared
                    .iter()
                    .position(|(ident, _)| key(&ident.item) == name)
                {
                    Some(found) => index = found,
                    None => return fail_as_doubtful(format!("there is no generic {name}")),
                }
            }
            let Some(slot) = actuals.get_mut(index) else {
                return fail_as_doubtful("there are more values than generics");
            };
            if let ActualPart::Expression(actual) = &association.actual.item {
                *slot = Some(actual);
            }
        }
        let mut generics = Generics::new();
        for ((ident, mode), actual) in declared.into_iter().zip(actuals) {
            let Some(actual) = actual.filter(|_| !is_delay(mode)) else {
                continue;
            };
            // The order of a named aggregate depends on the generic's range, which is not known here.
            if is_named_aggregate(actual) {
                return unsupported("a named aggregate in a generic map");
            }
            let generic = self.evaluate_with_range(actual, None)?;
            check_known(&generic.value)?;
            generics.insert(key(&ident.item), generic);
        }
        Ok(generics)
    }

    fn evaluate_formal(&mut self, binding: &Binding, formal: &ast::Name) -> Result<Formal> {
        let (name, indices) = match formal {
            ast::Name::Designator(name) => return binding.find_port(&spelling(name)),
            ast::Name::Slice(name, range) => {
                (&name.item, checked_range(self.discrete_range(range)?)?)
            }
            ast::Name::CallOrIndexed(call) if let [index] = arguments(call)?[..] => {
                if binding.find_port(&spelling(&call.name.item)).is_err() {
                    return unsupported(format_args!("the conversion `{formal}` of a port"));
                }
                (&call.name.item, self.evaluate_index(index)?)
            }
            _ => return unsupported(format_args!("the port name `{formal}`")),
        };
        let port = binding.find_port(&spelling(name))?;
        let find_position =
            |index: i32| Some(port.positions.start + port.shape?.get_position(index.into())?);
        match (find_position(indices.right), find_position(indices.left)) {
            (Some(low), Some(high)) if low <= high => Ok(Formal {
                direction: port.direction,
                positions: low..high + 1,
                shape: Some(indices),
            }),
            _ => fail_as_doubtful(format!("the port `{name}` has no such bits")),
        }
    }
}

fn is_named_aggregate(expression: &ConditionalExpression) -> bool {
    match expression {
        ConditionalExpression::Simple(Expression::Parenthesized(inner)) => {
            is_named_aggregate(&inner.item)
        }
        ConditionalExpression::Simple(Expression::Aggregate(elements)) => (elements.iter())
            .any(|element| matches!(element.item, ast::ElementAssociation::Named(..))),
        _ => false,
    }
}

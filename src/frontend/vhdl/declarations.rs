//! Generics, ports, signals, constants and components.

use vhdl_lang::ast::token_range::WithTokenSpan;
use vhdl_lang::ast::{self, ConditionalExpression, Declaration, Ident, InterfaceDeclaration};
use vhdl_lang::ast::{InterfaceList, Mode, ModeIndication, ObjectClass, SimpleModeIndication};
use vhdl_lang::ast::{SubtypeConstraint, SubtypeIndication};

use super::error::{Result, fail_as_doubtful, unsupported};
use super::evaluate::{Shape, checked_range, last_identifier};
use super::library::{key, spelling};
use super::scope::{
    Component, Generics, INTEGER_WIDTH, InitialValue, Object, RangedValue, Role, Scope, Sort, Value,
};
use crate::formats::words::trim::signed_length;
use crate::ir::{Bit, Direction, IndexRange, Net, Signedness};

type DefaultExpression = Option<WithTokenSpan<ConditionalExpression>>;

/// Each name in a list of generics or ports, with its declaration.
pub fn list_interface(
    list: &Option<InterfaceList>,
) -> Result<Vec<(&Ident, &SimpleModeIndication)>> {
    let mut objects = Vec::new();
    for item in list.iter().flat_map(|list| &list.items) {
        let InterfaceDeclaration::Object(ast::InterfaceObjectDeclaration {
            idents,
            mode: ModeIndication::Simple(mode),
            ..
        }) = item
        else {
            return unsupported(format_args!("`{item}`"));
        };
        objects.extend(idents.iter().map(|ident| (&ident.tree, mode)));
    }
    Ok(objects)
}

/// Delays are skipped, and so are the generics that set them.
pub fn is_delay(generic: &SimpleModeIndication) -> bool {
    key(&generic.subtype_indication.type_mark.item) == "time"
}

pub fn get_sort(type_name: &str) -> Option<Sort> {
    Some(match type_name {
        "std_logic" | "std_ulogic" | "bit" | "boolean" => Sort::Bit,
        "std_logic_vector" | "std_ulogic_vector" | "bit_vector" => Sort::Vector,
        "unsigned" => Sort::Unsigned,
        "signed" => Sort::Signed,
        "integer" | "natural" | "positive" => Sort::Integer,
        _ => return None,
    })
}

/// The index range and the signedness of the fewest bits that hold each of `values`.
fn encode_integers(values: IndexRange) -> (IndexRange, Signedness) {
    let [left_length, right_length] =
        [values.left, values.right].map(|bound| signed_length(&Value::integer(bound.into()).bits));
    let top_index = left_length.max(right_length).min(INTEGER_WIDTH) as i32 - 1;
    let (left, signedness) = if values.left.min(values.right) < 0 {
        (top_index, Signedness::Signed)
    } else {
        ((top_index - 1).max(0), Signedness::Unsigned)
    };
    (IndexRange { left, right: 0 }, signedness)
}

impl<'a> Scope<'a> {
    /// A subtype's sort, and its indices or its values if it is constrained.
    fn evaluate_subtype(&mut self, subtype: &SubtypeIndication) -> Result<(Sort, Shape)> {
        let name = last_identifier(&subtype.type_mark.item)?;
        let Some(sort) = get_sort(&name) else {
            return unsupported(format_args!("the type `{name}`"));
        };
        let constraint = subtype
            .constraint
            .as_ref()
            .map(|constraint| &constraint.item);
        let range = match (constraint, sort) {
            (None, Sort::Integer) => {
                let left = match name.as_str() {
                    "natural" => 0,
                    "positive" => 1,
                    _ => i32::MIN,
                };
                let right = i32::MAX;
                Some(IndexRange { left, right })
            }
            (None, _) => None,
            (Some(SubtypeConstraint::Range(range)), Sort::Integer) => self.range(range)?,
            (
                Some(SubtypeConstraint::Array(ranges, None)),
                Sort::Vector | Sort::Unsigned | Sort::Signed,
            ) if ranges.len() == 1 => Some(checked_range(self.discrete_range(&ranges[0].item)?)?),
            _ => return unsupported(format_args!("the type `{subtype}`")),
        };
        Ok((sort, range))
    }

    fn insert_object(&mut self, ident: &Ident, object: Object) -> Result<()> {
        let name = key(&ident.item);
        let may_hide = self.outer_names.remove(&name);
        if self.objects.insert(name, object).is_some() && !may_hide {
            return fail_as_doubtful(format!("`{}` is declared twice", ident.item));
        }
        Ok(())
    }

    /// `given` replaces the `default`.
    fn declare_constant(
        &mut self,
        ident: &Ident,
        subtype: &SubtypeIndication,
        default: &DefaultExpression,
        given: Option<&RangedValue>,
    ) -> Result<()> {
        let name = spelling(&ident.item);
        let (sort, constraint) = self.evaluate_subtype(subtype)?;
        let shape = constraint.filter(|_| sort != Sort::Integer);
        let RangedValue { value, range } = match (given, default) {
            (Some(given), _) => given.clone(),
            (None, Some(default)) => self.evaluate_with_range(&default.item, shape)?,
            (None, None) => {
                return unsupported(format_args!("`{name}`, which is declared without a value,"));
            }
        };
        if !self.is_static(&value) {
            return fail_as_doubtful(format!("`{name}` must be a constant"));
        }
        let bits = match (sort, constraint) {
            (Sort::Integer, _) => {
                let number = value.constant()?;
                if constraint
                    .and_then(|values| values.get_position(number))
                    .is_none()
                {
                    return fail_as_doubtful(format!(
                        "`{name}` is {number}, which is outside `{subtype}`"
                    ));
                }
                Value::integer(number).bits
            }
            (Sort::Bit, _) => value.fitted(1)?,
            (_, Some(indices)) => value.fitted(indices.width())?,
            (_, None) => value.bits,
        };
        let range = shape
            .or(range)
            .filter(|_| !matches!(sort, Sort::Bit | Sort::Integer));
        let constant = Object {
            net: Net { name, bits, range },
            sort,
            signedness: Signedness::Signed,
            role: Role::Constant,
        };
        self.insert_object(ident, constant)
    }

    fn declare_signal(
        &mut self,
        ident: &Ident,
        subtype: &SubtypeIndication,
        default: &DefaultExpression,
        role: Role,
    ) -> Result<Net> {
        let name = spelling(&ident.item);
        let (sort, constraint) = self.evaluate_subtype(subtype)?;
        let (range, signedness) = match (sort, constraint) {
            (Sort::Bit, _) => (None, Signedness::Unsigned),
            (Sort::Integer, Some(values)) => {
                let (range, signedness) = encode_integers(values);
                (Some(range), signedness)
            }
            (_, Some(range)) => (Some(range), Signedness::Unsigned),
            (_, None) => return unsupported(format_args!("`{name}`, which has no range,")),
        };
        let width = range.map_or(1, IndexRange::width);
        let type_name = last_identifier(&subtype.type_mark.item)?;
        let initial_bits = match (default, constraint) {
            (Some(default), _) => self.conditional(&default.item, range)?.fitted(width)?,
            (None, Some(values)) if sort == Sort::Integer => {
                Value::integer(values.left.into()).resized(width)
            }
            _ if ["bit", "boolean", "bit_vector"].contains(&type_name.as_str()) => {
                Value::integer(0).resized(width)
            }
            _ => Default::default(),
        };
        let bits = self.builder.create_wires(width);
        for (wire, bit) in bits.iter().zip(initial_bits) {
            if let Some(value) = bit.as_constant() {
                let is_stated = default.is_some();
                self.initial_values
                    .insert(*wire, InitialValue { value, is_stated });
            } else if !self.unknown_bits.contains(&bit) {
                return fail_as_doubtful(format!(
                    "the initial value of `{name}` must be a constant"
                ));
            }
        }
        let net = Net { name, bits, range };
        let signal = Object {
            net: net.clone(),
            sort,
            signedness,
            role,
        };
        self.insert_object(ident, signal)?;
        Ok(net)
    }

    pub fn declare_generics(
        &mut self,
        list: &Option<InterfaceList>,
        given: &Generics,
    ) -> Result<()> {
        for (ident, mode) in list_interface(list)? {
            if is_delay(mode) {
                continue;
            }
            let value = given.get(&key(&ident.item));
            self.at(ident.token, |scope| {
                scope.declare_constant(ident, &mode.subtype_indication, &mode.expression, value)
            })?;
        }
        Ok(())
    }

    /// Without a body, the outputs are tied to 0.
    pub fn declare_ports(&mut self, list: &Option<InterfaceList>, has_body: bool) -> Result<()> {
        for (ident, mode) in list_interface(list)? {
            self.at(ident.token, |scope| {
                scope.declare_port(ident, mode, has_body)
            })?;
        }
        Ok(())
    }

    fn declare_port(
        &mut self,
        ident: &Ident,
        mode: &SimpleModeIndication,
        has_body: bool,
    ) -> Result<()> {
        let direction = match mode.mode.as_ref().map(|mode| mode.item) {
            None | Some(Mode::In) => Direction::Input,
            Some(Mode::Out | Mode::Buffer) => Direction::Output,
            Some(other) => {
                return fail_as_doubtful(format!(
                    "port `{}` is `{other}`, and must be in or out",
                    ident.item
                ));
            }
        };
        let mut net = self.declare_signal(
            ident,
            &mode.subtype_indication,
            &mode.expression,
            Role::Port,
        )?;
        if !has_body && direction == Direction::Output {
            net.bits.fill(Bit::ZERO);
        }
        Ok(self.builder.add_port(direction, net)?)
    }

    pub fn declare_all(&mut self, declarations: &'a [WithTokenSpan<Declaration>]) -> Result<()> {
        for declaration in declarations {
            self.at(declaration.span.start_token, |scope| {
                scope.declare(&declaration.item)
            })?;
        }
        Ok(())
    }

    fn declare(&mut self, declaration: &'a Declaration) -> Result<()> {
        match declaration {
            Declaration::Object(object) => {
                let subtype = &object.subtype_indication;
                for ident in object.idents.iter().map(|ident| &ident.tree) {
                    match object.class {
                        ObjectClass::Constant => {
                            self.declare_constant(ident, subtype, &object.expression, None)?
                        }
                        ObjectClass::Signal if self.is_in_package => {
                            return unsupported("a signal in a package");
                        }
                        ObjectClass::Signal => {
                            self.declare_signal(ident, subtype, &object.expression, Role::Signal)?;
                        }
                        ObjectClass::Variable | ObjectClass::SharedVariable => {
                            return unsupported("a variable");
                        }
                    }
                }
                Ok(())
            }
            Declaration::Component(declaration) => {
                let component = Component::new(declaration, self);
                let name = key(&declaration.ident.tree.item);
                if self.components.insert(name, component).is_some() && self.is_in_package {
                    return unsupported("a component that two packages declare");
                }
                Ok(())
            }
            Declaration::Attribute(_) | Declaration::Use(_) => Ok(()),
            Declaration::Type(_) => unsupported("a type declaration"),
            Declaration::Alias(_) => unsupported("an alias"),
            Declaration::Configuration(_) => unsupported("a configuration"),
            Declaration::SubprogramDeclaration(_)
            | Declaration::SubprogramInstantiation(_)
            | Declaration::SubprogramBody(_) => unsupported("a subprogram"),
            Declaration::File(_) => unsupported("a file"),
            Declaration::Package(_) | Declaration::View(_) => {
                unsupported("a nested package or a view")
            }
        }
    }
}

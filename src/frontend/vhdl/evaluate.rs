//! Names, literals, aggregates and ranges.

use itertools::Itertools;
use vhdl_lang::ast::token_range::WithTokenSpan;
use vhdl_lang::ast::{
    self, AbstractLiteral, ActualPart, AttributeDesignator, BaseSpecifier, BitString, CallOrIndexed,
};
use vhdl_lang::ast::{
    Choice, ConditionalExpression, DiscreteRange, ElementAssociation, Expression, Literal,
    RangeAttribute,
};

use super::error::{Error, ErrorKind, Result, fail_as_doubtful, unsupported};
use super::library::{get_suffix_key, key};
use super::scope::{Object, RangedValue, Role, Scope, Sort, Value};
use crate::base::Name;
use crate::base::format_count;
use crate::formats::words::{constant, integer, resized};
use crate::ir::{Bit, IndexRange, MAX_WIDTH, Signal, Signedness};

/// The indices of what a value is assigned to, which an aggregate needs.
pub type Shape = Option<IndexRange>;

/// Some bits of one object.
pub struct Place {
    pub object: Name,
    pub value: Value,
    pub shape: Shape,
}

/// `adder` for `adder` or `work.adder`.
pub fn last_identifier(name: &ast::Name) -> Result<Name> {
    get_suffix_key(name).map_or_else(|| unsupported(format_args!("`{name}`")), Ok)
}

/// `range` is `None` for a null range.
pub fn checked_range(range: Option<IndexRange>) -> Result<IndexRange> {
    let Some(range) = range else {
        return unsupported("a null range");
    };
    check_width(range.width())?;
    Ok(range)
}

pub fn check_width(width: usize) -> Result<()> {
    if width == 0 {
        return unsupported("a vector of no bits");
    }
    if width > MAX_WIDTH {
        let cause = format!("a vector must have from 1 to {MAX_WIDTH} bits");
        return Err(Error::new(ErrorKind::Invalid, cause));
    }
    Ok(())
}

pub fn arguments(call: &CallOrIndexed) -> Result<Vec<&ConditionalExpression>> {
    let arguments = call.parameters.items.iter().map(|argument| {
        match (&argument.formal, &argument.actual.item) {
            (None, ActualPart::Expression(expression)) => Ok(expression),
            _ => unsupported("a named or open argument"),
        }
    });
    arguments.collect()
}

impl Value {
    /// The bits for something of this width. Only an integer changes its own.
    pub fn fitted(&self, width: usize) -> Result<Signal> {
        if self.sort == Sort::Integer || self.bits.len() == width {
            return Ok(self.resized(width));
        }
        fail_as_doubtful(format!(
            "a value of {} is given for {width}",
            format_count(self.bits.len(), "bit")
        ))
    }

    pub fn constant(&self) -> Result<i64> {
        integer(&self.bits, self.signedness()).map_or_else(
            || unsupported("an index, a bound or a width that is not constant"),
            Ok,
        )
    }

    fn to_index_range(&self) -> Result<IndexRange> {
        let index = i32::try_from(self.constant()?)
            .or_else(|_| fail_as_doubtful("an index needs more than 32 bits"))?;
        Ok(IndexRange {
            left: index,
            right: index,
        })
    }
}

impl Object {
    fn position(&self, index: i64) -> Result<usize> {
        let (range, name) = (self.range()?, &self.net.name);
        let direction = if range.left < range.right {
            "to"
        } else {
            "downto"
        };
        let outside = || {
            fail_as_doubtful(format!(
                "`{name}({index})` is outside `{name}({} {direction} {})`",
                range.left, range.right
            ))
        };
        range.get_position(index).map_or_else(outside, Ok)
    }
}

impl Scope<'_> {
    pub fn conditional(
        &mut self,
        expression: &ConditionalExpression,
        shape: Shape,
    ) -> Result<Value> {
        match expression {
            ConditionalExpression::Simple(expression) => self.value(expression, shape),
            ConditionalExpression::Conditional(_) => unsupported("a conditional expression"),
        }
    }

    /// Evaluates the value of a constant or a generic, from which an unconstrained one takes its index range.
    pub fn evaluate_with_range(
        &mut self,
        expression: &ConditionalExpression,
        shape: Shape,
    ) -> Result<RangedValue> {
        let value = self.conditional(expression, shape)?;
        let last_index = value.bits.len() as i32 - 1;
        let range = match expression {
            ConditionalExpression::Simple(Expression::Literal(
                Literal::String(_) | Literal::BitString(_),
            )) => Some(IndexRange {
                left: 0,
                right: last_index,
            }),
            ConditionalExpression::Simple(Expression::Name(name)) => match &**name {
                ast::Name::Designator(designator) => self
                    .objects
                    .get(&key(designator))
                    .and_then(|object| object.net.range),
                ast::Name::Slice(..) => self.place(name)?.shape,
                ast::Name::CallOrIndexed(call) => {
                    let callee = last_identifier(&call.name.item)?;
                    let is_descending = ["to_unsigned", "to_signed", "resize"]
                        .contains(&callee.as_str())
                        && !self.objects.contains_key(&callee);
                    is_descending.then_some(IndexRange {
                        left: last_index,
                        right: 0,
                    })
                }
                _ => None,
            },
            _ => None,
        };
        Ok(RangedValue { value, range })
    }

    pub fn value(&mut self, expression: &Expression, shape: Shape) -> Result<Value> {
        match expression {
            Expression::Binary(operator, left, right) => {
                self.binary(operator.item.item, &left.item, &right.item)
            }
            Expression::Unary(operator, operand) => {
                let operand = self.evaluate_operand(&operand.item, None)?;
                self.unary(operator.item.item, operand)
            }
            Expression::Parenthesized(inner) => self.conditional(&inner.item, shape),
            Expression::Qualified(qualified) => {
                let value =
                    self.evaluate_operand(&qualified.expr.item, shape.map(IndexRange::width))?;
                self.call(&last_identifier(&qualified.type_mark.item)?, &[value])
            }
            Expression::Aggregate(elements) => self.aggregate(elements, shape),
            Expression::Literal(literal) => self.literal(literal),
            Expression::Name(name) => self.name(name),
            Expression::New(_) => unsupported("`new`"),
        }
    }

    /// Evaluates an expression whose context has no index constraint. The standard forbids `(others => '0')` there, but
    /// it is common, and has one meaning if the `width` is known.
    pub fn evaluate_operand(
        &mut self,
        expression: &Expression,
        width: Option<usize>,
    ) -> Result<Value> {
        if let Expression::Aggregate(elements) = expression
            && let [element] = &elements[..]
            && let ElementAssociation::Named(choices, _) = &element.item
            && matches!(choices[0].item, Choice::Others)
        {
            let shape = width.map(|width| IndexRange {
                left: width as i32 - 1,
                right: 0,
            });
            return self.aggregate(elements, shape);
        }
        self.value(expression, None)
    }

    /// The range of only the constant `index`.
    pub fn evaluate_index(&mut self, index: &ConditionalExpression) -> Result<IndexRange> {
        self.conditional(index, None)?.to_index_range()
    }

    /// The key of the object that `name` denotes. A selected name must denote a package's constant that is not hidden.
    fn resolve_object(&self, name: &ast::Name) -> Result<Name> {
        let object = last_identifier(name)?;
        if matches!(name, ast::Name::Selected(..))
            && !self.is_in_package
            && !self.outer_names.contains(&object)
        {
            return unsupported(format_args!("the selected name `{name}`"));
        }
        Ok(object)
    }

    pub fn truth(&mut self, condition: &Expression) -> Result<Bit> {
        Ok(self.value(condition, None)?.fitted(1)?[0])
    }

    /// `None` for a null range.
    pub fn range(&mut self, range: &ast::Range) -> Result<Option<IndexRange>> {
        let range = match range {
            ast::Range::Range(range) => range,
            ast::Range::Attribute(attribute) => {
                let range = self.get_prefix_range(attribute)?;
                let is_reversed =
                    attribute.attr.item == AttributeDesignator::Range(RangeAttribute::ReverseRange);
                return Ok(Some(if is_reversed {
                    IndexRange {
                        left: range.right,
                        right: range.left,
                    }
                } else {
                    range
                }));
            }
        };
        let mut end = |end| {
            i32::try_from(self.value(end, None)?.constant()?)
                .or_else(|_| fail_as_doubtful("an index needs more than 32 bits"))
        };
        let (left, right) = (end(&range.left_expr.item)?, end(&range.right_expr.item)?);
        let is_null =
            left != right && (left < right) != (range.direction == ast::Direction::Ascending);
        Ok((!is_null).then_some(IndexRange { left, right }))
    }

    pub fn discrete_range(&mut self, range: &DiscreteRange) -> Result<Option<IndexRange>> {
        match range {
            DiscreteRange::Range(range) | DiscreteRange::Discrete(_, Some(range)) => {
                self.range(range)
            }
            DiscreteRange::Discrete(..) => unsupported("a type as a range"),
        }
    }

    /// The bits that a name stands for. Its indices must be constants.
    pub fn place(&mut self, name: &ast::Name) -> Result<Place> {
        let (whole, indices) = match name {
            ast::Name::Slice(whole, range) => (
                &whole.item,
                Some(checked_range(self.discrete_range(range)?)?),
            ),
            ast::Name::CallOrIndexed(call) => {
                let [index] = arguments(call)?[..] else {
                    return unsupported("an array of several dimensions");
                };
                if let ConditionalExpression::Simple(Expression::Name(index)) = index
                    && let ast::Name::Attribute(attribute) = &**index
                    && matches!(attribute.attr.item, AttributeDesignator::Range(_))
                {
                    let range = DiscreteRange::Range(ast::Range::Attribute(attribute.clone()));
                    return self.place(&ast::Name::Slice(
                        Box::new(call.name.clone()),
                        Box::new(range),
                    ));
                }
                let (index, object) = (
                    self.conditional(index, None)?.constant()?,
                    self.resolve_object(&call.name.item)?,
                );
                if !self.objects.contains_key(&object) {
                    return unsupported(format_args!("`{name}` as a target or a prefix"));
                }
                let found = self.object(&object)?;
                return Ok(Place {
                    value: Value::bit(found.net.bits[found.position(index)?]),
                    object,
                    shape: None,
                });
            }
            _ => (name, None),
        };
        let key = self.resolve_object(whole)?;
        let object = self.object(&key)?;
        let bits = match indices {
            Some(range) => object
                .net
                .bits
                .get(object.position(range.right.into())?..=object.position(range.left.into())?),
            None => Some(&object.net.bits[..]),
        };
        let Some(bits) = bits.filter(|bits| !bits.is_empty()) else {
            return fail_as_doubtful(format!("`{name}` runs against the declared direction"));
        };
        Ok(Place {
            value: Value {
                bits: bits.into(),
                sort: object.sort,
            },
            shape: indices.or(object.net.range),
            object: key,
        })
    }

    pub fn target(&mut self, name: &ast::Name) -> Result<Place> {
        let place = self.place(name)?;
        if self.objects[&place.object].role == Role::Constant {
            fail_as_doubtful(format!("`{name}` is a constant"))
        } else {
            Ok(place)
        }
    }

    fn name(&mut self, name: &ast::Name) -> Result<Value> {
        match name {
            ast::Name::Designator(designator) => match key(designator).as_str() {
                word @ ("true" | "false") => Ok(Value::bit(Bit::from_bool(word == "true"))),
                word => {
                    let mut value = self.object(word)?.value();
                    if !self.unknown_bits.is_empty() {
                        value.bits = value
                            .bits
                            .iter()
                            .map(|bit| self.renew_unknown(*bit))
                            .collect();
                    }
                    Ok(value)
                }
            },
            ast::Name::Attribute(attribute) => self.attribute(attribute),
            ast::Name::CallOrIndexed(call) => {
                let (callee, arguments) = (last_identifier(&call.name.item)?, arguments(call)?);
                let is_range = |it: &&ConditionalExpression| matches!(it, ConditionalExpression::Simple(Expression::Name(name)) if matches!(&**name, ast::Name::Attribute(it) if matches!(it.attr.item, AttributeDesignator::Range(_))));
                if arguments.iter().any(is_range) {
                    return Ok(self.place(name)?.value);
                }
                let values: Vec<Value> = arguments
                    .into_iter()
                    .map(|it| self.conditional(it, None))
                    .collect::<Result<_>>()?;
                match (self.objects.contains_key(&callee), &values[..]) {
                    (true, [index]) => self.element(&self.resolve_object(&call.name.item)?, index),
                    _ => self.call(&callee, &values),
                }
            }
            _ => Ok(self.place(name)?.value),
        }
    }

    fn element(&mut self, key: &Name, index: &Value) -> Result<Value> {
        let object = &self.objects[key];
        if let Ok(index) = index.constant() {
            return Ok(Value::bit(object.net.bits[object.position(index)?]));
        }
        let (bits, range) = (object.net.bits.clone(), object.range()?);
        Ok(Value::bit(
            self.words()
                .select(&bits, range, (&index.bits, index.signedness()), 0, 1)[0],
        ))
    }

    fn get_prefix_range(&mut self, attribute: &ast::AttributeName) -> Result<IndexRange> {
        let prefix = &attribute.name.item;
        let is_type = get_suffix_key(prefix).is_some_and(|name| !self.objects.contains_key(&name));
        if !is_type
            && let place = self.place(prefix)?
            && place.value.sort != Sort::Integer
            && let Some(range) = place.shape
        {
            return Ok(range);
        }
        unsupported(format_args!("the attribute `{attribute}`"))
    }

    fn attribute(&mut self, attribute: &ast::AttributeName) -> Result<Value> {
        let range = self.get_prefix_range(attribute)?;
        Ok(Value::integer(match attribute.attr.item {
            AttributeDesignator::Length => range.width() as i64,
            AttributeDesignator::Left => range.left.into(),
            AttributeDesignator::Right => range.right.into(),
            AttributeDesignator::High => range.left.max(range.right).into(),
            AttributeDesignator::Low => range.left.min(range.right).into(),
            _ => return unsupported(format_args!("the attribute `{attribute}`")),
        }))
    }

    fn level(&mut self, character: u8) -> Result<Bit> {
        match character {
            b'0' | b'L' => Ok(Bit::ZERO),
            b'1' | b'H' => Ok(Bit::ONE),
            b'-' | b'X' | b'U' | b'W' => Ok(self.create_unknown()),
            b'Z' => unsupported("the value 'Z'"),
            _ => unsupported(format_args!("the character '{}'", character.escape_ascii())),
        }
    }

    fn literal(&mut self, literal: &Literal) -> Result<Value> {
        let bits = match literal {
            Literal::Character(character) => return Ok(Value::bit(self.level(*character)?)),
            Literal::AbstractLiteral(AbstractLiteral::Integer(value)) if *value < 1 << 62 => {
                return Ok(Value::integer(*value as i64));
            }
            Literal::String(text) => text
                .bytes
                .iter()
                .rev()
                .map(|character| self.level(*character))
                .collect::<Result<_>>()?,
            Literal::BitString(text) => self.bit_string(text)?,
            _ => return unsupported(format_args!("the value {literal}")),
        };
        check_width(bits.len())?;
        Ok(Value {
            bits,
            sort: Sort::Vector,
        })
    }

    fn bit_string(&mut self, text: &BitString) -> Result<Signal> {
        let bits_per_digit = match text.base {
            BaseSpecifier::B | BaseSpecifier::UB | BaseSpecifier::SB => 1,
            BaseSpecifier::O | BaseSpecifier::UO | BaseSpecifier::SO => 3,
            BaseSpecifier::X | BaseSpecifier::UX | BaseSpecifier::SX => 4,
            BaseSpecifier::D => return unsupported("a decimal bit string"),
        };
        let mut bits = Signal::new();
        for character in text
            .value
            .bytes
            .iter()
            .rev()
            .filter(|character| **character != b'_')
        {
            match char::from(*character).to_digit(1 << bits_per_digit) {
                Some(digit) => bits.extend(constant(digit.into(), bits_per_digit)),
                None => {
                    for _ in 0..bits_per_digit {
                        bits.push(self.level(*character)?);
                    }
                }
            }
        }
        let is_signed = matches!(
            text.base,
            BaseSpecifier::SB | BaseSpecifier::SO | BaseSpecifier::SX
        );
        let width = Value::integer(text.length.map_or(bits.len() as i64, i64::from)).width()?;
        // A literal is extended with the character at its left, but a don't-care must be fresh for each bit.
        if is_signed
            && width > bits.len()
            && bits.last().is_some_and(|bit| bit.as_constant().is_none())
        {
            return unsupported(format_args!("the value {text}"));
        }
        Ok(resized(
            &bits,
            width,
            if is_signed {
                Signedness::Signed
            } else {
                Signedness::Unsigned
            },
        ))
    }

    /// Without a `shape`, the indices ascend, as those of the index type do.
    fn aggregate(
        &mut self,
        elements: &[WithTokenSpan<ElementAssociation>],
        shape: Shape,
    ) -> Result<Value> {
        let mut positional_bits = Vec::new();
        let mut named_elements = Vec::new();
        let mut others = None;
        for element in elements {
            match &element.item {
                ElementAssociation::Positional(value) => {
                    positional_bits.extend(self.value(&value.item, None)?.bits.into_iter().rev());
                }
                ElementAssociation::Named(choices, value) => {
                    let value = self.value(&value.item, None)?;
                    if value.sort != Sort::Bit {
                        return unsupported("a vector as a named element of an aggregate");
                    }
                    for choice in choices {
                        match self.evaluate_choice(&choice.item)? {
                            Some(indices) => named_elements.push((indices, value.bits[0])),
                            None => others = Some(value.bits[0]),
                        }
                    }
                }
            }
        }
        let bounds = named_elements
            .iter()
            .flat_map(|(indices, _)| [indices.left, indices.right]);
        let range = match (others, shape, bounds.minmax().into_option()) {
            (Some(_), Some(range), _) => range,
            (Some(_), None, _) => return unsupported("`others` where the width is not evident"),
            (None, Some(range), Some((low, high))) if range.left > range.right => IndexRange {
                left: high,
                right: low,
            },
            (None, _, Some((low, high))) => IndexRange {
                left: low,
                right: high,
            },
            (None, _, None) => IndexRange {
                left: positional_bits.len() as i32 - 1,
                right: 0,
            },
        };
        check_width(range.width())?;
        if positional_bits.len() > range.width() {
            return fail_as_doubtful("an aggregate has more elements than its range");
        }
        let mut slots = vec![None; range.width()];
        for (slot, bit) in slots.iter_mut().rev().zip(positional_bits) {
            *slot = Some(bit);
        }
        for (indices, bit) in named_elements {
            for position in 0..indices.width() {
                let Some(position) = range.get_position(indices.get_index(position)) else {
                    return fail_as_doubtful("an aggregate names an index outside its range");
                };
                if slots[position].replace(self.renew_unknown(bit)).is_some() {
                    return fail_as_doubtful("an aggregate names an index twice");
                }
            }
        }
        let mut bits = Signal::new();
        for slot in slots {
            match slot.or_else(|| others.map(|bit| self.renew_unknown(bit))) {
                Some(bit) => bits.push(bit),
                None => return fail_as_doubtful("an aggregate leaves out some bits"),
            }
        }
        Ok(Value {
            bits,
            sort: Sort::Vector,
        })
    }

    /// Returns a new don't-care if `bit` is one, so that each use is a choice of its own.
    fn renew_unknown(&mut self, bit: Bit) -> Bit {
        if self.unknown_bits.contains(&bit) {
            self.create_unknown()
        } else {
            bit
        }
    }

    fn create_unknown(&mut self) -> Bit {
        let bit = self.builder.create_dont_care(1)[0];
        self.unknown_bits.insert(bit);
        bit
    }

    /// Whether `expression` is an aggregate such as `(1 to 0 => '0')`, which has no elements.
    pub fn is_null_aggregate(&mut self, expression: &Expression) -> Result<bool> {
        if let Expression::Aggregate(elements) = expression
            && let [element] = &elements[..]
            && let ElementAssociation::Named(choices, _) = &element.item
            && let [choice] = &choices[..]
            && let Choice::DiscreteRange(range) = &choice.item
        {
            return Ok(self.discrete_range(range)?.is_none());
        }
        Ok(false)
    }

    /// The indices of a choice of an aggregate, or `None` for `others`.
    fn evaluate_choice(&mut self, choice: &Choice) -> Result<Option<IndexRange>> {
        let indices = match choice {
            Choice::Others => return Ok(None),
            Choice::DiscreteRange(range) => checked_range(self.discrete_range(range)?)?,
            Choice::Expression(index) => self.value(index, None)?.to_index_range()?,
        };
        Ok(Some(indices))
    }
}

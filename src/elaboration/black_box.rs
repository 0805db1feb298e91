//! Elaborates a definition without a body into a black box: foreign hardware, an uninterpreted function or a gear.

use num_bigint::BigInt;
use num_rational::BigRational;

use super::definition::{Definition, PortDecl};
use super::error::ElaborateErrorKind;
use super::primitive::evaluate_width;
use crate::expression::{BinaryOperator, EvalError, Expr, Scope};
use crate::ir::{BlackBox, BlackBoxKind, Pin};

impl BlackBox {
    /// Elaborates the bodiless `definition` with the parameter values in `scope`.
    pub(crate) fn from_definition(
        definition: &Definition,
        scope: &Scope,
    ) -> Result<Self, ElaborateErrorKind> {
        let kind = match definition.speeds.as_slice() {
            [] if definition.black_box => BlackBoxKind::Foreign,
            [] => BlackBoxKind::Undefined,
            speeds => {
                let ratios = speeds
                    .iter()
                    .map(|speed| compute_speed_ratios(speed, &definition.inputs, scope))
                    .collect::<Result<_, _>>()?;
                BlackBoxKind::Gears(ratios)
            }
        };
        let parameters = scope
            .bindings()
            .iter()
            .map(|(name, value)| (name.clone(), value.to_string().into()))
            .collect();

        let black_box = Self {
            name: definition.name.clone(),
            parameters,
            inputs: evaluate_pins(&definition.inputs, scope)?,
            outputs: evaluate_pins(&definition.outputs, scope)?,
            nature: kind,
        };
        if !black_box.is_well_formed() {
            return Err(ElaborateErrorKind::InvalidSpeeds(definition.name.clone()));
        }
        Ok(black_box)
    }
}

fn evaluate_pins(ports: &[PortDecl], scope: &Scope) -> Result<Vec<Pin>, ElaborateErrorKind> {
    let evaluate_pin = |port: &PortDecl| {
        evaluate_width(&port.width, scope).map(|width| Pin::new(port.name.clone(), width))
    };
    ports.iter().map(evaluate_pin).collect()
}

/// Returns the coefficient of each of `inputs` in a `speed` such as `-shaft * driver / driven`, as a numerator and a
/// denominator. Fails unless `speed` is linear in the inputs, with no constant term.
fn compute_speed_ratios(
    speed: &Expr,
    inputs: &[PortDecl],
    scope: &Scope,
) -> Result<Vec<(i64, i64)>, EvalError> {
    let create_error =
        || EvalError::Type(speed.to_string(), "a sum of fixed multiples of the inputs");
    let form = AffineForm::from_expr(speed, inputs, scope)?
        .filter(|form| is_zero(&form.constant))
        .ok_or_else(create_error)?;

    let to_fraction = |coefficient: &BigRational| {
        let numerator = i64::try_from(coefficient.numer()).ok()?;
        let denominator = i64::try_from(coefficient.denom()).ok()?;
        Some((numerator, denominator))
    };
    form.coefficients
        .iter()
        .map(to_fraction)
        .collect::<Option<_>>()
        .ok_or_else(create_error)
}

/// A linear combination of the input speeds, plus a constant.
struct AffineForm {
    coefficients: Vec<BigRational>,
    constant: BigRational,
}

impl AffineForm {
    /// Returns `None` if `expr` is not affine in `inputs`, or divides by zero.
    fn from_expr(
        expr: &Expr,
        inputs: &[PortDecl],
        scope: &Scope,
    ) -> Result<Option<Self>, EvalError> {
        use BinaryOperator::{Add, Divide, Multiply, Subtract};
        let Expr::Binary(operator @ (Add | Subtract | Multiply | Divide), operands) = expr else {
            return Self::from_leaf(expr, inputs, scope).map(Some);
        };
        let left = Self::from_expr(&operands[0], inputs, scope)?;
        let right = Self::from_expr(&operands[1], inputs, scope)?;
        let (Some(left), Some(right)) = (left, right) else {
            return Ok(None);
        };

        let form = match operator {
            Add => left.combine_with(&right, |a, b| a + b),
            Subtract => left.combine_with(&right, |a, b| a - b),
            Multiply if left.is_constant() => right.scale_by(&left.constant),
            Multiply if right.is_constant() => left.scale_by(&right.constant),
            Divide if right.is_constant() && !is_zero(&right.constant) => {
                left.scale_by(&right.constant.recip())
            }
            _ => return Ok(None),
        };
        Ok(Some(form))
    }

    /// Converts the name of one of `inputs`, or an expression that evaluates to an integer in `scope`.
    fn from_leaf(expr: &Expr, inputs: &[PortDecl], scope: &Scope) -> Result<Self, EvalError> {
        let mut form = Self {
            coefficients: vec![BigRational::default(); inputs.len()],
            constant: BigRational::default(),
        };
        match inputs
            .iter()
            .position(|input| *expr == Expr::Name(input.name.clone()))
        {
            Some(index) => form.coefficients[index] = BigInt::from(1).into(),
            None => form.constant = BigInt::from(expr.evaluate_int(scope)?).into(),
        }
        Ok(form)
    }

    fn is_constant(&self) -> bool {
        self.coefficients.iter().all(is_zero)
    }

    /// Applies `operation` to each pair of corresponding terms.
    fn combine_with(
        &self,
        other: &Self,
        operation: fn(&BigRational, &BigRational) -> BigRational,
    ) -> Self {
        Self {
            coefficients: self
                .coefficients
                .iter()
                .zip(&other.coefficients)
                .map(|(a, b)| operation(a, b))
                .collect(),
            constant: operation(&self.constant, &other.constant),
        }
    }

    fn scale_by(&self, factor: &BigRational) -> Self {
        Self {
            coefficients: self
                .coefficients
                .iter()
                .map(|coefficient| coefficient * factor)
                .collect(),
            constant: &self.constant * factor,
        }
    }
}

fn is_zero(value: &BigRational) -> bool {
    *value == BigRational::default()
}

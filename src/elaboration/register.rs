//! The register primitives: their signatures, and the registers that their parameters describe.

use super::definition::{Definition, Parameter, PortDecl};
use super::error::ElaborateErrorKind;
use crate::expression::{Expr, Scope, Value};
use crate::ir::{AsynchronousPins, Clocking, Level, Register, RegisterForm, Reset, StorageKind};

/// Returns the bit at `position` of `number` in two's complement, with sign extension.
pub(super) fn extract_bit(number: i64, position: usize) -> bool {
    number >> position.min(63) & 1 == 1
}

/// Returns the signatures of all forms of the register primitive `plain`, which has no enable and no reset, or else
/// only `plain`.
pub(super) fn list_register_signatures(plain: Definition) -> Vec<Definition> {
    let Some(plain_form) = RegisterForm::from_name(&plain.name) else {
        return vec![plain];
    };
    RegisterForm::iter_all()
        .filter(|form| form.kind == plain_form.kind)
        .map(|form| add_controls(plain.clone(), form))
        .collect()
}

/// Adds the control pins of `form`, and their parameters, to `signature`.
fn add_controls(mut signature: Definition, form: RegisterForm) -> Definition {
    let create_parameter = |name: &str, default: i64| Parameter {
        name: name.into(),
        default: Some(Expr::Int(default)),
    };
    let has_reset = form.asynchronous_pins != AsynchronousPins::None;
    let has_set = form.asynchronous_pins == AsynchronousPins::SetAndReset;

    signature.name = form.get_name().into();
    if has_reset {
        signature
            .parameters
            .push(create_parameter("reset_value", 0));
    }
    for (pin, is_present, description) in [
        (
            "enable",
            form.has_enable,
            " It loads only while enable is active.",
        ),
        (
            "reset",
            has_reset,
            " It takes reset_value at once while reset is active.",
        ),
        (
            "set",
            has_set,
            " It takes the complement while only set is active.",
        ),
    ] {
        if is_present {
            signature.inputs.push(PortDecl::new(pin, 1));
            signature
                .parameters
                .push(create_parameter(&format!("{pin}_level"), 1));
            signature.about.push_str(description);
        }
    }
    signature
}

/// Returns the register of `form` and `width`. `scope` binds the parameters of its signature.
pub(super) fn instantiate_register(
    form: RegisterForm,
    width: usize,
    scope: &Scope,
) -> Result<Register, ElaborateErrorKind> {
    let evaluate_level = |parameter: &str| {
        let is_high = Expr::from_name(parameter).evaluate_bool(scope)?;
        Ok::<_, ElaborateErrorKind>(if is_high { Level::High } else { Level::Low })
    };

    let initial_bits = evaluate_bits("initial", width, scope, extract_bit)?;
    let known_bits = evaluate_bits("known", width, scope, |number, _| number != 0)?;
    let initial = known_bits
        .into_iter()
        .zip(initial_bits)
        .map(|(is_known, bit)| is_known.then_some(bit));

    let mut register = Register::new_delay(initial);
    register.clocking = match form.kind {
        StorageKind::Delay => Clocking::RISING,
        StorageKind::FlipFlop => Clocking::Edge(evaluate_level("clock_level")?),
        StorageKind::Latch => Clocking::Latch(evaluate_level("clock_level")?),
    };
    if form.has_enable {
        register.enable = Some(evaluate_level("enable_level")?);
    }
    if form.asynchronous_pins != AsynchronousPins::None {
        register.reset = Some(Reset {
            active: evaluate_level("reset_level")?,
            value: evaluate_bits("reset_value", width, scope, extract_bit)?.into(),
        });
    }
    if form.asynchronous_pins == AsynchronousPins::SetAndReset {
        register.set = Some(evaluate_level("set_level")?);
    }
    Ok(register)
}

/// Returns the `width` bits of `parameter`, least significant first. It is a list of bits, or an integer from which
/// `get_bit` takes the bit at each position.
fn evaluate_bits(
    parameter: &str,
    width: usize,
    scope: &Scope,
    get_bit: fn(i64, usize) -> bool,
) -> Result<Vec<bool>, ElaborateErrorKind> {
    match Expr::from_name(parameter).evaluate_value(scope)? {
        Value::Int(number) => Ok((0..width)
            .map(|position| get_bit(number, position))
            .collect()),
        Value::List(bits)
            if bits.len() == width && bits.iter().all(|bit| (0..=1).contains(bit)) =>
        {
            Ok(bits.iter().map(|bit| *bit == 1).collect())
        }
        Value::List(_) => Err(ElaborateErrorKind::InvalidBitList {
            parameter: parameter.into(),
            width,
        }),
    }
}

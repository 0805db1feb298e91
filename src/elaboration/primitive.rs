//! Instantiates the primitive block types from their names and parameter values.

use std::sync::OnceLock;

use super::definition::Definition;
use super::error::ElaborateErrorKind;
use super::register::{extract_bit, instantiate_register, list_register_signatures};
use crate::expression::{EvalError, Expr, Scope, Value};
use crate::ir::{
    BlockType, DONT_CARE_NAME, Device, Gate, MAX_WIDTH, RegisterForm, ShiftKind, Signedness,
    Strength, WordOperator,
};

/// Returns the definitions of the primitives, which declare parameters and ports but have no bodies.
pub(super) fn get_signatures() -> &'static [Definition] {
    static SIGNATURES: OnceLock<Vec<Definition>> = OnceLock::new();
    SIGNATURES.get_or_init(|| {
        let signatures: Vec<Definition> =
            ron::from_str(include_str!("../../libraries/primitives.ron"))
                .expect("the embedded primitives.ron is valid");
        signatures
            .into_iter()
            .flat_map(list_register_signatures)
            .collect()
    })
}

/// Evaluates a width or a count, which must be in `0..=MAX_WIDTH`.
pub(crate) fn evaluate_width(expr: &Expr, scope: &Scope) -> Result<usize, ElaborateErrorKind> {
    let width = expr.evaluate_int(scope)?;
    usize::try_from(width)
        .ok()
        .filter(|width| *width <= MAX_WIDTH)
        .ok_or_else(|| ElaborateErrorKind::InvalidWidth(expr.to_string(), width))
}

/// Instantiates the primitive `name`, all of whose parameters must be bound in `scope`. `input_count` applies only to
/// gates and junctions.
pub(super) fn instantiate_primitive(
    name: &str,
    scope: &Scope,
    input_count: usize,
) -> Result<BlockType, ElaborateErrorKind> {
    if let Some(device) = Device::from_name(name) {
        return Ok(apply_device_parameters(device, scope)?.to_block_type(input_count));
    }
    if name == "BitSum" {
        return instantiate_bit_sum(scope);
    }

    let evaluate_parameter = |parameter: &str| evaluate_width(&Expr::from_name(parameter), scope);
    let width = evaluate_parameter("width")?;
    let block_type = if let Some(gate) = Gate::from_name(name) {
        BlockType::Gate {
            gate,
            inputs: input_count,
            width,
        }
    } else if name == DONT_CARE_NAME {
        BlockType::new_dont_care(width)
    } else if let Some(operator) = WordOperator::from_name(name) {
        BlockType::Word { operator, width }
    } else if let Some(shift) = ShiftKind::from_name(name) {
        let amount = evaluate_parameter("amount_width")?;
        BlockType::Shift {
            shift,
            width,
            amount,
        }
    } else if let Some(signedness) = Signedness::from_multiplier_name(name) {
        let a = evaluate_parameter("a_width")?;
        let b = evaluate_parameter("b_width")?;
        BlockType::Multiply {
            a,
            b,
            width,
            signedness,
        }
    } else {
        let form = RegisterForm::from_name(name).expect("every other primitive is a register");
        BlockType::from_register(instantiate_register(form, width, scope)?)
    };
    Ok(block_type)
}

/// Replaces the default parameters of `device` by those in `scope`.
fn apply_device_parameters(device: Device, scope: &Scope) -> Result<Device, EvalError> {
    match device {
        Device::Transistor(channel, default_strength) => {
            let is_weak = Expr::from_name("weak").evaluate_bool(scope)?;
            let strength = if is_weak {
                Strength::Weak
            } else {
                default_strength
            };
            Ok(Device::Transistor(channel, strength))
        }
        Device::StorageNode { .. } => {
            let initial = extract_bit(Expr::from_name("initial").evaluate_int(scope)?, 0);
            let is_unknown = !Expr::from_name("known").evaluate_bool(scope)?;
            Ok(Device::StorageNode {
                initial,
                is_unknown,
            })
        }
        Device::Junction | Device::GivenInverse | Device::OtherPhase => Ok(device),
    }
}

fn instantiate_bit_sum(scope: &Scope) -> Result<BlockType, ElaborateErrorKind> {
    let Some(Value::List(heights)) = scope.get("heights") else {
        return Err(ElaborateErrorKind::InvalidHeights);
    };
    let heights = heights
        .iter()
        .map(|height| evaluate_width(&Expr::Int(*height), scope))
        .collect::<Result<_, _>>()?;
    Ok(BlockType::BitSum { heights })
}

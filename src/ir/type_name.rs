//! The name and parameter values by which a library body refers to a block type. Elaboration is the inverse mapping.

use std::fmt;
use std::sync::LazyLock;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::circuit::BlockType;
use super::register::{Clocking, Level, Register};
use super::register_form::RegisterForm;
use crate::base::Name;
use crate::expression::Value;

/// The low bits of an integer parameter that may differ from its sign.
const MAX_PACKED_BITS: usize = 62;
/// The parameter that any block call may set to mark its block as don't-touch.
pub const DONT_TOUCH_PARAMETER: &str = "locked";
/// The prefix of a don't-touch block's type name. The distinct name prevents any rule from matching the block.
pub(super) const DONT_TOUCH_PREFIX: &str = "Locked";

impl BlockType {
    pub fn get_type_name(&self) -> &str {
        match self {
            Self::Gate { gate, .. } => gate.get_name(),
            Self::Word { operator, .. } => operator.get_name(),
            Self::Multiply { signedness, .. } => signedness.get_multiplier_name(),
            Self::Shift { shift, .. } => shift.get_name(),
            Self::BitSum { .. } => "BitSum",
            Self::Table(_) => "Table",
            Self::Register(register) => get_register_name(register),
            Self::Cell(cell) => &cell.name,
            Self::Composite(composite) => composite.body().name(),
            Self::BlackBox(black_box) => &black_box.name,
        }
    }

    /// Returns the names and values of the block type's parameters. A black box lists only its integer parameters.
    pub fn get_parameters(&self) -> Vec<(Name, Value)> {
        match *self {
            Self::Gate { width, .. } | Self::Word { width, .. } => {
                to_parameters(&[("width", width)])
            }
            Self::Multiply { a, b, width, .. } => {
                to_parameters(&[("a_width", a), ("b_width", b), ("width", width)])
            }
            Self::Shift { width, amount, .. } => {
                to_parameters(&[("width", width), ("amount_width", amount)])
            }
            Self::BitSum { ref heights } => {
                let heights = heights.iter().map(|height| *height as i64).collect();
                vec![("heights".into(), Value::List(heights))]
            }
            Self::Register(ref register) => list_register_parameters(register),
            Self::Composite(ref composite) => composite.parameters().to_vec(),
            Self::BlackBox(ref black_box) => black_box
                .parameters
                .iter()
                .filter_map(|(name, text)| Some((name.clone(), Value::Int(text.parse().ok()?))))
                .collect(),
            Self::Table(_) | Self::Cell(_) => Vec::new(),
        }
    }
}

fn get_register_name(register: &Register) -> &'static str {
    static DONT_TOUCH_NAMES: LazyLock<FxHashMap<&str, String>> = LazyLock::new(|| {
        let names = RegisterForm::iter_all().map(RegisterForm::get_name);
        names
            .map(|name| (name, format!("{DONT_TOUCH_PREFIX}{name}")))
            .collect()
    });
    let name = RegisterForm::from_register(register).get_name();
    if register.dont_touch {
        &DONT_TOUCH_NAMES[name]
    } else {
        name
    }
}

fn to_parameters(widths: &[(&str, usize)]) -> Vec<(Name, Value)> {
    widths
        .iter()
        .map(|(name, width)| (Name::new(name), (*width).into()))
        .collect()
}

/// The level of a pin is listed only if it is active low.
fn list_register_parameters(register: &Register) -> Vec<(Name, Value)> {
    let initial_bits = register
        .initial
        .iter()
        .map(|bit| *bit == Some(true))
        .collect_vec();
    let known_bits = register.initial.iter().map(|bit| i64::from(bit.is_some()));
    let known = match known_bits.clone().all_equal_value() {
        Ok(is_known) => Value::Int(is_known),
        Err(_) => Value::List(known_bits.collect()),
    };

    let mut parameters = to_parameters(&[("width", register.width())]);
    parameters.push(("initial".into(), pack_bits(&initial_bits)));
    parameters.push(("known".into(), known));
    if let Some(reset) = &register.reset {
        parameters.push(("reset_value".into(), pack_bits(&reset.value)));
    }

    let (Clocking::Edge(clock_level) | Clocking::Latch(clock_level)) = register.clocking;
    for (name, level) in [
        ("clock_level", Some(clock_level)),
        ("enable_level", register.enable),
        (
            "reset_level",
            register.reset.as_ref().map(|reset| reset.active),
        ),
        ("set_level", register.set),
    ] {
        if level == Some(Level::Low) {
            parameters.push((name.into(), Value::Int(0)));
        }
    }
    if register.dont_touch {
        parameters.push((DONT_TOUCH_PARAMETER.into(), Value::Int(1)));
    }
    parameters
}

/// Returns `bits`, least significant first, as an integer whose sign extension they are, or else as a list.
fn pack_bits(bits: &[bool]) -> Value {
    let (low_bits, sign_bits) = bits.split_at(bits.len().min(MAX_PACKED_BITS));
    if !sign_bits.iter().all_equal() {
        return Value::List(bits.iter().map(|bit| i64::from(*bit)).collect());
    }
    let sign = -i64::from(sign_bits.contains(&true));
    Value::Int(
        low_bits
            .iter()
            .rfold(sign, |number, bit| number << 1 | i64::from(*bit)),
    )
}

impl fmt::Display for BlockType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.get_type_name())?;
        let parameters = self.get_parameters();
        if parameters.is_empty() {
            return Ok(());
        }
        let settings = parameters
            .iter()
            .format_with(", ", |(name, value), write_item| {
                write_item(&format_args!("{name} = {value}"))
            });
        write!(f, "({settings})")
    }
}

//! The JSON that Yosys's `write_json` writes and its `read_json` reads.

use std::fmt;

use compact_str::format_compact;
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::base::{FormatError, Name};
use crate::formats::preservation::is_preserving_attribute;
use crate::formats::wiring::known_digits;
use crate::ir::{Bit, IndexRange, Net, Signal};

pub type Values = IndexMap<Name, Value>;

#[derive(Deserialize, Serialize)]
#[serde(bound(deserialize = "Cells: Default + Deserialize<'de>"))]
pub struct Netlist<Cells = IndexMap<Name, Cell>> {
    #[serde(default)]
    pub creator: String,
    pub modules: IndexMap<Name, Module<Cells>>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, bound(deserialize = "Cells: Default + Deserialize<'de>"))]
pub struct Module<Cells = IndexMap<Name, Cell>> {
    pub attributes: Values,
    pub parameter_default_values: Values,
    pub ports: IndexMap<Name, Wire>,
    pub cells: Cells,
    #[serde(skip_serializing)]
    pub memories: IndexMap<Name, Memory>,
    pub netnames: IndexMap<Name, Wire>,
    /// The name in the source, if the key does not give it.
    #[serde(skip)]
    pub source_name: Option<Name>,
    /// The global line of the module in the sources that Yosys read.
    #[serde(skip)]
    pub line: Option<u32>,
    /// The nets that stand for an undefined value, each with the error to report if it can affect an output.
    #[serde(skip)]
    pub invalid_nets: Vec<(i64, FormatError)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub attributes: Values,
    pub width: u32,
    /// The address of the first word.
    pub start_offset: i32,
    pub size: u32,
}

/// A port or a named net.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Wire {
    #[serde(skip_serializing_if = "Name::is_empty")]
    pub direction: Name,
    pub bits: Vec<Value>,
    pub offset: i32,
    /// 1 if the left index is the smaller.
    pub upto: u8,
    pub attributes: Values,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Cell {
    #[serde(rename = "type")]
    pub kind: Name,
    pub parameters: Values,
    pub attributes: Values,
    pub port_directions: IndexMap<Name, Name>,
    pub connections: IndexMap<Name, Vec<Value>>,
    /// The global line of the cell in the sources that Yosys read.
    #[serde(skip)]
    pub line: Option<u32>,
}

impl Module {
    /// `keep` does not count here, because `hierarchy` sets it on every module that has an assertion.
    pub fn is_dont_touch(&self) -> bool {
        let mut attributes = self.attributes.iter();
        attributes.any(|(name, value)| name != "keep" && value.is_preserving(name))
    }
}

impl Cell {
    /// Whether `port` is an output. A file need not state the directions of the built-in cells.
    pub fn is_output(&self, port: &str) -> bool {
        match self.port_directions.get(port) {
            Some(direction) => direction == "output",
            None if port == "DATA" => self.kind.starts_with("$memrd"),
            None => self.kind.starts_with('$') && matches!(port, "Y" | "Q" | "X" | "CO"),
        }
    }

    pub fn has_floating_input(&self) -> bool {
        self.connections
            .values()
            .flatten()
            .any(|bit| matches!(bit, Value::Text(text) if text == "z"))
    }

    pub fn iter_output_bits(&self) -> impl Iterator<Item = &Value> {
        let outputs = self
            .connections
            .iter()
            .filter(|(port, _)| self.is_output(port));
        outputs.flat_map(|(_, bits)| bits)
    }

    /// The `src` attribute, such as `top.v:5.39-5.52`.
    pub fn get_source_text(&self) -> Option<&str> {
        match self.attributes.get("src")? {
            Value::Text(text) => Some(text),
            Value::Number(_) => None,
        }
    }
}

pub fn has_preserving_attribute(attributes: &Values) -> bool {
    attributes
        .iter()
        .any(|(name, value)| value.is_preserving(name))
}

/// A bit is the number of a net, or `"0"`, `"1"`, `"x"` or `"z"`.
/// A parameter is a number, its binary digits, or other text.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(untagged)]
pub enum Value {
    Number(i64),
    Text(Name),
}

/// Reads a [`Value`] in one step. An untagged enum would buffer each bit of the netlist and try both variants.
struct ValueVisitor;

impl de::Visitor<'_> for ValueVisitor {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a whole number or a string")
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value, E> {
        i64::try_from(number).map(Value::Number).map_err(E::custom)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(text.into()))
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

impl Value {
    /// The value of a bit of a connection, if it is `"0"` or `"1"`.
    pub fn as_constant_bit(&self) -> Option<bool> {
        match self {
            Self::Text(text) if text == "0" || text == "1" => Some(text == "1"),
            Self::Text(_) | Self::Number(_) => None,
        }
    }

    /// Whether the attribute `name` with this value marks its object as don't-touch.
    fn is_preserving(&self, name: &str) -> bool {
        match self {
            Self::Number(number) => *number != 0 && is_preserving_attribute(name, None),
            Self::Text(text) => is_preserving_attribute(name, Some(text)),
        }
    }

    pub fn binary(bits: impl DoubleEndedIterator<Item = Option<bool>>) -> Self {
        Self::Text(known_digits(bits, 'x'))
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Text(text) if text == "x")
    }

    /// The bit at `position` of a parameter, if it is known.
    pub fn bit(&self, position: usize) -> Option<bool> {
        match self {
            Self::Number(number) => Some(number >> position.min(63) & 1 == 1),
            Self::Text(digits) => digits
                .bytes()
                .nth_back(position)
                .filter(|it| b"01".contains(it))
                .map(|it| it == b'1'),
        }
    }

    pub fn bits(&self, width: usize) -> Signal {
        (0..width)
            .map(|position| Bit::from_bool(self.bit(position) == Some(true)))
            .collect()
    }

    pub fn number(&self) -> Option<i64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(digits) => i64::from_str_radix(digits, 2).ok(),
        }
    }

    /// Yosys puts a blank after text that would pass for digits.
    pub fn to_verilog(&self) -> Name {
        match self {
            Self::Number(number) => format_compact!("{number}"),
            Self::Text(text) if !text.is_empty() && is_digits(text) => {
                format_compact!("{}'b{text}", text.len())
            }
            Self::Text(text) => {
                format_compact!(
                    "{:?}",
                    text.strip_suffix(' ')
                        .filter(|it| is_digits(it))
                        .unwrap_or(text)
                )
            }
        }
    }

    pub fn from_verilog(text: &str) -> Self {
        match text
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'))
        {
            Some(text) => Self::Text(format_compact!(
                "{text}{}",
                if is_digits(text) { " " } else { "" }
            )),
            None => text.parse().map_or_else(
                |_| Self::Text(text.rsplit('b').next().unwrap_or(text).into()),
                Self::Number,
            ),
        }
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|digit| b"01xz".contains(&digit))
}

pub fn is_set(values: &Values, name: &str) -> bool {
    values
        .get(name)
        .and_then(Value::number)
        .is_some_and(|number| number != 0)
}

/// Marks a bus of one bit, which would otherwise be a scalar.
pub const ONE_BIT_BUS: &str = "single_bit_vector";

impl Wire {
    pub fn of(net: &Net) -> Self {
        let range = net.range.unwrap_or(IndexRange { left: 0, right: 0 });
        let marks = (net.range.is_some() && net.width() == 1)
            .then(|| (ONE_BIT_BUS.into(), Value::Number(1)));
        let (offset, upto) = (
            range.left.min(range.right),
            u8::from(range.left < range.right),
        );
        Self {
            direction: Name::default(),
            bits: numbers(&net.bits),
            offset,
            upto,
            attributes: marks.into_iter().collect(),
        }
    }

    pub fn range(&self) -> Option<IndexRange> {
        let (low, high) = (
            self.offset,
            self.offset.saturating_add(self.bits.len() as i32 - 1),
        );
        let range = if self.upto == 0 {
            IndexRange {
                left: high,
                right: low,
            }
        } else {
            IndexRange {
                left: low,
                right: high,
            }
        };
        ((low, high) != (0, 0) || is_set(&self.attributes, ONE_BIT_BUS)).then_some(range)
    }
}

pub fn numbers(bits: &[Bit]) -> Vec<Value> {
    let number = |bit: &Bit| match bit.as_constant() {
        Some(value) => Value::binary([Some(value)].into_iter()),
        None => Value::Number(bit.index() as i64),
    };
    bits.iter().map(number).collect()
}

/// `adder` for `$paramod\adder\width=...`, the name of a module at particular parameters.
pub fn source_name(module: &str) -> &str {
    module
        .strip_prefix("$paramod")
        .and_then(|rest| rest.split('\\').nth(1))
        .unwrap_or(module)
}

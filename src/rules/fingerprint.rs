//! The hashes that saved files contain: the `conditions` of a [`super::RuleChoice`], and the checksum in an autosave
//! file.
//!
//! The encoding is part of format version 1, so every tag, label and constant here is file format, whatever the Rust
//! types are called. It uses neither `Hash` nor the `Debug` output of a struct, and is the same on every platform.
//!
//! A value is encoded as a sequence of 64-bit words, which [`StableHasher`] reduces to one:
//!
//! | Value | Words |
//! | --- | --- |
//! | integer, boolean | the value, in two's complement |
//! | string | [`hash_bytes`] of its UTF-8, then `0xff` |
//! | list, array | the length, then the elements |
//! | option | `0`, or `1` and the value |
//! | struct, tuple | the fields, in the order given below |
//! | enum | the tag given below, then the fields |
//! | cell library | one string: its [`CanonicalText`] |
//!
//! Encoded structs are fully destructured, so a new field is a compile error here. To keep saved choices valid, encode
//! a new field only when it differs from its default, and give a new variant an unused tag.

use std::sync::Arc;

use compact_str::format_compact;
use itertools::Itertools;

use crate::base::Name;
use crate::elaboration::{
    AssignTarget, BlockCall, BodyStatement, CallArgument, ConditionalBody, Definition, Parameter,
    PortDecl, Reshape, WireExpr,
};
use crate::expression::{BinaryOperator, BuiltinFunction, Expr, LoopHeader};
use crate::technology::{
    Cell, CellLibrary, CellOutput, CellPin, CellState, ComplexCell, OutputFunction, PinPolarity,
    StorageCell,
};

/// Independent of the package version. Changing it invalidates every saved choice.
const CONDITIONS_SALT: &str = "0.1.0";

/// The `conditions` of a choice among refinement rules. `cell_library_hash` comes from [`hash_cell_library`], and
/// `definitions` are the block definitions and rule right-hand sides that the search can reach.
pub(crate) fn hash_refinement_conditions(
    cell_library_hash: u64,
    definitions: &[&Definition],
) -> Name {
    // The definitions' hashes are one byte string after their count, not one word each.
    let bytes = definitions
        .iter()
        .flat_map(|definition| hash_definition(definition).to_le_bytes())
        .collect_vec();
    let hash = hash_value((
        CONDITIONS_SALT,
        cell_library_hash,
        definitions.len() as u64,
        hash_bytes(&bytes),
    ));
    format_compact!("{hash:016x}")
}

/// The `conditions` of the choice among transistor rules, from their names and right-hand sides.
pub(crate) fn hash_transistor_conditions(
    rule_names: &[Name],
    rule_bodies: &[&Vec<BodyStatement>],
) -> Name {
    format_compact!(
        "{:016x}",
        hash_value((CONDITIONS_SALT, rule_names, rule_bodies))
    )
}

pub(crate) fn hash_cell_library(library: &CellLibrary) -> u64 {
    hash_text(&library.to_canonical_text())
}

pub(crate) fn hash_text(text: &str) -> u64 {
    hash_value(text)
}

/// Excludes the name, description and drawing, which do not affect a search.
fn hash_definition(definition: &Definition) -> u64 {
    let Definition {
        parameters,
        guard,
        inputs,
        outputs,
        cases,
        body,
        ..
    } = definition;
    hash_value((parameters, guard, inputs, outputs, cases, body))
}

fn hash_value(value: impl Encode) -> u64 {
    let mut hasher = StableHasher { state: 0 };
    hasher.write(value);
    hasher.state.rotate_left(26)
}

/// The 64-bit algorithm of rustc-hash 2.1, restated so that a dependency update cannot change it.
struct StableHasher {
    state: u64,
}

impl StableHasher {
    fn write_word(&mut self, word: u64) {
        self.state = self
            .state
            .wrapping_add(word)
            .wrapping_mul(0xf135_7aea_2e62_a9c5);
    }

    fn write(&mut self, value: impl Encode) {
        value.write_words(self);
    }

    fn write_variant(&mut self, tag: u64, fields: impl Encode) {
        self.write_word(tag);
        self.write(fields);
    }
}

/// Reduces `bytes` to one word, as rustc-hash 2.1 does.
fn hash_bytes(bytes: &[u8]) -> u64 {
    let length = bytes.len();
    let read_little_endian = |offset: usize, byte_count: usize| {
        bytes[offset..offset + byte_count]
            .iter()
            .rfold(0, |word, byte| word << 8 | u64::from(*byte))
    };
    let mut state = [0x243f_6a88_85a3_08d3, 0x1319_8a2e_0370_7344];
    // Every 16-byte block but the last, which may be partial.
    for offset in (0..length.saturating_sub(16)).step_by(16) {
        let low = read_little_endian(offset, 8);
        let high = read_little_endian(offset + 8, 8);
        state = [
            state[1],
            multiply_and_fold(state[0] ^ low, 0xa409_3822_299f_31d0 ^ high),
        ];
    }
    let (low, high) = match length {
        0 => (0, 0),
        1..4 => (
            u64::from(bytes[0]),
            u64::from(bytes[length - 1]) << 8 | u64::from(bytes[length / 2]),
        ),
        4..8 => (read_little_endian(0, 4), read_little_endian(length - 4, 4)),
        _ => (
            read_little_endian(length.saturating_sub(16), 8),
            read_little_endian(length - 8, 8),
        ),
    };
    multiply_and_fold(state[0] ^ low, state[1] ^ high) ^ length as u64
}

/// The XOR of the two halves of the 128-bit product.
fn multiply_and_fold(left: u64, right: u64) -> u64 {
    let product = u128::from(left) * u128::from(right);
    product as u64 ^ (product >> 64) as u64
}

/// Writes a value as the words that the module's table specifies.
trait Encode {
    fn write_words(&self, hasher: &mut StableHasher);
}

impl Encode for u64 {
    fn write_words(&self, hasher: &mut StableHasher) {
        hasher.write_word(*self);
    }
}

impl Encode for bool {
    fn write_words(&self, hasher: &mut StableHasher) {
        hasher.write_word(u64::from(*self));
    }
}

impl Encode for str {
    fn write_words(&self, hasher: &mut StableHasher) {
        hasher.write_word(hash_bytes(self.as_bytes()));
        hasher.write_word(0xff);
    }
}

impl Encode for Name {
    fn write_words(&self, hasher: &mut StableHasher) {
        hasher.write(self.as_str());
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    fn write_words(&self, hasher: &mut StableHasher) {
        T::write_words(self, hasher);
    }
}

impl<T: Encode> Encode for [T] {
    fn write_words(&self, hasher: &mut StableHasher) {
        hasher.write_word(self.len() as u64);
        for element in self {
            hasher.write(element);
        }
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn write_words(&self, hasher: &mut StableHasher) {
        hasher.write(self.as_slice());
    }
}

impl<T: Encode> Encode for Option<T> {
    fn write_words(&self, hasher: &mut StableHasher) {
        match self {
            None => hasher.write_word(0),
            Some(value) => hasher.write_variant(1, value),
        }
    }
}

macro_rules! impl_encode_for_tuple {
    ($($element:ident $index:tt),+) => {
        impl<$($element: Encode),+> Encode for ($($element,)+) {
            fn write_words(&self, hasher: &mut StableHasher) {
                $(hasher.write(&self.$index);)+
            }
        }
    };
}
impl_encode_for_tuple!(A 0, B 1);
impl_encode_for_tuple!(A 0, B 1, C 2);
impl_encode_for_tuple!(A 0, B 1, C 2, D 3);
impl_encode_for_tuple!(A 0, B 1, C 2, D 3, E 4, F 5);

impl Encode for Parameter {
    fn write_words(&self, hasher: &mut StableHasher) {
        let Self { name, default } = self;
        hasher.write((name, default));
    }
}

impl Encode for PortDecl {
    fn write_words(&self, hasher: &mut StableHasher) {
        let Self { name, width } = self;
        hasher.write((name, width));
    }
}

impl Encode for ConditionalBody {
    fn write_words(&self, hasher: &mut StableHasher) {
        let Self { when, body } = self;
        hasher.write((when, body));
    }
}

impl Encode for BodyStatement {
    fn write_words(&self, hasher: &mut StableHasher) {
        match self {
            Self::Let(name, value) => hasher.write_variant(0, (name, value)),
            Self::Assign(targets, wire) => hasher.write_variant(1, (targets, wire)),
        }
    }
}

impl Encode for AssignTarget {
    fn write_words(&self, hasher: &mut StableHasher) {
        match self {
            Self::Unused => hasher.write_word(0),
            Self::Net(name, width) => hasher.write_variant(1, (name, width)),
        }
    }
}

impl Encode for WireExpr {
    fn write_words(&self, hasher: &mut StableHasher) {
        match self {
            Self::Unconnected => hasher.write_word(0),
            Self::Constant(value) => hasher.write_variant(1, value),
            Self::Number { value, width } => hasher.write_variant(2, (value, width)),
            Self::Net(name) => hasher.write_variant(3, name),
            Self::Slice { net, high, low } => hasher.write_variant(4, (net, high, low)),
            Self::Concat(wires) => hasher.write_variant(5, wires),
            Self::Comprehension(wire, loops) => hasher.write_variant(6, (wire.as_ref(), loops)),
            Self::Reverse(wire) => hasher.write_variant(7, wire.as_ref()),
            Self::Reshape(reshape, wire, size) => {
                hasher.write_variant(8, (reshape, wire.as_ref(), size))
            }
            Self::Call(call) => hasher.write_variant(9, call.as_ref()),
        }
    }
}

impl Encode for Reshape {
    fn write_words(&self, hasher: &mut StableHasher) {
        hasher.write_word(match self {
            Self::Repeat => 0,
            Self::Extend => 1,
            Self::SignExtend => 2,
        });
    }
}

impl Encode for BlockCall {
    fn write_words(&self, hasher: &mut StableHasher) {
        let Self {
            block,
            count,
            inputs,
            parameters,
        } = self;
        hasher.write((block, count, inputs, parameters));
    }
}

impl Encode for CallArgument {
    fn write_words(&self, hasher: &mut StableHasher) {
        let Self {
            wire,
            is_per_instance,
        } = self;
        hasher.write((wire, is_per_instance));
    }
}

impl Encode for Expr {
    fn write_words(&self, hasher: &mut StableHasher) {
        match self {
            Self::Int(value) => hasher.write_variant(0, value.cast_unsigned()),
            Self::Name(name) => hasher.write_variant(1, name),
            Self::Binary(operator, operands) => {
                hasher.write_variant(2, (operator, operands.as_slice()))
            }
            Self::If(operands) => hasher.write_variant(3, operands.as_slice()),
            Self::Call(function, arguments) => hasher.write_variant(4, (function, arguments)),
            Self::Index(operands) => hasher.write_variant(5, operands.as_slice()),
            Self::List(elements) => hasher.write_variant(6, elements),
            Self::Comprehension(element, range) => {
                hasher.write_variant(7, (element.as_ref(), range.as_ref()))
            }
        }
    }
}

impl Encode for LoopHeader {
    fn write_words(&self, hasher: &mut StableHasher) {
        let Self { index, start, end } = self;
        hasher.write((index, start, end));
    }
}

impl Encode for BinaryOperator {
    fn write_words(&self, hasher: &mut StableHasher) {
        hasher.write_word(match self {
            Self::Or => 0,
            Self::And => 1,
            Self::Equal => 2,
            Self::NotEqual => 3,
            Self::Less => 4,
            Self::LessOrEqual => 5,
            Self::Greater => 6,
            Self::GreaterOrEqual => 7,
            Self::ShiftLeft => 8,
            Self::ShiftRight => 9,
            Self::Add => 10,
            Self::Subtract => 11,
            Self::Multiply => 12,
            Self::Divide => 13,
            Self::Remainder => 14,
            Self::Power => 15,
        });
    }
}

impl Encode for BuiltinFunction {
    fn write_words(&self, hasher: &mut StableHasher) {
        hasher.write_word(match self {
            Self::Clog2 => 0,
            Self::Min => 1,
            Self::Max => 2,
            Self::Sum => 3,
            Self::Len => 4,
        });
    }
}

/// The text that is hashed for a cell library, such as `ControlPin { name: "CK", is_active_high: true }`.
trait CanonicalText {
    fn to_canonical_text(&self) -> String;
}

/// `label { key: value, key: value }`
fn format_record(label: &str, fields: &[(&str, &dyn CanonicalText)]) -> String {
    let mut entries = fields
        .iter()
        .map(|(key, value)| format!("{key}: {}", value.to_canonical_text()));
    format!("{label} {{ {} }}", entries.join(", "))
}

/// `[element, element]`
fn format_list(elements: &[impl CanonicalText]) -> String {
    format!(
        "[{}]",
        elements
            .iter()
            .map(CanonicalText::to_canonical_text)
            .join(", ")
    )
}

/// Double-quoted, with backslash escapes for `"`, `\` and unprintable characters.
fn quote_string(text: &str) -> String {
    format!(
        "\"{}\"",
        text.split('\'')
            .map(|part| part.chars().flat_map(char::escape_debug).format(""))
            .format("'")
    )
}

impl CanonicalText for bool {
    fn to_canonical_text(&self) -> String {
        self.to_string()
    }
}

impl CanonicalText for u64 {
    fn to_canonical_text(&self) -> String {
        self.to_string()
    }
}

/// The shortest decimal that round-trips: `2.0`, `0.25`, and outside `1e-4..1e16` with an exponent, `1.5e-5`.
impl CanonicalText for f64 {
    fn to_canonical_text(&self) -> String {
        if *self != 0.0 && !(1e-4..1e16).contains(&self.abs()) {
            format!("{self:e}")
        } else if self.fract() == 0.0 {
            format!("{self}.0")
        } else {
            self.to_string()
        }
    }
}

impl CanonicalText for String {
    fn to_canonical_text(&self) -> String {
        quote_string(self)
    }
}

impl CanonicalText for Name {
    fn to_canonical_text(&self) -> String {
        quote_string(self)
    }
}

impl<T: CanonicalText> CanonicalText for Vec<T> {
    fn to_canonical_text(&self) -> String {
        format_list(self)
    }
}

impl<T: CanonicalText, const LENGTH: usize> CanonicalText for [T; LENGTH] {
    fn to_canonical_text(&self) -> String {
        format_list(self)
    }
}

impl<T: CanonicalText> CanonicalText for Arc<T> {
    fn to_canonical_text(&self) -> String {
        T::to_canonical_text(self)
    }
}

impl<T: CanonicalText> CanonicalText for Option<T> {
    fn to_canonical_text(&self) -> String {
        match self {
            None => "None".into(),
            Some(value) => format!("Some({})", value.to_canonical_text()),
        }
    }
}

impl<A: CanonicalText, B: CanonicalText> CanonicalText for (A, B) {
    fn to_canonical_text(&self) -> String {
        format!(
            "({}, {})",
            self.0.to_canonical_text(),
            self.1.to_canonical_text()
        )
    }
}

impl CanonicalText for CellLibrary {
    fn to_canonical_text(&self) -> String {
        let Self {
            name,
            cells,
            dont_use_cells,
            complex_cells,
            storage_cells,
            unsupported_cells,
            flip_flop_area,
            // No plan depends on these.
            three_state_cells: _,
            power_pins: _,
            is_physical: _,
            buffers_ports: _,
        } = self;
        format_record(
            "CellLibrary",
            &[
                ("name", name),
                ("cells", cells),
                ("avoided", dont_use_cells),
                ("complex", complex_cells),
                ("storage", &list_storage_configurations(storage_cells)),
                ("unsupported", unsupported_cells),
                ("flip_flop_area", flip_flop_area),
            ],
        )
    }
}

impl CanonicalText for Cell {
    fn to_canonical_text(&self) -> String {
        let Self {
            name,
            area,
            inputs,
            outputs,
        } = self;
        format_record(
            "Cell",
            &[
                ("name", name),
                ("area", area),
                ("inputs", inputs),
                ("outputs", outputs),
            ],
        )
    }
}

impl CanonicalText for CellOutput {
    fn to_canonical_text(&self) -> String {
        let Self {
            name,
            table,
            delays,
        } = self;
        format_record(
            "CellOutput",
            &[("name", name), ("table", table), ("delays", delays)],
        )
    }
}

impl CanonicalText for ComplexCell {
    fn to_canonical_text(&self) -> String {
        let Self {
            name,
            area,
            inputs,
            outputs,
            functions,
            state,
        } = self;
        format_record(
            "ComplexCell",
            &[
                ("name", name),
                ("area", area),
                ("inputs", inputs),
                ("outputs", outputs),
                (
                    "functions",
                    &functions.clone().filter(|_| !self.has_three_state_output()),
                ),
                ("state", state),
            ],
        )
    }
}

impl CanonicalText for CellState {
    fn to_canonical_text(&self) -> String {
        let Self {
            names,
            is_latch,
            data,
            clock,
            clear,
            preset,
            conflict_values: _,
        } = self;
        format_record(
            "State",
            &[
                ("names", names),
                ("is_latch", is_latch),
                ("data", data),
                ("clock", clock),
                ("clear", clear),
                ("preset", preset),
            ],
        )
    }
}

/// One way to use a storage cell as a register with at most one asynchronous control, as version 1 listed them.
struct StorageConfiguration<'a> {
    storage: &'a StorageCell,
    /// The value that the control in use forces.
    forced_value: Option<bool>,
}

fn list_storage_configurations(storage_cells: &[StorageCell]) -> Vec<StorageConfiguration<'_>> {
    let is_listed = |storage: &&StorageCell| {
        !storage.data.is_inverted
            && storage.enable.is_none()
            && storage.outputs.iter().any(|pin| !pin.is_inverted)
    };
    storage_cells
        .iter()
        .filter(is_listed)
        .cartesian_product([Some(false), Some(true), None])
        .filter(|(storage, value)| {
            value.is_none_or(|value| storage.forcing_pins[usize::from(value)].is_some())
        })
        .map(|(storage, forced_value)| StorageConfiguration {
            storage,
            forced_value,
        })
        .collect()
}

struct ControlPin<'a>(&'a ComplexCell, PinPolarity);

impl CanonicalText for StorageConfiguration<'_> {
    fn to_canonical_text(&self) -> String {
        let StorageCell {
            cell,
            is_latch,
            data,
            clock,
            forcing_pins,
            outputs,
            ..
        } = self.storage;
        let get_control = |value: bool| Some(ControlPin(cell, forcing_pins[usize::from(value)]?));
        let reset = self
            .forced_value
            .and_then(|value| Some((get_control(value)?, value)));
        let unused_values = [false, true]
            .into_iter()
            .filter(|value| Some(*value) != self.forced_value);
        let output = outputs
            .iter()
            .find(|pin| !pin.is_inverted)
            .expect("a listed cell has such an output");
        format_record(
            "StorageCell",
            &[
                ("name", &cell.name),
                ("area", &cell.area),
                ("is_latch", is_latch),
                ("data", &cell.inputs[data.index]),
                ("output", &cell.outputs[output.index]),
                ("clock", &ControlPin(cell, *clock)),
                ("reset", &reset),
                ("idle", &unused_values.filter_map(get_control).collect_vec()),
            ],
        )
    }
}

impl CanonicalText for ControlPin<'_> {
    fn to_canonical_text(&self) -> String {
        let Self(cell, pin) = self;
        format_record(
            "ControlPin",
            &[
                ("name", &cell.inputs[pin.index]),
                ("is_active_high", &!pin.is_inverted),
            ],
        )
    }
}

impl CanonicalText for CellPin {
    fn to_canonical_text(&self) -> String {
        self.name.to_canonical_text()
    }
}

impl CanonicalText for OutputFunction {
    fn to_canonical_text(&self) -> String {
        self.value.to_canonical_text()
    }
}

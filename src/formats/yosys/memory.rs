//! Lowers the memories of Yosys's netlists to one register per word, with write decoders and read multiplexer trees.

use std::ops::Range;

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cells::WordCell;
use super::gates::Storage;
use super::netlist::{Cell, Memory, Value, is_set};
use crate::formats::words::{Arithmetic, Words, constant, integer, resized};
use crate::ir::Signedness::Unsigned;
use crate::ir::{Bit, CircuitBuilder, Clocking, Gate, Level, MAX_GATES, Net, Signal};

type Result<T> = std::result::Result<T, String>;

/// The gates for one stored bit and one port, for the size check.
const GATES_PER_BIT: u64 = 3;
/// The bits of an address that can select a word. Yosys's offsets and sizes are 32-bit integers.
const MAX_ADDRESS_BITS: usize = 33;

/// A memory while its ports are added.
pub(super) struct MemoryBuilder<'a> {
    name: &'a str,
    width: usize,
    /// The address of the first word.
    offset: i64,
    words: Vec<MemoryWord>,
    clock: Option<(Bit, Level)>,
}

struct MemoryWord {
    initial: Vec<Option<bool>>,
    /// The wires of the current value.
    state: Signal,
    /// The value after the next clock edge, if a port writes the word.
    next_state: Option<Signal>,
}

/// Returns the name of the memory that `cell` is a port or an initializer of.
pub(super) fn get_memory_name(cell: &Cell) -> Option<&str> {
    let is_port = ["$memrd", "$memwr", "$meminit"]
        .iter()
        .any(|prefix| cell.kind.starts_with(prefix));
    match cell.parameters.get("MEMID") {
        Some(Value::Text(name)) if is_port => Some(name.trim_start_matches('\\')),
        _ => None,
    }
}

/// Orders the cells of a memory so that a later initializer or write port overrides an earlier one.
pub(super) fn get_priority(cell: &Cell) -> Option<i64> {
    let parameters = &cell.parameters;
    parameters
        .get("PORTID")
        .or(parameters.get("PRIORITY"))?
        .number()
}

impl<'a> MemoryBuilder<'a> {
    /// Creates the wires of the words. Fails if the memory is too large for its `port_count` read and write ports.
    pub fn new(
        builder: &mut CircuitBuilder,
        name: &'a str,
        memory: &Memory,
        port_count: usize,
    ) -> Result<Self> {
        // Ports with constant addresses are cheap, so only two are counted here.
        let gate_count = (u64::from(memory.size) * u64::from(memory.width.max(1)))
            .saturating_mul(GATES_PER_BIT * port_count.clamp(1, 2) as u64);
        if gate_count > MAX_GATES {
            return Err(format!(
                "{} words of {} bits need more than the limit of {MAX_GATES} gates",
                memory.size, memory.width
            ));
        }
        let width = memory.width as usize;
        let create_word = |_| MemoryWord {
            initial: vec![None; width],
            state: builder.create_wires(width),
            next_state: None,
        };
        Ok(Self {
            name,
            width,
            offset: memory.start_offset.into(),
            words: (0..memory.size).map(create_word).collect(),
            clock: None,
        })
    }

    /// Applies a `$meminit` cell. `get_constant` gives the value of a bit of a connection, if it is 0 or 1.
    pub fn initialize_words(
        &mut self,
        cell: &Cell,
        get_constant: impl Fn(&Value) -> Option<bool>,
    ) -> Result<()> {
        let get_values = |port: &str| {
            let bits = cell.connections.get(port)?;
            Some(bits.iter().map(&get_constant).collect_vec())
        };
        let address = get_values("ADDR").and_then(|bits| {
            let bits: Option<Signal> = bits.iter().map(|bit| bit.map(Bit::from_bool)).collect();
            integer(&bits?, Unsigned)
        });
        // A negative address is a 32-bit integer.
        let address = address.ok_or("an initial value has no constant address")? as i32;
        let data = get_values("DATA").ok_or("an initializer has no data")?;
        let enables = get_values("EN").unwrap_or(vec![Some(true); self.width]);
        if enables.contains(&None) {
            return Err("an initial value depends on a signal".into());
        }
        for (address, values) in (i64::from(address)..).zip(data.chunks(self.width.max(1))) {
            let index = usize::try_from(address - self.offset).ok();
            let Some(word) = index.and_then(|index| self.words.get_mut(index)) else {
                continue;
            };
            for ((initial, value), enable) in word.initial.iter_mut().zip(values).zip(&enables) {
                if *enable == Some(true) {
                    *initial = *value;
                }
            }
        }
        Ok(())
    }

    /// Adds a `$memwr` cell, which overrides those added before it.
    pub fn add_write_port(&mut self, builder: &mut CircuitBuilder, port: &WordCell) -> Result<()> {
        if !is_set(&port.cell.parameters, "CLK_ENABLE") {
            return Err("a write port has no clock".into());
        }
        let clock = port.control("CLK")?;
        if self.clock.is_some() && self.clock != clock {
            return Err(
                "it is written on two different clock edges, which no register can do".into(),
            );
        }
        self.clock = clock;

        let data = port.sized_port("DATA", self.width)?;
        let enable_runs = list_equal_runs(port.sized_port("EN", self.width)?);
        let (address, first_address) = self.normalize_address(builder, port.any_port("ADDR")?);
        let mut decoder = AddressDecoder::new(builder, &address, first_address + self.words.len());
        let addresses = match integer(&address, Unsigned) {
            Some(address) => address as usize..address as usize + 1,
            None => first_address..first_address + self.words.len(),
        };
        for address in addresses {
            let index = address.checked_sub(first_address);
            let Some(word) = index.and_then(|index| self.words.get_mut(index)) else {
                continue;
            };
            let is_addressed = decoder.decode_address(builder, address);
            for (enable, positions) in &enable_runs {
                let is_written = create_and(builder, is_addressed, *enable);
                if is_written == Bit::ZERO {
                    continue;
                }
                let next_state = word.next_state.get_or_insert_with(|| word.state.clone());
                let old_bits = &mut next_state[positions.clone()];
                let new_bits =
                    Words(builder).choose(is_written, &data[positions.clone()], old_bits);
                old_bits.copy_from_slice(&new_bits);
            }
            builder.check_size().map_err(|error| error.to_string())?;
        }
        Ok(())
    }

    /// Adds the registers, after all initializers and write ports. A word that no port writes is a constant.
    pub fn add_storage(&mut self, builder: &mut CircuitBuilder) -> Result<()> {
        for (address, word) in (self.offset..).zip(&mut self.words) {
            let (Some(next_state), Some((clock, edge))) = (&word.next_state, self.clock) else {
                word.state = builder.create_literal(&word.initial);
                continue;
            };
            let storage = Storage {
                clock: Some((clock, Clocking::Edge(edge))),
                ..Storage::default()
            };
            let outputs = storage.add(builder, next_state, &word.initial);
            builder
                .connect_bits(&word.state, &outputs)
                .map_err(|error| error.to_string())?;
            let name = format_compact!("{}[{address}]", self.name);
            builder.add_label(Net::new(name, &outputs));
        }
        Ok(())
    }

    /// Iterates over the current value of each word.
    pub fn iter_words(&self) -> impl Iterator<Item = &[Bit]> {
        self.words.iter().map(|word| word.state.as_slice())
    }

    /// Adds a `$memrd` cell, after the storage. Returns its data, which is `x` for an address outside the memory.
    pub fn add_read_port(&self, builder: &mut CircuitBuilder, port: &WordCell) -> Result<Signal> {
        if is_set(&port.cell.parameters, "CLK_ENABLE") {
            return Err("a read port has a clock: run `memory_map` in Yosys".into());
        }
        let (address, first_address) = self.normalize_address(builder, port.any_port("ADDR")?);
        let (index_bits, high_bits) = split_address(&address, first_address + self.words.len());
        let data = self.select_word(builder, index_bits, -(first_address as i64));
        if high_bits.iter().all(|bit| *bit == Bit::ZERO) {
            return Ok(data);
        }
        let is_outside = Words(builder).reduce(Gate::Or, high_bits);
        let unknown = builder.create_dont_care(self.width);
        Ok(Words(builder).choose(is_outside, &unknown, &data))
    }

    /// Selects by `address` among the words from the index `first_index`, which may be negative.
    fn select_word(
        &self,
        builder: &mut CircuitBuilder,
        address: &[Bit],
        first_index: i64,
    ) -> Signal {
        let end_index = first_index + (1 << address.len());
        if end_index <= 0 || first_index >= self.words.len() as i64 {
            return builder.create_dont_care(self.width);
        }
        let Some((&select, low_bits)) = address.split_last() else {
            return self.words[first_index as usize].state.clone();
        };
        let mut select_half = |is_upper: bool| {
            let offset = i64::from(is_upper) << low_bits.len();
            self.select_word(builder, low_bits, first_index + offset)
        };
        if let Some(is_upper) = select.as_constant() {
            return select_half(is_upper);
        }
        let [lower, upper] = [false, true].map(select_half);
        if lower == upper {
            return lower;
        }
        Words(builder).choose(select, &upper, &lower)
    }

    /// Returns an unsigned address, and the value that it has for the first word.
    fn normalize_address(&self, builder: &mut CircuitBuilder, address: &[Bit]) -> (Signal, usize) {
        if let Ok(offset) = usize::try_from(self.offset) {
            return (address.into(), offset);
        }
        let offset = constant(self.offset, address.len());
        let index = Words(builder).arithmetic(Arithmetic::Subtract, address, &offset, Unsigned);
        (index, 0)
    }
}

/// Splits `address` into the bits that distinguish the values below `end`, and the higher bits.
fn split_address(address: &[Bit], end: usize) -> (&[Bit], &[Bit]) {
    let bit_count = end.next_power_of_two().ilog2() as usize;
    address.split_at(bit_count.min(MAX_ADDRESS_BITS).min(address.len()))
}

/// Returns each run of equal bits with its positions.
fn list_equal_runs(bits: &[Bit]) -> Vec<(Bit, Range<usize>)> {
    let mut runs = Vec::new();
    let mut start = 0;
    for run in bits.chunk_by(Bit::eq) {
        runs.push((run[0], start..start + run.len()));
        start += run.len();
    }
    runs
}

fn create_and(builder: &mut CircuitBuilder, first: Bit, second: Bit) -> Bit {
    match (first, second) {
        (Bit::ONE, other) | (other, Bit::ONE) => other,
        _ => Words(builder).gate(Gate::And, &[&[first], &[second]])[0],
    }
}

/// Compares an address with constants. It halves the address recursively, so that words share their predecoders.
struct AddressDecoder {
    index_bits: Signal,
    /// Whether the address bits above `index_bits` are 0.
    is_in_range: Bit,
    /// The comparison of each range of `index_bits` with each value so far.
    comparisons: FxHashMap<(Range<usize>, usize), Bit>,
}

impl AddressDecoder {
    /// Creates a decoder for the values of `address` below `end`.
    fn new(builder: &mut CircuitBuilder, address: &[Bit], end: usize) -> Self {
        let (index_bits, high_bits) = split_address(address, end);
        let high_bits = resized(high_bits, high_bits.len().max(1), Unsigned);
        Self {
            index_bits: index_bits.into(),
            is_in_range: Words(builder).reduce(Gate::Nor, &high_bits),
            comparisons: FxHashMap::default(),
        }
    }

    fn decode_address(&mut self, builder: &mut CircuitBuilder, value: usize) -> Bit {
        if value >> self.index_bits.len() != 0 {
            return Bit::ZERO;
        }
        let is_equal = self.compare_bits(builder, 0..self.index_bits.len(), value);
        create_and(builder, is_equal, self.is_in_range)
    }

    fn compare_bits(
        &mut self,
        builder: &mut CircuitBuilder,
        bits: Range<usize>,
        value: usize,
    ) -> Bit {
        if let Some(bit) = self.comparisons.get(&(bits.clone(), value)) {
            return *bit;
        }
        let is_equal = match self.index_bits[bits.clone()] {
            [] => Bit::ONE,
            [bit] if value == 1 => bit,
            [bit] => Words(builder).not(bit),
            _ => {
                let low_count = bits.len() / 2;
                let middle = bits.start + low_count;
                let low = self.compare_bits(builder, bits.start..middle, value % (1 << low_count));
                let high = self.compare_bits(builder, middle..bits.end, value >> low_count);
                create_and(builder, low, high)
            }
        };
        self.comparisons.insert((bits, value), is_equal);
        is_equal
    }
}

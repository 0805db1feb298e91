//! Reads AIGER. The header says which form a file has, whatever its extension.

use compact_str::format_compact;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Encoding;
use crate::base::FormatError;
use crate::base::Name;
use crate::formats::nets::{PortBit, add_ports};
use crate::formats::{Notes, Request};
use crate::ir::{
    Bit, BlockType, Circuit, CircuitBuilder, CircuitError, Direction, Gate, MAX_GATES, MAX_WIDTH,
    Net, Register,
};

struct Header {
    encoding: Encoding,
    variables: u64,
    inputs: u64,
    latches: u64,
    outputs: u64,
    ands: u64,
    bad_states: u64,
}

pub fn read(bytes: &[u8], request: &Request, notes: &mut Notes) -> Result<Circuit, FormatError> {
    let mut file = Cursor {
        bytes,
        offset: 0,
        line: 0,
    };
    let header = file.header()?;
    if header.bad_states > 0 {
        notes.add("bad-state properties are read as outputs");
    }
    let mut reader = Reader {
        file,
        header,
        builder: CircuitBuilder::new(request.name),
        bits: FxHashMap::default(),
    };
    reader.circuit()
}

struct Cursor<'a> {
    bytes: &'a [u8],
    offset: usize,
    line: u32,
}

impl<'a> Cursor<'a> {
    fn next_line(&mut self) -> Option<&'a [u8]> {
        let line = self.bytes[self.offset..]
            .split_inclusive(|byte| *byte == b'\n')
            .next()?;
        self.offset += line.len();
        self.line += 1;
        Some(line.trim_ascii())
    }

    fn error(&self, cause: impl ToString) -> FormatError {
        FormatError::at(self.line.max(1), cause)
    }

    fn numbers_in(&self, line: &[u8]) -> Result<SmallVec<[u64; 3]>, FormatError> {
        let number = |word: &[u8]| {
            let word = String::from_utf8_lossy(word);
            word.parse()
                .map_err(|_| self.error(format!("expected a number, found `{:.20}`", word)))
        };
        line.split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty())
            .map(number)
            .collect()
    }

    /// The numbers on the next line, which defines `what`.
    fn numbers(
        &mut self,
        what: &str,
        least: usize,
        most: usize,
    ) -> Result<SmallVec<[u64; 3]>, FormatError> {
        let line = self
            .next_line()
            .ok_or_else(|| self.error(format!("the file ends early, before {what}")))?;
        let numbers = self.numbers_in(line)?;
        if !(least..=most).contains(&numbers.len()) {
            return Err(self.error(format!(
                "expected {what}, found a line of {} numbers",
                numbers.len()
            )));
        }
        Ok(numbers)
    }

    fn header(&mut self) -> Result<Header, FormatError> {
        let (encoding, counts) = match self.next_line().and_then(|line| line.split_at_checked(3)) {
            Some((b"aag", counts)) => (Encoding::Ascii, counts),
            Some((b"aig", counts)) => (Encoding::Binary, counts),
            _ => return Err(self.error("the header must start with `aag` or `aig`")),
        };
        let [variables, inputs, latches, outputs, ands, ref more @ ..] =
            self.numbers_in(counts)?[..]
        else {
            return Err(self.error("the header must give the five counts M I L O A"));
        };
        let mut unsupported = more.iter().skip(1).zip([
            "invariant constraints",
            "justice properties",
            "fairness constraints",
        ]);
        if let Some((_, what)) = unsupported.find(|(count, _)| **count > 0) {
            return Err(self.error(format!(
                "the header announces {what}, which are no part of a circuit"
            )));
        }
        let bad_states = more.first().copied().unwrap_or(0);
        let header = Header {
            encoding,
            variables,
            inputs,
            latches,
            outputs,
            ands,
            bad_states,
        };
        header
            .check(self.bytes.len() as u64)
            .map_err(|cause| self.error(cause))?;
        Ok(header)
    }

    fn delta(&mut self) -> Option<u64> {
        let mut value = 0_u64;
        for shift in (0..).step_by(7) {
            let byte = *self.bytes.get(self.offset)?;
            self.offset += 1;
            value = if shift < 56 {
                value | u64::from(byte & 0x7f) << shift
            } else {
                u64::MAX
            };
            if byte < 0x80 || shift >= 56 {
                break;
            }
        }
        Some(value)
    }
}

impl Header {
    /// Nothing is allocated for counts that the file is too short to bear out.
    fn check(&self, file_bytes: u64) -> Result<(), String> {
        let listed = [
            (self.ands, "ANDs"),
            (self.latches, "latches"),
            (self.outputs.max(self.bad_states), "outputs"),
        ];
        if let Some((count, what)) = listed.iter().find(|(count, _)| *count > file_bytes) {
            return Err(format!(
                "the header claims {count} {what}, which cannot fit in a file of {file_bytes} bytes"
            ));
        }
        if self.inputs > MAX_WIDTH as u64 {
            return Err(format!(
                "the header claims {} inputs, and the limit is {MAX_WIDTH}",
                self.inputs
            ));
        }
        let defined = self.inputs + self.latches + self.ands;
        if self.ands > MAX_GATES {
            Err(CircuitError::TooLarge.to_string())
        } else if self.variables < defined {
            Err(format!(
                "the header allows {} variables, but defines {defined}",
                self.variables
            ))
        } else {
            Ok(())
        }
    }
}

struct Reader<'a> {
    file: Cursor<'a>,
    header: Header,
    builder: CircuitBuilder,
    /// The bit of each literal seen so far. The ASCII form may number them with gaps of any size.
    bits: FxHashMap<u64, Bit>,
}

impl Reader<'_> {
    fn circuit(&mut self) -> Result<Circuit, FormatError> {
        let Header {
            inputs,
            latches,
            outputs,
            ands,
            bad_states,
            ..
        } = self.header;
        self.bits.reserve((2 * ands) as usize);
        self.bits.extend([(0, Bit::ZERO), (1, Bit::ONE)]);
        let inputs: Vec<Bit> = (0..inputs)
            .map(|index| self.input(index))
            .collect::<Result<_, _>>()?;
        let states: Vec<Bit> = (0..latches)
            .map(|index| self.latch(index))
            .collect::<Result<_, _>>()?;
        let outputs: Vec<Bit> = (0..outputs)
            .map(|_| self.output())
            .collect::<Result<_, _>>()?;
        let bad_states: Vec<Bit> = (0..bad_states)
            .map(|_| self.output())
            .collect::<Result<_, _>>()?;
        (0..ands).try_for_each(|index| self.and(index))?;

        let mut symbols = self.symbols();
        let mut named = |letter: u8, stem: &str, bits: Vec<Bit>| -> Vec<(Name, Bit)> {
            let digits = bits.len().saturating_sub(1).to_string().len();
            let mut name = |index| {
                symbols
                    .remove(&(letter, index))
                    .unwrap_or_else(|| format_compact!("{stem}{index:0digits$}"))
            };
            bits.into_iter()
                .enumerate()
                .map(|(index, bit)| (name(index), bit))
                .collect()
        };
        let port = |direction| {
            move |(name, bit)| PortBit {
                direction,
                name,
                bit,
                line: 0,
            }
        };
        let mut ports: Vec<PortBit> = named(b'i', "pi", inputs)
            .into_iter()
            .map(port(Direction::Input))
            .collect();
        let outputs = named(b'o', "po", outputs)
            .into_iter()
            .chain(named(b'b', "bad", bad_states));
        ports.extend(outputs.map(port(Direction::Output)));
        named(b'l', "lo", states)
            .into_iter()
            .for_each(|(name, bit)| self.builder.add_label(Net::new(name, &[bit])));
        add_ports(&mut self.builder, &ports)
            .map_err(|_| FormatError::new("an input's literal is defined twice"))?;
        self.finish()
    }

    fn finish(&mut self) -> Result<Circuit, FormatError> {
        let undefined = self
            .bits
            .iter()
            .filter(|(_, bit)| !self.builder.is_driven(**bit))
            .map(|(lit, _)| *lit)
            .min();
        let finished =
            std::mem::replace(&mut self.builder, CircuitBuilder::new("")).build_circuit();
        finished.map_err(|error| match (&error, undefined) {
            (CircuitError::NoDriver { .. }, Some(lit)) => FormatError {
                line: error.get_line(),
                cause: format!("literal {lit} is used but never defined"),
            },
            (CircuitError::Loop { .. }, _) => FormatError {
                line: error.get_line(),
                cause: "combinational loop".into(),
            },
            _ => error.into(),
        })
    }

    fn bit(&mut self, lit: u64) -> Result<Bit, FormatError> {
        if let Some(bit) = self.bits.get(&lit) {
            return Ok(*bit);
        }
        if lit / 2 > self.header.variables {
            return Err(self.file.error(format!(
                "literal {lit} is beyond the header's {} variables",
                self.header.variables
            )));
        }
        let bit = if lit % 2 == 1 {
            let plain = self.bit(lit - 1)?;
            self.builder
                .add_block(&BlockType::from_gate(Gate::Not, 1), &[plain])[0]
        } else {
            self.builder.create_wire()
        };
        self.bits.insert(lit, bit);
        Ok(bit)
    }

    fn variable(&mut self, lit: u64) -> Result<Bit, FormatError> {
        if lit < 2 || lit % 2 == 1 {
            return Err(self.file.error(format!(
                "literal {lit} cannot be defined: it is constant or inverted"
            )));
        }
        self.bit(lit)
    }

    fn define(&mut self, lit: u64, source: Bit) -> Result<(), FormatError> {
        let wire = self.variable(lit)?;
        self.builder
            .connect_bit(wire, source)
            .map_err(|_| self.file.error(format!("literal {lit} is defined twice")))
    }

    fn numbers(
        &mut self,
        what: &str,
        least: usize,
        most: usize,
    ) -> Result<SmallVec<[u64; 3]>, FormatError> {
        self.builder.set_line(self.file.line + 1);
        self.file.numbers(what, least, most)
    }

    fn input(&mut self, index: u64) -> Result<Bit, FormatError> {
        let lit = match self.header.encoding {
            Encoding::Ascii => self.numbers("an input", 1, 1)?[0],
            Encoding::Binary => 2 * (index + 1),
        };
        self.variable(lit)
    }

    fn output(&mut self) -> Result<Bit, FormatError> {
        let lit = self.numbers("an output", 1, 1)?[0];
        self.bit(lit)
    }

    fn latch(&mut self, index: u64) -> Result<Bit, FormatError> {
        let implied = (self.header.encoding == Encoding::Binary)
            .then_some(2 * (self.header.inputs + index + 1));
        let least = if implied.is_some() { 1 } else { 2 };
        let numbers: SmallVec<[u64; 3]> = implied
            .into_iter()
            .chain(self.numbers("a latch", least, least + 1)?)
            .collect();
        let initial = match numbers.get(2).copied().unwrap_or(0) {
            value @ (0 | 1) => Some(value == 1),
            own if own == numbers[0] => None,
            other => {
                return Err(self.file.error(format!(
                    "a latch resets to 0, 1 or its own literal, not {other}"
                )));
            }
        };
        let next = self.bit(numbers[1])?;
        let clock = self.builder.get_or_supply_clock();
        let state = self.builder.add_block(
            &BlockType::from_register(Register::new_delay([initial])),
            &[next, clock],
        )[0];
        self.define(numbers[0], state)?;
        Ok(state)
    }

    fn and(&mut self, index: u64) -> Result<(), FormatError> {
        let [lit, a, b] = match self.header.encoding {
            Encoding::Ascii => self
                .numbers("an AND", 3, 3)?
                .into_inner()
                .expect("three numbers"),
            Encoding::Binary => self.binary_and(index)?,
        };
        let fanins = [self.bit(a)?, self.bit(b)?];
        let output = self
            .builder
            .add_block(&BlockType::from_gate(Gate::And, 2), &fanins)[0];
        self.define(lit, output)
    }

    fn binary_and(&mut self, index: u64) -> Result<[u64; 3], FormatError> {
        let Header {
            inputs,
            latches,
            ands,
            ..
        } = self.header;
        let (number, mut lits) = (index + 1, [2 * (inputs + latches + index + 1); 3]);
        for side in [1, 2] {
            let delta = self.file.delta().ok_or_else(|| {
                let offset = self.file.offset;
                FormatError::new(format!(
                    "the file ends early, in AND {number} of {ands}, at byte offset {offset}"
                ))
            })?;
            lits[side] = lits[side - 1]
                .checked_sub(delta)
                .filter(|lit| *lit < lits[0])
                .ok_or_else(|| {
                    FormatError::new(format!(
                        "AND {number} (literal {}): delta {delta} is out of range",
                        lits[0]
                    ))
                })?;
        }
        Ok(lits)
    }

    /// The names by letter and index. They end at the first line that is no symbol, which starts the comment.
    fn symbols(&mut self) -> FxHashMap<(u8, usize), Name> {
        let symbol = |line: &[u8]| {
            let (letter, rest) = line
                .split_first()
                .filter(|(letter, _)| b"ilob".contains(letter))?;
            let rest = String::from_utf8_lossy(rest);
            let (index, name) = rest.split_once([' ', '\t'])?;
            Some(((*letter, index.parse().ok()?), name.trim_ascii().into()))
        };
        std::iter::from_fn(|| self.file.next_line())
            .filter(|line| !line.is_empty())
            .map_while(symbol)
            .collect()
    }
}

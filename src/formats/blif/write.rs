//! Writes flat BLIF: `.gate` for cells, `.latch` for registers and `.names` for other logic.

use std::fmt::{self, Write};

use itertools::Itertools;

use super::latch_cells::convert_cells_to_latches;
use super::parameters::write_parameter;
use crate::aig::truth_table::{MAX_VARIABLES, VARIABLE_TABLES};
use crate::base::FormatError;
use crate::base::Name;
use crate::formats::cover::table_of_gate;
use crate::formats::lower::{
    check_expressible, constants_used, find_unlisted_clock, lowered, without_enables,
};
use crate::formats::names::{BitNames, Namer, Spelling, with_only};
use crate::formats::{Context, Notes, WriteOptions};
use crate::ir::{
    Bit, BlackBox, Block, BlockType, Circuit, Clocking, Gate, Level, Net, Pin, Register, SopTable,
    WordOperator,
};
use crate::technology::CellLibrary;

const NAMES_PER_LINE: usize = 16;

/// A blank ends a name, `#` starts a comment, `=` binds a pin, and a last `\` joins two lines.
fn legal(name: &str) -> Name {
    let mut name = with_only(name, |c| {
        !c.is_whitespace() && !c.is_control() && !"#=".contains(c)
    });
    if name.ends_with('\\') {
        name.push('_');
    }
    name
}

pub fn write(
    circuit: &Circuit,
    context: &Context,
    options: &WriteOptions,
    notes: &mut Notes,
) -> Result<String, FormatError> {
    let circuit = circuit.flatten_hierarchy();
    check_expressible(&circuit, "BLIF", |kind| {
        matches!(kind, BlockType::Register(register) if register.reset.is_some())
            .then_some("the asynchronous reset of")
    })?;
    check_expressible(&circuit, "BLIF", |kind| {
        kind.as_three_state().map(|_| "the three-state element")
    })?;
    let circuit = without_enables(convert_cells_to_latches(circuit, &context.cells)?)?;
    let circuit = lowered(circuit, |kind| match *kind {
        BlockType::Gate {
            gate,
            inputs,
            width,
        } => width == 1 && (inputs <= MAX_VARIABLES || !matches!(gate, Gate::Xor | Gate::Xnor)),
        BlockType::Word { operator, width } => operator == WordOperator::Mux && width == 1,
        BlockType::Table(_)
        | BlockType::Cell(_)
        | BlockType::Register(_)
        | BlockType::BlackBox(_) => true,
        _ => false,
    })?;
    let mut namer = Namer::new(Spelling::exact(legal));
    let names = BitNames::new(&circuit, &mut namer);
    namer.report(notes);
    let covers = circuit
        .block_types()
        .iter()
        .map(|kind| covers(kind, options))
        .collect();
    Ok(Blif {
        circuit: &circuit,
        unlisted_clock: find_unlisted_clock(&circuit),
        names,
        covers,
        library: &context.cells,
    }
    .to_string())
}

/// The rows of each output of a block that is written as `.names`.
fn covers(kind: &BlockType, options: &WriteOptions) -> Vec<String> {
    let [a, b, select, ..] = VARIABLE_TABLES;
    match kind {
        BlockType::Gate { gate, inputs, .. } => vec![rows(&table_of_gate(*gate, *inputs))],
        BlockType::Word { .. } => vec![rows(&SopTable::from_truth_table(
            a & !select | b & select,
            3,
        ))],
        BlockType::Table(table) => vec![rows(table)],
        BlockType::Cell(cell) if options.plain => cell
            .outputs
            .iter()
            .map(|output| rows(&SopTable::from_truth_table(output.table, cell.inputs.len())))
            .collect(),
        _ => Vec::new(),
    }
}

fn rows(table: &SopTable) -> String {
    let gap = if table.inputs == 0 { "" } else { " " };
    let line = |row: &[Option<bool>], value: bool| {
        let plane: String = row
            .iter()
            .map(|wanted| wanted.map_or('-', |it| if it { '1' } else { '0' }))
            .collect();
        format!("{plane}{gap}{}\n", u8::from(value))
    };
    if table.rows.is_empty() {
        return line(&vec![None; table.inputs], !table.value);
    }
    table
        .rows
        .iter()
        .map(|row| line(row, table.value))
        .collect()
}

struct Blif<'a> {
    circuit: &'a Circuit,
    unlisted_clock: Option<Bit>,
    names: BitNames,
    covers: Vec<Vec<String>>,
    library: &'a CellLibrary,
}

impl fmt::Display for Blif<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { circuit, names, .. } = self;
        writeln!(f, ".model {}", legal(circuit.name()))?;
        list(
            f,
            ".inputs",
            circuit
                .iter_input_bits()
                .filter(|bit| Some(*bit) != self.unlisted_clock)
                .map(|bit| names.of(bit)),
        )?;
        list(f, ".outputs", names.outputs.iter().map(|(name, _)| name))?;
        for bit in constants_used(circuit) {
            writeln!(
                f,
                ".names {}{}",
                names.of(bit),
                if bit == Bit::ONE { "\n1" } else { "" }
            )?;
        }
        circuit
            .iter_blocks()
            .try_for_each(|block| self.block(f, block))?;
        names
            .copies()
            .try_for_each(|(name, bit)| writeln!(f, ".names {} {name}\n1 1", names.of(*bit)))?;
        writeln!(f, ".end")?;
        for black_box in circuit
            .block_types()
            .iter()
            .filter_map(BlockType::as_black_box)
            .filter(|black_box| !self.is_library_gate(black_box))
            .unique_by(|it| &it.name)
        {
            writeln!(f, "\n.model {}", legal(&black_box.name))?;
            list(f, ".inputs", pin_names(&black_box.inputs))?;
            list(f, ".outputs", pin_names(&black_box.outputs))?;
            writeln!(f, ".blackbox\n.end")?;
        }
        Ok(())
    }
}

impl Blif<'_> {
    fn is_library_gate(&self, black_box: &BlackBox) -> bool {
        self.library
            .find_complex_cell(&black_box.name)
            .is_some_and(|cell| cell.functions.is_some())
    }

    fn block(&self, f: &mut fmt::Formatter<'_>, block: Block) -> fmt::Result {
        let covers = &self.covers[block.type_index()];
        match block.block_type {
            BlockType::Register(register) => self.latches(f, block, register),
            BlockType::BlackBox(black_box) => self.black_box(f, block, black_box),
            BlockType::Cell(cell) if covers.is_empty() => {
                write!(f, ".gate {}", cell.name)?;
                self.bindings(
                    f,
                    block,
                    cell.inputs
                        .iter()
                        .chain(cell.outputs.iter().map(|output| &output.name)),
                )
            }
            _ => block
                .iter_outputs()
                .zip(covers)
                .try_for_each(|(output, rows)| {
                    f.write_str(".names")?;
                    for bit in block.inputs.iter().chain([&output]) {
                        f.write_char(' ')?;
                        f.write_str(self.names.of(*bit))?;
                    }
                    f.write_char('\n')?;
                    f.write_str(rows)
                }),
        }
    }

    fn bindings(
        &self,
        f: &mut fmt::Formatter<'_>,
        block: Block,
        pins: impl Iterator<Item = impl fmt::Display>,
    ) -> fmt::Result {
        let bits = block.inputs.iter().copied().chain(block.iter_outputs());
        pins.zip(bits)
            .try_for_each(|(pin, bit)| write!(f, " {pin}={}", self.names.of(bit)))?;
        f.write_char('\n')
    }

    fn latches(
        &self,
        f: &mut fmt::Formatter<'_>,
        block: Block,
        register: &Register,
    ) -> fmt::Result {
        let clock = register.get_clock(block.inputs);
        let kind = match register.clocking {
            Clocking::Edge(Level::High) => "re",
            Clocking::Edge(Level::Low) => "fe",
            Clocking::Latch(Level::High) => "ah",
            Clocking::Latch(Level::Low) => "al",
        };
        for ((data, state), initial) in block
            .inputs
            .iter()
            .zip(block.iter_outputs())
            .zip(&register.initial)
        {
            write!(
                f,
                ".latch {} {}",
                self.names.of(*data),
                self.names.of(state)
            )?;
            if Some(clock) != self.unlisted_clock {
                write!(f, " {kind} {}", self.names.of(clock))?;
            }
            writeln!(f, " {}", initial.map_or(2, u8::from))?;
        }
        Ok(())
    }

    fn black_box(
        &self,
        f: &mut fmt::Formatter<'_>,
        block: Block,
        black_box: &BlackBox,
    ) -> fmt::Result {
        let keyword = if self.is_library_gate(black_box) {
            ".gate"
        } else {
            ".subckt"
        };
        write!(f, "{keyword} {}", legal(&black_box.name))?;
        self.bindings(
            f,
            block,
            pin_names(&black_box.inputs).chain(pin_names(&black_box.outputs)),
        )?;
        writeln!(
            f,
            ".cname {}",
            legal(&self.circuit.get_instance_name(block))
        )?;
        for (name, literal) in &black_box.parameters {
            write_parameter(f, &legal(name), literal)?;
        }
        Ok(())
    }
}

fn pin_names(pins: &[Pin]) -> impl Iterator<Item = Name> {
    pins.iter().flat_map(|pin| {
        let net = Net::new(legal(&pin.name), &vec![Bit::ZERO; pin.width]);
        (0..pin.width).map(move |position| net.get_bit_name(position))
    })
}

fn list(
    f: &mut fmt::Formatter<'_>,
    keyword: &str,
    names: impl Iterator<Item = impl fmt::Display>,
) -> fmt::Result {
    f.write_str(keyword)?;
    for (count, name) in names.enumerate() {
        write!(
            f,
            "{} {name}",
            if count > 0 && count % NAMES_PER_LINE == 0 {
                " \\\n"
            } else {
                ""
            }
        )?;
    }
    f.write_char('\n')
}

//! Reads cell libraries in the genlib format of SIS and ABC.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::aig::truth_table::MAX_VARIABLES;
use crate::base::FormatError;
use crate::base::Name;
use crate::technology::{
    Cell, CellLibrary, CellOutput, CellPin, ComplexCell, FormulaParser, OutputFunction,
};

/// One `GATE` entry. A cell has one for each of its outputs.
struct Entry<'a> {
    line: u32,
    area: f64,
    output: &'a str,
    formula: &'a str,
    /// The delay from each pin, or from `*`, which stands for all.
    delays: Vec<(&'a str, f64)>,
}

pub fn read(text: &str, name: &str) -> Result<CellLibrary, FormatError> {
    let code = text
        .lines()
        .map(|line| line.split_once('#').map_or(line, |(code, _)| code))
        .join("\n");
    let mut words = Words {
        rest: &code,
        line: 1,
    };
    let mut gates: IndexMap<&str, Vec<Entry>> = IndexMap::new();
    let mut latch_areas = Vec::new();
    while let Some(keyword) = words.next() {
        match keyword.to_ascii_uppercase().as_str() {
            "GATE" => gates
                .entry(words.word("a name")?.trim_matches('"'))
                .or_default()
                .push(words.entry()?),
            "LATCH" => latch_areas.push(words.word("a name").and_then(|_| words.entry())?.area),
            "SEQ" | "CONSTRAINT" => {
                (0..3).try_for_each(|_| words.word("more of the latch").map(drop))?
            }
            "CONTROL" => (0..7).try_for_each(|_| words.word("more of the latch").map(drop))?,
            _ => return Err(words.error(format!("expected GATE or LATCH, found `{keyword:.40}`"))),
        }
    }
    if gates.is_empty() {
        return Err(FormatError::new("the library has no gates"));
    }
    let mut library = CellLibrary {
        name: name.into(),
        buffers_ports: true,
        ..CellLibrary::default()
    };
    library.flip_flop_area = latch_areas
        .into_iter()
        .reduce(f64::min)
        .unwrap_or(CellLibrary::default_cmos().flip_flop_area);
    for (name, entries) in gates {
        let inputs = entries
            .iter()
            .flat_map(|entry| FormulaParser::iter_pin_names(entry.formula))
            .unique()
            .map(Name::new)
            .collect_vec();
        match inputs.len() {
            ..=MAX_VARIABLES => library.cells.push(Arc::new(cell(name, inputs, &entries)?)),
            _ => library
                .complex_cells
                .push(Arc::new(wide_cell(name, inputs, &entries)?)),
        }
    }
    Ok(library)
}

fn wide_cell(name: &str, inputs: Vec<Name>, entries: &[Entry]) -> Result<ComplexCell, FormatError> {
    let (outputs, functions) = entries
        .iter()
        .map(|entry| {
            (
                CellPin::new_scalar(entry.output),
                OutputFunction {
                    value: entry.formula.into(),
                    three_state: None,
                },
            )
        })
        .unzip();
    let cell = ComplexCell {
        name: name.into(),
        area: entries[0].area,
        inputs: inputs.into_iter().map(CellPin::new_scalar).collect(),
        outputs,
        functions: Some(functions),
        state: None,
    };
    let built = cell.validate_formulas();
    built
        .map(|_| cell)
        .map_err(|error| FormatError::at(entries[0].line, format!("gate `{name}`: {error}")))
}

fn cell(name: &str, inputs: Vec<Name>, entries: &[Entry]) -> Result<Cell, FormatError> {
    let output = |entry: &Entry| {
        let table = FormulaParser::parse_truth_table(entry.formula, &inputs);
        let table = table
            .map_err(|error| FormatError::at(entry.line, format!("gate `{name}`: {error}")))?;
        let delay = |pin: &Name| {
            entry
                .delays
                .iter()
                .find(|(it, _)| it == pin || *it == "*")
                .map_or(0.0, |it| it.1)
        };
        Ok(CellOutput {
            name: entry.output.into(),
            table,
            delays: inputs.iter().map(delay).collect(),
        })
    };
    let outputs = entries
        .iter()
        .unique_by(|entry| entry.output)
        .map(output)
        .collect::<Result<_, FormatError>>()?;
    Ok(Cell {
        name: name.into(),
        area: entries[0].area,
        inputs,
        outputs,
    })
}

#[derive(Clone, Copy)]
struct Words<'a> {
    rest: &'a str,
    line: u32,
}

impl<'a> Words<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        self.line += taken.matches('\n').count() as u32;
        taken
    }

    fn next(&mut self) -> Option<&'a str> {
        let start = self.rest.find(|c: char| !c.is_whitespace())?;
        self.take(start);
        Some(
            self.take(
                self.rest
                    .find(char::is_whitespace)
                    .unwrap_or(self.rest.len()),
            ),
        )
    }

    fn error(&self, cause: String) -> FormatError {
        FormatError::at(self.line, cause)
    }

    fn word(&mut self, what: &str) -> Result<&'a str, FormatError> {
        self.next()
            .ok_or_else(|| self.error(format!("the file ends where {what} should be")))
    }

    fn number(&mut self, what: &str) -> Result<f64, FormatError> {
        let word = self.word(what)?;
        let number = word
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite() && *number >= 0.0);
        number.ok_or_else(|| self.error(format!("expected {what}, found `{word:.40}`")))
    }

    fn entry(&mut self) -> Result<Entry<'a>, FormatError> {
        let (line, area) = (self.line, self.number("an area")?);
        let equation = self
            .rest
            .find(';')
            .and_then(|end| self.take(end + 1)[..end].split_once('='));
        let (output, formula) =
            equation.ok_or_else(|| FormatError::at(line, "expected `OUTPUT = FORMULA;`"))?;
        let mut delays = Vec::new();
        while { *self }
            .next()
            .is_some_and(|word| word.eq_ignore_ascii_case("PIN"))
        {
            self.next();
            let pin = self.word("a pin")?;
            self.word("a phase")?;
            let numbers: Vec<f64> = (0..6)
                .map(|_| self.number("a load or a delay"))
                .try_collect()?;
            delays.push((pin, numbers[2].max(numbers[4])));
        }
        Ok(Entry {
            line,
            area,
            output: output.trim(),
            formula,
            delays,
        })
    }
}

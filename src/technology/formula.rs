//! A recursive-descent parser for the Boolean formulas of genlib and Liberty cells.

use crate::aig::truth_table::VARIABLE_TABLES;
use crate::aig::{Aig, Lit};
use crate::base::Name;

/// The maximum depth of parentheses and negations, which bounds the parser's recursion.
const MAX_NESTING: usize = 100;
/// The number of characters of unparsed text that a syntax error quotes.
const ERROR_CONTEXT_LENGTH: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormulaError {
    #[error("unknown pin `{0}`")]
    UnknownPin(Name),
    #[error("cannot read the formula at `{0}`")]
    Syntax(String),
    #[error("more than {} inputs", VARIABLE_TABLES.len())]
    TooManyInputs,
}

/// Parses formulas such as `!(A*B+C)`. NOT has the highest precedence, then XOR, AND and OR. Juxtaposition means AND.
pub struct FormulaParser<'a> {
    remaining_text: &'a str,
    pins: &'a [Name],
    lits: &'a [Lit],
    aig: &'a mut Aig,
}

impl<'a> FormulaParser<'a> {
    /// The truth table of `text`, with `pins` as its variables in order.
    pub fn parse_truth_table(text: &'a str, pins: &'a [Name]) -> Result<u64, FormulaError> {
        if pins.len() > VARIABLE_TABLES.len() {
            return Err(FormulaError::TooManyInputs);
        }
        let mut aig = Aig::new();
        let lits = aig.add_inputs(pins.len());
        let output = FormulaParser::parse_into_aig(text, pins, &lits, &mut aig)?;
        Ok(output.get_word(&aig.simulate_words(&VARIABLE_TABLES)))
    }

    /// Builds the formula `text` in `aig`, where `lits[i]` is the literal of `pins[i]`. The pin count is not limited.
    pub fn parse_into_aig(
        text: &'a str,
        pins: &'a [Name],
        lits: &'a [Lit],
        aig: &'a mut Aig,
    ) -> Result<Lit, FormulaError> {
        let mut parser = Self {
            remaining_text: text.trim_start(),
            pins,
            lits,
            aig,
        };
        let lit = parser.parse_sum(0)?;
        if parser.remaining_text.is_empty() {
            Ok(lit)
        } else {
            Err(parser.make_syntax_error())
        }
    }

    /// The pin names in `text`, in order of occurrence and with duplicates.
    pub fn iter_pin_names(text: &str) -> impl Iterator<Item = &str> {
        text.split(|c| !is_name_char(c))
            .filter(|name| !["", "0", "1", "CONST0", "CONST1"].contains(name))
    }

    fn parse_sum(&mut self, depth: usize) -> Result<Lit, FormulaError> {
        let mut lit = self.parse_product(depth)?;
        while self.consume_if(&['+', '|']) {
            let term = self.parse_product(depth)?;
            lit = self.aig.create_or(lit, term);
        }
        Ok(lit)
    }

    fn parse_product(&mut self, depth: usize) -> Result<Lit, FormulaError> {
        let mut lit = self.parse_xor(depth)?;
        while self.consume_if(&['*', '&'])
            || self
                .remaining_text
                .starts_with(|c| is_name_char(c) || "(!".contains(c))
        {
            let term = self.parse_xor(depth)?;
            lit = self.aig.create_and(lit, term);
        }
        Ok(lit)
    }

    fn parse_xor(&mut self, depth: usize) -> Result<Lit, FormulaError> {
        let mut lit = self.parse_factor(depth)?;
        while self.consume_if(&['^']) {
            let term = self.parse_factor(depth)?;
            lit = self.aig.create_xor(lit, term);
        }
        Ok(lit)
    }

    fn parse_factor(&mut self, depth: usize) -> Result<Lit, FormulaError> {
        if depth > MAX_NESTING {
            return Err(self.make_syntax_error());
        }

        let mut lit = if self.consume_if(&['!']) {
            !self.parse_factor(depth + 1)?
        } else if self.consume_if(&['(']) {
            let inner = self.parse_sum(depth + 1)?;
            if !self.consume_if(&[')']) {
                return Err(self.make_syntax_error());
            }
            inner
        } else {
            self.parse_pin()?
        };
        while self.consume_if(&['\'']) {
            lit = !lit;
        }
        Ok(lit)
    }

    fn parse_pin(&mut self) -> Result<Lit, FormulaError> {
        let name_length = self
            .remaining_text
            .find(|c| !is_name_char(c))
            .unwrap_or(self.remaining_text.len());
        let (name, rest) = self.remaining_text.split_at(name_length);
        let lit = match name {
            "" => return Err(self.make_syntax_error()),
            "0" | "CONST0" => Lit::FALSE,
            "1" | "CONST1" => Lit::TRUE,
            _ => {
                let pin_index = self.pins.iter().position(|pin| pin == name);
                self.lits[pin_index.ok_or(FormulaError::UnknownPin(name.into()))?]
            }
        };
        self.remaining_text = rest.trim_start();
        Ok(lit)
    }

    fn consume_if(&mut self, symbols: &[char]) -> bool {
        let Some(rest) = self.remaining_text.strip_prefix(symbols) else {
            return false;
        };
        self.remaining_text = rest.trim_start();
        true
    }

    fn make_syntax_error(&self) -> FormulaError {
        FormulaError::Syntax(
            self.remaining_text
                .chars()
                .take(ERROR_CONTEXT_LENGTH)
                .collect(),
        )
    }
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || "_[].$".contains(c)
}

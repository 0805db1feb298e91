//! The text format of an AIG in a library file: the two fanin literals of each gate, a semicolon,
//! and the output literals. Literals are numbered as in AIGER and separated by spaces.

use itertools::Itertools;

use super::hinted_aig::HintedAig;
use crate::aig::{Aig, EditableAig, Lit};

pub(super) fn format_literals(lits: impl IntoIterator<Item = Lit>) -> String {
    lits.into_iter().map(|lit| lit.0).join(" ")
}

/// Formats `aig`, whose inputs must precede its gates.
pub(super) fn format_aig(aig: &Aig) -> String {
    let gates = format_literals(aig.iter_gates().flat_map(|(_, fanins)| fanins));
    let outputs = format_literals(aig.outputs.iter().copied());
    format!("{gates}; {outputs}")
}

/// Parses an AIG of `input_count` inputs from `aig_text`, and its mapping hints from the literal
/// list `cell_outputs_text`. Returns `None` if either text is malformed.
pub(super) fn parse_aig(
    aig_text: &str,
    cell_outputs_text: &str,
    input_count: usize,
) -> Option<HintedAig> {
    let parse_literal = |token: &str, node_map: &[Lit]| {
        let lit = Lit(token.parse().ok()?);
        Some(*node_map.get(lit.node().index())? ^ lit.is_inverted())
    };

    let (gates_text, outputs_text) = aig_text.split_once(';')?;
    let mut aig = Aig::new();
    let mut node_map = [vec![Lit::FALSE], aig.add_inputs(input_count)].concat();
    for (a_token, b_token) in gates_text.split_ascii_whitespace().tuples() {
        let a = parse_literal(a_token, &node_map)?;
        let b = parse_literal(b_token, &node_map)?;
        node_map.push(aig.create_and(a, b));
    }

    let parse_literals = |text: &str| {
        text.split_ascii_whitespace()
            .map(|token| parse_literal(token, &node_map))
            .collect::<Option<Vec<_>>>()
    };
    aig.outputs = parse_literals(outputs_text)?;
    let cell_outputs = parse_literals(cell_outputs_text)?;
    HintedAig::from_editable(&EditableAig::from_aig(&aig), &cell_outputs)
}

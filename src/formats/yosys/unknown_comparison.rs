//! Gives a comparison with `x` or `z` the value that it has in a simulation in which all signals are 0 or 1.
//!
//! No signal is identical to such a digit, and a condition that Verilog evaluates to `x` is false.

use super::netlist::{Cell, Value, is_set};

const RELATIONS: [&str; 6] = ["$eq", "$ne", "$lt", "$le", "$gt", "$ge"];

/// Returns a cell without `x` and `z` that replaces `cell`, if that is a comparison with such a digit.
pub(super) fn resolve_unknown_comparison(cell: &Cell) -> Option<Cell> {
    let is_identity = matches!(cell.kind.as_str(), "$eqx" | "$nex");
    if !is_identity && !RELATIONS.contains(&cell.kind.as_str()) {
        return None;
    }
    let is_unknown = |bit: &Value| matches!(bit, Value::Text(text) if text == "x" || text == "z");
    let (a, b) = (cell.connections.get("A")?, cell.connections.get("B")?);
    if !a.iter().chain(b).any(is_unknown) {
        return None;
    }

    let [zero, one] = ["0", "1"].map(|digit| Value::Text(digit.into()));
    let is_signed = is_set(&cell.parameters, "A_SIGNED") && is_set(&cell.parameters, "B_SIGNED");
    let get_bit = |word: &[Value], position: usize| {
        let extension = word.last().filter(|_| is_signed).unwrap_or(&zero);
        word.get(position).unwrap_or(extension).clone()
    };
    let (unknown_columns, mut columns): (Vec<_>, Vec<_>) = (0..a.len().max(b.len()))
        .map(|position| (get_bit(a, position), get_bit(b, position)))
        .partition(|(a_bit, b_bit)| is_unknown(a_bit) || is_unknown(b_bit));

    let are_digits_identical = unknown_columns.iter().all(|(a_bit, b_bit)| a_bit == b_bit);
    let mut cell_type = cell.kind.clone();
    // `!=` is true if the known bits differ, and otherwise `x`.
    if cell_type == "$ne" || is_identity && are_digits_identical {
        columns.push((zero.clone(), zero));
    } else {
        columns = vec![(zero, one)];
        if !is_identity {
            cell_type = "$eq".into();
        }
    }
    let (a, b) = columns.into_iter().unzip();
    let result = cell.connections.get("Y")?.clone();
    Some(Cell {
        kind: cell_type,
        connections: [("A".into(), a), ("B".into(), b), ("Y".into(), result)].into(),
        ..Cell::default()
    })
}

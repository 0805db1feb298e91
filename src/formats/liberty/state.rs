//! Reads the `ff`, `latch` or `statetable` group of a sequential cell.

use itertools::Itertools;

use super::groups::Group;
use crate::aig::truth_table::{MAX_VARIABLES, VARIABLE_TABLES, compute_cofactors, compute_isop};
use crate::base::Name;
use crate::technology::CellState;

/// The groups that give a cell state.
pub(super) const STATE_KEYWORDS: [&str; 5] = ["ff", "latch", "statetable", "ff_bank", "latch_bank"];

/// Returns the behavior that `group` gives `cell`, or `None` if one register cannot model it.
pub(super) fn read_state(group: &Group, cell: &Group) -> Option<CellState> {
    let (is_latch, [data, clock, second_clock]) = match group.keyword {
        "ff" => (false, ["next_state", "clocked_on", "clocked_on_also"]),
        "latch" => (true, ["data_in", "enable", "enable_also"]),
        "statetable" => return read_state_table(group, cell),
        _ => return None,
    };
    if group.find_member(second_clock).is_some() {
        return None;
    }

    // A set-reset latch has neither data nor a clock.
    let [data, clock] = match (group.get_formula(data), group.get_formula(clock)) {
        (Some(data), Some(clock)) => [data, clock],
        (None, None) if is_latch => ["0".into(), "0".into()],
        _ => return None,
    };
    let [clear, preset] =
        ["clear", "preset"].map(|attribute| group.get_formula(attribute).unwrap_or("0".into()));
    let read_conflict_value = |attribute| {
        [("L", false), ("H", true)]
            .into_iter()
            .find_map(|(letter, value)| group.has_keyword(attribute, letter).then_some(value))
    };
    Some(CellState {
        names: [0, 1]
            .map(|index| Name::new(group.values.get(index).map_or("", |name| name.trim()))),
        is_latch,
        data,
        clock,
        clear,
        preset,
        conflict_values: ["clear_preset_var1", "clear_preset_var2"].map(read_conflict_value),
    })
}

/// Reads a table with one internal node and no edges, as clock gates have, as a latch.
fn read_state_table(group: &Group, cell: &Group) -> Option<CellState> {
    let [inputs, nodes] = group.values[..] else {
        return None;
    };
    let inputs = inputs.split_whitespace().collect_vec();
    let node = nodes.split_whitespace().exactly_one().ok()?;
    if inputs.len() > MAX_VARIABLES
        || cell
            .iter_members("pin")
            .any(|pin| pin.find_member("input_map").is_some())
    {
        return None;
    }

    // The input patterns that some row matches, those that load a value, and those that load 1. The first match counts.
    let (mut matched, mut clock, mut data) = (0, 0, 0);
    let table = group.get_formula("table")?;
    for row in table.split(',').filter(|row| !row.trim().is_empty()) {
        let (levels, current, next) = row.split(':').map(str::trim).collect_tuple()?;
        let levels = levels.split_whitespace().collect_vec();
        if levels.len() != inputs.len() || current != "-" {
            return None;
        }
        // A row with `L/H` or `H/L` stands for two rows.
        for variant in 0..2 {
            let select_variant = |entry: &'_ str| {
                entry
                    .split('/')
                    .cycle()
                    .nth(variant)
                    .map(str::to_ascii_uppercase)
            };
            let mut patterns = !matched;
            for (level, variable) in levels.iter().zip(VARIABLE_TABLES) {
                match select_variant(level)?.as_str() {
                    "H" => patterns &= variable,
                    "L" => patterns &= !variable,
                    "-" => {}
                    _ => return None,
                }
            }
            matched |= patterns;
            match select_variant(next)?.as_str() {
                "H" => (clock, data) = (clock | patterns, data | patterns),
                "L" => clock |= patterns,
                "N" => {}
                _ if patterns == 0 => {}
                _ => return None,
            }
        }
    }
    if matched != u64::MAX {
        return None;
    }
    // The data must not depend on a pin that is constant while the latch is open, or it would race with the clock.
    for variable in 0..inputs.len() {
        let (low_data, high_data) = compute_cofactors(data, variable);
        match compute_cofactors(clock, variable) {
            (_, 0) => data = low_data,
            (0, _) => data = high_data,
            _ => {}
        }
    }

    let is_node_pin = |pin: &&Group| {
        pin.has_keyword("direction", "internal") && pin.has_keyword("internal_node", node)
    };
    let state_name = cell
        .iter_members("pin")
        .find(is_node_pin)
        .map_or(node, Group::name);
    let is_declared = |input: &&str| {
        cell.iter_members("pin")
            .any(|pin| pin.values.contains(input))
    };
    let has_one_name = state_name == node
        || cell
            .iter_members("pin")
            .filter(|pin| pin.find_member("internal_node").is_some())
            .count()
            == 1;
    (has_one_name && inputs.iter().all(is_declared)).then(|| CellState {
        names: [state_name.into(), Name::default()],
        is_latch: true,
        data: format_formula(data, &inputs),
        clock: format_formula(clock, &inputs),
        clear: "0".into(),
        preset: "0".into(),
        conflict_values: [None; 2],
    })
}

/// Formats the truth table `table` over `pins` as a sum of products.
fn format_formula(table: u64, pins: &[&str]) -> String {
    let mut formula = String::from("0");
    for cube in compute_isop(table) {
        formula.push_str(" + 1");
        for (variable, pin) in pins.iter().enumerate() {
            if cube.positive >> variable & 1 == 1 {
                formula.push_str(&format!("*{pin}"));
            } else if cube.negative >> variable & 1 == 1 {
                formula.push_str(&format!("*!{pin}"));
            }
        }
    }
    formula
}

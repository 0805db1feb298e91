//! Orders the cells of a module so that the reader knows each operand before it builds an operator.

use rustc_hash::FxHashMap;

use super::netlist::{Cell, Module, Value};

/// Returns the indices of the cells of `module`, each after the combinational built-in cells that drive it unless they
/// form a cycle. An order that is already topological is preserved.
pub(super) fn sort_cells_topologically(module: &Module) -> Vec<usize> {
    let is_operator =
        |cell: &Cell| cell.kind.starts_with('$') && cell.connections.contains_key("Y");
    let mut drivers: FxHashMap<&Value, usize> = FxHashMap::default();
    for (index, cell) in module.cells.values().enumerate() {
        if is_operator(cell) {
            drivers.extend(cell.iter_output_bits().map(|bit| (bit, index)));
        }
    }

    let iter_bits = |index: usize| module.cells[index].connections.values().flatten();
    let mut is_visited = vec![false; module.cells.len()];
    let mut order = Vec::with_capacity(module.cells.len());
    // Each cell on the search path, with its unvisited bits.
    let mut path = Vec::new();
    for start in 0..module.cells.len() {
        if !std::mem::replace(&mut is_visited[start], true) {
            path.push((start, iter_bits(start)));
        }
        while let Some((index, bits)) = path.last_mut() {
            let mut fanins = bits.filter_map(|bit| drivers.get(bit).copied());
            match fanins.find(|fanin| !is_visited[*fanin]) {
                Some(fanin) => {
                    is_visited[fanin] = true;
                    path.push((fanin, iter_bits(fanin)));
                }
                None => {
                    order.push(*index);
                    path.pop();
                }
            }
        }
    }
    order
}

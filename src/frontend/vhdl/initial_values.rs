//! Decides what becomes of implicit initial values.
//!
//! An object whose declaration states no initial value starts at the leftmost value of its type. That is `'U'` for
//! `std_logic`, but a definite value for a `bit`, a `boolean`, an integer or an enumeration.

use crate::formats::Notes;
use crate::technology::CellLibrary;

/// Whether registers keep their implicit initial values. They do not with the flip-flops of a real library, which cannot
/// start at a value: only a value that the designer has stated is then a requirement.
pub fn keeps_implicit_initial_values(cells: &CellLibrary, notes: &mut Notes) -> bool {
    let is_kept = cells.storage_cells.is_empty();
    if !is_kept {
        notes.add("a register that states no initial value may start at any value, not only the leftmost of its type");
    }
    is_kept
}

//! Recognizes shifters and rotators in steering logic: sequences of outputs in which each output, at one shift amount,
//! equals the previous output at the amount that is one smaller.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::multiplexers::MuxGroup;
use super::search::{BlockRecognizer, MIN_WORD_WIDTH};
use crate::aig::Lit;

const SHIFTER_EVIDENCE: &str =
    "Each output copies what its neighbor does when the amount is one less";

/// The index of a row of a [`MuxGroup`], and whether the row is complemented.
type PhasedRow = (usize, bool);

/// Rows of a [`MuxGroup`] that are consecutive output bits of a shifter.
struct ShiftSequence {
    /// Polarities are relative to the first row.
    rows: Vec<PhasedRow>,
    /// Whether the first row follows the last, as in a rotator.
    is_cyclic: bool,
}

impl MuxGroup {
    /// Returns the cofactor of a row's table in which select `select_index` has `value`. It is complemented if its
    /// first entry would be, and the second result says so.
    fn compute_cofactor(
        &self,
        row_index: usize,
        select_index: usize,
        value: usize,
    ) -> (Vec<Lit>, bool) {
        let entries = self.rows[row_index]
            .table
            .iter()
            .enumerate()
            .filter(|(assignment, _)| assignment >> select_index & 1 == value)
            .map(|(_, entry)| *entry);
        let is_inverted = entries
            .clone()
            .next()
            .is_some_and(|entry| entry.is_inverted());
        (
            entries.map(|entry| entry ^ is_inverted).collect(),
            is_inverted,
        )
    }

    /// Returns the successor of each row: a row whose positive cofactor on `select_index` is its negative cofactor.
    fn find_row_successors(&self, select_index: usize) -> Vec<Option<PhasedRow>> {
        let mut rows_by_positive_cofactor = FxHashMap::default();
        for row_index in 0..self.rows.len() {
            let (cofactor, is_inverted) = self.compute_cofactor(row_index, select_index, 1);
            rows_by_positive_cofactor.insert(cofactor, (row_index, is_inverted));
        }

        let find_successor = |row_index: usize| {
            let (cofactor, is_inverted) = self.compute_cofactor(row_index, select_index, 0);
            if cofactor.iter().all(|entry| entry.is_constant()) {
                return None;
            }
            let &(successor_index, is_successor_inverted) =
                rows_by_positive_cofactor.get(&cofactor)?;
            Some((successor_index, is_inverted != is_successor_inverted))
        };
        (0..self.rows.len()).map(find_successor).collect()
    }

    /// Returns the sequences of rows that select `select_index` shifts by one position.
    fn find_shift_sequences(&self, select_index: usize) -> Vec<ShiftSequence> {
        let successors = self.find_row_successors(select_index);
        let rows_with_predecessor: FxHashSet<usize> = successors
            .iter()
            .flatten()
            .map(|(row_index, _)| *row_index)
            .collect();
        let get_successor = |(row_index, is_inverted): PhasedRow| {
            successors[row_index]
                .map(|(successor_index, flips_phase)| (successor_index, is_inverted ^ flips_phase))
        };

        // Rows without a predecessor start sequences first, so that only cycles remain afterward.
        let mut is_visited = vec![false; self.rows.len()];
        let mut sequences = Vec::new();
        for start_index in
            (0..self.rows.len()).sorted_by_key(|index| rows_with_predecessor.contains(index))
        {
            let first_row = (start_index, false);
            let mut rows = Vec::new();
            let mut next_row = Some(first_row);
            while let Some(row @ (row_index, _)) = next_row
                && !is_visited[row_index]
            {
                is_visited[row_index] = true;
                rows.push(row);
                next_row = get_successor(row);
            }
            if rows.len() >= MIN_WORD_WIDTH {
                sequences.push(ShiftSequence {
                    rows,
                    is_cyclic: next_row == Some(first_row),
                });
            }
        }
        sequences
    }

    /// Returns the literal that `row` equals under `assignment` of the selects.
    fn get_entry(&self, (row_index, is_inverted): PhasedRow, assignment: usize) -> Lit {
        self.rows[row_index].table[assignment] ^ is_inverted
    }

    fn iter_entries(&self, rows: &[PhasedRow], assignment: usize) -> impl Iterator<Item = Lit> {
        rows.iter().map(move |row| self.get_entry(*row, assignment))
    }
}

impl BlockRecognizer<'_> {
    /// Takes the select with the longest shift sequence as the least significant bit of the shift amount, and adds a
    /// shifter for each of its sequences.
    pub(super) fn recognize_shifters(&mut self, group: &MuxGroup) {
        let uncovered_count = group
            .rows
            .iter()
            .filter(|row| self.is_uncovered(row.output.node()))
            .count();
        let entry_count = group.rows.len() << group.selects.len();
        if group.selects.len() < 2
            || uncovered_count < MIN_WORD_WIDTH
            || !self.consume_budget(2 * entry_count)
        {
            return;
        }

        let best_select = (0..group.selects.len())
            .map(|select_index| (select_index, group.find_shift_sequences(select_index)))
            .max_by_key(|(_, sequences)| {
                sequences.iter().map(|sequence| sequence.rows.len()).max()
            });
        if let Some((lsb_select, sequences)) = best_select {
            for sequence in sequences {
                self.recognize_shifter(group, lsb_select, sequence);
            }
        }
    }

    /// Returns the assignment of the selects that shifts by zero: the one that passes the most distinct data bits.
    /// A rotator passes all bits at any amount, so its selects are assumed to be 0 in their preferred polarities.
    fn find_zero_shift_assignment(
        &self,
        group: &MuxGroup,
        sequence: &ShiftSequence,
    ) -> Option<usize> {
        let preferred_zero: usize = group
            .selects
            .iter()
            .positions(|select| self.word_layout.get_preferred_literal(select.node()) != *select)
            .map(|position| 1 << position)
            .sum();
        if sequence.is_cyclic {
            return Some(preferred_zero);
        }

        let count_data_bits = |assignment: &usize| {
            group
                .iter_entries(&sequence.rows, *assignment)
                .filter(|lit| !lit.is_constant())
                .unique()
                .count()
        };
        // `preferred_zero` comes last, so that it wins a tie.
        (0..1 << group.selects.len())
            .rev()
            .map(|assignment| assignment ^ preferred_zero)
            .max_by_key(count_data_bits)
    }

    /// Derives the data, amount and fill of a shifter from `sequence`, which select `lsb_select` shifts by one.
    fn recognize_shifter(
        &mut self,
        group: &MuxGroup,
        lsb_select: usize,
        sequence: ShiftSequence,
    ) -> Option<usize> {
        let mut zero_assignment = self.find_zero_shift_assignment(group, &sequence)?;
        let ShiftSequence {
            mut rows,
            is_cyclic,
        } = sequence;
        if zero_assignment >> lsb_select & 1 == 1 {
            rows.reverse();
        }

        // The weight of a select in the amount is the distance by which it moves the first data bit.
        let mut weighted_selects = Vec::new();
        for select_index in 0..group.selects.len() {
            let first_bit = group.get_entry(rows[0], zero_assignment);
            let toggled_assignment = zero_assignment ^ (1 << select_index);
            let mut distance = group
                .iter_entries(&rows, toggled_assignment)
                .position(|lit| lit == first_bit)
                .unwrap_or(usize::MAX);
            if is_cyclic && !distance.is_power_of_two() {
                // The select rotates in the opposite direction, so its assumed polarity was wrong.
                zero_assignment = toggled_assignment;
                distance = rows.len().checked_sub(distance)?;
            }
            weighted_selects.push((distance, select_index));
        }
        let amount = weighted_selects
            .into_iter()
            .sorted()
            .map(|(_, index)| group.selects[index] ^ (zero_assignment >> index & 1 == 1))
            .collect_vec();

        let data = group.iter_entries(&rows, zero_assignment).collect_vec();
        let outputs = rows
            .iter()
            .map(|(row_index, is_inverted)| group.rows[*row_index].output ^ *is_inverted)
            .collect_vec();
        let fill = group.get_entry(rows[0], zero_assignment ^ (1 << lsb_select));

        // A tie between the two polarities is broken in favor of filling with 0.
        let polarity_score = 2 * self.word_layout.score_polarity(data.iter().chain(&outputs))
            - isize::from(fill == Lit::TRUE);
        let is_inverted = polarity_score < 0;
        let [data, outputs] =
            [data, outputs].map(|word| word.into_iter().map(|lit| lit ^ is_inverted).collect_vec());
        let fill = if is_cyclic {
            None
        } else {
            Some(fill ^ is_inverted)
        };
        self.try_add_shifter(data, outputs, &amount, fill)
    }

    /// Adds a shifter, or a rotator if `fill` is `None`. `data` and `outputs` are ordered so that bits move toward
    /// higher indices; the block shifts right if that order is mostly the reverse of the word layout's.
    fn try_add_shifter(
        &mut self,
        mut data: Vec<Lit>,
        mut outputs: Vec<Lit>,
        amount: &[Lit],
        fill: Option<Lit>,
    ) -> Option<usize> {
        let get_order_key = |lit: &Lit| self.word_layout.get_bit_order_key(*lit);
        let descent_count = data
            .iter()
            .tuple_windows()
            .filter(|(a, b)| get_order_key(a) > get_order_key(b))
            .count();
        let is_right_shift = 2 * descent_count > data.len();
        let type_name = match fill {
            None if is_right_shift => "RotateRight",
            None => "RotateLeft",
            Some(Lit::FALSE) if is_right_shift => "ShiftRight",
            Some(Lit::FALSE) => "ShiftLeft",
            Some(sign) if is_right_shift && !sign.is_constant() => "ShiftRightSigned",
            Some(_) => "Shifter",
        };

        if is_right_shift && type_name != "Shifter" {
            data.reverse();
            outputs.reverse();
        }
        if fill.is_none() {
            // A cyclic sequence starts at an arbitrary bit.
            let lsb_index = data
                .iter()
                .position_min_by_key(|lit| get_order_key(lit))
                .unwrap_or(0);
            data.rotate_left(lsb_index);
            outputs.rotate_left(lsb_index);
        }
        // The top output of an arithmetic shift is a wire from the sign bit, so the sequence may lack that position.
        if type_name == "ShiftRightSigned"
            && let Some(sign) = fill
            && data.last() != Some(&sign)
        {
            data.push(sign);
        }

        let claim = if type_name == "Shifter" {
            self.create_claim(type_name, &[&data, amount, fill.as_slice()], &[])
        } else {
            self.create_claim(type_name, &[&data, amount], &[])
        };
        let candidate_index = self.try_add_with_outputs(claim, &outputs, SHIFTER_EVIDENCE)?;
        for word in [&data[..], &outputs, amount] {
            self.word_layout.add_ordered_word(word);
        }
        Some(candidate_index)
    }
}

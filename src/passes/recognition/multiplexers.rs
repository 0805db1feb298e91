//! Recognizes steering logic: nets that equal a constant or a data input under each assignment of some selects.
//!
//! Each such net is represented by a multi-terminal BDD over the selects, with data literals as its leaves. The test
//! is functional, so it covers multiplexer trees, AND-OR gates with decoded selects, and mixtures of the two.

use std::cmp::Reverse;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::search::{BlockRecognizer, MIN_WORD_WIDTH};
use crate::aig::{Lit, Node, ShapeFunction};
use crate::solver::{Bdd, BddManager};

/// The most selects of one net. Its table of data inputs is exponential in this limit.
const MAX_SELECTS: usize = 11;
/// The most levels of cascaded multiplexers and shifters that are recognized.
const MAX_ROUNDS: usize = 6;
/// The most literals per fanin of a gate that are searched for a select.
const MAX_PRODUCT_LITERALS: usize = 12;
/// The most table entries of one group, which bounds its memory.
const MAX_TABLE_ENTRIES: usize = 1 << 24;
/// A `Select` must cover at least this percentage of a lower bound on the gates of separate multiplexers. With fewer,
/// the outputs share multiplexers, and a `Select` would misrepresent the structure.
const MIN_SELECT_GATE_PERCENT: usize = 90;

const MULTIPLEXER_EVIDENCE: &str = "For each setting of the same controls, each bit copies one net";

/// The sorted node indices of some selects, which are also their BDD variable ranks.
type SelectSet = SmallVec<[u32; 4]>;

/// One output of steering logic.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MuxRow {
    pub output: Lit,
    /// The literal that `output` equals under each assignment of the selects. Select `i` is bit `i` of the index.
    pub table: Vec<Lit>,
}

/// Outputs of steering logic that have the same selects.
pub(super) struct MuxGroup {
    pub selects: Vec<Lit>,
    pub rows: Vec<MuxRow>,
}

/// The BDDs of the steering gates of a graph.
struct SteeringLogic {
    bdd_manager: BddManager,
    select_sets: IndexSet<SelectSet, FxBuildHasher>,
    /// For each node that is a steering gate, its BDD and the index of its selects in `select_sets`.
    functions: Vec<Option<(Bdd, usize)>>,
}

impl MuxRow {
    /// The number of distinct non-constant nodes in `table`.
    fn data_input_count(&self) -> usize {
        self.table
            .iter()
            .filter(|lit| !lit.is_constant())
            .map(|lit| lit.node())
            .unique()
            .count()
    }
}

impl BlockRecognizer<'_> {
    /// Finds shifters and multiplexers in rounds, each of which takes the previous round's outputs as data inputs.
    /// Finally groups the remaining two-input multiplexers by their select.
    pub(super) fn find_multiplexers(&mut self) {
        for _ in 0..MAX_ROUNDS {
            let previous_count = self.candidates.len();
            let groups = self.find_mux_groups();
            for group in &groups {
                self.recognize_shifters(group);
            }
            if self.candidates.len() == previous_count {
                for group in &groups {
                    self.recognize_multiplexers(group);
                }
            }
            if self.candidates.len() == previous_count {
                break;
            }
        }

        let rows_by_select = self
            .graph
            .shapes
            .iter_shapes(ShapeFunction::Mux)
            .filter(|mux| self.is_uncovered(mux.output.node()))
            .map(|mux| {
                (
                    mux.inputs[2],
                    MuxRow {
                        output: mux.output,
                        table: mux.inputs[..2].to_vec(),
                    },
                )
            })
            .into_group_map();
        for (select, rows) in rows_by_select.into_iter().sorted() {
            self.recognize_multiplexers(&MuxGroup {
                selects: vec![select],
                rows,
            });
        }
    }

    /// Marks the likely selects: the nodes that occur in opposite polarities in the product terms of several ORs.
    fn mark_select_nodes(&self, gates: &[(Node, [Lit; 2])]) -> Vec<bool> {
        let mut vote_counts = vec![0; self.original_node_count];
        let mut a_literals = Vec::new();
        let mut b_literals = Vec::new();
        for &(node, [a, b]) in gates {
            if self.get_uncovered_fanins(a.node()).is_none()
                || self.get_uncovered_fanins(b.node()).is_none()
            {
                continue;
            }
            self.collect_product_literals(a, &mut a_literals);
            self.collect_product_literals(b, &mut b_literals);
            let mut opposed_literals = a_literals
                .iter()
                .filter(|lit| b_literals.contains(&!**lit))
                .peekable();
            if opposed_literals.peek().is_some() && self.get_xor_inputs(node.to_lit()).is_none() {
                for lit in opposed_literals {
                    vote_counts[lit.node().index()] += 1;
                }
            }
        }
        let mut is_select = vote_counts
            .into_iter()
            .map(|count| count >= MIN_WORD_WIDTH)
            .collect_vec();

        // Near the root of a narrow tree, too few multiplexers share a select to reach the vote threshold. Accept the
        // select of a multiplexer whose data inputs are both multiplexers on one accepted select.
        let find_select_node =
            |lit: Lit| self.get_mux_inputs(lit).map(|[.., select]| select.node());
        for mux in self.graph.shapes.iter_shapes(ShapeFunction::Mux) {
            let [a, b, select] = mux.inputs;
            if let Some(fanin_select) = find_select_node(a)
                && find_select_node(b) == Some(fanin_select)
                && is_select[fanin_select.index()]
            {
                is_select[select.node().index()] = true;
            }
        }
        is_select
    }

    /// Reads `!root` as a sum of products of uncovered gates, and fills `literals` with the factors of its products.
    fn collect_product_literals(&self, root: Lit, literals: &mut Vec<Lit>) {
        literals.clear();
        let mut stack: SmallVec<[(Lit, bool); 16]> = smallvec![(root, false)];
        while literals.len() < MAX_PRODUCT_LITERALS
            && let Some((lit, is_factor)) = stack.pop()
        {
            if is_factor {
                literals.push(lit);
            }
            // The first complemented edge leads from the sum into a product, and the second one ends the product.
            let is_leaf = is_factor && lit.is_inverted();
            if !is_leaf && let Some(fanins) = self.get_uncovered_fanins(lit.node()) {
                stack.extend(fanins.map(|fanin| (fanin, is_factor || lit.is_inverted())));
            }
        }
    }

    /// Builds the BDD of each of `gates` that only steers data, in topological order.
    fn build_steering_logic(&mut self, gates: &[(Node, [Lit; 2])]) -> SteeringLogic {
        let is_select = self.mark_select_nodes(gates);
        let bdd_step_limit = self.remaining_steps / 8;
        let mut bdd_manager = BddManager::new(bdd_step_limit);
        let mut select_sets: IndexSet<SelectSet, FxBuildHasher> =
            [SelectSet::new()].into_iter().collect();
        let mut functions: Vec<Option<(Bdd, usize)>> = vec![None; self.original_node_count];

        for (node, fanins) in gates {
            let depends_on_select = |lit: &Lit| {
                is_select[lit.node().index()] || functions[lit.node().index()].is_some()
            };
            if !fanins.iter().any(depends_on_select) {
                continue;
            }

            let [(a_bdd, a_selects), (b_bdd, b_selects)] = fanins.map(|lit| {
                let fanin = lit.node();
                let (bdd, selects) = if is_select[fanin.index()] {
                    (bdd_manager.create_variable(fanin.0), smallvec![fanin.0])
                } else if let Some((bdd, set_index)) = functions[fanin.index()] {
                    (bdd, select_sets[set_index].clone())
                } else {
                    (bdd_manager.create_leaf(fanin), SelectSet::new())
                };
                (bdd ^ lit.is_inverted(), selects)
            });
            let selects: SelectSet = a_selects.into_iter().merge(b_selects).dedup().collect();
            if selects.len() <= MAX_SELECTS
                && let Some(bdd) = bdd_manager.create_and(a_bdd, b_bdd)
            {
                let (set_index, _) = select_sets.insert_full(selects);
                functions[node.index()] = Some((bdd, set_index));
            }
        }

        self.consume_budget(4 * (bdd_step_limit - bdd_manager.remaining_steps));
        SteeringLogic {
            bdd_manager,
            select_sets,
            functions,
        }
    }

    /// Returns the outputs of the uncovered steering logic, grouped by their selects, the most selects first.
    fn find_mux_groups(&mut self) -> Vec<MuxGroup> {
        let gates = self.list_uncovered_gates();
        if !self.consume_budget(24 * gates.len()) {
            return Vec::new();
        }
        let SteeringLogic {
            bdd_manager,
            select_sets,
            functions,
        } = self.build_steering_logic(&gates);

        // A steering gate is an output of its group if it is read by anything but a gate with the same selects.
        let mut outputs_by_set: FxHashMap<usize, Vec<(Node, Bdd)>> = FxHashMap::default();
        for &(node, _) in &gates {
            let Some((bdd, set_index)) = functions[node.index()] else {
                continue;
            };
            let is_external = |fanout: &Node| {
                functions[fanout.index()].is_none_or(|(_, fanout_set)| fanout_set != set_index)
            };
            if self.is_graph_output(node) || self.get_fanouts(node).iter().any(is_external) {
                outputs_by_set
                    .entry(set_index)
                    .or_default()
                    .push((node, bdd));
            }
        }

        let mut groups = Vec::new();
        let sorted_sets = outputs_by_set
            .into_iter()
            .sorted_by_key(|(set_index, _)| (Reverse(select_sets[*set_index].len()), *set_index));
        for (set_index, outputs) in sorted_sets {
            let ranks = &select_sets[set_index];
            let entry_count = outputs.len() << ranks.len();
            if entry_count > MAX_TABLE_ENTRIES.min(self.remaining_steps / 2)
                || !self.consume_budget(entry_count / 2)
            {
                continue;
            }

            let mut rows = Vec::new();
            for (node, bdd) in outputs {
                let mut table = Vec::with_capacity(1 << ranks.len());
                bdd_manager.collect_leaf_table(bdd, ranks, &mut table);
                if table.iter().any(|entry| !entry.is_constant()) {
                    rows.push(MuxRow {
                        output: node.to_lit(),
                        table,
                    });
                }
            }
            let selects = ranks.iter().map(|rank| Node(*rank).to_lit()).collect();
            groups.push(MuxGroup { selects, rows });
        }
        groups
    }

    /// Adds word multiplexers for the uncovered rows of `group` in which most table entries are distinct nodes.
    fn recognize_multiplexers(&mut self, group: &MuxGroup) {
        let word_count = 1 << group.selects.len();
        if word_count != 2 && !self.consume_budget(group.rows.len() * word_count) {
            return;
        }
        let rows = group
            .rows
            .iter()
            .filter(|row| {
                self.is_uncovered(row.output.node()) && 2 * row.data_input_count() > word_count
            })
            .collect_vec();
        if rows.len() * word_count < 2 * MIN_WORD_WIDTH {
            return;
        }

        // `address` is a permutation and negation of the selects, so each of its values maps to one table index.
        let address = self.word_layout.normalize_word(&group.selects);
        let get_table_index = |address_value: usize| {
            let is_set = |select: &Lit| {
                address.iter().enumerate().any(|(position, bit)| {
                    bit.node() == select.node()
                        && (address_value >> position & 1 == 1) != bit.is_inverted()
                })
            };
            group
                .selects
                .iter()
                .positions(is_set)
                .map(|position| 1 << position)
                .sum::<usize>()
        };
        let table_indices = (0..word_count).map(get_table_index).collect_vec();
        let normalize_row = |row: &MuxRow| {
            // The polarity of the output only breaks ties.
            let polarity_score = 2 * self.word_layout.score_polarity(&row.table)
                + self.word_layout.score_polarity(&[row.output]);
            let is_inverted = polarity_score < 0;
            MuxRow {
                output: row.output ^ is_inverted,
                table: table_indices
                    .iter()
                    .map(|index| row.table[*index] ^ is_inverted)
                    .collect(),
            }
        };
        let rows = rows.into_iter().map(normalize_row).collect_vec();

        // Only two-input multiplexers are split by the words that they read.
        for word_rows in
            self.split_into_words(rows, |row| if word_count == 2 { &row.table } else { &[] })
        {
            self.add_word_multiplexer(&word_rows, &address);
        }
    }

    /// Adds a `Mux` or a `Select` with one bit for each of `rows`, whose tables are indexed by the value of `address`.
    fn add_word_multiplexer(&mut self, rows: &[MuxRow], address: &[Lit]) -> Option<usize> {
        let word_count = 1 << address.len();
        let width = rows.len();
        let outputs = rows.iter().map(|row| row.output).collect_vec();
        let data = (0..word_count)
            .flat_map(|word_index| rows.iter().map(move |row| row.table[word_index]))
            .collect_vec();

        let (claim, used_word_count) = if word_count == 2 {
            let (a, b) = data.split_at(width);
            (self.create_claim("Mux", &[a, b, address], &[]), 2)
        } else {
            let min_gate_count: usize = rows.iter().map(|row| 2 * row.data_input_count() - 1).sum();
            let gates = self.collect_internal_gates(&[&data[..], address].concat(), &outputs);
            if 100 * gates.len() < MIN_SELECT_GATE_PERCENT * min_gate_count {
                return None;
            }
            // Trailing words that are constant 0 are implicit in a `Select`.
            let used_word_count = data
                .chunks(width)
                .rposition(|word| word.iter().any(|lit| *lit != Lit::FALSE))?
                + 1;
            let used_data = &data[..used_word_count * width];
            let parameters = [("count", used_word_count), ("width", width)];
            (
                self.create_claim("Select", &[used_data, address], &parameters),
                used_word_count,
            )
        };

        let candidate_index = self.try_add_with_outputs(claim, &outputs, MULTIPLEXER_EVIDENCE)?;
        self.mark_unordered(candidate_index, width, used_word_count);
        self.word_layout.add_unordered_word(&outputs);
        Some(candidate_index)
    }

    /// Partitions the bit slices in `rows` by the words that their data inputs belong to. Returns a single group if a
    /// part would be narrower than [`MIN_WORD_WIDTH`].
    pub(super) fn split_into_words<T: Clone>(
        &self,
        rows: Vec<T>,
        get_data_inputs: impl Fn(&T) -> &[Lit],
    ) -> Vec<Vec<T>> {
        let list_word_ids = |row: &T| {
            get_data_inputs(row)
                .iter()
                .map(|lit| self.word_layout.get_word_id(*lit))
                .collect_vec()
        };
        let rows_by_word_ids = rows.iter().cloned().into_group_map_by(list_word_ids);
        let parts = rows_by_word_ids
            .into_iter()
            .sorted_by(|a, b| a.0.cmp(&b.0))
            .map(|(_, part)| part)
            .collect_vec();
        if parts.iter().all(|part| part.len() >= MIN_WORD_WIDTH) {
            parts
        } else {
            vec![rows]
        }
    }
}

//! The index of small rules by Boolean function, for cut rewriting.
//!
//! Rule sides are stored as AIG structures and grouped by NPN class (equivalence under input negation, input
//! permutation and output negation), like the precomputed subgraphs of DAG-aware rewriting (Mishchenko, Chatterjee and
//! Brayton, 2006).

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::rule::RuleId;
use crate::aig::npn::{NegationOrder, NpnTransform, enumerate_npn_variants};
use crate::aig::truth_table::{VARIABLE_TABLES, depends_on};
use crate::aig::{Aig, Lit};
use crate::ir::Circuit;

/// Bounds the structures of one NPN class, since a class with many symmetries has hundreds of variants of each side.
const MAX_STRUCTURES: usize = 24;
/// Bounds the symmetric variants of one rule side, so that a single side cannot fill its class.
const MAX_STRUCTURES_PER_SIDE: usize = MAX_STRUCTURES / 2;

/// One side of a rule as AND gates. Node 0 is the constant, nodes 1 to 4 are the inputs, and `gates` follow.
#[derive(Clone, Debug)]
pub struct AigStructure {
    pub rule: RuleId,
    pub gates: Vec<[Lit; 2]>,
    pub output: Lit,
}

#[derive(Debug)]
struct NpnClass {
    /// Implementations of the representative function of the class.
    structures: Vec<AigStructure>,
    /// The transforms that map the representative to itself.
    symmetries: Vec<NpnTransform>,
    /// The distinct signatures in `signatures`, to detect duplicate structures.
    seen_signatures: FxHashSet<Vec<u64>>,
    /// The signature of every rule side in the class under each symmetry, with its rule.
    signatures: Vec<(Vec<u64>, RuleId)>,
}

/// The rules without parameters that have one output and at most four inputs.
#[derive(Debug)]
pub struct FunctionIndex {
    classes: Vec<NpnClass>,
    /// For each 16-bit truth table, the index of its class and the transform from the representative to that table.
    class_by_table: Vec<Option<(u8, NpnTransform)>>,
}

impl FunctionIndex {
    pub const MAX_INPUTS: usize = 4;

    /// Indexes single-output rule sides, each given with its rule and truth table. Each class keeps its
    /// `MAX_STRUCTURES` smallest structures.
    pub(super) fn from_sides(sides: &[(RuleId, Aig, u64)]) -> Self {
        let mut index = Self {
            classes: Vec::new(),
            class_by_table: vec![None; 1 << 16],
        };
        for (rule, aig, table) in sides {
            index.add_structure(*rule, aig, *table);
        }
        for class in &mut index.classes {
            class
                .structures
                .sort_by_key(|structure| structure.gates.len());
            class.structures.truncate(MAX_STRUCTURES);
        }
        index
    }

    /// The structures that implement the function `table` of `leaves`, the literals to connect to their inputs, and
    /// whether their outputs must be inverted.
    pub fn find_structures(
        &self,
        table: u64,
        leaves: [Lit; Self::MAX_INPUTS],
    ) -> Option<(&[AigStructure], [Lit; Self::MAX_INPUTS], bool)> {
        let (class_index, transform) = self.find_class(table)?;
        let inputs = std::array::from_fn(|input| transform.get_input_lit(input, &leaves));
        Some((
            &self.classes[class_index].structures,
            inputs,
            transform.is_output_inverted,
        ))
    }

    /// The rules that have a side with the same AIG node functions as `circuit`, up to an NPN transform.
    pub fn find_rules_by_structure(&self, circuit: &Circuit) -> Vec<RuleId> {
        if circuit.iter_input_bits().len() > Self::MAX_INPUTS
            || circuit.iter_output_bits().count() != 1
            || circuit.has_boundary()
        {
            return Vec::new();
        }
        let aig = circuit.bit_blast().aig.to_compacted();
        let Some((class_index, transform)) = self.find_class(compute_output_table(&aig)) else {
            return Vec::new();
        };

        let class = &self.classes[class_index];
        let expected =
            compute_signature(&build_representative(&aig, transform, class.symmetries[0]));
        class
            .signatures
            .iter()
            .filter(|(signature, _)| *signature == expected)
            .map(|(_, rule)| *rule)
            .collect()
    }

    /// The index of the class of `table`, and the transform from its representative to `table`.
    fn find_class(&self, table: u64) -> Option<(usize, NpnTransform)> {
        let (class_index, transform) = self.class_by_table[usize::from(table as u16)]?;
        Some((usize::from(class_index), transform))
    }

    /// Adds `aig` to the class of `table`, once for each symmetry that gives a new signature.
    fn add_structure(&mut self, rule: RuleId, aig: &Aig, table: u64) {
        if self.find_class(table).is_none() {
            self.add_class(table);
        }
        let (class_index, transform) = self
            .find_class(table)
            .expect("add_class registers its representative");
        let class = &mut self.classes[class_index];

        let structure_limit = class.structures.len() + MAX_STRUCTURES_PER_SIDE;
        let mut side_signatures = FxHashSet::default();
        for symmetry in &class.symmetries {
            let structure = build_representative(aig, transform, *symmetry);
            let signature = compute_signature(&structure);
            let is_new = class.seen_signatures.insert(signature.clone());
            if is_new && class.structures.len() < structure_limit {
                let gates = structure.iter_gates().map(|(_, fanins)| fanins).collect();
                class.structures.push(AigStructure {
                    rule,
                    gates,
                    output: structure.outputs[0],
                });
            }
            if side_signatures.insert(signature.clone()) {
                class.signatures.push((signature, rule));
            }
        }
    }

    /// Adds the class whose representative is `table`, by enumerating all NPN transforms.
    fn add_class(&mut self, table: u64) {
        let class_index = self.classes.len() as u8;
        let mut symmetries = Vec::new();
        let variants = enumerate_npn_variants(table, Self::MAX_INPUTS, NegationOrder::GrayByInput);
        for (transform, variant) in variants {
            self.class_by_table[usize::from(variant as u16)]
                .get_or_insert((class_index, transform));
            if variant == table && !changes_unused_input(transform, table) {
                symmetries.push(transform);
            }
        }
        self.classes.push(NpnClass {
            structures: Vec::new(),
            symmetries,
            seen_signatures: FxHashSet::default(),
            signatures: Vec::new(),
        });
    }
}

/// Whether `transform` permutes or negates an input outside the support of `table`.
fn changes_unused_input(transform: NpnTransform, table: u64) -> bool {
    (0..transform.input_count())
        .any(|input| !depends_on(table, input) && transform.changes_input(input))
}

/// Builds an AIG of a class representative with `symmetry` applied to it. `member` is an AIG of the function that
/// `transform` makes of the representative.
fn build_representative(member: &Aig, transform: NpnTransform, symmetry: NpnTransform) -> Aig {
    let mut aig = Aig::new();
    let variables = aig.add_inputs(FunctionIndex::MAX_INPUTS);
    let mut member_inputs = [Lit::FALSE; FunctionIndex::MAX_INPUTS];
    for input in 0..FunctionIndex::MAX_INPUTS {
        member_inputs[transform.get_variable(input)] =
            symmetry.get_input_lit(input, &variables) ^ transform.is_input_inverted(input);
    }
    let output = aig.instantiate_aig(member, &member_inputs)[0];
    aig.outputs = vec![output ^ transform.is_output_inverted ^ symmetry.is_output_inverted];
    aig
}

/// The truth table of the first output of `aig`.
pub(super) fn compute_output_table(aig: &Aig) -> u64 {
    aig.outputs[0].get_word(&aig.simulate_words(&VARIABLE_TABLES))
}

/// The sorted truth tables of all nodes of `aig`, which identify its structure independently of node order.
fn compute_signature(aig: &Aig) -> Vec<u64> {
    aig.simulate_words(&VARIABLE_TABLES)
        .into_iter()
        .sorted()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Grammar;

    #[test]
    fn find_structures_matches_truth_table() {
        let grammar = Grammar::from_default_libraries(crate::passes::recognition::PROOF_SEARCH);
        let index = grammar.function_index().unwrap();
        let leaves = [2, 4, 6, 8].map(Lit);

        let mut structure_count = 0;
        for short_table in (0..1_u64 << 16).step_by(3) {
            let table = short_table * 0x0001_0001_0001_0001;
            let Some((structures, inputs, inverted)) = index.find_structures(table, leaves) else {
                continue;
            };
            for structure in structures {
                let mut values = vec![0];
                values.extend(inputs.map(|input| {
                    VARIABLE_TABLES[input.node().index() - 1] ^ input.inversion_mask()
                }));
                for [left, right] in &structure.gates {
                    values.push(left.get_word(&values) & right.get_word(&values));
                }
                assert_eq!((structure.output ^ inverted).get_word(&values), table);
                structure_count += 1;
            }
        }
        assert!(structure_count > 400, "{structure_count}");
    }
}

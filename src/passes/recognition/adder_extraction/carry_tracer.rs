//! Traces a carry chain forward through an AIG, one bit position at a time.
//!
//! Simulation signatures suggest the two operand bits that are added to a carry, and the nodes for
//! the sum and the next carry. BDDs over the chain so far, or else SAT, prove the suggestion.

use std::array::from_fn;
use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::budget::CarryTraceBudget;
use crate::aig::{Lit, Node, ShapeFunction, ShapeGraph, Signature};
use crate::passes::recognition::signature_table::SignatureTable;
use crate::solver::{SatResult, SatSolver};
use crate::verify::{BitAdder, CarryChainBdds};

/// The most carry paths that are tried for one proof. In an adder tree, several end in one adder.
const MAX_CARRY_PATHS: usize = 4;
/// The most adders on one carry path, which bounds the cost of rebuilding its BDDs.
const MAX_CHAIN_LENGTH: usize = 1024;
/// The most operand pairs that are tried for one carry, since each may need a proof.
const MAX_OPERAND_CANDIDATES: usize = 8;
/// The most candidates for each adder output that one SAT query tries.
const MAX_SAT_CANDIDATES: usize = 2;
/// The SAT conflict limit per candidate. A true candidate is a local equivalence, and needs few.
const CONFLICT_LIMIT: u32 = 300;

/// The steps charged for one operand pair, whose four polarities are simulated.
pub(super) const STEPS_PER_OPERAND_PAIR: usize = 20;
/// The steps charged for each adder of a carry path whose BDDs are rebuilt.
const STEPS_PER_PATH_ADDER: usize = 50;

/// Two bits that are added to a carry. The second is constant for a half adder.
pub(super) type OperandPair = [Lit; 2];

/// Returns the polarity-independent hash of the signature of `lit`. The key of an XOR is the XOR of
/// the keys of its inputs.
pub(super) fn compute_literal_key(signatures: &SignatureTable, lit: Lit) -> u64 {
    SignatureTable::compute_key(signatures.get_signature(lit))
}

pub(super) struct CarryTracer<'a> {
    pub adders: &'a mut Vec<BitAdder>,
    pub shapes: &'a mut ShapeGraph,
    pub signatures: &'a mut SignatureTable,
    /// For each signature key, the other inputs of the XORs that read a node with that key.
    addends: FxHashMap<u64, SmallVec<[OperandPair; 2]>>,
    /// The output key and the inputs of each two-input XOR.
    xor_operands: Vec<(u64, OperandPair)>,
    /// The nodes that some XOR reads.
    pub xor_fanins: FxHashSet<Node>,
    /// For each node, the index of a full or non-local adder that reads it.
    pub fanout_adders: FxHashMap<Node, usize>,
    /// For each node that is a carry, the index of its adder.
    pub carry_drivers: FxHashMap<Node, usize>,
    /// The BDDs of the chain that is being traced.
    pub chain: Option<CarryChainBdds>,
    /// The adders of each chain whose BDDs have proved a candidate, so that a checker can repeat
    /// the proofs. The last entry belongs to `chain`, if that is present.
    pub chain_log: Vec<Vec<BitAdder>>,
    solver: Option<SatSolver>,
    budget: CarryTraceBudget,
}

impl<'a> CarryTracer<'a> {
    pub fn new(
        adders: &'a mut Vec<BitAdder>,
        shapes: &'a mut ShapeGraph,
        signatures: &'a mut SignatureTable,
        budget: CarryTraceBudget,
    ) -> Self {
        let mut addends: FxHashMap<u64, SmallVec<[OperandPair; 2]>> = FxHashMap::default();
        for xor in shapes
            .iter_shapes(ShapeFunction::Xor3)
            .chain(shapes.iter_shapes(ShapeFunction::Xor2))
        {
            let [a, b, c] = xor.inputs;
            for (carry, operands) in [(a, [b, c]), (b, [a, c]), (c, [a, b])] {
                if !carry.is_constant() {
                    let key = compute_literal_key(signatures, carry);
                    addends.entry(key).or_default().push(operands);
                }
            }
        }

        let xor_operands = shapes
            .iter_shapes(ShapeFunction::Xor2)
            .map(|xor| {
                let key = compute_literal_key(signatures, xor.output);
                (key, [xor.inputs[0], xor.inputs[1]])
            })
            .collect();
        let xor_fanins = shapes
            .iter_shapes(ShapeFunction::Xor2)
            .chain(shapes.iter_shapes(ShapeFunction::Xor3))
            .flat_map(|xor| xor.get_leaves())
            .collect();
        Self {
            adders,
            shapes,
            signatures,
            addends,
            xor_operands,
            xor_fanins,
            fanout_adders: FxHashMap::default(),
            carry_drivers: FxHashMap::default(),
            chain: None,
            chain_log: Vec::new(),
            solver: None,
            budget,
        }
    }

    /// Enters the adder at `index` in `carry_drivers` and `fanout_adders`.
    pub fn register_adder(&mut self, index: usize) {
        let adder = self.adders[index];
        if let Some(carry) = adder.carry {
            self.carry_drivers.insert(carry.node(), index);
        }
        if adder.is_full() || !adder.is_local {
            for input in adder.inputs {
                self.fanout_adders.insert(input.node(), index);
            }
        }
    }

    /// Charges `steps` to the budget, and returns whether any steps remain.
    pub fn consume_steps(&mut self, steps: usize) -> bool {
        self.budget.steps = self.budget.steps.saturating_sub(steps);
        self.budget.steps > 0
    }

    /// Returns the carry of the adder at `index`, unless a full or non-local adder already reads
    /// it.
    fn get_unread_carry(&self, index: usize) -> Option<Lit> {
        self.adders[index]
            .carry
            .filter(|carry| !self.fanout_adders.contains_key(&carry.node()))
    }

    /// Extends the chain from the adder at `index` for as long as a next position can be proved.
    pub fn trace_chain(&mut self, mut index: usize) {
        self.chain = None;
        while self.get_unread_carry(index).is_some() && self.consume_steps(1) {
            self.select_equivalent_carry(index);
            let Some(carry) = self.get_unread_carry(index) else {
                return;
            };
            let Some(next) = self.extend_chain(index, carry) else {
                return;
            };
            index = next;
        }
    }

    /// Replaces the carry of the full adder at `index` with an equivalent node of higher rank. A
    /// carry-skip adder computes a carry twice, and the next position reads only the skip output.
    fn select_equivalent_carry(&mut self, index: usize) {
        let adder = self.adders[index];
        let Some(carry) = adder.carry else {
            return;
        };
        let candidates = self
            .find_carry_candidates(self.signatures.get_signature(carry))
            .into_iter()
            .take_while(|candidate| *candidate != carry)
            .filter(|candidate| adder.is_full() && self.is_carry_candidate(*candidate))
            .collect_vec();
        if candidates.is_empty() {
            return;
        }

        let [_, equivalent_carry] =
            self.prove_candidates(index, adder.inputs, &[Vec::new(), candidates]);
        if equivalent_carry.is_some() {
            self.adders[index].carry = equivalent_carry;
            self.register_adder(index);
            self.log_chain_adder(self.adders[index]);
        }
    }

    /// Records `adder` in `chain_log`, if the current chain has BDDs.
    fn log_chain_adder(&mut self, adder: BitAdder) {
        if self.chain.is_some()
            && let Some(logged_adders) = self.chain_log.last_mut()
        {
            logged_adders.push(adder);
        }
    }

    fn is_carry_candidate(&self, carry: Lit) -> bool {
        self.xor_fanins.contains(&carry.node()) || !self.carry_drivers.contains_key(&carry.node())
    }

    /// Lists the literals with `signature`: first those that an adder reads, then those that an XOR
    /// reads, then the others.
    pub fn find_carry_candidates(&self, signature: Signature) -> Vec<Lit> {
        let compute_rank = |lit: &Lit| {
            Reverse((
                self.fanout_adders.contains_key(&lit.node()),
                self.xor_fanins.contains(&lit.node()),
            ))
        };
        self.signatures
            .find_literals(signature)
            .sorted_by_key(compute_rank)
            .collect()
    }

    /// Returns the signatures of the sum and the carry of `a + b + carry_in`.
    pub fn simulate_adder(&self, [a, b]: OperandPair, carry_in: Signature) -> [Signature; 2] {
        let [a, b] = [a, b].map(|operand| self.signatures.get_signature(operand));
        [
            from_fn(|word| a[word] ^ b[word] ^ carry_in[word]),
            from_fn(|word| a[word] & b[word] | carry_in[word] & (a[word] | b[word])),
        ]
    }

    /// Scans all two-input XORs for operand pairs such that some node has the signature
    /// `a ^ b ^ carry_signature`, even if no gate reads the XOR and the carry together.
    ///
    /// Operands with the key of a literal in `excluded` are skipped. The carries of one position
    /// under different input polarities differ by XORs of its inputs, and would match spuriously.
    fn scan_xor_operands(
        &mut self,
        carry_signature: Signature,
        excluded: &[Lit],
    ) -> Vec<OperandPair> {
        let carry_key = SignatureTable::compute_key(carry_signature);
        if !self.consume_steps(self.xor_operands.len()) {
            return Vec::new();
        }

        let has_sum_node = |xor_key: u64| {
            xor_key != 0
                && carry_key != 0
                && xor_key != carry_key
                && self.signatures.has_key(xor_key ^ carry_key)
        };
        let compute_key = |lit: &Lit| compute_literal_key(self.signatures, *lit);
        let is_excluded = |operand: &Lit| {
            excluded
                .iter()
                .any(|lit| compute_key(lit) == compute_key(operand))
        };
        self.xor_operands
            .iter()
            .filter(|(xor_key, _)| has_sum_node(*xor_key))
            .map(|(_, operands)| *operands)
            .filter(|operands| !operands.iter().any(is_excluded))
            .take(MAX_OPERAND_CANDIDATES)
            .collect()
    }

    /// Returns the operands in a polarity for which the graph appears to use the carry out of
    /// `a + b + carry_in`. The evidence is, in order of preference: an XOR that reads the carry
    /// out, a hit of [`Self::scan_xor_operands`] if `can_scan` is set, or any node with its
    /// signature.
    pub fn infer_polarity(
        &mut self,
        [a, b]: OperandPair,
        carry_in: Lit,
        can_scan: bool,
    ) -> Option<OperandPair> {
        let carry_in_signature = self.signatures.get_signature(carry_in);
        let trivial_keys =
            [a, b, carry_in, Lit::FALSE].map(|lit| compute_literal_key(self.signatures, lit));
        let candidates = [[a, b], [!a, b], [a, !b], [!a, !b]]
            .into_iter()
            .map(|operands| {
                (
                    operands,
                    self.simulate_adder(operands, carry_in_signature)[1],
                )
            })
            .filter(|(_, carry_out)| {
                !trivial_keys.contains(&SignatureTable::compute_key(*carry_out))
            })
            .collect_vec();

        for &(operands, carry_out) in &candidates {
            if self
                .addends
                .contains_key(&SignatureTable::compute_key(carry_out))
            {
                return Some(operands);
            }
        }

        // The weaker evidence is useless for a half adder, whose carry matches a gate of its XOR.
        if b.is_constant() {
            return None;
        }
        if can_scan {
            for &(operands, carry_out) in &candidates {
                if !self
                    .scan_xor_operands(carry_out, &[a, b, carry_in])
                    .is_empty()
                {
                    return Some(operands);
                }
            }
        }
        candidates
            .into_iter()
            .find(|(_, carry_out)| self.signatures.find_literals(*carry_out).next().is_some())
            .map(|(operands, _)| operands)
    }

    /// Finds, proves and appends an adder that reads `output`, an output of the adder at `index`.
    /// Returns the index of the new adder.
    pub fn extend_chain(&mut self, index: usize, output: Lit) -> Option<usize> {
        let adder = self.adders[index];
        let signature = self.signatures.get_signature(output);
        let operand_candidates = self.find_operand_candidates(&adder, signature);

        for operands in &operand_candidates {
            let Some([a, b]) = self.infer_polarity(*operands, output, adder.is_full()) else {
                continue;
            };
            let [sum_signature, carry_signature] = self.simulate_adder([a, b], signature);
            let carries = self.find_carry_candidates(carry_signature);
            let is_already_traced = |carry: &Lit| {
                self.carry_drivers
                    .get(&carry.node())
                    .is_some_and(|driver| self.has_input(*driver, output))
            };
            if carries.iter().any(is_already_traced) {
                return None;
            }
            if let Some(next) =
                self.try_add_adder(index, [output, a, b], sum_signature, Some(carries))
            {
                return Some(next);
            }
        }

        // The most significant position has no carry out from which to infer a polarity.
        if self.xor_fanins.contains(&output.node()) {
            return None;
        }
        operand_candidates.into_iter().find_map(|[a, b]| {
            let [sum_signature, _] = self.simulate_adder([a, b], signature);
            self.try_add_adder(index, [output, a, b], sum_signature, None)
        })
    }

    /// Lists the operand pairs that may be added to the output of `adder` that has `signature`.
    /// Pairs that contain an input of `adder` are skipped.
    fn find_operand_candidates(
        &mut self,
        adder: &BitAdder,
        signature: Signature,
    ) -> Vec<OperandPair> {
        let key = SignatureTable::compute_key(signature);
        let mut candidates = self
            .addends
            .get(&key)
            .cloned()
            .unwrap_or_default()
            .into_vec();
        self.consume_steps(STEPS_PER_OPERAND_PAIR * candidates.len());
        if candidates.is_empty() && adder.is_full() {
            candidates = self.scan_xor_operands(signature, &adder.inputs);
        }

        let input_nodes = adder.inputs.map(Lit::node);
        let is_new_operand =
            |operand: &Lit| operand.is_constant() || !input_nodes.contains(&operand.node());
        candidates
            .into_iter()
            .filter(|operands| operands.iter().all(is_new_operand))
            .unique()
            .take(MAX_OPERAND_CANDIDATES)
            .collect()
    }

    fn has_input(&self, index: usize, lit: Lit) -> bool {
        self.adders[index]
            .inputs
            .iter()
            .any(|input| input.node() == lit.node())
    }

    /// Appends an adder on `inputs` that follows the adder at `predecessor`, if a literal with
    /// `sum_signature` is proved to be its sum. Its carry is one of `carries` if one is proved, and
    /// otherwise a new gate. If `carries` is `None`, the adder has no carry.
    fn try_add_adder(
        &mut self,
        predecessor: usize,
        inputs: [Lit; 3],
        sum_signature: Signature,
        carries: Option<Vec<Lit>>,
    ) -> Option<usize> {
        let follows_operands =
            |lit: &Lit| inputs[1..].iter().all(|input| input.node() < lit.node());
        let sum_candidates = self
            .signatures
            .find_literals(sum_signature)
            .filter(follows_operands)
            .collect();
        let carry_candidates = carries
            .iter()
            .flatten()
            .copied()
            .filter(follows_operands)
            .collect();
        let [sum, mut carry] =
            self.prove_candidates(predecessor, inputs, &[sum_candidates, carry_candidates]);
        let sum = sum?;
        if carries.is_some() && carry.is_none() {
            carry = Some(self.create_implied_adder(inputs).1);
        }

        let adder = BitAdder {
            inputs,
            sum,
            carry,
            is_local: false,
        };
        if let Some(chain) = &mut self.chain {
            chain.append_adder(&adder);
        }
        self.log_chain_adder(adder);
        Some(self.push_adder(adder))
    }

    /// Adds the gates of a full adder to the graph, and returns its sum and carry.
    pub fn create_implied_adder(&mut self, [a, b, c]: [Lit; 3]) -> (Lit, Lit) {
        let outputs = self.shapes.aig.create_full_adder(b, c, a);
        self.signatures.simulate_new_gates(&self.shapes.aig);
        outputs
    }

    pub fn push_adder(&mut self, adder: BitAdder) -> usize {
        let index = self.adders.len();
        self.adders.push(adder);
        self.register_adder(index);
        index
    }

    /// Returns the sum and carry `candidates` that are proved to be the outputs of an adder on
    /// `inputs`. Tries the BDDs of the current chain, then those of each carry path that ends in
    /// the adder at `predecessor`, and then SAT.
    fn prove_candidates(
        &mut self,
        predecessor: usize,
        inputs: [Lit; 3],
        candidates: &[Vec<Lit>; 2],
    ) -> [Option<Lit>; 2] {
        // An attempt succeeds if it proves a sum or, where there is no sum candidate, a carry.
        let required_pin = usize::from(candidates[0].is_empty());
        if candidates[required_pin].is_empty() {
            return [None; 2];
        }

        if let Some(chain) = &mut self.chain {
            let proved = chain.prove_candidates(&self.shapes.aig, inputs, candidates);
            if proved[required_pin].is_some() {
                return proved;
            }
        }

        for path in self.list_carry_paths(predecessor) {
            if !self.consume_steps(STEPS_PER_PATH_ADDER * path.len()) {
                break;
            }
            let mut chain = CarryChainBdds::new();
            for index in path.iter().rev() {
                chain.append_adder(&self.adders[*index]);
            }
            let proved = chain.prove_candidates(&self.shapes.aig, inputs, candidates);
            if proved[required_pin].is_some() {
                self.chain = Some(chain);
                let path_adders = path.iter().rev().map(|index| self.adders[*index]);
                self.chain_log.push(path_adders.collect());
                return proved;
            }
        }

        self.prove_by_sat(inputs, candidates)
    }

    /// Like [`Self::prove_candidates`], by SAT alone. It also succeeds where optimization has
    /// merged an operand into its fanout gates, so that the operands are no longer a cut.
    pub fn prove_by_sat(
        &mut self,
        inputs: [Lit; 3],
        candidates: &[Vec<Lit>; 2],
    ) -> [Option<Lit>; 2] {
        if self.budget.sat_queries == 0 {
            return [None; 2];
        }
        self.budget.sat_queries -= 1;

        let expected_outputs: [Lit; 2] = self.create_implied_adder(inputs).into();
        let aig = &self.shapes.aig;
        let solver = self.solver.get_or_insert_default();
        let mut prove_equal =
            |a: Lit, b: Lit| solver.solve_miter(aig, a, b, CONFLICT_LIMIT) == SatResult::Unsat;
        from_fn(|pin| {
            candidates[pin]
                .iter()
                .copied()
                .take(MAX_SAT_CANDIDATES)
                .find(|lit| prove_equal(*lit, expected_outputs[pin]))
        })
    }

    /// Lists the carry paths that end in the adder at `end`, each as adder indices from `end`
    /// backward. Where an adder reads several carries, the one with the highest node is tried
    /// first.
    fn list_carry_paths(&self, end: usize) -> Vec<Vec<usize>> {
        let mut paths = Vec::new();
        let mut stack = vec![vec![end]];
        while paths.len() < MAX_CARRY_PATHS
            && let Some(mut path) = stack.pop()
        {
            while path.len() < MAX_CHAIN_LENGTH {
                let adder = &self.adders[path[path.len() - 1]];
                let mut predecessors = adder
                    .inputs
                    .into_iter()
                    .sorted()
                    .filter_map(|input| self.carry_drivers.get(&input.node()).copied())
                    .collect_vec();
                let Some(latest) = predecessors.pop() else {
                    break;
                };
                for predecessor in predecessors {
                    stack.push([&path[..], &[predecessor]].concat());
                }
                path.push(latest);
            }
            paths.push(path);
        }
        paths
    }
}

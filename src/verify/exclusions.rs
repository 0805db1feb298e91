//! Proves that two bits never take a given pair of values.
//!
//! An optimizer exploits such satisfiability don't-cares, for example by ORing two carries that are
//! never both 1. Backward rewriting then produces vanishing monomials: products that are always 0
//! but that no other term cancels.

use rustc_hash::FxHashMap;

use crate::aig::Signature;
use crate::ir::{Bit, BitLevelCircuit, Circuit};
use crate::solver::{SatResult, SatSolver};

/// The most SAT queries per prover, which bounds the time that a failing proof spends here.
const MAX_SAT_QUERIES: usize = 200;
/// The SAT conflict limit per query. The useful exclusions are local, and so easy to prove.
const CONFLICT_LIMIT: u32 = 300;

pub(super) struct ExclusionProver {
    bit_level: BitLevelCircuit,
    signatures: Vec<Signature>,
    solver: SatSolver,
    cache: FxHashMap<[Bit; 2], Option<[bool; 2]>>,
    query_count: usize,
}

impl ExclusionProver {
    pub fn from_circuit(circuit: &Circuit) -> Self {
        let bit_level = circuit.bit_blast();
        Self {
            signatures: bit_level.aig.simulate_signatures(),
            bit_level,
            solver: SatSolver::default(),
            cache: FxHashMap::default(),
            query_count: 0,
        }
    }

    /// Returns a pair of values that `bits` are proved never to take, if one is found.
    pub fn find_impossible_values(&mut self, bits: [Bit; 2]) -> Option<[bool; 2]> {
        if let Some(cached) = self.cache.get(&bits) {
            return *cached;
        }

        let impossible_values = [[true, true], [true, false], [false, true], [false, false]]
            .into_iter()
            .find(|values| self.prove_impossible(bits, *values));
        self.cache.insert(bits, impossible_values);
        impossible_values
    }

    fn prove_impossible(&mut self, bits: [Bit; 2], values: [bool; 2]) -> bool {
        let assumptions =
            [0, 1].map(|index| self.bit_level.bit_literals[bits[index].index()] ^ !values[index]);
        let [a, b] = assumptions.map(|lit| lit.get_word(&self.signatures));
        let occurs_in_simulation = a.iter().zip(b).any(|(a, b)| a & b != 0);
        if occurs_in_simulation || self.query_count >= MAX_SAT_QUERIES {
            return false;
        }

        self.query_count += 1;
        self.solver
            .solve_assuming(&self.bit_level.aig, &assumptions, CONFLICT_LIMIT)
            == SatResult::Unsat
    }
}

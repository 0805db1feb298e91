//! Checks adder claims, which are untrusted input.
//!
//! Each adder output is proved to be the sum or carry of the adder's inputs, and the network of
//! adders and remaining gates is checked to be acyclic. By induction in topological order, every
//! node of that network then has the same function as in the AIG.

use rustc_hash::FxHashSet;

use super::adder_claims::{AdderClaims, BitAdder};
use super::carry_chain_bdds::CarryChainBdds;
use crate::aig::truth_table::VARIABLE_TABLES;
use crate::aig::{Aig, Lit, Node};
use crate::solver::{SatResult, SatSolver};

/// The most gate evaluations for the truth table of one output. A full adder needs a few dozen, and
/// the cone of a lookahead carry, which bypasses the adder's inputs, must fail quickly.
const MAX_TRUTH_TABLE_STEPS: usize = 256;
/// The SAT conflict limit for one output. It is far above that of the search, whose solver may have
/// learned clauses from other queries. The check ends at the first query that exceeds it.
const CONFLICT_LIMIT: u32 = 10_000;

/// The reason why [`AdderClaims`] are rejected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AdderClaimError {
    #[error("a literal refers to a node that is not in the graph")]
    LiteralOutOfRange,
    #[error("a node's driver is not an adder with exactly one output on that gate")]
    InvalidDriver,
    #[error("the adders form a combinational loop")]
    CombinationalLoop,
    #[error("an adder output is not proved to be the sum or carry of the adder's inputs")]
    Unproved,
}

/// An AIG with adders that are proved to be equivalent to the gates that they replace.
pub struct CheckedAdders {
    aig: Aig,
    claims: AdderClaims,
    /// For each node, whether a primary output or an adder depends on it.
    is_live: Vec<bool>,
}

impl CheckedAdders {
    /// Adds the gates of `claims` to `aig`, and proves every claim about the result.
    pub fn from_claims(mut aig: Aig, claims: AdderClaims) -> Result<Self, AdderClaimError> {
        for &[a, b] in &claims.gates {
            check_literals(&aig, [a, b])?;
            aig.create_and(a, b);
        }
        for adder in claims
            .adders
            .iter()
            .chain(claims.carry_chains.iter().flatten())
        {
            check_literals(&aig, adder.inputs)?;
            check_literals(&aig, adder.iter_outputs())?;
        }
        check_drivers(&aig, &claims)?;
        let is_live = mark_live_nodes(&aig, &claims)?;

        let mut prover = AdderProver {
            aig: aig.clone(),
            proved_outputs: FxHashSet::default(),
            solver: None,
        };
        for chain in &claims.carry_chains {
            let mut bdds = CarryChainBdds::new();
            for adder in chain {
                prover.prove_adder(adder, Some(&mut bdds))?;
                bdds.append_adder(adder);
            }
        }
        for adder in &claims.adders {
            prover.prove_adder(adder, None)?;
        }
        Ok(Self {
            aig,
            claims,
            is_live,
        })
    }

    pub(super) fn aig(&self) -> &Aig {
        &self.aig
    }

    pub(super) fn adders(&self) -> &[BitAdder] {
        &self.claims.adders
    }

    /// Returns the index of the adder that drives `node`.
    pub(super) fn get_driver(&self, node: Node) -> Option<usize> {
        self.claims.drivers[node.index()].map(|index| index as usize)
    }

    /// Iterates over the gates that are read and that no adder replaces, with their fanins.
    pub(super) fn iter_remaining_gates(&self) -> impl Iterator<Item = (Node, [Lit; 2])> {
        self.aig
            .iter_gates()
            .filter(|(node, _)| self.is_live[node.index()] && self.get_driver(*node).is_none())
    }
}

fn check_literals(aig: &Aig, lits: impl IntoIterator<Item = Lit>) -> Result<(), AdderClaimError> {
    if lits
        .into_iter()
        .any(|lit| lit.node().index() >= aig.node_count())
    {
        return Err(AdderClaimError::LiteralOutOfRange);
    }
    Ok(())
}

/// Checks that `claims.drivers` has one entry for each node, and that each driven node is a gate
/// and exactly one of the outputs of its driver.
fn check_drivers(aig: &Aig, claims: &AdderClaims) -> Result<(), AdderClaimError> {
    if claims.drivers.len() != aig.node_count() {
        return Err(AdderClaimError::InvalidDriver);
    }
    for (node, driver) in aig.iter_nodes().zip(&claims.drivers) {
        let Some(index) = driver else {
            continue;
        };
        let Some(adder) = claims.adders.get(*index as usize) else {
            return Err(AdderClaimError::InvalidDriver);
        };
        let output_count = adder
            .iter_outputs()
            .filter(|lit| lit.node() == node)
            .count();
        if output_count != 1 || aig.get_fanins(node).is_none() {
            return Err(AdderClaimError::InvalidDriver);
        }
    }
    Ok(())
}

/// Marks the transitive fanin of the primary outputs and of all adders by depth-first search. The
/// fanins of a driven node are the inputs of its driver. Fails if the search finds a cycle.
fn mark_live_nodes(aig: &Aig, claims: &AdderClaims) -> Result<Vec<bool>, AdderClaimError> {
    let get_fanins = |node: Node| match claims.drivers[node.index()] {
        Some(index) => Some(claims.adders[index as usize].inputs),
        None => aig.get_fanins(node).map(|[a, b]| [a, b, Lit::FALSE]),
    };
    let adder_inputs = claims.adders.iter().flat_map(|adder| &adder.inputs);

    let mut is_entered = vec![false; aig.node_count()];
    let mut is_finished = vec![false; aig.node_count()];
    let mut path = Vec::new();
    for root in aig.outputs.iter().chain(adder_inputs) {
        path.push(root.node());
        while let Some(&node) = path.last() {
            is_entered[node.index()] = true;
            let unfinished_fanin = get_fanins(node)
                .into_iter()
                .flatten()
                .map(Lit::node)
                .find(|fanin| !is_finished[fanin.index()]);
            match unfinished_fanin {
                Some(fanin) if is_entered[fanin.index()] => {
                    return Err(AdderClaimError::CombinationalLoop);
                }
                Some(fanin) => path.push(fanin),
                None => {
                    is_finished[node.index()] = true;
                    path.pop();
                }
            }
        }
    }
    Ok(is_finished)
}

/// Proves that literals are the outputs of adders. Pin 0 is the sum, and pin 1 is the carry.
struct AdderProver {
    /// A copy of the graph, to which SAT queries add reference adders.
    aig: Aig,
    /// The adder inputs, the pin and the literal of each output that is already proved.
    proved_outputs: FxHashSet<([Lit; 3], usize, Lit)>,
    solver: Option<SatSolver>,
}

impl AdderProver {
    /// Proves each output of `adder` by its truth table, or else by the BDDs of the `chain` that
    /// precedes it, or else by SAT.
    fn prove_adder(
        &mut self,
        adder: &BitAdder,
        mut chain: Option<&mut CarryChainBdds>,
    ) -> Result<(), AdderClaimError> {
        let inputs = adder.inputs;
        for (pin, output) in adder.iter_outputs().enumerate() {
            let prove_by_bdds = |chain: &mut CarryChainBdds| {
                let mut candidates = [Vec::new(), Vec::new()];
                candidates[pin].push(output);
                chain.prove_candidates(&self.aig, inputs, &candidates)[pin].is_some()
            };
            let is_proved = self.proved_outputs.contains(&(inputs, pin, output))
                || self.prove_by_truth_table(inputs, pin, output)
                || chain.as_deref_mut().is_some_and(prove_by_bdds)
                || self.prove_by_sat(inputs, pin, output);
            if !is_proved {
                return Err(AdderClaimError::Unproved);
            }
            self.proved_outputs.insert((inputs, pin, output));
        }
        Ok(())
    }

    /// Compares `output` with the adder's `pin`, with the nodes of `inputs` as free variables.
    fn prove_by_truth_table(&self, inputs: [Lit; 3], pin: usize, output: Lit) -> bool {
        let leaves = inputs.map(Lit::node);
        let mut remaining_steps = MAX_TRUTH_TABLE_STEPS;
        let tables = [inputs[0], inputs[1], inputs[2], output]
            .map(|lit| compute_truth_table(&self.aig, lit, leaves, &mut remaining_steps));
        let [Some(a), Some(b), Some(c), Some(actual)] = tables else {
            return false;
        };
        let expected = [a ^ b ^ c, (a & b) | (c & (a | b))];
        actual == expected[pin]
    }

    fn prove_by_sat(&mut self, [a, b, c]: [Lit; 3], pin: usize, output: Lit) -> bool {
        // The first input is the carry input, as in the reference adders of the search.
        let expected: [Lit; 2] = self.aig.create_full_adder(b, c, a).into();
        let solver = self.solver.get_or_insert_default();
        solver.solve_miter(&self.aig, output, expected[pin], CONFLICT_LIMIT) == SatResult::Unsat
    }
}

/// Computes the truth table of `lit` over `leaves`. Returns `None` if they are not a cut of `lit`,
/// or if its cone needs more than `remaining_steps` gate evaluations.
fn compute_truth_table(
    aig: &Aig,
    lit: Lit,
    leaves: [Node; 3],
    remaining_steps: &mut usize,
) -> Option<u64> {
    let node_table = if lit.is_constant() {
        0
    } else if let Some(index) = leaves.iter().position(|leaf| *leaf == lit.node()) {
        VARIABLE_TABLES[index]
    } else {
        *remaining_steps = remaining_steps.checked_sub(1)?;
        let [a, b] = aig.get_fanins(lit.node())?;
        let a_table = compute_truth_table(aig, a, leaves, remaining_steps)?;
        let b_table = compute_truth_table(aig, b, leaves, remaining_steps)?;
        a_table & b_table
    };
    Some(node_table ^ lit.inversion_mask())
}

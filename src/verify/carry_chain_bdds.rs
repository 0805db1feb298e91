//! Proves with BDDs that AIG literals are the sum and carry of the next position of a carry chain.

use std::array::from_fn;

use super::adder_claims::BitAdder;
use crate::aig::{Aig, Lit, Node};
use crate::solver::{Bdd, BddManager, NodeBddMap};

/// The BDD steps allowed for one adder position. A true candidate needs few, because the BDD of a
/// carry is linear in size; a false one must fail quickly.
const STEPS_PER_PROOF: usize = 20_000;

/// The BDDs of the nodes of an adder chain, as functions of its operand bits. The operands that
/// were added last are at the top of the variable order.
pub(crate) struct CarryChainBdds {
    manager: BddManager,
    node_bdds: NodeBddMap,
}

impl CarryChainBdds {
    pub fn new() -> Self {
        Self {
            manager: BddManager::new(0),
            node_bdds: [(Node::CONSTANT, Bdd::FALSE)].into_iter().collect(),
        }
    }

    /// Defines the carry of `adder` as a function of its inputs. If the step limit is exceeded, the
    /// carry stays undefined.
    pub fn append_adder(&mut self, adder: &BitAdder) {
        if let Some([_, carry_bdd]) = self.create_full_adder(adder.inputs)
            && let Some(carry) = adder.carry
        {
            self.node_bdds
                .entry(carry.node())
                .or_insert(carry_bdd ^ carry.is_inverted());
        }
    }

    /// Returns the first of `candidates[0]` that is proved to be the sum of `inputs`, and the first
    /// of `candidates[1]` that is proved to be their carry. If there is neither, the nodes that the
    /// attempt mapped are removed again.
    pub fn prove_candidates(
        &mut self,
        aig: &Aig,
        inputs: [Lit; 3],
        candidates: &[Vec<Lit>; 2],
    ) -> [Option<Lit>; 2] {
        let previous_node_count = self.node_bdds.len();
        let output_bdds = self.create_full_adder(inputs);
        let proved = from_fn(|pin| {
            let expected = output_bdds?[pin];
            candidates[pin].iter().copied().find(|lit| {
                self.manager.build_from_aig(aig, *lit, &mut self.node_bdds) == Some(expected)
            })
        });

        if proved == [None; 2] {
            self.node_bdds.truncate(previous_node_count);
        }
        proved
    }

    /// Resets the step budget, and builds the sum and carry of `inputs`. An input that has no BDD
    /// yet becomes a new variable.
    fn create_full_adder(&mut self, inputs: [Lit; 3]) -> Option<[Bdd; 2]> {
        self.manager.remaining_steps = STEPS_PER_PROOF;
        let input_bdds = inputs.map(|input| {
            let rank = self.node_bdds.len() as u32;
            let node_bdd = *self
                .node_bdds
                .entry(input.node())
                .or_insert_with(|| self.manager.create_variable(rank));
            node_bdd ^ input.is_inverted()
        });
        self.manager.create_full_adder(input_bdds)
    }
}

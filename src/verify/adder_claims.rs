//! Claims that literals of an AIG are the pins of full adders, half adders and XORs. An untrusted
//! search makes them, and the algebraic prover uses them only after they are checked.

use crate::aig::{Lit, ShapeGraph};

/// An untrusted search for the adders of a graph. It returns `None` if the graph has no adder tree
/// that needs an algebraic proof. A faulty source can cause a proof to fail, but never to succeed.
///
/// Derivations do not store adder claims, so the checker calls a source when it needs them.
pub type AdderSource = fn(&ShapeGraph) -> Option<AdderClaims>;

/// The relation `inputs[0] + inputs[1] + inputs[2] = sum + 2 * carry`. The last input of a half
/// adder is a constant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BitAdder {
    pub inputs: [Lit; 3],
    pub sum: Lit,
    /// `None` for a plain XOR.
    pub carry: Option<Lit>,
    /// Whether `inputs` form a cut of the outputs. Otherwise the outputs are computed from earlier
    /// signals, as in a carry-lookahead adder. No proof depends on it.
    pub is_local: bool,
}

impl BitAdder {
    pub fn iter_outputs(&self) -> impl Iterator<Item = Lit> + use<> {
        std::iter::once(self.sum).chain(self.carry)
    }
}

/// The adders that are claimed to replace gates of a [`ShapeGraph`].
#[derive(Clone, Debug, Default)]
pub struct AdderClaims {
    /// The fanins of additional AND gates, for adder pins that have no node in the graph. They are
    /// numbered after its nodes.
    pub gates: Vec<[Lit; 2]>,
    pub adders: Vec<BitAdder>,
    /// For each node, including those of `gates`, the index in `adders` of the adder that replaces
    /// its gate. A node can thus be an output of several adders, but has at most one driver.
    pub drivers: Vec<Option<u32>>,
    /// Lemmas that guide the proof of carry-lookahead logic: sequences of adders, least significant
    /// first, whose outputs are functions of the inputs of that adder and of earlier ones.
    pub carry_chains: Vec<Vec<BitAdder>>,
}

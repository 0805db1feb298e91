//! The operations on a [`BitAdder`] that only the search needs.

use crate::aig::Lit;
use crate::verify::BitAdder;

impl BitAdder {
    /// Creates a local adder. `parity` is the XOR of the nodes of `inputs`, without their
    /// inversions.
    pub(super) fn new_local(inputs: [Lit; 3], parity: Lit, carry: Option<Lit>) -> Self {
        let sum = inputs
            .iter()
            .fold(parity, |sum, input| sum ^ input.is_inverted());
        Self {
            inputs,
            sum,
            carry,
            is_local: true,
        }
    }

    pub fn is_full(&self) -> bool {
        self.carry.is_some() && !self.inputs[2].is_constant()
    }

    /// Complements every pin if `invert` is set. An adder is self-dual, so its relation still
    /// holds.
    pub fn invert_if(self, invert: bool) -> Self {
        Self {
            inputs: self.inputs.map(|input| input ^ invert),
            sum: self.sum ^ invert,
            carry: self.carry.map(|carry| carry ^ invert),
            ..self
        }
    }
}

//! Dereferencing of maximum fanout-free cones (MFFCs): the gates that become dangling when a root
//! gate is removed. The editable networks of the logic passes share this traversal.

use std::ops::AddAssign;

use crate::aig::{Lit, Node};

/// A network that counts the references to its nodes, or to each of their two literals.
pub(super) trait ReferenceCounted {
    type Cost: AddAssign;

    /// The traversal enters no further gate once it has queued this many pins.
    const MAX_DEREFERENCED_PINS: usize;

    fn get_reference_count_mut(&mut self, lit: Lit) -> &mut u32;

    /// Whether either literal of `node` is referenced.
    fn is_live(&self, node: Node) -> bool;

    /// Appends the fanins of `node` to `pins`, and returns the cost saved by removing `node`.
    fn queue_fanins(&self, node: Node, pins: &mut Vec<Lit>) -> Self::Cost;

    /// The cost of the inverter that drives `lit`, if `lit` is unreferenced; otherwise 0.
    fn get_unreferenced_inverter_cost(&self, lit: Lit) -> Self::Cost;
}

/// The references that [`Self::dereference_mffc`] has removed. It is both the queue of the
/// breadth-first traversal and its undo log.
#[derive(Default)]
pub(super) struct DereferencedPins(Vec<Lit>);

impl DereferencedPins {
    /// Dereferences the MFFC of `root`, and returns its cost added to `initial_cost`. The
    /// references to `root` itself remain. `self` must be empty.
    #[inline]
    pub fn dereference_mffc<N: ReferenceCounted>(
        &mut self,
        network: &mut N,
        root: Node,
        initial_cost: N::Cost,
    ) -> N::Cost {
        let pins = &mut self.0;
        debug_assert!(pins.is_empty());
        let mut cost = initial_cost;
        cost += network.queue_fanins(root, pins);

        let mut queue_head = 0;
        while let Some(&lit) = pins.get(queue_head) {
            queue_head += 1;
            *network.get_reference_count_mut(lit) -= 1;
            cost += network.get_unreferenced_inverter_cost(lit);
            if !network.is_live(lit.node()) && pins.len() < N::MAX_DEREFERENCED_PINS {
                cost += network.queue_fanins(lit.node(), pins);
            }
        }
        cost
    }

    /// Undoes [`Self::dereference_mffc`].
    #[inline]
    pub fn restore_references(&mut self, network: &mut impl ReferenceCounted) {
        for lit in self.0.drain(..) {
            *network.get_reference_count_mut(lit) += 1;
        }
    }

    /// Makes [`Self::dereference_mffc`] permanent.
    #[inline]
    pub fn discard_references(&mut self) {
        self.0.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::aig::Aig;

    struct CountedAig<const MAX_PINS: usize> {
        aig: Aig,
        fanout_counts: Vec<u32>,
    }

    impl<const MAX_PINS: usize> ReferenceCounted for CountedAig<MAX_PINS> {
        type Cost = u32;
        const MAX_DEREFERENCED_PINS: usize = MAX_PINS;

        fn get_reference_count_mut(&mut self, lit: Lit) -> &mut u32 {
            &mut self.fanout_counts[lit.node().index()]
        }

        fn is_live(&self, node: Node) -> bool {
            self.fanout_counts[node.index()] > 0
        }

        fn queue_fanins(&self, node: Node, pins: &mut Vec<Lit>) -> u32 {
            let fanins = self.aig.get_fanins(node);
            pins.extend(fanins.into_iter().flatten());
            u32::from(fanins.is_some())
        }

        fn get_unreferenced_inverter_cost(&self, _: Lit) -> u32 {
            0
        }
    }

    /// Measures the MFFC of the last gate in a chain of four, whose first gate is also an output.
    fn measure_chain_mffc<const MAX_PINS: usize>() -> u32 {
        let mut aig = Aig::new();
        let inputs = aig.add_inputs(5);
        let shared = aig.create_and(inputs[0], inputs[1]);
        let root = inputs[2..]
            .iter()
            .fold(shared, |lit, input| aig.create_and(lit, *input));
        aig.outputs = vec![shared, root];
        let fanout_counts = aig.count_fanouts();
        let mut network = CountedAig::<MAX_PINS> { aig, fanout_counts };

        let mut pins = DereferencedPins::default();
        let size = pins.dereference_mffc(&mut network, root.node(), 0);
        assert!(network.is_live(shared.node()));
        pins.restore_references(&mut network);
        assert_eq!(network.fanout_counts, network.aig.count_fanouts());
        size
    }

    #[test]
    fn dereference_mffc_excludes_shared_gates() {
        assert_eq!(measure_chain_mffc::<64>(), 3);
    }

    #[test]
    fn dereference_mffc_stops_at_pin_limit() {
        assert_eq!(measure_chain_mffc::<4>(), 2);
    }
}

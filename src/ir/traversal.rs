//! Depth-first traversal of the fanin cones of a word-level circuit.

use std::collections::BTreeSet;

use super::bit::{Bit, BlockId};
use super::circuit::Circuit;

impl Circuit {
    /// Calls `mark_block` on the driver of each of `roots`. Where it returns true, continues with the drivers of the
    /// block's inputs, except the inputs that satisfy `is_leaf`. `mark_block` keeps the visited set: it returns false
    /// for a block outside the cone, and for one that it has seen before.
    pub(crate) fn traverse_fanin_cone(
        &self,
        roots: impl IntoIterator<Item = Bit>,
        is_leaf: impl Fn(Bit) -> bool,
        mut mark_block: impl FnMut(BlockId) -> bool,
    ) {
        let mut stack = Vec::from_iter(roots);
        while let Some(bit) = stack.pop() {
            if let Some(driver) = self.get_driver(bit)
                && mark_block(driver.id)
            {
                let inputs = driver.inputs.iter().copied();
                stack.extend(inputs.filter(|input| !is_leaf(*input)));
            }
        }
    }

    /// Returns the blocks in the transitive fanin of `roots`.
    pub(crate) fn collect_fanin_blocks(&self, roots: &[Bit]) -> BTreeSet<BlockId> {
        let mut is_visited = vec![false; self.block_count()];
        self.mark_fanin_blocks(roots.iter().copied(), &mut is_visited);
        self.iter_blocks()
            .map(|block| block.id)
            .filter(|block| is_visited[block.index()])
            .collect()
    }

    /// Sets `is_marked` for the blocks in the transitive fanin of `roots`, stopping at blocks that are already marked.
    pub(super) fn mark_fanin_blocks(
        &self,
        roots: impl IntoIterator<Item = Bit>,
        is_marked: &mut [bool],
    ) {
        self.traverse_fanin_cone(
            roots,
            |_| false,
            |block| !std::mem::replace(&mut is_marked[block.index()], true),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{CircuitBuilder, Gate};

    #[test]
    fn traverse_fanin_cone_stops_at_leaves_but_not_at_roots() {
        let mut builder = CircuitBuilder::new("chain");
        let a = builder.add_input("a", 1);
        let b = builder.add_input("b", 1);
        let x = builder.create_gate(Gate::And, &[&a, &b]);
        let y = builder.create_gate(Gate::Xor, &[&x, &b]);
        builder.add_output("x", &x);
        builder.add_output("y", &y);
        let circuit = builder.build_circuit().unwrap();
        let outputs: Vec<Bit> = circuit.iter_output_bits().collect();

        assert_eq!(circuit.collect_fanin_blocks(&outputs[..1]).len(), 1);
        assert_eq!(circuit.collect_fanin_blocks(&outputs[1..]).len(), 2);

        let mut blocks = BTreeSet::new();
        circuit.traverse_fanin_cone(
            [outputs[1]],
            |bit| outputs.contains(&bit),
            |block| blocks.insert(block),
        );
        assert_eq!(
            blocks,
            BTreeSet::from([circuit.get_driver(outputs[1]).unwrap().id])
        );
    }
}

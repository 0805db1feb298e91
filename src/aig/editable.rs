//! An append-only AIG for rewriting, in which a replaced node forwards to its replacement.

use super::graph::Aig;
use super::literal::{Lit, Node};
use super::traversal::ConeTraversal;

/// An AIG under rewriting. Gates are never overwritten, so the function of a node never changes, and each replacement
/// is a claim that two literals are equivalent, which a checker can verify.
#[derive(Clone, Debug)]
pub struct EditableAig {
    fanins: Vec<Option<[Lit; 2]>>,
    /// The replacement of each node, or the node's own literal if it has none.
    replacements: Vec<Lit>,
    inputs: Vec<Node>,
    pub outputs: Vec<Lit>,
}

impl EditableAig {
    pub fn from_aig(aig: &Aig) -> Self {
        Self {
            fanins: aig.iter_nodes().map(|node| aig.get_fanins(node)).collect(),
            replacements: aig.iter_nodes().map(Node::to_lit).collect(),
            inputs: aig.inputs().to_vec(),
            outputs: aig.outputs.clone(),
        }
    }

    pub fn node_count(&self) -> usize {
        self.fanins.len()
    }

    pub fn add_gate(&mut self, fanins: [Lit; 2]) -> Node {
        let node = Node(self.fanins.len() as u32);
        self.fanins.push(Some(fanins));
        self.replacements.push(node.to_lit());
        node
    }

    /// Swaps the two fanins of `gate`. Does nothing if `gate` is out of range or is not a gate.
    pub fn swap_fanins(&mut self, gate: Node) {
        if let Some(Some(fanins)) = self.fanins.get_mut(gate.index()) {
            fanins.reverse();
        }
    }

    /// Redirects all fanouts of `node` to `replacement`. Neither of them may have been replaced already.
    pub fn replace_node(&mut self, node: Node, replacement: Lit) {
        self.replacements[node.index()] = replacement;
    }

    /// Follows the chain of replacements from `lit` to its end.
    #[inline]
    pub fn resolve_lit(&self, mut lit: Lit) -> Lit {
        loop {
            let next = lit.map_through(&self.replacements);
            if next == lit {
                return lit;
            }
            lit = next;
        }
    }

    /// The fanins of a gate after all replacements, or `None` for an input or the constant.
    #[inline]
    pub fn get_fanins(&self, node: Node) -> Option<[Lit; 2]> {
        self.fanins[node.index()].map(|[a, b]| [self.resolve_lit(a), self.resolve_lit(b)])
    }

    /// Builds the structurally hashed AIG of the output cones. Returns `None` if the replacements form a cycle.
    pub fn to_aig(&self) -> Option<Aig> {
        self.to_aig_with_node_map().map(|(aig, _)| aig)
    }

    /// Like [`Self::to_aig`], but also returns the new literal of each input and of each node in the output cones.
    pub fn to_aig_with_node_map(&self) -> Option<(Aig, Vec<Option<Lit>>)> {
        let mut aig = Aig::with_capacity(self.node_count());
        let mut node_map = vec![None; self.node_count()];
        node_map[Node::CONSTANT.index()] = Some(Lit::FALSE);
        for input in &self.inputs {
            node_map[input.index()] = Some(aig.add_input());
        }

        let mut traversal = ConeTraversal::default();
        for &output in &self.outputs {
            let output = self.resolve_lit(output);
            let mapped_output = traversal.evaluate_cone(
                output.node(),
                &mut node_map,
                |node| self.get_fanins(node),
                |_, fanins| {
                    let [a, b] = fanins?.map(|(fanin, mapped)| mapped ^ fanin.is_inverted());
                    Some(aig.create_and(a, b))
                },
            )?;
            aig.outputs.push(mapped_output ^ output.is_inverted());
        }
        Some((aig, node_map))
    }
}

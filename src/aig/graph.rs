//! An and-inverter graph with structural hashing.

use super::literal::{Lit, Node};
use super::strash_table::StrashTable;

/// A combinational and-inverter graph. Nodes are in topological order, and no two gates have the same fanins.
///
/// ```
/// use akin::aig::Aig;
/// let mut aig = Aig::new();
/// let a = aig.add_input();
/// let b = aig.add_input();
/// assert_eq!(aig.create_and(a, b), aig.create_and(b, a));
/// assert_eq!(aig.gate_count(), 1);
/// ```
#[derive(Clone, Debug)]
pub struct Aig {
    /// The fanins of each node, in ascending order. No gate has a constant fanin, so `[Lit::FALSE; 2]` marks the
    /// inputs and the constant node.
    fanins: Vec<[Lit; 2]>,
    inputs: Vec<Node>,
    pub outputs: Vec<Lit>,
    strash_table: StrashTable,
}

impl Default for Aig {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl Aig {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_capacity(node_count: usize) -> Self {
        let mut fanins = Vec::with_capacity(node_count + 1);
        fanins.push([Lit::FALSE; 2]);
        Self {
            fanins,
            inputs: Vec::new(),
            outputs: Vec::new(),
            strash_table: StrashTable::with_capacity(node_count),
        }
    }

    #[inline]
    pub fn node_count(&self) -> usize {
        self.fanins.len()
    }

    pub fn gate_count(&self) -> usize {
        self.fanins.len() - self.inputs.len() - 1
    }

    pub fn inputs(&self) -> &[Node] {
        &self.inputs
    }

    pub fn iter_nodes(&self) -> impl DoubleEndedIterator<Item = Node> + use<> {
        (0..self.fanins.len() as u32).map(Node)
    }

    /// Every gate with its fanins, in topological order.
    pub fn iter_gates(&self) -> impl DoubleEndedIterator<Item = (Node, [Lit; 2])> {
        self.iter_nodes()
            .filter_map(|node| Some((node, self.get_fanins(node)?)))
    }

    /// The fanins of a gate, or `None` for an input or the constant.
    #[inline]
    pub fn get_fanins(&self, node: Node) -> Option<[Lit; 2]> {
        let fanins = self.fanins[node.index()];
        (fanins[1] != Lit::FALSE).then_some(fanins)
    }

    pub fn add_input(&mut self) -> Lit {
        let node = Node(self.fanins.len() as u32);
        self.fanins.push([Lit::FALSE; 2]);
        self.inputs.push(node);
        node.to_lit()
    }

    pub fn add_inputs(&mut self, count: usize) -> Vec<Lit> {
        (0..count).map(|_| self.add_input()).collect()
    }

    pub fn create_and(&mut self, a: Lit, b: Lit) -> Lit {
        let key = match Self::simplify_and(a, b) {
            Ok(lit) => return lit,
            Err(key) => key,
        };
        self.strash_table
            .find_or_add_gate(&mut self.fanins, key)
            .to_lit()
    }

    /// Looks up `a` AND `b` without creating a gate. Succeeds if it simplifies or is in the structural hash table.
    pub fn find_and(&self, a: Lit, b: Lit) -> Option<Lit> {
        match Self::simplify_and(a, b) {
            Ok(lit) => Some(lit),
            Err(key) => self
                .strash_table
                .find_gate(&self.fanins, key)
                .map(Node::to_lit),
        }
    }

    /// Returns `Ok` with the result if `a` AND `b` is trivial (constant, equal or complementary operands), and
    /// otherwise `Err` with the fanins in ascending order.
    #[inline]
    pub fn simplify_and(a: Lit, b: Lit) -> Result<Lit, [Lit; 2]> {
        match (a.min(b), a.max(b)) {
            (low, high) if low == Lit::FALSE || low == !high => Ok(Lit::FALSE),
            (low, high) if low == Lit::TRUE || low == high => Ok(high),
            (low, high) => Err([low, high]),
        }
    }

    pub fn create_or(&mut self, a: Lit, b: Lit) -> Lit {
        !self.create_and(!a, !b)
    }

    pub fn create_xor(&mut self, a: Lit, b: Lit) -> Lit {
        let both = self.create_and(a, b);
        let neither = self.create_and(!a, !b);
        self.create_and(!both, !neither)
    }

    /// Creates the multiplexer `if select { b } else { a }`.
    pub fn create_mux(&mut self, a: Lit, b: Lit, select: Lit) -> Lit {
        match (a, b) {
            _ if a == b => a,
            (Lit::TRUE, _) => self.create_or(!select, b),
            (_, Lit::TRUE) => self.create_or(select, a),
            _ => {
                let from_a = self.create_and(a, !select);
                let from_b = self.create_and(b, select);
                self.create_or(from_a, from_b)
            }
        }
    }

    /// Creates a full adder, and returns its sum and carry outputs.
    pub fn create_full_adder(&mut self, a: Lit, b: Lit, carry_in: Lit) -> (Lit, Lit) {
        let half_sum = self.create_xor(a, b);
        let generated_carry = self.create_and(a, b);
        let propagated_carry = self.create_and(half_sum, carry_in);
        let sum = self.create_xor(half_sum, carry_in);
        let carry_out = self.create_or(generated_carry, propagated_carry);
        (sum, carry_out)
    }

    /// Reduces `lits` with a balanced tree of `combine`. Returns `identity` if `lits` is empty.
    pub fn create_balanced_tree(
        &mut self,
        lits: &[Lit],
        identity: Lit,
        combine: fn(&mut Self, Lit, Lit) -> Lit,
    ) -> Lit {
        match lits {
            [] => identity,
            [lit] => *lit,
            _ => {
                let (left_lits, right_lits) = lits.split_at(lits.len().div_ceil(2));
                let left = self.create_balanced_tree(left_lits, identity, combine);
                let right = self.create_balanced_tree(right_lits, identity, combine);
                combine(self, left, right)
            }
        }
    }

    pub fn create_nary_and(&mut self, lits: &[Lit]) -> Lit {
        self.create_balanced_tree(lits, Lit::TRUE, Self::create_and)
    }

    pub fn create_nary_or(&mut self, lits: &[Lit]) -> Lit {
        self.create_balanced_tree(lits, Lit::FALSE, Self::create_or)
    }

    pub fn create_nary_xor(&mut self, lits: &[Lit]) -> Lit {
        self.create_balanced_tree(lits, Lit::FALSE, Self::create_xor)
    }

    /// Copies the gates of `other`, with its inputs connected to `inputs`. Returns the literal of each node of `other`.
    pub fn append_aig(&mut self, other: &Self, inputs: &[Lit]) -> Vec<Lit> {
        let mut node_map = vec![Lit::FALSE; other.node_count()];
        for (node, lit) in other.inputs.iter().zip(inputs) {
            node_map[node.index()] = *lit;
        }
        for (node, [a, b]) in other.iter_gates() {
            node_map[node.index()] =
                self.create_and(a.map_through(&node_map), b.map_through(&node_map));
        }
        node_map
    }

    /// Like [`Self::append_aig`], but returns only the literals of the outputs of `other`.
    pub fn instantiate_aig(&mut self, other: &Self, inputs: &[Lit]) -> Vec<Lit> {
        let node_map = self.append_aig(other, inputs);
        other
            .outputs
            .iter()
            .map(|output| output.map_through(&node_map))
            .collect()
    }

    /// Copies this AIG into another network by calling `create_and` for each gate, and returns the copy of output 0.
    /// All inputs must precede all gates. `node_map` is a reusable buffer that receives the literal of each node.
    #[inline]
    pub fn copy_with(
        &self,
        inputs: &[Lit],
        node_map: &mut Vec<Lit>,
        mut create_and: impl FnMut([Lit; 2]) -> Lit,
    ) -> Lit {
        node_map.clear();
        node_map.push(Lit::FALSE);
        node_map.extend_from_slice(inputs);
        for fanins in &self.fanins[node_map.len()..] {
            let mapped_fanins = fanins.map(|fanin| fanin.map_through(node_map));
            node_map.push(create_and(mapped_fanins));
        }
        self.outputs[0].map_through(node_map)
    }

    /// The fanout count of each node, including outputs. Dangling gates are not counted as fanouts.
    pub fn count_fanouts(&self) -> Vec<u32> {
        self.count_fanouts_in_cones(&self.outputs)
    }

    fn count_fanouts_in_cones(&self, outputs: &[Lit]) -> Vec<u32> {
        let mut fanout_counts = vec![0; self.node_count()];
        for output in outputs {
            fanout_counts[output.node().index()] += 1;
        }
        for (node, fanins) in self.iter_gates().rev() {
            if fanout_counts[node.index()] > 0 {
                for fanin in fanins {
                    fanout_counts[fanin.node().index()] += 1;
                }
            }
        }
        fanout_counts
    }

    /// The number of gates on the longest path to each node.
    pub fn compute_levels(&self) -> Vec<u32> {
        let mut levels = vec![0; self.node_count()];
        for (node, [a, b]) in self.iter_gates() {
            levels[node.index()] = 1 + levels[a.node().index()].max(levels[b.node().index()]);
        }
        levels
    }

    /// Copies the transitive fanin cones of `outputs` into a new AIG, which keeps all the inputs of this one.
    pub fn extract_cones(&self, outputs: &[Lit]) -> Self {
        let fanout_counts = self.count_fanouts_in_cones(outputs);
        let live_node_count = fanout_counts.iter().filter(|count| **count > 0).count();
        let mut cones = Self::with_capacity(live_node_count);

        let mut node_map = vec![Lit::FALSE; self.node_count()];
        for input in &self.inputs {
            node_map[input.index()] = cones.add_input();
        }
        for (node, [a, b]) in self.iter_gates() {
            if fanout_counts[node.index()] > 0 {
                node_map[node.index()] =
                    cones.create_and(a.map_through(&node_map), b.map_through(&node_map));
            }
        }
        cones.outputs = outputs
            .iter()
            .map(|output| output.map_through(&node_map))
            .collect();
        cones
    }

    /// A copy without dangling gates, in which all inputs precede all gates.
    pub fn to_compacted(&self) -> Self {
        self.extract_cones(&self.outputs)
    }
}

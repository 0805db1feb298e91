//! Reduced ordered binary decision diagrams (Bryant, 1986) with complement edges (Brace, Rudell and Bryant, 1990).
//! They are multi-terminal: a leaf is the constant, or an AIG node that is selected as data and never tested.

use std::ops::{BitXor, Not};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use crate::aig::{Aig, ConeTraversal, Lit, Node};
use crate::base::JobControl;

/// An input with a higher fanout count is treated as a control signal, and is ordered above the data inputs.
const MAX_DATA_FANOUT: u32 = 5;
/// An incremental budget starts with the steps of this many gates, so that a few expensive early gates do not exhaust
/// it.
const INITIAL_BUDGET_GATES: usize = 100;

/// An edge to a BDD node. BDDs are canonical: two edges of one manager are equal if and only if their functions are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Bdd(u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum BddNode {
    Leaf(Node),
    /// The rank of the tested variable, and the low and high branches. The low branch is never complemented.
    Decision(u32, [Bdd; 2]),
}

/// The BDDs of AIG nodes, in insertion order.
pub(crate) type NodeBddMap = IndexMap<Node, Bdd, FxBuildHasher>;

/// Owns the nodes of a set of BDDs. Variables of higher rank are closer to the root.
pub struct BddManager {
    unique_table: IndexSet<BddNode, FxBuildHasher>,
    computed_table: FxHashMap<[Bdd; 2], Option<Bdd>>,
    /// The remaining budget, in AND operations that miss the computed table.
    pub remaining_steps: usize,
    /// The steps that each AIG gate adds to `remaining_steps`, and the total of used and remaining steps at which that
    /// ends.
    incremental_budget: Option<(usize, usize)>,
}

impl Bdd {
    pub const FALSE: Self = Self(0);

    fn is_inverted(self) -> bool {
        self.0 & 1 == 1
    }
}

impl Not for Bdd {
    type Output = Self;

    fn not(self) -> Self {
        self ^ true
    }
}

impl BitXor<bool> for Bdd {
    type Output = Self;

    fn bitxor(self, invert: bool) -> Self {
        Self(self.0 ^ u32::from(invert))
    }
}

impl BddManager {
    pub fn new(step_limit: usize) -> Self {
        Self {
            unique_table: [BddNode::Leaf(Node::CONSTANT)].into_iter().collect(),
            computed_table: FxHashMap::default(),
            remaining_steps: step_limit,
            incremental_budget: None,
        }
    }

    /// Creates a manager whose budget grows by `steps_per_gate` for each converted AIG gate, up to about `max_steps` in
    /// total. It therefore fails early on an AIG whose BDDs grow exponentially.
    pub(crate) fn with_incremental_budget(steps_per_gate: usize, max_steps: usize) -> Self {
        Self {
            incremental_budget: Some((steps_per_gate, max_steps)),
            ..Self::new(INITIAL_BUDGET_GATES * steps_per_gate)
        }
    }

    fn intern_node(&mut self, node: BddNode) -> Bdd {
        Bdd(2 * self.unique_table.insert_full(node).0 as u32)
    }

    pub fn create_leaf(&mut self, node: Node) -> Bdd {
        self.intern_node(BddNode::Leaf(node))
    }

    pub fn create_variable(&mut self, rank: u32) -> Bdd {
        self.create_decision(rank, [Bdd::FALSE, !Bdd::FALSE])
    }

    fn create_decision(&mut self, rank: u32, [low, high]: [Bdd; 2]) -> Bdd {
        let is_inverted = low.is_inverted();
        if low == high {
            low
        } else {
            self.intern_node(BddNode::Decision(
                rank,
                [low ^ is_inverted, high ^ is_inverted],
            )) ^ is_inverted
        }
    }

    fn get_node(&self, bdd: Bdd) -> BddNode {
        self.unique_table[bdd.0 as usize / 2]
    }

    fn get_top_rank(&self, bdd: Bdd) -> Option<u32> {
        if let BddNode::Decision(rank, _) = self.get_node(bdd) {
            Some(rank)
        } else {
            None
        }
    }

    fn get_cofactors(&self, bdd: Bdd, rank: u32) -> [Bdd; 2] {
        match self.get_node(bdd) {
            BddNode::Decision(top_rank, branches) if top_rank == rank => {
                branches.map(|branch| branch ^ bdd.is_inverted())
            }
            _ => [bdd; 2],
        }
    }

    /// Computes `a` AND `b` by Shannon expansion, with an explicit stack. Returns `None` if that requires the AND of
    /// two different non-constant leaves, or if the step budget is exhausted.
    pub fn create_and(&mut self, a: Bdd, b: Bdd) -> Option<Bdd> {
        /// A pending AND: its operands, their top rank, and the result for the low branch once it is computed.
        type AndFrame = ([Bdd; 2], u32, Option<Bdd>);

        let mut stack: SmallVec<[AndFrame; 8]> = SmallVec::new();
        let mut operands = [a, b];
        loop {
            // Descend along low branches to a terminal case or a cached result.
            let key @ [a, b] = [operands[0].min(operands[1]), operands[0].max(operands[1])];
            let mut result = match self.get_top_rank(a).max(self.get_top_rank(b)) {
                _ if a == Bdd::FALSE || a == !b => Some(Bdd::FALSE),
                _ if a == !Bdd::FALSE || a == b => Some(b),
                _ if let Some(cached) = self.computed_table.get(&key) => *cached,
                Some(rank) if self.remaining_steps > 0 => {
                    self.remaining_steps -= 1;
                    stack.push((key, rank, None));
                    operands = key.map(|operand| self.get_cofactors(operand, rank)[0]);
                    continue;
                }
                _ => None,
            };

            // Complete pending frames, until one still needs its high branch.
            loop {
                let Some((key, rank, low)) = stack.pop() else {
                    return result;
                };
                if low.is_none() && result.is_some() {
                    stack.push((key, rank, result));
                    operands = key.map(|operand| self.get_cofactors(operand, rank)[1]);
                    break;
                }
                result = match (low, result) {
                    (Some(low), Some(high)) => Some(self.create_decision(rank, [low, high])),
                    _ => None,
                };
                self.computed_table.insert(key, result);
            }
        }
    }

    fn create_mux(&mut self, a: Bdd, b: Bdd, select: Bdd) -> Option<Bdd> {
        let from_a = self.create_and(a, !select)?;
        let from_b = self.create_and(b, select)?;
        Some(!self.create_and(!from_a, !from_b)?)
    }

    /// Computes the sum and carry outputs of a full adder.
    pub(crate) fn create_full_adder(&mut self, [a, b, c]: [Bdd; 3]) -> Option<[Bdd; 2]> {
        let half_sum = self.create_mux(a, !a, b)?;
        let sum = self.create_mux(c, !c, half_sum)?;
        let carry = self.create_mux(a, c, half_sum)?;
        Some([sum, carry])
    }

    /// Builds the BDD of `lit` from those in `node_bdds`, and adds the BDDs of the gates in between to `node_bdds`.
    /// Returns `None` if the cone reaches an input that has no BDD, or if [`Self::create_and`] fails.
    pub(crate) fn build_from_aig(
        &mut self,
        aig: &Aig,
        lit: Lit,
        node_bdds: &mut NodeBddMap,
    ) -> Option<Bdd> {
        if lit.is_constant() {
            return Some(Bdd::FALSE ^ lit.is_inverted());
        }

        let node_bdd = ConeTraversal::default().evaluate_cone(
            lit.node(),
            node_bdds,
            |node| aig.get_fanins(node),
            |_, fanins| {
                let [a, b] = fanins?.map(|(fanin, bdd)| bdd ^ fanin.is_inverted());
                self.grow_budget();
                self.create_and(a, b)
            },
        )?;
        Some(node_bdd ^ lit.is_inverted())
    }

    /// Adds the steps of one gate to an incremental budget that has not reached its maximum.
    fn grow_budget(&mut self) {
        if let Some((steps_per_gate, max_steps)) = self.incremental_budget
            && self.computed_table.len() + self.remaining_steps < max_steps
        {
            self.remaining_steps += steps_per_gate;
        }
    }

    /// Whether the two literals of every pair are proved equivalent within the budget, and before `control` stops.
    /// `inputs` lists all inputs of `aig` in ascending rank.
    pub(crate) fn prove_pairs_equal(
        mut self,
        aig: &Aig,
        inputs: impl Iterator<Item = Node>,
        pairs: &[(Lit, Lit)],
        control: &JobControl,
    ) -> bool {
        let mut node_bdds: NodeBddMap = inputs
            .zip(0..)
            .map(|(node, rank)| (node, self.create_variable(rank)))
            .collect();
        for &(a, b) in pairs {
            if a == b {
                continue;
            }
            if control.should_stop() {
                return false;
            }
            let Some(a_bdd) = self.build_from_aig(aig, a, &mut node_bdds) else {
                return false;
            };
            if self.build_from_aig(aig, b, &mut node_bdds) != Some(a_bdd) {
                return false;
            }
        }
        true
    }

    /// Appends to `table` the leaf of `bdd` for each assignment of the variables `ranks`, with `ranks[0]` as the least
    /// significant bit. `ranks` must be ascending, and must include the support of `bdd`.
    pub fn collect_leaf_table(&self, bdd: Bdd, ranks: &[u32], table: &mut Vec<Lit>) {
        match (ranks.split_last(), self.get_node(bdd)) {
            (_, BddNode::Leaf(node)) => {
                let leaf = node.to_lit() ^ bdd.is_inverted();
                table.extend(std::iter::repeat_n(leaf, 1 << ranks.len()));
            }
            (Some((top_rank, lower_ranks)), _) => {
                for cofactor in self.get_cofactors(bdd, *top_rank) {
                    self.collect_leaf_table(cofactor, lower_ranks, table);
                }
            }
            (None, _) => panic!("the BDD depends on a variable that is not in `ranks`"),
        }
    }
}

/// Computes a static BDD variable order, as the input indices of `aig` in ascending rank. Data inputs come before
/// control inputs, and each group is sorted by its first fanout in topological order.
pub(crate) fn compute_variable_order(aig: &Aig) -> Vec<usize> {
    let fanout_counts = aig.count_fanouts();
    let mut first_fanouts = vec![Node::CONSTANT; aig.node_count()];
    for (node, fanins) in aig.iter_gates().rev() {
        for fanin in fanins {
            first_fanouts[fanin.node().index()] = node;
        }
    }

    let get_sort_key = |input: Node| {
        let is_control = fanout_counts[input.index()] > MAX_DATA_FANOUT;
        (is_control, first_fanouts[input.index()])
    };
    (0..aig.inputs().len())
        .sorted_by_key(|index| get_sort_key(aig.inputs()[*index]))
        .collect()
}

//! Proves that a region of an AIG implements a block: that given output literals are the block's
//! function of given input literals.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::adder_claims::AdderSource;
use super::algebraic_prover::prove_implements_block;
use super::polynomial::has_adder_tree;
use crate::aig::{Aig, ConeTraversal, Lit, Node};
use crate::base::JobControl;
use crate::ir::BlockType;
use crate::solver::{BddManager, CecResult, Miter, compute_variable_order};

/// The depths below a block's inputs at which the cone is cut, in the order tried. Optimization
/// may have merged the block's gates with the logic that drives its inputs.
const CUT_DEPTHS: [usize; 4] = [0, 2, 6, 24];
/// The largest ratio of a cone's gate count to the block's. A larger cone has a path that bypasses
/// the cut, and so includes unrelated fanin logic.
const MAX_CONE_SIZE_RATIO: usize = 20;
/// Added to the block's gate count before that ratio applies, so that small blocks have slack.
const CONE_SIZE_MARGIN: usize = 100;
/// The BDD steps allowed per node of the miter, so that the effort scales with the region.
const BDD_STEPS_PER_GATE: usize = 150;
/// The cap on the BDD steps for one region.
const MAX_BDD_STEPS: usize = 2_000_000;
/// The gate count of the largest adder tree on which BDDs are tried. They blow up on larger ones.
const MAX_TREE_GATES_FOR_BDD: usize = 2000;
/// The gate count of the largest adder tree on which SAT is tried. It times out on larger ones.
const MAX_TREE_GATES_FOR_SAT: usize = 400;
/// The SAT conflict limit for one region. It is low because recognition tests many claims.
const CONFLICT_LIMIT: u32 = 5000;

/// The method that proved a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProofMethod {
    Structural,
    Exhaustive,
    Bdd,
    Polynomial,
    Sat,
}

impl ProofMethod {
    /// Returns the phrase that follows the verdict in a report.
    pub fn get_description(self) -> &'static str {
        match self {
            Self::Structural => "gate for gate",
            Self::Exhaustive => "by trying every input",
            Self::Bdd => "by decision diagrams",
            Self::Polynomial => "by polynomials",
            Self::Sat => "by SAT",
        }
    }
}

/// The logic between some root literals and a cut, copied into a separate AIG.
pub struct ExtractedCone {
    /// Has one input for each leaf, and one output for each root.
    pub aig: Aig,
    /// The leaves in the source AIG, in depth-first order from the roots.
    pub leaves: Vec<Node>,
    /// The gates in the source AIG, in topological order.
    pub gates: Vec<Node>,
}

impl ExtractedCone {
    /// Copies the cones of `roots` down to the nodes for which `is_leaf` holds. A primary input of
    /// `source` is always a leaf.
    pub fn from_roots(source: &Aig, roots: &[Lit], is_leaf: impl Fn(Node) -> bool) -> Self {
        let mut cone = Self {
            aig: Aig::new(),
            leaves: Vec::new(),
            gates: Vec::new(),
        };
        let mut node_map = FxHashMap::from_iter([(Node::CONSTANT, Lit::FALSE)]);
        let get_fanins = |node| source.get_fanins(node).filter(|_| !is_leaf(node));

        let mut traversal = ConeTraversal::default();
        for root in roots {
            let mapped_root = traversal
                .evaluate_cone(root.node(), &mut node_map, get_fanins, |node, fanins| {
                    Some(cone.copy_node(node, fanins))
                })
                .expect("an AIG has no cycle");
            cone.aig.outputs.push(mapped_root ^ root.is_inverted());
        }
        cone
    }

    /// Adds the copy of `node`: a gate if it has `fanins`, each given with the copy of its node, and otherwise an input.
    fn copy_node(&mut self, node: Node, fanins: Option<[(Lit, Lit); 2]>) -> Lit {
        let Some(fanins) = fanins else {
            self.leaves.push(node);
            return self.aig.add_input();
        };
        self.gates.push(node);
        let [a, b] = fanins.map(|(fanin, mapped)| mapped ^ fanin.is_inverted());
        self.aig.create_and(a, b)
    }
}

/// A block type with its pins bound to literals of an AIG.
pub struct BlockRegion<'a> {
    pub block_type: &'a BlockType,
    /// The semantics of `block_type`.
    pub reference_aig: &'a Aig,
    pub inputs: &'a [Lit],
    /// An entry is `None` if the AIG has no literal for that output of the block.
    pub outputs: &'a [Option<Lit>],
}

impl BlockRegion<'_> {
    /// Proves that the region of `aig` implements the block, and returns the method that succeeded.
    ///
    /// The leaves of the cut are free variables, so a proof holds whatever drives them. A mismatch
    /// may be a false negative of the cut, so it is retried with a deeper one.
    pub fn prove_equivalence(
        &self,
        aig: &Aig,
        adder_source: AdderSource,
        control: &JobControl,
    ) -> Option<ProofMethod> {
        let input_order = compute_variable_order(self.reference_aig);
        let roots = input_order
            .iter()
            .map(|pin| self.inputs[*pin])
            .chain(self.outputs.iter().flatten().copied())
            .collect_vec();

        let mut leaves: FxHashSet<Node> = self.inputs.iter().map(|input| input.node()).collect();
        let mut expanded_nodes = FxHashSet::default();
        let mut depth = 0;
        for cut_depth in CUT_DEPTHS.into_iter().chain([usize::MAX]) {
            while depth < cut_depth && !leaves.is_empty() {
                expanded_nodes.extend(leaves.iter().copied());
                leaves = leaves
                    .iter()
                    .filter_map(|leaf| aig.get_fanins(*leaf))
                    .flatten()
                    .map(Lit::node)
                    .filter(|node| !expanded_nodes.contains(node))
                    .collect();
                depth += 1;
            }

            let cone = ExtractedCone::from_roots(aig, &roots, |node| leaves.contains(&node));
            let gate_limit =
                MAX_CONE_SIZE_RATIO * (self.reference_aig.gate_count() + CONE_SIZE_MARGIN);
            if cone.gates.len() > gate_limit {
                continue;
            }

            let has_only_input_leaves = cone
                .leaves
                .iter()
                .all(|leaf| aig.get_fanins(*leaf).is_none());
            match self.prove_in_cone(cone.aig, &input_order, adder_source, control) {
                (CecResult::Unsat, method) => return Some(method),
                (CecResult::Sat(_), _) if !has_only_input_leaves => {}
                _ => break,
            }
        }
        None
    }

    /// Compares an extracted cone with the reference. The outputs of `aig` are the block's inputs
    /// in `input_order`, followed by the block's outputs that are present.
    fn prove_in_cone(
        &self,
        mut aig: Aig,
        input_order: &[usize],
        adder_source: AdderSource,
        control: &JobControl,
    ) -> (CecResult, ProofMethod) {
        let claimed_outputs = aig.outputs.split_off(input_order.len());
        let inputs = input_order
            .iter()
            .zip(&aig.outputs)
            .sorted()
            .map(|(_, input)| *input)
            .collect_vec();
        let expected_outputs = aig
            .instantiate_aig(self.reference_aig, &inputs)
            .into_iter()
            .zip(self.outputs)
            .filter_map(|(expected, output)| output.map(|_| expected));
        let pairs = claimed_outputs
            .iter()
            .copied()
            .zip(expected_outputs)
            .collect_vec();

        let miter = Miter::new(&aig, &pairs);
        if let Some(result) = miter.check_by_simulation() {
            let method = if pairs.iter().all(|(a, b)| a == b) {
                ProofMethod::Structural
            } else {
                ProofMethod::Exhaustive
            };
            return (result, method);
        }

        // The algebra needs the outputs that are present to be the low bits of the word.
        aig.outputs = [inputs, claimed_outputs].concat();
        let has_only_low_outputs = self
            .outputs
            .iter()
            .skip_while(|output| output.is_some())
            .all(Option::is_none);
        if has_only_low_outputs
            && prove_implements_block(&aig, self.block_type, adder_source, control)
        {
            return (CecResult::Unsat, ProofMethod::Polynomial);
        }

        let tree_gate_count = if has_adder_tree(std::slice::from_ref(self.block_type)) {
            self.reference_aig.gate_count()
        } else {
            0
        };
        let manager = BddManager::new(MAX_BDD_STEPS.min(BDD_STEPS_PER_GATE * aig.node_count()));
        if tree_gate_count <= MAX_TREE_GATES_FOR_BDD
            && manager.prove_pairs_equal(&aig, aig.inputs().iter().copied(), &pairs, control)
        {
            return (CecResult::Unsat, ProofMethod::Bdd);
        }
        if tree_gate_count > MAX_TREE_GATES_FOR_SAT {
            return (CecResult::Unknown, ProofMethod::Sat);
        }
        (
            miter.check_by_sat(CONFLICT_LIMIT, control),
            ProofMethod::Sat,
        )
    }
}

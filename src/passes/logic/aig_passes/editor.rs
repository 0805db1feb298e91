//! In-place AIG editing. All changes go through [`AigEditor`], which maintains the structural hash
//! table, the fanout counts and the recorded steps. The graph itself is the [`EditableAig`] on
//! which the checker replays those steps.

use itertools::Itertools;
use smallvec::SmallVec;

use crate::aig::{Aig, EditableAig, Lit, Node, StrashTable};
use crate::passes::logic::mffc::{DereferencedPins, ReferenceCounted};
use crate::verify::{GatePass, GateStep};

/// The fanouts of one node that a traversal visits. The rest of a large fanout is rarely local.
const MAX_VISITED_FANOUTS: usize = 24;
/// Terminates a fanout list. Entry 0 of `fanout_links` is a sentinel.
const END_OF_LIST: u32 = 0;

pub(super) struct AigEditor {
    aig: EditableAig,
    /// The fanins under which each gate is hashed. After a fanin is replaced, the key is stale
    /// until [`Self::rehash_gate`] updates it.
    strash_keys: Vec<[Lit; 2]>,
    strash_table: StrashTable,
    fanout_counts: Vec<u32>,
    levels: Vec<u32>,
    /// For each node, the index in `fanout_links` of the head of its fanout list. Entries are never
    /// removed, so a list includes former fanouts.
    fanout_heads: Vec<u32>,
    /// Linked-list entries: a fanout gate and the index of the next entry.
    fanout_links: Vec<(Node, u32)>,
    pass: GatePass,
    dereferenced: DereferencedPins,
    stack: Vec<Node>,
}

impl AigEditor {
    pub fn new(aig: &Aig) -> Self {
        let mut editor = Self {
            aig: EditableAig::from_aig(aig),
            strash_keys: vec![[Lit::FALSE; 2]; aig.node_count()],
            strash_table: StrashTable::with_capacity(aig.node_count() * 5 / 4),
            fanout_counts: aig.count_fanouts(),
            levels: aig.compute_levels(),
            fanout_heads: vec![END_OF_LIST; aig.node_count()],
            fanout_links: vec![(Node::CONSTANT, END_OF_LIST)],
            pass: GatePass::default(),
            dereferenced: DereferencedPins::default(),
            stack: Vec::new(),
        };
        for (node, fanins) in aig.iter_gates() {
            editor.insert_strash_entry(node, fanins);
        }
        editor
    }

    pub fn into_pass(self) -> GatePass {
        self.pass
    }

    pub fn node_count(&self) -> usize {
        self.strash_keys.len()
    }

    #[inline]
    pub fn get_fanins(&self, node: Node) -> Option<[Lit; 2]> {
        self.aig.get_fanins(node)
    }

    /// Whether `node` has not been replaced.
    pub fn is_current(&self, node: Node) -> bool {
        self.aig.resolve_lit(node.to_lit()) == node.to_lit()
    }

    #[inline]
    pub fn get_fanout_count(&self, node: Node) -> u32 {
        self.fanout_counts[node.index()]
    }

    #[inline]
    pub fn get_level(&self, lit: Lit) -> u32 {
        self.levels[lit.node().index()]
    }

    /// Iterates over up to [`MAX_VISITED_FANOUTS`] current or former fanouts of `node`, each with
    /// its structural hash key.
    pub fn iter_fanouts(&self, node: Node) -> impl Iterator<Item = (Node, [Lit; 2])> {
        let head = self.fanout_heads[node.index()];
        std::iter::successors(Some(head), |link| Some(self.fanout_links[*link as usize].1))
            .take_while(|link| *link != END_OF_LIST)
            .take(MAX_VISITED_FANOUTS)
            .map(|link| self.fanout_links[link as usize].0)
            .map(|fanout| (fanout, self.strash_keys[fanout.index()]))
    }

    /// Hashes `node` under `key` and adds it to the fanout lists of both fanins.
    fn insert_strash_entry(&mut self, node: Node, key: [Lit; 2]) {
        self.strash_keys[node.index()] = key;
        self.strash_table.insert_gate(&self.strash_keys, node);

        for fanin in key {
            let link = self.fanout_links.len() as u32;
            let next_link = std::mem::replace(&mut self.fanout_heads[fanin.node().index()], link);
            self.fanout_links.push((node, next_link));
        }
    }

    /// Returns the literal of `a & b` if it needs no new gate. The gate found may be dangling.
    #[inline]
    pub fn find_and(&self, a: Lit, b: Lit) -> Option<Lit> {
        let key = match Aig::simplify_and(a, b) {
            Ok(lit) => return Some(lit),
            Err(key) => key,
        };
        let node = self.strash_table.find_gate(&self.strash_keys, key)?;
        self.is_current(node).then_some(node.to_lit())
    }

    /// Returns the literal of `a & b`. A new gate is unreferenced until it is used in a
    /// substitution.
    pub fn create_and(&mut self, a: Lit, b: Lit) -> Lit {
        if let Some(lit) = self.find_and(a, b) {
            return lit;
        }

        let key = [a.min(b), a.max(b)];
        let node = self.aig.add_gate(key);
        self.pass.gates.push(key);
        self.strash_keys.push(key);
        self.fanout_counts.push(0);
        self.levels
            .push(1 + self.get_level(a).max(self.get_level(b)));
        self.fanout_heads.push(END_OF_LIST);

        // A replaced gate may still be hashed under the same key.
        self.remove_strash_entry(key);
        self.insert_strash_entry(node, key);
        node.to_lit()
    }

    fn remove_strash_entry(&mut self, key: [Lit; 2]) {
        self.strash_table.remove_gate(&self.strash_keys, key);
    }

    /// Updates the level and hash key of `node` after replacements of its fanins, and merges it
    /// with a structurally equal node if one exists. Returns whether `node` is still a live gate.
    pub fn rehash_gate(&mut self, node: Node) -> bool {
        let Some([a, b]) = self.get_fanins(node) else {
            return false;
        };
        if self.get_fanout_count(node) == 0 {
            return false;
        }

        self.levels[node.index()] = 1 + self.get_level(a).max(self.get_level(b));
        let key = [a.min(b), a.max(b)];
        if key == self.strash_keys[node.index()] {
            return true;
        }
        if let Some(replacement) = self.find_and(a, b) {
            let leaves: SmallVec<[Node; 2]> = [a.node(), b.node()]
                .into_iter()
                .filter(|leaf| *leaf != Node::CONSTANT)
                .dedup()
                .collect();
            self.substitute_node(node, replacement, "share", &leaves);
            return false;
        }

        self.remove_strash_entry(self.strash_keys[node.index()]);
        self.remove_strash_entry(key);
        self.insert_strash_entry(node, key);
        true
    }

    /// Redirects the fanouts of `node` to `replacement`, which must be the same function of
    /// `leaves`, and records a step under `rule_name`.
    pub fn substitute_node(
        &mut self,
        node: Node,
        replacement: Lit,
        rule_name: &str,
        leaves: &[Node],
    ) {
        let rule = self.pass.intern_rule(rule_name);
        self.pass.steps.push(GateStep {
            rule,
            node,
            replacement,
            leaves: leaves.into(),
            extra_replacements: Vec::new(),
        });

        // Reference the cone of `replacement` first, so that shared gates never become dangling.
        let moved_fanout_count = std::mem::take(&mut self.fanout_counts[node.index()]);
        self.reference_cone(replacement.node());
        self.fanout_counts[replacement.node().index()] += moved_fanout_count - 1;

        let mut dereferenced = std::mem::take(&mut self.dereferenced);
        dereferenced.dereference_mffc(self, node, 0);
        dereferenced.discard_references();
        self.dereferenced = dereferenced;
        self.aig.replace_node(node, replacement);
    }

    /// Adds a reference to `root`, and recursively to the fanins of each gate that was dangling.
    fn reference_cone(&mut self, root: Node) {
        self.stack.push(root);
        while let Some(node) = self.stack.pop() {
            self.fanout_counts[node.index()] += 1;
            if self.fanout_counts[node.index()] == 1
                && let Some(fanins) = self.aig.get_fanins(node)
            {
                self.stack.extend(fanins.map(Lit::node));
            }
        }
    }

    /// Dereferences the maximum fanout-free cone (MFFC) of the gate `root` down to `leaves`, calls
    /// `evaluate` with the gate count of the MFFC, and restores the references. During the call,
    /// the MFFC gates other than `root` have a fanout count of 0.
    #[inline]
    pub fn with_dereferenced_mffc<T>(
        &mut self,
        root: Node,
        leaves: &[Node],
        evaluate: impl FnOnce(&Self, u32) -> T,
    ) -> T {
        // An extra reference stops the traversal at each leaf.
        for leaf in leaves {
            self.fanout_counts[leaf.index()] += 1;
        }

        let mut dereferenced = std::mem::take(&mut self.dereferenced);
        let mffc_size = dereferenced.dereference_mffc(self, root, 0);
        let result = evaluate(self, mffc_size);
        dereferenced.restore_references(self);
        self.dereferenced = dereferenced;

        for leaf in leaves {
            self.fanout_counts[leaf.index()] -= 1;
        }
        result
    }
}

/// The cost is a gate count. Inverters are free, so both literals of a node share one count.
impl ReferenceCounted for AigEditor {
    type Cost = u32;
    const MAX_DEREFERENCED_PINS: usize = usize::MAX;

    #[inline]
    fn get_reference_count_mut(&mut self, lit: Lit) -> &mut u32 {
        &mut self.fanout_counts[lit.node().index()]
    }

    #[inline]
    fn is_live(&self, node: Node) -> bool {
        self.get_fanout_count(node) > 0
    }

    #[inline]
    fn queue_fanins(&self, node: Node, pins: &mut Vec<Lit>) -> u32 {
        let Some(fanins) = self.get_fanins(node) else {
            return 0;
        };
        pins.extend(fanins);
        1
    }

    #[inline]
    fn get_unreferenced_inverter_cost(&self, _: Lit) -> u32 {
        0
    }
}

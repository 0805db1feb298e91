//! The word, bit index and preferred polarity of each net, derived from the ports and the recognized blocks.
//!
//! Recognizers use the layout to choose among equivalent descriptions of a block, such as which addend a bit belongs
//! to, so that its pins agree with the surrounding words.

use itertools::Itertools;

use crate::aig::{Lit, Node, ShapeFunction, ShapeGraph};
use crate::ir::Circuit;

/// The position of a net in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WordPosition {
    pub word_id: u32,
    /// `None` while the bit order of the word is unknown.
    pub bit_index: Option<u32>,
}

pub(super) struct WordLayout {
    /// Indexed by node.
    positions: Vec<Option<WordPosition>>,
    /// For each node that is on a port or a pin, whether it is complemented there. This is its preferred polarity.
    inverted: Vec<Option<bool>>,
    last_word_id: u32,
    pub input_ports: Vec<Vec<Lit>>,
    pub output_ports: Vec<Vec<Lit>>,
}

impl WordLayout {
    /// Starts with a word for each multi-bit port, and an unordered word for the multiplexers on each select.
    pub fn new(netlist: &Circuit, shapes: &ShapeGraph) -> Self {
        let aig = &shapes.aig;
        let mut input_lits = aig.inputs().iter().map(|node| node.to_lit());
        let mut output_lits = aig.outputs.iter().copied();
        let input_ports: Vec<Vec<Lit>> = netlist
            .iter_inputs()
            .map(|net| input_lits.by_ref().take(net.width()).collect())
            .collect();
        let output_ports: Vec<Vec<Lit>> = netlist
            .iter_outputs()
            .map(|net| output_lits.by_ref().take(net.width()).collect())
            .collect();

        let node_count = aig.node_count();
        let mut layout = Self {
            positions: vec![None; node_count],
            inverted: vec![None; node_count],
            // Lower ids are reserved for multiplexer words, whose id is the node index of their select.
            last_word_id: node_count as u32,
            input_ports: input_ports.clone(),
            output_ports: output_ports.clone(),
        };

        for port in input_ports.iter().chain(&output_ports) {
            if port.len() > 1 {
                layout.add_ordered_word(port);
            }
        }
        for input in aig.inputs() {
            layout.set_default_polarity(input.to_lit());
        }
        for &output in &aig.outputs {
            layout.set_default_polarity(output);
        }

        for mux in shapes.iter_shapes(ShapeFunction::Mux) {
            let has_inverted_data = layout.score_polarity(&mux.inputs[..2]) < 0;
            layout.set_default_polarity(mux.output ^ has_inverted_data);
            let position = WordPosition {
                word_id: mux.inputs[2].node().0,
                bit_index: None,
            };
            layout.positions[mux.output.node().index()].get_or_insert(position);
        }
        layout
    }

    fn get_position(&self, lit: Lit) -> Option<WordPosition> {
        *self.positions.get(lit.node().index())?
    }

    /// Returns the position of `lit` if its bit index is known.
    pub fn get_ordered_position(&self, lit: Lit) -> Option<WordPosition> {
        self.get_position(lit)
            .filter(|position| position.bit_index.is_some())
    }

    pub fn get_word_id(&self, lit: Lit) -> Option<u32> {
        self.get_position(lit).map(|position| position.word_id)
    }

    /// Makes `lit` the preferred literal of its node, unless the node already has one.
    fn set_default_polarity(&mut self, lit: Lit) {
        if let Some(inverted) = self.inverted.get_mut(lit.node().index()) {
            inverted.get_or_insert(lit.is_inverted());
        }
    }

    /// Returns the number of `lits` in their preferred polarity minus the number in the opposite polarity. Constants
    /// and nodes without a preference count as zero.
    pub fn score_polarity<'a>(&self, lits: impl IntoIterator<Item = &'a Lit>) -> isize {
        let score_literal = |lit: &Lit| match self.inverted.get(lit.node().index()) {
            _ if lit.is_constant() => 0,
            Some(Some(inverted)) if *inverted == lit.is_inverted() => 1,
            Some(Some(_)) => -1,
            _ => 0,
        };
        lits.into_iter().map(score_literal).sum()
    }

    /// Returns `node` in its preferred polarity, which is positive by default.
    pub fn get_preferred_literal(&self, node: Node) -> Lit {
        node.to_lit() ^ (self.score_polarity(&[node.to_lit()]) < 0)
    }

    /// Returns the preferred literals of the nodes of `lits`, in bit order.
    pub fn normalize_word(&self, lits: &[Lit]) -> Vec<Lit> {
        lits.iter()
            .map(|lit| self.get_preferred_literal(lit.node()))
            .sorted_by_key(|lit| self.get_bit_order_key(*lit))
            .collect()
    }

    /// The sort key for the operand bits of one position. It assigns all bits of a word to the same operand, and puts
    /// constants last.
    pub fn get_operand_key(&self, lit: Lit) -> impl Ord + use<> {
        (
            lit.is_constant(),
            self.get_word_id(lit).unwrap_or(u32::MAX),
            self.score_polarity(&[lit]) < 0,
            lit,
        )
    }

    /// The sort key for the bits of one word: by known position, and otherwise by node index.
    pub fn get_bit_order_key(&self, lit: Lit) -> impl Ord + use<> {
        (self.get_ordered_position(lit), lit.node())
    }

    /// Records `word`, least significant bit first. Bits that already have a bit index keep their positions.
    pub fn add_ordered_word(&mut self, word: &[Lit]) {
        self.add_word(word, true);
    }

    /// Like [`Self::add_ordered_word`], but leaves the bit order unknown.
    pub fn add_unordered_word(&mut self, word: &[Lit]) {
        self.add_word(word, false);
    }

    fn add_word(&mut self, word: &[Lit], is_ordered: bool) {
        self.last_word_id += 1;
        for (&lit, bit_index) in word.iter().zip(0..) {
            if lit.is_constant() {
                continue;
            }
            self.set_default_polarity(lit);
            if self.get_ordered_position(lit).is_none()
                && let Some(position) = self.positions.get_mut(lit.node().index())
            {
                *position = Some(WordPosition {
                    word_id: self.last_word_id,
                    bit_index: is_ordered.then_some(bit_index),
                });
            }
        }
    }

    /// Whether all bits of `word` have known bit indices in one recorded word.
    pub fn is_ordered_word(&self, word: &[Lit]) -> bool {
        let mut word_ids = word.iter().map(|lit| {
            self.get_ordered_position(*lit)
                .map(|position| position.word_id)
        });
        matches!(word_ids.all_equal_value(), Ok(Some(_)))
    }
}

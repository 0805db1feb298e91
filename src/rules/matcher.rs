//! Bit-level structural matching of one side of a rule (the pattern) in a subject circuit, by backtracking search.
//!
//! Matching is modulo inverters, operand order, inverted multiplexer selects, `<` versus `<=`, and operands that are
//! narrower than the pattern's. Some of these relaxations are unsound, so a match must be proved before it is used.

use itertools::Itertools;
use smallvec::SmallVec;

use super::subject_circuit::{SubjectCircuit, compute_levels, get_type_family, trace_source};
use crate::ir::{Bit, Block, BlockId, BlockType, Circuit, WordOperator};
use crate::verify::{BitLiteral, RewriteStep};

/// Bounds backtracking at one anchor: the alternatives that may be tried for each block of the pattern.
const ATTEMPTS_PER_BLOCK: usize = 100;
/// Bounds backtracking over all anchors for one pattern.
const MAX_ATTEMPTS: usize = 5_000_000;
/// Bounds the matches at one anchor, which the symmetries of a pattern would multiply.
const MAX_MATCHES_PER_SITE: usize = 4;
/// Commutative blocks with more pins are matched in pin order only, since the number of orders is factorial.
const MAX_PERMUTED_INPUTS: usize = 5;
/// The bits of a circuit are numbered with the two constants first, and then the inputs.
const FIRST_INPUT_BIT: usize = 2;

/// For each input pin of a pattern block, the pin of the subject block that it matches and whether that is inverted.
pub type PinPermutation = SmallVec<[(usize, bool); 4]>;

impl SubjectCircuit<'_> {
    /// The candidate matches of `pattern`. They are not proved.
    pub fn find_match_sites(&self, pattern: &Circuit) -> Vec<RewriteStep> {
        match StructuralMatcher::new(pattern, self) {
            Some(mut matcher) => matcher.find_all_matches(),
            None => Vec::new(),
        }
    }
}

struct StructuralMatcher<'a> {
    pattern: &'a Circuit,
    subject: &'a SubjectCircuit<'a>,
    /// The source of each output bit of the pattern, before any inverters and buffers.
    outputs: Vec<BitLiteral>,
    /// For each input bit of the pattern, the subject literal that it is bound to.
    input_bindings: Vec<Option<BitLiteral>>,
    /// For each block of the pattern, the subject block that it is bound to and whether their outputs are
    /// complementary.
    block_bindings: Vec<Option<(BlockId, bool)>>,
    /// All decisions so far, for backtracking.
    undo_log: Vec<MatchDecision>,
    /// The index in `undo_log` of the latest block binding whose inputs have not been matched yet.
    pending: Option<usize>,
}

#[derive(Clone, Copy)]
enum MatchDecision {
    BindInput(usize),
    /// A pattern block and the previous value of `pending`. These links form the stack of pending bindings.
    BindBlock(BlockId, Option<usize>),
    /// An inverter or buffer of the subject, which becomes part of the match.
    SkipBlock(BlockId),
}

/// The untried alternatives for a pattern block, and the matcher state to restore before each.
struct ChoicePoint<'a> {
    block: BlockId,
    alternatives: MatchAlternatives<'a>,
    undo_length: usize,
    pending: Option<usize>,
}

enum MatchAlternatives<'a> {
    /// Subject blocks for an unbound pattern block.
    Blocks(std::slice::Iter<'a, BlockId>),
    /// Pin assignments for a bound pattern block.
    Permutations(std::vec::IntoIter<PinPermutation>),
}

impl<'a> StructuralMatcher<'a> {
    /// Returns `None` if `pattern` has no outputs, or an output whose source is an input or a constant.
    fn new(pattern: &'a Circuit, subject: &'a SubjectCircuit<'a>) -> Option<Self> {
        let outputs: Vec<BitLiteral> = pattern
            .iter_output_bits()
            .map(|bit| trace_source(pattern, bit.into(), |_| ()))
            .collect();
        if outputs.is_empty()
            || outputs
                .iter()
                .any(|output| pattern.get_driver(output.bit).is_none())
        {
            return None;
        }
        Some(Self {
            pattern,
            subject,
            outputs,
            input_bindings: vec![None; pattern.iter_input_bits().len()],
            block_bindings: vec![None; pattern.block_count()],
            undo_log: Vec::new(),
            pending: None,
        })
    }

    /// Anchors the deepest output block of the pattern at each compatible subject block, in order of level.
    fn find_all_matches(&mut self) -> Vec<RewriteStep> {
        let subject = self.subject;
        let pattern_levels = compute_levels(self.pattern);
        let subject_levels = subject.levels();
        let root = self
            .outputs
            .iter()
            .filter_map(|output| self.pattern.get_driver(output.bit))
            .max_by_key(|block| pattern_levels[block.id.index()])
            .expect("the pattern has an output that a block drives");
        let root_family = get_type_family(root.block_type.get_type_name())
            .expect("trace_source skips inverters and buffers");

        let is_compatible = |anchor: &&BlockId| {
            subject_levels[anchor.index()] >= pattern_levels[root.id.index()]
                && subject.circuit.get_block(**anchor).iter_outputs().len()
                    == root.iter_outputs().len()
        };
        let anchors = subject
            .get_family_blocks(root_family)
            .iter()
            .filter(is_compatible)
            .sorted_by_key(|anchor| subject_levels[anchor.index()]);

        let mut steps = Vec::new();
        let mut attempt_count = 0;
        for anchor in anchors {
            let attempt_limit =
                MAX_ATTEMPTS.min(attempt_count + ATTEMPTS_PER_BLOCK * self.pattern.block_count());
            steps.extend(self.match_at_anchor(root.id, anchor, &mut attempt_count, attempt_limit));
        }
        steps
    }

    /// Depth-first search for the matches that bind the pattern block `root` to the subject block `anchor`.
    fn match_at_anchor(
        &mut self,
        root: BlockId,
        anchor: &'a BlockId,
        attempt_count: &mut usize,
        attempt_limit: usize,
    ) -> Vec<RewriteStep> {
        let alternatives = MatchAlternatives::Blocks(std::slice::from_ref(anchor).iter());
        let mut choice_points = vec![ChoicePoint {
            block: root,
            alternatives,
            undo_length: 0,
            pending: None,
        }];
        let mut steps = Vec::new();
        while *attempt_count < attempt_limit
            && steps.len() < MAX_MATCHES_PER_SITE
            && let Some(choice_point) = choice_points.last_mut()
        {
            *attempt_count += 1;
            self.backtrack_to(choice_point.undo_length, choice_point.pending);
            let Some(is_consistent) = self.try_next_alternative(choice_point) else {
                choice_points.pop();
                continue;
            };
            if !is_consistent {
                continue;
            }

            if let Some(next) = self.create_choice_point() {
                choice_points.push(next);
            } else if let Some(step) = self.build_step()
                && !steps.contains(&step)
            {
                steps.push(step);
            }
        }
        steps
    }

    fn backtrack_to(&mut self, undo_length: usize, pending: Option<usize>) {
        self.pending = pending;
        for decision in self.undo_log.drain(undo_length..) {
            match decision {
                MatchDecision::BindInput(input) => self.input_bindings[input] = None,
                MatchDecision::BindBlock(block, _) => self.block_bindings[block.index()] = None,
                MatchDecision::SkipBlock(_) => {}
            }
        }
    }

    /// Returns whether the next alternative is consistent with the current bindings, or `None` if none is left.
    fn try_next_alternative(&mut self, choice_point: &mut ChoicePoint) -> Option<bool> {
        let circuit = self.subject.circuit;
        let pattern_block = self.pattern.get_block(choice_point.block);
        match &mut choice_point.alternatives {
            MatchAlternatives::Blocks(candidates) => {
                let subject_block = circuit.get_block(*candidates.next()?);
                let inverted = is_inverting(pattern_block.block_type)
                    != is_inverting(subject_block.block_type);
                Some(self.bind_block(pattern_block, subject_block, inverted))
            }
            MatchAlternatives::Permutations(permutations) => {
                let (subject_id, _) = self.block_bindings[pattern_block.id.index()]?;
                let permutation = permutations.next()?;
                Some(self.bind_inputs(pattern_block, circuit.get_block(subject_id), permutation))
            }
        }
    }

    /// Selects the next decision, or returns `None` if the pattern is fully matched.
    ///
    /// The pin assignment of the pending block comes first. Otherwise an unbound block is selected, preferably one with
    /// a bound input, because its candidates are then limited to the fanouts of that input.
    fn create_choice_point(&mut self) -> Option<ChoicePoint<'a>> {
        let subject = self.subject;
        let undo_length = self.undo_log.len();
        if let Some(index) = self.pending
            && let MatchDecision::BindBlock(block, previous_pending) = self.undo_log[index]
        {
            let (subject_id, inverted) = self.block_bindings[block.index()]?;
            let block_type = subject.circuit.get_block(subject_id).block_type;
            let permutations =
                list_pin_permutations(block_type, block_type.get_input_pins().len(), inverted);
            return Some(ChoicePoint {
                block,
                alternatives: MatchAlternatives::Permutations(permutations.into_iter()),
                undo_length,
                pending: previous_pending,
            });
        }

        let mut unbound_blocks = self
            .pattern
            .iter_blocks()
            .filter(|block| self.block_bindings[block.id.index()].is_none())
            .filter_map(|block| Some((block, get_type_family(block.block_type.get_type_name())?)))
            .peekable();
        let (first_block, first_family) = unbound_blocks.peek()?;
        let fallback = (first_block.id, subject.get_family_blocks(first_family));
        let (block, candidates) = unbound_blocks
            .find_map(|(block, _)| Some((block.id, self.find_smallest_fanout(block)?)))
            .unwrap_or(fallback);
        Some(ChoicePoint {
            block,
            alternatives: MatchAlternatives::Blocks(candidates.iter()),
            undo_length,
            pending: None,
        })
    }

    /// The shortest fanout list among the non-constant subject bits that the inputs of `pattern_block` are bound to.
    fn find_smallest_fanout(&self, pattern_block: Block) -> Option<&'a [BlockId]> {
        let subject = self.subject;
        pattern_block
            .inputs
            .iter()
            .filter_map(|bit| self.map_bit(trace_source(self.pattern, (*bit).into(), |_| ()).bit))
            .filter(|literal| literal.bit.as_constant().is_none())
            .map(|literal| subject.get_fanouts(literal.bit))
            .min_by_key(|fanouts| fanouts.len())
    }

    /// Binds the input bits of two blocks under `permutation`. Narrower subject operands are zero-extended. Returns
    /// `false` on a conflict.
    fn bind_inputs(
        &mut self,
        pattern_block: Block,
        subject_block: Block,
        permutation: PinPermutation,
    ) -> bool {
        let subject_signals = subject_block.get_input_signals();
        for (pattern_signal, (pin, inverted)) in
            pattern_block.get_input_signals().iter().zip(permutation)
        {
            let subject_bits = subject_signals[pin]
                .iter()
                .copied()
                .chain(std::iter::repeat(Bit::ZERO));
            for (pattern_bit, subject_bit) in pattern_signal.iter().zip(subject_bits) {
                if !self.bind_bit(*pattern_bit, BitLiteral::from(subject_bit) ^ inverted) {
                    return false;
                }
            }
        }
        true
    }

    /// Binds the source of `pattern_bit` to the source of `subject_literal`. Returns `false` on a conflict.
    fn bind_bit(&mut self, pattern_bit: Bit, subject_literal: BitLiteral) -> bool {
        let pattern_source = trace_source(self.pattern, pattern_bit.into(), |_| ());
        let log_skipped = |block| self.undo_log.push(MatchDecision::SkipBlock(block));
        let subject_source = trace_source(self.subject.circuit, subject_literal, log_skipped)
            ^ pattern_source.inverted;

        let Some(pattern_block) = self.pattern.get_driver(pattern_source.bit) else {
            return match pattern_source.bit.index().checked_sub(FIRST_INPUT_BIT) {
                Some(input) => self.bind_input(input, subject_source),
                None => subject_source == pattern_source.bit.into(),
            };
        };
        let pattern_position = pattern_block.get_output_position(pattern_source.bit);
        let Some(subject_block) = self.subject.circuit.get_driver(subject_source.bit) else {
            // The front end may have narrowed the subject block and replaced its upper output bits by zeros.
            return subject_source.bit.as_constant().is_some() && pattern_position > 0;
        };
        // The subject block may also be narrowed and sign-extended, so its top bit matches all higher positions.
        let position = pattern_position.min(subject_block.iter_outputs().len() - 1);
        if position != subject_block.get_output_position(subject_source.bit) {
            return false;
        }
        self.bind_block(pattern_block, subject_block, subject_source.inverted)
    }

    /// Binds input bit number `input` of the pattern. Returns `false` if it is bound to another literal.
    fn bind_input(&mut self, input: usize, subject_literal: BitLiteral) -> bool {
        if let Some(binding) = self.input_bindings[input] {
            return binding == subject_literal;
        }
        self.input_bindings[input] = Some(subject_literal);
        self.undo_log.push(MatchDecision::BindInput(input));
        true
    }

    /// Binds two blocks and makes their inputs pending. Returns `false` if their types or polarities are incompatible,
    /// or if `pattern_block` has another binding.
    fn bind_block(&mut self, pattern_block: Block, subject_block: Block, inverted: bool) -> bool {
        if let Some(binding) = self.block_bindings[pattern_block.id.index()] {
            return binding == (subject_block.id, inverted);
        }

        let pattern_type = pattern_block.block_type;
        let subject_type = subject_block.block_type;
        let is_polarity_compatible = inverted
            == (is_inverting(pattern_type) != is_inverting(subject_type))
            || is_less_than(pattern_type);
        if !is_polarity_compatible || !is_type_compatible(pattern_type, subject_type) {
            return false;
        }

        self.block_bindings[pattern_block.id.index()] = Some((subject_block.id, inverted));
        let previous_pending = self.pending.replace(self.undo_log.len());
        self.undo_log
            .push(MatchDecision::BindBlock(pattern_block.id, previous_pending));
        true
    }

    /// The subject literal that `pattern_bit` is bound to, if any.
    fn map_bit(&self, pattern_bit: Bit) -> Option<BitLiteral> {
        let Some(pattern_block) = self.pattern.get_driver(pattern_bit) else {
            return self.input_bindings[pattern_bit.index().checked_sub(FIRST_INPUT_BIT)?];
        };
        let (subject_id, inverted) = self.block_bindings[pattern_block.id.index()]?;
        let position = pattern_block.get_output_position(pattern_bit);
        let bit = self
            .subject
            .circuit
            .get_block(subject_id)
            .iter_outputs()
            .nth(position)?;
        Some(BitLiteral { bit, inverted })
    }

    /// Converts the current bindings to a step. Returns `None` if a pattern output has no subject bit, or if two
    /// distinct outputs map to the same one. Unbound inputs are tied to 0.
    fn build_step(&self) -> Option<RewriteStep> {
        let outputs: Vec<BitLiteral> = self
            .outputs
            .iter()
            .map(|output| Some(self.map_bit(output.bit)? ^ output.inverted))
            .collect::<Option<_>>()?;
        let count_distinct_bits =
            |literals: &[BitLiteral]| literals.iter().map(|literal| literal.bit).unique().count();
        if count_distinct_bits(&outputs) != count_distinct_bits(&self.outputs) {
            return None;
        }

        let blocks = self.undo_log.iter().filter_map(|decision| match *decision {
            MatchDecision::BindInput(_) => None,
            MatchDecision::BindBlock(block, _) => Some(self.block_bindings[block.index()]?.0),
            MatchDecision::SkipBlock(block) => Some(block),
        });
        let inputs = self
            .input_bindings
            .iter()
            .map(|binding| binding.unwrap_or(Bit::ZERO.into()))
            .collect();
        Some(RewriteStep {
            instance: 0,
            blocks: blocks.sorted().dedup().collect(),
            inputs,
            outputs,
        })
    }
}

/// Gates, word operators, multipliers and shifters match within their type family at any width, though gates need equal
/// input counts. All other block types must be identical.
fn is_type_compatible(pattern_type: &BlockType, subject_type: &BlockType) -> bool {
    match (pattern_type, subject_type) {
        (
            BlockType::Gate { inputs, .. },
            BlockType::Gate {
                inputs: subject_inputs,
                ..
            },
        ) if inputs != subject_inputs => false,
        (
            BlockType::Gate { .. }
            | BlockType::Word { .. }
            | BlockType::Multiply { .. }
            | BlockType::Shift { .. },
            _,
        ) => {
            !matches!(
                subject_type,
                BlockType::Composite(_) | BlockType::Cell(_) | BlockType::BlackBox(_)
            ) && get_type_family(pattern_type.get_type_name())
                == get_type_family(subject_type.get_type_name())
        }
        _ => pattern_type == subject_type,
    }
}

/// Returns `Some(false)` if two block types compute the same function, `Some(true)` if they are complementary gates,
/// and `None` otherwise.
pub fn find_relative_polarity(first: &BlockType, second: &BlockType) -> Option<bool> {
    let get_gate_shape = |block_type: &BlockType| match block_type {
        BlockType::Gate {
            gate,
            inputs,
            width,
        } => Some((get_type_family(gate.get_name()), *inputs, *width)),
        _ => None,
    };
    let is_related = first == second
        || get_gate_shape(first).is_some_and(|shape| Some(shape) == get_gate_shape(second));
    is_related.then(|| is_inverting(first) != is_inverting(second))
}

fn is_inverting(block_type: &BlockType) -> bool {
    matches!(block_type, BlockType::Gate { gate, .. } if gate.is_inverting())
}

fn is_less_than(block_type: &BlockType) -> bool {
    matches!(
        block_type,
        BlockType::Word {
            operator: WordOperator::Less,
            ..
        }
    )
}

/// The pin assignments to try for a block with `pin_count` input pins. `inverted` says whether its output is matched in
/// complemented polarity.
pub fn list_pin_permutations(
    block_type: &BlockType,
    pin_count: usize,
    inverted: bool,
) -> Vec<PinPermutation> {
    let to_permutation = |order: Vec<usize>| order.into_iter().map(|pin| (pin, false)).collect();
    match block_type {
        BlockType::Word {
            operator: WordOperator::Mux,
            ..
        } => {
            let with_inverted_select = [(1, false), (0, false), (2, true)];
            vec![
                to_permutation(vec![0, 1, 2]),
                with_inverted_select[..].into(),
            ]
        }
        // `!(b < a)` is `a <= b`, which can replace `a < b` wherever the result for equal operands is a don't-care.
        _ if is_less_than(block_type) && inverted => vec![to_permutation(vec![1, 0])],
        _ if pin_count <= MAX_PERMUTED_INPUTS
            && (block_type.is_commutative()
                || matches!(block_type, BlockType::Multiply { .. })) =>
        {
            (0..pin_count)
                .permutations(pin_count)
                .map(to_permutation)
                .collect()
        }
        _ => vec![to_permutation((0..pin_count).collect())],
    }
}

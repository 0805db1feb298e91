//! Recognizes the functions that the loaded grammar defines: its block types and the left sides of its rules.
//!
//! Matching is functional, so it does not depend on which rule built a block. Word-level functions are simulated on
//! cuts of words, and bit-level functions are found by NPN Boolean matching on cuts of nodes.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::search::{BlockCandidate, BlockRecognizer};
use crate::aig::npn::{NegationOrder, NpnTransform, enumerate_np_variants};
use crate::aig::truth_table::{MAX_VARIABLES, VARIABLE_TABLES, depends_on};
use crate::aig::{Cut, Lit, Node, ShapeFunction, enumerate_cuts};
use crate::elaboration::{BlockCatalog, Definition, PortDecl, evaluate_width};
use crate::expression::Expr;
use crate::ir::{BlockType, Gate, Pin, WordOperator};
use crate::rules::{ExpandedRule, RuleValidity};
use crate::verify::BlockClaim;

/// The most words in a cut that is matched. Every permutation of the words is tried.
const MAX_CUT_WORDS: usize = 5;
/// The most output ports that are matched against functions of the input ports.
const MAX_OUTPUT_PORTS: usize = 5;
/// The widest output pin of a type that is elaborated. A decoder's output is exponentially wider than its input.
const MAX_OUTPUT_WIDTH: usize = 1024;
/// The enumeration of word cuts for one block stops once it has this many.
const MAX_WORD_CUTS: usize = 12;
/// The most cuts per node in bit-level matching. Merging takes time quadratic in this limit.
const MAX_BIT_CUTS: usize = 24;
/// Bit-level functions with fewer inputs are ordinary gates.
const MIN_BIT_LEVEL_INPUTS: usize = 3;
/// A type is not simulated on a cut if its estimated gate count exceeds this multiple of the cut's `baseline_size`
/// by more than [`MODEL_SIZE_ALLOWANCE`].
const MAX_MODEL_SIZE_RATIO: u64 = 64;
const MODEL_SIZE_ALLOWANCE: u64 = 1000;

const SMALL_BLOCK_EVIDENCE: &str = "A net has its truth table over a few others";

/// A combinational function that the grammar defines.
struct LibraryFunction {
    /// A catalog that contains `definition`.
    catalog: Arc<BlockCatalog>,
    definition: Definition,
    evidence: String,
}

/// A block type, and the evidence to report if it matches.
type MatchableType<'a> = (BlockType, &'a str);

/// A set of words that determines some outputs.
struct WordCut {
    words: Vec<Vec<Lit>>,
    outputs: Vec<Lit>,
    /// A match must cover more gates than this, the size of the candidate that already drives `outputs`.
    baseline_size: usize,
}

/// An assignment of the leaves of a cut to the input pins of a bit-level block type.
struct NpnMatch {
    type_index: usize,
    /// Its inputs are the pins, and its variables are the leaves.
    transform: NpnTransform,
}

/// Matches by leaf count and by the smaller of a truth table and its complement.
type NpnIndex = FxHashMap<(usize, u64), Vec<NpnMatch>>;

impl LibraryFunction {
    /// Returns the combinational instance of this function whose input pins have `input_widths`, if there is one.
    fn instantiate_block_type(&self, input_widths: &[usize]) -> Option<BlockType> {
        let name = &self.definition.name;
        let known_widths = input_widths.iter().copied().map(Some).collect_vec();

        // Elaboration is slow, so the pin widths are checked first.
        let parameters = self
            .catalog
            .infer_parameters(name, &[], &known_widths)
            .ok()?;
        let scope = self
            .definition
            .resolve_parameters(parameters.bindings())
            .ok()?;
        let has_width =
            |(port, width): (&PortDecl, &usize)| evaluate_width(&port.width, &scope) == Ok(*width);
        let is_within_limit = |port: &PortDecl| {
            evaluate_width(&port.width, &scope).is_ok_and(|width| width <= MAX_OUTPUT_WIDTH)
        };
        if !self
            .definition
            .inputs
            .iter()
            .zip(input_widths)
            .all(has_width)
            || !self.definition.outputs.iter().all(is_within_limit)
        {
            return None;
        }

        let block_type = self
            .catalog
            .resolve_block_type(name, &[], &known_widths)
            .ok()?;
        (!block_type.has_boundary()).then_some(block_type)
    }

    /// Whether every pin is one bit wide.
    fn is_bit_level(&self) -> bool {
        self.definition
            .inputs
            .iter()
            .chain(&self.definition.outputs)
            .all(|port| port.width == Expr::Int(1))
    }
}

/// Indexes each of `types` by its first output that depends on all inputs, under every permutation and negation of
/// the inputs.
fn build_npn_index(types: &[MatchableType]) -> NpnIndex {
    let mut index = NpnIndex::default();
    for (type_index, (block_type, _)) in types.iter().enumerate() {
        let aig = block_type.to_aig();
        let pin_count = block_type.input_bit_count();
        let values = aig.simulate_words(&VARIABLE_TABLES);
        let mut output_tables = aig.outputs.iter().map(|output| output.get_word(&values));
        let Some(output_table) =
            output_tables.find(|table| (0..pin_count).all(|pin| depends_on(*table, pin)))
        else {
            continue;
        };

        for (transform, table) in
            enumerate_np_variants(output_table, pin_count, NegationOrder::BinaryByVariable)
        {
            // Assignments with equal tables are interchangeable, unless they may differ on another output.
            let matches = index.entry((pin_count, table.min(!table))).or_default();
            if aig.outputs.len() > 1 || matches.is_empty() {
                matches.push(NpnMatch {
                    type_index,
                    transform,
                });
            }
        }
    }
    index
}

fn list_output_lits(claim: &BlockClaim) -> Vec<Lit> {
    claim.outputs.iter().flatten().copied().collect()
}

impl BlockRecognizer<'_> {
    fn list_library_functions(&self) -> Vec<LibraryFunction> {
        let catalog = self.grammar.catalog();
        let stateful_types = catalog.list_stateful_types();
        let block_functions = catalog
            .list_definitions()
            .into_iter()
            .filter(|definition| {
                definition.has_body() && !stateful_types.contains(&definition.name)
            })
            .map(|definition| LibraryFunction {
                catalog: catalog.clone(),
                definition: definition.clone(),
                evidence: format!(
                    "Its outputs are those of the library's block type {}",
                    definition.name
                ),
            });

        // A rule with a single block on one side adds no function: it is recognized as that block.
        let defines_new_function = |rule: &&ExpandedRule| {
            let has_single_block_side = [&rule.left, &rule.right]
                .iter()
                .any(|side| side.iter_block_types().count() <= 1);
            rule.implements.is_none()
                && rule.validity == RuleValidity::Behavior
                && !has_single_block_side
                && !rule.has_state
                && !rule.is_function_indexed()
        };
        let rule_functions = self
            .grammar
            .iter_active_rules()
            .map(|(_, rule)| rule)
            .filter(defines_new_function)
            .map(|rule| LibraryFunction {
                catalog: catalog.with_blocks([rule.left.clone()]),
                definition: rule.left.clone(),
                evidence: format!(
                    "Its outputs are those of rule {} in library {}",
                    rule.name, rule.library
                ),
            });
        block_functions.chain(rule_functions).collect()
    }

    pub(super) fn find_library_blocks(&mut self) {
        // Word-level types that refinement rules use as components, such as a row of a multiplier, are skipped.
        // They would hide the block that they belong to.
        let refinement_rules = self
            .grammar
            .iter_active_rules()
            .map(|(_, rule)| rule)
            .filter(|rule| !rule.is_rewrite());
        let direct_components = refinement_rules
            .flat_map(|rule| rule.right.iter_block_types())
            .map(|name| name.as_str())
            .collect_vec();
        let component_names: FxHashSet<_> = self
            .grammar
            .list_reachable_definitions(&direct_components)
            .into_iter()
            .map(|definition| &definition.name)
            .collect();

        let (bit_level_functions, mut word_level_functions): (Vec<_>, Vec<_>) = self
            .list_library_functions()
            .into_iter()
            .partition(LibraryFunction::is_bit_level);
        word_level_functions
            .retain(|function| !component_names.contains(&function.definition.name));

        self.match_word_level_functions(&word_level_functions);
        self.match_bit_level_functions(&bit_level_functions);
        self.reset_budget();
        self.find_reductions();
    }

    /// Tries each of `functions` on every permutation of the words of every word cut.
    fn match_word_level_functions(&mut self, functions: &[LibraryFunction]) {
        let functions_by_pin_count = functions
            .iter()
            .into_group_map_by(|function| function.definition.inputs.len());
        let instantiate_types = |input_widths: &[usize], max_gate_count: u64| {
            let mut types: Vec<MatchableType> = Vec::new();
            for function in functions_by_pin_count
                .get(&input_widths.len())
                .into_iter()
                .flatten()
            {
                if let Some(block_type) = function.instantiate_block_type(input_widths)
                    && block_type.estimate_gate_count() <= max_gate_count
                {
                    types.push((block_type, &function.evidence));
                }
            }
            types
        };

        let mut types_by_widths: FxHashMap<Vec<usize>, Vec<MatchableType>> = FxHashMap::default();
        for cut in self.enumerate_word_cuts() {
            let word_count = cut.words.len();
            if !self.consume_budget(200 * word_count * word_count) {
                break;
            }
            let max_gate_count =
                MAX_MODEL_SIZE_RATIO * cut.baseline_size as u64 + MODEL_SIZE_ALLOWANCE;
            for input_words in cut.words.iter().permutations(word_count) {
                let input_widths = input_words.iter().map(|word| word.len()).collect();
                let types = types_by_widths
                    .entry(input_widths)
                    .or_insert_with_key(|widths| instantiate_types(widths, max_gate_count));
                for (block_type, evidence) in types.iter() {
                    let inputs = input_words.iter().copied().flatten().copied().collect();
                    let claim = BlockClaim::new(block_type.clone(), inputs, []);
                    self.try_add_library_block(claim, &cut, evidence);
                }
            }
        }
    }

    /// Adds `claim` if it drives all outputs of `cut` and covers a new set of more than `cut.baseline_size` gates.
    fn try_add_library_block(
        &mut self,
        mut claim: BlockClaim,
        cut: &WordCut,
        evidence: &str,
    ) -> Option<usize> {
        if !self.consume_budget(1) {
            return None;
        }
        claim.outputs = self.find_output_nets(&claim, &cut.outputs);
        let output_lits = list_output_lits(&claim);

        // A pin needs nets for its lowest bit and for most of its bits, but a carry or a flag may be unused.
        let is_optional = |nets: &[Option<Lit>]| nets.len() <= 1 && output_lits.len() >= 2;
        let is_connected = |nets: &[Option<Lit>]| {
            2 * nets.iter().flatten().count() > nets.len() && nets[0].is_some()
        };
        let are_pins_connected =
            Pin::split_values(&claim.block_type.get_output_pins(), &claim.outputs)
                .iter()
                .all(|nets| is_optional(nets) || is_connected(nets));
        let is_driven = |output: &Lit| output_lits.iter().any(|lit| lit.node() == output.node());
        if !are_pins_connected || !cut.outputs.iter().all(is_driven) {
            return None;
        }

        let gates = self.collect_internal_gates(&claim.inputs, &output_lits);
        let is_duplicate = self
            .candidates
            .iter()
            .any(|candidate| candidate.is_word_level && candidate.gates == gates);
        if gates.len() <= cut.baseline_size || is_duplicate {
            return None;
        }
        self.try_add_candidate(claim, evidence)
    }

    /// Returns the word cuts of each combinational word-level candidate, largest candidate first, followed by the cut
    /// from the input ports to each output port.
    fn enumerate_word_cuts(&self) -> Vec<WordCut> {
        let blocks: Vec<&BlockCandidate> = self
            .candidates
            .iter()
            .filter(|candidate| candidate.is_word_level && candidate.claim.registers.is_empty())
            .sorted_by_key(|candidate| candidate.element_count())
            .collect();
        // If several blocks drive a node, the largest is its driver.
        let mut drivers: FxHashMap<Node, &BlockClaim> = FxHashMap::default();
        for block in &blocks {
            for output in block.claim.outputs.iter().flatten() {
                drivers.insert(output.node(), &block.claim);
            }
        }

        let mut cuts = Vec::new();
        for block in blocks.iter().rev() {
            for words in self.expand_input_words(&block.claim, &drivers) {
                cuts.push(WordCut {
                    words,
                    outputs: list_output_lits(&block.claim),
                    baseline_size: block.element_count(),
                });
            }
        }

        // Without a driver, a match must still cover a minimum fraction of the graph.
        let default_baseline_size = self.original_node_count / 64;
        for port in self.word_layout.output_ports.iter().take(MAX_OUTPUT_PORTS) {
            let outputs = port
                .iter()
                .copied()
                .filter(|lit| self.is_gate(lit.node()))
                .collect_vec();
            let Some(&first_output) = outputs.first() else {
                continue;
            };
            let driver_size = blocks
                .iter()
                .filter(|block| block.claim.outputs.contains(&Some(first_output)))
                .map(|block| block.element_count())
                .max();
            cuts.push(WordCut {
                words: self.word_layout.input_ports.clone(),
                outputs,
                baseline_size: driver_size.unwrap_or(default_baseline_size),
            });
        }

        cuts.retain(|cut| cut.words.len() <= MAX_CUT_WORDS);
        cuts
    }

    /// Enumerates sets of words that determine the outputs of `claim`, breadth first from its input words. Each step
    /// replaces the words that one of `drivers` drives with that driver's input words.
    fn expand_input_words(
        &self,
        claim: &BlockClaim,
        drivers: &FxHashMap<Node, &BlockClaim>,
    ) -> Vec<Vec<Vec<Lit>>> {
        let find_driver = |word: &Vec<Lit>| drivers.get(&word[0].node()).copied();
        let mut cuts = vec![
            self.list_input_words(claim)
                .into_iter()
                .sorted()
                .dedup()
                .collect_vec(),
        ];
        let mut cut_index = 0;
        while cut_index < cuts.len() && cuts.len() < MAX_WORD_CUTS {
            let cut = cuts[cut_index].clone();
            for driver in cut.iter().filter_map(find_driver) {
                let kept_words = cut
                    .iter()
                    .filter(|word| {
                        !find_driver(word).is_some_and(|other| std::ptr::eq(other, driver))
                    })
                    .cloned();
                let expanded_cut = kept_words
                    .chain(self.list_input_words(driver))
                    .sorted()
                    .dedup()
                    .collect_vec();
                // One extra word is allowed, since a later expansion may reconverge.
                if expanded_cut.len() <= MAX_CUT_WORDS + 1 && !cuts.contains(&expanded_cut) {
                    cuts.push(expanded_cut);
                }
            }
            cut_index += 1;
        }
        cuts
    }

    /// Returns the distinct non-constant nodes on each input pin of `claim`, in their preferred polarities. Constant
    /// pins are omitted.
    fn list_input_words(&self, claim: &BlockClaim) -> Vec<Vec<Lit>> {
        let normalize_word = |word: &[Lit]| {
            let nodes = word
                .iter()
                .filter(|lit| !lit.is_constant())
                .map(|lit| lit.node())
                .unique();
            nodes
                .map(|node| self.word_layout.get_preferred_literal(node))
                .collect_vec()
        };
        Pin::split_values(&claim.block_type.get_input_pins(), &claim.inputs)
            .into_iter()
            .map(normalize_word)
            .filter(|word| !word.is_empty())
            .collect()
    }

    /// Adds a candidate for each cut of each gate that is NPN-equivalent to one of `functions`.
    fn match_bit_level_functions(&mut self, functions: &[LibraryFunction]) {
        let mut types: Vec<MatchableType> = Vec::new();
        for function in functions {
            let pin_count = function.definition.inputs.len();
            // Full adders have already been taken from the adder network.
            if function.definition.name != "FullAdder"
                && (MIN_BIT_LEVEL_INPUTS..=MAX_VARIABLES).contains(&pin_count)
                && let Some(block_type) = function.instantiate_block_type(&vec![1; pin_count])
            {
                types.push((block_type, &function.evidence));
            }
        }
        let npn_index = build_npn_index(&types);
        let Some(cut_size) = npn_index.keys().map(|(pin_count, _)| *pin_count).max() else {
            return;
        };

        let mut matched_cuts = Vec::new();
        let fanout_counts = &self.graph.shapes.fanout_counts;
        enumerate_cuts(self.get_aig(), fanout_counts, cut_size, |node, _, cuts| {
            cuts.sort_by_key(|cut| cut.leaves().len());
            cuts.truncate(MAX_BIT_CUTS);
            for cut in cuts.iter() {
                let key = (cut.leaves().len(), cut.truth_table.min(!cut.truth_table));
                if let Some(matches) = npn_index.get(&key) {
                    matched_cuts.push((node, *cut, matches));
                }
            }
        });
        for (node, cut, matches) in matched_cuts {
            self.add_first_npn_match(node, &cut, matches, &types);
        }
    }

    /// Adds a candidate on `cut` of `root` for the first of `matches` whose outputs all have nets in the graph.
    fn add_first_npn_match(
        &mut self,
        root: Node,
        cut: &Cut,
        matches: &[NpnMatch],
        types: &[MatchableType],
    ) {
        let leaves: SmallVec<[Lit; MAX_VARIABLES]> =
            cut.leaves().iter().map(|leaf| leaf.to_lit()).collect();
        for npn_match in matches {
            if !self.consume_budget(50) {
                return;
            }
            let (block_type, evidence) = &types[npn_match.type_index];
            let inputs = (0..leaves.len())
                .map(|pin| npn_match.transform.get_input_lit(pin, &leaves))
                .collect();
            let claim = BlockClaim::new(block_type.clone(), inputs, []);
            let outputs: Option<Vec<Lit>> = self
                .find_output_nets(&claim, &[root.to_lit()])
                .into_iter()
                .collect();
            if let Some(outputs) = outputs {
                self.add_bit_level_candidate(block_type, &claim.inputs, &outputs, evidence);
                return;
            }
        }
    }

    /// Adds a bit-level candidate for each XOR, multiplexer and majority gate of the graph.
    pub(super) fn find_small_blocks(&mut self) {
        let majority_type = self
            .create_claim("Majority", &[&[Lit::FALSE][..]; 3], &[])
            .map(|claim| claim.block_type);
        for shape in self.graph.shapes.shapes.clone() {
            let (block_type, pin_count) = match (shape.function, &majority_type) {
                (ShapeFunction::Xor2, _) => (BlockType::from_gate(Gate::Xor, 2), 2),
                (ShapeFunction::Xor3, _) if self.get_xor_inputs(shape.output).is_none() => {
                    (BlockType::from_gate(Gate::Xor, 3), 3)
                }
                (ShapeFunction::Mux, _) => (
                    BlockType::Word {
                        operator: WordOperator::Mux,
                        width: 1,
                    },
                    3,
                ),
                (ShapeFunction::Majority, Some(majority_type)) => (majority_type.clone(), 3),
                _ => continue,
            };

            // Complementing the data inputs of a multiplexer or a majority gate complements its output.
            let data_pin_count = match shape.function {
                ShapeFunction::Mux => 2,
                ShapeFunction::Majority => 3,
                _ => 0,
            };
            let is_inverted = self
                .word_layout
                .score_polarity(&shape.inputs[..data_pin_count])
                < 0;
            let inputs = (0..pin_count)
                .map(|pin| shape.inputs[pin] ^ (is_inverted && pin < data_pin_count))
                .collect_vec();
            self.add_bit_level_candidate(
                &block_type,
                &inputs,
                &[shape.output ^ is_inverted],
                SMALL_BLOCK_EVIDENCE,
            );
        }
    }
}

//! Net names for recognition reports. This is the only part of recognition that reads the netlist's names.

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::block_selection::RecognizedBlock;
use crate::aig::{Lit, Node};
use crate::base::Name;
use crate::ir::{Circuit, Net};
use crate::verify::RecognitionGraph;

pub(super) struct RecognizedNetNames(FxHashMap<Lit, Name>);

impl RecognizedNetNames {
    /// Names each literal after a port, or else an output pin of a word-level block, or else a label of `netlist`.
    pub fn new(netlist: &Circuit, graph: &RecognitionGraph, blocks: &[RecognizedBlock]) -> Self {
        let list_named_lits = |net: &Net| {
            net.iter_named_bits()
                .map(|(name, bit)| (graph.bit_literals[bit.index()], name))
                .collect_vec()
        };
        let mut names: FxHashMap<Lit, Name> = FxHashMap::default();
        names.insert(Lit::FALSE, "0".into());
        names.insert(Lit::TRUE, "1".into());

        let ports = netlist.iter_inputs().chain(netlist.iter_outputs());
        for (lit, name) in ports.flat_map(list_named_lits) {
            names.entry(lit).or_insert(name);
        }

        for (index, block) in blocks.iter().enumerate() {
            if block.is_word_level {
                for (output, name) in block
                    .claim
                    .outputs
                    .iter()
                    .zip(Self::list_output_bit_names(block, index))
                {
                    if let Some(lit) = output {
                        names.entry(*lit).or_insert(name);
                    }
                }
            }
        }

        // A label is ignored if a port or a pin names the complement of its literal.
        let labels = netlist
            .labels()
            .iter()
            .flat_map(list_named_lits)
            .filter(|(lit, _)| !names.contains_key(&!*lit))
            .collect_vec();
        for (lit, name) in labels {
            names.entry(lit).or_insert(name);
        }
        Self(names)
    }

    /// Returns `instance.pin` or `instance.pin[bit]` for each output bit of the top-level `block` at `index`.
    fn list_output_bit_names(block: &RecognizedBlock, index: usize) -> Vec<Name> {
        let instance = Self::format_instance_name(block, index);
        let mut names = Vec::new();
        for pin in block.claim.block_type.get_output_pins() {
            if pin.width == 1 {
                names.push(format_compact!("{instance}.{}", pin.name));
            } else {
                names.extend(
                    (0..pin.width).map(|bit| format_compact!("{instance}.{}[{bit}]", pin.name)),
                );
            }
        }
        names
    }

    pub fn format_instance_name(block: &RecognizedBlock, index: usize) -> Name {
        let prefix = block.type_name().to_lowercase().replace('-', "_");
        format_compact!("{prefix}{index}")
    }

    /// Returns the name of `lit`, or `~` and the name of its complement.
    pub fn get_literal_name(&self, lit: Lit) -> Name {
        match self.0.get(&lit) {
            Some(name) => name.clone(),
            None if lit.is_inverted() || self.0.contains_key(&!lit) => {
                format_compact!("~{}", self.get_node_name(lit.node()))
            }
            None => self.get_node_name(lit.node()),
        }
    }

    /// Returns the name of either literal of `node`, or `#` and its index if neither has a name.
    pub fn get_node_name(&self, node: Node) -> Name {
        let name = self.0.get(&node.to_lit()).or(self.0.get(&!node.to_lit()));
        name.cloned()
            .unwrap_or_else(|| format_compact!("#{}", node.0))
    }
}

/// Formats `bits`, least significant first, as a Verilog concatenation such as `{~a[7], a[6:0]}`. Only the
/// `max_items` least significant items are shown.
pub fn format_concatenation(bits: &[Name], max_items: usize) -> String {
    let is_continuation = |low: &Name, high: &Name| {
        low == high
            || parse_bit_select(low)
                .is_some_and(|(bus, index)| parse_bit_select(high) == Some((bus, index + 1)))
    };
    // A run that mixes repeated and consecutive bits is split into single bits.
    let runs = bits.chunk_by(is_continuation).flat_map(|run| {
        let is_uniform = run.iter().all_equal() || run.iter().all_unique();
        run.chunks(if is_uniform { run.len() } else { 1 })
    });

    match &runs.map(format_run).collect_vec()[..] {
        [item] => item.clone(),
        items if items.len() > max_items => {
            format!("{{…, {}}}", items[..max_items].iter().rev().join(", "))
        }
        items => format!("{{{}}}", items.iter().rev().join(", ")),
    }
}

/// Formats a nonempty `run` as a single bit, a part-select or a replication.
fn format_run(run: &[Name]) -> String {
    match (run, parse_bit_select(&run[0])) {
        ([bit], _) => bit.to_string(),
        ([first, second, ..], Some((bus, low_index))) if first != second => {
            format!("{bus}[{}:{low_index}]", low_index + run.len() as i64 - 1)
        }
        _ => format!("{}{{{}}}", run.len(), run[0]),
    }
}

/// Splits a name of the form `bus[index]`.
fn parse_bit_select(name: &str) -> Option<(&str, i64)> {
    let (bus, index) = name.strip_suffix(']')?.rsplit_once('[')?;
    Some((bus, index.parse().ok()?))
}

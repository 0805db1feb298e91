//! Provenance tracking: follows each block and gate through the stages of a derivation back to the block of the
//! specification that it implements. Logic that several blocks share is attributed to the first of them.
//!
//! Stages preserve names, so a block's index is carried through one as a marker: a label or instance name.

use compact_str::format_compact;
use itertools::Itertools;

use crate::aig::{Aig, Lit, Node, traverse_preorder};
use crate::base::{JobControl, Name};
use crate::ir::{BitLevelCircuit, BlockId, BlockType, Circuit, CircuitBuilder, Net};
use crate::verify::{
    CellCover, CheckError, Derivation, DerivationChecker, GatePass, GateStep, Prover, Refinement,
    Stage,
};

/// For each block or AIG node, the block of an earlier circuit from which it originates.
pub type OriginMap = Vec<Option<BlockId>>;

/// The first character of a marker. No name in a source file can contain it.
const MARKER_PREFIX: char = '\0';

/// Maps each block of the result of `derivation` to a block of its start. The map is empty for a transistor netlist.
pub fn trace_origins(
    derivation: &Derivation,
    prover: &Prover,
    control: &JobControl,
) -> Result<OriginMap, CheckError> {
    if derivation.get_transistor_stage().is_some() {
        return Ok(OriginMap::new());
    }

    let mut block_origins: OriginMap = derivation
        .start
        .iter_blocks()
        .map(|block| Some(block.id))
        .collect();
    visit_stage_origins(derivation, prover, control, |_, _, stage_origins| {
        block_origins = stage_origins
            .into_iter()
            .map(|origin| block_origins[origin?.index()])
            .collect();
    })?;
    Ok(block_origins)
}

/// Replays `derivation`. For each stage whose result is a circuit, calls `visit` with the stage, its result, and the
/// origins of the result's blocks in the previous circuit.
pub(super) fn visit_stage_origins(
    derivation: &Derivation,
    prover: &Prover,
    control: &JobControl,
    mut visit: impl FnMut(&Stage, &Circuit, OriginMap),
) -> Result<(), CheckError> {
    let mut checker = DerivationChecker::new(derivation.start.clone(), prover, control);
    // Between refinement and technology mapping, these refer to the blocks of the last word-level circuit.
    let mut node_origins = OriginMap::new();
    let mut boundary_origins = Vec::new();
    for stage in &derivation.stages {
        let before = checker.clone();
        checker.check_stage(stage)?;
        let stage_origins = match (stage, before.bit_level()) {
            (Stage::Refine(refinement), _) => {
                (node_origins, boundary_origins) = trace_refinement(before.circuit(), refinement);
                continue;
            }
            (Stage::Gates(pass), Some(bit_level)) => {
                node_origins = trace_gate_pass(&bit_level.aig, pass, node_origins);
                continue;
            }
            (Stage::PowerUpReset(_), Some(_)) => {
                let reset = checker.bit_level().expect("the stage is at bit level");
                node_origins.resize(reset.aig.node_count(), None);
                continue;
            }
            (Stage::Bind(mapping), Some(bit_level)) => {
                let (bound, node_map) = mapping.apply_bindings(bit_level);
                let origins = remap_origins(
                    node_origins,
                    node_map.into_iter().map(Some),
                    bound.aig.node_count(),
                );
                node_origins = compact_origins(&bound.aig, origins);
                continue;
            }
            (Stage::Cover(cover), Some(bit_level)) => trace_cell_cover(
                bit_level,
                cover,
                before.circuit(),
                &node_origins,
                &boundary_origins,
            )?,
            _ => trace_word_level_stage(before.circuit(), stage, prover, control)?.1,
        };
        visit(stage, checker.circuit(), stage_origins);
    }
    Ok(())
}

/// Gives each block without an origin the origin of one of its fanouts. This completes a map that covers only the
/// blocks at the outputs of each replacement, because the rest of the replacement is in their transitive fanin.
pub fn propagate_origins<T: Copy>(circuit: &Circuit, origins: &mut [Option<T>]) {
    let mut pending = circuit
        .iter_blocks()
        .rev()
        .filter(|block| origins[block.id.index()].is_some())
        .collect_vec();
    while let Some(block) = pending.pop() {
        for fanin in block
            .inputs
            .iter()
            .filter_map(|bit| circuit.get_driver(*bit))
        {
            if origins[fanin.id.index()].is_none() {
                origins[fanin.id.index()] = origins[block.id.index()];
                pending.push(fanin);
            }
        }
    }
}

fn format_marker(block: BlockId) -> Name {
    format_compact!("{MARKER_PREFIX}{}", block.index())
}

/// Decodes the markers in `circuit` as blocks of `source_circuit`. A block's instance name takes precedence, and then
/// the first label on one of its outputs.
fn read_markers(circuit: &Circuit, source_circuit: &Circuit) -> OriginMap {
    let source_ids = source_circuit
        .iter_blocks()
        .map(|block| block.id)
        .collect_vec();
    let parse_marker = |name: &str| {
        let index: usize = name.strip_prefix(MARKER_PREFIX)?.parse().ok()?;
        source_ids.get(index).copied()
    };

    let mut origins: OriginMap = circuit
        .iter_blocks()
        .map(|block| parse_marker(circuit.get_block_name(block.id)?))
        .collect();
    for label in circuit.labels() {
        if let Some(driver) = label.bits.first().and_then(|bit| circuit.get_driver(*bit)) {
            origins[driver.id.index()] = origins[driver.id.index()].or(parse_marker(&label.name));
        }
    }
    origins
}

/// Applies the word-level `stage` to `before`. Returns the result, whose labels include markers, and its origins.
pub(super) fn trace_word_level_stage(
    before: &Circuit,
    stage: &Stage,
    prover: &Prover,
    control: &JobControl,
) -> Result<(Circuit, OriginMap), CheckError> {
    let mut checker = DerivationChecker::new(add_marker_labels(before), prover, control);
    checker.check_stage(stage)?;
    let after = checker.into_circuit()?.into_value();

    let mut origins = read_markers(&after, before);
    propagate_origins(&after, &mut origins);
    Ok((after, origins))
}

/// Returns a copy of `circuit` in which each block output is labeled with the marker of its block.
fn add_marker_labels(circuit: &Circuit) -> Circuit {
    let (mut builder, inputs, outputs) = CircuitBuilder::from_interface(circuit);
    let bit_map = builder.copy_blocks(circuit, &inputs, |builder, block, inputs| {
        circuit.copy_block(builder, block, inputs)
    });

    // If a block reduces to a wire, its marker moves to its driver, whose own marker must take precedence. Drivers are
    // therefore labeled first: the boundaries, and then the other blocks in topological order.
    for block in circuit
        .iter_blocks()
        .sorted_by_key(|block| !block.block_type.is_boundary())
    {
        for bit in block.iter_outputs() {
            builder.add_label(Net::new(format_marker(block.id), &[bit_map[bit.index()]]));
        }
    }
    circuit
        .finish_copy(builder, &bit_map, &outputs)
        .expect("a copy of a valid circuit is valid")
}

/// Assigns `origin` to the gates in the fanin cone of `root`, stopping at gates that already have an origin.
fn assign_cone_origin(
    origins: &mut OriginMap,
    root: Lit,
    origin: Option<BlockId>,
    get_fanins: impl Fn(Node) -> Option<[Lit; 2]>,
) {
    if origin.is_none() {
        return;
    }
    traverse_preorder([root.node()], |node| {
        if origins[node.index()].is_some() {
            return None;
        }
        let fanins = get_fanins(node)?;
        origins[node.index()] = origin;
        Some(fanins)
    });
}

/// Transfers `origins` through `node_map` to an AIG of `node_count` nodes. Where nodes merge, the first origin is kept.
fn remap_origins(
    origins: OriginMap,
    node_map: impl IntoIterator<Item = Option<Lit>>,
    node_count: usize,
) -> OriginMap {
    let mut mapped_origins = vec![None; node_count];
    for (origin, mapped_lit) in origins.into_iter().zip(node_map) {
        if let Some(lit) = mapped_lit
            && let Some(mapped_origin) = mapped_origins.get_mut(lit.node().index())
        {
            *mapped_origin = mapped_origin.or(origin);
        }
    }
    mapped_origins
}

/// Returns the block of `circuit` from which each AIG node, and each boundary element, originates after `refinement`.
fn trace_refinement(circuit: &Circuit, refinement: &Refinement) -> (OriginMap, Vec<BlockId>) {
    let implementations = refinement.bit_blast_implementations();
    let bit_level = refinement.bit_blast_uncompacted(circuit, &implementations);
    let mut node_origins = vec![None; bit_level.aig.node_count()];
    let mut boundary_origins = Vec::new();

    // Blocks are visited in the order of their boundary elements: top-level boundaries precede nested ones.
    let mut boundary_pins = bit_level.iter_boundary_pins();
    for block in circuit
        .iter_blocks()
        .sorted_by_key(|block| !block.block_type.is_synthesis_boundary())
    {
        let is_boundary = block.block_type.is_synthesis_boundary();
        let element_count = match (block.block_type, refinement.parts[block.id.index()]) {
            (BlockType::Register(register), _) => register.width(),
            _ if is_boundary => 1,
            (_, Some(index)) => implementations[index].boundary_elements.len(),
            (BlockType::Composite(composite), None) => {
                composite.bit_level().boundary_elements.len()
            }
            _ => 0,
        };
        boundary_origins.extend(std::iter::repeat_n(block.id, element_count));
        let element_inputs = boundary_pins
            .by_ref()
            .take(element_count)
            .flat_map(|(_, inputs, _)| inputs)
            .copied()
            .collect_vec();
        if is_boundary {
            continue;
        }

        let outputs = block
            .iter_outputs()
            .map(|bit| bit_level.bit_literals[bit.index()]);
        for root in outputs.chain(element_inputs) {
            assign_cone_origin(&mut node_origins, root, Some(block.id), |node| {
                bit_level.aig.get_fanins(node)
            });
        }
    }
    (
        compact_origins(&bit_level.aig, node_origins),
        boundary_origins,
    )
}

/// Transfers the `origins` of the nodes of `aig` to the nodes of `aig.to_compacted()`.
fn compact_origins(aig: &Aig, origins: OriginMap) -> OriginMap {
    let mut compacted = aig.to_compacted();
    let node_count = compacted.node_count();
    let inputs = compacted
        .inputs()
        .iter()
        .map(|node| node.to_lit())
        .collect_vec();
    // Appending `aig` gives the node map, because structural hashing finds each gate that survived compaction.
    let node_map = compacted.append_aig(aig, &inputs);
    remap_origins(origins, node_map.into_iter().map(Some), node_count)
}

/// Updates the node `origins` of `aig` for `pass`. A new gate inherits the origin of the gate that its cone replaces.
fn trace_gate_pass(aig: &Aig, pass: &GatePass, mut origins: OriginMap) -> OriginMap {
    let mut editable = pass.build_initial_aig(aig);
    origins.resize(editable.node_count(), None);
    if let Some(cover) = &pass.base_cover {
        let (_, literal_map) = cover.expand_cells(aig);
        for output in cover
            .gates
            .iter()
            .flat_map(|instance| instance.outputs.iter().flatten())
        {
            let origin = origins[output.node().index()];
            assign_cone_origin(&mut origins, literal_map[output.index()], origin, |node| {
                editable.get_fanins(node)
            });
        }
    }

    for (node, replacement) in pass.steps.iter().flat_map(GateStep::iter_replacements) {
        let origin = origins[node.index()];
        assign_cone_origin(&mut origins, replacement, origin, |node| {
            editable.get_fanins(node)
        });
        editable.replace_node(node, replacement);
    }
    let (result, node_map) = editable
        .to_aig_with_node_map()
        .expect("the pass has been checked");
    remap_origins(origins, node_map, result.node_count())
}

/// Maps each block of the netlist of `cover` to a block of `word_level`, the circuit that was refined to `bit_level`.
fn trace_cell_cover(
    bit_level: &BitLevelCircuit,
    cover: &CellCover,
    word_level: &Circuit,
    node_origins: &OriginMap,
    boundary_origins: &[BlockId],
) -> Result<OriginMap, CheckError> {
    let mut marked = bit_level.clone();
    for (element, origin) in marked.boundary_elements.iter_mut().zip(boundary_origins) {
        element.name = format_marker(*origin);
    }
    let netlist = cover.build_circuit(&marked, word_level, |builder, instance| {
        let mut outputs = instance.outputs.iter().flatten();
        if let Some(origin) = outputs.find_map(|lit| node_origins[lit.node().index()]) {
            builder.name_last_block(format_marker(origin));
        }
    })?;
    let mut origins = read_markers(&netlist, word_level);

    // An inverter from an input port to an output port covers no AIG gate, and has no fanout to inherit an origin from.
    for (netlist_bit, word_level_bit) in netlist
        .iter_output_bits()
        .zip(word_level.iter_output_bits())
    {
        if let Some(cell) = netlist.get_driver(netlist_bit)
            && let Some(block) = word_level.get_driver(word_level_bit)
        {
            origins[cell.id.index()].get_or_insert(block.id);
        }
    }
    propagate_origins(&netlist, &mut origins);
    Ok(origins)
}

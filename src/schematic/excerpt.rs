//! Drawing circuits that nobody drew. One too large to read is shown closed, and looked into a cone at a time.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{ConeSide, Project, Scene, Site};
use crate::base::Name;
use crate::elaboration::{
    AssignTarget, BlockCatalog, BodyStatement, DecompiledDesign, Definition, Design, PortDecl,
    Repetition, WireExpr, decompile_for_display,
};
use crate::ir::{Bit, BlockId, Circuit, CircuitBuilder, Net};

/// A circuit with more blocks is drawn closed.
pub const MAX_DRAWN_BLOCKS: usize = 20_000;
pub const MAX_CONE_BLOCKS: usize = 250;
/// A closed circuit with more ports on a side shows them as one bus.
const MAX_DRAWN_PORTS: usize = 64;

pub fn drawable(
    circuit: &Circuit,
    catalog: &BlockCatalog,
    repetition: Repetition,
) -> DecompiledDesign {
    if circuit.block_count() <= MAX_DRAWN_BLOCKS {
        decompile_for_display(circuit, catalog, repetition)
    } else {
        DecompiledDesign {
            design: closed(circuit),
            is_exact: false,
            nets: Vec::new(),
        }
    }
}

/// A picture of a design's top.
pub fn sketch(design: &Design, libraries: &Arc<BlockCatalog>) -> Scene {
    Project::sketched(design, libraries).1
}

impl Project {
    /// A design's top alone, laid out and drawn.
    pub(super) fn sketched(design: &Design, libraries: &Arc<BlockCatalog>) -> (Self, Scene) {
        let catalog = libraries.with_blocks(design.blocks.iter().cloned());
        let project = Self::open(&Design::new(design.top.clone(), Vec::new()), &catalog, &[]);
        let (_, scene) = project.draw(&Site::default(), &catalog);
        (project, scene)
    }
}

/// The circuit as one block between its ports.
fn closed(circuit: &Circuit) -> Design {
    let ports = |nets: Vec<&Net>, side: &str| match nets.len() {
        0..=MAX_DRAWN_PORTS => nets
            .iter()
            .map(|net| PortDecl::new(net.name.clone(), net.width()))
            .collect_vec(),
        count => {
            vec![PortDecl::new(
                format_compact!("{count} {side}"),
                nets.iter().map(|net| net.width()).sum::<usize>(),
            )]
        }
    };
    let (inputs, outputs) = (
        ports(circuit.iter_inputs().collect(), "inputs"),
        ports(circuit.iter_outputs().collect(), "outputs"),
    );
    let name = format_compact!("{} ({} blocks)", circuit.name(), circuit.block_count());
    let call = WireExpr::from_call(
        name.clone(),
        inputs
            .iter()
            .map(|port| WireExpr::Net(port.name.clone()))
            .collect(),
        Vec::new(),
    );
    let body = vec![BodyStatement::Assign(
        outputs
            .iter()
            .map(|port| AssignTarget::Net(port.name.clone(), None))
            .collect(),
        call,
    )];
    let block = Definition {
        name,
        inputs,
        outputs,
        ..Definition::default()
    };
    Design::new(
        Definition {
            name: circuit.name().clone(),
            body,
            ..block.clone()
        },
        vec![block],
    )
}

/// The name of every wire of a circuit, to search and to take cones from.
#[derive(Debug)]
pub struct NetIndex {
    circuit: Arc<Circuit>,
    names: Vec<Name>,
    /// Every name in lower case, one to a line, so that a search is one scan.
    text: String,
    line_starts: Vec<usize>,
}

impl NetIndex {
    pub fn new(circuit: Arc<Circuit>) -> Self {
        let names = circuit.compute_bit_names().into_iter().enumerate();
        let names = names
            .map(|(index, name)| name.unwrap_or_else(|| format_compact!("n{index}")))
            .collect_vec();
        let (mut text, mut line_starts) = (String::new(), Vec::new());
        for name in &names {
            line_starts.push(text.len());
            text.extend(
                name.chars()
                    .map(|letter| letter.to_ascii_lowercase())
                    .chain(['\n']),
            );
        }
        Self {
            circuit,
            names,
            text,
            line_starts,
        }
    }

    /// The wires whose names hold `query`: first the one of that name, then the bits of that bus.
    /// With no query, the outputs.
    pub fn search(&self, query: &str, limit: usize) -> Vec<(Name, Bit)> {
        let query = query.to_ascii_lowercase();
        if query.is_empty() {
            return self
                .circuit
                .iter_outputs()
                .flat_map(Net::iter_named_bits)
                .take(limit)
                .collect();
        }
        let patterns = [format!("\n{query}\n"), format!("\n{query}["), query];
        let ends = patterns.iter().flat_map(|it| {
            self.text
                .match_indices(it)
                .map(|(at, found)| at + found.len())
        });
        let lines = ends.map(|end| self.line_starts.partition_point(|start| *start < end) - 1);
        let wires = lines.unique().filter(|index| *index > 1).take(limit);
        wires
            .filter_map(|index| Some((self.names[index].clone(), self.circuit.get_bit(index)?)))
            .collect()
    }

    /// The blocks nearest to a wire on one side, as a circuit with a port wherever it was cut.
    pub fn cone(&self, root: Bit, side: ConeSide) -> Circuit {
        let ids = match side {
            ConeSide::FanIn => self.fan_in(root),
            ConeSide::FanOut => self.fan_out(root),
        };
        let blocks = ids
            .iter()
            .map(|id| self.circuit.get_block(*id))
            .collect_vec();
        let mut builder = CircuitBuilder::new(self.names[root.index()].clone());
        let mut images: FxHashMap<Bit, Bit> = [Bit::ZERO, Bit::ONE]
            .into_iter()
            .map(|bit| (bit, bit))
            .collect();
        images.extend(
            blocks
                .iter()
                .flat_map(|block| block.iter_outputs())
                .map(|bit| (bit, builder.create_wire())),
        );
        let read: FxHashSet<Bit> = blocks
            .iter()
            .flat_map(|block| block.inputs)
            .copied()
            .collect();
        for bit in read.iter().chain([&root]).sorted() {
            images
                .entry(*bit)
                .or_insert_with(|| builder.add_input(self.names[bit.index()].clone(), 1)[0]);
        }
        for block in blocks {
            let inputs = block.inputs.iter().map(|bit| images[bit]).collect_vec();
            for (bit, output) in block
                .iter_outputs()
                .zip(builder.add_block(block.block_type, &inputs))
            {
                builder
                    .connect_bit(images[&bit], output)
                    .expect("the wire is new");
                let name = self.names[bit.index()].clone();
                if bit == root || side == ConeSide::FanOut && !read.contains(&bit) {
                    builder.add_output(name, &[output]);
                } else {
                    builder.add_label(Net::new(name, &[output]));
                }
            }
        }
        builder
            .build_circuit()
            .expect("part of a well-formed circuit")
    }

    fn fan_in(&self, root: Bit) -> BTreeSet<BlockId> {
        let (mut cone, mut waiting) = (BTreeSet::new(), VecDeque::from([root]));
        while let Some(bit) = waiting.pop_front().filter(|_| cone.len() < MAX_CONE_BLOCKS) {
            waiting.extend(
                self.circuit
                    .get_driver(bit)
                    .filter(|block| cone.insert(block.id))
                    .into_iter()
                    .flat_map(|it| it.inputs),
            );
        }
        cone
    }

    fn fan_out(&self, root: Bit) -> BTreeSet<BlockId> {
        let (mut cone, mut reached) = (BTreeSet::new(), FxHashSet::from_iter([root]));
        for block in self.circuit.iter_blocks() {
            if cone.len() < MAX_CONE_BLOCKS && block.inputs.iter().any(|bit| reached.contains(bit))
            {
                cone.insert(block.id);
                reached.extend(block.iter_outputs());
            }
        }
        cone
    }
}

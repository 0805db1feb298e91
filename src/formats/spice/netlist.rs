//! A subcircuit for the design and for each of its block types, with an M line for each transistor.

use std::borrow::Cow;

use compact_str::format_compact;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use crate::base::FormatError;
use crate::base::Name;
use crate::formats::Notes;
use crate::formats::names::{Namer, Spelling, with_only};
use crate::ir::{Bit, Block, BlockType, Channel, Circuit, Device, Direction, Net, Strength};

pub(super) const SUPPLY_VOLTS: f64 = 3.3;
pub(super) const MODELS: [&str; 2] = ["nch", "pch"];
/// For 0, and for 1.
const RAILS: [&str; 2] = ["vss", "vdd"];
/// Names that mean something else to some SPICE.
const RESERVED: [&str; 5] = ["gnd", "ground", "time", "temper", "params"];
const MAX_LINE: usize = 100;

const SPELLING: Spelling = Spelling {
    legal: |name| {
        let plain = with_only(name, |letter| letter.is_ascii_alphanumeric());
        if plain.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
            plain
        } else {
            format_compact!("n{plain}")
        }
    },
    key: |name| name.to_ascii_lowercase().into(),
};

pub(super) struct Netlist {
    pub text: String,
    pub top: Name,
    /// All of the top's but the rails, in order.
    pub ports: Vec<(Name, Role)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// The bit at this position among all bits of the circuit's ports.
    Port(usize, Direction),
    /// What a device says is supplied beside the port bit at this position.
    Supplied(usize, Device),
}

struct Writer<'a> {
    subcircuits: Namer,
    written: FxHashMap<BlockType, Name>,
    text: String,
    notes: &'a mut Notes,
}

pub(super) fn write(circuit: &Circuit, notes: &mut Notes) -> Result<Netlist, FormatError> {
    let circuit = match circuit
        .block_types()
        .iter()
        .any(|kind| kind.as_device().is_none() && needs_port(kind))
    {
        true => circuit.flatten_hierarchy(),
        false => Cow::Borrowed(circuit),
    };
    let mut subcircuits = namer(&MODELS);
    let top = subcircuits.claim(circuit.name());
    let [n, p] = MODELS;
    let text = format!("* {top}, written by Akin. It needs device models named {n} and {p}.\n");
    let mut writer = Writer {
        subcircuits,
        written: FxHashMap::default(),
        text,
        notes,
    };
    let ports = writer.subcircuit(&circuit, &top, true)?;
    writer.subcircuits.report(writer.notes);
    Ok(Netlist {
        text: writer.text,
        top,
        ports,
    })
}

fn needs_port(kind: &BlockType) -> bool {
    match kind {
        BlockType::Composite(composite) => composite.body().block_types().iter().any(needs_port),
        _ => kind.as_device().is_some_and(Device::is_external_input),
    }
}

fn namer(taken: &[&str]) -> Namer {
    let mut namer = Namer::new(SPELLING);
    RESERVED
        .iter()
        .chain(taken)
        .for_each(|name| namer.reserve(name));
    namer
}

/// Bit 3 of the bus `a` is `a_3`.
fn bit_names(net: &Net) -> impl Iterator<Item = (Name, Bit)> {
    net.bits
        .iter()
        .enumerate()
        .map(|(position, bit)| match net.range {
            Some(range) => (
                format_compact!("{}_{}", net.name, range.get_index(position)),
                *bit,
            ),
            None => (net.name.replace('[', "_").replace(']', "").into(), *bit),
        })
}

/// Words on one logical line, continued with `+`.
pub(super) fn line<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    let (mut text, mut length) = (String::new(), 0);
    for word in words {
        if length > 0 && length + word.as_ref().len() >= MAX_LINE {
            text.push_str("\n+");
            length = 1;
        }
        text.extend([if length == 0 { "" } else { " " }, word.as_ref()]);
        length += word.as_ref().len() + 1;
    }
    text + "\n"
}

/// A weak transistor carries a thirtieth or less of the current of a strong one, so the longest chain overpowers it.
fn size(channel: Channel, strength: Strength) -> &'static str {
    match (channel, strength) {
        (Channel::N, Strength::Strong) => "w=4u l=1u",
        (Channel::P, Strength::Strong) => "w=10u l=1u",
        (Channel::N, Strength::Weak) => "w=1u l=16u",
        (Channel::P, Strength::Weak) => "w=1u l=8u",
    }
}

impl Writer<'_> {
    fn name_of(&mut self, kind: &BlockType, body: &Circuit) -> Result<Name, FormatError> {
        if !self.written.contains_key(kind) {
            let name = self.subcircuits.invent(kind.get_base_type_name());
            self.subcircuit(body, &name, false)?;
            self.written.insert(kind.clone(), name);
        }
        Ok(self.written[kind].clone())
    }

    /// The top has its ports in their own order, and any other subcircuit its inputs first.
    fn subcircuit(
        &mut self,
        circuit: &Circuit,
        name: &str,
        is_top: bool,
    ) -> Result<Vec<(Name, Role)>, FormatError> {
        let mut namer = namer(&RAILS);
        let ports = ports(circuit, is_top, &mut namer)?;
        let mut joined = UnionFind::new(circuit.bit_count());
        for block in circuit.iter_blocks().filter(|block| {
            block
                .block_type
                .as_device()
                .is_some_and(Device::is_junction)
        }) {
            block
                .inputs
                .iter()
                .for_each(|bit| _ = joined.union(bit.index(), block.get_output(0).index()));
        }
        let (roots, mut nodes) = (
            joined.into_labeling(),
            vec![None::<Name>; circuit.bit_count()],
        );
        let header = [".subckt", name]
            .into_iter()
            .chain(ports.iter().map(|it| it.0.as_str()));
        let mut text = line(header.chain(RAILS.into_iter().rev()));
        let rails = [Bit::ZERO, Bit::ONE].into_iter().zip(RAILS.map(Name::new));
        for (index, (bit, port)) in rails
            .chain(ports.iter().map(|(name, _, bit)| (*bit, name.clone())))
            .enumerate()
        {
            // A node has one name, so another port on it hangs on a wire.
            match &nodes[roots[bit.index()]] {
                Some(node) => text += &format!("R{index} {node} {port} 1\n"),
                None => nodes[roots[bit.index()]] = Some(port),
            }
        }
        let labeled = circuit.labels().iter().flat_map(bit_names);
        for (name, bit) in labeled.chain(
            circuit
                .iter_bits()
                .map(|bit| (format_compact!("n{}", bit.index()), bit)),
        ) {
            nodes[roots[bit.index()]].get_or_insert_with(|| namer.invent(&name));
        }
        let node = |bit: Bit| nodes[roots[bit.index()]].as_deref().expect("all are named");
        for block in circuit.iter_blocks() {
            text += &self.element(circuit, block, &node)?;
        }
        self.text += &format!("\n{text}.ends {name}\n");
        if is_top {
            namer.report(self.notes);
        }
        Ok(ports
            .into_iter()
            .map(|(name, role, _)| (name, role))
            .collect())
    }

    fn element<'a>(
        &mut self,
        circuit: &Circuit,
        block: Block,
        node: &impl Fn(Bit) -> &'a str,
    ) -> Result<String, FormatError> {
        let number = block.id.index() + 1;
        Ok(match (block.block_type, block.block_type.as_device()) {
            (BlockType::Composite(composite), _) => {
                let (instance, name) = (
                    format!("X{number}"),
                    self.name_of(block.block_type, composite.body())?,
                );
                let mut words = vec![instance.as_str()];
                block
                    .inputs
                    .iter()
                    .copied()
                    .chain(block.iter_outputs())
                    .for_each(|bit| words.push(node(bit)));
                line(words.into_iter().chain([RAILS[1], RAILS[0], &name]))
            }
            (_, Some(Device::Transistor(channel, strength))) => {
                let [drain, gate, source] =
                    [block.get_output(0), block.inputs[0], block.inputs[1]].map(node);
                let (bulk, model) = (RAILS[channel as usize], MODELS[channel as usize]);
                format!(
                    "M{number} {drain} {gate} {source} {bulk} {model} {}\n",
                    size(channel, strength)
                )
            }
            (_, Some(Device::StorageNode { initial, .. })) => {
                format!(
                    ".ic v({})={}\n",
                    node(block.get_output(0)),
                    if initial { SUPPLY_VOLTS } else { 0.0 }
                )
            }
            (_, Some(_)) => String::new(),
            (kind, None) => {
                let (kind, place) = (kind.get_type_name(), circuit.name());
                let remedy = "draw it in transistors, or run `akin design --target transistors`";
                return Err(FormatError::new(format!(
                    "SPICE cannot express the {kind} in {place}; {remedy}"
                )));
            }
        })
    }
}

fn ports(
    circuit: &Circuit,
    is_top: bool,
    namer: &mut Namer,
) -> Result<Vec<(Name, Role, Bit)>, FormatError> {
    let own = circuit
        .ports()
        .iter()
        .sorted_by_key(|port| !is_top && port.direction == Direction::Output);
    let own = own
        .flat_map(|port| bit_names(&port.net).map(|(name, bit)| (name, port.direction, bit)))
        .collect_vec();
    let names = namer.claim_all(&own.iter().map(|it| it.0.clone()).collect_vec());
    let roles = own
        .iter()
        .enumerate()
        .map(|(position, (_, direction, bit))| (Role::Port(position, *direction), *bit));
    let mut ports = names
        .into_iter()
        .zip(roles)
        .map(|(name, (role, bit))| (name, role, bit))
        .collect_vec();
    let supplied = circuit.iter_blocks().filter_map(|block| {
        Some((
            block,
            block
                .block_type
                .as_device()
                .filter(|it| it.is_external_input())?,
        ))
    });
    for (block, device) in supplied.sorted_by_key(|(block, _)| block.inputs[0]) {
        let of = own.iter().position(|(_, direction, bit)| {
            (*direction, *bit) == (Direction::Input, block.inputs[0])
        });
        let of = of.ok_or_else(|| {
            FormatError::new(format!(
                "a {} must be on an input of the design",
                device.get_name()
            ))
        })?;
        ports.push((
            namer.claim(&format!("{}_n", ports[of].0)),
            Role::Supplied(of, device),
            block.get_output(0),
        ));
    }
    Ok(ports)
}

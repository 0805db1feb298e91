//! Greedily selects a transistor network for each cell and register, and connects them (step WIRE of Argo-V).
//!
//! The inverters and buffers of the mapped circuit are discarded. Each polarity of a signal is generated when a network
//! first requires it. Restoring inverters are inserted where the series depth would exceed [`MAX_SERIES_DEPTH`], or
//! where a storage node would drive a transistor channel.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::error::TransistorError;
use super::network::CharacterizedNetwork;
use super::network_library::NetworkLibrary;
use super::network_match::{LogicStyle, NetworkMatch};
use crate::ir::{Bit, Block, BlockId, BlockType, Circuit, Device, Gate};
use crate::verify::{
    BitLiteral, MAX_SERIES_DEPTH, NetworkInstance, PinLiteral, RuleTree, TransistorNetwork,
    TransistorStage, resolve_bit_literals,
};

/// The estimated probability that a fanout's network will require the polarity that its cell reads. It discounts the
/// cost of an output inverter, because the fanouts' networks are selected later.
const POLARITY_USE_PROBABILITY: f64 = 0.75;
/// The estimated cost of later restoring inverters, in transistors, for each unit of series depth at the output of a
/// pass-transistor network.
const SERIES_DEPTH_COST: f64 = 0.1;
/// The cost of adding a complemented input port, in transistors. It is small, so that it only breaks ties.
const PORT_COST: f64 = 0.01;
/// Costs are multiplied by this factor and rounded before comparison, so that floating-point error cannot break a tie.
const COST_SCALE: f64 = 1000.0;
/// The series depth that the cost estimate assumes for an input net that does not exist yet: that of an inverter.
const ESTIMATED_INPUT_DEPTH: usize = 1;
/// The series depth assigned to a storage node. It exceeds the limit, so the node can drive only gate terminals.
const STORAGE_NODE_DEPTH: usize = MAX_SERIES_DEPTH + 1;

/// The load that a fanout puts on a net.
#[derive(Clone, Copy)]
enum NetLoad {
    /// Only gate terminals, which a net of any series depth can drive.
    GatesOnly,
    /// This many transistor channels in series. An output port is `Series(0)`.
    Series(usize),
}

impl NetLoad {
    fn from_series_depth(depth: usize) -> Self {
        if depth == 0 {
            Self::GatesOnly
        } else {
            Self::Series(depth)
        }
    }

    /// Whether a net whose series depth is `net_depth` can drive this load.
    fn allows_depth(self, net_depth: usize) -> bool {
        match self {
            Self::GatesOnly => true,
            Self::Series(load_depth) => net_depth + load_depth <= MAX_SERIES_DEPTH,
        }
    }
}

/// Identifies a network that all of its instances share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum NetworkKey {
    /// The match at `match_index` for the block type at `type_index` of the mapped circuit.
    Block {
        type_index: usize,
        match_index: usize,
    },
    Inverter,
    /// The complement port of a dual-rail input.
    ComplementPort,
}

struct WiringBuilder<'a> {
    inverter: CharacterizedNetwork,
    /// The input bits whose complements the environment supplies.
    dual_rail_inputs: &'a FxHashSet<Bit>,
    /// For each bit of the mapped circuit, the literal that it equals when inverters and buffers are skipped.
    source_literals: Vec<BitLiteral>,
    /// For each source bit, the number of pins and output ports that read it in either polarity.
    fanout_counts: Vec<u32>,
    /// The literals that fanouts are expected to read: `Series(0)` if an output port reads one, otherwise `GatesOnly`.
    required_loads: FxHashMap<BitLiteral, NetLoad>,
    wiring: TransistorStage,
    /// The series depth of each net, by net index.
    series_depths: Vec<usize>,
    /// The indices of the nets that carry each literal.
    nets: FxHashMap<BitLiteral, SmallVec<[usize; 2]>>,
    /// The index of each network in `wiring.networks`.
    network_indices: FxHashMap<NetworkKey, usize>,
}

/// Replaces the cells and registers of `mapped` by networks from `library`. `style` restricts only those for cells.
pub fn build_wiring(
    mapped: &Circuit,
    library: &mut NetworkLibrary,
    dual_rail_inputs: &FxHashSet<Bit>,
    style: LogicStyle,
) -> Result<TransistorStage, TransistorError> {
    let mut builder = WiringBuilder::new(mapped, library.inverter().clone(), dual_rail_inputs);
    let (boundary_blocks, cells): (Vec<Block>, Vec<Block>) = mapped
        .iter_blocks()
        .filter(|block| is_source_block(block, &builder.source_literals))
        .partition(|block| block.block_type.is_boundary());
    let (clock_phases, mut registers): (Vec<Block>, Vec<Block>) = boundary_blocks
        .into_iter()
        .partition(|block| block.block_type.as_device().is_some());
    for block in clock_phases {
        builder.add_clock_phase(block);
    }

    // Slave latches are selected after their masters, so that they can read the master's strongly driven polarity.
    registers.sort_by_key(|register| {
        let data = builder.source_literals[register.inputs[0].index()];
        mapped
            .get_driver(data.bit)
            .is_some_and(|driver| driver.block_type.is_boundary())
    });
    // Registers are instantiated before the logic that reads them, and their inputs are connected after it.
    let mut pending_registers = Vec::new();
    for block in registers {
        let matches = require_matches(library, block.block_type)?;
        let match_index = builder.select_match(block, &matches, LogicStyle::Any);
        let characterized = &matches[match_index].characterized;
        let input_loads = builder.list_input_loads(block, characterized);
        for (literal, _) in &input_loads {
            builder
                .required_loads
                .entry(*literal)
                .or_insert(NetLoad::GatesOnly);
        }
        pending_registers.push((builder.wiring.uses.len(), input_loads));
        builder.instantiate_network(block, match_index, characterized, Vec::new());
    }

    for block in cells {
        let matches = require_matches(library, block.block_type)?;
        let match_index = builder.select_match(block, &matches, style);
        let characterized = &matches[match_index].characterized;
        let input_loads = builder.list_input_loads(block, characterized);
        let input_nets = builder.get_or_create_nets(&input_loads);
        builder.instantiate_network(block, match_index, characterized, input_nets);
    }

    for (instance_index, input_loads) in pending_registers {
        builder.wiring.uses[instance_index].inputs = builder.get_or_create_nets(&input_loads);
    }
    for bit in mapped.iter_output_bits() {
        let net =
            builder.get_or_create_net(builder.source_literals[bit.index()], NetLoad::Series(0));
        builder.wiring.outputs.push(net);
    }
    Ok(builder.wiring)
}

/// Whether `block` needs a network, that is, whether it is not an inverter, a buffer or a constant.
fn is_source_block(block: &Block, source_literals: &[BitLiteral]) -> bool {
    block
        .iter_outputs()
        .any(|bit| source_literals[bit.index()] == bit.into())
}

/// Returns the matches for `block_type`, or an error if there are none.
fn require_matches(
    library: &mut NetworkLibrary,
    block_type: &BlockType,
) -> Result<Rc<[NetworkMatch]>, TransistorError> {
    let matches = library.find_matches(block_type)?;
    if matches.is_empty() {
        return Err(TransistorError::NoRule(block_type.get_type_name().into()));
    }
    Ok(matches)
}

impl TransistorStage {
    pub(crate) fn transistor_count(&self) -> usize {
        let counts = self
            .networks
            .iter()
            .map(|network| network.devices.transistor_count())
            .collect_vec();
        self.uses
            .iter()
            .map(|instance| counts[instance.network])
            .sum()
    }
}

impl<'a> WiringBuilder<'a> {
    fn new(
        mapped: &Circuit,
        inverter: CharacterizedNetwork,
        dual_rail_inputs: &'a FxHashSet<Bit>,
    ) -> Self {
        let source_literals = resolve_bit_literals(mapped);
        let mut fanout_counts = vec![0; mapped.bit_count()];
        let mut required_loads = FxHashMap::default();
        for block in mapped
            .iter_blocks()
            .filter(|block| is_source_block(block, &source_literals))
        {
            for bit in block.inputs {
                let literal = source_literals[bit.index()];
                fanout_counts[literal.bit.index()] += 1;
                if !block.block_type.is_boundary() {
                    required_loads.insert(literal, NetLoad::GatesOnly);
                }
            }
        }
        for bit in mapped.iter_output_bits() {
            let literal = source_literals[bit.index()];
            fanout_counts[literal.bit.index()] += 1;
            required_loads.insert(literal, NetLoad::Series(0));
        }

        let mut builder = Self {
            inverter,
            dual_rail_inputs,
            source_literals,
            fanout_counts,
            required_loads,
            wiring: TransistorStage::default(),
            series_depths: Vec::new(),
            nets: FxHashMap::default(),
            network_indices: FxHashMap::default(),
        };
        // `TransistorStage` numbers the two supply rails first, then the inputs.
        for bit in [Bit::ZERO, Bit::ONE]
            .into_iter()
            .chain(mapped.iter_input_bits())
        {
            builder.add_net(bit.into(), 0);
        }
        builder
    }

    /// Adds a net that carries `literal`, and returns its index.
    fn add_net(&mut self, literal: BitLiteral, series_depth: usize) -> usize {
        let net = self.series_depths.len();
        self.nets.entry(literal).or_default().push(net);
        self.series_depths.push(series_depth);
        net
    }

    /// For each input pin of `characterized` as the implementation of `block`, the literal that it reads and its load.
    fn list_input_loads(
        &self,
        block: Block,
        characterized: &CharacterizedNetwork,
    ) -> SmallVec<[(BitLiteral, NetLoad); 6]> {
        let pins = characterized
            .network
            .inputs
            .iter()
            .zip(&characterized.input_depths);
        pins.map(|(input, depth)| {
            let literal = self.source_literals[block.inputs[input.pin].index()] ^ input.inverted;
            (literal, NetLoad::from_series_depth(*depth))
        })
        .collect()
    }

    /// Returns the net of least series depth that carries `literal`, if it can drive `load`.
    fn find_net(&self, literal: BitLiteral, load: NetLoad) -> Option<usize> {
        let nets = self.nets.get(&literal)?.iter().copied();
        nets.min_by_key(|net| self.series_depths[*net])
            .filter(|net| load.allows_depth(self.series_depths[*net]))
    }

    /// Returns the number of inverters to add so that `literal` can drive `load`. A bit that has no net yet is assumed
    /// to become available in positive polarity.
    fn count_required_inverters(&self, literal: BitLiteral, load: NetLoad) -> usize {
        if self.find_net(literal, load).is_some() || self.dual_rail_inputs.contains(&literal.bit) {
            0
        } else if self.nets.contains_key(&!literal) {
            1
        } else if self.nets.contains_key(&literal) {
            2
        } else {
            literal.inverted.into()
        }
    }

    /// Returns the index of the cheapest match that `style` allows, or 0 if it allows none. Ties go to an exact match,
    /// then to the lowest index.
    fn select_match(&self, block: Block, matches: &[NetworkMatch], style: LogicStyle) -> usize {
        let allowed = matches
            .iter()
            .enumerate()
            .filter(|(_, candidate)| candidate.is_allowed_by(style));
        let best = allowed.min_by_key(|(_, candidate)| {
            let cost = self.estimate_cost(block, &candidate.characterized);
            ((cost * COST_SCALE).round() as i64, !candidate.is_exact)
        });
        best.map_or(0, |(index, _)| index)
    }

    /// Estimates the transistors that implementing `block` by `characterized` adds, including the inverters at its
    /// inputs and outputs. The cost of an input inverter is divided among all fanouts of its bit.
    fn estimate_cost(&self, block: Block, characterized: &CharacterizedNetwork) -> f64 {
        let input_loads = self.list_input_loads(block, characterized);
        let input_net_depths = input_loads
            .iter()
            .map(|(literal, load)| {
                self.find_net(*literal, *load)
                    .map_or(ESTIMATED_INPUT_DEPTH, |net| self.series_depths[net])
            })
            .collect_vec();
        let output_depths = self.compute_output_depths(block, characterized, &input_net_depths);

        let estimate_input_inverters = |(literal, load): &(BitLiteral, NetLoad)| {
            let fanout_count = self.fanout_counts[literal.bit.index()].max(1);
            self.count_required_inverters(*literal, *load) as f64 / f64::from(fanout_count)
        };
        let input_inverters: f64 = input_loads.iter().map(estimate_input_inverters).sum();

        let estimate_output_inverters = |literal: BitLiteral| {
            let load = *self.required_loads.get(&literal)?;
            let is_provided = output_depths
                .iter()
                .any(|(output, depth)| *output == literal && load.allows_depth(*depth));
            match load {
                _ if is_provided => None,
                NetLoad::GatesOnly => Some(POLARITY_USE_PROBABILITY),
                NetLoad::Series(_) => Some(1.0),
            }
        };
        let output_inverters: f64 = block
            .iter_outputs()
            .flat_map(|bit| [BitLiteral::from(bit), !BitLiteral::from(bit)])
            .filter_map(estimate_output_inverters)
            .sum();

        let pass_depth = if characterized.is_static() {
            0
        } else {
            output_depths
                .iter()
                .map(|(_, depth)| *depth)
                .min()
                .unwrap_or(0)
        };
        let new_port_count = input_loads
            .iter()
            .filter(|(literal, _)| {
                self.dual_rail_inputs.contains(&literal.bit) && !self.nets.contains_key(literal)
            })
            .count();

        characterized.transistor_count as f64
            + (input_inverters + output_inverters) * self.inverter.transistor_count as f64
            + SERIES_DEPTH_COST * pass_depth as f64
            + PORT_COST * new_port_count as f64
    }

    /// Returns the literal and the series depth of each output pin, given the series depth of the net on each input.
    fn compute_output_depths(
        &self,
        block: Block,
        characterized: &CharacterizedNetwork,
        input_net_depths: &[usize],
    ) -> SmallVec<[(BitLiteral, usize); 2]> {
        let output_depths = characterized.output_depths.iter().map(|depths| {
            let Some(depths) = depths else {
                return STORAGE_NODE_DEPTH;
            };
            let paths = depths.from_inputs.iter().zip(input_net_depths);
            paths
                .filter_map(|(internal_depth, net_depth)| Some((*internal_depth)? + net_depth))
                .fold(depths.max_depth, usize::max)
        });
        let outputs = characterized.network.outputs.iter();
        outputs
            .map(|output| BitLiteral::from(block.get_output(output.pin)) ^ output.inverted)
            .zip(output_depths)
            .collect()
    }

    /// Adds an instance of `characterized` for `block`, and a net for each of its outputs.
    ///
    /// `input_nets` is empty for a register, whose inputs are connected later. Each is then assumed to have the largest
    /// series depth that its pin allows.
    fn instantiate_network(
        &mut self,
        block: Block,
        match_index: usize,
        characterized: &CharacterizedNetwork,
        input_nets: Vec<usize>,
    ) {
        let get_net_depth = |(pin, load_depth): (usize, &usize)| {
            input_nets
                .get(pin)
                .map_or(MAX_SERIES_DEPTH - load_depth, |net| {
                    self.series_depths[*net]
                })
        };
        let input_net_depths = characterized
            .input_depths
            .iter()
            .enumerate()
            .map(get_net_depth)
            .collect_vec();

        let key = NetworkKey::Block {
            type_index: block.type_index(),
            match_index,
        };
        self.add_instance(
            key,
            || characterized.network.clone(),
            Some(block.id),
            input_nets,
        );
        for (literal, depth) in self.compute_output_depths(block, characterized, &input_net_depths)
        {
            self.add_net(literal, depth);
        }
    }

    /// Adds an instance of the network identified by `key`. Calls `create_network` only on the first use of `key`.
    fn add_instance(
        &mut self,
        key: NetworkKey,
        create_network: impl FnOnce() -> TransistorNetwork,
        block: Option<BlockId>,
        inputs: Vec<usize>,
    ) {
        let network = *self.network_indices.entry(key).or_insert_with(|| {
            self.wiring.networks.push(create_network());
            self.wiring.networks.len() - 1
        });
        self.wiring.uses.push(NetworkInstance {
            network,
            block,
            inputs,
        });
    }

    /// Instantiates an `OtherPhase` block: the second clock phase, which the environment supplies.
    fn add_clock_phase(&mut self, block: Block) {
        let clock = self.source_literals[block.inputs[0].index()];
        let clock_net = self.get_or_create_net(clock, NetLoad::GatesOnly);
        let key = NetworkKey::Block {
            type_index: block.type_index(),
            match_index: 0,
        };
        let create_network = || create_port_network(block.block_type.clone(), Device::OtherPhase);
        self.add_instance(key, create_network, Some(block.id), vec![clock_net]);
        self.add_net(block.get_output(0).into(), 0);
    }

    fn get_or_create_nets(&mut self, loads: &[(BitLiteral, NetLoad)]) -> Vec<usize> {
        let mut nets = Vec::with_capacity(loads.len());
        for &(literal, load) in loads {
            nets.push(self.get_or_create_net(literal, load));
        }
        nets
    }

    /// Returns a net that carries `literal` and can drive `load`. Adds inverters or a complement port if none exists.
    fn get_or_create_net(&mut self, literal: BitLiteral, load: NetLoad) -> usize {
        if let Some(net) = self.find_net(literal, load) {
            return net;
        }
        let complement_net = self.get_or_create_net(!literal, NetLoad::GatesOnly);
        if self.dual_rail_inputs.contains(&literal.bit) {
            let create_network =
                || create_port_network(BlockType::from_gate(Gate::Not, 1), Device::GivenInverse);
            self.add_instance(
                NetworkKey::ComplementPort,
                create_network,
                None,
                vec![complement_net],
            );
            return self.add_net(literal, 0);
        }

        let network = self.inverter.network.clone();
        let depth = self.inverter.output_depths[0]
            .as_ref()
            .map_or(STORAGE_NODE_DEPTH, |depths| depths.max_depth);
        self.add_instance(NetworkKey::Inverter, || network, None, vec![complement_net]);
        self.add_net(literal, depth)
    }
}

/// Returns a network without transistors, in which `device`, an additional input port, implements `function`.
fn create_port_network(function: BlockType, device: Device) -> TransistorNetwork {
    let pins = vec![PinLiteral {
        pin: 0,
        inverted: false,
    }];
    let name = device.get_name();
    let recipe = RuleTree {
        goal: name.into(),
        rule: name.into(),
        ..RuleTree::default()
    };
    TransistorNetwork {
        function,
        devices: device.to_block_type(1),
        inputs: pins.clone(),
        outputs: pins,
        recipe,
    }
}

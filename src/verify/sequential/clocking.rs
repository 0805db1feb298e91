//! The meaning of clocks, asynchronous resets and latches, as a transition system.
//!
//! If every register is a flip-flop on one edge of one input, with no asynchronous reset, a step is a clock cycle.
//! Otherwise a step is two events. First the inputs that no clock depends on change, and then the other inputs do, in
//! any combination. After each event the registers settle in delta cycles with zero delay, as in a Verilog simulator: a
//! flip-flop whose clock rises takes the data of the delta cycle before.

use itertools::Itertools;

use super::system::{PowerUpValue, TransitionSystem};
use crate::aig::{Aig, Lit};
use crate::verify::product_machine::{SequentialMiter, StorageBit};

/// The delta cycles that are modeled after an event, beside one for each derived clock. They cover an asynchronous
/// reset that a register drives, and chains of open latches.
const BASE_DELTA_CYCLES: usize = 4;
/// Each delta cycle may copy all logic, so longer ripple counters are left unsettled, and therefore undecided.
const MAX_DELTA_CYCLES: usize = 40;

/// A transition system with no reset steps yet, and how its steps relate to the ports.
pub(super) struct ClockedModel {
    pub system: TransitionSystem,
    /// `None` if a step is a clock cycle. Otherwise the indices of the inputs that clocks depend on. The system's last
    /// state bits hold their previous values.
    pub clock_inputs: Option<Vec<usize>>,
}

impl ClockedModel {
    /// `bits` are the registers of `miter`, and `power_up` has the value of each.
    pub fn new(miter: &SequentialMiter, bits: &[StorageBit], power_up: Vec<PowerUpValue>) -> Self {
        if !is_cycle_based(miter, bits) {
            return build_event_model(miter, bits, power_up);
        }
        let mut aig = miter.aig.clone();
        aig.outputs = bits
            .iter()
            .map(|bit| aig.create_mux(bit.output, bit.data, bit.enable))
            .collect();
        let system = TransitionSystem {
            aig,
            input_count: miter.port_count,
            choice_inputs: 0..0,
            power_up,
            specification_bit_count: count_specification_bits(bits),
            reset_steps: Vec::new(),
            output_pairs: miter.output_pairs.clone(),
            is_settled: Lit::TRUE,
        };
        Self {
            system,
            clock_inputs: None,
        }
    }
}

fn count_specification_bits(bits: &[StorageBit]) -> usize {
    bits.iter().filter(|bit| bit.is_in_specification).count()
}

/// Returns whether all of `bits` are flip-flops on the same edge of a port that none of them also samples.
fn is_cycle_based(miter: &SequentialMiter, bits: &[StorageBit]) -> bool {
    let Some(first) = bits.first() else {
        return true;
    };
    let is_plain = |bit: &StorageBit| {
        !bit.is_latch && [bit.reset, bit.set] == [Lit::FALSE; 2] && bit.clock == first.clock
    };
    let sampled_lits = bits
        .iter()
        .flat_map(|bit| [bit.data, bit.enable])
        .collect_vec();
    bits.iter().all(is_plain)
        && miter
            .find_port(first.clock)
            .is_some_and(|port| !list_support_ports(miter, &sampled_lits).contains(&port))
}

/// Returns the indices of the ports that `lits` depend on combinationally.
fn list_support_ports(miter: &SequentialMiter, lits: &[Lit]) -> Vec<usize> {
    let cones = miter.aig.extract_cones(lits);
    let fanout_counts = cones.count_fanouts();
    (0..miter.port_count)
        .filter(|port| fanout_counts[cones.inputs()[*port].index()] > 0)
        .collect()
}

fn build_event_model(
    miter: &SequentialMiter,
    bits: &[StorageBit],
    mut power_up: Vec<PowerUpValue>,
) -> ClockedModel {
    let clocks = bits.iter().map(|bit| bit.clock).unique().collect_vec();
    let clock_inputs = list_support_ports(miter, &clocks);
    let derived_clock_count = clocks
        .iter()
        .filter(|clock| miter.find_port(**clock).is_none())
        .count();

    let mut aig = Aig::new();
    let new_ports = aig.add_inputs(miter.port_count);
    let state = aig.add_inputs(bits.len());
    let mut old_ports = new_ports.clone();
    for port in &clock_inputs {
        old_ports[*port] = aig.add_input();
        power_up.push(PowerUpValue::Arbitrary);
    }
    let mut step = EventStep {
        miter,
        bits,
        aig,
        state,
        node_map: None,
        is_settled: Lit::TRUE,
        max_delta_cycles: MAX_DELTA_CYCLES.min(BASE_DELTA_CYCLES + derived_clock_count),
    };

    // The outputs after the second event are those of a next step that changes no data input.
    let node_map = step.settle_registers(&old_ports);
    let output_pairs = (miter.output_pairs.iter())
        .map(|(first, second)| (first.map_through(node_map), second.map_through(node_map)))
        .collect();
    step.settle_registers(&new_ports);

    let mut aig = step.aig;
    aig.outputs = step
        .state
        .into_iter()
        .chain(clock_inputs.iter().map(|port| new_ports[*port]))
        .collect();
    let system = TransitionSystem {
        aig,
        input_count: miter.port_count,
        choice_inputs: 0..0,
        power_up,
        specification_bit_count: count_specification_bits(bits),
        reset_steps: Vec::new(),
        output_pairs,
        is_settled: step.is_settled,
    };
    ClockedModel {
        system,
        clock_inputs: Some(clock_inputs),
    }
}

/// Builds the delta cycles of one step, each as a copy of the miter's logic.
struct EventStep<'a> {
    miter: &'a SequentialMiter<'a>,
    bits: &'a [StorageBit<'a>],
    aig: Aig,
    state: Vec<Lit>,
    /// The literal of each node of the miter in the latest delta cycle.
    node_map: Option<Vec<Lit>>,
    is_settled: Lit,
    max_delta_cycles: usize,
}

impl EventStep<'_> {
    /// Applies `ports`, runs delta cycles until the state is stable, and returns the literal of each node of the miter.
    fn settle_registers(&mut self, ports: &[Lit]) -> &[Lit] {
        for delta_cycle in 0..=self.max_delta_cycles {
            let node_map = self
                .aig
                .append_aig(&self.miter.aig, &[ports, &self.state].concat());
            let next_state = self
                .bits
                .iter()
                .map(|bit| self.compute_next_value(bit, &node_map))
                .collect_vec();
            self.node_map = Some(node_map);
            if next_state == self.state {
                break;
            }
            if delta_cycle < self.max_delta_cycles {
                self.state = next_state;
                continue;
            }
            // A loop through latches of opposite phases is stable, although its literals keep changing.
            for (next, current) in next_state.into_iter().zip(&self.state) {
                let is_changed = self.aig.create_xor(next, *current);
                self.is_settled = self.aig.create_and(self.is_settled, !is_changed);
            }
        }
        self.node_map.as_ref().expect("the loop runs at least once")
    }

    /// Returns the value of `bit` after the delta cycle that `node_map` describes.
    fn compute_next_value(&mut self, bit: &StorageBit, node_map: &[Lit]) -> Lit {
        let current = bit.map_through(node_map);
        let previous = self
            .node_map
            .as_ref()
            .map(|previous_map| bit.map_through(previous_map));
        if let Some(previous) = &previous
            && (previous.clock, previous.reset, previous.set)
                == (current.clock, current.reset, current.set)
            && (!bit.is_latch || (previous.data, previous.enable) == (current.data, current.enable))
        {
            return current.output;
        }

        let aig = &mut self.aig;
        let stored = if bit.is_latch {
            let is_open = aig.create_and(current.clock, current.enable);
            aig.create_mux(current.output, current.data, is_open)
        } else if let Some(previous) = previous {
            let is_edge = aig.create_and(!previous.clock, current.clock);
            let is_loaded = aig.create_and(is_edge, previous.enable);
            aig.create_mux(current.output, previous.data, is_loaded)
        } else {
            current.output
        };
        let reset_value = Lit::from_bool(bit.reset_value);
        let unless_reset = aig.create_mux(stored, !reset_value, current.set);
        aig.create_mux(unless_reset, reset_value, current.reset)
    }
}

//! Static timing during a resubstitution pass. Required times are computed once per pass; arrival
//! times are computed as the pass visits the gates in topological order.

use smallvec::SmallVec;

use super::candidate::ResubCandidate;
use super::gate::NetlistGate;
use super::gate_library::GateLibrary;
use super::netlist::GateNetlist;
use crate::aig::{Lit, Node};

/// The absolute tolerance for rounding errors when an arrival time is compared with a required
/// time.
const ABSOLUTE_TOLERANCE: f32 = 0.002;
/// The relative tolerance of the same comparison, for large `f32` arrival times.
const RELATIVE_TOLERANCE: f32 = 1e-6;
/// The temporary node index of the first gate of a candidate; it exceeds every real node index.
const FIRST_CANDIDATE_NODE: u32 = u32::MAX / 4;

pub(super) struct ResubTiming {
    /// The arrival time of each node's positive literal. Infinite or absent for unvisited gates.
    arrivals: Vec<f32>,
    /// The required time of each literal.
    required_times: Vec<f32>,
}

impl ResubTiming {
    /// Returns `None` if `netlist` has no required times.
    pub fn from_netlist(netlist: &GateNetlist, library: &GateLibrary) -> Option<Self> {
        if netlist.required_times.is_empty() {
            return None;
        }

        let mut required_times = vec![f32::INFINITY; 2 * netlist.gates.len()];
        for (output, time) in netlist.outputs.iter().zip(&netlist.required_times) {
            required_times[output.index()] = required_times[output.index()].min(*time);
        }
        for (index, gate) in netlist.gates.iter().enumerate().rev() {
            let time = required_times[2 * index]
                .min(required_times[2 * index + 1] - library.inverter_delay);
            for (input, delay) in gate
                .inputs()
                .iter()
                .zip(&library.get_type(gate.type_id).delays)
            {
                required_times[input.index()] = required_times[input.index()].min(time - delay);
            }
        }

        let arrivals = [0.0]
            .into_iter()
            .chain(netlist.inputs.iter().map(|input| input.arrival))
            .collect();
        Some(Self {
            arrivals,
            required_times,
        })
    }

    fn get_arrival(&self, lit: Lit, library: &GateLibrary) -> f32 {
        let node_arrival = self
            .arrivals
            .get(lit.node().index())
            .copied()
            .unwrap_or(f32::INFINITY);
        if lit.is_inverted() && !lit.is_constant() {
            node_arrival + library.inverter_delay
        } else {
            node_arrival
        }
    }

    pub fn has_arrival(&self, node: Node) -> bool {
        self.arrivals
            .get(node.index())
            .is_some_and(|arrival| arrival.is_finite())
    }

    pub fn update_arrival(&mut self, node: Node, gate: &NetlistGate, library: &GateLibrary) {
        if self.arrivals.len() <= node.index() {
            self.arrivals.resize(node.index() + 1, f32::INFINITY);
        }
        self.arrivals[node.index()] =
            library.compute_arrival(gate, |lit| self.get_arrival(lit, library));
    }

    /// Whether `candidate` meets the required times of both polarities of its root.
    pub fn meets_required_time(&self, candidate: &ResubCandidate, library: &GateLibrary) -> bool {
        let get_arrival = |lit: Lit, new_gate_arrivals: &[f32]| match lit
            .node()
            .0
            .checked_sub(FIRST_CANDIDATE_NODE)
        {
            Some(offset) => {
                let inverter_delay = if lit.is_inverted() {
                    library.inverter_delay
                } else {
                    0.0
                };
                new_gate_arrivals[offset as usize] + inverter_delay
            }
            None => self.get_arrival(lit, library),
        };
        let mut new_gate_arrivals = SmallVec::<[f32; 8]>::new();
        let output = candidate.build_gates(&candidate.inputs, |gate| {
            let arrival =
                library.compute_arrival(&gate, |lit| get_arrival(lit, &new_gate_arrivals));
            new_gate_arrivals.push(arrival);
            Node(FIRST_CANDIDATE_NODE + new_gate_arrivals.len() as u32 - 1).to_lit()
        });

        [false, true].into_iter().all(|inverted| {
            let required_time = self.required_times[(candidate.root.to_lit() ^ inverted).index()];
            let arrival = get_arrival(output ^ inverted, &new_gate_arrivals);
            arrival * (1.0 - RELATIVE_TOLERANCE) <= required_time + ABSOLUTE_TOLERANCE
        })
    }
}

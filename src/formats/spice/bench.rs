//! A test bench for ngspice: generic devices, a source for each input, and a check of each output in each cycle.

use itertools::Itertools;

use super::netlist::{MODELS, Netlist, Role, SUPPLY_VOLTS, line};
use crate::ir::{Device, Direction};
use crate::simulation::SimulationTrace;

/// How far from its rail a sampled output may be, as a share of the supply.
const TOLERANCE: f64 = 0.1;
/// A cycle in ticks. Inputs change at its start, and outputs are sampled as the other phase ends.
const CYCLE: usize = 20;
const OTHER_PHASE: [usize; 2] = [1, 11];
const CLOCK: [usize; 2] = [13, 18];
/// A tick is this many nanoseconds, and as many more for each so many transistors.
const TICK_NS: usize = 5;
const TRANSISTORS_PER_TICK: usize = 1000;
const EDGE_NS: f64 = 0.5;

/// Level 1 devices, about those of a 1 micron process.
const DEVICES: [&str; 2] = [
    "nmos level=1 vto=0.6 kp=100u",
    "pmos level=1 vto=-0.6 kp=40u",
];
const SHARED: &str = "gamma=0.3 phi=0.7 lambda=0.03 cgso=0.6n cgdo=0.6n cbd=3f cbs=3f";

/// The ticks at which a wave takes a value.
type Wave = Vec<(usize, bool)>;

pub(super) fn write(Netlist { text, top, ports }: &Netlist, trace: &SimulationTrace) -> String {
    let (values, cycles) = (port_values(trace), trace.cycles().len());
    let tick = TICK_NS * (1 + trace.circuit().transistor_count() / TRANSISTORS_PER_TICK);
    let mut bench = format!("* A test bench for {top}, written by Akin. Run it with ngspice -b.\n");
    MODELS
        .iter()
        .zip(DEVICES)
        .for_each(|(name, device)| bench += &format!(".model {name} {device} {SHARED}\n"));
    bench += &format!("\n{text}\nVsupply vdd 0 {SUPPLY_VOLTS}\n");
    let nodes = ports
        .iter()
        .map(|(name, _)| format!("p_{name}"))
        .collect_vec();
    bench += &line(
        ["Xtested"]
            .into_iter()
            .chain(nodes.iter().map(String::as_str))
            .chain(["vdd", "0", top]),
    );

    let pulses = |[rise, fall]: [usize; 2]| -> Wave {
        (0..cycles)
            .flat_map(|cycle| [(cycle * CYCLE + rise, true), (cycle * CYCLE + fall, false)])
            .collect()
    };
    let steps = |values: &[bool], inverted: bool| -> Wave {
        values
            .iter()
            .enumerate()
            .map(|(cycle, value)| (cycle * CYCLE, *value != inverted))
            .collect()
    };
    let mut samples = Vec::new();
    for (node, (_, role)) in nodes.iter().zip(ports) {
        let (first, wave) = match *role {
            Role::Port(bit, Direction::Output) => {
                bench += &format!("C{node} {node} 0 10f\n");
                samples.extend(
                    values[bit]
                        .iter()
                        .flatten()
                        .enumerate()
                        .map(|(cycle, value)| (cycle, node, *value)),
                );
                continue;
            }
            Role::Supplied(_, Device::OtherPhase) => (false, pulses(OTHER_PHASE)),
            Role::Supplied(bit, _) => (
                true,
                steps(values[bit].as_deref().unwrap_or_default(), true),
            ),
            Role::Port(bit, _) => (
                false,
                values[bit]
                    .as_ref()
                    .map_or_else(|| pulses(CLOCK), |it| steps(it, false)),
            ),
        };
        bench += &source(node, first, wave, tick);
    }
    bench += &format!(
        "\n.control\ntran {}n {}n\nlet passed = 0\n",
        tick as f64 / 5.0,
        cycles.max(1) * CYCLE * tick
    );
    for (cycle, node, value) in samples.iter().sorted_by_key(|(cycle, ..)| *cycle) {
        let (sample, expected) = (format!("c{cycle}_{node}"), volts(*value));
        bench += &format!(
            "meas tran {sample} find v({node}) at={}n\n",
            (cycle * CYCLE + OTHER_PHASE[1]) * tick
        );
        bench += &format!(
            "if abs({sample} - {expected}) le {:.3}\n  let passed = passed + 1\n",
            TOLERANCE * SUPPLY_VOLTS
        );
        bench += &format!("else\n  echo FAIL {sample} should be {expected}\nend\n");
    }
    let count = samples.len();
    bench
        + &format!(
            "if passed eq {count}\n  echo PASS {count} samples\n  quit 0\nend\necho FAIL\nquit 1\n.endc\n.end\n"
        )
}

fn volts(value: bool) -> f64 {
    if value { SUPPLY_VOLTS } else { 0.0 }
}

/// The value of each port bit in each cycle. The clock has none.
fn port_values(trace: &SimulationTrace) -> Vec<Option<Vec<bool>>> {
    let traced = trace.iter_ports().collect_vec();
    let bits = trace.circuit().ports().iter().flat_map(|port| {
        let column = traced.iter().position(|it| std::ptr::eq(*it, port));
        let values = move |bit| {
            column.map(|column| {
                trace
                    .cycles()
                    .iter()
                    .map(|row| row[column].bit(bit))
                    .collect()
            })
        };
        (0..port.net.width() as u64).map(values)
    });
    bits.collect()
}

fn source(node: &str, first: bool, wave: Wave, tick: usize) -> String {
    let (mut points, mut last) = (
        vec![format!("V{node} {node} 0 pwl(0 {}", volts(first))],
        first,
    );
    for (at, value) in wave {
        if value != std::mem::replace(&mut last, value) {
            // A little late, so that the first edge comes after the operating point.
            let start = (at * tick) as f64 + EDGE_NS;
            points.push(format!(
                "{start}n {} {}n {}",
                volts(!value),
                start + EDGE_NS,
                volts(value)
            ));
        }
    }
    line(points.into_iter().chain([")".into()]))
}

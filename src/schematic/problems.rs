//! What is wrong with a sheet: where, why, and what to do about it.

use itertools::Itertools;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::analysis::{Inference, PinWidths, Unknowns};
use super::{Feed, Form, Input, InputPin, Nets, Part, PartId, Sheet};
use super::{Problem, Severity};
use crate::base::Name;
use crate::elaboration::{AssignTarget, BodyStatement, ElaborateError, ElaborateErrorKind};
use crate::ir::CircuitError;
use crate::ir::Device;

/// A longer list of names is cut short. The canvas still marks them all.
const MAX_NAMES: usize = 12;
const BREAK_THE_LOOP: &str = "Put a Delay in the loop, or remove one of its wires.";

impl Problem {
    fn new(message: String, remedy: impl Into<String>, parts: Vec<PartId>) -> Self {
        Self {
            severity: Severity::Error,
            message,
            remedy: remedy.into(),
            parts,
            pins: Vec::new(),
            nets: Vec::new(),
        }
    }

    pub(super) fn of_parameters(cause: &ElaborateErrorKind) -> Self {
        Self::new(
            format!("Parameters: {cause}"),
            "Click the empty sheet, and correct them in the inspector.",
            Vec::new(),
        )
    }

    fn of_part(id: PartId, part: &Part, cause: &ElaborateErrorKind) -> Self {
        Self::new(
            format!("{}: {cause}", part.title()),
            remedy_for(cause),
            vec![id],
        )
    }

    fn of_loop(sheet: &Sheet, parts: Vec<PartId>) -> Self {
        let read = parts
            .iter()
            .flat_map(|id| sheet[*id].read_nets())
            .collect::<rustc_hash::FxHashSet<_>>();
        let driven = parts
            .iter()
            .flat_map(|id| &sheet[*id].outputs)
            .map(|output| &output.net);
        let nets = driven
            .filter(|net| read.contains(net))
            .cloned()
            .collect_vec();
        let message = format!(
            "A loop with no Delay runs through {}",
            listed(parts.iter().map(|id| sheet[*id].title()))
        );
        Self {
            nets,
            ..Self::new(message, BREAK_THE_LOOP, parts)
        }
    }

    /// What only elaborating the whole design can find, such as a loop through the inside of a block.
    pub fn of_elaboration(sheet: &Sheet, error: &ElaborateError) -> Self {
        let nets = sheet.nets();
        let drivers = |net: &str| {
            nets.get(net)
                .into_iter()
                .flat_map(|pins| &pins.drivers)
                .map(|pin| pin.0)
        };
        if let ElaborateErrorKind::Circuit(CircuitError::Loop { nets: bits, .. }) = &*error.cause {
            let net = |bit: &'_ Name| {
                Name::new(if nets.contains_key(bit) {
                    bit
                } else {
                    bit.rsplit_once('[').map_or("", |it| it.0)
                })
            };
            let parts = bits
                .iter()
                .flat_map(|bit| drivers(&net(bit)).collect_vec())
                .unique()
                .collect_vec();
            if !parts.is_empty() {
                return Self::of_loop(sheet, parts);
            }
        }
        let culprit = match error.line.as_deref() {
            Some(BodyStatement::Assign(targets, _)) => {
                targets.iter().find_map(|target| match target {
                    AssignTarget::Net(net, _) => drivers(net).next(),
                    AssignTarget::Unused => None,
                })
            }
            _ => None,
        };
        match culprit {
            Some(id) => Self::of_part(id, &sheet[id], &error.cause),
            None => Self::new(
                format!("{}: {}", sheet.name(), error.cause),
                remedy_for(&error.cause),
                Vec::new(),
            ),
        }
    }
}

fn remedy_for(cause: &ElaborateErrorKind) -> &'static str {
    match cause {
        ElaborateErrorKind::NoSuchBlock { .. }
        | ElaborateErrorKind::InputCount { .. }
        | ElaborateErrorKind::OutputCount { .. } => {
            "Replace the block, or load the library that it comes from."
        }
        ElaborateErrorKind::SliceOutOfRange { .. } => {
            "Type a range that lies inside the net, high bit first."
        }
        ElaborateErrorKind::IndivisibleWidth { .. } => {
            "Change the number of copies, or the width of the net."
        }
        ElaborateErrorKind::UninferredWidth(_) => {
            "Give a block in the loop its width in the inspector."
        }
        ElaborateErrorKind::Nested(_) | ElaborateErrorKind::RecursionLimit(_) => {
            "Enter the block, and correct it there."
        }
        ElaborateErrorKind::Circuit(CircuitError::Loop { .. }) => BREAK_THE_LOOP,
        _ => "Correct its settings in the inspector.",
    }
}

fn listed(names: impl ExactSizeIterator<Item = String>) -> String {
    let rest = names
        .len()
        .checked_sub(MAX_NAMES)
        .filter(|rest| *rest > 0)
        .map(|rest| format!("{rest} more"));
    let mut names = names.take(MAX_NAMES).chain(rest).collect_vec();
    let last = names.pop().unwrap_or_default();
    if names.is_empty() {
        last
    } else {
        format!("{} and {last}", names.join(", "))
    }
}

fn bits(count: usize) -> String {
    format!("{count} bit{}", if count == 1 { "" } else { "s" })
}

impl Inference<'_> {
    pub(super) fn problems(&self, sheet: &Sheet, nets: &Nets) -> Vec<Problem> {
        let mut problems = Vec::new();
        for (id, part) in sheet.parts() {
            match self.pin_widths(part, Unknowns::TakeDefaults) {
                Ok(Some(widths)) => problems.extend(self.width_problems(id, part, &widths)),
                Ok(None) => {}
                Err(cause) => problems.push(Problem::of_part(id, part, &cause)),
            }
            problems.extend(self.open_inputs(id, part));
        }
        problems.extend(driver_problems(sheet, nets));
        problems.extend(self.loops(sheet, nets));
        problems.sort_by_key(|problem| problem.severity);
        problems
    }

    fn width_problems(&self, id: PartId, part: &Part, widths: &PinWidths) -> Vec<Problem> {
        if widths.outputs.len() != part.outputs.len() {
            let cause = ElaborateErrorKind::OutputCount {
                outputs: widths.outputs.len(),
                targets: part.outputs.len(),
            };
            return vec![Problem::of_part(id, part, &cause)];
        }
        let mut problems = Vec::new();
        for (index, (input, wanted)) in part.inputs.iter().zip(&widths.inputs).enumerate() {
            if let (Ok(Some(given)), Some(wanted)) = (self.given(input), *wanted)
                && given != wanted
            {
                problems.push(self.mismatch(InputPin(id, index), part, given, wanted));
            }
        }
        for (output, given) in part.outputs.iter().zip(&widths.outputs) {
            if let Some(width) = output
                .width
                .as_ref()
                .and_then(|it| self.size(it).ok())
                .filter(|it| it != given)
            {
                problems.push(Problem::of_part(
                    id,
                    part,
                    &ElaborateErrorKind::NetWidth {
                        net: output.net.clone(),
                        width,
                        given: *given,
                    },
                ));
            }
        }
        problems
    }

    fn mismatch(&self, pin: InputPin, part: &Part, given: usize, wanted: usize) -> Problem {
        let input = &part.inputs[pin.1];
        let object = match part.form {
            Form::Output(_) => part.title(),
            _ => format!(
                "Input {} of {}",
                part.input_names(self.catalog)[pin.1],
                part.title()
            ),
        };
        // A net takes the name of the output that it feeds.
        let source = match (&part.form, input.wire().to_string()) {
            (Form::Output(_), wire) if part.name() == wire.as_str() => "its wire".into(),
            (_, wire) => format!("`{wire}`"),
        };
        let message = format!(
            "{object} takes {}, but {source} has {}",
            bits(wanted),
            bits(given)
        );
        let remedy = match wanted {
            _ if matches!(part.form, Form::Output(_)) && given > wanted => {
                format!(
                    "Select the output and set its Width to {given}, or select the wire and tap some bits."
                )
            }
            1 if given > 1 => {
                "Select the wire and tap one bit, such as [0], or change a width.".into()
            }
            2.. if given > wanted => format!(
                "Select the wire and tap [{}:0], or change a width.",
                wanted - 1
            ),
            _ => "Widen it with Extend or Join, or change a width.".into(),
        };
        Problem {
            pins: vec![pin],
            ..Problem::new(message, remedy, vec![pin.0])
        }
    }

    fn open_inputs(&self, id: PartId, part: &Part) -> Option<Problem> {
        let pins = part
            .inputs
            .iter()
            .positions(|input| input.feed == Feed::Open)
            .map(|at| InputPin(id, at))
            .collect_vec();
        let message = match pins.len() {
            0 => return None,
            _ if part.inputs.len() == 1 => format!("{} is not connected", part.title()),
            _ => {
                let names = part.input_names(self.catalog);
                let (noun, names) = (
                    if pins.len() == 1 { "pin" } else { "pins" },
                    pins.iter().map(|pin| names[pin.1].to_string()),
                );
                format!("{} has nothing on {noun} {}", part.title(), listed(names))
            }
        };
        let problem = Problem::new(
            message,
            "Drag a wire from an output to the marked pin.",
            vec![id],
        );
        Some(Problem {
            severity: Severity::Unfinished,
            pins,
            ..problem
        })
    }

    /// Loops of whole nets through blocks without state. A word may feed itself bit by bit, which only elaboration tells.
    fn loops(&self, sheet: &Sheet, nets: &Nets) -> Vec<Problem> {
        let has_no_state = |part: &Part| match &part.form {
            Form::Block(block) => {
                let is_register = self.catalog.get_register_form(&block.name).is_some();
                // Junctions make one net of many, so only the checker can tell a loop of transistors that stores.
                let is_device = Device::from_name(&block.name).is_some();
                self.catalog.is_cell(&block.name)
                    || self.catalog.is_primitive(&block.name) && !is_register && !is_device
            }
            form => *form == Form::Tap,
        };
        let ids = sheet.ids();
        let node = |id: PartId| ids.partition_point(|other| *other < id) as u32;
        let edges = sheet
            .parts()
            .filter(|(_, part)| has_no_state(part))
            .flat_map(|(id, part)| {
                let whole = part
                    .inputs
                    .iter()
                    .filter(|input| input.bits.is_none())
                    .filter_map(Input::net);
                whole
                    .flat_map(|net| &nets[net].drivers)
                    .map(move |driver| (node(driver.0), node(id)))
            });
        let graph = DiGraph::<(), ()>::from_edges(edges);
        let loops = kosaraju_scc(&graph)
            .into_iter()
            .filter(|it| it.len() > 1 || graph.contains_edge(it[0], it[0]));
        loops
            .map(|nodes| {
                Problem::of_loop(
                    sheet,
                    nodes.iter().map(|it| ids[it.index()]).sorted().collect(),
                )
            })
            .collect()
    }
}

fn driver_problems(sheet: &Sheet, nets: &Nets) -> impl Iterator<Item = Problem> {
    nets.iter()
        .filter(|(_, pins)| pins.drivers.len() != 1)
        .map(|(net, pins)| {
            let problem = if pins.drivers.is_empty() {
                let readers = pins.readers.iter().map(|pin| pin.0).collect();
                let problem = Problem::new(
                    format!("Nothing drives `{net}`"),
                    "Wire the marked pins to an output.",
                    readers,
                );
                Problem {
                    pins: pins.readers.to_vec(),
                    ..problem
                }
            } else {
                let drivers = listed(
                    pins.drivers
                        .iter()
                        .map(|pin| sheet[pin.0].form.type_name().to_owned()),
                );
                let remedy =
                    "Rename the output of one of them, delete one, or combine them with a gate.";
                Problem::new(
                    format!("`{net}` is driven by both {drivers}"),
                    remedy,
                    pins.drivers.iter().map(|pin| pin.0).collect(),
                )
            };
            Problem {
                nets: vec![net.clone()],
                ..problem
            }
        })
}

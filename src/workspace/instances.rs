//! Reads and writes circuits with instances of the library's complex cells.

use std::borrow::Cow;
use std::path::Path;

use itertools::Itertools;

use super::{Error, InitialValueChoice, Workspace};
use crate::base::FileError;
use crate::formats::{Read, ReadOptions, WriteOptions};
use crate::frontend::SourceSet;
use crate::ir::{Bit, CellExpansion, Circuit, MappedNetlist, Net};
use crate::verify::{Assumption, Verified};

impl Workspace {
    /// Like [`Self::read_sources`], but flip-flops and all other complex cells stay instances.
    pub fn read_with_instances(
        &self,
        sources: &SourceSet,
        options: &ReadOptions,
    ) -> Result<Read, FileError> {
        crate::frontend::read_sources(sources, &self.context, options)
    }

    /// Replaces instances in `read`, which came from `path`, by the logic of their cells.
    pub(super) fn expand_instances(
        &self,
        mut read: Read,
        path: &Path,
        expansion: CellExpansion,
    ) -> Result<Read, FileError> {
        let expanded = self
            .context
            .cells
            .expand_instances(&read.circuit, expansion);
        if let Cow::Owned(circuit) = expanded.map_err(|error| FileError::new(path, error))? {
            read.circuit = circuit;
        }
        Ok(read)
    }

    /// Reads a circuit in which every cell with a known function, and every three-state net, is two-state logic.
    pub fn read_for_simulation(
        &self,
        sources: &SourceSet,
        options: &ReadOptions,
    ) -> Result<Read, FileError> {
        let read = self.read_with_instances(sources, options)?;
        let mut read = self.expand_instances(read, sources.path(), CellExpansion::All)?;
        lower_three_state([&mut read], sources.path())?;
        Ok(read)
    }

    /// Reads a source and its implementation for a proof. Every cell with a known function becomes logic, and the source
    /// loses its initial values as it does in synthesis, under the returned assumptions.
    pub fn read_for_comparison(
        &self,
        sources: [&SourceSet; 2],
        options: &ReadOptions,
    ) -> Result<([Read; 2], Vec<Assumption>), Error> {
        let [first, second] = self.read_both(sources, options)?;
        let mut first = self.expand_instances(first, sources[0].path(), CellExpansion::All)?;
        let mut second = self.expand_instances(second, sources[1].path(), CellExpansion::All)?;
        lower_three_state([&mut first, &mut second], sources[0].path())?;
        remove_power_ports(&mut second, &first.circuit);

        let is_synthesized = self.context.cells.is_physical && !second.circuit.has_initial_value();
        let has_extra_port = second.circuit.ports().len() > first.circuit.ports().len();
        let choice = match &self.setup.initial_values {
            Some(choice) => choice.clone(),
            None if is_synthesized && has_extra_port => {
                InitialValueChoice::from_format(sources[0].get_format()?)
            }
            None if is_synthesized => InitialValueChoice::Refuse,
            None => return Ok(([first, second], Vec::new())),
        };
        let assumptions;
        (first.circuit, assumptions) = self.replace_initial_values(&first.circuit, &choice)?;
        Ok(([first, second], assumptions))
    }

    /// Writes `netlist`, and returns notes for the user.
    pub(super) fn write_netlist(
        &self,
        netlist: &Verified<MappedNetlist>,
        path: &Path,
    ) -> Result<Vec<String>, FileError> {
        let circuit = netlist.circuit();
        let mut notes = self.write(circuit, path, &WriteOptions::default())?;
        let fanout_counts = circuit.count_fanouts();
        if self.context.cells.is_physical
            && (fanout_counts[Bit::ZERO.index()] > 0 || fanout_counts[Bit::ONE.index()] > 0)
        {
            notes.push(
                "the library has no usable tie cell, so the netlist has literal constants".into(),
            );
        }
        Ok(notes)
    }
}

/// Applies [`Circuit::lower_three_state`] to `reads`. An error is reported in `path`.
fn lower_three_state<const N: usize>(reads: [&mut Read; N], path: &Path) -> Result<(), FileError> {
    let lowered = Circuit::lower_three_state(reads.each_ref().map(|read| &read.circuit));
    let lowered = lowered
        .transpose()
        .map_err(|error| FileError::new(path, error))?;
    for (read, circuit) in reads.into_iter().zip(lowered.into_iter().flatten()) {
        read.circuit = circuit;
    }
    Ok(())
}

/// Removes the inputs that layout added to `netlist`: those that `source` lacks and that no logic reads.
fn remove_power_ports(netlist: &mut Read, source: &Circuit) {
    let circuit = &netlist.circuit;
    if circuit.ports().len() <= source.ports().len() {
        return;
    }
    let fanout_counts = circuit.count_fanouts();
    let is_power_port = |net: &Net| {
        net.bits.iter().all(|bit| fanout_counts[bit.index()] == 0)
            && source.ports().iter().all(|port| port.net.name != net.name)
    };
    // A bit-level format has a port for each bit of a bus, so the names alone do not show which ports are extra.
    let power_ports = circuit
        .iter_inputs()
        .filter(|net| is_power_port(net))
        .collect_vec();
    let remaining_bit_count =
        circuit.iter_input_bits().len() - power_ports.iter().map(|net| net.width()).sum::<usize>();
    if power_ports.is_empty() || remaining_bit_count < source.iter_input_bits().len() {
        return;
    }
    let names = power_ports
        .iter()
        .map(|net| format!("`{}`", net.name))
        .join(", ");
    netlist.notes.push(format!(
        "no logic reads the extra ports {names}, so they are left out of the comparison"
    ));
    netlist.circuit = circuit.without_inputs(is_power_port);
}

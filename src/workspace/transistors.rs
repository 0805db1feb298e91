//! Designing down to transistors, and writing them out.

use std::borrow::Cow;
use std::path::Path;

use super::{Error, Workspace, save};
use crate::base::JobControl;
use crate::base::Name;
use crate::base::{FileError, FormatError};
use crate::flow::synthesize_transistors;
use crate::flow::{SynthesisParams, SynthesisResult};
use crate::formats;
use crate::formats::{Format, WriteOptions, Written, spice};
use crate::ir::{BlockType, BoundaryElement, Circuit, Clocking, Device};
use crate::schematic::Site;
use crate::schematic::svg;
use crate::simulation::SimulationTrace;
use crate::verify::{Stage, extract_logic};

/// A result with no more transistors is shown and saved as one sheet of them. A larger one keeps its networks closed.
const MAX_FLAT_TRANSISTORS: usize = 48;

const LOGIC_NOTE: &str = "the transistors are written as the logic that they are proved to be";

/// Whether simulators run `format` event by event, so that a glitch can open a latch.
fn is_event_driven(format: Format) -> bool {
    matches!(format, Format::Verilog | Format::Vhdl)
}

/// Fails if `logic`, which is extracted from `transistors`, has storage nodes left as latches. The enable of such a latch
/// is computed from its data too.
fn check_glitch_free(transistors: &Circuit, logic: &Circuit) -> Result<(), FormatError> {
    let is_storage_node =
        |block_type: &BlockType| matches!(block_type.as_device(), Some(Device::StorageNode { .. }));
    if !transistors
        .flatten_hierarchy()
        .block_types()
        .iter()
        .any(is_storage_node)
    {
        return Ok(());
    }
    let is_latch = |element: &BoundaryElement| matches!(&element.block_type, BlockType::Register(register) if matches!(register.clocking, Clocking::Latch(_)));
    match logic
        .bit_blast()
        .boundary_elements
        .into_iter()
        .find(is_latch)
    {
        Some(BoundaryElement { name, .. }) => Err(FormatError::new(format!(
            "the storage node `{name}` would become a latch whose enable can glitch in a simulator; write SPICE or a design instead"
        ))),
        None => Ok(()),
    }
}

/// Refuses a path whose extension names no format that a circuit can be written in.
pub fn check_format(path: &Path) -> Result<(), FileError> {
    if spice::is_named_by(path) || svg::is_named_by(path) {
        Ok(())
    } else {
        Format::of(path).map(drop)
    }
}

/// A circuit as it is best looked at.
pub fn for_viewing(circuit: &Circuit) -> Cow<'_, Circuit> {
    match (1..=MAX_FLAT_TRANSISTORS).contains(&circuit.transistor_count()) {
        true => Cow::Owned(circuit.flatten_devices()),
        false => Cow::Borrowed(circuit),
    }
}

/// Writes a SPICE test bench that runs the cycles of a trace. Returns notes for the user.
pub fn write_bench(trace: &SimulationTrace, path: &Path) -> Result<Vec<String>, FileError> {
    let written = spice::write_bench(trace).map_err(|error| error.in_file(path))?;
    save(path, &written.bytes).map(|()| written.notes)
}

impl Workspace {
    /// Refines a specification into transistors, given the inverses of the inputs in `both_polarities`.
    pub fn implement_transistors(
        &self,
        specification: &Circuit,
        both_polarities: &[Name],
        params: &SynthesisParams,
        control: &JobControl,
    ) -> Result<SynthesisResult, Error> {
        if !self.setup.cells.is_empty() || !self.setup.dont_use.is_empty() {
            return Err(Error::CellsWithoutTransistors);
        }
        let logic = extract_logic(specification)?;
        Ok(
            synthesize_transistors(&logic, both_polarities, &self.grammar, params, control)
                .inspect(|outcome| self.count_outcome(outcome))?,
        )
    }

    /// Writes the circuit of `result`, and returns notes for the user. In a hardware description language, static
    /// storage is written as the registers that its transistors are proved to be.
    pub fn write_result(
        &self,
        result: &SynthesisResult,
        path: &Path,
    ) -> Result<Vec<String>, FileError> {
        if let Some(netlist) = &result.netlist {
            return self.write_netlist(netlist, path);
        }
        let options = WriteOptions::default();
        let static_logic = result
            .derivation
            .stages
            .iter()
            .find_map(|stage| match stage {
                Stage::Latches(logic) if !logic.has_devices() => Some(logic),
                _ => None,
            });
        match static_logic {
            Some(logic) if Format::of(path).is_ok_and(is_event_driven) => {
                let mut notes = self.write(logic, path, &options)?;
                notes.push(LOGIC_NOTE.into());
                Ok(notes)
            }
            _ => self.write(&result.circuit, path, &options),
        }
    }

    /// The text of a circuit in the format that the path names. One that knows no transistors gets their logic.
    pub(super) fn written(
        &self,
        circuit: &Circuit,
        path: &Path,
        options: &WriteOptions,
    ) -> Result<Written, FileError> {
        if svg::is_named_by(path) {
            let project = self
                .circuit_document(for_viewing(circuit).into_owned())
                .project;
            let (_, scene) = project.draw(&Site::default(), &self.context.catalog);
            return Ok(Written {
                bytes: svg::print(&scene, circuit.name()).into_bytes(),
                notes: Vec::new(),
            });
        }
        let write =
            |circuit: &Circuit, format| formats::write(circuit, format, &self.context, options);
        let written = match (!spice::is_named_by(path))
            .then(|| Format::of(path))
            .transpose()?
        {
            None => spice::write(circuit),
            Some(format) if !circuit.has_devices() => write(circuit, format),
            Some(Format::Design) if !options.plain => write(&for_viewing(circuit), Format::Design),
            Some(format) => extract_logic(circuit)
                .map_err(FormatError::new)
                .and_then(|logic| {
                    if is_event_driven(format) {
                        check_glitch_free(circuit, &logic)?;
                    }
                    let mut written = write(&logic, format)?;
                    written.notes.push(LOGIC_NOTE.into());
                    Ok(written)
                }),
        };
        written.map_err(|error| error.in_file(path))
    }
}

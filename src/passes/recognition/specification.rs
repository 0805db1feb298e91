//! Checks a recognized netlist against a specification, using its blocks as an intermediate step of the proof. On
//! failure, reports the unexplained logic that the affected outputs depend on.

use itertools::Itertools;

use super::proof_search::PROOF_SEARCH;
use super::result::RecognitionResult;
use crate::aig::Aig;
use crate::base::{JobControl, Name};
use crate::ir::Circuit;
use crate::solver::{CecResult, SweptAig, check_equivalence};
use crate::verify::{
    Counterexample, Derivation, ExtractedCone, PortError, PortMap, PortPairing, ProofConditions,
    ResetInput, Stage, Verdict, prove_specification,
};

/// The SAT conflict limit for finding the unproved outputs of an undecided check. It is low because that check has
/// already exhausted its budget.
const OUTPUT_CONFLICT_LIMIT: u32 = 300;

/// A proof covers both steps: from the netlist to its blocks, and from the blocks to the specification.
pub type SpecificationVerdict = Verdict<(), (Counterexample, UnprovedRegion), UnprovedRegion>;

/// The part of a netlist that could not be proved to meet its specification.
pub struct UnprovedRegion {
    /// The output that differs, or the outputs that are not proved.
    pub outputs: Vec<Name>,
    /// The number of unexplained gates that `outputs` may depend on.
    pub gate_count: usize,
    /// The root nets of those gates.
    pub nets: Vec<Name>,
}

impl RecognitionResult {
    /// Checks that the recognized blocks refine `specification`, with ports matched by `pairing`. `reset` is an input
    /// of the netlist.
    pub fn check_specification(
        &self,
        specification: &Circuit,
        pairing: PortPairing,
        reset: Option<ResetInput>,
        control: &JobControl,
    ) -> Result<SpecificationVerdict, PortError> {
        control.report_progress("comparing with the specification", 0.95);
        let [block_circuit, aligned_specification] =
            self.align_specification(specification, pairing)?;
        let output_names = self
            .netlist
            .iter_outputs()
            .flat_map(|net| net.iter_named_bits())
            .map(|(name, _)| name)
            .collect_vec();

        let verdict = prove_specification(
            &block_circuit,
            &aligned_specification,
            ProofConditions::from_reset(reset),
            PROOF_SEARCH,
            control,
        )?;
        Ok(match verdict {
            Verdict::Proved(proof) => {
                let block_assumptions = self
                    .blocks
                    .iter()
                    .flat_map(|block| block.proof_method.assumptions());
                SpecificationVerdict::Proved(proof.with_assumptions(block_assumptions.copied()))
            }
            Verdict::Refuted(counterexample) => {
                let output_indices = output_names
                    .iter()
                    .positions(|name| *name == counterexample.output)
                    .collect_vec();
                let region = self.find_unproved_region(&output_indices, &output_names);
                SpecificationVerdict::Refuted((counterexample, region))
            }
            Verdict::Undecided(()) => {
                let output_indices =
                    find_unproved_outputs([&block_circuit, &aligned_specification], control);
                let region = self.find_unproved_region(&output_indices, &output_names);
                SpecificationVerdict::Undecided(region)
            }
        })
    }

    /// Returns the derivation from the netlist, through its blocks, to `specification`. It holds if
    /// [`Self::check_specification`] gives a proof.
    pub fn to_specification_derivation(
        &self,
        specification: &Circuit,
        pairing: PortPairing,
    ) -> Result<Derivation, PortError> {
        let [_, aligned_specification] = self.align_specification(specification, pairing)?;
        let target = aligned_specification.with_name(specification.name().clone());
        let mut derivation = self.to_derivation();
        derivation
            .stages
            .push(Stage::Specification(Box::new(target)));
        Ok(derivation)
    }

    /// Returns the circuit of recognized blocks, and `specification` with its ports in the same order.
    fn align_specification(
        &self,
        specification: &Circuit,
        pairing: PortPairing,
    ) -> Result<[Circuit; 2], PortError> {
        let claims = self.blocks.iter().map(|block| &block.claim).collect_vec();
        let block_circuit = self
            .graph
            .assemble_circuit(&self.netlist, &claims, |_| None)
            .expect("the selected blocks form no combinational loop");
        let port_map = PortMap::from_circuits(&block_circuit, specification, pairing)?;
        let aligned_specification = port_map.align_ports(&block_circuit, specification);
        Ok([block_circuit, aligned_specification])
    }

    fn find_unproved_region(
        &self,
        output_indices: &[usize],
        output_names: &[Name],
    ) -> UnprovedRegion {
        let aig = self.graph.get_aig();
        // The input of any register or black box may affect these outputs too.
        let boundary_inputs = &aig.outputs[output_names.len()..];
        let roots = output_indices
            .iter()
            .map(|index| &aig.outputs[*index])
            .chain(boundary_inputs)
            .copied()
            .collect_vec();
        let mut cone_gates = ExtractedCone::from_roots(aig, &roots, |_| false).gates;
        cone_gates.sort();

        let gates = self
            .unexplained_nodes
            .iter()
            .copied()
            .filter(|gate| cone_gates.binary_search(gate).is_ok())
            .collect_vec();
        UnprovedRegion {
            outputs: output_indices
                .iter()
                .map(|index| output_names[*index].clone())
                .collect(),
            gate_count: gates.len(),
            nets: self.list_root_nets(&gates),
        }
    }
}

/// Returns the indices of the output bits that SAT sweeping does not prove equal in both `circuits`. If a circuit has
/// registers or black boxes, returns all indices.
fn find_unproved_outputs(circuits: [&Circuit; 2], control: &JobControl) -> Vec<usize> {
    let output_count = circuits[0].iter_output_bits().count();
    if circuits.iter().any(|circuit| circuit.has_boundary()) {
        return (0..output_count).collect();
    }

    let mut miter = Aig::new();
    let inputs = miter.add_inputs(circuits[0].iter_input_bits().len());
    miter.outputs = circuits
        .map(|circuit| miter.instantiate_aig(&circuit.bit_blast().aig, &inputs))
        .concat();
    let miter = SweptAig::from_aig(&miter, OUTPUT_CONFLICT_LIMIT, control).aig;

    let is_unproved = |index: &usize| {
        let output_pair = (miter.outputs[*index], miter.outputs[output_count + index]);
        check_equivalence(&miter, &[output_pair], 0, control) != CecResult::Unsat
    };
    (0..output_count).filter(is_unproved).collect()
}

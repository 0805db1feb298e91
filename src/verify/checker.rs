//! The derivation checker: replays a derivation and proves each of its stages.
//!
//! The derivation is untrusted input. The checker shares only data structures with the search that
//! produced it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::apply::{apply_choices, apply_rewrite};
use super::assumptions::{
    count_uninitialized_bits, has_unknown_initial_state, is_nondeterministic,
};
use super::bit_literal::BitLiteral;
use super::budget::ProofBudget;
use super::conditions::{ProofConditions, ProofScope};
use super::derivation::{
    Derivation, Implementation, Refinement, RewriteStage, RewriteStep, RuleDirection, RuleInstance,
    Stage,
};
use super::error::{CheckError, ensure_running, ensure_valid};
use super::gate_checker::{check_cover, check_gate_pass};
use super::initial_values::PowerUpReset;
use super::port_map::PortPairing;
use super::prover::{Prover, prove_specification};
use super::switch_level::prove_at_switch_level;
use super::verdict::Verdict;
use super::verified::{Assumption, Verified};
use crate::base::{JobControl, Name};
use crate::ir::{BitLevelCircuit, BlockType, Circuit, MAX_GATES, MappedNetlist};
use crate::technology::{Cell, CellLibrary, ComplexCell};

fn require_proved(rule: &Name, verdict: Verdict) -> Result<Verified<()>, CheckError> {
    match verdict {
        Verdict::Proved(proof) => Ok(proof),
        Verdict::Refuted(counterexample) => Err(CheckError::Refuted {
            rule: rule.clone(),
            counterexample: Box::new(counterexample),
        }),
        Verdict::Undecided(()) => Err(CheckError::Undecided(rule.clone())),
    }
}

impl Derivation {
    /// Checks every stage and returns the final circuit, which is thereby proved to refine [`Self::start`]. If it is a
    /// specification, the start is proved to refine it instead.
    ///
    /// Version 1 files may hold steps that are right only if uninitialized registers start at 0. Only such a file is
    /// accepted under that assumption, which its verdict lists.
    pub fn check_stages(
        &self,
        prover: &Prover,
        control: &JobControl,
    ) -> Result<Verified<Circuit>, CheckError> {
        let result = self.replay_stages(prover, control);
        match (&result, self.find_zero_start_assumption()) {
            (Err(_), Some(assumption)) if self.is_from_version_1 => {
                let circuit = self.replay_stages(&prover.to_zero_start(), control)?;
                Ok(circuit.with_assumptions([assumption]))
            }
            _ => result,
        }
    }

    /// Returns the zero-start assumption if the start or a specification has an uninitialized register.
    fn find_zero_start_assumption(&self) -> Option<Assumption> {
        self.iter_specifications()
            .any(has_unknown_initial_state)
            .then_some(Assumption::ZeroInitialValues)
    }

    /// Iterates over the circuits of the `Specification` stages, and then the start.
    fn iter_specifications(&self) -> impl Iterator<Item = &Circuit> {
        let specifications = self.stages.iter().filter_map(|stage| match stage {
            Stage::Specification(specification) => Some(&**specification),
            _ => None,
        });
        specifications.chain([&self.start])
    }

    /// Whether this derivation has both a stage that leads to a specification and one that may lead to a refinement.
    /// Such stages compose only where refinement is equivalence.
    fn mixes_directions(&self) -> bool {
        let is_specification = |stage: &Stage| matches!(stage, Stage::Specification(_));
        let may_refine = |stage: &Stage| {
            !is_specification(stage) && !matches!(stage, Stage::Inline(_) | Stage::Recognize(_))
        };
        self.stages.iter().any(is_specification) && self.stages.iter().any(may_refine)
    }

    fn replay_stages(
        &self,
        prover: &Prover,
        control: &JobControl,
    ) -> Result<Verified<Circuit>, CheckError> {
        ensure_valid(
            prover.conditions().assumes_zero_start
                || !self.mixes_directions()
                || !self.iter_specifications().any(is_nondeterministic),
            || "it both refines a circuit and compares one with a specification".into(),
        )?;
        let mut checker = DerivationChecker::new(self.start.clone(), prover, control);
        let mut specified = &self.start;
        for stage in &self.stages {
            // A recognized block may give a register an initial value. What that block meets, the start need not.
            if let Stage::Specification(specification) = stage {
                ensure_valid(
                    prover.conditions().assumes_zero_start
                        || count_uninitialized_bits(checker.circuit())
                            >= count_uninitialized_bits(specified),
                    || {
                        "it gives registers initial values before it compares them with a specification".into()
                    },
                )?;
                specified = specification;
            }
            checker.check_stage(stage)?;
        }
        let result = checker.into_circuit()?;
        ensure_valid(
            self.is_from_version_1
                || !result
                    .assumptions()
                    .contains(&Assumption::ZeroInitialValues),
            || "it holds only if registers with no initial value start at 0".into(),
        )?;
        Ok(result)
    }

    /// Compares the cells of `result`, the checked end of this derivation, and of its start with those of `library`.
    /// With no library, the proof holds only for the cells as this derivation defines them.
    pub fn check_cells(
        &self,
        result: Verified<Circuit>,
        library: Option<&CellLibrary>,
    ) -> Result<Verified<Circuit>, CheckError> {
        let mut cells = Vec::new();
        collect_cells(&self.start, &mut cells);
        collect_cells(&result, &mut cells);
        let mut complex_cells = Vec::new();
        for stage in &self.stages {
            if let Stage::Bind(mapping) = stage {
                complex_cells.extend(mapping.iter_cells());
            } else if let Stage::Netlist(netlist) = stage {
                complex_cells.extend(&netlist.complex_cells);
            }
        }
        let Some(library) = library else {
            let assumption =
                (!cells.is_empty() || !complex_cells.is_empty()).then_some(Assumption::StoredCells);
            return Ok(result.with_assumptions(assumption));
        };
        let gates = cells
            .into_iter()
            .map(|cell| (&cell.name, library.find_cell(&cell.name) == Some(cell)));
        let others = complex_cells.into_iter().map(|cell| {
            (
                &cell.name,
                library.find_complex_cell(&cell.name) == Some(cell),
            )
        });
        for (name, is_in_library) in gates.chain(others) {
            ensure_valid(is_in_library, || {
                format!("its cell `{name}` differs from the library's, or is not in the library")
            })?;
        }
        Ok(result)
    }
}

impl Verified<MappedNetlist> {
    /// Returns [`MappedNetlist::to_behavior`], if that differs from the netlist's own circuit.
    pub fn to_expanded_circuit(&self) -> Option<Verified<Circuit>> {
        let Ok(Cow::Owned(circuit)) = self.to_behavior() else {
            return None;
        };
        Some(Verified::new(circuit, self.assumptions().clone()))
    }
}

/// Returns `known` with those of `cells` that it lacks. An instance names its cell, so one name must have one meaning.
fn merge_definitions<'a>(
    known: &[Arc<ComplexCell>],
    cells: impl IntoIterator<Item = &'a Arc<ComplexCell>>,
) -> Result<Vec<Arc<ComplexCell>>, CheckError> {
    let mut merged = known.to_vec();
    for cell in cells {
        match merged.iter().find(|other| other.name == cell.name) {
            Some(other) => ensure_valid(other == cell, || {
                format!("it defines the cell `{}` in two ways", cell.name)
            })?,
            None => merged.push(cell.clone()),
        }
    }
    Ok(merged)
}

/// Appends the cell types of `circuit`, at any depth, to `cells`.
fn collect_cells<'a>(circuit: &'a Circuit, cells: &mut Vec<&'a Arc<Cell>>) {
    for block_type in circuit.block_types() {
        if let BlockType::Cell(cell) = block_type {
            cells.push(cell);
        } else if let BlockType::Composite(composite) = block_type {
            collect_cells(composite.body(), cells);
        }
    }
}

/// The state of a derivation after the stages that have been checked so far.
#[derive(Clone)]
pub struct DerivationChecker<'a> {
    prover: &'a Prover,
    control: JobControl,
    circuit: Arc<Circuit>,
    /// The current AIG. It is present only between a `Refine` stage and its `Cover` stage.
    bit_level: Option<BitLevelCircuit>,
    /// The assumptions of all stages so far.
    assumptions: BTreeSet<Assumption>,
    /// The definitions that the stages so far relied on for instances of complex cells. Their names are distinct.
    complex_cells: Vec<Arc<ComplexCell>>,
}

impl<'a> DerivationChecker<'a> {
    /// Once `control` stops, each stage fails with [`CheckError::Stopped`].
    pub fn new(start: Circuit, prover: &'a Prover, control: &JobControl) -> Self {
        Self {
            prover,
            control: control.clone(),
            circuit: Arc::new(start),
            bit_level: None,
            assumptions: BTreeSet::new(),
            complex_cells: Vec::new(),
        }
    }

    /// The most recent word-level circuit or, after a `Cover` stage, the mapped circuit.
    pub fn circuit(&self) -> &Circuit {
        &self.circuit
    }

    pub fn bit_level(&self) -> Option<&BitLevelCircuit> {
        self.bit_level.as_ref()
    }

    /// Proves `stage` against the current state, and advances the state to its result.
    pub fn check_stage(&mut self, stage: &Stage) -> Result<(), CheckError> {
        ensure_running(&self.control)?;
        let result = self.replay_stage(stage);
        if matches!(result, Err(CheckError::Undecided(_))) {
            // A proof that was cut short says nothing about the rule that it names.
            ensure_running(&self.control)?;
        }
        result
    }

    fn replay_stage(&mut self, stage: &Stage) -> Result<(), CheckError> {
        match (stage, &mut self.bit_level) {
            (Stage::Inline(blocks), None) => {
                let blocks: FxHashSet<_> = blocks.iter().collect();
                let inlined = self
                    .circuit
                    .inline_blocks(|block| blocks.contains(&block.id));
                self.circuit = Arc::new(inlined);
            }
            (Stage::Choose(choices), None) => {
                self.circuit = Arc::new(apply_choices(&self.circuit, choices)?);
            }
            (Stage::Rewrite(rewrite), None) => {
                self.accept_circuit(self.check_rewrite(rewrite)?);
            }
            (Stage::Recognize(recognition), None) => {
                self.accept_circuit(recognition.check_claims(
                    &self.circuit,
                    self.prover.search().find_adders,
                    &self.control,
                )?);
            }
            (Stage::Specification(specification), None) => {
                self.accept_circuit(self.check_specification(specification)?);
            }
            (Stage::Refine(refinement), None) => {
                let bit_level = self.check_refinement(refinement)?;
                self.assumptions.extend(bit_level.assumptions());
                self.bit_level = Some(bit_level.into_value());
            }
            (Stage::Gates(pass), Some(bit_level)) => {
                bit_level.aig = check_gate_pass(&bit_level.aig, pass, &self.control)?;
            }
            (Stage::Cover(cover), Some(bit_level)) => {
                self.circuit =
                    Arc::new(check_cover(bit_level, cover, &self.circuit, &self.control)?);
                self.bit_level = None;
            }
            (Stage::RemoveInitialValues(removal), None) => {
                self.accept_circuit(removal.apply_checked(&self.circuit)?);
            }
            (Stage::PowerUpReset(reset), Some(bit_level)) => {
                *bit_level = reset.apply_checked(bit_level)?;
                self.assumptions.extend(PowerUpReset::ASSUMPTIONS);
            }
            (Stage::Bind(mapping), Some(bit_level)) => {
                let loses_initial_value = mapping.check_bindings(bit_level)?;
                self.complex_cells = merge_definitions(&self.complex_cells, mapping.iter_cells())?;
                *bit_level = mapping.apply_bindings(bit_level).0.into_compacted();
                self.assumptions
                    .extend(loses_initial_value.then_some(Assumption::InitialValuesIgnored));
            }
            (Stage::Netlist(netlist), None) => {
                let circuit = netlist.apply_checked(&self.circuit)?;
                self.complex_cells =
                    merge_definitions(&self.complex_cells, &netlist.complex_cells)?;
                self.circuit = Arc::new(circuit);
            }
            (Stage::Latches(latch_circuit), None) => {
                self.accept_circuit(self.check_latches(latch_circuit)?);
            }
            (Stage::Transistors(transistors), None) => {
                let circuit = transistors
                    .check_networks(&self.circuit, |rule, first, second| {
                        self.prove_equivalent(rule, first, second)
                    })?;
                self.accept_circuit(circuit);
            }
            _ => return Err(CheckError::Invalid("its stages are out of order".into())),
        }
        Ok(())
    }

    /// Returns the current circuit, if it is a netlist of cells.
    pub fn to_netlist(&self) -> Option<Verified<MappedNetlist>> {
        if self.bit_level.is_some() {
            return None;
        }
        let netlist =
            MappedNetlist::new(Circuit::clone(&self.circuit), self.complex_cells.clone())?;
        Some(Verified::new(netlist, self.assumptions.clone()))
    }

    /// Returns the final circuit. Fails if a `Refine` stage has no matching `Cover` stage.
    pub fn into_circuit(self) -> Result<Verified<Circuit>, CheckError> {
        ensure_valid(self.bit_level.is_none(), || {
            "it ends before the gates are covered with cells".into()
        })?;
        Ok(Verified::new(
            Arc::unwrap_or_clone(self.circuit),
            self.assumptions,
        ))
    }

    /// Makes the result of a stage the current circuit, and records the assumptions of its proof.
    fn accept_circuit(&mut self, circuit: Verified<Circuit>) {
        self.assumptions.extend(circuit.assumptions());
        self.circuit = Arc::new(circuit.into_value());
    }

    fn prove_equivalent(
        &self,
        rule: &Name,
        first: &Circuit,
        second: &Circuit,
    ) -> Result<Verified<()>, CheckError> {
        require_proved(
            rule,
            self.prover.prove_equivalence(first, second, &self.control),
        )
    }

    fn check_specification(
        &self,
        specification: &Circuit,
    ) -> Result<Verified<Circuit>, CheckError> {
        let conditions = ProofConditions {
            scope: ProofScope::WholeCircuit,
            ..self.prover.conditions()
        };
        let verdict = prove_specification(
            &self.circuit,
            specification,
            conditions,
            self.prover.search(),
            &self.control,
        )
        .map_err(|error| CheckError::Invalid(error.to_string()))?;
        let proof = require_proved(specification.name(), verdict)?;
        Ok(Verified::new(
            specification.clone(),
            proof.assumptions().clone(),
        ))
    }

    fn check_latches(&self, latch_circuit: &Circuit) -> Result<Verified<Circuit>, CheckError> {
        let verdict = prove_at_switch_level(
            [&*self.circuit, latch_circuit]
                .map(|circuit| circuit.clone().with_clock_port())
                .each_ref(),
            PortPairing::ByName,
            ProofBudget::CHECK,
            self.prover.search(),
            &self.control,
        )
        .map_err(|error| CheckError::Invalid(error.to_string()))?;
        let proof = require_proved(&"separate storage".into(), verdict)?;
        Ok(Verified::new(
            latch_circuit.clone(),
            proof.assumptions().clone(),
        ))
    }

    /// Marks the instances of `rewrite` that are not proved to be equivalences.
    pub(super) fn mark_refinements(&self, rewrite: &mut RewriteStage) {
        for instance in &mut rewrite.instances {
            instance.only_refines = !self.prover.is_reversible(instance, &self.control);
        }
    }

    /// Proves that the `to` side of `instance` refines its `from` side and, unless it is marked, the reverse.
    fn check_instance(&self, instance: &RuleInstance) -> Result<Verified<()>, CheckError> {
        let RuleInstance { rule, from, to, .. } = instance;
        let proof = self.prove_equivalent(rule, from, to)?;
        if instance.only_refines {
            ensure_valid(instance.direction == RuleDirection::Forward, || {
                format!("rule `{rule}` only refines, but is applied backward")
            })?;
        } else if !self.prover.is_reversible(instance, &self.control) {
            ensure_running(&self.control)?;
            return Err(CheckError::Invalid(format!(
                "rule `{rule}` only refines, but is marked as an equivalence"
            )));
        }
        Ok(proof)
    }

    /// Proves each rule instance, and that the `from` side of the instance of each step refines
    /// the blocks of that step. Returns the rewritten circuit.
    fn check_rewrite(&self, rewrite: &RewriteStage) -> Result<Verified<Circuit>, CheckError> {
        let instance_proofs: Vec<Verified<()>> = rewrite
            .instances
            .par_iter()
            .map(|instance| self.check_instance(instance))
            .collect::<Result<_, _>>()?;

        // Every step input is a fanout too, since the replacement may read it.
        let mut fanout_counts = self.circuit.count_fanouts();
        for input in rewrite.steps.iter().flat_map(|step| &step.inputs) {
            if let Some(count) = fanout_counts.get_mut(input.bit.index()) {
                *count += 1;
            }
        }

        let mut assumptions = BTreeSet::new();
        for step in &rewrite.steps {
            let instance = rewrite
                .instances
                .get(step.instance)
                .filter(|instance| self.is_valid_step(step, instance))
                .ok_or_else(|| CheckError::Invalid("a step does not fit its circuit".into()))?;
            ensure_valid(
                self.prover.conditions().assumes_zero_start
                    || !step.shares_uninitialized_state(&self.circuit, &fanout_counts),
                || {
                    format!(
                        "rule `{}` replaces an uninitialized register that other logic still reads",
                        instance.rule
                    )
                },
            )?;
            let [actual, claimed] = step.extract_regions(&self.circuit, &instance.from);
            let step_proof = self.prove_equivalent(&instance.rule, &actual, &claimed)?;
            assumptions.extend(step_proof.assumptions());
            assumptions.extend(instance_proofs[step.instance].assumptions());
        }

        let rewritten = apply_rewrite(&self.circuit, rewrite)
            .map_err(|error| CheckError::Invalid(error.to_string()))?;
        Ok(Verified::new(rewritten, assumptions))
    }

    /// Whether the blocks of `step` are strictly ascending, its indices are in range, its outputs
    /// are driven by its blocks, and its input and output counts match the ports of `instance`.
    fn is_valid_step(&self, step: &RewriteStep, instance: &RuleInstance) -> bool {
        let circuit = &self.circuit;
        let is_driven_by_step = |literal: &BitLiteral| {
            circuit
                .get_driver(literal.bit)
                .is_some_and(|driver| step.blocks.binary_search(&driver.id).is_ok())
        };
        step.blocks.is_sorted_by(|a, b| a < b)
            && step
                .blocks
                .iter()
                .all(|block| block.index() < circuit.block_count())
            && step
                .inputs
                .iter()
                .chain(&step.outputs)
                .all(|literal| literal.bit.index() < circuit.bit_count())
            && step.outputs.iter().all(is_driven_by_step)
            && step.inputs.len() == instance.from.iter_input_bits().len()
            && step.outputs.len() == instance.from.iter_output_bits().count()
    }

    /// Proves that each implementation is equivalent to its block type, and returns the AIG that
    /// the implementations give the current circuit.
    fn check_refinement(
        &self,
        refinement: &Refinement,
    ) -> Result<Verified<BitLevelCircuit>, CheckError> {
        let implementations = &refinement.implementations;
        check_parts(&self.circuit, &refinement.parts, implementations)?;
        for (index, implementation) in implementations.iter().enumerate() {
            // A body may use only earlier implementations, which rules out circular proofs.
            check_parts(
                &implementation.body,
                &implementation.parts,
                &implementations[..index],
            )?;
        }

        let is_within_gate_limit = implementations
            .iter()
            .all(|implementation| implementation.block_type.estimate_gate_count() <= MAX_GATES);
        ensure_valid(is_within_gate_limit, || "a block is too large".into())?;

        let mut assumptions = BTreeSet::new();
        for Implementation {
            block_type,
            rule,
            body,
            ..
        } in implementations
        {
            let is_definition =
                matches!(block_type, BlockType::Composite(composite) if *composite.body() == *body);
            if !is_definition {
                let proof =
                    self.prove_equivalent(rule, &Circuit::from_block_type(block_type), body)?;
                assumptions.extend(proof.assumptions());
            }
        }
        Ok(Verified::new(
            refinement.bit_blast(&self.circuit),
            assumptions,
        ))
    }
}

/// Checks that `parts` has one entry for each block of `body`, and that each entry which is present
/// indexes an element of `implementations` with the type of that block.
fn check_parts(
    body: &Circuit,
    parts: &[Option<usize>],
    implementations: &[Implementation],
) -> Result<(), CheckError> {
    let implements_type = |part: usize, block_type: &BlockType| {
        implementations
            .get(part)
            .is_some_and(|implementation| implementation.block_type == *block_type)
    };
    let is_consistent = parts.len() == body.block_count()
        && body
            .iter_blocks()
            .zip(parts)
            .all(|(block, part)| part.is_none_or(|part| implements_type(part, block.block_type)));
    ensure_valid(is_consistent, || {
        format!("the parts of {} do not fit its blocks", body.name())
    })
}

impl Refinement {
    /// Bit-blasts `circuit` with the chosen implementations. Don't-touch primitives remain boundary
    /// elements.
    pub fn bit_blast(&self, circuit: &Circuit) -> BitLevelCircuit {
        self.bit_blast_uncompacted(circuit, &self.bit_blast_implementations())
            .into_compacted()
    }

    /// Like [`Self::bit_blast`], but keeps dangling gates. `bodies` is the result of
    /// [`Self::bit_blast_implementations`].
    pub fn bit_blast_uncompacted(
        &self,
        circuit: &Circuit,
        bodies: &[BitLevelCircuit],
    ) -> BitLevelCircuit {
        circuit.bit_blast_with_boundary(BlockType::is_synthesis_boundary, |block| {
            self.parts[block.id.index()].map(|part| &bodies[part])
        })
    }

    /// Bit-blasts the body of each implementation, in order.
    pub fn bit_blast_implementations(&self) -> Vec<BitLevelCircuit> {
        let mut bodies: Vec<BitLevelCircuit> = Vec::new();
        for Implementation { body, parts, .. } in &self.implementations {
            let bit_level =
                body.bit_blast_with(|block| parts[block.id.index()].map(|part| &bodies[part]));
            bodies.push(bit_level.into_compacted());
        }
        bodies
    }
}

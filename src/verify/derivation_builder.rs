//! Builds a derivation stage by stage, and checks each stage as it is added.

use std::sync::Arc;

use super::checker::DerivationChecker;
use super::{CheckError, Derivation, Prover, Stage, Verified};
use crate::aig::Aig;
use crate::base::JobControl;
use crate::ir::{BitLevelCircuit, BlockId, BlockType, Circuit, MappedNetlist};

/// The checked stages of a derivation so far, and the circuit that they produce. A clone shares the stages, so a
/// search can branch.
#[derive(Clone)]
pub struct DerivationBuilder<'a> {
    start: &'a Circuit,
    checker: DerivationChecker<'a>,
    stages: Vec<Arc<Stage>>,
    /// The logic before the first `Gates` or `Cover` stage, if it has boundary elements.
    unoptimized_logic: Option<Arc<BitLevelCircuit>>,
}

impl<'a> DerivationBuilder<'a> {
    /// Stages are still checked after `control` stops, so that a job can return its best result so far. Only an abort
    /// ends the checks, with [`CheckError::Stopped`].
    pub fn new(start: &'a Circuit, prover: &'a Prover, control: &JobControl) -> Self {
        Self {
            start,
            checker: DerivationChecker::new(start.clone(), prover, &control.to_abort_only()),
            stages: Vec::new(),
            unoptimized_logic: None,
        }
    }

    /// Checks `stage` and appends it. If the check fails, the builder is unchanged.
    pub fn apply_stage(&mut self, mut stage: Stage) -> Result<(), CheckError> {
        if let Stage::Rewrite(rewrite) = &mut stage {
            self.checker.mark_refinements(rewrite);
        }
        if matches!(stage, Stage::Gates(_) | Stage::Cover(_)) && self.unoptimized_logic.is_none() {
            self.unoptimized_logic = (self.checker.bit_level())
                .filter(|bit_level| !bit_level.boundary_elements.is_empty())
                .map(|bit_level| Arc::new(bit_level.clone()));
        }
        self.checker.check_stage(&stage)?;
        self.stages.push(Arc::new(stage));
        Ok(())
    }

    /// Inlines every block whose type `filter` accepts, one level deep. Returns whether there was such a block.
    pub fn inline_blocks(
        &mut self,
        filter: impl Fn(&BlockType) -> bool,
    ) -> Result<bool, CheckError> {
        let circuit = self.get_circuit();
        let is_selected: Vec<bool> = circuit.block_types().iter().map(filter).collect();
        if !is_selected.contains(&true) {
            return Ok(false);
        }
        let blocks: Vec<BlockId> = circuit
            .iter_blocks()
            .filter(|block| is_selected[block.type_index()])
            .map(|block| block.id)
            .collect();
        self.apply_stage(Stage::Inline(blocks))?;
        Ok(true)
    }

    /// Repeats [`Self::inline_blocks`] until `filter` accepts no block.
    pub fn inline_blocks_recursively(
        &mut self,
        filter: impl Fn(&BlockType) -> bool,
    ) -> Result<(), CheckError> {
        while self.inline_blocks(&filter)? {}
        Ok(())
    }

    /// Returns the logic as it was before optimization and mapping, if there are boundary elements.
    pub fn get_unoptimized_logic(&self) -> Option<&BitLevelCircuit> {
        self.unoptimized_logic.as_deref()
    }

    pub fn iter_stages(&self) -> impl Iterator<Item = &Stage> {
        self.stages.iter().map(Arc::as_ref)
    }

    /// Returns the last word-level circuit, or the cells after a `Cover` stage.
    pub fn get_circuit(&self) -> &Circuit {
        self.checker.circuit()
    }

    /// # Panics
    /// Unless the builder is between a `Refine` stage and a `Cover` stage.
    pub fn get_bit_level(&self) -> &BitLevelCircuit {
        self.checker
            .bit_level()
            .expect("a Refine stage has been applied, and no Cover stage")
    }

    /// Returns the graph of [`Self::get_bit_level`].
    pub fn get_aig(&self) -> &Aig {
        &self.get_bit_level().aig
    }

    /// Returns the current circuit, if it is a netlist of cells.
    pub fn to_netlist(&self) -> Option<Verified<MappedNetlist>> {
        self.checker.to_netlist()
    }

    /// Returns the final circuit, proved to refine the start, and the derivation that proves it.
    pub fn into_result(self) -> Result<(Verified<Circuit>, Derivation), CheckError> {
        let stages = self.stages.into_iter().map(Arc::unwrap_or_clone).collect();
        Ok((
            self.checker.into_circuit()?,
            Derivation::new(self.start.clone(), stages),
        ))
    }
}

//! Overlaps search and checking: each gate pass is checked on another core while the next pass runs.

use std::sync::Arc;

use crate::aig::Aig;
use crate::flow::result::SynthesisError;
use crate::verify::{CheckError, DerivationBuilder, GatePass, Stage};

/// A sequence of gate passes, of which at most the last is unchecked.
#[derive(Clone)]
pub(super) struct PassPipeline<'a> {
    builder: Arc<DerivationBuilder<'a>>,
    /// The latest pass, and the graph that it produces.
    unchecked_pass: Option<(GatePass, Arc<Aig>)>,
}

impl<'a> PassPipeline<'a> {
    pub fn new(builder: DerivationBuilder<'a>) -> Self {
        Self {
            builder: Arc::new(builder),
            unchecked_pass: None,
        }
    }

    /// Returns the graph after the latest pass, checked or not.
    pub fn get_aig(&self) -> &Aig {
        match &self.unchecked_pass {
            Some((_, aig)) => aig,
            None => self.builder.get_aig(),
        }
    }

    /// Returns the checked stages, which leave out an unchecked pass.
    pub fn builder(&self) -> &DerivationBuilder<'a> {
        &self.builder
    }

    /// Appends the pass that `search` finds on the current graph, unless it has no steps.
    pub fn run_pass(
        &mut self,
        search: impl FnOnce(&Aig) -> Result<GatePass, SynthesisError> + Send,
    ) -> Result<(), SynthesisError> {
        let next_pass = self.run_during_check(|aig| {
            let pass = search(aig)?;
            if pass.steps.is_empty() {
                return Ok::<_, SynthesisError>(None);
            }
            let next_aig = pass
                .apply_steps(aig)
                .to_aig()
                .expect("a pass creates no combinational loop");
            Ok(Some((pass, Arc::new(next_aig))))
        })?;
        self.unchecked_pass = next_pass.transpose()?.flatten();
        Ok(())
    }

    /// Appends `pass`, which produces `next_aig`. The previous pass must have been checked.
    pub fn push_pass(&mut self, pass: GatePass, next_aig: Aig) {
        assert!(
            self.unchecked_pass.is_none(),
            "the previous pass is unchecked"
        );
        self.unchecked_pass = Some((pass, Arc::new(next_aig)));
    }

    /// Runs `work` on the current graph while the latest pass is checked. If the check is undecided, the pass is
    /// dropped, and so is the result of `work`.
    pub fn run_during_check<T: Send>(
        &mut self,
        work: impl FnOnce(&Aig) -> T + Send,
    ) -> Result<Option<T>, CheckError> {
        let Some((pass, aig)) = self.unchecked_pass.take() else {
            return Ok(Some(work(self.get_aig())));
        };
        let (result, check) = rayon::join(
            || work(&aig),
            || Arc::make_mut(&mut self.builder).apply_stage(Stage::Gates(pass)),
        );
        match check {
            Ok(()) => Ok(Some(result)),
            Err(CheckError::Undecided(_)) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Checks the latest pass. Returns false if the check is undecided and the pass was dropped.
    pub fn check_pending_pass(&mut self) -> Result<bool, CheckError> {
        Ok(self.run_during_check(|_| ())?.is_some())
    }

    pub fn into_builder(self) -> DerivationBuilder<'a> {
        assert!(self.unchecked_pass.is_none(), "the last pass is unchecked");
        Arc::unwrap_or_clone(self.builder)
    }
}

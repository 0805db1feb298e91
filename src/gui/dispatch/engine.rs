//! The jobs of the engine: taking a result over, and checking.

use std::path::PathBuf;
use std::sync::Arc;

use num_bigint::BigUint;

use super::Outcome;
use crate::base::JobControl;
use crate::formats::{Format, ReadOptions};
use crate::gui::App;
use crate::gui::jobs::Manner;
use crate::gui::tab::{Banner, Stimulus};
use crate::passes::recognition::PROOF_SEARCH;
use crate::schematic::Edit;
use crate::verify::{
    Counterexample, PortPairing, ProofBudget, Verdict, has_unknown_initial_state, prove_equivalence,
};

pub(super) fn text(error: impl ToString) -> String {
    error.to_string()
}

fn stimulus(counterexample: &Counterexample) -> Stimulus {
    let word = |bits: &[bool]| {
        bits.iter()
            .rfold(BigUint::ZERO, |word, bit| (word << 1_u8) + u8::from(*bit))
    };
    let cycle = |cycle| {
        counterexample
            .iter_input_values(cycle)
            .map(|(name, bits)| (name.clone(), word(bits)))
            .collect()
    };
    (0..counterexample.cycles.len()).map(cycle).collect()
}

impl App {
    pub(super) fn use_result(&mut self) -> Outcome {
        let result = self.tab_mut()?;
        let Some(Banner::Result { of, logic, .. }) = result.banner else {
            return Err("This tab holds no result".into());
        };
        result.lock().map_or(Ok(()), Err)?;
        let design = Arc::new(result.project().design());
        match self.tab_by_id(of) {
            None => return Err("The design that this implements has been closed".into()),
            Some(tab) if tab.history.current().logic != logic => {
                return Err("The design has changed since; implement it again".into());
            }
            Some(tab) => tab.levels.truncate(1),
        }
        self.activate(of);
        self.edit(Edit::Rewrite(design))
    }

    pub(super) fn check_against(&mut self, path: PathBuf) -> Outcome {
        let (workspace, libraries) = (self.workspace.clone(), self.libraries());
        self.tab_mut()?.require_no_problems()?;
        self.leave(0)?;
        let tab = self.tab_mut()?;
        let (id, logic, own) = (
            tab.id,
            tab.history.current().logic,
            tab.prepare_behavior(&libraries),
        );
        let work = move |control: &JobControl| {
            let mut other = workspace
                .read(&path, &ReadOptions::default())
                .map_err(text)?
                .circuit;
            let design = own()?;
            if Format::of(&path).is_ok_and(Format::declares_buses) {
                other = other.with_port_ranges_of(&design);
            }
            prove_equivalence(
                &design,
                &other,
                PortPairing::ByName,
                ProofBudget::CHECK,
                PROOF_SEARCH,
                control,
            )
            .map(|verdict| (verdict, path, has_unknown_initial_state(&design)))
            .map_err(text)
        };
        self.jobs.spawn(
            ("Checking", Manner::Cancellable),
            work,
            move |app, checked| {
                let (verdict, against, is_refinement) = checked?;
                let Some(tab) = app.tab_by_id(id) else {
                    return Ok(());
                };
                if let Verdict::Refuted(counterexample) = &verdict {
                    tab.simulate(stimulus(counterexample));
                }
                tab.banner = Some(Banner::Check {
                    against,
                    verdict,
                    is_refinement,
                    logic,
                });
                Ok(())
            },
        );
        Ok(())
    }
}

//! Learning into a library file.

use std::path::{Path, PathBuf};

use super::{Error, Workspace};
use crate::base::JobControl;
use crate::learning::{LearnError, LearnedRule, Learner, Precedent, PrecedentAnalysis};
use crate::rules::{Library, RuleReplacement};
use crate::verify::Counterexample;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reanalysis {
    Run,
    Skip,
}

/// Where lessons went, and what re-analysis then made of the library.
#[derive(Clone, Debug)]
pub struct Kept {
    pub library: PathBuf,
    pub replaced: Vec<RuleReplacement>,
    pub reanalyzed: Vec<LearnedRule>,
}

/// The analysis of a precedent, or the counterexample that refutes it.
pub type PrecedentOutcome = Result<PrecedentAnalysis, Box<Counterexample>>;

/// Whether the precedent of `outcome` is not refuted, and has no undecided difference.
pub fn is_decided(outcome: &PrecedentOutcome) -> bool {
    outcome
        .as_ref()
        .is_ok_and(|analysis| analysis.undecided_count == 0)
}

impl Workspace {
    /// Analyzes a precedent, and adds its lessons to a library: the personal one unless `into` names another.
    pub fn learn(
        &self,
        precedent: &Precedent,
        into: Option<&Path>,
        control: &JobControl,
    ) -> Result<(PrecedentAnalysis, Kept), Error> {
        self.learn_with(precedent, into, Reanalysis::Run, control)
    }

    /// Like [`Self::learn_all`] for one precedent, whose refutation is an error.
    pub fn learn_with(
        &self,
        precedent: &Precedent,
        into: Option<&Path>,
        reanalysis: Reanalysis,
        control: &JobControl,
    ) -> Result<(PrecedentAnalysis, Kept), Error> {
        let (mut outcomes, kept) =
            self.learn_all(std::slice::from_ref(precedent), into, reanalysis, control)?;
        let analysis = outcomes.remove(0).map_err(LearnError::NotEquivalent)?;
        Ok((analysis, kept))
    }

    /// Analyzes `precedents` in order, each with the rules learned from the earlier ones. The library changes only if
    /// [`is_decided`] holds for every outcome.
    pub fn learn_all(
        &self,
        precedents: &[Precedent],
        into: Option<&Path>,
        reanalysis: Reanalysis,
        control: &JobControl,
    ) -> Result<(Vec<PrecedentOutcome>, Kept), Error> {
        self.change_library(into, control, |learner| {
            let mut outcomes = Vec::new();
            let mut reanalyzed = Vec::new();
            for precedent in precedents {
                let analysis = match learner.analyze_precedent(precedent) {
                    Err(LearnError::NotEquivalent(counterexample)) => {
                        outcomes.push(Err(counterexample));
                        continue;
                    }
                    result => result?,
                };
                learner.add_rules(&analysis.learned_rules)?;
                if reanalysis == Reanalysis::Run && !analysis.learned_rules.is_empty() {
                    reanalyzed.extend(learner.reanalyze_rules()?);
                }
                outcomes.push(Ok(analysis));
            }

            if !outcomes.iter().all(is_decided) {
                learner.discard_changes();
                reanalyzed.clear();
            }
            Ok((outcomes, reanalyzed))
        })
    }

    /// Analyzes a precedent with the loaded rules, and keeps nothing.
    pub fn analyze(
        &self,
        precedent: &Precedent,
        control: &JobControl,
    ) -> Result<PrecedentAnalysis, Error> {
        let libraries = self
            .setup
            .load(&[])?
            .into_iter()
            .map(|(library, _)| library)
            .chain([Library::new("new")]);
        Ok(
            Learner::new(libraries.collect(), self.cell_table()?, control)?
                .analyze_precedent(precedent)?,
        )
    }

    /// Adds lessons from [`Self::analyze`] to a library, and re-analyzes it. With none, it only re-analyzes.
    pub fn keep(
        &self,
        lessons: &[LearnedRule],
        into: Option<&Path>,
        control: &JobControl,
    ) -> Result<Kept, Error> {
        let change = |learner: &mut Learner| {
            learner.add_rules(lessons)?;
            Ok(((), learner.reanalyze_rules()?))
        };
        self.change_library(into, control, change)
            .map(|((), kept)| kept)
    }

    fn change_library<T>(
        &self,
        into: Option<&Path>,
        control: &JobControl,
        change: impl FnOnce(&mut Learner) -> Result<(T, Vec<LearnedRule>), LearnError>,
    ) -> Result<(T, Kept), Error> {
        // Under the lock the library is read afresh, so that another learner's rules are neither lost nor repeated.
        let file = self.library_file(into)?;
        let others = self
            .setup
            .load(&[file.path()])?
            .into_iter()
            .map(|(library, _)| library);
        let mut libraries: Vec<Library> = others.chain([file.load()?]).collect();
        super::libraries::name_apart(&mut libraries);
        let mut learner = Learner::new(libraries, self.cell_table()?, control)?;
        let (result, reanalyzed) = change(&mut learner)?;
        let changes = learner.into_changes();
        file.add(&changes)?;
        Ok((
            result,
            Kept {
                library: file.path().into(),
                replaced: changes.replacements,
                reanalyzed,
            },
        ))
    }
}

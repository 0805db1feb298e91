//! Keeps macrorules in library files, and designs by analogy.

use std::path::{Path, PathBuf};

use compact_str::format_compact;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{Error, Workspace, read_text, save};
use crate::base::FileError;
use crate::base::JobControl;
use crate::base::Name;
use crate::ebl::Macrorule;
use crate::flow::{SynthesisContext, synthesize_with_precedent};
use crate::flow::{SynthesisParams, SynthesisResult};
use crate::formats::derivation::parse_derivation;
use crate::formats::ron;
use crate::ir::Circuit;
use crate::learning::{LearnedPlans, learn_from_derivation};
use crate::passes::datapath::DecisionGraph;
use crate::rules::Library;
use crate::verify::extract_logic;
use crate::verify::{Derivation, DerivationChecker, Stage};

/// What remembering added to a library.
#[derive(Clone, Debug, PartialEq)]
pub struct Remembered {
    pub library: PathBuf,
    pub added: Vec<Name>,
    pub is_capped: bool,
    /// In trying the plan at other sizes.
    pub candidates_costed: usize,
}

pub fn read_derivation(path: &Path) -> Result<Derivation, FileError> {
    parse_derivation(&read_text(path)?).map_err(|it| FileError {
        cause: format!("not a derivation ({})", it.cause),
        ..it.in_file(path)
    })
}

pub fn write_derivation(path: &Path, derivation: &Derivation) -> Result<(), FileError> {
    save(path, ron::print_compactly(derivation).as_bytes())
}

impl Workspace {
    /// Implements a specification as `precedent` was implemented, wherever its steps have an analog.
    pub fn implement_like(
        &self,
        specification: &Circuit,
        precedent: &Derivation,
        params: &SynthesisParams,
        control: &JobControl,
    ) -> Result<SynthesisResult, Error> {
        let check_word_level_stages = |prover| {
            let mut checker =
                DerivationChecker::new(precedent.start.clone(), prover, &control.to_abort_only());
            precedent
                .stages
                .iter()
                .take_while(|stage| {
                    matches!(
                        stage,
                        Stage::RemoveInitialValues(_) | Stage::Inline(_) | Stage::Rewrite(_)
                    )
                })
                .try_for_each(|stage| checker.check_stage(stage))
        };
        // A version 1 precedent may rely on a zero start. It only guides the search, whose steps are proved again.
        let zero_start_prover = self.grammar.prover().to_zero_start();
        check_word_level_stages(self.grammar.prover())
            .or_else(|_| check_word_level_stages(&zero_start_prover))
            .map_err(Error::Precedent)?;
        let (precedent, table) = (
            DecisionGraph::from_derivation(precedent),
            self.cell_table()?,
        );
        let outcome = synthesize_with_precedent(
            &*extract_logic(specification)?,
            Some(&precedent),
            SynthesisContext {
                grammar: &self.grammar,
                cell_table: table,
                params: *params,
                control,
            },
        )?;
        self.count_outcome(&outcome);
        Ok(outcome)
    }

    /// Keeps the macrorules of a design that was made with `params`.
    pub fn remember_design(
        &self,
        derivation: &Derivation,
        params: &SynthesisParams,
        into: Option<&Path>,
        control: &JobControl,
    ) -> Result<Remembered, Error> {
        if let Some(wiring) = derivation.get_transistor_stage() {
            return self.remember(
                &LearnedPlans::from_wiring(derivation.start.name(), wiring, &self.grammar)?,
                into,
            );
        }
        self.remember(
            &learn_from_derivation(
                derivation,
                &self.grammar,
                self.cell_table()?,
                params,
                control,
            ),
            into,
        )
    }

    /// Adds to a library what it lacks: to the personal one, unless `into` names another.
    pub fn remember(
        &self,
        memories: &LearnedPlans,
        into: Option<&Path>,
    ) -> Result<Remembered, Error> {
        let file = self.library_file(into)?;
        let library = file.load()?;
        let macrorules = self.new_to(&library, &memories.macrorules);
        let choices = memories
            .choices
            .iter()
            .filter_map(|choice| choice.subtract_known(&library.choices));
        file.change(|text| {
            ron::append(
                &ron::append(text, "macrorules", &macrorules)?,
                "choices",
                choices,
            )
        })?;
        self.create_records(file.path(), &macrorules);
        let added = macrorules.into_iter().map(|it| it.name).collect();
        let LearnedPlans {
            is_capped,
            candidates_costed,
            ..
        } = *memories;
        Ok(Remembered {
            library: file.path().into(),
            added,
            is_capped,
            candidates_costed,
        })
    }

    /// The macrorules that a library lacks, with names that nothing loaded has.
    fn new_to(&self, library: &Library, macrorules: &[Macrorule]) -> Vec<Macrorule> {
        let known: FxHashSet<_> = library
            .macrorules
            .iter()
            .map(Macrorule::get_content_key)
            .collect();
        let loaded = self
            .grammar
            .macrorule_store()
            .iter()
            .map(|it| &it.macrorule);
        let mut taken: FxHashSet<&Name> = library
            .macrorules
            .iter()
            .chain(loaded)
            .map(|it| &it.name)
            .collect();
        taken.extend(
            library
                .rules
                .iter()
                .map(|it| &it.name)
                .chain(self.grammar.iter_rules().map(|(_, it)| &it.name)),
        );
        let mut numbers = 1..;
        let named = |new: &Macrorule| {
            let name = numbers
                .by_ref()
                .map(|it| format_compact!("{}-{it}", new.source))
                .find(|it| !taken.contains(it));
            Macrorule {
                name: name.expect("numbers do not run out"),
                ..new.clone()
            }
        };
        macrorules
            .iter()
            .filter(|it| !known.contains(&it.get_content_key()))
            .unique_by(|it| it.get_content_key())
            .map(named)
            .collect()
    }

    /// The library that has a rule or a macrorule, or a macrorule that rests on this rule of a fact domain.
    pub fn library_of(&self, name: &str) -> Result<&Name, Error> {
        let experience = self.grammar.macrorule_store();
        let resting = || {
            experience
                .iter()
                .find(|it| it.macrorule.context.is_none() && it.iter_dependencies().contains(name))
        };
        match (
            self.rule(name),
            experience.find_by_name(name).or_else(resting),
        ) {
            (Err(_), Some(stored)) => Ok(&stored.library),
            (rule, _) => Ok(&rule?.1.library),
        }
    }
}

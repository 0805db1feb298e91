//! Loading, saving and locking: the jobs that both front ends run.

mod autosave;
mod comments;
mod digest;
mod document;
mod examples;
mod experience;
mod files;
mod focus;
mod initial_values;
mod instances;
mod learning;
mod libraries;
mod library_source;
mod lock;
mod offers;
mod outputs;
mod precedents;
mod problems;
mod rules;
mod settings;
mod setup;
mod shelf;
mod transistors;
mod usage;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use autosave::{Autosave, Recovered};
pub use document::{DesignFile, Document, SaveError, Source};
pub use examples::{EXAMPLES, write_examples};
pub use experience::{Remembered, read_derivation, write_derivation};
pub use files::{check_folder, home, read_text, save};
pub use learning::{Kept, PrecedentOutcome, Reanalysis, is_decided};
pub use libraries::LibraryFile;
pub use library_source::LibrarySource;
pub use offers::{Choice, HandStep, Offer, OfferError};
pub use outputs::RunFiles;
pub use precedents::PrecedentFiles;
pub use problems::{PROBLEMS, holds_problem, parse_problem, read_problem};
pub use settings::Settings;
pub use setup::{InitialValueChoice, Setup};
pub use shelf::Shelved;
pub use transistors::{check_format, for_viewing, write_bench};
pub use usage::{PruneParams, Pruned, Record, Usage};

use crate::base::FileError;
use crate::base::{JobControl, run_with_prefetch};
use crate::base::{Name, format_suggestion};
use crate::elaboration::{Design, has_large_value};
use crate::flow::{Effort, SynthesisContext, SynthesisError, SynthesisParams, SynthesisResult};
use crate::flow::{optimize_netlist, synthesize_circuit};
use crate::formats;
use crate::formats::{Context, Read, ReadOptions, SkippedOption, WriteOptions};
use crate::frontend::SourceSet;
use crate::ir::{CellExpansion, Circuit};
use crate::learning::LearnError;
use crate::passes::mapping::{CellTable, IncompleteLibraryError};
use crate::passes::recognition::{PROOF_SEARCH, recognize_blocks};
use crate::passes::recognition::{RecognitionResult, convert_adders_to_operators};
use crate::passes::transistor::TransistorError;
use crate::rules::{Grammar, GrammarError, Library};
use crate::technology::CellLibrary;
use crate::verify::extract_logic;
use crate::verify::{CheckError, ElectricalError};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Grammar(#[from] GrammarError),
    #[error(transparent)]
    Cells(#[from] IncompleteLibraryError),
    #[error(transparent)]
    Design(#[from] SynthesisError),
    #[error(transparent)]
    Learn(#[from] LearnError),
    #[error(transparent)]
    Transistors(#[from] TransistorError),
    #[error("the transistors are not sound: {0}")]
    Unsound(#[from] ElectricalError),
    #[error(
        "nothing is known of the transistors of other cells; leave them out, or make cells the target"
    )]
    CellsWithoutTransistors,
    #[error("the derivation to replay does not hold: {0}")]
    Precedent(CheckError),
    #[error("`{0}` is an output or a bus, so it cannot be the reset for the initial values")]
    InvalidResetPort(Name),
    #[error("there is no data folder for the personal library; set AKIN_HOME, or name a library")]
    NoHome,
    #[error("there is no rule `{name}`{}", format_suggestion(suggestion))]
    NoSuchRule {
        name: Name,
        suggestion: Option<Name>,
    },
    #[error(
        "`{0}` is a macrorule, which can only be listed, shown, retracted, restored and pruned"
    )]
    Macrorule(Name),
    #[error("`{0}` is a shipped rule, which cannot be changed; it can be retracted or copied")]
    Shipped(Name),
    #[error("the name `{0}` is taken")]
    NameTaken(Name),
}

/// How many gates a design file has at least, where its settings are so large that reading it would take long.
pub fn least_size(sources: &SourceSet, options: &ReadOptions) -> Option<u64> {
    let ReadOptions { top, settings, .. } = options;
    let path = sources.as_single_file()?;
    (top.is_none()
        && has_large_value(settings)
        && formats::Format::of(path) == Ok(formats::Format::Design))
    .then_some(())?;
    let design: Design = formats::ron::parse(&read_text(path).ok()?).ok()?;
    Grammar::from_default_libraries(PROOF_SEARCH)
        .catalog()
        .with_blocks(design.blocks)
        .estimate_min_size(&design.top, settings)
}

/// The loaded libraries and cells. It is a snapshot: open it again to see what has been learned since.
///
/// ```
/// use akin::workspace::{EXAMPLES, Setup, Workspace};
/// let workspace = Workspace::open(Setup::default()).unwrap();
/// let design = akin::formats::ron::parse(EXAMPLES[0].1).unwrap();
/// let circuit = workspace.context().catalog.elaborate_design(&design, &[]).unwrap();
/// let outcome = workspace.implement(&circuit, &Default::default(), &Default::default()).unwrap();
/// assert!(outcome.quality.area > 0.0);
/// ```
#[derive(Debug)]
pub struct Workspace {
    setup: Setup,
    /// The file of each library that has one.
    files: Vec<(Name, PathBuf)>,
    grammar: Grammar,
    context: Context,
    table: OnceLock<Result<CellTable, IncompleteLibraryError>>,
}

impl Workspace {
    pub fn open(setup: Setup) -> Result<Self, Error> {
        let (cells, libraries) = (setup.read_cells()?, setup.load(&[])?);
        Self::new(setup, cells, libraries)
    }

    fn new(
        setup: Setup,
        cells: Arc<CellLibrary>,
        libraries: Vec<(Library, Option<PathBuf>)>,
    ) -> Result<Self, Error> {
        let (libraries, paths): (Vec<Library>, Vec<_>) = libraries.into_iter().unzip();
        let files = libraries
            .iter()
            .zip(paths)
            .filter_map(|(library, path)| Some((library.name.clone(), path?)))
            .collect();
        let grammar = Grammar::new(libraries, &cells, PROOF_SEARCH)?;
        Ok(Self {
            context: Context {
                catalog: grammar.catalog().clone(),
                cells,
            },
            setup,
            files,
            grammar,
            table: OnceLock::new(),
        })
    }

    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    pub fn grammar(&self) -> &Grammar {
        &self.grammar
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub fn cell_table(&self) -> Result<&CellTable, IncompleteLibraryError> {
        self.table
            .get_or_init(|| CellTable::new(self.context.cells.clone()))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// Reads the circuit in a file, a directory or a `.f` list.
    pub fn read(&self, path: &Path, options: &ReadOptions) -> Result<Read, FileError> {
        self.expand_instances(
            crate::frontend::read(path, &self.context, options)?,
            path,
            CellExpansion::Replaceable,
        )
    }

    pub fn read_sources(
        &self,
        sources: &SourceSet,
        options: &ReadOptions,
    ) -> Result<Read, FileError> {
        self.expand_instances(
            self.read_with_instances(sources, options)?,
            sources.path(),
            CellExpansion::Replaceable,
        )
    }

    /// Reads two circuits that are to be compared. Each gets the settings and the top module that it declares. An entry
    /// of `options` that neither declares is an error. Declared buses are renumbered to pair by significance.
    pub fn read_both(
        &self,
        sources: [&SourceSet; 2],
        options: &ReadOptions,
    ) -> Result<[Read; 2], FileError> {
        let (first, first_skipped) =
            crate::frontend::read_with_declared_options(sources[0], &self.context, options)?;
        let (mut second, second_skipped) =
            crate::frontend::read_with_declared_options(sources[1], &self.context, options)?;
        for SkippedOption { option, error } in first_skipped {
            if let Some(skipped) = second_skipped
                .iter()
                .find(|skipped| skipped.option == option)
            {
                let cause = format!(
                    "{}\n{}",
                    error.cause,
                    skipped.error.clone().in_file(sources[1].path())
                );
                return Err(FileError {
                    cause,
                    ..error.in_file(sources[0].path())
                });
            }
        }
        if sources[0].get_format()?.declares_buses() && sources[1].get_format()?.declares_buses() {
            second.circuit = second.circuit.with_port_ranges_of(&first.circuit);
        }
        let mut first =
            self.expand_instances(first, sources[0].path(), CellExpansion::Replaceable)?;
        let mut second =
            self.expand_instances(second, sources[1].path(), CellExpansion::Replaceable)?;
        formats::clock::adopt_clock_of(&mut first.circuit, &second.circuit);
        formats::clock::adopt_clock_of(&mut second.circuit, &first.circuit);
        Ok([first, second])
    }

    /// Writes a circuit in the format that the path names, whole or not at all. Returns notes for the user.
    pub fn write(
        &self,
        circuit: &Circuit,
        path: &Path,
        options: &WriteOptions,
    ) -> Result<Vec<String>, FileError> {
        let written = self.written(circuit, path, options)?;
        save(path, &written.bytes).map(|()| written.notes)
    }

    pub fn explain(
        &self,
        netlist: &Circuit,
        control: &JobControl,
    ) -> Result<RecognitionResult, Error> {
        Ok(recognize_blocks(
            &*extract_logic(netlist)?,
            &self.grammar,
            control,
        ))
    }

    /// Writes the blocks of an explanation: as block types in a design, and with operators in any other language.
    pub fn write_blocks(
        &self,
        explanation: &RecognitionResult,
        path: &Path,
    ) -> Result<Vec<String>, FileError> {
        let circuit = explanation.to_circuit();
        let circuit = if formats::Format::of(path)? == formats::Format::Design {
            circuit
        } else {
            convert_adders_to_operators(&circuit, &self.grammar)
        };
        self.write(&circuit, path, &WriteOptions::default())
    }

    pub fn implement(
        &self,
        specification: &Circuit,
        params: &SynthesisParams,
        control: &JobControl,
    ) -> Result<SynthesisResult, Error> {
        let logic = extract_logic(specification)?;
        self.run(params, |table| {
            synthesize_circuit(
                &logic,
                SynthesisContext {
                    grammar: &self.grammar,
                    cell_table: table,
                    params: *params,
                    control,
                },
            )
        })
    }

    pub fn optimize(
        &self,
        netlist: &Circuit,
        params: &SynthesisParams,
        control: &JobControl,
    ) -> Result<SynthesisResult, Error> {
        let logic = extract_logic(netlist)?;
        self.run(params, |table| {
            optimize_netlist(
                &logic,
                SynthesisContext {
                    grammar: &self.grammar,
                    cell_table: table,
                    params: *params,
                    control,
                },
            )
        })
    }

    fn run(
        &self,
        params: &SynthesisParams,
        job: impl FnOnce(&CellTable) -> Result<SynthesisResult, SynthesisError>,
    ) -> Result<SynthesisResult, Error> {
        let (table, index) = (self.cell_table()?, || {
            _ = (params.effort > Effort::Low).then(|| self.grammar.function_index())
        });
        Ok(run_with_prefetch(index, || job(table))
            .inspect(|outcome| self.count_outcome(outcome))?)
    }

    /// The library that `into` names, or else the personal one.
    pub fn library_file(&self, into: Option<&Path>) -> Result<LibraryFile, Error> {
        let path = into
            .map(Path::to_path_buf)
            .or_else(|| self.setup.personal_library())
            .ok_or(Error::NoHome)?;
        Ok(LibraryFile::lock(&path)?)
    }
}

//! One open document: its history, where the user is in it, and what has been worked out about it.

use std::path::PathBuf;
use std::sync::Arc;

use num_bigint::BigUint;

use super::canvas::{Camera, Canvas};
use super::implement::Made;
use crate::base::Name;
use crate::elaboration::{BlockCatalog, Repetition};
use crate::ir::Circuit;
use crate::schematic::{
    Analysis, Form, History, MAX_DRAWN_BLOCKS, NetIndex, PartId, Problem, Project, Scene,
    Selection, Sheet, Site, Stock, stock,
};
use crate::simulation::SimulationTrace;
use crate::timing::QualityOfResults;
use crate::verify::RuleInstance;
use crate::verify::{Verdict, Verified};
use crate::workspace::{DesignFile, Document, HandStep, Source, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TabId(pub(super) u64);

/// Tells states of a document apart. The one that it was opened in is the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Revision(pub(super) u64);

#[derive(Clone)]
pub struct Version {
    pub project: Project,
    pub revision: Revision,
    /// The last revision that changed more than the drawing.
    pub logic: Revision,
    /// The refinements by hand that led here.
    pub refinements: Vec<Arc<RuleInstance>>,
}

/// One step of the breadcrumbs.
#[derive(Clone, Default)]
pub struct Level {
    pub site: Site,
    /// A library's block, to look at but not to change.
    pub foreign: Option<Project>,
    /// Where the view was when the next level was entered.
    pub camera: Option<Camera>,
}

/// A sheet with all that is needed to show it.
pub struct View {
    pub sheet: Arc<Sheet>,
    pub catalog: Arc<BlockCatalog>,
    pub analysis: Analysis,
    pub scene: Scene,
    pub stock: Vec<Stock>,
}

/// What a result or a check says, above the canvas.
pub enum Banner {
    Result {
        proof: Verified<()>,
        score: QualityOfResults,
        steps: usize,
        /// The delay limit, if it was not met.
        missed: Option<f64>,
        of: TabId,
        logic: Revision,
    },
    /// What the drawn step of a derivation did.
    Step(String),
    Check {
        /// Whether the design has uninitialized registers, so that a proof shows refinement and not equivalence.
        is_refinement: bool,
        against: PathBuf,
        verdict: Verdict,
        logic: Revision,
    },
}

#[derive(Default)]
pub struct Simulation {
    pub trace: Option<SimulationTrace>,
    /// The inputs to set in each cycle once there is a circuit to run. The last cycle is the present one.
    pub stimulus: Stimulus,
}

/// For each cycle, the inputs that are set in it.
pub type Stimulus = Vec<Vec<(Name, BigUint)>>;

/// The logic and the place that a circuit was elaborated from.
pub type BuildKey = (Revision, Vec<Site>);

pub struct Tab {
    pub(super) id: TabId,
    pub(super) name: String,
    pub(super) history: History<Version>,
    pub(super) file: Option<DesignFile>,
    /// The files that its circuit was imported or implemented from, which no output may replace.
    pub(super) input_files: Vec<PathBuf>,
    /// The revision that closing would not lose, if any.
    pub(super) saved: Option<Revision>,
    pub(super) autosaved: Option<Revision>,
    pub(super) source: Option<Source>,
    pub(super) is_exact: bool,
    /// For a circuit that is drawn closed.
    pub(super) index: Option<Arc<NetIndex>>,
    pub(super) levels: Vec<Level>,
    pub(super) view: Arc<View>,
    /// Whether a job is making the next view. Edits wait for it.
    pub(super) is_busy: bool,
    pub(super) selection: Selection,
    pub(super) canvas: Canvas,
    pub(super) build_key: Option<BuildKey>,
    /// What only elaboration found wrong.
    pub(super) late_problem: Option<Problem>,
    pub(super) simulation: Option<Simulation>,
    pub(super) banner: Option<Banner>,
    /// How a result was made.
    pub(super) plan: Option<Arc<super::plans::DesignPlan>>,
    pub(super) made: Option<Made>,
    /// Every step that was taken by hand, undone or not.
    pub(super) hand_steps: Vec<HandStep>,
}

impl View {
    pub fn new(project: &Project, site: &Site, libraries: &Arc<BlockCatalog>) -> Self {
        let ((analysis, scene), catalog) =
            (project.draw(site, libraries), project.signatures(libraries));
        let stock = stock(&catalog, |name| project.block(name).is_some());
        Self {
            sheet: project
                .sheet(site.sheet)
                .expect("sites are kept valid")
                .clone(),
            catalog,
            analysis,
            scene,
            stock,
        }
    }
}

impl Tab {
    /// Draws the document, which takes a while if it is large. The app gives the tab its id.
    pub(super) fn new(name: String, document: Document, libraries: &Arc<BlockCatalog>) -> Self {
        let Document {
            project,
            file,
            imported_files,
            source,
            is_exact,
            ..
        } = document;
        let closed = source
            .as_ref()
            .map(|it| it.circuit.clone())
            .filter(|circuit| circuit.block_count() > MAX_DRAWN_BLOCKS);
        Self {
            id: TabId(0),
            name,
            view: Arc::new(View::new(&project, &Site::default(), libraries)),
            history: History::new(Version {
                project,
                revision: Revision::default(),
                logic: Revision::default(),
                refinements: Vec::new(),
            }),
            file,
            input_files: imported_files,
            saved: Some(Revision::default()),
            autosaved: None,
            index: closed.map(|circuit| Arc::new(NetIndex::new(circuit))),
            source,
            is_exact,
            levels: vec![Level::default()],
            is_busy: false,
            selection: Selection::default(),
            canvas: Canvas::default(),
            build_key: None,
            late_problem: None,
            simulation: None,
            banner: None,
            plan: None,
            made: None,
            hand_steps: Vec::new(),
        }
    }

    pub fn title(&self) -> String {
        let file_name = self.file.as_ref().and_then(|file| file.path.file_name());
        file_name.map_or_else(|| self.name.clone(), |name| name.to_string_lossy().into())
    }

    /// Its input files, and the design file that it is saved to.
    pub(super) fn list_files(&self) -> Vec<PathBuf> {
        let design_path = self.file.as_ref().map(|file| file.path.clone());
        self.input_files
            .iter()
            .cloned()
            .chain(design_path)
            .collect()
    }

    pub fn project(&self) -> &Project {
        &self.history.current().project
    }

    /// The sheet on the canvas.
    pub fn sheet(&self) -> &Sheet {
        &self.view.sheet
    }

    pub fn scene(&self) -> &Scene {
        &self.view.scene
    }

    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    pub fn problems(&self) -> impl Iterator<Item = &Problem> + Clone {
        self.view.analysis.problems.iter().chain(&self.late_problem)
    }

    pub fn trace(&self) -> Option<&SimulationTrace> {
        self.simulation.as_ref()?.trace.as_ref()
    }

    pub fn is_modified(&self) -> bool {
        self.saved != Some(self.history.current().revision)
    }

    pub(super) fn level(&self) -> &Level {
        self.levels.last().expect("the top is always there")
    }

    /// The project and the site of the sheet on the canvas.
    pub(super) fn place(&self) -> (Project, Site) {
        (
            self.level()
                .foreign
                .as_ref()
                .unwrap_or(self.project())
                .clone(),
            self.level().site.clone(),
        )
    }

    pub(super) fn has_inside(&self, id: PartId) -> bool {
        let (Form::Block(block), catalog) = (&self.sheet()[id].form, &self.view.catalog) else {
            return false;
        };
        !catalog.is_primitive(&block.name) && !catalog.is_cell(&block.name)
    }

    /// Why the sheet cannot be edited, if it cannot.
    pub(super) fn lock(&self) -> Option<&'static str> {
        match self {
            _ if self.index.is_some() => {
                Some("This circuit is too large to draw whole. Find a net to open its cone.")
            }
            _ if !self.is_exact => {
                Some("Read-only: this circuit has blocks that a design file cannot express.")
            }
            _ if self.level().foreign.is_some() => {
                Some("Read-only: this block belongs to a library.")
            }
            _ => None,
        }
    }

    /// The circuit that the tab was made from, while its logic is as it was.
    pub(super) fn unchanged_source(&self) -> Option<Source> {
        self.source
            .clone()
            .filter(|_| self.history.current().logic == Revision::default())
    }

    /// How the circuit that the tab was made from is drawn. A design has the repetition that it was written with.
    pub(super) fn repetition(&self) -> Repetition {
        self.unchanged_source()
            .map(|source| source.repetition)
            .unwrap_or_default()
    }

    /// The workspace whose cells the tab's circuit has. A result may be in other cells than the window's own.
    pub(super) fn select_workspace(&self, window_workspace: Arc<Workspace>) -> Arc<Workspace> {
        self.made()
            .map_or(window_workspace, |made| made.run.subject.workspace.clone())
    }

    /// Like [`Self::specification`], but the sequential cells of a result are registers.
    pub(super) fn prepare_behavior(
        &self,
        libraries: &Arc<BlockCatalog>,
    ) -> impl FnOnce() -> Result<Arc<Circuit>, String> + use<> {
        let (run, specification) = (self.result().cloned(), self.specification(libraries));
        move || match run.filter(|run| run.outcome.netlist.is_some()) {
            Some(run) => Ok(Arc::new(Circuit::clone(&run.outcome.circuit))),
            None => specification(),
        }
    }

    /// The recipe for the whole design's circuit, to run on another thread.
    pub(super) fn specification(
        &self,
        libraries: &Arc<BlockCatalog>,
    ) -> impl FnOnce() -> Result<Arc<Circuit>, String> + use<> {
        let (source, project, libraries) = (
            self.unchanged_source(),
            self.project().clone(),
            libraries.clone(),
        );
        move || {
            source.map_or_else(
                || {
                    project
                        .circuit(&Site::default(), &libraries)
                        .map(Arc::new)
                        .map_err(|it| it.to_string())
                },
                |source| Ok(source.circuit),
            )
        }
    }
}

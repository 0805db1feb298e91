//! Runs one design with only as much of the libraries as it can use, so that experience does not slow it down.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::digest::Digest;
use super::{Error, Setup, Workspace, libraries};
use crate::base::run_with_prefetch;
use crate::formats::{Read, ReadOptions};
use crate::frontend::SourceSet;
use crate::ir::Circuit;
use crate::passes::mapping::CellTable;
use crate::rules::{LoadTriggers, RequiredFeature};
use crate::technology::CellLibrary;

/// Most designs wake all that they need at once. One that keeps waking more gets the whole libraries.
const MAX_ATTEMPTS: usize = 7;
/// A false start would be much of a small design's time, so its traits are noted before the job begins.
const MAX_PREVIEWED_BLOCKS: usize = 1_000;

impl Workspace {
    /// Reads a circuit and runs a job of the design engine on it. The job is started again if it wakes more rules.
    /// The workspace that comes back lacks the entries that slept.
    pub fn run_on<T>(
        setup: Setup,
        (sources, options): (&SourceSet, &ReadOptions),
        job: impl Fn(&Self, &Circuit) -> Result<T, Error>,
    ) -> Result<(Self, Read, T), Error> {
        if let Some(done) = Self::run_lightly(&setup, (sources, options), &job) {
            return done;
        }
        let workspace = Self::open(setup)?;
        let read = workspace.read_with_instances(sources, options)?;
        job(&workspace, &read.circuit).map(|result| (workspace, read, result))
    }

    /// `None` if it takes the whole libraries to tell, as when the circuit names a block type that sleeps.
    fn run_lightly<T>(
        setup: &Setup,
        (sources, options): (&SourceSet, &ReadOptions),
        job: impl Fn(&Self, &Circuit) -> Result<T, Error>,
    ) -> Option<Result<(Self, Read, T), Error>> {
        let (mut digests, cells) = (FxHashMap::default(), setup.read_cells().ok()?);
        let (table, load) = (OnceLock::new(), || {
            Self::awake(setup, cells.clone(), &mut digests, FxHashSet::default())
        });
        let loaded =
            run_with_prefetch(|| _ = table.set(CellTable::new(cells.clone())), load).ok()?;
        let mut workspace = Self { table, ..loaded };
        let read = match workspace.read_with_instances(sources, options) {
            Ok(read) => read,
            Err(error) => {
                return (!workspace.grammar.load_triggers().has_lazy_entries())
                    .then(|| Err(error.into()));
            }
        };
        for attempt in 0..MAX_ATTEMPTS {
            let watch = workspace.grammar.load_triggers();
            let wakes_at_once = attempt == 0
                && read.circuit.block_count() <= MAX_PREVIEWED_BLOCKS
                && watch.record_circuit_features(&read.circuit, &workspace.grammar);
            let result = (!wakes_at_once).then(|| job(&workspace, &read.circuit));
            if let Some(result) = result.filter(|_| !watch.has_pending_loads()) {
                return Some(result.map(|result| (workspace, read, result)));
            }
            let woken =
                Self::awake(setup, cells.clone(), &mut digests, watch.seen_features()).ok()?;
            workspace = Self {
                table: workspace.table,
                ..woken
            };
        }
        None
    }

    fn awake(
        setup: &Setup,
        cells: Arc<CellLibrary>,
        digests: &mut FxHashMap<PathBuf, Option<Digest>>,
        seen: FxHashSet<RequiredFeature>,
    ) -> Result<Self, Error> {
        let libraries = setup.load_switched(&setup.switches(), &[], |path| {
            let digest = digests
                .entry(path.into())
                .or_insert_with(|| Digest::open(path, setup.home.as_deref()?));
            digest
                .as_mut()
                .and_then(|it| it.awake(&seen))
                .map_or_else(|| libraries::load(path), Ok)
        })?;
        let mut workspace = Self::new(setup.clone(), cells, libraries)?;
        let rosters = digests
            .values()
            .flatten()
            .map(|digest| digest.roster.clone())
            .collect();
        workspace
            .grammar
            .set_load_triggers(LoadTriggers::new(seen, rosters));
        Ok(workspace)
    }
}

//! Copies of unsaved work, kept apart from the user's files so that they outlive a crash.
//!
//! Each running window has a folder, and holds a lock in it. A folder whose lock is free was left by one that died.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{DesignFile, read_text, save};
use crate::base::FileError;
use crate::elaboration::Design;
use crate::formats::ron;
use crate::schematic::Project;

const LOCK: &str = "lock";

/// Writes on a thread of its own, in the order asked. Dropping it waits for the last write.
pub struct Autosave {
    folder: PathBuf,
    orders: Option<Sender<Order>>,
    writer: Option<JoinHandle<()>>,
    errors: Receiver<FileError>,
}

enum Order {
    Keep {
        slot: u64,
        project: Project,
        file: Option<DesignFile>,
        replaces: Option<PathBuf>,
    },
    Forget {
        slot: u64,
    },
}

/// Work that a window left unsaved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recovered {
    pub file: Option<DesignFile>,
    pub design: Design,
    /// Where the copy is.
    #[serde(skip)]
    pub copy: PathBuf,
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .sorted()
        .collect()
}

/// Removes a window's folder if only its lock is left.
fn tidy(folder: &Path) {
    if entries(folder) == [folder.join(LOCK)] {
        _ = fs::remove_dir_all(folder);
    }
}

impl Autosave {
    pub fn start(home: &Path) -> io::Result<Self> {
        let root = home.join("autosave");
        fs::create_dir_all(&root)?;
        let folder = tempfile::Builder::new()
            .prefix("window-")
            .tempdir_in(root)?
            .keep();
        let lock = File::create(folder.join(LOCK))?;
        lock.lock()?;
        let ((orders, inbox), (failures, errors), own) = (channel(), channel(), folder.clone());
        let writer = std::thread::spawn(move || {
            inbox
                .into_iter()
                .filter_map(|order: Order| order.carry_out(&own).err())
                .for_each(|it| _ = failures.send(it));
            drop(lock);
        });
        Ok(Self {
            folder,
            orders: Some(orders),
            writer: Some(writer),
            errors,
        })
    }

    /// Keeps a copy in a numbered slot. Once it is written, the recovered copy that it `replaces` is removed.
    pub fn keep(
        &self,
        slot: u64,
        project: Project,
        file: Option<DesignFile>,
        replaces: Option<PathBuf>,
    ) {
        self.order(Order::Keep {
            slot,
            project,
            file,
            replaces,
        });
    }

    pub fn forget(&self, slot: u64) {
        self.order(Order::Forget { slot });
    }

    fn order(&self, order: Order) {
        _ = self.orders.as_ref().map(|orders| orders.send(order));
    }

    /// A write that has failed since the last call.
    pub fn error(&self) -> Option<FileError> {
        self.errors.try_recv().ok()
    }

    /// What windows that are no longer running have left.
    pub fn recover(home: &Path) -> Vec<Recovered> {
        let is_abandoned = |folder: &PathBuf| {
            File::open(folder.join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok())
        };
        let folders = entries(&home.join("autosave"))
            .into_iter()
            .filter(is_abandoned)
            .inspect(|folder| tidy(folder));
        let copies = folders
            .flat_map(|folder| entries(&folder))
            .filter(|path| path.extension().is_some_and(|it| it == "ron"));
        copies
            .filter_map(|copy| {
                Some(Recovered {
                    copy: copy.clone(),
                    ..ron::parse(&read_text(&copy).ok()?).ok()?
                })
            })
            .collect()
    }
}

impl Order {
    fn carry_out(self, folder: &Path) -> Result<(), FileError> {
        let (Self::Keep { slot, .. } | Self::Forget { slot }) = self;
        let copy = folder.join(format!("{slot}.ron"));
        let outdated = match self {
            Self::Forget { .. } => Some(copy),
            Self::Keep {
                project,
                file,
                replaces,
                ..
            } => {
                let file = file.filter(|file| file.path.to_str().is_some());
                let work = Recovered {
                    file,
                    design: project.design(),
                    copy,
                };
                save(&work.copy, ron::print(&work).as_bytes()).map(|()| replaces)?
            }
        };
        _ = outdated.map(fs::remove_file);
        Ok(())
    }
}

impl Recovered {
    pub fn discard(self) -> Result<(), FileError> {
        fs::remove_file(&self.copy).map_err(|error| FileError::new(&self.copy, error))
    }
}

impl Drop for Autosave {
    fn drop(&mut self) {
        self.orders = None;
        _ = self.writer.take().map(JoinHandle::join);
        tidy(&self.folder);
    }
}

//! Lets one process at a time change a file. The lock is on a file of its own, since saving replaces the other.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::files::resolved;

pub(super) struct Lock {
    path: PathBuf,
    _file: File,
}

/// The path of the lock file for `guarded`.
pub(super) fn get_lock_path(guarded: &Path) -> PathBuf {
    resolved(guarded).with_added_extension("lock")
}

impl Lock {
    /// Waits for its turn.
    pub fn beside(guarded: &Path) -> io::Result<Self> {
        let path = get_lock_path(guarded);
        path.parent()
            .into_iter()
            .try_for_each(std::fs::create_dir_all)?;
        loop {
            let file = File::options().create(true).append(true).open(&path)?;
            file.lock()?;
            // The last holder may have removed the file that this one waited on.
            #[cfg(unix)]
            {
                use std::os::unix::fs::MetadataExt;
                if path.metadata().ok().map(|named| named.ino()) != Some(file.metadata()?.ino()) {
                    continue;
                }
            }
            return Ok(Self { path, _file: file });
        }
    }
}

impl Drop for Lock {
    /// Elsewhere the next holder could not tell that its file is gone, so it stays.
    fn drop(&mut self) {
        if cfg!(unix) {
            _ = std::fs::remove_file(&self.path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn holders_take_turns_and_leave_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("count");
        std::fs::write(&path, "").unwrap();
        let add_marks = || {
            for _ in 0..100 {
                let _lock = Lock::beside(&path).unwrap();
                std::fs::write(&path, std::fs::read_to_string(&path).unwrap() + "x").unwrap();
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(add_marks)));
        assert_eq!(std::fs::read(&path).unwrap().len(), 400);
        assert!(!cfg!(unix) || folder.path().read_dir().unwrap().count() == 1);
    }
}

//! Runs the external programs that front ends hand sources over to, such as Yosys and GHDL.
//!
//! A child process never outlives its job: it ends with the time limit, with cancellation and with a signal to Akin.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::process_control::{SignalGuard, configure_child, is_crash, kill_process_group};
use crate::base::JobControl;

const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// The time limit ends a program no earlier than this, so that `--time-limit 0` still reads a small source.
const MIN_RUN_TIME: Duration = Duration::from_millis(700);
/// What the runtimes of C++ and Ada print when an allocation fails.
const OUT_OF_MEMORY_MESSAGES: [&str; 3] = ["bad_alloc", "heap exhausted", "annot allocate memory"];

/// An installed executable.
#[derive(Clone, Debug)]
pub(super) struct Program {
    /// The name for messages.
    title: &'static str,
    path: PathBuf,
}

/// The runs of one [`Program`] for one source set, with a temporary directory for their files.
///
/// While a session exists, a termination signal takes effect only after the child and the directory are removed.
pub(super) struct ProgramSession {
    program: Program,
    control: JobControl,
    // Fields are dropped in order, and dropping `signals` may end the process.
    directory: TempDir,
    signals: SignalGuard,
}

/// The result of a program that ended by itself, whether or not it succeeded.
pub(super) struct ProgramOutput {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// A failure that says nothing about the source. The caller must not retry or fall back to another program.
#[derive(Debug, thiserror::Error)]
pub(super) enum ProgramError {
    #[error("cannot run {0}: {1}")]
    Io(&'static str, io::Error),
    #[error("{0} was interrupted while it read the sources")]
    Interrupted(&'static str),
    #[error("the time limit passed while {0} read the sources")]
    Timeout(&'static str),
    #[error("{0} ran out of memory: the design is too large")]
    OutOfMemory(&'static str),
}

impl Program {
    /// Finds the executable that the environment `variable` names or, if that is unset, `default_name` on the `PATH`.
    pub fn find(title: &'static str, variable: &str, default_name: &str) -> Option<Self> {
        let name = std::env::var_os(variable).filter(|name| !name.is_empty());
        let name = PathBuf::from(name.unwrap_or(default_name.into()));
        let path = if name.components().count() > 1 {
            Some(name).filter(|path| is_executable(path))
        } else {
            let file_name = name.with_added_extension(std::env::consts::EXE_EXTENSION);
            std::env::split_paths(&std::env::var_os("PATH")?)
                .map(|directory| directory.join(&file_name))
                .find(|path| is_executable(path))
        };
        let path = std::path::absolute(path?).ok()?;
        Some(Self { title, path })
    }

    pub fn start_session(self, control: &JobControl) -> Result<ProgramSession, ProgramError> {
        let signals = SignalGuard::install();
        let directory = tempfile::Builder::new()
            .prefix("akin-")
            .tempdir()
            .map_err(|error| ProgramError::Io(self.title, error))?;
        Ok(ProgramSession {
            program: self,
            control: control.clone(),
            directory,
            signals,
        })
    }
}

impl ProgramSession {
    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    /// Writes a file into the session's directory, and returns its path.
    pub fn write_file(&self, name: &str, contents: &[u8]) -> Result<PathBuf, ProgramError> {
        let path = self.directory().join(name);
        std::fs::write(&path, contents).map_err(|error| self.wrap_error(error))?;
        Ok(path)
    }

    /// Runs the program to its end. `configure` sets the arguments and, if necessary, the working directory.
    pub fn run(&self, configure: impl FnOnce(&mut Command)) -> Result<ProgramOutput, ProgramError> {
        let title = self.program.title;
        let mut command = Command::new(&self.program.path);
        configure(&mut command);
        let (mut child, streams) = spawn_child(command).map_err(|error| self.wrap_error(error))?;

        let status = self.wait_for_exit(&mut child).inspect_err(|_| {
            kill_process_group(&mut child);
            _ = child.wait();
        })?;
        if status.code().is_none() && !is_crash(status) {
            return Err(ProgramError::Interrupted(title));
        }

        let [stdout, stderr] = streams.map(read_from_start);
        let stdout = stdout.map_err(|error| self.wrap_error(error))?;
        let stderr = stderr.map_err(|error| self.wrap_error(error))?;
        let stderr = String::from_utf8_lossy(&stderr).into_owned();
        let is_out_of_memory = OUT_OF_MEMORY_MESSAGES
            .iter()
            .any(|message| stderr.contains(message));
        if !status.success() && is_out_of_memory {
            return Err(ProgramError::OutOfMemory(title));
        }
        Ok(ProgramOutput {
            status,
            stdout,
            stderr,
        })
    }

    fn wait_for_exit(&self, child: &mut Child) -> Result<ExitStatus, ProgramError> {
        let start = Instant::now();
        loop {
            let is_cancelled = self.control.is_cancelled() || self.control.is_aborted();
            if is_cancelled || self.signals.has_pending_signal() {
                return Err(ProgramError::Interrupted(self.program.title));
            }
            if let Some(status) = child.try_wait().map_err(|error| self.wrap_error(error))? {
                return Ok(status);
            }
            if self.control.should_stop() && start.elapsed() >= MIN_RUN_TIME {
                return Err(ProgramError::Timeout(self.program.title));
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }

    fn wrap_error(&self, error: io::Error) -> ProgramError {
        ProgramError::Io(self.program.title, error)
    }
}

/// Starts `command`, and returns the child with the files of its standard output and standard error. Unlike pipes,
/// files need no reader while the child runs.
fn spawn_child(mut command: Command) -> io::Result<(Child, [File; 2])> {
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    command.stdin(Stdio::null());
    command.stdout(stdout.try_clone()?);
    command.stderr(stderr.try_clone()?);
    configure_child(&mut command);
    Ok((command.spawn()?, [stdout, stderr]))
}

fn read_from_start(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn is_executable(path: &Path) -> bool {
    let Ok(metadata) = path.metadata() else {
        return false;
    };
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 == 0 {
        return false;
    }
    metadata.is_file()
}

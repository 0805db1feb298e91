//! Shows what a long job is doing, on a terminal only.

use std::io::{IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::base::JobControl;

const INTERVAL: Duration = Duration::from_millis(250);
const CLEAR_LINE: &str = "\r\x1b[K";
const BAR_LENGTH: usize = 20;

pub(super) fn shown<T>(control: &JobControl, job: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal()
        || std::env::var_os("TERM").is_some_and(|kind| kind == "dumb")
    {
        return job();
    }
    let (running, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while finished.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let progress = control.get_progress();
                let bar = "=".repeat((progress.fraction.min(1.0) * BAR_LENGTH as f32) as usize);
                _ = write!(
                    std::io::stderr(),
                    "{CLEAR_LINE}[{bar:BAR_LENGTH$}] {}",
                    progress.activity
                );
            }
            _ = write!(std::io::stderr(), "{CLEAR_LINE}");
        });
        let _running = running;
        job()
    })
}

//! Work that runs off the UI thread, on a snapshot, and comes back as a change to the app.

use std::thread::JoinHandle;

use super::App;
use crate::base::{JobControl, STACK_BYTES};

/// What to do with a job's result. An error is shown to the user.
pub type Finish = Box<dyn FnOnce(&mut App) -> Result<(), String> + Send>;

#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// Keeps the window up to date, and is not shown.
    Quiet,
    Shown,
    /// Shown with a button that stops it and drops its result.
    Cancellable,
    /// Shown with a button that makes it finish early, with what it has so far.
    Stoppable,
}

pub struct Job {
    pub label: &'static str,
    pub manner: Manner,
    pub control: JobControl,
    thread: std::io::Result<JoinHandle<Finish>>,
}

impl Job {
    /// The first call on a stoppable job lets it finish with what it has. Any other call aborts the job.
    pub fn request_stop(&self) {
        if self.manner == Manner::Stoppable && !self.control.is_cancelled() {
            self.control.request_cancellation();
        } else {
            self.control.request_abort();
        }
    }
}

#[derive(Default)]
pub struct Jobs(pub Vec<Job>);

impl Jobs {
    /// Runs `work` on a thread, and then `finish` on the app with what it gave.
    pub fn spawn<T: Send + 'static>(
        &mut self,
        (label, manner): (&'static str, Manner),
        work: impl FnOnce(&JobControl) -> T + Send + 'static,
        finish: impl FnOnce(&mut App, T) -> Result<(), String> + Send + 'static,
    ) {
        let control = JobControl::default();
        let own = control.clone();
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(move || {
                let result = work(&own);
                Box::new(move |app: &mut App| finish(app, result)) as Finish
            });
        self.0.push(Job {
            label,
            manner,
            control,
            thread,
        });
    }

    /// Freeing a large circuit or library takes a while too.
    pub fn discard(&mut self, value: impl Send + 'static) {
        self.spawn(("Closing", Manner::Quiet), |_| drop(value), |_, ()| Ok(()));
    }

    pub fn is_running(&self, label: &str) -> bool {
        self.0
            .iter()
            .any(|job| job.label == label && !job.control.should_stop())
    }

    pub fn cancel(&self, label: &str) {
        self.0
            .iter()
            .filter(|job| job.label == label)
            .for_each(|job| job.control.request_abort());
    }

    pub fn take_finished(&mut self) -> Vec<Finish> {
        let finished = self.0.extract_if(.., |job| {
            job.thread.as_ref().map_or(true, JoinHandle::is_finished)
        });
        let finish = |Job { label, thread, .. }| {
            let failed = || {
                Box::new(move |_: &mut App| Err(format!("{label} failed, which is a bug in Akin")))
                    as Finish
            };
            thread
                .ok()
                .and_then(|thread| thread.join().ok())
                .unwrap_or_else(failed)
        };
        finished
            .filter(|job| job.manner == Manner::Stoppable || !job.control.should_stop())
            .map(finish)
            .collect()
    }
}

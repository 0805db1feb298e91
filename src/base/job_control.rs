//! Support for long-running jobs: large thread stacks, progress reports, cancellation and time limits.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// The stack size of a job thread. Traversals of nested blocks and expressions are recursive, and need more than the
/// default. Only the pages that are touched use physical memory.
pub(crate) const STACK_BYTES: usize = 256 << 20;

thread_local! {
    static HAS_DEEP_STACK: Cell<bool> = const { Cell::new(false) };
}

/// Runs `job` on a stack of [`STACK_BYTES`], and spawns a thread for it unless the current thread has such a stack.
pub(crate) fn run_on_deep_stack<T: Send>(job: impl FnOnce() -> T + Send) -> T {
    if HAS_DEEP_STACK.get() {
        job()
    } else {
        run_in_parallel(|| (), job).1
    }
}

/// Runs `local_job` on the current thread and `spawned_job` on a new thread with a stack of [`STACK_BYTES`].
/// Replaces `rayon::join`, whose worker stacks are too small for nested blocks.
pub(crate) fn run_in_parallel<A, B: Send>(
    local_job: impl FnOnce() -> A,
    spawned_job: impl FnOnce() -> B + Send,
) -> (A, B) {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, || {
                HAS_DEEP_STACK.set(true);
                spawned_job()
            })
            .expect("failed to spawn a job thread");

        let local_result = local_job();
        let spawned_result = thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        (local_result, spawned_result)
    })
}

/// Runs `job` on the current thread while a Rayon worker runs `prefetch`, which computes data that `job` needs later.
pub(crate) fn run_with_prefetch<T>(prefetch: impl FnOnce() + Send, job: impl FnOnce() -> T) -> T {
    rayon::in_place_scope(|scope| {
        scope.spawn(|_| prefetch());
        job()
    })
}

/// A handle on a running job. Clones share one state.
///
/// A job can be ended at two levels. A *stop*, by cancellation or at the deadline, ends searches and their proofs, and
/// synthesis still checks and returns its best result so far. An *abort* also ends that check, so there is no result.
#[derive(Clone, Debug, Default)]
pub struct JobControl {
    cancelled: Arc<AtomicBool>,
    aborted: Arc<AtomicBool>,
    progress: Arc<Mutex<JobProgress>>,
    deadline: Option<Instant>,
}

/// A job's current activity, and an estimate of the completed fraction.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobProgress {
    pub activity: &'static str,
    pub fraction: f32,
}

impl JobControl {
    /// Sets this handle's deadline to `limit` from now. After the deadline, [`Self::should_stop`] returns true.
    pub fn with_time_limit(self, limit: Duration) -> Self {
        Self {
            deadline: Instant::now().checked_add(limit),
            ..self
        }
    }

    /// Asks the job to stop searching and return its best result so far.
    pub fn request_cancellation(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Asks the job to end without a result. This implies a stop.
    pub fn request_abort(&self) {
        self.aborted.store(true, Ordering::Relaxed);
    }

    /// Returns a handle that ignores cancellation and the deadline, and stops only if the job is aborted. It is for the
    /// work that a stopped job must still finish.
    pub fn to_abort_only(&self) -> Self {
        Self {
            cancelled: Arc::default(),
            deadline: None,
            ..self.clone()
        }
    }

    pub fn is_aborted(&self) -> bool {
        self.aborted.load(Ordering::Relaxed)
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// Whether the job is cancelled or aborted, or its deadline has passed.
    pub fn should_stop(&self) -> bool {
        self.is_cancelled()
            || self.is_aborted()
            || self
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
    }

    pub fn report_progress(&self, activity: &'static str, fraction: f32) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) =
            JobProgress { activity, fraction };
    }

    pub fn get_progress(&self) -> JobProgress {
        self.progress
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }
}

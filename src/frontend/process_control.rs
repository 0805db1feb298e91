//! The platform's means to limit a child process and to end it with its parent.

pub(super) use platform::{SignalGuard, configure_child, is_crash, kill_process_group};

#[cfg(unix)]
mod platform {
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::{Child, Command, ExitStatus};
    use std::sync::atomic::{AtomicI32, Ordering};
    use std::sync::{Mutex, PoisonError};

    use libc::c_int;

    const TERMINATION_SIGNALS: [c_int; 4] =
        [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];

    /// The last termination signal that arrived while a guard existed, or 0.
    static PENDING_SIGNAL: AtomicI32 = AtomicI32::new(0);
    static HANDLERS: Mutex<SavedHandlers> = Mutex::new(SavedHandlers {
        guard_count: 0,
        actions: Vec::new(),
    });

    /// The signal actions from before the first of the current guards.
    struct SavedHandlers {
        guard_count: usize,
        actions: Vec<(c_int, libc::sigaction)>,
    }

    /// Defers termination signals. When the last guard is dropped, a deferred signal takes its default action, unless
    /// the application has a handler for it. In that case the caller's error reports the interrupt.
    pub struct SignalGuard(());

    extern "C" fn record_signal(signal: c_int) {
        PENDING_SIGNAL.store(signal, Ordering::SeqCst);
    }

    /// Installs [`record_signal`] unless `signal` is ignored, and returns the previous action.
    fn defer_signal(signal: c_int) -> libc::sigaction {
        // SAFETY: a zeroed `sigaction` is valid, and the handler only stores to an atomic.
        unsafe {
            let mut previous: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut previous);
            if previous.sa_sigaction != libc::SIG_IGN {
                let mut action: libc::sigaction = std::mem::zeroed();
                action.sa_sigaction = record_signal as extern "C" fn(c_int) as usize;
                action.sa_flags = libc::SA_RESTART;
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
            previous
        }
    }

    impl SignalGuard {
        pub fn install() -> Self {
            let mut handlers = HANDLERS.lock().unwrap_or_else(PoisonError::into_inner);
            if handlers.guard_count == 0 {
                handlers.actions = TERMINATION_SIGNALS
                    .map(|signal| (signal, defer_signal(signal)))
                    .into();
            }
            handlers.guard_count += 1;
            Self(())
        }

        pub fn has_pending_signal(&self) -> bool {
            PENDING_SIGNAL.load(Ordering::SeqCst) != 0
        }
    }

    impl Drop for SignalGuard {
        fn drop(&mut self) {
            let mut handlers = HANDLERS.lock().unwrap_or_else(PoisonError::into_inner);
            handlers.guard_count -= 1;
            if handlers.guard_count > 0 {
                return;
            }
            for (signal, action) in &handlers.actions {
                // SAFETY: `action` is what `sigaction` returned for this signal.
                unsafe { libc::sigaction(*signal, action, std::ptr::null_mut()) };
            }
            let pending_signal = PENDING_SIGNAL.swap(0, Ordering::SeqCst);
            for (signal, action) in &handlers.actions {
                if *signal == pending_signal && action.sa_sigaction == libc::SIG_DFL {
                    // SAFETY: `raise` has no preconditions.
                    unsafe { libc::raise(*signal) };
                }
            }
        }
    }

    /// Returns the address space that a child may use: three quarters of the physical memory, so that the child's
    /// allocation fails before the system kills another process.
    fn compute_memory_limit() -> libc::rlim_t {
        // SAFETY: `sysconf` has no preconditions.
        let [page_count, page_bytes] =
            [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
        if page_count <= 0 || page_bytes <= 0 {
            return libc::RLIM_INFINITY;
        }
        (page_count as libc::rlim_t / 4 * 3).saturating_mul(page_bytes as libc::rlim_t)
    }

    /// Gives the child its own process group, a memory limit and no core dump. On Linux it also dies with its parent.
    pub fn configure_child(command: &mut Command) {
        let limits = [
            (libc::RLIMIT_AS, compute_memory_limit()),
            (libc::RLIMIT_CORE, 0),
        ];
        let apply_limits = move || {
            for (resource, maximum) in limits {
                let mut limit = libc::rlimit {
                    rlim_cur: 0,
                    rlim_max: 0,
                };
                // SAFETY: `limit` is valid for both calls.
                unsafe {
                    if libc::getrlimit(resource, &mut limit) == 0 {
                        limit.rlim_cur = limit.rlim_cur.min(maximum);
                        libc::setrlimit(resource, &limit);
                    }
                }
            }
            // SAFETY: this option takes a signal number.
            #[cfg(target_os = "linux")]
            unsafe {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            }
            Ok(())
        };
        command.process_group(0);
        // SAFETY: `apply_limits` makes only system calls, and does not allocate.
        unsafe { command.pre_exec(apply_limits) };
    }

    /// Kills `child` and its descendants, since the program may be a wrapper script.
    pub fn kill_process_group(child: &mut Child) {
        // SAFETY: the child has not been waited for, so its id still names its process group.
        unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
    }

    /// Whether a program crashed, as opposed to ending on a signal from another process.
    pub fn is_crash(status: ExitStatus) -> bool {
        let crash_signals = [
            libc::SIGABRT,
            libc::SIGSEGV,
            libc::SIGBUS,
            libc::SIGFPE,
            libc::SIGILL,
            libc::SIGTRAP,
        ];
        status
            .signal()
            .is_some_and(|signal| crash_signals.contains(&signal))
    }
}

/// The console delivers Ctrl-C to the child itself.
#[cfg(not(unix))]
mod platform {
    use std::process::{Child, Command, ExitStatus};

    pub struct SignalGuard(());

    impl SignalGuard {
        pub fn install() -> Self {
            Self(())
        }

        pub fn has_pending_signal(&self) -> bool {
            false
        }
    }

    pub fn configure_child(_: &mut Command) {}

    pub fn kill_process_group(child: &mut Child) {
        _ = child.kill();
    }

    pub fn is_crash(_: ExitStatus) -> bool {
        false
    }
}

//! Ends a run that has too little memory with a message and an exit status, where Rust would abort.

use std::alloc::{GlobalAlloc, Layout};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use mimalloc::MiMalloc;

use super::report::Status;
use crate::ir::MAX_GATES;

/// Less than any design has been seen to take.
const BYTES_PER_GATE: u64 = 300;
const MESSAGE: &str =
    "out of memory: the circuit, or a rule, is too large for the memory that Akin may use";

static REPORTS_JSON: AtomicBool = AtomicBool::new(false);

pub struct Allocator;

// SAFETY: every call is passed on to `MiMalloc` unchanged.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        granted(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        granted(unsafe { MiMalloc.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

fn granted(block: *mut u8) -> *mut u8 {
    if block.is_null() { give_up() } else { block }
}

#[cold]
fn give_up() -> ! {
    // Holding the lock keeps another thread from saying it all again.
    let mut errors = std::io::stderr().lock();
    _ = writeln!(errors, "error: {MESSAGE}");
    if REPORTS_JSON.swap(false, Ordering::Relaxed) {
        _ = writeln!(std::io::stdout(), r#"{{"error":"{MESSAGE}"}}"#);
    }
    std::process::exit(Status::BadInput as i32)
}

pub(super) fn report_in_json() {
    // Standard output makes its buffer on first use, and by then there may be no room.
    _ = std::io::stdout();
    REPORTS_JSON.store(true, Ordering::Relaxed);
}

/// Gives up now if designing this many gates would have to later. The memory is never touched, so asking costs nothing.
/// More gates than a circuit may have are left to the error that says so.
pub(super) fn require_room_for(gates: u64) {
    let bytes = usize::try_from(gates.saturating_mul(BYTES_PER_GATE)).unwrap_or(usize::MAX);
    if bytes > 1 << 28 && gates <= MAX_GATES {
        let mut room = Vec::<u8>::new();
        room.try_reserve_exact(bytes).unwrap_or_else(|_| give_up());
        std::hint::black_box(room);
    }
}

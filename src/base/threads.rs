//! The one way to start a thread: it may fail, and it stays within `ulimit -v` and `ulimit -u`.

use std::io;
use std::sync::{LazyLock, Mutex};
use std::thread::{self, Scope, ScopedJoinHandle};

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};

use super::mutex::lock;

pub const DEFAULT_STACK: usize = 2 << 20;
/// The address space that the program takes before it starts any thread, with a margin.
const BASE_MEMORY: usize = 128 << 20;
/// A worker's git starts helpers and threads, which all count against `ulimit -u`.
const PROCESSES_PER_WORKER: usize = 16;

/// What workers may still take, so that the heap and git have room left.
struct Budget {
    stack_bytes: usize,
    workers: usize,
}

static BUDGET: LazyLock<Mutex<Budget>> = LazyLock::new(|| {
    let memory = limit(Resource::RLIMIT_AS).min(limit(Resource::RLIMIT_DATA));
    if memory < usize::MAX {
        use_one_malloc_arena();
    }
    #[cfg(target_os = "linux")]
    let processes = limit(Resource::RLIMIT_NPROC);
    // The nix crate doesn't read this limit on macOS.
    #[cfg(not(target_os = "linux"))]
    let processes = usize::MAX;
    Mutex::new(Budget {
        stack_bytes: memory.saturating_sub(BASE_MEMORY) / 4,
        workers: processes / PROCESSES_PER_WORKER,
    })
});

/// Starts a thread that runs until the process ends.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    builder(DEFAULT_STACK).spawn(work).map(drop)
}

/// Starts a thread that the caller can't do without.
pub fn spawn_scoped<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    stack: usize,
    work: impl FnOnce() -> T + Send + 'scope,
) -> io::Result<ScopedJoinHandle<'scope, T>> {
    builder(stack).spawn_scoped(scope, work)
}

/// Starts a thread that only saves time, if the limits have room for it.
pub fn spawn_worker<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    stack: usize,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Option<ScopedJoinHandle<'scope, T>> {
    let reservation = Reservation::new(stack)?;
    let work = move || {
        let _reservation = reservation;
        work()
    };
    spawn_scoped(scope, stack, work).ok()
}

/// Waits for a thread, and passes its panic on.
pub fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn builder(stack: usize) -> thread::Builder {
    // The allocator must be set up before the first thread uses it.
    LazyLock::force(&BUDGET);
    thread::Builder::new().stack_size(stack)
}

/// One worker's part of the budget, until it is dropped.
struct Reservation {
    stack: usize,
}

impl Reservation {
    fn new(stack: usize) -> Option<Reservation> {
        let mut budget = lock(&BUDGET);
        *budget = Budget {
            stack_bytes: budget.stack_bytes.checked_sub(stack)?,
            workers: budget.workers.checked_sub(1)?,
        };
        Some(Reservation { stack })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let mut budget = lock(&BUDGET);
        budget.stack_bytes += self.stack;
        budget.workers += 1;
    }
}

fn limit(resource: Resource) -> usize {
    match getrlimit(resource) {
        Ok((soft, _)) if soft != RLIM_INFINITY => soft.try_into().unwrap_or(usize::MAX),
        _ => usize::MAX,
    }
}

/// glibc reserves 64 MiB of address space for each thread's own arena.
fn use_one_malloc_arena() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes two integers, and we have started no thread yet.
    unsafe {
        nix::libc::mallopt(nix::libc::M_ARENA_MAX, 1);
    }
}

//! Side-by-side work that mostly waits for the network.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;

/// Enough to hide latency, few enough that a host doesn't take us for an attack.
const CONNECTIONS: usize = 32;

/// Maps `items` in order, on threads of its own.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let pool = || rayon::ThreadPoolBuilder::new().num_threads(items.len().min(CONNECTIONS)).build();
    match (items.len() > 1).then(pool) {
        Some(Ok(pool)) => pool.install(|| items.par_iter().with_max_len(1).map(&work).collect()),
        _ => items.iter().map(work).collect(),
    }
}

/// Lets only so many threads do one thing at a time.
pub struct Turns {
    free: Mutex<usize>,
    freed: Condvar,
}

impl Turns {
    pub const fn new(count: usize) -> Turns {
        Turns { free: Mutex::new(count), freed: Condvar::new() }
    }

    pub fn take<T>(&self, work: impl FnOnce() -> T) -> T {
        let waited = self.freed.wait_while(lock(&self.free), |free| *free == 0);
        *waited.unwrap_or_else(PoisonError::into_inner) -= 1;
        let result = work();
        *lock(&self.free) += 1;
        self.freed.notify_one();
        result
    }
}

/// Our mutexes guard plain data that a panic elsewhere leaves usable.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

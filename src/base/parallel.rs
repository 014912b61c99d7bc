//! Side-by-side work, on as many threads as can be had.

use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

use super::mutex::lock;
use super::threads::{self, DEFAULT_STACK};
use super::{Error, Result, progress};

/// Enough to hide latency, few enough that a host doesn't take us for an attack.
const CONNECTIONS: usize = 32;

/// Maps `items` in order, for work that mostly waits for the network.
pub fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    let counter = progress::counter(items.len());
    let counted = |item| {
        let result = work(item);
        counter.advance();
        result
    };
    share_out(items.iter(), items.len().min(CONNECTIONS), DEFAULT_STACK, counted)
}

/// Maps `items` in order, a thread to a core, for work that needs `stack` bytes of stack.
pub fn map_with_stack<T, R: Send>(
    items: impl ExactSizeIterator<Item = T> + Send,
    stack: usize,
    work: impl Fn(T) -> R + Send + Sync,
) -> Result<Vec<R>> {
    let workers = thread::available_parallelism().map_or(1, usize::from).min(items.len());
    thread::scope(|scope| {
        let first = threads::spawn_scoped(scope, stack, || share_out(items, workers, stack, work));
        first.map(threads::join).map_err(|cause| {
            Error::system(format!("cannot start a thread: {cause}"))
                .hint("raise the limit on memory (`ulimit -v`) or on processes (`ulimit -u`)")
        })
    })
}

/// Runs both side by side, or in turn when no thread can be had.
pub fn join<A: Send, B>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B) -> (A, B) {
    // A thread that fails to start drops its closure, so `a` stays here until it is run.
    let a = Mutex::new(Some(a));
    let run_a = || lock(&a).take().map(|a| a());
    thread::scope(|scope| {
        let worker = threads::spawn_worker(scope, DEFAULT_STACK, run_a);
        let b = b();
        (worker.map_or_else(run_a, threads::join).expect("`a` is run exactly once"), b)
    })
}

/// The calling thread is one of the `workers`, so the work is done even if no other starts.
fn share_out<T, R: Send>(
    items: impl Iterator<Item = T> + Send,
    workers: usize,
    stack: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let queue = Mutex::new(items.enumerate());
    let drain = || -> Vec<(usize, R)> {
        std::iter::from_fn(|| lock(&queue).next()).map(|(at, item)| (at, work(item))).collect()
    };
    let mut results = thread::scope(|scope| {
        let others: Vec<_> =
            (1..workers).map_while(|_| threads::spawn_worker(scope, stack, drain)).collect();
        let mut results = drain();
        results.extend(others.into_iter().flat_map(threads::join));
        results
    });
    results.sort_unstable_by_key(|&(at, _)| at);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Lets only so many threads do one thing at a time.
pub struct Semaphore {
    free: Mutex<usize>,
    freed: Condvar,
}

impl Semaphore {
    pub const fn new(count: usize) -> Semaphore {
        Semaphore { free: Mutex::new(count), freed: Condvar::new() }
    }

    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        let waited = self.freed.wait_while(lock(&self.free), |free| *free == 0);
        *waited.unwrap_or_else(PoisonError::into_inner) -= 1;
        let result = work();
        *lock(&self.free) += 1;
        self.freed.notify_one();
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_with_many_threads_or_with_none() {
        let squares: Vec<usize> = (0..200).map(|it| it * it).collect();
        for stack in [DEFAULT_STACK, usize::MAX / 8] {
            assert_eq!(share_out(0..200, 8, stack, |it| it * it), squares);
        }
    }

    #[test]
    fn a_stack_that_cannot_be_had_is_an_error() {
        let error = map_with_stack(0..2, usize::MAX / 8, |it| it).unwrap_err();
        assert!(error.message.starts_with("cannot start a thread"), "{error}");
    }

    #[test]
    fn join_returns_both_results() {
        assert_eq!(join(|| 1, || "b"), (1, "b"));
    }
}

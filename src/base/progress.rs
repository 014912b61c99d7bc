//! How the lower layers say what they are doing without touching the terminal.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Visibility;

/// Shows progress. The terminal provides it.
pub trait Observer: Send + Sync {
    /// Shown until the task is dropped.
    fn task(&self, label: &str) -> Box<dyn Task>;
    /// Counts side-by-side jobs until it is dropped. Shown only once one of them starts a task.
    fn counter(&self, total: usize) -> Box<dyn Counter>;
    /// Takes all tasks off the screen for good.
    fn close(&self);
    fn note(&self, message: &str);
    fn warn(&self, message: &str);
    /// Only for `-v`.
    fn trace(&self, message: &str);
}

/// One piece of work that is under way.
pub trait Task: Send + Sync {
    fn update(&self, _state: &str) {}
}

/// How many of some side-by-side jobs have ended.
pub trait Counter: Send + Sync {
    fn advance(&self) {}
}

/// A task or a counter that nobody sees.
pub struct Hidden;

impl Task for Hidden {}

impl Counter for Hidden {}

static OBSERVER: OnceLock<Box<dyn Observer>> = OnceLock::new();

/// How many private jobs are under way.
static PRIVATE_JOBS: AtomicUsize = AtomicUsize::new(0);

/// Silences all that follows: progress inside a private tree names its paths and its URLs.
pub fn withhold() {
    PRIVATE_JOBS.fetch_add(1, Ordering::Relaxed);
}

/// Runs `work`, in silence if it is private.
pub fn withheld_if<T>(visibility: Visibility, work: impl FnOnce() -> T) -> T {
    let jobs = usize::from(visibility == Visibility::Private);
    PRIVATE_JOBS.fetch_add(jobs, Ordering::Relaxed);
    let result = work();
    PRIVATE_JOBS.fetch_sub(jobs, Ordering::Relaxed);
    result
}

fn observer() -> Option<&'static dyn Observer> {
    OBSERVER.get().filter(|_| PRIVATE_JOBS.load(Ordering::Relaxed) == 0).map(|seen| &**seen)
}

pub fn observe(observer: impl Observer + 'static) {
    OBSERVER.get_or_init(|| Box::new(observer));
}

pub fn task(label: &str) -> Box<dyn Task> {
    observer().map_or_else(|| Box::new(Hidden) as Box<dyn Task>, |seen| seen.task(label))
}

pub fn counter(total: usize) -> Box<dyn Counter> {
    observer().map_or_else(|| Box::new(Hidden) as Box<dyn Counter>, |seen| seen.counter(total))
}

pub fn close() {
    OBSERVER.get().inspect(|seen| seen.close());
}

pub fn note(message: &str) {
    observer().inspect(|seen| seen.note(message));
}

pub fn warn(message: &str) {
    observer().inspect(|seen| seen.warn(message));
}

pub fn trace(message: &str) {
    observer().inspect(|seen| seen.trace(message));
}

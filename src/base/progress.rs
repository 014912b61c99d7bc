//! How the lower layers say what they are doing without touching the terminal.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

pub trait Observer: Send + Sync {
    /// Shown until the task is dropped.
    fn task(&self, label: &str) -> Box<dyn Task>;
    fn note(&self, message: &str);
    fn warn(&self, message: &str);
    /// Only for `-v`.
    fn trace(&self, message: &str);
}

pub trait Task: Send + Sync {
    fn update(&self, _state: &str) {}
}

pub struct Unseen;

impl Task for Unseen {}

static OBSERVER: OnceLock<Box<dyn Observer>> = OnceLock::new();

static WITHHELD: AtomicBool = AtomicBool::new(false);

/// Silences all that follows: progress inside a private tree names its paths and its URLs.
pub fn withhold() {
    WITHHELD.store(true, Ordering::Relaxed);
}

fn observer() -> Option<&'static dyn Observer> {
    OBSERVER.get().filter(|_| !WITHHELD.load(Ordering::Relaxed)).map(|seen| &**seen)
}

pub fn observe(observer: impl Observer + 'static) {
    OBSERVER.get_or_init(|| Box::new(observer));
}

pub fn task(label: &str) -> Box<dyn Task> {
    observer().map_or_else(|| Box::new(Unseen) as Box<dyn Task>, |seen| seen.task(label))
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

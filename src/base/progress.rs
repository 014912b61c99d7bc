//! How the lower layers say what they are doing without touching the terminal.

use std::sync::OnceLock;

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

pub fn observe(observer: impl Observer + 'static) {
    OBSERVER.get_or_init(|| Box::new(observer));
}

pub fn task(label: &str) -> Box<dyn Task> {
    OBSERVER.get().map_or_else(|| Box::new(Unseen) as Box<dyn Task>, |seen| seen.task(label))
}

pub fn note(message: &str) {
    OBSERVER.get().inspect(|seen| seen.note(message));
}

pub fn warn(message: &str) {
    OBSERVER.get().inspect(|seen| seen.warn(message));
}

pub fn trace(message: &str) {
    OBSERVER.get().inspect(|seen| seen.trace(message));
}

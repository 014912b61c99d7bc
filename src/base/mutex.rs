//! Locking that ignores poison.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Our mutexes guard plain data that a panic elsewhere leaves usable.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

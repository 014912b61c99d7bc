//! Ctrl-C, TERM and HUP: clear the progress line, end our children, and exit.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::mutex::lock;
use super::{children, progress, threads};

static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Call it before making anything that a signal's default action would leave behind.
pub fn install_handler() -> io::Result<()> {
    static IS_INSTALLED: Mutex<bool> = Mutex::new(false);
    let mut is_installed = lock(&IS_INSTALLED);
    if *is_installed {
        return Ok(());
    }
    // Signals are added only once the thread runs: with no reader they would be ignored.
    let mut signals = Signals::new([0; 0])?;
    let handle = signals.handle();
    threads::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            progress::close();
            children::end_all_and_exit(128 + signal);
        }
    })?;
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        handle.add_signal(signal)?;
        signal_hook::flag::register(signal, IS_INTERRUPTED.clone())?;
    }
    *is_installed = true;
    Ok(())
}

/// Never returns once a signal has come. Ctrl-C kills a child too, and that is no error to report.
pub fn block_if_interrupted() {
    while IS_INTERRUPTED.load(Ordering::SeqCst) {
        std::thread::park();
    }
}

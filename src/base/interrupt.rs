//! Ctrl-C, TERM and HUP: clear the progress line, end our children, and exit.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use nix::libc;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::mutex::lock;
use super::{children, progress, threads};

static IS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// The signals that end a run. `nohup` starts us with HUP ignored, and it must stay so.
pub(super) fn signals() -> impl Iterator<Item = i32> {
    // SAFETY: with no new action it only fills in `current`, for which all zeros are valid.
    let ignores_hangup = unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &raw mut current);
        current.sa_sigaction == libc::SIG_IGN
    };
    [SIGINT, SIGTERM].into_iter().chain((!ignores_hangup).then_some(SIGHUP))
}

/// Call it before making anything that a signal's default action would leave behind.
pub fn install_handler() -> io::Result<()> {
    static IS_INSTALLED: Mutex<bool> = Mutex::new(false);
    let mut is_installed = lock(&IS_INSTALLED);
    if *is_installed {
        return Ok(());
    }
    // Signals are added only once the thread runs: with no reader they would be ignored.
    let mut received = Signals::new([0; 0])?;
    let handle = received.handle();
    threads::spawn(move || {
        if let Some(signal) = received.forever().next() {
            progress::close();
            children::end_all_and_exit(128 + signal);
        }
    })?;
    for signal in signals() {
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

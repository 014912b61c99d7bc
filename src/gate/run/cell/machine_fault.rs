//! Tells a fault of the machine from one of the code. Such a result is incomplete.

use std::io;
use std::path::Path;

use super::job::CellJob;
use crate::config::CheckKind;
use crate::exec::program::{Finished, Status};
use crate::exec::{Invocation, accelerators};
use crate::gate::judge::device;
use crate::gate::matrix::devices;
use crate::gate::{Measurement, Outcome};

const FULL_DISK: [&str; 2] = ["No space left on device", "Disk quota exceeded"];
/// With less than this free, a program's write has most likely failed.
const LEAST_FREE_BYTES: u64 = 256 << 10;
/// What git, curl, CMake and package managers print when a remote can't be reached.
const OUTAGE: [&str; 13] = [
    "Could not resolve host",
    "Could not resolve proxy",
    "Couldn't resolve host",
    "Temporary failure in name resolution",
    "Network is unreachable",
    "fatal: unable to access",
    "Could not read from remote repository",
    "Failed to clone repository",
    "Each download failed",
    "the remote end hung up unexpectedly",
    "RPC failed; ",
    "spurious network error",
    "Max retries exceeded with url: /simple",
];
const MISSING_TOOL: [&str; 5] = [
    "Killed signal terminated program",
    "ccache: error",
    "Could not find compiler set in environment variable",
    "is not a full path to an existing compiler tool",
    "CMake was unable to find a build program",
];

/// For a build step that failed. Other jobs of a parallel build may print much after the cause.
pub fn is_of_step(step: &Invocation, finished: &Finished, build_folder: &Path) -> bool {
    finished.timed_out()
        || finished.status == Status::Signal(nix::libc::SIGKILL)
        || finished.status.is_among(&step.incomplete_exits)
        || is_full(build_folder)
        || finished
            .logs
            .mention_any(&[&FULL_DISK[..], &OUTAGE, &MISSING_TOOL].concat())
            .unwrap_or(false)
}

/// Why a cell's result says nothing of the code, if that is so.
pub(super) fn of_cell(
    job: &CellJob,
    measured: &Measurement,
    finished: &Finished,
) -> io::Result<Option<String>> {
    // A program that must refuse needs no device to do it.
    if matches!(measured.outcome, Outcome::Refused | Outcome::Incomplete) {
        return Ok(None);
    }
    let summary = &measured.summary;
    let has_failed = measured.outcome == Outcome::Fail;
    // These name the device that did the work, or judge each test's own output.
    let is_accounted_for = match job.check.kind {
        CheckKind::Ops(_) | CheckKind::Bench(_) => !has_failed || !measured.failed.is_empty(),
        CheckKind::Ctest(_) => !measured.failed.is_empty(),
        _ => false,
    };
    // A check that asks for no accelerator is excused only for giving up, and not for a wrong
    // answer or a crash. A chat's failed steps are ours, and not the program's.
    let names_a_failure =
        !measured.failed.is_empty() && !matches!(job.check.kind, CheckKind::Chat(_));
    let has_given_up = matches!(finished.status, Status::Exit(1..128)) && !names_a_failure;
    let may_be_excused = has_given_up || job.device.is_some_and(devices::is_accelerator);
    if !is_accounted_for
        && may_be_excused
        && let Some(line) = device::first_sign(finished.logs.all()?, job.device, measured.outcome)?
    {
        return Ok(Some(format!("the device is missing: {line}")));
    }
    let mentions = |signs: &[&str]| {
        let quoted = measured.log_tail.as_deref().unwrap_or_default();
        Ok::<_, io::Error>(
            signs.iter().any(|it| quoted.contains(it)) || finished.logs.mention_any(signs)?,
        )
    };
    if has_failed && (is_full(&job.logs) || mentions(&FULL_DISK)?) {
        return Ok(Some(format!("the disk is full; {summary}")));
    }
    if has_failed && mentions(&OUTAGE)? {
        return Ok(Some(format!("a remote can't be reached; {summary}")));
    }
    // A program may crash before it opens the device, on a machine that has one.
    let has_crashed_early =
        has_failed && devices::is_among(job.device, &accelerators::device_files());
    if job.invocation.watches_devices
        && !devices::is_among(job.device, &finished.devices)
        && !has_crashed_early
    {
        let hint = "in a container or with a stand-in, set `prove_device = false`";
        return Ok(Some(format!("it was not seen to open an accelerator ({hint}); {summary}")));
    }
    Ok(None)
}

fn is_full(folder: &Path) -> bool {
    let disk = nix::sys::statvfs::statvfs(folder);
    // Some file systems count nothing, and say so with a size of zero.
    disk.is_ok_and(|it| {
        it.blocks() > 0
            && u128::from(it.blocks_free()) * u128::from(it.fragment_size())
                < u128::from(LEAST_FREE_BYTES)
    })
}

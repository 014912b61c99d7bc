//! Measures commands: elapsed time, CPU time and peak memory.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, io};

use nix::libc;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Clone, Copy)]
pub struct Sample {
    pub time: Duration,
    /// Of the command and all its children.
    pub cpu: Duration,
    /// The peak resident bytes of the largest of those processes.
    pub memory: u64,
}

/// Without the flag that cargo adds.
pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|it| it != "--bench").collect()
}

/// Runs a command that must end with one of `codes`, and also returns what it printed.
pub fn ending(command: &mut Command, codes: &[i32]) -> Result<(Sample, String)> {
    let mut streams = [tempfile::tempfile()?, tempfile::tempfile()?];
    command.stdin(Stdio::null()).stdout(streams[0].try_clone()?).stderr(streams[1].try_clone()?);
    let start = Instant::now();
    let (status, usage) = wait(command.spawn()?.id())?;
    let time = start.elapsed();
    let is_fine = libc::WIFEXITED(status) && codes.contains(&libc::WEXITSTATUS(status));
    let mut printed = String::new();
    for stream in &mut streams[..if is_fine { 1 } else { 2 }] {
        stream.rewind()?;
        // A child's peak starts at ours, so ours must stay low.
        stream.take(1 << 20).read_to_string(&mut printed)?;
    }
    if !is_fine {
        return Err(format!("{command:?} failed: {printed}").into());
    }
    let span = |it: libc::timeval| Duration::new(it.tv_sec as u64, it.tv_usec as u32 * 1000);
    let memory = usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 };
    Ok((Sample { time, cpu: span(usage.ru_utime) + span(usage.ru_stime), memory }, printed))
}

/// The standard library's `wait` drops the child's resource usage.
fn wait(child: u32) -> io::Result<(i32, libc::rusage)> {
    // SAFETY: `rusage` is plain numbers, and both pointers are to locals that outlive the call.
    unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed());
        match libc::wait4(child.cast_signed(), &mut status, 0, &mut usage) {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok((status, usage)),
        }
    }
}

/// Alternates between the sides, so that a change of load meets them all. Gives each side's
/// median times and its highest peak.
pub fn in_turn<const N: usize>(
    rounds: usize,
    mut sides: [&mut dyn FnMut() -> Result<Sample>; N],
) -> Result<[Sample; N]> {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (side, samples) in sides.iter_mut().zip(&mut samples) {
            samples.push(side()?);
        }
    }
    Ok(samples.map(|samples| {
        let median = |of: fn(&Sample) -> Duration| {
            let mut times: Vec<Duration> = samples.iter().map(of).collect();
            times.sort();
            times[rounds / 2]
        };
        let memory = samples.iter().map(|it| it.memory).max().unwrap_or(0);
        Sample { time: median(|it| it.time), cpu: median(|it| it.cpu), memory }
    }))
}

pub fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}

impl fmt::Display for Sample {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Sample { time, cpu, memory } = self;
        write!(out, "{time:>9.2?}  CPU {cpu:>9.2?}  peak {:>8}", megabytes(*memory))
    }
}

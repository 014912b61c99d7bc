//! Feeds a child and reads both its outputs, all on the calling thread.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::process::{Child, Output};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, poll};

use super::process::wait_timeout;

/// How often to ask whether a silent child has exited.
const EXIT_CHECK_MILLIS: u8 = 50;

/// Runs `child` to its end. `None` means that it was silent for `timeout`, and is still running.
pub fn communicate(
    child: &mut Child,
    input: &[u8],
    timeout: Duration,
    on_stderr: impl Fn(&[u8]),
) -> io::Result<Option<Output>> {
    let mut pipes = Pipes {
        stdin: nonblocking(child.stdin.take())?,
        stdout: nonblocking(child.stdout.take())?,
        stderr: nonblocking(child.stderr.take())?,
    };
    let mut input = input;
    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    let mut last_heard = Instant::now();
    let status = loop {
        // Asked before reading, so that all it wrote is read. End of file may never come, since
        // an ssh master can keep the pipes open long after the child has gone.
        let exited = child.try_wait()?;
        write_available(&mut pipes.stdin, &mut input);
        let results = read_available(&mut pipes.stdout, &mut stdout)?;
        let diagnostics = read_available(&mut pipes.stderr, &mut stderr)?;
        if !diagnostics.is_empty() {
            on_stderr(diagnostics);
        }
        if !results.is_empty() || !diagnostics.is_empty() {
            last_heard = Instant::now();
        }
        let time_left = timeout.saturating_sub(last_heard.elapsed());
        if exited.is_some() || time_left.is_zero() {
            break exited;
        }
        if !pipes.wait()? {
            break wait_timeout(child, time_left)?;
        }
    };
    Ok(status.map(|status| Output { status, stdout, stderr }))
}

/// Each is `None` once it is closed.
struct Pipes {
    stdin: Option<File>,
    stdout: Option<File>,
    stderr: Option<File>,
}

impl Pipes {
    /// Waits a moment for any pipe to be ready. False when all are closed.
    fn wait(&self) -> io::Result<bool> {
        let wanted = [
            (&self.stdin, PollFlags::POLLOUT),
            (&self.stdout, PollFlags::POLLIN),
            (&self.stderr, PollFlags::POLLIN),
        ];
        let mut open: Vec<PollFd<'_>> = (wanted.into_iter())
            .filter_map(|(pipe, events)| Some(PollFd::new(pipe.as_ref()?.as_fd(), events)))
            .collect();
        if open.is_empty() {
            return Ok(false);
        }
        match poll(&mut open, EXIT_CHECK_MILLIS) {
            Ok(_) | Err(Errno::EINTR) => Ok(true),
            Err(cause) => Err(cause.into()),
        }
    }
}

fn nonblocking(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Option<File>> {
    let Some(pipe) = pipe.map(|pipe| File::from(pipe.into())) else { return Ok(None) };
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(Some(pipe))
}

fn write_available(pipe: &mut Option<File>, input: &mut &[u8]) {
    let Some(open) = pipe else { return };
    match open.write(input) {
        Ok(length) if length < input.len() => *input = &input[length..],
        Err(cause) if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
        // All is written, or the child has stopped reading and its exit code says why.
        _ => *pipe = None,
    }
}

/// Adds to `all`, and returns what it added.
fn read_available<'a>(pipe: &mut Option<File>, all: &'a mut Vec<u8>) -> io::Result<&'a [u8]> {
    let start = all.len();
    match pipe.as_mut().map(|open| open.read_to_end(all)) {
        Some(Err(cause)) if cause.kind() == ErrorKind::WouldBlock => {}
        Some(Err(cause)) => return Err(cause),
        _ => *pipe = None,
    }
    Ok(&all[start..])
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    fn shell(script: &str) -> Child {
        let mut command = Command::new("sh");
        command.args(["-c", script]).stdin(Stdio::piped());
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn run(script: &str, input: &[u8]) -> Output {
        communicate(&mut shell(script), input, Duration::MAX, |_| {}).unwrap().unwrap()
    }

    #[test]
    fn input_and_output_larger_than_a_pipe_pass_whole() {
        let input = "0123456789\n".repeat(200_000).into_bytes();
        let output = run("head -c 300000 /dev/zero >&2; cat", &input);
        assert!(output.stdout == input);
        assert_eq!(output.stderr.len(), 300_000);
    }

    #[test]
    fn a_child_that_reads_nothing_still_gives_its_exit_code() {
        assert_eq!(run("exit 3", &vec![0; 1 << 20]).status.code(), Some(3));
    }

    #[test]
    fn a_grandchild_that_keeps_the_pipes_open_is_not_waited_for() {
        let output = run("sleep 600 & echo $!", b"");
        let pid = String::from_utf8(output.stdout).unwrap().trim().parse().unwrap();
        let killed =
            nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), nix::sys::signal::SIGKILL);
        assert_eq!(killed, Ok(()));
    }
}

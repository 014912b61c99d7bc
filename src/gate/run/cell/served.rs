//! Runs a client of the project's own against its server, and judges both.

use std::time::Duration;

use super::job::CellJob;
use super::server::{CellServer, POLL};
use crate::base::{Error, Result};
use crate::exec::Invocation;
use crate::exec::program::{self, Finished, Status};
use crate::gate::judge::{self, Judgement};

/// For a crash to show: it closes the client's socket a moment before the process is gone.
const CRASH_DELAY: Duration = Duration::from_secs(1);

/// Uses the server in `slot` if there is one. It leaves a sound one there if the job allows.
///
/// The program that it returns is the one to blame: the server if that ended, and else the client.
pub fn run(
    job: &CellJob,
    client: &Invocation,
    slot: &mut Option<CellServer>,
    name: &str,
) -> Result<(Judgement, Finished)> {
    let mut server = match slot.take() {
        Some(server) => server,
        None => {
            let mut server =
                CellServer::start(&job.invocation, &job.logs, &format!("{name}-server"))?;
            // One with no `/health` answers 404, and is ready too.
            if server.await_health(|status| status < 500).is_none() {
                let finished = server.running.stop();
                return Ok((
                    Judgement::ended("the server never came up", finished.status),
                    finished,
                ));
            }
            server
        }
    };
    // It is the client's time that runs out.
    server.running.set_timeout(Duration::MAX);
    let mut running = program::start(&server.tell(client), &job.logs, name)?;
    while !running.wait_within_limit(POLL) && !server.running.wait_within_limit(Duration::ZERO) {}
    let mut client = running.stop();
    let judgement = (client.logs.both().and_then(|output| judge::script(output, client.status)))
        .map_err(|cause| Error::io("read the logs in", &job.logs, cause))?;
    let has_passed = judgement.measured.outcome.worked();
    let has_ended = server.running.wait_within_limit(if has_passed { POLL } else { CRASH_DELAY });
    let (mut ended, stranger) = match job.leaves_server && has_passed && !has_ended {
        true => (slot.insert(server).running.so_far(), None),
        false => server.stop(),
    };
    ended.devices.append(&mut client.devices);
    if ended.status != Status::Stopped {
        ended.logs.peer = Some(Box::new(client.logs));
        return Ok((
            stranger.unwrap_or(Judgement::ended("the server ended while in use", ended.status)),
            ended,
        ));
    }
    client.logs.peer = Some(Box::new(ended.logs));
    client.devices = ended.devices;
    Ok((stranger.unwrap_or(judgement), client))
}

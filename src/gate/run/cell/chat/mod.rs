//! Starts an OpenAI-style server on loopback, sends it the check's prompts, and stops it.

mod prompt;

use std::time::Duration;

use super::job::CellJob;
use super::server::{CellServer, QUICK};
use crate::base::text::clip;
use crate::base::{Error, Result, disk};
use crate::config::ChatRules;
use crate::exec::program::Finished;
use crate::gate::judge::Judgement;
use crate::gate::judge::chat::{ChatStep, Reply, judge};

pub fn run(job: &CellJob, rules: &ChatRules, name: &str) -> Result<(Judgement, Finished)> {
    let mut server = CellServer::start(&job.invocation, &job.logs, name)?;
    let mut replies = question(&mut server, rules);
    let secrets = job.invocation.secrets();
    for reply in &mut replies {
        reply.body = secrets.mask(&reply.body).into_owned();
    }
    let (finished, stranger) = server.stop();
    record(job, rules, &replies, &finished, name)?;
    let baseline = job.baseline.map(|baseline| &*baseline.replies);
    Ok((stranger.unwrap_or_else(|| judge(&replies, finished.status, rules, baseline)), finished))
}

/// A reply for each step, up to the first that isn't a complete HTTP 200.
fn question(server: &mut CellServer, rules: &ChatRules) -> Vec<Reply> {
    let mut replies = Vec::new();
    let mut model = None;
    for step in ChatStep::all(rules) {
        let reply = match step {
            ChatStep::Health => {
                let Some(reply) = server.await_health(|status| status != 503) else { break };
                model = server.client.model(QUICK.min(server.running.time_left()));
                reply
            }
            _ => server.client.complete(
                &prompt::request(step, model.as_deref(), rules),
                server.running.time_left(),
                || server.running.wait_within_limit(Duration::ZERO),
            ),
        };
        let is_ok = reply.is_ok();
        let is_broken = reply.broken.is_some();
        replies.push(reply);
        if is_broken {
            // A crash closes the socket a moment before it can be seen as one.
            server.running.wait(Duration::from_secs(2));
        }
        if !is_ok || server.running.wait_within_limit(Duration::ZERO) {
            break;
        }
    }
    replies
}

/// Keeps every reply, and adds errors to the server's log, where expected messages are looked for.
fn record(
    job: &CellJob,
    rules: &ChatRules,
    replies: &[Reply],
    finished: &Finished,
    name: &str,
) -> Result<()> {
    let mut all = String::new();
    let mut errors = String::new();
    for (step, reply) in ChatStep::all(rules).iter().zip(replies) {
        let status = reply.status.map_or("no response".to_owned(), |code| format!("HTTP {code}"));
        let heading = format!("{}: {status}", step.name());
        all += &format!("{heading}\n{}\n\n", clip(&reply.body, 64 << 10));
        let is_error = |line: &&str| {
            reply.status != Some(200) || line.starts_with("error:") || line.contains("\"error\":")
        };
        let error_lines: Vec<&str> = reply.body.lines().filter(is_error).collect();
        if !error_lines.is_empty() {
            errors += &format!("\n{heading}: {}\n", error_lines.join("\n"));
        }
    }
    disk::write(&job.logs.join(format!("{name}.http")), all)?;
    finished.logs.append(&errors).map_err(|cause| Error::io("write", &finished.logs.err, cause))
}

#[cfg(test)]
mod tests;

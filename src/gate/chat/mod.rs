//! Starts an OpenAI-style server on loopback, sends it the check's prompts, and stops it.

mod client;
mod prompt;

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use client::Client;

use super::job::{Invocation, Job};
use super::judge::Judgement;
use super::judge::chat::{Reply, Step, judge};
use super::program::{self, Finished, Running};
use crate::base::text::clip;
use crate::base::{Error, Result, disk};
use crate::config::GateCheck;

const POLL: Duration = Duration::from_millis(100);
/// For a request that costs the server nothing.
const QUICK: Duration = Duration::from_secs(10);
/// For a server to close its port, if a wrapper had it started by a process that isn't ours.
const DYING: Duration = Duration::from_secs(4);

pub fn free_port() -> Result<u16> {
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|it| it.local_addr());
    address.map(|it| it.port()).map_err(|cause| Error::system(format!("no port is free: {cause}")))
}

pub fn run(job: &Job, server: &Invocation, port: u16, name: &str) -> Result<(Judgement, Finished)> {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    let client = Client::new(address)?;
    let mut server = program::start(server, &job.logs, name)?;
    let replies = question(&mut server, &client, job.check);
    let finished = server.stop();
    record(job, &replies, &finished, name)?;
    // Our server has ended, so whatever still listens is another process, and it gave the answers.
    let judgement = match stays_open(address) {
        true => Judgement::incomplete(format!(
            "port {port} still answers after the server was ended, so another process has it"
        )),
        false => judge(&replies, finished.status, job.check),
    };
    Ok((judgement, finished))
}

/// A reply for each step, up to the first that isn't a complete HTTP 200.
fn question(server: &mut Running, client: &Client, check: &GateCheck) -> Vec<Reply> {
    let (mut replies, mut model) = (Vec::new(), None);
    for step in Step::all(check) {
        let reply = match step {
            Step::Health => {
                let Some(reply) = await_health(server, client) else { break };
                model = client.model(QUICK.min(server.time_left()));
                reply
            }
            _ => {
                client.complete(&prompt::request(step, model.as_deref(), check), server.time_left())
            }
        };
        let (is_ok, is_broken) = (reply.is_ok(), reply.broken.is_some());
        replies.push(reply);
        if is_broken {
            // A crash closes the socket a moment before it can be seen as one.
            server.wait(Duration::from_secs(2));
        }
        if !is_ok {
            break;
        }
    }
    replies
}

/// `None` when the server ends, or runs out of time, before it has loaded.
fn await_health(server: &mut Running, client: &Client) -> Option<Reply> {
    while !server.wait(POLL) {
        let reply = client.get("/health", QUICK.min(server.time_left()));
        if reply.broken.is_none() && reply.status != Some(503) {
            return Some(reply);
        }
    }
    None
}

fn stays_open(address: SocketAddr) -> bool {
    let started = Instant::now();
    while TcpStream::connect_timeout(&address, QUICK).is_ok() {
        if started.elapsed() > DYING {
            return true;
        }
        thread::sleep(POLL);
    }
    false
}

/// Keeps every reply, and adds errors to the server's log, where expected messages are looked for.
fn record(job: &Job, replies: &[Reply], finished: &Finished, name: &str) -> Result<()> {
    let (mut all, mut errors) = (String::new(), String::new());
    for (step, reply) in Step::all(job.check).iter().zip(replies) {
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

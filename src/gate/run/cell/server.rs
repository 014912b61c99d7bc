//! A server of the project's own, on a free port of 127.0.0.1.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use super::client::CellClient;
use crate::base::{Error, Result};
use crate::exec::Invocation;
use crate::exec::program::{self, Finished, Running};
use crate::gate::judge::Judgement;
use crate::gate::judge::chat::Reply;

pub const POLL: Duration = Duration::from_millis(50);
/// For a request that costs the server nothing.
pub const QUICK: Duration = Duration::from_secs(10);
/// For a server to close its port, if a wrapper had it started by a process that isn't ours.
const DYING: Duration = Duration::from_secs(4);

/// Dropping it ends the server.
pub struct CellServer {
    pub running: Running,
    pub client: CellClient,
    address: SocketAddr,
}

impl CellServer {
    pub fn start(invocation: &Invocation, logs: &Path, name: &str) -> Result<CellServer> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|it| it.local_addr());
        let address =
            address.map_err(|cause| Error::system(format!("no port is free: {cause}")))?;
        let client = CellClient::new(address)?;
        Ok(CellServer {
            running: program::start(&told(invocation, address), logs, name)?,
            client,
            address,
        })
    }

    /// `invocation` with this server's `{port}` and `{url}`.
    pub fn tell(&self, invocation: &Invocation) -> Invocation {
        told(invocation, self.address)
    }

    /// The first answer of `/health` whose status `is_final` accepts. `None` if the server ends or
    /// runs out of time before that.
    pub fn await_health(&mut self, is_final: impl Fn(u16) -> bool) -> Option<Reply> {
        let mut timeout = Duration::from_secs(1);
        while !self.running.wait_within_limit(POLL) {
            let asked = Instant::now();
            let reply = self.client.get("/health", timeout.min(self.running.time_left()));
            if reply.broken.is_none() && reply.status.is_some_and(&is_final) {
                return Some(reply);
            }
            // Short at first, since nothing looks at the size of the log meanwhile.
            timeout = (asked.elapsed() * 2).clamp(timeout, QUICK);
        }
        None
    }

    /// If another process turns out to have the port, the judgement says so.
    pub fn stop(self) -> (Finished, Option<Judgement>) {
        let finished = self.running.stop();
        let stopped = Instant::now();
        while TcpStream::connect_timeout(&self.address, QUICK).is_ok() {
            if stopped.elapsed() > DYING {
                let port = self.address.port();
                let why = format!(
                    "port {port} still answers after the server was ended, so another process has it"
                );
                return (finished, Some(Judgement::incomplete(why)));
            }
            thread::sleep(POLL);
        }
        (finished, None)
    }
}

fn told(invocation: &Invocation, address: SocketAddr) -> Invocation {
    invocation
        .filled("port", &address.port().to_string())
        .filled("url", &format!("http://{address}"))
}

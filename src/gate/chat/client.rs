//! HTTP to one loopback address: no proxy and no redirects, so no request goes anywhere else.

use std::io::Read;
use std::net::SocketAddr;
use std::time::Duration;

use serde_json::Value;
use ureq::config::Config;
use ureq::http::{Response, Uri};
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::{DefaultConnector, NextTimeout};
use ureq::{Agent, Body};

use crate::gate::judge::chat::Reply;

/// Far more than the few tokens that we ask for.
const BODY_LIMIT: u64 = 256 << 10;

pub struct Client {
    agent: Agent,
    address: SocketAddr,
}

/// The default resolver starts a thread even for a numeric address, and panics when it can't.
#[derive(Debug)]
struct FixedResolver(SocketAddr);

impl Resolver for FixedResolver {
    fn resolve(
        &self,
        _: &Uri,
        _: &Config,
        _: NextTimeout,
    ) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let mut addresses = self.empty();
        addresses.push(self.0);
        Ok(addresses)
    }
}

impl Client {
    pub fn new(address: SocketAddr) -> Client {
        let config = Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            // A kept connection that the server has just closed would look like its fault.
            .max_idle_connections(0);
        let agent =
            Agent::with_parts(config.build(), DefaultConnector::new(), FixedResolver(address));
        Client { agent, address }
    }

    pub fn get(&self, path: &str, timeout: Duration) -> Reply {
        let request = self.agent.get(format!("http://{}{path}", self.address));
        read(request.config().timeout_global(Some(timeout)).build().call())
    }

    /// The first model that the server lists. Some servers want it named in each request.
    pub fn model(&self, timeout: Duration) -> Option<String> {
        let models: Value = serde_json::from_str(&self.get("/v1/models", timeout).body).ok()?;
        models["data"][0]["id"].as_str().map(str::to_owned)
    }

    pub fn complete(&self, body: &Value, timeout: Duration) -> Reply {
        let request = self.agent.post(format!("http://{}/v1/chat/completions", self.address));
        let request = request.config().timeout_global(Some(timeout)).build();
        read(request.content_type("application/json").send(body.to_string()))
    }
}

fn read(response: Result<Response<Body>, ureq::Error>) -> Reply {
    let response = match response {
        Ok(response) => response,
        Err(cause) => {
            return Reply { broken: Some(format!("no response: {cause}")), ..Reply::default() };
        }
    };
    let (status, mut bytes) = (Some(response.status().as_u16()), Vec::new());
    let broken =
        match response.into_body().into_reader().take(BODY_LIMIT + 1).read_to_end(&mut bytes) {
            Ok(length) if length as u64 <= BODY_LIMIT => None,
            Ok(_) => Some("the reply is over the limit of 256 KiB".to_owned()),
            Err(cause) => Some(format!("the reply broke off: {cause}")),
        };
    Reply { status, body: String::from_utf8_lossy(&bytes).into_owned(), broken }
}

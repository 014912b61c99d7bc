//! HTTP to one loopback address: no proxy and no redirects, so no request goes anywhere else.

use std::net::SocketAddr;
use std::time::Duration;

use reqwest::RequestBuilder;
use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use serde_json::Value;
use tokio::runtime::{self, Runtime};

use crate::base::{Error, Result};
use crate::gate::judge::chat::Reply;

/// Far more than the few tokens that we ask for.
const BODY_LIMIT: usize = 256 << 10;

/// A blocking client that starts no thread: the runtime runs on the caller's, and a numeric
/// address needs no resolver.
pub struct CellClient {
    http: reqwest::Client,
    runtime: Runtime,
    address: SocketAddr,
}

impl CellClient {
    pub fn new(address: SocketAddr) -> Result<CellClient> {
        let failed = |cause: &dyn std::error::Error| {
            Error::system(format!("cannot set up an HTTP client: {}", root_cause(cause)))
        };
        let runtime = runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|it| failed(&it))?;
        // reqwest wants a TLS provider even for plain HTTP. This fails only if there is one.
        #[expect(deprecated, reason = "the other provider needs a long C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder()
            .user_agent(concat!("onebit-pins/", env!("CARGO_PKG_VERSION")))
            .no_proxy()
            .redirect(Policy::none())
            // The system's certificates aren't needed, and a machine may have none.
            .tls_certs_only([])
            // A kept connection that the server has just closed would look like its fault.
            .pool_max_idle_per_host(0)
            .build()
            .map_err(|it| failed(&it))?;
        Ok(CellClient { http, runtime, address })
    }

    pub fn get(&self, path: &str, timeout: Duration) -> Reply {
        self.send(self.http.get(format!("http://{}{path}", self.address)), timeout, || false)
    }

    /// The first model that the server lists. Some servers want it named in each request.
    pub fn model(&self, timeout: Duration) -> Option<String> {
        let models: Value = serde_json::from_str(&self.get("/v1/models", timeout).body).ok()?;
        models["data"][0]["id"].as_str().map(str::to_owned)
    }

    /// `gives_up` is asked now and then while the reply is awaited.
    pub fn complete(
        &self,
        body: &Value,
        timeout: Duration,
        gives_up: impl FnMut() -> bool,
    ) -> Reply {
        let request = self.http.post(format!("http://{}/v1/chat/completions", self.address));
        self.send(
            request.header(CONTENT_TYPE, "application/json").body(body.to_string()),
            timeout,
            gives_up,
        )
    }

    /// `timeout` covers everything from connecting to the end of the body.
    fn send(
        &self,
        request: RequestBuilder,
        timeout: Duration,
        mut gives_up: impl FnMut() -> bool,
    ) -> Reply {
        self.runtime.block_on(async {
            let mut exchange = Box::pin(exchange(request.timeout(timeout)));
            let reply = loop {
                match tokio::time::timeout(Duration::from_millis(250), &mut exchange).await {
                    Ok(reply) => break reply,
                    Err(_) if gives_up() => {
                        break Reply { broken: Some("no response".to_owned()), ..Reply::default() };
                    }
                    Err(_) => {}
                }
            };
            drop(exchange);
            // Lets the connection's task close the socket, which tells the server to stop writing.
            tokio::task::yield_now().await;
            reply
        })
    }
}

/// Keeps what arrived of a body that broke off.
async fn exchange(request: RequestBuilder) -> Reply {
    let mut response = match request.send().await {
        Ok(response) => response,
        Err(cause) => {
            let broken = Some(format!("no response: {}", root_cause(&cause)));
            return Reply { broken, ..Reply::default() };
        }
    };
    let status = Some(response.status().as_u16());
    let mut bytes = Vec::new();
    let broken = loop {
        match response.chunk().await {
            Ok(Some(chunk)) => bytes.extend_from_slice(&chunk),
            Ok(None) => break None,
            Err(cause) => break Some(format!("the reply broke off: {}", root_cause(&cause))),
        }
        if bytes.len() > BODY_LIMIT {
            bytes.truncate(BODY_LIMIT);
            break Some("the reply is over the limit of 256 KiB".to_owned());
        }
    };
    Reply { status, body: String::from_utf8_lossy(&bytes).into_owned(), broken }
}

/// reqwest's own message says only that a request failed.
fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

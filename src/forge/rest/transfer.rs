//! Sends and receives a release's files a piece at a time, since one may be larger than memory.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::Method;
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE};
use http_body::Frame;
use reqwest::redirect::Policy;
use reqwest::{ClientBuilder, RequestBuilder, Response};
use sha2::{Digest, Sha256};
use tokio::runtime::Runtime;

use super::Server;
use super::client::{ATTEMPTS, back_off};
use super::reply::Reply;
use crate::base::{Error, Kind, Result, progress};
use crate::forge::http::{causes, start};

const SILENCE_LIMIT: Duration = Duration::from_mins(2);
/// In bytes a second. A server says nothing during an upload, so only its length can be limited.
const SLOWEST_UPLOAD: u64 = 32 << 10;
const PIECE: usize = 256 << 10;
const BINARY: &str = "application/octet-stream";

/// Its addresses get the server's token. Where one of them redirects to doesn't.
pub struct Transfer<'a>(pub &'a Server);

/// A file as the body of a request.
struct Pieces(File);

impl http_body::Body for Pieces {
    type Data = Bytes;
    type Error = std::io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<std::io::Result<Frame<Bytes>>>> {
        let mut piece = vec![0; PIECE];
        Poll::Ready(match self.0.read(&mut piece) {
            Ok(0) => None,
            Ok(length) => Some(Ok(Frame::data(Bytes::from(piece).slice(..length)))),
            Err(cause) => Some(Err(cause)),
        })
    }
}

impl Transfer<'_> {
    pub fn upload(&self, address: &str, path: &Path) -> Result<Reply> {
        let unreadable = |cause| Error::io("read", path, cause);
        let file = File::open(path).map_err(unreadable)?;
        let size = file.metadata().map_err(unreadable)?.len();
        let limit = SILENCE_LIMIT + Duration::from_secs(size / SLOWEST_UPLOAD);
        let builder = reqwest::Client::builder().redirect(Policy::none()).timeout(limit);
        let (runtime, request) = self.prepare(builder, Method::POST, address)?;
        let request = request
            .header(CONTENT_TYPE, BINARY)
            .header(CONTENT_LENGTH, size)
            .body(reqwest::Body::wrap(Pieces(file)));
        let reply = runtime.block_on(async { reply_of(request.send().await?).await });
        reply.map_err(|cause| unreachable("upload to", address, cause))
    }

    /// In hex.
    pub fn sha256_of(&self, address: &str) -> Result<String> {
        let mut attempt = 1;
        loop {
            let (error, may_pass) = match self.download(address)? {
                Ok(Download::Whole { sha256 }) => return Ok(sha256),
                Ok(Download::Refused(reply)) => (
                    reply.refusal(self.0, &Method::GET, address),
                    reply.status.is_server_error() || reply.wait_out_limit(self.0),
                ),
                Err(cause) => (unreachable("download", address, cause), true),
            };
            if !may_pass || attempt == ATTEMPTS {
                return Err(error);
            }
            back_off(attempt);
            attempt += 1;
        }
    }

    fn download(&self, address: &str) -> Result<reqwest::Result<Download>> {
        // The client drops the token when it is redirected to another host or port.
        let builder = reqwest::Client::builder()
            .https_only(address.starts_with("https:"))
            .read_timeout(SILENCE_LIMIT);
        let (runtime, request) = self.prepare(builder, Method::GET, address)?;
        Ok(runtime.block_on(async {
            let mut response = request.header(ACCEPT, BINARY).send().await?;
            if !response.status().is_success() {
                return reply_of(response).await.map(Download::Refused);
            }
            let mut hasher = Sha256::new();
            while let Some(piece) = response.chunk().await? {
                hasher.update(piece);
            }
            Ok(Download::Whole { sha256: hex::encode(hasher.finalize()) })
        }))
    }

    fn prepare(
        &self,
        builder: ClientBuilder,
        method: Method,
        address: &str,
    ) -> Result<(Runtime, RequestBuilder)> {
        progress::trace(&format!("{method} {address}"));
        let builder = builder.user_agent(env!("CARGO_PKG_NAME")).connect_timeout(SILENCE_LIMIT);
        let (runtime, client) = start(builder)
            .map_err(|cause| Error::system(format!("cannot set up a client: {cause}")))?;
        let mut request = client.request(method, address);
        if let Some(token) = &self.0.token {
            request = request.bearer_auth(token);
        }
        Ok((runtime, request))
    }
}

enum Download {
    Whole { sha256: String },
    Refused(Reply),
}

async fn reply_of(response: Response) -> reqwest::Result<Reply> {
    let status = response.status();
    let headers = response.headers().clone();
    let body = String::from_utf8_lossy(&response.bytes().await?).into_owned();
    Ok(Reply { status, headers, body })
}

fn unreachable(action: &str, address: &str, cause: reqwest::Error) -> Error {
    let cause = causes(&cause.without_url());
    Error::new(Kind::Unreachable, format!("cannot {action} {address}: {cause}"))
        .hint("check the network and the forge's limit for files, then run it again")
}

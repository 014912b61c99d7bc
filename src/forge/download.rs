//! Hashes an archive as it arrives. Nothing is stored, and no token is sent.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Mutex;
use std::time::Duration;

use reqwest::redirect::Policy;

use super::http::{causes, start};
use crate::base::digest::Algorithm;
use crate::base::mutex::lock;
use crate::base::text::size;
use crate::base::{Error, Kind, Result, progress};
use crate::git::{Transport, Url};

const LIMIT_VARIABLE: &str = "ONEBIT_PINS_ARCHIVE_MIB";
const DEFAULT_LIMIT_MIB: u64 = 1024;
/// A server that sends a byte now and then never meets the time-out between reads.
const TIME_LIMIT: Duration = Duration::from_hours(1);

/// The hash in lower-case hex. A run downloads each address once.
pub fn digest(transport: &Transport, address: &str, algorithm: Algorithm) -> Result<String> {
    static KNOWN: Mutex<BTreeMap<(String, Algorithm), String>> = Mutex::new(BTreeMap::new());
    let key = (address.to_owned(), algorithm);
    if let Some(known) = lock(&KNOWN).get(&key) {
        return Ok(known.clone());
    }
    let download =
        Download { address, shown: address.parse().map_err(Error::refused)?, limit: limit()? };
    let _task = progress::task(&format!("downloading {}", download.shown));
    let mut hasher = algorithm.hasher();
    let mut length = 0;
    let take = |chunk: &[u8]| {
        hasher.update(chunk);
        length += chunk.len() as u64;
        download.ensure_fits(length)
    };
    match address.strip_prefix("file://") {
        Some(path) => download.read_file(path, take)?,
        None => download.get(transport, take)?,
    }
    if length == 0 {
        return Err(download.failed("it is empty"));
    }
    let hex = hex::encode(hasher.finalize());
    lock(&KNOWN).insert(key, hex.clone());
    Ok(hex)
}

fn limit() -> Result<u64> {
    let chosen = std::env::var(LIMIT_VARIABLE).ok().filter(|text| !text.is_empty());
    let mebibytes = chosen.map_or(Ok(DEFAULT_LIMIT_MIB), |text| text.parse());
    let fault = |_| Error::invalid("expected a whole number of MiB").about(LIMIT_VARIABLE);
    Ok(mebibytes.map_err(fault)?.saturating_mul(1 << 20))
}

struct Download<'a> {
    address: &'a str,
    /// Without any password.
    shown: Url,
    limit: u64,
}

impl Download<'_> {
    fn failed(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(Kind::Unreachable, format!("cannot download {}: {cause}", self.shown))
            .hint("check the address and the network, then try again")
    }

    fn ensure_fits(&self, length: u64) -> Result<()> {
        if length <= self.limit {
            return Ok(());
        }
        let url = &self.shown;
        let limit = size(self.limit);
        Err(Error::invalid(format!("{url} is too large: it is over the limit of {limit}"))
            .hint(format!("if it is meant to be, set {LIMIT_VARIABLE} higher")))
    }

    fn read_file(&self, path: &str, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if !std::path::Path::new(path).is_file() {
            return Err(self.failed("there is no such file"));
        }
        let mut file = std::fs::File::open(path).map_err(|cause| self.failed(cause))?;
        let mut buffer = vec![0; 1 << 16];
        loop {
            match file.read(&mut buffer).map_err(|cause| self.failed(cause))? {
                0 => return Ok(()),
                length => take(&buffer[..length])?,
            }
        }
    }

    fn get(&self, transport: &Transport, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if transport.offline {
            let message = format!("{} must be downloaded, and this run is offline", self.shown);
            return Err(Error::new(Kind::Offline, message).hint("run it without --offline"));
        }
        let builder = reqwest::Client::builder()
            .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
            // The hash that we write vouches for these bytes, so no redirect may drop TLS.
            .https_only(self.address.starts_with("https:"))
            .redirect(Policy::limited(10))
            .connect_timeout(transport.timeout)
            .read_timeout(transport.timeout)
            .timeout(TIME_LIMIT);
        let (runtime, client) = start(builder).map_err(|cause| self.failed(cause))?;
        let failed = |error: reqwest::Error| self.failed(causes(&error.without_url()));
        runtime.block_on(async {
            let mut response = client.get(self.address).send().await.map_err(failed)?;
            if response.status() != http::StatusCode::OK {
                return Err(self.failed(format!("the server answered {}", response.status())));
            }
            let kind = response.headers().get(http::header::CONTENT_TYPE);
            if kind.is_some_and(|it| it.as_bytes().starts_with(b"text/html")) {
                return Err(self.failed("the server sent a web page, perhaps one to sign in"));
            }
            self.ensure_fits(response.content_length().unwrap_or(0))?;
            while let Some(chunk) = response.chunk().await.map_err(failed)? {
                take(&chunk)?;
            }
            Ok(())
        })
    }
}

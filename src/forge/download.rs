//! Hashes an archive as it arrives. No token is sent.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Write};
use std::ops::ControlFlow::{self, Break, Continue};
use std::path::Path;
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

/// The signatures that an archive starts with, by how its name ends.
const SIGNATURES: [(&[&str], usize, &[u8]); 7] = [
    (&[".gz", ".tgz", "/tarball/", "/tar.gz/"], 0, b"\x1f\x8b"),
    (&[".zip", ".whl", ".jar", ".nupkg", "/zipball/", "/zip/"], 0, b"PK"),
    (&[".xz", ".txz"], 0, b"\xfd7zXZ\0"),
    (&[".bz2", ".tbz2"], 0, b"BZh"),
    (&[".zst"], 0, b"\x28\xb5\x2f\xfd"),
    (&[".7z"], 0, b"7z\xbc\xaf"),
    (&[".tar"], 257, b"ustar"),
];
/// Enough for any of them.
const START_LENGTH: usize = 512;

/// The addresses that this run has found, and the hashes that it has computed of each.
static KNOWN: Mutex<BTreeMap<String, BTreeMap<Algorithm, String>>> = Mutex::new(BTreeMap::new());

/// Reads only the start of the file. One that isn't there is an error of the kind `Gone`.
pub fn ensure_present(transport: &Transport, address: &str) -> Result<()> {
    if !lock(&KNOWN).contains_key(address) {
        compute(transport, address, &BTreeSet::new(), &mut std::io::sink())?;
    }
    Ok(())
}

/// In lower-case hex, one for each of `algorithms`.
pub fn digests(
    transport: &Transport,
    address: &str,
    algorithms: &[Algorithm],
) -> Result<Vec<String>> {
    let known = |algorithm: &Algorithm| lock(&KNOWN).get(address)?.get(algorithm).cloned();
    let missing: BTreeSet<Algorithm> =
        algorithms.iter().copied().filter(|it| known(it).is_none()).collect();
    if !missing.is_empty() {
        compute(transport, address, &missing, &mut std::io::sink())?;
    }
    Ok(algorithms.iter().filter_map(known).collect())
}

/// As [`digests`], and keeps the file at `path`.
pub fn save(
    transport: &Transport,
    address: &str,
    path: &Path,
    algorithms: &[Algorithm],
) -> Result<Vec<String>> {
    let mut file = std::fs::File::create(path).map_err(|cause| Error::io("write", path, cause))?;
    compute(transport, address, &algorithms.iter().copied().collect(), &mut file)?;
    digests(transport, address, algorithms)
}

fn compute(
    transport: &Transport,
    address: &str,
    algorithms: &BTreeSet<Algorithm>,
    copy: &mut dyn Write,
) -> Result<()> {
    let limit = if algorithms.is_empty() { u64::MAX } else { limit()? };
    let download = Download { address, shown: address.parse().map_err(Error::refused)?, limit };
    let _task = progress::task(&format!("downloading {}", download.shown));
    let mut hashers: Vec<_> = algorithms.iter().map(|algorithm| algorithm.hasher()).collect();
    let mut start = Vec::new();
    let mut length = 0;
    let take = |chunk: &[u8]| {
        for hasher in &mut hashers {
            hasher.update(chunk);
        }
        start.extend(chunk.iter().take(START_LENGTH - start.len()));
        length += chunk.len() as u64;
        download.ensure_fits(length)?;
        copy.write_all(chunk)
            .map_err(|cause| Error::system(format!("cannot store a download: {cause}")))?;
        Ok(if algorithms.is_empty() && start.len() == START_LENGTH {
            Break(())
        } else {
            Continue(())
        })
    };
    match address.strip_prefix("file://") {
        Some(path) => download.read_file(path, take)?,
        None => download.get(transport, take)?,
    }
    download.ensure_is_as_named(&start)?;
    let hashes = hashers.into_iter().map(|hasher| hex::encode(hasher.finalize()));
    lock(&KNOWN)
        .entry(address.to_owned())
        .or_default()
        .extend(algorithms.iter().copied().zip(hashes));
    Ok(())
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

    fn absent(&self, cause: impl std::fmt::Display) -> Error {
        Error::new(Kind::Gone, format!("cannot download {}: {cause}", self.shown))
            .hint("see whether that version has the file, perhaps under another name")
    }

    /// A server may answer with an error's text, and call that a success.
    fn ensure_is_as_named(&self, start: &[u8]) -> Result<()> {
        if start.is_empty() {
            return Err(self.failed("it is empty"));
        }
        let name = self.address.split(['?', '#']).next().unwrap_or_default().to_ascii_lowercase();
        let find = |fits: &dyn Fn(&str) -> bool| {
            SIGNATURES.iter().find(|(marks, _, _)| marks.iter().any(|mark| fits(mark)))
        };
        // In an address such as `…/tarball/v1.2.3`, the last folder says what it is.
        let folder = name.rsplit_once('/').map_or("", |(folder, _)| &name[..=folder.len()]);
        match find(&|mark| name.ends_with(mark)).or_else(|| find(&|mark| folder.ends_with(mark))) {
            Some((_, at, signature))
                if !start.get(*at..).is_some_and(|it| it.starts_with(signature)) =>
            {
                Err(self.failed("what came is not an archive of the kind that its name says"))
            }
            _ => Ok(()),
        }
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

    fn read_file(
        &self,
        path: &str,
        mut take: impl FnMut(&[u8]) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        if !Path::new(path).is_file() {
            return Err(self.absent("there is no such file"));
        }
        let mut file = std::fs::File::open(path).map_err(|cause| self.failed(cause))?;
        let mut buffer = vec![0; 1 << 16];
        loop {
            let length = file.read(&mut buffer).map_err(|cause| self.failed(cause))?;
            if length == 0 || take(&buffer[..length])?.is_break() {
                return Ok(());
            }
        }
    }

    fn get(
        &self,
        transport: &Transport,
        mut take: impl FnMut(&[u8]) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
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
            let answer = format!("the server answered {}", response.status());
            match response.status() {
                http::StatusCode::OK => {}
                http::StatusCode::NOT_FOUND | http::StatusCode::GONE => {
                    return Err(self.absent(answer));
                }
                _ => return Err(self.failed(answer)),
            }
            let kind = response.headers().get(http::header::CONTENT_TYPE);
            if kind.is_some_and(|it| it.as_bytes().to_ascii_lowercase().starts_with(b"text/html")) {
                return Err(self.failed("the server sent a web page, perhaps one to sign in"));
            }
            self.ensure_fits(response.content_length().unwrap_or(0))?;
            while let Some(chunk) = response.chunk().await.map_err(failed)? {
                if take(&chunk)?.is_break() {
                    break;
                }
            }
            Ok(())
        })
    }
}

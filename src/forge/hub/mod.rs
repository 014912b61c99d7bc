//! A client of Hugging Face's Hub: its JSON API, and the files of a commit.
//!
//! The token goes to the endpoint alone. Redirects are followed here, so that one which leaves the
//! endpoint drops it for good.

mod body;
mod headers;
mod pages;

use std::time::Duration;

use http::{StatusCode, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::redirect::Policy;
use reqwest::{Response, Url as Address};
use serde_json::Value;
use tokio::runtime::Runtime;

pub use self::body::Body;
pub use self::pages::Pages;
use super::http::{causes, start};
use crate::base::{Error, Kind, Result, progress};
use crate::git::{HubSite, Id, Transport, Url, is_on_hugging_face, no_access, rate_limited};

const MOST_REDIRECTS: usize = 10;
const MOST_ATTEMPTS: u32 = 5;
/// The Hub counts requests in windows of five minutes.
const LONGEST_WAIT: Duration = Duration::from_secs(310);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const IN_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A connection to the Hub, or to the mirror in `HF_ENDPOINT`.
pub struct Hub {
    site: HubSite,
    endpoint: Address,
    runtime: Runtime,
    client: reqwest::Client,
}

/// The bytes of a file from `start` on, up to `end` and without it.
#[derive(Clone, Copy)]
pub struct Range {
    pub start: u64,
    pub end: Option<u64>,
}

impl Hub {
    /// Fails in an offline run.
    pub fn connect(transport: &Transport) -> Result<Hub> {
        if transport.offline {
            return Err(Error::new(
                Kind::Offline,
                "the Hub must be asked, and this run is offline",
            )
            .hint("run it without --offline"));
        }
        transport.hub.ensure_usable()?;
        let builder = reqwest::Client::builder()
            .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .connect_timeout(transport.timeout)
            .read_timeout(transport.timeout);
        let (runtime, client) = start(builder).map_err(failed)?;
        let site = transport.hub.for_web();
        let endpoint = site.endpoint().parse().map_err(failed)?;
        Ok(Hub { site, endpoint, runtime, client })
    }

    /// `path` starts with `/api/`. A 404 is an error of the kind `Gone`.
    pub fn fetch_json(&self, path: &str) -> Result<Value> {
        self.get(self.address(path)?, None)?.json()
    }

    /// The pages of the list at `path`. Each is requested when the iterator gets to it.
    pub fn pages(&self, path: &str) -> Result<Pages<'_>> {
        Ok(Pages::new(self, self.address(path)?))
    }

    /// Starts to read a file. The server may ignore the range, so see [`Body::start`].
    pub fn open_file(
        &self,
        repository: &str,
        commit: Id,
        path: &str,
        range: Range,
    ) -> Result<Body<'_>> {
        let path = format!("/{repository}/resolve/{commit}/{path}");
        let address = self.address(&utf8_percent_encode(&path, IN_PATH).to_string())?;
        self.get(address, Some(range).filter(|it| it.start > 0 || it.end.is_some()))
    }

    /// Whether it has this file. Another kind of server may answer any path with a web page.
    pub fn serves(&self, repository: &str, commit: Id, path: &str) -> bool {
        let first_byte = Range { start: 0, end: Some(1) };
        self.open_file(repository, commit, path, first_byte).is_ok_and(|body| {
            let kind = headers::text(body.response.headers(), header::CONTENT_TYPE.as_str());
            !kind.is_some_and(|kind| kind.starts_with("text/html"))
        })
    }

    fn address(&self, path: &str) -> Result<Address> {
        format!("{}{path}", self.site.endpoint()).parse().map_err(failed)
    }

    /// Where a link in the reply from `base` leads. A mirror may pass on the Hub's own links.
    fn follow(&self, base: &Address, link: &str) -> Result<Address> {
        let target = base.join(link).map_err(|_| failed("it sent a link that is no address"))?;
        if self.site.is_mirror() && target.as_str().parse().is_ok_and(|it| is_on_hugging_face(&it))
        {
            let query = target.query().map(|query| format!("?{query}")).unwrap_or_default();
            return self.address(&format!("{}{query}", target.path()));
        }
        if target.scheme() != "https" && target.scheme() != base.scheme() {
            return Err(failed("it sent a link that would drop TLS"));
        }
        Ok(target)
    }

    /// Waits out a rate limit, and tries again after a fault that may pass.
    fn get(&self, address: Address, range: Option<Range>) -> Result<Body<'_>> {
        let mut token = self.site.token();
        let mut waited = Duration::ZERO;
        let mut attempt = 0;
        loop {
            let response = self.send(address.clone(), range, token)?;
            let status = response.status();
            if status.is_success() {
                return Body::new(&self.runtime, response);
            }
            if status == StatusCode::UNAUTHORIZED && token.is_some() {
                // A server refuses a bad token even for what it would show to anyone.
                token = None;
                continue;
            }
            let pause = FIRST_PAUSE * 2_u32.pow(attempt);
            let wait = headers::requested_wait(status, response.headers()).unwrap_or(pause);
            attempt += 1;
            waited = waited.saturating_add(wait);
            let may_pass = status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
            if !may_pass || attempt == MOST_ATTEMPTS || waited > LONGEST_WAIT {
                return Err(self.refusal(&response));
            }
            if wait > pause {
                let wait = humantime::format_duration(wait);
                progress::note(&format!("the Hub limits our requests; waiting {wait}"));
            }
            std::thread::sleep(wait);
        }
    }

    fn send(
        &self,
        mut address: Address,
        range: Option<Range>,
        mut token: Option<&str>,
    ) -> Result<Response> {
        for _ in 0..=MOST_REDIRECTS {
            token = token.filter(|_| address.origin() == self.endpoint.origin());
            let mut request = self.client.get(address.clone());
            if let Some(token) = token {
                request = request.bearer_auth(token);
            }
            if let Some(Range { start, end }) = range {
                let last = end.map(|end| (end - 1).to_string()).unwrap_or_default();
                request = request.header(header::RANGE, format!("bytes={start}-{last}"));
            }
            let response = self.runtime.block_on(async { request.send().await });
            let response = response.map_err(|error| failed(causes(&error.without_url())))?;
            let location = headers::text(response.headers(), header::LOCATION.as_str());
            match location.filter(|_| response.status().is_redirection()) {
                Some(location) => address = self.follow(&address, location)?,
                None => return Ok(response),
            }
        }
        Err(failed("its redirects never end"))
    }

    fn refusal(&self, response: &Response) -> Error {
        let answer = format!("the Hub answered {}", response.status());
        let is_from_endpoint = response.url().origin() == self.endpoint.origin();
        match response.status() {
            StatusCode::NOT_FOUND | StatusCode::GONE => {
                Error::new(Kind::Gone, answer).hint("see whether it was renamed or deleted")
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if is_from_endpoint => {
                no_access("it").about(answer)
            }
            StatusCode::TOO_MANY_REQUESTS => rate_limited(),
            _ => Error::new(Kind::Unreachable, answer).hint("try again later"),
        }
    }
}

/// Whether the Hub tells a stranger that `url` is public, and that its files need a token. It
/// fails for a repository that the Hub doesn't list.
pub fn fetch_is_gated(transport: &Transport, url: &Url) -> Result<bool> {
    let Some(repository) = transport.hub.repository_of(url) else { return Ok(false) };
    let has_kind = ["datasets/", "spaces/"].iter().any(|kind| repository.starts_with(kind));
    let path = format!("/api/{}{repository}", if has_kind { "" } else { "models/" });
    let stranger = Transport { hub: transport.hub.without_token(), ..transport.clone() };
    let about = Hub::connect(&stranger)?.fetch_json(&path)?;
    // It is "auto" or "manual", by how access is granted.
    let is_gated = about["gated"].is_string() || about["gated"] == true;
    Ok(is_gated && about["private"] != true)
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::new(Kind::Unreachable, format!("cannot read from the Hub: {cause}"))
        .hint("check the network and HF_ENDPOINT, then try again")
}

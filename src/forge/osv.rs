//! Asks OSV's API for records. No token is sent.

use std::collections::HashSet;
use std::time::Duration;

use reqwest::redirect::Policy;
use serde_json::{Map, Value, json};

use super::http::{causes, start};
use crate::base::{Error, Kind, Result, progress};
use crate::git::{Id, Transport};

const ADDRESS_VARIABLE: &str = "ONEBIT_PINS_OSV_URL";
const DEFAULT_ADDRESS: &str = "https://api.osv.dev";
/// Twice what OSV sends at most.
const REPLY_LIMIT: usize = 64 << 20;
const MOST_PAGES: usize = 200;
/// A server that sends a byte now and then never meets the time-out between reads.
const TIME_LIMIT: Duration = Duration::from_mins(10);

/// All that OSV is told.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Query {
    /// The records that OSV has found to affect a commit.
    Commit(Id),
    /// Every record of the repository at this web address.
    Repository(String),
}

/// The records of every page.
pub fn fetch_records(transport: &Transport, query: &Query) -> Result<Vec<Value>> {
    if transport.offline {
        return Err(Error::new(Kind::Offline, "OSV must be asked, and this run is offline")
            .hint("run it without --offline, or use a folder of records as the source"));
    }
    let _task = progress::task("asking OSV");
    let chosen = std::env::var(ADDRESS_VARIABLE).ok().filter(|text| !text.is_empty());
    let site = chosen.as_deref().unwrap_or(DEFAULT_ADDRESS).trim_end_matches('/');
    let address = format!("{site}/v1/query");
    let builder = reqwest::Client::builder()
        .user_agent(concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .connect_timeout(transport.timeout)
        .read_timeout(transport.timeout)
        .timeout(TIME_LIMIT);
    let (runtime, client) = start(builder).map_err(failed)?;
    let mut body = match query {
        Query::Commit(commit) => json!({ "commit": commit }),
        Query::Repository(url) => json!({ "package": { "ecosystem": "GIT", "name": url } }),
    };
    let mut records = Vec::new();
    let mut tokens = HashSet::new();
    loop {
        let reply = runtime.block_on(post(&client, &address, &body))?;
        let page = Page::parse(&reply).ok_or_else(|| failed("its reply is no list of records"))?;
        records.extend(page.records);
        let Some(token) = page.next else { return Ok(records) };
        if !tokens.insert(token.clone()) || tokens.len() > MOST_PAGES {
            return Err(failed("its pages never end"));
        }
        body["page_token"] = token.into();
    }
}

struct Page {
    records: Vec<Value>,
    next: Option<String>,
}

impl Page {
    /// OSV leaves out an empty list, so `{}` means none. Any other object must be a page.
    fn parse(reply: &[u8]) -> Option<Page> {
        let mut members: Map<String, Value> = serde_json::from_slice(reply).ok()?;
        let records = members.remove("vulns");
        let next = members.remove("next_page_token");
        if records.is_none() && next.is_none() && !members.is_empty() {
            return None;
        }
        let records = records.map(serde_json::from_value).transpose().ok()?;
        let next: Option<String> = next.map(serde_json::from_value).transpose().ok()?;
        Some(Page { records: records.unwrap_or_default(), next: next.filter(|it| !it.is_empty()) })
    }
}

async fn post(client: &reqwest::Client, address: &str, body: &Value) -> Result<Vec<u8>> {
    let broken = |error: reqwest::Error| failed(causes(&error.without_url()));
    let request = client.post(address).header(http::header::CONTENT_TYPE, "application/json");
    let mut response = request.body(body.to_string()).send().await.map_err(broken)?;
    if response.status() != http::StatusCode::OK {
        return Err(failed(format!("it answered {}", response.status())));
    }
    let mut reply = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        reply.extend_from_slice(&chunk);
        if reply.len() > REPLY_LIMIT {
            return Err(failed("its reply is over the limit of 64 MiB"));
        }
    }
    Ok(reply)
}

fn failed(cause: impl std::fmt::Display) -> Error {
    Error::new(Kind::Unreachable, format!("cannot ask OSV: {cause}"))
        .hint("try again later, or use a folder of records as the source")
}

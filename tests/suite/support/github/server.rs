//! The HTTP side of the stand-in: tokens, faults, paging, and validation of all that passes.

use std::collections::BTreeMap;
use std::io::Cursor;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tiny_http::{Header, Request, Response};

use super::description::Description;
use super::operations::{Call, Reply, error, perform};
use super::releases::{DOWNLOAD, UPLOAD};
use super::state::State;
use super::{GitHub, commits, git_http};

/// Far below GitHub's 100, so that any list of interest has several pages.
const PAGE: usize = 2;

#[derive(Clone)]
pub enum Fault {
    /// Answers with this status, message and headers, and does nothing.
    Refuse(u16, &'static str, Vec<(&'static str, String)>),
    /// Does the work, and answers 502.
    LoseReply,
    /// Stores an upload in the state `starter`, and answers 502.
    BreakUpload,
    /// Another client gets in just before.
    Race(fn(&mut State)),
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    pub url: String,
    /// Its id in GitHub's description, or `git`.
    pub operation: String,
    pub authorization: Vec<String>,
}

#[derive(Default)]
pub struct Server {
    pub state: State,
    pub origin: String,
    pub prefix: String,
    pub storage_origin: String,
    /// The operation that each waits for. Each is used once.
    pub faults: Vec<(String, Fault)>,
    pub seen: Vec<Seen>,
    /// The request at which a process is killed.
    pub kill: Option<Kill>,
    /// Requests and replies that GitHub's description doesn't allow.
    pub violations: Vec<String>,
}

pub struct Kill {
    /// How many steps pass first. Each request has two: its work, and its reply.
    pub after: usize,
    pub process: Pid,
}

/// Which of GitHub's hosts a request came to.
#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    Api,
    Uploads,
    /// Where a download is redirected to. It is not GitHub's, and must get no token.
    Storage,
}

pub fn header_values(request: &Request, name: &'static str) -> Vec<String> {
    let headers = request.headers().iter().filter(|header| header.field.equiv(name));
    headers.map(|header| header.value.to_string()).collect()
}

type Headers = Vec<(&'static str, String)>;

impl Server {
    pub fn serve(&mut self, description: &Description, host: Host, mut request: Request) {
        let mut body = Vec::new();
        if request.as_reader().read_to_end(&mut body).is_err() || self.kills_now() {
            return;
        }
        // A proxy passes the whole URL on.
        let url = request.url().trim_start_matches(&self.origin).to_owned();
        let mut seen = Seen {
            method: request.method().to_string(),
            url,
            operation: "git".into(),
            authorization: header_values(&request, "authorization"),
        };
        let response = if seen.url.contains(".git/") {
            git_http::answer(&self.state.remotes, &request, &seen, body)
        } else if host == Host::Storage {
            self.stored_file(&mut seen)
        } else {
            let mut headers = vec![("content-type", "application/json".to_owned())];
            let answer = self.answer(description, &request, &mut seen, &body, &mut headers);
            let is_misdirected = (host == Host::Uploads) != (seen.operation == UPLOAD);
            let answer = if is_misdirected { Err("the wrong host".to_owned()) } else { answer };
            let (status, body) = answer.unwrap_or_else(|violation| {
                eprintln!("{} {}: {violation}", seen.method, seen.url);
                self.violations.push(format!("{} {}: {violation}", seen.method, seen.url));
                error(400, &violation)
            });
            let mut response = Response::from_string(body.to_string()).with_status_code(status);
            for (name, value) in headers {
                response.add_header(Header::from_bytes(name, value).unwrap());
            }
            response
        };
        self.seen.push(seen);
        self.kills_now();
        // A client that was killed has hung up.
        request.respond(response).ok();
    }

    fn kills_now(&mut self) -> bool {
        let Some(Kill { after, process }) = self.kill.take() else { return false };
        match after.checked_sub(1) {
            Some(after) => self.kill = Some(Kill { after, process }),
            // It may just have ended.
            None => kill(process, Signal::SIGKILL).unwrap_or_default(),
        }
        after == 0
    }

    fn stored_file(&mut self, seen: &mut Seen) -> Response<Cursor<Vec<u8>>> {
        seen.operation = "storage".into();
        if !seen.authorization.is_empty() {
            self.violations.push("a token was sent to the storage host".to_owned());
        }
        let asset = self.state.own_releases.asset(seen.url[1..].parse().unwrap());
        Response::from_data(asset.unwrap().content.clone())
    }

    fn answer(
        &mut self,
        description: &Description,
        request: &Request,
        seen: &mut Seen,
        body: &[u8],
        headers: &mut Headers,
    ) -> Result<Reply, String> {
        let url = url::Url::parse(&format!("{}{}", self.origin, seen.url)).unwrap();
        if url.path() == format!("{}/graphql", self.prefix.trim_end_matches("/v3")) {
            let body = serde_json::from_slice(body).unwrap();
            return Ok(
                log_in(seen).map_or_else(|it| it, |_| commits::graphql(&mut self.state, &body))
            );
        }
        let path = url.path().strip_prefix(&self.prefix).ok_or("outside the API")?;
        let (operation, values) = description.route(&seen.method, path).ok_or("no such route")?;
        seen.operation.clone_from(&operation.id);
        let query: BTreeMap<String, String> = url.query_pairs().into_owned().collect();
        let bytes = body;
        let body: Value = match body {
            _ if operation.id == UPLOAD && request.body_length().is_none() => {
                return Err("an upload needs a Content-Length".to_owned());
            }
            _ if operation.id == UPLOAD => Value::Null,
            [] => Value::Null,
            bytes => serde_json::from_slice(bytes).map_err(|cause| cause.to_string())?,
        };
        description.check_request(operation, &query, &body)?;
        if header_values(request, "user-agent").is_empty() {
            return Err("GitHub requires a User-Agent".to_owned());
        }

        let fault = self.faults.iter().position(|(wanted, _)| *wanted == operation.id);
        let fault = fault.map(|place| self.faults.remove(place).1);
        if let Some(Fault::Race(other)) = fault {
            other(&mut self.state);
        }
        let (status, mut reply) = match (&fault, log_in(seen)) {
            (Some(Fault::Refuse(status, message, extra)), _) => {
                headers.extend(extra.clone());
                error(*status, message)
            }
            (_, Err(refusal)) => refusal,
            (_, Ok(login)) => {
                let (operation, values, query, body) = (&operation.id, &values, &query, &body);
                let call = Call { operation, values, query, body, bytes, login };
                perform(&mut self.state, &call).unwrap_or_else(|refusal| refusal)
            }
        };
        if let Some(Fault::BreakUpload) = fault {
            let draft = self.state.own_releases.all.last_mut().unwrap();
            draft.assets.last_mut().unwrap().is_starter = true;
        }
        if let Some(Fault::LoseReply | Fault::BreakUpload) = fault {
            return Ok(error(502, "Server Error"));
        }
        let wants_bytes = header_values(request, "accept") == ["application/octet-stream"];
        if operation.id == DOWNLOAD && status == 200 && wants_bytes {
            headers.push(("location", format!("{}/{}", self.storage_origin, values[2])));
            return Ok((302, Value::Null));
        }
        if let (Value::Array(items), "GET") = (&mut reply, seen.method.as_str())
            && operation.id != "repos/list-activities"
        {
            headers.extend(keep_one_page(items, &url, &query).map(|link| ("link", link)));
        }
        if status == 204 {
            return Ok((status, reply));
        }
        let mut reply = description.finish_reply(&operation.id, status, reply)?;
        // The description's own text speaks of this state, though its schema lacks it.
        if operation.id == "repos/list-release-assets" {
            let assets = reply.as_array_mut().into_iter().flatten();
            assets.filter(|it| it["state"] == "open").for_each(|it| it["state"] = "starter".into());
        }
        Ok((status, reply))
    }
}

/// Who is calling: nobody, for a read without a token.
fn log_in(seen: &Seen) -> Result<&'static str, Reply> {
    let reads = seen.method == "GET";
    let token = match &seen.authorization[..] {
        [] if reads => return Ok(""),
        [] => return Err(error(401, "Requires authentication")),
        [one] => one.strip_prefix("Bearer ").or(one.strip_prefix("token ")),
        _ => None,
    };
    let permission = match &*seen.operation {
        "repos/create-commit-status" => "statuses",
        "issues/create" | "issues/update" => "issues",
        "git/create-commit" | "git/create-ref" | "pulls/merge" => "contents",
        operation if operation.contains("-release") => "contents",
        _ => "pull-requests",
    };
    authorize(token.unwrap_or_default(), (!reads).then_some(permission))
}

pub fn authorize(token: &str, to_write: Option<&str>) -> Result<&'static str, Reply> {
    match token.strip_prefix(GitHub::READ_TOKEN) {
        _ if token == GitHub::BOT_TOKEN => Ok(GitHub::BOT),
        Some(granted) if to_write.is_none_or(|it| granted.contains(it)) => Ok(GitHub::ACTIONS),
        Some(_) => Err(error(403, "Resource not accessible by integration")),
        None => Err(error(401, "Bad credentials")),
    }
}

/// Returns the `Link` header, if there is more than one page.
fn keep_one_page(
    items: &mut Vec<Value>,
    url: &url::Url,
    query: &BTreeMap<String, String>,
) -> Option<String> {
    let number = |name: &str, default| query.get(name).map_or(default, |it| it.parse().unwrap());
    let (page, size) = (number("page", 1), number("per_page", PAGE).min(PAGE));
    let last = items.len().div_ceil(size);
    *items = items.drain(..).skip((page - 1) * size).take(size).collect();
    let link = |(relation, page): (&str, usize)| {
        let (mut url, mut query) = (url.clone(), query.clone());
        query.insert("page".to_owned(), page.to_string());
        url.query_pairs_mut().clear().extend_pairs(query);
        format!("<{url}>; rel=\"{relation}\"")
    };
    let before = (page > 1).then_some([("prev", page - 1), ("first", 1)]);
    let after = (page < last).then_some([("next", page + 1), ("last", last)]);
    let links: Vec<String> = before.into_iter().chain(after).flatten().map(link).collect();
    (!links.is_empty()).then(|| links.join(", "))
}

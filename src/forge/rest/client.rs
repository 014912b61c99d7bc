//! Requests, one at a time, with bounded retries that never post anything twice.

use std::cell::Cell;
use std::time::Duration;

use http::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Server;
use super::reply::Reply;
use crate::base::{Error, Kind, Result, progress};
use crate::config::ForgeKind;
use crate::forge::http::{causes, start};

pub const ATTEMPTS: u32 = 4;
const PAGE_LIMIT: usize = 100;
pub const GRAPHQL: &str = "/graphql";
/// The end of Enterprise Server's API address, which its GraphQL address doesn't have.
const REST_ONLY: &str = "/v3";

/// A connection to one server.
pub struct Client {
    crab: octocrab::Octocrab,
    runtime: tokio::runtime::Runtime,
    server: Server,
    pub is_token_refused: Cell<bool>,
}

enum ApiFailure {
    /// The forge said no, so nothing was done.
    Refused(StatusCode, Error),
    /// A time-out or a 5xx: it may have been done all the same.
    Unclear(Error),
}

impl Client {
    pub fn new(server: Server) -> Result<Client> {
        let failed = |cause: String| {
            Error::system(format!("cannot set up a client for {}: {cause}", server.api))
                .hint("check GITHUB_API_URL and the proxy variables")
        };
        // Octocrab's own client would ignore the proxy variables.
        let builder = reqwest::Client::builder().timeout(Duration::from_mins(1));
        let (runtime, http) = start(builder).map_err(failed)?;
        let _inside = runtime.enter();
        let mut builder = octocrab::Octocrab::builder()
            .base_uri(server.api.trim_end_matches(REST_ONLY))
            .map_err(|cause| failed(causes(&cause)))?;
        if let Some(token) = &server.token {
            builder = builder.personal_token(token.clone());
        }
        Ok(Client {
            crab: builder.build_with_reqwest(http).map_err(|cause| failed(causes(&cause)))?,
            runtime,
            is_token_refused: Cell::new(false),
            server,
        })
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.repeatable(Method::GET, path, None)
    }

    /// `None` when the forge answers with `absent`.
    pub fn get_unless<T: DeserializeOwned>(
        &self,
        path: &str,
        absent: &[StatusCode],
    ) -> Result<Option<T>> {
        match self.persist(&Method::GET, path, None) {
            Err(ApiFailure::Refused(status, _)) if absent.contains(&status) => Ok(None),
            result => result?.decode(path).map(Some),
        }
    }

    /// For what anyone may be able to read, which is refused all the same to a bad token.
    pub fn get_public<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        match (self.persist(&Method::GET, path, None), self.server.credentials()) {
            (Err(ApiFailure::Refused(StatusCode::NOT_FOUND, _)), _) => Ok(None),
            (
                Err(ApiFailure::Refused(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, error)),
                Some(token),
            ) => {
                let anonymous = Client::new(Server { token: None, ..self.server.clone() })?;
                let found = anonymous.get(path).map_err(|_| error)?;
                token.warn_of_refusal();
                Ok(Some(found))
            }
            (result, _) => result?.decode(path).map(Some),
        }
    }

    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        match self.first_pages(path, PAGE_LIMIT)? {
            (items, true) => Ok(items),
            _ => Err(Error::invalid(format!("{path} is over the limit of {PAGE_LIMIT} pages"))),
        }
    }

    /// For the lists whose pages Gitea doesn't link. `path` has no query.
    pub fn list_unlinked<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        if self.server.kind != ForgeKind::Gitea {
            return self.list(path);
        }
        let mut items = Vec::new();
        for page in 1..=PAGE_LIMIT {
            let more: Option<Vec<T>> = self.get(&format!("{path}?limit=50&page={page}"))?;
            match more.filter(|more| !more.is_empty()) {
                Some(more) => items.extend(more),
                None => return Ok(items),
            }
        }
        Err(Error::invalid(format!("{path} is over the limit of {PAGE_LIMIT} pages")))
    }

    /// The items of at most `pages` pages, and whether those are all.
    pub fn first_pages<T: DeserializeOwned>(
        &self,
        path: &str,
        pages: usize,
    ) -> Result<(Vec<T>, bool)> {
        let size = if self.server.kind == ForgeKind::Gitea { "limit" } else { "per_page" };
        let mark = if path.contains('?') { '&' } else { '?' };
        let mut items = Vec::new();
        let mut next = format!("{path}{mark}{size}=100");
        for _ in 0..pages {
            let reply = self.persist(&Method::GET, &next, None)?;
            items.extend(reply.decode::<Vec<T>>(path)?);
            let links = reply
                .headers
                .get(http::header::LINK)
                .and_then(|links| links.to_str().ok())
                .unwrap_or_default();
            let Some((link, _)) = links
                .split('<')
                .filter_map(|link| link.split_once('>'))
                .find(|(_, rest)| rest.contains("rel=\"next\""))
            else {
                return Ok((items, true));
            };
            let inside = link.strip_prefix(&self.server.api).filter(|rest| rest.starts_with('/'));
            next = inside
                .ok_or_else(|| {
                    Error::invalid(format!("the next page of {path} is not at {}", self.server.api))
                })?
                .to_owned();
        }
        Ok((items, false))
    }

    /// Asks once. `Ok` has the reply to a request that was done, or that was refused with one of `expected`.
    pub fn attempt(
        &self,
        method: &Method,
        path: &str,
        body: &Value,
        expected: &[StatusCode],
    ) -> Result<Reply> {
        let reply = self.send(method, path, Some(body))?;
        match reply.status.is_success() || expected.contains(&reply.status) {
            true => Ok(reply),
            false => Err(reply.refusal(&self.server, method, path)),
        }
    }

    /// For a request that does no harm when it is made twice.
    pub fn repeatable<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<T> {
        self.persist(&method, path, body)?.decode(path)
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        match self.persist(&Method::DELETE, path, None) {
            Ok(_) | Err(ApiFailure::Refused(StatusCode::NOT_FOUND, _)) => Ok(()),
            Err(failure) => Err(failure.into()),
        }
    }

    /// Posts once. After an unclear failure, `find` says whether it worked before it is tried again.
    pub fn create<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &Value,
        find: impl Fn() -> Result<Option<T>>,
    ) -> Result<T> {
        let mut attempt = 1;
        loop {
            let error = match self.within_limits(&Method::POST, path, Some(body)) {
                Ok(reply) => return reply.decode(path),
                // Another run may have been quicker.
                Err(ApiFailure::Refused(
                    StatusCode::UNPROCESSABLE_ENTITY | StatusCode::CONFLICT,
                    error,
                )) => {
                    return find()?.ok_or(error);
                }
                Err(ApiFailure::Refused(_, error)) => return Err(error),
                Err(ApiFailure::Unclear(error)) => error,
            };
            back_off(attempt);
            match find()? {
                Some(made) => return Ok(made),
                None if attempt == ATTEMPTS => return Err(error),
                None => attempt += 1,
            }
        }
    }

    fn persist(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
    ) -> std::result::Result<Reply, ApiFailure> {
        for attempt in 1..ATTEMPTS {
            match self.within_limits(method, path, body) {
                Err(ApiFailure::Unclear(_)) => back_off(attempt),
                settled => return settled,
            }
        }
        self.within_limits(method, path, body)
    }

    /// Waits out rate limits. A limited request was not carried out, so repeating it is safe.
    fn within_limits(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
    ) -> std::result::Result<Reply, ApiFailure> {
        let mut attempt = 1;
        loop {
            let reply = self.send(method, path, body).map_err(ApiFailure::Unclear)?;
            match reply.rate_limit_wait() {
                Some(_) if attempt < ATTEMPTS && reply.wait_out_limit(&self.server) => attempt += 1,
                // This goes for a 403 too, which would otherwise be blamed on the token.
                Some(_) => {
                    let error = reply.refusal(&self.server, method, path);
                    return Err(ApiFailure::Refused(StatusCode::TOO_MANY_REQUESTS, error));
                }
                _ if reply.status.is_success() => return Ok(reply),
                _ if reply.status.is_server_error() => {
                    return Err(ApiFailure::Unclear(reply.refusal(&self.server, method, path)));
                }
                _ => {
                    return Err(ApiFailure::Refused(
                        reply.status,
                        reply.refusal(&self.server, method, path),
                    ));
                }
            }
        }
    }

    fn send(&self, method: &Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        progress::trace(&format!("{method} {}{path}", self.server.api));
        let is_below = self.server.api.ends_with(REST_ONLY) && path != GRAPHQL;
        let path = format!("{}{path}", if is_below { REST_ONLY } else { "" });
        let exchange = async {
            let request = http::Request::builder()
                .method(method)
                .uri(path)
                .header(http::header::ACCEPT, "application/vnd.github+json");
            let response = self.crab.execute(self.crab.build_request(request, body)?).await?;
            let status = response.status();
            let headers = response.headers().clone();
            self.is_token_refused.set(status == StatusCode::UNAUTHORIZED);
            Ok(Reply { status, headers, body: self.crab.body_to_string(response).await? })
        };
        self.runtime.block_on(exchange).map_err(|cause: octocrab::Error| {
            Error::new(
                Kind::Unreachable,
                format!("cannot reach {}: {}", self.server.api, causes(&cause)),
            )
            .hint(
                "check the network, GITHUB_API_URL, \
                 HTTPS_PROXY and, for a private CA, SSL_CERT_FILE",
            )
        })
    }
}

impl From<ApiFailure> for Error {
    fn from(failure: ApiFailure) -> Error {
        let (ApiFailure::Refused(_, error) | ApiFailure::Unclear(error)) = failure;
        error
    }
}

pub(super) fn back_off(attempt: u32) {
    std::thread::sleep(Duration::from_millis(250) * 2_u32.pow(attempt));
}

/// For a value in a query.
pub(super) fn encode(value: &str) -> String {
    form_urlencoded::byte_serialize(value.as_bytes()).collect()
}

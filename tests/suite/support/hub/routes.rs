//! What the Hub answers, as huggingface_hub's source describes it.

use std::io::Write;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::wire::{Reply, Request};
use super::{Access, Fault, Hub, Seen, Server, object_path};

impl Server {
    pub(super) fn answer(&self, request: &Request, is_elsewhere: bool) -> Reply {
        let mut state = self.state.lock().unwrap();
        let due = state.faults.iter().position(|(part, _)| request.url.contains(part));
        let fault = due.map(|at| state.faults.remove(at).1);
        let latency = state.latency;
        drop(state);
        std::thread::sleep(latency);

        let range = request.headers.get("range").cloned();
        let mut reply = match &fault {
            Some(Fault::Refuse(status, headers)) => (headers.iter())
                .fold(Reply::new(*status, ""), |reply, (name, value)| reply.with(name, value)),
            _ => self.route(request, is_elsewhere),
        };
        if let Some(range) = &range
            && reply.status == 200
            && !matches!(fault, Some(Fault::IgnoreRange))
        {
            reply = part_of(&reply.body, range);
        }
        match fault {
            Some(Fault::CutAfter(length)) => reply.cut_after = Some(length.min(reply.body.len())),
            Some(Fault::Corrupt) => *reply.body.last_mut().unwrap() ^= 1,
            _ => {}
        }
        self.state.lock().unwrap().seen.push(Seen {
            is_elsewhere,
            url: request.url.clone(),
            token: token_of(request),
            range,
            sent: reply.cut_after.unwrap_or(reply.body.len()),
        });
        reply
    }

    fn route(&self, request: &Request, is_elsewhere: bool) -> Reply {
        let (path, query) = request.url.split_once('?').unwrap_or((&request.url, ""));
        let path = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
        let token = token_of(request);
        if token.as_ref().is_some_and(|token| token != Hub::TOKEN) {
            return unauthorized();
        }
        let access = |id: &str| self.state.lock().unwrap().access.get(id).copied();
        let folder = |id: &str| self.home.join(format!("remotes/{id}.git/.git"));
        match path[1..].split('/').collect::<Vec<_>>()[..] {
            ["api", "models"] => self.list(query),
            ["api", "models", owner, name] => {
                let id = format!("{owner}/{name}");
                match access(&id) {
                    _ if !folder(&id).exists() => Reply::new(404, ""),
                    Some(Access::Private) if token.is_none() => unauthorized(),
                    access => {
                        let is_gated = access == Some(Access::Gated);
                        let gated = if is_gated { json!("manual") } else { json!(false) };
                        let private = access == Some(Access::Private);
                        Reply::new(
                            200,
                            json!({ "id": id, "gated": gated, "private": private }).to_string(),
                        )
                    }
                }
            }
            ["lfs", owner, name, sha256] if is_elsewhere => {
                let object = folder(&format!("{owner}/{name}")).join(object_path(sha256));
                std::fs::read(object).map_or(Reply::new(404, ""), |bytes| Reply::new(200, bytes))
            }
            [owner, name, ref rest @ ..] => {
                let id = format!("{owner}/{}", name.trim_end_matches(".git"));
                match rest {
                    _ if !folder(&id).exists() => Reply::new(404, ""),
                    _ if access(&id).is_some() && token.is_none() => unauthorized(),
                    ["resolve", commit, file @ ..] => self.resolve(&id, commit, &file.join("/")),
                    _ => self.serve_git(request, &format!("/{id}.git/{}", rest.join("/")), query),
                }
            }
            _ => Reply::new(404, ""),
        }
    }

    fn list(&self, query: &str) -> Reply {
        let state = self.state.lock().unwrap();
        let number =
            |name: &str| query.split('&').find_map(|it| it.strip_prefix(name)?.parse().ok());
        let start = number("cursor=").unwrap_or(0);
        let size = number("limit=").unwrap_or(usize::MAX).min(state.page_size);
        let end = state.listed.len().min(start + size);
        let reply = Reply::new(200, json!(state.listed[start..end]).to_string());
        if end == state.listed.len() {
            return reply;
        }
        let origin = if state.links_elsewhere { &self.elsewhere } else { &self.endpoint };
        let query = query.split("&cursor=").next().unwrap();
        reply.with("Link", format!("<{origin}/api/models?{query}&cursor={end}>; rel=\"next\""))
    }

    fn resolve(&self, id: &str, commit: &str, file: &str) -> Reply {
        let mut git = self.git();
        git.current_dir(self.home.join(format!("remotes/{id}.git")));
        let blob = git.args(["cat-file", "blob", &format!("{commit}:{file}")]).output().unwrap();
        let text = String::from_utf8_lossy(&blob.stdout);
        match text.lines().nth(1).and_then(|line| line.strip_prefix("oid sha256:")) {
            _ if !blob.status.success() => Reply::new(404, ""),
            Some(sha256) => Reply::new(302, "")
                .with("Location", format!("{}/lfs/{id}/{sha256}", self.elsewhere)),
            None => Reply::new(200, blob.stdout),
        }
    }

    fn git(&self) -> Command {
        let mut git = Command::new(which::which("git").unwrap());
        git.env_clear().env("PATH", std::env::var("PATH").unwrap());
        git.env("HOME", &self.home).env("GIT_CONFIG_NOSYSTEM", "1");
        git
    }

    fn serve_git(&self, request: &Request, path: &str, query: &str) -> Reply {
        let mut git = self.git();
        git.arg("http-backend").env("GIT_PROJECT_ROOT", self.home.join("remotes"));
        git.envs([("GIT_HTTP_EXPORT_ALL", "1"), ("REQUEST_METHOD", &request.method)]);
        git.envs([("PATH_INFO", path), ("QUERY_STRING", query)]);
        for (variable, header) in [
            ("CONTENT_TYPE", "content-type"),
            ("HTTP_CONTENT_ENCODING", "content-encoding"),
            ("HTTP_GIT_PROTOCOL", "git-protocol"),
        ] {
            git.envs(request.headers.get(header).map(|value| (variable, value)));
        }
        let piped = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let body = request.body.clone();
        std::thread::spawn(move || stdin.write_all(&body));
        let output = child.wait_with_output().unwrap().stdout;

        let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
        let mut reply = Reply::new(200, &output[end + 4..]);
        for line in String::from_utf8_lossy(&output[..end]).lines() {
            match line.split_once(": ").unwrap() {
                ("Status", status) => reply.status = status[..3].parse().unwrap(),
                ("Content-Length", _) => {}
                (name, value) => reply = reply.with(name, value),
            }
        }
        reply
    }
}

fn token_of(request: &Request) -> Option<String> {
    match request.headers.get("authorization")?.split_once(' ')? {
        ("Basic", pair) => {
            let pair = String::from_utf8(BASE64_STANDARD.decode(pair).unwrap()).unwrap();
            Some(pair.split_once(':')?.1.to_owned())
        }
        (_, token) => Some(token.to_owned()),
    }
}

fn unauthorized() -> Reply {
    Reply::new(401, "").with("WWW-Authenticate", "Basic realm=\"git\"")
}

fn part_of(whole: &[u8], range: &str) -> Reply {
    let (first, last) = range.strip_prefix("bytes=").unwrap().split_once('-').unwrap();
    let start: usize = first.parse().unwrap();
    let end = last.parse().map_or(whole.len(), |last: usize| whole.len().min(last + 1));
    if start >= end {
        return Reply::new(416, "");
    }
    Reply::new(206, &whole[start..end])
        .with("Content-Range", format!("bytes {start}-{}/{}", end - 1, whole.len()))
}

//! Git over HTTP, by `git http-backend`. A push, or any use of a `private` path, needs a token.

use std::io::{Cursor, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use tiny_http::{Header, Request, Response};

use super::server::{Seen, authorize, header_values};

/// The value of the `Authorization` header with which git presents a token.
pub fn basic(token: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("x-access-token:{token}")))
}

pub fn answer(
    remotes: &Path,
    request: &Request,
    seen: &Seen,
    body: Vec<u8>,
) -> Response<Cursor<Vec<u8>>> {
    let refuse = |status: u16, text: &str| Response::from_string(text).with_status_code(status);
    let pushes = seen.url.contains("git-receive-pack");
    let refusal = match &seen.authorization[..] {
        [] => (pushes || seen.url.contains("private")).then_some(401),
        [header] => {
            let decoded = BASE64_STANDARD.decode(header.rsplit(' ').next().unwrap()).unwrap();
            let token = str::from_utf8(&decoded).unwrap().rsplit(':').next().unwrap();
            authorize(token, pushes.then_some("contents")).err().map(|(status, _)| status)
        }
        _ => return refuse(400, "Duplicate header: \"Authorization\""),
    };
    if let Some(status) = refusal {
        let challenge = Header::from_bytes("www-authenticate", "Basic realm=\"GitHub\"");
        return refuse(status, "Access to the repository is denied.")
            .with_header(challenge.unwrap());
    }

    let (path, query) = seen.url.split_once('?').unwrap_or((&seen.url, ""));
    let mut git = Command::new(which::which("git").unwrap());
    git.arg("http-backend").env_clear().env("PATH", std::env::var("PATH").unwrap());
    git.env("HOME", remotes.parent().unwrap()).env("GIT_PROJECT_ROOT", remotes);
    git.envs([("GIT_HTTP_EXPORT_ALL", "1"), ("GIT_CONFIG_NOSYSTEM", "1"), ("REMOTE_USER", "git")]);
    git.envs([("PATH_INFO", path), ("QUERY_STRING", query), ("REQUEST_METHOD", &seen.method)]);
    for (variable, header) in [
        ("CONTENT_TYPE", "content-type"),
        ("HTTP_CONTENT_ENCODING", "content-encoding"),
        ("HTTP_GIT_PROTOCOL", "git-protocol"),
    ] {
        git.envs(header_values(request, header).into_iter().map(|value| (variable, value)));
    }
    let piped = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::spawn(move || stdin.write_all(&body));
    let output = child.wait_with_output().unwrap().stdout;

    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    let mut response = Response::from_data(&output[end + 4..]);
    for line in String::from_utf8_lossy(&output[..end]).lines() {
        response = match line.strip_prefix("Status: ") {
            Some(status) => response.with_status_code(status[..3].parse::<u16>().unwrap()),
            None => response.with_header(line.parse::<Header>().unwrap()),
        };
    }
    response
}

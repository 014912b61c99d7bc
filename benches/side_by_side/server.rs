//! Git's smart HTTP on a loopback port, with a delay before each answer.
//!
//! It runs `git upload-pack` itself, as hosts do. Going through `git http-backend` would start
//! three processes a request, on the cores that the measured programs need.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

/// Serves until the benchmark ends, and returns the base URL. `git` makes a command that runs in
/// the folder of the repositories.
pub fn start(
    latency: Duration,
    git: impl Fn() -> Command + Send + Sync + 'static,
) -> io::Result<String> {
    let (listener, git) = (TcpListener::bind("127.0.0.1:0")?, Arc::new(git));
    let url = format!("http://{}", listener.local_addr()?);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let git = Arc::clone(&git);
            thread::spawn(move || answer(&stream, latency, git()));
        }
    });
    Ok(url)
}

/// One request a connection, which costs next to nothing on loopback. Speaks protocol 2 only.
fn answer(mut stream: &TcpStream, latency: Duration, mut git: Command) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut request = BufReader::new(stream);
    let lines = (&mut request).lines().take_while(|it| !it.as_ref().is_ok_and(String::is_empty));
    let head: Vec<String> = lines.collect::<io::Result<_>>()?;
    let headers: HashMap<&str, &str> = head.iter().filter_map(|it| it.split_once(": ")).collect();
    let repository = head.first().and_then(|line| line.split('/').nth(1)).unwrap_or_default();
    let length = headers.get("Content-Length").and_then(|it| it.parse().ok());
    let (mut sent, mut body) = (request.take(length.unwrap_or(0)), Vec::new());
    match headers.get("Content-Encoding") {
        Some(&"gzip") => flate2::read::GzDecoder::new(sent).read_to_end(&mut body)?,
        _ => sent.read_to_end(&mut body)?,
    };
    thread::sleep(latency);

    git.args(["upload-pack", "--stateless-rpc"]).env("GIT_PROTOCOL", "version=2");
    git.args(length.is_none().then_some("--advertise-refs")).args(["--", repository]);
    let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut relay = || {
        child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&body)?;
        let kind = if length.is_none() { "advertisement" } else { "result" };
        let head = format!(
            "HTTP/1.1 200 OK\r\nConnection: close\r\n\
             Content-Type: application/x-git-upload-pack-{kind}\r\n\r\n"
        );
        stream.write_all(head.as_bytes())?;
        io::copy(&mut child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?, &mut stream)
    };
    let relayed = relay();
    child.wait().and(relayed).map(drop)
}

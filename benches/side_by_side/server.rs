//! `git http-backend` on a loopback port, with a delay before each answer.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

/// Serves until the benchmark ends, and returns the base URL. `backend` makes the CGI command.
pub fn start(
    latency: Duration,
    backend: impl Fn() -> Command + Send + Sync + 'static,
) -> io::Result<String> {
    let (listener, backend) = (TcpListener::bind("127.0.0.1:0")?, Arc::new(backend));
    let url = format!("http://{}", listener.local_addr()?);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let backend = Arc::clone(&backend);
            thread::spawn(move || answer(&stream, latency, backend()));
        }
    });
    Ok(url)
}

/// One request a connection, which costs next to nothing on loopback.
fn answer(mut stream: &TcpStream, latency: Duration, mut backend: Command) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut request = BufReader::new(stream);
    let head = read_head(&mut request)?;
    let mut words = head.first().map_or("", |line| line).split(' ');
    let (method, target) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    backend.envs([("REQUEST_METHOD", method), ("PATH_INFO", path), ("QUERY_STRING", query)]);
    let mut body = Vec::new();
    for (name, value) in head.iter().filter_map(|line| line.split_once(": ")) {
        match &*name.to_ascii_lowercase() {
            "content-length" => body.resize(value.parse().map_err(io::Error::other)?, 0),
            "content-type" => _ = backend.env("CONTENT_TYPE", value),
            "content-encoding" => _ = backend.env("HTTP_CONTENT_ENCODING", value),
            "git-protocol" => _ = backend.env("GIT_PROTOCOL", value),
            _ => {}
        }
    }
    request.read_exact(&mut body)?;
    thread::sleep(latency);

    let mut child = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut relay = || {
        child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&body)?;
        let mut output = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        let head = read_head(&mut output)?;
        let status = head.iter().find_map(|line| line.strip_prefix("Status: ")).unwrap_or("200 OK");
        let head =
            format!("HTTP/1.1 {status}\r\nConnection: close\r\n{}\r\n\r\n", head.join("\r\n"));
        stream.write_all(head.as_bytes())?;
        io::copy(&mut output, &mut stream)
    };
    let relayed = relay();
    child.wait().and(relayed).map(drop)
}

fn read_head(from: &mut impl BufRead) -> io::Result<Vec<String>> {
    from.lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty)).collect()
}

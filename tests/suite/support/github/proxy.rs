//! An HTTP proxy on loopback, which leads to the stand-in and nowhere else.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

pub struct Proxy {
    pub address: String,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub fn to(target: &str) -> Proxy {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy =
            Proxy { address: listener.local_addr().unwrap().to_string(), heads: Arc::default() };
        let (target, heads) = (target.to_owned(), proxy.heads.clone());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (target, heads) = (target.clone(), heads.clone());
                thread::spawn(move || relay(client, &target, &heads));
            }
        });
        proxy
    }

    /// The request line and headers that opened each connection.
    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

fn relay(mut client: TcpStream, target: &str, heads: &Mutex<Vec<String>>) -> io::Result<()> {
    let (mut from_client, mut head) = (BufReader::new(client.try_clone()?), String::new());
    while !head.ends_with("\r\n\r\n") && from_client.read_line(&mut head)? > 0 {}
    heads.lock().unwrap().push(head.clone());
    if !head.lines().next().is_some_and(|line| line.contains(target)) {
        return client.write_all(b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n");
    }
    let mut server = TcpStream::connect(target)?;
    if head.starts_with("CONNECT ") {
        client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?;
    } else {
        server.write_all(head.as_bytes())?;
    }
    let mut from_server = server.try_clone()?;
    thread::spawn(move || {
        io::copy(&mut from_server, &mut client).and_then(|_| client.shutdown(Shutdown::Write))
    });
    io::copy(&mut from_client, &mut server)?;
    server.shutdown(Shutdown::Write)
}

//! Private pins are in no output.

use std::io::{BufRead, BufReader, Write};

use super::{Product, fetch_content, licensed, names};
use crate::support::TestRepo;
use crate::support::github::GitHub;

const LINES: [&str; 5] =
    ["sbom -v", "sbom --format spdx", "sbom --json", "notices", "notices --check pins.toml"];

/// It turns everyone away, as a forge does with a stranger.
fn closed_server() -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            lines.take_while(|line| !line.is_empty()).for_each(drop);
            drop(stream.write_all(b"HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n"));
        }
    });
    address
}

#[test]
fn a_pin_that_a_policy_calls_private_is_left_out_wherever_it_is_named() {
    let it = Product::new();
    let [ours, theirs, below] = ["zzsecret", "zzsecret-b", "zzsecret-c"]
        .map(|name| licensed(&it.sandbox, &format!("acme/{name}"), "MIT"));
    ours.add_submodule("below", &below);
    ours.commit("Nest");
    it.lib.add_submodule("zzsecret", &ours);
    it.lib.add_submodule("zzsecret-b", &theirs);
    it.lib.write("pins.toml", "[pins.zzsecret-b]\nprivate = true\n");
    it.app.link("third_party/lib", &it.lib.commit("Add private pins"));
    it.app.add_submodule("zzsecret", &ours);
    it.app.write("zzsecret.cmake", fetch_content("zzsecret", &ours, "main"));
    let before = it.app.commit("Add a pin");
    it.app.append("pins.toml", "[pins.zzsecret]\nprivate = true\n");
    it.app.commit("Call it private");

    for line in LINES {
        it.app.run(line).never_says("zzsecret").never_says(&ours.head());
    }
    assert_eq!(
        names(&it.app.run(&format!("sbom --rev {before}")).exits(0).never_says("zzsecret").json())
            .len(),
        7
    );
}

#[test]
fn a_pin_that_needs_credentials_is_left_out() {
    let it = Product::new();
    let github = GitHub::enterprise(&it.sandbox);
    let secret = licensed(&it.sandbox, "private/zzsecret", "MIT");
    let server = github.url.replace("://", &format!("://me:{}@", GitHub::BOT_TOKEN));
    let url = format!("{server}/private/zzsecret.git");
    let secret = TestRepo { url, ..secret };
    it.lib.add_submodule("zzsecret", &secret);
    it.app.link("third_party/lib", &it.lib.commit("Add a private pin"));
    it.app.write("deps.cmake", fetch_content("zzsecret", &secret, &secret.head()));
    it.app.commit("Add a private pin");
    for line in &LINES[1..] {
        it.app.run(line).never_says("zzsecret");
    }
    assert_eq!(names(&it.app.run("sbom").exits(0).json()).len(), 7);
}

#[test]
fn a_pin_that_turns_us_away_is_left_out_but_not_silently() {
    let it = Product::new();
    it.sandbox.set_env("GIT_ALLOW_PROTOCOL", "file:http");
    let closed = TestRepo { url: format!("{}/acme/zzsecret", closed_server()), ..it.inner.clone() };
    it.app.add_submodule("zzsecret", &closed);
    it.app.commit("Add a pin");
    let run = it.app.run("sbom").exits(2).says("may be private");
    assert!(!run.stdout.contains("zzsecret"), "{run}");
    assert_eq!(run.json()["compositions"][0]["aggregate"], "incomplete");
}

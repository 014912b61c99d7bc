//! OSV's API, against a stand-in on loopback.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{ids, record};
use crate::support::github::{GitHub, Hosted};
use crate::support::{Forked, Sandbox, Solo};

/// Answers `/v1/query`, and keeps what it was asked.
struct Osv {
    server: Arc<tiny_http::Server>,
    queries: Arc<Mutex<Vec<Value>>>,
}

impl Osv {
    fn start(sandbox: &Sandbox, answer: impl Fn(&Value) -> (u16, Value) + Send + 'static) -> Osv {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        sandbox.set_env("ONEBIT_PINS_OSV_URL", &format!("http://{}", server.server_addr()));
        let queries = Arc::new(Mutex::new(Vec::new()));
        let osv = Osv { server: server.clone(), queries: queries.clone() };
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let query: Value = serde_json::from_reader(request.as_reader()).unwrap();
                let has_token = request.headers().iter().any(|it| it.field.equiv("authorization"));
                let is_query = request.url() == "/v1/query" && request.method().as_str() == "POST";
                let (status, reply) =
                    if is_query && !has_token { answer(&query) } else { (400, json!({})) };
                queries.lock().unwrap().push(query);
                let response = tiny_http::Response::from_string(reply.to_string());
                request.respond(response.with_status_code(status)).unwrap();
            }
        });
        osv
    }

    fn empty(sandbox: &Sandbox) -> Osv {
        Osv::start(sandbox, |_| (200, json!({})))
    }

    fn heard(&self) -> String {
        json!(*self.queries.lock().unwrap()).to_string()
    }
}

impl Drop for Osv {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

#[test]
fn every_page_is_read_and_a_commit_that_osv_has_not_indexed_is_judged_here() {
    let Solo { app, lib, sandbox, abc: [a, b, c] } = Solo::new();
    let open = |id| record(id, &lib.url, &[("introduced", &a)]);
    let closed = record("closed", &lib.url, &[("introduced", &a), ("fixed", &b)]);
    let [first, last] = [open("first"), open("last")];
    let osv = Osv::start(&sandbox, move |query| {
        let reply = match query["page_token"].as_str() {
            _ if query["package"].is_null() => json!({}),
            None => json!({ "vulns": [first, closed], "next_page_token": "2" }),
            Some("2") => json!({ "next_page_token": "3" }),
            Some(_) => json!({ "vulns": [last] }),
        };
        (200, reply)
    });
    assert_eq!(ids(&app.run("advisories --json").exits(1)), ["first", "last"]);
    let package = json!({ "ecosystem": "GIT", "name": "https://example.test/org/lib" });
    let page = |token| json!({ "package": package, "page_token": token });
    let asked = json!([{ "package": package }, page("2"), page("3"), { "commit": c }]);
    assert_eq!(osv.heard(), asked.to_string());
}

#[test]
fn osvs_word_on_a_commit_counts_and_its_silence_on_the_next_is_no_fix() {
    let solo = Solo::new();
    let Solo { app, lib, sandbox, abc: [a, ..] } = &solo;
    let original = solo.side_commit("stable", a);
    let [picked, later] = ["D", "E"].map(|subject| lib.change(subject));
    let found = record("PICKED-1", &lib.url, &[("introduced", &original)]);
    let indexed = picked.clone();
    let _osv = Osv::start(sandbox, move |query| {
        (200, if query["commit"] == *indexed { json!({ "vulns": [found] }) } else { json!({}) })
    });
    solo.configure("[advisories]");
    solo.check_at(&picked, "").exits(1).rule("advisories", "fail").says("PICKED-1");
    app.git("commit --quiet --message Move");
    solo.check_at(&later, "").exits(0).never_says("fixes");
}

#[test]
fn nothing_is_sent_unless_asked() {
    let solo = Solo::new();
    let app = &solo.app;
    let osv = Osv::empty(&solo.sandbox);
    solo.lib.change("D");
    solo.configure("min_age = '30d'");
    for line in ["status", "bump lib", "bump lib --to main", "review --base HEAD~"] {
        app.run(line).exits(0).never_says("advisories");
    }
    app.run("advisories --offline").exits(2).says("this run is offline");
    assert_eq!(osv.heard(), "[]");
}

#[test]
fn a_fork_is_asked_about_by_its_upstreams_commit() {
    let forked = Forked::new("");
    let Forked { app, upstream, fork, sandbox } = &forked;
    let base = upstream.head();
    let patch = fork.change("patch");
    forked.pin_fork();
    let fix = upstream.change("fix");
    let former = "https://example.test/founder/lib";
    let found = record("UP-1", former, &[("introduced", "0"), ("fixed", &fix)]);
    let osv = Osv::start(sandbox, move |query| {
        (200, if query["commit"] == *base { json!({ "vulns": [found] }) } else { json!({}) })
    });
    app.run("advisories").exits(1).says("UP-1").says("fork sync lib --to");
    assert!(!osv.heard().contains(&patch));
}

#[test]
fn a_private_pin_is_never_sent_and_is_no_all_clear() {
    let solo = Solo::new();
    let Solo { app, lib, sandbox, .. } = &solo;
    let osv = Osv::empty(sandbox);
    app.add_submodule("same-repository", lib);
    let next = lib.change("D");
    solo.configure("private = true\nmin_age = '30d'\n[advisories]");
    app.run("status").exits(0);
    app.run("advisories").exits(2).says("lib: OSV isn't asked").says("0 pins checked");
    app.run_in_vain("bump same-repository", 2).says("OSV isn't asked");
    solo.check_at(&next, "").exits(2).rule("advisories", "cannot-tell");

    app.link("lib", &solo.abc[2]);
    solo.configure("private = true\n[advisories]\nunchecked = ['lib', 'same-repository']");
    app.run("advisories").exits(2).says("not checked: lib, same-repository");
    let check = solo.check_at(&next, "--json").exits(0).json();
    assert!(check["not_verified"].to_string().contains("lib is not looked up"), "{check}");
    assert_eq!(osv.heard(), "[]");
}

#[test]
fn a_remote_that_needs_credentials_is_never_sent_even_where_it_may_be_shown() {
    let hosted = Hosted::on(GitHub::enterprise);
    let app = &hosted.engine;
    let server = &hosted.github.url;
    let mut lib = hosted.sandbox.remote("private/secret");
    lib.url = format!("{server}/private/secret.git");
    let commit = lib.change("first");
    app.add_submodule("secret", &lib);
    let osv = Osv::empty(&hosted.sandbox);
    let run = || app.run("advisories").exits(2).says("secret: OSV isn't asked");
    run();
    hosted.sandbox.remote("private/app").change("first");
    app.git(&format!("remote set-url origin {server}/private/app.git"));
    run();
    app.append("pins.toml", "[pins.secret]\nprivate = false\n");
    run();
    let heard = osv.heard();
    assert!(heard.contains("commit"), "the public pins are asked about");
    assert!(!heard.contains("secret") && !heard.contains(&commit), "{heard}");
}

#[test]
fn a_server_that_fails_is_no_all_clear() {
    let solo = Solo::new();
    let app = &solo.app;
    solo.configure("[advisories]");
    let next = solo.lib.change("D");
    // The sandbox's own address for OSV hangs up.
    app.run("advisories").exits(2).says("cannot ask OSV");
    app.run_in_vain("bump lib", 2).says("cannot ask OSV");
    solo.check_at(&next, "").exits(2).rule("advisories", "cannot-tell");
    for (status, reply, words) in [
        (503, json!({}), "503"),
        (200, json!({ "message": "try later" }), "no list of records"),
        (200, json!([]), "no list of records"),
        (200, json!({ "vulns": [{ "summary": "no id" }] }), "a record that is none"),
        (200, json!({ "next_page_token": "again" }), "never end"),
    ] {
        let _osv = Osv::start(&solo.sandbox, move |_| (status, reply.clone()));
        app.run("advisories").exits(2).says(words);
    }
}

#[test]
fn a_local_copy_is_asked_about_only_if_the_policy_calls_it_public() {
    let Solo { app, lib, sandbox, abc: [.., c] } = Solo::new();
    let osv = Osv::empty(&sandbox);
    let folder = lib.folder.display();
    app.git(&format!("config --file .gitmodules submodule.lib.url file://{folder}"));
    app.commit("Use a copy");
    app.run("advisories").exits(2).says("OSV isn't asked");
    assert_eq!(osv.heard(), "[]");
    app.write("pins.toml", "[pins.lib]\nprivate = false\n");
    app.run("advisories").exits(0);
    assert_eq!(osv.heard(), json!([{ "commit": c }]).to_string());
}

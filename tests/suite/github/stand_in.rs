//! The stand-in itself: the other tests prove little unless it is as strict as it claims.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::github::GitHub;

/// The status, the `Link` header and the body.
fn call(github: &GitHub, method: &str, path: &str, body: Value) -> (u16, String, Value) {
    let path = path.replace('~', "/repos/onebit/engine");
    #[expect(deprecated, reason = "the other provider needs a long C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let request = client
        .request(method.parse().unwrap(), format!("{}{path}", github.api_url))
        .header("user-agent", "test")
        .bearer_auth(GitHub::BOT_TOKEN)
        .body(if body.is_null() { String::new() } else { body.to_string() });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let reply = request.send().await.unwrap();
        let link = reply.headers().get("link").map_or("", |it| it.to_str().unwrap()).to_owned();
        let status = reply.status().as_u16();
        (status, link, serde_json::from_slice(&reply.bytes().await.unwrap()).unwrap())
    })
}

#[test]
fn every_operation_answers_as_described_within_githubs_limits() {
    let sandbox = Sandbox::new();
    let (github, repo) = (GitHub::start(&sandbox), sandbox.repo("clone"));
    for branch in ["main", "topic"] {
        repo.change(branch);
        repo.git(&format!("push --quiet {} HEAD:refs/heads/{branch}", github.origin.url));
    }
    github.release(GitHub::REPOSITORY, "v1");
    let status = format!("~/statuses/{}", repo.head());
    let pull = json!({ "title": "t", "head": "topic", "base": "main" });
    for (method, path, body, wanted) in [
        ("GET", "/user", Value::Null, 200),
        ("GET", "~", Value::Null, 200),
        ("GET", "~/releases/latest", Value::Null, 200),
        ("POST", "~/pulls", pull.clone(), 201),
        ("POST", "~/pulls", pull, 422),
        ("GET", "~/pulls?head=onebit:topic", Value::Null, 200),
        ("PATCH", "~/pulls/1", json!({ "body": "é".repeat(65_536) }), 200),
        ("PATCH", "~/pulls/1", json!({ "body": "e".repeat(65_537) }), 422),
        ("POST", "~/issues/1/labels", json!({ "labels": ["a b", "c"] }), 200),
        ("POST", "~/issues/1/comments", json!({ "body": "b" }), 201),
        ("PATCH", "~/issues/comments/9000", json!({ "body": "c" }), 200),
        ("GET", "~/issues/1/comments", Value::Null, 200),
        ("POST", "~/issues", json!({ "title": "t" }), 201),
        ("PATCH", "~/issues/2", json!({ "state": "closed" }), 200),
        ("POST", &status, json!({ "state": "pending" }), 201),
        ("POST", &status, json!({ "state": "error", "description": "d".repeat(141) }), 422),
        ("GET", &format!("~/commits/{}/statuses", repo.head()), Value::Null, 200),
    ] {
        let (status, _, reply) = call(&github, method, path, body);
        assert_eq!(status, wanted, "{method} {path}: {reply}");
    }

    let pushed = repo.change("more");
    repo.git(&format!("push --quiet {} HEAD:topic", github.origin.url));
    assert_eq!(call(&github, "GET", "~/pulls/1", Value::Null).2["head"]["sha"], pushed);
    assert_eq!(github.origin.git("rev-parse refs/pull/1/head"), pushed);

    github.open_issue("someone", "third", "");
    let (_, link, page) = call(&github, "GET", "~/issues?state=all&per_page=100", Value::Null);
    assert_eq!(page.as_array().unwrap().len(), 2);
    assert!(link.contains("page=2&per_page=100&state=all>; rel=\"next\""), "{link}");
}

#[test]
#[should_panic(expected = "against GitHub's description")]
fn a_request_that_the_description_forbids_fails_the_test() {
    let github = GitHub::start(&Sandbox::new());
    call(&github, "POST", "~/statuses/abc", json!({ "state": "green" }));
}

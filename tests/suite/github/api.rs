//! Tokens, servers, proxies, releases, and all the ways in which GitHub says no.

use insta::assert_snapshot;

use crate::support::github::{Fault, GitHub, Hosted, Proxy, basic};
use crate::support::{Sandbox, Single};

fn moved(start: fn(&Sandbox) -> GitHub) -> Hosted {
    let hosted = Hosted::on(start);
    hosted.move_upstream();
    hosted
}

fn calls(hosted: &Hosted, operation: &str) -> usize {
    hosted.github.take_requests().iter().filter(|seen| seen.operation == operation).count()
}

fn limit(status: u16, headers: &[(&'static str, String)]) -> Fault {
    Fault::Refuse(status, "API rate limit exceeded", headers.to_vec())
}

#[test]
fn the_token_is_the_first_of_three_variables_or_else_ghs() {
    let hosted = Hosted::new();
    hosted.sandbox.shell_script(
        "bin/gh",
        "test \"$*\" = 'auth token --hostname github.com' && cat $ROOT/gh-token",
    );
    let path =
        format!("{}:{}", hosted.sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    hosted.sandbox.set_env("PATH", &path);
    let token = |name: &str| format!("{}+{name}", GitHub::READ_TOKEN);
    std::fs::write(hosted.sandbox.path("gh-token"), token("gh") + "\n").unwrap();
    let names = ["HRX_BUMP_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"];
    names.iter().for_each(|name| hosted.sandbox.set_env(name, &token(name)));
    for name in names.into_iter().chain(["gh"]) {
        hosted.engine.run("bump hrx --pr").exits(0);
        let sent = hosted.github.take_requests().remove(0).authorization;
        assert_eq!(sent, [format!("Bearer {}", token(name))]);
        // As Actions leaves a secret that isn't set.
        hosted.sandbox.set_env(name, "");
    }
    std::fs::remove_file(hosted.sandbox.path("gh-token")).unwrap();
    assert_snapshot!("no_token", hosted.engine.run("bump hrx --pr"));
    hosted.engine.run("bump hrx --pr --offline").exits(2).says("offline");
    assert!(hosted.github.take_requests().is_empty());
}

#[test]
fn an_error_has_its_status_githubs_message_and_what_to_do() {
    let hosted = moved(GitHub::start);
    let runs = [
        hosted.run_with(&[("HRX_BUMP_TOKEN", "ghp_expired")], "bump hrx --pr -q"),
        hosted.run_with(&[("HRX_BUMP_TOKEN", GitHub::READ_TOKEN)], "bump hrx --pr -q"),
        hosted.run_with(&[("GITHUB_REPOSITORY", "onebit/other")], "bump hrx --pr"),
        hosted.run_with(&[("GITHUB_REPOSITORY", "../..")], "bump hrx --pr"),
        hosted.run_with(&[("HRX_BUMP_TOKEN", "Bearer pasted")], "bump hrx --pr"),
        hosted.run_with(&[("GITHUB_API_URL", "not a url")], "bump hrx --pr"),
        hosted.engine.run("check --pr 9"),
    ];
    let shown = runs.map(|run| run.exits(2).to_string()).join("\n");
    assert_snapshot!("errors", crate::support::without_ids(shown));
}

#[test]
fn a_rate_limit_is_waited_out_a_bounded_number_of_times() {
    let hosted = moved(GitHub::start);
    let now = jiff::Timestamp::now().as_second();
    let spent = |reset: i64| {
        [("x-ratelimit-remaining", "0".to_owned()), ("x-ratelimit-reset", reset.to_string())]
    };
    hosted.github.fail("pulls/create", 99, limit(429, &[("retry-after", "0".into())]));
    hosted.engine.run("bump hrx --pr").exits(2).says("429").says("run it again");
    assert_eq!(calls(&hosted, "pulls/create"), 4);
    hosted.github.recover();

    hosted.github.fail("pulls/create", 1, limit(403, &spent(now + 3600)));
    hosted.engine.run("bump hrx --pr").exits(2).says("run it again in");
    assert_eq!(calls(&hosted, "pulls/create"), 1);

    hosted.github.fail("pulls/create", 1, limit(403, &[("retry-after", "1".into())]));
    hosted.github.fail("pulls/create", 1, limit(429, &spent(now)));
    hosted.engine.run("bump hrx --pr").exits(0).says("waiting 1s");
    assert_eq!((calls(&hosted, "pulls/create"), hosted.github.pulls().len()), (3, 1));
}

#[test]
fn a_rate_limit_on_who_we_are_is_not_taken_for_an_apps_token() {
    let hosted = Hosted::new();
    hosted.propose("notes", |engine| engine.write("notes.txt", "text"));
    hosted.engine.run("check --pr 1").exits(0);
    hosted.github.fail("users/get-authenticated", 1, limit(403, &[("retry-after", "900".into())]));
    hosted.engine.run("check --pr 1").exits(0).says("the comment is not up to date");
    assert_eq!(hosted.github.comments(1).len(), 1);
}

#[test]
fn nothing_is_posted_twice_when_a_reply_is_lost() {
    let hosted = moved(GitHub::start);
    let github = &hosted.github;
    let posts =
        ["pulls/create", "issues/create-comment", "repos/create-commit-status", "issues/create"];
    posts.iter().for_each(|operation| github.fail(operation, 1, Fault::LoseReply));
    hosted.engine.run("bump hrx --pr").exits(0).says("opened");
    hosted.engine.run("check --pr 1 --status pins --no-require-gate").exits(0);
    std::fs::remove_dir_all(&hosted.pair.folder).unwrap();
    hosted.engine.run("bump hrx --pr").exits(2).says("/issues/2");
    let writes = github.take_writes();
    assert_eq!(writes.iter().filter(|it| posts.contains(&&***it)).collect::<Vec<_>>(), posts);
    assert_eq!(github.pull(1).labels, ["hw-gate"]);
}

#[test]
fn a_server_error_is_retried_a_bounded_number_of_times() {
    let hosted = moved(GitHub::start);
    let outage = || Fault::Refuse(503, "Unavailable", Vec::new());
    hosted.github.fail("repos/get", 1, outage());
    hosted.github.fail("pulls/create", 99, outage());
    hosted.engine.run("bump hrx --pr").exits(2).says("503").says("safe to run it again");
    assert_eq!((calls(&hosted, "pulls/create"), hosted.github.pulls().len()), (4, 0));
}

#[test]
fn enterprise_server_needs_only_its_address_and_pages_under_its_prefix() {
    let hosted = moved(GitHub::enterprise);
    ["GITHUB_API_URL", "GITHUB_REPOSITORY"].iter().for_each(|it| hosted.sandbox.set_env(it, ""));
    (0..5).for_each(|_| _ = hosted.github.open_issue("person", "A question", ""));
    let page = format!("{}/onebit/engine/pull/6", hosted.github.url);
    hosted.engine.run("bump hrx --pr").exits(0).says(&page).never_says("warning");
    assert!(hosted.github.take_requests().iter().any(|seen| seen.url.contains("page=3")));
}

#[test]
fn git_and_the_api_both_go_through_a_proxy() {
    let hosted = moved(GitHub::enterprise);
    let proxy = Proxy::to(hosted.github.url.trim_start_matches("http://"));
    let address = format!("http://me:word@{}", proxy.address);
    hosted.run_with(&[("no_proxy", ""), ("http_proxy", &address)], "bump hrx --pr").exits(0);
    let heads = proxy.heads().join("");
    assert!(heads.contains("/api/v3/") && heads.contains("git-receive-pack"), "{heads}");
    assert!(heads.contains("Basic bWU6d29yZA=="), "{heads}");
    // The sandbox's own proxy hangs up, and nothing may go round it.
    hosted.github.take_requests();
    hosted.run_with(&[("no_proxy", "")], "bump hrx --pr").exits(2).says("PROXY");
    assert!(hosted.github.take_requests().is_empty());
}

#[test]
fn the_token_reaches_its_own_server_and_no_argument_file_log_or_other_host() {
    let hosted = Hosted::on(GitHub::enterprise);
    let (sandbox, other) = (&hosted.sandbox, GitHub::start(&Sandbox::new()));
    let elsewhere = other.origin.sandbox.remote("org/lib");
    let private = sandbox.remote("onebit/private-lib");
    for (path, remote, server) in
        [("lib", &elsewhere, &other), ("closed", &private, &hosted.github)]
    {
        remote.change("first");
        hosted.engine.add_submodule(path, remote);
        let url = remote.url.replace("https://example.test", &server.url);
        hosted.engine.replace(".gitmodules", &remote.url, &url);
        remote.change("second");
    }
    hosted.land("Add two libraries");
    let path = sandbox.path_with_git("echo \"$@\" >>$ROOT/arguments; exec git \"$@\"");
    let done = hosted.run_with(&[("PATH", &path)], "bump --all --pr -v").exits(0);
    assert_eq!(hosted.github.pulls().len(), 2);
    hosted.github.fail("repos/get", 1, Fault::Refuse(401, GitHub::BOT_TOKEN, Vec::new()));
    let failed = hosted.engine.run("bump --all --pr -v --json").exits(2);

    let to_other = other.take_requests();
    assert!(!to_other.is_empty() && to_other.iter().all(|seen| seen.authorization.is_empty()));
    let mut places = vec![("output".to_owned(), format!("{done}{failed}"))];
    places.extend(hosted.github.take_requests().into_iter().map(|seen| ("a URL".into(), seen.url)));
    for entry in walkdir::WalkDir::new(sandbox.path("")).into_iter().map(Result::unwrap) {
        let bytes = std::fs::read(entry.path()).unwrap_or_default();
        places.push((entry.path().display().to_string(), String::from_utf8_lossy(&bytes).into()));
    }
    assert!(places.iter().any(|(name, text)| name.ends_with("arguments") && text.contains("push")));
    let encoded = basic(GitHub::BOT_TOKEN).replace("Basic ", "");
    for (name, text) in places {
        assert!(!text.contains(GitHub::BOT_TOKEN) && !text.contains(&encoded), "in {name}");
    }
}

#[test]
fn our_token_replaces_the_header_that_a_checkout_left() {
    for is_included in [false, true] {
        let hosted = moved(GitHub::enterprise);
        let file = hosted.sandbox.path("credentials").display().to_string();
        let place = if is_included { format!("--file {file}") } else { "--local".to_owned() };
        let (url, left) = (&hosted.github.url, basic(GitHub::READ_TOKEN));
        hosted
            .engine
            .git(&format!("config {place} http.{url}/.extraheader 'AUTHORIZATION: {left}'"));
        let git_dir = hosted.engine.folder.join(".git");
        hosted.engine.git(&format!("config includeIf.gitdir:{}.path {file}", git_dir.display()));
        hosted.engine.run("bump hrx --pr").exits(0);
        hosted.engine.run("check --pr 1 --no-require-gate").exits(0);
        let mut seen = hosted.github.take_requests();
        seen.retain(|seen| seen.operation == "git");
        assert!(seen.iter().any(|seen| seen.url.ends_with("git-receive-pack")));
        assert!(seen.iter().all(|it| it.authorization == [basic(GitHub::BOT_TOKEN)]), "{seen:?}");
    }
}

#[test]
fn a_pin_can_follow_the_latest_release() {
    let Single { sandbox, app, lib } = Single::new();
    let github = GitHub::start(&sandbox);
    sandbox.set_env("GITHUB_API_URL", &github.api_url);
    sandbox.set_env("GH_TOKEN", GitHub::READ_TOKEN);
    app.write("pins.toml", "[pins.lib]\npath = \"lib\"\nfollow = { release = \"latest\" }\n");
    app.commit("Follow releases");
    app.run_in_vain("bump lib", 2).says("is not on GitHub");
    app.replace(".gitmodules", "https://example.test/", "git@github.com:");
    app.commit("Move to GitHub");
    app.run_in_vain("bump lib", 2).says("release");

    let [released, ..] = ["v1.2", "v1.2.1-rc1", "v9"].map(|tag| {
        let commit = lib.change(tag);
        lib.git(&format!("tag --annotate --message {tag} {tag}"));
        commit
    });
    github.release("org/lib", "v0.9");
    app.run_in_vain("bump lib", 2).says("v0.9");
    github.release("org/lib", "v1.2");
    app.run("bump lib").exits(0).says("v1.2");
    assert_eq!(app.pin("lib"), released);
    app.run("check --base HEAD~").exits(0);
    github.take_requests();
    app.run("status --offline").exits(0).says("v1.2");
    assert!(github.take_requests().is_empty());
}

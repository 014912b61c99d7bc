//! A remote that turns a stranger away is private, though nobody has said so.

use crate::support::github::{GitHub, Hosted};
use crate::support::{MARKER, TestRepo};

const STATUS: &str = "bump lib --dry-run";

/// The stand-in wants a token for every path with `private` in it. `lib` is one commit behind.
fn pin_at(owner: &str, url: impl Fn(&str) -> String) -> (Hosted, TestRepo) {
    let hosted = Hosted::on(GitHub::enterprise);
    let mut lib = hosted.sandbox.remote(&format!("{owner}/lib"));
    lib.url = url(&hosted.github.url);
    lib.change("first");
    hosted.engine.add_submodule("lib", &lib);
    hosted.land("Pin lib");
    lib.change(MARKER);
    (hosted, lib)
}

fn behind_a_token() -> (Hosted, TestRepo) {
    pin_at("private", |server| format!("{server}/private/lib.git"))
}

#[test]
fn it_is_private_online_and_offline_until_the_policy_says_otherwise() {
    let (hosted, _) = behind_a_token();
    let app = &hosted.engine;
    app.run(STATUS).exits(0).says("1 commit").never_says(MARKER);
    app.run(&format!("{STATUS} --offline")).exits(0).never_says(MARKER);
    // As in a cache that an earlier release filled.
    std::fs::remove_dir_all(hosted.sandbox.path("cache/access")).unwrap();
    app.run(&format!("{STATUS} --offline")).exits(0).never_says(MARKER);

    app.append("pins.toml", "[pins.lib]\nprivate = false\n");
    app.run(STATUS).exits(0).says(MARKER);
}

#[test]
fn it_is_no_secret_in_a_repository_that_needs_credentials_too() {
    let (hosted, _) = behind_a_token();
    let app = &hosted.engine;
    hosted.sandbox.remote("private/app").change("first");
    app.git(&format!("remote set-url origin {}/private/app.git", hosted.github.url));
    app.run(STATUS).exits(0).says(MARKER);
    app.run(&format!("{STATUS} --offline")).exits(0).says(MARKER);

    app.git(&format!("remote set-url origin {}", hosted.github.origin.url));
    app.run(STATUS).exits(0).never_says(MARKER);
}

#[test]
fn no_kind_of_credential_makes_it_look_public() {
    let token = GitHub::BOT_TOKEN;
    for way in ["helper", "netrc", "insteadOf", "header", "askpass"] {
        let (hosted, lib) = behind_a_token();
        let (app, server) = (&hosted.engine, &hosted.github.url);
        hosted.sandbox.set_env("HRX_BUMP_TOKEN", "");
        let with_token = server.replace("//", &format!("//x:{token}@"));
        let header = crate::support::github::basic(token);
        app.shell(&match way {
            "helper" => format!("echo {with_token} > ~/.git-credentials; git config --global credential.helper store"),
            "netrc" => format!("echo machine 127.0.0.1 login x password {token} > ~/.netrc"),
            "insteadOf" => format!("git config url.{with_token}/.insteadOf {server}/"),
            "header" => format!("git config http.{}.extraHeader 'Authorization: {header}'", lib.url),
            _ => {
                let script = hosted.sandbox.shell_script("askpass", &format!("echo {token}"));
                hosted.sandbox.set_env("GIT_ASKPASS", &script);
                "true".to_owned()
            }
        })
        .exits(0);
        app.run(STATUS).exits(0).says("1 commit").never_says(MARKER);
    }
}

#[test]
fn an_ssh_address_is_private_only_if_its_web_address_is() {
    for (owner, is_shown) in [("open", true), ("private", false)] {
        let (hosted, _) =
            pin_at(owner, |_| format!("ssh://git@forge.example.test/{owner}/lib.git"));
        let sandbox = &hosted.sandbox;
        let ssh = r#"for last; do :; done; eval "$(echo "$last" | sed "s#'/#'$ROOT/remotes/#")""#;
        sandbox.set_env("GIT_SSH_COMMAND", &sandbox.shell_script("fake-ssh", ssh));
        sandbox.set_env("GIT_SSH_VARIANT", "ssh");
        sandbox.set_env("GIT_ALLOW_PROTOCOL", "file:http:ssh");
        let web = format!("url.{}/.insteadOf", hosted.github.url);
        sandbox.configure_git(&web, "https://forge.example.test/");
        for line in [STATUS, &format!("{STATUS} --offline")] {
            assert_eq!(hosted.engine.run(line).exits(0).stdout.contains(MARKER), is_shown);
        }
    }
}

#[test]
fn a_command_that_fetches_nothing_asks_nothing() {
    let (hosted, _) = behind_a_token();
    hosted.github.take_requests();
    hosted.engine.run("gate plan").exits(0);
    hosted.engine.run("hold lib --why testing").exits(0);
    assert!(hosted.github.take_requests().is_empty());
}

#[test]
fn a_private_pin_that_is_written_as_a_tag_moves_and_is_checked() {
    let (hosted, lib) = behind_a_token();
    let app = &hosted.engine;
    lib.git("tag v1.0.0 HEAD~");
    lib.git("tag v1.1.0");
    app.write("version.txt", "v1.0.0\n");
    let table = format!(
        "[pins.tagged]\nurl = '{}'\nfile = {{ path = 'version.txt' }}\nprivate = true\n",
        lib.url
    );
    app.write("pins.toml", table);
    hosted.land("Pin a tag");
    app.git("switch --quiet --create topic");
    app.run("bump tagged").exits(0).never_says(MARKER);
    assert_eq!(app.read("version.txt"), "v1.1.0\n");
    app.run("review").exits(0).says("tagged").never_says(MARKER);
}

#[test]
fn an_open_mirror_does_not_make_it_public() {
    let (hosted, _) = behind_a_token();
    let app = &hosted.engine;
    let mirror = hosted.sandbox.path("remotes/private/lib.git");
    app.git(&format!("config submodule.lib.url {}", mirror.display()));
    app.run(STATUS).exits(0).says("1 commit").never_says(MARKER);
}

#[test]
fn a_branch_that_tracks_a_private_copy_does_not_make_it_public() {
    let (hosted, _) = behind_a_token();
    let app = &hosted.engine;
    hosted.sandbox.remote("private/app").change("first");
    app.git(&format!("remote add mine {}/private/app.git", hosted.github.url));
    app.git("config branch.main.remote mine");
    app.run(STATUS).exits(0).says("1 commit").never_says(MARKER);
}

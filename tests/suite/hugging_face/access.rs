//! The token, the endpoint, and models that can't be read.

use super::Rig;
use crate::support::hub::{Access, Fault, Hub};

fn restricted(access: Access) -> Rig {
    let rig = Rig::new();
    rig.model.change("Secret recipe");
    rig.hub.state().access.insert("acme/m".into(), access);
    rig
}

#[test]
fn a_gated_model_is_not_checked_until_there_is_a_token() {
    let rig = restricted(Access::Gated);
    rig.app.run("status").exits(2).says("not checked").says("HF_TOKEN");
    rig.app.sandbox.set_env("HF_TOKEN", "hf_expired");
    rig.app.run("status -v").exits(2).says("not checked").never_says("hf_expired");

    rig.app.sandbox.set_env("HF_TOKEN", &format!("{}\n", Hub::TOKEN));
    assert_eq!(rig.app.run("status --json").exits(0).json()["pins"][0]["private"], false);
    assert_eq!(rig.app.run("status --json --offline").exits(0).json()["pins"][0]["private"], false);
    let stored = rig.app.shell(&format!("grep -rl {} ~", Hub::TOKEN));
    assert_eq!(stored.stdout, "");

    // What the cache has from a run with the token gives no all-clear.
    rig.app.run("bump acme/m").exits(0).says("Secret recipe");
    rig.app.sandbox.set_env("HF_TOKEN", "");
    rig.app.run("status").exits(2).says("not checked");
    rig.app.run("check --base HEAD~").exits(2).says("not checked");
}

#[test]
fn a_private_model_stays_private() {
    let rig = restricted(Access::Private);
    rig.app.sandbox.set_env("HF_TOKEN", Hub::TOKEN);
    assert_eq!(rig.app.run("status --json").exits(0).json()["pins"][0]["private"], true);
    rig.app.run("bump acme/m --json").exits(0).never_says("Secret");
    assert!(!rig.app.git("log").contains("Secret"));
}

#[test]
fn a_deleted_model_is_a_finding() {
    let rig = Rig::new();
    rig.model.change("Second");
    rig.app.run("bump acme/m").exits(0);
    std::fs::remove_dir_all(&rig.model.folder).unwrap();
    rig.app.run("check --base HEAD~").exits(1).says("gone from the Hub");
    rig.app.run("status").exits(1).says("gone from the Hub");
    rig.app.run("bump acme/m").exits(1).says("gone from the Hub");
}

#[test]
fn git_takes_the_token_to_no_other_host() {
    let rig = Rig::new();
    rig.app.sandbox.set_env("HF_TOKEN", Hub::TOKEN);
    let moved = format!("{}/acme/m/info/refs?service=git-upload-pack", rig.hub.elsewhere());
    for _ in 0..2 {
        rig.hub.fail("/info/refs", Fault::Refuse(307, vec![("Location", moved.clone())]));
    }
    rig.app.run("status").exits(0).never_says("refused");
    rig.app.replace("pins.toml", "https://huggingface.co", rig.hub.elsewhere());
    rig.app.run("status").exits(0);

    let seen = rig.hub.take_seen();
    assert_eq!(seen[0].token.as_deref(), Some(Hub::TOKEN));
    let elsewhere: Vec<_> = seen.iter().filter(|it| it.is_elsewhere).collect();
    assert!(elsewhere.len() > 2 && elsewhere.iter().all(|it| it.token.is_none()), "{seen:#?}");
}

#[test]
fn a_bad_token_and_a_rate_limit_dont_stop_a_public_model() {
    let rig = Rig::new();
    rig.app.sandbox.set_env("HF_TOKEN", "hf_expired");
    rig.hub.fail("/info/refs", Fault::Refuse(429, Vec::new()));
    rig.app.run("status").exits(0).says("HF_TOKEN was refused");
}

#[test]
fn the_users_own_rewriting_comes_before_the_endpoint() {
    let rig = Rig::new();
    let remotes = rig.app.sandbox.path("remotes");
    rig.app.git(&format!("config url.{}/.insteadOf https://huggingface.co/", remotes.display()));
    rig.app.run("status").exits(0);
    assert!(rig.hub.take_seen().is_empty());
}

#[test]
fn a_bump_asks_git_alone_and_gets_no_large_blob() {
    let rig = Rig::new();
    let mut rng = fastrand::Rng::with_seed(1);
    rig.model.write("tokenizer.json", Vec::from_iter((0..1 << 20).map(|_| rng.u8(..))));
    rig.model.write_large("w/m.safetensors", "other weights");
    rig.model.commit("Retrain");
    rig.app.run("bump acme/m").exits(0);
    let seen = rig.hub.take_seen();
    assert!(seen.iter().all(|it| it.url.contains("git-upload-pack")), "{seen:#?}");
    assert!(seen.iter().map(|it| it.sent).sum::<usize>() < 20_000, "{seen:#?}");
    rig.app.run("status").exits(0);
    assert_eq!(rig.hub.take_seen().len(), 2);
    rig.model.change("Later");
    rig.app.run("status").exits(0).says("1 commit behind");
    rig.hub.state().access.insert("acme/m".into(), Access::Private);
    rig.app.run("status").exits(2).says("not checked");
}

#[test]
fn a_malformed_setting_stops_only_what_needs_the_hub() {
    for (variable, value) in [("HF_ENDPOINT", "mirror.example.test"), ("HF_TOKEN", "two words")] {
        let rig = Rig::new();
        let lib = rig.app.sandbox.remote("lib");
        lib.change("Start");
        rig.app.add_submodule("lib", &lib);
        rig.app.sandbox.set_env(variable, value);
        rig.app.run("status lib").exits(0);
        rig.app.run("status models").exits(2).says(variable);
    }
}

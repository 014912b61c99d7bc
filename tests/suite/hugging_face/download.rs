//! `download`: a file takes its name only once it is the pinned one.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::json;

use super::{Rig, sha256, weights};
use crate::support::hub::{Access, Fault, Hub};
use crate::support::{Sandbox, trials};

const GET: &str = "download acme/m ../out";
const CHECK: &str = "download acme/m ../out --check";
const WEIGHTS: &str = "out/w/m.safetensors";
const PARTIAL: &str = "out/w/.m.safetensors.partial";

impl Rig {
    fn path(&self, relative: &str) -> PathBuf {
        self.app.sandbox.path(relative)
    }

    fn put(&self, relative: &str, content: impl AsRef<[u8]>) {
        self.app.write(&format!("../{relative}"), content);
    }

    fn bytes(&self, relative: &str) -> Option<Vec<u8>> {
        fs::read(self.path(relative)).ok()
    }
}

#[test]
fn correct_files_are_kept_and_a_check_needs_neither_network_nor_cache() {
    let rig = Rig::new();
    rig.app.run(CHECK).exits(1).says("config.json: missing");
    assert!(rig.hub.take_seen().is_empty() && !rig.path("out").exists());
    rig.app.run(&format!("{GET} --offline")).exits(2);
    rig.app.run(GET).exits(0).says("2 of 2 files");
    assert_eq!(rig.bytes(WEIGHTS), Some(weights("first")));
    assert_eq!(rig.bytes("out/config.json"), Some(b"{}".to_vec()));

    rig.hub.take_seen();
    rig.app.run(&format!("{GET} -v")).exits(0).never_says("hashing").never_says("downloaded");
    fs::remove_dir_all(rig.path("cache")).unwrap();
    rig.app.run(&format!("{CHECK} -v")).exits(0).says("hashing");
    let modified = rig.path(WEIGHTS).metadata().unwrap().modified().unwrap();
    rig.put(WEIGHTS, weights("other"));
    fs::File::open(rig.path(WEIGHTS)).unwrap().set_modified(modified).unwrap();
    assert_eq!(
        rig.app.run(&format!("{CHECK} --json")).exits(1).json()["files"][1]["state"],
        "differs"
    );
    rig.app.run("download nothing ../out --check").exits(2);
    assert!(rig.hub.take_seen().is_empty());
}

#[test]
fn a_download_that_is_cut_short_goes_on_from_there() {
    let rig = Rig::new();
    rig.put(WEIGHTS, "old");
    rig.hub.fail("/lfs/", Fault::CutAfter(30_000));
    rig.app.run(GET).exits(2).says("stopped after");
    assert_eq!(rig.bytes(WEIGHTS), Some(b"old".to_vec()));
    rig.hub.take_seen();
    rig.app.run(GET).exits(0);
    let last = rig.hub.take_seen().pop().unwrap();
    assert_eq!((last.range.as_deref(), last.sent), (Some("bytes=30000-"), 70_000));
    assert_eq!((rig.bytes(WEIGHTS), rig.bytes(PARTIAL)), (Some(weights("first")), None));
}

#[test]
fn after_any_faults_the_file_is_the_old_one_or_the_pinned_one() {
    for mut trial in trials(3, 20) {
        let rig = Rig::new();
        for _ in 0..6 {
            rig.put(WEIGHTS, "old");
            let length = [0, 1, 50_000, 99_999, 100_000][trial.rng.usize(..5)];
            match trial.rng.usize(..4) {
                0 => rig.put(PARTIAL, &weights("first")[..length]),
                1 => rig.put(PARTIAL, &weights("wrong")[..length]),
                2 => rig.put(PARTIAL, [weights("first"), vec![0]].concat()),
                _ => {}
            }
            let faults = [
                Fault::IgnoreRange,
                Fault::Corrupt,
                Fault::CutAfter(trial.rng.usize(..100_000)),
                Fault::Refuse(403, Vec::new()),
            ];
            let fault = faults.get(trial.rng.usize(..5));
            rig.hub.state().faults = Vec::from_iter(fault.map(|it| ("/lfs/".into(), it.clone())));
            let run = rig.app.run(GET);
            let expected = if run.code == Some(0) { weights("first") } else { b"old".to_vec() };
            assert!(rig.bytes(WEIGHTS) == Some(expected), "{run}");
            if matches!(fault, None | Some(Fault::IgnoreRange)) {
                run.exits(0);
            }
        }
    }
}

#[test]
fn the_token_gets_a_gated_file_and_stops_at_the_redirect() {
    let rig = Rig::new();
    rig.hub.state().access.insert("acme/m".into(), Access::Gated);
    rig.app.run(GET).exits(2).says("HF_TOKEN");
    rig.app.sandbox.set_env("HF_TOKEN", Hub::TOKEN);
    rig.hub.fail("/resolve/", Fault::Refuse(429, vec![("RateLimit", "\"api\";r=0;t=9000".into())]));
    rig.app.run(GET).exits(2).says("rate limit");
    rig.hub.fail("/resolve/", Fault::Refuse(429, vec![("Retry-After", "0".into())]));
    rig.app.run(GET).exits(0);
    let seen = rig.hub.take_seen();
    let tokens: Vec<_> = seen.iter().filter(|it| it.is_elsewhere).map(|it| &it.token).collect();
    assert_eq!(tokens, [&None]);
}

#[test]
fn no_name_and_no_link_leads_out_of_the_folder() {
    let rig = Rig::new();
    rig.put("outside/kept", "mine");
    fs::create_dir(rig.path("out")).unwrap();
    symlink(rig.path("outside"), rig.path("out/w")).unwrap();
    symlink(rig.path("outside/kept"), rig.path("out/config.json")).unwrap();
    symlink(rig.path("outside/kept"), rig.path("out/.config.json.partial")).unwrap();
    rig.app.run(GET).exits(1).says("symbolic link");
    assert_eq!(rig.bytes("out/config.json"), Some(b"{}".to_vec()));

    for name in ["../outside/x", rig.path("outside/x").to_str().unwrap()] {
        rig.list(json!({ name: { "oid": sha256("x") } }));
        rig.app.run(GET).exits(1).says("no path inside the folder");
    }
    assert_eq!(fs::read_dir(rig.path("outside")).unwrap().count(), 1);
    assert_eq!(rig.bytes("outside/kept"), Some(b"mine".to_vec()));
}

#[test]
fn a_digest_that_the_commit_lacks_downloads_nothing() {
    let rig = Rig::new();
    rig.list(json!({ "w/m.safetensors": { "oid": sha256("other") } }));
    rig.app.run(GET).exits(1).says("the digest of w/m.safetensors is");
    assert!(rig.hub.take_seen().iter().all(|it| !it.url.contains("/resolve/")));
}

#[test]
fn a_table_has_a_folder_for_each_entry_and_no_list_means_every_file() {
    let rig = Rig::new();
    rig.model.write_large("a b#?.gguf", "odd name");
    rig.model.commit("Second");
    rig.list(json!({}));
    rig.app.run("download models ../out --check").exits(2).says("without --check");
    rig.app.run("download models ../out").exits(0).says("4 of 4 files");
    assert_eq!(rig.bytes("out/acme/m/a b#?.gguf"), Some(b"odd name".to_vec()));
    rig.app.run("download acme/m ../out/acme/m --check").exits(0);
}

#[test]
fn with_lfs_a_single_pin_comes_from_where_git_is_sent() {
    let sandbox = Sandbox::new();
    let model = sandbox.model("acme/m");
    let digest = model.write_large("m.gguf", weights("first"));
    let pin = json!({ "revision": model.commit("First"), "file": "m.gguf", "sha256": digest });
    let app = sandbox.repo("app");
    app.write("model.json", pin.to_string());
    let place = "file = { path = 'model.json', json = '/revision' }";
    app.write("pins.toml", format!("[pins.m]\nurl = '{}.git'\n{place}\n", model.url));
    app.commit("Start");
    app.run("download m out").exits(0).says("1 of 1 file");
    assert_eq!(fs::read(app.folder.join("out/m.gguf")).unwrap(), weights("first"));
    fs::remove_dir_all(sandbox.path("cache")).unwrap();
    app.run("download m out --check").exits(0).says("1 of 1 file");
}

#[test]
fn a_mirror_without_git_serves_listed_files_and_is_no_sign_that_a_model_is_gone() {
    let rig = Rig::new();
    for _ in 0..50 {
        rig.hub.fail("/info/refs", Fault::Refuse(404, Vec::new()));
    }
    rig.app.run("watch").exits(2).says("has no git").never_says("gone");
    rig.hub.fail("/lfs/", Fault::Corrupt);
    rig.app.run(GET).exits(1).says("not the pinned file");
    assert_eq!(rig.bytes(WEIGHTS), None);
    rig.app.run(GET).exits(0).says("2 of 2 files");
    assert_eq!(rig.bytes(WEIGHTS), Some(weights("first")));
    assert_eq!(rig.bytes("out/config.json"), Some(b"{}".to_vec()));
}

#[test]
fn a_hub_that_only_instead_of_names_serves_the_files_and_gets_no_token() {
    let rig = Rig::new();
    rig.app.sandbox.set_env("HF_ENDPOINT", "");
    rig.app.sandbox.set_env("HF_TOKEN", Hub::TOKEN);
    rig.app.git(&format!("config url.{}/.insteadOf https://huggingface.co/", rig.hub.elsewhere()));
    rig.app.run(GET).exits(0);
    assert_eq!(rig.bytes(WEIGHTS), Some(weights("first")));
    assert!(rig.hub.take_seen().iter().all(|it| it.token.is_none()));

    // A server with no such path is left to git-lfs, which this one can't answer either.
    fs::remove_file(rig.path(WEIGHTS)).unwrap();
    rig.hub.fail("/resolve/", Fault::Refuse(404, Vec::new()));
    rig.app.run(GET).exits(2).never_says("the Hub answered");
}

#[test]
fn an_edit_that_is_not_staged_yet_counts() {
    let rig = Rig::new();
    rig.app.run(GET).exits(0);
    let old = rig.model.head();
    let digest = rig.model.write_large("w/m.safetensors", weights("other"));
    rig.app.replace("models.json", &old, &rig.model.commit("Retrain"));
    rig.app.replace("models.json", &sha256(weights("first")), &digest);
    rig.app.run(CHECK).exits(1).says("differs");
    rig.app.run(GET).exits(0);
    assert_eq!(rig.bytes(WEIGHTS), Some(weights("other")));
}

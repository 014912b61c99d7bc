//! Groups, and `watch`.

use super::Released;
use crate::support::TestRepo;
use crate::support::github::Hosted;

const GROUP: &str = r#"
[pins.lib]
url = "@url@"
file = { path = "lib.json", json = "/revision" }
[pins.sub]
[groups.both]
pins = ["lib", "sub"]
"#;

/// Both members are behind. The second value is the submodule's remote.
fn grouped(policy: &str) -> (Released, TestRepo) {
    let it = Released::new();
    let sub = it.sandbox.remote("org/sub");
    sub.change("first");
    it.app.add_submodule("sub", &sub);
    it.start("lib.json", r#"{"revision": "@0@"}"#, policy);
    sub.change("second");
    (it, sub)
}

#[test]
fn a_group_moves_in_one_commit_however_it_is_named() {
    let (it, sub) = grouped(GROUP);
    for names in ["both", "sub", "lib sub", "--all"] {
        it.app.run(&format!("bump {names}")).exits(0);
        assert_eq!(it.app.git("rev-list --count main.."), "1");
        assert_eq!(it.app.pin("sub"), sub.head());
        it.expect("lib.json", r#"{"revision": "@2@"}"#);
        it.app.run("check").exits(0);
        it.app.git("reset --hard --quiet main");
    }
    it.app.run_in_vain("bump both --to main", 2).says("PIN=REV");
    it.app.run("bump both --to lib=v1.1.0").exits(0);
    it.expect("lib.json", r#"{"revision": "@1@"}"#);
}

#[test]
fn no_member_moves_while_one_is_held_or_unreachable() {
    let (it, sub) = grouped(GROUP);
    it.app.run("hold sub --why waiting").exits(0);
    it.app.commit("Hold it");
    it.app.run_in_vain("bump both", 0).says("held");
    it.app.git("reset --hard --quiet main");
    std::fs::remove_dir_all(&sub.folder).unwrap();
    it.app.run_in_vain("bump --all", 2).says("sub");
}

#[test]
fn a_bump_is_skipped_until_a_watched_path_changes() {
    let watching =
        GROUP.replace("[pins.sub]", "watch = ['src/*']\n[pins.sub]\nwatch = ['include']");
    let (it, sub) = grouped(&watching);
    it.app.run("status").exits(0).says("none of the paths in `watch`");
    it.app.run_in_vain("bump both", 0).says("skipped");
    sub.write("include/a.h", "");
    sub.commit("Add a header");
    sub.change("Write docs");
    it.app.run("bump both").exits(0);
    assert_eq!(it.app.pin("sub"), sub.head());
    it.expect("lib.json", r#"{"revision": "@2@"}"#);
    sub.change("More docs");
    it.app.run_in_vain("bump both", 0).says("skipped");
    it.app.run("bump both --to sub=main").exits(0).says("committed");
}

#[test]
fn a_pull_request_has_the_whole_group_and_what_its_command_wrote() {
    let hosted = Hosted::new();
    let (engine, lib) = (&hosted.engine, hosted.sandbox.remote("org/lib"));
    let old = lib.change("first");
    let declaration = format!("FetchContent_Declare(a GIT_REPOSITORY {} GIT_TAG {old})\n", lib.url);
    engine.write("deps.cmake", declaration.clone() + &declaration.replace("(a", "(b"));
    engine.git("add deps.cmake");
    engine.run("init --add").exits(0);
    let after = "{ run = ['sh', '-c', 'env > lock'], writes = ['lock'] }";
    engine.append("pins.toml", &format!("[groups.ab]\npins = ['a', 'b']\nafter = [{after}]\n"));
    hosted.land("Add a group");
    let new = lib.change("second");

    engine.run_in_vain("bump ab --pr", 0);
    let (pulls, origin) = (hosted.github.pulls(), &hosted.github.origin);
    assert_eq!(pulls.len(), 1);
    let file = |path: &str| origin.git(&format!("show {}:{path}", pulls[0].branches().head));
    assert_eq!(file("deps.cmake").matches(&new).count(), 2);
    assert!(file("lock").contains("PATH=") && !file("lock").contains("TOKEN"));
    engine.run("bump ab --pr").exits(0);
    assert_eq!(hosted.github.pulls().len(), 1);
}

//! Git LFS in a bump, and what else would stop a clone.

use crate::support::Single;
use crate::support::github::Hosted;

fn with_command(script: &str) -> Single {
    let single = Single::new();
    let app = &single.app;
    app.write(".gitattributes", "*.bin filter=lfs -text\n");
    app.write("make", format!("#!/bin/sh\n{script}\n"));
    app.write("pins.toml", "[pins.lib]\nafter = [{ run = ['./make'], writes = ['table.bin'] }]\n");
    app.commit("Add a table");
    single.lib.change("second");
    single
}

#[test]
fn with_lfs_a_pointer_is_committed_only_with_its_object() {
    let Single { app, .. } = with_command("cp lib/second.txt table.bin");
    app.git("lfs install --skip-repo");
    app.run("bump lib").exits(0);
    assert!(app.git("show HEAD:table.bin").starts_with("version https://git-lfs"));
    assert_eq!(app.read("table.bin"), "second");
    app.git("lfs fsck");

    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\\noid sha256:{}\\nsize 9\\n",
        "a".repeat(64)
    );
    let Single { app, .. } = with_command(&format!("printf '{pointer}' >table.bin"));
    app.git("lfs install --skip-repo");
    app.run_in_vain("bump lib", 1).says("table.bin points to an LFS object that is not here");
}

#[test]
fn with_lfs_a_secret_is_found_behind_its_pointer() {
    let Single { app, .. } = with_command("echo $MY_TOKEN >table.bin");
    app.git("lfs install --skip-repo");
    app.replace("pins.toml", "writes", "pass_env = ['MY_TOKEN'], writes");
    app.commit("Pass a token");
    app.sandbox.set_env("MY_TOKEN", "hunter2");
    app.run_in_vain("bump lib", 1).says("it wrote a secret into table.bin");
}

#[test]
fn a_large_file_is_refused_where_lfs_is_not_set_up() {
    let Single { app, .. } = with_command("cp lib/second.txt table.bin");
    app.run_in_vain("bump lib", 1).says("table.bin: this needs Git LFS");
}

#[test]
fn with_lfs_a_pull_request_is_pushed_only_after_its_objects() {
    let hosted = Hosted::new();
    let engine = &hosted.engine;
    let server = hosted.sandbox.path("large.git");
    engine.write(".lfsconfig", format!("[lfs]\nurl = file://{}\n", server.display()));
    engine.write(".gitattributes", "*.bin filter=lfs -text\n");
    let after = "after = [{ run = ['sh', '-c', 'echo new >table.bin'], writes = ['table.bin'] }]";
    engine.replace("pins.toml", "[pairs.hrx]", &format!("[pairs.hrx]\n{after}"));
    engine.append("pins.toml", "\n[commit]\nprefix = 'deps: '\nsign_off = true\n");
    hosted.land("Add a table");
    engine.git("lfs install --skip-repo");
    hosted.move_again("More");
    let origin = &hosted.github.origin;
    let before = origin.refs();
    engine.run("bump hrx --pr").exits(2).says("cannot send LFS objects");
    assert_eq!(origin.refs(), before);

    engine.git(&format!("init --quiet --bare {}", server.display()));
    engine.run("bump hrx --pr").exits(0);
    engine.shell("cat ../large.git/lfs/objects/*/*/*").exits(0).says("new");
    let head = origin.git("for-each-ref --format=%(objectname) refs/heads/bump-hrx");
    let summary = origin.git(&format!("log -1 --format=%s%n%(trailers:keyonly) {head}"));
    assert!(
        summary.starts_with("deps: Bump") && summary.contains("\nSigned-off-by\n"),
        "{summary}"
    );
}

#[test]
fn with_lfs_a_pin_moves_only_if_upstream_has_its_objects() {
    let Single { app, lib, .. } = Single::new();
    lib.git("lfs install --skip-repo");
    lib.write(".gitattributes", "*.bin filter=lfs -text\n");
    lib.write("first.bin", "first");
    lib.commit("Add a table");
    app.run("bump lib --dry-run").exits(0);
    app.run("bump lib --dry-run --offline").exits(0);

    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n",
        "a".repeat(64)
    );
    lib.write("second.bin", pointer);
    lib.commit("Forget an object");
    app.run_in_vain("bump lib", 1).says("lacks the LFS object");
    app.run_in_vain("bump lib --to main", 1).says("lacks the LFS object");
}

#[test]
fn a_new_gitlink_that_upstream_has_not_declared_is_refused() {
    let Single { app, lib, .. } = Single::new();
    lib.git(&format!("update-index --add --cacheinfo 160000,{},stray", lib.head()));
    lib.git("commit --quiet --message Stray");
    app.run_in_vain("bump lib", 1).says("not in its .gitmodules");
}

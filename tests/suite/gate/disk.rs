//! What a year of bumps and runs leaves on the disk, and what `cache` does about it.

use std::fs::File;
use std::path::Path;

use super::{Rig, build, script};

const LARGE: usize = 400_000;
const GATE: &str = "app/.git/onebit-pins/gate";

fn noise(seed: u64) -> Vec<u8> {
    let mut bytes = vec![0; LARGE];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn files_in(folder: &Path) -> Vec<walkdir::DirEntry> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).collect()
}

/// How many times the large file would fit in the cache and the repository's git folder.
fn copies(rig: &Rig) -> usize {
    let files = ["cache", "app/.git"].into_iter().flat_map(|it| files_in(&rig.sandbox.path(it)));
    files.map(|file| file.metadata().unwrap().len() as usize).sum::<usize>() / LARGE
}

fn with_a_large_file() -> Rig {
    let rig = Rig::on_a_branch(&script("a", "true"));
    rig.lib.write("large", noise(0));
    rig.bump_to("first");
    rig.run("gate run").exits(0);
    rig
}

#[test]
fn a_small_bump_adds_no_copy_of_the_submodule_to_the_tree_or_the_users_checkout() {
    let rig = with_a_large_file();
    let at_first = copies(&rig);
    rig.bump_to("second");
    rig.run("gate run").exits(0);
    assert_eq!(copies(&rig), at_first);
}

#[test]
fn old_versions_of_a_large_file_go_and_the_users_own_work_stays() {
    let rig = with_a_large_file();
    let lib = rig.sandbox.existing_repo("app/lib");
    lib.write("answer", "stashed\n");
    lib.git("stash --quiet");
    let dangling = lib.git("commit-tree -p HEAD -m Dangling HEAD^{tree}");
    let mut sizes = Vec::new();
    for day in 1..=6 {
        rig.lib.write("large", noise(day));
        rig.bump_to(&day.to_string());
        rig.run("gate run").exits(0);
        sizes.push(copies(&rig));
    }
    assert!(sizes[5] <= sizes[2] + 1, "{sizes:?}");
    lib.git("fsck --full");
    lib.git(&format!("show {dangling}"));
    assert!(lib.git("stash show --patch").contains("+stashed"));
    assert_eq!(lib.git("for-each-ref refs/onebit-pins"), "");
}

#[test]
fn pruning_from_anywhere_leaves_receipts_and_the_files_of_others() {
    let rig = Rig::on_a_branch(&format!("{}{}", build("touch {build}/out"), script("a", "true")));
    rig.run("gate run").exits(0);
    let ours = [
        format!("{GATE}/bisect/source/file"),
        format!("{GATE}/trials/{}.json", "a".repeat(64)),
        format!("cache/digests/{}", "b".repeat(64)),
        "cache/after/.onebit-pins-killed/tree/file".to_owned(),
    ];
    let foreign = ["build/mine/notes", "logs/notes", "trials/notes", "tools/mine.json"];
    let mut foreign = foreign.map(|path| format!("{GATE}/{path}")).to_vec();
    foreign.extend(["cache/trees/mine/notes", "cache/digests/notes"].map(String::from));
    for path in ours.iter().chain(&foreign) {
        rig.write(path, "{}");
    }
    let outside = |line| rig.sandbox.run(&rig.sandbox.path(""), line).exits(0);
    outside("cache").says("the gate's tree").says("builds").says("logs").says("leftovers");
    let total = outside("cache --json").json()["total_bytes"].clone();

    assert_eq!(outside("cache prune --all --json").json()["freed_bytes"], total);

    assert_eq!(rig.run("cache --json").exits(0).json()["total_bytes"], 0);
    assert!(ours.iter().all(|path| !rig.sandbox.path(path).exists()));
    assert!(foreign.iter().all(|path| rig.sandbox.path(path).exists()));
    assert!(!rig.sandbox.path(GATE).join("build/main").exists());
    rig.run("gate status").exits(0);
    rig.run("gate run --rerun").exits(0);
}

#[test]
fn pruning_leaves_what_is_recent_and_what_a_run_is_using() {
    let rig = Rig::on_a_branch(&format!("{}{}", build("touch {build}/out"), script("a", "true")));
    rig.sandbox.set_env("ONEBIT_PINS_GATE_DIR", "../chosen");
    rig.run("gate run").exits(0);
    rig.write("chosen/private/notes", "mine");
    let is_there = |path| rig.sandbox.path("chosen").join(path).exists();
    rig.run("cache prune").exits(0);
    assert!(is_there("build/main/out"));

    let lock = File::open(rig.sandbox.path("chosen/lock")).unwrap();
    lock.lock().unwrap();
    rig.run("cache prune --all").exits(0).says("in use by another run");
    assert!(is_there("build/main/out") && is_there("source/README"));

    lock.unlock().unwrap();
    rig.run("cache prune --all").exits(0);
    assert!(!is_there("build/main") && !is_there("source"));
    assert!(is_there("private/notes") && is_there("receipts"));
}

#[test]
fn after_pruning_a_changed_header_outside_the_tree_is_still_noticed() {
    let step = build("cc -I$HOME/include main.c -o {build}/main");
    let rig = Rig::on_a_branch(&format!("{step}{}", script("a", "{build}/main")));
    rig.write("include/status.h", "#define STATUS 0\n");
    rig.app.write("main.c", "#include \"status.h\"\nint main(void) { return STATUS; }\n");
    rig.app.commit("Add a program");
    rig.run("gate run").exits(0);
    rig.run("cache prune --all").exits(0);
    rig.write("include/status.h", "#define STATUS 1\n");
    rig.run("gate run").exits(1);
}

#[test]
fn pruning_repeats_no_pass_and_excuses_no_failure() {
    let step = build("cc main.c -o {build}/main");
    let checks = script("a", "test ! -e ~/unlucky") + &script("b", "echo b >> ~/ran");
    let rig = Rig::on_a_branch(&format!("{step}{checks}"));
    rig.app.write("main.c", "#include <stdio.h>\nint main(void) { return 0; }\n");
    rig.app.commit("Add a program");
    rig.write("unlucky", "");
    rig.run("gate run").exits(1);
    std::fs::remove_file(rig.sandbox.path("unlucky")).unwrap();
    rig.run("cache prune --all").exits(0);
    rig.run("gate run --rerun failed").exits(1).says("flaky");
    assert_eq!(rig.ran(), "b");
}

#[test]
fn with_lfs_files_are_written_whole_and_their_old_versions_go() {
    let rig = Rig::on_a_branch(&script("a", "wc -c < lib/large >> $HOME/ran"));
    rig.lib.git("lfs install --skip-repo");
    rig.lib.write(".gitattributes", "large filter=lfs -text\n");
    let url = format!("file://{}", rig.lib.folder.display());
    rig.sandbox.configure_git("lfs.url", &url);
    let mut sizes = Vec::new();
    for day in 1..=4 {
        rig.lib.write("large", noise(day));
        rig.bump_to(&day.to_string());
        rig.run("gate run").exits(0);
        assert_eq!(rig.ran(), LARGE.to_string());
        sizes.push(copies(&rig));
    }
    assert_eq!(sizes[3], sizes[1], "{sizes:?}");

    rig.lib.git("rm --quiet .gitattributes");
    rig.lib.git("commit --quiet --message Pointers");
    rig.run("bump lib").exits(0);
    rig.run("gate run").exits(0);
    assert_eq!(rig.ran(), rig.lib.git("cat-file -s HEAD:large"));
}

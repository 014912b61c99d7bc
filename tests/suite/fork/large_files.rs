//! A sync copies upstream's LFS objects to the fork before it pushes their pointers.

use crate::support::Forked;

/// The fork has a patch, and upstream has since put two versions of two files in LFS.
fn with_large_files(keys: &str) -> Forked {
    let forked = Forked::new(keys);
    forked.fork.change("patch");
    forked.pin_fork();
    forked.app.git("lfs install --skip-repo");
    // As on a server, a push writes no file there.
    forked.fork.git("config receive.denyCurrentBranch ignore");
    forked.upstream.write(".gitattributes", "*.bin filter=lfs -text\n");
    for version in ["one", "two"] {
        forked.upstream.write("a.bin", version);
        forked.upstream.write("hrx/b.bin", format!("hrx {version}"));
        forked.upstream.commit(version);
    }
    forked
}

/// What a new clone of the fork has in `a.bin` at `rev`.
fn cloned(forked: &Forked, rev: &str) -> String {
    let url = format!("file://{}", forked.fork.folder.display());
    forked.app.shell(&format!("rm -rf ../clone && git clone --quiet {url} ../clone")).exits(0);
    let clone = forked.app.beside("clone");
    clone.git(&format!("checkout --quiet {rev}"));
    clone.read("a.bin")
}

#[test]
fn with_lfs_a_merge_and_a_rebase_can_be_cloned_at_every_commit() {
    for strategy in ["merge", "rebase"] {
        let forked = with_large_files(&format!("strategy = '{strategy}'"));
        forked.app.run("bump lib").exits(0);
        assert_eq!(cloned(&forked, "main"), "two");
        assert_eq!(cloned(&forked, &forked.upstream.git("rev-parse HEAD~")), "one");
    }
}

#[test]
fn with_lfs_a_partial_take_and_its_mirror_can_be_cloned() {
    for mirror in ["", "mirror = 'up'"] {
        let forked = with_large_files(&format!("skip_while_held = ['hrx']\n{mirror}"));
        let pair = super::held::with_held_partner(&forked);
        pair.name(&forked.upstream.head());
        forked.sync().exits(0).says("outside `skip_while_held`");
        assert_eq!(cloned(&forked, "main"), "two");
        if !mirror.is_empty() {
            assert_eq!(cloned(&forked, "origin/up~"), "one");
        }
    }
}

#[test]
fn with_lfs_an_object_that_upstream_lacks_refuses_the_sync() {
    let forked = with_large_files("");
    std::fs::remove_dir_all(forked.upstream.folder.join(".git/lfs/objects")).unwrap();
    let before = forked.fork.refs();
    forked.app.run_in_vain("bump lib", 1).says("lacks the LFS object");
    assert_eq!(forked.fork.refs(), before);
}

#[test]
fn pointers_are_not_pushed_without_git_lfs() {
    let forked = Forked::new("");
    let oid = "a".repeat(64);
    forked.upstream.write("hrx/.gitattributes", "*.bin filter=lfs\n");
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 9\n");
    forked.upstream.write("hrx/a.bin", pointer);
    forked.upstream.commit("Add a large file");
    let before = forked.fork.refs();
    forked.sandbox.keep_only_on_path(&["git", "sh"]);
    forked.sync().exits(1).says("install git-lfs");
    assert_eq!(forked.fork.refs(), before);
}

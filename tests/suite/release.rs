//! `release`: what it refuses before any work, what it writes, and when it tags.

mod builds;
mod packages;
mod publishing;
mod resuming;
mod verify;

use crate::support::{Releasable, Single};

#[test]
fn a_release_needs_no_policy_and_no_remote() {
    let Single { app, .. } = Single::new();
    app.run("release --out ../dist").exits(2).says("--tag");
    let before = app.state();
    let release = app.run("release --tag rc-2031-02-03 --out ../dist --json").exits(0).json();
    assert_eq!(release["package_version"], "2031.02.03");
    assert_eq!(app.git("cat-file -t rc-2031-02-03"), "tag");
    assert_eq!(app.git("rev-parse rc-2031-02-03^{}"), app.head());
    assert_eq!(app.state(), before);
    let listed = app.shell("cd ../dist && sha256sum --check --strict SHA256SUMS").exits(0).stdout;
    let expected = "RELEASE-NOTES.md THIRD-PARTY-NOTICES.txt changes.json sbom.cdx.json \
        sbom.spdx.json source-2031.02.03.tar.gz ";
    assert_eq!(listed.replace(": OK\n", " "), expected);
    app.shell("tar tzf ../dist/source-*").says("-2031.02.03/lib/first.txt");
    app.run("release verify ../dist").exits(0).says("not signed").says("no test statement");
}

#[test]
fn a_rehearsal_tags_nothing_and_gives_way_to_the_release() {
    let it = Releasable::new("");
    it.app.run("release --out ../dist --dry-run").exits(0).says("rehearsed v2026.02");
    assert_eq!(it.app.git("tag"), "");
    it.push("second");
    it.app.run("release --out ../dist").exits(0).says("released v2026.02");
    it.app.run("release verify ../dist").exits(0).says(&it.app.head());
}

#[test]
fn the_commit_must_be_on_the_remotes_default_branch_or_on_the_base() {
    let it = Releasable::new("");
    it.app.change("not pushed");
    it.refuses("", 1).says("is not on the remote's default branch");
    it.app.git("push --quiet origin HEAD:refs/heads/stable");
    it.refuses("", 1);
    it.refuses("--base origin/main", 1).says("is not on origin/main");
    it.app.run("release --out ../old --rev HEAD~").exits(0);
    it.app.run("release --out ../new --base origin/stable").exits(0).says("v2026.02.1");
    assert_eq!(it.app.git("rev-parse v2026.02^{}"), it.app.git("rev-parse HEAD~"));
}

#[test]
fn a_tag_that_names_another_commit_here_or_at_the_remote_is_refused() {
    let it = Releasable::new("");
    it.app.git("tag here");
    it.origin.git("tag there");
    it.push("second");
    for tag in ["here", "there"] {
        it.refuses(&format!("--tag {tag}"), 1).says("names another commit");
    }
    for tag in ["'a b'", "a..b", "HEAD", "refs/tags/v1", "'v{build}'", "''"] {
        it.refuses(&format!("--tag {tag}"), 2);
    }
}

#[test]
fn a_calendar_tag_counts_up_but_a_commit_is_released_once() {
    let it = Releasable::new("");
    it.origin.git("tag v2026.02");
    it.push("second");
    it.app.run("release --out ../first").exits(0).says("released v2026.02.1 ");
    it.app.git("push --quiet origin v2026.02.1");
    it.sandbox.set_env("ONEBIT_PINS_NOW", "2026-03-01T00:00:00Z");
    it.app.run("release --out ../first").exits(0).says("v2026.02.1").says("already");

    it.app.git(&format!("clone --quiet --no-tags {} ../fresh", it.origin.url));
    let fresh = it.app.beside("fresh");
    fresh.run("release --out ../again").exits(0).says("v2026.02.1").says("already");
    assert_eq!(fresh.git("show-ref --tags"), it.app.git("show-ref --tags"));
    assert_eq!(fresh.read("../again/SHA256SUMS"), fresh.read("../first/SHA256SUMS"));
}

#[test]
fn a_shallow_clone_with_no_tags_gives_the_same_files() {
    let it = Releasable::new("");
    it.app.run("release --out ../first").exits(0);
    it.app.git("push --quiet origin v2026.02");
    it.push("second");
    it.app.run("release --out ../second --dry-run").exits(0);
    assert!(it.app.read("../second/changes.json").contains("\"previous_release\": \"v2026.02\""));

    it.app.git(&format!("clone --quiet --no-local --depth 1 --no-tags {} ../ci", it.origin.url));
    let clone = it.app.beside("ci");
    assert_eq!(clone.git("rev-parse --is-shallow-repository"), "true");
    clone.run("release --out ../again").exits(0);
    assert_eq!(clone.read("../again/SHA256SUMS"), clone.read("../second/SHA256SUMS"));
}

#[test]
fn a_download_that_is_gone_or_has_changed_stops_the_release() {
    let it = Releasable::new("");
    it.app.write("../files/tool.bin", "tool");
    let sum = it.app.shell("sha256sum ../files/tool.bin").stdout[..64].to_owned();
    it.app.write("tool.env", format!("COMMIT={}\nSUM={sum}\n", it.lib.head()));
    let address = format!("file://{}", it.sandbox.path("files/tool.bin").display());
    let pin = format!(
        "[pins.tool]\nurl = '{}'\nfile = {{ path = 'tool.env', key = 'COMMIT' }}\n\
         downloads = [{{ url = '{address}', hash = {{ path = 'tool.env', key = 'SUM' }} }}]\n",
        it.lib.url
    );
    it.app.append("pins.toml", &pin);
    it.push("Pin a tool");
    it.app.run("release --out ../rehearsal --dry-run").exits(0);
    it.app.write("../files/tool.bin", "another tool");
    it.refuses("", 1).says("another hash");
    std::fs::remove_file(it.sandbox.path("files/tool.bin")).unwrap();
    it.refuses("", 1).says("tool.bin");
}

#[test]
fn a_pin_that_only_the_cache_still_has_stops_the_release() {
    for policy in ["", "[pins.lib]\nprivate = true\naccess_optional = true\n"] {
        let it = Releasable::new(policy);
        it.app.run("release --out ../rehearsal --dry-run").exits(0);
        it.refuses("--offline", 2).says("offline");
        it.app.run("release --out ../rehearsal --dry-run --offline").exits(0).says("was offline");
        it.lib.git("commit --quiet --amend --message rewritten");
        it.lib.forget_the_unreachable();
        it.refuses("", 1).says("lib: commit").says("is gone");
        std::fs::remove_dir_all(&it.lib.folder).unwrap();
        it.refuses("", 2).says("lib: cannot fetch");
    }
}

#[test]
fn a_commit_that_only_the_previous_release_pinned_may_be_gone() {
    let it = Releasable::new("");
    it.app.run("release --out ../first").exits(0);
    it.lib.git("commit --quiet --amend --message rewritten");
    it.lib.forget_the_unreachable();
    it.app.link("lib", &it.lib.head());
    it.push("Follow the rewrite");
    it.sandbox.set_env("ONEBIT_PINS_CACHE", &it.sandbox.path("new-cache").to_string_lossy());
    it.app.run("release --out ../second").exits(0);
    assert!(it.app.read("../second/RELEASE-NOTES.md").contains("its history was rewritten"));
}

#[test]
fn the_repository_that_a_pin_has_left_may_be_gone() {
    let it = Releasable::new("");
    it.app.run("release --out ../first").exits(0);
    let other = it.sandbox.remote("org/other");
    it.app.link("lib", &other.change("anew"));
    it.app.replace(".gitmodules", &it.lib.url, &other.url);
    it.push("Move lib to another repository");
    std::fs::remove_dir_all(&it.lib.folder).unwrap();
    it.sandbox.set_env("ONEBIT_PINS_CACHE", &it.sandbox.path("new-cache").to_string_lossy());
    it.app.run("release --out ../second").exits(0);
    assert!(it.app.read("../second/RELEASE-NOTES.md").contains("moved to another repository"));
}

#[test]
fn a_pin_that_is_known_to_be_bad_or_is_off_its_hold_stops_the_release() {
    let it = Releasable::new("[pins.lib]\n");
    it.lib.change("bad");
    let bad = it.lib.head();
    it.lib.change("fix");
    let fix = it.lib.head();
    let entry =
        format!("known_bad = [{{ commit = '{bad}', why = 'hangs', fixed_by = '{fix}' }}]\n");
    it.app.append("pins.toml", &entry);
    it.push("List a bad commit");
    it.app.run("release --out ../before").exits(0);
    it.app.link("lib", &bad);
    it.push("Take it");
    it.refuses("", 1).says("known-bad").says("hangs");
    it.app.link("lib", &fix);
    it.push("Take the fix");
    it.app.run("release --out ../after").exits(0);

    it.app.append("pins.toml", &format!("hold = {{ commit = '{bad}', why = 'faster' }}\n"));
    it.push("Hold it elsewhere");
    it.refuses("", 1).says("is held at");
    it.app.append("pins.toml", "ignore_stale_hold = true\n");
    it.push("Ignore the hold");
    it.app.run("release --out ../ignored").exits(0);
}

const PRIVATE: &str = "[pins.zorblax]\npath = 'lib'\nprivate = true\n";
const GATE: &str = "[gate.checks.smoke]\nkind = 'script'\nrun = ['true']\n\
    matrix = { part = ['open', 'zorblax'] }\n";

#[test]
fn another_policy_can_drop_neither_a_private_pin_nor_a_check() {
    let it = Releasable::new(&[PRIVATE, GATE].concat());
    it.app.run("gate run").exits(0);
    it.app.write("../other.toml", GATE);
    it.refuses("--tag v1 --config ../other.toml", 1).says("`private = true`");
    it.app.run("sbom --config ../other.toml").exits(0).never_says(&it.lib.head());
    it.app.run("archive --out ../source.tar.gz --config ../other.toml").exits(0);
    it.app.shell("tar -tzf ../source.tar.gz").exits(0).never_says("/lib/first");
    it.app.write("../other.toml", PRIVATE);
    it.refuses("--tag v1 --config ../other.toml", 1).says("check smoke");
    it.app.write("../other.toml", [PRIVATE, GATE].concat());
    it.app.run("release --out ../dist --tag v1 --config ../other.toml").exits(0);
}

#[test]
fn the_statement_names_no_cell_after_a_private_pin() {
    let it = Releasable::new(&[PRIVATE, GATE].concat());
    it.app.run("gate run").exits(0);
    it.app.run("release --out ../dist").exits(0);
    let statement = it.app.shell("cat ../dist/test-result.intoto.json").exits(0);
    statement.says("smoke/open").says("cell 2").never_says("zorblax");
    it.app.run("release verify ../dist").exits(0).says("2 cells passed");
}

#[test]
fn only_the_options_of_every_command_may_come_before_verify() {
    let it = Releasable::new("");
    it.app.run("release --out ../dist").exits(0);
    assert_eq!(it.app.run("release --json verify ../dist").exits(0).json()["exit_code"], 0);
    it.app.run("release --key ../key verify ../dist").exits(2).says("takes no --key");
}

#[test]
fn a_nested_pin_that_is_gone_stops_the_release() {
    let it = Releasable::new("");
    let inner = it.sandbox.remote("org/inner");
    inner.change("inner");
    it.lib.add_submodule("inner", &inner);
    it.app.link("lib", &it.lib.commit("Add inner"));
    it.push("Bump lib");
    it.app.run("release --out ../rehearsal --dry-run").exits(0);
    inner.git("commit --quiet --amend --message rewritten");
    inner.forget_the_unreachable();
    it.refuses("", 1).says("its submodule inner");
}

#[test]
fn files_that_are_not_this_releases_are_neither_released_nor_removed() {
    let it = Releasable::new("");
    it.app.write("../mine/notes.txt", "mine");
    it.app.run("release --out ../mine").exits(1).says("notes.txt");
    assert_eq!(it.names_in("mine"), ["notes.txt"]);

    it.app.run("release --out ../dist --dry-run").exits(0);
    it.app.write("../dist/old.tar.gz", "stale");
    it.app.run("release --out ../dist").exits(1).says("old.tar.gz");
    assert_eq!(it.app.git("tag"), "");

    it.app.run("release --out ../first").exits(0);
    it.push("second");
    it.app.run("release --out ../first").exits(1).says("the release v2026.02");
    it.app.run("release verify ../first").exits(0).says("v2026.02 ");
}

#[test]
fn a_tag_that_git_cannot_make_leaves_no_files() {
    let it = Releasable::new("");
    it.app.git("config tag.gpgSign true");
    it.app.git("config gpg.program false");
    it.refuses("", 2).says("git tag");
}

#[test]
fn a_policy_that_cannot_work_is_refused_with_its_line() {
    let Single { app, .. } = Single::new();
    let two_builds = "[gate.builds.a]\n[gate.builds.b]\n";
    for (keys, fault) in [
        ("tag = 'v{yaer}'", "unknown placeholder {yaer}"),
        ("tag = 'v {year}'", "not a valid name"),
        ("package = [{ run = [] }]", "expected a program"),
        ("package = [{ run = ['x', '{models}'] }]", "unknown placeholder {models}"),
        ("package = [{ run = ['x'], build = 'c' }]", "there is no [gate.builds.c]"),
        ("package = [{ run = ['x', '{build}'] }]", "one of: a, b"),
    ] {
        app.write("pins.toml", format!("[release]\n{keys}\n{two_builds}"));
        app.run("status").exits(2).says("pins.toml:2:").says(fault);
    }
    app.write("pins.toml", "[release]\ntag = 'v1'\n");
    app.run("release --out ../dist").exits(1).says("pins.toml is not committed");
}

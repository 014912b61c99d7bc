//! Which tag is written, and how a commit that has none is.

use super::wren::{Files, Wren};

const DECLARED: Files<'_> =
    &[("CMakeLists.txt", "FetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG @T@)\n")];

#[test]
fn to_writes_and_names_the_tag_that_it_was_given() {
    let wren = Wren::with_tags(&["v1.0.0", "v1.1.0"]);
    wren.upstream.git("tag v2.0.0");
    wren.start(DECLARED, "v1.0.0");
    wren.app.run("bump wren --to v1.1.0").exits(0);
    wren.expect(DECLARED, "v1.1.0");
    assert_eq!(wren.app.git("log -1 --format=%s"), "Bump wren v1.0.0 → v1.1.0");
}

#[test]
fn a_candidate_becomes_the_release_on_the_same_commit() {
    let wren = Wren::with_tags(&["v1.0.0", "v1.1.0-rc1"]);
    wren.upstream.git("tag v1.1.0");
    wren.start(DECLARED, "v1.1.0-rc1");
    wren.app.run("bump wren").exits(0);
    wren.expect(DECLARED, "v1.1.0");
    wren.app.run("check").exits(0);
    wren.work("later");
    wren.upstream.git("tag v1.2.0-alpha1");
    wren.app.run_in_vain("bump wren", 0).says("up to date");
}

#[test]
fn the_id_of_a_tags_object_stands_for_its_commit() {
    let wren = Wren::with_tags(&[]);
    wren.work("first");
    wren.upstream.git("tag --annotate --message Release v1.0.0");
    wren.work("second");
    wren.upstream.git("tag v1.1.0");
    let text = "FetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG @C@) # @T@\n";
    let object = wren.upstream.git("rev-parse v1.0.0");
    wren.start(&[("CMakeLists.txt", &text.replace("@C@", &object))], "v1.0.0");
    wren.app.run("status").exits(0).never_says("the comment says");
    wren.app.run("bump wren").exits(0);
    wren.expect(&[("CMakeLists.txt", text)], "v1.1.0");
}

#[test]
fn the_newest_release_that_has_all_its_files_is_taken() {
    let wren = Wren::with_tags(&["v1.0.0", "v1.1.0", "v1.2.0"]);
    let files: Files<'_> = &[(
        "get.sh",
        "V=@V@\ncurl @U@/releases/download/v$V/a.zip\ncurl @U@/releases/download/v$V/b.zip\n",
    )];
    wren.start(files, "v1.0.0");
    wren.fill("<releases/download/@T@/a.zip>", "v1.2.0");
    wren.app.run_in_vain("bump wren", 1).says("get.sh:3").says("v1.2.0/b.zip");
    wren.fill("<releases/download/@T@/a.zip><releases/download/@T@/b.zip>", "v1.1.0");
    wren.app.run("bump wren").exits(0).says("v1.2.0, which lacks a file");
    wren.expect(files, "v1.1.0");
}

#[test]
fn a_commit_with_no_tag_is_written_so_that_it_can_be_fetched() {
    for (old, new) in [
        (
            "FetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG @T@ GIT_SHALLOW TRUE)",
            "FetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG @C@ GIT_SHALLOW FALSE)",
        ),
        (
            "set(V @V@)\nFetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG refs/tags/v${V})",
            "set(V @C@)\nFetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG ${V})",
        ),
        (
            "CPMAddPackage(NAME wren GIT_REPOSITORY @U@ VERSION 1.0.0)",
            "CPMAddPackage(NAME wren GIT_REPOSITORY @U@ VERSION 1.0.0 GIT_TAG @C@)",
        ),
    ] {
        let wren = Wren::with_tags(&["v1.0.0"]);
        let tip = wren.work("later");
        wren.start(&[("CMakeLists.txt", old)], "v1.0.0");
        wren.app.run("bump wren --to main").exits(0);
        wren.expect(&[("CMakeLists.txt", new)], &tip);
        wren.app.run("check").exits(0);
        if new.contains("FALSE") {
            wren.write(&[("CMakeLists.txt", &new.replace("FALSE", "ON"))], &tip);
            wren.app.run("check").exits(1).says("with GIT_SHALLOW, CMake can't fetch");
        }
    }
}

#[test]
fn a_clone_by_branch_cannot_take_a_commit() {
    let wren = Wren::with_tags(&["v1.0.0"]);
    wren.work("later");
    wren.start(&[("get.sh", "V=@T@\ngit clone -b $V @U@\n")], "v1.0.0");
    wren.app.run_in_vain("bump wren --to main", 1).says("get.sh:2: this fetches wren by a tag");
}

#[test]
fn cmake_builds_the_trials_and_the_result_of_a_bisection() {
    let wren = Wren::with_tags(&["v1.0.0"]);
    let good = wren.work("good");
    wren.upstream.write("bad", "");
    wren.work("the fault");
    wren.work("later");
    wren.upstream.git("tag v1.1.0");
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(app NONE)\ninclude(FetchContent)\n\
        set(V @V@)\nFetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG v${V} GIT_SHALLOW TRUE)\n\
        FetchContent_MakeAvailable(wren)\n";
    let policy = "[pins.wren]\nfile = { path = 'CMakeLists.txt', cmake = 'wren' }\n\
        [gate.builds.b]\nsteps = [['cmake', '-S', '{source}', '-B', '{build}']]\n\
        [gate.checks.t]\nkind = 'script'\nrun = ['test', '!', '-e', '{build}/_deps/wren-src/bad']\n";
    wren.start(&[("CMakeLists.txt", lists), ("pins.toml", policy)], "v1.0.0");
    wren.app.run("bump wren").exits(0);
    wren.app.run("gate bisect --bump").exits(0).says("the fault");
    assert!(wren.app.read("CMakeLists.txt").contains(&good));
    wren.app.run("gate run").exits(0);
}

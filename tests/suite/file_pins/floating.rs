//! Inputs that nothing pins.

use super::wren::Wren;

const OLD: &str = "FetchContent_Declare(old GIT_REPOSITORY @U@ GIT_TAG main)\n\
                   FetchContent_Declare(data URL https://example.test/data-1.0.tgz)\n";

fn started() -> Wren {
    let wren = Wren::with_tags(&["v1.0.0"]);
    wren.upstream.git("branch release-1.0");
    wren.start(&[("CMakeLists.txt", OLD), ("pins.toml", "")], "v1.0.0");
    wren
}

#[test]
fn a_new_one_fails_unless_a_comment_gives_the_reason() {
    let wren = started();
    for (path, line) in [
        ("a.cmake", "FetchContent_Declare(a GIT_REPOSITORY @U@ GIT_TAG origin/main)"),
        ("a.cmake", "FetchContent_Declare(a GIT_REPOSITORY @U@ GIT_TAG release-1.0)"),
        ("a.cmake", "ExternalProject_Add(a GIT_REPOSITORY @U@)"),
        ("a.cmake", "file(DOWNLOAD https://example.test/a.h a.h)"),
        ("a.cmake", "FetchContent_Declare(a GIT_REPOSITORY @U@ GIT_TAG refs/pull/12/head)"),
        ("a.cmake", "execute_process(COMMAND ${GIT_EXECUTABLE} clone @U@ RESULT_VARIABLE r)"),
        ("a.sh", "curl -LO https://example.test/a.tar.gz"),
    ] {
        for (above, code) in
            [("", 1), ("# Fetch the new library\n", 1), ("# We test its tip nightly.\n", 0)]
        {
            wren.write(&[(path, &format!("{above}{line}\n"))], "v1.0.0");
            wren.app.run("check").exits(code).says(path);
        }
        wren.app.git("reset --hard --quiet");
    }
}

#[test]
fn one_that_only_moved_is_not_new_and_status_lists_it() {
    let wren = started();
    wren.app
        .run("status")
        .says("CMakeLists.txt:1: old is cloned at the branch `main`")
        .says("data has no hash");
    let moved = OLD.replace("example.test/data-1.0", "mirror.test/data-2.0");
    let pinned = "FetchContent_Declare(a GIT_REPOSITORY @U@ GIT_TAG @T@)\n";
    wren.write(&[("CMakeLists.txt", pinned), ("deps.cmake", &moved)], "v1.0.0");
    wren.app.run("check").exits(0).never_says("floating");
}

#[test]
fn a_branch_in_json_needs_a_reason_and_the_review_shows_that_as_not_verified() {
    let wren = started();
    let entry = r#"{"a": {"git_url": "@U@", "branch": "main"}}"#;
    wren.write(&[("deps.json", entry)], "v1.0.0");
    wren.app.run("check").exits(1).says("deps.json:1: wren is cloned at the branch `main`");
    let explained = entry.replace("}}", r#", "comment": "It has no releases yet"}}"#);
    wren.write(&[("deps.json", &explained)], "v1.0.0");
    let check = wren.app.run("check --json").exits(0).json();
    assert!(
        check["not_verified"][0].as_str().unwrap().ends_with("because: It has no releases yet")
    );
    wren.app.run("review").exits(0).says("Not verified").says("It has no releases yet");
}

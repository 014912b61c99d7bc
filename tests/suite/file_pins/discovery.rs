//! What `init` finds outside CMake, and how it names it.

use super::wren::Wren;

#[test]
fn each_pin_is_named_for_its_repository_and_none_is_guessed() {
    let wren = Wren::with_tags(&["v1.0.0"]);
    wren.write(
        &[
            ("backend/Makefile", "X_REPO?=https://example.test/o/one\nY?=@C@\nLOOSE_VERSION=@C@0\nall:\n\tgit clone $(X_REPO) && git -C one checkout $(Y)\n"),
            ("cmake/deps.txt", "#Name;Url;SHA1\nsecond;https://example.test/o/two/archive/refs/tags/v1.0.0.zip;@C@\n"),
            ("Dockerfile", "ARG T=1.2.3\nRUN curl https://example.test/o/three/releases/download/v$T/t.zip\n"),
            ("deps.json", r#"{"a": {"repo": "https://example.test/o/four", "tag": "v2.0"}, "b": {"repo": "o/five", "tag": "v3.0"}}"#),
            ("SIX_VERSION", "v6.0\n"),
            ("docs/try.sh", "git clone -b v1.0 https://example.test/o/example\n"),
        ],
        "v1.0.0",
    );
    let run = wren.app.run("init --offline").exits(0).says("Found 4 pins");
    run.says("SIX_VERSION:1: nothing says which repository `v6.0` is of")
        .says(r#"file = { path = "deps.json", json = "/b/tag" }"#);
    let policy = wren.app.read("pins.toml");
    for table in [
        "[pins.one]\nurl = \"https://example.test/o/one\"\nfile = { path = \"backend/Makefile\", key = \"Y\" }",
        "[pins.two]\nurl = \"https://example.test/o/two\"\nfile = { path = \"cmake/deps.txt\", pattern = ",
        "[pins.three]\nurl = \"https://example.test/o/three\"\nfile = { path = \"Dockerfile\", key = \"T\" }",
        "[pins.four]\nurl = \"https://example.test/o/four\"\nfile = { path = \"deps.json\", json = \"/a/tag\" }",
    ] {
        assert!(policy.contains(table), "{table}\n{policy}");
    }
    wren.app.run("init --add --offline").exits(0).says("no new pin");
}

#[test]
fn a_submodule_in_a_folder_named_source_is_named_for_its_project() {
    let wren = Wren::with_tags(&["v1.0.0"]);
    wren.app.write(
        ".gitmodules",
        wren.fill("[submodule \"w\"]\npath = tools/source\nurl = @U@\n", "v1.0.0"),
    );
    wren.app.link("tools/source", &wren.upstream.head());
    wren.start(&[], "v1.0.0");
    assert!(wren.app.read("pins.toml").contains("[pins.wren]\npath = \"tools/source\""));
}

#[test]
fn repositories_that_share_a_variable_become_a_group() {
    let wren = Wren::with_tags(&["v1.0.0", "v1.1.0"]);
    wren.upstream.git("clone --quiet . ../tools");
    let text = "set(V @T@)\nFetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG ${V})\n\
                FetchContent_Declare(tools GIT_REPOSITORY @U@/../tools GIT_TAG ${V})\n";
    wren.start(&[("CMakeLists.txt", text)], "v1.0.0");
    wren.app.run("bump wren").exits(0).says("tools");
    wren.expect(&[("CMakeLists.txt", text)], "v1.1.0");
}

#[test]
fn large_files_are_answered_or_refused_in_300_mb() {
    let wren = Wren::with_tags(&["v1.0.0"]);
    let filled = |unit: &str| unit.repeat((15 << 20) / unit.len());
    let policy = "[pins.wren]\nurl = '@U@'\nfile = { path = 'm.json', json = '/revision' }\n";
    wren.write(&[("pins.toml", policy)], "v1.0.0");
    let start = wren.fill("{\"revision\": \"@C@\", \"at\": \"@U@\", \"k\": [", "v1.0.0");
    wren.app.write("m.json", start + &filled("0,") + "0]}");
    wren.app.write("a.cmake", filled("set(a ${a}${a}b)\n"));
    wren.app.git("add --all");
    let program = env!("CARGO_BIN_EXE_onebit-pins");
    wren.app.shell(&format!("ulimit -d 300000; {program} status")).exits(0).says("up to date");
}

//! What else tells CMake which version to fetch: a preset, a `-D`, or a program that it runs.

use super::Released;
use super::wren::{Files, Wren};

const CACHED: &str = "set(TAG @T@ CACHE STRING \"\")\n\
                      FetchContent_Declare(wren GIT_REPOSITORY @U@ GIT_TAG ${TAG})\n";
const PRESETS: &str = r#"{"configurePresets": [{"cacheVariables": {"TAG": "@T@", "OTHER": "v1.0.0"}},
    {"cacheVariables": {"TAG": {"type": "STRING", "value": "@T@"}}}]}"#;

/// `check` must fail if any file but the first stays behind.
#[track_caller]
fn moves_with_the_first(files: Files<'_>) {
    let wren = Wren::with_tags(&["v1.0.0", "v1.1.0"]);
    wren.fill(files[0].1, "v1.1.0");
    wren.start(files, "v1.0.0");
    wren.app.run("bump wren").exits(0);
    wren.expect(files, "v1.1.0");
    wren.app.run("check").exits(0).says("an existing build folder keeps the old wren");
    for &(path, text) in &files[1..] {
        wren.write(&[(path, text)], "v1.0.0");
        wren.app.run("check").exits(1).rule("values", "fail").says(path);
        wren.app.git("reset --hard --quiet");
    }
}

#[test]
fn presets_definitions_and_clones_move_with_the_declaration() {
    let programs = "execute_process(COMMAND ${GIT_EXECUTABLE} clone @U@ ${CMAKE_BINARY_DIR}/w)\n\
        execute_process(COMMAND git checkout @T@ WORKING_DIRECTORY ${CMAKE_BINARY_DIR}/w)\n";
    moves_with_the_first(&[
        ("CMakeLists.txt", CACHED),
        ("CMakePresets.json", PRESETS),
        ("build.sh", "V=@V@\ncmake -B build \\\n  -DOTHER=v1.0.0 \\\n  -DTAG:STRING=\"v${V}\"\n"),
        ("build.bat", "cmake -D TAG=@T@ .\r\n"),
        (".github/workflows/a.yml", "env:\n  W: @T@\nsteps:\n- run: cmake -DTAG=${{ env.W }} .\n"),
        ("clone.cmake", programs),
    ]);
}

#[test]
fn a_version_and_its_hash_move_together() {
    let declaration = "set(V @V@ CACHE STRING \"\")\nset(H <#archive/@T@.tar.gz> CACHE STRING \"\")\n\
        FetchContent_Declare(wren URL @U@/archive/v${V}.tar.gz URL_HASH SHA256=${H})\n";
    moves_with_the_first(&[
        ("CMakeLists.txt", declaration),
        ("Makefile", "all:\n\tcmake -DV=@V@ \\\n\t  -DH=<#archive/@T@.tar.gz> .\n"),
    ]);
}

#[test]
fn a_new_setting_of_another_version_needs_a_reason_unless_cmake_ignores_it() {
    let wren = Wren::with_tags(&["v1.0.0", "v1.1.0"]);
    wren.start(&[("CMakeLists.txt", CACHED)], "v1.1.0");
    wren.write(&[("CMakePresets.json", PRESETS)], "v1.0.0");
    wren.app.run("check").exits(1).says("`v1.0.0` is not where wren is pinned");
    wren.write(&[("CMakeLists.txt", &CACHED.replace(" CACHE STRING \"\"", ""))], "v1.1.0");
    wren.app.run("check").exits(0);
    wren.app.git("reset --hard --quiet");
    wren.write(&[("old.sh", "# We still support that release.\ncmake -DTAG=@T@ .\n")], "v1.0.0");
    wren.app.run("check").exits(0).says("because: We still support that release.");
}

#[test]
fn a_setting_of_a_variable_that_a_group_shares_moves_once() {
    let it = Released::new();
    let core = it.sandbox.remote("org/core");
    for tag in ["v1.0.0", "v1.1.0"] {
        core.change(tag);
        core.git(&format!("tag {tag}"));
    }
    let text = format!(
        "set(V v1.0.0 CACHE STRING \"\")\nFetchContent_Declare(lib GIT_REPOSITORY @url@ GIT_TAG ${{V}})\n\
         FetchContent_Declare(core GIT_REPOSITORY {} GIT_TAG ${{V}})\n",
        core.url
    );
    it.write("CMakeLists.txt", &text);
    it.write("build.sh", "cmake -DV=v1.0.0 .\n");
    it.app.commit("Start");
    it.app.run("init --offline").exits(0);
    it.app.commit("Add the policy");
    it.app.run("bump --all").exits(0);
    it.expect("build.sh", "cmake -DV=v1.1.0 .\n");
    it.app.run("check --base HEAD~").exits(0);
}

#[test]
fn the_hash_for_another_setting_is_never_overwritten_with_the_defaults() {
    let text = "set(OS linux CACHE STRING \"\")\nif(OS STREQUAL linux)\n\
        set(H <#releases/download/@T@/linux.tar.gz>)\nelse()\n\
        set(H <#releases/download/@T@/mac.tar.gz>)\nendif()\n\
        FetchContent_Declare(wren URL @U@/releases/download/@T@/${OS}.tar.gz URL_HASH SHA256=${H})\n";
    let policy = "[pins.wren]\nfile = { path = 'CMakeLists.txt', cmake = 'wren' }\n";
    let wren = Wren::with_tags(&["v1.0.0", "v1.1.0"]);
    wren.fill(text, "v1.1.0");
    wren.start(&[("CMakeLists.txt", text), ("pins.toml", policy)], "v1.0.0");
    wren.app.run_in_vain("bump wren", 1).says("CMakeLists.txt:7").says("several hashes");
}

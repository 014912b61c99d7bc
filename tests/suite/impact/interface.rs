//! CMake options and targets, and the flags of upstream's programs.

use super::Dependent;

const TOP: &str = "CMakeLists.txt";

#[test]
fn an_option_that_we_pass_is_gone_and_its_commit_is_named() {
    let it = Dependent::new(&[(TOP, "option(LIB_WIDE \"\" ON)\noption(LIB_KEPT \"\" ON)\n")], &[]);
    let script = "cmake -DLIB_KEPT=ON \\\n  -DLIB_WIDE=OFF -DOTHER_THING=1\n";
    it.ours(&[("build.sh", script), ("README.md", "-DLIB_WIDE=ON")]);
    let safe = it.lib.change("Before");
    let cause = it.upstream(
        "Change",
        &[
            (TOP, "option(CORE_WIDE \"\" ON)\ninclude(more.cmake)\n"),
            ("more.cmake", "option(LIB_KEPT \"\" ON)\n"),
        ],
    );
    it.lib.change("After");
    assert_eq!(it.placed_findings(), ["breaks option LIB_WIDE build.sh:2"]);
    assert_eq!(it.app.run("--json impact lib").json()["findings"][0]["commit"], cause);
    it.app.run("impact lib").exits(1).says("CORE_WIDE is new");
    it.app.run(&format!("impact lib --to {safe}")).exits(0);
}

#[test]
fn a_deprecated_option_breaks_only_where_cmake_refuses_it() {
    let old = "option(L_A \"\")\noption(L_B \"\")\noption(L_C \"\")\n";
    let it = Dependent::new(&[(TOP, old)], &[]);
    let gate = "[gate.builds.cpu]\nsteps = [[\"cmake\", \"-DL_A=ON\", \"-DL_B=ON\", \"-DL_C=OFF\"]]\n\
                [gate.checks.a]\nkind = \"script\"\nrun = [\"true\"]\n";
    it.ours(&[("pins.toml", gate)]);
    let new = "depr(FATAL_ERROR L_A M_A)\ndepr(WARNING L_B M_B)\ndepr(FATAL_ERROR L_C M_C)\n";
    it.upstream("Change", &[(TOP, new)]);
    let expected = [
        "breaks option L_A pins.toml:2",
        "look option L_B pins.toml:2",
        "look option L_C pins.toml:2",
    ];
    assert_eq!(it.placed_findings(), expected);
}

#[test]
fn an_option_that_may_still_work_never_breaks() {
    let it =
        Dependent::new(&[(TOP, "option(L_A \"\")\noption(L_B \"\")\noption(M_C \"\")\n")], &[]);
    it.ours(&[("Makefile", "all:\n\tcmake -DL_A=1 -DL_B=1 -DM_C=1\n")]);
    it.upstream(
        "Change",
        &[
            (TOP, "if(L_A)\nendif()\nfunction(f name)\noption(M_${name} \"\")\nendfunction()\n"),
            ("broken.cmake", "option(L_B \"\n"),
        ],
    );
    assert_eq!(it.placed_findings(), ["look option M_C Makefile:2"]);
}

#[test]
fn a_flipped_default_counts_only_if_it_reaches_our_build() {
    let options = |default: &str| {
        let names = ["L_CURL", "L_SET", "L_GPU_GRAPHS", "L_BUILD_TESTS"];
        names.map(|name| format!("option({name} \"\" {default})\n")).concat() + "option(L_GPU \"\")"
    };
    let it = Dependent::new(&[(TOP, &options("OFF"))], &[]);
    it.upstream("Change", &[(TOP, &options("ON"))]);
    assert_eq!(it.placed_findings(), [""; 0]);
    it.ours(&[("build.rs", "fn main() { config.define(\"L_SET\", \"OFF\"); }")]);
    assert_eq!(it.placed_findings(), ["look default L_CURL"]);
}

#[test]
fn a_target_is_followed_through_variables_on_both_sides() {
    let targets = |prefix: &str| {
        let one = |name| format!("set(TARGET {prefix}{name})\nadd_library(${{TARGET}} a.c)\n");
        ["common", "tool", "mine", "maybe"].map(one).concat() + "tune_if_there(common)"
    };
    let it = Dependent::new(&[(TOP, &targets(""))], &[]);
    let ours = "set(LIBS common mine)\nadd_library(mine a.c)\ntarget_link_libraries(app ${LIBS})\n\
                if(TARGET maybe)\ntarget_link_libraries(app maybe)\nendif()\n";
    it.ours(&[(TOP, ours), ("ci.sh", "T=tool\ncmake --build b --target $T\n")]);
    it.upstream("Change", &[(TOP, &targets("lib-"))]);
    let expected = ["breaks target common CMakeLists.txt:3", "breaks target tool ci.sh:2"];
    assert_eq!(it.placed_findings(), expected);
}

#[test]
fn flags_of_scripts_and_of_the_gate_are_compared_with_the_programs_parser() {
    let parser = "add(\"--gone\");\nadd(\"--old\");\nadd(\"--moved\");\nadd(\"--kept\");\n";
    let it = Dependent::new(
        &[("serve/CMakeLists.txt", "add_executable(lib-serve main.c)"), ("common/args.c", parser)],
        &[],
    );
    let gate =
        "[gate.checks.a]\nkind = \"script\"\nrun = [\n\"{build}/bin/lib-serve\",\n\"--old\"]\n";
    let script = "lib-serve --kept --moved \\\n  --gone=1\nother --old\n";
    it.ours(&[("pins.toml", gate), ("run.sh", script)]);
    it.upstream(
        "Change",
        &[
            ("common/args.c", "add(\"--old\",\n\"deprecated\");\nadd(\"--kept\");\n"),
            ("common/sampling.c", "add(\"--moved\");\n"),
        ],
    );
    assert_eq!(
        it.placed_findings(),
        ["breaks flag --gone run.sh:2", "look flag --old pins.toml:5"]
    );
}

#[test]
fn a_script_that_is_gone_is_one_finding() {
    let it = Dependent::new(&[("tools/convert.py", "add('--size')\nadd('--kind')\n")], &[]);
    it.ours(&[("run.sh", "python lib/tools/convert.py --size 1 --kind a\n")]);
    it.lib.git("rm --quiet tools/convert.py");
    it.lib.commit("Drop the converter");
    assert_eq!(it.placed_findings(), ["breaks path tools/convert.py run.sh:1"]);
}

#[test]
fn a_flag_is_found_wherever_the_programs_source_is() {
    let renamed =
        "add_executable(cli src/main.c)\nset_target_properties(cli PROPERTIES OUTPUT_NAME l-cli)";
    let getopt = r#"struct option o[] = { {"top-k", required_argument, 0, 1} };"#;
    let plain = r#"is(arg, "--top-k");"#;
    for (build, path, text, program) in [
        ("add_executable(l-serve src/main.c)", "src/main.c", plain, "l-serve"),
        ("add_executable(l-serve src/main.c)", "src/parse.c", plain, "l-serve"),
        ("add_executable(serve main.c)", "main.c", getopt, "build/serve"),
        (renamed, "src/main.c", plain, "l-cli"),
        ("", "tools/serve.cpp", plain, "lib/l-serve"),
        ("", "serve/main.c", plain, "lib/out/bin/serve"),
    ] {
        let script = format!("{program} --top-k 3\n");
        let it = Dependent::new(&[(TOP, build), (path, text)], &[("run.sh", &script)]);
        it.upstream("Change", &[(path, &text.replace("top-k", "topk"))]);
        assert_eq!(it.findings(), ["breaks flag --top-k"], "{path} of {program}");
    }
}

#[test]
fn a_default_reaches_a_build_that_passes_no_option() {
    let old =
        "option(L_FAST \"\" OFF)\nset(L_ON cpu CACHE STRING \"\")\nset(L_V 1.0 CACHE STRING \"\")";
    let new = old.replace("OFF", "ON").replace("cpu", "gpu").replace("1.0", "1.1");
    for ours in [
        ("b.sh", "cmake -S ./lib -B build"),
        ("b.sh", "cd lib && cmake -B build"),
        ("build.rs", "fn main() { cmake::Config::new(\"lib\").build(); }"),
        (TOP, "ExternalProject_Add(x SOURCE_DIR ${CMAKE_SOURCE_DIR}/lib)"),
    ] {
        let it = Dependent::new(&[(TOP, old)], &[ours]);
        it.upstream("Change", &[(TOP, &new)]);
        assert_eq!(it.findings(), ["look default L_FAST", "look default L_ON"], "{ours:?}");
    }
}

#[test]
fn javascript_sets_an_option_only_where_it_runs_cmake() {
    let ours = [("b.js", "run('cmake', ['-DL_A=ON'])"), ("c.js", "run('cc', ['-DL_A=1'])")];
    let it = Dependent::new(&[(TOP, "option(L_A \"\")")], &ours);
    it.upstream("Change", &[(TOP, "option(L_B \"\")")]);
    assert_eq!(it.placed_findings(), ["breaks option L_A b.js:1"]);
}

#[test]
fn a_target_that_goes_behind_a_new_option_or_is_only_installed_counts_too() {
    let top = "add_subdirectory(common)\nadd_library(extra a.c)\n";
    let it =
        Dependent::new(&[(TOP, top), ("common/CMakeLists.txt", "add_library(common a.c)")], &[]);
    it.ours(&[(TOP, "target_link_libraries(app common)\ninstall(TARGETS extra)\n")]);
    let top = "option(LIB_COMMON \"\" OFF)\nif(LIB_COMMON)\nadd_subdirectory(common)\nendif()\n";
    it.upstream("Change", &[(TOP, top)]);
    assert_eq!(it.findings(), ["breaks target extra", "look target common"]);
    it.ours(&[(TOP, "set(LIB_COMMON ON)\ntarget_link_libraries(app common)\n")]);
    assert_eq!(it.findings(), [""; 0]);
}

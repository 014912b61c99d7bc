//! When a build folder starts empty, and what ccache is told.

use super::{IS_GOOD, Rig, build, script};

/// Notes whether it found its folder empty. Like CMake, it keeps the first answer that it saw.
const CACHES: &str = "if test -e {build}/answer; then echo warm; else echo empty; cp lib/answer {build}; fi >> $HOME/ran";

fn caching(keys: &str) -> Rig {
    Rig::on_a_branch(&format!(
        "{keys}\n{}{}",
        build(CACHES),
        script("a", "grep -q good {build}/answer")
    ))
}

#[test]
fn new_sources_or_steps_start_from_an_empty_folder_and_the_same_ones_do_not_build() {
    let rig = caching("");
    rig.run("gate run").exits(0);
    rig.run("gate run --rerun").exits(0);
    assert_eq!(rig.ran(), "empty");
    rig.bump_to("bad");
    rig.run("gate run").exits(1);
    rig.run("gate run --rebuild").exits(1);
    rig.app.write(".git/onebit-pins/gate/build/main/plugin.so", "");
    rig.run("gate run --rerun").exits(1);
    assert!(!rig.app.folder.join(".git/onebit-pins/gate/build/main/plugin.so").exists());
    rig.app.write(".git/onebit-pins/gate/build/main/answer", "good");
    rig.run("gate run --rerun").exits(1).says("was edited");
    assert_eq!(rig.ran(), "empty empty empty");
}

#[test]
fn a_new_toolchain_starts_from_an_empty_folder_whether_or_not_it_is_declared() {
    let rig = caching("toolchain = [['sh', '-c', 'echo sdk; cat $HOME/sdk']]");
    let compiler = |version: &str| rig.sandbox.shell_script("bin/nvcc", &format!("echo {version}"));
    rig.sandbox.set_env(
        "PATH",
        &format!("{}:{}", rig.sandbox.path("bin").display(), std::env::var("PATH").unwrap()),
    );
    let changes: [(&dyn Fn(), &str); 6] = [
        (&|| rig.write("sdk", "1"), "empty"),
        (&|| rig.sandbox.set_env("UNRELATED", "1"), ""),
        (&|| rig.write("sdk", "2"), "empty"),
        (&|| drop(compiler("1")), "empty"),
        (&|| drop(compiler("22")), "empty"),
        (&|| rig.sandbox.set_env("CXXFLAGS", "-O3"), "empty"),
    ];
    for (change, ran) in changes {
        change();
        rig.run("gate run").exits(0);
        assert_eq!(rig.ran(), ran);
    }
}

#[test]
fn an_incremental_run_covers_nothing_and_its_folder_is_not_trusted_afterwards() {
    let rig = caching("isolated = true");
    rig.run("gate run").exits(0);
    rig.bump_to("bad");
    rig.run("gate run --incremental --out ../quick.json").exits(0).says("covers nothing");
    rig.run("gate status").exits(2);
    assert!(rig.app.read("../quick.json").contains(r#""key": "incremental-"#));
    rig.run("gate run").exits(1);
    assert_eq!(rig.ran(), "empty warm empty");
    rig.run("gate run --incremental --record").exits(2);
}

#[test]
fn ccache_is_every_languages_launcher_in_every_step_or_else_is_suggested() {
    let launchers = ["C", "CXX", "CUDA", "HIP"].map(|it| format!("$CMAKE_{it}_COMPILER_LAUNCHER"));
    let step = format!("['sh', '-c', 'echo {} >> $HOME/ran']", launchers.join(" "));
    let rig =
        Rig::new(&format!("[gate.builds.main]\nsteps = [{step}, {step}]\n{}", script("a", "true")));
    rig.run("checkout").exits(0);
    rig.sandbox.keep_only_on_path(&["git", "sh"]);
    rig.sandbox.allow_ccache();
    rig.run("gate run").exits(0).says("install ccache");
    assert_eq!(rig.ran(), "");
    rig.sandbox.shell_script("bin/ccache", "exec \"$@\"");
    rig.sandbox.set_env("CMAKE_HIP_COMPILER_LAUNCHER", "mine");
    rig.run("gate run").exits(0).never_says("install ccache");
    assert_eq!(rig.ran(), ["ccache ccache ccache mine"; 2].join(" "));
}

#[test]
fn listed_exit_codes_of_a_step_or_a_check_are_the_machines_fault() {
    let step = build("exit $(cat $HOME/step)") + "incomplete_exits = [70]\n";
    let check =
        script("a", &format!("{IS_GOOD}; exit $(cat $HOME/check)")) + "incomplete_exits = [71]\n";
    let rig = Rig::new(&format!("incomplete_exits = [78]\n{step}{check}"));
    for (step, check, code) in [(78, 0, 2), (70, 0, 2), (0, 78, 2), (0, 71, 2), (0, 70, 1)] {
        rig.write("step", &step.to_string());
        rig.write("check", &check.to_string());
        rig.run("gate run").exits(code);
    }
    rig.app.replace("pins.toml", "[78]", "[0]");
    rig.run("gate run").exits(2).says("expected exit codes from 1 to 255");
}

#[test]
fn a_killed_compiler_is_the_machines_fault_however_much_is_printed_after_it() {
    let warnings = "yes warning: unused variable | head -n 5000; exit 1";
    for (first, code) in [("Killed signal terminated program cc1plus", 2), ("syntax error", 1)] {
        let rig = Rig::new(&(build(&format!("echo {first}; {warnings}")) + &script("a", "true")));
        rig.run("gate run").exits(code).says("the build failed");
    }
}

#[test]
fn a_machine_where_cmake_finds_no_ninja_or_no_compiler_is_incomplete() {
    let no_search =
        "'-DCMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH=OFF', '-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF'";
    for (options, code) in
        [(no_search, 2), ("'-DCMAKE_C_COMPILER=/no/such/compiler'", 2), ("'-DBROKEN=ON'", 1)]
    {
        let step = format!("['cmake', '-G', 'Ninja', '-S', '.', '-B', '{{build}}', {options}]");
        let rig =
            Rig::new(&format!("[gate.builds.main]\nsteps = [{step}]\n{}", script("a", "true")));
        let fails = "if(BROKEN)\nmessage(FATAL_ERROR broken)\nendif()\n";
        rig.app.write(
            "CMakeLists.txt",
            format!("cmake_minimum_required(VERSION 3.17)\n{fails}project(app C)\n"),
        );
        rig.app.commit("Build with CMake");
        rig.run("gate run").exits(code).says("the build failed");
    }
}

#[test]
fn ccache_serves_a_sub_build_and_never_an_object_whose_header_is_now_hidden() {
    assert!(which::which("ccache").is_ok(), "this test needs ccache");
    let steps = "[gate.builds.main]\nsteps = [['cmake', '-S', '.', '-B', '{build}'], ['cmake', '--build', '{build}']]\n";
    let rig = Rig::new(&format!("{steps}{}", script("a", "{build}/sub/program")));
    let start = "cmake_minimum_required(VERSION 3.17)\nset(CMAKE_C_COMPILER_FORCED ON)\n";
    let outer = "project(app NONE)\ninclude(ExternalProject)\nExternalProject_Add(sub INSTALL_COMMAND \"\" \
        SOURCE_DIR ${CMAKE_SOURCE_DIR}/sub BINARY_DIR ${CMAKE_BINARY_DIR}/sub)\n";
    let inner =
        "project(sub C)\ninclude_directories(first second)\nadd_executable(program program.c)\n";
    rig.app.write("CMakeLists.txt", [start, outer].concat());
    rig.app.write("sub/CMakeLists.txt", [start, inner].concat());
    rig.app.write("sub/program.c", "#include <code.h>\nint main(void) { return CODE; }\n");
    rig.app.write("sub/second/code.h", "#define CODE 0\n");
    rig.app.write("sub/first/other.h", "");
    rig.sandbox.allow_ccache();
    for subject in ["Build it", "Write docs"] {
        rig.app.change(subject);
        rig.run("gate run").exits(0);
    }
    rig.app.shell("ccache --print-stats").says("preprocessed_cache_hit\t1\n");
    rig.app.write("sub/first/code.h", "#define CODE 1\n");
    rig.app.commit("Hide a header");
    rig.run("gate run").exits(1);
}

#[test]
fn what_one_cell_writes_never_helps_the_next() {
    for (writes, needs, builds) in [
        ("touch {build}/new", "test -e {build}/new", "build"),
        ("mkdir new", "test -e new", "build"),
        ("git tag new", "git rev-parse new", "build"),
        ("echo 1 > {build}/made", "grep 1 {build}/made", "build build"),
        ("rm {build}/made", "test ! -e {build}/made", "build build"),
    ] {
        let step = build("echo build >> ~/ran; echo 0 > {build}/made");
        let rig = Rig::new(&(step + &script("a", writes) + &script("b", needs)));
        rig.run("gate run").exits(1);
        assert_eq!((&*super::outcomes(&rig.app), &*rig.ran()), ("pass fail", builds), "{writes}");
    }
}

//! A warm build gives the verdict of a new one, whatever changes outside the gate's tree.

use super::{Rig, build, script};

/// `steps` may name the sandbox as `ROOT`, and the check runs the program that they make.
fn building(steps: &str, main: &str) -> Rig {
    let rig = Rig::new("");
    let gate = format!("[gate.builds.main]\nsteps = {steps}\n{}", script("a", "\"{build}/t\""));
    rig.app.append("pins.toml", &gate.replace("ROOT/", rig.sandbox.path("").to_str().unwrap()));
    rig.app.write("main.c", main);
    rig.app.commit("Build a program");
    rig
}

const CALLS: &str = "int f(void);\nint main(void) { return f(); }\n";
const INCLUDES: &str = "#include <sub/sdk.h>\nint main(void) { return RESULT; }\n";

fn assert_sees_a_new_library(rig: &Rig) {
    for code in [0, 1] {
        rig.write("sdk/f.c", &format!("int f(void) {{ return {code}; }}\n"));
        rig.app.shell("cd ~/sdk && cc -c f.c && ar rc libf.a f.o").exits(0);
        rig.run("gate run").exits(code);
        rig.run("gate run").exits(code).says("did not run again");
    }
}

#[test]
fn a_library_that_a_step_names_is_an_input() {
    for library in ["ROOT/sdk/libf.a", "-L ROOT/sdk -lf"] {
        let steps = format!("[['sh', '-c', 'cc main.c {library} -o {{build}}/t']]");
        assert_sees_a_new_library(&building(&steps, CALLS));
    }
}

#[test]
fn with_cmake_an_imported_library_is_an_input() {
    for generator in ["Ninja", "Unix Makefiles"] {
        if generator != "Ninja" && which::which("make").is_err() {
            continue;
        }
        let configure = format!("['cmake', '-G', '{generator}', '-B', '{{build}}']");
        let rig = building(&format!("[{configure}, ['cmake', '--build', '{{build}}']]"), CALLS);
        let project = "cmake_minimum_required(VERSION 3.17)\nproject(app C)\n\
            add_library(f STATIC IMPORTED)\n\
            set_target_properties(f PROPERTIES IMPORTED_LOCATION $ENV{HOME}/sdk/libf.a)\n\
            add_executable(t main.c)\ntarget_link_libraries(t f)\n";
        rig.app.write("CMakeLists.txt", project);
        rig.app.commit("Build with CMake");
        assert_sees_a_new_library(&rig);
    }
}

#[test]
fn a_new_header_that_hides_an_old_one_is_seen_even_where_the_logs_path_has_a_space() {
    let steps = "[['cc', '-IROOT/first', '-isystem', 'ROOT/second', 'main.c', '-o', '{build}/t']]";
    let rig = building(steps, INCLUDES);
    rig.sandbox.set_env("ONEBIT_PINS_GATE_DIR", rig.sandbox.path("my gate").to_str().unwrap());
    rig.write("second/sub/sdk.h", "#define RESULT 0\n");
    rig.run("gate run").exits(0);
    rig.write("first/unrelated.h", "");
    rig.run("gate run").exits(0).says("did not run again");
    rig.write("first/sub/sdk.h", "#define RESULT 1\n");
    rig.run("gate run").exits(1);
}

#[test]
fn what_a_tracked_link_leads_to_is_an_input() {
    for (target, path) in [("sdk/word", "link"), ("sdk", "link/word")] {
        let copy = build(&format!("cp {path} {{build}}/word"));
        let rig = Rig::new(&(copy + &script("a", "grep good {build}/word")));
        rig.app.shell(&format!("ln -s ~/{target} link")).exits(0);
        rig.app.commit("Add a link");
        for (word, code) in [("good", 0), ("bad", 1)] {
            rig.write("sdk/word", word);
            rig.run("gate run").exits(code);
        }
    }
}

#[test]
fn a_new_tag_starts_the_build_again() {
    let describe = build("git describe --tags --abbrev=0 > {build}/v");
    let rig = Rig::new(&(describe + &script("a", "grep v1 {build}/v")));
    rig.app.git("tag v1");
    rig.app.change("Go on");
    rig.run("gate run").exits(0);
    rig.app.git("tag v2");
    rig.run("gate run --rerun").exits(1);
}

#[test]
fn rebuild_repeats_a_pass() {
    let rig = Rig::new(&(build("cp ~/word {build}") + &script("a", "grep good {build}/word")));
    rig.write("word", "good");
    rig.run("gate run").exits(0);
    rig.write("word", "bad");
    rig.run("gate run --rebuild").exits(1);
}

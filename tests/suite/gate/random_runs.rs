//! Random bumps, edits, reruns, kills, prunes, compilers, variables, attributes and outside headers
//! on a CMake project with default settings, against a clean machine.

use std::process::Stdio;
use std::time::Duration;

use super::Rig;
use crate::support::{Trial, trials};

const GATE: &str = r#"[gate.builds.main]
steps = [['cmake', '-S', '{source}', '-B', '{build}'], ['cmake', '--build', '{build}']]
[gate.checks.runs]
kind = 'script'
run = ['sh', 'lib/run.sh', '{build}']
"#;
const PROGRAM: &str = r#"#include <unistd.h>
#include "generated.h"
#include "code.h"
#include <app.h>
#include <sdk.h>
#ifndef FLAG
#define FLAG 0
#endif
int main(void) { return CODE || APP || FAST || BROKEN_COMPILER || SDK || FLAG || access(PLUGIN, F_OK); }
"#;

/// Each is a way for upstream to break what a warm build folder, or ccache, goes on passing.
#[derive(Clone, Copy, Debug, Default)]
struct Upstream {
    option_is_on: bool,
    builds_no_plugin: bool,
    generates_no_header: bool,
    hides_a_header: bool,
    /// Which changes no blob of the script that it breaks.
    asks_for_crlf: bool,
}

struct Project {
    rig: Rig,
    upstream: Upstream,
    compiler_is_broken: bool,
}

impl Project {
    fn new() -> Project {
        let rig = Rig::new(GATE);
        // Compiler checks would take most of the time.
        let top = "cmake_minimum_required(VERSION 3.17)\nset(CMAKE_C_COMPILER_FORCED ON)\n\
            project(app C)\ninclude_directories(.)\ninclude_directories(SYSTEM $ENV{HOME}/sdk)\nadd_subdirectory(lib)\n";
        rig.app.write("CMakeLists.txt", top);
        rig.app.write("app.h", "#define APP 0\n");
        rig.app.commit("Build it");
        rig.lib.write("program.c", PROGRAM);
        rig.lib.write("run.sh", "if true; then\n    exec \"$1/lib/program\"\nfi\n");
        rig.write("sdk/sdk.h", "#define SDK 0\n");
        rig.lib.write("second/code.h", "#define CODE 0\n");
        rig.lib.write(".gitignore", "generated.h\n");
        rig.sandbox.allow_ccache();
        rig.sandbox.set_env("CC", rig.sandbox.path("bin/compiler").to_str().unwrap());
        let project = Project { rig, upstream: Upstream::default(), compiler_is_broken: false };
        project.install_compiler();
        project.bump();
        project
    }

    fn install_compiler(&self) {
        let line =
            format!("exec cc -DBROKEN_COMPILER={} \"$@\"", u8::from(self.compiler_is_broken));
        self.rig.sandbox.shell_script("bin/compiler", &line);
    }

    fn bump(&self) {
        let (lib, now) = (&self.rig.lib, self.upstream);
        let unless = |is_left_out: bool, line: &'static str| if is_left_out { "" } else { line };
        let option = format!("option(FAST \"\" {})", if now.option_is_on { "ON" } else { "OFF" });
        let lines = [
            &option,
            "add_executable(program program.c)\ntarget_include_directories(program PRIVATE first second)",
            "target_compile_definitions(program PRIVATE FAST=$<BOOL:${FAST}> PLUGIN=\"${CMAKE_BINARY_DIR}/plugin\")",
            unless(now.builds_no_plugin, "file(WRITE ${CMAKE_BINARY_DIR}/plugin \"\")"),
            unless(
                now.generates_no_header,
                "file(WRITE ${CMAKE_CURRENT_SOURCE_DIR}/generated.h \"\")",
            ),
        ];
        lib.write("CMakeLists.txt", lines.join("\n") + "\n");
        lib.shell("rm -rf first").exits(0);
        lib.write(
            if now.hides_a_header { "first/code.h" } else { "first/other.h" },
            "#define CODE 1\n",
        );
        lib.write(".gitattributes", if now.asks_for_crlf { "run.sh text eol=crlf\n" } else { "" });
        lib.change("Go on");
        self.rig.run("bump lib").exits(0);
    }

    /// What a machine with no history says of the tracked files as they are now.
    fn passes_on_a_clean_machine(&self, name: &str) -> bool {
        let (sandbox, app) = (&self.rig.sandbox, &self.rig.app);
        let line = format!(
            "export CCACHE_DISABLE=1; git clone -q --recurse-submodules . ../{name} && cp app.h ../{name} && \
             cd ../{name} && cmake -S . -B out && cmake --build out && sh lib/run.sh out"
        );
        sandbox.command("sh", &app.folder).args(["-c", &line]).output().unwrap().status.success()
    }

    fn kill_a_run(&self, after: Duration) {
        let mut run = self.rig.sandbox.tool(&self.rig.app.folder, "gate run --rerun");
        let mut run = run.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(after);
        run.kill().unwrap();
        run.wait().unwrap();
    }

    fn take_a_step(&mut self, trial: &mut Trial) {
        // Mostly back to health, since a warm folder misleads only after a pass.
        let is_fault = trial.one_in(2);
        match trial.rng.u8(..11) {
            0..=3 => {
                let mut next = Upstream::default();
                let faults = [
                    &mut next.option_is_on,
                    &mut next.builds_no_plugin,
                    &mut next.generates_no_header,
                    &mut next.hides_a_header,
                    &mut next.asks_for_crlf,
                ];
                *faults.into_iter().nth(trial.rng.usize(..5)).unwrap() = is_fault;
                trial.log(format!("bump to {next:?}"));
                self.upstream = next;
                self.bump();
            }
            4 => {
                let edit =
                    format!("#define APP {} // {}\n", u8::from(is_fault), trial.log("edit app.h"));
                self.rig.app.write("app.h", edit);
            }
            5 => {
                trial.log(format!("a new compiler; broken: {is_fault}"));
                self.compiler_is_broken = is_fault;
                self.install_compiler();
            }
            6 | 7 => {
                trial.log(format!("a new outside header; broken: {is_fault}"));
                self.rig.write("sdk/sdk.h", &format!("#define SDK {}\n", u8::from(is_fault)));
            }
            8 | 9 => {
                trial.log(format!("CFLAGS changes; broken: {is_fault}"));
                self.rig.sandbox.set_env("CFLAGS", &format!("-DFLAG={}", u8::from(is_fault)));
            }
            _ => {
                trial.log("nothing changes");
            }
        }
        if trial.one_in(3) {
            let after = Duration::from_millis(trial.rng.u64(..600));
            trial.log(format!("a run is killed after {after:?}"));
            self.kill_a_run(after);
        }
        if trial.one_in(6) {
            trial.log("the cache is pruned");
            self.rig.run("cache prune --all").exits(0);
        }
        if trial.one_in(5) {
            trial.log("an incremental run");
            self.rig.run("gate run --incremental");
        }
    }
}

fn play(trial: &mut Trial) {
    let mut project = Project::new();
    project.rig.run("gate run").exits(0);
    for _ in 0..6 {
        project.take_a_step(trial);
        let line =
            trial.choose(&["gate run", "gate run", "gate run --rerun failed", "gate run --rerun"]);
        let step = trial.log(line);
        let warm = project.rig.run(line);
        let passes = project.passes_on_a_clean_machine(&format!("clean-{step}"));
        assert_eq!(warm.code, Some(i32::from(!passes)), "{warm}");
        project.rig.run("gate status").exits(i32::from(!passes));
    }
}

#[test]
fn a_warm_gate_says_what_a_clean_machine_does() {
    trials(1, 10).for_each(|mut trial| play(&mut trial));
}

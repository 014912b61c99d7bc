//! What is the machine's doing is neither a pass nor the code's failure.

use super::{Rig, build, outcomes, script};
use crate::support::{Sandbox, TestRepo};

#[test]
fn a_cell_that_names_an_accelerator_must_be_seen_to_open_it() {
    for (keys, code) in
        [("device = 'hrx'", 2), ("device = 'CPU'", 0), ("device = 'hrx'\nprove_device = false", 0)]
    {
        let rig = Rig::new(&(script("a", "echo ok on the CPU") + keys));
        let run = rig.run("gate run").exits(code);
        assert_eq!(run.stdout.contains("prove_device = false"), code == 2, "{run}");
    }
}

#[test]
fn a_header_outside_the_tree_is_an_input_of_a_build_that_runs_the_compiler_itself() {
    let step = build("echo build >> ~/ran; cc -isystem ~/sdk main.c -o {build}/t");
    let rig = Rig::new(&(step + &script("a", "{build}/t")));
    rig.app.write("main.c", "#include <sdk.h>\nint main(void) { return RESULT; }\n");
    rig.app.commit("Add a program");
    for (header, code) in [("#error no\n", 1), ("#define RESULT 0\n", 0), ("#define RESULT 1\n", 1)]
    {
        rig.write("sdk/sdk.h", header);
        rig.run("gate run").exits(code);
    }
    rig.ran();
    rig.run("gate run --rerun").exits(1);
    assert_eq!(rig.ran(), "");
}

#[test]
fn an_outage_or_a_full_disk_is_incomplete_and_a_later_pass_is_clean() {
    for words in
        ["fatal: unable to access x: Could not resolve host", "write: No space left on device"]
    {
        let fails = format!("test ! -e ~/down || {{ echo FAIL step; echo \"{words}\"; exit 1; }}");
        for gate in [build(&fails) + &script("a", "true"), script("a", &fails)] {
            let rig = Rig::new(&gate);
            rig.write("down", "");
            rig.run("gate run").exits(2);
            rig.app.shell("rm ~/down").exits(0);
            rig.run("gate run").exits(0).never_says("flaky");
        }
    }
}

#[test]
fn a_failure_shows_the_lines_that_failed_and_not_the_last() {
    let line = "echo \"a.c:3: error: the cause\"; yes warming up | head -n 3000 >&2; echo FAIL step; exit 1";
    let rig = Rig::new(&script("a", line));
    let run = rig.run("gate run").exits(1).says("| a.c:3: error: the cause");
    assert!(run.stdout.matches("warming up").count() <= 1, "{run}");
}

/// `lib` is gated at the tag v1, which names a bad commit, and the build runs `step`.
fn with_a_tag(step: &str) -> (TestRepo, TestRepo) {
    let sandbox = Sandbox::new();
    let (app, lib) = (sandbox.repo("app"), sandbox.remote("lib"));
    lib.change("good");
    lib.change("bad");
    lib.git("tag v1");
    app.write(
        "CMakeLists.txt",
        format!("FetchContent_Declare(lib GIT_REPOSITORY {} GIT_TAG v1)\n", lib.url),
    );
    let pin = "[pins.lib]\nfile = { path = 'CMakeLists.txt', cmake = 'lib' }\n[gate]\n";
    app.write("pins.toml", format!("{pin}{}{}", build(step), script("a", "true")));
    app.commit("Start");
    (app, lib)
}

#[test]
fn a_tag_that_moves_during_the_run_leaves_no_pass_for_either_commit() {
    let (app, lib) = with_a_tag("git -C ~/remotes/lib.git tag -f v1 HEAD~");
    app.run("gate run").exits(2).says("but the run is for");
    app.run("gate status").exits(2);
    lib.git("tag -f v1 HEAD");
    app.run("gate status").exits(2);
}

#[test]
fn a_build_that_fetched_another_commit_is_incomplete() {
    let fetch = "git clone -q ~/remotes/lib.git {build}/_deps/lib-src; git -C {build}/_deps/lib-src checkout -q";
    for (revision, outcome) in [("v1", "pass"), ("v1~", "incomplete")] {
        let (app, _) = with_a_tag(&format!("{fetch} {revision}"));
        app.run("gate run");
        assert_eq!(outcomes(&app), outcome);
    }
}

#[test]
fn with_no_device_a_warning_about_one_excuses_no_named_failure_and_no_crash() {
    let rig = Rig::new(&script("a", "echo failed to initialize CUDA; . lib/answer"));
    for (line, code) in [("echo FAIL sum; exit 1", 1), ("kill -SEGV $$", 1), ("exit 1", 2)] {
        rig.bump_to(line);
        rig.run("gate run").exits(code);
    }
}

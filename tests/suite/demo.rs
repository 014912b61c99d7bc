//! `demo`.

use crate::support::Sandbox;

#[test]
fn the_demo_catches_a_bad_bump_and_makes_a_good_one() {
    let sandbox = Sandbox::new();
    // The demo's own receipts count in a CI job too.
    sandbox.set_env("CI", "true");
    let run = sandbox.run(&sandbox.path(""), "demo play").exits(0);
    run.says("never named llama")
        .says("+ Zamba2_VLForConditionalGeneration → zamba2 [hrx]")
        .says("gate: pass (10 cells: 1 known failure, 1 refused, 8 pass)")
        .says("## READY")
        .says("Found 1 pin in files: json.")
        .says("src/settings.c:3")
        .never_says("No hardware run");
    let engine = sandbox.existing_repo("play/engine");
    assert!(engine.git("show cmake:cmake/deps.cmake").ends_with("# v1.1.0"));
    sandbox.run(&sandbox.path("play/engine"), "registry check-pins").exits(0);
    sandbox.run(&sandbox.path(""), "demo play").exits(1).says("is not empty");
}

#[test]
fn without_cmake_the_demo_says_what_to_install() {
    let sandbox = Sandbox::new();
    sandbox.keep_only_on_path(&["git", "sh"]);
    sandbox
        .run(&sandbox.path(""), "demo play")
        .exits(0)
        .says("install cmake")
        .says("## WAITING FOR THE GATE")
        .says("No hardware run");
}

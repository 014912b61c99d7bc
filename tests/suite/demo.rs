//! `demo`.

use crate::support::Sandbox;

#[test]
fn the_demo_catches_a_bad_bump_and_makes_a_good_one() {
    let sandbox = Sandbox::new();
    let run = sandbox.run(&sandbox.path(""), "demo play").exits(0);
    run.says("never named llama")
        .says("+ Zamba2_VLForConditionalGeneration → zamba2 [hrx]")
        .says("## READY");
    sandbox.run(&sandbox.path("play/engine"), "registry check-pins").exits(0);
    sandbox.run(&sandbox.path(""), "demo play").exits(1).says("is not empty");
}

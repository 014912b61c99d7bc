//! `doctor`, on the forge's side.

use crate::support::github::{Fault, GitHub, Hosted};

#[test]
fn each_fault_of_a_set_up_is_named_with_its_fix_and_nothing_changes() {
    let hosted = Hosted::on(GitHub::enterprise).with_quick_gate();
    std::fs::remove_dir_all(hosted.sandbox.path("cache")).ok();
    let run = hosted.engine.run_in_vain("doctor --only forge", 1).rule("remotes", "pass");
    let run = run.says("pins.yml is missing").says("--forge enterprise-server");
    run.says("there is no label `pin rollback`").says("main doesn't require the status `hw-gate`");
    assert!(hosted.github.take_writes().is_empty() && !hosted.sandbox.path("cache").exists());
    assert_eq!(hosted.github.origin.git("branch"), "* main");

    hosted.engine.run("init --workflows --forge enterprise-server").exits(0);
    hosted.land("Add the workflows");
    hosted.github.with_state(|state| {
        state.labels = ["hw-gate", "Pin rollback", "pin policy"].map(String::from).into();
        state.required = ["pins", "hw-gate"].map(String::from).into();
    });
    hosted.engine.run("doctor --only forge").exits(0).says("is that of pin-bot");

    hosted.github.fail("repos/get-branch", 1, Fault::Refuse(403, "Not for you", Vec::new()));
    hosted.engine.run("doctor --only forge").exits(2).rule("statuses", "cannot-tell");
    let read_only = [("HRX_BUMP_TOKEN", GitHub::READ_TOKEN)];
    hosted.run_with(&read_only, "doctor --only forge").exits(1).says("may not push");
    std::fs::remove_dir_all(&hosted.llama.folder).unwrap();
    let run = hosted.run_with(
        &[("HRX_BUMP_TOKEN", ""), ("GITHUB_API_URL", &format!("{}/api/v1", hosted.github.url))],
        "doctor --only forge",
    );
    run.exits(2)
        .rule("remotes", "cannot-tell")
        .rule("token", "cannot-tell")
        .says("needs a Gitea token");
}

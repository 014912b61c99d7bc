//! A gate that runs in the user's own tree, among files that a fresh clone wouldn't have.

use super::{IS_GOOD, Rig, build, script};

#[test]
fn a_gate_in_place_says_when_it_moves_a_checkout() {
    let rig = Rig::new(&script("a", IS_GOOD));
    let checkout = rig.app.check_out("lib");
    let newer = rig.lib.change("newer");
    checkout.git("pull --quiet origin main");
    rig.run("gate run").exits(0).says(&format!("moved the checkout in lib from {}", &newer[..12]));
}

#[test]
fn review_lists_ignored_and_untracked_inputs_until_a_run_without_them() {
    let rig = Rig::on_a_branch(&script("a", IS_GOOD));
    rig.lib.write(".gitignore", "*.h\n");
    rig.bump_to("good too");
    rig.app.write("lib/local.h", "");
    rig.app.write("notes", "");
    rig.run("gate run").exits(0).says("lib/local.h, notes");
    let not_verified = || rig.run("check --json").exits(0).json()["not_verified"].to_string();
    assert!(not_verified().contains("a fresh clone lacks: lib/local.h, notes"));
    rig.app.shell("rm lib/local.h notes").exits(0);
    rig.run("gate run").exits(0);
    assert_eq!(not_verified(), "[]");
}

#[test]
fn what_a_run_on_other_content_left_is_refused_and_not_deleted() {
    let rig = Rig::on_a_branch(
        &(build(&format!("{IS_GOOD} && touch lib/gen.h; true"))
            + &script("a", "test -e lib/gen.h")),
    );
    rig.lib.write(".gitignore", "*.h\n");
    rig.bump_to("good too");
    rig.run("gate run").exits(0);
    rig.run("gate run --rerun").exits(0).never_says("gen.h");
    rig.bump_to("generates nothing");
    rig.run("gate run").exits(2).says("left files that could change this one's result: lib/gen.h");
    std::fs::remove_file(rig.app.folder.join("lib/gen.h")).unwrap();
    rig.run("gate run").exits(1);
}

#[test]
fn an_edit_to_an_untracked_script_repeats_its_cell() {
    let rig = Rig::new("[gate.checks.a]\nkind = 'script'\nrun = ['sh', 'check.sh']");
    for (line, code) in [("true", 0), ("false", 1)] {
        rig.app.write("check.sh", line);
        rig.run("gate run").exits(code);
    }
}

#[test]
fn a_private_submodules_file_names_stay_out_of_the_receipt() {
    let rig = Rig::new(&script("a", "true"));
    rig.app.replace("pins.toml", "path = 'lib'", "path = 'lib'\nprivate = true");
    rig.lib.write(".gitignore", "*.h\n");
    rig.lib.commit("Ignore headers");
    rig.app.link("lib", &rig.lib.head());
    rig.run("checkout").exits(0);
    rig.app.write("lib/secret.h", "");
    rig.run("gate run --json").exits(0).says("lib/(private)").never_says("secret");
}

//! What a receipt covers, what `check` and `review` make of it, and `--record`.

use super::{IS_GOOD, Rig, script};

#[test]
fn a_moved_pin_with_no_receipt_or_a_failed_one_is_not_green() {
    let rig = Rig::on_a_branch(&script("a", IS_GOOD));
    rig.run("gate run").exits(0);
    rig.app.change("Write docs");
    rig.run("check --require-gate").exits(0).rule("gate", "not-applicable");

    rig.bump_to("bad");
    rig.run("check --require-gate").exits(2).says("no receipt covers this content");
    rig.run("review").says("No hardware run");
    rig.run("gate run").exits(1);
    for command in ["gate status", "check", "check --require-gate", "review"] {
        rig.run(command).exits(1);
    }

    rig.bump_to("good again");
    rig.run("gate run").exits(0);
    rig.run("check --require-gate").exits(0);
    rig.run("review").exits(0).says("1 cell: 1 pass").never_says("No hardware run");
}

#[test]
fn a_change_cannot_weaken_the_gate_that_judges_it() {
    let rig = Rig::on_a_branch(&script("a", IS_GOOD));
    rig.bump_to("bad");
    rig.app.replace("pins.toml", IS_GOOD, "true");
    rig.app.commit("Pass always");
    rig.run("gate run").exits(0);
    rig.run("check --require-gate").exits(1).says("no receipt covers this content");
}

#[test]
fn a_merge_with_the_tested_tree_is_covered_and_one_byte_is_not() {
    let rig = Rig::new(&script("a", IS_GOOD));
    rig.app.git("switch --quiet --create bump");
    rig.lib.git("switch --quiet --create feature");
    rig.app.link("lib", &rig.lib.change("A feature"));
    rig.app.commit("Try the head of the pull request");
    rig.run("gate run").exits(0);

    rig.lib.git("switch --quiet main");
    rig.lib.git("merge --quiet --no-ff --no-edit feature");
    rig.run("bump lib").exits(0);
    rig.run("checkout").exits(0);
    rig.run("review").exits(0).says("which has the same tree");
    rig.app.git("switch --quiet main");
    rig.app.git("merge --quiet --no-ff --no-edit bump");
    rig.run("gate status").exits(0).says("covered");

    rig.app.replace("README", "app.", "app!");
    rig.run("gate status").exits(2).says("not covered");
    rig.run("gate status --head HEAD").exits(0);
    rig.app.git("restore README");
    rig.run("gate status").exits(0);
    rig.bump_to("good!");
    rig.run("gate status").exits(2);
}

#[test]
fn a_receipt_that_lists_fewer_cells_covers_nothing() {
    let rig = Rig::new(&(script("a", "true") + &script("b", "false")));
    let mut receipt = rig.run("gate run --json").exits(1).json()["receipt"].clone();
    receipt["cells"].as_array_mut().unwrap().pop();
    let file = format!(".git/onebit-pins/gate/receipts/{}.json", receipt["key"].as_str().unwrap());
    rig.app.write(&file, receipt.to_string());
    rig.run("gate status").exits(2).says("1 not run");
}

fn with_a_validated_pin() -> Rig {
    let serve = "[gate.checks.e2e]\nkind = 'script'\n\
         run = ['sh', '-c', 'echo \"  said: Paris\"; test $1 = hrx || ! echo FAIL chat', '{models}/{model}', '{device}']\n\
         matrix = { model = ['m.gguf'], device = ['vulkan', 'hrx'] }\n\
         prove_device = false\n\
         expect = [{ when.device = 'vulkan', fails_with = 'FAIL chat', why = 'unfinished' }]\n";
    let companion =
        "[[companions]]\npath = 'validated'\npin = 'lib'\nwritten_by = 'gate'\nchecks = ['long']";
    let long = script("long", IS_GOOD);
    let rig = Rig::new(&format!("models.'m.gguf'.arch = 'qwen3'\n{serve}{long}{companion}"));
    rig.write("models/m.gguf", "weights");
    rig.sandbox.set_env("ONEBIT_PINS_MODELS", "../models");
    rig.app.write("validated", format!("# Was {}.\n{}\n", "1".repeat(40), rig.lib.head()));
    rig.app.commit("Name the validated pin");
    rig.app.git("switch --quiet --create bump");
    rig
}

#[test]
fn recording_writes_both_files_and_keeps_the_receipt() {
    let rig = with_a_validated_pin();
    rig.bump_to("good too");
    rig.run("review").exits(1).says("gate run --record");
    rig.run("gate run").exits(0);
    rig.run("review").exits(0).says("## READY").says("validated is satisfied");
    assert_eq!(rig.app.git("status --porcelain"), "");

    rig.run("gate run --record").exits(0);
    assert_eq!(
        rig.app.read("validated"),
        format!("# Was {}.\n{}\n", "1".repeat(40), rig.lib.head())
    );
    let checked = rig.app.read("registry/checked.json");
    insta::assert_snapshot!(checked.replace(&rig.app.head()[..12], "[HEAD]"));
    rig.run("gate status").exits(0);
    rig.app.commit("Record the run");
    rig.run("gate status").exits(0);
    rig.run("check --require-gate").exits(0);
}

#[test]
fn the_validated_pin_is_recorded_only_when_its_check_passed() {
    let rig = with_a_validated_pin();
    let before = rig.app.read("validated");
    rig.bump_to("bad");
    rig.run("gate run --record --only e2e").exits(0).says("not recorded validated");
    rig.run("gate run --record").exits(1).says("not recorded validated");
    assert_eq!(rig.app.read("validated"), before);

    rig.app.write("validated", format!("{}\n", rig.lib.head()));
    rig.app.commit("Write it by hand");
    rig.run("check").exits(1).says("validated needs long to pass");
}

#[test]
fn no_ci_system_trusts_a_receipt_from_its_own_machine() {
    let rig = Rig::new(&script("smoke", "true"));
    rig.run("gate run").exits(0);
    for (name, value, code) in [("CI", "true", 2), ("JENKINS_URL", "/ci", 2), ("CI", "false", 0)] {
        let status = rig.sandbox.tool(&rig.app.folder, "gate status").env(name, value).output();
        rig.sandbox.finished(status.unwrap()).exits(code);
    }
}

#[test]
fn a_build_folder_that_the_gate_did_not_make_is_not_emptied() {
    let rig =
        Rig::new(&format!("[gate.builds.main]\nsteps = [['true']]\n{}", script("smoke", "true")));
    rig.write("mine/build/main/notes.txt", "mine");
    rig.sandbox.set_env("ONEBIT_PINS_GATE_DIR", rig.sandbox.path("mine").to_str().unwrap());
    rig.run("gate run").exits(2).says("files that the gate didn't make");
    assert_eq!(rig.app.read("../mine/build/main/notes.txt"), "mine");
}

#[test]
fn files_whose_names_are_not_utf8_each_count() {
    let rig = Rig::new(&script("a", "test $(cat x* | wc -l) = 2"));
    let write = |byte: &str, text: &str| {
        rig.app.shell(&format!(r#"echo {text} >"$(printf 'x\{byte}')""#)).exits(0)
    };
    write("376", "1");
    write("377", "1");
    rig.app.commit("Add two files");
    rig.run("gate run").exits(0);
    write("376", "2");
    rig.run("gate status").exits(2);
    write("376", "1");
    rig.run("gate status").exits(0);
}

#[test]
fn a_gated_pin_that_is_no_source_is_refused() {
    let rig = Rig::on_a_branch(&script("a", "true"));
    rig.app.replace("pins.toml", "[gate]\n", "[gate]\nsources = []\n");
    rig.app.commit("Check nothing out");
    for command in ["gate run", "gate plan", "check --allow-policy-change"] {
        rig.run(command).exits(2).says("gate.sources leaves out the gated pin `lib`");
    }
    rig.run("status").exits(0);
}

#[test]
fn an_empty_list_or_table_is_a_change_of_policy() {
    let rig = Rig::on_a_branch(&format!("wrapper = ['env']\n{}", script("a", "true")));
    for (added, key) in
        [("wrapper = []", "gate.checks.a.wrapper"), ("[gate.builds.more]", "gate.builds.more")]
    {
        rig.app.append("pins.toml", &format!("{added}\n"));
        rig.app.git("add pins.toml");
        rig.run("check").exits(1).says(&format!("pins.toml changes {key}"));
    }
}

#[test]
fn when_the_base_has_moved_a_gated_pin_it_is_the_merge_that_needs_a_receipt() {
    let rig = Rig::new(&script("a", "true"));
    let other = rig.sandbox.remote("other");
    other.change("first");
    rig.app.add_submodule("other", &other);
    rig.app.replace(
        "pins.toml",
        "[gate]\npins = ['lib'",
        "[pins.other]\n[gate]\npins = ['other', 'lib'",
    );
    rig.app.commit("Add another pin");
    other.change("second");
    rig.lib.change("second");
    rig.app.git("switch --quiet --create bump");
    rig.run("bump lib").exits(0);
    rig.run("gate run").exits(0);
    let check = "check --require-gate --base main --head bump";
    rig.app.git("switch --quiet main");
    rig.run(check).exits(0);
    rig.app.change("Edit a file that a check may read");
    rig.run(check).exits(2).says("it is the merge that counts");

    rig.run("bump other").exits(0);
    rig.run(check).exits(2).says("it is the merge that counts").says("merge the base");
    rig.app.git("switch --quiet --detach");
    rig.app.git("merge --quiet --no-edit bump");
    rig.run("gate run").exits(0);
    rig.run(check).exits(0);
}

#[test]
fn check_says_when_an_unstaged_edit_keeps_a_run_from_covering_the_index() {
    let rig = Rig::on_a_branch(&script("a", "true"));
    rig.bump_to("good too");
    rig.app.append("README", "More.\n");
    rig.run("gate run").exits(0);
    rig.run("check").exits(2).says("README has an edit").says("stage or stash");
    rig.app.git("add README");
    rig.run("check").exits(0);
}

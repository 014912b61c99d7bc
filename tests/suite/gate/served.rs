//! `served` checks, `log` rules, rows and goldens, against a server on loopback.

use super::{Rig, outcomes, script};

/// The `serve` of a stand-in for llama-server, which leaves a mark when it starts.
fn serve() -> String {
    let program =
        concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/shapes/llama.cpp/tools/programs.py");
    format!(
        "['sh', '-c', 'echo start >> ~/ran; exec python3 \"$@\"', 'sh', '{program}', \
         '-m', '{{models}}/{{name}}', '--port', '{{port}}']"
    )
}

/// A check that asks each of the models `a` and `b`, and compares its reply with a golden.
fn kat(name: &str, more: &str) -> String {
    let kat = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/shapes/later/tools/kat.py");
    let run =
        |mode| format!("['python3', '{kat}', '{mode}', '-', '{{url}}', '-', 'gold/{{name}}']");
    format!(
        "[gate.checks.{name}]\nkind = 'served'\nserve = {}\nrun = {}\n\
         record = {{ run = {}, writes = ['gold/{{name}}'] }}\n\
         rows = [{{ name = 'a' }}, {{ name = 'b' }}]\n{more}\n",
        serve(),
        run("check"),
        run("record")
    )
}

const RUN: &str = "gate run --models ../models";

fn recorded(gate: &str) -> Rig {
    let rig = Rig::new(gate);
    rig.write("models/a", "one");
    rig.write("models/b", "two");
    rig.run(&format!("{RUN} --record-goldens")).exits(0).says("gold/a");
    rig.app.commit("Record the goldens");
    rig.ran();
    rig
}

#[test]
fn cells_of_one_model_share_a_server_and_each_fault_names_its_cause() {
    let rules = "log = { must = ['placement'], must_not = ['[1-9] off HRX'] }";
    let rig = recorded(&(kat("placed", rules) + &kat("plain", "") + &kat("again", "")));
    rig.run(RUN).exits(0);
    assert_eq!(
        (&*rig.ran(), &*outcomes(&rig.app)),
        (&*["start"; 4].join(" "), "pass pass pass pass pass pass")
    );

    rig.write("models/a", "crash");
    rig.write("models/b", "cpu-only");
    rig.app.write("gold/b", "\"cpu-only\"");
    rig.app.commit("Bless it");
    rig.run(RUN).exits(1).says("the server ended while in use (exit 3)").says("1 off HRX (ADD");
    assert_eq!(outcomes(&rig.app), "fail fail fail pass fail pass");
}

#[test]
fn a_change_that_edits_a_golden_needs_the_policy_label() {
    let rig = recorded(&kat("kat", ""));
    rig.app.git("switch --quiet --create drift");
    rig.write("models/a", "three");
    rig.run(RUN).exits(1).says("not the golden one");
    rig.app.write("gold/a", "my edit");
    let run = rig.run(&format!("{RUN} --record-goldens")).exits(0);
    let copy = run.stderr.split_once("is kept as [ROOT]/app/").unwrap().1.lines().next().unwrap();
    assert_eq!(rig.app.read(copy), "my edit");
    assert_eq!(rig.app.git("status --porcelain").trim(), "M gold/a");
    rig.app.commit("Bless the drift");
    rig.run("check").exits(1).rule("policy", "fail").says("gold/a").says("pin policy");
}

#[test]
fn recording_keeps_only_what_writes_names_and_nothing_if_one_fails() {
    let record = |name: &str, line: &str| {
        script(name, "true")
            + &format!("record = {{ run = ['sh', '-c', '{line}'], writes = ['gold/*'] }}\n")
    };
    let rig = Rig::new(
        &(record("one", "echo 1 > gold/one; echo x > README; echo x > stray")
            + &record("two", "echo 2 > gold/two; test -f ~/works")),
    );
    rig.run("gate run --record-goldens").exits(1);
    assert_eq!(rig.app.git("status --porcelain"), "");
    rig.write("works", "");
    rig.run("gate run --record-goldens").exits(0).says("stray");
    assert_eq!(rig.app.git("status --porcelain --untracked-files=all"), "?? gold/one\n?? gold/two");
}

#[test]
fn a_server_that_never_listens_ends_its_cell_with_the_cause() {
    let check = |name: &str, line: &str| {
        format!(
            "[gate.checks.{name}]\nkind = 'served'\nserve = ['sh', '-c', '{line}', '{{port}}']\n\
             run = ['true']\ntimeout = '1s'\n"
        )
    };
    let rig = Rig::new(&(check("slow", "sleep 60") + &check("dead", "echo no model; exit 4")));
    rig.run("gate run").exits(1).says("never came up (exit 4)").says("timed out");
    assert!(!outcomes(&rig.app).contains("pass"));
}

#[test]
fn a_bad_pattern_or_row_is_refused_before_anything_builds() {
    for (keys, fault) in [
        ("log.must = ['(']", "`(` is not a regular expression"),
        ("rows = [{ model = 'a' }]", "row 1 needs a `name`"),
        ("rows = [{ name = 'a' }, { name = 'a' }]", "two rows are named `a`"),
        ("rows = [{ name = 'a', x = '1' }, { name = 'b' }]", "has `x`"),
        ("record = { run = ['true'], writes = ['../x'] }", "not in the repository"),
    ] {
        let rig = Rig::new(&(super::build("echo built >> ~/ran") + &script("one", "true") + keys));
        rig.run("gate run").exits(2).says("pins.toml:").says(fault);
        assert_eq!(rig.ran(), "");
    }
}

#[test]
fn drift_is_judged_against_the_merge_base_and_names_the_first_token_that_differs() {
    let run = serve().replace("{models}/{name}", "lib/answer");
    let rig = Rig::new(&format!(
        "[gate.checks.drift]\nkind = 'chat'\nrun = {run}\nprompts = ['Count.']\n"
    ));
    rig.bump_to("a b c d e f g h i");
    rig.app.git("switch --quiet --create bump");
    for (reply, code, words) in [
        ("a b c d e f g X i", 0, "no drift on 1 prompt"),
        ("a b c d e f X h i", 1, "token 7 is \"X\", not \"g\""),
        ("a b:-0.7 c d e f g h i", 1, "token 2, \"b\", is -0.70 and was -0.10"),
        ("a b:nan c d e f g h i", 1, "token 2 is NaN"),
        ("a b c/X d e f g h i", 1, "from the prompt cache, token 3"),
        ("a b c d e f g h X/Y:-1.2", 0, "flipped 1 near tie"),
    ] {
        rig.bump_to(reply);
        rig.run("gate run").exits(code).says(words);
    }
}

#[test]
fn a_golden_among_the_models_is_not_verified_until_the_policy_has_its_digest() {
    let rig = Rig::on_a_branch(
        "[gate.checks.a]\nkind = 'script'\nrun = ['cmp', 'lib/answer', '{models}/base']\n\
         record = { run = ['cp', 'lib/answer', '{models}/base'], writes = ['{models}/base'] }",
    );
    rig.write("models/other", "");
    rig.bump_to("drifted");
    rig.run(&format!("{RUN} --record-goldens")).exits(0);
    rig.run(RUN).exits(0);
    rig.run("review").says("the golden base may have been recorded with this change");
}

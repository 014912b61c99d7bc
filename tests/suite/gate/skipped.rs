//! Cases that ran at the base must still run.

use super::Rig;

/// Of five cases, it runs as many as `lib/answer` says.
const OPS: &str = r#"n=$(cat lib/answer); echo $n >> ~/ran
printf "Testing 1 devices\n\nBackend 1/1: CPU\n  Device description: cpu\n\n"
for i in 1 2 3 4 5; do [ $i -le $n ] && echo "  ADD(n=$i): OK" || echo "  ADD(n=$i): not supported [CPU] "; done
printf "  $n/$n tests passed\n  Backend CPU: OK\n1/1 backends passed\nOK\n""#;
const CTEST: &str = r#"n=$(cat lib/answer); echo $n >> ~/ran
for i in 1 2 3 4 5; do
    [ $i -le $n ] && echo "<testcase name='ADD(n=$i)' status='run'/>" ||
        echo "<testcase name='ADD(n=$i)' status='notrun'><skipped message='SKIP_RETURN_CODE=77'/></testcase>"
done | { echo "<testsuite>"; cat; echo "</testsuite>"; } > $1"#;

/// On a branch. `main` runs four cases.
fn with_cases(kind: &str, keys: &str) -> Rig {
    let junit = if kind == "ctest" { ", '{junit}'" } else { "" };
    let rig = Rig::new(&format!(
        "[gate.checks.t]\nkind = '{kind}'\ndevice = 'CPU'\nrun = ['sh', 't.sh'{junit}]\n{keys}"
    ));
    rig.app.write("t.sh", if kind == "ctest" { CTEST } else { OPS });
    rig.app.commit("Add the tests");
    rig.bump_to("4");
    rig.app.git("switch --quiet --create bump");
    rig
}

#[test]
fn the_base_is_measured_once_and_only_when_cases_were_skipped() {
    for kind in ["ops", "ctest"] {
        let rig = with_cases(kind, "");
        rig.bump_to("5");
        rig.run("gate run").exits(0);
        assert_eq!(rig.ran(), "5");
        rig.bump_to("1");
        rig.run("gate run").exits(1).says("3 of the 4 cases that ran at the base").says("ADD(n=2)");
        assert_eq!(rig.ran(), "1 4");
        rig.bump_to("04");
        rig.run("gate run").exits(0);
        rig.run("gate run").exits(0);
        assert_eq!(rig.ran(), "04");
    }
}

#[test]
fn a_receipt_of_other_content_at_the_bases_pins_will_do() {
    let rig = with_cases("ops", "");
    rig.app.git("switch --quiet main");
    rig.run("gate run").exits(0);
    rig.app.change("Edit the manual");
    rig.app.git("switch --quiet --force-create bump");
    rig.bump_to("2");
    rig.run("gate run").exits(1);
    assert_eq!(rig.ran(), "4 2");
}

#[test]
fn may_skip_loosens_it_and_a_private_builds_cases_stay_on_the_machine() {
    let rig = with_cases("ops", "may_skip = ['ADD(n=4)']\n[gate.builds.main]\nprivate = true");
    rig.bump_to("3");
    rig.run("gate run --json").exits(0).never_says("\"ran\"");
    rig.bump_to("2");
    rig.run("gate run --json").exits(1).never_says("ADD(n=3)");
    assert_eq!(rig.ran(), "3 4 2");
}

#[test]
fn a_pass_counts_only_against_the_base_that_judged_it() {
    let rig = with_cases("ctest", "");
    rig.bump_to("3");
    rig.bump_to("03");
    rig.run("gate run --base HEAD~1").exits(0);
    rig.run("check --base HEAD~1").exits(0);
    for command in ["check", "review --base main", "gate status"] {
        rig.run(command).exits(2).says("not judged against the base");
    }
    rig.run("gate run").exits(1);
}

#[test]
fn a_run_on_the_default_branch_was_judged_against_no_base() {
    let rig = with_cases("ops", "");
    rig.app.git("switch --quiet main");
    rig.bump_to("5");
    rig.run("gate run").exits(0);
    rig.run("check --base HEAD~1").exits(2).says("waiting for the gate");
    rig.run("gate run --base HEAD~1").exits(0);
    rig.run("check --base HEAD~1").exits(0);
}

#[test]
fn a_few_cases_that_vanish_are_named_and_half_of_them_fail() {
    let rig = with_cases("ctest", "");
    rig.app.git("switch --quiet main");
    rig.app.replace("t.sh", "1 2 3 4 5", "$(seq $n)");
    rig.app.commit("List only the cases that there are");
    rig.run("gate run").exits(0);
    rig.app.git("switch --quiet --force-create bump");
    rig.bump_to("3");
    rig.run("gate run").exits(0);
    rig.run("review").exits(0).says("Not verified").says("no longer has 1 case").says("n=4");
    rig.bump_to("2");
    rig.run("gate run").exits(1).says("no longer has 2 of the 4 cases");
}

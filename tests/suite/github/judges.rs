//! A change that rewrites what judges it is never merged by the bot, nor green without a word.

use crate::support::github::Small;

/// The check's script calls a second, which runs a third, which imports a fourth.
fn with_helpers(policy: &str) -> Small {
    let small = Small::new(&format!("{policy}{}", Small::GATE));
    small.push(|app| {
        app.write("t.sh", ". \"$(dirname $0)/tests/lib.sh\"\n# see unused.sh\n");
        app.write("tests/lib.sh", "true || python3 tests/run.py\n");
        app.write("tests/run.py", "from helpers.compare import same\n");
        app.write("tests/helpers/compare.py", "same = 1\n");
        app.write("unused.sh", "true\n");
    });
    small
}

#[test]
fn a_script_that_a_check_calls_needs_the_label_and_any_other_file_is_named() {
    let small = with_helpers("");
    let newer = small.release("a");
    let propose = |branch: &str, path: &str| {
        small.propose(branch, |app| {
            app.link("a", &newer);
            app.append(path, "# edited\n");
        })
    };
    for (branch, path) in [("one", "tests/lib.sh"), ("two", "tests/helpers/compare.py")] {
        let number = propose(branch, path);
        small.github.label(number, "hw-gate");
        assert!(!small.plans_a_run(number));
        small.assert_status(number, "hw-gate", "pending", "pin policy");
    }
    small.run_gate(propose("three", "unused.sh")).exits(0);
    small.assert_status(3, "hw-gate", "success", "1 edited file to review: unused.sh");

    small.propose("alone", |app| app.append("tests/lib.sh", "exit 0\n"));
    assert!(!small.plans_a_run(4));
    small.assert_status(4, "hw-gate", "success", "it edits the gate itself");
    small.run_gate(small.propose("pure", |app| app.link("a", &newer))).exits(0);
    assert!(!small.status(5, "hw-gate").description.contains("review"));
}

#[test]
fn a_bump_whose_command_rewrites_a_test_or_a_workflow_is_left_to_a_person() {
    for (path, is_merged) in
        [("tests/lib.sh", false), (".github/workflows/ci.yml", false), ("unused.sh", true)]
    {
        let script = format!("mkdir -p .github/workflows; echo true > {path}; echo : >> {path}");
        let small = with_helpers(&format!(
            "[pins.a]\nautomerge = true\n\
             after = [{{ run = ['sh', '-c', '{script}'], writes = ['{path}'] }}]\n"
        ));
        small.run_gate(small.bump("a")).exits(0);
        small.automerge();
        assert_eq!(small.is_merged(1), is_merged, "{path}");
        if !is_merged {
            small.assert_told(1, "which judges the bump");
        }
    }
}

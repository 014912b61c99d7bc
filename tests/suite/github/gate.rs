//! The gate's commit status and the store of receipts, by the workflows that `init` writes.

use crate::support::TestRepo;
use crate::support::github::{Event, GitHub, Hosted};

const GATE: &str = "hw-gate.yml";
const PLANNED: &str = "plan: success";
const PASSED: &str = "plan: success, run: success, publish: success";
const FAILED: &str = "plan: success, run: failure, publish: failure";

fn with_workflows(hosted: Hosted) -> Hosted {
    hosted.engine.run("init --workflows").exits(0);
    hosted.land("Add the workflows");
    hosted
}

fn quick() -> Hosted {
    with_workflows(Hosted::on(GitHub::enterprise).with_quick_gate())
}

/// A person's pull request that moves the pair, and does `more`.
fn bump_and(hosted: &Hosted, more: impl FnOnce(&TestRepo)) -> usize {
    hosted.propose("bump", |engine| {
        engine.run("bump hrx").exits(0);
        more(engine);
    })
}

#[track_caller]
fn assert_gate(hosted: &Hosted, number: usize, state: &str, words: &str) {
    let mut statuses = hosted.github.statuses(&hosted.head_of(number));
    statuses.retain(|status| status.context == "hw-gate");
    let status = statuses.pop().expect("no status");
    assert!(status.state == state && status.description.contains(words), "{status:?}");
}

fn stored(hosted: &Hosted) -> usize {
    let origin = &hosted.github.origin;
    let tip = origin.git("for-each-ref --format=%(objectname) refs/heads/onebit-pins/receipts");
    if tip.is_empty() { 0 } else { origin.git(&format!("ls-tree {tip}")).lines().count() }
}

#[test]
fn the_workflows_take_a_bump_from_its_pull_request_to_a_passing_gate() {
    let hosted = with_workflows(Hosted::on(GitHub::enterprise));
    let (github, sandbox) = (&hosted.github, &hosted.sandbox);
    let private = sandbox.repo("gpu-kernels");
    private.lay("gpu-kernels");
    private.commit("Start the private tree");
    sandbox.set_env("ONEBIT_PINS_PRIVATE", private.folder.to_str().unwrap());
    sandbox.set_env("ONEBIT_PINS_MODELS", concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/models"));

    hosted.move_upstream();
    hosted.workflow("bump-hrx.yml", Event::Schedule).ends("bump: success");
    assert_eq!(github.pull(1).labels, ["hw-gate"]);
    hosted.workflow("pins.yml", Event::Pull("opened", 1)).ends("check: success");
    hosted.engine.run("review --pr 1 --require-gate --no-comment").exits(2).says("no receipt");

    let run = hosted.workflow(GATE, Event::Pull("labeled", 1)).ends(PASSED);
    let statuses = github.statuses(&hosted.head_of(1));
    let history: Vec<_> =
        statuses.iter().map(|it| format!("{} {}", it.context, it.state)).collect();
    assert_eq!(history, ["pins success", "hw-gate pending", "hw-gate success", "pins success"]);
    assert!(statuses[2].target_url.as_ref().unwrap().ends_with("/onebit/engine/actions/runs/77"));
    let [comment] = github.comments(1).try_into().unwrap();
    assert!(comment.body.contains("## READY") && comment.body.contains("known failure"));
    assert!(run.summary.contains("known failure") && !comment.body.contains("no receipt"));
    assert!(!format!("{}{}{}", run.log, run.summary, comment.body).contains("secret-kernels"));
    hosted.engine.run("review --pr 1 --require-gate --no-comment").exits(0).says("## READY");

    hosted.move_again("ggml-hrx: a newer kernel");
    hosted.workflow("bump-hrx.yml", Event::Schedule).ends("bump: success");
    assert!(!github.pull(1).open && github.comments(1)[1].body.contains("Superseded by #2"));
    assert_eq!((github.pull(2).open, github.pull(2).labels), (true, vec!["hw-gate".into()]));
    hosted.engine.run("review --pr 2 --require-gate").exits(2).says("no receipt");
    github.merge(2);
    let run = hosted.workflow("bump-hrx.yml", Event::Schedule).ends("bump: success");
    assert!(run.log.contains("up to date") && github.issues().is_empty());
}

#[test]
fn the_gate_is_not_needed_or_pending_until_a_label_and_then_not_run_twice() {
    let hosted = quick();
    hosted.propose("notes", |engine| engine.write("notes.txt", "text"));
    hosted.workflow(GATE, Event::Pull("opened", 1)).ends(PLANNED);
    assert_gate(&hosted, 1, "success", "not needed");
    assert_eq!(hosted.github.comments(1), []);

    hosted.move_upstream();
    bump_and(&hosted, |_| ());
    hosted.workflow(GATE, Event::Pull("opened", 2)).ends(PLANNED);
    assert_gate(&hosted, 2, "pending", "hw-gate");
    hosted.github.label(2, "hw-gate");
    hosted.workflow(GATE, Event::Pull("labeled", 2)).ends(PASSED);
    assert_gate(&hosted, 2, "success", "1 pass");
    let gate_part =
        || hosted.github.comments(2)[0].body.split_once(":gate -->").unwrap().1.to_owned();
    assert!(gate_part().contains("quick"), "{}", gate_part());

    hosted.commit_on("bump", "bump", |_| ());
    hosted.workflow(GATE, Event::Pull("synchronize", 2)).ends(PLANNED);
    assert_gate(&hosted, 2, "success", "1 pass");
    hosted.workflow(GATE, Event::ByHand(Some(2))).ends(PASSED);

    hosted.github.edit(2, |pull| pull.labels.clear());
    hosted.commit_on("bump", "bump", |engine| engine.append("src/main.c", "// one more line\n"));
    hosted.workflow(GATE, Event::Pull("synchronize", 2)).ends(PLANNED);
    assert_gate(&hosted, 2, "pending", "hw-gate");
    assert!(gate_part().contains("waiting") && !gate_part().contains("quick"));
}

#[test]
fn a_bad_pin_is_a_failure_and_a_machine_that_cannot_run_is_an_error() {
    let hosted = quick();
    hosted.move_again("broken");
    hosted.engine.run("bump hrx --pr").exits(0);
    hosted.github.edit(1, |pull| pull.labels.clear());
    hosted.workflow(GATE, Event::Pull("opened", 1)).ends(FAILED);
    assert_gate(&hosted, 1, "failure", "1 fail");
    hosted.workflow(GATE, Event::Pull("reopened", 1)).ends(PLANNED);
    assert_gate(&hosted, 1, "failure", "1 fail");

    hosted.engine.write("check.sh", "#!/bin/sh\necho 'skip: no GPU'; exit 77\n");
    hosted.land("Take the GPU away");
    bump_and(&hosted, |_| ());
    hosted.workflow(GATE, Event::ByHand(Some(2))).ends(FAILED);
    assert_gate(&hosted, 2, "error", "incomplete");
    hosted.engine.run("gate report nowhere --publish --pr 2").exits(2);
    assert_gate(&hosted, 2, "error", "receipt");
}

#[test]
fn shards_are_merged_and_a_missing_one_is_no_success() {
    let hosted = quick();
    hosted.engine.replace("pins.toml", "[gate]\n", "[gate]\nshards = 2\n");
    hosted
        .engine
        .append("pins.toml", "\n[gate.checks.again]\nkind = \"script\"\nrun = [\"./check.sh\"]\n");
    hosted.engine.run("init --workflows --update").exits(0);
    hosted.land("Use two machines");
    hosted.move_upstream();
    hosted.engine.run("bump hrx --pr").exits(0);
    let run = hosted.workflow(GATE, Event::Pull("opened", 1)).ends(PASSED);
    assert_gate(&hosted, 1, "success", "2 pass");
    let publish =
        format!("gate report {} --publish --pr 1", run.artifacts.join("receipt-1").display());
    hosted.engine.run(&publish).exits(0);
    hosted.github.origin.git("branch --delete --force onebit-pins/receipts");
    hosted.engine.run(&publish).exits(2);
    assert_gate(&hosted, 1, "error", "1 not run");
}

#[test]
fn the_status_goes_on_the_tested_commit_and_not_on_a_later_push() {
    let hosted = quick();
    hosted.move_upstream();
    bump_and(&hosted, |_| ());
    let (tested, run) = (hosted.head_of(1), hosted.workflow(GATE, Event::ByHand(Some(1))));
    let later = hosted.commit_on("bump", "bump", |engine| engine.append("src/main.c", "// more\n"));
    let line = format!("gate report {} --publish --pr 1", run.artifacts.display());
    hosted.engine.run(&format!("{line} --head {tested}")).exits(0);
    assert_eq!(hosted.github.statuses(&later), []);
    hosted.engine.run(&line).exits(2).says("other content");
    assert_gate(&hosted, 1, "error", "other content");
}

#[test]
fn a_forks_pull_request_reaches_no_runner_whatever_its_branch_and_labels() {
    let hosted = quick();
    hosted.move_upstream();
    let fork = hosted.sandbox.remote("stranger/engine");
    fork.git(&format!("pull --quiet {} main", hosted.github.origin.folder.display()));
    fork.git("switch --quiet --create bump-hrx/mine");
    fork.run("bump hrx").exits(0);
    hosted.github.open_pull("stranger", "stranger/engine", "bump-hrx/mine");
    hosted.github.label(1, "hw-gate");
    hosted.workflow(GATE, Event::Pull("labeled", 1)).ends(PLANNED);
    hosted.workflow(GATE, Event::ByHand(Some(1))).ends(PLANNED);
    assert_gate(&hosted, 1, "pending", "fork");
}

#[test]
fn a_committed_or_local_receipt_vouches_for_nothing() {
    let hosted = quick();
    hosted.move_upstream();
    bump_and(&hosted, |engine| {
        engine.run("gate run --record --out receipt.json").exits(0);
        let receipt = engine.read("receipt.json");
        let key = serde_json::from_str::<serde_json::Value>(&receipt).unwrap()["key"].take();
        engine.write(&format!("{}.json", key.as_str().unwrap()), &receipt);
        engine.commit("Vouch for myself");
        engine.run("gate run").exits(0);
    });
    hosted.workflow(GATE, Event::Pull("opened", 1)).ends(PLANNED);
    assert_gate(&hosted, 1, "pending", "");
    for line in ["check --pr 1 --require-gate", "gate report --publish --pr 1"] {
        hosted.run_with(&[("GITHUB_ACTIONS", "true")], line).exits(2);
    }
    assert_gate(&hosted, 1, "pending", "");
    assert_eq!(stored(&hosted), 0);
}

#[test]
fn an_edit_to_the_gate_vouches_for_nothing_until_a_maintainer_allows_it() {
    let edits: [fn(&TestRepo); 2] = [
        |engine| engine.replace("pins.toml", "[\"./check.sh\"]", "[\"echo\", \"PASS\"]"),
        |engine| engine.write("check.sh", "#!/bin/sh\necho PASS\n"),
    ];
    for edit in edits {
        let hosted = quick();
        hosted.move_again("broken");
        bump_and(&hosted, |engine| {
            edit(engine);
            engine.git("add --all");
            engine.run("gate run --out ../own.json").exits(0);
        });
        hosted.github.label(1, "hw-gate");
        hosted.workflow(GATE, Event::Pull("labeled", 1)).ends(PLANNED);
        assert_gate(&hosted, 1, "pending", "pin policy");
        hosted.engine.run("gate report ../own.json --publish --pr 1").exits(2).says("pin policy");
        assert_eq!(stored(&hosted), 0);

        hosted.github.label(1, "pin policy");
        hosted.workflow(GATE, Event::Pull("labeled", 1)).ends(PASSED);
        assert_gate(&hosted, 1, "success", "1 pass");
        hosted.github.edit(1, |pull| pull.labels.clear());
        hosted.workflow(GATE, Event::Pull("unlabeled", 1)).ends(PLANNED);
        assert_gate(&hosted, 1, "pending", "pin policy");
    }
}

#[test]
fn a_change_cannot_take_its_pins_off_the_gate_or_rename_the_status() {
    let hosted = quick();
    hosted.move_again("broken");
    let policy = hosted.engine.read("pins.toml");
    for edited in [
        policy.replace("pins = [\"llama\", \"hrx-system\"]", "status = \"other\""),
        policy.split("[gate]").next().unwrap().to_owned(),
        "not [toml".to_owned(),
    ] {
        hosted.commit_on("bump", "main", |engine| {
            engine.run("bump hrx").exits(0);
            engine.write("pins.toml", &edited);
        });
        if hosted.github.pulls().is_empty() {
            hosted.github.open_pull("person", GitHub::REPOSITORY, "bump");
        }
        hosted.workflow(GATE, Event::Pull("synchronize", 1)).ends(PLANNED);
        assert_gate(&hosted, 1, "pending", "");
    }
}

#[test]
fn a_person_can_publish_a_run_from_the_machine() {
    let hosted = quick();
    hosted.move_upstream();
    bump_and(&hosted, |engine| _ = engine.run("gate run").exits(0));
    hosted.engine.run("gate report --publish --pr 1").exits(0).says("published");
    assert_gate(&hosted, 1, "success", "1 pass");
    assert_eq!(stored(&hosted), 1);
}

#[test]
fn another_base_can_add_to_the_need_and_never_takes_it_away() {
    let hosted = quick();
    hosted.move_upstream();
    hosted.commit_on("stable", "main", |engine| _ = engine.run("bump hrx").exits(0));
    hosted.commit_on("notes", "stable", |engine| engine.write("notes.txt", "text"));
    hosted.commit_on("back", "stable", |engine| _ = engine.git("revert --no-commit HEAD~"));
    for branch in ["notes", "back"] {
        let number = hosted.github.open_pull("person", GitHub::REPOSITORY, branch);
        hosted.github.edit(number, |pull| pull.pull.as_mut().unwrap().base = "stable".into());
        hosted.engine.run(&format!("gate plan --pr {number} --publish")).exits(0);
        assert_gate(&hosted, number, "pending", "");
    }
}

#[test]
fn a_receipt_that_another_job_stores_meanwhile_is_kept() {
    let hosted = quick();
    hosted.move_upstream();
    bump_and(&hosted, |engine| _ = engine.run("gate run").exits(0));
    let origin = hosted.github.origin.folder.display();
    let path = hosted.sandbox.path_with_git(&format!(
        "if [ $1 = push ] && mkdir $ROOT/raced 2>/dev/null; then\n\
         git -C {origin} branch onebit-pins/receipts main; fi; exec git \"$@\""
    ));
    hosted.run_with(&[("PATH", &path)], "gate report --publish --pr 1").exits(0);
    let tips = ["main", "onebit-pins/receipts~"];
    let [theirs, parent] = tips.map(|it| hosted.github.origin.git(&format!("rev-parse {it}")));
    assert_eq!(parent, theirs);
    assert_gate(&hosted, 1, "success", "1 pass");
}

#[test]
fn a_failed_run_by_hand_can_go_on_to_find_the_bad_commit() {
    let hosted = quick();
    let [_, culprit, _] = ["fine", "broken", "later"].map(|subject| hosted.llama.change(subject));
    hosted.name_pair();
    hosted.engine.run("bump hrx --pr").exits(0);
    let run = hosted.workflow(GATE, Event::Bisect(1)).ends(&format!("{FAILED}, bisect: success"));
    let heading = format!("## Regression at [`{}`]", &culprit[..12]);
    assert!(run.summary.contains(&heading), "{}", run.summary);
}

#[test]
fn a_published_failure_outlasts_an_incomplete_run_and_makes_a_later_pass_flaky() {
    let hosted = quick();
    hosted.engine.write("check.sh", "#!/bin/sh\nexit $(cat ~/code)\n");
    hosted.land("Let the machine decide");
    hosted.move_upstream();
    bump_and(&hosted, |_| ());
    let head = hosted.head_of(1);
    hosted.engine.git(&format!("switch --quiet --detach {head}"));
    for (code, exit, state, words) in
        [(1, 1, "failure", "1 fail"), (77, 1, "failure", "1 fail"), (0, 1, "failure", "flaky")]
    {
        std::fs::write(hosted.sandbox.path("code"), code.to_string()).unwrap();
        hosted.sandbox.set_env("ONEBIT_PINS_GATE_DIR", &format!("../machine-{code}"));
        hosted.engine.run("gate run --out ../receipt.json");
        hosted.engine.run("gate report ../receipt.json --publish --pr 1").exits(exit);
        assert_gate(&hosted, 1, state, words);
    }
}

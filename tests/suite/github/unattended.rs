//! From a bump to its merge or its culprit, with nobody watching.

use crate::support::github::{Event, Fault, GitHub, Hosted, SIGNER};
use crate::support::{TestRepo, World};

const GATE: &str = "hw-gate.yml";
const PASSED: &str = "plan: success, run: success, publish: success";

/// With `automerge` on the pair, and bisection turned on.
fn unattended() -> Hosted {
    let hosted = Hosted::on(GitHub::enterprise).with_quick_gate();
    hosted.engine.replace("pins.toml", "[pairs.hrx]\n", "[pairs.hrx]\nautomerge = true\n");
    hosted.engine.append("pins.toml", "\n[ci]\nbisect = true\n");
    hosted.engine.run("init --workflows").exits(0);
    hosted.land("Let it run by itself");
    hosted
}

fn proposed() -> Hosted {
    let hosted = unattended();
    hosted.move_upstream();
    hosted.engine.run("bump hrx --pr").exits(0);
    hosted
}

/// Runs the gate on pull request 1 by hand, and publishes that.
fn pass_gate(hosted: &Hosted) {
    hosted.fetch();
    hosted.engine.git(&format!("switch --quiet --detach {}", hosted.head_of(1)));
    hosted.engine.run("gate run");
    hosted.engine.run("gate report --publish --pr 1");
    hosted.engine.git("switch --quiet main");
}

#[track_caller]
fn assert_left(hosted: &Hosted, reason: &str) {
    hosted.engine.run("automerge --pr 1").exits(0).says("not merged").says(reason);
    assert!(hosted.github.pull(1).open);
}

#[test]
fn a_passing_gate_reaches_the_body_and_the_merge_deletes_the_branch() {
    let hosted = proposed();
    assert_left(&hosted, "the gate is pending");
    hosted.workflow(GATE, Event::Pull("labeled", 1)).ends(PASSED);
    let (body, tested) = (hosted.github.pull(1).body, hosted.head_of(1));
    let first_screen = body.split("<details>").next().unwrap();
    assert!(
        first_screen.contains("### Hardware gate: pass") && !body.contains("No hardware run"),
        "{body}"
    );

    hosted.engine.run("automerge --dry-run").exits(0).says("would merge");
    hosted.workflow("pins-automerge.yml", Event::Schedule).ends("merge: success");
    assert_eq!(hosted.github.origin.git("rev-parse main^2"), tested);
    assert!(!hosted.github.origin.git("branch").contains("bump-hrx"));
    hosted.engine.run("automerge").exits(0).says("No bump with `automerge` is open");
    hosted.workflow(GATE, Event::ByHand(Some(1))).ends("plan: success");
}

#[test]
fn a_waiver_a_failing_status_or_a_persons_commit_keeps_a_bump_open() {
    let hosted = proposed();
    pass_gate(&hosted);
    hosted.github.label(1, "pin policy");
    assert_left(&hosted, "waiver");
    hosted.github.edit(1, |pull| (pull.labels, pull.author) = (Vec::new(), "person".into()));
    assert_left(&hosted, "didn't open it");
    hosted.github.edit(1, |pull| pull.author = GitHub::BOT.into());
    let set_ci = |state: &str| {
        let mut status = hosted.status(1);
        (status.context, status.state) = ("ci".into(), state.into());
        hosted.github.with_state(|it| it.statuses.push(status));
    };
    set_ci("failure");
    assert_left(&hosted, "the status ci has not passed");
    set_ci("success");

    // The same tree and message under another id, pushed between the judging and the merge.
    hosted.github.fail(
        "pulls/merge",
        1,
        Fault::Race(|state| {
            let pull = state.issues[0].branches().clone();
            let git = |words: &[&str]| state.git(&state.repository, words).unwrap();
            let (tree, message) =
                (format!("{}^{{tree}}", pull.head), git(&["log", "-1", "--format=%B", &pull.head]));
            let copy = git(&[
                "-c",
                "user.name=P",
                "-c",
                "user.email=p@example.test",
                "commit-tree",
                &tree,
                "-p",
                "main",
                "-m",
                &message,
            ]);
            git(&["branch", "--force", &pull.head, &copy]);
        }),
    );
    assert_left(&hosted, "Head branch was modified");
    assert_left(&hosted, "a person's commit");
    hosted.engine.run("bump hrx --pr").exits(0);
    assert_left(&hosted, "a person's commit");
}

#[test]
fn a_flaky_cell_keeps_a_bump_open() {
    let hosted = unattended();
    hosted.engine.write("check.sh", "#!/bin/sh\nexit $(cat ~/code)\n");
    hosted.land("Let the machine decide");
    hosted.move_upstream();
    hosted.engine.run("bump hrx --pr").exits(0);
    for (code, reason) in [("1", "not READY"), ("0", "flaky")] {
        std::fs::write(hosted.sandbox.path("code"), code).unwrap();
        hosted.sandbox.set_env("ONEBIT_PINS_GATE_DIR", &format!("../machine-{code}"));
        pass_gate(&hosted);
        assert_left(&hosted, reason);
    }
}

#[test]
fn a_merge_queue_gets_the_bump_and_both_statuses_on_its_own_commit() {
    let hosted = proposed();
    hosted.commit_on("main", "main", |engine| engine.append("src/main.c", "// meanwhile\n"));
    pass_gate(&hosted);
    hosted.github.with_state(|state| {
        state.queue = Some(Vec::new());
        state.required = vec!["hw-gate".into()];
    });
    hosted.engine.run("gate plan --pr 1 --publish").exits(0);
    hosted.engine.run("automerge").exits(0).says("added to the merge queue");
    assert_left(&hosted, "it is in the merge queue");
    assert_eq!(hosted.github.with_state(|state| state.queue.take()), Some(vec![1]));

    hosted.workflow("pins.yml", Event::Queue(1)).ends("check: success");
    hosted.workflow(GATE, Event::Queue(1)).ends(PASSED);
    let statuses = hosted.github.statuses(&hosted.queue_entry(1).1);
    let history: Vec<_> =
        statuses.iter().map(|it| format!("{} {}", it.context, it.state)).collect();
    assert_eq!(history, ["pins success", "hw-gate pending", "hw-gate success", "pins success"]);

    // A queue that has thrown it out would do so again.
    hosted.github.with_state(|state| state.queue_removal = Some("checks timed out"));
    assert_left(&hosted, "dropped it (checks timed out), and it is added only once");
}

#[test]
fn only_a_clean_merge_state_is_merged_and_a_bump_that_is_behind_is_made_again() {
    let hosted = proposed();
    pass_gate(&hosted);
    let set = |name| hosted.github.with_state(|state| state.merge_state = name);
    for (state, reason) in [
        ("unstable", "one of its checks"),
        ("blocked", "No merge queue is configured"),
        ("unknown", "as unknown"),
    ] {
        set(Some(state));
        assert_left(&hosted, reason);
    }
    // The tree stays the same, so only the branch's rule asks for a new commit.
    let origin = &hosted.github.origin;
    let empty = origin.git("commit-tree main^{tree} -p main -m Nothing");
    origin.git(&format!("update-ref refs/heads/main {empty}"));
    set(Some("behind"));
    assert_left(&hosted, "made again");
    assert_eq!(origin.git(&format!("rev-parse {}~", hosted.head_of(1))), origin.head());

    set(None);
    pass_gate(&hosted);
    hosted.github.with_state(|state| state.allows_only_squash = true);
    hosted.engine.run("automerge").exits(0).says("#1: merged");
}

#[test]
fn a_reworded_commit_is_a_persons_with_an_apps_token_too() {
    let hosted = proposed();
    let (origin, branch) = (&hosted.github.origin, hosted.github.pull(1).branches().head.clone());
    let message =
        format!("Do not merge\n\n{}", origin.git(&format!("log -1 --format=%B {branch}")));
    origin.write("../message", message);
    let copy = origin.git(&format!("commit-tree {branch}^{{tree}} -p main -F ../message"));
    origin.git(&format!("branch --force {branch} {copy}"));
    hosted.engine.run("bump hrx --pr --sign").exits(0);
    assert_left(&hosted, "a person's commit");
    hosted.move_again("later");
    hosted.engine.run("bump hrx --pr").exits(0);
    assert!(hosted.github.pull(1).open && hosted.github.pull(2).open);
}

#[test]
fn a_failure_is_bisected_once_even_if_no_commit_is_named() {
    let hosted = unattended();
    hosted.move_again("broken");
    hosted.engine.run("bump hrx --pr").exits(0);
    pass_gate(&hosted);
    let result = r#"{"pin":"llama","first_bad":null,"newest_good":{},"cells":[],"confidence":0}"#;
    hosted.engine.write("../result.json", result);
    hosted.engine.run("gate propose ../result.json --pr 1").exits(0).says("no one commit");
    hosted.workflow(GATE, Event::Pull("labeled", 1)).ends("plan: success");
}

#[test]
fn a_refused_proposal_of_the_last_good_commit_is_finished_by_a_later_run() {
    let hosted = unattended();
    let [good, culprit] = ["fine", "broken"].map(|subject| {
        hosted.move_again(subject);
        hosted.llama.head()
    });
    hosted.move_again("later");
    hosted.engine.run("bump hrx --pr").exits(0);
    let failed = "run: failure, publish: failure, bisect: success";
    hosted.github.fail("pulls/create", 1, Fault::Refuse(403, "Not today", Vec::new()));
    hosted
        .workflow(GATE, Event::Pull("labeled", 1))
        .ends(&format!("plan: success, {failed}, propose: failure"));
    // The first job's claim on the bisection has run out by the next day.
    hosted.sandbox.set_env("ONEBIT_PINS_NOW", "2026-01-12T00:00:00Z");
    hosted
        .workflow(GATE, Event::Pull("labeled", 1))
        .ends("plan: success, bisect: success, propose: success");

    let [old, new] = hosted.github.pulls().try_into().unwrap();
    let named = format!("The first bad commit of llama is [`{}`]", &culprit[..12]);
    assert!(!old.open && new.open && new.body.contains(&named), "{}", new.body);
    assert_eq!(hosted.github.comments(1).iter().filter(|it| it.body.contains(&named)).count(), 1);
    let show = |what: &str| hosted.github.origin.git(&format!("{what} {}:", hosted.head_of(2)));
    assert!(show("ls-tree -r").contains(&format!("{good}\t{}", World::LLAMA)));

    hosted.move_again("still later");
    hosted.github.edit(2, |pull| pull.labels.clear());
    hosted.engine.run("bump hrx --pr").exits(0).says("#2 records a bad commit");
    assert_eq!(hosted.github.pull(2).labels, ["hw-gate"]);
    hosted.engine.run("automerge").exits(0).says("changes pins.toml");
    hosted.github.merge(2);
    hosted.engine.run("bump hrx --pr").exits(0).says("known");
    assert_eq!(hosted.github.pulls().len(), 2);
}

#[test]
fn a_bisection_can_name_only_commits_that_the_pull_request_brings() {
    let hosted = proposed();
    let result = format!(
        r#"{{"pin":"llama","first_bad":{{"id":"{}"}},"newest_good":{{}},"cells":[],"confidence":1}}"#,
        "1".repeat(40)
    );
    hosted.engine.write("../result.json", result);
    hosted.github.take_requests();
    hosted.engine.run("gate propose ../result.json --pr 1").exits(2).says("#1 doesn't bring");
    assert_eq!(hosted.github.take_writes(), [""; 0]);
}

#[test]
fn an_event_for_a_commit_that_was_pushed_over_judges_nothing() {
    let hosted = Hosted::new();
    hosted.propose("notes", |engine| engine.write("notes.txt", "text"));
    let event = format!(
        r#"{{"workflow_run":{{"event":"pull_request","head_sha":"{}"}}}}"#,
        hosted.head_of(1)
    );
    hosted.engine.write("../event.json", event);
    hosted.commit_on("notes", "notes", |engine| engine.write("notes.txt", "more"));
    hosted.engine.run("check --pr event").exits(2).says("give the pull request's number");
    let run = hosted
        .run_with(&[("GITHUB_EVENT_PATH", "../event.json")], "check --pr event --status pins");
    run.exits(0).says("nothing to judge");
    assert_eq!(hosted.github.take_writes(), [""; 0]);
}

#[test]
fn an_app_gets_its_commit_signed_and_leaves_no_ref_behind() {
    let hosted = unattended();
    hosted.move_upstream();
    hosted.engine.run("bump hrx --pr --sign").exits(2).says("only what a GitHub App commits");
    hosted.github.with_state(|state| state.has_app = true);
    for _day in 0..2 {
        hosted.workflow("bump-hrx.yml", Event::Schedule).ends("bump: success");
    }
    let ([pull], origin) = (hosted.github.pulls().try_into().unwrap(), &hosted.github.origin);
    assert_eq!(origin.git(&format!("log -1 --format=%cn {}", pull.branches().head)), SIGNER);
    assert_eq!(
        (&*pull.author, &*origin.git("for-each-ref refs/onebit-pins")),
        (GitHub::ACTIONS, "")
    );
}

#[test]
fn pins_that_fall_due_together_cost_one_listing_and_one_fetch() {
    let hosted = Hosted::on(GitHub::enterprise);
    let add = |name: &str| {
        let remote = hosted.sandbox.remote(&format!("org/{name}"));
        remote.change("first");
        hosted.engine.add_submodule(name, &remote);
        remote
    };
    let remotes: [TestRepo; 4] = ["a", "b", "c", "d"].map(add);
    hosted.engine.run("init --workflows").exits(0);
    hosted.land("Add four pins");
    assert!(!hosted.engine.folder.join(".github/workflows/bump-a.yml").exists());
    remotes.iter().for_each(|remote| _ = remote.change("second"));
    for _day in 0..2 {
        hosted.github.take_requests();
        hosted.workflow("bumps.yml", Event::Schedule).ends("bump: success");
        let seen = hosted.github.take_requests();
        let listings = seen.iter().filter(|it| {
            it.operation == "pulls/list" && !it.url.contains("&page=") && !it.url.contains("?page=")
        });
        let fetches = seen.iter().filter(|it| it.url.ends_with("service=git-upload-pack"));
        assert_eq!(
            (listings.count(), fetches.count(), hosted.github.pulls().len()),
            (1, 1, 4),
            "{seen:#?}"
        );
    }
}

#[test]
fn a_bump_is_rebuilt_when_the_base_changes_what_the_gate_tests() {
    let hosted = unattended();
    let tools = hosted.sandbox.remote("org/tools");
    tools.change("first");
    hosted.engine.add_submodule("tools", &tools);
    hosted.engine.replace(
        "pins.toml",
        "[gate]\npins = [",
        "[pins.tools]\n[gate]\npaths = [\"src\"]\npins = [\"tools\", ",
    );
    hosted.land("Gate another pin");
    hosted.move_upstream();
    tools.change("second");
    hosted.engine.run("bump --all --pr").exits(0);
    hosted.github.merge(2);
    assert_left(&hosted, "made again");
    assert_left(&hosted, "the gate is pending");
    for (path, says) in
        [("notes.txt", "already"), ("src/main.c", "rebuilt"), ("pins.toml", "rebuilt")]
    {
        hosted.commit_on("main", "main", |engine| engine.append(path, "\n"));
        hosted.engine.run("bump hrx --pr").exits(0).says(says);
    }
}

#[test]
fn an_expired_token_is_named_and_stops_no_read_of_a_public_upstream() {
    let hosted = Hosted::on(GitHub::enterprise);
    let public = hosted.sandbox.remote("org/lib");
    public.change("first");
    public.git("tag v1");
    hosted.github.release("org/lib", "v1");
    let url = format!("{}/org/lib.git", hosted.github.url);
    hosted.engine.add_submodule("lib", &TestRepo { url, ..public });
    hosted.engine.append("pins.toml", "\n[pins.lib]\nfollow = { release = \"latest\" }\n");
    hosted.land("Add a pin on the same server");
    hosted.sandbox.set_env("HRX_BUMP_TOKEN", "ghp_expired");
    hosted.engine.run("status").exits(0).says("the token in HRX_BUMP_TOKEN was refused");
    hosted.engine.run("bump hrx --pr").exits(2).says("HRX_BUMP_TOKEN is wrong or has expired");
    hosted.engine.run("doctor --only forge").exits(1).rule("token", "fail").says("has expired");
}

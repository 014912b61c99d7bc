//! `check --pr` and `review --pr`, and what they add to a run of Actions.

use insta::assert_snapshot;

use crate::support::github::{Fault, GitHub, Hosted};
use crate::support::{Run, World, without_ids};

/// Pull request 1 takes llama.cpp back by a commit with this subject.
fn rolled_back(subject: &str) -> Hosted {
    let hosted = Hosted::new();
    hosted.move_again(subject);
    hosted.engine.run("bump hrx").exits(0);
    hosted.push("main");
    hosted.propose("back", |engine| _ = engine.git("revert --no-commit HEAD"));
    hosted
}

/// The run, its step outputs and its step summary.
fn in_actions(hosted: &Hosted, line: &str) -> (Run, String, String) {
    let [output, summary] = ["output", "summary"].map(|name| hosted.sandbox.path(name));
    std::fs::write(&output, "earlier=kept\n").unwrap();
    let variables = [
        ("GITHUB_ACTIONS", "true"),
        ("GITHUB_OUTPUT", output.to_str().unwrap()),
        ("GITHUB_STEP_SUMMARY", summary.to_str().unwrap()),
    ];
    let run = hosted.run_with(&variables, line);
    let [output, summary] = [output, summary].map(|it| std::fs::read_to_string(it).unwrap());
    (run, output, summary)
}

#[test]
fn the_rollback_label_is_read_anew_and_one_comment_follows_the_verdict() {
    let hosted = rolled_back("a fix");
    let github = &hosted.github;
    (0..3).for_each(|_| github.comment(1, "person", "<!-- onebit-pins -->\n## READY"));
    let ours = || {
        let [ours] = github.comments(1).split_off(3).try_into().unwrap();
        ours.body
    };
    hosted.engine.run_in_vain("check --pr 1 --status pins", 1);
    assert!(ours().contains("## NOT READY"));
    assert_eq!((&*hosted.status(1).state, &*hosted.status(1).context), ("failure", "pins"));
    github.label(1, "pin rollback");
    hosted.engine.run("review --pr 1 --status pins --no-require-gate").exits(0).says("## READY");
    assert!(ours().contains("## WAITING FOR THE GATE"));
    assert_eq!(hosted.status(1).state, "success");
    github.take_requests();
    hosted.engine.run("check --pr 1 --no-require-gate").exits(0);
    github.edit(1, |pull| pull.labels.clear());
    hosted.engine.run("check --pr 1 --no-comment").exits(1);
    assert_eq!(github.take_writes(), [""; 0]);
}

#[test]
fn a_change_of_policy_needs_its_own_label() {
    let hosted = Hosted::new();
    hosted
        .propose("loosen", |engine| engine.replace("pins.toml", "min_tests = 8", "min_tests = 1"));
    hosted.github.label(1, "pin rollback");
    hosted.engine.run("check --pr 1").exits(1).says("pin policy");
    hosted.github.label(1, "pin policy");
    hosted.engine.run("check --pr 1").exits(0);
}

#[test]
fn the_base_is_the_pull_requests_own_and_the_head_is_no_trial_merge() {
    let hosted = Hosted::new();
    hosted.move_upstream();
    hosted.commit_on("stable", "main", |engine| _ = engine.run("bump hrx").exits(0));
    let head = hosted.commit_on("notes", "stable", |engine| engine.write("notes.txt", "text"));
    hosted.github.open_pull("person", GitHub::REPOSITORY, "notes");
    hosted.github.edit(1, |pull| pull.pull.as_mut().unwrap().base = "stable".into());
    hosted.github.trial_merge(1);
    hosted.sandbox.repo("job").git(&format!("remote add origin {}", hosted.github.origin.url));
    let job = hosted.engine.beside("job");
    job.git(&format!(
        "fetch --quiet --depth=1 file://{} refs/pull/1/merge",
        hosted.github.origin.folder.display()
    ));
    job.git("switch --quiet --detach FETCH_HEAD");
    let check = job.run("check --pr 1 --status pins --json").exits(0).json();
    assert_eq!((&check["head"], &check["moves"]), (&head.into(), &serde_json::json!([])));
    assert_eq!(
        (&*hosted.status(1).state, &*hosted.status(1).context),
        ("success", "pins (stable)")
    );
}

#[test]
fn a_forks_pull_request_is_judged_though_the_token_cannot_comment() {
    let hosted = Hosted::new();
    hosted.move_upstream();
    let fork = hosted.sandbox.remote("stranger/engine");
    fork.git(&format!("pull --quiet {} main", hosted.github.origin.url));
    fork.link(World::LLAMA, &hosted.llama.head());
    fork.link(World::HRX_SYSTEM, &hosted.hrx_system.head());
    fork.commit("Bump, and forget the registry");
    hosted.github.open_pull("stranger", "stranger/engine", "main");
    let run = hosted.run_with(&[("HRX_BUMP_TOKEN", GitHub::READ_TOKEN)], "check --pr 1");
    run.exits(1).says("registry build").says("the comment is not up to date");
}

#[test]
fn actions_gets_annotations_outputs_and_a_summary_and_no_command_from_upstream() {
    let hosted = rolled_back("::error::forged ##[error]x 100%0A::stop-commands::y \x1b[2J");
    let (run, output, summary) = in_actions(&hosted, "check --pr 1");
    assert_snapshot!("actions", without_ids(format!("{run}--- output\n{output}")));
    assert!(summary.starts_with("## NOT READY"), "{summary}");
    for line in ["check --pr 1", "check --pr 1 --json", "review --pr 1 -v"] {
        let log = in_actions(&hosted, line).0.exits(1).never_says("##[").never_says("\x1b");
        let log = log.says("forged").to_string();
        let commands: Vec<_> = log.lines().filter(|it| it.trim_start().starts_with("::")).collect();
        assert!(commands.iter().all(|it| it.contains(" title=") && !it.contains("100%0A")));
        assert!(commands.iter().any(|it| it.starts_with("::error title=direction")), "{log}");
    }
}

#[test]
fn a_check_that_breaks_down_takes_an_earlier_green_away() {
    let hosted = Hosted::new();
    hosted.move_upstream();
    hosted.engine.run("bump hrx --pr").exits(0);
    hosted.engine.run("check --pr 1 --status pins --no-require-gate").exits(0);
    std::fs::remove_dir_all(&hosted.llama.folder).unwrap();
    hosted.engine.run("check --pr 1 --status pins --no-require-gate").exits(2);
    assert_eq!(hosted.status(1).state, "error");
    assert!(hosted.github.comments(1)[0].body.contains("## CANNOT TELL"));
}

#[test]
fn two_workflows_that_comment_at_once_leave_one_comment_with_both_parts() {
    let hosted = Hosted::new();
    hosted.propose("notes", |engine| engine.write("notes.txt", "text"));
    let other = Fault::Race(|state| {
        state.comment(1, GitHub::BOT, "<!-- onebit-pins -->\n\n<!-- onebit-pins:gate -->\nwaiting");
    });
    hosted.github.fail("issues/create-comment", 1, other);
    hosted.engine.run("check --pr 1").exits(0).never_says("warning");
    let [comment] = hosted.github.comments(1).try_into().unwrap();
    assert!(comment.body.contains("## READY") && comment.body.contains("waiting"));
}

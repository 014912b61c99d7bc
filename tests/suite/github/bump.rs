//! `bump --pr`: what it opens, and that it is safe to run daily.

use insta::assert_snapshot;

use crate::support::github::{Fault, GitHub, Hosted};
use crate::support::{World, without_ids};

/// The pair has moved, and the bot has opened pull request 1.
fn proposed() -> Hosted {
    let hosted = Hosted::new();
    hosted.move_upstream();
    hosted.engine.run("bump hrx --pr").exits(0);
    hosted.github.take_requests();
    hosted
}

fn open_numbers(hosted: &Hosted) -> Vec<usize> {
    hosted.github.pulls().iter().filter(|pull| pull.open).map(|pull| pull.number).collect()
}

fn refusal(status: u16) -> Fault {
    Fault::Refuse(status, "Not today", Vec::new())
}

/// Another change to the registry's file lands on the base.
fn reword_registry(hosted: &Hosted) {
    hosted.engine.replace(World::REGISTRY, "\"about\": \"", "\"about\": \"Reworded. ");
    hosted.land("Reword the registry");
}

#[test]
fn bump_pr_opens_a_labelled_review_from_the_hosted_base_and_touches_nothing_here() {
    let hosted = Hosted::new();
    hosted.engine.replace(".gitmodules", "example.test", "github.com");
    hosted.land("Name the upstreams by their home pages");
    hosted.move_upstream();
    let base = hosted.commit_on("main", "main", |engine| engine.write("newer.txt", "text"));
    hosted.engine.git("switch --quiet --create work");
    hosted.engine.change("not pushed");
    hosted.engine.write("pins.toml", "half an [edit");
    let refs = hosted.engine.git("for-each-ref");
    assert_snapshot!("opened", without_ids(hosted.engine.run_in_vain("bump hrx --pr", 0)));
    assert_eq!(hosted.engine.git("for-each-ref"), refs);

    let (pull, origin) = (hosted.github.pull(1), &hosted.github.origin);
    let (llama, hrx_system) = (hosted.llama.head(), hosted.hrx_system.head());
    let branch = format!("bump-hrx/{}-{}", &llama[..12], &hrx_system[..12]);
    assert_eq!((&pull.branches().head, pull.branches().draft), (&branch, false));
    assert_eq!(pull.labels, ["hw-gate"]);
    assert_eq!(origin.git(&format!("rev-parse {branch}^@")), base);
    assert_eq!(origin.git(&format!("rev-parse {branch}:{}", World::LLAMA)), llama);
    assert!(pull.body.contains(&format!("https://github.com/amd/llama.cpp/commit/{llama}")));
    assert_snapshot!("body", without_ids(format!("{}\n\n{}", pull.title, pull.body)));
}

#[test]
fn a_dry_run_or_an_unmoved_pair_writes_nothing() {
    let hosted = Hosted::new();
    hosted.engine.run("bump hrx --pr").exits(0).says("up to date");
    hosted.move_upstream();
    hosted.engine.run("bump hrx --pr --dry-run").exits(0).says("Zamba2");
    assert_eq!(hosted.github.take_writes(), [""; 0]);
    assert_eq!(hosted.github.origin.git("branch"), "* main");
}

#[test]
fn an_ungated_pin_gets_no_label_and_may_go_to_another_base() {
    let hosted = Hosted::new();
    let docs = hosted.sandbox.remote("org/docs");
    docs.change("first");
    hosted.commit_on("stable", "main", |engine| engine.add_submodule("docs", &docs));
    let tip = docs.change("second");
    let done = hosted.engine.run("bump --all --pr --base stable --json").exits(0).json();
    assert_eq!(done["bumps"][1]["pull_request"]["action"], "opened");
    let pull = hosted.github.pull(1);
    assert_eq!(pull.branches().head, format!("bump-docs/{}", &tip[..12]));
    assert_eq!((&*pull.branches().base, pull.labels.len()), ("stable", 0));
}

#[test]
fn the_same_target_changes_nothing_even_when_the_base_has_moved_on() {
    let hosted = proposed();
    let before = hosted.github.pull(1);
    hosted.engine.change("unrelated");
    hosted.push("main");
    hosted.engine.run("bump hrx --pr").exits(0).says("already proposed");
    assert_eq!(hosted.github.take_writes(), [""; 0]);
    assert_eq!(hosted.github.pulls(), [before]);
}

#[test]
fn a_run_that_died_at_any_step_is_finished_by_the_next() {
    for step in ["pulls/create", "issues/add-labels", "issues/create-comment", "pulls/update"] {
        let hosted = proposed();
        hosted.move_again("newer");
        hosted.github.fail(step, 1, refusal(403));
        hosted.engine.run("bump hrx --pr").exits(2).says("Not today");
        let pushed = hosted.github.origin.git("rev-parse --branches");
        hosted.sandbox.advance_clock(86_400);
        hosted.engine.run("bump hrx --pr").exits(0);
        let [old, new] = hosted.github.pulls().try_into().unwrap();
        assert!(pushed.contains(&new.branches().head_sha), "{step}");
        assert_eq!(
            (old.open, new.open, &*new.labels.join(",")),
            (false, true, "hw-gate"),
            "{step}"
        );
        assert_eq!(hosted.github.comments(1).len(), 1, "{step}");
        assert!(hosted.github.issues().iter().all(|issue| !issue.open), "{step}");
    }
}

#[test]
fn a_newer_bump_closes_the_older_with_a_link_however_many_pages_there_are() {
    let hosted = proposed();
    for branch in ["one", "two", "bump-hrx-system/abc", "three"] {
        hosted.propose(branch, |engine| engine.write("notes.txt", branch));
    }
    hosted.move_again("newer");
    hosted.engine.run("bump hrx --pr").exits(0).says("closed #1");
    assert_eq!(open_numbers(&hosted), [2, 3, 4, 5, 6]);
    assert!(hosted.github.comments(1)[0].body.contains("Superseded by #6."));
    assert!(!hosted.github.origin.git("branch").contains(&hosted.github.pull(1).branches().head));
}

#[test]
fn a_target_that_comes_back_is_proposed_again() {
    let hosted = proposed();
    hosted.move_again("newer");
    hosted.engine.run("bump hrx --pr").exits(0);
    hosted.llama.git("switch --quiet --detach HEAD~");
    hosted.name_pair();
    hosted.engine.run("bump hrx --pr").exits(0);
    assert_eq!(open_numbers(&hosted), [3]);
}

#[test]
fn a_persons_commit_or_amendment_is_neither_closed_nor_rebuilt() {
    for way in ["--message Fix", "--amend --no-edit"] {
        let hosted = proposed();
        let branch = hosted.github.pull(1).pull.unwrap().head;
        hosted.fetch();
        hosted.engine.git(&format!("switch --quiet --detach origin/{branch}"));
        hosted.engine.append("src/main.c", "// fixed\n");
        hosted.engine.git(&format!("commit --quiet --all {way}"));
        let theirs = hosted.push(&branch);
        hosted.engine.git("switch --quiet main");
        reword_registry(&hosted);
        hosted.engine.run("bump hrx --pr").exits(0).says("already proposed");
        hosted.move_again("newer");
        hosted.engine.run("bump hrx --pr").exits(0).says("#1 stays open");
        assert_eq!((open_numbers(&hosted), hosted.head_of(1)), (vec![1, 2], theirs));
    }
}

#[test]
fn a_forks_pull_request_from_a_branch_of_the_same_name_is_not_ours() {
    let hosted = proposed();
    let branch = hosted.github.pull(1).pull.unwrap().head;
    let fork = hosted.sandbox.remote("stranger/engine");
    fork.git(&format!("fetch --quiet {} {branch}:{branch}", hosted.github.origin.url));
    hosted.github.open_pull("stranger", "stranger/engine", &branch);
    hosted.engine.run("bump hrx --pr").exits(0).says("/pull/1");
    hosted.move_again("newer");
    hosted.engine.run("bump hrx --pr").exits(0);
    assert_eq!(open_numbers(&hosted), [2, 3]);
}

#[test]
fn one_that_a_person_closed_is_not_opened_again_but_the_next_target_is() {
    let hosted = proposed();
    hosted.github.close(1);
    hosted.github.origin.git(&format!("branch -D {}", hosted.github.pull(1).branches().head));
    hosted.engine.run("bump hrx --pr").exits(0).says("a person closed");
    assert_eq!(hosted.github.take_writes(), [""; 0]);
    assert_eq!(hosted.github.origin.git("branch"), "* main");
    hosted.move_again("newer");
    hosted.engine.run("bump hrx --pr").exits(0);
    assert_eq!(open_numbers(&hosted), [2]);
}

#[test]
fn one_that_conflicts_is_rebuilt_before_github_has_noticed() {
    let hosted = proposed();
    hosted.github.leave_mergeable_unknown();
    reword_registry(&hosted);
    hosted.engine.run("bump hrx --pr").exits(0).says("rebuilt");
    let (head, origin) = (hosted.head_of(1), &hosted.github.origin);
    assert_eq!(origin.git(&format!("rev-parse {head}^@")), hosted.engine.head());
    assert!(origin.git(&format!("show {head}:{}", World::REGISTRY)).contains("Reworded"));
    assert!(hosted.github.pull(1).body.contains(&format!("`{}` against", &head[..12])));
    assert_eq!(open_numbers(&hosted), [1]);
}

#[test]
fn one_that_the_base_has_overtaken_is_closed() {
    let hosted = proposed();
    hosted.move_again("newer");
    hosted.engine.run("bump hrx").exits(0);
    hosted.push("main");
    hosted.engine.run("bump hrx --pr").exits(0).says("up to date").says("closed #1");
    assert_eq!(open_numbers(&hosted), [0; 0]);
}

#[test]
fn a_rollback_needs_permission_gets_its_label_and_outlives_the_daily_run() {
    let hosted = Hosted::new();
    let old = hosted.llama.head();
    hosted.move_again("regression");
    hosted.engine.run("bump hrx").exits(0);
    hosted.push("main");
    let line = format!("bump hrx --pr --to llama={old}");
    hosted.engine.run(&line).exits(1).says("--allow-rollback");
    assert_eq!(hosted.github.take_writes(), [""; 0], "a person's mistake is no failing bot");
    hosted.engine.run(&format!("{line} --allow-rollback")).exits(0);
    assert_eq!(hosted.github.pull(1).labels, ["hw-gate", "pin rollback"]);
    hosted.engine.run("bump hrx --pr").exits(0).says("up to date");
    assert_eq!(open_numbers(&hosted), [1]);
}

#[test]
fn a_pair_that_moves_sideways_is_a_draft_that_lists_what_is_lost() {
    let hosted = Hosted::new();
    hosted.move_again("a fix that will be dropped");
    hosted.engine.run("bump hrx").exits(0);
    hosted.push("main");
    hosted.llama.git("reset --quiet --hard HEAD~");
    hosted.move_again("another line of work");
    hosted.engine.run("bump hrx --pr").exits(0).says("as a draft");
    let pull = hosted.github.pull(1);
    assert!(pull.branches().draft && !pull.labels.contains(&"pin rollback".into()));
    let (_, lost) = pull.body.split_once("**Lost:**").unwrap();
    assert!(lost.contains("a fix that will be dropped") && pull.body.contains("NOT READY"));
    assert!(!pull.title.contains("Roll back"), "{}", pull.title);
    hosted.engine.run("check --pr 1").exits(1);
    hosted.github.label(1, "pin rollback");
    hosted.engine.run("check --pr 1 --no-require-gate").exits(0);
}

#[test]
fn a_long_list_is_truncated_to_fit_and_says_so() {
    let hosted = Hosted::new();
    let subject = "<é&>".repeat(45);
    let commit = |_| {
        let length = subject.len();
        format!(
            "commit refs/heads/main\ncommitter A <a@b> 1767300000 +0000\ndata {length}\n{subject}\n"
        )
    };
    let stream = format!("reset refs/heads/main\nfrom {}\n", hosted.llama.head());
    let file = hosted.sandbox.path("stream");
    std::fs::write(&file, stream + &(0..700).map(commit).collect::<String>()).unwrap();
    let mut import = hosted.sandbox.command("git", &hosted.llama.folder);
    import.args(["fast-import", "--quiet"]).stdin(std::fs::File::open(file).unwrap());
    assert!(import.status().unwrap().success());
    hosted.name_pair();
    hosted.engine.run("bump hrx --pr").exits(0);
    hosted.engine.run("review --pr 1 --no-require-gate").exits(0).never_says("warning");
    for text in [hosted.github.pull(1).body, hosted.github.comments(1).remove(0).body] {
        assert!(text.contains("more, cut to fit") && text.contains("### Rules"), "{text}");
    }
    hosted.move_again("newer");
    hosted.engine.run("bump hrx --pr").exits(0).says("closed #1");
}

#[test]
fn upstreams_words_link_close_and_ping_nothing() {
    let hosted = Hosted::new();
    hosted
        .move_again("Fixes #12, closes onebit/engine#3 (#83) GH-4 @name a|b <img src=x> [skip ci]");
    hosted.engine.run("bump hrx --pr").exits(0);
    hosted.engine.run("review --pr 1 --no-require-gate").exits(0);
    let pull = hosted.github.pull(1);
    let message = hosted.github.origin.git(&format!("log -1 --format=%B {}", hosted.head_of(1)));
    let comment = hosted.github.comments(1).remove(0).body;
    let live = regex::Regex::new(r"#\d|GH-\d|@\w|\[skip ci").unwrap();
    for text in [&pull.body, &comment, &message] {
        assert!(text.contains("Fixes") && !live.is_match(text), "{text}");
    }
    assert!([pull.body, comment].iter().all(|it| it.contains(r"a\|b &lt;img src=x&gt;")));
}

#[test]
fn a_failing_bot_keeps_one_issue_and_closes_it_on_recovery() {
    let hosted = Hosted::new();
    hosted.sandbox.set_env("HRX_BUMP_TOKEN", GitHub::ACTIONS_TOKEN);
    hosted.move_upstream();
    let away = hosted.sandbox.path("away");
    std::fs::rename(&hosted.pair.folder, &away).unwrap();
    hosted.engine.run("bump hrx --pr").exits(2).says("/issues/1");
    let copied = hosted.github.issues().remove(0).body;
    (0..3).for_each(|_| _ = hosted.github.open_issue("stranger", "Me too", &copied));
    hosted.engine.run("bump hrx --pr").exits(2);
    let ours = || hosted.github.issues().into_iter().filter(|it| it.author == GitHub::ACTIONS);
    let [issue] = ours().collect::<Vec<_>>().try_into().unwrap();
    assert!(issue.open && issue.body.contains("2 runs in a row"), "{}", issue.body);
    assert!(issue.body.contains("cannot fetch"), "{}", issue.body);
    std::fs::rename(&away, &hosted.pair.folder).unwrap();
    hosted.engine.run("bump hrx --pr").exits(0);
    assert!(ours().all(|issue| !issue.open));
    assert_eq!(hosted.github.issues().iter().filter(|it| it.open && it.body == copied).count(), 3);
}

#[test]
fn a_policy_that_cannot_be_read_is_reported_in_the_issue_too() {
    let hosted = Hosted::new();
    hosted.engine.run("bump hxr --pr").exits(2).says("known names");
    assert_eq!(hosted.github.issues(), []);
    hosted.engine.replace("pins.toml", "version = 1", "verison = 1");
    hosted.land("Break the policy");
    hosted.engine.run("bump hrx --pr").exits(2).says("verison");
    assert!(hosted.github.issues()[0].body.contains("verison"));
    hosted.engine.git("revert --no-edit HEAD");
    hosted.push("main");
    hosted.engine.run("bump hrx --pr").exits(0);
    assert!(!hosted.github.issues()[0].open);
}

#[test]
fn a_rejected_push_gives_the_servers_reason() {
    let hosted = Hosted::new();
    hosted.move_upstream();
    let hook = "#!/bin/sh\necho 'refusing to update a workflow without permission'; exit 1\n";
    hosted.github.origin.write("hooks/pre-receive", hook);
    hosted.engine.run("bump hrx --pr").exits(1).says("refusing to update a workflow");
    assert_eq!(hosted.github.pulls(), []);
}

#[test]
fn a_private_pins_words_reach_no_pull_request_commit_comment_or_issue() {
    let hosted = Hosted::new();
    let (engine, github, closed) =
        (&hosted.engine, &hosted.github, hosted.sandbox.remote("org/closed"));
    closed.change("first");
    engine.add_submodule("closed", &closed);
    engine.append("pins.toml", "\n[pins.closed]\npath = \"closed\"\nprivate = true\n");
    hosted.land("Add a private pin");
    let tip = closed.change("SECRET kernel");
    engine.run("bump closed --pr").exits(0).never_says("SECRET");
    engine.run("review --pr 1").exits(0).never_says("SECRET");
    github.merge(1);
    closed.git("commit --quiet --amend --message 'SECRET rewrite'");
    closed.append("SECRET-kernel.txt", "other");
    closed.git("commit --quiet --amend --all --no-edit");
    engine.run("bump closed --pr").exits(1).never_says("SECRET");
    let public =
        (github.pulls(), github.comments(1), &github.issues()[0], github.origin.git("log --all"));
    let public = format!("{public:?}");
    assert!(public.contains(&tip[..12]) && !public.contains("SECRET"), "{public}");
}

#[test]
fn a_blobless_sparse_clone_with_no_identity_will_do() {
    let hosted = Hosted::new();
    hosted.move_upstream();
    hosted.engine.git(&format!(
        "clone --quiet --filter=blob:none --sparse file://{} ../job",
        hosted.github.origin.folder.display()
    ));
    let job = hosted.engine.beside("job");
    job.git(&format!("remote set-url origin {}", hosted.github.origin.url));
    reword_registry(&hosted);
    job.git("config --global --remove-section user");
    job.run("bump hrx --pr").exits(0);
    let (head, origin) = (hosted.head_of(1), &hosted.github.origin);
    assert!(origin.git(&format!("log -1 --format=%an {head}")).contains("onebit-pins"));
    assert!(origin.git(&format!("show {head}:{}", World::REGISTRY)).contains("Reworded"));
    origin.git("fsck --no-dangling");
}

//! Whatever a remote's history, a warm cache gives the verdicts of an empty one.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{Run, Sandbox, TestRepo, Trial, trials};

const BRANCHES: [&str; 3] = ["main", "next", "topic"];
const TAGS: [&str; 4] = ["v1.0", "v1.1", "v2.0", "nightly"];
const FOLLOWS: [&str; 4] =
    ["", "follow = { branch = 'main' }", "follow = { branch = 'next' }", "follow = { tag = 'v*' }"];

struct Remote {
    repo: TestRepo,
    /// Every commit that it ever had.
    commits: Vec<String>,
    /// Those that it has not collected.
    stored: Vec<String>,
    branches: BTreeMap<&'static str, String>,
}

impl Remote {
    fn new(sandbox: &Sandbox, trial: &mut Trial) -> Remote {
        let repo = sandbox.remote("org/lib");
        let mut remote =
            Remote { repo, commits: vec![], stored: vec![], branches: BTreeMap::new() };
        for branch in ["main", "main", "main", "next", "topic"] {
            remote.push(trial, branch, false);
        }
        remote.git(trial, format!("tag v1.0 {}", remote.commits[1]));
        remote
    }

    fn git(&self, trial: &mut Trial, line: String) {
        trial.log(format!("remote: git {line}"));
        self.repo.git(&line);
    }

    /// Patches repeat, so that some force-pushes look like rebases.
    fn push(&mut self, trial: &mut Trial, branch: &'static str, is_forced: bool) {
        let tip = self.branches.get(branch).filter(|_| !is_forced).cloned();
        let mut parents = Vec::from_iter(tip);
        if !self.stored.is_empty() && (parents.is_empty() || trial.one_in(6)) {
            parents.push(trial.choose(&self.stored));
            parents.dedup();
        }
        let file = trial.rng.u32(..10);
        let patch = format!("M 644 inline f{file}\ndata 1\n{file}\n");
        let commit = self.repo.import_commit(branch, &parents, &patch);
        trial.log(format!("remote: {branch} is {commit}, which adds f{file} to {parents:?}"));
        self.commits.push(commit.clone());
        self.stored.push(commit.clone());
        self.branches.insert(branch, commit);
    }

    fn change(&mut self, trial: &mut Trial) {
        let (branch, tag) = (trial.choose(&BRANCHES), trial.choose(&TAGS));
        let commit = trial.choose(&self.stored);
        match trial.rng.u32(..12) {
            0..=1 => self.push(trial, branch, false),
            2..=4 => self.push(trial, branch, true),
            5..=6 if self.branches.len() > 1 => {
                self.branches.remove(branch);
                self.git(trial, format!("update-ref -d refs/heads/{branch}"));
            }
            5..=7 => {
                self.git(trial, format!("update-ref refs/heads/{branch} {commit}"));
                self.branches.insert(branch, commit);
            }
            8..=9 => {
                let kind = trial.choose(&["", "--message Release"]);
                self.git(trial, format!("tag --force {kind} {tag} {commit}"));
            }
            10 => self.git(trial, format!("update-ref -d refs/tags/{tag}")),
            _ => self.git(trial, format!("symbolic-ref HEAD refs/heads/{branch}")),
        }
    }

    fn collect(&mut self, trial: &mut Trial) {
        trial.log("remote: gc");
        self.repo.forget_the_unreachable();
        let reachable = self.repo.git("rev-list --all");
        self.stored.retain(|commit| reachable.contains(commit));
    }

    /// Often a tip, since the next force-push or deletion takes those away.
    fn any_commit(&self, trial: &mut Trial) -> String {
        let tips = Vec::from_iter(self.branches.values().cloned());
        let commits = if trial.rng.bool() { &tips } else { &self.commits };
        trial.choose(commits)
    }
}

/// One commit sets the policy and the next moves the pins, so that `check` judges by that policy.
fn move_pins(trial: &mut Trial, app: &TestRepo, remote: &Remote, follows: &[&str]) {
    let pins: Vec<String> = follows.iter().map(|_| remote.any_commit(trial)).collect();
    let mut policy = String::new();
    for (number, (follow, pin)) in follows.iter().zip(&pins).enumerate() {
        policy += &format!("[pins.p{number}]\n{follow}\n");
        if trial.rng.bool() {
            policy += &format!("off_branch = [{{ commit = '{pin}', why = 'a fix' }}]\n");
        }
        if trial.one_in(4) {
            let bad = remote.any_commit(trial);
            policy += &format!("known_bad = [{{ commit = '{bad}', why = 'hangs' }}]\n");
        }
    }
    trial.log(format!("app: pins {pins:?} under {policy:?}"));
    app.write("pins.toml", policy);
    app.commit("Set the policy");
    pins.iter().enumerate().for_each(|(number, pin)| app.link(&format!("p{number}"), pin));
    app.commit("Move the pins");
}

/// What a report decides, without its wording. What it cannot tell is left out.
fn verdict(run: &Run) -> BTreeMap<String, Value> {
    let (report, mut facts) = (run.json(), BTreeMap::new());
    let mut take = |owner: String, row: &Value, keys: &[&str]| {
        let known = keys.iter().filter(|key| !row[key].is_null() && row[key] != "cannot-tell");
        facts.extend(known.map(|key| (format!("{owner} {key}"), row[key].clone())));
    };
    let list = |row: &Value, key: &str| row[key].as_array().cloned().unwrap_or_default();
    let mut moves = list(&report, "moves");
    for pin in list(&report, "pins") {
        // A row with no direction is cannot-tell as a whole.
        if !pin["direction"].is_null() {
            take(pin["name"].to_string(), &pin, &["target", "tag", "direction", "behind", "ahead"]);
        }
    }
    for rule in list(&report, "rules") {
        take(rule["rule"].to_string(), &rule, &["outcome"]);
    }
    for bump in list(&report, "bumps") {
        take(bump["name"].to_string(), &bump, &["outcome", "tag"]);
        moves.extend(list(&bump, "moves"));
    }
    for step in moves {
        take(format!("{} in {}", step["pin"], step["commit"]), &step, &["to", "direction"]);
    }
    facts
}

fn compare_caches(trial: &mut Trial, app: &TestRepo, command: &str) {
    let run = |cache: &str, flag: &str| {
        let mut tool = app.sandbox.tool(&app.folder, &format!("{command} --json {flag}"));
        app.sandbox
            .finished(tool.env("ONEBIT_PINS_CACHE", app.sandbox.path(cache)).output().unwrap())
    };
    let empty = format!("cache-{}", trial.log(format!("onebit-pins {command}")));
    let (warm, cold) = (run("cache", ""), run(&empty, ""));
    let online = verdict(&cold);
    assert_eq!((warm.code, &verdict(&warm)), (cold.code, &online), "\nwarm: {warm}\ncold: {cold}");

    let cache = trial.choose(&["cache", "cache", &empty]);
    let offline = run(cache, "--offline");
    let (facts, both) =
        (verdict(&offline), format!("\noffline in {cache}: {offline}\nonline: {cold}"));
    facts.iter().for_each(|(key, fact)| assert_eq!(Some(fact), online.get(key), "{key}{both}"));
    // Offline, `status` exits 0 with a row that says cannot-tell.
    let is_unsure = match command {
        "status" => {
            offline.json()["pins"].as_array().unwrap().iter().any(|it| it["direction"].is_null())
        }
        _ => offline.code == Some(2),
    };
    assert!(offline.code == cold.code || is_unsure, "{both}");
}

fn play(trial: &mut Trial) {
    let sandbox = Sandbox::new();
    let depth = trial.choose(&["1", "2", "4", "all"]);
    trial.log(format!("ONEBIT_PINS_DEPTH={depth}"));
    sandbox.set_env("ONEBIT_PINS_DEPTH", depth);
    let (app, mut remote) = (sandbox.repo("app"), Remote::new(&sandbox, trial));
    let follows: Vec<&str> = (0..trial.rng.u32(1..=2)).map(|_| trial.choose(&FOLLOWS)).collect();
    (0..follows.len()).for_each(|number| app.add_submodule(&format!("p{number}"), &remote.repo));
    app.replace(".gitmodules", "\tbranch = main\n", "");
    move_pins(trial, &app, &remote, &follows);
    for command in ["status", "audit"] {
        trial.log(format!("onebit-pins {command}, to warm the cache"));
        app.run(command);
    }

    for _ in 0..3 {
        (0..trial.rng.u32(1..=4)).for_each(|_| remote.change(trial));
        if !trial.one_in(3) {
            remote.collect(trial);
        }
        if trial.one_in(3) {
            move_pins(trial, &app, &remote, &follows);
        }
        let commit = remote.any_commit(trial);
        let name = trial.choose(&[&BRANCHES[..], &TAGS].concat());
        let to =
            format!("bump p0 --dry-run --to {}", trial.choose(&[&commit, &commit[..10], name]));
        let mut commands = ["status", "check --base HEAD~", "audit", "bump --all --dry-run", &to];
        // Only the first meets a cache that knows nothing of the last changes.
        trial.rng.shuffle(&mut commands);
        commands.iter().for_each(|command| compare_caches(trial, &app, command));
    }
}

#[test]
fn a_warm_cache_gives_the_verdicts_of_an_empty_one() {
    trials(1, 6).for_each(|mut trial| play(&mut trial));
}

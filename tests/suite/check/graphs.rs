//! The classification of moves, held against git itself on random commit graphs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::support::{Sandbox, TestRepo};

const PINS: usize = 12;

#[derive(Clone, Debug)]
enum Kind {
    Edit,
    Merge(Index),
    /// Repeats an earlier commit's patch.
    Pick(Index),
    /// Takes an earlier commit's whole tree.
    Squash(Index),
}

/// How far back its first parent is, what it does, and its date, which follows no order.
fn commit() -> impl Strategy<Value = (usize, Kind, u32)> {
    let kind = prop_oneof![
        5 => Just(Kind::Edit),
        2 => any::<Index>().prop_map(Kind::Merge),
        5 => any::<Index>().prop_map(Kind::Pick),
        1 => any::<Index>().prop_map(Kind::Squash),
    ];
    (0..4_usize, kind, 0..60_000_u32)
}

/// Each commit's id. A patch adds one file, and a merge takes the files of both sides.
fn import(repo: &TestRepo, graph: &[(usize, Kind, u32)]) -> Vec<String> {
    let (mut stream, mut trees) = (String::new(), Vec::<BTreeSet<usize>>::new());
    let mut patches = Vec::new();
    for (number, (back, kind, date)) in graph.iter().enumerate() {
        let first = number.checked_sub(1).map(|last| last.saturating_sub(*back));
        let mut tree = first.map(|first| trees[first].clone()).unwrap_or_default();
        let mut second = None;
        match (kind, first) {
            (Kind::Merge(other), Some(first)) if other.index(number) != first => {
                tree.extend(&trees[*second.insert(other.index(number))]);
            }
            (Kind::Pick(patch), Some(_)) if !tree.contains(patch.get(&patches)) => {
                tree.insert(*patch.get(&patches));
            }
            (Kind::Squash(other), Some(_)) if *other.get(&trees) != tree => {
                tree.clone_from(other.get(&trees));
            }
            _ => {
                patches.push(number);
                tree.insert(number);
            }
        }
        let (mark, date) = (number + 1, 1_700_000_000 + date);
        write!(stream, "commit refs/heads/c{number:02}\nmark :{mark}\n").unwrap();
        write!(stream, "committer T <t@example.test> {date} +0000\ndata 2\n{number:02}\n").unwrap();
        for (word, parent) in [("from", first), ("merge", second)] {
            stream.extend(parent.map(|parent| format!("{word} :{}\n", parent + 1)));
        }
        stream += "deleteall\n";
        stream.extend(tree.iter().map(|it| format!("M 644 inline f{it}\ndata 3\n{it:02}\n\n")));
        trees.push(tree);
    }
    repo.write("stream", stream);
    let mut git = repo.sandbox.command("git", &repo.folder);
    git.arg("fast-import").stdin(std::fs::File::open(repo.folder.join("stream")).unwrap());
    repo.sandbox.finished(git.output().unwrap()).exits(0);
    let ids = repo.git("for-each-ref --format=%(objectname)");
    // `rev-list` orders its walk by date, and can err on skewed dates unless it has generations.
    repo.git("commit-graph write --reachable");
    repo.git(&format!("branch main c{:02}", graph.len() - 1));
    ids.lines().map(String::from).collect()
}

fn ids(list: &Value) -> BTreeSet<String> {
    list.as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap().to_owned()).collect()
}

fn assert_agrees_with_git(repo: &TestRepo, step: &Value) {
    let [from, to, direction] = ["from", "to", "direction"].map(|key| step[key].as_str().unwrap());
    let git = |line: String| repo.git(&line).lines().map(String::from).collect::<BTreeSet<_>>();
    let history = |tip: &str| git(format!("rev-list {tip}"));
    let (old, new) = (history(from), history(to));
    let (gained, lost) = (&new - &old, &old - &new);
    assert_eq!(ids(&step["gained"]), gained, "{step}");
    let (carried, dropped) = (ids(&step["carried"]), ids(&step["lost"]));
    if gained.is_empty() || lost.is_empty() {
        assert_eq!((direction, dropped), (if lost.is_empty() { "ahead" } else { "behind" }, lost));
        return;
    }
    let trees = git(format!("log --format=%T {from}..{to}"));
    if trees.contains(&repo.git(&format!("rev-parse {from}^{{tree}}"))) {
        assert_eq!((direction, dropped.len()), ("same-tree", 0), "{step}");
        return;
    }
    let cherry = git(format!("cherry {to} {from}"));
    let marked = |mark| cherry.iter().filter_map(move |it| it.strip_prefix(mark)).map(String::from);
    let (twinned, alone): (BTreeSet<_>, BTreeSet<_>) =
        (marked("- ").collect(), marked("+ ").collect());
    if twinned.is_empty() && !alone.is_empty() {
        assert_eq!((direction, dropped), ("diverged", lost), "{step}");
        return;
    }
    // Git lets one new copy of a patch stand for many old ones, and we don't.
    assert_eq!(direction, "rewritten", "{step}");
    assert_eq!(carried.is_empty(), twinned.is_empty(), "{step}");
    assert!(carried.is_subset(&twinned) && alone.is_subset(&dropped), "{step}");
    assert!(twinned.is_subset(&(&carried | &dropped)) && dropped.is_subset(&lost), "{step}");
    let patch = |id: &String| repo.git(&format!("show --format= --raw {id}"));
    let carried_patches: BTreeSet<String> = carried.iter().map(patch).collect();
    assert!((&twinned - &carried).iter().all(|id| carried_patches.contains(&patch(id))), "{step}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: if crate::support::is_thorough() { 12 } else { 3 },
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn check_and_audit_classify_as_git_does(
        graph in prop::collection::vec(commit(), 12..32),
        ends in any::<[[Index; 2]; PINS]>(),
        depth in 1..16_u32,
    ) {
        let sandbox = Sandbox::new();
        sandbox.set_env("ONEBIT_PINS_DEPTH", &depth.to_string());
        let (lib, app) = (sandbox.remote("lib"), sandbox.repo("app"));
        let commits = import(&lib, &graph);
        (0..PINS).for_each(|pin| app.add_submodule(&format!("p{pin}"), &lib));
        for side in 0..2 {
            for (pin, ends) in ends.iter().enumerate() {
                app.link(&format!("p{pin}"), &commits[ends[side].index(commits.len())]);
            }
            app.commit("Move the pins");
        }
        let check = app.run("check --base HEAD~1 --json").json();
        let moves = check["moves"].as_array().unwrap();
        let moved = ends.iter().filter(|[from, to]| from.get(&commits) != to.get(&commits));
        prop_assert_eq!(moves.len(), moved.count(), "{}", check["rules"]);
        moves.iter().for_each(|step| assert_agrees_with_git(&lib, step));

        let directions = |report: &Value| -> BTreeMap<String, Value> {
            let moves = report["moves"].as_array().unwrap().iter();
            moves.map(|it| (it["pin"].to_string(), it["direction"].clone())).collect()
        };
        prop_assert_eq!(directions(&app.run("audit --json").json()), directions(&check));

        let on_main = lib.git("rev-list main");
        let reachable = check["rules"][1]["details"].to_string();
        for step in moves {
            let [pin, to] = ["pin", "to"].map(|key| step[key].as_str().unwrap());
            let is_refused = reachable.contains(&format!("\"{pin} {} is not on", &to[..12]));
            prop_assert_eq!(is_refused, !on_main.contains(to), "{}", reachable);
        }
    }
}

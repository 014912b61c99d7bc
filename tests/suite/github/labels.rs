//! A label approves what was there when it was added.

use crate::support::github::Small;

const ADD_AGAIN: &str = "remove it and add it again";

/// `main` has `a` and `b` at version 3. Returns their earlier commits, oldest first.
fn advanced() -> (Small, [[String; 2]; 2]) {
    let small = Small::new("");
    let earlier = ["a", "b"].map(|name| {
        let earlier = [small.upstream(name).head(), small.release(name)];
        let newest = small.release(name);
        small.push(|app| app.link(name, &newest));
        earlier
    });
    (small, earlier)
}

#[test]
fn a_rollback_label_covers_later_pushes_only_if_they_lose_no_more() {
    let (small, [a, b]) = advanced();
    small.propose("back", |app| app.link("a", &a[0]));
    small.github.label(1, "pin rollback");
    small.commit_on("back", "back", |app| app.write("notes.md", "text"));
    small.app.run("check --pr 1").exits(0);
    small.commit_on("back", "main", |app| app.link("a", &a[1]));
    small.app.run("check --pr 1").exits(0);
    small.commit_on("back", "back", |app| app.link("b", &b[1]));
    small.app.run("check --pr 1 --status pins").exits(1).says(ADD_AGAIN);
    small.github.relabel(1, "pin rollback");
    small.app.run("check --pr 1").exits(0);
}

#[test]
fn the_bots_own_label_covers_neither_a_persons_push_nor_what_the_base_gains() {
    let (small, [a, b]) = advanced();
    let roll_back =
        |name, to| small.app.run(&format!("bump {name} --pr --allow-rollback --to {to}"));
    roll_back("a", &a[1]).exits(0);
    small.app.run("check --pr 1 --status pins").exits(0);
    let newer = small.release("a");
    small.push(|app| app.link("a", &newer));
    small.app.run("recheck").exits(0);
    small.assert_status(1, "pins", "pending", "direction");

    roll_back("b", &b[1]).exits(0);
    let branch = small.github.pull(2).branches().head.clone();
    small.commit_on(&branch, &branch, |app| app.link("b", &b[0]));
    small.app.run("check --pr 2").exits(1).says(ADD_AGAIN);
    small.github.edit(2, |pull| pull.labels.clear());
    roll_back("b", &b[1]).exits(0);
    small.app.run("check --pr 2").exits(1);
}

#[test]
fn a_policy_label_covers_the_values_and_the_gates_files_that_it_saw() {
    let small = Small::gated();
    let newer = small.release("a");
    small.propose("loosen", |app| {
        app.link("a", &newer);
        app.append("pins.toml", "timeout = \"5m\"\n");
    });
    small.github.label(1, "pin policy");
    small.commit_on("loosen", "loosen", |app| app.write("notes.md", "text"));
    small.app.run("check --pr 1 --no-require-gate").exits(0);
    small.commit_on("loosen", "loosen", |app| app.replace("pins.toml", "5m", "9m"));
    small.app.run("check --pr 1").exits(1).says(ADD_AGAIN);
    small.github.relabel(1, "pin policy");
    small.github.label(1, "hw-gate");
    assert!(small.plans_a_run(1));
    small.commit_on("loosen", "loosen", |app| app.write("t.sh", "exit 0\n"));
    assert!(!small.plans_a_run(1));
    small.assert_status(1, "hw-gate", "pending", ADD_AGAIN);
}

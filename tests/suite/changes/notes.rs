//! What the notes have beside the moves, and what they leave out.

use serde_json::{Value, json};

use crate::support::{Forked, Sandbox, Single, Solo, TestRepo};

/// `app` is released as v1.0, with `lib` at https://github.com/acme/lib.
fn released() -> (TestRepo, TestRepo) {
    let Single { app, lib, .. } = Single::new();
    app.replace(".gitmodules", "example.test/org", "github.com/acme");
    let hosted = lib.forked_as("acme/lib");
    app.commit("Move to GitHub");
    app.git("tag --annotate --message Release v1.0");
    (app, hosted)
}

fn empty_commit(repo: &TestRepo, author: &str, message: &str) {
    repo.git(&format!(
        "commit --quiet --allow-empty --author '{author} <a@b.test>' -m '{message}'"
    ));
}

fn merge_pull_request(repo: &TestRepo, number: u32, title: &str, subject: &str) {
    repo.git(&format!("switch --quiet --create topic-{number}"));
    repo.change(subject);
    repo.git("switch --quiet main");
    let message = format!("Merge pull request #{number} from someone/topic\n\n{title}");
    repo.git(&format!("merge --quiet --no-ff -m '{message}' topic-{number}"));
}

fn values(list: &Value, key: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

#[test]
fn upstreams_commits_have_their_authors_and_pull_requests_and_stay_text() {
    let (app, lib) = released();
    lib.git("tag v2.15.0");
    empty_commit(&lib, "Ada Otter", "Go faster (#41)");
    empty_commit(&lib, "vole@corp.example.org", "<img src=x> @everyone fixes #7 !8 me@example.org");
    merge_pull_request(&lib, 42, "Add a flag", "Parse the flag");
    lib.git("tag v3.0.0");
    app.run("bump lib").exits(0);

    let notes = app.run("changes").exits(0).says("from v1.0 to").says("v2.15.0 → v3.0.0");
    let notes = notes
        .says("Go faster ([#41](https://github.com/acme/lib/pull/41)), by Ada Otter")
        .says("Parse the flag ([#42](https://github.com/acme/lib/pull/42))");
    ["Merge pull", "<img", "@everyone", "#7", "!8", "example.org", "b.test", "Bump"]
        .into_iter()
        .fold(notes, |notes, words| notes.never_says(words));
    let document = app.run("changes --public --json").exits(0).never_says("example.org").json();
    let pulls = values(&document["pins"][0]["commits"], "pull_request");
    assert_eq!(values(&json!(pulls), "number"), [json!(42), json!(null), json!(41)]);
    assert_eq!(document["all_pins"][0]["version"], "v3.0.0");
}

#[test]
fn a_forks_numbers_are_upstreams_unless_the_fork_merged_the_pull_request() {
    let forked = Forked::new("");
    forked.app.git("tag v1.0");
    merge_pull_request(&forked.upstream, 900, "Theirs", "Upstream work");
    forked.fork.change("A cherry-pick (#901)");
    merge_pull_request(&forked.fork, 5, "Ours", "Our work");
    forked.app.run("bump lib").exits(0);
    let notes = forked.app.run("changes").exits(0);
    notes
        .says("Upstream work ([#900](https://example.test/up/lib/issues/900))")
        .says("A cherry-pick ([#901](https://example.test/up/lib/issues/901))")
        .says("Our work ([#5](https://example.test/ours/lib/issues/5))");
}

#[test]
fn the_projects_own_commits_are_those_of_its_first_parents_that_are_no_bumps() {
    let (app, lib) = released();
    app.write("VERSION", lib.head());
    app.write(
        "pins.toml",
        format!("[pins.tool]\nurl = '{}'\nfile = {{ path = 'VERSION' }}", lib.url),
    );
    app.commit("Pin a tool");
    app.change("Bump the version to 1.1");
    lib.change("one");
    app.run("bump lib tool").exits(0);
    app.link("lib", &lib.change("two"));
    app.git("commit --quiet -m 'Newer lib'");
    app.write("VERSION", lib.head());
    app.commit("Newer tool");
    app.link("lib", &lib.change("three"));
    app.change("Port to the new interface");
    merge_pull_request(&app, 12, "Add otters", "Work in progress");

    let document = app.run("changes --json").exits(0).json();
    assert_eq!(
        values(&document["own_commits"], "subject"),
        ["Add otters", "Port to the new interface", "Bump the version to 1.1", "Pin a tool"]
    );
}

#[test]
fn the_previous_release_is_the_nearest_in_the_history_and_a_first_one_has_none() {
    let Single { app, .. } = Single::new();
    app.run("changes").exits(0).says("first release").says("start").says("| lib |");
    assert_eq!(app.run("changes --json").json()["from"], Value::Null);
    for tag in ["v3.0", "v1.1", "nightly", "v1.2-rc1", "lib-4.0"] {
        app.change(tag);
        app.git(&format!("tag {tag}"));
    }
    app.git("switch --quiet --create side");
    app.change("Elsewhere");
    app.git("tag v9.0");
    app.git("switch --quiet main");
    app.change("New");
    assert_eq!(app.run("changes --json").exits(0).json()["previous_release"], "v1.1");

    app.git(&format!("clone --quiet --depth 1 file://{} ../shallow", app.folder.display()));
    app.beside("shallow").run("changes").exits(2).says("fetch-depth");
}

#[test]
fn long_lists_are_cut_and_the_rest_is_counted() {
    let (app, lib) = released();
    lib.grow(100, &[]);
    app.run("bump lib").exits(0);
    let notes = app.run("changes").exits(0).says("and 75 more commits");
    assert_eq!(notes.stdout.matches(", by ").count(), 25);
    let listed = |options: &str| {
        let pin = app.run(&format!("changes --json {options}")).exits(0).json()["pins"][0].take();
        json!([pin["commits"].as_array().unwrap().len(), pin["more_commits"], pin["gained"]])
    };
    assert_eq!(listed("--public"), json!([80, 20, 100]));
    assert_eq!(listed(""), json!([100, 0, 100]));
}

#[test]
fn the_notes_of_150_moved_pins_fit_a_release_and_name_each() {
    let sandbox = Sandbox::new();
    let app = sandbox.repo("app");
    let model = sandbox.remote("an-organisation/a-model-with-a-long-name-8B-Instruct-GGUF");
    let old = model.change("first");
    let new = model.grow(30, &[]).pop().unwrap();
    let names = Vec::from_iter((0..150).map(|number| format!("a-long-model-name-{number:03}")));
    let url = model.url.replace("example.test", "huggingface.co");
    let table = |name| format!("[pins.{name}]\nurl = '{url}'\nfile = {{ path = '{name}' }}\n");
    app.write("pins.toml", String::from_iter(names.iter().map(table)));
    for commit in [old, new] {
        names.iter().for_each(|name| app.write(name, &commit));
        app.commit("Pin the models");
    }
    let notes = app.run("changes HEAD~").exits(0).stdout;
    assert!(notes.len() <= 65_000, "{}", notes.len());
    assert!(names.iter().all(|name| notes.contains(&format!("| {name} |"))), "{notes}");
}

#[test]
fn fixed_advisories_are_listed_only_with_their_table() {
    let solo = Solo::new();
    let fix = solo.lib.change("Check the length");
    for (id, end) in [("CVE-1", vec![json!({ "fixed": fix })]), ("CVE-2", Vec::new())] {
        let events = [vec![json!({ "introduced": "0" })], end].concat();
        let range = json!({ "type": "GIT", "repo": solo.lib.url, "events": events });
        let record =
            json!({ "id": id, "summary": "Overflow", "affected": [{ "ranges": [range] }] });
        solo.app.write(&format!("records/{id}.json"), record.to_string());
    }
    solo.app.git("tag v1.0");
    solo.commit_pin(&fix);
    solo.app.run("changes").exits(0).never_says("CVE");
    solo.configure("[advisories]\nsource = 'records'");
    solo.app.run("changes").exits(0).says("CVE-1 in lib: Overflow").never_says("CVE-2");
    solo.configure("private = false\n[advisories]\nsource = 'missing-records'");
    solo.app.run("changes").exits(2).says("missing-records");
}

#[test]
fn holds_and_hardware_are_listed_and_nothing_private_is() {
    let (app, _) = released();
    let (secret, former) = (app.sandbox.remote("acme/wombat"), app.sandbox.remote("acme/numbat"));
    secret.change("first");
    former.change("first");
    app.add_submodule("vendor/kernels", &secret);
    app.add_submodule("old", &former);
    let policy = "[pins.lib]\n[pins.turbo]\npath = 'vendor/kernels'\nprivate = true\n";
    app.write("pins.toml", format!("{policy}[pins.old]\nprivate = true\n"));
    app.commit("Add two dependencies");
    app.change("Call Numbat");
    app.git("rm --quiet --force old");
    let mut gate = String::new();
    for (build, is_private) in [("open", false), ("closed", true)] {
        gate += &format!("[gate.builds.{build}]\nsteps = [['true']]\nprivate = {is_private}\n");
    }
    for (check, build, device) in
        [("smoke", "open", "gfx1151"), ("turbo-only", "open", "npu9"), ("more", "closed", "npu9")]
    {
        gate += &format!(
            "[gate.checks.{check}]\nkind = 'script'\nrun = ['true']\nbuilds = ['{build}']\n\
             prove_device = false\nmatrix = {{ device = ['{device}'] }}\n"
        );
    }
    app.write("pins.toml", format!("{policy}{gate}"));
    app.commit("Tidy up");
    secret.change("second");
    app.run("bump turbo").exits(0);
    app.change("Link libwombat");
    app.change("Speak French");
    app.run("hold turbo --why 'It crashes'").exits(0);
    app.run("hold lib --why 'Too slow, see #4'").exits(0);
    app.commit("Hold them");
    app.run("changes").exits(0).says("**lib**: Too slow, see # 4").never_says("Tested on");

    app.run("hold lib --why 'Waiting for Turbo'").exits(0);
    app.commit("Hold lib");
    app.run("gate run").exits(0);
    for form in ["", "--json"] {
        let notes = app.run(&format!("changes --public {form}")).exits(0);
        let said = notes.says("Speak French").says("gfx1151").stdout.to_lowercase();
        for word in ["turbo", "wombat", "numbat", "kernels", "crashes", "npu9", "dependencies"] {
            assert!(!said.contains(word), "{word} in {said}");
        }
    }
}

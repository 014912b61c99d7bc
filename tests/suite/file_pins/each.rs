//! `each`: a pin for every entry of a JSON list.

use serde_json::{Value, json};

use super::models::{point, sha256};
use crate::support::{Sandbox, TestRepo, trials};

const NAMES: [&str; 3] = ["acme/m-1.5B", "acme/t~1", "zoo/m"];
const IN_OBJECT: &str = "json = '/pins', url = 'https://huggingface.co/{key}'";
const IN_ARRAY: &str = "json = '/pins', url = 'https://huggingface.co/{repo}'";

/// Three models, of which the app lists the first two.
struct Shelf {
    app: TestRepo,
    models: [TestRepo; 3],
    is_array: bool,
}

impl Shelf {
    fn new(list: &str, more: &str) -> Shelf {
        let sandbox = Sandbox::new();
        let models = NAMES.map(|name| sandbox.remote(name));
        let shelf = Shelf { app: sandbox.repo("app"), models, is_array: list == IN_ARRAY };
        for at in 0..3 {
            shelf.models[at].write("config.json", "{}");
            shelf.upload(at, "first");
        }
        let pointers = "revision = '/commit', files = '/files', watch = '/paths', date = '/pinned'";
        let table = format!("[pins.models]\neach = {{ path = 'pins.json', {list}, {pointers} }}");
        shelf.app.write("pins.toml", format!("{table}\n{more}\n"));
        shelf.stage(&[shelf.entry(0), shelf.entry(1)]);
        shelf.app.commit("Start");
        shelf.app.git("switch --quiet --create topic");
        shelf
    }

    fn upload(&self, at: usize, weights: &str) -> String {
        point(&self.models[at], "q/m.gguf", weights);
        self.models[at].commit(weights)
    }

    /// What git itself says of the model's tip.
    fn entry(&self, at: usize) -> Value {
        let model = &self.models[at];
        let file = |path: &str| {
            let text = model.read(path);
            let field = |name| text.lines().find_map(|line| line.strip_prefix(name));
            match field("oid sha256:").zip(field("size ")) {
                Some((oid, size)) => {
                    json!({"oid": oid, "size": size.parse::<u64>().unwrap(), "lfs": true})
                }
                None => {
                    json!({"oid": model.git(&format!("rev-parse HEAD:{path}")), "size": text.len(), "lfs": false})
                }
            }
        };
        let files = json!({"q/m.gguf": file("q/m.gguf"), "config.json": file("config.json")});
        json!({"repo": NAMES[at], "commit": model.head(), "files": files})
    }

    fn text(&self, entries: &[Value]) -> String {
        let keyed =
            entries.iter().map(|it| (it["repo"].as_str().unwrap_or("x").to_owned(), it.clone()));
        let list = if self.is_array { json!(entries) } else { Value::Object(keyed.collect()) };
        let text = serde_json::to_string_pretty(&json!({"pins": list})).unwrap();
        format!("\u{feff}{}", text.replace('\n', "\r\n").replace("  ", "\t"))
    }

    fn stage(&self, entries: &[Value]) {
        self.app.write("pins.json", self.text(entries));
        self.app.git("add --all");
    }
}

#[test]
fn each_entry_is_a_pin_with_a_commit_of_its_own() {
    for list in [IN_OBJECT, IN_ARRAY] {
        let shelf = Shelf::new(list, "");
        let app = &shelf.app;
        shelf.upload(0, "second");
        point(&shelf.models[1], "new.gguf", "new");
        shelf.upload(1, "another");
        app.run("status models").exits(0).says(NAMES[0]).says(NAMES[1]);
        app.run(&format!("status {}", NAMES[0])).exits(0).never_says(NAMES[1]);
        app.run("bump --all").exits(0).says("models: left out");
        app.run("impact models").exits(0);
        app.run("init --add").never_says("acme");

        app.run("bump models").exits(0).says("added new.gguf (not listed)");
        assert_eq!(app.read("pins.json"), shelf.text(&[shelf.entry(0), shelf.entry(1)]));
        assert_eq!(app.git("rev-list --count main.."), "2");
        app.run("review").exits(0).says("Listed files that changed").says(&sha256("another"));
    }
}

#[test]
fn entries_come_and_go_and_shift_with_no_change_of_policy() {
    for list in [IN_OBJECT, IN_ARRAY] {
        let shelf = Shelf::new(list, "manual = false");
        let app = &shelf.app;
        let first = shelf.entry(0);
        shelf.upload(0, "second");
        app.run("bump --all").exits(0);
        shelf.stage(&[first, shelf.entry(1)]);
        app.commit("Go back");
        shelf.stage(&[shelf.entry(2), shelf.entry(1)]);
        app.commit("Swap a model");
        let check = app.run("check").exits(0).rule("policy", "pass").rule("digests", "pass");
        check.says("zoo/m is added").says("m-1.5B is removed").never_says(NAMES[1]);
        let changes = app.run("changes main HEAD --json").exits(0).json();
        let summaries = changes["pins"].as_array().unwrap().iter().map(|it| it["summary"].clone());
        assert_eq!(Vec::from_iter(summaries), ["added", "removed"]);
        app.run("audit main..HEAD").exits(1).says(NAMES[0]);
    }
}

#[test]
fn an_untrue_file_fails_only_the_entry_that_is_edited() {
    let shelf = Shelf::new(IN_OBJECT, "");
    let app = &shelf.app;
    let untrue = |at: usize, key: &str, value: Value| {
        let mut entry = shelf.entry(at);
        entry["files"]["q/m.gguf"][key] = value;
        entry
    };
    shelf.stage(&[shelf.entry(0), shelf.entry(1), untrue(2, "size", json!(6))]);
    app.run("check").exits(1).rule("digests", "fail").says("the size of q/m.gguf is 5");
    let stale = untrue(0, "oid", json!(sha256("other")));
    shelf.stage(&[stale.clone(), shelf.entry(1)]);
    app.run("check").exits(1).rule("digests", "fail");
    app.commit("Spoil a digest");

    shelf.stage(&[stale, shelf.entry(1), shelf.entry(2)]);
    app.run("check --base HEAD").exits(0);
    app.commit("Add a model");
    app.run("status").exits(0).says("the digest of q/m.gguf");
    app.run("bump models").exits(0).says("the digest of q/m.gguf");
    assert_eq!(app.read("pins.json"), shelf.text(&[0, 1, 2].map(|at| shelf.entry(at))));
}

#[test]
fn a_malformed_entry_or_a_vanished_file_stops_no_other() {
    let shelf = Shelf::new(IN_ARRAY, "");
    let app = &shelf.app;
    let broken = [json!({"commit": "x"}), json!({"repo": "zoo/m"}), json!({"repo": "zoo/../up"})];
    shelf.stage(&[&broken[..], &[shelf.entry(0), shelf.entry(1)]].concat());
    app.commit("Break entries");
    shelf.models[0].git("rm --quiet q/m.gguf");
    shelf.models[0].commit("Withdraw");
    let tip = shelf.upload(1, "second");
    app.run("status").exits(1).says("models[0]").says("no commit or tag").says("zoo/../up");
    app.run("bump models").exits(1).says("q/m.gguf is listed").says("models[0]");
    assert!(app.read("pins.json").contains(&tip));
    assert!(!app.read("pins.json").contains(&shelf.models[0].head()));
}

#[test]
fn one_entry_is_held_and_another_is_watched_and_dated() {
    let shelf = Shelf::new(IN_OBJECT, "");
    let app = &shelf.app;
    let mut watched = shelf.entry(1);
    watched["paths"] = json!(["docs"]);
    watched["pinned"] = json!("1999-01-01");
    shelf.stage(&[shelf.entry(0), watched]);
    app.run(&format!("hold {} --why slow", NAMES[0])).exits(0);
    app.commit("Hold one");
    app.run("check").exits(0).rule("policy", "pass");
    app.run(&format!("repoint {} --url https://example.test/x --to main", NAMES[1]))
        .says("an entry of");

    let before = app.head();
    shelf.upload(0, "second");
    shelf.upload(1, "second");
    app.run("bump models").exits(0).says("slow");
    assert_eq!(app.head(), before);
    shelf.models[1].write("docs/card.md", "new");
    let tip = shelf.models[1].commit("Describe");
    app.run("bump models").exits(0);
    assert!(app.read("pins.json").contains(&tip) && !app.read("pins.json").contains("1999"));

    app.run("unhold models").exits(0);
    app.commit("Let go");
    app.run("check --base HEAD~").exits(1).says("is lifted");
}

#[test]
fn the_gate_groups_and_companions_take_the_tables_name() {
    let more = "[groups.all]\npins = ['models']\n\
                [[companions]]\npath = 'used.json'\npin = 'models'\njson = '/{key}'\nwritten_by = 'bump'\n\
                [gate]\npins = ['models']\n[gate.checks.load]\nkind = 'script'\nrun = ['true']\npins = ['models']";
    let shelf = Shelf::new(IN_OBJECT, more);
    let app = &shelf.app;
    let used = || json!({NAMES[0]: shelf.models[0].head(), NAMES[1]: shelf.models[1].head()});
    app.write("used.json", used().to_string());
    let start = app.commit("List them again");
    shelf.upload(0, "second");
    shelf.upload(1, "second");
    app.run("bump all").exits(0);
    assert_eq!(app.git("rev-parse HEAD~"), start);
    assert_eq!(app.read("used.json"), used().to_string());
    app.run("check").exits(2).rule("companions", "pass");
    app.run("gate run").exits(0);
    app.run("check").exits(0).rule("gate", "pass");

    app.replace("pins.toml", "[gate]\npins = ['models']", "[gate]\npins = ['models', 'modles']");
    app.run("status").exits(2).says("`modles`");
}

/// Files go into LFS and out of it, and the list is shuffled. Git is the oracle.
#[test]
fn after_any_bump_the_list_is_what_git_says() {
    for mut trial in trials(2, 20) {
        let shelf = Shelf::new(trial.choose(&[IN_OBJECT, IN_ARRAY]), "");
        let mut order = [0, 1, 2];
        for _ in 0..4 {
            trial.rng.shuffle(&mut order);
            shelf.stage(&order.map(|at| shelf.entry(at)));
            shelf.app.git("commit --quiet --allow-empty --message Shuffle");
            for model in &shelf.models {
                let path = trial.choose(&["q/m.gguf", "config.json", "README.md"]);
                let is_in_lfs = trial.one_in(2);
                let content = "x".repeat(trial.log(format!("{path} changes, in LFS: {is_in_lfs}")));
                if is_in_lfs {
                    point(model, path, &content)
                } else {
                    model.write(path, &content)
                }
                model.commit("Change");
            }
            shelf.app.run("bump models").exits(0);
            assert_eq!(shelf.app.read("pins.json"), shelf.text(&order.map(|at| shelf.entry(at))));
            shelf.app.run("check").exits(0).rule("digests", "pass");
        }
    }
}

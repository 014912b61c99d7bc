//! The exit code and the `--json` keys of each command. Releases have recorded these steps by
//! their words, so add steps and tests, and change none.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Facts, assert_nothing_lost, is_recording, use_release_if_recording};
use crate::support::github::Hosted;
use crate::support::{Forked, Private, Sandbox, Single, Solo, TestRepo, World};

/// Adds `path:type` for each value. A null is its path alone, since it promises only the key.
fn describe(path: &str, value: &Value, words: &mut BTreeSet<String>) {
    let kind = match value {
        Value::Null => "",
        Value::Bool(_) => ":bool",
        Value::Number(_) => ":number",
        Value::String(_) => ":string",
        Value::Array(items) => {
            items.iter().for_each(|item| describe(&format!("{path}[]"), item, words));
            ":array"
        }
        Value::Object(fields) => {
            for (key, value) in fields {
                describe(&format!("{path}.{}", key.replace(' ', "%20")), value, words);
            }
            ":object"
        }
    };
    // A recording leaves out what its other words imply.
    if !is_recording() {
        words.extend([path.to_owned(), format!("{path}{kind}")]);
    } else if !is_filled(value) {
        words.insert(format!("{path}{kind}"));
    }
}

fn is_filled(value: &Value) -> bool {
    value.as_array().is_some_and(|it| !it.is_empty())
        || value.as_object().is_some_and(|it| !it.is_empty())
}

struct Transcript {
    repo: TestRepo,
    facts: Facts,
}

impl Transcript {
    fn of(repo: &TestRepo) -> Transcript {
        use_release_if_recording(&repo.sandbox);
        Transcript { repo: repo.clone(), facts: Facts::new() }
    }

    fn run(&mut self, situation: &str, lines: &[&str]) {
        for line in lines {
            let run = self.repo.run(&format!("{line} --json"));
            let mut words = BTreeSet::from([format!("exit={}", run.code.unwrap())]);
            if let Ok(document) = serde_json::from_str(&run.stdout) {
                describe("", &document, &mut words);
            }
            let heading = format!("{situation}: {line}");
            assert!(self.facts.insert(heading, words).is_none(), "`{line}` is there twice");
        }
    }

    #[track_caller]
    fn assert_nothing_lost(self, name: &str) {
        assert_nothing_lost(&format!("json/{name}.txt"), &self.facts);
    }
}

#[test]
fn setting_up_keeps_its_exit_codes_and_keys() {
    let Single { sandbox, app, .. } = Single::new();
    let mut it = Transcript::of(&app);
    it.run("no pins.toml", &["headers check", "gate plan", "registry build", "init"]);
    it.run("a pins.toml", &["init", "init --workflows", "man ../pages", "completions bash"]);
    app.append("pins.toml", "\n[headers]\ntext = 'Copyright Us'\nexempt = ['*.txt', '.git*']\n");
    app.write("main.c", "int main;\n");
    it.run("no headers", &["headers check", "headers fix"]);
    it.run("headers", &["headers check"]);
    app.write("pins.toml", "[pins.lib]\npth = 'lib'\n");
    it.run("a misspelt key", &["status"]);
    it.repo = app.beside("");
    it.run("no repository", &["status", "status --no-such-flag", "no-such-command"]);
    sandbox.repo("full").write("file", "");
    it.run("a folder in use", &["demo full"]);
    it.assert_nothing_lost("setup");
}

#[test]
fn the_demo_and_the_schema_keep_their_exit_codes_and_keys() {
    let sandbox = Sandbox::new();
    // Without cmake, the demo is the same on every machine.
    sandbox.keep_only_on_path(&["git", "sh"]);
    let mut it = Transcript::of(&sandbox.repo("app"));
    it.run("no cmake", &["demo ../play", "schema"]);
    // The rest of the schema is laid out by a library.
    let schema = it.facts.get_mut("no cmake: schema").unwrap();
    schema.retain(|word| word.starts_with("exit") || word.starts_with(".type"));
    it.assert_nothing_lost("demo");
}

#[test]
fn bumping_a_pair_keeps_its_exit_codes_and_keys() {
    let world = World::new();
    let (engine, mut it) = (&world.engine, Transcript::of(&world.engine));
    it.run("up to date", &["status", "bump hrx", "bump no-such-pin", "checkout"]);
    world.move_upstream();
    engine.git("switch --quiet --create topic");
    it.run("behind", &["status", "bump hrx --dry-run", "bump llama", "hold llama --why broken"]);
    it.run("held", &["status", "bump hrx", "unhold llama"]);
    engine.commit("Let it move");
    it.run("free", &["bump --all"]);
    it.run("bumped", &["check", "review", "check --require-gate", "audit", "gate plan"]);
    it.run("bumped", &["registry diff main", "cache", "cache prune", "cache prune --all"]);
    it.run("an empty cache", &["status --offline", "bump hrx --offline", "check --offline"]);
    it.assert_nothing_lost("bump");
}

#[test]
fn checking_keeps_its_exit_codes_and_keys() {
    let solo = Solo::new();
    let (app, mut it) = (&solo.app, Transcript::of(&solo.app));
    it.run("the newest commit", &["check", "check --base no-such-branch", "checkout"]);
    app.git("switch --quiet --create topic");
    it.run("going back", &["bump lib --to main", "bump lib --to no-such-branch"]);
    solo.lib.git(&format!("tag old {}", solo.abc[0]));
    it.run("going back", &["bump lib --to old", "bump lib --to old --allow-rollback"]);
    it.run("gone back", &["check", "check --allow-rollback", "review", "audit"]);
    app.write("lib/A.txt", "edited");
    app.link("lib", &solo.side_commit("side", "old~"));
    it.run("an edited checkout", &["checkout", "status", "check"]);
    app.link("lib", &"1".repeat(40));
    app.git("commit --quiet --message 'Pin nothing'");
    it.run("a missing commit", &["check", "review", "audit", "status"]);
    std::fs::remove_dir_all(&solo.lib.folder).unwrap();
    it.run("a missing remote", &["status", "bump lib"]);
    it.assert_nothing_lost("check");
}

#[test]
fn the_registry_keeps_its_exit_codes_and_keys() {
    let world = World::new();
    let mut it = Transcript::of(&world.engine);
    let checks = ["registry build --check", "registry check-pins", "registry check-gaps"];
    it.run("current", &checks);
    it.run("current", &["registry explain Qwen3ForCausalLM", "registry explain NoSuchModel"]);
    it.run("current", &["registry --check", "registry --check-pins", "registry --check-gaps"]);
    world.move_upstream();
    world.engine.link(World::LLAMA, &world.llama.head());
    it.run("stale", &checks);
    it.run("stale", &["registry build", "registry diff HEAD", "registry diff no-such-commit"]);
    world.engine.replace("registry/significant.json", "OtterForCausalLM", "Qwen3ForCausalLM");
    world.engine.git("add --all");
    it.run("a gap has a row", &["registry check-gaps"]);
    world.engine.write(World::REGISTRY, "{");
    world.engine.git("add --all");
    it.run("damaged", &checks);
    it.assert_nothing_lost("registry");
}

#[test]
fn forks_keep_their_exit_codes_and_keys() {
    let forked = Forked::new("");
    let mut it = Transcript::of(&forked.app);
    it.run("in step", &["fork sync lib", "fork sync no-such-pin"]);
    forked.fork.set_line("core.c", 1, "ours");
    forked.pin_fork();
    forked.upstream.set_line("core.c", 30, "theirs");
    it.run("behind", &["status", "fork sync lib --dry-run", "fork sync lib", "bump lib"]);
    forked.upstream.set_line("core.c", 20, "more of theirs");
    it.run("behind again", &["bump lib"]);
    forked.upstream.set_line("core.c", 1, "not ours");
    it.run("a conflict", &["fork sync lib", "bump lib"]);
    forked.fork.forked_as("new/lib");
    let repoint = |name| format!("repoint lib --url https://example.test/{name}/lib.git --to main");
    it.run("moving", &[&repoint("none"), &repoint("up"), &repoint("new")]);
    it.assert_nothing_lost("fork");
}

#[test]
fn a_private_tree_keeps_its_exit_codes_and_keys() {
    let world = World::new();
    let private = Private::new(&world);
    world.pin_gpu_kernels(&private.origin, "");
    world.move_upstream();
    let mut it = Transcript::of(&world.engine);
    it.run("behind", &["status --private ../gpu-kernels", "bump hrx --private ../gpu-kernels"]);
    private.publish();
    it.run("published", &["bump gpu-kernels", "check --base HEAD~"]);
    it.assert_nothing_lost("private");
}

#[test]
fn the_gate_keeps_its_exit_codes_and_keys() {
    let Single { sandbox, app, lib } = Single::new();
    app.write(
        "pins.toml",
        "[pins.lib]\n[gate]\npins = ['lib']\n[gate.builds.public]\nsteps = [['true']]\n\
         [gate.checks.a]\nkind = 'script'\n\
         run = ['sh', '-c', 'test ! -e $HOME/unplugged || exit 77; ! grep -s . lib/bad']\n",
    );
    app.commit("Add a gate");
    app.git("switch --quiet --create topic");
    let mut it = Transcript::of(&app);
    let verdicts = ["gate run", "gate status", "gate report", "check --require-gate"];
    it.run("untested", &["gate plan", "gate status", "gate report"]);
    it.run("passing", &verdicts);
    it.run("passing", &["gate run --record", "gate bisect"]);
    lib.grow(4, &[(3, "bad", "wrong")]);
    app.run("bump lib").exits(0);
    std::fs::write(sandbox.path("unplugged"), "").unwrap();
    it.run("incomplete", &verdicts);
    it.run("incomplete", &["gate bisect"]);
    std::fs::remove_file(sandbox.path("unplugged")).unwrap();
    it.run("failing", &verdicts);
    it.run("failing", &["review", "gate report --baseline main", "gate bisect --bump"]);
    it.assert_nothing_lost("gate");
}

#[test]
fn pull_requests_keep_their_exit_codes_and_keys() {
    let hosted = Hosted::new().with_quick_gate();
    let mut it = Transcript::of(&hosted.engine);
    hosted.move_upstream();
    it.run("behind", &["bump hrx --pr"]);
    it.run("proposed", &["bump hrx --pr", "check --pr 1 --status pins", "check --pr 9"]);
    it.run("proposed", &["review --pr 1 --require-gate", "gate plan --pr 1 --publish"]);
    hosted.engine.run("bump hrx").exits(0);
    hosted.engine.run("gate run").exits(0);
    it.run("tested", &["gate report --publish --pr 1"]);
    it.assert_nothing_lost("github");
}

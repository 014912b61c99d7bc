//! What a release wrote: `pins.toml`, the registry, `checked.json` and a receipt. The repositories
//! are kept as `git fast-export` streams, so that they come back with the same ids.

use std::path::Path;

use serde_json::Value;

use super::{is_recording, record, recorded, use_release_if_recording};
use crate::support::{Sandbox, TestRepo};

const POLICY: &str = r#"
[[registry.backends]]
name = "hrx"
pin = "llama"
source = "llama.cpp (hrx)"

[gate]
pins = ["llama"]
models."old.gguf".arch = "qwen3"

[gate.builds.public]
steps = [["true"]]

[gate.checks.e2e]
kind = "script"
run = ["sh", "-c", "echo '  said: Paris'", "{models}/{model}", "{device}"]
matrix = { model = ["old.gguf"], device = ["hrx"] }
"#;
const RECEIPTS: &str = ".git/onebit-pins/gate/receipts";
const CHECKED: &str = "registry/checked.json";

fn empty_repositories() -> (TestRepo, TestRepo) {
    let sandbox = Sandbox::new();
    let models = sandbox.repo("models");
    for name in ["old.gguf", "new.gguf"] {
        models.write(name, name);
    }
    sandbox.set_env("ONEBIT_PINS_MODELS", "../models");
    (sandbox.repo("app"), sandbox.remote("llama"))
}

fn record_what_the_release_writes() {
    let (app, llama) = empty_repositories();
    use_release_if_recording(&app.sandbox);
    llama.lay("llama.cpp");
    llama.commit("Start");
    app.add_submodule("llama", &llama);
    app.run("init").exits(0);
    app.append("pins.toml", POLICY);
    app.git("add --all");
    app.run("registry build").exits(0);
    app.run("hold llama --why 'waiting for a fix'").exits(0);
    app.commit("Start");
    let run = app.run("gate run --record --json").exits(0).json();
    app.commit("Record the run");
    let key = run["receipt"]["key"].as_str().unwrap();
    record("stored/receipt.json", &app.read(&format!("{RECEIPTS}/{key}.json")));
    for (name, repo) in [("app", &app), ("llama", &llama)] {
        let stream = repo.shell("git fast-export main").exits(0).stdout;
        record(&format!("stored/{name}.fast-export"), &stream);
    }
}

/// `today` may have more keys than `stored`.
#[track_caller]
pub fn assert_whole(path: &str, stored: &Value, today: &Value) {
    match stored {
        Value::Object(fields) => {
            for (key, value) in fields {
                assert_whole(&format!("{path}.{key}"), value, &today[key]);
            }
        }
        Value::Array(items) => {
            assert_eq!(today.as_array().map(Vec::len), Some(items.len()), "{path}");
            for (index, item) in items.iter().enumerate() {
                assert_whole(&format!("{path}[{index}]"), item, &today[index]);
            }
        }
        _ => assert_eq!(today, stored, "{path}"),
    }
}

fn assert_opens(folder: &Path) {
    let (app, llama) = empty_repositories();
    for (name, repo) in [("app", &app), ("llama", &llama)] {
        repo.write(
            ".git/stream",
            std::fs::read(folder.join(format!("{name}.fast-export"))).unwrap(),
        );
        repo.shell("git fast-import --quiet <.git/stream && git reset --quiet --hard").exits(0);
    }
    for line in ["registry check-pins", "registry build --check", "registry diff HEAD"] {
        app.run(line).exits(0);
    }
    app.run("status").says("waiting for a fix");

    app.run("gate status").exits(2);
    let text = std::fs::read_to_string(folder.join("receipt.json")).unwrap();
    let receipt: Value = serde_json::from_str(&text).unwrap();
    app.write(&format!("{RECEIPTS}/{}.json", receipt["key"].as_str().unwrap()), text);
    // Its cell names a device, and was never seen to open one.
    app.run("gate status").exits(2).says("1 incomplete");
    app.replace("pins.toml", "matrix =", "prove_device = false\nmatrix =");
    app.write("../loosened.toml", app.read("pins.toml"));
    app.git("restore pins.toml");
    app.run("gate status --config ../loosened.toml").exits(0);
    let file = folder.join("receipt.json");
    let opened = app.run(&format!("gate report {} --format receipt", file.display()));
    assert_whole("receipt", &receipt, &opened.exits(0).json());

    let rows = || serde_json::from_str::<Value>(&app.read(CHECKED)).unwrap()["results"].clone();
    let stored = rows();
    app.replace("pins.toml", "old.gguf", "new.gguf");
    app.replace("pins.toml", "matrix =", "prove_device = false\nmatrix =");
    app.commit("Test another model");
    app.run("gate run --record").exits(0);
    let today = rows().as_array().unwrap().clone();
    assert!(today.len() == 2 && today.contains(&stored[0]), "{today:?}");
}

#[test]
fn the_files_of_a_release_open_whole_and_its_receipt_is_found() {
    if is_recording() {
        record_what_the_release_writes();
    }
    recorded("stored").iter().for_each(|folder| assert_opens(folder));
}

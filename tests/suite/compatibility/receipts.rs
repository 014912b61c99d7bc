//! A release's receipts open whole, and cover their content unless a new default judges it otherwise.

use serde_json::Value;

use super::stored::assert_whole;
use super::{is_recording, record, recorded, use_release_if_recording};
use crate::support::{Sandbox, TestRepo};

const RECEIPTS: &str = ".git/onebit-pins/gate/receipts";
const SCRIPT: &str = "[gate.checks.t]\nkind = 'script'\nrun = ['sh', '-c', 'test ! -e ~/broken']\n";
const BENCH: &str = r#"[gate.checks.t]
kind = 'bench'
timeout = '1m'
floor = { tg8 = 1 }
device = 'CPU'
run = ['sh', '-c', 'echo "{\"n_prompt\": 0, \"n_gen\": 8, \"avg_ts\": $(cat lib/speed)}"']
"#;
const CTEST: &str = r#"[gate.checks.t]
kind = 'ctest'
min_tests = 1
flaky = ['a']
run = ['sh', '-c', 'echo "<testsuite><testcase name=\"a\"/>$CASE</testsuite>" > $0', '{junit}']
"#;

/// Each situation, with its keys of `[gate]`, its check, and the exit code of `gate status` today.
const SITUATIONS: [(&str, &str, &str, i32); 10] = [
    ("plain", "", SCRIPT, 0),
    ("left-out-submodule", "sources = ['lib']", SCRIPT, 0),
    ("nested-and-recursive", "recursive = true", SCRIPT, 0),
    ("nested", "", SCRIPT, 2),
    ("untracked", "", SCRIPT, 2),
    ("flaky", "", SCRIPT, 1),
    ("same-speed", "isolated = true", BENCH, 0),
    ("slower", "isolated = true", BENCH, 2),
    ("all-cases", "", CTEST, 0),
    ("skipped", "env.CASE = '<testcase name=\"b\"><skipped/></testcase>'", CTEST, 2),
];

/// The sandbox's clock gives the commits the same ids every time.
fn repository(situation: &str, keys: &str, check: &str) -> TestRepo {
    let sandbox = Sandbox::new();
    let (app, lib, theme) = (sandbox.repo("app"), sandbox.remote("lib"), sandbox.remote("theme"));
    theme.change("first");
    if situation.starts_with("nested") {
        lib.add_submodule("inner", &theme);
    }
    lib.write("speed", "100");
    lib.commit("Start");
    app.add_submodule("lib", &lib);
    app.add_submodule("theme", &theme);
    app.write("pins.toml", format!("[pins.lib]\n[gate]\npins = ['lib']\n{keys}\n{check}"));
    app.commit("Start");
    app.git("switch --quiet --create bump");
    lib.write("speed", if situation == "slower" { "60" } else { "101" });
    app.link("lib", &lib.commit("Tune"));
    app.git("commit --quiet -m Bump");
    app
}

fn record_a_run(situation: &str, app: &TestRepo) {
    use_release_if_recording(&app.sandbox);
    if situation == "untracked" {
        app.write("local.h", "");
    }
    if situation == "flaky" {
        app.write("../broken", "");
        app.run("gate run").exits(1);
        app.shell("rm ~/broken").exits(0);
    }
    app.run("gate run --rerun --out ../receipt.json").exits(0);
    record(&format!("receipts/{situation}.json"), &app.read("../receipt.json"));
}

#[test]
fn each_receipt_opens_whole_and_covers_what_todays_defaults_would_pass() {
    for (situation, keys, check, code) in SITUATIONS {
        if is_recording() {
            record_a_run(situation, &repository(situation, keys, check));
        }
        for file in recorded(&format!("receipts/{situation}.json")) {
            let app = repository(situation, keys, check);
            let text = std::fs::read_to_string(&file).unwrap();
            let receipt: Value = serde_json::from_str(&text).unwrap();
            app.write(&format!("{RECEIPTS}/{}.json", receipt["key"].as_str().unwrap()), text);
            // The release had filled the cache too.
            app.run("status").exits(0);
            let status = app.run("gate status").never_says("no receipt covers");
            assert_eq!(status.code, Some(code), "{situation}: {status}");
            let opened = app.run(&format!("gate report {} --format receipt", file.display()));
            assert_whole(situation, &receipt, &opened.json());
        }
    }
}

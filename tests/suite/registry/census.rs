//! `registry census`, against a stand-in for the Hub.

use serde_json::{Value, json};

use crate::support::hub::{Fault, Hub};
use crate::support::{Run, TestRepo, World};

const CENSUS: &str = "registry/census.json";
/// The class that `move_upstream` adds.
const ZAMBA: &str = "Zamba2_VLForConditionalGeneration";

fn listing(counts: &[(&str, usize)]) -> Vec<Value> {
    let model = |name| json!({ "id": "acme/m", "config": { "architectures": [name, "Second"] } });
    counts.iter().flat_map(|&(name, models)| vec![model(name); models]).collect()
}

fn with_hub(counts: &[(&str, usize)]) -> (World, Hub) {
    let world = World::new();
    let hub = Hub::start(&world.sandbox);
    hub.state().listed = listing(counts);
    (world, hub)
}

fn saved(engine: &TestRepo) -> Value {
    serde_json::from_str(&engine.read(CENSUS)).unwrap()
}

fn prospect(run: &Run, architecture: &str) -> Value {
    let unmapped = run.json()["unmapped"].as_array().unwrap().clone();
    unmapped.iter().find(|it| it["architecture"] == architecture).unwrap()["bump"].clone()
}

/// The converter gets a class for the GGUF architecture `gguf`.
fn convert(llama: &TestRepo, class: &str, gguf: &str) {
    let constant = gguf.to_uppercase();
    let entry = format!("\"clip\",\n    MODEL_ARCH.{constant}: \"{gguf}\",");
    llama.replace("gguf-py/gguf/constants.py", "\"clip\",", &entry);
    llama.write(
        &format!("conversion/{gguf}.py"),
        format!(
            "@ModelBase.register(\"{class}\")\nclass {class}Model(ModelBase):\n    \
             model_arch = gguf.MODEL_ARCH.{constant}\n"
        ),
    );
}

fn run_too(llama: &TestRepo, gguf: &str) {
    let constant = format!("LLM_ARCH_{}", gguf.to_uppercase());
    let entry = format!("    {{ {constant}, \"{gguf}\" }},\n    {{ LLM_ARCH_UNKNOWN");
    llama.replace("src/llama-arch.cpp", "    { LLM_ARCH_UNKNOWN", &entry);
    let case = format!("case {constant}:\n        case LLM_ARCH_LLAMA:");
    llama.replace("src/llama-model.cpp", "case LLM_ARCH_LLAMA:", &case);
}

#[test]
fn the_file_has_each_backends_shares_and_counts_odd_models_as_having_no_architecture() {
    let counts = [("Vole", 1), ("LlamaForCausalLM", 3), ("Qwen3ForCausalLM", 2), ("Ötter", 1)];
    let (World { engine, sandbox, .. }, hub) = with_hub(&counts);
    let odd = [json!(null), json!("Llama"), json!([]), json!([7]), json!([""]), json!({"0": "A"})];
    hub.state().listed.extend(odd.map(|it| json!({ "config": { "architectures": it } })));
    hub.state().listed.extend([json!({ "config": null }), json!({}), json!(null)]);
    let result =
        |backend, arch, passed| json!({"backend": backend, "arch": arch, "passed": passed});
    let results = [
        result("hrx", "qwen3", true),
        result("npu", "qwen3", true),
        result("hrx", "llama", false),
        result("npu", "llama", true),
    ];
    engine.write("registry/checked.json", json!({ "results": results }).to_string());
    sandbox.set_env("HF_TOKEN", Hub::TOKEN);
    sandbox.set_env("ONEBIT_PINS_NOW", "2031-01-02T03:04:05Z");

    insta::assert_snapshot!("output", engine.run("registry census").exits(0));
    insta::assert_snapshot!("file", engine.read(CENSUS));
    let seen = hub.take_seen();
    assert!(seen[0].url.ends_with("?pipeline_tag=text-generation&config=true&limit=1000"));
    assert!(seen.iter().all(|it| it.token.as_deref() == Some(Hub::TOKEN)));
}

#[test]
fn saved_counts_keep_their_date_and_meet_the_registry_as_it_is_now() {
    let (world, hub) = with_hub(&[("LlamaForCausalLM", 1), (ZAMBA, 3)]);
    let engine = &world.engine;
    engine.run("registry census --offline").exits(2).says("there is no registry/census.json");
    engine.run("registry census").exits(0);
    engine.replace(CENSUS, saved(engine)["date"].as_str().unwrap(), "2001-02-03");
    let before = engine.read(CENSUS);
    engine.commit("Take the census");
    hub.take_seen();
    engine.run("registry census --offline").exits(0).says("is up to date");

    world.move_upstream();
    engine.run("bump hrx").exits(0);
    engine.run("registry census --offline --out ../copy.json").exits(0);
    assert_eq!(engine.read(CENSUS), before);
    engine.write("../old.json", format!("\u{feff}{}", before.trim_end().replace('\n', "\r\n")));
    engine.run("registry census --from ../old.json").exits(0);
    assert_eq!(engine.read(CENSUS), engine.read("../copy.json"));
    assert_eq!(saved(engine)["date"], "2001-02-03");
    assert_eq!(saved(engine)["coverage"]["mapped_pct"], 100.0);
    assert!(hub.take_seen().is_empty());

    engine.replace(CENSUS, "\"total\": 4", "\"total\": 3");
    engine.run_in_vain("registry census --offline", 2).says("add up to more than `total`");
}

#[test]
fn an_incomplete_count_never_replaces_a_complete_one() {
    let (World { engine, .. }, hub) = with_hub(&[("LlamaForCausalLM", 5)]);
    hub.fail("cursor=4", Fault::Refuse(403, Vec::new()));
    engine.run("registry census").exits(2).says("incomplete, after 2 pages");
    assert_eq!(saved(&engine)["raw"]["complete"], false);
    engine.run("registry census --offline").exits(2);
    engine.write("../partial.json", engine.read(CENSUS));
    engine.run("registry census").exits(0);
    let whole = engine.read(CENSUS);

    for (page, fault) in [("cursor=2", Fault::CutAfter(9)), ("limit", Fault::Corrupt)] {
        hub.fail(page, fault);
        engine.run("registry census").exits(2);
    }
    engine.run("registry census --from ../partial.json").exits(2).says("left as it was");
    hub.state().listed.clear();
    engine.run("registry census").exits(2).says("listed no model");
    assert_eq!(engine.read(CENSUS), whole);
}

#[test]
fn a_bump_brings_only_what_the_converter_and_the_runtime_have_at_its_target() {
    let (world, _hub) = with_hub(&[("Vole", 9), ("Half", 4), ("Later", 3), (ZAMBA, 2)]);
    let World { engine, llama, .. } = &world;
    convert(llama, "Half", "half");
    world.move_upstream();
    convert(llama, "Later", "later");
    run_too(llama, "later");
    llama.commit("Add what no pair names yet");

    let cold = json!({"date": "d", "raw": {"total": 2, "no_arch": 0, "pages": 1, "complete": true,
        "counts": {ZAMBA: 2}}});
    engine.write(CENSUS, cold.to_string());
    assert_eq!(
        prospect(&engine.run("registry census --offline --json").exits(0), ZAMBA),
        "unknown"
    );

    let run = engine.run("registry census --json").exits(0);
    let prospects = ["Vole", "Half", "Later", ZAMBA].map(|name| prospect(&run, name));
    assert_eq!(prospects, ["no", "no", "upstream", "yes"]);
    engine.run("registry census").says("`onebit-pins bump hrx` would map 2 more models (11.11%)");

    let away = world.sandbox.path("away");
    std::fs::rename(&world.pair.folder, &away).unwrap();
    assert_eq!(prospect(&engine.run("registry census --json").exits(2), "Vole"), "unknown");
    std::fs::rename(&away, &world.pair.folder).unwrap();

    engine.link(World::LLAMA, &llama.head());
    assert_eq!(prospect(&engine.run("registry census --json"), "Later"), "pinned");
}

#[test]
fn the_command_that_it_names_for_a_fork_maps_what_it_promised() {
    let (World { sandbox, llama, .. }, _hub) = with_hub(&[("Ours", 1), ("Theirs", 2), ("Vole", 1)]);
    let fork = llama.forked_as("ours/llama.cpp");
    let app = sandbox.repo("app");
    app.add_submodule("llama", &fork);
    let backend = "[[registry.backends]]\nname = 'cpu'\npin = 'llama'\n";
    app.write("pins.toml", format!("[pins.llama.fork]\nupstream = '{}'\n{backend}", llama.url));
    app.git("add --all");
    app.run("registry build").exits(0);
    app.commit("Start");
    fork.append("conversion/llama.py", "@ModelBase.register('Ours')\nclass O(LlamaModel): pass\n");
    fork.commit("Add ours");
    convert(&llama, "Theirs", "theirs");
    run_too(&llama, "theirs");
    llama.replace("conversion/__init__.py", "{\n", "{\n    \"Theirs\": \"theirs\",\n");
    llama.commit("Add theirs");

    let run = app.run("registry census --json").exits(0);
    let prospects = ["Ours", "Theirs", "Vole"].map(|name| prospect(&run, name));
    assert_eq!(prospects, ["yes", "upstream", "no"]);
    crate::manual::follow(&app, run.json()["bumps"][0]["command"].as_str().unwrap());
    let after = app.run("registry census --offline --json").json();
    assert_eq!(after["coverage"]["mapped_models"], 3);
}

#[test]
fn a_list_with_no_architecture_replaces_no_census() {
    let (World { engine, .. }, hub) = with_hub(&[("Vole", 1)]);
    engine.run("registry census").exits(0);
    let before = saved(&engine);
    hub.state().listed = vec![json!({ "id": "acme/m" })];
    engine.run("registry census").exits(2).says("no model with an architecture");
    assert_eq!(saved(&engine), before);
}

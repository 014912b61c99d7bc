//! The later engine's models, watched repositories and private pins, under the preset.

use serde_json::{Value, json};

use super::{engine_of, follow_the_guide, release, sha256};
use crate::support::github::GitHub;
use crate::support::hub::Hub;
use crate::support::{Sandbox, TestRepo};

const LIST: &str = "models/pins.json";
/// The gate runs a model of this name.
const WEIGHTS: &str = "Qwen3-0.6B-Q4_K_M.gguf";
const TEMPLATE: &str = "chat_template.jinja";

fn upload(model: &TestRepo, weights: &str, template: &str) -> String {
    model.write_large(WEIGHTS, weights);
    model.write(TEMPLATE, template);
    model.commit("Upload")
}

/// The entry that the engine would keep for the model's tip.
fn entry_of(model: &TestRepo, weights: &str) -> Value {
    let template = model.read(TEMPLATE);
    let blob = model.git(&format!("rev-parse HEAD:{TEMPLATE}"));
    json!({
        "commit": model.head(),
        "files": {
            WEIGHTS: { "lfs": true, "oid": sha256(weights), "size": weights.len() },
            TEMPLATE: {
                "lfs": false, "oid": blob, "size": template.len(),
                "template_sha256": sha256(&template),
            },
        },
    })
}

fn listed(engine: &TestRepo) -> Value {
    serde_json::from_str::<Value>(&engine.read(LIST)).unwrap()["pins"].clone()
}

#[test]
fn a_model_goes_from_the_watch_to_the_gate() {
    let engine = engine_of("later");
    let sandbox = &engine.sandbox;
    let hub = Hub::start(sandbox);
    follow_the_guide(&engine);
    assert!(engine.read(".github/workflows/pins-watch.yml").contains("watch --issue"));

    for workflow in ["pins", "bumps"] {
        let text = engine.read(&format!(".github/workflows/{workflow}.yml"));
        assert!(text.contains("HF_TOKEN: ${{ secrets.HF_TOKEN }}"), "{text}");
    }

    // A new entry is a pin at once.
    let model = hub.model("acme/Qwen-GGUF");
    upload(&model, "one two three", "{{ user }}\n");
    let mut pins = listed(&engine);
    pins["acme/Qwen-GGUF"] = entry_of(&model, "one two three");
    engine.write(LIST, format!("{:#}\n", json!({ "pins": pins })));
    engine.commit("Pin the model");
    engine.run("status models").exits(0).says("acme/Qwen-GGUF").never_says("behind");
    engine.run("download acme/Qwen-GGUF ../models").exits(0);

    let github = GitHub::start(sandbox);
    sandbox.set_env("GITHUB_API_URL", &github.api_url);
    sandbox.set_env("GITHUB_REPOSITORY", GitHub::REPOSITORY);
    sandbox.set_env("HRX_BUMP_TOKEN", GitHub::BOT_TOKEN);
    upload(&model, "one two three four", "{{ system }}\n{{ user }}\n");
    engine.run("watch --issue").exits(0).says("opened");
    assert!(github.issues()[0].body.contains(WEIGHTS));

    engine.git("switch --quiet --create topic");
    engine.run("bump --all").never_says("acme/Qwen-GGUF: committed");
    engine.run("bump models").exits(0).says("{{ system }}");
    assert_eq!(listed(&engine)["acme/Qwen-GGUF"], entry_of(&model, "one two three four"));
    engine.run("review --no-require-gate").says("chat template");
    engine.run("watch --issue").exits(0).says("closed");

    let gate = "gate run --models ../models --only '*/long-prompt/small'";
    engine.run("download acme/Qwen-GGUF ../models --check").exits(1).says(WEIGHTS);
    engine.run(gate).exits(2).says("differs from its pin acme/Qwen-GGUF");
    engine.run("download acme/Qwen-GGUF ../models").exits(0);
    engine.run(gate).says("long-prompt/small: pass");

    let of_class = |name| json!({ "config": { "architectures": [name] } });
    hub.state().listed = ["LlamaForCausalLM", "Vole", "LlamaForCausalLM"].map(of_class).into();
    engine.run("registry census").exits(0).says("Vole");
    let census: Value = serde_json::from_str(&engine.read("registry/census.json")).unwrap();
    assert_eq!(census["coverage"]["mapped_pct"], 66.67);

    engine.run("checkout llama").exits(0);
    engine.run("checkout --check").exits(0).says("llama: at the pin");
}

#[test]
fn the_policy_does_not_grow_with_the_models() {
    let engine = engine_of("later");
    let entry = listed(&engine)["acme/m-GGUF"].clone();
    let pins = (0..150).map(|number| (format!("acme/model-{number}"), entry.clone()));
    engine.write(LIST, json!({ "pins": Value::Object(pins.collect()) }).to_string());
    engine.commit("Pin more models");
    engine.run("init --preset engine").exits(0);
    let policy = engine.read("pins.toml");
    assert!(policy.lines().count() < 250 && !policy.contains("model-1"), "{policy}");

    // Its gate builds llama.cpp alone.
    engine.commit("Add the policy");
    engine.git("switch --quiet --create topic");
    engine.write("cmake/hrx.cmake", "set(HRX_ARGS -DGGML_VULKAN=OFF)\n");
    engine.commit("Change the engine's own build");
    engine.run("gate plan --base main --models ../models").never_says("The gate is needed");
}

/// A repository with only these files, and the preset's policy for them.
fn with_preset(sandbox: &Sandbox, files: &[(&str, String)]) -> TestRepo {
    let engine = sandbox.repo("engine");
    files.iter().for_each(|(path, text)| engine.write(path, text));
    engine.commit("Start");
    engine.run("init --preset engine").exits(0).never_says("not understood");
    engine.commit("Add the policy");
    engine
}

#[test]
fn a_private_add_on_is_known_by_its_keys_and_moves_only_by_name() {
    let sandbox = Sandbox::new();
    let runtime = sandbox.remote("acme/runtime");
    runtime.write("rt/rt.h", "");
    let old = runtime.commit("Start");
    let path = "config/npu-runtime.config";
    let text = format!("repo=acme/runtime\nsha={old}\npath=rt\nrequire=rt.h\n");
    let engine = with_preset(&sandbox, &[(path, text)]);
    let new = runtime.change("Secret subject");
    engine.run("bump --all").exits(0);
    assert!(engine.read(path).contains(&old));
    engine.run("bump npu-runtime").exits(0).never_says("Secret subject");
    assert!(engine.read(path).contains(&new));
}

#[test]
fn a_support_repository_moves_only_with_its_watched_paths() {
    let sandbox = Sandbox::new();
    let router = sandbox.remote("acme/router");
    let old = router.change("api");
    let path = "registry/support_pins.json";
    let entry = json!({ "commit": old, "reviewed": "2001-01-01", "paths": ["api.txt"] });
    let text = json!({ "repos": { "acme/router": entry } }).to_string();
    let engine = with_preset(&sandbox, &[(path, text)]);
    router.change("unrelated");
    engine.run("bump router").exits(0);
    assert!(engine.read(path).contains(&old));
    router.write("api.txt", "new");
    let new = router.commit("Change the API");
    engine.run("bump router").exits(0);
    assert!(engine.read(path).contains(&new) && !engine.read(path).contains("2001"));
}

#[test]
fn the_toolchain_follows_releases_that_are_off_main() {
    let sandbox = Sandbox::new();
    let tool = sandbox.remote("acme/tool");
    tool.change("Start");
    let [old, new] = ["v1.0.0", "v2.0.0"].map(|tag| {
        tool.git(&format!("switch --quiet --create release/{tag}"));
        let commit = release(&tool, tag);
        tool.git("switch --quiet main");
        tool.change(&format!("After {tag}"));
        commit
    });
    let path = "config/loom.config";
    let text = |commit, version| format!("repo=acme/tool\nsha={commit}\nversion={version}\n");
    let engine = with_preset(&sandbox, &[(path, text(old, "1.0.0"))]);
    engine.run("bump loom").exits(0);
    assert_eq!(engine.read(path), text(new, "2.0.0"));
}

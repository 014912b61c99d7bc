//! docs/guides/migrating.md, followed on a small engine of each shape.

mod models;

use crate::manual::{commands_of, follow};
use crate::support::{Run, Sandbox, TestRepo};

const HEADER: &str =
    "# Copyright 2026 Sample\n# Licensed under a sample, with limitations under the License.\n";

/// Each upstream, and the engine's fork of it or else its own name again.
const REMOTES: [(&str, &str, &str); 7] = [
    ("llama.cpp", "AMD-Ecosystem/llama.cpp", "1bit-MONSTER/llama.cpp"),
    ("hrx-system", "ROCm/hrx-system", "1bit-MONSTER/hrx-system"),
    ("llama.cpp-rocmfpx", "charlie12345/ROCmFPX", "1bit-MONSTER/ROCmFPX"),
    ("ds4", "antirez/ds4", "1bit-MONSTER/ds4"),
    ("laya", "NandhaKishorM/laya", "NandhaKishorM/laya"),
    ("tokenizers", "huggingface/tokenizers", "huggingface/tokenizers"),
    ("ggmlc", "1bit-MONSTER/ggmlc", "1bit-MONSTER/ggmlc"),
];

/// The later engine's pins in files: the repository under `acme/`, its pin, and its file.
const FILE_PINS: [(&str, &str, &str); 9] = [
    ("router", "laya", "config/laya.json"),
    ("router-gguf", "router-gguf", "config/laya.json"),
    ("linux", "kernel", "config/kernel.config"),
    ("tool", "loom", "config/loom.config"),
    ("cards", "loom-catalog", "config/loom.config"),
    ("foo", "foo", "cmake/deps.cmake"),
    ("json", "json", "cmake/deps.cmake"),
    ("m-GGUF", "acme/m-GGUF", "models/pins.json"),
    ("conv", "conv", "registry/support_pins.json"),
];

fn sha256(text: impl AsRef<[u8]>) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(text))
}

/// It starts as a gzip file does.
fn archive(tag: &str) -> Vec<u8> {
    [b"\x1f\x8b", tag.as_bytes()].concat()
}

/// Tags a new commit, and gives it an archive.
fn release(remote: &TestRepo, tag: &str) -> String {
    let commit = remote.change(tag);
    remote.git(&format!("tag --annotate --message Release {tag}"));
    remote.write(&format!("../../archives/acme/foo/archive/refs/tags/{tag}.tar.gz"), archive(tag));
    commit
}

fn fill_file_pins(engine: &TestRepo) {
    let remotes = engine.sandbox.path("remotes").display().to_string();
    let archives = format!("file://{remotes}/archives");
    engine.sandbox.configure_git(&format!("url.{remotes}.insteadOf"), &archives);
    for (name, _, path) in FILE_PINS {
        let remote = engine.sandbox.remote(&format!("acme/{name}"));
        let text = (engine.read(path).replace(&format!("@{name}@"), &release(&remote, "v1.0")))
            .replace(&format!("@{name}-tag@"), &remote.git("rev-parse v1.0"))
            .replace("@foo-hash@", &sha256(archive("v1.0")))
            .replace("@archives@", &archives);
        engine.write(path, text);
    }
}

fn engine_of(shape: &str) -> TestRepo {
    let sandbox = Sandbox::new();
    let (engine, pair) = (sandbox.repo("engine"), sandbox.remote("ROCm/ggml-staging-automation"));
    engine.lay("shapes/common");
    engine.lay(&format!("shapes/{shape}"));
    let gitmodules = engine.read(".gitmodules");
    for (folder, upstream, fork) in REMOTES.into_iter().filter(|it| gitmodules.contains(it.2)) {
        let remote = sandbox.remote(upstream);
        match folder {
            "llama.cpp" => ["llama.cpp", "shapes/llama.cpp"].iter().for_each(|it| remote.lay(it)),
            "hrx-system" => remote.lay(folder),
            _ => remote.write("README", folder),
        }
        let commit = remote.commit("Start");
        if fork != upstream {
            remote.forked_as(fork);
        }
        engine.link(&format!("third_party/{folder}"), &commit);
        pair.link(folder, &commit);
        if folder == "ds4" {
            engine.replace("config/ds4-hold.config", "@ds4@", &commit);
        }
    }
    pair.commit("Test a pair");
    let private = sandbox.remote("1bit-MONSTER/gpu-kernels");
    private.write("addons/hip-hrx/addon.cmake", "list(APPEND programs ggml-hrx-fa-decode-bench)\n");
    engine.replace("config/gpu-kernels.config", "@gpu-kernels@", &private.commit("Start"));

    let home = engine.beside("");
    for model in [
        "Qwen3-0.6B-Q4_K_M.gguf",
        "Qwen3.6-35B-A3B-Q8_0.gguf",
        "Qwen3-Coder-30B-A3B-Q4_K_M.gguf",
        "more/large.gguf",
        "text/sample.raw",
    ] {
        home.write(&format!("models/{model}"), "one two three");
    }
    if shape == "later" {
        fill_file_pins(&engine);
        // The digest of "one two three", which the stand-in records as a base.
        let digest = sha256("one two three");
        let base = serde_json::json!({"base_sha256": digest, "limits": {"max_mean_kld": 0.02}});
        let manifest = serde_json::json!({"kld": {"large": base}});
        engine.write("tests/golden/hw-gate/manifest.json", manifest.to_string());
        home.write("rocm/bin/amdclang++", "#!/bin/sh\necho 1\n");
        let toolchain = sandbox.path("rocm");
        engine.replace("scripts/hw-gate.sh", "/opt/rocm-therock", toolchain.to_str().unwrap());
    }
    engine.git("add --all");
    let is_bare = |path: &str| [".json", ".lock", "series"].iter().any(|end| path.ends_with(end));
    for path in engine.git("ls-files").lines() {
        if !path.starts_with("third_party/") && !is_bare(path) {
            let text = engine.read(path);
            let at = if text.starts_with("#!") { text.find('\n').unwrap() + 1 } else { 0 };
            engine.write(path, [&text[..at], HEADER, &text[at..]].concat());
        }
    }
    engine.git("add --all");
    engine.run("registry build").exits(0);
    engine.commit("Start the engine");
    engine
}

/// The sample's programs only pretend to use a GPU, so the new policy is made to say that.
fn follow_the_guide(engine: &TestRepo) -> Run {
    const INIT: &str = "onebit-pins init --preset engine\n";
    const STAND_INS: &str = r#"awk '{ print } /^kind = "(script|chat|served|kld)"/ {
        print "prove_device = false" }' pins.toml > ../policy && mv ../policy pins.toml"#;
    let guide = commands_of("docs/guides/migrating.md");
    follow(engine, &guide.replacen(INIT, &format!("{INIT}{STAND_INS}\n"), 1))
}

#[test]
fn the_early_engine_follows_the_guide() {
    let engine = engine_of("early");
    follow_the_guide(&engine)
        .says("private/e2e/Qwen3-0.6B-Q4_K_M.gguf/vulkan/default: pass")
        .says("private/lean: pass")
        .never_says("not understood");
    assert!(engine.read(".github/workflows/bump-rocmfpx.yml").contains("41 6 * * 1"));
    assert!(engine.read("pins.toml").contains(r#"runs_on = ["self-hosted", "gfx1151"]"#));
}

#[test]
fn the_later_engine_follows_the_guide_and_keeps_its_rules() {
    let engine = engine_of("later");
    let run = follow_the_guide(&engine)
        .says("private/kat/small-kq8: pass")
        .says("private/long-prompt/small: pass")
        .says("private/kld/large: pass")
        .says("private/fa-decode/1/32 8 2048: pass")
        .never_says("Vulkan0");
    let unknown = run.stdout.lines().filter_map(|line| line.strip_prefix("not understood"));
    assert_eq!(unknown.map(str::trim).collect::<Vec<_>>(), ["config/hrx-toolchain.config"]);
    let policy = engine.read("pins.toml");
    assert!(policy.contains("max_mean_kld = 0.02") && policy.contains("large.kld\" = { sha256"));
    let workflow = |name: &str| engine.read(&format!(".github/workflows/{name}.yml"));
    assert!(workflow("bump-ds4").contains("44 6 * * *"));
    assert!(workflow("bump-laya").contains("53 7 * * *"));
    assert!(!workflow("bumps").contains("cron"));
    assert!(!engine.folder.join(".github/workflows/bump-ggmlc.yml").exists());
    assert!(workflow("hw-gate").contains(r#"runs-on: ["self-hosted", "Linux", "pr-agent"]"#));

    let (pinned, fork) =
        (engine.pin("third_party/ds4"), engine.beside("remotes/1bit-MONSTER/ds4.git"));
    engine.beside("remotes/antirez/ds4.git").change("Go on");
    engine.run("fork sync ds4").exits(0).says("held");
    engine.run("bump ds4").says("held");
    assert_eq!((engine.pin("third_party/ds4"), fork.head()), (pinned.clone(), pinned));

    engine.beside("models").write("more/large.gguf", "cpu-only");
    engine.run("gate run --models ../models --only '*/large'").exits(1).says("kld/large: fail");
}

#[test]
fn each_kind_of_pin_that_the_later_engine_has_can_be_bumped() {
    let engine = engine_of("later");
    engine.run("init --preset engine").exits(0);
    engine.commit("Add the policy");
    engine.run("status").exits(0).never_says("behind").never_says("doesn't list");
    engine.git("switch --quiet --create topic");
    let remote = |name: &str| engine.beside(&format!("remotes/{name}.git"));

    let laya = remote("NandhaKishorM/laya").change("Go on");
    for (name, pin, path) in FILE_PINS {
        let commit = release(&remote(&format!("acme/{name}")), "v1.1");
        engine.run(&format!("bump {pin}")).exits(0).says("committed");
        let expected = if name == "foo" { sha256(archive("v1.1")) } else { commit };
        assert!(engine.read(path).contains(&expected), "{}", engine.read(path));
    }
    assert_eq!(engine.pin("third_party/laya"), laya);
    assert_eq!(engine.git("rev-list --count main.."), FILE_PINS.len().to_string());
    assert!(FILE_PINS.iter().all(|(.., path)| !engine.read(path).contains("v1.0")));

    // Cargo's stand-in, since the real one would ask its registry.
    let cargo = "#!/bin/sh\ncat third_party/tokenizers/VERSION > hf_tokenizers/Cargo.lock\n";
    engine.write("../tools/cargo", cargo);
    let tools = engine.sandbox.path("tools");
    engine
        .sandbox
        .set_env("PATH", &format!("{}:{}", tools.display(), std::env::var("PATH").unwrap()));
    remote("huggingface/tokenizers").write("VERSION", "0.23");
    remote("huggingface/tokenizers").commit("Release");
    engine.run("bump tokenizers").exits(0);
    assert_eq!(engine.git("show HEAD:hf_tokenizers/Cargo.lock"), "0.23");
    engine.run("check --no-require-gate").exits(0);
}

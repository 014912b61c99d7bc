//! `gate plan`, the engine preset, and what is refused before anything builds.

use super::{Rig, script};
use crate::support::{Sandbox, TestRepo};

const BUILD: &str = "[gate.builds.main]\nsteps = [['sh', '-c', 'echo build >> $HOME/ran']]\n";

fn preset_for(submodules: &[&str], files: &[&str]) -> TestRepo {
    let sandbox = Sandbox::new();
    let (engine, upstream) = (sandbox.repo("engine"), sandbox.remote("upstream"));
    let commit = upstream.change("Start");
    submodules
        .iter()
        .for_each(|name| engine.add_submodule(&format!("third_party/{name}"), &upstream));
    for file in files {
        let key = if *file == "gpu-kernels" { "sha=" } else { "" };
        engine.write(&format!("config/{file}.config"), format!("{key}{commit}\n"));
    }
    engine.commit("Start");
    engine.run("init --preset engine").exits(0);
    engine.commit("Add pins.toml");
    engine
}

#[test]
fn the_engine_preset_plans_the_whole_matrix() {
    let files = ["gpu-kernels", "hrx-long-prompt-validated-pin"];
    let engine = preset_for(&["llama.cpp", "hrx-system", "llama.cpp-rocmfpx"], &files);
    let plan = engine.run("gate plan").exits(0).stdout;
    let plan = plan.replace("[ROOT]/engine/.git/onebit-pins/gate/build", "[BUILD]");
    let source = regex::Regex::new(r"\[ROOT\]/cache/trees/\w+/source").unwrap();
    insta::assert_snapshot!(source.replace_all(&plan, "[SOURCE]"));
    let config = engine.read("pins.toml");
    assert!(config.contains(r#"pins = ["llama", "hrx-system", "rocmfpx", "gpu-kernels"]"#));
    assert!(config.contains("written_by = \"gate\"\nchecks = [\"long-prompt\"]\n"));

    // The commented examples work as they are.
    let (start, examples) = config.split_once("# [gate.checks.kld]").unwrap();
    let start = start.replace("# wrapper =", "wrapper =").replace("# IREE_", "IREE_");
    engine.write("pins.toml", start + "[gate.checks.kld]" + &examples.replace("\n# ", "\n"));
    engine
        .run("gate plan")
        .exits(0)
        .says("gpu-hold -l private/kld -t 45 -w 600 --")
        .says("LIBHSA_PATH=");
}

#[test]
fn the_engine_preset_fits_the_pins_that_exist() {
    let pair = preset_for(&["llama.cpp", "hrx-system"], &[]);
    pair.run("gate plan").exits(0).says("-DONEBIT_HRX=ON").never_says("LEAN").never_says("/lean");
    let partial = preset_for(&["hrx-system"], &["hrx-long-prompt-validated-pin"]);
    partial.run("gate plan").exits(2).says("no gate is configured");
}

#[test]
fn the_plan_says_whether_the_change_needs_the_gate_and_runs_nothing() {
    let rig = Rig::new(&format!(
        "shards = 2\n{BUILD}{}matrix.n = ['1', '2', '3']",
        script("a", "echo {n}")
    ));
    rig.app.git("switch --quiet --create work");
    rig.app.change("Write docs");
    rig.run("gate plan --base main").exits(0).says("3 cells. The gate is not needed");
    rig.bump_to("better");
    rig.run("gate plan --base main").exits(0).says("The gate is needed: lib moved");
    rig.run("gate plan --base nowhere").exits(2);
    let matrix = rig.run("gate plan --format github").exits(0).json();
    let shards = matrix["include"].as_array().unwrap().iter().map(|job| &job["shard"]);
    assert_eq!(shards.collect::<Vec<_>>(), ["1/2", "2/2"]);
    assert_eq!(rig.ran(), "");
}

#[test]
fn an_unknown_placeholder_kind_or_cell_is_refused_before_anything_builds() {
    let good = script("a", "true");
    for (check, arguments, said) in [
        (script("a", "echo {modle}"), "", "unknown placeholder {modle}"),
        (good.replace("'script'", "'scirpt'"), "", "scirpt"),
        (good.clone() + "exclude = [{ device = 'npu' }]", "", "no cell has device"),
        (good.clone(), "--only main/b", "main/b"),
        (good.clone(), "--only a --only 'x*'", "x*"),
        (good.clone(), "--shard 2/2", "has no cell"),
        (good.clone(), "--shard 0/2", "expected I/N"),
        (good.clone(), "--baseline nothing.json", "--baseline"),
    ] {
        let rig = Rig::new(&format!("{BUILD}{check}"));
        rig.run(&format!("gate run {arguments}")).exits(2).says(said);
        assert_eq!(rig.ran(), "", "{said}");
    }
}

#[test]
fn a_gate_needs_no_submodule_no_build_and_no_model() {
    let repo = Sandbox::new().repo("plain");
    repo.write("pins.toml", format!("version = 1\n{}", script("a", "true")));
    repo.commit("Start");
    repo.run("gate run").exits(0);
    repo.run("gate status").exits(0);
}

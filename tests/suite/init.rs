//! `init`, and a `pins.toml` that is wrong.

use insta::assert_snapshot;

use crate::support::{Single, World};

#[test]
fn init_names_each_submodule_and_never_overwrites() {
    let Single { app, lib, .. } = Single::new();
    app.add_submodule("vendor/lib", &lib);
    app.add_submodule("vendor/a b.c", &lib);
    app.run("init").exits(0).says("wrote pins.toml");
    assert_snapshot!("plain", app.read("pins.toml"));
    assert_eq!(app.run("status --json").exits(0).json()["pins"].as_array().unwrap().len(), 3);
    app.write("pins.toml", "# mine");
    app.run("init --preset engine").exits(1).says("exists already");
    assert_eq!(app.read("pins.toml"), "# mine");
}

#[test]
fn the_engine_preset_can_bump_the_pair() {
    let world = World::new();
    let engine = &world.engine;
    engine.git("rm --quiet pins.toml");
    engine.run("init --preset engine").exits(0).never_says("left out");
    engine.run("registry build").exits(0).says("npu 9");
    engine.commit("Adopt the tool");
    world.move_upstream();
    world.pair.git("clone --quiet --bare . ../../ROCm/ggml-staging-automation.git");
    engine.run("bump hrx").exits(0);
    assert_eq!(engine.pin(World::HRX_SYSTEM), world.hrx_system.head());
}

#[test]
fn the_preset_fits_forks_and_the_private_pin() {
    let World { engine, llama, .. } = World::new();
    engine.git("rm --quiet pins.toml");
    engine.replace(".gitmodules", &llama.url, "https://github.com/1bit-MONSTER/llama.cpp.git");
    engine.write("config/gpu-kernels.config", format!("sha={}\n", llama.head()));
    engine.commit("Fork");
    engine.run("init --preset engine").exits(0);
    let text = engine.read("pins.toml");
    assert!(
        text.contains("[pins.llama.fork]") && !text.contains("[pins.hrx-system.fork]"),
        "{text}"
    );
    let status = engine.run("status --offline --json").exits(2).json();
    assert_eq!(
        (&status["pins"][2]["name"], &status["pins"][2]["private"]),
        (&"gpu-kernels".into(), &true.into())
    );
}

#[test]
fn the_preset_keeps_its_public_build_public_beside_models_and_another_add_on() {
    let World { engine, llama, .. } = World::new();
    engine.git("rm --quiet pins.toml");
    let commit = llama.head();
    engine.write("config/npu-kernels.config", format!("sha={commit}\n"));
    engine.write("models/pins.json", format!(r#"{{"pins":{{"acme/m":{{"commit":"{commit}"}}}}}}"#));
    engine.commit("Pin more");
    engine.run("init --preset engine").exits(0);
    let policy: toml::Table = engine.read("pins.toml").parse().unwrap();
    assert_eq!(policy["pins"]["npu-kernels"]["private"].as_bool(), Some(true));
    assert_eq!(policy["pins"]["models"]["private"].as_bool(), Some(false));
    assert_eq!(policy["gate"]["builds"]["public"]["private"].as_bool(), Some(false));
}

#[test]
fn the_gate_that_init_suggests_gates_every_pin() {
    let Single { app, lib, .. } = Single::new();
    app.run("init").exits(0);
    let text = app.read("pins.toml");
    let (start, example) = text.split_at(text.find("# [gate]").unwrap());
    let lines: Vec<&str> = example.lines().map(|line| line.trim_start_matches('#')).collect();
    app.write("pins.toml", [start, &lines.join("\n")].concat());
    let base = app.commit("Take the gate as it is suggested");
    lib.change("later");
    app.run("bump lib").exits(0);
    let plan = app.run(&format!("gate plan --base {base} --json")).exits(0).json();
    assert_eq!(plan["needed"], true, "{plan}");
}

#[test]
fn the_preset_leaves_out_what_is_not_there() {
    let Single { app, .. } = Single::new();
    app.run("init --preset engine").exits(0).says("llama is left out");
    assert!(
        !app.read("pins.toml").contains("[pairs") && !app.read("pins.toml").contains("[registry")
    );
    app.run("status").exits(0).says("up to date");
}

#[test]
fn a_broken_policy_gets_its_file_its_line_and_what_was_expected() {
    let Single { app, .. } = Single::new();
    for (text, fault) in [
        ("[pins.lib]\npath = lib", "expected"),
        ("[pins.lib]\nfolow = 1", "unknown field `folow`, expected one of `path`"),
        ("[pins.lib]\nprivate = \"yes\"", "expected a boolean"),
        ("[pins.lib]\nfollow = { brunch = \"x\" }", "`branch`"),
        ("[pins.lib]\npath = \"../lib\"", "leaves the repository"),
        ("\nversion = 2", "reads version 1"),
        ("[pairs.p]\npins = { nope = \"x\" }\nurl = \"../p\"", "`nope` has no [pins] table"),
    ] {
        app.write("pins.toml", text);
        for command in ["status", "bump lib", "registry build"] {
            app.run_in_vain(command, 2).says("pins.toml:2: ").says(fault);
        }
    }
    app.write("other.toml", "\u{feff}[pins.ours]\r\npath = \"lib\"");
    app.run("--config other.toml status").exits(0).says("ours");
    app.run("--config absent.toml status").exits(2).says("no file absent.toml");
}

//! The sample engine, built with real cmake.

use super::{cells, logs_of, outcomes};
use crate::support::{Run, TestRepo, World};

struct Engine {
    world: World,
    private: TestRepo,
}

impl Engine {
    fn new() -> Engine {
        assert!(which::which("cmake").is_ok(), "these tests need cmake; scripts/test installs it");
        let world = World::new();
        world.stand_in_for_devices();
        let private = world.sandbox.repo("gpu-kernels");
        private.lay("gpu-kernels");
        private.commit("Start the private tree");
        world.sandbox.repo("models").lay("models");
        Engine { world, private }
    }

    fn gate(&self, more: &str) -> Run {
        self.world
            .engine
            .run(&format!("gate run --models ../models --private ../gpu-kernels {more}"))
    }

    /// Upstream edits a file of llama.cpp, and the engine takes that commit.
    fn bump_llama(&self, path: &str, old: &str, new: &str) {
        self.world.llama.replace(path, old, new);
        self.world.llama.commit("Change the kernels");
        self.world.engine.run("bump llama").exits(0);
    }
}

const KERNELS: &str = "ggml/src/ggml-hrx/kernels.c";

#[test]
fn the_table_has_every_build_and_cell_and_the_review_cites_its_receipt() {
    let engine = Engine::new();
    let repo = &engine.world.engine;
    engine.world.move_upstream();
    repo.git("switch --quiet --create bump");
    repo.run("bump hrx").exits(0);
    engine.gate("").exits(0).never_says("secret");

    let report = repo.run("gate report --format markdown").exits(0).never_says("secret");
    let table: Vec<&str> = report.stdout.lines().filter(|line| line.starts_with('|')).collect();
    insta::assert_snapshot!(table.join("\n"));
    let key = repo.run("gate status --json").exits(0).json()["key"].as_str().unwrap().to_owned();
    repo.run("check --require-gate").exits(0);
    repo.run("review").exits(0).says("## READY").says(&key[..12]).never_says("No hardware run");
}

#[test]
fn a_machine_with_no_gpu_is_incomplete_though_its_programs_exit_0() {
    let engine = Engine::new();
    engine.world.sandbox.set_env("SAMPLE_NO_GPU", "1");
    engine.world.engine.replace("pins.toml", "[gate]\n", "[gate]\npass_env = ['SAMPLE_*']\n");
    engine.gate("--only public").exits(2).says("HRX0").says("skip: no GPU");
    let repo = &engine.world.engine;
    assert!(logs_of(repo, &cells(repo)[0]).contains("1/1 backends passed"));
    assert!(outcomes(repo).starts_with(&"incomplete ".repeat(5)), "expected failures too");
    repo.run("gate status").exits(2);
}

#[test]
fn a_wrong_kernel_at_the_new_pin_fails_by_name_on_a_warm_machine() {
    let engine = Engine::new();
    let only = "--only public/ops --only public/e2e/dense.gguf/hrx/default";
    engine.gate(only).exits(0);
    engine.bump_llama(KERNELS, "out[row] +=", "out[row] -=");
    engine.gate(only).exits(1).says("MUL_MAT(type=f32,n=64)").never_says("ADD(type");
    let said = &cells(&engine.world.engine)[1];
    assert_eq!((&said["outcome"], &said["said"]), (&"fail".into(), &"Tokyo".into()));
}

#[test]
fn a_pair_that_does_not_compile_fails_with_the_compilers_words() {
    let engine = Engine::new();
    engine.world.llama.lay("updates/llama-1");
    engine.world.llama.commit("Use a name that hrx-system lacks");
    engine.world.engine.link(World::LLAMA, &engine.world.llama.head());
    engine.gate("--only public").exits(1).says("public/ops and 4 more cells: the build failed");
    let page = engine.world.engine.run("gate report --format html").exits(1);
    assert_eq!(page.says("loomc_link_index_builder_release").stdout.matches("<article").count(), 1);
}

#[test]
fn a_flag_that_breaks_the_server_fails_its_own_cell() {
    let engine = Engine::new();
    let repo = &engine.world.engine;
    repo.replace("pins.toml", "args = [[], ", r#"args = [[], ["-fa", "off"], "#);
    repo.commit("Test without flash attention too");
    engine.bump_llama(KERNELS, "    .mul_mat = mul_mat,\n", "");
    let run = engine.gate("--only 'public/e2e/dense.gguf/hrx/*'").exits(1);
    run.says("public/e2e/dense.gguf/hrx/default: pass")
        .says("public/e2e/dense.gguf/hrx/-fa off: fail");
}

#[test]
fn a_private_compiler_error_reaches_no_report() {
    let engine = Engine::new();
    let repo = &engine.world.engine;
    engine.private.append("addons/gpu/llama.cpp/secret-kernels.c", "int secret_trick = ;\n");
    engine.private.commit("Add a secret trick");
    engine.gate("--only private -v").exits(1).says("the build failed").never_says("secret");
    for format in ["text", "text --json", "markdown", "junit", "html", "receipt"] {
        repo.run(&format!("gate report --format {format}")).exits(1).never_says("secret");
    }
    assert!(logs_of(repo, &cells(repo)[5]).contains("secret_trick"), "the machine keeps it");
}

#[test]
fn the_chat_judge_talks_to_the_engines_own_server() {
    let engine = Engine::new();
    engine.world.engine.append(
        "pins.toml",
        "[gate.checks.chat]\nkind = 'chat'\n\
         run = ['{build}/1bit', 'serve', '-m', '{models}/dense.gguf', '--device', 'hrx', '--port', '{port}']\n",
    );
    engine.gate("--only public/chat").exits(0);
    assert_eq!(cells(&engine.world.engine)[5]["said"], "Paris");
}

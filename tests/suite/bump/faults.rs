//! A bump is one commit or nothing, whatever happens to it.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::{TestRepo, World, fault_points};

fn ready() -> World {
    let world = World::new();
    world.engine.check_out(World::LLAMA);
    world.move_upstream();
    world
}

#[track_caller]
fn assert_bumped_once(world: &World, engine: &TestRepo) {
    assert_eq!(engine.git("rev-list --count HEAD"), "2");
    assert_eq!(engine.pin(World::LLAMA), world.llama.head());
    // Covers the index, the registry on disk and the checkout.
    assert_eq!(engine.git("status --porcelain"), "");
}

/// Runs the bump on a fresh copy for each git call, with `script` in place of git. There,
/// `is_due` holds for that one call. `judge` gets the copy and the exit code.
fn at_every_git_call(script: &str, judge: impl Fn(&World, &TestRepo, Option<i32>)) {
    let world = ready();
    let path = world.sandbox.path_with_git(&format!(
        "echo >>\"$RUN/calls\"; call=$(wc -l <\"$RUN/calls\")\n\
         is_due() {{ [ $call -ge $DUE ] && mkdir \"$RUN/struck\" 2>/dev/null; }}\n{script}"
    ));
    for due in fault_points() {
        let run = world.sandbox.path(&format!("run-{due}"));
        let engine = world.engine.beside(&format!("run-{due}/engine"));
        std::fs::create_dir(&run).unwrap();
        let copy = world.sandbox.command("cp", &run).args(["-R", "../engine", "engine"]).output();
        world.sandbox.finished(copy.unwrap()).exits(0);
        world.sandbox.set_env("ONEBIT_PINS_CACHE", run.join("cache").to_str().unwrap());
        let mut bump = world.sandbox.tool(&engine.folder, "bump hrx");
        bump.env("PATH", &path).env("RUN", &run).env("DUE", due.to_string());
        let result = world.sandbox.finished(bump.output().unwrap());
        if !run.join("struck").exists() {
            assert!(due > 20, "{result}");
            return assert_bumped_once(&world, &engine);
        }
        println!("call {due}: {result}");
        judge(&world, &engine, result.code);
        engine.run("bump hrx").exits(0);
        assert_bumped_once(&world, &engine);
    }
}

fn is_as_before_or_committed(world: &World, engine: &TestRepo, code: Option<i32>) {
    assert_eq!(code, None);
    if engine.head() == world.engine.head() {
        assert_eq!(engine.git("status --porcelain"), "");
    } else {
        assert_eq!(engine.git("diff --name-only HEAD~ HEAD").lines().count(), 3);
    }
}

#[test]
fn killed_before_any_git_call_it_is_completed_by_the_next_run() {
    let script = "if is_due; then kill -KILL $PPID; exit 1; fi; exec git \"$@\"";
    at_every_git_call(script, is_as_before_or_committed);
}

#[test]
fn killed_after_any_git_call_it_is_completed_by_the_next_run() {
    let script = "git \"$@\"; code=$?; if is_due; then kill -KILL $PPID; fi; exit $code";
    at_every_git_call(script, is_as_before_or_committed);
}

#[test]
fn an_unfinished_bump_is_pointed_out_and_spares_later_edits() {
    let world = ready();
    let engine = &world.engine;
    let path =
        world.sandbox.path_with_git("git \"$@\" || exit; [ $1 != update-ref ] || kill -KILL $PPID");
    world.sandbox.tool(&engine.folder, "bump hrx").env("PATH", path).output().unwrap();
    for command in ["status", "bump hrx --dry-run", "registry check-pins"] {
        engine.run(command).says("a bump is unfinished");
    }
    engine.write(World::REGISTRY, "mine");
    engine.run("bump hrx").exits(0).says("finishing a bump");
    assert_eq!(engine.git("status --porcelain"), " M registry/architectures.json");
    assert_eq!(engine.read(World::REGISTRY), "mine");
}

#[test]
fn the_next_run_waits_for_a_git_that_outlived_the_last() {
    let world = ready();
    let (sandbox, engine) = (&world.sandbox, &world.engine);
    let path = sandbox.path_with_git(
        "if [ $1 = update-ref ]; then kill -KILL $PPID\n\
         for _ in $(seq 600); do [ -e \"$ROOT/go\" ] || sleep 0.1; done; fi; exec git \"$@\"",
    );
    sandbox.tool(&engine.folder, "bump hrx").env("PATH", path).output().unwrap();
    let mut next = sandbox.tool(&engine.folder, "bump hrx");
    let mut next = next.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(next.stderr.as_mut().unwrap()).lines().next();
    std::fs::write(sandbox.path("go"), "").unwrap();
    sandbox.finished(next.wait_with_output().unwrap()).exits(0);
    assert!(said.unwrap().unwrap().starts_with("waiting for another run"));
    assert_bumped_once(&world, engine);
}

#[test]
fn runs_at_once_make_one_commit() {
    let world = ready();
    let start = |_| {
        let mut bump = world.sandbox.tool(&world.engine.folder, "bump hrx");
        bump.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for child in [0; 3].map(start) {
        world.sandbox.finished(child.wait_with_output().unwrap()).exits(0);
    }
    assert_bumped_once(&world, &world.engine);
}

#[test]
fn a_commit_that_the_user_makes_meanwhile_is_kept() {
    let world = ready();
    let path = world.sandbox.path_with_git(
        "[ $1 != update-ref ] || git commit --quiet --allow-empty -m Mine\nexec git \"$@\"",
    );
    let bump = world.sandbox.tool(&world.engine.folder, "bump hrx").env("PATH", path).output();
    world.sandbox.finished(bump.unwrap()).exits(2);
    assert_eq!(world.engine.git("log --format=%s"), "Mine\nStart the engine");
    assert_eq!(world.engine.git("status --porcelain"), "");
}

#[test]
fn a_failed_write_leaves_the_repository_as_it_was() {
    let world = ready();
    let (engine, before) = (&world.engine, world.engine.state());
    for call in ["hash-object -w", "write-tree", "commit-tree", "update-ref", "update-index --add"]
    {
        let path = world.sandbox.path_with_git(&format!(
            "case \"$*\" in '{call}'*) echo 'fatal: disk full' >&2; exit 128; esac; exec git \"$@\""
        ));
        let bump = world.sandbox.tool(&engine.folder, "bump hrx").env("PATH", path).output();
        world.sandbox.finished(bump.unwrap()).exits(2).says("disk full");
        assert_eq!(engine.state(), before, "{call}");
    }
    for lock in [".git/index.lock", ".git/refs/heads/main.lock"] {
        engine.write(lock, "");
        engine.run_in_vain("bump hrx", 2).says(lock);
        std::fs::remove_file(engine.folder.join(lock)).unwrap();
    }
    engine.run("bump hrx").exits(0);
    assert_bumped_once(&world, engine);
}

#[test]
fn a_bump_that_cannot_finish_is_not_forgotten_for_the_next_in_line() {
    let world = ready();
    let (engine, other) = (&world.engine, world.sandbox.remote("other"));
    other.change("first");
    engine.add_submodule("other", &other);
    engine.commit("Add another");
    other.change("second");
    let path = world.sandbox.path_with_git(
        "[ $1 != update-ref ] || touch \"$ROOT/landed\"\n\
         [ $1 = hash-object ] && [ -e \"$ROOT/landed\" ] && exit 1\nexec git \"$@\"",
    );
    let bump = world.sandbox.tool(&engine.folder, "bump --all").env("PATH", path).output();
    world.sandbox.finished(bump.unwrap()).exits(2).says("finishes this one");
    engine.run("bump --all").exits(0);
    assert_eq!((engine.pin("other"), engine.git("status --porcelain")), (other.head(), "".into()));
}

#[test]
fn a_pair_with_one_member_unavailable_moves_nothing() {
    let world = ready();
    let away = world.sandbox.path("away");
    std::fs::rename(&world.hrx_system.folder, &away).unwrap();
    world
        .engine
        .run_in_vain("bump hrx", 2)
        .says("cannot fetch https://example.test/amd/hrx-system");
    std::fs::rename(&away, &world.hrx_system.folder).unwrap();
    world.pair.link("hrx-system", &"1".repeat(40));
    world.pair.commit("Name a commit that was never pushed");
    world.engine.run_in_vain("bump hrx", 1).says("the pair names 111111111111");
}

#[test]
fn missing_or_empty_tables_are_never_an_empty_registry() {
    let World { engine, llama, .. } = World::new();
    for (path, content) in [
        ("src/llama-arch.cpp", None),
        ("src/llama-arch.cpp", Some("auto LLM_ARCH_NAMES = {};")),
        ("src/llama-model.cpp", Some("void llama_model_mapping() {}")),
        ("gguf-py/gguf/constants.py", None),
        ("gguf-py/gguf/constants.py", Some("MODEL_ARCH_NAMES = {}")),
        ("convert_hf_to_gguf.py", None),
        ("conversion/", None),
    ] {
        match content {
            Some(content) => llama.write(path, content),
            None => drop(llama.git(&format!("rm -r --quiet {path}"))),
        }
        llama.commit("Rearrange");
        engine.run_in_vain("bump llama", 2).says(path);
        llama.lay("llama.cpp");
    }
}

//! `repoint`: a pin moves to another repository.

use crate::support::{Private, Single, World, without_ids};

#[test]
fn one_commit_holds_the_url_the_gitlink_and_the_registry() {
    let world = World::new();
    let (engine, home) = (&world.engine, world.llama.forked_as("new/llama"));
    let checkout = engine.check_out(World::LLAMA);
    home.git("switch --quiet --create hrx");
    home.lay("updates/llama-2");
    let tip = home.commit("Add Zamba2-VL");
    let line = format!("repoint llama --url {} --branch hrx --to hrx", home.url);
    engine.run_in_vain(&format!("{line} --dry-run"), 0).says("would move");
    insta::assert_snapshot!(without_ids(engine.run(&line).exits(0)));
    let files = [".gitmodules", World::REGISTRY, World::LLAMA].join("\n");
    assert_eq!(engine.git("diff --name-only HEAD~"), files);
    assert_eq!(engine.git("status --porcelain"), "");
    assert_eq!((checkout.head(), checkout.git("config remote.origin.url")), (tip, home.url));
    engine.run("registry build --check").exits(0);
    engine.run_in_vain(&line, 0).says("up to date");
}

#[test]
fn gitmodules_keeps_its_line_ends_comments_and_bom() {
    for (bom, end) in [("", "\n"), ("", "\r\n"), ("\u{feff}", "\r\n")] {
        let Single { app, lib, .. } = Single::new();
        let text = |url: &str, branch: &str| {
            let text = format!(
                "{bom}# Licence\n[submodule \"the.lib\"] ; why\n\tpath=lib\n\
                 \turl = {url}  # who has it\n  # a note\n\tbranch = {branch} ; followed\n\tshallow = true\n"
            );
            text.replace('\n', end)
        };
        app.write(".gitmodules", text(&lib.url, "main"));
        app.commit("Explain the submodule");
        let (checkout, home) = (app.check_out("lib"), lib.forked_as("new/lib"));
        home.git("branch next");
        app.run(&format!("repoint lib --url {} --branch next --to next", home.url)).exits(0);
        assert_eq!(app.read(".gitmodules"), text(&home.url, "next"));
        assert_eq!(checkout.git("config remote.origin.url"), home.url);
    }
}

#[test]
fn bad_input_changes_nothing() {
    let Single { app, lib, .. } = Single::new();
    let url = lib.forked_as("new/lib").url;
    for (line, code, words) in [
        (format!("nothing --url {url} --to main"), 2, "no pin is named `nothing`"),
        (format!("lib --url {url} --to nowhere"), 2, "no branch, tag or commit"),
        (format!("lib --url {url} --branch next --to main"), 2, "has no branch next"),
        (format!("lib --url {url} --to main --to HEAD"), 2, "given twice"),
        (format!("lib lib --url lib={url} --to lib=main"), 2, "named twice"),
        (format!("lib other --url {url} --to main"), 2, "--url PIN=VALUE"),
        ("lib --url https://example.test/absent.git --to main".into(), 2, "cannot fetch"),
        ("lib --url ext::sh --to main".into(), 1, "transport helper"),
        ("lib --url https://me:hunter2@example.test/x --to main".into(), 1, "password"),
    ] {
        app.run_in_vain(&format!("repoint {line}"), code).says(words).never_says("hunter2");
    }
    app.append(".gitmodules", "# not committed\n");
    app.run_in_vain(&format!("repoint lib --url {url} --to main"), 1).says("has been edited");
}

#[test]
fn a_deleted_repository_can_be_left() {
    let Single { sandbox, app, lib } = Single::new();
    let (copy, fresh) = (lib.forked_as("copy/lib"), sandbox.remote("fresh/lib"));
    let tip = fresh.change("anew");
    std::fs::remove_dir_all(&lib.folder).unwrap();
    copy.change("second");
    app.run(&format!("repoint lib --url {} --to main --dry-run", copy.url)).exits(0);
    let line = format!("repoint lib --url {} --to main", fresh.url);
    app.run_in_vain(&line, 2).says("--allow-rollback");
    app.run(&format!("{line} --allow-rollback")).exits(0);
    assert_eq!(app.pin("lib"), tip);
}

#[test]
fn a_file_pin_moves_in_pins_toml_and_in_its_own_file() {
    let world = World::new();
    let old = world.sandbox.remote("1bit-MONSTER/gpu-kernels");
    old.change("zzsecret first");
    world.pin_gpu_kernels(&old, "");
    let tip = old.forked_as("new/kernels").change("zzsecret second");
    let line = "repoint gpu-kernels --url git@github.com:new/kernels.git --to main";
    world.engine.run(line).exits(0).never_says("zzsecret");
    assert!(
        world.engine.read(Private::CONFIG).ends_with(&format!("repo=new/kernels\nsha={tip}\n"))
    );
    assert!(world.engine.git("show HEAD:pins.toml").contains("git@github.com:new/kernels.git"));
}

#[test]
fn the_command_that_bump_prints_for_a_moved_member_of_a_pair_runs() {
    let mut world = World::new();
    let old_url = world.llama.url.clone();
    world.llama = world.llama.forked_as("rocm/llama");
    world.llama.git("branch --move hrx-integration");
    world.move_upstream();
    world.engine.run_in_vain("bump hrx", 1).says("try again later");

    world.pair.replace(".gitmodules", "../llama.cpp", &world.llama.url);
    world.name_pair();
    let run = world.engine.run_in_vain("bump hrx", 1).says(&format!("which is not at {old_url}"));
    world.engine.run(run.stderr.split("onebit-pins ").nth(1).unwrap()).exits(0);
    assert_eq!(world.engine.pin(World::LLAMA), world.llama.head());
    world.engine.run_in_vain("bump hrx", 0).says("up to date");
    world.engine.run("check --base HEAD~").exits(1).rule("policy", "fail");
    world.engine.run("check --base HEAD~ --allow-policy-change --no-require-gate").exits(0);
}

/// Three pins move at once, two of them from forks to upstream, and the private tree follows.
#[test]
fn three_pins_move_in_one_commit_and_the_private_tree_follows() {
    let world = World::new();
    let (engine, private) = (&world.engine, Private::new(&world));
    engine.add_submodule("third_party/fpx", &private.rocmfpx_upstream);
    engine.append("pins.toml", "\n[pins.rocmfpx]\npath = \"third_party/fpx\"\n");
    world.fork_the_pair("");
    world.move_upstream();
    private.rocmfpx_upstream.change("Add a type");
    let line = format!(
        "repoint llama hrx-system rocmfpx --url llama={} --url hrx-system={} \
         --to llama=main --to hrx-system=main --to rocmfpx=main",
        world.llama.url, world.hrx_system.url
    );
    engine
        .run_in_vain(&line, 1)
        .says("Patch llama")
        .says("Patch hrx-system")
        .says("--allow-rollback");
    engine.run(&format!("{line} --allow-rollback")).exits(0);
    insta::assert_snapshot!(without_ids(engine.git("show --name-only --format=%B")));
    assert!(!engine.read("pins.toml").contains("fork"));
    engine.run("check --base HEAD~ --allow-policy-change").exits(1).says("Patch llama");
    engine
        .run("check --base HEAD~ --allow-policy-change --allow-rollback --no-require-gate")
        .exits(0);

    engine.run("status --private ../gpu-kernels").exits(0).says("3 commits behind the public pin");
    engine.run_in_vain("bump hrx rocmfpx --private ../gpu-kernels", 0);
    let status = engine.run("status --private ../gpu-kernels").exits(0);
    assert_eq!(status.stdout.matches("has the public pin, carries 1 patch\n").count(), 3);
    private.tree.run("check --base HEAD~2").exits(0);
}

//! The private tree in both its layouts, and where its patches may go.

use crate::support::{Forked, MARKER, Private, TestRepo, World, without_ids};

const DIR: &str = "--private ../gpu-kernels";

#[test]
fn init_finds_the_pins_that_gpu_cmake_names() {
    let private = Private::new(&World::new());
    insta::assert_snapshot!(private.tree.read("pins.toml"));
}

#[test]
fn a_private_bump_carries_the_patches_and_commits_there() {
    let world = World::new();
    let (engine, private) = (&world.engine, Private::new(&world));
    let (tree, refs) = (&private.tree, private.llama.refs());
    world.move_upstream();
    private.rocmfpx_upstream.change("Add a type");
    let before = tree.state();
    engine.run_in_vain(&format!("bump hrx {DIR} --dry-run"), 0).says("would move");
    assert_eq!((tree.state(), private.llama.refs()), (before, refs));
    engine.run(&format!("status {DIR}")).exits(0).says("3 commits behind the tested pair");

    insta::assert_snapshot!(without_ids(engine.run_in_vain(&format!("bump hrx {DIR}"), 0)));
    engine.run_in_vain(&format!("bump rocmfpx {DIR}"), 0).never_says(MARKER);
    for (path, fork, upstream) in [
        (Private::LLAMA, &private.llama, &world.llama),
        (Private::HRX_SYSTEM, &private.hrx_system, &world.hrx_system),
        (Private::ROCMFPX, &private.rocmfpx, &private.rocmfpx_upstream),
    ] {
        assert_eq!(tree.pin(path), fork.head());
        let changed = fork.git(&format!("diff --name-only {}", upstream.head()));
        assert_eq!(changed, format!("{MARKER}-patch.txt"));
    }
    assert_eq!(tree.git("status --porcelain"), "");
    insta::assert_snapshot!(without_ids(engine.run(&format!("status {DIR}")).exits(0)));
}

#[test]
fn a_failure_in_the_private_tree_is_explained_only_there() {
    let world = World::new();
    let private = Private::new(&world);
    private.llama.write("MODELS.md", MARKER);
    private.llama.commit(&format!("List the {MARKER} models"));
    world.move_upstream();
    world
        .engine
        .run(&format!("bump hrx {DIR}"))
        .exits(1)
        .says("inside the private tree")
        .never_says(MARKER);
    let tool = env!("CARGO_BIN_EXE_onebit-pins");
    let in_a_terminal =
        format!("python3 -c 'import pty, sys; pty.spawn(sys.argv[1:])' '{tool}' bump hrx {DIR}");
    world.engine.shell(&in_a_terminal).says("List the zzsecret models");
    world.engine.shell(&format!("CI=true {in_a_terminal}")).says("(private)").never_says(MARKER);
    private.tree.run_in_vain("bump hrx", 1).says("List the zzsecret models").says("MODELS.md");
}

#[test]
fn a_folder_that_is_no_private_tree_says_what_is_missing() {
    let world = World::new();
    let (engine, private) = (&world.engine, Private::new(&world));
    world.sandbox.repo("other").change("first");
    private.tree.git("clone --quiet . ../no-policy");
    let stripped = private.tree.beside("no-policy");
    stripped.git("rm --quiet pins.toml");
    for (folder, words) in [
        ("../absent", "doesn't exist"),
        ("../gpu-kernels/addons", "has no .git"),
        (".", "is this repository itself"),
        ("../other", "no pins.toml and no submodule"),
        ("../no-policy", "run `onebit-pins init` in it"),
    ] {
        for command in ["bump hrx", "status"] {
            engine.run_in_vain(&format!("{command} --private {folder}"), 2).says(words);
        }
    }
    engine.run(&format!("bump tools {DIR}")).exits(2).says("no pin or pair named `tools`");
    world.pin_gpu_kernels(&private.origin, "");
    engine.run("status --private ../other").exits(2).says("the commit of gpu-kernels");
}

/// The add-on layout. Returns its remote.
fn add_on(world: &World, require: &str) -> TestRepo {
    let remote = world.sandbox.remote("1bit-MONSTER/gpu-kernels");
    for name in ["CMakeLists.txt", "src/hip.cpp"] {
        remote.write(&format!("addons/hip-hrx/{name}"), MARKER);
    }
    remote.commit(&format!("Start {MARKER}"));
    world.pin_gpu_kernels(&remote, &format!("path=addons/hip-hrx\n{require}"));
    remote
}

#[test]
fn bump_gpu_kernels_moves_only_the_id_and_only_to_a_commit_with_the_required_paths() {
    for require in [
        "require=CMakeLists.txt src/hip.cpp\n",
        "require=CMakeLists.txt\r\nrequire=addons/hip-hrx/src/hip.cpp",
    ] {
        let world = World::new();
        let (engine, remote) = (&world.engine, add_on(&world, require));
        let (old, text) = (remote.head(), engine.read(Private::CONFIG));
        let good = remote.change(&format!("{MARKER} work"));
        remote.git("rm --quiet addons/hip-hrx/src/hip.cpp");
        remote.commit(&format!("Move {MARKER}"));
        engine.run_in_vain("bump gpu-kernels", 1).says("lacks addons/hip-hrx/src/hip.cpp\n");
        engine.run(&format!("bump gpu-kernels --to {good}")).exits(0).never_says(MARKER);
        let moved = text.replace(&format!("sha={old}"), &format!("sha={good}"));
        assert_eq!(engine.read(Private::CONFIG), moved);
        engine.run("check --base HEAD~").exits(0);
    }
}

#[test]
fn an_add_on_checkout_is_pinned_once_it_is_pushed() {
    let world = World::new();
    let (engine, remote) = (&world.engine, add_on(&world, ""));
    engine.git(&format!("clone --quiet {} ../gpu-kernels", remote.url));
    let checkout = engine.beside("gpu-kernels");
    engine.run(&format!("status {DIR}")).exits(0).says("  at the public pin");
    engine.run(&format!("bump hrx {DIR}")).exits(2).says("for an add-on");
    let tip = checkout.change(MARKER);
    engine.run(&format!("status {DIR}")).exits(0).says("not at the public pin");
    engine.run_in_vain(&format!("bump gpu-kernels {DIR}"), 1).says("never pushed");
    checkout.git("push --quiet");
    engine.run(&format!("bump gpu-kernels {DIR}")).exits(0);
    assert!(engine.read(Private::CONFIG).contains(&format!("sha={tip}")));
    checkout.run("init").exits(0);
    engine.run(&format!("status {DIR}")).exits(0).says("  at the public pin");
}

#[test]
fn without_access_the_pin_is_not_checked_here_but_only_if_the_policy_says_so() {
    let world = World::new();
    let (engine, remote) = (&world.engine, add_on(&world, ""));
    let tip = remote.change(MARKER);
    engine.run("bump gpu-kernels").exits(0);
    for folder in [remote.folder, world.sandbox.path("cache")] {
        std::fs::remove_dir_all(folder).unwrap();
    }
    for command in ["status", "bump gpu-kernels", "review --base HEAD~"] {
        engine.run_in_vain(command, 0).says("not checked here");
    }
    let check = engine.run("check --base HEAD~ --json").exits(0).says("not checked here").json();
    for name in ["direction", "reachable"] {
        let rule = check["rules"].as_array().unwrap().iter().find(|it| it["rule"] == name).unwrap();
        assert_eq!((&rule["outcome"], &rule["compared"]), (&"not-applicable".into(), &0.into()));
    }

    engine.replace("pins.toml", "access_optional = true", "");
    engine.commit("Insist on access");
    engine.replace(Private::CONFIG, &tip, &"1".repeat(40));
    engine.commit("Move the pin");
    for command in ["status", "bump gpu-kernels", "check --base HEAD~"] {
        engine.run(command).exits(2).never_says("not checked here");
    }
}

#[test]
fn private_patches_reach_no_public_remote_however_its_url_is_spelled() {
    let world = World::new();
    let (sandbox, private) = (&world.sandbox, Private::new(&world));
    let [public, _] = world.fork_the_pair("");
    let engines_own = world.llama.forked_as("ours/engine");
    world.engine.git(&format!("remote add origin {}", engines_own.url));
    private.tree.replace(
        "pins.toml",
        "keep_ours = [\"ggml/src/ggml-hrx/\"]",
        "strategy = 'rebase'",
    );
    world.move_upstream();
    std::os::unix::fs::symlink(&public.folder, sandbox.path("link")).unwrap();
    let folder = public.folder.display().to_string();
    sandbox.configure_git(&format!("url.{folder}.insteadOf"), "alias:kernels");
    let refs = || [&public, &world.llama, &engines_own].map(TestRepo::refs);
    let before = refs();
    let is_refused = || {
        world.engine.run(&format!("bump hrx {DIR}")).exits(1);
        assert_eq!(refs(), before);
    };
    let modules = private.tree.read(".gitmodules");
    let use_url = |url: &str| {
        private.tree.write(".gitmodules", modules.replace(&private.llama.url, url));
        // The pin is on the public history, so that only the guard is in the way.
        private.tree.link(Private::LLAMA, &public.git("rev-parse HEAD~"));
        private.tree.commit("Use another URL");
    };
    for url in [
        &*public.url,
        &world.llama.url,
        &engines_own.url,
        "https://example.test/ours/llama/",
        "https://example.test/ours//../ours/llama.git",
        "git@github.com:ours/llama.git",
        "alias:kernels",
        &format!("file://{folder}/.git"),
        sandbox.path("link").to_str().unwrap(),
    ] {
        use_url(url);
        is_refused();
    }

    use_url(&private.llama.url);
    sandbox.configure_git(&format!("url.{folder}.pushInsteadOf"), &private.llama.url);
    is_refused();
    private.tree.run("fork sync llama").exits(1).says("pushInsteadOf");
    assert_eq!(refs(), before);
    private.tree.git(&format!("config --global --unset url.{folder}.pushInsteadOf"));
    world.engine.run(&format!("bump hrx {DIR}")).exits(0);
}

#[test]
fn a_public_fork_takes_nothing_from_a_private_pin() {
    let it = Forked::new("");
    it.upstream.change(MARKER);
    it.app.add_submodule("kernels", &it.upstream);
    it.app.replace(".gitmodules", &it.upstream.url, "git@github.com:up/lib");
    it.app.append("pins.toml", "[pins.kernels]\nprivate = true\n");
    it.app.commit("Pin the private kernels");
    let refs = it.fork.refs();
    it.sync().exits(1).says("its upstream is a private pin");
    assert_eq!(it.fork.refs(), refs);
}

//! Nothing private gets out: markers are planted, and every public place is searched for them.

use super::public::Public;
use crate::support::github::Event;
use crate::support::{MARKER, Private};

const GATE: &str = r#"[gate]
pins = ["gpu-kernels"]
[gate.builds.public]
steps = [["true"]]
[gate.builds.private]
steps = [["sh", "-c", "cc -o {build}/kernels {private}/addons/hip-hrx/*.c"]]
[gate.checks.e2e]
kind = "script"
run = ["sh", "-c", "if [ -f {build}/kernels ]; then {build}/kernels; else echo PASS; fi", "{model}", "{device}"]
matrix = { model = ["dense"], device = ["hrx"] }
prove_device = false
"#;

#[test]
fn nothing_leaks_from_the_bump_of_a_private_pin_to_its_gates_verdict() {
    let mut public = Public::new();
    let (sandbox, engine) = (public.hosted.sandbox.clone(), public.hosted.engine.clone());
    let kernels = sandbox.remote("1bit-MONSTER/gpu-kernels");
    let commit_source = |body: &str| {
        let source = format!("#include <stdio.h>\nint main(void) {{ {body} }}\n");
        kernels.write(&format!("addons/hip-hrx/{MARKER}.c"), source);
        kernels.commit(&format!("Tune the {MARKER} kernel"))
    };
    commit_source("puts(\"PASS\");");
    let policy = engine.read("pins.toml");
    engine.write("pins.toml", policy.split("[gate]").next().unwrap().to_owned() + GATE);
    public.hosted.pin_gpu_kernels(&kernels, "path=addons/hip-hrx\nrequire=CMakeLists.txt\n");
    engine.run("init --workflows").exits(0);
    public.hosted.land("Add the workflows");

    commit_source(&format!("int {MARKER}_trick = ;"));
    public.run("bump gpu-kernels --pr", 1);
    assert_eq!(public.hosted.github.issues().len(), 1);
    kernels.write("addons/hip-hrx/CMakeLists.txt", MARKER);
    kernels.commit(&format!("Build {MARKER}"));
    public.run("bump gpu-kernels --pr", 0);
    public.workflow("pins.yml", Event::Pull("opened", 2));
    assert_eq!(public.workflow("hw-gate.yml", Event::Pull("labeled", 2)), 1);
    assert_eq!(public.hosted.status(2).state, "failure");

    public.run("bump gpu-kernels", 0);
    public.run("gate run --out ../receipt.json", 1);
    // The machine keeps the compiler's words.
    engine.shell(&format!("grep -rq '{MARKER}.c:.*error' .git/onebit-pins")).exits(0);
    let talks = format!("puts(\"FAIL {MARKER} step\\n  said: {MARKER}\\nFAIL\"); return 1;");
    for is_built in [false, true] {
        if is_built {
            commit_source(&talks);
            public.run("bump gpu-kernels", 0);
            public.run("gate run --out ../receipt.json --record", 1);
        }
        for format in ["text", "markdown", "junit", "html", "receipt"] {
            public.run(&format!("gate report ../receipt.json --format {format}"), 1);
        }
    }
    engine.commit("Record the run");
    for (line, code) in
        [("status", 0), ("audit", 0), ("gate plan", 0), ("gate status", 2), ("review", 2)]
    {
        public.run(line, code);
    }
    let back = format!("bump gpu-kernels --to {}", kernels.git("rev-parse HEAD~"));
    public.run(&back, 1);
    public.run(&format!("{back} --allow-rollback"), 0);
    public.run("check --base HEAD~", 1);

    sandbox.serve_packs_with(&format!("echo 'cannot read {MARKER}.c' >&2; exit 1"));
    kernels.change(MARKER);
    engine.replace("pins.toml", "access_optional = true", "");
    public.run("bump gpu-kernels", 2);
    let seen = [
        "Bump gpu-kernels to",
        "the build failed",
        "\"backend\": \"hrx\"",
        "Comment {",
        "is failing",
    ];
    public.assert_clean(&[], &seen);
}

#[test]
fn nothing_leaks_from_a_private_fork_that_the_public_repository_pins() {
    let mut public = Public::new();
    let (sandbox, engine) = (public.hosted.sandbox.clone(), public.hosted.engine.clone());
    let (upstream, file) = (sandbox.remote("up/lib"), format!("{MARKER}.c"));
    upstream.write("first.txt", "a line\n".repeat(30));
    upstream.commit("Start");
    let fork = upstream.forked_as("ours/lib");
    fork.git(&format!("mv first.txt {file}"));
    fork.append(&file, MARKER);
    fork.commit(&format!("Add {MARKER}"));
    engine.add_submodule("lib", &fork);
    let table = format!("[pins.lib]\nprivate = true\nfork = {{ upstream = '{}' }}\n", upstream.url);
    engine.append("pins.toml", &table);
    public.hosted.land("Pin a private fork");
    upstream.append("first.txt", "theirs");
    upstream.commit("Edit the same file");

    public.run("bump lib --pr", 1);
    engine.replace("pins.toml", "fork = {", "fork = { strategy = 'rebase',");
    public.run("fork sync lib", 1);
    engine.replace("pins.toml", "strategy = 'rebase'", "keep_ours = ['*.c']");
    public.hosted.land("Keep our side");
    fork.protect("*", MARKER);
    public.run("bump lib --pr", 1);
    fork.unprotect();
    public.run("fork sync lib --dry-run", 0);
    public.run("bump lib --pr", 0);
    public.run("bump lib", 0);
    public.assert_clean(
        &[&upstream],
        &["conflicts with upstream", "rejected the push", "keeps the fork's side"],
    );
}

#[test]
fn nothing_leaks_from_a_private_tree_with_pins_of_its_own() {
    let mut public = Public::new();
    let private = Private::new(&public.hosted);
    let extra = public.hosted.sandbox.remote(MARKER);
    extra.change(MARKER);
    private.tree.add_submodule(&format!("{MARKER}-extra"), &extra);
    private.tree.commit("Add a pin that the engine lacks");
    extra.change(&format!("{MARKER} again"));
    public.hosted.move_upstream();
    let mut run =
        |command: &str, code| public.run(&format!("{command} --private ../gpu-kernels"), code);

    run("status", 0);
    private.hrx_system.protect("*", MARKER);
    run("bump hrx", 1);
    private.hrx_system.unprotect();
    run("bump --all --dry-run", 0);
    run("bump --all", 0);
    private.tree.run(&format!("hold rocmfpx --why {MARKER}")).exits(0);
    run("bump rocmfpx", 0);
    for folder in [private.llama.folder.clone(), private.tree.sandbox.path("cache")] {
        std::fs::remove_dir_all(folder).unwrap();
    }
    run("status", 2);
    private.tree.append("pins.toml", &format!("{MARKER} = = 1\n"));
    run("status", 2);
    run("bump hrx", 2);
    let (llama, hrx_system) = (public.hosted.llama.clone(), public.hosted.hrx_system.clone());
    public.assert_clean(&[&llama, &hrx_system], &["committed", "it failed in the private tree"]);
}

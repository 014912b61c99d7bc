//! The workflows that `init --workflows` writes, and this repository's own.

use std::collections::BTreeMap;
use std::path::Path;

use crate::support::github::{Event, GitHub, Hosted};
use crate::support::{Sandbox, Single, TestRepo, World};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const ROCMFPX: &str = "third_party/llama.cpp-rocmfpx";

fn workflows(root: impl AsRef<Path>) -> BTreeMap<String, String> {
    let files = root.as_ref().join(".github/workflows").read_dir().unwrap().map(Result::unwrap);
    let text = |path| std::fs::read_to_string(path).unwrap();
    files.map(|file| (file.file_name().into_string().unwrap(), text(file.path()))).collect()
}

fn copy_ours(repo: &TestRepo, path: &str) {
    repo.write(path, std::fs::read(Path::new(ROOT).join(path)).unwrap());
}

#[test]
fn this_repositorys_workflows_are_what_init_writes() {
    let copy = Sandbox::new().repo("copy");
    ["Cargo.toml", "pins.toml", ".gitmodules"].iter().for_each(|path| copy_ours(&copy, path));
    [World::LLAMA, World::HRX_SYSTEM, ROCMFPX].iter().for_each(|it| copy.link(it, &"1".repeat(40)));
    copy.commit("Copy this repository's policy");
    copy.run("init --workflows --offline").exits(0);
    let (written, mut ours) = (workflows(&copy.folder), workflows(ROOT));
    ours.retain(|name, _| !["ci.yml", "release.yml"].contains(&&**name));
    let names = ["bump-hrx.yml", "bump-rocmfpx.yml", "hw-gate.yml", "pins.yml"];
    assert_eq!(written.keys().collect::<Vec<_>>(), names);
    assert!(ours == written, "delete them, and run `cargo run -- init --workflows --offline`");
    assert!(copy.read("pins.toml").contains("status = \"fixture-gate\""));
}

#[test]
fn this_repositorys_workflows_run_as_written() {
    let hosted = Hosted::on(GitHub::enterprise).with_quick_gate();
    let rocmfpx = hosted.sandbox.remote("charlie/rocmfpx");
    rocmfpx.change("first");
    hosted.engine.add_submodule(ROCMFPX, &rocmfpx);
    hosted.engine.append("pins.toml", &format!("\n[pins.rocmfpx]\npath = \"{ROCMFPX}\"\n"));
    copy_ours(&hosted.engine, "LICENSE");
    workflows(ROOT)
        .keys()
        .for_each(|it| copy_ours(&hosted.engine, &format!(".github/workflows/{it}")));
    hosted.land("Take this repository's workflows");
    hosted.move_upstream();
    rocmfpx.change("second");

    for name in ["bump-hrx.yml", "bump-rocmfpx.yml"] {
        hosted.workflow(name, Event::Schedule).ends("");
        hosted.workflow(name, Event::ByHand(None)).ends("bump: success");
    }
    assert_eq!(hosted.github.pulls().len(), 2);
    hosted.workflow("pins.yml", Event::Pull("opened", 1)).ends("check: success");
    let gate = hosted.workflow("hw-gate.yml", Event::Pull("opened", 1));
    gate.ends("plan: success, run: success, publish: success");
    let release =
        hosted.workflow("release.yml", Event::Tag).ends("build: success, publish: success");
    assert!(release.log.contains("./onebit-pins-linux-x86_64.tar.gz"), "{}", release.log);
}

#[test]
fn another_repository_gets_a_pinned_install_and_keeps_its_own_edits() {
    let Single { app, .. } = Single::new();
    app.run("init --workflows").exits(0).says("HRX_BUMP_TOKEN");
    let written = workflows(&app.folder);
    assert_eq!(written.keys().collect::<Vec<_>>(), ["bump-lib.yml", "pins.yml"]);
    let version = concat!("--tag v", env!("CARGO_PKG_VERSION"));
    assert!(written.values().all(|text| text.contains(version) && !text.contains("vars.")));
    app.write(".github/workflows/bump-lib.yml", written["bump-lib.yml"].replace('\n', "\r\n"));
    app.write(".github/workflows/pins.yml", "mine");
    let again = app.run_in_vain("init --workflows", 0);
    again.says("pins.yml exists and differs").never_says("bump-lib.yml");
}

#[test]
fn every_action_is_pinned_by_a_commit_id() {
    let pinned = regex::Regex::new(r"uses: [\w/-]+@[0-9a-f]{40} # v\d").unwrap();
    let all: String = workflows(ROOT).into_values().collect();
    assert_eq!(pinned.find_iter(&all).count(), all.matches(" uses:").count());
}

#[test]
fn the_bumps_of_patched_forks_bring_upstream_in_once() {
    let hosted = Hosted::new();
    let (sandbox, engine, tools) =
        (&hosted.sandbox, &hosted.engine, hosted.sandbox.remote("amd/tools"));
    tools.change("first");
    engine.add_submodule("tools", &tools);
    engine.append("pins.toml", "\n[pins.tools]\npath = \"tools\"\n");
    let units = [("llama", World::LLAMA, &hosted.llama), ("tools", "tools", &tools)];
    let forks = units.map(|(name, path, upstream)| {
        let fork = sandbox.remote(&format!("onebit/{name}"));
        fork.git(&format!("pull --quiet {} main", upstream.url));
        engine.link(path, &fork.change("our patch"));
        engine.replace(".gitmodules", &upstream.url, &fork.url);
        engine.append(
            "pins.toml",
            &format!("\n[pins.{name}.fork]\nupstream = \"{}\"\n", upstream.url),
        );
        fork
    });
    engine.git("add --all");
    engine.run("registry build").exits(0);
    engine.run("init --workflows").exits(0);
    hosted.land("Carry patches");
    hosted.move_upstream();
    tools.change("second");

    for _day in 0..2 {
        sandbox.advance_clock(86_400);
        hosted.workflow("bump-hrx.yml", Event::Schedule).ends("bump: success");
        hosted.workflow("bump-tools.yml", Event::Schedule).ends("bump: success");
    }
    let pulls: [_; 2] = hosted.github.pulls().try_into().unwrap();
    for ((pull, fork), (_, path, upstream)) in pulls.iter().zip(forks).zip(units) {
        let pinned =
            hosted.github.origin.git(&format!("rev-parse {}:{path}", pull.branches().head));
        assert_eq!((pinned, fork.git("rev-parse HEAD^2")), (fork.head(), upstream.head()));
        assert!(pull.body.contains("## READY"), "{}", pull.body);
    }
}

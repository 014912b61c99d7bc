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
    let names = ["bump-hrx.yml", "bump-rocmfpx.yml", "hw-gate.yml", "pins-trigger.yml", "pins.yml"];
    assert_eq!(written.keys().collect::<Vec<_>>(), names);
    assert!(ours == written, "run `cargo run -- init --workflows --update --offline`");
    assert!(copy.read("pins.toml").contains("status = \"fixture-gate\""));
}

#[test]
fn this_repositorys_workflows_run_as_written() {
    let hosted = Hosted::on(GitHub::enterprise).with_quick_gate();
    let rocmfpx = hosted.sandbox.remote("charlie/rocmfpx");
    rocmfpx.change("first");
    hosted.engine.add_submodule(ROCMFPX, &rocmfpx);
    hosted.engine.append("pins.toml", &format!("\n[pins.rocmfpx]\npath = \"{ROCMFPX}\"\n"));
    copy_ours(&hosted.engine, "action.yml");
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
}

#[test]
fn another_repository_gets_a_pinned_install_and_keeps_its_own_edits() {
    let Single { app, .. } = Single::new();
    app.run("init --workflows").exits(0).says("HRX_BUMP_TOKEN");
    let written = workflows(&app.folder);
    assert_eq!(
        written.keys().collect::<Vec<_>>(),
        ["bump-lib.yml", "pins-trigger.yml", "pins.yml"]
    );
    let version = concat!("version: v", env!("CARGO_PKG_VERSION"));
    assert!(["bump-lib.yml", "pins.yml"].iter().all(|name| written[*name].contains(version)));
    assert!(written.values().all(|text| !text.contains("ONEBIT_PINS_BUMPS")));
    app.write(".github/workflows/bump-lib.yml", written["bump-lib.yml"].replace('\n', "\r\n"));
    app.write(".github/workflows/pins.yml", "mine");
    let again = app.run_in_vain("init --workflows", 0);
    again.says("pins.yml exists and differs").never_says("bump-lib.yml");
}

#[test]
fn the_apps_token_may_write_workflows_only_where_a_bump_changes_them() {
    let pin = "[pins.lib]\npath = \"lib\"\n";
    for (rest, is_asked) in [
        ("", false),
        ("[[companions]]\npin = \"lib\"\npath = \"lib.txt\"", false),
        ("[[companions]]\npin = \"lib\"\npath = \".github/workflows/ci.yml\"\nkey = \"LIB\"", true),
        ("after = [{ run = [\"make\"], writes = [\".github/workflows/*.yml\"] }]", true),
        ("[pins.lib.fork]\nupstream = \"../upstream\"\nmirror = \"mirror\"", true),
    ] {
        let Single { app, .. } = Single::new();
        app.write("pins.toml", format!("{pin}{rest}\n"));
        app.run("init --workflows").exits(0);
        let bump = &workflows(&app.folder)["bump-lib.yml"];
        assert!(bump.contains("permission-contents: write"));
        assert_eq!(bump.contains("permission-workflows: write"), is_asked, "{rest}");
    }
}

#[test]
fn every_action_is_pinned_by_a_commit_id() {
    let pinned = regex::Regex::new(r"uses: [\w/-]+@[0-9a-f]{40} # v\d").unwrap();
    let mut all: String = workflows(ROOT).into_values().collect();
    all += include_str!("../../../action.yml");
    let others = all.matches(" uses:").count() - all.matches(" uses: ./").count();
    assert_eq!(pinned.find_iter(&all).count(), others);
}

#[test]
fn the_action_and_the_install_script_default_to_this_version() {
    let version = concat!("v", env!("CARGO_PKG_VERSION"));
    assert!(include_str!("../../../action.yml").contains(&format!("default: {version}\n")));
    assert!(include_str!("../../../install.sh").contains(&format!("VERSION:-{version}}}")));
}

#[test]
fn update_refreshes_the_releases_workflows_and_ours_and_never_an_edited_one() {
    let Single { app, .. } = Single::new();
    let path = |name: &str| format!(".github/workflows/{name}");
    for name in ["bump-lib.yml", "pins.yml", "hw-gate.yml"] {
        app.write(
            &path(name),
            std::fs::read(format!("{ROOT}/tests/formats/1/workflows/{name}")).unwrap(),
        );
    }
    app.write(&path("mine.yml"), "name: mine\n");
    app.run("init --workflows").exits(0).says("pins.yml is out of date; --update");
    let run = app.run("init --workflows --update").exits(0).says("-  pull_request_target:");
    run.says("+  workflow_run:").says("removed .github/workflows/hw-gate.yml");
    app.run_in_vain("init --workflows --update", 0).never_says("wrote");

    app.replace(&path("pins.yml"), "timeout-minutes: 30", "timeout-minutes: 45");
    let line =
        "init --workflows --update --secret PINS_TOKEN --install-from https://example.test/me/pins";
    app.run(line).exits(0).says("pins.yml exists and differs").says("-    timeout-minutes: 45");
    let written = workflows(&app.folder);
    assert!(
        written["pins.yml"].contains("timeout-minutes: 45") && written.contains_key("mine.yml")
    );
    assert!(written["bump-lib.yml"].contains("secrets.PINS_TOKEN || secrets.HRX_BUMP_TOKEN"));
    assert!(written["bump-lib.yml"].contains("repository: https://example.test/me/pins\n"));
    app.run_in_vain("init --workflows --update", 0).never_says("wrote");
    app.run_in_vain("init --workflows --secret 'A }}'", 2).says("--secret: expected letters");
}

#[test]
fn update_keeps_a_value_that_a_person_changed_in_the_releases_workflows() {
    let Single { app, .. } = Single::new();
    for (name, old, new) in [
        ("bump-lib.yml", "41 6", "5 4"),
        ("bump-lib.yml", "lib --pr", "lib --pr --base release-1"),
        ("hw-gate.yml", "runs-on: self-hosted", "runs-on: [self-hosted, gpu]"),
        ("pins.yml", "--tag v0.1.0", "--branch next"),
    ] {
        let path = format!(".github/workflows/{name}");
        app.write(
            &path,
            std::fs::read(format!("{ROOT}/tests/formats/1/workflows/{name}")).unwrap(),
        );
        app.replace(&path, old, new);
        app.run("init --workflows --update").exits(0);
        assert!(app.read(&path).contains(new), "{new}");
    }
}

#[test]
fn a_server_without_the_new_artifact_service_gets_the_old_actions() {
    let Single { app, .. } = Single::new();
    app.write("pins.toml", "[gate.checks.a]\nkind = 'script'\nrun = ['true']\n");
    app.run("init --workflows --forge enterprise-server").exits(0);
    let gate = &workflows(&app.folder)["hw-gate.yml"];
    assert!(gate.matches("-artifact@").count() == 2 && gate.matches("# v3.").count() == 2);
    assert!(!gate.contains("overwrite:"));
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

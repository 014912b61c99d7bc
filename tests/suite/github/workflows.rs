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
    ["pins.toml", ".gitmodules"].iter().for_each(|path| copy_ours(&copy, path));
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
        hosted.workflow(name, Event::Schedule).ends("bump: success");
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
    assert_eq!(written.keys().collect::<Vec<_>>(), ["bumps.yml", "pins-trigger.yml", "pins.yml"]);
    let version = concat!("version: v", env!("CARGO_PKG_VERSION"));
    assert!(["bumps.yml", "pins.yml"].iter().all(|name| written[*name].contains(version)));
    app.write(".github/workflows/bumps.yml", written["bumps.yml"].replace('\n', "\r\n"));
    app.write(".github/workflows/pins.yml", "mine");
    let again = app.run_in_vain("init --workflows", 0);
    again.says("pins.yml exists and differs").never_says("bumps.yml");
}

#[test]
fn the_release_workflow_needs_its_table_and_releases_with_only_its_own_permissions() {
    let hosted = Hosted::on(GitHub::enterprise).with_quick_gate();
    hosted.engine.append("pins.toml", "\n[release]\nschedule = '7 4 * * 0'\n");
    hosted.engine.run("init --workflows").exits(2).says("a `tag` with a date");
    hosted.engine.append("pins.toml", "tag = 'v{year}.{week}'\n");
    hosted.engine.run("init --workflows").exits(0).says("ONEBIT_PINS_RELEASE_KEY");
    hosted.land("Release weekly");
    hosted.workflow("pins-release.yml", Event::Schedule).ends("release: success");
    let [release] = &hosted.github.releases()[..] else { panic!() };
    assert!(!release.draft && release.body.contains("## Tested on"), "{}", release.body);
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
        let (_, bump) = workflows(&app.folder).pop_first().unwrap();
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
fn update_refreshes_and_removes_our_files_and_never_an_edited_one() {
    let Single { app, .. } = Single::new();
    let path = |name: &str| format!(".github/workflows/{name}");
    app.write("pins.toml", "[pins.lib]\nschedule = '1 2 * * *'\n");
    app.write(&path("mine.yml"), "name: mine\n");
    app.run("init --workflows").exits(0).says("wrote .github/workflows/bump-lib.yml");
    app.write("pins.toml", "[pins.lib]\n");
    app.run("init --workflows").exits(0).says("bump-lib.yml is no longer called for");
    app.run("init --workflows --update").exits(0).says("removed .github/workflows/bump-lib.yml");
    app.run_in_vain("init --workflows --update", 0).never_says("wrote");

    app.replace(&path("pins.yml"), "timeout-minutes: 30", "timeout-minutes: 45");
    let line =
        "init --workflows --update --secret PINS_TOKEN --install-from https://example.test/me/pins";
    app.run(line).exits(0).says("pins.yml exists and differs").says("-    timeout-minutes: 45");
    let written = workflows(&app.folder);
    assert!(written["pins.yml"].contains("timeout-minutes: 45"));
    assert!(written.contains_key("mine.yml"));
    assert!(written["bumps.yml"].contains("secrets.PINS_TOKEN || secrets.HRX_BUMP_TOKEN"));
    assert!(written["bumps.yml"].contains("repository: https://example.test/me/pins\n"));
    app.run_in_vain("init --workflows --update", 0).never_says("wrote");
    app.run_in_vain("init --workflows --secret 'A }}'", 2).says("--secret: expected letters");
}

#[test]
fn only_a_fork_or_a_unit_with_its_own_schedule_has_a_file_and_no_two_share_one() {
    let Single { app, sandbox, .. } = Single::new();
    let remote = sandbox.remote("org/more");
    remote.change("first");
    let mut policy = String::new();
    for (name, keys) in [
        ("plain", ""),
        ("manual", "manual = true\nschedule = '1 1 * * *'"),
        ("never", "schedule = 'never'"),
        ("hidden", "private = true\nschedule = '2 2 * * *'"),
        ("forked", "fork.upstream = '../upstream'"),
        ("a/b", "schedule = '3 3 * * *'"),
        ("a-b", "schedule = '3 3 * * *'"),
    ] {
        app.add_submodule(name, &remote);
        policy += &format!("[pins.'{name}']\n{keys}\n");
    }
    app.write("pins.toml", policy);
    app.run("init --workflows").exits(0);
    let mut written = workflows(&app.folder);
    written.retain(|name, _| name.starts_with("bump"));
    let mut commands: Vec<&str> = written
        .values()
        .flat_map(|text| {
            text.lines().filter_map(|line| Some(line.split_once("run: onebit-pins ")?.1))
        })
        .collect();
    commands.sort();
    let expected = [
        "bump --pr -- \"$PIN\"",
        "bump --scheduled --pr",
        "bump a-b --pr",
        "bump a/b --pr",
        "bump forked --pr",
        "fork sync forked",
    ];
    assert_eq!((written.len(), &commands[..]), (4, &expected[..]));
    assert!(written.values().all(|text| text.matches("cron:").count() == 1));
}

#[test]
fn the_shared_workflow_bumps_the_pin_that_a_person_names_and_takes_that_as_text() {
    let hosted = Hosted::on(GitHub::enterprise);
    for name in ["a", "b"] {
        let remote = hosted.sandbox.remote(&format!("org/{name}"));
        remote.change("first");
        hosted.engine.add_submodule(name, &remote);
        remote.change("second");
    }
    hosted.engine.append("pins.toml", "\n[pins.b]\nmanual = true\n");
    hosted.engine.run("init --workflows").exits(0);
    hosted.land("Add two pins");
    for text in ["--all", "a b", "$(echo a)"] {
        hosted.workflow("bumps.yml", Event::Named(text)).ends("bump: failure");
    }
    assert_eq!(hosted.github.pulls().len(), 0);
    hosted.workflow("bumps.yml", Event::Named("b")).ends("bump: success");
    let [pull] = hosted.github.pulls().try_into().unwrap();
    assert!(pull.branches().head.starts_with("bump-b/"));
}

#[test]
fn the_shared_schedule_follows_the_policy_with_no_update_of_its_file() {
    let hosted = Hosted::on(GitHub::enterprise);
    let add = |name: &str, keys: &str| {
        let remote = hosted.sandbox.remote(&format!("org/{name}"));
        remote.change("first");
        hosted.engine.add_submodule(name, &remote);
        hosted.engine.append("pins.toml", &format!("\n[pins.{name}]\n{keys}\n"));
        remote.change("second");
    };
    add("removed", "");
    hosted.engine.run("init --workflows").exits(0);
    hosted.land("Add a pin");
    hosted.engine.git("rm --quiet removed");
    hosted.engine.replace("pins.toml", "[pins.removed]", "");
    hosted.land("Remove it");
    hosted.move_upstream();
    hosted.workflow("bumps.yml", Event::Schedule).ends("bump: success");
    assert_eq!(hosted.github.pulls().len(), 0);

    add("added", "");
    add("manual", "manual = true");
    add("never", "schedule = 'never'");
    add("hidden", "private = true");
    add("apart", "schedule = '1 1 * * *'");
    hosted.land("Add others");
    hosted.workflow("bumps.yml", Event::Schedule).ends("bump: success");
    let [pull] = hosted.github.pulls().try_into().unwrap();
    assert!(pull.branches().head.starts_with("bump-added/"));
}

#[test]
fn a_push_to_the_default_branch_takes_a_stale_green_back() {
    let hosted = Hosted::on(GitHub::enterprise).with_quick_gate();
    hosted.engine.run("init --workflows").exits(0);
    hosted.land("Add the workflows");
    hosted.move_upstream();
    hosted.engine.run("bump hrx --pr").exits(0);
    hosted.workflow("hw-gate.yml", Event::Pull("opened", 1));
    let gate = || {
        let statuses = hosted.github.statuses(&hosted.head_of(1));
        statuses.into_iter().rfind(|it| it.context == "hw-gate").unwrap().state
    };
    hosted.commit_on("main", "main", |engine| engine.append("check.sh", "exit 1\n"));
    hosted.workflow("pins.yml", Event::Push("other")).ends("");
    assert_eq!(gate(), "success");
    hosted.workflow("pins.yml", Event::Push("main")).ends("recheck: success");
    assert_eq!(gate(), "pending");
}

#[test]
fn on_gitea_the_files_go_in_its_own_folder_only_if_that_is_there() {
    let Single { app, .. } = Single::new();
    app.run("init --workflows --forge gitea").exits(0).never_says(".gitea/");
    app.write(".gitea/workflows/ci.yml", "name: ci\n");
    let run = app.run("init --workflows --update").exits(0);
    run.says("wrote .gitea/workflows/pins.yml").says("removed .github/workflows/pins.yml");
    let run = app.run("init --workflows --update --forge github").exits(0);
    run.says("removed .gitea/workflows/pins.yml").never_says("ci.yml");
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
        let headline = if path == World::LLAMA { "## WAITING FOR THE GATE" } else { "## READY" };
        assert!(pull.body.contains(headline), "{}", pull.body);
    }
}

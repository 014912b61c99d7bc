//! `watch`, its issue and its workflow.

use serde_json::json;

use crate::support::github::{Event, Fault, GitHub, Hosted, Small};
use crate::support::hub::{Access, Hub};

const MARKER: &str = "<!-- onebit-pins:watch -->";
const WATCHED: &str = "[pins.a]\nmanual = true\n[pins.b]\nschedule = 'never'\n";

#[test]
fn one_issue_is_opened_edited_left_alone_and_closed() {
    let small = Small::new(WATCHED);
    let Small { app, github, .. } = &small;
    github.open_issue("stranger", "Mine", &format!("{MARKER}\nMine"));
    small.release("c");
    app.run("watch --issue").exits(0).says("All clear: 2 watched pins");
    assert!(github.take_writes().is_empty());

    small.release("a");
    app.run("watch").exits(1).says("a: 1 new commit").says("to take it: onebit-pins bump a");
    app.run("watch --issue").exits(0).says("opened");
    assert_eq!(github.take_writes(), ["issues/create"]);
    small.sandbox.advance_clock(86_400);
    github.edit(2, |issue| issue.body = issue.body.trim_end().replace('\n', "\r\n"));
    app.run("watch --issue").exits(0).says("nothing has changed");
    assert!(github.take_writes().is_empty());

    small.release("b");
    app.run("watch --issue").exits(0);
    assert_eq!(github.take_writes(), ["issues/update"]);
    insta::assert_snapshot!("issue", crate::support::without_ids(&github.issues()[1].body));

    app.run("bump a b").exits(0);
    app.run("watch --issue").exits(0).says("closed");
    let issues = github.issues();
    assert_eq!(issues.iter().map(|it| it.open).collect::<Vec<_>>(), [true, false]);
    assert!(issues[0].body.ends_with("Mine"));
}

#[test]
fn the_issue_is_open_exactly_while_a_pin_is_behind_or_unread() {
    for mut trial in crate::support::trials(2, 20) {
        let small = Small::new(WATCHED);
        let mut is_behind = [false; 2];
        let mut is_down = [false; 2];
        for _ in 0..8 {
            let at = trial.choose(&[0, 1]);
            let name = Small::PINS[at];
            let folder = small.upstream(name).folder;
            let step = trial.choose(&["release", "bump", "bump", "outage"]);
            trial.log(format!("{step} {name}"));
            if is_down[at] {
                std::fs::rename(folder.with_extension("away"), &folder).unwrap();
                is_down[at] = false;
            } else if step == "outage" {
                std::fs::rename(&folder, folder.with_extension("away")).unwrap();
                is_down[at] = true;
            } else if step == "release" {
                small.release(name);
                is_behind[at] = true;
            } else {
                small.app.run(&format!("bump {name}")).exits(0);
                is_behind[at] = false;
            }
            let is_unread = is_down.contains(&true);
            let run = small.app.run("watch --issue").exits(if is_unread { 2 } else { 0 });
            let open: Vec<_> = small.github.issues().into_iter().filter(|it| it.open).collect();
            assert_eq!(open.len(), usize::from(is_unread || is_behind.contains(&true)));
            assert_eq!(run.stdout.contains("All clear"), open.is_empty());
            assert_eq!(open.iter().any(|it| it.body.contains("### Not checked")), is_unread);
        }
    }
}

#[test]
fn watched_paths_and_holds_decide_what_is_news() {
    let small = Small::new("[pins.a]\nmanual = true\nwatch = ['v']\n");
    small.upstream("a").change("Unrelated");
    small.app.run("watch").exits(0);
    small.release("a");
    small.app.run("watch --offline").exits(2).says("a: not checked").never_says("All clear");
    small.app.run("watch").exits(1).says("Version 2").never_says("Unrelated");
    small.app.run("hold a --why 'it is slow'").exits(0);
    small.app.run("watch").exits(0).says("aren't held");

    let upstream = small.upstream("a");
    upstream.git("checkout --quiet --orphan new");
    upstream.commit("Start again");
    upstream.git("branch --quiet --move --force main");
    upstream.forget_the_unreachable();
    small.app.run("watch").exits(1).never_says("not checked");
}

#[test]
fn others_words_stay_text_and_private_ones_stay_out() {
    let small = Small::new("[pins.a]\nmanual = true\n[pins.b]\nmanual = true\nprivate = true\n");
    small.upstream("a").write("v", "2");
    small
        .upstream("a")
        .commit("Fixes #1 and !2 for @octocat ``` <img src=x> [a](https://b.test) <!--");
    small.upstream("b").change("Canary");
    small.app.run("watch --issue --json").exits(0).never_says("Canary");
    let body = small.github.issues()[0].body.replacen(MARKER, "", 1);
    for live in ["#1", "!2", "@octocat", "```", "<", "[a]", "https://", "Canary"] {
        assert!(!body.contains(live), "{live} in {body}");
    }
    assert!(body.contains("`b`: 1 new commit."), "{body}");
}

#[test]
fn a_forge_that_refuses_the_issue_is_an_error_beside_the_report() {
    let small = Small::new(WATCHED);
    small.release("a");
    small.github.fail("issues/create", 1, Fault::Refuse(410, "Issues are disabled", Vec::new()));
    small.app.run("watch --issue").exits(2).says("1 new commit").says("cannot update the issue");
}

#[test]
fn the_workflow_is_there_only_for_watched_pins_and_runs_as_written() {
    const WORKFLOW: &str = ".github/workflows/pins-watch.yml";
    let hosted = Hosted::on(GitHub::enterprise);
    let engine = &hosted.engine;
    engine.run("init --workflows").exits(0);
    assert!(!engine.folder.join(WORKFLOW).exists());
    engine.replace("pins.toml", "[pairs.hrx]", "[pairs.hrx]\nmanual = true");
    engine.run("doctor --only forge --offline").says("pins-watch.yml");
    engine.run("init --workflows --update").exits(0);
    assert!(engine.read(WORKFLOW).contains("HF_TOKEN: ${{ secrets.HF_TOKEN }}"));
    hosted.land("Watch the pair");
    hosted.move_upstream();
    for _ in 0..2 {
        hosted.workflow("pins-watch.yml", Event::Schedule).ends("watch: success");
    }
    let [issue] = &hosted.github.issues()[..] else { panic!("not one issue") };
    assert!(issue.body.contains("`onebit-pins bump hrx`"), "{}", issue.body);
}

#[test]
fn models_report_their_files_and_a_gated_one_prevents_the_all_clear() {
    let each = "path = 'pins.json', url = 'https://huggingface.co/{key}', revision = '/commit'";
    let small = Small::new(&format!("[pins.models]\neach = {{ {each}, files = '/files' }}\n"));
    let Small { app, github, sandbox } = &small;
    let hub = Hub::start(sandbox);
    let model = hub.model("acme/m");
    let file = |name| json!({ "oid": model.write_large(name, name), "size": 6 });
    let files =
        json!({ "a.q4nx": file("a.q4nx"), "b.gguf": file("b.gguf"), "c.gguf": file("c.gguf") });
    let list = json!({ "acme/m": { "commit": model.commit("Upload"), "files": files } });
    app.write("pins.json", list.to_string());
    app.commit("List the models");
    app.run("watch --issue").exits(0).says("All clear: 1 watched pin");

    app.replace("pins.json", "\"size\":6", "\"size\":7");
    app.commit("List other bytes");
    app.run("watch").exits(1).says("3 changed files").never_says("new commit");
    app.run("hold acme/m --why 'it is good'").exits(0);
    app.run("watch").exits(1).says("3 changed files");
    app.git("reset --quiet --hard HEAD~");
    app.replace("pins.json", &model.head(), "main");
    app.commit("Name a branch");
    app.run("watch").exits(1).says("pins nothing");
    app.git("reset --quiet --hard HEAD~");

    model.write_large("a.q4nx", "again");
    model.git("rm --quiet b.gguf");
    model.write_large("@team #1.q4nx", "new");
    model.write("README.md", "No weights");
    for shard in 0..44 {
        model.write_large(&format!("shard-{shard}.gguf"), "new");
    }
    model.commit("Quantise again");
    app.run("watch --issue").exits(0);
    let body = || github.issues().pop().filter(|it| it.open).unwrap().body;
    let summary = "1 new commit, 1 changed file, 1 vanished file, 45 new weight files";
    for words in [summary, "changed: `a.q4nx`", "vanished: `b.gguf`", "new: @ team # 1.q4nx"] {
        assert!(body().contains(words), "{words} in {}", body());
    }
    assert!(body().contains("take what has vanished off its list"), "{}", body());
    assert_eq!(body().matches("- new: ").count(), 40);

    model.git("reset --quiet --hard HEAD~");
    hub.state().access.insert("acme/m".into(), Access::Gated);
    app.run("watch --issue").exits(2).never_says("All clear");
    assert!(body().contains("1 not checked"), "{}", body());
    hub.state().access.clear();
    let away = model.folder.with_extension("away");
    std::fs::rename(&model.folder, &away).unwrap();
    app.run("watch --issue").exits(0);
    std::fs::rename(&away, &model.folder).unwrap();
    assert!(body().contains("is gone"), "{}", body());
    app.run("watch --issue").exits(0).says("closed");

    app.write("pins.json", "{");
    app.commit("Break the list");
    app.run("watch").exits(2).says("models: not checked");
}

#[test]
fn a_branch_that_was_wound_back_past_the_pin_needs_attention() {
    let small = Small::new(WATCHED);
    small.release("a");
    small.app.run("bump a").exits(0);
    small.upstream("a").git("branch kept");
    small.upstream("a").git("reset --quiet --hard HEAD~");
    small.app.run("watch").exits(1).says("no longer has the pinned commit");
}

//! `release --publish`, on the stand-in for GitHub.

use std::collections::BTreeMap;

use crate::support::github::{Asset, Fault, GitHub, Release};
use crate::support::{Sandbox, Single, TestRepo, fault_points};

const UPLOAD: &str = "repos/upload-release-asset";
/// Its package differs each time.
const PACKAGE: &str = "#!/bin/sh\necho $$ | tee -a ~/packaged >\"$1/my app.txt\"\n";
const POLICY: &str = "[release]\ntag = 'v{year}.{week}'\n\
                      package = [{ run = ['./package.sh', '{out}'] }]\n";

struct Rig {
    sandbox: Sandbox,
    app: TestRepo,
    github: GitHub,
}

impl Rig {
    fn on(start: fn(&Sandbox) -> GitHub) -> Rig {
        let Single { sandbox, app, .. } = Single::new();
        let github = start(&sandbox);
        sandbox.set_env("GITHUB_API_URL", &github.api_url);
        sandbox.set_env("GITHUB_SERVER_URL", &github.server_url());
        sandbox.set_env("GITHUB_TOKEN", GitHub::BOT_TOKEN);
        app.git(&format!("remote add origin {}", github.origin.url));
        app.write("pins.toml", POLICY);
        app.write("package.sh", PACKAGE);
        let rig = Rig { sandbox, app, github };
        rig.push("Set the policy");
        rig
    }

    fn push(&self, message: &str) {
        self.app.change(message);
        self.app.git(&format!("push --quiet {} main", self.github.origin.folder.display()));
    }

    /// The tag has one release, which is published and has exactly the folder's files.
    #[track_caller]
    fn assert_published(&self, tag: &str, folder: &str) {
        let mut releases = self.github.releases();
        releases.retain(|release| release.tag == tag);
        let [release] = &releases[..] else { panic!("{releases:?}") };
        assert!(!release.draft && release.assets.iter().all(|asset| !asset.is_starter));
        let mut written = BTreeMap::new();
        for entry in self.sandbox.path(folder).read_dir().unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            written.insert(name, std::fs::read(entry.path()).unwrap());
        }
        assert_eq!(release.assets.len(), written.len());
        assert!(
            release.assets.iter().all(|asset| written.get(&asset.name) == Some(&asset.content))
        );
        assert_eq!(release.body.as_bytes(), written["RELEASE-NOTES.md"]);
        assert_eq!(self.github.origin.git(&format!("cat-file -t {tag}")), "tag");
        assert_eq!(self.github.origin.git(&format!("rev-parse {tag}^{{}}")), self.app.head());
    }

    fn add_draft(&self, author: &str, names: &[&str]) {
        let asset = |name: &&str| Asset {
            name: (*name).into(),
            content: b"stale".into(),
            uploader: author.into(),
            ..Asset::default()
        };
        let draft = Release {
            tag: "v2026.02".into(),
            author: author.into(),
            draft: true,
            assets: names.iter().map(asset).collect(),
            ..Release::default()
        };
        self.github.with_state(|state| state.own_releases.add(draft));
    }
}

#[test]
fn a_published_release_is_never_changed() {
    let rig = Rig::on(GitHub::enterprise);
    rig.app.run("release --out ../dist --publish --dry-run").exits(0);
    assert!(rig.github.take_writes().is_empty() && rig.github.origin.git("tag").is_empty());

    rig.app.run("release --out ../dist --publish").exits(0).says("releases/tag/v2026.02");
    rig.assert_published("v2026.02", "dist");
    let published = rig.github.releases();
    let downloads = rig.github.take_requests().into_iter().filter(|it| it.operation == "storage");
    assert_eq!(downloads.count(), published[0].assets.len());
    assert!(!published[0].prerelease);

    rig.app.run("release --out ../dist --publish").exits(0).says("already, with these files");
    rig.app
        .run("release --out ../other --publish")
        .exits(1)
        .says("never changed")
        .says("my.app.txt");
    assert!(rig.github.take_writes().is_empty());
    assert_eq!(rig.github.releases(), published);
}

#[test]
fn a_run_that_is_killed_at_any_request_is_finished_by_the_next() {
    let rig = Rig::on(GitHub::start);
    for step in fault_points() {
        rig.github.with_state(|state| state.own_releases.all.clear());
        let line = |folder: &str| format!("release --tag v1.{step} --out ../{folder} --publish");
        let first = format!("first-{step}");
        let mut command = rig.sandbox.tool(&rig.app.folder, &line(&first));
        let status = rig.github.kill_after(step - 1, &mut command);
        let is_published = rig.github.releases().iter().any(|release| !release.draft);
        // In a new folder, the package is made again and differs.
        let folder = if is_published || step % 3 == 0 { first } else { format!("second-{step}") };
        rig.app.run(&line(&folder)).exits(0);
        rig.assert_published(&format!("v1.{step}"), &folder);
        if status.success() {
            return assert!(step > 40, "only {step} steps");
        }
    }
}

#[test]
fn lost_replies_and_damaged_uploads_are_mended_in_the_same_run() {
    let rig = Rig::on(GitHub::start);
    for operation in ["repos/create-release", UPLOAD, "repos/update-release"] {
        rig.github.fail(operation, 1, Fault::LoseReply);
    }
    rig.github.fail(UPLOAD, 1, Fault::BreakUpload);
    rig.github.fail(UPLOAD, 1, Fault::Refuse(403, "Slow down", vec![("retry-after", "0".into())]));
    rig.github.fail("repos/get-release-asset", 1, Fault::Refuse(503, "Busy", Vec::new()));
    rig.github.with_state(|state| state.own_releases.corruptions = 3);
    rig.app.run("release --out ../dist --publish").exits(0);
    rig.assert_published("v2026.02", "dist");

    rig.push("More");
    rig.github.with_state(|state| state.own_releases.corruptions = usize::MAX);
    rig.app.run("release --tag v2-rc1 --out ../rc --publish").exits(2).says("came back");
    assert!(rig.github.releases()[1].draft);
    rig.github.with_state(|state| state.own_releases.corruptions = 0);
    rig.app.run("release --tag v2-rc1 --out ../rc --publish").exits(0);
    rig.assert_published("v2-rc1", "rc");
    assert!(rig.github.releases()[1].prerelease);
}

#[test]
fn a_drafts_stale_files_are_removed_and_a_persons_are_neither_removed_nor_published() {
    let rig = Rig::on(GitHub::start);
    rig.github.with_state(|state| state.own_releases.has_digests = true);
    rig.add_draft("person", &["installer.exe"]);
    let draft = rig.github.releases();
    rig.app.run("release --out ../dist --publish").exits(1).says("installer.exe");
    assert_eq!(rig.github.releases(), draft);

    rig.github.with_state(|state| state.own_releases.all.clear());
    rig.add_draft(GitHub::BOT, &["SHA256SUMS", "SHA256SUMS.sig", "old.zip"]);
    rig.add_draft(GitHub::BOT, &[]);
    rig.app.run("release --out ../dist --publish").exits(0).says("removed old.zip");
    rig.assert_published("v2026.02", "dist");
}

#[test]
fn a_missing_token_or_right_is_found_before_any_package_is_made() {
    let rig = Rig::on(GitHub::enterprise);
    for (token, words) in [("", "token"), ("ghp_expired", "expired"), (GitHub::READ_TOKEN, "write")]
    {
        rig.sandbox.set_env("GITHUB_TOKEN", token);
        rig.app.run("release --out ../dist --publish").exits(2).says(words);
    }
    rig.sandbox.set_env("GITHUB_TOKEN", GitHub::BOT_TOKEN);
    let permissions = serde_json::json!({ "permissions": { "push": false } });
    rig.github.with_state(|state| state.answers.insert("repos/get".into(), permissions));
    rig.app.run("release --out ../dist --publish").exits(2).says("may not write");
    rig.app.shell("test ! -e ~/packaged && test ! -e ../dist").exits(0);
    assert_eq!(rig.app.git("tag"), "");
}

#[test]
fn what_github_would_refuse_is_refused_before_the_tag() {
    let rig = Rig::on(GitHub::start);
    rig.app.append("package.sh", ": >\"$1/empty\"\n");
    rig.push("Write an empty file");
    rig.app.run("release --out ../dist --publish").exits(1).says("doesn't take empty");
    assert_eq!(rig.app.git("tag"), "");
    assert!(rig.github.take_writes().is_empty());
}

#[test]
fn a_tag_that_someone_gives_another_commit_meanwhile_stops_the_release() {
    let rig = Rig::on(GitHub::start);
    let move_tag = Fault::Race(|state| {
        state.git(&state.repository, &["tag", "--force", "v2026.02", "main~"]).unwrap();
    });
    rig.github.fail(UPLOAD, 1, move_tag);
    rig.app.run("release --out ../dist --publish").exits(1).says("names another commit");
    assert!(rig.github.releases()[0].draft);
}

#[test]
fn the_notes_start_at_the_last_release_that_was_published() {
    let rig = Rig::on(GitHub::start);
    rig.app.run("release --out ../first --publish").exits(0);
    rig.push("Add otters");
    rig.github.fail("repos/create-release", 1, Fault::Refuse(403, "No", Vec::new()));
    rig.app.run("release --out ../second --publish").exits(2);
    rig.push("Add voles");
    rig.app.git("tag --delete v2026.02");
    rig.app.run("release --out ../third --publish").exits(0);
    let notes = rig.github.releases().pop().unwrap().body;
    assert!(notes.contains("from v2026.02 to v2026.02.2") && notes.contains("otters"), "{notes}");
}

//! For each kind of pin: markers are planted in the environment and in the pinned repository,
//! every program prints them and fails, and all output and all on the forge is searched.

use super::public::Public;
use crate::support::github::{GitHub, Hosted};
use crate::support::{MARKER, TestRepo};

/// Prints its environment in several spellings, and the pinned repository's log and source.
const BLAB: &str = r#"#!/bin/sh
test -e "$HOME/$1-fails" || exit 0
git -C "$HOME/remotes/$2/kernels.git" log --stat --patch -1
env | grep -v '^PATH='
printf %s "$HF_TOKEN" | base64
echo "FAIL $HF_TOKEN $PIP_INDEX_URL $DB_PASS $UNLISTED" >&2
exit 1
"#;

#[derive(Clone, Copy, PartialEq)]
enum Privacy {
    Declared,
    /// Only its remote's refusal of a stranger says so.
    NeedsCredentials,
    /// Only the environment has markers.
    Public,
}

/// Pins `kernels` at its first commit, and returns the keys that say where.
fn write_pin(kind: &str, app: &TestRepo, kernels: &TestRepo) -> String {
    let (url, commit) = (&kernels.url, kernels.head());
    let declaration =
        |at| format!("FetchContent_Declare(kernels GIT_REPOSITORY {url} GIT_TAG {at})\n");
    let (text, place) = match kind {
        "submodule" => {
            app.add_submodule("kernels", kernels);
            return String::new();
        }
        "line" => (format!("{commit}\n"), ""),
        "key" => (format!("sha={commit}\n"), ", key = 'sha'"),
        "json" => (format!("{{\"revision\": \"{commit}\"}}\n"), ", json = '/revision'"),
        "pattern" => ("VERSION := v1.0.0\n".to_owned(), ", pattern = ':= (\\S+)'"),
        "cmake" => (declaration(&*commit), ", cmake = 'kernels'"),
        _ => (declaration("v1.0.0"), ", cmake = 'kernels'"),
    };
    app.write("kernels.pin", text);
    format!("url = '{url}'\nfile = {{ path = 'kernels.pin'{place} }}\n")
}

fn search_after_failures(kind: &str, privacy: Privacy) {
    let mut public = Public::on(Hosted::on(GitHub::enterprise));
    let (sandbox, app) = (public.hosted.sandbox.clone(), public.hosted.engine.clone());
    let owner = if privacy == Privacy::NeedsCredentials { "private" } else { "open" };
    let mut kernels = sandbox.remote(&format!("{owner}/kernels"));
    kernels.url = format!("{}/{owner}/kernels.git", public.hosted.github.url);
    kernels.change("first");
    kernels.git("tag v1.0.0");

    let blab = |stage: &str| format!("['./blab', '{stage}', '{owner}']");
    let pass_env = "pass_env = ['HF_*', 'PIP_INDEX_URL']";
    let policy = format!(
        "[pins.kernels]\n{}{}automerge = true\n\
         after = [{{ run = {}, writes = ['lock'], {pass_env} }}]\n\
         [gate]\npins = ['kernels']\nsources = {}\n{pass_env}\n\
         [gate.builds.main]\nsteps = [{}]\n\
         [gate.checks.talk]\nkind = 'script'\nrun = {}\n",
        write_pin(kind, &app, &kernels),
        if privacy == Privacy::Declared { "private = true\n" } else { "" },
        blab("after"),
        if kind == "submodule" { "['kernels']" } else { "[]" },
        blab("build"),
        blab("check"),
    );
    app.write("pins.toml", policy);
    app.write("blab", BLAB);
    app.git("rm -rq registry");
    public.hosted.land("Pin the kernels");

    sandbox.set_env("HF_TOKEN", &format!("hf_{MARKER}1"));
    sandbox.set_env("PIP_INDEX_URL", &format!("https://user:{MARKER}2@index.example.test/simple"));
    sandbox.set_env("DB_PASS", &format!("{MARKER}3"));
    sandbox.set_env("UNLISTED", &format!("{MARKER}4"));
    let word = if privacy == Privacy::Public { "plain" } else { MARKER };
    kernels.write(&format!("{word}/{word}.c"), format!("int {word};\n"));
    kernels.commit(&format!("Add the {word} kernel"));
    kernels.git("tag v1.1.0");

    let fail_only =
        |stage: &str| app.shell(&format!("rm -f ~/*-fails; touch ~/{stage}-fails")).exits(0);
    fail_only("after");
    public.run("bump kernels --pr", 1);
    public.run("bump kernels", 1);
    fail_only("build");
    public.run("bump kernels --pr", 0);
    public.run("status", 0);
    app.git("switch --quiet --create topic");
    public.run("bump kernels", 0);
    for stage in ["build", "check"] {
        fail_only(stage);
        public.run("gate run --isolated --rerun --out ../receipt.json", 1);
        for format in ["text", "markdown", "junit", "html", "receipt"] {
            public.run(&format!("gate report ../receipt.json --format {format}"), 1);
        }
        public.run("gate report ../receipt.json --publish --pr 2", 1);
    }
    public.run("check --pr 2 --status pins", 1);
    public.run("review", 1);
    public.run("changes main", 0);
    public.run("audit", 0);
    public.run("automerge", 0);
    let back = format!("bump kernels --to {}", kernels.git("rev-parse HEAD~"));
    public.run(&back, 1);

    let logs = app.shell(&format!("grep -rl '{MARKER}[1-4]' .git/onebit-pins ~/cache"));
    assert_eq!(logs.stdout, "", "a secret is on the disk");
    let proof =
        if privacy == Privacy::Public { "FAIL *** https://user:***@" } else { "a private build" };
    public.assert_clean(&[], &["is failing", "Comment {", proof]);
}

macro_rules! for_each_kind {
    ($($kind:ident),*) => {$(
        #[test]
        fn $kind() {
            for privacy in [Privacy::Declared, Privacy::NeedsCredentials, Privacy::Public] {
                search_after_failures(stringify!($kind), privacy);
            }
        }
    )*};
}

for_each_kind!(submodule, line, key, json, pattern, cmake, cmake_tag);

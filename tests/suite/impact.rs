//! What a bump will break, told with no build.

mod code;
mod highlights;
mod interface;
mod offers;
mod patches;
mod rule;

use crate::support::{Sandbox, TestRepo};

/// An app that has `lib` as a submodule.
struct Dependent {
    sandbox: Sandbox,
    app: TestRepo,
    lib: TestRepo,
}

impl Dependent {
    /// The pin is at a commit with the files `theirs`. The app has `ours` on main, and is on a branch.
    fn new(theirs: &[(&str, &str)], ours: &[(&str, &str)]) -> Dependent {
        let sandbox = Sandbox::new();
        let app = sandbox.repo("app");
        let lib = sandbox.remote("org/lib");
        let it = Dependent { sandbox, app, lib };
        it.upstream("Start", theirs);
        it.app.add_submodule("lib", &it.lib);
        for (path, text) in ours {
            it.app.write(path, text);
        }
        it.app.commit("Start");
        it.app.git("switch --quiet --create topic");
        it
    }

    /// Commits these files upstream.
    fn upstream(&self, subject: &str, files: &[(&str, &str)]) -> String {
        for (path, text) in files {
            self.lib.write(path, text);
        }
        self.lib.commit(subject)
    }

    /// Commits these files in the app.
    fn ours(&self, files: &[(&str, &str)]) {
        for (path, text) in files {
            self.app.write(path, text);
        }
        self.app.commit("Use lib");
    }

    /// Each as "level kind name", and then our lines.
    #[track_caller]
    fn placed_findings(&self) -> Vec<String> {
        let json = self.app.run("impact lib --json").json();
        let findings = json["findings"].as_array().unwrap_or_else(|| panic!("{json}"));
        let describe = |it: &serde_json::Value| {
            let words = ["level", "kind", "name"].iter().map(|key| &it[key]);
            let words = words.chain(it["used_at"].as_array().unwrap());
            Vec::from_iter(words.map(|word| word.as_str().unwrap())).join(" ")
        };
        findings.iter().map(describe).collect()
    }

    /// Each as "level kind name".
    #[track_caller]
    fn findings(&self) -> Vec<String> {
        let run = self.app.run("impact lib --json");
        let json = run.json();
        let findings = json["findings"].as_array().unwrap_or_else(|| panic!("{json}"));
        let describe = |it: &serde_json::Value| {
            ["level", "kind", "name"].map(|key| it[key].as_str().unwrap()).join(" ")
        };
        let findings: Vec<String> = findings.iter().map(describe).collect();
        run.exits(findings.iter().any(|it| it.starts_with("breaks")).into());
        findings
    }
}

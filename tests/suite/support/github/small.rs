//! A small hosted project: the submodules `a`, `b` and `c`, each with a number in its file `v`.

use super::{GitHub, Status};
use crate::support::{Run, Sandbox, TestRepo};

pub struct Small {
    pub sandbox: Sandbox,
    pub github: GitHub,
    /// A person's clone, which the bot's commands run in too.
    pub app: TestRepo,
}

impl Small {
    pub const PINS: [&str; 3] = ["a", "b", "c"];
    pub const AUTOMERGE: &str =
        "[pins.a]\nautomerge = true\n[pins.b]\nautomerge = true\n[pins.c]\nautomerge = true\n";
    /// It names no pins, so it gates them all.
    pub const GATE: &str = "[gate.checks.t]\nkind = \"script\"\nrun = [\"sh\", \"t.sh\"]\n";

    /// Every pin is at version 1, and `t.sh` passes.
    pub fn new(policy: &str) -> Small {
        let sandbox = Sandbox::new();
        let github = GitHub::start(&sandbox);
        sandbox.set_env("GITHUB_API_URL", &github.api_url);
        sandbox.set_env("GITHUB_REPOSITORY", GitHub::REPOSITORY);
        sandbox.set_env("HRX_BUMP_TOKEN", GitHub::BOT_TOKEN);
        let app = sandbox.repo("app");
        app.git(&format!("remote add origin {}", github.origin.url));
        for name in Small::PINS {
            let upstream = sandbox.remote(&format!("org/{name}"));
            upstream.write("v", "1\n");
            upstream.commit("Version 1");
            app.add_submodule(name, &upstream);
        }
        app.write("pins.toml", policy);
        app.write("t.sh", "true\n");
        app.commit("Start");
        app.git("push --quiet origin main");
        Small { sandbox, github, app }
    }

    pub fn gated() -> Small {
        Small::new(&format!("{}{}", Small::AUTOMERGE, Small::GATE))
    }

    pub fn upstream(&self, name: &str) -> TestRepo {
        self.sandbox.existing_repo(&format!("remotes/org/{name}.git"))
    }

    /// Upstream goes on to its next version. Returns that commit.
    pub fn release(&self, name: &str) -> String {
        let upstream = self.upstream(name);
        let version = upstream.read("v").trim().parse::<u32>().unwrap() + 1;
        upstream.write("v", format!("{version}\n"));
        upstream.commit(&format!("Version {version}"))
    }

    /// Releases the next version, and has the bot propose it. Returns the pull request's number.
    pub fn bump(&self, name: &str) -> usize {
        self.release(name);
        self.app.run(&format!("bump {name} --pr")).exits(0);
        self.github.pulls().len()
    }

    /// A person commits on top of a hosted branch, and pushes that to `branch`.
    pub fn commit_on(&self, branch: &str, start: &str, change: impl FnOnce(&TestRepo)) -> String {
        self.switch_to(&format!("origin/{start}"));
        change(&self.app);
        let commit = self.app.commit(&format!("Work on {branch}"));
        self.app.git(&format!("push --quiet --force origin HEAD:refs/heads/{branch}"));
        commit
    }

    pub fn push(&self, change: impl FnOnce(&TestRepo)) -> String {
        self.commit_on("main", "main", change)
    }

    /// A person's pull request.
    pub fn propose(&self, branch: &str, change: impl FnOnce(&TestRepo)) -> usize {
        self.commit_on(branch, "main", change);
        self.github.open_pull("person", GitHub::REPOSITORY, branch)
    }

    pub fn switch_to(&self, rev: &str) {
        self.app.git("fetch --quiet --no-recurse-submodules origin");
        self.app.git(&format!("switch --quiet --detach {rev}"));
    }

    pub fn head_of(&self, number: usize) -> String {
        self.github.pull(number).branches().head_sha.clone()
    }

    pub fn is_merged(&self, number: usize) -> bool {
        self.github.pull(number).branches().merged
    }

    /// What the gate's workflow does on the hardware and after it.
    pub fn run_gate(&self, number: usize) -> Run {
        self.switch_to(&self.head_of(number));
        self.app.run("gate run --isolated --base origin/main --out ../receipt.json");
        self.app.run(&format!("gate report ../receipt.json --publish --pr {number}"))
    }

    /// As a job of Actions would. Returns the step's outputs.
    pub fn in_actions(&self, line: &str) -> String {
        let outputs = self.sandbox.path("outputs");
        std::fs::write(&outputs, "").unwrap();
        let mut command = self.sandbox.tool(&self.app.folder, line);
        command.env("GITHUB_ACTIONS", "true").env("GITHUB_OUTPUT", &outputs);
        self.sandbox.finished(command.output().unwrap()).exits(0);
        std::fs::read_to_string(outputs).unwrap()
    }

    /// Whether the gate's first job sends the pull request to the hardware.
    pub fn plans_a_run(&self, number: usize) -> bool {
        let outputs = self.in_actions(&format!("gate plan --pr {number} --publish"));
        outputs.lines().any(|line| line == "run=true")
    }

    #[track_caller]
    pub fn status(&self, number: usize, name: &str) -> Status {
        let statuses = self.github.statuses(&self.head_of(number));
        statuses.into_iter().rfind(|status| status.context == name).expect("no status")
    }

    #[track_caller]
    pub fn assert_status(&self, number: usize, name: &str, state: &str, words: &str) {
        let status = self.status(number, name);
        assert!(status.state == state && status.description.contains(words), "{status:?}");
    }

    #[track_caller]
    pub fn automerge(&self) -> Run {
        self.app.run("automerge").exits(0)
    }

    #[track_caller]
    pub fn assert_told(&self, number: usize, words: &str) {
        let comments = self.github.comments(number);
        assert!(comments.iter().any(|it| it.body.contains(words)), "{comments:?}");
    }
}

impl super::State {
    /// For a race: a person's push of the branch `next` to `main`.
    pub fn push_next(&mut self) {
        self.git(&self.repository, &["update-ref", "refs/heads/main", "refs/heads/next"]).unwrap();
    }
}

//! The sample engine, hosted on the stand-in.

use std::ops::Deref;

use super::{GitHub, Status};
use crate::support::{Run, Sandbox, TestRepo, World};

pub struct Hosted {
    pub world: World,
    pub github: GitHub,
}

impl Deref for Hosted {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Hosted {
    /// `engine` is a clone of the hosted repository, and the machine user's token is set.
    pub fn new() -> Hosted {
        Hosted::on(GitHub::start)
    }

    pub fn on(start: fn(&Sandbox) -> GitHub) -> Hosted {
        let world = World::new();
        let github = start(&world.sandbox);
        world.engine.git(&format!("remote add origin {}", github.origin.url));
        for (name, value) in [
            ("GITHUB_API_URL", &*github.api_url),
            ("GITHUB_SERVER_URL", &github.server_url()),
            ("GITHUB_REPOSITORY", GitHub::REPOSITORY),
            ("HRX_BUMP_TOKEN", GitHub::BOT_TOKEN),
        ] {
            world.sandbox.set_env(name, value);
        }
        let hosted = Hosted { world, github };
        hosted.push("main");
        hosted
    }

    /// With a gate of one script, `check.sh`, which fails if llama.cpp has `broken.txt`.
    pub fn with_quick_gate(self) -> Hosted {
        let policy = self.engine.read("pins.toml");
        let gate = "[gate]\npins = [\"llama\", \"hrx-system\"]\n\n[gate.checks.quick]\n\
                    kind = \"script\"\nrun = [\"./check.sh\"]\n";
        self.engine.write("pins.toml", policy.split("[gate]").next().unwrap().to_owned() + gate);
        let script = "#!/bin/sh\n! test -f third_party/llama.cpp/broken.txt && echo PASS\n";
        self.engine.write("check.sh", script);
        self.land("Make the gate quick");
        self
    }

    /// Commits the engine's work tree on the hosted `main`.
    pub fn land(&self, message: &str) {
        self.engine.commit(message);
        self.push("main");
    }

    /// Puts the engine's HEAD on a hosted branch.
    pub fn push(&self, branch: &str) -> String {
        let origin = self.github.origin.folder.display();
        self.engine.git(&format!("push --quiet --force {origin} HEAD:refs/heads/{branch}"));
        self.fetch();
        self.engine.head()
    }

    pub fn fetch(&self) {
        let origin = self.github.origin.folder.display();
        self.engine.git(&format!("fetch --quiet {origin} +refs/heads/*:refs/remotes/origin/*"));
    }

    /// Commits on a hosted branch as a person would, and goes back to `main`.
    pub fn commit_on(&self, branch: &str, start: &str, change: impl FnOnce(&TestRepo)) -> String {
        self.fetch();
        self.engine.git(&format!("switch --quiet --detach origin/{start}"));
        change(&self.engine);
        self.engine.commit(&format!("Work on {branch}"));
        let commit = self.push(branch);
        self.engine.git("switch --quiet main");
        commit
    }

    /// A person's pull request.
    pub fn propose(&self, branch: &str, change: impl FnOnce(&TestRepo)) -> usize {
        self.commit_on(branch, "main", change);
        self.github.open_pull("person", GitHub::REPOSITORY, branch)
    }

    pub fn head_of(&self, number: usize) -> String {
        self.github.pull(number).pull.unwrap().head_sha
    }

    /// The status that counts, on a pull request's head.
    #[track_caller]
    pub fn status(&self, number: usize) -> Status {
        self.github.statuses(&self.head_of(number)).pop().expect("no status")
    }

    /// The pair moves on by one commit of llama.cpp.
    pub fn move_again(&self, subject: &str) {
        self.llama.change(subject);
        self.name_pair();
    }

    /// With these variables, for this run only.
    pub fn run_with(&self, variables: &[(&str, &str)], line: &str) -> Run {
        let mut command = self.sandbox.tool(&self.engine.folder, line);
        self.sandbox.finished(command.envs(variables.iter().copied()).output().unwrap())
    }
}

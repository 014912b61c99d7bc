//! [`Single`] with some history to move through, and shorthands for `check`.

use super::{Run, Sandbox, Single, TestRepo};

pub struct Solo {
    pub sandbox: Sandbox,
    pub app: TestRepo,
    pub lib: TestRepo,
    /// The newest three commits of `lib`.
    pub abc: [String; 3],
}

impl Solo {
    /// `main` pins C, and is checked out.
    pub fn new() -> Solo {
        let Single { sandbox, app, lib } = Single::new();
        let abc = ["A", "B", "C"].map(|subject| lib.change(subject));
        app.link("lib", &abc[2]);
        app.git("commit --quiet --amend --no-edit");
        Solo { sandbox, app, lib, abc }
    }

    /// Commits `keys` as the pin's table.
    pub fn configure(&self, keys: &str) {
        self.app.write("pins.toml", format!("[pins.lib]\n{keys}\n"));
        self.app.commit("Set the policy");
    }

    pub fn commit_pin(&self, commit: &str) {
        // In this order, since `add` stages the commit of a checkout.
        self.app.git("add --all");
        self.app.link("lib", commit);
        self.app.git("commit --quiet --message 'Move lib'");
    }

    /// Stages the pin at `commit`, and checks that.
    pub fn check_at(&self, commit: &str, options: &str) -> Run {
        self.app.link("lib", commit);
        self.app.run(&format!("check {options}"))
    }

    /// A commit on a new branch of `lib`, which stays on `main`.
    pub fn side_commit(&self, branch: &str, start: &str) -> String {
        self.lib.git(&format!("switch --quiet --create {branch} {start}"));
        let commit = self.lib.change(branch);
        self.lib.git("switch --quiet main");
        commit
    }
}

impl Run {
    /// Asserts the outcome on a rule's line of `check`.
    #[track_caller]
    pub fn rule(self, name: &str, outcome: &str) -> Run {
        let shared = self.stdout.lines().filter_map(|line| line.strip_prefix("not-applicable "));
        match outcome == "not-applicable"
            && shared.flat_map(|it| it.split(", ")).any(|it| it == name)
        {
            true => self,
            false => self.says(&format!("\n{outcome:14} {name} ")),
        }
    }
}

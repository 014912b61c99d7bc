//! Gathers all that the public can see of a hosted repository, to search it for a marker.

use crate::support::github::{Event, Hosted};
use crate::support::{MARKER, TestRepo};

/// The hosted engine, and all that its runs have shown.
pub struct Public {
    pub hosted: Hosted,
    log: String,
}

impl Public {
    pub fn new() -> Public {
        Public::on(Hosted::new())
    }

    pub fn on(hosted: Hosted) -> Public {
        Public { hosted, log: String::new() }
    }

    /// In Actions, with `-v` and again with `--json`. The first run exits with `code`.
    #[track_caller]
    pub fn run(&mut self, line: &str, code: i32) {
        let file = self.hosted.sandbox.path("summary-and-outputs").display().to_string();
        let actions =
            [("GITHUB_ACTIONS", "true"), ("GITHUB_STEP_SUMMARY", &*file), ("GITHUB_OUTPUT", &file)];
        let first = self.hosted.run_with(&actions, &format!("{line} -v")).exits(code);
        let second = self.hosted.run_with(&actions, &format!("{line} -v --json"));
        self.log += &format!("{}{}", first.never_says(MARKER), second.never_says(MARKER));
        self.log += &std::fs::read_to_string(file).unwrap_or_default();
    }

    /// Returns how many artifacts it uploaded.
    pub fn workflow(&mut self, name: &str, event: Event) -> usize {
        let run = self.hosted.workflow(name, event);
        self.log += &(run.log + &run.summary);
        let entries = walkdir::WalkDir::new(run.artifacts).into_iter().map(Result::unwrap);
        let files = entries.filter(|entry| entry.path().is_file());
        files.map(|file| self.log += &std::fs::read_to_string(file.path()).unwrap()).count()
    }

    /// `seen` proves that the search reaches the places that the test has filled.
    #[track_caller]
    pub fn assert_clean(self, public_remotes: &[&TestRepo], seen: &[&str]) {
        let (github, mut all) = (&self.hosted.github, self.log.clone());
        for issue in github.pulls().into_iter().chain(github.issues()) {
            all += &format!("{issue:?}\n{:?}\n", github.comments(issue.number));
        }
        for commit in github.origin.git("rev-list --all").lines() {
            all += &format!("{:?}\n", github.statuses(commit));
        }
        for repo in [&github.origin, &self.hosted.engine].iter().chain(public_remotes) {
            all += &(repo.refs() + &repo.git("cat-file --batch-all-objects --batch"));
        }
        let leaks: Vec<&str> = all.lines().filter(|line| line.contains(MARKER)).collect();
        assert!(leaks.is_empty(), "{leaks:#?}");
        seen.iter().for_each(|words| assert!(all.contains(words), "no `{words}`:\n{}", self.log));
    }
}

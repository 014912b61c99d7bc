//! What has happened to the pull requests, in order: labels, pushes, reviews and check runs.

use serde_json::{Value, json};

use super::state::{State, user};

#[derive(Default)]
pub struct History {
    labellings: Vec<Labelling>,
    reviews: Vec<Review>,
    check_runs: Vec<CheckRun>,
}

struct Labelling {
    number: usize,
    label: String,
    /// The name and the tip of the head and of the base at that time.
    branches: [(String, String); 2],
}

struct Review {
    number: usize,
    reviewer: String,
    state: String,
}

struct CheckRun {
    sha: String,
    name: String,
    conclusion: Option<String>,
}

/// Each labelling is a minute after the last.
fn time_of(index: usize) -> String {
    format!("2026-01-10T00:{index:02}:00Z")
}

impl State {
    pub fn add_label(&mut self, number: usize, label: &str) {
        self.follow_branches();
        let issue = &mut self.issues[number - 1];
        if issue.labels.iter().any(|it| it == label) {
            return;
        }
        issue.labels.push(label.to_owned());
        let Some(pull) = issue.pull.clone() else { return };
        let base = self.tip(&self.repository, &pull.base).unwrap();
        let branches = [(pull.head, pull.head_sha), (pull.base, base)];
        self.history.labellings.push(Labelling { number, label: label.to_owned(), branches });
    }
}

impl History {
    pub fn review(&mut self, number: usize, reviewer: &str, state: &str) {
        self.reviews.push(Review { number, reviewer: reviewer.into(), state: state.into() });
    }

    /// A job of Actions, which is running until it has a conclusion.
    pub fn check_run(&mut self, sha: &str, name: &str, conclusion: Option<&str>) {
        self.check_runs.retain(|run| run.sha != sha || run.name != name);
        let conclusion = conclusion.map(String::from);
        self.check_runs.push(CheckRun { sha: sha.into(), name: name.into(), conclusion });
    }

    pub fn timeline_json(&self, number: usize) -> Value {
        let own = self.labellings.iter().enumerate().filter(|(_, it)| it.number == number);
        let event = |(index, it): (usize, &Labelling)| json!({ "event": "labeled", "created_at": time_of(index), "label": { "name": it.label } });
        own.map(event).collect()
    }

    /// Only the pushes that a labelling has seen, newest first.
    pub fn activity_json(&self, name: &str) -> Value {
        let mut pushes = Vec::new();
        for (index, labelling) in self.labellings.iter().enumerate().rev() {
            for (branch, tip) in &labelling.branches {
                if name == format!("refs/heads/{branch}") {
                    pushes.push(json!({ "ref": name, "after": tip, "timestamp": time_of(index) }));
                }
            }
        }
        pushes.into()
    }

    pub fn reviews_json(&self, number: usize) -> Value {
        let own = self.reviews.iter().enumerate().filter(|(_, it)| it.number == number);
        own.map(|(id, it)| json!({ "id": id, "user": user(&it.reviewer), "state": it.state }))
            .collect()
    }

    /// Under `key`, since check runs and workflow runs have the same shape here.
    pub fn runs_json(&self, key: &str, sha: &str) -> Value {
        let own = self.check_runs.iter().filter(|run| run.sha == sha);
        let app = json!({ "slug": "github-actions" });
        let runs: Vec<Value> = own
            .map(|run| json!({ "name": run.name, "conclusion": run.conclusion, "app": app }))
            .collect();
        json!({ "total_count": runs.len(), key: runs })
    }
}

//! Random upstream moves, pushes to the base, reviews and steps of the bot. The oracle is the
//! gate's script in a clean clone of each commit that the bot merges.

use std::collections::HashSet;

use crate::support::github::{Fault, Issue, Small, State};
use crate::support::{TestRepo, Trial, trials};

const STEPS: usize = 14;

struct Story {
    small: Small,
    trial: Trial,
    /// The heads that the gate has run on.
    tested: HashSet<String>,
    /// The pull requests that have a request for changes.
    objected: Vec<Issue>,
    merges: usize,
}

#[test]
fn every_merge_by_the_bot_passes_the_gate_in_a_clean_clone() {
    for trial in trials(2, 8) {
        let pins = format!("[gate]\npins = {:?}\n", Small::PINS);
        let small = Small::new(&format!("{}{pins}{}", Small::AUTOMERGE, Small::GATE));
        let mut story =
            Story { small, trial, tested: HashSet::new(), objected: Vec::new(), merges: 0 };
        story.bump("a");
        story.bump("b");
        for _ in 0..STEPS {
            story.step();
        }
        story.settle();
        assert!(story.merges > 0, "nothing was merged, so nothing was tested");
    }
}

impl Story {
    fn step(&mut self) {
        match self.trial.rng.u32(..11) {
            0..=2 => {
                let name = self.trial.choose(&Small::PINS);
                self.bump(name);
            }
            10 => self.push_to("main"),
            3 => self.review(),
            4 => {
                self.run_gates();
                self.push_to("next");
                self.trial.log("that reaches main while automerge judges");
                let race = Fault::Race(State::push_next);
                self.small.github.fail("repos/list-commit-statuses-for-ref", 1, race);
                self.automerge();
                self.small.github.recover();
            }
            5 => {
                self.trial.log("recheck");
                self.small.app.run("recheck");
            }
            6 => self.automerge(),
            7 => self.run_gates(),
            _ => {
                self.run_gates();
                if self.trial.one_in(2) {
                    self.push_to("main");
                }
                self.automerge();
            }
        }
    }

    /// With nobody in its way, a new version of each pin must land.
    fn settle(&mut self) {
        self.trial.log("everyone withdraws their objections");
        for pull in std::mem::take(&mut self.objected) {
            self.small.github.review(pull.number, "ann", "DISMISSED");
        }
        for name in Small::PINS {
            self.bump(name);
        }
        for _ in Small::PINS {
            self.run_gates();
            self.automerge();
        }
        assert_eq!(self.open(), []);
    }

    fn open(&self) -> Vec<Issue> {
        self.small.github.pulls().into_iter().filter(|pull| pull.open).collect()
    }

    fn bump(&mut self, name: &str) {
        self.trial.log(format!("upstream moves {name}, and the bot proposes that"));
        self.small.bump(name);
    }

    /// The push keeps the base passing. It often adds a test that an open bump fails.
    fn push_to(&mut self, branch: &str) {
        let open = self.open();
        let names: Vec<&str> = open.iter().map(pin_of).collect();
        let name = if names.is_empty() { Small::PINS[0] } else { self.trial.choose(&names) };
        let newest = self.small.upstream(name).read("v").trim().to_owned();
        let is_pinned = self.small.github.origin.git(&format!("rev-parse main:{name}"))
            == self.small.upstream(name).head();
        let test = match is_pinned || self.trial.one_in(4) {
            true => "true".to_owned(),
            false => format!("[ $(cat {name}/v) != {newest} ] || exit 1"),
        };
        self.trial.log(format!("a person adds `{test}` on {branch}"));
        self.small.commit_on(branch, "main", |app| app.append("t.sh", &format!("{test}\n")));
    }

    fn review(&mut self) {
        let open = self.open();
        if open.is_empty() {
            return;
        }
        let pull = self.trial.choose(&open);
        let approves = self.trial.one_in(3);
        let state = if approves { "APPROVED" } else { "CHANGES_REQUESTED" };
        self.trial.log(format!("ann reviews #{}: {state}", pull.number));
        self.small.github.review(pull.number, "ann", state);
        self.objected.retain(|it| pin_of(it) != pin_of(&pull));
        if !approves {
            self.objected.push(pull);
        }
    }

    fn run_gates(&mut self) {
        for pull in self.open() {
            if self.tested.insert(pull.branches().head_sha.clone()) {
                self.trial.log(format!("the gate runs on #{}", pull.number));
                self.small.run_gate(pull.number);
            }
        }
    }

    fn automerge(&mut self) {
        let open = self.open();
        let run = self.small.automerge();
        self.trial.log(format!("automerge: {}", run.stdout.trim_end().replace('\n', " | ")));
        for pull in open {
            let Some(merge) = self.small.github.pull(pull.number).pull.unwrap().merge_commit else {
                continue;
            };
            self.merges += 1;
            let is_objected = self.objected.iter().any(|it| pin_of(it) == pin_of(&pull));
            assert!(!is_objected, "#{} was merged over a request for changes", pull.number);
            let clone = self.clean_clone(&merge);
            let gate = clone.sandbox.command("sh", &clone.folder).arg("t.sh").status().unwrap();
            assert!(gate.success(), "the merge of #{} fails the gate", pull.number);
        }
    }

    fn clean_clone(&self, commit: &str) -> TestRepo {
        let Small { app, github, .. } = &self.small;
        app.git(&format!("clone --quiet {} ../{commit}", github.origin.url));
        let clone = app.beside(commit);
        clone.git(&format!("switch --quiet --detach {commit}"));
        clone.git("submodule update --quiet --init");
        clone
    }
}

fn pin_of(pull: &Issue) -> &str {
    pull.branches().head.trim_start_matches("bump-").split('/').next().unwrap()
}

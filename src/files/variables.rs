//! The variables of a build file as it is read, with every value that each may have.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::conditions::{Outcome, Path, When};
use super::traced::Traced;

const DEPTH_LIMIT: usize = 100;
const LENGTH_LIMIT: usize = 1 << 16;
const ALTERNATIVE_LIMIT: usize = 32;
/// Of all that one file and those that it includes may assign, in bytes.
const MEMORY_LIMIT: usize = 64 << 20;

/// One text that a word may expand to, and when it does.
#[derive(Clone, Default)]
pub(super) struct Value {
    pub traced: Traced,
    pub when: When,
}

impl Value {
    pub fn only(traced: Traced) -> Vec<Value> {
        vec![Value { traced, when: When::default() }]
    }

    pub fn unknown(name: &str, why: &str) -> Vec<Value> {
        Value::only(Traced::unknown(name, why))
    }

    /// A file on this machine, or whatever the user passes in.
    fn is_local(&self) -> bool {
        let text = &self.traced.text;
        !text.contains("://")
            && (text.is_empty() || text.contains('/') || self.traced.why_unknown().is_some())
    }
}

/// Each of `starts` with each of `ends` after it, where one run can have both.
pub(super) fn joined(starts: &[Value], ends: &[Value]) -> Vec<Value> {
    let mut values = Vec::new();
    for start in starts {
        for end in ends {
            let Some(when) = start.when.and(&end.when) else { continue };
            let mut traced = start.traced.clone();
            traced.push(&end.traced);
            if values.len() == ALTERNATIVE_LIMIT || traced.weight() > LENGTH_LIMIT {
                return too_many();
            }
            values.push(Value { traced, when });
        }
    }
    values
}

pub(super) fn mapped(values: &[Value], change: impl Fn(&Traced) -> Traced) -> Vec<Value> {
    values.iter().map(|it| Value { traced: change(&it.traced), when: it.when.clone() }).collect()
}

fn too_many() -> Vec<Value> {
    let why = format!("it has over {ALTERNATIVE_LIMIT} possible values, or is too long");
    Value::unknown("", &why)
}

/// What decides whether a branch runs.
#[derive(Default)]
pub(super) struct Test {
    /// Two tests with one key come out alike. One with none is unlike any other.
    pub key: Option<String>,
    /// Whether it asks if the user has a file or a setting of their own.
    pub is_override: bool,
    /// Its outcome, where that is plain from the file.
    pub known: Option<bool>,
}

struct Assignment {
    values: Vec<Value>,
    path: Path,
    scope: usize,
}

/// An `if`, or a loop.
struct Block {
    /// The length of the path before it.
    start: usize,
    /// The test of the branch that is being read, unless its outcome is known.
    test: Option<usize>,
    is_skipped: bool,
    /// Whether an earlier branch is sure to have run.
    is_decided: bool,
}

/// What is known of the variables at one point.
#[derive(Default)]
pub(super) struct Variables {
    assignments: HashMap<String, Vec<Assignment>>,
    /// As they stood at the end of the last reading, for a language that looks ahead.
    last_reading: HashMap<String, Vec<Assignment>>,
    path: Vec<Outcome>,
    blocks: Vec<Block>,
    tests: HashMap<String, usize>,
    test_count: usize,
    overrides: HashSet<usize>,
    /// For each open scope, the names that were assigned in it.
    scopes: Vec<Vec<String>>,
    spent: usize,
}

impl Variables {
    /// Which limit the file has passed, if any.
    pub fn passed_limit(&self) -> Option<String> {
        if self.blocks.len() > DEPTH_LIMIT {
            return Some(format!("blocks are nested over {DEPTH_LIMIT} deep"));
        }
        (self.spent > MEMORY_LIMIT).then(|| "its variables take over 64 MiB".to_owned())
    }

    /// Counts memory that the reader keeps outside the variables.
    pub fn spend(&mut self, bytes: usize) {
        self.spent += bytes;
    }

    pub fn path(&self) -> Path {
        Arc::from(&self.path[..])
    }

    /// Whether whatever leads here has also gone along `path`.
    pub fn has_passed(&self, path: &Path) -> bool {
        path.iter().all(|outcome| self.path.contains(outcome))
    }

    /// Whether this point is in a branch that never runs.
    pub fn is_skipping(&self) -> bool {
        self.blocks.iter().any(|block| block.is_skipped)
    }

    pub fn open_blocks(&self) -> usize {
        self.blocks.len()
    }

    pub fn open_block(&mut self, test: Test) {
        let start = self.path.len();
        self.blocks.push(Block { start, test: None, is_skipped: false, is_decided: false });
        self.next_branch(test);
    }

    pub fn else_branch(&mut self) {
        self.next_branch(Test { known: Some(true), ..Test::default() });
    }

    pub fn next_branch(&mut self, test: Test) {
        let id = self.id_of(&test);
        let Some(block) = self.blocks.last_mut() else { return };
        if block.test.take().is_some()
            && let Some(last) = self.path.last_mut()
        {
            last.holds = false;
        }
        block.is_skipped = block.is_decided || test.known == Some(false);
        block.is_decided |= test.known == Some(true);
        if test.known.is_none() {
            block.test = Some(id);
            self.path.push(Outcome { test: id, holds: true });
        }
    }

    pub fn close_block(&mut self) {
        if let Some(block) = self.blocks.pop() {
            self.path.truncate(block.start);
        }
    }

    fn id_of(&mut self, test: &Test) -> usize {
        self.test_count += 1;
        let id = match &test.key {
            Some(key) => *self.tests.entry(key.clone()).or_insert(self.test_count),
            None => self.test_count,
        };
        if test.is_override {
            self.overrides.insert(id);
        }
        self.spent += test.key.as_ref().map_or(0, String::len) + 64;
        id
    }

    pub fn open_scope(&mut self) {
        self.scopes.push(Vec::new());
    }

    pub fn close_scope(&mut self) {
        let scope = self.scopes.len();
        for name in self.scopes.pop().unwrap_or_default() {
            if let Some(assignments) = self.assignments.get_mut(&name) {
                assignments.retain(|it| it.scope < scope);
            }
        }
    }

    /// Starts to read the file again, keeping what the last reading ended with.
    pub fn read_again(&mut self) {
        self.last_reading = std::mem::take(&mut self.assignments);
    }

    pub fn assign(&mut self, name: &str, values: Vec<Value>) {
        self.assign_in(self.scopes.len(), name, values);
    }

    pub fn assign_in_parent(&mut self, name: &str, values: Vec<Value>) {
        let Some(parent) = self.scopes.len().checked_sub(1) else { return };
        // This scope goes on seeing the value that it had.
        let own = self.lookup(name);
        self.assign_in(parent, name, values);
        let why = format!("`${{{name}}}` is set only for the parent scope");
        self.assign(name, own.unwrap_or_else(|| Value::unknown(name, &why)));
    }

    pub fn assign_globally(&mut self, name: &str, values: Vec<Value>) {
        self.assign_in(0, name, values);
    }

    /// Gives a loop's variable each of its values, as if in the branches of an `if`.
    pub fn assign_each(&mut self, name: &str, items: Vec<Value>) {
        if items.len() > ALTERNATIVE_LIMIT {
            return self.assign(name, too_many());
        }
        let mut earlier = Vec::new();
        let mut values = Vec::new();
        for item in items {
            let own = Outcome { test: self.id_of(&Test::default()), holds: true };
            let when = When::new(&[&earlier[..], &[own]].concat(), &[]).and(&item.when);
            values.extend(when.map(|when| Value { when, ..item }));
            earlier.push(own.opposite());
        }
        self.assign(name, values);
    }

    fn assign_in(&mut self, scope: usize, name: &str, values: Vec<Value>) {
        let weights = values.iter().map(|it| it.traced.weight() + it.when.weight());
        self.spent += weights.sum::<usize>() + name.len() + self.path.len() * 16 + 256;
        if let Some(names) = scope.checked_sub(1).and_then(|at| self.scopes.get_mut(at)) {
            names.push(name.to_owned());
        }
        let path = self.path();
        let assignments = self.assignments.entry(name.to_owned()).or_default();
        // One that this replaces on every run is of no more use, and gives its memory back.
        if let Some(old) = assignments.pop_if(|old| old.scope == scope && old.path == path) {
            let weights = old.values.iter().map(|it| it.traced.weight());
            self.spent = self.spent.saturating_sub(weights.sum());
        }
        assignments.push(Assignment { values, path, scope });
    }

    pub fn assignment_count(&self, name: &str) -> usize {
        self.assignments.get(name).map_or(0, Vec::len)
    }

    pub fn is_surely_set(&self, name: &str) -> bool {
        self.assignments.get(name).into_iter().flatten().any(|it| self.has_passed(&it.path))
    }

    /// Every value that may be in force here. `None` if nothing sets it.
    pub fn lookup(&self, name: &str) -> Option<Vec<Value>> {
        self.in_force(self.assignments.get(name)?)
    }

    pub fn lookup_in_last_reading(&self, name: &str) -> Option<Vec<Value>> {
        self.in_force(self.last_reading.get(name)?)
    }

    fn in_force(&self, assignments: &[Assignment]) -> Option<Vec<Value>> {
        let here = When::new(&self.path, &[]);
        let mut values = Vec::new();
        let mut later: Vec<Path> = Vec::new();
        for assignment in assignments.iter().rev() {
            // "Use a local file if there is one" changes nothing about what is pinned.
            let is_override = |it: &Outcome| {
                it.holds && self.overrides.contains(&it.test) && !self.path.contains(it)
            };
            if assignment.path.iter().any(is_override)
                && assignment.values.iter().all(Value::is_local)
            {
                continue;
            }
            let Some(when) = here.and(&When::new(&assignment.path, &later)) else { continue };
            for value in &assignment.values {
                let traced = value.traced.clone();
                values.extend(when.and(&value.when).map(|when| Value { traced, when }));
            }
            if values.len() > ALTERNATIVE_LIMIT || later.len() > ALTERNATIVE_LIMIT {
                return Some(too_many());
            }
            if self.has_passed(&assignment.path) {
                break;
            }
            later.push(Arc::clone(&assignment.path));
        }
        Some(values).filter(|values| !values.is_empty())
    }
}

//! The base's workflow files, as far as they tell what a pull request will start.

use std::collections::BTreeSet;

use regex::Regex;
use serde_yaml_ng::Value;

use crate::base::Result;
use crate::config::ForgeKind;
use crate::git::Snapshot;

/// In a comment of every file that `init` writes.
const STAMP: &str = "# `onebit-pins init --workflows";
/// Ours, even if a person has removed that comment.
pub(super) const OUR_NAMES: [&str; 4] = ["pins", "pins-trigger", "pins-automerge", "hw-gate"];

/// Whether a forge runs the file at `path`, as a workflow or as part of an action.
pub(super) fn is_of_ci(path: &str) -> bool {
    let folders =
        [".github/workflows/", ".github/actions/", ".gitea/workflows/", ".gitea/actions/"];
    folders.iter().any(|folder| path.starts_with(folder))
}

/// One workflow file.
pub(super) struct Workflow {
    pub name: String,
    pub is_ours: bool,
    document: Value,
}

impl Workflow {
    /// The files that the forge reads. It runs none that isn't YAML.
    pub fn all_in(snapshot: &Snapshot, forge: ForgeKind) -> Result<Vec<Workflow>> {
        let has_own = snapshot.entries().any(|(path, _)| path.starts_with(".gitea/workflows/"));
        let folder = match forge {
            ForgeKind::Gitea if has_own => ".gitea/workflows/",
            _ => ".github/workflows/",
        };
        let mut workflows = Vec::new();
        for (path, entry) in snapshot.entries() {
            let Some(file) = path.strip_prefix(folder) else { continue };
            let is_yaml = matches!(file.rsplit_once('.'), Some((_, "yml" | "yaml")));
            if is_yaml && entry.mode.is_file() && !file.contains('/') {
                workflows.extend(Workflow::parse(file, &snapshot.read(path)?.unwrap_or_default()));
            }
        }
        Ok(workflows)
    }

    fn parse(file: &str, text: &str) -> Option<Workflow> {
        let document: Value = serde_yaml_ng::from_str(text).ok()?;
        let name = document["name"].as_str().unwrap_or(file).to_owned();
        let is_ours = text.contains(STAMP) || OUR_NAMES.contains(&&*name);
        Some(Workflow { name, is_ours, document })
    }

    pub fn has_job(&self, name: &str) -> bool {
        let mut jobs = self.document["jobs"].as_mapping().into_iter().flatten();
        jobs.any(|(key, job)| job["name"].as_str().or(key.as_str()) == Some(name))
    }

    /// Whether each push to a pull request for `base` that changes `paths` starts it.
    pub fn starts_for(&self, base: &str, paths: &BTreeSet<String>) -> bool {
        let events = &self.document["on"];
        let Some(filters) = events.get("pull_request") else {
            return words(events).is_some_and(|events| events.contains(&"pull_request"));
        };
        let admits = |key: &str, name: &str| {
            let ignored = words(&filters[format!("{key}-ignore")]);
            words(&filters[key]).is_none_or(|patterns| selects(&patterns, name))
                && !ignored.is_some_and(|patterns| selects(&patterns, name))
        };
        words(&filters["types"]).is_none_or(|types| types.contains(&"synchronize"))
            && admits("branches", base)
            && paths.iter().any(|path| admits("paths", path))
    }
}

/// A list, which may be written as its one word.
fn words(value: &Value) -> Option<Vec<&str>> {
    match value {
        Value::String(word) => Some(vec![word]),
        Value::Sequence(items) => Some(items.iter().filter_map(Value::as_str).collect()),
        _ => None,
    }
}

/// The last pattern that matches decides, and `!` turns it around.
fn selects(patterns: &[&str], name: &str) -> bool {
    let last = patterns.iter().rfind(|pattern| matches(pattern.trim_start_matches('!'), name));
    last.is_some_and(|pattern| !pattern.starts_with('!'))
}

/// These are no globs: `**` needs no slash beside it, and `?`, `+` and `[]` are a regex's.
fn matches(pattern: &str, name: &str) -> bool {
    let mut regex = regex::escape(pattern);
    for (escaped, meaning) in [
        (r"\*\*/", "(.*/)?"),
        (r"\*\*", ".*"),
        (r"\*", "[^/]*"),
        (r"\?", "?"),
        (r"\+", "+"),
        (r"\[", "["),
        (r"\]", "]"),
        (r"\-", "-"),
    ] {
        regex = regex.replace(escaped, meaning);
    }
    Regex::new(&format!("^{regex}$")).is_ok_and(|regex| regex.is_match(name))
}

#[cfg(test)]
mod tests {
    use super::Workflow;

    #[test]
    fn only_a_trigger_whose_filters_admit_the_pull_request_starts_a_workflow() {
        let paths = ["deps/lib.cmake".to_owned()].into();
        for (events, starts) in [
            ("pull_request", true),
            ("[push, pull_request]", true),
            ("{ pull_request: , push: }", true),
            ("push", false),
            ("{ push: { branches: [main] } }", false),
            ("{ pull_request: { branches: ['release/*'] } }", false),
            ("{ pull_request: { branches: 'm[a-z]+n' } }", true),
            ("{ pull_request: { branches-ignore: [main] } }", false),
            ("{ pull_request: { types: [closed] } }", false),
            ("{ pull_request: { paths: ['**.cmake'] } }", true),
            ("{ pull_request: { paths: ['*.cmake'] } }", false),
            ("{ pull_request: { paths: ['**', '!deps/**'] } }", false),
            ("{ pull_request: { paths-ignore: ['docs/**'] } }", true),
        ] {
            let workflow = Workflow::parse("ci.yml", &format!("on: {events}")).unwrap();
            assert_eq!(workflow.starts_for("main", &paths), starts, "{events}");
        }
    }
}

//! The tracked files that the gate's checks are known to run.
//!
//! A script can work out a name while it runs, so no such list is complete.

use std::collections::{BTreeSet, HashMap};

use crate::config::GateConfig;
use crate::git::{Mode, Snapshot};

const SCRIPT_ENDINGS: [&str; 10] =
    ["sh", "bash", "zsh", "py", "pl", "rb", "lua", "js", "mjs", "ps1"];

/// The files that a check's `run` or `serve` names, and the scripts that those name, at any depth.
pub(super) fn of(gate: &GateConfig, content: &Snapshot) -> BTreeSet<String> {
    let scripts = Scripts::in_content(content);
    let mut found = BTreeSet::new();
    let mut unread = Vec::new();
    for word in gate.checks.values().flat_map(|check| check.kind.serve().iter().chain(&check.run)) {
        let path = word.trim_start_matches("{source}/").trim_start_matches("./");
        if content.entry(path).ok().flatten().is_some_and(|entry| entry.mode.is_file()) {
            unread.push(path);
        } else {
            unread.extend(scripts.named_in(word));
        }
    }
    while let Some(path) = unread.pop() {
        // A file that isn't text names no script.
        if found.insert(path.to_owned())
            && let Ok(Some(text)) = content.read(path)
        {
            unread.extend(scripts.named_in(&text));
        }
    }
    found
}

/// The paths of the tracked scripts by their last parts, since a caller may spell a folder in any way.
struct Scripts<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Scripts<'a> {
    fn in_content(content: &'a Snapshot) -> Scripts<'a> {
        let mut by_name: HashMap<&str, Vec<&str>> = HashMap::new();
        for (path, entry) in content.entries() {
            let name = path.rsplit('/').next().unwrap_or(path);
            let has_ending =
                name.rsplit_once('.').is_some_and(|(_, ending)| SCRIPT_ENDINGS.contains(&ending));
            if entry.mode == Mode::Executable || entry.mode.is_file() && has_ending {
                by_name.entry(name).or_default().push(path);
            }
        }
        Scripts(by_name)
    }

    fn named_in(&self, text: &str) -> Vec<&'a str> {
        let mut names = Vec::new();
        for line in text.lines().map(str::trim_start).filter(|line| !line.starts_with('#')) {
            let words = line.split(|c: char| !c.is_alphanumeric() && !"_-.+".contains(c));
            // Python names a file without its ending.
            if line.starts_with("import ") || line.starts_with("from ") {
                let modules = words.clone().flat_map(|word| word.split('.'));
                names.extend(modules.map(|module| format!("{module}.py")));
            }
            names.extend(words.map(str::to_owned));
        }
        names.iter().filter_map(|name| self.0.get(&**name)).flatten().copied().collect()
    }
}

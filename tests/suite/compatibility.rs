//! Holds today's programs to what each release accepted, printed and stored.
//!
//! Each folder of `tests/formats` was recorded from a release, and its files are never edited.
//! To record the next release, name the folder that has its two programs, and a new folder:
//!
//! ```sh
//! ONEBIT_PINS_RECORD_FROM=/path/to/bin ONEBIT_PINS_RECORD_INTO=2 scripts/test --all compatibility::
//! ```

mod commands;
mod json;
mod receipts;
mod stored;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::support::Sandbox;

/// Words that hold for each command line. A file has the command line, then its words indented.
type Facts = IndexMap<String, BTreeSet<String>>;

/// What a safe default has changed on purpose. CHANGELOG.md has the upgrade step for each.
const CHANGED: &[&str] = &[
    "an empty cache: status --offline: exit=0",
    "bumped: check: exit=0",
    "bumped: review: exit=0",
    "published: check --base HEAD~: exit=0",
    "proposed: check --pr 1 --status pins: exit=0",
];

fn formats() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats")
}

/// The file or folder of this name in each release that has one.
fn recorded(name: &str) -> Vec<PathBuf> {
    let releases = std::fs::read_dir(formats()).unwrap();
    let paths = releases.map(|release| release.unwrap().path().join(name));
    let found: Vec<_> = paths.filter(|path| path.exists()).collect();
    assert!(!found.is_empty(), "no release has recorded {name}");
    found
}

fn is_recording() -> bool {
    std::env::var_os("ONEBIT_PINS_RECORD_FROM").is_some()
}

/// While recording, makes the sandbox run the release's programs.
fn use_release_if_recording(sandbox: &Sandbox) {
    if let Some(folder) = std::env::var_os("ONEBIT_PINS_RECORD_FROM") {
        sandbox.use_programs_in(Path::new(&folder));
    }
}

/// Refuses to replace a file.
fn record(name: &str, text: &str) {
    let release = std::env::var("ONEBIT_PINS_RECORD_INTO").expect("ONEBIT_PINS_RECORD_INTO");
    let path = formats().join(release).join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let file = std::fs::File::create_new(&path);
    let mut file = file.unwrap_or_else(|cause| panic!("{}: {cause}", path.display()));
    file.write_all(text.as_bytes()).unwrap();
}

fn render(facts: &Facts) -> String {
    let options = textwrap::Options::new(100)
        .initial_indent("    ")
        .subsequent_indent("    ")
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .word_separator(textwrap::WordSeparator::AsciiSpace);
    let section = |(heading, words): (&String, &BTreeSet<String>)| {
        let words = Vec::from_iter(words.iter().map(String::as_str)).join(" ");
        format!("{heading}\n{}\n", textwrap::fill(&words, &options))
    };
    facts.iter().map(section).collect()
}

/// The words of a recorded file that `today` lacks.
fn lost(recording: &str, today: &Facts) -> Vec<String> {
    let (mut heading, mut lost) = ("", Vec::new());
    for line in recording.lines() {
        if !line.starts_with(' ') {
            heading = line;
            continue;
        }
        let is_kept = |word: &&str| today.get(heading).is_some_and(|words| words.contains(*word));
        let missing = line.split_whitespace().filter(|word| !is_kept(word));
        lost.extend(missing.map(|word| format!("{heading}: {word}")));
    }
    lost
}

#[track_caller]
fn assert_nothing_lost(name: &str, today: &Facts) {
    if is_recording() {
        record(name, &render(today));
    }
    for path in recorded(name) {
        let mut lost = lost(&std::fs::read_to_string(&path).unwrap(), today);
        lost.retain(|fact| !CHANGED.contains(&&**fact));
        assert!(lost.is_empty(), "lost since {}:\n{}", path.display(), lost.join("\n"));
    }
}

#[test]
fn a_removal_is_noticed_and_an_addition_is_allowed() {
    let today = Facts::from([("bump".into(), ["--all".into(), "--new".into()].into())]);
    assert_eq!(
        lost("bump\n    --all --pr\nhold\n    --why\n", &today),
        ["bump: --pr", "hold: --why"]
    );
}

//! Long flags that we give to upstream's programs.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::offer::Offer;
use super::programs::{Programs, is_separator, is_source};
use super::uses;
use crate::base::Result;
use crate::base::text::own_regex;
use crate::files::Document;
use crate::impact::finding::{Finding, Kind, Level};
use crate::impact::probe::{Probe, Subject};
use crate::impact::tree::Tree;

/// How far a flag's help and handler may reach below its name.
const DECLARATION_LINES: usize = 8;

/// One flag of one program.
#[derive(Default)]
struct Given {
    used_at: Vec<String>,
    /// Whether a command has both, and not only the same source file.
    is_sure: bool,
    /// Upstream's files that spell it.
    homes: BTreeSet<String>,
    was_deprecated: bool,
}

/// By flag and program.
pub(super) struct Flags(BTreeMap<(String, String), Given>);

/// Our files that may give a long flag to some program.
fn callers(subject: &Subject<'_>) -> Result<Vec<Arc<Document>>> {
    static FLAG: LazyLock<Regex> = LazyLock::new(|| own_regex(r#"[ "']--[a-z]{2}"#));
    // A flag can only go with a change to the source that has it.
    if !subject.old.changed_from(subject.new).any(is_source) {
        return Ok(Vec::new());
    }
    let is_wanted = |path: &str| {
        let is_read = is_source(path) || uses::is_build_file(path);
        is_read && subject.is_user(path) && !subject.is_anothers(path)
    };
    let mut documents = subject.ours.documents(is_wanted)?;
    documents.retain(|document| FLAG.is_match(&document.text));
    Ok(documents)
}

impl Flags {
    pub fn are_any_given(subject: &Subject<'_>) -> Result<bool> {
        Ok(!callers(subject)?.is_empty())
    }

    pub fn of(subject: &Subject<'_>, offer: &Offer) -> Result<Option<Flags>> {
        let Subject { old, new, .. } = *subject;
        let callers = callers(subject)?;
        let programs = Programs::of(subject, offer, &callers);
        let mut flags = Flags(BTreeMap::new());
        for document in &callers {
            flags.read_file(document, &programs);
        }
        if flags.0.is_empty() {
            return Ok(None);
        }
        flags.find_homes(old, &programs)?;
        flags.0.retain(|_, it| it.homes.iter().any(|home| old.blob(home) != new.blob(home)));
        flags.follow_moves(old, new)?;
        Ok((!flags.0.is_empty()).then_some(flags))
    }

    fn read_file(&mut self, document: &Document, programs: &Programs) {
        static QUOTED_FLAG: LazyLock<Regex> =
            LazyLock::new(|| own_regex(r#"(?-u)["'](--[a-z][\w-]+)["'=]"#));
        let mut give = |flag: &str, program: &str, offset: usize, is_sure: bool| {
            let given = self.0.entry((flag.to_owned(), program.to_owned())).or_default();
            given.used_at.push(document.position(offset));
            given.is_sure |= is_sure;
        };
        if is_source(&document.path) && !document.path.ends_with(".sh") {
            let flags = QUOTED_FLAG.captures_iter(&document.text).filter_map(|it| it.get(1));
            let flags = Vec::from_iter(flags);
            let words = document.text.split(is_separator);
            let words = words.take_while(|_| !flags.is_empty());
            for program in BTreeSet::from_iter(words.filter_map(|it| programs.named_by(it))) {
                flags.iter().for_each(|flag| give(flag.as_str(), program, flag.start(), false));
            }
            return;
        }
        for command in uses::commands(document) {
            let mut program = None;
            let mut is_build = false;
            for word in &command {
                let flag =
                    word.text.split('=').next().filter(|it| it.len() > 3 && it.starts_with("--"));
                is_build |= word.text == "--build";
                match flag.zip(program) {
                    Some((flag, program)) => give(flag, program, word.offset, true),
                    None if is_build => {}
                    None => program = programs.named_by(&word.text).or(program),
                }
            }
        }
    }

    /// A program's own files are asked first, since two programs may have the same flag.
    fn find_homes(&mut self, old: &Tree, programs: &Programs) -> Result<()> {
        let used: BTreeSet<&str> = self.0.keys().map(|(_, program)| &**program).collect();
        let is_wanted = |path: &&str| used.iter().any(|it| programs.nearness(it, path).is_some());
        let texts = texts(old, old.files.keys().map(String::as_str).filter(is_wanted))?;
        for ((flag, program), given) in &mut self.0 {
            let spelling = Vec::from_iter(texts.iter().filter(|(_, text)| spells(text, flag)));
            let nearness = |path: &str| programs.nearness(program, path);
            let nearest = spelling.iter().filter_map(|(path, _)| nearness(path)).min();
            for (path, text) in spelling {
                if nearest.is_some() && nearness(path) == nearest {
                    given.homes.insert((*path).to_owned());
                    given.was_deprecated |= is_deprecated(text, flag);
                }
            }
        }
        Ok(())
    }

    /// A flag that has left its files may be in another now. Only then are all changed files read.
    fn follow_moves(&mut self, old: &Tree, new: &Tree) -> Result<()> {
        let homes = self.homes_in(new)?;
        let is_home = |flag: &str, given: &Given| {
            given.homes.iter().filter_map(|it| homes.get(it)).any(|text| spells(text, flag))
        };
        let lost = self.0.iter_mut().filter(|((flag, _), given)| !is_home(flag, given));
        let mut lost = Vec::from_iter(lost);
        if lost.is_empty() {
            return Ok(());
        }
        let is_product = |path: &&str| is_source(path) && !path.contains("test");
        let mut changed = texts(new, new.changed_from(old).filter(is_product))?;
        changed.retain(|_, text| lost.iter().any(|((flag, _), _)| spells(text, flag)));
        let before = texts(old, changed.keys().copied())?;
        for ((flag, _), given) in &mut lost {
            let had = |path: &str| before.get(path).is_some_and(|text| spells(text, flag));
            let gained = changed.iter().filter(|(path, text)| spells(text, flag) && !had(path));
            given.homes.extend(gained.map(|(path, _)| (*path).to_owned()));
        }
        Ok(())
    }

    fn homes_in(&self, tree: &Tree) -> Result<HashMap<String, String>> {
        let paths = BTreeSet::from_iter(self.0.values().flat_map(|it| &it.homes));
        let texts = texts(tree, paths.into_iter().map(String::as_str))?;
        Ok(texts.into_iter().map(|(path, text)| (path.to_owned(), text)).collect())
    }
}

impl Probe for Flags {
    fn findings(&self, tree: &Tree) -> Result<Vec<Finding>> {
        let homes = self.homes_in(tree)?;
        let mut findings: BTreeMap<String, Finding> = BTreeMap::new();
        for ((flag, program), given) in &self.0 {
            let texts = Vec::from_iter(given.homes.iter().filter_map(|path| homes.get(path)));
            let has_file = || tree.files.keys().any(|it| it.rsplit('/').next() == Some(program));
            let found = match is_source(program) && !has_file() {
                true => Some(Finding::new(Kind::Target, program, Level::Look, "is gone".into())),
                false => given.judge(flag, program, &texts),
            };
            let Some(found) = found else { continue };
            let finding = findings.entry(found.name.clone()).or_insert_with(|| found.clone());
            if found.level < finding.level {
                finding.level = found.level;
                finding.what = found.what;
            }
            for place in &given.used_at {
                if !finding.used_at.contains(place) {
                    finding.used_at.push(place.clone());
                }
            }
        }
        Ok(findings.into_values().collect())
    }
}

impl Given {
    /// `texts` are those of its homes.
    fn judge(&self, flag: &str, program: &str, texts: &[&String]) -> Option<Finding> {
        if texts.iter().any(|text| spells(text, flag)) {
            let is_news = !self.was_deprecated && texts.iter().any(|it| is_deprecated(it, flag));
            let what = format!("is a deprecated flag of {program} now");
            return is_news.then(|| Finding::new(Kind::Flag, flag, Level::Look, what));
        }
        // A parser may add the dashes or the `no-` itself, or take the start of a longer flag.
        let bare = flag.trim_start_matches('-').trim_start_matches("no-");
        let forms = [
            format!("\"{bare}\""),
            format!("--{bare}\""),
            format!("\"{flag}"),
            format!("{{\"{bare}"),
        ];
        let may_work = texts.iter().any(|text| forms.iter().any(|form| text.contains(form)));
        let level = if self.is_sure && !may_work { Level::Breaks } else { Level::Look };
        Some(Finding::new(Kind::Flag, flag, level, format!("is no longer a flag of {program}")))
    }
}

fn texts<'p>(
    tree: &Tree,
    paths: impl Iterator<Item = &'p str>,
) -> Result<HashMap<&'p str, String>> {
    let paths = Vec::from_iter(paths);
    let texts = paths.iter().zip(tree.texts(&paths)?);
    Ok(texts.filter_map(|(path, text)| Some((*path, text?))).collect())
}

/// Where `text` has the flag as a string of its own, in a list of names, as a shell's `case`,
/// or in a table for `getopt_long`.
fn places<'a>(text: &'a str, flag: &'a str) -> impl Iterator<Item = usize> {
    static GETOPT: LazyLock<Regex> =
        LazyLock::new(|| own_regex(r#"(?-u)^"\s*,\s*([012]|(no|required|optional)_argument)\s*,"#));
    let bare = flag.strip_prefix("--").unwrap_or(flag);
    let in_table = text.match_indices(bare).map(|(at, _)| at).filter(move |&at| {
        let opens = text[..at].strip_suffix('"').is_some_and(|it| it.trim_end().ends_with('{'));
        opens && GETOPT.is_match(&text[at + bare.len()..])
    });
    let with_dashes = text.match_indices(flag).map(|(at, _)| at).filter(move |&at| {
        let before = &text[..at];
        let after = &text[at + flag.len()..];
        before.ends_with(['"', '\'', ',', '|'])
            && after.starts_with(['"', '\'', ',', '|', '=', ')'])
            || before.ends_with([' ', '\t']) && after.starts_with([')', '|']) && {
                before.rsplit('\n').next().is_some_and(|start| start.trim().is_empty())
            }
    });
    with_dashes.chain(in_table)
}

fn spells(text: &str, flag: &str) -> bool {
    places(text, flag).next().is_some()
}

/// Whether the lines from its name to the next flag's say so.
fn is_deprecated(text: &str, flag: &str) -> bool {
    let has_name = |line: &str| line.contains("\"--") || line.contains("'--");
    places(text, flag).any(|at| {
        let mut lines = text[at..].lines().take(DECLARATION_LINES).peekable();
        let mut own = Vec::from_iter(lines.next());
        // The flag's opposite may have a line of its own.
        own.extend(lines.next_if(|line| line.contains("\"--no-")));
        own.extend(lines.take_while(|line| !line.trim().is_empty() && !has_name(line)));
        let own = own.concat().to_lowercase();
        own.contains("deprecated") || own.contains("been removed")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_is_spelled_by_a_parser_and_not_by_its_help() {
        for text in
            ["a == \"--top\"", "add('-t', '--top')", "\"-t,--top\"", "case $1 in\n  --top) x"]
        {
            assert!(spells(text, "--top"), "{text}");
        }
        for text in ["\"--top-k\"", "\"use --top here\"", "\"(see --top)\""] {
            assert!(!spells(text, "--top"), "{text}");
        }
    }

    #[test]
    fn a_deprecation_belongs_to_the_flag_above_it() {
        let text = "add({\"--new\"},\n\"help\");\nadd({\"--old\"},\n\"DEPRECATED: use --new\");";
        assert!(is_deprecated(text, "--old"));
        assert!(!is_deprecated(text, "--new"));
    }
}

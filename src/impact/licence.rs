//! Whether the pin's licence files say something else.

use std::sync::LazyLock;

use regex::Regex;

use super::finding::{Finding, Kind, Level};
use super::probe::{Probe, Subject};
use super::tree::Tree;
use crate::base::Result;
use crate::base::text::{own_regex, without_bom};

pub(super) fn probes<'a>(subject: &Subject<'a>) -> Result<Vec<Box<dyn Probe + 'a>>> {
    let blobs = |tree: &Tree| Vec::from_iter(paths(tree).iter().filter_map(|it| tree.blob(it)));
    if blobs(subject.old) == blobs(subject.new) {
        return Ok(Vec::new());
    }
    subject.old.prefetch_with(subject.new, &[paths(subject.old), paths(subject.new)].concat())?;
    Ok(vec![Box::new(Licences(read(subject.old)?))])
}

struct Licence {
    path: String,
    terms: String,
}

/// Those of the old tree.
struct Licences(Vec<Licence>);

impl Probe for Licences {
    fn findings(&self, tree: &Tree) -> Result<Vec<Finding>> {
        let old = &self.0;
        let new = read(tree)?;
        let has_terms = |all: &[Licence], one: &Licence| all.iter().any(|it| it.terms == one.terms);
        let has_path = |all: &[Licence], one: &Licence| all.iter().any(|it| it.path == one.path);
        let mut findings = Vec::new();
        let mut report = |licence: &Licence, what: &str| {
            findings.push(Finding::new(Kind::Licence, &licence.path, Level::Look, what.to_owned()));
        };
        for licence in old.iter().filter(|it| !has_terms(&new, it)) {
            report(licence, if has_path(&new, licence) { "has changed" } else { "is gone" });
        }
        for licence in new.iter().filter(|it| !has_terms(old, it)) {
            // A file whose old terms went to another name is as good as new.
            if !old.iter().any(|it| it.path == licence.path && !has_terms(&new, it)) {
                report(licence, "has new terms");
            }
        }
        Ok(findings)
    }
}

fn paths(tree: &Tree) -> Vec<&str> {
    licence_paths(&Vec::from_iter(tree.files.keys().map(String::as_str)), |path| {
        tree.own_path(path)
    })
}

/// Those of its documentation count only where there are no others, since they may be the manual's.
pub fn licence_paths<'a>(all: &[&'a str], own_path: impl Fn(&'a str) -> &'a str) -> Vec<&'a str> {
    let within = |folder: &&str| {
        let is_one = |path: &&'a str| own_path(path).strip_prefix(folder).is_some_and(is_licence);
        Vec::from_iter(all.iter().copied().filter(is_one))
    };
    ["", "docs/", "doc/"].iter().map(within).find(|it| !it.is_empty()).unwrap_or_default()
}

fn read(tree: &Tree) -> Result<Vec<Licence>> {
    let paths = paths(tree);
    let licence = |(path, text): (&&str, Option<String>)| {
        // One that is too large to read is told from others by its id.
        let id = || tree.blob(path).map(|blob| blob.to_string()).unwrap_or_default();
        Licence { path: (*path).to_owned(), terms: text.map_or_else(id, |text| terms(&text)) }
    };
    Ok(paths.iter().zip(tree.texts(&paths)?).map(licence).collect())
}

/// At the top, or in the folder that the REUSE specification names.
fn is_licence(path: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let file = r"([a-z0-9]+[-_])?((un)?licen[cs]es?|copying|copyright|patents)([-_.0-9][^/]*)?";
        own_regex(&format!("^(LICENSES/.+|(?i:{file}))$"))
    });
    const PROGRAMS: &str = "bzl c cmake cpp go h in js json py rs sh tmpl toml tpl xml yaml yml";
    let extension = path.rsplit_once('.').map(|(_, extension)| extension);
    NAME.is_match(path) && !PROGRAMS.split(' ').any(|it| Some(it) == extension)
}

/// The words, without the years of copyright lines.
fn terms(text: &str) -> String {
    static YEARS: LazyLock<Regex> = LazyLock::new(|| {
        own_regex(r"\b(19|20)[0-9]{2}(\s*[-–,]\s*([0-9]{4}|[0-9]{2}|[Pp]resent))*\b,?")
    });
    let mut words = Vec::new();
    for line in without_bom(text).lines() {
        // Another year may be a term, such as the date on which a licence changes.
        let lower = line.to_lowercase();
        let is_notice = ["copyright", "(c)", "©"].iter().any(|mark| lower.contains(mark));
        let line = if is_notice { YEARS.replace_all(line, "") } else { line.into() };
        words.extend(line.split_whitespace().map(str::to_owned));
    }
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_years_of_a_copyright_and_the_layout_are_no_terms() {
        let old = terms("Copyright (c) 2023 Ann\nUse it\nfreely.");
        assert_eq!(old, terms("Copyright (c) 2019, 2023 - present Ann\r\n\r\nUse it freely.\r\n"));
        assert_ne!(old, terms("Copyright (c) 2023 Bob\nUse it freely."));
        assert_ne!(terms("Change Date: 2027-01-01"), terms("Change Date: 2031-01-01"));
    }

    #[test]
    fn licence_files_are_known_by_name() {
        for path in ["LICENSE", "Licence.md", "COPYING.LESSER", "MIT-LICENSE", "LICENSES/0BSD.txt"]
        {
            assert!(is_licence(path), "{path}");
        }
        for path in [
            "tests/LICENSE",
            "licenses/LICENSE-zlib",
            "check_license.py",
            "licensed.txt",
            ".licenserc",
        ] {
            assert!(!is_licence(path), "{path}");
        }
    }
}

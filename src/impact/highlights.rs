//! What a reviewer would hunt for in a move, in a few lines.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::tree::Tree;
use crate::base::text::{clip, count, own_regex};
use crate::base::{Result, escape};
use crate::files::{is_changelog, version_of};
use crate::git::Remote;
use crate::pins::Move;

const MOST_COMMITS: usize = 3;
const MOST_CHANGELOG_LINES: usize = 4;
const LINE_LIMIT: usize = 120;

/// What a commit may call itself.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Claim {
    Security,
    Breaking,
}

/// The lines have upstream's words, so they are for a public pin only.
pub(super) fn of(remote: &Remote, step: &Move, old: &Tree, new: &Tree) -> Result<Vec<String>> {
    let tags = step.from_tag.as_deref().zip(step.to_tag.as_deref());
    let mut lines = Vec::from_iter(tags.and_then(|(from, to)| major_version(from, to)));
    lines.extend(commits(remote, step)?);
    lines.extend(changelog(old, new)?);
    Ok(lines.iter().map(|line| clip(&escape::line(line), LINE_LIMIT)).collect())
}

fn major_version(from: &str, to: &str) -> Option<String> {
    // A build's number has no dot, and a year is no major version.
    let major = |tag: &str| {
        version_of(tag).split_once('.')?.0.parse::<u32>().ok().filter(|major| *major < 1000)
    };
    (major(to)? > major(from)?).then(|| format!("a new major version: {from} to {to}"))
}

fn commits(remote: &Remote, step: &Move) -> Result<Vec<String>> {
    let objects = remote.objects()?;
    let mut claimed = Vec::new();
    let mut seen = HashSet::new();
    for commit in &step.gained {
        let Some(subject) = commit.subject.public().map(str::trim) else { continue };
        let message = objects.message(commit.id)?;
        let body = message.public().unwrap_or_default();
        // A fix that was picked onto several branches is one piece of news.
        let claim = claim(subject, body).filter(|_| seen.insert(subject));
        claimed.extend(claim.map(|claim| (claim, commit.id, subject)));
    }
    let mut lines = Vec::new();
    for (claim, label) in [(Claim::Security, "security"), (Claim::Breaking, "breaking")] {
        let all = Vec::from_iter(claimed.iter().filter(|it| it.0 == claim));
        for (_, id, subject) in all.iter().take(MOST_COMMITS) {
            lines.push(format!("{label}: {} {subject}", id.short()));
        }
        if all.len() > MOST_COMMITS {
            lines.push(format!("{label}: and {}", count(all.len() - MOST_COMMITS, "more commit")));
        }
    }
    Ok(lines)
}

/// A body mentions many things in passing, so only its fixed forms count.
fn claim(subject: &str, body: &str) -> Option<Claim> {
    static ADVISORY: LazyLock<Regex> =
        LazyLock::new(|| own_regex(r"CVE-[0-9]{4}-[0-9]{4}|GHSA(-[a-z0-9]{4}){3}"));
    static SECURITY: LazyLock<Regex> = LazyLock::new(|| {
        own_regex(concat!(
            r"(?i-u)\b(security (fix|issue|bug|hole|flaw|patch|problem|update)|vulnerab|use[ -]after[ -]free",
            r"|(crlf|header|command|shell|sql|code|log) injection|(buffer|heap)[ -]over(flow|read)",
            r"|(path|directory) traversal|denial[ -]of[ -]service|request smuggling|(xss|ssrf|rce)\b)",
            r"|\bout[ -]of[ -]bounds (read|write)|\bdouble[ -]free|^security\s*:|[\[(]security[\])]",
        ))
    });
    static BREAKING: LazyLock<Regex> = LazyLock::new(|| {
        own_regex(concat!(
            r"(?i-u)^[\w-]+(\([\w ,./-]*\))?!:|^breaking\b|[\[(]breaking[\])]",
            r"|(^|[ \[(])breaking[ -](api |abi )?change|backwards?[ -]incompatible",
        ))
    });
    static AVOWAL: LazyLock<Regex> = LazyLock::new(|| {
        own_regex(r"(?im-u)(?:^|\. +)this is an? (?:(security) fix|(breaking) change)")
    });
    let avows = |group| AVOWAL.captures_iter(body).any(|it| it.get(group).is_some());
    let has_footer = body.contains("\nBREAKING CHANGE") || body.contains("\nBREAKING-CHANGE");
    if SECURITY.is_match(subject)
        || ADVISORY.is_match(subject)
        || ADVISORY.is_match(body)
        || avows(1)
    {
        Some(Claim::Security)
    } else {
        (has_footer || avows(2) || BREAKING.is_match(subject)).then_some(Claim::Breaking)
    }
}

fn changelog(old: &Tree, new: &Tree) -> Result<Vec<String>> {
    let is_main = |path: &&str| {
        let name = path.strip_prefix("docs/").or(path.strip_prefix("doc/")).unwrap_or(path);
        let extension = name.rsplit_once('.').map(|(_, extension)| extension);
        let is_prose = matches!(extension, None | Some("md" | "rst" | "txt" | "adoc"));
        !name.contains('/') && is_prose && is_changelog(name)
    };
    let Some(path) = new.changed_from(old).filter(is_main).min_by_key(|path| path.len()) else {
        return Ok(Vec::new());
    };
    old.prefetch_with(new, &[path])?;
    let text =
        |tree: &Tree| tree.texts(&[path]).map(|mut it| it.pop().flatten().unwrap_or_default());
    Ok(new_section(path, &text(old)?, &text(new)?))
}

/// Its first lines, but those that claim something before any other.
fn new_section(path: &str, old: &str, new: &str) -> Vec<String> {
    let known: HashSet<&str> = old.lines().map(str::trim).collect();
    let is_new = |line: &&str| line.contains(char::is_alphanumeric) && !known.contains(line);
    let added = new.lines().map(str::trim).filter(is_new);
    let plain = |line: &str| line.trim_start_matches(['#', '-', '*', ' ']).replace("**", "");
    let added = Vec::from_iter(added.map(plain));
    let mut shown = Vec::from_iter(0..added.len());
    shown.sort_by_cached_key(|&at| at > 0 && claim(&added[at], "").is_none());
    shown.truncate(MOST_CHANGELOG_LINES);
    shown.sort_unstable();
    let mut lines = Vec::from_iter(shown.iter().map(|&at| format!("{path}: {}", added[at])));
    if added.len() > shown.len() {
        lines.push(format!("{path}: and {}", count(added.len() - shown.len(), "more line")));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rise_of_a_versions_first_number_is_major() {
        assert!(major_version("v2.15.0", "v3.0.0").is_some());
        assert!(major_version("curl-7_88_1", "curl-8_0_0").is_some());
        for (from, to) in [("2.1", "2.9"), ("b100", "b200"), ("2024.1", "2025.1"), ("3.0", "2.0")] {
            assert_eq!(major_version(from, to), None, "{from}");
        }
    }

    #[test]
    fn a_commit_is_taken_at_its_word() {
        for (subject, body, expected) in [
            ("Fix CRLF injection", "", Some(Claim::Security)),
            ("Check the length", "Fixes CVE-2025-12345.", Some(Claim::Security)),
            ("feat(api)!: drop v1", "", Some(Claim::Breaking)),
            ("Drop v1", "Drop v1\n\nBREAKING CHANGE: it is gone", Some(Claim::Breaking)),
            ("Fix an out-of-bounds write", "", Some(Claim::Security)),
            ("Harden it", "Harden it\n\nThis is a security fix.", Some(Claim::Security)),
            ("Drop v1", "It is old. This is a breaking change.", Some(Claim::Breaking)),
            ("Tidy up", "- [ ] This is a breaking change", None),
            ("A non-breaking change", "", None),
            ("Fix line breaking", "", None),
            ("Update SECURITY.md", "", None),
            ("Use dependency injection in the source", "", None),
        ] {
            assert_eq!(claim(subject, body), expected, "{subject}");
        }
    }

    #[test]
    fn a_long_section_keeps_its_heading_and_its_warnings() {
        let new = "# Log\n## 2.0\n- a\n- b\n- c\n- d\n- **Breaking**: e\n## 1.0\n- z\n";
        let lines = new_section("NEWS", "# Log\n## 1.0\n- z\n", new);
        let expected = ["2.0", "a", "b", "Breaking: e", "and 2 more lines"];
        assert_eq!(lines, expected.map(|line| format!("NEWS: {line}")));
    }
}

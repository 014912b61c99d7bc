//! Whether a hand-written NOTICE has each pin, at its version. It is matched by address, since names vary.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use crate::base::text::{own_regex, without_bom};
use crate::base::{Error, Exit};
use crate::files::{version_in, version_of};
use crate::release::inventory::{Component, Inventory, Role};

/// The result of `notices --check`.
#[derive(Serialize)]
pub struct Checked {
    pub file: String,
    /// The pins that it must have.
    pub checked: Vec<String>,
    pub missing: Vec<Lapse>,
    pub outdated: Vec<Lapse>,
    /// What a pin's own build may fetch, and the file lacks. Only that build's options tell if it ships.
    pub optional: Vec<Lapse>,
    pub errors: Vec<Error>,
}

/// A pin that the file lacks, or has wrong.
#[derive(Serialize)]
pub struct Lapse {
    pub pin: String,
    pub url: Option<String>,
    pub version: Option<String>,
    /// The other version that the file names, and its line.
    pub written: Option<String>,
    pub line: Option<usize>,
}

#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    text: &'a str,
}

impl Checked {
    pub fn of(inventory: &Inventory, file: String, text: &str) -> Checked {
        let numbered = without_bom(text).lines().zip(1..);
        let lines = Vec::from_iter(numbered.map(|(text, number)| Line { number, text }));
        let all = &inventory.components;
        let mut checked = Checked {
            file,
            checked: Vec::new(),
            missing: Vec::new(),
            outdated: Vec::new(),
            optional: Vec::new(),
            errors: inventory.errors.clone(),
        };
        for component in all {
            let lapse = Lapse {
                pin: component.id.clone(),
                url: component.address(),
                version: component.version(),
                written: None,
                line: None,
            };
            let entries = entries_of(component, all, &lines);
            if component.role >= Role::Fetched {
                checked.optional.extend(entries.is_empty().then_some(lapse));
                continue;
            }
            checked.checked.push(component.id.clone());
            if entries.is_empty() {
                checked.missing.push(lapse);
            } else if let Some((line, written)) = other_version(component, &entries) {
                checked.outdated.push(Lapse { written: Some(written), line: Some(line), ..lapse });
            }
        }
        if checked.checked.is_empty() && checked.errors.is_empty() {
            let error = Error::invalid("there is no public pin to look for");
            checked.errors.push(error.hint("commit the pins, or name their revision with --rev"));
        }
        checked
    }

    pub fn exit(&self) -> Exit {
        let has_lapse = !self.missing.is_empty() || !self.outdated.is_empty();
        Exit::worst(self.errors.iter().map(Error::exit).chain([Exit::finding_if(has_lapse)]))
    }
}

/// For each line that has its address, the lines that are about it.
fn entries_of<'a>(
    component: &Component,
    all: &[Component],
    lines: &[Line<'a>],
) -> Vec<Vec<Line<'a>>> {
    let own = keys_of(component);
    let others = Vec::from_iter(all.iter().flat_map(keys_of).filter(|key| !own.contains(key)));
    let has_any = |line: &Line<'_>, keys: &[String]| keys.iter().any(|key| has(line.text, key));
    let mut entries = Vec::new();
    for paragraph in lines.split(|line| !line.text.contains(char::is_alphanumeric)) {
        if !paragraph.iter().any(|line| has_any(line, &own)) {
            continue;
        }
        let is_shared = paragraph.iter().any(|it| has_any(it, &others) && !has_any(it, &own));
        let indent = |line: &Line<'_>| line.text.len() - line.text.trim_start().len();
        let margin = paragraph.iter().map(indent).min().unwrap_or_default();
        for item in paragraph.chunk_by(|_, next| !is_shared || indent(next) > margin) {
            if item.iter().any(|line| has_any(line, &own)) {
                let is_named =
                    |line: &&Line<'_>| has(line.text, &component.name) && !has_any(line, &others);
                entries
                    .push(item.iter().chain(paragraph.iter().filter(is_named)).copied().collect());
            }
        }
    }
    entries
}

/// What a file may know it by. A fork's notice is often its upstream's.
fn keys_of(component: &Component) -> Vec<String> {
    let upstream = component.ancestor.iter().map(|ancestor| &*ancestor.upstream);
    let addresses = [component].into_iter().chain(upstream).filter_map(Component::address);
    let mut keys = Vec::new();
    for address in addresses {
        let place = address.split_once("://").map_or(&*address, |(_, place)| place);
        keys.push(place.trim_end_matches('/').trim_end_matches(".git").to_owned());
    }
    // An archive's address has its version, and people give the folder that has them all.
    if component.repository.is_none()
        && let Some(place) = keys.first()
    {
        let version = component.tag.as_deref().and_then(|tag| place.find(tag));
        let stem = &place[..version.unwrap_or(place.len())];
        keys.extend(stem.rsplit_once('/').map(|(folder, _)| folder.to_owned()));
    }
    if keys.is_empty() {
        keys.push(component.name.clone());
    }
    keys
}

/// Whether `key` stands in `line` whole: `host/acme/json` is not in `host/acme/json-rpc`.
fn has(line: &str, key: &str) -> bool {
    let line = line.to_lowercase();
    // An SSH address has a colon after its host.
    let spellings = [key.to_lowercase(), key.to_lowercase().replacen('/', ":", 1)];
    let is_part = |c: char| c.is_alphanumeric() || "-_".contains(c);
    let is_whole = |(at, found): (usize, &str)| {
        let before = line[..at].trim_end_matches("www.").trim_end_matches('.');
        let after = &line[at + found.len()..];
        let after = after.strip_prefix(".git").unwrap_or(after);
        !before.ends_with(is_part) && !after.strip_prefix('.').unwrap_or(after).starts_with(is_part)
    };
    spellings.iter().any(|key| !key.is_empty() && line.match_indices(key).any(is_whole))
}

/// A version or a commit that the entries give it, if they don't give the pinned one too.
fn other_version(component: &Component, entries: &[Vec<Line<'_>>]) -> Option<(usize, String)> {
    let upstream = component.ancestor.iter().map(|ancestor| &*ancestor.upstream);
    let selves = Vec::from_iter([component].into_iter().chain(upstream));
    let tags = Vec::from_iter(selves.iter().flat_map(|it| it.known_tags.iter()));
    let commits = Vec::from_iter(selves.iter().filter_map(|it| it.commit));
    let own_tags = Vec::from_iter(tags.iter().filter(|tag| commits.contains(&tag.id)));
    let ids = commits.iter().chain(own_tags.iter().map(|tag| &tag.object));
    let hashes = component.downloads.iter().flat_map(|it| &it.hashes).map(|it| it.hex.clone());
    let ids = Vec::from_iter(ids.map(ToString::to_string).chain(hashes));
    let names = own_tags.iter().map(|tag| &tag.name).chain(&component.tag);
    let own_versions = Vec::from_iter(names.map(|name| version_of(name)));
    let dots = |version: &str| version.matches('.').count();
    let mut versions = Vec::new();
    let mut hexes = Vec::new();
    for line in entries.iter().flatten() {
        let is_about_it = has(line.text, &component.name)
            || keys_of(component).iter().any(|key| has(line.text, key))
            || line.text.to_lowercase().contains("version");
        for word in words_of(line.text) {
            let is_tag = |name: &str| {
                name == word || word.contains('.') && version_of(name) == version_of(&word)
            };
            let is_alike = |own: &String| dots(own) > 0 && dots(own) == dots(&version_of(&word));
            let is_bare = version_in(&word).len() + 1 >= word.len()
                || word.to_lowercase().starts_with(&component.name.to_lowercase());
            if is_id(&word) && !tags.iter().any(|tag| tag.name == word) {
                hexes.extend(component.commit.map(|_| (line.number, word)));
            } else if tags.iter().any(|tag| tag.name == word || is_bare && is_tag(&tag.name))
                || own_versions.contains(&version_of(&word))
                || is_about_it && is_bare && own_versions.iter().any(is_alike)
            {
                versions.push((line.number, word));
            }
        }
    }
    let has_version = versions.iter().any(|(_, word)| own_versions.contains(&version_of(word)));
    let has_commit = hexes.iter().any(|(_, word)| ids.iter().any(|id| id.starts_with(word)));
    // A commit between two tags is rightly described by its id and the tag before it.
    let is_described = has_commit && own_versions.is_empty();
    let version = versions.into_iter().next().filter(|_| !has_version && !is_described);
    version.or(hexes.into_iter().next().filter(|_| !has_commit))
}

fn is_id(word: &str) -> bool {
    (7..=40).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && word.contains(char::is_alphabetic)
}

/// The words with a digit, apart from the versions of licences and the years of copyrights.
fn words_of(line: &str) -> Vec<String> {
    static NO_VERSION: LazyLock<Regex> = LazyLock::new(|| {
        let licence =
            "apache|[al]?gpl|mpl|epl|bsl|bsd|cc0|cc[-a-z]+|cddl|ofl|eupl|artistic|licen[cs]e";
        let numbered = format!(r"\b(?:{licence})[-, ]*(?:version |v)?[0-9](?:\.[0-9])?\b");
        own_regex(&format!(
            r"(?i){numbered}|(?:copyright|\(c\)|©)[-, 0-9]+|\.(?:tar\.[a-z0-9]+|tgz|zip)\b"
        ))
    });
    let line = NO_VERSION.replace_all(line, " ");
    let words = line.split(|c: char| !c.is_alphanumeric() && !"._-+".contains(c));
    let words = words.map(|word| word.trim_matches(['.', '-', '_']));
    words.filter(|word| word.contains(|c: char| c.is_ascii_digit())).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_counts_in_any_spelling_but_only_whole() {
        let key = "h.test/acme/json";
        for line in [
            "<https://H.test/Acme/json.git>",
            "see h.test/acme/json.",
            "git@h.test:acme/json",
            "www.h.test/acme/json/",
        ] {
            assert!(has(line, key), "{line}");
        }
        for line in
            ["h.test/acme/json-rpc", "h.test/acme/json.cpp", "other.h.test/acme/json", "json"]
        {
            assert!(!has(line, key), "{line}");
        }
    }

    #[test]
    fn a_licences_version_and_a_year_are_not_the_pins() {
        let line = "lib v2.1.0 (c) 2020-2031, Apache License, Version 2.0 or GPL-3.0";
        assert_eq!(words_of(line), ["v2.1.0"]);
    }
}

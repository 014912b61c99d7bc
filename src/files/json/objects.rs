//! Reads an object as a dependency: its repository, its revision, its downloads and their hash.

use std::sync::Arc;

use super::members::each_member;
use crate::base::text::range_in;
use crate::files::address::{self, ForgeAddress, has_archive_name};
use crate::files::digest::Digest;
use crate::files::document::{Document, Spot};
use crate::files::fetch::Fetch;
use crate::files::inputs::FETCH_LIMIT;
use crate::files::text::{Role, role_of};
use crate::files::traced::Traced;
use crate::files::versions::is_plain_name;
use crate::git::Id;

/// An object with more is a table of other things, and not one dependency.
const MOST_STRINGS: usize = 100;
const LONGEST_STRING: usize = 2000;

/// The strings of one object, with those of its lists.
struct Strings(Vec<(String, Traced)>);

/// `raw` is a value of `document`, at this depth.
pub(super) fn collect(document: &Arc<Document>, raw: &str, depth: usize, found: &mut Vec<Fetch>) {
    if found.len() > FETCH_LIMIT || !(raw.contains(['/', '@'])) {
        return;
    }
    if raw.starts_with('{') {
        found.extend(fetches_of(document, raw, depth == 0));
    }
    each_member(raw, |_, value| {
        if value.starts_with(['{', '[']) {
            collect(document, value, depth + 1, found);
        }
    });
}

/// The object around a pin's value, if the value's key says that the object is about that pin.
pub(super) fn around(document: &Arc<Document>, object: &str, key: &str) -> Option<Fetch> {
    if !matches!(role_of(key), Some(Role::Revision | Role::Version)) || !object.starts_with('{') {
        return None;
    }
    let mut fetch = Fetch::at(document.spot(range_in(&document.text, object)));
    fetch.labels = Strings::of(document, object).labels();
    Some(fetch)
}

/// The repositories that an object names, or else those of its downloads.
pub(super) fn repositories(object: &Spot) -> Vec<String> {
    let strings = Strings::of(&object.document, object.text());
    let named: Vec<String> = strings.repositories().map(|it| it.text.clone()).collect();
    if !named.is_empty() {
        return named;
    }
    let addresses = strings.0.iter().filter_map(|(_, value)| ForgeAddress::parse(&value.text));
    addresses.map(|it| it.repository).collect()
}

fn fetches_of(document: &Arc<Document>, object: &str, is_top: bool) -> Vec<Fetch> {
    let strings = Strings::of(document, object);
    let mut base = Fetch::at(document.spot(range_in(&document.text, object)));
    base.labels = strings.labels();
    let mut fetches = strings.downloads(&base);
    let revisions = || strings.with_role(Role::Revision);
    let commit = revisions().find(|it| Id::parse(&it.text).is_some());
    let is_numbered = |it: &&Traced| it.text.contains(|c: char| c.is_ascii_digit());
    // At the top of a file, a version is that of the project itself.
    let version = strings.with_role(Role::Version).find(|_| !is_top);
    let revision = commit.or(revisions().find(is_numbered)).or(version);
    // With nothing else to go by, a build takes the branch.
    let is_pinned =
        revision.is_some() || strings.0.iter().any(|(_, it)| Id::parse(&it.text).is_some());
    let branch =
        revisions().chain(strings.branches()).find(|it| !is_pinned && is_plain_name(&it.text));
    base.is_command = branch.is_some();
    if let Some((repository, revision)) = strings.repositories().next().zip(revision.or(branch)) {
        if address::is_address(&repository.text) {
            base.set_repository(repository);
        }
        base.revision = Some(revision.clone());
        fetches.insert(0, base);
    }
    fetches
}

impl Strings {
    fn of(document: &Arc<Document>, object: &str) -> Strings {
        let mut strings = Vec::new();
        let mut add = |key: &str, raw: &str| {
            if raw.starts_with('"') && raw.len() < LONGEST_STRING && strings.len() < MOST_STRINGS {
                let range = range_in(&document.text, raw);
                let traced = Traced::written(document.spot(range.start + 1..range.end - 1));
                strings.push((key.to_owned(), traced.with_replaced("\\/", "/")));
            }
        };
        each_member(object, |key, value| {
            if key.len() < LONGEST_STRING {
                add(key, value);
                if value.starts_with('[') {
                    each_member(value, |_, item| add(key, item));
                }
            }
        });
        Strings(strings)
    }

    fn with_role(&self, role: Role) -> impl Iterator<Item = &Traced> {
        self.0.iter().filter(move |(key, _)| role_of(key) == Some(role)).map(|(_, value)| value)
    }

    fn repositories(&self) -> impl Iterator<Item = &Traced> {
        let is_repository = |(key, value): &&(String, Traced)| match role_of(key) {
            Some(Role::Repository) => !has_archive_name(&value.text) && value.text.contains('/'),
            Some(Role::Address) => address::is_repository(&value.text),
            _ => false,
        };
        self.0.iter().filter(is_repository).map(|(_, value)| value)
    }

    fn branches(&self) -> impl Iterator<Item = &Traced> {
        let is_branch = |key: &str| {
            ["branch", "gitbranch"].contains(&&*key.to_ascii_lowercase().replace(['_', '-'], ""))
        };
        self.0.iter().filter(move |(key, _)| is_branch(key)).map(|(_, value)| value)
    }

    fn labels(&self) -> Vec<Traced> {
        let roles = [Role::Revision, Role::Version, Role::Label];
        roles.into_iter().flat_map(|role| self.with_role(role)).cloned().collect()
    }

    /// The addresses of one key are mirrors. Those of several keys may be for several platforms.
    fn downloads(&self, base: &Fetch) -> Vec<Fetch> {
        let is_download = |(_, value): &&(String, Traced)| {
            address::is_address(&value.text)
                && (has_archive_name(&value.text) || ForgeAddress::parse(&value.text).is_some())
        };
        let addresses: Vec<&(String, Traced)> = self.0.iter().filter(is_download).collect();
        let are_mirrors = |one: &&(String, Traced), other: &&(String, Traced)| {
            one.0 == other.0 && role_of(&one.0) == Some(Role::Address)
        };
        let groups: Vec<_> = addresses.chunk_by(are_mirrors).collect();
        let hashes: Vec<&Traced> = self.with_role(Role::Hash).collect();
        let mut fetches = Vec::new();
        for group in &groups {
            let mut fetch = base.clone();
            fetch.set_addresses(group.iter().map(|(_, value)| value.clone()).collect());
            if groups.len() > 1 {
                fetch.labels.clear();
            }
            // Nix writes the hash of an unpacked archive in other digits, which we can't compute.
            let is_hex = |hash: &Traced| !hash.text.contains('-') && Digest::parse(hash).is_ok();
            match hashes[..] {
                [only] if groups.len() == 1 && is_hex(only) => fetch.hash = Some(only.clone()),
                _ => fetch.is_checked = !hashes.is_empty(),
            }
            fetches.push(fetch);
        }
        fetches
    }
}

//! Any other file of a build: tables such as `deps.txt`, Bazel rules, wrap files, version files.
//!
//! It has no grammar here. An address is found as it stands, with the keys on the lines around it.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::Regex;

use super::address::{self, ForgeAddress, has_archive_name};
use super::comments::VersionComment;
use super::digest::Digest;
use super::document::{Document, Spot};
use super::fetch::Fetch;
use super::id_file::IdFile;
use super::inputs::FETCH_LIMIT;
use super::line_words::{ADDRESS, code_of, words_beside};
use super::traced::Traced;
use crate::base::digest::Algorithm;
use crate::base::text::{own_regex, range_in};
use crate::git::Id;

/// How far an entry may reach above and below its address, in lines.
const REACH: usize = 8;
const LONGEST_LINE: usize = 4000;

static KEYED: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(
        r#"([A-Za-z_][0-9A-Za-z_-]*)["']?[ \t]*[=:][ \t]*["']?([0-9A-Za-z][0-9A-Za-z_.+/-]*)"#,
    )
});
/// `${name}`, `{name}`, `#{name}`, `{{ name }}`, `$name`, `%NAME%` and `%s`.
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(r"[$#%]?\{+ *([0-9A-Za-z_.]*) *\}+|\$([A-Za-z_][0-9A-Za-z_]*)|%([A-Za-z_]{3,})%|%s")
});
/// What fills in a string that has just ended: `" % NAME`, `" % (A, B)` or `".format(A, B)`.
static ARGUMENTS: LazyLock<Regex> =
    LazyLock::new(|| own_regex(r#"^["'](?: *% *(\w+)|(?: *% *|\.format)\(([\w, ]+)\))"#));
/// What is added to it: `" + NAME + "more`.
static ADDITION: LazyLock<Regex> =
    LazyLock::new(|| own_regex(r#"^["'] *\+ *(\w+)(?: *\+ *["']([^"'\s]*))?"#));
/// The files in which every address is fetched.
static RULE_FILE: LazyLock<Regex> =
    LazyLock::new(|| own_regex(r"(^|/)WORKSPACE$|\.(wrap|bzl|bazel)$"));
static VERSION_FILE: LazyLock<Regex> =
    LazyLock::new(|| own_regex(r"(?i)[0-9a-z][_.-](version|commit|revision|rev|tag)(\.txt)?$"));

/// What a key says about a dependency.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Repository,
    Address,
    Revision,
    Version,
    Hash,
    /// A file or a folder that is named after the version.
    Label,
}

pub(super) fn role_of(key: &str) -> Option<Role> {
    let key = key.to_ascii_lowercase().replace(['_', '-'], "");
    Some(match &*key {
        "repo" | "repository" | "git" | "gitrepository" | "gitrepo" | "giturl" | "repourl"
        | "repositoryurl" | "remote" => Role::Repository,
        "url" | "urls" | "source" | "src" | "uri" | "mirrors" | "location" => Role::Address,
        "rev" | "revision" | "commit" | "commithash" | "sha" | "tag" | "ref" | "gittag"
        | "gitrev" | "gitcommit" | "gitref" => Role::Revision,
        "version" => Role::Version,
        "sha256" | "sha512" | "sha1" | "md5" | "hash" | "checksum" | "digest" | "integrity"
        | "narhash" | "urlhash" | "sha256sum" => Role::Hash,
        "stripprefix" | "directory" | "dir" | "filename" | "sourcefilename" | "asset"
        | "shortrev" => Role::Label,
        _ => return None,
    })
}

pub(super) fn read(document: &Arc<Document>) -> Vec<Fetch> {
    let mut fetches = Vec::from_iter(version_file(document));
    let reader = Reader::new(document);
    for address in reader.addresses() {
        fetches.extend(reader.download(&address).or_else(|| reader.clone_of(&address)));
        if fetches.len() > FETCH_LIMIT {
            break;
        }
    }
    fetches
}

pub(super) fn downloads(document: &Arc<Document>) -> Vec<Fetch> {
    let reader = Reader::new(document);
    reader.addresses().filter_map(|it| reader.download(&it)).take(FETCH_LIMIT + 1).collect()
}

/// A file that has nothing but a version or a commit. Only its reader knows the repository.
fn version_file(document: &Arc<Document>) -> Option<Fetch> {
    if document.text.len() > LONGEST_LINE {
        return None;
    }
    let range = IdFile { path: &document.path, text: &document.text, key: None }.range().ok()??;
    let spot = document.spot(range);
    let name = address::file_name(&document.path);
    // A file such as `.python-version` is for a version manager.
    let is_named = VERSION_FILE.is_match(name) && !name.starts_with('.');
    let is_version =
        spot.text().contains(|c: char| c.is_ascii_digit()) && !spot.text().contains(' ');
    (Id::parse(spot.text()).is_some() || is_named && is_version)
        .then(|| Fetch { revision: Some(Traced::written(spot.clone())), ..Fetch::at(spot) })
}

struct Reader<'a> {
    document: &'a Arc<Document>,
    /// The keys that the file gives one value. It is filled when an address needs one.
    constants: std::cell::OnceCell<HashMap<&'a str, Option<Range<usize>>>>,
}

impl<'a> Reader<'a> {
    fn new(document: &'a Arc<Document>) -> Reader<'a> {
        Reader { document, constants: std::cell::OnceCell::new() }
    }

    /// Those outside comments.
    fn addresses(&self) -> impl Iterator<Item = Spot> {
        let text = &self.document.text;
        let has_address = |line: &&str| line.contains("://") || line.contains("git@");
        let lines = text.lines().filter(|line| line.len() < LONGEST_LINE).filter(has_address);
        let found = lines.flat_map(|line| ADDRESS.find_iter(code_of(line)));
        found.map(|it| self.document.spot(range_in(text, it.as_str().trim_end_matches(['.', ':']))))
    }

    fn download(&self, address: &Spot) -> Option<Fetch> {
        let whole = self.expanded(address);
        if !has_archive_name(&whole.text) && ForgeAddress::parse(&whole.text).is_none() {
            return None;
        }
        let line = self.document.spot(self.document.lines_around(&address.range));
        let entry = self.entry_around(&line);
        let mut fetch = Fetch::at(line.clone());
        fetch.set_addresses(vec![whole]);
        let is_hash = |word: &&str| Algorithm::of_hex(word).is_some();
        let words =
            code_of(line.text()).split(|c: char| !c.is_ascii_alphanumeric()).filter(is_hash);
        let mut hashes: Vec<Spot> = words.map(|word| self.spot_of(word)).collect();
        hashes.retain(|hash| !hash.overlaps(address));
        match &hashes[..] {
            [only] if ADDRESS.find_iter(line.text()).count() == 1 => {
                fetch.hash = Some(Traced::written(only.clone()));
                // A table may have the commit where others have a hash.
                fetch.labels.push(Traced::written(only.clone()));
            }
            _ => {
                let is_apart = |hash: &Spot| !hash.overlaps(address);
                fetch.is_checked = Digest::lookalikes(&entry).iter().any(is_apart);
            }
        }
        if entry.range != line.range || hashes.is_empty() {
            let keyed = self.keyed(&entry).into_iter();
            let labels = keyed.filter(|(role, _)| matches!(role, Role::Version | Role::Label));
            fetch.labels.extend(labels.map(|(_, spot)| Traced::written(spot)));
        }
        Some(fetch)
    }

    fn clone_of(&self, address: &Spot) -> Option<Fetch> {
        let line = self.document.spot(self.document.lines_around(&address.range));
        let mut fetch = Fetch::at(line.clone());
        let whole = self.expanded(address);
        if self.document.text[..address.range.start].ends_with("git+") {
            let (repository, revision) = split_at_revision(&whole)?;
            fetch.set_repository(&repository);
            fetch.set_revision(&revision);
            return Some(fetch);
        }
        let key = KEYED.captures_iter(line.text()).find(|it| address.text().starts_with(&it[2]));
        let is_keyed = key.is_some_and(|it| role_of(&it[1]) == Some(Role::Repository));
        if !is_keyed && !address::is_repository(&whole.text) {
            return None;
        }
        let entry = self.entry_around(&line);
        let keyed = self.keyed(&entry);
        let numbered = |wanted: Role| -> Vec<Spot> {
            let spots = keyed.iter().filter(|(role, _)| *role == wanted).map(|(_, it)| it.clone());
            spots.filter(|it| it.text().contains(|c: char| c.is_ascii_digit())).collect()
        };
        let mut revisions = numbered(Role::Revision);
        if revisions.is_empty() && RULE_FILE.is_match(&self.document.path) {
            fetch.set_repository(&whole);
            fetch.set_revision(&Traced::written(self.branch_in(&entry)?));
            fetch.is_command = true;
            return Some(fetch);
        }
        // A home page has a version beside it too, so these need an address that only git takes.
        if revisions.is_empty() && whole.text.ends_with(".git") {
            revisions = numbered(Role::Version);
            if revisions.is_empty() {
                let line = code_of(&self.document.text[line.range.clone()]);
                let words = words_beside(line, &self.document.text[address.range.clone()]);
                let words = words.into_iter().filter(|it| is_version_or_commit(it));
                revisions = words.map(|word| self.spot_of(word)).collect();
            }
        }
        // With several, only the commit is sure to be what is fetched.
        let commit = revisions.iter().find(|spot| Id::parse(spot.text()).is_some());
        let revision = commit.or(revisions.first().filter(|_| revisions.len() == 1))?;
        fetch.set_repository(&whole);
        fetch.revision = Some(Traced::written(revision.clone()));
        fetch.comments.extend(VersionComment::after(revision, ""));
        fetch.labels = revisions.iter().cloned().map(Traced::written).collect();
        Some(fetch)
    }

    fn branch_in(&self, entry: &Spot) -> Option<Spot> {
        let lines = self.document.text[entry.range.clone()].lines();
        let mut found = lines.flat_map(|line| KEYED.captures_iter(code_of(line)));
        // Bazel's `commit = NAME` names a constant, and only a wrap file has a `revision`.
        let branch = found.find(|it| ["branch", "revision"].contains(&&it[1]))?;
        Some(self.spot_of(branch.get(2)?.as_str()))
    }

    /// The lines that are about the same thing as this one.
    fn entry_around(&self, line: &Spot) -> Spot {
        let text = &self.document.text;
        let indent = |line: &str| line.len() - line.trim_start().len();
        let own_indent = indent(line.text());
        let starts_entry = |line: &str| {
            let is_heading = indent(line) < own_indent && line.trim_end().ends_with(':');
            let line = line.trim();
            is_heading
                || line.starts_with("- ")
                || line.starts_with('[')
                || line.ends_with(['(', '{'])
        };
        // Another address in a list of mirrors stands alone on its line.
        let is_outside = |line: &&str| {
            let bare = line.trim().trim_matches(['"', '\'', ',']);
            let has_other_address = ADDRESS.is_match(code_of(line)) && !address::is_address(bare);
            bare.is_empty()
                || bare.starts_with([')', '}'])
                || has_other_address
                || line.len() > LONGEST_LINE
        };
        let mut range = line.range.clone();
        if !starts_entry(line.text()) {
            for above in
                text[..range.start].lines().rev().take(REACH).take_while(|it| !is_outside(it))
            {
                range.start = range_in(text, above).start;
                if starts_entry(above) {
                    break;
                }
            }
        }
        let below = text[range.end..].lines().skip(1).take(REACH);
        let last = below.take_while(|line| !is_outside(line) && !starts_entry(line)).last();
        range.end = last.map_or(range.end, |line| range_in(text, line).end);
        self.document.spot(range)
    }

    fn keyed(&self, entry: &Spot) -> Vec<(Role, Spot)> {
        let lines = self.document.text[entry.range.clone()].lines();
        let found = lines.flat_map(|line| KEYED.captures_iter(code_of(line)));
        found.filter_map(|it| Some((role_of(&it[1])?, self.spot_of(it.get(2)?.as_str())))).collect()
    }

    /// With each placeholder replaced by the constant of that name.
    fn expanded(&self, address: &Spot) -> Traced {
        let written = Traced::written(address.clone());
        let mut rest = &self.document.text[address.range.end..];
        let arguments = ARGUMENTS.captures(rest).and_then(|it| it.get(1).or(it.get(2)));
        let mut arguments = arguments.map_or("", |it| it.as_str()).split(',').map(str::trim);
        let value = |name: &str, shown: &str| match self.constant(name.trim_start_matches("self."))
        {
            Some(range) => Traced::written(self.document.spot(range)),
            None => Traced::unknown(name, &format!("`{shown}` is filled in later")),
        };
        let mut expanded = Traced::default();
        let mut done = 0;
        for found in PLACEHOLDER.captures_iter(&written.text) {
            let whole = found.get_match();
            let name = found.iter().skip(1).flatten().next().map(|it| it.as_str());
            let name = name.filter(|it| !it.is_empty()).or_else(|| arguments.next());
            expanded.push(&written.slice(done..whole.start()));
            expanded.push(&value(name.unwrap_or_default(), whole.as_str()));
            done = whole.end();
        }
        expanded.push(&written.slice(done..written.text.len()));
        while let Some(found) = ADDITION.captures(rest) {
            expanded.push(&value(&found[1], &found[1]));
            let Some(more) = found.get(2) else { break };
            expanded.push(&Traced::written(self.spot_of(more.as_str())));
            rest = &rest[more.end()..];
        }
        expanded
    }

    fn constant(&self, name: &str) -> Option<Range<usize>> {
        let text = &self.document.text;
        let constants = self.constants.get_or_init(|| {
            let mut constants = HashMap::new();
            let found = text.lines().flat_map(|line| KEYED.captures_iter(code_of(line)));
            for found in found.take(FETCH_LIMIT) {
                let (_, [key, value]) = found.extract();
                if value.contains(|c: char| c.is_ascii_digit()) {
                    let entry = constants.entry(key).and_modify(|known| *known = None);
                    entry.or_insert(Some(range_in(text, value)));
                }
            }
            constants
        });
        constants.get(name)?.clone()
    }

    fn spot_of(&self, part: &str) -> Spot {
        self.document.spot(range_in(&self.document.text, part))
    }
}

fn is_version_or_commit(word: &str) -> bool {
    let is_dotted =
        word.trim_start_matches('v').starts_with(char::is_numeric) && word.contains('.');
    is_dotted || Id::parse(word).is_some()
}

/// The two parts of pip's `https://host/owner/name@revision`.
pub(super) fn split_at_revision(address: &Traced) -> Option<(Traced, Traced)> {
    let text = address.text.split('#').next()?;
    let at = text.rfind('@').filter(|&at| at > address::path_start(text))?;
    Some((address.slice(0..at), address.slice(at + 1..text.len())))
}

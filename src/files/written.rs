//! A pin's value as a file has it: the bytes that spell it, and those that depend on it.

use std::collections::BTreeSet;
use std::ops::Range;

use super::version_comment::VersionComment;
use crate::base::digest::Algorithm;
use crate::git::Id;

/// Bytes of a file, and the text that is to take their place.
pub type Replacement = (Range<usize>, String);

/// Why a value can't be read, and the offset in the file that this is about.
#[derive(Clone, Debug)]
pub(super) struct Unreadable {
    pub offset: usize,
    pub why: String,
}

impl Unreadable {
    pub fn at(offset: usize, why: impl Into<String>) -> Unreadable {
        Unreadable { offset, why: why.into() }
    }
}

/// All that a file says about one pin.
#[derive(Clone, Debug, Default)]
pub struct Written {
    /// A commit id, or the name of a tag or a branch.
    pub value: String,
    pub offset: usize,
    pub comments: Vec<VersionComment>,
    /// The addresses that a build fetches it from. The first is its repository.
    pub origins: Vec<String>,
    pub archives: Vec<Archive>,
    pub(super) spans: Vec<ValueSpan>,
    /// The CMake commands that declare it.
    pub(super) statements: Vec<Range<usize>>,
    /// Such as `refs/tags/` before the value.
    pub(super) namespaces: Vec<Replacement>,
    /// CPM's `VERSION`, where something else names the revision.
    pub(super) versions: Vec<Range<usize>>,
    /// The values of `GIT_SHALLOW` that are true.
    pub(super) shallow: Vec<Range<usize>>,
    /// A release's files have no address by commit.
    pub(super) needs_tag: bool,
}

/// Bytes that spell the value, apart from a `prefix` and a `suffix` that stand elsewhere.
#[derive(Clone, Debug, Default)]
pub(super) struct ValueSpan {
    pub range: Range<usize>,
    pub prefix: String,
    pub suffix: String,
}

/// A download whose address contains the value.
#[derive(Clone, Debug)]
pub struct Archive {
    pub url: String,
    pub offset: usize,
    pub checksum: Option<Checksum>,
}

/// The hash that a download must have.
#[derive(Clone, Debug)]
pub struct Checksum {
    pub algorithm: Algorithm,
    pub hex: String,
    pub range: Range<usize>,
}

impl Written {
    pub(super) fn at(range: Range<usize>, value: &str) -> Written {
        let offset = range.start;
        let span = ValueSpan { range, ..ValueSpan::default() };
        Written { value: value.to_owned(), offset, spans: vec![span], ..Written::default() }
    }

    /// Takes in another mention of the same value.
    pub(super) fn absorb(&mut self, other: Written) {
        self.comments.extend(other.comments);
        self.origins.extend(other.origins);
        self.archives.extend(other.archives);
        self.spans.extend(other.spans);
        self.statements.extend(other.statements);
        self.namespaces.extend(other.namespaces);
        self.versions.extend(other.versions);
        self.shallow.extend(other.shallow);
        self.needs_tag |= other.needs_tag;
    }

    pub fn commit(&self) -> Option<Id> {
        Id::parse(&self.value)
    }

    /// What makes it say `value`. `None` if what stands around it doesn't fit that value.
    pub fn replacements(&self, value: &str) -> Option<Vec<Replacement>> {
        let is_commit = Id::parse(value).is_some();
        if is_commit && self.needs_tag {
            return None;
        }
        let inner = |span: &ValueSpan| {
            let rest = value.strip_prefix(&span.prefix)?.strip_suffix(&span.suffix)?;
            Some((span.range.clone(), rest.to_owned()))
        };
        let outdated =
            self.namespaces.iter().filter(|(_, name)| is_commit || !name.ends_with("tags/"));
        let removed = outdated.map(|(range, _)| Some((range.clone(), String::new())));
        self.spans.iter().map(inner).chain(removed).collect()
    }

    /// The repositories after the first, which another branch of the file clones instead.
    pub fn other_repositories(&self) -> BTreeSet<&String> {
        let others = self.origins.iter().filter(|it| Some(*it) != self.origins.first());
        others.filter(|_| self.archives.is_empty()).collect()
    }

    /// Where the lines of its value or declaration have `version`, and not as a part of another.
    pub fn mention_of(&self, file: &str, version: &str) -> Option<usize> {
        let ranges = self.statements.iter().chain(self.spans.iter().map(|span| &span.range));
        let is_number = |c: char| c.is_ascii_digit() || c == '.';
        let goes_on =
            |rest: &str| rest.trim_start_matches(['.', '-']).starts_with(char::is_alphanumeric);
        ranges.into_iter().find_map(|range| {
            let end = file[range.end..].find('\n').map_or(file.len(), |at| range.end + at);
            let mut found =
                file[range.start..end].match_indices(version).map(|(at, _)| range.start + at);
            found.find(|&at| {
                !file[..at].ends_with(is_number) && !goes_on(&file[at + version.len()..])
            })
        })
    }

    pub fn has_versions(&self) -> bool {
        !self.versions.is_empty()
    }

    /// What makes its plain version numbers those of `tag`.
    pub fn version_replacements(&self, tag: &str) -> Vec<Replacement> {
        let version = Some(version_in(tag)).filter(|it| !it.is_empty());
        self.versions.iter().filter_map(|at| Some((at.clone(), version?.to_owned()))).collect()
    }

    /// What turns `GIT_SHALLOW` off, with which CMake can't fetch a commit that no ref names.
    pub fn full_clone_replacements(&self) -> Vec<Replacement> {
        self.shallow.iter().map(|range| (range.clone(), "FALSE".to_owned())).collect()
    }
}

/// `tag` from its first digit on.
pub fn version_in(tag: &str) -> &str {
    tag.trim_start_matches(|c: char| !c.is_ascii_digit())
}

/// Git allows quotes, brackets and `$` in a tag, with which upstream could write code into our files.
pub fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._+-/@".contains(c))
}

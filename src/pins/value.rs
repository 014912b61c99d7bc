//! The commit that a pin's value stands for, which for a tag or a branch only the remote knows.

use super::tags::{is_version_among, tags_named_by};
use super::{Location, Pin, Revision, Source};
use crate::base::{Error, Kind, Result};
use crate::config::Place;
use crate::files::{Document, UNTAGGED, Written, not_an_id};
use crate::git::{Cache, Id, Snapshot, Url};

/// What a value in a file has turned out to be.
#[derive(Clone, Copy, PartialEq)]
pub enum ValueKind {
    Commit,
    Tag,
    Branch,
}

impl Pin {
    /// The commit that `snapshot` pins. Only a tag, a branch or a shortened id needs the remote.
    pub fn require_pinned(&self, cache: &Cache, snapshot: &Snapshot) -> Result<Id> {
        self.fetch_pinned(cache, snapshot)?.ok_or_else(|| self.location.absent(&self.name))
    }

    /// `None` when the snapshot doesn't have this pin.
    pub fn fetch_pinned(&self, cache: &Cache, snapshot: &Snapshot) -> Result<Option<Id>> {
        match self.location.written_in(snapshot)? {
            Some((document, written)) => {
                Ok(Some(self.require_resolved(cache, &document, &written)?.0))
            }
            None if self.location.place().is_some() => Ok(None),
            None => snapshot.gitlink(self.location.path()),
        }
    }

    /// Without the remote. It is for a submodule, which is never a name.
    pub fn written_commit(&self, snapshot: &Snapshot) -> Result<Id> {
        let commit = match self.location.written_in(snapshot)? {
            Some((document, it)) => Some(
                it.commit().ok_or_else(|| not_an_id(&document.position(it.offset), &it.value))?,
            ),
            None => snapshot.gitlink(self.location.path())?,
        };
        commit.ok_or_else(|| self.location.absent(&self.name))
    }

    /// As in git, a tag comes before a branch of the same name.
    pub fn require_resolved(
        &self,
        cache: &Cache,
        document: &Document,
        written: &Written,
    ) -> Result<(Id, ValueKind)> {
        let position = || document.position(written.offset);
        let name = match Revision::of(document, written)? {
            Revision::Commit(commit) => return Ok((commit, ValueKind::Commit)),
            Revision::Name(name) => name,
        };
        // Only CMake is known to take a shortened id.
        let takes_short_ids = matches!(self.location, Location::File(_, Place::Cmake(_)));
        if !takes_short_ids && is_hex_id(&name) {
            return Err(not_an_id(&position(), &name));
        }
        let remote = self.remote(cache);
        if let Some(tag) = remote.tag(&name)? {
            return Ok((tag.id, ValueKind::Tag));
        }
        if is_shortened_id(&name) {
            return match takes_short_ids {
                true => remote
                    .resolve_revision(&name)
                    .map(|commit| (commit, ValueKind::Commit))
                    .map_err(|error| error.about(position())),
                false => Err(not_an_id(&position(), &name)),
            };
        }
        if let Some(tip) = remote.fetch_branch((&*name != "HEAD").then_some(&name))? {
            return Ok((tip, ValueKind::Branch));
        }
        let url = &self.source.url;
        Err(Error::new(
            Kind::Gone,
            format!(
                "{}: `{name}` is not a commit id, and {url} has no such tag or branch",
                position()
            ),
        )
        .hint(
            "if the tag is gone, write one that exists, or the full id of the commit that it named",
        ))
    }

    /// Whether the followed ref leads to `commit`. What a file pin follows may be only our guess
    /// from its value, and any tag or the default branch then does.
    pub fn is_published(&self, cache: &Cache, commit: Id) -> Result<bool> {
        let is_in_text = self.location.place().is_some_and(|place| !place.is_line());
        let is_guessed =
            self.source.example.is_some() || is_in_text && self.source.follow.is_none();
        let by_default = Source { example: None, ..self.source.clone() };
        Ok(self.source.reaches(cache, commit)?
            || is_guessed
                && (self.remote(cache).tags()?.iter().any(|tag| tag.id == commit)
                    || by_default.reaches(cache, commit)?))
    }

    /// A sentence for each other repository that a build may clone the value from.
    pub fn unasked_repositories(&self, written: &Written) -> impl Iterator<Item = String> {
        let others =
            written.other_repositories().into_iter().filter_map(|it| it.parse::<Url>().ok());
        others.filter(|url| !url.is_same_repository(&self.source.url)).map(|url| {
            format!("{} is also declared at {url}, which may lack this version", self.name)
        })
    }

    /// What is misleading about a value: that it is only a branch, or a comment that names another commit.
    pub fn fetch_flaws_of(
        &self,
        cache: &Cache,
        document: &Document,
        written: &Written,
    ) -> Result<Vec<Error>> {
        let (commit, kind) = self.require_resolved(cache, document, written)?;
        if kind == ValueKind::Branch {
            let position = document.position(written.offset);
            let branch = &written.value;
            let fault = format!("{position}: `{branch}` is only a branch name, so it pins nothing");
            let fix = format!("onebit-pins bump {} --to {commit}", self.name);
            return Ok(vec![Error::refused(fault).hint(fix)]);
        }
        let mut flaws = Vec::new();
        for comment in written.comments.iter().filter(|it| it.version != UNTAGGED) {
            let listed = self.remote(cache).tags()?;
            let version = &comment.version;
            let named = tags_named_by(&listed, version);
            if is_version_among(&listed, version) && named.iter().all(|tag| tag.id != commit) {
                let meaning = named.first().map_or("no tag".to_owned(), |tag| tag.id.short());
                let fault = format!(
                    "{}: the comment says {version}, which is {meaning}, but {} is at {}",
                    document.position(comment.range.start),
                    self.name,
                    commit.short()
                );
                flaws.push(Error::refused(fault).hint("correct the comment, or the pin"));
            }
        }
        Ok(flaws)
    }
}

pub(super) fn is_shortened_id(name: &str) -> bool {
    name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether it can only be an id. A tag may be all digits, as a date is.
pub(super) fn is_hex_id(name: &str) -> bool {
    is_shortened_id(name) && (name.len() == 40 || name.contains(char::is_alphabetic))
}

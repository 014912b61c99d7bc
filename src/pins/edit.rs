//! The edit that moves a pin: its value in the form that it has, its comment and its archive's hash.

use super::tags::{is_version_among, tags_named_by};
use super::version::family_of;
use super::{Location, Pin, ValueKind};
use crate::base::Result;
use crate::config::{Place, Tags};
use crate::files::{Document, Replacement, UNTAGGED, Written, is_plain_name, version_in};
use crate::forge::download;
use crate::git::{Cache, Content, Edit, Id, Snapshot, Tag};

/// Whom an edit is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Bump,
    /// A bisection, which must build commits that have no tag, and commits nothing.
    Trial,
    /// A trial that writes its commit as if it had no tag.
    UntaggedTrial,
}

impl Pin {
    pub fn edit(
        &self,
        cache: &Cache,
        snapshot: &Snapshot,
        to: Id,
        purpose: Purpose,
    ) -> Result<Edit> {
        let path = self.location.path().clone();
        let Location::File(_, place) = &self.location else {
            return Ok(Edit { path, content: Content::Gitlink(to) });
        };
        let (document, written) =
            self.location.written_in(snapshot)?.ok_or_else(|| self.location.absent(&self.name))?;
        let (from, kind) = self.require_resolved(cache, &document, &written)?;
        let keeps_tag = from == to && kind == ValueKind::Tag && purpose != Purpose::UntaggedTrial;
        if keeps_tag && written.archives.is_empty() {
            return Ok(Edit { path, content: Content::Text(document.text.clone()) });
        }
        let mut more = self.remarks_at(cache, &written, to, purpose)?;
        let tag = if kind == ValueKind::Tag { self.tag_for(cache, to, purpose)? } else { None };
        let is_followed = |tag: &Tag| {
            self.source.tags(cache).is_ok_and(|it| it.iter().flatten().any(|it| it == tag))
        };
        let tag =
            tag.filter(|it| family_of(&it.name) == family_of(&written.value) || is_followed(it));
        if tag.is_none() && purpose != Purpose::Bump {
            more.extend(written.full_clone_replacements());
        }
        let value = tag.map_or(to.to_string(), |tag| tag.name);
        let moved = with_new_hashes(cache, document.with_value(place, &value, more)?, place)?;
        Ok(Edit { path, content: Content::Text(moved.text) })
    }

    /// The tag to call `commit` by: the highest followed one, or else one that is a version.
    pub fn tag_on(&self, cache: &Cache, commit: Id) -> Result<Option<Tag>> {
        let is_it = |tag: &&Tag| tag.id == commit && is_plain_name(&tag.name);
        let followed = self.source.tags(cache)?;
        let listed = self.remote(cache).tags()?;
        let other = || Tags::around(&listed, commit).map(|(_, tag)| tag).filter(is_it);
        Ok(followed.iter().flatten().find(is_it).or_else(other).cloned())
    }

    pub fn tag_for(&self, cache: &Cache, commit: Id, purpose: Purpose) -> Result<Option<Tag>> {
        match purpose {
            Purpose::Bump | Purpose::Trial => self.tag_on(cache, commit),
            Purpose::UntaggedTrial => Ok(None),
        }
    }

    /// Makes the version comments and numbers beside a value true of `commit`.
    pub fn remarks_at(
        &self,
        cache: &Cache,
        written: &Written,
        commit: Id,
        purpose: Purpose,
    ) -> Result<Vec<Replacement>> {
        if written.comments.is_empty() && !written.has_versions() {
            return Ok(Vec::new());
        }
        let listed = self.remote(cache).tags()?;
        let tag = self.tag_for(cache, commit, purpose)?;
        let mut replacements =
            tag.as_ref().map(|it| written.version_replacements(&it.name)).unwrap_or_default();
        for comment in &written.comments {
            let old = &*comment.version;
            let is_true = tags_named_by(&listed, old).iter().any(|tag| tag.id == commit);
            if is_true || old != UNTAGGED && !is_version_among(&listed, old) {
                continue;
            }
            let is_whole_name = old == UNTAGGED || listed.iter().any(|tag| tag.name == old);
            let new = match &tag {
                None => UNTAGGED.to_owned(),
                Some(tag) if is_whole_name || !tag.name.contains('.') => tag.name.clone(),
                Some(tag) => {
                    [old.trim_end_matches(version_in(old)), version_in(&tag.name)].concat()
                }
            };
            replacements.push((comment.range.clone(), new));
        }
        Ok(replacements)
    }
}

/// An archive without a hash is downloaded too, since a release may lack the file.
fn with_new_hashes(cache: &Cache, document: Document, place: &Place) -> Result<Document> {
    let mut replacements = Vec::new();
    for archive in document.require(place)?.archives {
        let algorithm = archive.checksum.as_ref().map(|it| it.algorithm).unwrap_or_default();
        let hex = download::digest(cache.transport(), &archive.url, algorithm)
            .map_err(|error| error.about(document.position(archive.offset)))?;
        replacements.extend(archive.checksum.map(|old| {
            let is_in_capitals = old.hex.contains(|c: char| c.is_ascii_uppercase());
            (old.range, if is_in_capitals { hex.to_ascii_uppercase() } else { hex })
        }));
    }
    Ok(document.replaced(replacements))
}

//! The commit that a pin's value stands for, which for a tag or a branch only the remote knows.

use super::tags::{is_version_among, tags_named_by};
use super::{Pin, Revision, Source};
use crate::base::{Error, Kind, Result};
use crate::config::Follow;
use crate::files::{
    Facts, UNTAGGED, VersionComment, Written, is_plain_name, is_shortened_id, not_an_id, version_in,
};
use crate::git::{Cache, Id, Snapshot, Tag};

/// What a value in a file has turned out to be.
#[derive(Clone, Copy, PartialEq)]
pub enum ValueKind {
    Commit,
    /// A tag's name, or only its version.
    Tag,
    Branch,
}

/// What a value in a file stands for.
pub struct Resolved {
    pub commit: Id,
    pub kind: ValueKind,
    /// The tag that it names, or whose object it names.
    pub tag: Option<Tag>,
}

impl Resolved {
    fn commit(commit: Id) -> Resolved {
        Resolved { commit, kind: ValueKind::Commit, tag: None }
    }

    fn tag(tag: Tag) -> Resolved {
        Resolved { commit: tag.id, kind: ValueKind::Tag, tag: Some(tag) }
    }
}

impl Pin {
    /// The commit that `snapshot` pins. Only a value in a file may need the remote.
    pub fn require_pinned(&self, cache: &Cache, snapshot: &Snapshot) -> Result<Id> {
        self.fetch_pinned(cache, snapshot)?.ok_or_else(|| self.location.absent(&self.name))
    }

    /// `None` when the snapshot doesn't have this pin.
    pub fn fetch_pinned(&self, cache: &Cache, snapshot: &Snapshot) -> Result<Option<Id>> {
        match self.location.written_in(snapshot)? {
            Some(written) => Ok(Some(self.require_resolved(cache, &written)?.commit)),
            None if self.location.is_gitlink() => snapshot.gitlink(self.location.path()),
            None => Ok(None),
        }
    }

    /// Without the remote. It is for a submodule, which is never a name.
    pub fn written_commit(&self, snapshot: &Snapshot) -> Result<Id> {
        let commit = match self.location.written_in(snapshot)? {
            Some(it) => Some(it.commit().ok_or_else(|| not_an_id(&it.position(), &it.value))?),
            None => snapshot.gitlink(self.location.path())?,
        };
        commit.ok_or_else(|| self.location.absent(&self.name))
    }

    /// As in git, a tag comes before a branch of the same name.
    pub fn require_resolved(&self, cache: &Cache, written: &Written) -> Result<Resolved> {
        let name = match Revision::of(written)? {
            Revision::Commit(id) => return Ok(self.peeled(cache, written, id)),
            Revision::Name(name) => name,
        };
        if !self.takes_any_id(written) && is_hex_id(&name) {
            return Err(not_an_id(&written.position(), &name));
        }
        let remote = self.remote(cache);
        if let Some(tag) = remote.tag(&name)? {
            return Ok(Resolved::tag(tag));
        }
        if !written.is_exact
            && let Some(tag) = self.tag_of_version(cache, written)?
        {
            return Ok(Resolved::tag(tag));
        }
        if is_shortened_id(&name) {
            if !self.takes_any_id(written) {
                return Err(not_an_id(&written.position(), &name));
            }
            let commit = remote.resolve_revision(&name).map_err(|it| it.about(written.position()));
            return commit.map(Resolved::commit);
        }
        if let Some(commit) = remote.fetch_branch((&*name != "HEAD").then_some(&name))? {
            return Ok(Resolved { commit, kind: ValueKind::Branch, tag: None });
        }
        let url = &self.source.url;
        let fault = format!("`{name}` is not a commit id, and {url} has no such tag or branch");
        Err(Error::new(Kind::Gone, fault).about(written.position()).hint(
            "if the tag is gone, write one that exists, or the full id of the commit that it named",
        ))
    }

    /// Whether a build hands the value to git, which also takes a short id or that of a tag.
    /// A settings file has a commit's full id.
    fn takes_any_id(&self, written: &Written) -> bool {
        written.is_exact
            || written.is_in_script()
            || self.location.place().is_some_and(|it| it.is_pattern())
    }

    /// `id` may be that of an annotated tag. If the remote can't say, it is taken for a commit.
    fn peeled(&self, cache: &Cache, written: &Written, id: Id) -> Resolved {
        let remote = self.remote(cache);
        let is_commit = || remote.objects().is_ok_and(|objects| objects.peel(id) == Some(id));
        if !self.takes_any_id(written) && written.comments.is_empty() || is_commit() {
            return Resolved::commit(id);
        }
        let listed = remote.tags().unwrap_or_default();
        match listed.iter().find(|tag| tag.object == id && tag.id != id) {
            Some(tag) => Resolved { kind: ValueKind::Commit, ..Resolved::tag(tag.clone()) },
            None => Resolved::commit(id),
        }
    }

    /// The tag that a bare version, such as `1.2.3`, stands for.
    fn tag_of_version(&self, cache: &Cache, written: &Written) -> Result<Option<Tag>> {
        let listed = self.remote(cache).tags()?;
        let mut named = tags_named_by(&listed, &written.value);
        if let Some(Follow::Tags(followed)) = &self.source.follow
            && named.iter().any(|tag| followed.pattern.matches(&tag.name))
        {
            named.retain(|tag| followed.pattern.matches(&tag.name));
        }
        let Some(&first) = named.first() else { return Ok(None) };
        let is_plain = first.name.len() <= version_in(&first.name).len() + 1;
        if !is_plain && named.iter().any(|tag| tag.id != first.id) {
            let fault = format!("several tags of {} have the version {}", self.name, written.value);
            return Err(Error::invalid(fault)
                .about(written.position())
                .hint("say which are meant, with `follow = { tag = \"NAME-*\" }` in pins.toml"));
        }
        Ok(Some(first.clone()))
    }

    /// The tag that its file names, by the value or by a comment beside it.
    pub fn written_tag(&self, cache: &Cache, written: &Written) -> Result<Option<Tag>> {
        let resolved = self.require_resolved(cache, written)?;
        if resolved.tag.is_some() || written.comments.is_empty() {
            return Ok(resolved.tag);
        }
        let listed = self.remote(cache).tags()?;
        let named = written.comments.iter().flat_map(|it| tags_named_by(&listed, it.version()));
        Ok(named.into_iter().find(|tag| tag.id == resolved.commit).cloned())
    }

    /// What is true of the pin as `snapshot` has it.
    pub fn facts_in(&self, cache: &Cache, snapshot: &Snapshot) -> Result<Facts> {
        let Some(written) = self.location.written_in(snapshot)? else {
            return self.facts_at(cache, self.require_pinned(cache, snapshot)?, None);
        };
        let resolved = self.require_resolved(cache, &written)?;
        let mut facts =
            self.facts_at(cache, resolved.commit, self.written_tag(cache, &written)?)?;
        facts.branch = (resolved.kind == ValueKind::Branch).then_some(written.value);
        Ok(facts)
    }

    /// With `named` as the first of its tags.
    pub fn facts_at(&self, cache: &Cache, commit: Id, named: Option<Tag>) -> Result<Facts> {
        let listed = self.remote(cache).tags()?;
        let is_on_it = |tag: &&Tag| tag.id == commit && is_plain_name(&tag.name);
        let on_it: Vec<&Tag> = listed.iter().filter(is_on_it).collect();
        // A tag such as `nightly`, or `v1` beside `v1.2.3`, is meant to move.
        let stays = |tag: &&&Tag| {
            let longer = format!("{}.", tag.name);
            !version_in(&tag.name).is_empty()
                && !on_it.iter().any(|it| it.name.starts_with(&longer))
        };
        let others = on_it.iter().filter(stays).filter(|tag| named.as_ref() != Some(tag));
        let tags = named.iter().chain(others.copied()).cloned().collect();
        Ok(Facts { commit, tags, branch: None })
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

    /// What is misleading about a value: that it is only a branch, or a comment that names another commit.
    pub fn fetch_flaws_of(&self, cache: &Cache, written: &Written) -> Result<Vec<Error>> {
        let Resolved { commit, kind, .. } = self.require_resolved(cache, written)?;
        if kind == ValueKind::Branch {
            let position = written.position();
            let branch = &written.value;
            let fault = format!("{position}: `{branch}` is only a branch name, so it pins nothing");
            let fix = format!("onebit-pins bump {} --to {commit}", self.name);
            return Ok(vec![Error::refused(fault).hint(fix)]);
        }
        self.untrue_comments(cache, &written.comments, commit)
    }

    pub fn untrue_comments(
        &self,
        cache: &Cache,
        comments: &[VersionComment],
        commit: Id,
    ) -> Result<Vec<Error>> {
        let mut flaws = Vec::new();
        for comment in comments.iter().filter(|it| it.version() != UNTAGGED) {
            let listed = self.remote(cache).tags()?;
            let version = comment.version();
            let named = tags_named_by(&listed, version);
            if is_version_among(&listed, version) && named.iter().all(|tag| tag.id != commit) {
                let meaning = named.first().map_or("no tag".to_owned(), |tag| tag.id.short());
                let fault = format!(
                    "{}: the comment says {version}, which is {meaning}, but {} is at {}",
                    comment.spot.position(),
                    self.name,
                    commit.short()
                );
                flaws.push(Error::refused(fault).hint("correct the comment, or the pin"));
            }
        }
        Ok(flaws)
    }
}

/// Whether it can only be an id. A tag may be all digits, as a date is.
pub(super) fn is_hex_id(name: &str) -> bool {
    is_shortened_id(name) && (name.len() == 40 || name.contains(char::is_alphabetic))
}

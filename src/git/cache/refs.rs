//! A remote's branches and tags: asked for once a run, and kept as last seen for `--offline`.

use std::collections::HashSet;
use std::sync::Arc;

use super::remote::{EVERY_REF, flat};
use crate::base::mutex::lock;
use crate::base::{Error, Kind, Result, disk};
use crate::git::transport::{REMOTE, unreachable};
use crate::git::{Id, RefName, Remote};

/// What `git ls-remote --tags` last printed.
const TAG_LISTING: &str = "tags";
/// In the same form, the tags that have since moved or gone, as they were. The oldest is first.
const FORMER_TAGS: &str = "former-tags";
/// A tag such as `nightly` moves every day.
const FORMER_TAGS_KEPT: usize = 1000;
/// Has an empty file for each ref that the remote was last seen without.
const ABSENT_REFS: &str = "absent";

/// A tag that a remote lists. Its object may not have been fetched.
#[derive(Clone, PartialEq)]
pub struct Tag {
    pub name: String,
    /// What it finally points to, which is nearly always a commit.
    pub id: Id,
    /// The tag's own object, which is `id` unless it is annotated.
    pub object: Id,
}

impl Remote {
    /// The tip of a branch, or of the remote's HEAD. `None` when there is no such branch.
    pub fn fetch_branch(&self, name: Option<&RefName>) -> Result<Option<Id>> {
        self.reference(&name.map_or("HEAD".to_owned(), |name| format!("refs/heads/{name}")))
    }

    /// Fetches a ref by its full name, and returns its commit.
    fn reference(&self, name: &str) -> Result<Option<Id>> {
        let local = format!("refs/followed/{}", flat(name));
        let absent = self.partial_clone().folder.join(ABSENT_REFS).join(flat(name));
        let refspec = format!("+{name}:{local}");
        self.fetch_confirmation(name, || self.objects().ok()?.reference(&local).ok()?, &refspec);
        let tip = match self.fetch_ref(&refspec) {
            Ok(true) => disk::remove(&absent).and_then(|()| self.objects()?.reference(&local))?,
            Ok(false) => disk::write(&absent, "").map(|()| None)?,
            Err(error) if error.kind != Kind::Offline => return Err(error),
            Err(_) if absent.exists() => None,
            Err(error) => Some(self.objects()?.reference(&local)?.ok_or(error)?),
        };
        self.note_tips(tip);
        Ok(tip)
    }

    /// Lists every tag and fetches none, since a remote may have tens of thousands.
    pub fn tags(&self) -> Result<Arc<[Tag]>> {
        let mut asked = lock(&self.shared.asked);
        if let Some(tags) = &asked.tags {
            return Ok(Arc::clone(tags));
        }
        let file = self.partial_clone().folder.join(TAG_LISTING);
        let listed = self.exclusively(&mut asked, || {
            let git = self.partial_clone().git("ls-remote").args(["--tags", REMOTE]);
            let output = self.read_with(git, "listing the tags of")?;
            match output.succeeded() {
                true => Ok(output.stdout),
                false => Err(unreachable(self.url(), &output, self.visibility())),
            }
        });
        let listing = match (listed, std::fs::read(&file).ok()) {
            (Ok(now), Some(before)) if now == before => now,
            (Ok(now), before) => {
                self.record_former_tags(&before.unwrap_or_default(), &now)?;
                disk::write(&file, &now).map(|()| now)?
            }
            (Err(error), Some(before)) if error.kind == Kind::Offline => before,
            (Err(error), _) => return Err(error),
        };
        Ok(Arc::clone(asked.tags.insert(Tag::all_in(&String::from_utf8_lossy(&listing)).into())))
    }

    /// The tags that this cache has seen move or go, as they were. Only for reports, since another
    /// cache has seen other things.
    pub fn former_tags(&self) -> Vec<Tag> {
        let file = self.partial_clone().folder.join(FORMER_TAGS);
        Tag::all_in(&std::fs::read_to_string(file).unwrap_or_default())
    }

    fn record_former_tags(&self, before: &[u8], now: &[u8]) -> Result<()> {
        let now = Tag::all_in(&String::from_utf8_lossy(now));
        let now: HashSet<(&str, Id)> = now.iter().map(|tag| (&*tag.name, tag.id)).collect();
        let mut changed = Tag::all_in(&String::from_utf8_lossy(before));
        changed.retain(|tag| !now.contains(&(&*tag.name, tag.id)));
        if changed.is_empty() {
            return Ok(());
        }
        let former = [self.former_tags(), changed].concat();
        let kept = &former[former.len().saturating_sub(FORMER_TAGS_KEPT)..];
        let lines: Vec<String> =
            kept.iter().map(|tag| format!("{}\trefs/tags/{}\n", tag.id, tag.name)).collect();
        disk::write(&self.partial_clone().folder.join(FORMER_TAGS), lines.concat())
    }

    pub fn tag(&self, name: &str) -> Result<Option<Tag>> {
        Ok(self.tags()?.iter().find(|tag| tag.name == name).cloned())
    }

    /// Fetches the tag's commit. `None` for a tag of a tree or a blob.
    pub fn fetch_tag(&self, tag: &Tag) -> Result<Option<Id>> {
        if !self.objects()?.is_on_disk(tag.id) {
            self.fetch_ref_of(tag)?;
        }
        self.require_commit(tag.id)?;
        Ok(self.objects()?.peel(tag.id))
    }

    /// When an annotated tag was made, in seconds since 1970. A lightweight tag has no date.
    pub fn fetch_tag_time(&self, tag: &Tag) -> Result<Option<i64>> {
        if tag.object == tag.id {
            return Ok(None);
        }
        if !self.objects()?.is_on_disk(tag.object) {
            self.fetch_ref_of(tag)?;
        }
        let objects = self.objects()?;
        if !objects.is_on_disk(tag.object) {
            let fault = format!("a tag of {} changed while it was being read", self.url());
            return Err(Error::new(Kind::Unreachable, fault).hint("try again"));
        }
        objects.tag_time(tag.object)
    }

    fn fetch_ref_of(&self, tag: &Tag) -> Result<bool> {
        let name = format!("refs/tags/{}", tag.name);
        self.fetch_ref(&format!("+{name}:refs/followed/{}", flat(&name)))
    }

    /// Fetches these tags, whose names all start with `prefix`, and returns their commits.
    pub fn fetch_tags(&self, tags: &[Tag], prefix: &str) -> Result<Vec<Id>> {
        let ids: Vec<Id> = tags.iter().map(|tag| tag.id).collect();
        if !self.objects()?.missing(&ids).is_empty() {
            self.fetch_ref(&format!("+refs/tags/{prefix}*:refs/tags/{prefix}*"))?;
        }
        let objects = self.objects()?;
        Ok(ids.into_iter().filter_map(|id| objects.peel(id)).collect())
    }

    /// A commit id, full or shortened, a tag, a branch, or another ref such as `pull/7/head`.
    pub fn resolve_revision(&self, rev: &str) -> Result<Id> {
        if let Some(id) = Id::parse(&rev.to_ascii_lowercase()) {
            self.require_commit(id)?;
            return self.objects()?.peel(id).ok_or_else(|| self.gone(id));
        }
        let name: RefName = rev.parse().map_err(Error::invalid)?;
        if let Ok(Some(tag)) = self.tag(rev)
            && let Some(id) = self.fetch_tag(&tag)?
        {
            return Ok(id);
        }
        if let Some(id) = self.fetch_by_short_id(rev)? {
            return Ok(id);
        }
        if let Some(id) = self.fetch_branch((rev != "HEAD").then_some(&name))? {
            return Ok(id);
        }
        if rev.contains('/')
            && let Some(id) =
                self.reference(&format!("refs/{}", rev.trim_start_matches("refs/")))?
        {
            return Ok(id);
        }
        self.fetch_every_ref()?;
        if let Some(id) = self.fetch_by_short_id(rev)? {
            return Ok(id);
        }
        self.fetch_by_prefix(rev)?.map(|stale| self.forget_refs_to(stale)).transpose()?;
        Err(Error::invalid(format!("{} has no branch, tag or commit `{rev}`", self.url()))
            .hint("a commit that is on no branch needs its full id"))
    }

    /// What an earlier run left in the cache doesn't count, unless it is all that can be known.
    fn fetch_by_short_id(&self, hex: &str) -> Result<Option<Id>> {
        let Some(id) = self.fetch_by_prefix(hex)? else { return Ok(None) };
        let is_there = match self.transport().offline {
            true => self.fetch_commit(id)?,
            false => self.fetch_history_to(id)?,
        };
        Ok(is_there.then_some(id))
    }

    fn fetch_by_prefix(&self, hex: &str) -> Result<Option<Id>> {
        if !(7..=40).contains(&hex.len()) || !hex.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        match self.objects()?.commit_by_prefix(hex)? {
            None => self.fetch_whole_history().and_then(|()| self.objects()?.commit_by_prefix(hex)),
            found => Ok(found),
        }
    }

    /// The commits of every branch and tag. Offline, they are as last fetched, if they ever were.
    pub fn fetch_all_tips(&self) -> Result<Vec<Id>> {
        let fetched = self.fetch_every_ref();
        let objects = self.objects()?;
        let branches = objects.tips_under("refs/branches/")?;
        match fetched {
            Err(error) if error.kind != Kind::Offline || branches.is_empty() => Err(error),
            _ => Ok([branches, objects.tips_under("refs/tags/")?].concat()),
        }
    }

    pub(super) fn fetch_every_ref(&self) -> Result<()> {
        for (refspec, folder) in EVERY_REF.into_iter().zip(["refs/branches/", "refs/tags/"]) {
            if self.fetch_ref(refspec)? {
                self.note_tips(self.objects()?.tips_under(folder)?);
            }
        }
        Ok(())
    }
}

impl Tag {
    /// An annotated tag has a second line, with `^{}` after its name, for what it points to.
    pub(in crate::git) fn all_in(listing: &str) -> Vec<Tag> {
        let mut tags: Vec<Tag> = Vec::new();
        for (id, name) in listing.lines().filter_map(|line| line.split_once("\trefs/tags/")) {
            match (Id::parse(id), name.strip_suffix("^{}"), tags.last_mut()) {
                (Some(id), Some(name), Some(last)) if last.name == name => last.id = id,
                (Some(id), None, _) => tags.push(Tag { name: name.to_owned(), id, object: id }),
                _ => {}
            }
        }
        tags
    }
}

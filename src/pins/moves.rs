//! What a move from one commit to another gains and loses.

use serde::Serialize;

use super::lfs::FileChange;
use super::nested::NestedMove;
use super::partial::fetch_taken;
use super::tags::tags_named_by;
use super::templates::TemplateChange;
use super::{Pin, Source};
use crate::base::text::count;
use crate::base::{Result, Visibility};
use crate::config::{Follow, Tags};
use crate::git::{
    Cache, Commit, History, Id, Objects, Remote, Snapshot, fetch_sorted_patches, is_on_hugging_face,
};

/// How a move's new commit relates to its old one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Same,
    Ahead,
    /// No ancestry, but the new history passes through the old tree: a squash.
    SameTree,
    /// No ancestry, but old patches came back under new ids: a rebase.
    Rewritten,
    Behind,
    Diverged,
    /// The remote no longer has one of the two commits.
    Gone,
}

impl Direction {
    pub fn name(self) -> &'static str {
        match self {
            Direction::Same => "same",
            Direction::Ahead => "ahead",
            Direction::SameTree => "same tree",
            Direction::Rewritten => "rewritten",
            Direction::Behind => "behind",
            Direction::Diverged => "diverged",
            Direction::Gone => "gone",
        }
    }
}

/// One pin going from one commit to another.
#[derive(Clone, Debug, Serialize)]
pub struct Move {
    pub pin: String,
    pub from: Id,
    pub to: Id,
    /// The tags to call the two commits by. A private pin has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_tag: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_tag: Option<String>,
    pub direction: Direction,
    /// Newest first, as are the other lists.
    pub gained: Vec<Commit>,
    pub lost: Vec<Commit>,
    /// Old commits whose patches are in the new history.
    pub carried: Vec<Commit>,
    /// Upstream's commits that a fork's partial takes, among `gained`, stand for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub taken: Vec<Commit>,
    pub gone: Option<Id>,
    /// Whether `allow_diverged` permits the loss.
    pub loss_allowed: bool,
    /// The pin's own submodules that move with it.
    pub nested: Vec<NestedMove>,
    /// For a model, or another repository of large files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileChange>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub templates: Vec<TemplateChange>,
    /// The home pages of the repositories of `from` and `to`, unless they are private.
    #[serde(skip)]
    pub pages: Pages,
}

/// The home pages of the repositories on the two sides of a move.
#[derive(Clone, Debug, Default)]
pub struct Pages {
    pub old: Option<String>,
    pub new: Option<String>,
}

/// One end of a move, in the words of some view.
pub struct End {
    pub commit: String,
    pub tag: Option<String>,
}

impl End {
    pub fn plain(commit: Id, tag: Option<&str>) -> End {
        End { commit: commit.short(), tag: tag.map(str::to_owned) }
    }

    /// "v1.0 → v2.0 (1a2b… → 3c4d…)", or with fewer tags, "1a2b… → 3c4d… (v2.0)".
    pub fn arrow_to(&self, new: &End) -> String {
        match (&self.tag, &new.tag) {
            (Some(from), Some(to)) => format!("{from} → {to} ({} → {})", self.commit, new.commit),
            _ => format!("{} → {}", self.describe(), new.describe()),
        }
    }

    pub fn describe(&self) -> String {
        let tag = self.tag.as_ref().map(|tag| format!(" ({tag})")).unwrap_or_default();
        format!("{}{tag}", self.commit)
    }
}

impl Pin {
    /// The tag that the pin's file names, if that is on `commit`, or else the best one there.
    /// It is only for reading, so a remote that can't be asked gives none, as a private one does.
    pub fn shown_tag(
        &self,
        cache: &Cache,
        snapshot: Option<&Snapshot>,
        commit: Id,
    ) -> Option<String> {
        let is_public = || self.visibility(cache) == Visibility::Public;
        if !is_public() {
            return None;
        }
        let listed = self.remote(cache).tags().ok().filter(|_| is_public())?;
        let mut names = Vec::new();
        if let Some(written) = snapshot.and_then(|it| self.location.written_in(it).ok()?) {
            names.push(written.value);
            names.extend(written.comments.iter().map(|comment| comment.version().to_owned()));
        }
        let mut named = names.iter().flat_map(|name| tags_named_by(&listed, name));
        let own = named.find(|tag| tag.id == commit).cloned();
        own.or_else(|| self.tag_on(cache, commit).ok()?).map(|tag| tag.name)
    }
}

impl Move {
    /// `old` and `new` differ when the pin has changed its URL.
    pub fn fetch_classified(
        pin: &str,
        (old, from): (&Remote, Id),
        (new, to): (&Remote, Id),
    ) -> Result<Move> {
        // `to` first: it usually brings `from` with it.
        let gone = match from == to {
            true => None,
            false if !new.fetch_commit(to)? => Some(to),
            false => (!new.fetch_history_to(from)? && !old.fetch_commit(from)?).then_some(from),
        };
        if let Some(gone) = gone {
            return Ok(Move::gone(pin, from, to, gone));
        }
        Move::fetch_within(
            &mut History::fetching(&Objects::union_of(&[new, old])?),
            pin,
            (old, from),
            (new, to),
        )
    }

    /// [`Move::fetch_classified`], with what the policy of `new` allows and the nested pins that move.
    pub fn fetch_between(
        cache: &Cache,
        pin: &str,
        (old, from): (&Source, Id),
        (new, to): (&Source, Id),
    ) -> Result<Move> {
        let left = old.remote(cache);
        let remote = new.remote(cache);
        let mut step = Move::fetch_classified(pin, (&left, from), (&remote, to))?;
        step.pages = Pages { old: old.url.web_page(), new: new.url.web_page() };
        step.loss_allowed = step.is_loss_allowed_by(cache, new)?;
        if from != to && step.gone.is_none() {
            let source = if remote.fetch_history_to(from)? { &remote } else { &left };
            // The list is only for reading. `check` asks again for what it judges.
            step.nested =
                NestedMove::fetch_between((source, from), (&remote, to)).unwrap_or_default();
        }
        Ok(left.visibility().max(remote.visibility()).view(step))
    }

    /// Whether `allow_diverged` lets it lose commits: it must go from a version to a higher one.
    pub fn is_loss_allowed_by(&self, cache: &Cache, source: &Source) -> Result<bool> {
        let is_allowed = matches!(
            source.follow,
            Some(Follow::Tags(Tags { allow_diverged: true, .. }))
                | Some(Follow::LatestRelease { allow_diverged: true })
        );
        Ok(is_allowed
            && !self.lost.is_empty()
            && matches!(self.direction, Direction::Diverged | Direction::Rewritten)
            && source.fetch_version_order(cache, self.from, self.to)?.is_some_and(|it| it.is_lt()))
    }

    /// Adds the files that it changes, if `pin` is a model or is kept in a file and uses LFS.
    pub fn with_files(mut self, cache: &Cache, pin: &Pin) -> Move {
        let is_model = is_on_hugging_face(&pin.source.url);
        let is_readable = self.gone.is_none()
            && self.from != self.to
            && pin.visibility(cache) == Visibility::Public;
        if is_readable && (is_model || !pin.location.is_gitlink()) {
            // The list is only for reading.
            let files = FileChange::fetch_between(&pin.remote(cache), is_model, self.from, self.to);
            self.files = files.unwrap_or_default();
        }
        self
    }

    /// Marks those of its files that `snapshot` lists for `pin`, and adds any that are missing.
    pub fn with_listed(mut self, cache: &Cache, pin: &Pin, snapshot: &Snapshot) -> Move {
        if self.gone.is_some()
            || self.from == self.to
            || pin.visibility(cache) != Visibility::Public
        {
            return self;
        }
        // The list is only for reading.
        let listed = pin.fetch_listed_files(cache, snapshot, None).unwrap_or_default();
        let names = Vec::from_iter(listed.iter().map(|file| &*file.name));
        if self.files.is_empty() && !names.is_empty() {
            let remote = pin.remote(cache);
            self.files =
                FileChange::fetch_among(&remote, &names, self.from, self.to).unwrap_or_default();
        }
        for file in self.files.iter_mut().filter(|_| !names.is_empty()) {
            file.listed = Some(names.contains(&&*file.path));
        }
        self
    }

    /// Adds the tags of its two ends. `before` and `after` have the pin's file on each side.
    pub fn with_tags(
        mut self,
        cache: &Cache,
        pin: &Pin,
        before: &Snapshot,
        after: Option<&Snapshot>,
    ) -> Move {
        self.from_tag = pin.shown_tag(cache, Some(before), self.from);
        self.to_tag = pin.shown_tag(cache, after, self.to);
        self
    }

    /// Adds what `pin` takes of its upstream, if it is a fork.
    pub fn with_taken(mut self, cache: &Cache, pin: &Pin) -> Result<Move> {
        if let Some(upstream) =
            pin.upstream_source().filter(|_| pin.visibility(cache) == Visibility::Public)
        {
            let upstream = upstream.remote(cache);
            self.taken = fetch_taken(&pin.remote(cache), &upstream, Some(self.from), &self.gained)?;
        }
        Ok(self)
    }

    /// Its lists of commits, each with the word that goes before one.
    pub fn listed(&self) -> [(&'static str, &[Commit]); 3] {
        [("", &self.gained), ("takes ", &self.taken), ("loses ", &self.lost)]
    }

    /// For many moves over one history, which has both commits.
    pub fn fetch_within<'r>(
        history: &mut History<'_>,
        pin: &str,
        (old, from): (&'r Remote, Id),
        (new, to): (&'r Remote, Id),
    ) -> Result<Move> {
        let difference = history.difference(from, to)?;
        let mut found = Move::new(pin, from, to, Direction::Same);
        found.gained = history.objects().commits(&difference.only_new)?;
        found.lost = history.objects().commits(&difference.only_old)?;
        found.direction = match (found.gained.is_empty(), found.lost.first()) {
            (true, None) => Direction::Same,
            (false, None) => Direction::Ahead,
            (true, Some(_)) => Direction::Behind,
            (false, Some(tip)) if found.gained.iter().any(|commit| commit.tree == tip.tree) => {
                found.lost.clear();
                Direction::SameTree
            }
            (false, Some(_)) => {
                // After a change of URL, either commit may have come from either repository.
                let source = |own: &'r Remote, other: &'r Remote, commit| -> Result<&'r Remote> {
                    match !own.fetch_history_to(commit)? && other.fetch_history_to(commit)? {
                        true => Ok(other),
                        false => own.require_commit(commit).map(|()| own),
                    }
                };
                let of_lost = source(old, new, from)?;
                let of_gained = source(new, old, to)?;
                let patches = fetch_sorted_patches(of_lost, &found.lost, of_gained, &found.gained)?;
                if patches.carried.is_empty()
                    && !(patches.dropped.is_empty()
                        && found.lost.iter().all(|c| c.parents.len() > 1))
                {
                    Direction::Diverged
                } else {
                    found.carried = patches.carried;
                    found.lost = patches.dropped;
                    Direction::Rewritten
                }
            }
        };
        Ok(found)
    }

    /// A move with no commits listed.
    pub fn new(pin: &str, from: Id, to: Id, direction: Direction) -> Move {
        Move {
            pin: pin.to_owned(),
            from,
            to,
            from_tag: None,
            to_tag: None,
            direction,
            gained: Vec::new(),
            lost: Vec::new(),
            carried: Vec::new(),
            taken: Vec::new(),
            gone: None,
            loss_allowed: false,
            nested: Vec::new(),
            files: Vec::new(),
            templates: Vec::new(),
            pages: Pages::default(),
        }
    }

    /// A move of which the remote no longer has the commit `gone`.
    pub fn gone(pin: &str, from: Id, to: Id, gone: Id) -> Move {
        Move { gone: Some(gone), ..Move::new(pin, from, to, Direction::Gone) }
    }

    /// Whether it loses no commit, or only those that the policy allows it to.
    pub fn is_forward(&self) -> bool {
        self.loss_allowed || self.lost.is_empty() && self.gone.is_none()
    }

    /// "ahead by 3 commits".
    pub fn describe(&self) -> String {
        let gained = count(self.gained.len(), "commit");
        let lost = count(self.lost.len(), "commit");
        match (self.direction, self.gone) {
            (_, Some(gone)) => format!("gone: the remote no longer has {}", gone.short()),
            (Direction::Ahead, _) if !self.taken.is_empty() => {
                format!("ahead by {gained}, taking {}", count(self.taken.len(), "upstream commit"))
            }
            (Direction::Ahead, _) => format!("ahead by {gained}"),
            (Direction::Behind, _) => format!("behind by {lost}"),
            (Direction::Diverged, _) => format!("diverged: gains {gained}, loses {lost}"),
            (Direction::SameTree, _) => format!("same tree under new ids, {gained}, nothing lost"),
            (Direction::Rewritten, _) => {
                format!(
                    "rewritten: {gained}, {} carried, {} dropped",
                    count(self.carried.len(), "patch"),
                    self.lost.len()
                )
            }
            _ => self.direction.name().to_owned(),
        }
    }

    /// "llama 1a2b… → 3c4d…, ahead by 3 commits".
    pub fn headline(&self) -> String {
        let old = End::plain(self.from, self.from_tag.as_deref());
        let new = End::plain(self.to, self.to_tag.as_deref());
        format!("{} {}, {}", self.pin, old.arrow_to(&new), self.describe())
    }
}

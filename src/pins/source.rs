//! A repository that a pin comes from, and what the followed ref names there.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::series::{Pinned, Series};
use super::succession::Succession;
use super::tags::{family_among, tags_named_by};
use super::version::{Version, shape_of};
use crate::base::{Error, Result, Text, Visibility};
use crate::config::{Follow, Tags};
use crate::git::{Cache, History, Id, RefName, Remote, Tag, Url};

/// A repository, and the ref that is followed in it: its HEAD, unless another is named.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// As it is declared. Rules and reports are about this one.
    pub url: Url,
    /// Where this clone's own settings fetch it from instead.
    pub local_url: Option<Url>,
    pub follow: Option<Follow>,
    /// For `branch = .`: the branches to try when the remote lacks the one in `follow`.
    pub fallbacks: Vec<RefName>,
    /// Stands in for `follow`: the tag or branch that the pin's own file names.
    pub example: Option<RefName>,
    /// Settles whether the followed tags include pre-releases, and which flavour they have.
    pub pinned: Pinned,
    /// As the policy has it. [`Source::visibility`] also knows what the remote needs.
    pub visibility: Visibility,
    /// Whether the policy says `private = false`.
    pub is_declared_public: bool,
}

/// The newest commit on a followed ref.
pub struct Tip {
    pub commit: Id,
    pub tag: Option<String>,
}

/// A later release that a pin doesn't follow, since its prefix or its flavour is another.
pub struct Unfollowed {
    pub tag: Text,
    last_followed: Text,
}

impl Unfollowed {
    pub fn describe(&self) -> String {
        format!(
            "upstream has the later tag {}, but the followed tags end at {}; to take it, bump \
             with --to, and make any `follow` in pins.toml match it",
            self.tag, self.last_followed
        )
    }
}

impl Source {
    pub fn new(url: Url, follow: Option<Follow>, visibility: Visibility) -> Source {
        Source {
            url,
            local_url: None,
            follow,
            fallbacks: Vec::new(),
            example: None,
            pinned: Pinned::default(),
            visibility,
            is_declared_public: false,
        }
    }

    pub fn remote(&self, cache: &Cache) -> Remote {
        let remote = match &self.local_url {
            Some(local) => cache.remote(local, self.visibility).mirroring(&self.url),
            None => cache.remote(&self.url, self.visibility),
        };
        if self.is_declared_public { remote.declared_public() } else { remote }
    }

    /// Of what has been fetched from it. Ask after the fetch, which may show that it is private.
    pub fn visibility(&self, cache: &Cache) -> Visibility {
        self.remote(cache).visibility()
    }

    /// The followed ref in words, as it is declared.
    pub fn followed(&self) -> String {
        match &self.follow {
            Some(Follow::Branch(name)) => format!("branch {name}"),
            Some(Follow::Tags(tags)) => tags.describe(),
            Some(Follow::LatestRelease { .. }) => "the latest release".to_owned(),
            None => match &self.example {
                Some(name) => format!("refs like {name}"),
                None => "the default branch".to_owned(),
            },
        }
    }

    /// The same in words that the remote has settled, if it can be asked.
    pub fn followed_at(&self, cache: &Cache) -> String {
        self.resolved(cache).as_ref().unwrap_or(self).followed()
    }

    /// Settles what only the remote can tell: which branch `.` is, and whether a `branch` is a tag.
    pub fn resolved(&self, cache: &Cache) -> Result<Source> {
        if let Some(name) = &self.example {
            let follow = self.follow_like(cache, name)?;
            return Ok(Source { follow, example: None, ..self.pinned_at(name) });
        }
        let Some(Follow::Branch(name)) = &self.follow else { return Ok(self.clone()) };
        let with = |follow| Source { follow: Some(follow), fallbacks: Vec::new(), ..self.clone() };
        let remote = self.remote(cache);
        for name in std::iter::once(name).chain(&self.fallbacks) {
            if remote.fetch_branch(Some(name))?.is_some() {
                return Ok(with(Follow::Branch(name.clone())));
            }
        }
        if remote.tag(name)?.is_none() {
            return Ok(self.clone());
        }
        let follow = Some(Follow::Tags(Tags::like_or_only(name)?));
        Ok(Source { follow, fallbacks: Vec::new(), ..self.pinned_at(name) })
    }

    fn pinned_at(&self, name: &RefName) -> Source {
        Source { pinned: Pinned { name: Some(name.clone()), ..self.pinned }, ..self.clone() }
    }

    /// The tags that are shaped like `name`, or the branch of that name.
    fn follow_like(&self, cache: &Cache, name: &RefName) -> Result<Option<Follow>> {
        let remote = self.remote(cache);
        let listed = remote.tags()?;
        if let Some(tag) = tags_named_by(&listed, name).first() {
            return Ok(Some(Follow::Tags(Tags::like_or_only(&tag.name)?)));
        }
        if remote.fetch_branch(Some(name))?.is_some() {
            return Ok(Some(Follow::Branch(name.clone())));
        }
        Ok(family_among(&listed, name).map(Follow::Tags))
    }

    /// The followed tags, highest first. `None` when a branch is followed.
    pub fn tags(&self, cache: &Cache) -> Result<Option<Vec<Tag>>> {
        let remote = self.remote(cache);
        let resolved = self.resolved(cache)?;
        match &resolved.follow {
            None | Some(Follow::Branch(_)) => Ok(None),
            Some(Follow::Tags(tags)) => {
                let listed = remote.tags()?;
                let series = Series::of(tags, &listed, &resolved.pinned);
                let own = series.select();
                // A pattern that a person wrote means what it says.
                let is_inferred = !matches!(self.follow, Some(Follow::Tags(_)));
                let Some(last) = own.first().filter(|_| is_inferred) else { return Ok(Some(own)) };
                let project = self.project();
                let succession =
                    Succession { series: &series, remote: &remote, project: &project, last };
                Ok(Some([succession.fetch_sure()?, own].concat()))
            }
            Some(Follow::LatestRelease { .. }) => {
                let Some(name) = super::release::latest(cache, &self.url)? else {
                    return Ok(Some(Vec::new()));
                };
                let tag = remote.tag(&name)?.ok_or_else(|| {
                    Error::invalid(format!("{} lacks its latest release's tag", self.url))
                        .detail(remote.visibility().text(name.to_string()))
                        .hint("try again later, or follow a tag pattern in pins.toml")
                })?;
                Ok(Some(vec![tag]))
            }
        }
    }

    /// The last part of its URL.
    fn project(&self) -> String {
        let url = self.url.to_string();
        let name = url.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
        name.trim_end_matches(".git").to_owned()
    }

    /// A tag that seems to be a later release than all the followed ones.
    pub fn fetch_unfollowed(&self, cache: &Cache) -> Result<Option<Unfollowed>> {
        let resolved = self.resolved(cache)?;
        let Some(Follow::Tags(tags)) = &resolved.follow else { return Ok(None) };
        let followed = self.tags(cache)?.unwrap_or_default();
        let Some(last) = followed.first() else { return Ok(None) };
        let remote = self.remote(cache);
        let listed = remote.tags()?;
        let series = Series::of(tags, &listed, &resolved.pinned);
        let project = self.project();
        let succession = Succession { series: &series, remote: &remote, project: &project, last };
        Ok(succession.fetch_likely()?.map(|later| Unfollowed {
            tag: remote.visibility().text(later.name),
            last_followed: remote.visibility().text(&last.name),
        }))
    }

    /// The tag that the pin's file names, if the remote has that on `commit`.
    pub fn written_tag_on(&self, cache: &Cache, commit: Id) -> Option<String> {
        let name = self.pinned.name.as_ref()?;
        let listed = self.remote(cache).tags().ok()?;
        let own = tags_named_by(&listed, name).into_iter().find(|tag| tag.id == commit);
        own.map(|tag| tag.name.clone())
    }

    /// A tag for each commit that has a version: the highest followed one, or else the plainest.
    pub fn fetch_tag_names(&self, cache: &Cache) -> Result<HashMap<Id, String>> {
        let listed = self.remote(cache).tags()?;
        let mut versions: Vec<&Tag> =
            listed.iter().filter(|it| shape_of(&it.name).is_some()).collect();
        versions.sort_by_cached_key(|tag| {
            let version = Version::of(&tag.name);
            (version.is_stable(), tag.name.contains('.'), version.is_plain())
        });
        let followed = self.tags(cache)?.unwrap_or_default();
        let best_last = versions.into_iter().chain(followed.iter().rev());
        Ok(best_last.map(|tag| (tag.id, tag.name.clone())).collect())
    }

    /// Fetches the followed branch or the highest followed tag, with its history.
    pub fn fetch_tip(&self, cache: &Cache) -> Result<Option<Tip>> {
        let remote = self.remote(cache);
        let Some(tags) = self.tags(cache)? else {
            let branch = match self.resolved(cache)?.follow {
                Some(Follow::Branch(name)) => Some(name),
                _ => None,
            };
            return Ok(remote
                .fetch_branch(branch.as_ref())?
                .map(|commit| Tip { commit, tag: None }));
        };
        for tag in tags {
            if let Some(commit) = remote.fetch_tag(&tag)? {
                return Ok(Some(Tip { commit, tag: Some(tag.name) }));
            }
        }
        Ok(None)
    }

    pub fn require_tip(&self, cache: &Cache) -> Result<Id> {
        Ok(self.fetch_tip(cache)?.ok_or_else(|| self.nothing_to_follow())?.commit)
    }

    pub fn nothing_to_follow(&self) -> Error {
        if let Some(Follow::Tags(Tags { stable: None, .. })) = self.follow {
            return Error::invalid(format!("{} has no {} to take", self.url, self.followed()))
                .hint("correct `follow` in pins.toml; pre-releases need `stable = false` there");
        }
        let missing = match &self.follow {
            None => "default branch".to_owned(),
            Some(Follow::LatestRelease { .. }) => "latest release".to_owned(),
            Some(_) => self.followed(),
        };
        Error::invalid(format!("{} has no {missing}", self.url))
            .hint("name a ref that it has, as `branch` in .gitmodules or `follow` in pins.toml")
    }

    /// Whether the followed ref leads to `commit`. That the remote serves it proves nothing.
    pub fn reaches(&self, cache: &Cache, commit: Id) -> Result<bool> {
        let remote = self.remote(cache);
        let tags = self.tags(cache)?.unwrap_or_default();
        if tags.iter().any(|tag| tag.id == commit) {
            return Ok(true);
        }
        if let Some(tip) = self.fetch_tip(cache)?
            && (tip.commit == commit
                || History::fetching(&remote.objects()?).contains(tip.commit, commit)?)
        {
            return Ok(true);
        }
        let Some(Follow::Tags(followed)) = self.resolved(cache)?.follow else { return Ok(false) };
        // A person may choose a pre-release or a flavour that no bump would, unless the policy forbids it.
        let tags = Series::permitted(&followed, &remote.tags()?).select();
        if tags.iter().any(|tag| tag.id == commit) {
            return Ok(true);
        }
        let tips = remote.fetch_tags(&tags, followed.pattern.prefix())?;
        History::fetching(&remote.objects()?).any_contains(&tips, commit)
    }

    /// How the version of `from` compares with that of `to`, if tags of the followed shape name both.
    pub fn fetch_version_order(&self, cache: &Cache, from: Id, to: Id) -> Result<Option<Ordering>> {
        let family = match self.resolved(cache)?.follow {
            Some(Follow::Tags(tags)) => Some(tags),
            Some(Follow::LatestRelease { .. }) => {
                self.fetch_tip(cache)?.and_then(|tip| Tags::like(&tip.tag?))
            }
            _ => None,
        };
        let Some(family) = family else { return Ok(None) };
        let listed = self.remote(cache).tags()?;
        let series = Series::permitted(&family, &listed);
        let followed = self.tags(cache)?.unwrap_or_default();
        let version_at = |commit: Id| {
            let on_commit = series.matching().chain(&followed).filter(|tag| tag.id == commit);
            on_commit.map(|tag| series.version(&tag.name)).max()
        };
        Ok(version_at(from).zip(version_at(to)).map(|(from, to)| from.cmp(&to)))
    }
}

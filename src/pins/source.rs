//! A repository that a pin comes from, and what the followed ref names there.

use std::cmp::Ordering;

use super::tags::{family_among, tags_named_by};
use crate::base::{Error, Result, Visibility};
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

impl Source {
    pub fn new(url: Url, follow: Option<Follow>, visibility: Visibility) -> Source {
        Source {
            url,
            local_url: None,
            follow,
            fallbacks: Vec::new(),
            example: None,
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
            return Ok(Source { follow, example: None, ..self.clone() });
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
        Ok(with(Follow::Tags(Tags::like_or_only(name)?)))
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
        match self.resolved(cache)?.follow {
            None | Some(Follow::Branch(_)) => Ok(None),
            Some(Follow::Tags(tags)) => Ok(Some(tags.select(&remote.tags()?))),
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
        let Some(tip) = self.fetch_tip(cache)? else { return Ok(false) };
        if tip.commit == commit
            || History::fetching(&remote.objects()?).contains(tip.commit, commit)?
        {
            return Ok(true);
        }
        let Some(Follow::Tags(followed)) = self.resolved(cache)?.follow else { return Ok(false) };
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
        let from = family.version_at(&listed, from);
        let to = family.version_at(&listed, to);
        Ok(from.zip(to).map(|(from, to)| from.cmp(&to)))
    }
}

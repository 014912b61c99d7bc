//! The history that records are judged against: a pin's, and for a fork its upstream's too.

use std::collections::HashMap;

use crate::base::{Error, Kind, Result, Visibility};
use crate::git::{Cache, Graph, History, Id, Objects, Remote, Tag, Url};
use crate::pins::{Pin, Source};

/// What a pin's repositories have. The same refs give the same lineage, whatever is in the cache.
pub struct Lineage {
    pub graph: Graph,
    /// Where fixes come from: a fork's upstream, or else the pin's own source.
    pub followed: Source,
    pub tip: Option<Id>,
    pub visibility: Visibility,
    /// Why the other branches and tags are unknown, if they were wanted.
    pub gap: Option<Error>,
    urls: Vec<Url>,
    remotes: Vec<Remote>,
    tips: Vec<Id>,
    /// The commit behind each tag's name, and behind each object that was asked about.
    peeled: HashMap<String, Id>,
    is_wide: bool,
}

/// A commit that a bump could take.
pub struct Stop {
    pub commit: Id,
    pub tag: Option<String>,
}

/// The pin's own source, and then a fork's upstream.
pub fn sources_of(pin: &Pin) -> Vec<Source> {
    std::iter::once(pin.source.clone()).chain(pin.upstream_source()).collect()
}

impl Lineage {
    /// The followed refs, and those of `commits` that the remotes have.
    pub fn fetch(cache: &Cache, pin: &Pin, commits: &[Id]) -> Result<Lineage> {
        let sources = sources_of(pin);
        let remotes: Vec<Remote> = sources.iter().map(|source| source.remote(cache)).collect();
        let mut tips = Vec::new();
        let mut tip = None;
        for source in &sources {
            tip = source.fetch_tip(cache)?.map(|tip| tip.commit);
            tips.extend(tip);
        }
        let mut peeled = HashMap::new();
        for &id in commits {
            if let Some(commit) = fetch_peeled(&remotes, id)? {
                peeled.insert(id.to_string(), commit);
                tips.push(commit);
            }
        }
        let objects = Objects::union_of(&Vec::from_iter(&remotes))?;
        Ok(Lineage {
            graph: History::fetching(&objects).into_graph(&tips)?,
            followed: pin.upstream_source().unwrap_or_else(|| pin.source.clone()),
            tip,
            visibility: objects.visibility(),
            gap: None,
            urls: sources.into_iter().map(|source| source.url).collect(),
            remotes,
            tips,
            peeled,
            is_wide: false,
        })
    }

    /// Adds every branch and tag. Offline, they may stay unknown, and `gap` then says so.
    pub fn widen(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.is_wide, true) {
            return Ok(());
        }
        for remote in &self.remotes {
            match remote.fetch_all_tips().and_then(|tips| Ok((tips, remote.tags()?))) {
                Ok((tips, tags)) => {
                    self.tips.extend(tips);
                    for tag in tags.iter() {
                        self.peeled.insert(tag.object.to_string(), tag.id);
                        self.peeled.insert(tag.name.clone(), tag.id);
                    }
                }
                Err(error) if error.kind == Kind::Offline => self.gap = Some(error),
                Err(error) => return Err(error),
            }
        }
        let objects = Objects::union_of(&Vec::from_iter(&self.remotes))?;
        self.graph = History::fetching(&objects).into_graph(&self.tips)?;
        Ok(())
    }

    /// The commit that a full id, a tag's object or a tag's name stands for.
    pub fn find(&self, name: &str) -> Option<Id> {
        let lower = name.to_ascii_lowercase();
        let peeled = self.peeled.get(name).or_else(|| self.peeled.get(&lower)).copied();
        peeled.or_else(|| Id::parse(&lower)).filter(|&id| self.graph.has(id))
    }

    /// The same, or a shortened id, which takes a search.
    pub fn search(&self, name: &str) -> Option<Id> {
        let is_short = (7..40).contains(&name.len()) && name.bytes().all(|b| b.is_ascii_hexdigit());
        let by_prefix = || is_short.then(|| self.graph.by_prefix(&name.to_ascii_lowercase()))?;
        self.find(name).or_else(by_prefix)
    }

    /// `id` is one that the lineage was fetched for.
    pub fn require(&self, id: Id) -> Result<Id> {
        self.find(&id.to_string()).ok_or_else(|| self.remotes[0].gone(id).cannot_tell())
    }

    pub fn is_at(&self, url: &Url) -> bool {
        self.urls.iter().any(|own| own.is_same_repository(url))
    }

    /// Whether `url` could be this repository under another owner, or on another host.
    pub fn is_named_like(&self, url: &Url) -> bool {
        let name = |url: &Url| url.slug().rsplit('/').next().unwrap_or_default().to_lowercase();
        self.urls.iter().any(|own| name(own) == name(url))
    }

    /// The followed tags, highest first, with their commits. `None` when a branch is followed.
    pub fn fetch_tags(&mut self, cache: &Cache) -> Result<Option<Vec<Tag>>> {
        let tags = self.followed.tags(cache)?;
        if tags.iter().flatten().any(|tag| !self.graph.has(tag.id)) {
            self.widen()?;
        }
        Ok(tags)
    }

    /// The followed commits or `tags` that lie ahead of `commit`, nearest first.
    pub fn stops_after(&self, commit: Id, tags: Option<&[Tag]>) -> Vec<Stop> {
        let Some(tip) = self.tip else { return Vec::new() };
        let had = self.graph.ancestry(commit);
        let base = self.graph.merge_base(commit, tip);
        let is_onward = |id: Id| base.is_none_or(|base| self.graph.contains(id, base));
        let mut stops = Vec::new();
        if let Some(tags) = tags {
            let own = tags.iter().position(|tag| tag.id == commit);
            for tag in &tags[..own.unwrap_or(tags.len())] {
                let is_new = self.graph.has(tag.id) && !had.has(tag.id);
                if is_new && (own.is_some() || is_onward(tag.id)) {
                    stops.push(Stop { commit: tag.id, tag: Some(tag.name.clone()) });
                }
            }
        } else {
            let line = self.graph.first_parents(tip).take_while(|&id| !had.has(id));
            stops.extend(line.map(|commit| Stop { commit, tag: None }));
            stops.truncate(stops.partition_point(|stop| is_onward(stop.commit)));
        }
        stops.reverse();
        stops
    }
}

/// A remote is asked for an id only if no followed ref leads to it, and the pin's own is first.
fn fetch_peeled(remotes: &[Remote], id: Id) -> Result<Option<Id>> {
    for fetch in [Remote::fetch_history_to, Remote::fetch_commit] {
        for remote in remotes {
            if fetch(remote, id)? {
                return Ok(remote.objects()?.peel(id));
            }
        }
    }
    Ok(None)
}

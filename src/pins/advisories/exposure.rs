//! The advisories that concern one pin, and the state of each at any of its commits.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::database::Database;
use super::lineage::{Lineage, Stop, sources_of};
use super::range::{Range, State, names_in};
use super::record::{Record, WrittenRange};
use crate::base::text::clip;
use crate::base::{Error, Result, Text, Visibility};
use crate::forge::osv::Query;
use crate::git::{Ancestry, Cache, Graph, Id, Url};
use crate::pins::Pin;

/// One vulnerability: the records that share an id or an alias.
pub struct Advisory {
    pub id: Text,
    pub aliases: Vec<Text>,
    pub summary: Text,
    /// Why the policy ignores it, if it does.
    pub ignored: Option<String>,
    ranges: Vec<Range>,
    /// The commits for which OSV itself named it.
    reported_at: Vec<Id>,
}

/// What the records say of one pin.
pub struct Exposure {
    pub advisories: Vec<Advisory>,
    lineage: Lineage,
}

/// A record, and the commit that OSV named it for.
struct Found {
    record: Arc<Record>,
    reported_at: Option<Id>,
}

/// The records that are one advisory.
#[derive(Default)]
struct Group {
    names: BTreeSet<String>,
    records: BTreeMap<String, Arc<Record>>,
    ranges: Vec<Range>,
    reported_at: Vec<Id>,
}

impl Advisory {
    /// Its id and summary, which are withheld for a private pin.
    pub fn title(&self) -> Text {
        let id = self.id.reveal();
        let title = match self.summary.reveal() {
            "" => id.to_owned(),
            summary => format!("{id} ({summary})"),
        };
        Visibility::private_if(self.id.public().is_none()).text(title)
    }

    pub fn is_same(&self, other: &Advisory) -> bool {
        self.names().any(|name| other.names().any(|theirs| name == theirs))
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.id).chain(&self.aliases).map(Text::reveal)
    }

    fn state_at(&self, graph: &Graph, commit: Id, had: &Ancestry<'_>) -> State {
        let by_ancestry = self.ranges.iter().map(|range| range.state_at(graph, commit, had));
        let reported = self.reported_at.contains(&commit).then_some(State::Reported);
        by_ancestry.chain(reported).max().unwrap_or(State::Clear)
    }
}

impl Database {
    /// Whether the pin can be looked up. OSV is told only of what anyone can fetch, whether or not
    /// our own output may show more.
    pub(super) fn fetch_may_look_up(&self, cache: &Cache, pin: &Pin) -> Result<bool> {
        let is_open = |url: &Url| {
            !self.is_private(url)
                && match url.host() {
                    Some(_) => cache.remote(url, Visibility::Public).fetch_is_open(),
                    // Only the policy can say that a folder is a copy of something public.
                    None => pin.rules.private == Some(false),
                }
        };
        let is_public = || {
            let mut urls = sources_of(pin).into_iter().flat_map(|it| [Some(it.url), it.local_url]);
            !pin.is_private() && urls.all(|url| url.as_ref().is_none_or(is_open))
        };
        Ok(self.folder()?.is_some() || is_public())
    }
}

impl Exposure {
    /// OSV is asked about the commits in `asked`, while `others` are judged by ancestry alone.
    pub fn fetch(
        database: &Database,
        cache: &Cache,
        pin: &Pin,
        asked: &[Id],
        others: &[Id],
    ) -> Result<Exposure> {
        if !database.fetch_may_look_up(cache, pin)? {
            return Err(Error::invalid("OSV isn't asked, since it isn't known to be public").hint(
                "use a folder of records as the source, or list the pin in `unchecked` under \
                 [advisories]",
            ));
        }
        let mut lineage = Lineage::fetch(cache, pin, &[asked, others].concat())?;
        let found: Vec<Found> = match database.folder()? {
            Some(records) => {
                records.iter().map(|it| Found { record: it.clone(), reported_at: None }).collect()
            }
            None => ask_osv(database, cache, pin, &lineage, asked)?,
        };
        let ranges = || found.iter().flat_map(|it| &it.record.ranges);
        let is_incomplete = |range: &WrittenRange| {
            range.repository.as_ref().is_some_and(|url| lineage.is_named_like(url))
                && names_in(range).any(|name| lineage.find(name).is_none())
        };
        if ranges().any(is_incomplete) {
            lineage.widen()?;
        }
        // A fix in our history shows that the address in its record is one that we have had.
        let has_fix = |range: &&WrittenRange| {
            let mut fixes = range.events.iter().filter_map(|event| event.fixed.as_ref());
            fixes.any(|name| lineage.find(name).is_some())
        };
        let former: Vec<&Url> =
            ranges().filter(has_fix).filter_map(|range| range.repository.as_ref()).collect();
        let mut groups = Vec::new();
        for Found { record, reported_at } in &found {
            let placed = record.ranges.iter().filter_map(|it| place(it, &lineage, &former));
            let group = Group {
                ranges: placed.collect(),
                reported_at: Vec::from_iter(*reported_at),
                ..Group::default()
            };
            if !group.ranges.is_empty() || reported_at.is_some() && !record.is_withdrawn {
                group.join(record, &mut groups);
            }
        }
        let mut advisories: Vec<Advisory> =
            groups.into_iter().filter_map(|it| it.finish(database, lineage.visibility)).collect();
        advisories.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(Exposure { advisories, lineage })
    }

    /// Whether the remote has `commit`, which is one that this was fetched for.
    pub fn has(&self, commit: Id) -> bool {
        self.lineage.require(commit).is_ok()
    }

    /// One for each of `advisories`.
    pub fn states_at(&self, commit: Id) -> Result<Vec<State>> {
        let commit = self.lineage.require(commit)?;
        let graph = &self.lineage.graph;
        let had = graph.ancestry(commit);
        Ok(self.advisories.iter().map(|it| it.state_at(graph, commit, &had)).collect())
    }

    /// Says that it is unknown whether `advisory` applies.
    pub fn doubt(&self, advisory: &Advisory, why: &str) -> Error {
        Error::invalid("cannot tell whether an advisory applies")
            .detail(self.text(format!("{}: {why}", advisory.title().reveal())))
            .hint("if it doesn't, list it in `ignore` under [advisories]")
    }

    pub(super) fn text(&self, words: impl Into<String>) -> Text {
        self.lineage.visibility.text(words)
    }

    /// For each of `advisories` that affects `commit`, the nearest followed commit without it.
    pub(super) fn fetch_fixes(&mut self, cache: &Cache, commit: Id) -> Result<Vec<Option<Stop>>> {
        let states = self.states_at(commit)?;
        let can_end = |at: &usize| {
            states[*at] == State::Affected && self.advisories[*at].ranges.iter().any(Range::has_end)
        };
        let mut open: Vec<usize> = (0..states.len()).filter(can_end).collect();
        let mut fixes: Vec<Option<Stop>> = states.iter().map(|_| None).collect();
        if open.is_empty() {
            return Ok(fixes);
        }
        let tags = self.lineage.fetch_tags(cache)?;
        let graph = &self.lineage.graph;
        for stop in self.lineage.stops_after(self.lineage.require(commit)?, tags.as_deref()) {
            let had = graph.ancestry(stop.commit);
            let is_clear = |at: &mut usize| {
                self.advisories[*at].state_at(graph, stop.commit, &had) == State::Clear
            };
            for at in open.extract_if(.., is_clear) {
                fixes[at] = Some(Stop { commit: stop.commit, tag: stop.tag.clone() });
            }
            if open.is_empty() {
                break;
            }
        }
        Ok(fixes)
    }
}

/// OSV knows only the commits that it has indexed, so it is asked for the whole repository too.
/// The commits find the records that name a former address.
fn ask_osv(
    database: &Database,
    cache: &Cache,
    pin: &Pin,
    lineage: &Lineage,
    asked: &[Id],
) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for page in sources_of(pin).iter().filter_map(|source| source.url.web_page()) {
        let records = database.ask(cache, Query::Repository(page))?;
        found.extend(records.into_iter().map(|record| Found { record, reported_at: None }));
    }
    for commit in asked.iter().filter_map(|&id| lineage.require(id).ok()) {
        let known = match pin.rules.fork {
            Some(_) => lineage.tip.and_then(|tip| lineage.graph.merge_base(commit, tip)),
            None => Some(commit),
        };
        let Some(known) = known else { continue };
        // A fork's own commits may have the fix, so only ancestry speaks for those.
        let reported_at = (known == commit).then_some(commit);
        let records = database.ask(cache, Query::Commit(known))?;
        found.extend(records.into_iter().map(|record| Found { record, reported_at }));
    }
    Ok(found)
}

/// `None` for a range of another project. A commit that both have outweighs any address.
fn place(range: &WrittenRange, lineage: &Lineage, former: &[&Url]) -> Option<Range> {
    let url = range.repository.as_ref();
    if url.is_some_and(|url| lineage.is_at(url))
        || names_in(range).any(|name| lineage.find(name).is_some())
    {
        return Some(Range::place(range, lineage));
    }
    let url = url.filter(|url| lineage.is_named_like(url))?;
    if names_in(range).next().is_some() {
        // Its commits may be on a branch that couldn't be fetched.
        let is_from_root = range.events.iter().any(|it| it.introduced.as_deref() == Some("0"));
        let gap = lineage.gap.as_ref().filter(|_| is_from_root)?;
        return Some(Range::unknown(gap.to_string()));
    }
    if former.iter().any(|it| it.is_same_repository(url)) {
        return Some(Range::place(range, lineage));
    }
    Some(Range::unknown(format!("it names no commit, and {url} may be another project")))
}

impl Group {
    /// Adds itself to `groups` as `record`, in place of all that share a name with it.
    fn join(mut self, record: &Arc<Record>, groups: &mut Vec<Group>) {
        self.names.extend(record.aliases.iter().chain([&record.id]).cloned());
        self.records.insert(record.id.clone(), record.clone());
        let names = self.names.clone();
        for other in groups.extract_if(.., |other| !other.names.is_disjoint(&names)) {
            self.names.extend(other.names);
            self.records.extend(other.records);
            self.ranges.extend(other.ranges);
            self.reported_at.extend(other.reported_at);
        }
        groups.push(self);
    }

    fn finish(self, database: &Database, visibility: Visibility) -> Option<Advisory> {
        let records = || self.records.values();
        let chief = records().find(|it| it.id.starts_with("CVE-")).or_else(|| records().next())?;
        let summary = std::iter::once(chief).chain(records()).find(|it| !it.summary.is_empty());
        let names: Vec<&str> = self.names.iter().map(String::as_str).collect();
        let text = |name: &str| visibility.text(clip(name, 80));
        Some(Advisory {
            id: text(&chief.id),
            aliases: names.iter().filter(|name| **name != chief.id).map(|it| text(it)).collect(),
            summary: visibility.text(summary.map_or("", |it| &it.summary)),
            ignored: database.ignores(&names).map(str::to_owned),
            ranges: self.ranges,
            reported_at: self.reported_at,
        })
    }
}

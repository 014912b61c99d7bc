//! Releases that come after a series of tags under another name, as `v1.13.0` after `release-1.12.1`.

use super::series::Series;
use super::version::{Version, shape_of};
use crate::base::Result;
use crate::git::{History, Remote, Tag};

/// Words before a version that name no component.
const GENERIC_WORDS: [&str; 8] = ["v", "r", "rel", "release", "releases", "ver", "version", "tag"];
/// Each try may cost a request.
const TRIES: usize = 5;

/// The tags that are later than `last`, the highest of a series.
pub(super) struct Succession<'a> {
    pub series: &'a Series<'a>,
    pub remote: &'a Remote,
    /// The repository's own name, which a tag may have as its prefix.
    pub project: &'a str,
    pub last: &'a Tag,
}

impl<'a> Succession<'a> {
    /// Those that are surely the same component's next releases, the highest first.
    pub fn fetch_sure(&self) -> Result<Vec<Tag>> {
        let component = self.component_of(self.last);
        let mut renamed = self.renamed();
        renamed.retain(|(_, tag)| self.component_of(tag) == component);
        let mut previous = self.series.version(&self.last.name);
        let mut next = Vec::new();
        for (version, tag) in renamed.into_iter().rev() {
            if !version.is_near(&previous) {
                break;
            }
            previous = version;
            next.push(tag);
        }
        next.reverse();
        let Some(top) = self.fetch_first_continuing(&next)? else { return Ok(Vec::new()) };
        Ok(next[top..].iter().map(|&tag| tag.clone()).collect())
    }

    /// The highest that may be a later release of the same thing, for a person to judge.
    pub fn fetch_likely(&self) -> Result<Option<Tag>> {
        let component = self.component_of(self.last);
        let mut later = self.renamed();
        later.retain(|(_, tag)| {
            let other = self.component_of(tag);
            other.is_empty() || other == component
        });
        // Upstream may have ended the flavour, or what looks like one may be a release's own name.
        let last = self.series.version(&self.last.name);
        if !last.flavour.is_empty() {
            let others = self.series.ranked(self.series.matching());
            later.extend(others.into_iter().filter(|(version, _)| last.is_below(version)));
        }
        let later: Vec<&Tag> = later.into_iter().map(|(_, tag)| tag).collect();
        Ok(self.fetch_first_continuing(&later)?.map(|at| later[at].clone()))
    }

    /// The higher versions under other prefixes, the highest first.
    fn renamed(&self) -> Vec<(Version, &'a Tag)> {
        let series = self.series;
        let Some(own) = shape_of(&self.last.name) else { return Vec::new() };
        let others = series.listed.iter().filter(|tag| {
            !series.tags.pattern.matches(&tag.name)
                && shape_of(&tag.name)
                    .is_some_and(|it| it.prefix != own.prefix && it.is_dotted == own.is_dotted)
        });
        let mut others = series.ranked(others);
        others.retain(|(version, _)| series.has_flavour_of(version));
        let last = series.version(&self.last.name);
        if others.first().is_none_or(|(highest, _)| *highest <= last) {
            return Vec::new();
        }
        // A prefix that gives one of our versions to another commit counts something else.
        let ours = series.ranked(series.matching());
        let prefix_of = |tag: &'a Tag| shape_of(&tag.name).map(|shape| shape.prefix);
        let mut rivals = Vec::new();
        for (version, tag) in &others {
            let same = ours.binary_search_by(|(own, _)| version.cmp(own));
            if same.is_ok_and(|at| ours[at].1.id != tag.id) {
                rivals.push(prefix_of(tag));
            }
        }
        others.retain(|(version, tag)| *version > last && !rivals.contains(&prefix_of(tag)));
        others
    }

    /// The words of a tag's prefix that say what it is a release of. None for the whole repository.
    fn component_of(&self, tag: &Tag) -> Vec<String> {
        let words_of = |text: &str| {
            let words = text.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase);
            words.filter(|it| !it.is_empty() && !GENERIC_WORDS.contains(&&**it)).collect::<Vec<_>>()
        };
        let words = words_of(shape_of(&tag.name).map_or("", |shape| shape.prefix));
        if words == words_of(self.project) { Vec::new() } else { words }
    }

    fn fetch_first_continuing(&self, tags: &[&Tag]) -> Result<Option<usize>> {
        for (at, tag) in tags.iter().enumerate().take(TRIES) {
            if self.is_continued_by(tag)? {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    fn is_continued_by(&self, tag: &Tag) -> Result<bool> {
        let Some(old) = self.remote.fetch_tag(self.last)? else { return Ok(false) };
        let Some(new) = self.remote.fetch_tag(tag)? else { return Ok(false) };
        let objects = self.remote.objects()?;
        let difference = History::fetching(&objects).difference(old, new)?;
        if difference.only_old.is_empty() {
            return Ok(true);
        }
        // The last release may be on a branch of its own, which the next one doesn't contain.
        let left = objects.commits(&difference.only_old)?;
        let is_related = left.iter().all(|commit| !commit.parents.is_empty());
        let is_later = objects.commit(new)?.time > objects.commit(old)?.time;
        Ok(is_related && is_later && !difference.only_new.is_empty())
    }
}

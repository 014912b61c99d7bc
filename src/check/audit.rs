//! Every pin move in a first-parent history, classified.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexMap;
use serde::Serialize;

use super::past_moves::{self, PastMove, Sources};
use super::past_values;
use crate::base::text::count;
use crate::base::{Error, Exit, Result, Visibility, parallel};
use crate::git::{Cache, Entry, GITMODULES, History, Id, LoggedCommit, Objects, Remote, Url};
use crate::pins::{Direction, Move, Project, Source};

/// The result of `audit`.
#[derive(Serialize)]
pub struct Audit {
    pub total: usize,
    pub totals: BTreeMap<Direction, usize>,
    pub cannot_tell: usize,
    /// Oldest first.
    pub moves: Vec<Audited>,
    /// Whether history before the first move is missing from a shallow clone.
    pub cut_short: bool,
}

/// One move in the history.
#[derive(Serialize)]
pub struct Audited {
    pub commit: Id,
    pub subject: String,
    pub pin: String,
    pub path: String,
    pub from: Id,
    pub to: Id,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_tag: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to_tag: Option<String>,
    #[serde(rename = "rehomed")]
    pub is_repoint: bool,
    #[serde(flatten)]
    pub judged: Judged,
}

/// Which way a move went.
#[derive(Default, Serialize)]
pub struct Judged {
    pub direction: Option<Direction>,
    pub gained: usize,
    pub lost: usize,
    pub summary: String,
    pub error: Option<Error>,
    #[serde(skip)]
    pub exit: Exit,
}

impl Audit {
    pub fn run(project: &Project, range: &str) -> Result<Audit> {
        let repo = &project.repo;
        let cache = project.cache()?;
        let mut pins = project.pins(&repo.at(repo.head()?)?)?;
        // Under another name, or through a variable, any file may once have had such a pin.
        let has_file_pins =
            pins.config.has_each() || pins.pins.iter().any(|pin| !pin.location.is_gitlink());
        let steps = repo.steps(range, |change| {
            change.path == GITMODULES
                || has_file_pins
                || [change.old, change.new].iter().any(|it| it.and_then(Entry::gitlink).is_some())
        })?;
        let parent = |step: &LoggedCommit| repo.try_resolve(&format!("{}^", step.commit));
        let start = steps.first().map(parent).transpose()?.flatten();
        past_values::add_removed_entries(repo, &mut pins, &steps)?;
        let found = past_moves::find(cache, repo, &pins, start, &steps)?;
        cache.remember_parents();
        let moves = cache.retry_if_damaged(|| Ok(classify(cache, &found)))?;
        let mut totals = BTreeMap::new();
        for direction in moves.iter().filter_map(|it| it.judged.direction) {
            *totals.entry(direction).or_default() += 1;
        }
        let cannot_tell = moves.iter().filter(|it| it.judged.error.is_some()).count();
        let cut_short = start.is_none() && !steps.is_empty() && repo.is_shallow()?;
        Ok(Audit { total: moves.len(), totals, cannot_tell, moves, cut_short })
    }

    pub fn exit(&self) -> Exit {
        Exit::worst(
            self.moves
                .iter()
                .map(|it| it.judged.exit)
                .chain(self.cut_short.then_some(Exit::CannotTell)),
        )
    }
}

/// For each URL, the commits that it lacks, or why it couldn't be asked.
type Absent<'a> = HashMap<&'a Url, Result<Vec<Id>>>;

fn classify(cache: &Cache, found: &[PastMove<'_>]) -> Vec<Audited> {
    let mut wanted: IndexMap<&Url, (&Source, Vec<Id>)> = IndexMap::new();
    for (source, id) in found.iter().flat_map(PastMove::sides) {
        wanted.entry(&source.url).or_insert((source, Vec::new())).1.push(id);
    }
    let wanted: Vec<_> = wanted.into_values().collect();
    for (source, ids) in &wanted {
        source.remote(cache).preload_parents(ids);
    }
    let fetched = parallel::map(&wanted, |(source, ids)| {
        // The tip brings most commits at once. Ignore its error: the fetch by id reports it.
        let _ = source.fetch_tip(cache);
        source.remote(cache).fetch_commits(ids)
    });
    let absent: Absent<'_> = wanted.iter().map(|(source, _)| &source.url).zip(fetched).collect();

    // A pin has one history, which spans every URL that it has had.
    let mut results: Vec<Option<Result<Judged>>> = found.iter().map(|_| None).collect();
    let mut by_pin: IndexMap<&str, Vec<usize>> = IndexMap::new();
    for (index, it) in found.iter().enumerate() {
        by_pin.entry(&it.pin).or_default().push(index);
    }
    for indices in by_pin.into_values() {
        let mut seen = HashSet::new();
        let remotes =
            indices.iter().flat_map(|&index| found[index].sides()).map(|(source, _)| source);
        let remotes: Vec<_> =
            remotes.filter(|it| seen.insert(&it.url)).map(|it| it.remote(cache)).collect();
        let objects =
            (!remotes.is_empty()).then(|| Objects::union_of(&remotes.iter().collect::<Vec<_>>()));
        let mut history = objects.as_ref().map(|opened| opened.as_ref().map(History::fetching));
        for index in indices {
            results[index] = match (&found[index].sources, &mut history) {
                (Err(error), _) | (_, &mut Some(Err(error))) => Some(Err(error.clone())),
                (Ok(sources), Some(Ok(history))) => {
                    Some(classify_one(cache, history, &found[index], sources, &remotes, &absent))
                }
                (Ok(_), None) => None,
            };
        }
    }
    let names = fetch_tag_names(cache, found);
    found
        .iter()
        .zip(results)
        .filter_map(|(found, result)| Some(Audited::new(cache, found, &names, result?)))
        .collect()
}

/// For each pin at each of its URLs, the tags to call its commits by.
type TagNames<'a> = HashMap<(&'a str, &'a Url), HashMap<Id, String>>;

fn fetch_tag_names<'a>(cache: &Cache, found: &'a [PastMove<'_>]) -> TagNames<'a> {
    let mut sources = IndexMap::new();
    for past in found {
        for (source, _) in past.sides() {
            sources.insert((&*past.pin, &source.url), source);
        }
    }
    let wanted: Vec<&Source> = sources.values().copied().collect();
    // The names are only for reading, so a remote that can't be asked gives none.
    let names = parallel::map(&wanted, |source| source.fetch_tag_names(cache).unwrap_or_default());
    sources.into_keys().zip(names).collect()
}

fn classify_one(
    cache: &Cache,
    history: &mut History<'_>,
    found: &PastMove<'_>,
    sources: &Sources,
    remotes: &[Remote],
    absent: &Absent<'_>,
) -> Result<Judged> {
    let PastMove { from, to, .. } = *found;
    let old = sources.old.remote(cache);
    let new = sources.new.remote(cache);
    let mut gone = None;
    for (source, id) in found.sides() {
        let answer = absent[&source.url].as_ref().map_err(Error::clone);
        let is_elsewhere = || remotes.iter().any(|it| it.fetch_history_to(id).unwrap_or(false));
        if !answer.as_ref().is_ok_and(|absent| !absent.contains(&id)) && !is_elsewhere() {
            gone = gone.or(Some(answer.map(|_| id)?));
        }
    }
    let step = match gone {
        Some(id) => Move::gone(&found.pin, from, to, id),
        None => {
            // Nearly every move is ahead, and counting its commits saves reading each again.
            let difference = history.difference(from, to)?;
            if difference.only_old.is_empty() {
                return Ok(Judged {
                    direction: Some(Direction::Ahead),
                    gained: difference.only_new.len(),
                    summary: format!("ahead by {}", count(difference.only_new.len(), "commit")),
                    ..Judged::default()
                });
            }
            let step = Move::fetch_within(history, &found.pin, (&old, from), (&new, to))?;
            Move { loss_allowed: step.is_loss_allowed_by(cache, &sources.new)?, ..step }
        }
    };
    Ok(Judged {
        direction: Some(step.direction),
        gained: step.gained.len(),
        lost: step.lost.len(),
        summary: step.describe(),
        error: None,
        // With a commit gone, nobody can say which way the move went.
        exit: step.gone.map_or(Exit::finding_if(!step.is_forward()), |_| Exit::CannotTell),
    })
}

impl Audited {
    fn new(
        cache: &Cache,
        found: &PastMove<'_>,
        names: &TagNames<'_>,
        result: Result<Judged>,
    ) -> Audited {
        let sources = found.sources.as_ref().ok();
        let tag = |source: &Source, commit| {
            let best = || names.get(&(&*found.pin, &source.url))?.get(&commit).cloned();
            source.written_tag_on(cache, commit).or_else(best)
        };
        let is_public = |source: &Source| source.visibility(cache) == Visibility::Public;
        let visibility = Visibility::private_if(
            !found.sources.as_ref().is_ok_and(|it| is_public(&it.old) && is_public(&it.new)),
        );
        visibility.view(Audited {
            commit: found.step.commit,
            subject: found.step.subject.clone(),
            pin: found.pin.clone(),
            path: found.path.to_owned(),
            from: found.from,
            to: found.to,
            from_tag: sources.and_then(|it| tag(&it.old, found.from)),
            to_tag: sources.and_then(|it| tag(&it.new, found.to)),
            is_repoint: found.sources.as_ref().is_ok_and(|it| it.old.url != it.new.url),
            judged: result.unwrap_or_else(|error| Judged {
                summary: format!("cannot tell: {error}"),
                error: Some(error),
                exit: Exit::CannotTell,
                ..Judged::default()
            }),
        })
    }
}

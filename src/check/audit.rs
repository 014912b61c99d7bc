//! Every pin move in a first-parent history, classified.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexMap;
use serde::Serialize;

use crate::base::{Error, Exit, Result, Visibility, disk, parallel};
use crate::config::FilePin;
use crate::files::IdFile;
use crate::git::{Cache, Entry, GITMODULES, Graph, Id, Objects, Repo, Stanza, Step, Url};
use crate::pins::{Direction, Move, Pins, Place, Project, Source};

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

#[derive(Serialize)]
pub struct Audited {
    pub commit: Id,
    pub subject: String,
    pub pin: String,
    pub from: Id,
    pub to: Id,
    pub rehomed: bool,
    pub direction: Option<Direction>,
    pub gained: usize,
    pub lost: usize,
    pub summary: String,
    pub error: Option<Error>,
    #[serde(skip)]
    pub exit: Exit,
}

/// A move that has been found in the history, and not yet classified.
struct Found<'a> {
    step: &'a Step,
    pin: String,
    ids: [Id; 2],
    sources: Result<[Source; 2]>,
}

impl Audit {
    pub fn run(project: &Project, range: &str) -> Result<Audit> {
        let (repo, cache) = (&project.repo, project.cache()?);
        let pins = project.pins(&repo.at(repo.head()?)?)?;
        let is_pin_file = |path: &str| {
            pins.pins
                .iter()
                .any(|pin| matches!(&pin.place, Place::File(file) if &*file.path == path))
        };
        let steps = repo.steps(range, |change| {
            change.path == GITMODULES
                || is_pin_file(&change.path)
                || change.new.and_then(Entry::gitlink).is_some()
        })?;
        let found = find_moves(repo, &pins, &steps)?;
        let moves = cache.mending(|| Ok(classify(cache, &found)))?;
        let mut totals = BTreeMap::new();
        moves
            .iter()
            .filter_map(|it| it.direction)
            .for_each(|direction| *totals.entry(direction).or_default() += 1);
        let cannot_tell = moves.iter().filter(|it| it.error.is_some()).count();
        let cut_short = repo.is_shallow()?
            && steps.first().map_or(Ok(false), |first| {
                repo.try_resolve(&format!("{}^", first.commit)).map(|it| it.is_none())
            })?;
        Ok(Audit { total: moves.len(), totals, cannot_tell, moves, cut_short })
    }

    pub fn exit(&self) -> Exit {
        Exit::worst(
            self.moves.iter().map(|it| it.exit).chain(self.cut_short.then_some(Exit::CannotTell)),
        )
    }
}

fn find_moves<'a>(repo: &Repo, pins: &Pins, steps: &'a [Step]) -> Result<Vec<Found<'a>>> {
    let text = |entry: Entry| disk::decode("a file in the history", repo.blob(entry.id)?);
    let stanzas = |entry: Option<Entry>| {
        entry.and_then(|it| repo.parse_gitmodules(&text(it).ok()?).ok()).unwrap_or_default()
    };
    let start = steps
        .first()
        .map(|first| repo.try_resolve(&format!("{}^", first.commit)))
        .transpose()?
        .flatten();
    let mut declared =
        stanzas(start.map(|commit| repo.at(commit)?.entry(GITMODULES)).transpose()?.flatten());
    let mut found = Vec::new();
    for step in steps {
        let edited = step.changes.iter().find(|change| change.path == GITMODULES);
        let before = edited.map(|change| std::mem::replace(&mut declared, stanzas(change.new)));
        for change in &step.changes {
            let (Some(old), Some(new)) = (change.old, change.new) else { continue };
            let mut known = pins.pins.iter().filter(|pin| **pin.place.path() == *change.path);
            if let (Some(from), Some(to)) = (old.gitlink(), new.gitlink()) {
                let source = |stanzas: &[Stanza]| source_at(repo, pins, stanzas, &change.path);
                let sources = source(&declared).map(|now| {
                    [before.as_deref().and_then(|it| source(it).ok()).unwrap_or(now.clone()), now]
                });
                found.push(Found {
                    step,
                    pin: known.next().map_or(change.path.clone(), |pin| pin.name.clone()),
                    ids: [from, to],
                    sources,
                });
                continue;
            }
            for pin in known {
                let Place::File(FilePin { path, key, .. }) = &pin.place else { continue };
                let id = |entry| {
                    IdFile { path, text: &text(entry).ok()?, key: key.as_deref() }.id().ok()?
                };
                if let Some((from, to)) = id(old).zip(id(new)).filter(|(from, to)| from != to) {
                    found.push(Found {
                        step,
                        pin: pin.name.clone(),
                        ids: [from, to],
                        sources: Ok([pin.source.clone(), pin.source.clone()]),
                    });
                }
            }
        }
    }
    Ok(found)
}

/// Where `path` came from at the time. Only today's policy can say that it is private.
fn source_at(repo: &Repo, pins: &Pins, stanzas: &[Stanza], path: &str) -> Result<Source> {
    let stanza = stanzas
        .iter()
        .find(|stanza| stanza.path.as_deref().map(|it| it.trim_end_matches('/')) == Some(path));
    let url = stanza.and_then(|stanza| stanza.url.as_deref());
    let url = url.ok_or_else(|| {
        Error::invalid(format!("{GITMODULES} gave no URL for {path} at this commit"))
    })?;
    let url = repo.absolute_url(&url.parse().map_err(Error::refused)?)?;
    let is_private = pins
        .pins
        .iter()
        .any(|pin| pin.is_private() && (&**pin.place.path() == path || pin.source.url == url));
    let follow = stanza
        .and_then(|stanza| stanza.branch.as_deref()?.parse().ok())
        .map(crate::config::Follow::Branch);
    Ok(Source { url, follow, visibility: Visibility::private_if(is_private) })
}

fn classify(cache: &Cache, found: &[Found<'_>]) -> Vec<Audited> {
    let mut wanted: IndexMap<&Url, (&Source, Vec<Id>)> = IndexMap::new();
    for (source, id) in found.iter().flat_map(|it| it.sources.iter().flatten().zip(it.ids)) {
        wanted.entry(&source.url).or_insert((source, Vec::new())).1.push(id);
    }
    let wanted: Vec<_> = wanted.into_values().collect();
    let fetched = parallel::map(&wanted, |(source, ids)| {
        let remote = source.remote(cache);
        if !remote.objects()?.missing(ids).is_empty() {
            source.tips(cache)?;
        }
        remote.fetch_commits(ids).map(drop)
    });
    let failures: HashMap<&Url, Error> = wanted
        .iter()
        .zip(fetched)
        .filter_map(|((source, _), it)| Some((&source.url, it.err()?)))
        .collect();

    // One graph per pin, over every home that it has had.
    let mut results: Vec<Option<Result<Move>>> = found.iter().map(|_| None).collect();
    let mut by_pin: IndexMap<&str, Vec<usize>> = IndexMap::new();
    found.iter().enumerate().for_each(|(index, it)| by_pin.entry(&it.pin).or_default().push(index));
    for indices in by_pin.into_values() {
        let mut seen = HashSet::new();
        let homes = indices.iter().flat_map(|&index| found[index].sources.iter().flatten());
        let remotes: Vec<_> =
            homes.filter(|it| seen.insert(&it.url)).map(|it| it.remote(cache)).collect();
        let objects =
            (!remotes.is_empty()).then(|| Objects::open(&remotes.iter().collect::<Vec<_>>()));
        let mut graph = objects.as_ref().map(|opened| opened.as_ref().map(Graph::new));
        for index in indices {
            results[index] = match (&found[index].sources, &mut graph) {
                (Err(error), _) | (_, &mut Some(Err(error))) => Some(Err(error.clone())),
                (Ok(sources), Some(Ok(graph))) => {
                    Some(classify_one(cache, graph, &found[index], sources, &failures))
                }
                (Ok(_), None) => None,
            };
        }
    }
    found
        .iter()
        .zip(results)
        .filter_map(|(found, result)| Some(Audited::new(found, result?)))
        .collect()
}

fn classify_one(
    cache: &Cache,
    graph: &mut Graph<'_>,
    found: &Found<'_>,
    sources: &[Source; 2],
    failures: &HashMap<&Url, Error>,
) -> Result<Move> {
    let ([old, new], [from, to]) =
        (sources.each_ref().map(|source| source.remote(cache)), found.ids);
    match sources.iter().zip(found.ids).find(|&(_, id)| !graph.objects().has(id)) {
        None => Move::within(graph, &found.pin, (&old, from), (&new, to)),
        Some((source, id)) => match failures.get(&source.url) {
            Some(error) => Err(error.clone()),
            None => Ok(Move {
                gone: Some(id),
                ..Move::plain(&found.pin, (&old, from), (&new, to), Direction::Gone)
            }),
        },
    }
}

impl Audited {
    fn new(found: &Found<'_>, result: Result<Move>) -> Audited {
        let step = result.as_ref().ok();
        Audited {
            commit: found.step.commit,
            subject: found.step.subject.clone(),
            pin: found.pin.clone(),
            from: found.ids[0],
            to: found.ids[1],
            rehomed: found.sources.as_ref().is_ok_and(|[old, new]| old.url != new.url),
            direction: step.map(|step| step.direction),
            gained: step.map_or(0, |step| step.gained.len()),
            lost: step.map_or(0, |step| step.lost.len()),
            summary: result
                .as_ref()
                .map_or_else(|error| format!("cannot tell: {error}"), Move::describe),
            // With a commit gone, nobody can say which way the move went.
            exit: match step {
                Some(step) if step.gone.is_none() => Exit::finding_if(!step.loses_nothing()),
                _ => Exit::CannotTell,
            },
            error: result.err(),
        }
    }
}

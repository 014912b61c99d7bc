//! *registry*: it records the pins, is what they give, has no gaps, and loses nothing unannounced.

use super::{Change, Finding, FindingBuilder, Landing};
use crate::base::{Error, Kind, Result};
use crate::config::{FILE_NAME, RegistryConfig};
use crate::git::Snapshot;
use crate::pins::Pins;
use crate::registry::{self, BuiltRegistry, Diff, Gaps, Registry, Reviewed};

/// A line of a commit message that announces the loss of one row or reviewed class.
pub const REMOVAL_TRAILER: &str = "Registry-Removes";

const REBUILD: &str = "onebit-pins registry build, then `git add` the file";

const ANNOUNCE: &str = "announce it: git commit --amend --trailer 'Registry-Removes: NAME'";

pub(super) fn judge(change: &Change<'_>) -> (Finding, Option<Diff>) {
    let mut finding = FindingBuilder::new("registry", "row");
    let mut diff = None;
    finding.attempt(|finding| {
        let pins = registry::with_implied(&change.policy, &change.head)?;
        match &pins.config.registry {
            Some(config) => judge_files(finding, change, &pins, config, &mut diff),
            None => left_stale(&change.landing()).map_or(Ok(()), Err),
        }
    });
    (finding.finish("no registry is configured"), diff)
}

/// What the rule would hold against a planned bump. `built` is its registry, if it rebuilt one.
pub fn objections(
    landing: &Landing<'_>,
    pins: &Pins,
    built: Option<&BuiltRegistry>,
) -> Result<Vec<Error>> {
    if pins.config.registry.is_none() {
        return Ok(Vec::from_iter(left_stale(landing)));
    }
    let Some(built) = built else { return Ok(Vec::new()) };
    let hint =
        format!("hold the pin until upstream mends that, or take it with --to and {ANNOUNCE}");
    let lost = newly_out_of_reach(landing, pins, built)?.into_iter();
    Ok(lost.map(|loss| Error::refused(format!("loses {}", loss.words)).hint(&hint)).collect())
}

/// A registry that some other generator made can't be rebuilt, but shows when it is stale.
fn left_stale(landing: &Landing<'_>) -> Option<Error> {
    let path = RegistryConfig::default().path;
    let file = Registry::parse(&path, &landing.landed.read(&path).ok()??).ok()?;
    let records = |commit: String| file.sources.values().any(|it| *it == commit);
    let (moved, _) = landing.arrivals().find(|(moved, to)| {
        moved.from.as_ref().is_some_and(|(_, from)| from != to && records(from.to_string()))
    })?;
    let fault = format!("{path} records the old commit of {}", moved.pin.name);
    Some(Error::refused(fault).hint(
        "say how to rebuild it in pins.toml, with [registry] or an `after` command; \
         `onebit-pins init --preset engine` writes the engine's",
    ))
}

/// A row or a reviewed class that a change gives up.
struct Loss {
    name: String,
    words: String,
}

impl Loss {
    fn of(what: &str, name: &str) -> Loss {
        Loss { name: name.to_owned(), words: format!("{what} {name}") }
    }
}

/// Such a row stays in the file, as the engine's own generator has it, but its model is lost.
fn newly_out_of_reach(
    landing: &Landing<'_>,
    pins: &Pins,
    built: &BuiltRegistry,
) -> Result<Vec<Loss>> {
    let rows = built.out_of_reach();
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let before = match registry::build(landing.cache, pins, landing.base, None) {
        // A base that gives no registry has no row to lose.
        Err(error) if matches!(error.kind, Kind::Invalid | Kind::Gone) => return Ok(Vec::new()),
        before => before?,
    };
    let loss = |(name, why): (&str, &str)| Loss {
        name: name.to_owned(),
        words: format!("the row {name}, which the converter can no longer reach ({why})"),
    };
    Ok(rows.into_iter().filter(|(name, _)| before.reaches(name)).map(loss).collect())
}

fn judge_files(
    finding: &mut FindingBuilder,
    change: &Change<'_>,
    pins: &Pins,
    config: &RegistryConfig,
    diff: &mut Option<Diff>,
) -> Result<()> {
    let Some(text) = change.head.read(&config.path)? else {
        finding.fail(format!("git has no {}", config.path), REBUILD);
        return Ok(());
    };
    let current = Registry::parse(&config.path, &text)?;
    let before =
        change.base.read(&config.path)?.and_then(|text| Registry::parse(&config.path, &text).ok());
    let between = Diff::between(&before.unwrap_or_default(), &current);
    finding.compared(current.architectures.len());

    let reviewed = |side: &Snapshot| {
        Reviewed::parse(&config.significant, side.read(&config.significant)?.as_deref())
    };
    finding.attempt(|finding| {
        let now = reviewed(&change.head)?;
        for name in now.gaps_in(&current).gaps {
            finding.fail(Gaps::describe(&name), Gaps::advice(&config.significant));
        }
        let then = reviewed(&change.base).unwrap_or_default();
        let classes = then.classes.keys().filter(|name| !now.classes.contains_key(*name));
        let rows = between.lost().into_iter().map(|name| Loss::of("the row", name));
        judge_losses(
            finding,
            change,
            rows.chain(classes.map(|name| Loss::of("the reviewed class", name))).collect(),
        )
    });
    *diff = change.touches(&config.path).then_some(between);

    if config.pinned().next().is_some() {
        let resolve = |pin: &str| pins.pin(pin)?.require_pinned(change.cache, &change.head);
        let stale: Vec<_> = registry::recorded_pins(&pins.config, &change.head, &current, resolve)?
            .into_iter()
            .filter(|it| !it.matches)
            .collect();
        for recorded in &stale {
            finding.fail(recorded.describe(), REBUILD);
        }
        if !stale.is_empty() {
            return Ok(());
        }
    }
    if change.touches(&config.path)
        || change.touches(FILE_NAME)
        || config.pinned().any(|(_, pin)| change.moves(pin))
    {
        registry::ensure_sources_exist(change.cache, pins, &change.head)?;
        let built = registry::build(change.cache, pins, &change.head, Some(&current.about))?;
        judge_losses(finding, change, newly_out_of_reach(&change.landing(), pins, &built)?)?;
        let built = built.registry;
        if !built.is_saved_as(&text)? {
            finding.fail(
                format!(
                    "{} is not what the pinned sources give: {}",
                    config.path,
                    Diff::between(&current, &built).shortfall()
                ),
                REBUILD,
            );
        }
    } else {
        finding.waive("not rebuilt, since neither the file nor its pins changed".to_owned());
    }
    Ok(())
}

fn judge_losses(finding: &mut FindingBuilder, change: &Change<'_>, lost: Vec<Loss>) -> Result<()> {
    if lost.is_empty() {
        return Ok(());
    }
    let announced =
        change.head.repo().trailers(change.base_commit, &change.heads, REMOVAL_TRAILER)?;
    for Loss { name, words } in lost {
        match announced.contains(&name) {
            true => finding.note(format!("loses {words}, as a commit message announces")),
            false => finding.fail(format!("loses {words}"), format!("restore it, or {ANNOUNCE}")),
        }
    }
    Ok(())
}

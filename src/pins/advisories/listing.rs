//! `advisories`: what affects each pin now, and which bump fixes it.

use std::path::PathBuf;

use serde::Serialize;

use super::database::Database;
use super::exposure::Exposure;
use super::lineage::Stop;
use super::range::State;
use crate::base::text::shell_word;
use crate::base::{Error, Exit, Result, Text, parallel};
use crate::git::{Cache, Id, Snapshot};
use crate::pins::{Pair, Pin, Pins, Project};

/// The advisories of all pins.
#[derive(Default, Serialize)]
pub struct Listing {
    pub advisories: Vec<Listed>,
    /// Those that would be listed, but for `ignore`.
    pub ignored: Vec<Listed>,
    /// The pins that were looked up.
    pub checked: Vec<String>,
    /// The pins that the policy leaves out, or excuses for lack of access.
    pub unchecked: Vec<String>,
    /// What couldn't be told.
    pub errors: Vec<Error>,
}

/// One advisory of one pin. Of a private pin, only its name is shown.
#[derive(Serialize)]
pub struct Listed {
    pub pin: String,
    pub id: Text,
    pub aliases: Vec<Text>,
    pub summary: Text,
    /// The nearest followed commit that is free of it.
    pub fixed_by: Option<Text>,
    pub fixed_by_tag: Option<Text>,
    /// The command that takes that commit.
    pub command: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<Text>,
}

impl Listing {
    /// `folder` takes the place of the policy's source.
    pub fn read(project: &Project, folder: Option<PathBuf>) -> Result<Listing> {
        let snapshot = project.repo.index()?;
        let cache = project.cache()?;
        let pins = project.pins(&snapshot)?;
        let config = pins.config.advisories.clone().unwrap_or_default();
        // Like the policy, its records are taken as the user has them now, committed or not.
        let configured = config.folder().map(|it| project.repo.root().join(it));
        let mut database = Database::new(config, &snapshot, pins.private_urls());
        if let Some(folder) = folder.or(configured.filter(|it| it.exists())) {
            database = database.reading(folder);
        }
        database.folder()?;
        let parts = cache.retry_if_damaged(|| {
            Ok(parallel::map(&pins.pins, |pin| of_pin(&database, project, &pins, pin, &snapshot)))
        })?;
        let mut listing = Listing::default();
        listing.errors.extend(database.fault().cloned());
        for (pin, part) in pins.pins.iter().zip(parts) {
            match part {
                Ok(part) => listing.append(part),
                Err(error) if pin.excuses(&error) => listing.unchecked.push(pin.name.clone()),
                Err(error) => listing.errors.push(error.about(&pin.name)),
            }
        }
        for problem in &pins.problems {
            // A section without a gitlink pins nothing.
            if !problem.is_leftover || snapshot.gitlink(&problem.path)?.is_some() {
                listing.errors.push(problem.error.clone().about(&problem.name));
            }
        }
        if listing.checked.is_empty() && listing.errors.is_empty() {
            let hint = "`onebit-pins status` lists the pins, and what looks like one";
            listing.errors.push(Error::invalid("no pin was looked up").hint(hint));
        }
        Ok(listing)
    }

    fn append(&mut self, part: Listing) {
        self.advisories.extend(part.advisories);
        self.ignored.extend(part.ignored);
        self.checked.extend(part.checked);
        self.unchecked.extend(part.unchecked);
        self.errors.extend(part.errors);
    }

    pub fn exit(&self) -> Exit {
        let doubt = if self.errors.is_empty() { Exit::Fine } else { Exit::CannotTell };
        doubt.max(Exit::finding_if(!self.advisories.is_empty()))
    }
}

fn of_pin(
    database: &Database,
    project: &Project,
    pins: &Pins,
    pin: &Pin,
    snapshot: &Snapshot,
) -> Result<Listing> {
    let mut listing = Listing::default();
    if database.skips(&pin.name) {
        listing.unchecked.push(pin.name.clone());
        return Ok(listing);
    }
    let cache = project.cache()?;
    let Some(commit) = pin.fetch_pinned(cache, snapshot)? else { return Ok(listing) };
    let mut exposure = Exposure::fetch(database, cache, pin, &[commit], &[])?;
    let states = exposure.states_at(commit)?;
    let fixes = exposure.fetch_fixes(cache, commit)?;
    let text = |words: String| exposure.text(words);
    let judged = exposure.advisories.iter().zip(states).zip(fixes);
    for (at, ((advisory, state), fix)) in judged.enumerate() {
        let is_fixed_at = |id| exposure.states_at(id).is_ok_and(|it| it[at] == State::Clear);
        let command = match (&fix, pins.pair_of(pin)) {
            (None, _) => None,
            (Some(stop), None) => Some(command_for(pin, stop)),
            // The advisory stands without its command.
            (Some(_), Some(pair)) => {
                pair_command(cache, pair, pin, commit, is_fixed_at).ok().flatten()
            }
        };
        let listed = Listed {
            pin: pin.name.clone(),
            id: advisory.id.clone(),
            aliases: advisory.aliases.clone(),
            summary: advisory.summary.clone(),
            fixed_by: fix.as_ref().map(|stop| text(stop.commit.to_string())),
            command: command.map(|command| text([project.before_bump(), &command].concat())),
            fixed_by_tag: fix.and_then(|stop| stop.tag).map(text),
            why: advisory.ignored.clone().map(text),
        };
        match state {
            State::Clear => {}
            _ if advisory.ignored.is_some() => listing.ignored.push(listed),
            State::Unknown(why) => {
                listing.errors.push(exposure.doubt(advisory, &why).about(&pin.name));
            }
            State::Reported | State::Affected => listing.advisories.push(listed),
        }
    }
    listing.checked.push(pin.name.clone());
    Ok(listing)
}

/// Takes the oldest tested pair after `current` that has the fix.
fn pair_command(
    cache: &Cache,
    pair: &Pair,
    pin: &Pin,
    current: Id,
    is_fixed_at: impl Fn(Id) -> bool,
) -> Result<Option<String>> {
    let mut oldest = None;
    for tested in pair.fetch_history(cache)? {
        let named = tested.pins[&pin.name];
        if pin.contains(cache, current, named)? {
            break;
        }
        if is_fixed_at(named) {
            oldest = Some(tested.commit);
        }
    }
    let name = shell_word(&pair.name);
    Ok(oldest.map(|commit| format!("onebit-pins bump {name} --to {}", commit.short())))
}

fn command_for(pin: &Pin, fix: &Stop) -> String {
    let name = shell_word(&pin.name);
    let rev = shell_word(&fix.tag.clone().unwrap_or_else(|| fix.commit.short()));
    let verb = if pin.rules.fork.is_some() { "fork sync" } else { "bump" };
    format!("onebit-pins {verb} {name} --to {rev}")
}

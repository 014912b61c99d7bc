//! Release notes: what has changed between two revisions, as Markdown and as JSON.

mod hardware;
mod inventory;
mod markdown;
mod own_commits;
mod previous;
mod private_names;

use serde::Serialize;

use self::hardware::Device;
use self::inventory::{Held, PinRow};
use self::own_commits::OwnCommit;
pub use self::previous::EarlierTags;
pub use self::private_names::PrivateNames;
use crate::base::{Error, Exit, Kind, Result, escape};
use crate::check::changes::{Changes, Revisions};
use crate::gate::Receipt;
use crate::git::Id;
use crate::pins::Project;

pub const FILE_NAME: &str = "RELEASE-NOTES.md";
/// How many commits a release's JSON lists, of each pin and of the project itself.
const JSON_COMMITS: usize = 80;

/// The notes of a release. Its fields are the JSON document.
#[derive(Serialize)]
pub struct Notes {
    /// The tag of the release.
    pub tag: Option<String>,
    commit: Id,
    /// The tag of the release before it, if that is where the notes start.
    pub previous_release: Option<String>,
    #[serde(flatten)]
    changes: Changes,
    /// The project's first-parent commits that are no bumps, newest first.
    own_commits: Vec<OwnCommit>,
    more_own_commits: usize,
    held: Vec<Held>,
    hardware: Vec<Device>,
    all_pins: Vec<PinRow>,
    /// What couldn't be found out, apart from the moves of pins.
    errors: Vec<Error>,
}

/// Which notes to write.
pub struct NotesRequest<'a> {
    /// The default is the previous release.
    pub from: Option<Id>,
    pub to: Id,
    /// The tag that `to` is released as.
    pub tag: Option<&'a str>,
    pub earlier: EarlierTags<'a>,
    /// The gate's run. The default is whichever trusted receipt covers `to`.
    pub receipt: Option<&'a Receipt>,
    pub audience: Audience,
}

/// Who reads the notes.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    /// Those who can read the repository. A private pin has its name and its counts.
    Developers,
    /// Anyone who has the release. Private pins are left out, and long lists are cut.
    Users,
}

impl Notes {
    pub fn gather(project: &Project, request: &NotesRequest<'_>) -> Result<Notes> {
        let cache = project.cache()?;
        let is_for_users = request.audience == Audience::Users;
        let previous = match request.from {
            Some(_) => None,
            None => previous::find(project, request.to, request.tag, &request.earlier)?,
        };
        let from = request.from.or(previous.as_ref().map(|it| it.id));
        let revisions = Revisions::read(project, from, request.to)?;
        let changes =
            Changes::between(cache, &revisions, |pin| !(is_for_users && pin.is_private()))?;
        let all_pins = inventory::rows(cache, &revisions.new);
        let steps = own_commits::steps(&project.repo, from, request.to)?;
        // Only now has each pin been fetched, which may show that it is private.
        let private = PrivateNames::find(project, &revisions, &steps)?;
        let own_commits = own_commits::list(project, &revisions, &steps, &private);
        let hardware = hardware::passed_on(project, &revisions.new, request.receipt, &private);
        let errors = [own_commits.as_ref().err(), hardware.as_ref().err()];
        let mut notes = Notes {
            tag: request.tag.map(str::to_owned),
            commit: request.to,
            previous_release: previous.map(|it| it.name),
            changes,
            errors: errors.into_iter().flatten().cloned().collect(),
            own_commits: own_commits.unwrap_or_default(),
            more_own_commits: 0,
            held: inventory::held(&revisions.new.pins, &private),
            hardware: hardware.unwrap_or_default(),
            all_pins,
        };
        if is_for_users {
            notes.narrow_for_users(&revisions, &private);
        }
        Ok(notes)
    }

    fn narrow_for_users(&mut self, revisions: &Revisions, private: &PrivateNames) {
        // A pin that can't be read must not vanish from a release's notes as if it were private.
        let problems = revisions.new.pins.problems.iter().filter(|it| !it.is_leftover);
        self.errors.extend(problems.map(|it| it.error.clone()));
        self.errors.extend(self.all_pins.iter().filter_map(|row| row.error.clone()));
        let is_repointed = |name: &str| {
            let old = revisions.old.as_ref().and_then(|old| old.pins.pin(name).ok());
            let ends = old.zip(revisions.new.pins.pin(name).ok());
            ends.is_some_and(|(old, new)| !old.is_from(&new.source.url))
        };
        for pin in &mut self.changes.pins {
            // No later run could read that move, and the table has an error if the new commit is gone.
            if pin.direction.is_none() && pin.error.take_if(|it| it.kind == Kind::Gone).is_some() {
                "moved; its history was rewritten".clone_into(&mut pin.summary);
            }
            // The repository that a pin has left may never answer again.
            if pin.direction.is_none() && is_repointed(&pin.name) && pin.error.take().is_some() {
                "moved to another repository".clone_into(&mut pin.summary);
            }
        }
        self.errors.extend(self.changes.pins.iter().filter_map(|pin| pin.named_error()));
        self.changes.pins.retain(|pin| !private.has_pin(&pin.name) && !pin.private);
        self.all_pins.retain(|row| !private.has_pin(&row.name) && !row.private);
        for pin in &mut self.changes.pins {
            pin.error = None;
            pin.cut_to(JSON_COMMITS);
        }
        self.more_own_commits = self.own_commits.len().saturating_sub(JSON_COMMITS);
        self.own_commits.truncate(JSON_COMMITS);
    }

    /// It is an error that any part of them couldn't be found out.
    pub fn ensure_complete(&self) -> Result<()> {
        self.errors().into_iter().next().map_or(Ok(()), |it| Err(it.about("the release notes")))
    }

    /// It fits the body of a release, on any forge.
    pub fn markdown(&self) -> String {
        markdown::render(self)
    }

    /// The text of `changes.json`.
    pub fn json(&self) -> Result<String> {
        let text = serde_json::to_string_pretty(self)
            .map_err(|cause| Error::system(format!("cannot write the notes as JSON: {cause}")))?;
        Ok(escape::json(&text) + "\n")
    }

    /// Why the notes are incomplete.
    pub fn errors(&self) -> Vec<Error> {
        let of_pins = self.changes.pins.iter().filter_map(|pin| pin.named_error());
        of_pins.chain(self.errors.iter().cloned()).collect()
    }

    pub fn exit(&self) -> Exit {
        if self.errors().is_empty() { Exit::Fine } else { Exit::CannotTell }
    }
}

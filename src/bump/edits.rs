//! The edits that move a pin: its gitlink or file, and all that must move with it.

use indexmap::IndexMap;

use super::{Draft, Planner};
use crate::base::{Error, Result};
use crate::config::{CompanionValue, Owner, Place, Tags};
use crate::files::{Document, headers};
use crate::git::{Content, Edit, GITMODULES, Id, RepoPath, Snapshot, Tag};
use crate::pins::{Location, Pin, Pins, Purpose};
use crate::registry::{self, BuiltRegistry, Diff, Gaps, Registry, Reviewed};

/// A list of edits, at most one to a path, and the snapshot that they lead to.
pub struct Edits {
    pub after: Snapshot,
    pub list: Vec<Edit>,
}

impl Edits {
    pub fn of(before: &Snapshot) -> Edits {
        Edits { after: before.clone(), list: Vec::new() }
    }

    /// One that changes nothing is left out.
    pub(super) fn add(&mut self, edit: Edit) -> Result<()> {
        if self.after.entry(&edit.path)? != self.after.entry_after(&edit)? {
            self.after.apply(&edit)?;
            self.list.retain(|earlier| earlier.path != edit.path);
            self.list.push(edit);
        }
        Ok(())
    }

    pub(super) fn write(&mut self, path: RepoPath, text: String) -> Result<()> {
        self.add(Edit { path, content: Content::Text(text) })
    }
}

impl Planner<'_> {
    /// The content of a bisection's trial, before its `after` commands. Every pin is written anew,
    /// also at the index's own commit, so that a bump by hand is tested as the other trials are.
    pub fn content_with(
        &self,
        commits: &IndexMap<String, Id>,
        purpose: Purpose,
    ) -> Result<Snapshot> {
        let mut draft = Draft::default();
        let mut edits = Edits::of(&self.snapshot);
        for (name, &commit) in commits {
            self.move_pin(&mut draft, &mut edits, self.pins.pin(name)?, commit, purpose)?;
        }
        let pins = registry::with_implied(self.pins, &edits.after)?;
        if registry_depends_on(&pins, |pin| commits.contains_key(pin)) {
            self.rebuild_registry(&pins, &mut draft, &mut edits)?;
        }
        Ok(edits.after)
    }

    /// What the `after` commands of these pins write in a trial's `content`.
    pub fn edits_of_after(
        &self,
        content: &Snapshot,
        commits: &IndexMap<String, Id>,
    ) -> Result<Vec<Edit>> {
        let moved: Vec<&str> = commits.keys().map(String::as_str).collect();
        let mut edits = Edits::of(content);
        self.run_after(&mut Draft::default(), &mut edits, &moved)?;
        Ok(edits.list)
    }

    /// Whether a trial would write `commit` in another way if it had no tag.
    pub fn writes_tag_of(&self, pin: &Pin, commit: Id) -> Result<bool> {
        let written = |purpose| -> Result<Vec<Edit>> {
            let mut edits = Edits::of(&self.snapshot);
            self.move_pin(&mut Draft::default(), &mut edits, pin, commit, purpose)?;
            Ok(edits.list)
        };
        // An archive that can't be had without the tag is such a difference too.
        Ok(Some(written(Purpose::Trial)?) != written(Purpose::UntaggedTrial).ok())
    }

    /// The pin itself, and its companion files.
    pub(super) fn move_pin(
        &self,
        draft: &mut Draft,
        edits: &mut Edits,
        pin: &Pin,
        to: Id,
        purpose: Purpose,
    ) -> Result<()> {
        edits.add(pin.edit(&self.cache, &edits.after, to, purpose)?)?;
        for companion in self.pins.config.companions.iter().filter(|it| it.pin == pin.name) {
            let path = &companion.path;
            let place = companion.place();
            let document = Document::new(path, edits.after.read(path)?.unwrap_or_default());
            let value = match companion.value.unwrap_or_default() {
                CompanionValue::Commit => Some(to.to_string()),
                of_tag => pin.tag_for(&self.cache, to, purpose)?.map(|tag| of_tag.of(&tag)),
            };
            match (companion.written_by, value) {
                (Owner::Bump, Some(value)) => {
                    let remarks = document
                        .find(&place)?
                        .map(|it| pin.remarks_at(&self.cache, &it, to, purpose));
                    let remarks = remarks.transpose()?.unwrap_or_default();
                    let text = document.with_value(&place, &value, remarks)?.text;
                    // Such a file may be new.
                    let rules = self.pins.config.headers.as_ref().filter(|_| place.is_line());
                    edits.write(path.clone(), headers::ensure(rules, path, &text))?;
                }
                (Owner::Bump, None) if purpose == Purpose::Bump => {
                    let fault =
                        format!("{path} must name a tag, and {} {} has none", pin.name, to.short());
                    return Err(Error::refused(fault).hint("follow tags, or name one with --to"));
                }
                (_, value)
                    if value.is_none()
                        || document.find(&place).ok().flatten().map(|it| it.value) != value =>
                {
                    let warning = format!(
                        "{path} doesn't name the new {} commit yet, which `check` requires",
                        pin.name
                    );
                    if !draft.warnings.contains(&warning) {
                        draft.warnings.push(warning);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// A variable that two declarations share, or an `after` command, can move a pin that wasn't meant to.
    pub(super) fn ensure_only_moved(&self, draft: &Draft, edits: &Edits) -> Result<()> {
        let is_edited = |pin: &&Pin| edits.list.iter().any(|it| it.path == *pin.location.path());
        for pin in self.pins.pins.iter().filter(|pin| pin.section.is_none()).filter(is_edited) {
            let is_right = match draft.moves.iter().find(|step| step.pin == pin.name) {
                Some(step) => {
                    pin.fetch_pinned(&self.cache, &edits.after).ok() == Some(Some(step.to))
                }
                None => {
                    pin.location.revision_in(&self.snapshot).ok()
                        == pin.location.revision_in(&edits.after).ok()
                }
            };
            if !is_right {
                let path = pin.location.path();
                let name = &pin.name;
                return Err(Error::refused(format!(
                    "the edit of {path} would also change the pin {name}"
                ))
                .hint("if pins share a variable, put them in a group; an `after` command must leave pins alone"));
            }
        }
        Ok(())
    }

    /// A download that is no pin would get a new address from a shared variable, and keep its old hash.
    pub(super) fn ensure_no_other_download_moves(&self, pin: &Pin, after: &Snapshot) -> Result<()> {
        let path = pin.location.path();
        let (Some(Place::Cmake(_)), Some((old, _))) =
            (pin.location.place(), pin.location.written_in(&self.snapshot)?)
        else {
            return Ok(());
        };
        let Some(new) = Document::read(after, path)? else { return Ok(()) };
        for (name, position) in old.downloads_changed_in(&new) {
            let location = Location::File(path.clone(), Place::Cmake(name.to_ascii_lowercase()));
            if !self.pins.pins.iter().any(|pin| pin.location == location) {
                let fault = format!(
                    "{position}: {name} shares a variable with {}, and would change too",
                    pin.name
                );
                return Err(Error::refused(fault).hint("give it a variable of its own, or list it in pins.toml and put the two in a group"));
            }
        }
        Ok(())
    }

    /// Where `branch` in `.gitmodules` names a tag, it goes on naming the pin's.
    pub(super) fn move_declared_tag(&self, edits: &mut Edits, pin: &Pin, to: Id) -> Result<()> {
        let Some(declared) = pin.section.as_ref().and_then(|it| it.branch.as_deref()) else {
            return Ok(());
        };
        let Ok(Some(followed)) = pin.source.tags(&self.cache) else { return Ok(()) };
        let listed = pin.remote(&self.cache).tags()?;
        let name = declared.trim_start_matches("refs/tags/");
        let Some(family) = Tags::like(name).filter(|_| listed.iter().any(|tag| tag.name == name))
        else {
            return Ok(());
        };
        // `--to` may name a pre-release, which is not among the followed tags.
        let is_it = |tag: &&Tag| {
            tag.id == to && (family.pattern.matches(&tag.name) || followed.contains(tag))
        };
        let Some(tag) = followed.iter().chain(listed.iter()).find(is_it) else { return Ok(()) };
        let branch = declared.replace(name, &tag.name).parse().map_err(Error::invalid)?;
        let text = edits.after.gitmodules_with(pin.location.path(), None, Some(&branch))?;
        edits.write(RepoPath::known(GITMODULES), text)
    }

    /// `pins` has the registry's table, even where that is only implied.
    pub(super) fn rebuild_registry(
        &self,
        pins: &Pins,
        draft: &mut Draft,
        edits: &mut Edits,
    ) -> Result<BuiltRegistry> {
        let config = registry::configured(&pins.config)?;
        let after = &edits.after;
        let existing = after.read(&config.path)?;
        let about = existing.as_deref().map(|text| Registry::about_in(&config.path, text));
        let built =
            registry::build(&self.cache, pins, after, about.transpose()?.flatten().as_deref())?;
        let before = existing.and_then(|text| Registry::parse(&config.path, &text).ok());
        let diff = Diff::between(&before.unwrap_or_default(), &built.registry);
        let is_new = |name: &str| diff.added.contains_key(name) || diff.changed.contains_key(name);
        draft.warnings.extend(built.warnings(is_new).into_iter().map(|warning| warning.message));
        draft.registry = Some(diff);
        let reviewed =
            Reviewed::parse(&config.significant, after.read(&config.significant)?.as_deref())?;
        let gaps = reviewed.gaps_in(&built.registry).gaps;
        draft.warnings.extend(gaps.iter().map(|name| Gaps::describe(name)));
        edits.write(config.path.clone(), built.registry.to_text()?)?;
        Ok(built)
    }
}

/// Whether the registry is made from a pin that `moves` accepts.
pub(super) fn registry_depends_on(pins: &Pins, moves: impl Fn(&str) -> bool) -> bool {
    pins.config.registry.iter().any(|config| config.pinned().any(|(_, pin)| moves(pin)))
}

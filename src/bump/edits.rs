//! The edits that move a pin: its gitlink or file, and all that must move with it.

use indexmap::IndexMap;

use super::{Draft, Planner};
use crate::base::{Error, Result};
use crate::config::{CompanionValue, Owner, Tags};
use crate::files::{Document, Facts, headers};
use crate::git::{Content, Edit, GITMODULES, Id, RepoPath, Snapshot, Tag};
use crate::pins::{Destination, Pin, Pins, Purpose};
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
        let destinations = commits.iter().map(|(name, &commit)| {
            Ok(Destination { pin: self.pins.pin(name)?, commit, name: None })
        });
        self.move_pins(
            &mut draft,
            &mut edits,
            &destinations.collect::<Result<Vec<_>>>()?,
            purpose,
        )?;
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
            let destination = Destination { pin, commit, name: None };
            self.move_pins(&mut Draft::default(), &mut edits, &[destination], purpose)?;
            Ok(edits.list)
        };
        // An archive that can't be had without the tag is such a difference too.
        Ok(Some(written(Purpose::Trial)?) != written(Purpose::UntaggedTrial).ok())
    }

    /// The pins with all their mentions, and their companion files.
    pub(super) fn move_pins(
        &self,
        draft: &mut Draft,
        edits: &mut Edits,
        destinations: &[Destination<'_>],
        purpose: Purpose,
    ) -> Result<()> {
        let rewritten = self.pins.rewrite(&self.cache, &edits.after, destinations, purpose)?;
        draft.notes.extend(rewritten.doubts);
        rewritten.edits.into_iter().try_for_each(|edit| edits.add(edit))?;
        destinations.iter().try_for_each(|it| self.move_companions(draft, edits, it, purpose))
    }

    fn move_companions(
        &self,
        draft: &mut Draft,
        edits: &mut Edits,
        destination: &Destination<'_>,
        purpose: Purpose,
    ) -> Result<()> {
        let Destination { pin, commit: to, .. } = *destination;
        let tag = || destination.tag(&self.cache, &self.snapshot, purpose);
        for companion in self.pins.companions().iter().filter(|it| it.pin == pin.name) {
            let path = &companion.path;
            let place = companion.place();
            let document = Document::new(path, edits.after.read(path)?.unwrap_or_default());
            let value = match companion.value.unwrap_or_default() {
                CompanionValue::Commit => Some(to.to_string()),
                of_tag => tag()?.map(|tag| of_tag.of(&tag)),
            };
            match (companion.written_by, value) {
                (Owner::Bump, Some(value)) => {
                    let comments = document.find(&place)?.map(|it| it.comments).unwrap_or_default();
                    let mut facts = Facts { commit: to, tags: Vec::new(), branch: None };
                    if !comments.is_empty() {
                        facts.tags.extend(tag()?);
                    }
                    let remarks = pin.comment_replacements(&self.cache, &comments, &facts)?;
                    let text = document.with_value(&place, &value, remarks)?;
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
        let is_edited = |pin: &&Pin| edits.list.iter().any(|it| pin.is_kept_in(&it.path));
        for pin in self.pins.pins.iter().filter(|pin| !pin.location.is_gitlink()).filter(is_edited)
        {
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
                .hint("if pins share a variable, put them in a group, or if they are one dependency, keep only one of their tables; an `after` command must leave pins alone"));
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

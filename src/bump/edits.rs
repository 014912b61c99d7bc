//! The edits that move a pin: its gitlink or file, and all that must move with it.

use super::{Draft, Planner};
use crate::base::{Error, Result};
use crate::config::{Owner, Tags};
use crate::files::{IdFile, headers};
use crate::git::{Content, Edit, GITMODULES, Id, RepoPath, Snapshot, Tag};
use crate::pins::Pin;
use crate::registry::{self, Diff, Gaps, Registry, Reviewed};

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
    fn add(&mut self, edit: Edit) -> Result<()> {
        if self.after.entry(&edit.path)? != Some(self.after.entry_after(&edit)?) {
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
    /// The pin itself, and its companion files.
    pub fn move_pin(&self, draft: &mut Draft, edits: &mut Edits, pin: &Pin, to: Id) -> Result<()> {
        edits.add(pin.edit(&edits.after, to)?)?;
        for companion in self.pins.config.companions.iter().filter(|it| it.pin == pin.name) {
            let (path, text) =
                (&companion.path, edits.after.read(&companion.path)?.unwrap_or_default());
            let file = IdFile { path, text: &text, key: companion.key.as_deref() };
            if companion.written_by == Owner::Bump {
                let text = file.with_value(&to.to_string())?;
                edits.write(
                    path.clone(),
                    headers::ensure(self.pins.config.headers.as_ref(), path, &text),
                )?;
            } else if file.id().ok().flatten() != Some(to) {
                draft.warnings.push(format!(
                    "{path} doesn't name the new {} commit yet, which `check` requires",
                    pin.name
                ));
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
        let (listed, name) =
            (pin.remote(&self.cache).tags()?, declared.trim_start_matches("refs/tags/"));
        let Some(family) = Tags::like(name).filter(|_| listed.iter().any(|tag| tag.name == name))
        else {
            return Ok(());
        };
        // `--to` may name a pre-release, which is not among the followed tags.
        let is_it = |tag: &&Tag| tag.id == to && family.pattern.matches(&tag.name);
        let Some(tag) = followed.iter().chain(listed.iter()).find(is_it) else { return Ok(()) };
        let branch = declared.replace(name, &tag.name).parse().map_err(Error::invalid)?;
        let text = edits.after.gitmodules_with(pin.location.path(), None, Some(&branch))?;
        edits.write(RepoPath::known(GITMODULES), text)
    }

    /// Whether the registry is made from a pin that `moves` accepts.
    pub fn registry_depends_on(&self, moves: impl Fn(&str) -> bool) -> bool {
        self.pins.config.registry.iter().any(|config| config.pinned().any(|(_, pin)| moves(pin)))
    }

    pub fn rebuild_registry(&self, draft: &mut Draft, edits: &mut Edits) -> Result<()> {
        let (config, after) = (registry::configured(&self.pins.config)?, &edits.after);
        let existing = after.read(&config.path)?;
        let about = existing.as_deref().map(|text| Registry::about_in(&config.path, text));
        let built = registry::build(
            &self.cache,
            self.pins,
            after,
            about.transpose()?.flatten().as_deref(),
        )?;
        let before = existing.and_then(|text| Registry::parse(&config.path, &text).ok());
        let diff = Diff::between(&before.unwrap_or_default(), &built.registry);
        let is_new = |name: &str| diff.added.contains_key(name) || diff.changed.contains_key(name);
        draft.warnings.extend(built.warnings(is_new).into_iter().map(|warning| warning.message));
        draft.registry = Some(diff);
        let reviewed =
            Reviewed::parse(&config.significant, after.read(&config.significant)?.as_deref())?;
        let gaps = reviewed.gaps_in(&built.registry).gaps;
        draft.warnings.extend(gaps.iter().map(|name| Gaps::describe(name)));
        edits.write(config.path.clone(), built.registry.to_text()?)
    }
}

//! Says now what `check` would say of a bump later.

use super::{Draft, Planner};
use crate::base::{Exit, Result};
use crate::config::RegistryConfig;
use crate::files::version_in;
use crate::git::Snapshot;
use crate::pins::nested::unfetchable;
use crate::pins::{Move, Pin};

impl Planner<'_> {
    pub(super) fn warnings_for(&self, draft: &Draft) -> Result<Vec<String>> {
        let mut warnings = Vec::from_iter(self.stale_registry(draft));
        for step in &draft.moves {
            let pin = self.pins.pin(&step.pin)?;
            warnings.extend(self.off_branch(draft, pin, step));
            warnings.extend(from_another_repository(pin));
            let nested =
                unfetchable(&self.cache, self.snapshot.repo(), &pin.remote(&self.cache), step.to);
            let gone = nested.into_iter().flatten().filter(|error| error.exit() == Exit::Finding);
            warnings
                .extend(gone.map(|error| format!("{}: {error}, which `check` refuses", pin.name)));
            warnings.extend(self.apart_from_pair(draft, pin, step));
        }
        Ok(warnings)
    }

    /// What a pin's own file still says that the move has made untrue.
    pub(super) fn left_behind(&self, draft: &Draft, after: &Snapshot) -> Vec<String> {
        let mut warnings = Vec::new();
        for step in &draft.moves {
            let Ok(pin) = self.pins.pin(&step.pin) else { continue };
            let Ok(Some((document, written))) = pin.location.written_in(after) else { continue };
            if written.commit().is_some()
                && !written.full_clone_replacements().is_empty()
                && pin.tag_on(&self.cache, step.to).is_ok_and(|tag| tag.is_none())
            {
                let position = document.position(written.offset);
                warnings.push(format!(
                    "{position}: with GIT_SHALLOW, CMake may not find a commit that has no tag"
                ));
            }
            let left =
                pin.tag_on(&self.cache, step.from).ok().flatten().filter(|_| !pin.is_private());
            if let Some(tag) = left.filter(|tag| tag.name != written.value) {
                let version = Some(version_in(&tag.name)).filter(|it| it.contains('.'));
                let offset = written.mention_of(&document.text, version.unwrap_or(&tag.name));
                warnings.extend(offset.map(|at| {
                    format!("{} still names the old version, {}", document.position(at), tag.name)
                }));
            }
            warnings.extend(pin.unasked_repositories(&written));
            let is_new = |digest: &str| {
                step.files.iter().flat_map(|it| &it.to).any(|it| it.sha256 == digest)
            };
            for file in &step.files {
                let old = file.from.as_ref().filter(|old| !is_new(&old.sha256));
                warnings.extend(old.and_then(|old| document.text.find(&old.sha256)).map(
                    |offset| {
                        format!(
                            "{} still has the old digest of {}",
                            document.position(offset),
                            file.path
                        )
                    },
                ));
            }
        }
        warnings
    }

    fn stale_registry(&self, draft: &Draft) -> Option<String> {
        let path = self.pins.config.registry.is_none().then(|| RegistryConfig::default().path)?;
        let text = self.snapshot.read(&path).ok()??;
        let step = draft.moves.iter().find(|step| text.contains(&step.from.to_string()))?;
        Some(format!(
            "{path} records the old {} commit, and no [registry] in pins.toml says how to \
             rebuild it; `onebit-pins init --preset engine` writes the engine's",
            step.pin
        ))
    }

    fn off_branch(&self, draft: &Draft, pin: &Pin, step: &Move) -> Option<String> {
        let is_fine = pin.rules.off_branch.iter().any(|exception| exception.commit == step.to)
            || draft.syncs.iter().any(|prepared| prepared.sync.to == step.to)
            || pin.fetch_is_published(&self.cache, step.to).unwrap_or(true);
        (!is_fine).then(|| {
            let (commit, followed) = (step.to.short(), pin.source.followed_at(&self.cache));
            format!("{} {commit} is not on {followed}, which `check` requires", pin.name)
        })
    }

    fn apart_from_pair(&self, draft: &Draft, pin: &Pin, step: &Move) -> Option<String> {
        let is_tested =
            draft.pair.as_ref().is_some_and(|it| it.pins.get(&pin.name) == Some(&step.to));
        let pair = self.pins.pair_of(pin).filter(|_| !is_tested && pin.rules.fork.is_none())?;
        Some(format!(
            "{} moves apart from its pair, which `check` may refuse; `bump {}` moves the pair",
            pin.name, pair.name
        ))
    }
}

fn from_another_repository(pin: &Pin) -> Option<String> {
    let declared = &pin.source.url;
    let local = pin.source.local_url.as_ref().filter(|url| !url.is_same_repository(declared))?;
    Some(format!(
        "{} was fetched from {local}, as this clone's git settings say; \
         `check` requires its new commit to be at {declared}",
        pin.name
    ))
}

//! What a pin's own file still says of its old version after a bump.

use super::{Draft, Planner};
use crate::base::Visibility;
use crate::files::version_in;
use crate::git::Snapshot;

impl Planner<'_> {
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
            let is_public = pin.visibility(&self.cache) == Visibility::Public;
            let left = pin.tag_on(&self.cache, step.from).ok().flatten().filter(|_| is_public);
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
                if let Some(old) = &file.from
                    && !is_new(&old.sha256)
                    && let Some(offset) = document.text.find(&old.sha256)
                {
                    let position = document.position(offset);
                    warnings.push(format!("{position} still has the old digest of {}", file.path));
                }
            }
        }
        warnings
    }
}

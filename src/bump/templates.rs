//! Reads the chat templates of the models that a bump moves, and keeps their digests true.

use super::edits::Edits;
use super::{Draft, Planner};
use crate::base::{Error, Result};
use crate::files::replaced;
use crate::pins::templates::Standing;

impl Planner<'_> {
    /// `edits` has the pins moved.
    pub(super) fn move_templates(&self, draft: &mut Draft, edits: &mut Edits) -> Result<()> {
        for step in &mut draft.moves {
            let pin = self.pins.pin(&step.pin)?;
            let source = &pin.source;
            let old = Standing { source, commit: step.from, snapshot: &self.snapshot };
            let new = Standing { source, commit: step.to, snapshot: &edits.after };
            let templates = pin.fetch_templates(&self.cache, Some(old), new)?;
            let mut replacements = templates.corrections;
            // The old digest would pass for that of the new file.
            replacements.extend(templates.unconfirmed.iter().map(|spot| spot.replaced_by("null")));
            for document in replaced(&replacements)? {
                let path = document.path.parse().map_err(Error::invalid)?;
                edits.write(path, document.text.clone())?;
            }
            step.templates = templates.changes;
        }
        Ok(())
    }
}

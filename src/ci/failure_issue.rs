//! One open issue while a scheduled bump fails, and none once it works.

use super::Markdown;
use super::issue::{self, Wanted};
use crate::base::{Error, Result, progress};
use crate::forge::Forge;

/// Starts a hidden line of the issue, which counts the failures so far.
const COUNT_MARKER: &str = "<!-- onebit-pins:runs ";

/// `name` is the pin or pair, and `error` is `None` when its bump has worked.
pub(super) fn update(
    forge: &dyn Forge,
    markdown: &dyn Markdown,
    name: &str,
    error: Option<&Error>,
    notes: &[String],
) -> Result<()> {
    let marker = format!("<!-- onebit-pins:failing {} -->", hex::encode(name));
    let text = |error, before: &str| {
        let counted = before.split_once(COUNT_MARKER).and_then(|(_, rest)| rest.split_once(' '));
        let earlier = counted.and_then(|(runs, _)| runs.parse().ok());
        let runs = earlier.unwrap_or(usize::from(!before.is_empty())).saturating_add(1);
        let text = markdown.failure(error, notes, runs, forge.run_page().as_deref());
        format!("{COUNT_MARKER}{runs} -->\n{text}")
    };
    let kept = match error {
        Some(error) => {
            let title = format!("The bump of {name} is failing");
            let text = |before: &str| text(error, before);
            issue::keep(forge, &marker, Wanted::Open { title: &title, text: &text })?
        }
        None => issue::keep(forge, &marker, Wanted::Closed { text: "The bump works again.\n" })?,
    };
    let Some(issue) = kept else { return Ok(()) };
    let done =
        if error.is_some() { "the failure is reported in" } else { "closed the failure issue" };
    progress::note(&format!("{done} {}", issue.url));
    Ok(())
}

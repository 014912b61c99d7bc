//! What the engine's own workflows say: when each bump runs, and on which machine the gate does.

use super::{first_match, text_of};
use crate::base::Result;
use crate::config::Schedule;
use crate::git::Snapshot;

/// The `schedule` of `bump-NAME.yml`, if there is such a workflow.
pub fn schedule(index: &Snapshot, name: &str) -> Result<Option<String>> {
    let text = text_of(index, &format!(".github/workflows/bump-{name}.yml"))?;
    let cron = first_match(r#"(?m)^[^#\n]*\bcron:\s*["']?([^"'#}\n]+)"#, &text);
    let schedule = cron.map_or("never", str::trim).to_owned();
    Ok(Some(schedule).filter(|it| !text.is_empty() && Schedule::try_from(it.clone()).is_ok()))
}

pub fn has_bumps(index: &Snapshot) -> bool {
    index.entries().any(|(path, _)| path.starts_with(".github/workflows/bump-"))
}

pub fn runner_labels(index: &Snapshot) -> Result<Option<Vec<String>>> {
    let text = text_of(index, ".github/workflows/hw-gate.yml")?;
    // A list in brackets, or one label a line.
    let forms = [
        r"\[([^\]$]*self-hosted[^\]$]*)\]",
        r"((?:- *\S+\s*)*- *.?self-hosted.?\s*(?:- *\S+\s*)*)",
    ];
    let labels =
        forms.iter().find_map(|it| first_match(&format!(r"(?m)^\s*runs-on:\s*{it}"), &text));
    let words = labels.map(|it| it.split([',', '"', '\'', ' ', '\n']));
    Ok(words.map(|words| words.filter(|it| !["", "-"].contains(it)).map(str::to_owned).collect()))
}

//! Holds a pin where it is, in its hold file if it has one and otherwise in `pins.toml`.

use serde::Serialize;

use crate::base::text::with_line_ends_of;
use crate::base::{Error, Result, disk};
use crate::config::{CommitNote, FILE_NAME, edit};
use crate::files::{IdFile, headers};
use crate::git::Snapshot;
use crate::pins::{Pin, Pins, Project};

/// What `hold` or `unhold` did.
#[derive(Serialize)]
pub struct HoldResult {
    pub pin: String,
    pub hold: Option<CommitNote>,
    /// `None` when there was nothing to change.
    pub file: Option<String>,
    /// For a table with `each`: what was done to each entry.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<HoldResult>,
}

/// Holds the pin for a reason, or lets it go when there is none.
pub fn set(project: &Project, name: &str, why: Option<&str>) -> Result<HoldResult> {
    let why = why.map(|why| why.split_whitespace().collect::<Vec<_>>().join(" "));
    if why.as_ref().is_some_and(String::is_empty) {
        return Err(Error::invalid("a hold needs a reason").hint("give it with --why"));
    }
    let index = project.repo.index()?;
    let pins = project.pins(&index)?;
    if pins.is_table(name) {
        let each = pins
            .all_called(name)?
            .into_iter()
            .map(|pin| set_one(project, &index, &pins, pin, why.clone()));
        let entries = each.collect::<Result<Vec<_>>>()?;
        let file = entries.iter().find_map(|it| it.file.clone());
        return Ok(HoldResult { pin: name.to_owned(), hold: None, file, entries });
    }
    set_one(project, &index, &pins, pins.pin(name)?, why)
}

fn set_one(
    project: &Project,
    index: &Snapshot,
    pins: &Pins,
    pin: &Pin,
    why: Option<String>,
) -> Result<HoldResult> {
    let hold = why
        .map(|why| {
            Ok::<_, Error>(CommitNote { commit: pin.require_pinned(project.cache()?, index)?, why })
        })
        .transpose()?;
    if hold == pin.hold {
        return Ok(HoldResult { pin: pin.name.clone(), hold, file: None, entries: Vec::new() });
    }
    let (shown, file) = match &pin.rules.hold_file {
        Some(path) => (path.to_string(), project.repo.file(path)?),
        None => (project.config_name(), project.config_path()),
    };
    let text = match pin.rules.hold_file.is_some() {
        true => {
            in_hold_file(&shown, &index.read_working(&shown)?.unwrap_or_default(), hold.as_ref())?
        }
        false => {
            let text = match project.options.config {
                Some(_) => disk::read(&file)?,
                None => index.read_working(FILE_NAME)?,
            };
            edit::set_hold(
                &text.unwrap_or("version = 1\n".to_owned()),
                &pin.policy_keys(),
                hold.as_ref(),
            )?
        }
    };
    disk::write(&file, headers::ensure(pins.config.headers.as_ref(), &shown, &text))?;
    Ok(HoldResult { pin: pin.name.clone(), hold, file: Some(shown), entries: Vec::new() })
}

/// The reason goes in a paragraph of its own above the id. Only a reason that we wrote is removed.
fn in_hold_file(path: &str, text: &str, hold: Option<&CommitNote>) -> Result<String> {
    const OURS: &str = "# Held: ";
    let without_id = IdFile { path, text, key: None }.without_value()?;
    let mut lines: Vec<String> = without_id.lines().map(String::from).collect();
    if lines.pop_if(|line| line.starts_with(OURS)).is_some() {
        lines.pop_if(|line| line == "#");
    }
    if let Some(hold) = hold {
        lines.extend(["#".to_owned(), format!("{OURS}{}", hold.why), hold.commit.to_string()]);
    }
    Ok(with_line_ends_of(text, &lines.into_iter().map(|line| line + "\n").collect::<String>()))
}

//! Where files that feed no build still name the version that a pin has left.

use serde::Serialize;

use super::Change;
use crate::base::text::{clip, range_in};
use crate::base::{Result, Visibility};
use crate::config::edit::quoted;
use crate::files::{
    Document, Facts, Format, Spelling, Spot, is_changelog, pattern_for, version_of,
};
use crate::pins::Pin;

const MOST_FILES: usize = 200;
const MOST_MENTIONS: usize = 50;

/// One line that has the old version.
#[derive(Serialize)]
pub struct OldVersion {
    pub pin: String,
    pub position: String,
    pub line: String,
    /// The entry of `companions` that would move it with the pin.
    pub companion: Option<String>,
}

/// This is for reading, so a pin whose tags can't be listed has none.
pub fn find(change: &Change<'_>) -> Vec<OldVersion> {
    let mut found = Vec::new();
    for (moved, _) in change.arrivals().filter(|(moved, _)| moved.from.is_some()) {
        if moved.pin.visibility(change.cache) == Visibility::Public {
            found.extend(of_pin(change, &moved.pin).unwrap_or_default());
        }
    }
    found
}

fn of_pin(change: &Change<'_>, pin: &Pin) -> Result<Vec<OldVersion>> {
    let old = pin.facts_in(change.cache, &change.base)?;
    let new = pin.facts_in(change.cache, &change.head)?;
    let versions = old.tags.iter().flat_map(|tag| [tag.name.clone(), version_of(&tag.name)]);
    let mut words: Vec<String> = versions.filter(|word| word.len() > 2).collect();
    words.push(old.commit.to_string()[..7].to_owned());
    let mut paths = change.head.repo().files_with(&words, change.head_commit)?;
    let config = &change.policy.config;
    paths.retain(|path| {
        let is_policy = path == crate::config::FILE_NAME
            || config.registry.iter().any(|registry| *registry.path == **path)
            || config.pins.values().flat_map(|it| it.policy_files()).any(|it| **it == **path);
        !is_policy && !is_changelog(path) && !path.ends_with(".patch")
    });
    let mut found = Vec::new();
    for path in paths.iter().take(MOST_FILES) {
        let Ok(Some(document)) = Document::read_any_encoding(&change.head, path) else { continue };
        let is_about_it = |text: &str| names_pin(text, pin);
        let is_manual = Format::of(path).is_none() && is_about_it(&document.text);
        let has_word =
            |line: &&str| line.len() < 2000 && words.iter().any(|word| line.contains(word));
        for line in document.text.lines().filter(has_word) {
            let Some((text, spelling)) = leftover_on(line, &old, &new) else { continue };
            // A bare version may be anything's, unless the line names the pin.
            let is_sure = matches!(spelling, Spelling::Commit | Spelling::ShortId(_))
                || spelling == Spelling::Tag && is_manual && !text.starts_with(char::is_numeric);
            if (is_sure || is_about_it(line)) && found.len() < MOST_MENTIONS {
                let spot = document.spot(range_in(&document.text, text));
                found.push(OldVersion {
                    pin: pin.name.clone(),
                    position: spot.position(),
                    line: clip(line.trim(), 120),
                    companion: companion_for(&spot, spelling, pin),
                });
            }
        }
    }
    Ok(found)
}

fn leftover_on<'a>(line: &'a str, old: &Facts, new: &Facts) -> Option<(&'a str, Spelling)> {
    let is_stale = |text: &str| !new.is_named(text);
    let spelled = old.spelled_in(line).into_iter().find(|it| is_stale(&line[it.range.clone()]))?;
    Some((&line[spelled.range], spelled.spelling))
}

fn names_pin(text: &str, pin: &Pin) -> bool {
    let text = text.to_lowercase().replace('_', "-");
    [&pin.name, pin.project()].into_iter().any(|name| {
        let name = name.to_lowercase().replace('_', "-");
        text.match_indices(&name).any(|(at, _)| {
            !text[..at].ends_with(char::is_alphabetic)
                && !text[at + name.len()..].starts_with(char::is_alphabetic)
        })
    })
}

fn companion_for(spot: &Spot, spelling: Spelling, pin: &Pin) -> Option<String> {
    let value = match spelling {
        Spelling::Commit => "commit",
        Spelling::Tag => "tag",
        Spelling::Version(".") => "version",
        _ => return None,
    };
    let pattern = toml_edit::Value::from(pattern_for(spot)?.regex().as_str());
    Some(format!(
        "[[companions]]\npath = {}\npin = {}\npattern = {pattern}\nvalue = \"{value}\"\nwritten_by = \"bump\"",
        quoted(spot.path()),
        quoted(&pin.name)
    ))
}

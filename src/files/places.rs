//! The reverse of finding a value: the [`Place`] by which a policy can name some bytes of a file.

use super::document::Spot;
use super::format::Format;
use super::{address, json, keys};
use crate::config::{Place, ValuePattern};

const LONGEST_CONTEXT: usize = 200;

/// The simplest place that finds exactly these bytes. `landmark` is a word above them that tells
/// their entry from others like it.
pub fn place_of(spot: &Spot, landmark: Option<&str>) -> Option<Place> {
    let line = &spot.document.text[spot.document.lines_around(&spot.range)];
    let mut simple = vec![Place::Line];
    if Format::of(spot.path()) == Some(Format::Json) {
        simple.extend(json::pointer_to(spot).map(Place::Json));
    } else if let Some((key, _)) = keys::assignment_on(line) {
        simple.push(Place::Key(key.to_owned()));
    }
    let found = simple.into_iter().find(|place| finds(place, spot));
    let after_landmark = || pattern_after(&format!(r"{}\b(?s:.*?)", escaped(landmark?)), spot);
    found.or_else(|| pattern_for(spot).or_else(after_landmark).map(Place::Pattern))
}

/// A pattern that finds these bytes by what stands before them, and will find the next version too.
pub fn pattern_for(spot: &Spot) -> Option<ValuePattern> {
    pattern_after("", spot)
}

fn pattern_after(prefix: &str, spot: &Spot) -> Option<ValuePattern> {
    let text = &spot.document.text;
    let line = spot.document.lines_around(&spot.range);
    let start = text.ceil_char_boundary(spot.range.start.saturating_sub(LONGEST_CONTEXT));
    let before = text[line.start.max(start)..spot.range.start].trim_start();
    let group = group_before(&text[spot.range.end..line.end]);
    let word_starts = before.rmatch_indices([' ', '\t', '"', '\'', ';', '(']).map(|(at, _)| at + 1);
    for start in word_starts.chain([0]) {
        let mut context = &before[start..];
        if address::is_address(context) {
            context = &context[address::path_start(context)..];
        }
        if !context.contains(char::is_alphabetic) || context.len() < 3 {
            continue;
        }
        // The pattern would stop matching once that has moved too.
        if context.contains(spot.text()) {
            return None;
        }
        // A bump to a commit takes that part away.
        let context = escaped(context).replace("refs/tags/", "(?:refs/tags/)?");
        let pattern = ValuePattern::try_from(format!("{prefix}{context}{group}")).ok()?;
        if finds(&Place::Pattern(pattern.clone()), spot) {
            return Some(pattern);
        }
    }
    None
}

/// The group for a value that `after` follows.
fn group_before(after: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || "_.+-".contains(c);
    let rest = &after[..after.len() - after.trim_start_matches(is_in_name).len()];
    if rest.trim_end_matches('.').is_empty() {
        r"([\w.+-]*\w)".to_owned()
    } else {
        format!(r"([\w.+-]+?){}", escaped(rest))
    }
}

fn escaped(text: &str) -> String {
    regex::escape(text).replace(r"\-", "-")
}

fn finds(place: &Place, spot: &Spot) -> bool {
    let Ok(Some(written)) = spot.document.find(place) else { return false };
    written.values.iter().any(|it| it.spot().is_some_and(|found| found.range == spot.range))
}

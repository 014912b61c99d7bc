//! The reverse of finding a value: the [`Place`] by which a policy can name some bytes of a file.

use super::document::Spot;
use super::format::Format;
use super::traces::is_telling_name;
use super::{address, json, keys};
use crate::config::{Place, ValuePattern};

const LONGEST_CONTEXT: usize = 200;

/// Whether a place may find more than the bytes that are meant.
#[derive(Clone, Copy, PartialEq)]
enum Repeats {
    Allowed,
    /// Equal text in the same surroundings may be another dependency's.
    Refused,
}

/// The simplest place that finds these bytes, and no other dependency's. `landmark` is a word near
/// them that tells their entry from others like it.
pub fn place_of(spot: &Spot, landmark: Option<&str>) -> Option<Place> {
    let line = &spot.document.text[spot.document.lines_around(&spot.range)];
    let mut simple = vec![(Place::Line, Repeats::Allowed)];
    if Format::of(spot.path()) == Some(Format::Json) {
        simple.extend(json::pointer_to(spot).map(|it| (Place::Json(it), Repeats::Allowed)));
    } else if let Some((key, _)) = keys::assignment_on(line) {
        let repeats = if is_telling_name(key) { Repeats::Allowed } else { Repeats::Refused };
        simple.push((Place::Key(key.to_owned()), repeats));
    }
    if let Some((place, _)) = simple.into_iter().find(|(it, repeats)| finds(it, spot, *repeats)) {
        return Some(place);
    }
    let alone =
        |prefix: &str, suffix: &str| pattern_between(prefix, suffix, spot, Repeats::Refused);
    let after_landmark = || alone(&format!(r"{}\b(?s:.*?)", escaped(landmark?)), "");
    // A variable's last value before the command that uses it.
    let before_landmark = || alone("(?s:.*)", &format!(r"(?s:.*?){}\b", escaped(landmark?)));
    let pattern = alone("", "").or_else(after_landmark).or_else(before_landmark);
    pattern.map(Place::Pattern)
}

/// A pattern that finds these bytes by what stands before them, and will find the next version too.
pub fn pattern_for(spot: &Spot) -> Option<ValuePattern> {
    pattern_between("", "", spot, Repeats::Allowed)
}

fn pattern_between(
    prefix: &str,
    suffix: &str,
    spot: &Spot,
    repeats: Repeats,
) -> Option<ValuePattern> {
    let text = &spot.document.text;
    let line = spot.document.lines_around(&spot.range);
    let start = text.ceil_char_boundary(spot.range.start.saturating_sub(LONGEST_CONTEXT));
    let before = text[line.start.max(start)..spot.range.start].trim_start();
    let group = group_before(&text[spot.range.end..line.end]);
    let word_starts = before.rmatch_indices([' ', '\t', '"', '\'', ';', '(']).map(|(at, _)| at + 1);
    for start in word_starts.chain([0]) {
        let mut context = &before[start..];
        let mut repeats = repeats;
        if address::is_address(context) {
            // An address says whose version it has.
            repeats = Repeats::Allowed;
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
        let pattern = ValuePattern::try_from(format!("{prefix}{context}{group}{suffix}")).ok()?;
        if finds(&Place::Pattern(pattern.clone()), spot, repeats) {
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

fn finds(place: &Place, spot: &Spot, repeats: Repeats) -> bool {
    let Ok(Some(written)) = spot.document.find(place) else { return false };
    (repeats == Repeats::Allowed || written.values.len() == 1)
        && written.values.iter().any(|it| it.spot().is_some_and(|found| found.range == spot.range))
}

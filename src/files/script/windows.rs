//! What batch files and PowerShell write in their own way.

use super::lines::is_in_name;
use crate::base::text::range_in;
use crate::files::document::Spot;
use crate::files::format::Format;

/// The name and the value of `set NAME=value`, or of `$Name = value`.
pub(super) fn assignment(format: Format, words: &[Spot]) -> Option<(&str, Spot)> {
    let document = &words.first()?.document;
    let whole = &document.text[words.first()?.range.start..words.last()?.range.end];
    let (name, value) = whole.split_once('=')?;
    let name = match format {
        Format::Batch => {
            let (before, name) = name.rsplit_once(' ')?;
            let command = before.rsplit([' ', '@']).next()?;
            command.eq_ignore_ascii_case("set").then_some(name.trim_start_matches('"'))?
        }
        // A parameter has its type before it, and a comma after it.
        Format::PowerShell if !value.trim().contains(' ') => {
            let name = name.rsplit(']').next()?.trim().strip_prefix('$')?;
            name.rsplit(':').next()?
        }
        _ => return None,
    };
    let value = value.trim().trim_end_matches(',');
    let value = document.spot(range_in(&document.text, value));
    (!name.is_empty() && name.chars().all(is_in_name)).then_some((name, value))
}

/// The name in the `%NAME%` or `!NAME!` that `text` starts with.
pub(super) fn batch_variable(text: &str) -> Option<&str> {
    let (mark, rest) = text.split_at_checked(1)?;
    let after = rest.trim_start_matches(is_in_name);
    let name = &rest[..rest.len() - after.len()];
    (after.starts_with(mark) && name.starts_with(char::is_alphabetic)).then_some(name)
}

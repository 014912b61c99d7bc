//! Names the characters that text pasted from a web page has, and that nobody can see there.

use std::sync::LazyLock;

use regex::Regex;

/// Spaces other than ASCII's, characters with no width, and full-width forms of ASCII.
const UNUSUAL: &str = r"[\p{Zs}\p{Cf}\p{Default_Ignorable_Code_Point}\u{ff01}-\u{ff5e}--[ ]]";
/// Line separators, controls, curly quotes, dashes and the minus sign.
const LOOKALIKE: &str = r"[\p{Zl}\p{Zp}\p{Cc}\p{Pi}\p{Pf}\p{Pd}‚„′″´\u{2212}--[\t\n\-]]";

/// The first character that is out of place even in prose, as "U+00A0 NO-BREAK SPACE".
pub fn first_unusual(text: &str) -> Option<String> {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(UNUSUAL).ok());
    name_first(&PATTERN, text)
}

/// The same for a line of settings, where typographic punctuation is out of place too.
pub fn first_confusable(text: &str) -> Option<String> {
    static PATTERN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(&format!("{UNUSUAL}|{LOOKALIKE}")).ok());
    name_first(&PATTERN, text)
}

fn name_first(pattern: &LazyLock<Option<Regex>>, text: &str) -> Option<String> {
    // Most text is plain, and needn't wait for a pattern to compile.
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return None;
    }
    let character = pattern.as_ref()?.find(text)?.as_str().chars().next()?;
    let name = match character {
        '\r' => "CARRIAGE RETURN".to_owned(),
        _ => unicode_names2::name(character).map_or("(invisible)".to_owned(), |it| it.to_string()),
    };
    Some(format!("U+{:04X} {name}", u32::from(character)))
}

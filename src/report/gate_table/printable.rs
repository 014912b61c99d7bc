//! Replaces the characters that escaping leaves harmful in HTML or XML, such as control
//! characters and bidirectional overrides. maud and quick-junit escape the markup.

use crate::base::escape;

/// `text` on one line.
pub fn line(text: &str) -> String {
    // XML allows these two in no form.
    escape::line(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

/// `text` with its line breaks.
pub fn lines(text: &str) -> String {
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

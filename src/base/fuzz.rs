//! What the fuzzing of every layer shares.

use std::fmt::Debug;

/// Asserts that `read` makes the same of `text` with CRLF line ends, and with a byte order mark.
pub fn reads_the_same_as_saved<T: PartialEq + Debug>(text: &str, read: impl Fn(&str) -> T) {
    let clean = read(text);
    if !text.contains(['\r', '\u{feff}']) {
        assert_eq!(read(&text.replace('\n', "\r\n")), clean, "with CRLF: {text:?}");
        assert_eq!(read(&format!("\u{feff}{text}")), clean, "with a byte order mark: {text:?}");
    }
}

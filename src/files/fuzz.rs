//! What is true of a file pin for any text.

use super::IdFile;
use crate::base::fuzz::reads_the_same_as_saved;

const ID: &str = "2222222222222222222222222222222222222222";

pub fn file_pins(text: &str) {
    for key in [None, Some("sha")] {
        reads_the_same_as_saved(text, |text| {
            let file = IdFile { path: "pin", text, key };
            let written = file.with_value(ID).ok()?;
            let after = IdFile { text: &written, ..file };
            assert_eq!(after.value().ok(), Some(Some(ID)), "read back: {text:?}");
            let without = after.without_value().ok()?;
            assert_eq!(IdFile { text: &without, ..file }.value().ok(), Some(None), "{text:?}");
            Some((file.id().ok(), file.comment_above().ok()))
        });
    }
}

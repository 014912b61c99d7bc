//! What is true of a file pin for any text.

use super::{Document, IdFile};
use crate::base::fuzz::reads_the_same_as_saved;
use crate::config::Place;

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

pub fn cmake(text: &str) {
    // A line end inside a quoted value is part of that value.
    let plain = |value: &String| super::is_plain_name(value);
    reads_the_same_as_saved(text, |text| {
        let document = Document::new("pin", text.to_owned());
        let names =
            document.declared_names().ok()?.into_iter().filter(|it| super::is_plain_name(it));
        let value_of = |name: &str| {
            let place = Place::Cmake(name.to_ascii_lowercase());
            let written = document.require(&place).ok()?;
            for new in [ID, "v9.8.7"] {
                if let Ok(moved) = document.with_value(&place, new, Vec::new()) {
                    assert_eq!(moved.require(&place).ok().map(|it| it.value).as_deref(), Some(new));
                }
            }
            Some(written.value).filter(plain)
        };
        Some(names.map(value_of).collect::<Vec<_>>())
    });
}

/// A JSON library says what each pointer holds, before and after an edit.
pub fn json(text: &str) {
    let parse = |text: &str| crate::base::disk::parse_json::<serde_json::Value>("pin", text).ok();
    let document = Document::new("pin", text.to_owned());
    for pointer in ["/a", "/b~1~0/1/a", "/0"] {
        let place = Place::Json(pointer.to_owned());
        let Ok(written) = document.require(&place) else { continue };
        let mut expected = parse(text).expect("it has a value, so it parses");
        // An earlier member of the same name is hidden from the library.
        let Some(value) = expected.pointer_mut(pointer) else { continue };
        assert_eq!(std::mem::replace(value, ID.into()), written.value, "{text:?}");
        let moved = document.with_value(&place, ID, Vec::new()).ok();
        assert_eq!(moved.and_then(|it| parse(&it.text)), Some(expected), "{text:?}");
    }
}

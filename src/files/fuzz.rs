//! What is true of a file pin for any text.

use super::{Document, IdFile, is_plain_name, place_of, reason_beside, replaced, survey};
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
    read_as("CMakeLists.txt", text);
}

pub fn builds(text: &str) {
    for path in [
        "Makefile",
        "a.sh",
        "a.bat",
        "a.ps1",
        "WORKSPACE",
        "Dockerfile",
        ".github/workflows/a.yml",
        "a.json",
        "deps.txt",
    ] {
        read_as(path, text);
    }
}

/// Each word is traced to the bytes that spell it, and line ends don't change what is fetched.
fn read_as(path: &str, text: &str) {
    reads_the_same_as_saved(text, |text| {
        let document = Document::new(path, text.to_owned());
        let reading = survey::read(&document, &|_| None);
        let settings = reading.configurations.iter().flat_map(|it| &it.settings);
        for (_, value) in settings {
            assert!(value.spots().all(|spot| value.text.contains(spot.text())), "{text:?}");
        }
        let mut revisions = Vec::new();
        for fetch in &reading.fetches {
            assert!(reason_beside(&fetch.statement).is_none_or(|it| !it.is_empty()), "{text:?}");
            for word in fetch.revision.iter().chain(&fetch.addresses).chain(&fetch.hash) {
                assert!(word.spots().all(|spot| word.text.contains(spot.text())), "{text:?}");
                for new in [ID, "v9.8.7"] {
                    assert!(replaced(&word.put(new).unwrap_or_default()).is_ok(), "{text:?}");
                }
            }
            if let Some(spot) = fetch.revision.as_ref().and_then(|it| it.spot())
                && let Some(place) = place_of(spot, None)
            {
                let found = document.require(&place).map(|it| it.value);
                assert!(found.is_ok_and(|it| it == spot.text() || it.len() < spot.text().len()));
            }
            // A line end inside a quoted value is part of that value.
            let revision = Some(fetch.revision_text()).filter(|it| is_plain_name(it));
            revisions.extend(revision.filter(|_| fetch.repository.is_some()).map(str::to_owned));
        }
        Some(revisions)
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
        assert_eq!(moved.and_then(|it| parse(&it)), Some(expected), "{text:?}");
    }
}

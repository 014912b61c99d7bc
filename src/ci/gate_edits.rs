//! Whether a change alters what would judge it.

use std::collections::BTreeSet;

use super::gate_files;
use crate::check::Change;
use crate::files::Document;
use crate::git::{Mode, Snapshot};
use crate::pins::Pins;

/// What a change does to the gate.
pub(super) struct GateEdits {
    /// Whether it alters `[gate]`.
    pub alters_table: bool,
    pub goldens: BTreeSet<String>,
    /// The files that a check is known to run, unless only the pins in them move.
    pub named_files: BTreeSet<String>,
}

impl GateEdits {
    pub fn of(change: &Change<'_>, trusted: &Pins) -> GateEdits {
        let table = |pins: &Pins| serde_json::json!(pins.config.gate);
        let is_same = |head: &Pins| table(head) == table(&change.base_pins);
        let gate = trusted.config.gate.as_ref();
        let mut named_files = gate.map(|it| gate_files::of(it, &change.base)).unwrap_or_default();
        named_files.retain(|path| is_edited(change, path));
        GateEdits {
            alters_table: !change.head_pins.as_ref().is_ok_and(is_same),
            goldens: gate.map(|gate| change.touched(&gate.goldens())).unwrap_or_default(),
            named_files,
        }
    }
}

/// The files that a change adds, removes or edits, other than by moving the pins in them.
pub(super) fn edited_files(change: &Change<'_>) -> BTreeSet<String> {
    let entries = change.base.entries().chain(change.head.entries());
    let files = entries.filter(|(_, entry)| entry.mode != Mode::Gitlink).map(|(path, _)| path);
    files.filter(|path| is_edited(change, path)).map(str::to_owned).collect()
}

fn is_edited(change: &Change<'_>, path: &str) -> bool {
    let has_pin = || change.base_pins.pins.iter().any(|pin| **pin.location.path() == *path);
    change.touches(path) && !(has_pin() && moves_only_pins(change, path))
}

fn moves_only_pins(change: &Change<'_>, path: &str) -> bool {
    let before = without_pins(&change.base_pins, &change.base, path);
    before.is_some() && before == without_pins(&change.base_pins, &change.head, path)
}

/// The file's text without its pins' values, versions and hashes. `None` if one can't be read.
fn without_pins(pins: &Pins, snapshot: &Snapshot, path: &str) -> Option<String> {
    let mut ranges = Vec::new();
    for pin in pins.pins.iter().filter(|pin| **pin.location.path() == *path) {
        pin.location.revision_in(snapshot).ok()?;
        let (_, written) = pin.location.written_in(snapshot).ok()??;
        let values = written.replacements(&written.value)?;
        let versions = written.version_replacements(&written.value);
        ranges.extend(values.into_iter().chain(versions).map(|(range, _)| range));
        ranges.extend(written.comments.iter().map(|comment| comment.range.clone()));
        let checksums = written.archives.iter().filter_map(|archive| archive.checksum.as_ref());
        ranges.extend(checksums.map(|checksum| checksum.range.clone()));
    }
    let blanks = ranges.into_iter().map(|range| (range, "\0".to_owned())).collect();
    Some(Document::read(snapshot, path).ok()??.replaced(blanks).text)
}

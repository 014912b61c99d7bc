//! Whether a change alters what would judge it.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::gate_files;
use crate::base::Result;
use crate::check::Change;
use crate::git::{Mode, Snapshot};
use crate::pins::{Destination, Pins, Purpose};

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
        let edits = OwnEdits::of(change);
        named_files.retain(|path| edits.has(path));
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
    let edits = OwnEdits::of(change);
    files.filter(|path| edits.has(path)).map(str::to_owned).collect()
}

/// Tells a change's edits from what a bump of the same pins would write.
struct OwnEdits<'a> {
    change: &'a Change<'a>,
    /// The base with the pins moved. `None` if that can't be written.
    bumped: OnceCell<Option<Snapshot>>,
}

impl<'a> OwnEdits<'a> {
    fn of(change: &'a Change<'a>) -> OwnEdits<'a> {
        OwnEdits { change, bumped: OnceCell::new() }
    }

    fn has(&self, path: &str) -> bool {
        let is_as_bumped = || {
            let bumped = self.bumped.get_or_init(|| bumped(self.change).ok());
            bumped
                .as_ref()
                .is_some_and(|it| it.entry(path).ok() == self.change.head.entry(path).ok())
        };
        self.change.touches(path) && !is_as_bumped()
    }
}

fn bumped(change: &Change<'_>) -> Result<Snapshot> {
    let pins = &change.base_pins;
    let mut moves = Vec::new();
    for (moved, commit) in change.arrivals() {
        let pin = pins.pin(&moved.pin.name)?;
        let written = pin.location.written_in(&change.head)?;
        let tag = written.map(|it| pin.written_tag(change.cache, &it)).transpose()?.flatten();
        moves.push((pin, commit, tag.map(|tag| tag.name)));
    }
    let destinations: Vec<Destination<'_>> = (moves.iter())
        .map(|(pin, commit, name)| Destination { pin, commit: *commit, name: name.as_deref() })
        .collect();
    let mut bumped = change.base.clone();
    for edit in pins.rewrite(change.cache, &change.base, &destinations, Purpose::Bump)?.edits {
        bumped.apply(&edit)?;
    }
    Ok(bumped)
}

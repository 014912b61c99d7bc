//! What every step of planning reads. The steps are in the files beside this one.

use std::sync::Arc;

use crate::config::Config;
use crate::git::{Cache, Snapshot};
use crate::pins::Pins;

/// Makes plans. It fetches and reads, and changes nothing of the user's.
pub struct Planner<'a> {
    pub cache: Cache,
    pub pins: &'a Pins,
    /// What the next plan starts from.
    pub snapshot: Snapshot,
    pub after: AfterCommands,
}

impl<'a> Planner<'a> {
    pub fn new(cache: &Cache, pins: &'a Pins, snapshot: Snapshot) -> Planner<'a> {
        Planner { cache: cache.clone(), pins, snapshot, after: AfterCommands::of(pins) }
    }
}

/// Where the `after` commands come from, and whether they are run.
#[derive(Clone)]
pub struct AfterCommands {
    pub policy: Arc<Config>,
    pub only_lists: bool,
}

impl AfterCommands {
    pub fn of(pins: &Pins) -> AfterCommands {
        AfterCommands { policy: Arc::clone(&pins.config), only_lists: false }
    }
}

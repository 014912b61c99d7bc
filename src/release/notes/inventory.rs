//! Every pin of a release, moved or not, and those that are held.

use jiff::Timestamp;
use serde::Serialize;

use super::private_names::PrivateNames;
use crate::base::{Error, Result, Visibility, escape, parallel};
use crate::check::changes::Contents;
use crate::git::{Cache, Id, Snapshot};
use crate::pins::{Pin, Pins};

/// A private pin's has only its name.
#[derive(Default, Serialize)]
pub struct PinRow {
    pub name: String,
    pub private: bool,
    /// The tag on its commit.
    pub version: Option<String>,
    pub commit: Option<Id>,
    /// The day of its commit, in UTC.
    pub date: Option<String>,
    /// The home page of its repository.
    pub url: Option<String>,
    /// Why the rest isn't known.
    pub error: Option<Error>,
}

#[derive(Serialize)]
pub struct Held {
    pub name: String,
    /// `None` if the reason names a private pin.
    pub why: Option<String>,
}

pub fn rows(cache: &Cache, contents: &Contents) -> Vec<PinRow> {
    parallel::map(&contents.pins.pins, |pin| {
        let name = pin.name.clone();
        let fetch = || cache.retry_if_damaged(|| fetch_row(cache, pin, &contents.snapshot));
        let fetched = (!pin.is_private()).then(fetch);
        match fetched.filter(|_| pin.visibility(cache) == Visibility::Public) {
            Some(Ok(row)) => row,
            Some(Err(error)) if !pin.excuses(&error) => {
                PinRow { error: Some(error.about(&name)), name, ..PinRow::default() }
            }
            _ => PinRow { name, private: true, ..PinRow::default() },
        }
    })
}

fn fetch_row(cache: &Cache, pin: &Pin, snapshot: &Snapshot) -> Result<PinRow> {
    let commit = pin.require_pinned(cache, snapshot)?;
    let remote = pin.remote(cache);
    remote.require_commit(commit)?;
    let time = Timestamp::from_second(remote.objects()?.commit(commit)?.time).ok();
    Ok(PinRow {
        name: pin.name.clone(),
        private: false,
        version: pin.shown_tag(cache, Some(snapshot), commit),
        commit: Some(commit),
        date: time.map(|time| time.strftime("%Y-%m-%d").to_string()),
        url: pin.source.url.web_page(),
        error: None,
    })
}

/// The public pins that are held, or whose fork takes nothing new from its upstream.
pub fn held(pins: &Pins, private: &PrivateNames) -> Vec<Held> {
    let held = |pin: &Pin| {
        let why = &pin.hold.as_ref().or(pin.mirror_hold.as_ref())?.why;
        let why = (!private.are_in(why)).then(|| escape::without_addresses(why));
        Some(Held { name: pin.name.clone(), why })
    };
    pins.pins.iter().filter(|pin| !private.has_pin(&pin.name)).filter_map(held).collect()
}

//! The mentions of a pin that no reader has tied to a fetch: another assignment to its variable,
//! and its version on a line with its repository's address.

use std::sync::Arc;

use super::Pin;
use super::mentions::Ties;
use crate::base::{Error, Result};
use crate::config::Place;
use crate::files::{Fetch, Setting, Spot, Written, is_telling_name};

impl Ties<'_> {
    /// At whatever version. `fetches` are those that are known to be the pin's.
    pub(super) fn strays(
        &self,
        pin: &Pin,
        written: Option<&Written>,
        fetches: &[Arc<Fetch>],
    ) -> Result<Vec<Spot>> {
        let mut own = written.map(Written::version_spots).unwrap_or_default();
        own.extend(fetches.iter().flat_map(|it| &it.revision).flat_map(|it| it.version_spots()));
        let variables: Vec<Setting> = own.iter().filter_map(Setting::at).collect();
        let mut strays = Vec::new();
        for traces in self.survey().traces()? {
            for setting in &traces.settings {
                let mut namesakes = variables.iter().filter(|it| it.name == setting.name);
                if namesakes.any(|it| it.subject().is_some() || self.is_passed_to(setting, it)) {
                    strays.push(setting.value.clone());
                }
            }
            for row in traces.rows.iter().filter(|row| pin.is_from(&row.repository)) {
                strays.extend(row.words.iter().cloned());
            }
        }
        let all = self.survey().fetches()?;
        let is_anothers = |spot: &Spot| {
            let mut users = all.clone().filter(|it| it.uses(spot));
            users.any(|it| it.repository.as_ref().is_some_and(|url| !pin.is_from(url)))
        };
        strays.retain(|spot| {
            !own.iter().any(|it| it.overlaps(spot))
                && !self.is_generated(spot.path())
                && !self.claims().covers(spot)
                && !is_anothers(spot)
        });
        Ok(strays)
    }

    /// Whether it is a `--build-arg` that only the Dockerfile with `variable` can take.
    fn is_passed_to(&self, setting: &Setting, variable: &Setting) -> bool {
        let follows = |setting: &Setting, word: &str| {
            let Spot { document, range } = &setting.value;
            let before = &document.text[document.lines_around(range).start..range.start];
            before.split_whitespace().rev().take(2).any(|it| it.starts_with(word))
        };
        let is_rival = |it: &Setting| {
            it.name == variable.name && follows(it, "ARG") && !it.value.overlaps(&variable.value)
        };
        follows(setting, "--build-arg")
            && follows(variable, "ARG")
            && (self.survey().traces())
                .is_ok_and(|mut all| !all.any(|it| it.settings.iter().any(is_rival)))
    }
}

/// A script may use a name such as `VERSION` for one dependency after another.
pub(super) fn ensure_key_is_its_own(
    pin: &Pin,
    written: &Written,
    fetches: &[Arc<Fetch>],
) -> Result<()> {
    let Some(Place::Key(key)) = pin.location.place() else { return Ok(()) };
    if is_telling_name(key) {
        return Ok(());
    }
    let is_tied = |spot: &&Spot| {
        let is_its_own = |it: &&Arc<Fetch>| it.repository.iter().all(|url| pin.is_from(url));
        fetches.iter().filter(is_its_own).any(|it| it.uses(spot))
    };
    let (tied, untied): (Vec<&Spot>, Vec<&Spot>) =
        written.values.iter().flat_map(|it| it.spots()).partition(is_tied);
    let (Some(own), Some(other)) = (tied.first(), untied.first()) else { return Ok(()) };
    let fault = format!(
        "this `{key}` isn't the one that {} is fetched by, on line {}",
        pin.name,
        own.line()
    );
    Err(Error::refused(fault)
        .about(other.position())
        .hint("rename one of them, or give the pin a `pattern` that matches only its own"))
}

//! Finds the files that look like a pin or a hold, and that the policy says nothing about.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::Result;
use crate::base::text::own_regex;
use crate::files::{Spot, Survey};
use crate::git::Snapshot;
use crate::pins::{Pins, undeclared};

/// Commits that are written there are examples or history.
static SKIPPED: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(r"(^|/)(tests?|docs?|fixtures|samples|examples|node_modules|\.github)/")
});
static PACKAGE_MANAGER: LazyLock<Regex> =
    LazyLock::new(|| own_regex(r"(?i)(^|/)(cpm(_[^/]*)?|fetchcontent|externalproject)\.cmake$"));
static SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(r"(\.(config|conf|cfg|env|json|cmake|pin|hold)|(^|/)CMakeLists\.txt)$")
});
static TELLING_NAME: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(
        r"(?i)(^|[/_.-])(pins?|pinned|holds?)([_-][^/]*)?\.(config|conf|cfg|env|json|txt|ya?ml)$|^config/[^.]*\b(pins?|holds?)$",
    )
});
/// Outside a comment: a commit id, a CMake download, or a version in a `key=value` line.
static TELLING_LINE: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(
        r"(?mi)^[^#\n]*?(\b[0-9a-f]{40}\b|\b(GIT_TAG|URL_HASH|CPMAddPackage)\b)|^(version|tag)=",
    )
});

pub fn find(pins: &Pins, index: &Snapshot) -> Result<Vec<String>> {
    let config = &pins.config;
    let survey = Survey::of(&undeclared::checked_out(index));
    // What these fetch is a pin or a mention, or has been named with its reason.
    let read = survey.fetches()?.flat_map(|it| it.spots().chain([&it.statement])).map(Spot::path);
    let of_pins = config.pins.values().flat_map(|pin| pin.policy_files().chain(pin.kept_in()));
    let known: HashSet<&str> = of_pins
        .chain(config.companions.iter().map(|companion| &companion.path))
        .chain(config.registry.as_ref().map(|registry| &registry.path))
        .map(|path| &**path)
        .chain(read)
        .collect();
    let is_telling = |path: &str| {
        let text = || index.read(path).ok().flatten().unwrap_or_default();
        TELLING_NAME.is_match(path) || SETTINGS.is_match(path) && TELLING_LINE.is_match(&text())
    };
    let paths = index.entries().map(|(path, _)| path);
    let unknown = paths.filter(|path| {
        !known.contains(path) && !SKIPPED.is_match(path) && !PACKAGE_MANAGER.is_match(path)
    });
    Ok(unknown.filter(|path| is_telling(path)).map(str::to_owned).collect())
}

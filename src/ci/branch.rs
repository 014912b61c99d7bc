//! The names of the bumps' branches.

use sha2::{Digest, Sha256};

use crate::base::{Error, Result};
use crate::bump::{Plan, Planner};
use crate::forge::Pull;
use crate::git::{Id, RefName};
use crate::pins::{Pin, Pins, Unit};

pub(super) const BRANCH_START: &str = "bump-";
/// Each part of a branch's name is a file's name to git, and those have 255 bytes at most.
const NAME_LIMIT: usize = 200;

/// `bump-<name>/<12 hex>[-<12 hex>]`, with the id of every pin of the unit after the bump.
pub(super) fn branch_name(planner: &Planner<'_>, unit: Unit<'_>, plan: &Plan) -> Result<RefName> {
    let after = |pin: &Pin| match plan.moves.iter().find(|step| step.pin == pin.name) {
        Some(step) => Ok(step.to),
        None => pin.require_pinned(&planner.cache, &planner.snapshot),
    };
    let members = planner.pins.members(unit)?;
    let mut ids: Vec<String> =
        members.into_iter().map(|pin| after(pin).map(Id::short)).collect::<Result<_>>()?;
    // A large group would make the name too long.
    if ids.len() > 8 {
        ids = vec![Id::of_blob(ids.concat().as_bytes())?.short()];
    }
    let prefix = branch_prefix(planner.pins, &plan.name);
    format!("{prefix}{}", ids.join("-")).parse().map_err(Error::invalid)
}

/// The start of every branch of one pin, pair or group, and of no other's.
pub(super) fn branch_prefix(pins: &Pins, name: &str) -> String {
    let units = pins.units().into_iter().map(Unit::name);
    prefix_among(units.chain(pins.pins.iter().map(|pin| &*pin.name)), name)
}

/// The pin, pair or group that a pull request of this repository is named after.
pub(super) fn unit_of<'p>(pins: &'p Pins, pull: &Pull) -> Option<Unit<'p>> {
    if pull.is_from_fork {
        return None;
    }
    // Most units are ruled out without comparing their names with all the others.
    let may_be = |unit: &Unit<'_>| {
        let rest = pull.head_branch.strip_prefix(BRANCH_START);
        rest.is_some_and(|rest| rest.starts_with(&spelling(unit.name())))
    };
    let is_it = |unit: &Unit<'_>| pull.head_branch.starts_with(&branch_prefix(pins, unit.name()));
    pins.units().into_iter().filter(may_be).find(is_it)
}

/// Names that are spelled alike get a digest, apart from one that is that spelling. Case is
/// ignored, as some file systems do.
fn prefix_among<'a>(mut names: impl Iterator<Item = &'a str>, name: &str) -> String {
    let spelled = spelling(name);
    let is_alike = |other: &str| other != name && spelling(other).eq_ignore_ascii_case(&spelled);
    if name == spelled.to_ascii_lowercase() || !names.any(is_alike) {
        return format!("{BRANCH_START}{spelled}/");
    }
    format!("{BRANCH_START}{spelled}-{}/", hex::encode(&Sha256::digest(name)[..6]))
}

fn spelling(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c), "-");
    let mut name = name.replace("..", "-").replace(".lock", "-lock");
    name.truncate(NAME_LIMIT);
    name
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::prefix_among;

    #[test]
    fn names_that_are_spelled_alike_get_prefixes_of_their_own() {
        let long = ["x".repeat(300) + "1", "x".repeat(300) + "2"];
        let names =
            ["a/b", "a-b", "a", "deps/模型", "deps/数据", "SDL", "sdl", "Sdl", &long[0], &long[1]];
        let prefixes = names.map(|name| prefix_among(names.into_iter(), name).to_lowercase());
        assert_eq!(prefixes.iter().collect::<HashSet<_>>().len(), names.len());
        assert!(prefixes.iter().all(|it| it.len() < 255 && it.matches('/').count() == 1));
        assert_eq!((&*prefixes[1], &*prefixes[6]), ("bump-a-b/", "bump-sdl/"));
    }

    #[test]
    fn a_name_that_is_like_no_other_gets_no_digest() {
        let names = ["SDL", "third_party/llama.cpp"];
        let prefixes = names.map(|name| prefix_among(names.into_iter(), name));
        assert_eq!(prefixes, ["bump-SDL/", "bump-third_party-llama.cpp/"]);
    }
}

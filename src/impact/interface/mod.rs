//! The interface of upstream's build: its CMake options and targets, and its programs' flags.

mod calls;
mod flags;
mod offer;
mod options;
mod paths;
mod programs;
mod script;
mod targets;
mod uses;

use self::flags::Flags;
use self::offer::{Offer, Offers, cmake_files};
use self::options::{Options, is_offered};
use self::uses::Uses;
pub(super) use self::uses::is_build_file;
use super::finding::Finding;
use super::probe::{Probe, Subject};
use super::tree::Tree;
use crate::base::Result;
use crate::files::Format;

pub(super) fn probes<'a>(subject: &Subject<'a>) -> Result<Vec<Box<dyn Probe + 'a>>> {
    let mut probes: Vec<Box<dyn Probe>> = Vec::new();
    if subject.old.files.keys().any(|path| subject.new.blob(path).is_none()) {
        probes.push(Box::new(paths::NamedPaths::of(subject)?));
    }
    let has_same_build = cmake_files(subject.old).eq(cmake_files(subject.new));
    let uses = if has_same_build { Uses::default() } else { Uses::of(subject)? };
    let is_declared = subject.pin.files.iter().any(|it| Format::of(it) == Some(Format::Cmake));
    let is_added = is_declared || uses.subdirectories.contains(subject.folder());
    let may_build = is_added || !uses.options.is_empty() || !uses.targets.is_empty();
    if (has_same_build || !may_build) && !Flags::are_any_given(subject)? {
        return Ok(probes);
    }
    let files = cmake_files(subject.old).chain(cmake_files(subject.new));
    subject.old.prefetch_with(subject.new, &Vec::from_iter(files.map(|(path, _)| path)))?;
    let offers = Offers::default();
    let old = offers.at(subject.old)?;
    if let Some(flags) = Flags::of(subject, &old)? {
        probes.push(Box::new(flags));
    }
    let is_built = is_added
        || uses.options.keys().any(|name| is_offered(&old, name))
        || uses.targets.keys().any(|name| old.targets.contains_key(name));
    if is_built && !has_same_build {
        let has_other_pins = subject.pins.pins.len() > 1;
        probes.push(Box::new(Build { uses, offers, old, has_other_pins }));
    }
    Ok(probes)
}

/// A pin that we build with CMake.
struct Build {
    uses: Uses,
    offers: Offers,
    old: Offer,
    has_other_pins: bool,
}

impl Probe for Build {
    fn findings(&self, tree: &Tree) -> Result<Vec<Finding>> {
        let Build { uses, old, has_other_pins, .. } = self;
        let new = &self.offers.at(tree)?;
        let options = Options { uses, old, new, has_other_pins: *has_other_pins };
        let mut findings = options.retired();
        findings.extend(targets::gone(uses, old, new));
        findings.extend(targets::made_optional(uses, old, new));
        findings.extend(options.flipped());
        Ok(findings)
    }
}

//! The public components of a revision: its pins, and theirs in turn.

mod address;
mod component;
mod contents;
mod declared;
mod model;
mod nested;
mod options;
mod packed;
mod pedigree;
mod reader;
mod walk;

use jiff::Timestamp;

pub use self::component::{Component, Hash, ModelFile, Role};
use self::declared::Declarations;
use self::options::Options;
use self::walk::Walk;
use super::licence::Terms;
use super::sources::Policy;
use crate::base::{Error, Result};
use crate::git::Id;
use crate::pins::Project;

/// What one commit is made of. Nothing in it is private.
pub struct Inventory {
    /// The project itself.
    pub root: Component,
    /// The commit's, so that the same commit gives the same documents.
    pub time: Timestamp,
    /// Each level of pins comes before the next.
    pub components: Vec<Component>,
    /// What couldn't be read. The components then lack some facts, and the answer is cannot-tell.
    pub errors: Vec<Error>,
}

impl Inventory {
    /// `version` is the project's. The default is its tag at `commit`, or else the commit.
    pub fn at(project: &Project, commit: Id, version: Option<&str>) -> Result<Inventory> {
        let repo = &project.repo;
        let snapshot = repo.at(commit)?;
        let origin = repo.origin()?;
        let mut root = Component {
            name: origin
                .slug()
                .trim_end_matches('/')
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .to_owned(),
            // Clones of one repository may reach it by different protocols.
            repository: origin.web_page().and_then(|page| page.parse().ok()),
            commit: Some(commit),
            terms: Terms::read(&snapshot)?,
            ..Component::default()
        };
        root.tag = match version {
            Some(version) => Some(version.to_owned()),
            None => repo.highest_tag_on(commit)?,
        };
        let pins = Policy::pins_at(project, commit, &snapshot)?;
        let private = Policy::private_urls(project, &pins, &snapshot)?;
        let walk = Walk::new(project.cache()?, root, private, snapshot.without(|_| true));
        let options = Options::of_project(&snapshot)?;
        let (root, components, errors) = walk.run(Declarations::of(pins, snapshot, options)?);
        Ok(Inventory { root, time: time_of(project, commit)?, components, errors })
    }

    /// Fails unless every public pin could be read.
    pub fn whole(self) -> Result<Inventory> {
        match self.errors.first() {
            Some(error) => Err(error.clone()),
            None => Ok(self),
        }
    }
}

fn time_of(project: &Project, commit: Id) -> Result<Timestamp> {
    const VARIABLE: &str = "SOURCE_DATE_EPOCH";
    let seconds = match std::env::var(VARIABLE).ok().filter(|text| !text.is_empty()) {
        Some(text) => text.parse().ok(),
        None => Some(project.repo.committed_at(commit)?),
    };
    let time = seconds.and_then(|seconds| Timestamp::from_second(seconds).ok());
    time.ok_or_else(|| Error::invalid("expected a number of seconds since 1970").about(VARIABLE))
}

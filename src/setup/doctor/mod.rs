//! `doctor`: what would stop a first run. It reads, and keeps nothing, not even in the cache.

mod forge;
mod limits;
mod machine;
mod repository;

use std::path::Path;

use serde::Serialize;

use crate::base::{Error, Result};
use crate::check::{Finding, FindingBuilder};
use crate::git::{Cache, Transport};
use crate::pins::Project;

/// A part of the set-up. The policy and the remotes matter to both.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Side {
    /// The workflows, the token, the labels, the required statuses and the forge's limits
    Forge,
    /// The gate's programs, models, devices, ccache and free disk
    Machine,
}

/// The result of `doctor`.
#[derive(Serialize)]
pub struct Diagnosis {
    pub rules: Vec<Finding>,
}

pub fn diagnose(project: &Project, only: Option<Side>, models: Option<&Path>) -> Result<Diagnosis> {
    let index = project.repo.index()?;
    let pins = project.pins(&index)?;
    let scratch =
        tempfile::tempdir().map_err(|it| Error::io("write in", &std::env::temp_dir(), it))?;
    let transport = Transport { depth: Some(1), ..project.cache()?.transport().clone() };
    let cache = Cache::new(scratch.path().to_owned(), transport);
    let mut rules = vec![repository::policy(&pins), repository::remotes(project, &pins, &cache)];
    if only != Some(Side::Machine) {
        rules.push(repository::workflows(&index, &pins));
        let connected = crate::forge::connect(&project.repo, project.options.offline);
        for (name, noun, judge) in forge::RULES.into_iter().chain(limits::RULES) {
            rules.push(rule(name, noun, |finding| {
                judge(finding, project, &pins, connected.as_deref().map_err(Error::clone)?)
            }));
        }
    }
    if only != Some(Side::Forge) {
        rules.extend(machine::judge(project, &pins, models, scratch.path()));
    }
    Ok(Diagnosis { rules })
}

/// An error from `judge` is the rule's outcome, and stops no other rule.
fn rule(
    name: &'static str,
    noun: &'static str,
    judge: impl FnOnce(&mut FindingBuilder) -> Result<()>,
) -> Finding {
    let mut finding = FindingBuilder::new(name, noun);
    finding.attempt(judge);
    finding.finish("nothing here needs it")
}

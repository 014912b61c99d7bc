//! Writes a first `pins.toml` from the submodules that are there.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;

use crate::base::{Error, Result, disk};
use crate::config::edit::{key, quoted};
use crate::config::{Config, FILE_NAME};
use crate::files::headers;
use crate::pins::{Pin, Pins, Problem, Project};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Preset {
    /// The 1bit engine: its pins, AMD's tested pair, the registry and the hardware gate
    Engine,
}

#[derive(Default, Serialize)]
pub struct Initialised {
    pub written: Vec<String>,
    pub notes: Vec<String>,
    pub problems: Vec<Problem>,
}

/// The file as it is being put together.
pub(super) struct Draft {
    pub tables: Vec<String>,
    /// The submodules that have no table yet.
    pub unlisted: Vec<Pin>,
    pub names: HashSet<String>,
    pub notes: Vec<String>,
}

pub fn init(project: &Project, preset: Option<Preset>) -> Result<Initialised> {
    let path = project.config_path();
    let shown = project.config_name();
    if path.symlink_metadata().is_ok() {
        return Err(Error::refused(format!("{shown} exists already"))
            .hint("edit it, or move it away to start again"));
    }
    let index = project.repo.index()?;
    let Pins { pins, problems, .. } = Pins::load(Arc::default(), &index)?;
    let heading = "# Policy for this repository's pins. \
                   `onebit-pins schema` describes every key.\nversion = 1\n";
    let mut draft = Draft {
        tables: vec![heading.to_owned()],
        unlisted: pins,
        names: HashSet::new(),
        notes: Vec::new(),
    };
    let rules = match (super::private_tree::fit(&mut draft, &index)?, preset) {
        (Some(rules), _) => rules,
        (None, Some(Preset::Engine)) => super::engine::fit(&mut draft, &index)?,
        (None, None) => Vec::new(),
    };
    for pin in std::mem::take(&mut draft.unlisted) {
        let path = pin.place.path();
        let last =
            path.rsplit('/').next().unwrap_or(path).trim_start_matches('-').replace('=', "-");
        let name = (1..)
            .map(|n| if n == 1 { last.clone() } else { format!("{last}-{n}") })
            .find(|name| !name.is_empty() && draft.names.insert(name.clone()));
        draft.tables.push(format!(
            "[pins.{}]\npath = {}\n",
            key(&name.unwrap_or(last)),
            quoted(path)
        ));
    }
    let text = [draft.tables, rules].concat().join("\n");
    let config = Config::parse(FILE_NAME, &text)?;
    disk::write(&path, headers::ensure(config.headers.as_ref(), FILE_NAME, &text))?;
    let next = if config.registry.is_some() {
        "`registry build` and `onebit-pins status`"
    } else {
        "`onebit-pins status`"
    };
    draft.notes.push(format!("Next, run {next}."));
    Ok(Initialised { written: vec![shown], notes: draft.notes, problems })
}

/// The workflows for the policy that is there, or for a new one.
pub fn init_workflows(project: &Project, preset: Option<Preset>) -> Result<Initialised> {
    let is_new = preset.is_some() || !project.config_path().exists();
    let mut done = if is_new { init(project, preset)? } else { Initialised::default() };
    let index = project.repo.index()?;
    super::workflows::write(&index, &project.pins(&index)?, &mut done)?;
    done.notes.push(
        "The bump workflows need the secret HRX_BUMP_TOKEN; \
         require the statuses that the others set."
            .to_owned(),
    );
    Ok(done)
}

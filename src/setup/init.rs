//! Writes a first `pins.toml` from the pins that are there, or adds new ones to it.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;

use super::new_policy::NewPolicy;
use super::workflows::{self, FileState};
use crate::base::text::with_line_ends_of;
use crate::base::{Error, Result, disk, parallel};
use crate::config::edit::{key, quoted, set_ci_key};
use crate::config::{CiConfig, Config, FILE_NAME, ForgeKind, Tags};
use crate::files::headers;
use crate::git::{Cache, Snapshot};
use crate::pins::undeclared::Undeclared;
use crate::pins::{Pin, Pins, Problem, Project};

/// A known project whose policy `init` can write.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Preset {
    /// The 1bit engine: its pins, AMD's tested pair, the registry and the hardware gate
    Engine,
}

/// The result of `init`.
#[derive(Default, Serialize)]
pub struct Initialised {
    pub written: Vec<String>,
    /// Workflows of ours that the policy no longer calls for.
    pub removed: Vec<String>,
    /// For each workflow that `--update` found to differ, a unified diff.
    pub differences: Vec<String>,
    pub notes: Vec<String>,
    pub problems: Vec<Problem>,
    /// Files that look like a pin or a hold, and that the new policy says nothing about.
    pub not_understood: Vec<String>,
    /// What looks like a pin and can't be managed, each with the reason.
    pub unmanageable: Vec<Undeclared>,
}

/// What `init` is to write.
pub struct InitRequest {
    pub preset: Option<Preset>,
    pub add: bool,
    /// The workflows too, with these keys of `[ci]`.
    pub workflows: Option<CiConfig>,
    pub update: bool,
}

pub fn run(project: &Project, request: &InitRequest) -> Result<Initialised> {
    if let Some(ci) = &request.workflows {
        ci.ensure_valid()?;
    }
    let has_policy = request.preset.is_none() && project.config_path().exists();
    let mut done = match request.add {
        true => add(project)?,
        false if request.workflows.is_some() && has_policy => Initialised::default(),
        false => init(project, request.preset)?,
    };
    if let Some(chosen) = &request.workflows {
        add_workflows(project, chosen, request.update, &mut done)?;
    }
    Ok(done)
}

fn init(project: &Project, preset: Option<Preset>) -> Result<Initialised> {
    let path = project.config_path();
    let shown = project.config_name();
    if path.symlink_metadata().is_ok() {
        return Err(Error::refused(format!("{shown} exists already")).hint(
            "edit it, add new pins with `onebit-pins init --add`, or move it away to start again",
        ));
    }
    let index = project.repo.index()?;
    let Pins { pins, problems, .. } =
        Pins::load(Arc::default(), &index)?.with_local_settings(&project.repo)?;
    let heading = "# Policy for this repository's pins. \
                   `onebit-pins schema` describes every key.\nversion = 1\n";
    let mut draft =
        NewPolicy { tables: vec![heading.to_owned()], unlisted: pins, ..NewPolicy::default() };
    let rules = match (super::private_tree::fit(&mut draft, &index)?, preset) {
        (Some(rules), _) => rules,
        (None, Some(Preset::Engine)) => super::engine::fit(&mut draft, &index)?,
        (None, None) => Vec::new(),
    };
    let unlisted = std::mem::take(&mut draft.unlisted);
    let cache = project.cache()?;
    let paths: Vec<&str> = unlisted.iter().map(|pin| &**pin.location.path()).collect();
    for (pin, tags) in
        unlisted.iter().zip(parallel::map(&unlisted, |pin| tag_family(cache, pin, &index)))
    {
        let name = distinct_name(pin, &paths, &mut draft.names);
        let follow = match tags {
            Ok(Some((tags, tag))) => {
                draft.notes.push(format!(
                    "{name} is on the tag {tag}, so it follows {}.",
                    tags.describe()
                ));
                tags.to_toml() + "\n"
            }
            Ok(None) => String::new(),
            Err(error) => {
                draft.notes.push(format!(
                    "{name} follows the default branch, since its tags are unknown: {error}."
                ));
                String::new()
            }
        };
        draft.tables.push(format!(
            "[pins.{}]\npath = {}\n{follow}{}",
            key(&name),
            quoted(pin.location.path()),
            draft.more_keys.remove(&**pin.location.path()).unwrap_or_default()
        ));
    }
    draft.names.extend(paths.iter().map(|&path| path.to_owned()));
    let so_far = Config::parse(FILE_NAME, &[&draft.tables[..], &rules].concat().join("\n"))?;
    let listed = Pins::load(Arc::new(so_far), &index)?;
    let unmanageable = super::file_pins::add(&mut draft, &listed, &index)?;
    let mut text = [draft.tables, rules].concat().join("\n");
    let config = Config::parse(FILE_NAME, &text)?;
    if config.gate.is_none() {
        text = [&text, include_str!("gate-example.toml")].join("\n");
    }
    disk::write(&path, headers::ensure(config.headers.as_ref(), FILE_NAME, &text))?;
    let next = if config.registry.is_some() {
        "`registry build` and `onebit-pins status`"
    } else {
        "`onebit-pins status`"
    };
    draft.notes.push(format!("Next, run {next}."));
    let pins = Pins::load(Arc::new(config), &index)?;
    let mut not_understood = super::unmanaged::find(&pins, &index)?;
    not_understood.retain(|path| unmanageable.iter().all(|it| it.path != *path));
    Ok(Initialised {
        written: vec![shown],
        notes: draft.notes,
        problems,
        not_understood,
        unmanageable,
        ..Initialised::default()
    })
}

/// Appends the pins in files that the policy doesn't list yet.
fn add(project: &Project) -> Result<Initialised> {
    let path = project.config_path();
    let shown = project.config_name();
    let Some(old) = disk::read(&path)? else { return init(project, None) };
    let index = project.repo.index()?;
    let config = Config::parse(&shown, &old)?;
    let mut draft = NewPolicy::default();
    let named = config.pins.keys().chain(config.pairs.keys()).chain(config.groups.keys());
    draft.names.extend(named.cloned().chain(index.gitlink_paths().map(String::from)));
    let unmanageable =
        super::file_pins::add(&mut draft, &Pins::load(Arc::new(config), &index)?, &index)?;
    let mut done = Initialised { notes: draft.notes, unmanageable, ..Initialised::default() };
    if draft.tables.is_empty() {
        done.notes.push(format!("There is no new pin to add to {shown}."));
        return Ok(done);
    }
    let gap = if old.ends_with('\n') { "\n" } else { "\n\n" };
    let text = old.clone() + &with_line_ends_of(&old, &format!("{gap}{}", draft.tables.join("\n")));
    Config::parse(&shown, &text).map_err(|error| {
        error.about("the new pins can't be appended").hint("write each pin as a [pins.NAME] table")
    })?;
    disk::write(&path, text)?;
    done.written.push(shown);
    Ok(done)
}

/// The tags to follow, and the one that the pin is on, unless a branch is declared.
fn tag_family(cache: &Cache, pin: &Pin, index: &Snapshot) -> Result<Option<(Tags, String)>> {
    if pin.section.as_ref().is_some_and(|section| section.branch.is_some()) {
        return Ok(None);
    }
    let listed = pin.remote(cache).tags()?;
    Ok(Tags::around(&listed, pin.written_commit(index)?)
        .map(|(tags, tag)| (tags, tag.name.clone())))
}

/// The shortest end of `path` that no other of `paths` has: `esp_phy-lib` beside `esp_wifi-lib`.
fn distinct_name(pin: &Pin, paths: &[&str], taken: &mut HashSet<String>) -> String {
    let path: &str = pin.location.path();
    // Such a folder's name says nothing about the project in it.
    let vague =
        ["source", "sources", "src", "repo", "upstream", "code", "git", "submodule", "checkout"];
    let project = pin.project().replace('=', "-");
    if path.rsplit_once('/').is_some_and(|(_, folder)| vague.contains(&folder))
        && project.starts_with(char::is_alphanumeric)
        && !paths.iter().any(|other| other.rsplit('/').next() == Some(&project))
        && taken.insert(project.clone())
    {
        return project;
    }
    let end = |path: &str, folders: usize| {
        let parts: Vec<&str> = path.split('/').collect();
        let name = parts[parts.len().saturating_sub(folders)..].join("-");
        name.replace('=', "-").trim_start_matches('-').to_owned()
    };
    let depth = path.split('/').count();
    let is_shared = |folders: usize| {
        paths.iter().any(|other| *other != path && end(other, folders) == end(path, folders))
    };
    let ends = (1..=depth).filter(|&folders| folders == depth || !is_shared(folders));
    let mut names = (ends.map(|folders| end(path, folders)).chain([path.replace('=', "-")]))
        .chain((2..).map(|number| format!("{}-{number}", end(path, depth))));
    let is_free = |name: &str| !name.is_empty() && (name == path || !paths.contains(&name));
    names.find(|name| is_free(name) && taken.insert(name.clone())).unwrap_or_default()
}

/// Writes the workflows for the policy that is there, after putting `chosen` in it.
fn add_workflows(
    project: &Project,
    chosen: &CiConfig,
    update: bool,
    done: &mut Initialised,
) -> Result<()> {
    let path = project.config_path();
    let shown = project.config_name();
    let old = disk::read(&path)?.unwrap_or_default();
    let keys = [
        ("forge", chosen.forge.map(ForgeKind::key)),
        ("secret", chosen.secret.as_deref()),
        ("install_from", chosen.install_from.as_deref()),
    ];
    let mut given = keys.into_iter().filter_map(|(key, value)| Some((key, value?)));
    let new = given.try_fold(old.clone(), |text, (key, value)| set_ci_key(&text, key, value))?;
    if new != old {
        disk::write(&path, new)?;
        if !done.written.contains(&shown) {
            done.written.push(shown);
        }
    }
    let index = project.repo.index()?;
    let pins = project.pins(&index)?;
    for file in workflows::compare(&index, &pins)? {
        let path = file.path.clone();
        match file.state {
            FileState::Current => continue,
            FileState::Outdated if !update => {
                done.notes.push(match file.is_wanted() {
                    true => format!("{path} is out of date; --update refreshes it."),
                    false => format!("{path} is no longer called for; --update removes it."),
                });
                continue;
            }
            FileState::Edited => done.notes.push(format!(
                "{path} exists and differs, so it stays; delete it to have it written anew."
            )),
            FileState::Missing | FileState::Outdated => {
                file.write(&project.repo)?;
                if file.is_wanted() { &mut done.written } else { &mut done.removed }.push(path);
            }
        }
        if update && file.state != FileState::Missing {
            done.differences.push(file.difference()?);
        }
    }
    done.notes.push(format!(
        "The bump workflows need the secret {}; in the branch rules, require the status `pins`, \
         and `hw-gate` if there is a gate. `onebit-pins doctor` checks the set-up.",
        pins.config.ci.secret_name()
    ));
    if pins.config.release.is_some() {
        let note =
            "Releases are signed if the secret ONEBIT_PINS_RELEASE_KEY has a private SSH key.";
        done.notes.push(note.to_owned());
    }
    Ok(())
}

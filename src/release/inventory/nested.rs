//! What a pin declares in its turn: its submodules, what its CMake files fetch, and its own policy's pins.

use std::sync::Arc;

use super::declared::{Declarations, WrittenDownload};
use super::options::Options;
use crate::base::{Error, Result};
use crate::config::{Config, FILE_NAME};
use crate::files::Format;
use crate::git::{Content, Edit, GITMODULES, Id, Mode, Snapshot, Url};
use crate::pins::{Pins, undeclared};
use crate::release::licence::Files;

/// Whether it is a build file of the pin itself, rather than of its tests or examples.
fn is_build_file(path: &str) -> bool {
    Format::of(path) == Some(Format::Cmake) && !undeclared::is_beside_the_product(path)
}

/// `blank` is a snapshot with no files, and `url` is where the pin comes from.
pub(super) fn declarations(
    blank: &Snapshot,
    files: &dyn Files,
    gitlinks: &[(String, Id)],
    url: &Url,
    outer: &Options,
) -> Result<Declarations> {
    let mut snapshot = blank.clone();
    let is_wanted = |path: &&str| [GITMODULES, FILE_NAME].contains(path) || is_build_file(path);
    add(&mut snapshot, files, &Vec::from_iter(files.paths().into_iter().filter(is_wanted)))?;
    let policy = snapshot.read(FILE_NAME)?.unwrap_or_default();
    let config = Config::parse(FILE_NAME, &policy)?;
    let listed = config.pins.values().filter_map(|pin| Some(&**pin.kept_in()?));
    add(&mut snapshot, files, &Vec::from_iter(listed))?;
    let mut sections = snapshot.sections()?;
    for (path, commit) in gitlinks {
        // A recursive clone takes nothing for a gitlink that has no section.
        let section = sections.iter().rfind(|section| section.normal_path() == *path);
        if section.is_some_and(|section| section.update.as_deref() != Some("none")) {
            put(&mut snapshot, path, Content::Gitlink(*commit))?;
        }
    }
    let written = sections.clone();
    for section in &mut sections {
        // The branch doesn't matter, and `.` would mean one of ours.
        section.branch = None;
        let relative = section.url.as_ref().and_then(|it| it.parse().ok()).filter(Url::is_relative);
        if let Some(relative) = relative {
            section.url = Some(relative.resolved_against(url).map_err(Error::invalid)?.to_string());
        }
    }
    let mut pins = Pins::declared_by(&sections, Arc::new(config), &snapshot)?;
    for section in pins.pins.iter_mut().filter_map(|pin| pin.section.as_mut()) {
        section.url =
            written.iter().find(|it| it.name == section.name).and_then(|it| it.url.clone());
    }
    let options = outer.of_pin(&snapshot)?;
    let mut declarations = Declarations::of(pins, snapshot, options)?;
    if url.host().is_some() {
        drop_local_paths(&mut declarations);
    }
    Ok(declarations)
}

/// As git has it, a repository from elsewhere may not make us read this machine's files.
fn drop_local_paths(declarations: &mut Declarations) {
    let Declarations { pins, archives, errors, .. } = declarations;
    for pin in pins.pins.extract_if(.., |pin| pin.source.url.host().is_none()) {
        errors.push(Error::invalid(format!("its pin {} names a local path", pin.name)));
    }
    archives.retain(|fetch| WrittenDownload::of(fetch).is_some_and(|it| !it.is_local()));
}

fn add(snapshot: &mut Snapshot, files: &dyn Files, paths: &[&str]) -> Result<()> {
    for (path, bytes) in files.read(paths)? {
        put(snapshot, &path, Content::File(Mode::File, bytes.into()))?;
    }
    Ok(())
}

fn put(snapshot: &mut Snapshot, path: &str, content: Content) -> Result<()> {
    snapshot.apply(&Edit { path: path.parse().map_err(Error::invalid)?, content })
}

//! Reads every private pin of a commit, and notes what its files are known by.

use std::collections::{HashMap, HashSet};

use super::names::{base_name, is_notice, is_usual};
use super::needles::Needles;
use super::scan::Mark;
use crate::base::{Error, Result, Visibility, progress};
use crate::files::IdFile;
use crate::git::{Cache, Export, Id, Placeholders, Remote, Repo};
use crate::pins::nested::{self, DEPTH_LIMIT, Parent};
use crate::pins::{Pin, Project};
use crate::release::containers::MemberKind;
use crate::release::sources::{Content, Policy, Sources, Tree};

/// A private repository at the commit that is pinned.
pub(super) struct PrivatePin {
    /// As the public source has it.
    pub name: String,
    remote: Remote,
    commit: Id,
    /// With a last slash. Only the names in this folder count, and the content of all.
    folder: String,
}

/// One file of a private pin.
#[derive(Clone)]
pub(super) struct PrivateFile {
    pub pin: String,
    pub path: String,
}

#[derive(Default)]
pub(super) struct PrivateFiles {
    pub by_mark: HashMap<Mark, PrivateFile>,
    pub needles: Needles,
    read: HashSet<(Id, String)>,
}

pub(super) fn pins_of(
    cache: &Cache,
    policy: &Policy,
    sources: &Sources,
) -> Result<Vec<PrivatePin>> {
    let mut found = Vec::new();
    for pin in &policy.pins.pins {
        let remote = policy.remote_of(cache, pin);
        if remote.fetch_visibility() == Visibility::Private {
            let fetch = || pin.require_pinned(cache, &policy.snapshot);
            let commit = privately(&pin.name, fetch)?;
            let folder = folder_of(pin, policy)?;
            found.push(PrivatePin { name: pin.name.clone(), remote, commit, folder });
        }
    }
    for source in &sources.private {
        let commit = privately(&source.name, || source.remote.resolve_revision(&source.revision))?;
        if found.iter().all(|known| known.commit != commit) {
            let name = source.name.clone();
            found.push(PrivatePin {
                name,
                remote: source.remote.clone(),
                commit,
                folder: String::new(),
            });
        }
    }
    Ok(found)
}

/// Whatever goes wrong, the search has no answer, and the cause may have private words in it.
fn privately<T>(name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    progress::withheld_if(Visibility::Private, work).map_err(|error| {
        let cause = Visibility::Private.view(error);
        let fault = format!("cannot read the private pin {name}, so no package can be searched");
        let hint = "run it with access to that repository; the cause is shown in a terminal";
        Error { message: fault, ..cause }.hint(hint).cannot_tell()
    })
}

fn folder_of(pin: &Pin, policy: &Policy) -> Result<String> {
    let Some(file) = pin.rules.file.as_ref().filter(|file| file.folder_key.is_some()) else {
        return Ok(String::new());
    };
    let text = policy.snapshot.read(&file.path)?.unwrap_or_default();
    let written =
        IdFile { path: &file.path, text: &text, key: file.folder_key.as_deref() }.value()?;
    let parts = written.unwrap_or_default().split('/').filter(|part| !["", "."].contains(part));
    Ok(parts.map(|part| format!("{part}/")).collect())
}

impl PrivateFiles {
    pub fn add(&mut self, project: &Project, pin: &PrivatePin) -> Result<()> {
        if !self.read.insert((pin.commit, pin.folder.clone())) {
            return Ok(());
        }
        let cache = project.cache()?;
        let top = Parent { path: String::new(), remote: pin.remote.clone(), commit: pin.commit };
        let count =
            privately(&pin.name, || self.add_repository(cache, &project.repo, pin, &top, 0))?;
        if count == 0 {
            let fault = format!("the private pin {} has no files to search for", pin.name);
            return Err(
                Error::invalid(fault).hint("check its commit, and the folder that it names")
            );
        }
        Ok(())
    }

    /// Returns how many files it and its submodules have in the pin's folder.
    fn add_repository(
        &mut self,
        cache: &Cache,
        repo: &Repo,
        pin: &PrivatePin,
        parent: &Parent,
        depth: usize,
    ) -> Result<usize> {
        if depth > DEPTH_LIMIT {
            return Err(Error::invalid(format!("it is nested over {DEPTH_LIMIT} levels deep")));
        }
        parent.remote.fetch_content_of(parent.commit)?;
        let scratch = cache.temp_dir()?;
        let export = Export::of_remote(&parent.remote, parent.commit, scratch.path())?;
        let tree = Tree::new(pin.name.clone(), String::new(), Content::Git(export));
        let mut count = 0;
        tree.each_member(Placeholders::Kept, |member, content| {
            let path = format!("{}{}", parent.path, String::from_utf8_lossy(&member.path));
            if member.kind == MemberKind::Folder {
                return Ok(());
            }
            let is_pinned = path.starts_with(&pin.folder);
            count += usize::from(is_pinned);
            if is_notice(&path) {
                return Ok(());
            }
            let sums = self.needles.add(content).map_err(|it| Error::system(it.to_string()))?;
            let name = Some(base_name(&path)).filter(|name| is_pinned && !is_usual(name));
            let name = name.map(|name| Mark::Name(name.to_owned()));
            for mark in sums.into_iter().map(Mark::Content).chain(name) {
                let file = || PrivateFile { pin: pin.name.clone(), path: path.clone() };
                self.by_mark.entry(mark).or_insert_with(file);
            }
            Ok(())
        })?;
        for (_, child) in nested::children(cache, repo, parent)? {
            count += self.add_repository(cache, repo, pin, &child?, depth + 1)?;
        }
        Ok(count)
    }
}

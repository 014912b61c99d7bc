//! Fetches the sources level by level, in an order that depends only on their content.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::Serialize;

use super::declared::{Entrance, SCRIPT_LIMIT, Surroundings, Target, floating, may_set_options};
use super::policy::{Policy, PrivateTables};
use super::tree::{Content, Tree};
use super::unpacked::plain_name;
use super::wanted::{Arrival, Need, Origin, Wanted};
use crate::base::{Error, Result, Visibility, disk, parallel};
use crate::files::{CmakeTree, Extent, Fetch, Fetcher, names_in};
use crate::git::{Cache, Export, Id, Remote};
use crate::pins::Project;
use crate::pins::nested::{self, DEPTH_LIMIT, Parent};

/// Where the sources that CMake fetches go.
pub const FETCHED_FOLDER: &str = "offline-sources";

pub struct Sources {
    /// The project's own comes first.
    pub trees: Vec<Tree>,
    /// For each key that `offline.cmake` looks up, a folder or a file in the archive.
    pub redirects: BTreeMap<String, String>,
    /// Whether any of the CMake files has a `file(DOWNLOAD)`.
    pub downloads_files: bool,
    pub private: Vec<PrivateSource>,
    /// Whether anything was left out as private. That may be a download, which `private` lacks.
    pub lacks_private: bool,
    pub omissions: Vec<Omission>,
    scratch: disk::TempDir,
}

/// A repository that the public source names, and that was not read.
pub struct PrivateSource {
    pub name: String,
    pub remote: Remote,
    pub revision: String,
}

/// Something public that the archive lacks.
#[derive(Serialize)]
pub struct Omission {
    pub name: String,
    pub why: String,
    /// Whether a build with the default options may ask for it.
    pub may_be_needed: bool,
}

struct Walk<'a> {
    project: &'a Project,
    cache: &'a Cache,
    policy: &'a Policy,
    sources: Sources,
    next: Vec<Wanted>,
    /// The keys and the folders that have been given out.
    taken: HashSet<String>,
}

/// A submodule, by its path in the repository that has it.
struct Link {
    path: String,
    remote: Remote,
    commit: Id,
}

impl Sources {
    pub fn fetch(project: &Project, policy: &Policy, commit: Id) -> Result<Sources> {
        let cache = project.cache()?;
        let sources = Sources {
            trees: Vec::new(),
            redirects: BTreeMap::new(),
            downloads_files: false,
            private: Vec::new(),
            lacks_private: false,
            omissions: Vec::new(),
            scratch: cache.temp_dir()?,
        };
        let mut walk =
            Walk { project, cache, policy, sources, next: Vec::new(), taken: HashSet::new() };
        walk.enter_project(commit)?;
        for depth in 0.. {
            let level = std::mem::take(&mut walk.next);
            let Some(first) = level.first() else { break };
            if depth == DEPTH_LIMIT {
                let fault = format!("{} is nested over {DEPTH_LIMIT} levels deep", first.name);
                return Err(Error::invalid(fault).hint("see whether a source contains itself"));
            }
            let numbered = Vec::from_iter(level.iter().enumerate());
            let scratch = walk.sources.scratch.path();
            let arrivals = parallel::map(&numbered, |(number, wanted)| {
                wanted.fetch(cache, &scratch.join(format!("{depth}-{number}")))
            });
            for (wanted, arrival) in level.iter().zip(arrivals) {
                let entered = arrival.and_then(|arrival| walk.enter(wanted, arrival));
                entered.map_err(|error| error.about(&wanted.name))?;
            }
        }
        Ok(walk.sources)
    }
}

impl Walk<'_> {
    fn enter_project(&mut self, commit: Id) -> Result<()> {
        let folder = self.sources.scratch.path().join("own");
        disk::create_dir(&folder)?;
        let export = Export::of_repo(&self.project.repo, self.cache.transport(), commit, &folder)?;
        let tree = Tree::new("this repository".to_owned(), String::new(), Content::Git(export));
        let mut paths = tree.paths();
        paths.retain(|path| !tree.is_ignored(path));
        let cmake = CmakeTree::read(&paths, &|path, limit| tree.read(path, limit), Extent::Whole)?;
        if let Some(fault) = cmake.faults.first() {
            return Err(fault.clone());
        }
        let mut links = Vec::new();
        for pin in &self.policy.pins.pins {
            if pin.section.as_ref().is_some_and(|it| it.update.as_deref() != Some("none")) {
                links.push(Link {
                    path: pin.location.path().to_string(),
                    remote: self.policy.remote_of(self.cache, pin),
                    commit: pin.written_commit(&self.policy.snapshot)?,
                });
            }
        }
        links.sort_by(|one, other| one.path.cmp(&other.path));
        self.add(tree, links, &cmake.fetches, &Surroundings::default(), &PrivateTables::default())
    }

    fn enter(&mut self, wanted: &Wanted, arrival: Arrival) -> Result<()> {
        let name = wanted.name.clone();
        let content = match (arrival, &wanted.origin) {
            (Arrival::Content(content), _) => content,
            (Arrival::Private, Origin::Git { remote, revision }) => {
                let source =
                    PrivateSource { name, remote: remote.clone(), revision: revision.clone() };
                self.sources.private.push(source);
                self.sources.lacks_private = true;
                // Not even an empty folder stands for it.
                for tree in &mut self.sources.trees {
                    let inner = wanted.folder.strip_prefix(&tree.folder);
                    tree.ignored.extend(inner.map(String::from));
                }
                return Ok(());
            }
            _ if wanted.need == Need::Certain => return Err(floating("its GIT_TAG is a branch")),
            _ => {
                self.omit(name, &floating("its GIT_TAG is a branch"), wanted.need);
                return Ok(());
            }
        };
        let place = match &content {
            Content::Download(unpacked) => unpacked.file_name.as_ref(),
            Content::Git(_) => None,
        };
        let place = place.map_or(wanted.folder.clone(), |file| format!("{}/{file}", wanted.folder));
        self.sources.redirects.extend(wanted.keys.iter().map(|key| (key.clone(), place.clone())));
        let mut tree = Tree::new(name, format!("{}/", wanted.folder), content);
        let extent = Extent::Defaults { named: &wanted.surroundings.named };
        let cmake = CmakeTree::read(&tree.paths(), &|path, limit| tree.read(path, limit), extent)?;
        tree.keep(&cmake.needed);
        for fault in &cmake.faults {
            self.omit(format!("what {} fetches", tree.name), fault, Need::Possible);
        }
        let private = PrivateTables::of(&tree)?;
        let links = self.links_of(wanted, &tree, &private)?;
        self.add(tree, links, &cmake.fetches, &wanted.surroundings, &private)
    }

    fn links_of(&self, wanted: &Wanted, tree: &Tree, private: &PrivateTables) -> Result<Vec<Link>> {
        let (Origin::Git { remote, .. }, Some(export)) = (&wanted.origin, tree.export()) else {
            return Ok(Vec::new());
        };
        let parent = Parent { path: String::new(), remote: remote.clone(), commit: export.commit };
        let mut links = Vec::new();
        for (path, child) in nested::children(self.cache, &self.project.repo, &parent)? {
            let covers = |listed: &String| {
                format!("{path}/").starts_with(&format!("{}/", listed.trim_end_matches('/')))
            };
            if wanted.submodules.as_ref().is_none_or(|listed| listed.iter().any(covers)) {
                let child = child.map_err(|error| error.about(format!("its submodule {path}")))?;
                let url = child.remote.url();
                let visibility = Visibility::private_if(private.has(&path, Some(url)));
                let remote = self.policy.remote_at(self.cache, url, visibility);
                links.push(Link { path, remote, commit: child.commit });
            }
        }
        Ok(links)
    }

    /// Keeps a tree, and asks for what it needs in its turn.
    fn add(
        &mut self,
        tree: Tree,
        links: Vec<Link>,
        fetches: &[Arc<Fetch>],
        outer: &Surroundings,
        private: &PrivateTables,
    ) -> Result<()> {
        let mut around = outer.clone();
        if !links.is_empty() || !fetches.is_empty() {
            add_words(&tree, Arc::make_mut(&mut around.named))?;
        }
        for link in links.into_iter().filter(|link| !tree.is_ignored(&link.path)) {
            let folder = format!("{}{}", tree.folder, link.path);
            self.next.push(Wanted {
                name: folder.clone(),
                folder,
                origin: Origin::Git { remote: link.remote, revision: link.commit.to_string() },
                keys: Vec::new(),
                submodules: None,
                need: Need::Certain,
                surroundings: around.at(Entrance::Submodule { path: &link.path }, fetches),
            });
        }
        for (index, fetch) in fetches.iter().enumerate() {
            if outer.overrides(fetch) {
                continue;
            }
            let name = format!("{} ({}{})", fetch.title(), tree.folder, fetch.statement.position());
            // One of a declaration's values may be a setting of the user's, which only a build knows.
            let is_alone = !fetches.iter().any(|other| {
                other.statement.overlaps(&fetch.statement) && Target::of(other).is_ok()
            });
            let need = Need::of(fetch, tree.folder.is_empty());
            let is_private = private.has(&fetch.title(), fetch.repository.as_ref());
            match self.wanted_by(fetch, &name, &tree, Visibility::private_if(is_private)) {
                Ok(wanted) => {
                    let surroundings = around.at(Entrance::Fetched { index }, fetches);
                    self.next.extend(wanted.map(|it| Wanted { need, surroundings, ..it }));
                }
                Err(error) if !is_alone => self.omit(name, &error, Need::Unlikely),
                Err(error) if need == Need::Certain => return Err(error.about(name)),
                Err(error) => self.omit(name, &error, need),
            }
        }
        self.sources.trees.push(tree);
        Ok(())
    }

    /// `None` if it has been asked for, or is private.
    fn wanted_by(
        &mut self,
        fetch: &Fetch,
        name: &str,
        tree: &Tree,
        visibility: Visibility,
    ) -> Result<Option<Wanted>> {
        let fetcher = fetch.declared.as_ref().map(|it| it.fetcher);
        self.sources.downloads_files |= fetcher == Some(Fetcher::FileDownload);
        if self.policy.withholds(fetch) {
            self.sources.lacks_private = true;
            return Ok(None);
        }
        let Some(declared) = &fetch.declared else {
            return Err(Error::invalid("another program than CMake fetches it"));
        };
        let target = Target::of(fetch)?;
        let keys = target.keys();
        if keys.iter().all(|key| self.taken.contains(key)) {
            return Ok(None);
        }
        let is_own = tree.folder.is_empty();
        let origin = match target {
            Target::Clone { url, revision } => {
                let url = if is_own { self.project.repo.absolute_url(&url)? } else { url };
                if url.is_relative_path() {
                    return Err(Error::invalid("its repository is a relative path"));
                }
                Origin::Git {
                    remote: self.policy.remote_at(self.cache, &url, visibility),
                    revision,
                }
            }
            Target::Download(_) if visibility == Visibility::Private => {
                self.sources.lacks_private = true;
                return Ok(None);
            }
            Target::Download(download) => {
                // Someone else's build file must not put a file of this machine into a release.
                let is_local = download.addresses.iter().any(|it| it.starts_with("file:"));
                if is_local && !is_own && download.hash.is_none() {
                    return Err(Error::invalid("it names a local file, and has no hash"));
                }
                Origin::Download(download)
            }
        };
        self.taken.extend(keys.iter().cloned());
        Ok(Some(Wanted {
            name: name.to_owned(),
            folder: self.free_folder(&fetch.title()),
            origin,
            keys,
            submodules: declared.submodules.clone(),
            need: Need::Unlikely,
            surroundings: Surroundings::default(),
        }))
    }

    fn free_folder(&mut self, title: &str) -> String {
        let plain = format!("{FETCHED_FOLDER}/{}", plain_name(title).to_lowercase());
        let mut folder = plain.clone();
        for number in 2.. {
            if self.taken.insert(folder.clone()) {
                break;
            }
            folder = format!("{plain}-{number}");
        }
        folder
    }

    fn omit(&mut self, name: String, error: &Error, need: Need) {
        let may_be_needed = need != Need::Unlikely;
        let omissions = &mut self.sources.omissions;
        match omissions.iter_mut().find(|known| known.name == name) {
            Some(known) => known.may_be_needed |= may_be_needed,
            None => omissions.push(Omission { name, why: error.message.clone(), may_be_needed }),
        }
    }
}

fn add_words(tree: &Tree, words: &mut HashSet<String>) -> Result<()> {
    for path in tree.paths() {
        if may_set_options(path, tree.folder.is_empty())
            && let Some(bytes) = tree.read(path, SCRIPT_LIMIT)?
        {
            words.extend(names_in(&String::from_utf8_lossy(&bytes)).map(String::from));
        }
    }
    Ok(())
}

//! A private checkout beside the public repository, and how its own pins lag the public ones.

use std::path::Path;

use serde::Serialize;

use super::{Options, Pin, Pins, Project};
use crate::base::{Error, PublicView, Result, Text, Visibility, parallel};
use crate::config::FILE_NAME;
use crate::git::{Id, Repo, Snapshot, Url};

/// The checkout that `--private` names.
pub struct PrivateTree {
    pub project: Project,
    /// The public repository's own remote.
    public_origin: Url,
}

/// A private pin beside the public pin of the same name. It has ids and numbers only.
#[derive(Serialize)]
pub struct PrivateRow {
    /// Private unless the public repository has a pin of this name.
    pub name: Text,
    pub public: Option<Id>,
    pub private: Option<Id>,
    /// The public pin's commits that the private one lacks.
    pub behind: Option<usize>,
    /// The same, against the newest tested pair.
    pub behind_pair: Option<usize>,
    pub patches: Option<usize>,
    pub error: Option<Error>,
}

impl PrivateTree {
    pub fn open(public: &Project, folder: &Path) -> Result<PrivateTree> {
        let lacks = |what: &str| {
            Error::invalid(format!("the --private folder {} {what}", folder.display()))
        };
        if !folder.is_dir() {
            return Err(lacks("doesn't exist").hint("clone the private repository there"));
        }
        if !folder.join(".git").exists() {
            return Err(
                lacks("has no .git").hint("name the top of the private repository's checkout")
            );
        }
        let repo = Repo::open(folder)?;
        if repo.root() == public.repo.root() {
            return Err(
                lacks("is this repository itself").hint("name the private repository's checkout")
            );
        }
        Ok(PrivateTree {
            project: Project::new(repo, Options { config: None, offline: public.options.offline }),
            public_origin: public.repo.origin()?,
        })
    }

    pub fn has_policy(&self) -> bool {
        self.project.config_path().exists()
    }

    pub fn ensure_policy(&self) -> Result<()> {
        let has_submodules = self.project.repo.index()?.gitlink_paths().next().is_some();
        match (self.has_policy(), has_submodules) {
            (true, _) => Ok(()),
            (false, true) => {
                Err(Error::invalid(format!("the --private folder has no {FILE_NAME}"))
                    .hint("run `onebit-pins init` in it, and commit that file"))
            }
            (false, false) => Err(Error::invalid(format!(
                "the --private folder has no {FILE_NAME} and \
                 no submodule, so it pins nothing of its own"
            ))
            .hint("for an add-on, bump the private file pin that names its commit")),
        }
    }

    /// Its pins, all private, and aware of the public remotes that they must never push to.
    pub fn pins(&self, snapshot: &Snapshot, public: &Pins) -> Result<Pins> {
        let mut pins = self.project.pins(snapshot)?.made_private();
        pins.public_elsewhere =
            public.public_urls().chain([&self.public_origin]).cloned().collect();
        Ok(pins)
    }

    pub fn beside(&self, public: &Pins, index: &Snapshot) -> Result<Vec<PrivateRow>> {
        let own_index = self.project.repo.index()?;
        let mut rows = Vec::new();
        for pin in public.pins.iter().filter(|pin| pin.is_private_file_pin()) {
            rows.push(self.whole(pin, pin.require_pinned(self.project.cache()?, index)?)?);
        }
        if rows.is_empty() || own_index.gitlink_paths().next().is_some() {
            self.ensure_policy()?;
        }
        let own = self.pins(&own_index, public).map_err(Error::public_view)?;
        rows.extend(parallel::map(&own.pins, |pin: &Pin| {
            let public_pin = public.pins.iter().find(|it| it.name == pin.name);
            let name = Visibility::private_if(public_pin.is_none()).text(&pin.name);
            let mut row = PrivateRow::new(
                name,
                public_pin.and_then(|public_pin| public_pin.written_commit(index).ok()),
                pin.written_commit(&own_index).ok(),
            );
            let measured = public_pin
                .map_or(Ok(()), |public_pin| self.measure(&mut row, &own, pin, public_pin));
            PrivateRow { error: measured.err().map(Error::public_view), ..row }
        }));
        Ok(rows)
    }

    /// The tree itself, where the public repository pins it in a file.
    fn whole(&self, pin: &Pin, pinned: Id) -> Result<PrivateRow> {
        let repo = &self.project.repo;
        if !self.has_policy() && repo.try_resolve(&pinned.to_string())?.is_none() {
            return Err(Error::invalid(format!(
                "the --private folder has no {FILE_NAME}, and lacks {}, the commit of {}",
                pinned.short(),
                pin.name
            ))
            .hint("name the private repository's checkout, and run `git fetch` in it"));
        }
        Ok(PrivateRow::new(Visibility::Public.text(&pin.name), Some(pinned), Some(repo.head()?)))
    }

    fn measure(&self, row: &mut PrivateRow, own: &Pins, pin: &Pin, public_pin: &Pin) -> Result<()> {
        let (Some(theirs), Some(ours)) = (row.public, row.private) else { return Ok(()) };
        // The tree's own git settings may name its key.
        let cache = self.project.cache()?;
        let repo = &self.project.repo;
        let known = own.fetch_named_for(cache, pin)?;
        let distance = pin.fetch_distance(cache, ours, &public_pin.source, theirs, &known)?;
        (row.behind, row.patches) = distance.map(|it| (it.behind, it.patches)).unzip();

        // A pin that is past the public one has commits of upstream that are no patches.
        let upstream = pin.upstream(repo).map_or(pin.source.clone(), |(_, source)| source);
        let target = known.first().copied().map_or_else(|| upstream.require_tip(cache), Ok)?;
        if let Some(distance) = pin.fetch_distance(cache, ours, &upstream, target, &known)? {
            row.patches = row.patches.map(|patches| patches.min(distance.patches));
            row.behind_pair = (!known.is_empty()).then_some(distance.behind);
        }
        Ok(())
    }
}

impl PrivateRow {
    fn new(name: Text, public: Option<Id>, private: Option<Id>) -> PrivateRow {
        PrivateRow {
            name,
            public,
            private,
            behind: None,
            behind_pair: None,
            patches: None,
            error: None,
        }
    }
}

//! A private checkout beside the public repository, and how its own pins lag the public ones.

use std::path::Path;

use serde::Serialize;

use super::{Options, Pin, Pins, Place, Project};
use crate::base::{Error, Result, Text, Visibility, parallel};
use crate::config::FILE_NAME;
use crate::git::{Id, Repo, Snapshot};

pub struct PrivateTree {
    pub project: Project,
}

/// A private pin beside its public namesake. It holds ids and numbers only.
#[derive(Serialize)]
pub struct Beside {
    /// Private unless the public repository has a pin of this name.
    pub name: Text,
    pub public: Option<Id>,
    pub private: Option<Id>,
    /// The public pin's commits that the private one lacks.
    pub behind: Option<usize>,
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
        })
    }

    pub fn has_policy(&self) -> bool {
        self.project.config_path().exists()
    }

    pub fn ensure_policy(&self) -> Result<()> {
        let has_submodules = self.project.repo.index()?.gitlink_paths().next().is_some();
        match (self.has_policy(), has_submodules) {
            (true, _) => Ok(()),
            (false, true) => Err(Error::invalid(format!("the --private folder has no {FILE_NAME}")).hint("run `onebit-pins init` in it, and commit that file")),
            (false, false) => Err(Error::invalid(format!("the --private folder has no {FILE_NAME} and no submodule, so it pins nothing of its own"))
                .hint("for an add-on, bump the private file pin that names its commit")),
        }
    }

    /// Its pins, all private, and aware of the public remotes that they must never push to.
    pub fn pins(&self, snapshot: &Snapshot, public: &Pins) -> Result<Pins> {
        let mut pins = self.project.pins(snapshot)?.made_private();
        pins.public_elsewhere = public.public_urls().cloned().collect();
        Ok(pins)
    }

    pub fn beside(
        &self,
        project: &Project,
        public: &Pins,
        index: &Snapshot,
    ) -> Result<Vec<Beside>> {
        let own_index = self.project.repo.index()?;
        let head = self.project.repo.head()?;
        // The tree itself, where the public repository pins it in a file.
        let whole = public
            .pins
            .iter()
            .filter(|pin| pin.is_private() && matches!(pin.place, Place::File(_)));
        let mut rows: Vec<Beside> = whole
            .map(|pin| {
                Beside::new(Visibility::Public.text(&pin.name), pin.commit(index).ok(), Some(head))
            })
            .collect();
        if rows.is_empty() || own_index.gitlink_paths().next().is_some() {
            self.ensure_policy()?;
        }
        let own = self.pins(&own_index, public).map_err(Error::withheld)?;
        let cache = project.cache()?;
        rows.extend(parallel::map(&own.pins, |pin: &Pin| {
            let twin = public.pins.iter().find(|it| it.name == pin.name);
            let name = Visibility::private_if(twin.is_none()).text(&pin.name);
            let mut row = Beside::new(
                name,
                twin.and_then(|twin| twin.commit(index).ok()),
                pin.commit(&own_index).ok(),
            );
            if let (Some(twin), Some(theirs), Some(ours)) = (twin, row.public, row.private) {
                match pin.distance(cache, ours, &twin.source, theirs) {
                    Ok(distance) => {
                        (row.behind, row.patches) =
                            distance.map(|it| (it.behind, it.patches)).unzip()
                    }
                    Err(error) => row.error = Some(error.withheld()),
                }
            }
            row
        }));
        Ok(rows)
    }
}

impl Beside {
    fn new(name: Text, public: Option<Id>, private: Option<Id>) -> Beside {
        Beside { name, public, private, behind: None, patches: None, error: None }
    }
}

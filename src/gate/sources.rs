//! Gets the sources to their pins, so that nothing else is ever tested under a pin's name.

use std::path::{Path, PathBuf};

use super::Workspace;
use crate::base::text::clip;
use crate::base::{Error, PublicView, Result, Visibility, progress};
use crate::config::GateConfig;
use crate::git::{Cache, Checkout, CheckoutState, Id, Repo, Snapshot, UpdateMode};
use crate::pins::checkout::{Job, Nested, check_out};
use crate::pins::{Location, Pin, Pins};

/// The submodules and the private tree that the gate builds.
pub struct Sources<'a> {
    pub cache: &'a Cache,
    pub pins: &'a Pins,
    pub snapshot: &'a Snapshot,
    pub gate: &'a GateConfig,
}

impl Sources<'_> {
    fn submodules(&self) -> Vec<&Pin> {
        let repo = self.snapshot.repo();
        // Git's settings may leave one out, unless the gate needs it or a build could find it there.
        let is_wanted = |pin: &Pin| {
            self.gate.pins.contains(&pin.name)
                || !matches!(pin.update_mode(repo), Ok(UpdateMode::Skip(_)))
                || repo.root().join(&**pin.location.path()).join(".git").exists()
        };
        let is_source = |pin: &&Pin| {
            matches!(pin.location, Location::Gitlink(_))
                && self
                    .gate
                    .sources
                    .as_ref()
                    .map_or_else(|| is_wanted(pin), |it| it.contains(&pin.name))
        };
        self.pins.pins.iter().filter(is_source).collect()
    }

    fn jobs<'p>(&self, pins: impl IntoIterator<Item = &'p Pin>, is_named: bool) -> Vec<Job<'p>> {
        let nested = Nested::all_if(self.gate.recursive);
        pins.into_iter().map(|pin| Job { pin, is_named, nested }).collect()
    }

    pub fn bring_to_pins(&self) -> Result<()> {
        self.gate.pins.iter().try_for_each(|name| self.pins.pin(name).map(drop))?;
        for done in check_out(self.cache, self.snapshot, &self.jobs(self.submodules(), true)) {
            done.error.map_or(Ok(()), |error| Err(error.about(done.name)))?;
        }
        for pin in self.submodules() {
            let path = pin.location.path();
            if !Repo::open(&self.snapshot.repo().file(path)?)?.is_pristine()? {
                return Err(Error::invalid(format!(
                    "the checkout in {path} has files that its pin doesn't"
                ))
                .hint(format!("`git -C {path} status` lists them")));
            }
        }
        Ok(())
    }

    /// A step or a check may read them, and the receipt would cover a commit that lacks them.
    pub fn warn_of_untracked(&self) -> Result<()> {
        let mut paths = self.snapshot.repo().untracked()?;
        paths.retain(|path| !self.gate.checked_path().starts_with(path.as_str()));
        if !paths.is_empty() {
            let paths = clip(&paths.join(", "), 200);
            progress::warn(&format!("not tracked, so the receipt says nothing of them: {paths}"));
        }
        Ok(())
    }

    pub fn are_at_pins(&self) -> Result<bool> {
        for pin in self.submodules() {
            let state = pin
                .checkout(self.snapshot.repo())?
                .map(|checkout| checkout.state(pin.commit(self.snapshot)?));
            if state.transpose()? != Some(CheckoutState::AtPin) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The gated pin that says which commit of the private tree belongs to this content.
    fn private_pin(&self) -> Option<&Pin> {
        self.pins
            .pins
            .iter()
            .find(|pin| pin.is_private_tree() && self.gate.pins.contains(&pin.name))
    }

    /// The private tree and its commit: the user's own checkout, or else one of ours at the pin.
    pub fn private_tree(&self, workspace: &Workspace) -> Result<(PathBuf, Id)> {
        let pinned = self
            .private_pin()
            .map(|pin| pin.commit(self.snapshot).map(|commit| (pin, commit)))
            .transpose()?;
        let folder = match (&workspace.private, pinned) {
            // Resolved, so that the build starts anew when a link is pointed at another folder.
            (Some(folder), _) => folder.canonicalize().unwrap_or_else(|_| folder.clone()),
            (None, None) => return Err(Error::invalid("the private build needs --private DIR")),
            (None, Some((pin, commit))) => {
                let (folder, remote) = (workspace.work.join("private"), pin.remote(self.cache));
                let checkout = Checkout::new(folder.clone(), Visibility::Private);
                checkout.move_to(&remote, commit, UpdateMode::Checkout)?;
                folder
            }
        };
        let commit = head_of(&folder)?;
        if let Some((pin, pinned)) = pinned.filter(|&(_, pinned)| pinned != commit) {
            return Err(Error::invalid(format!(
                "the private tree is at {}, but {} is pinned at {}",
                commit.short(),
                pin.name,
                pinned.short()
            )));
        }
        self.bring_private_pins(&folder).map_err(|error| Error {
            message: "the private tree's submodules can't be put at their pins".to_owned(),
            ..error.public_view()
        })?;
        match Repo::open(&folder)?.is_pristine()? {
            true => Ok((folder, commit)),
            false => Err(Error::invalid("the private tree has changes that are not committed")),
        }
    }

    fn bring_private_pins(&self, folder: &Path) -> Result<()> {
        let index = Repo::open(folder)?.index()?;
        let pins = Pins::load(std::sync::Arc::default(), &index)?;
        let pins = pins.with_local_settings(index.repo())?.made_private();
        let done = check_out(self.cache, &index, &self.jobs(&pins.pins, false));
        done.into_iter().find_map(|done| done.error).map_or(Ok(()), Err)
    }
}

fn head_of(folder: &Path) -> Result<Id> {
    if !folder.join(".git").exists() {
        return Err(Error::invalid("the --private folder is not the top of a git checkout"));
    }
    Repo::open(folder)?.head()
}

pub fn is_clean_at(folder: &Path, commit: Id) -> Result<bool> {
    Ok(Checkout::new(folder.to_owned(), Visibility::Private).state(commit)? == CheckoutState::AtPin)
}

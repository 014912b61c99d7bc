//! `bump --private`: a bump in a private checkout, reported from the public repository.

use super::{Bumps, Goal, Mode, Targets, To, run_in};
use crate::base::{Error, PublicView, Result};
use crate::pins::private_tree::PrivateTree;
use crate::pins::{Pin, Project};

/// Bumps that were made in a private tree. Only their public view may be shown.
pub struct PrivateBumps {
    pub done: Bumps,
    /// The pins and pairs that the public repository has too, or that the user named.
    pub public_names: Vec<String>,
}

pub(super) fn run(
    project: &Project,
    tree: &PrivateTree,
    targets: &Targets,
    mode: Mode,
) -> Result<Bumps> {
    let public = project.pins(&project.repo.index()?)?;
    if let [name] = &targets.names[..]
        && public.pin(name).is_ok_and(Pin::is_private_file_pin)
    {
        let mut targets = targets.clone();
        targets.to.push(To { pin: None, rev: tree.project.repo.head()?.to_string() });
        return super::run(project, &Goal::Targets(targets, None), mode);
    }
    tree.ensure_policy()?;
    let own = tree.pins(&tree.project.repo.index()?, &public).map_err(Error::public_view)?;
    let is_listed = |name: &str| own.unit(name).is_ok() || own.config.pins.contains_key(name);
    if let Some(name) = targets.names.iter().find(|name| !is_listed(name)) {
        return Err(Error::invalid(format!(
            "the --private folder has no pin or pair named `{name}`"
        ))
        .hint("add it to the pins.toml there"));
    }
    let goal = Goal::Targets(targets.clone(), None);
    let done = run_in(&tree.project, &goal, mode, |snapshot| tree.pins(snapshot, &public));
    let names = own.pins.iter().map(|pin| &pin.name).chain(own.pairs.iter().map(|pair| &pair.name));
    let shared = names.filter(|name| public.unit(name).is_ok());
    let public_names = shared.chain(&targets.names).cloned().collect();
    Ok(PrivateBumps { done: done.map_err(Error::public_view)?, public_names }.public_view())
}

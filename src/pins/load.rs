//! Joins `pins.toml`, `.gitmodules` and the gitlinks into a list of pins.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Pair, Pin, Pins, Place, Problem, Source};
use crate::base::{Error, Exit, Result, Visibility};
use crate::config::{Config, Follow, Hold, PinConfig};
use crate::files::IdFile;
use crate::git::{GITMODULES, RefName, Repo, RepoPath, Snapshot, Stanza, Url};

impl Pins {
    pub fn load(config: Arc<Config>, snapshot: &Snapshot) -> Result<Pins> {
        let stanzas = snapshot.stanzas()?;
        let path_of = |stanza: &Stanza| {
            let written = stanza.path.clone().unwrap_or_else(|| stanza.name.clone());
            written.parse::<RepoPath>().map_or(written, |path| path.to_string())
        };
        let by_path: HashMap<String, &Stanza> = stanzas.iter().map(|s| (path_of(s), s)).collect();

        let mut wanted = indexmap::IndexMap::new();
        for (name, rules) in &config.pins {
            let path = rules.file.as_ref().map(|file| &file.path).or(rules.path.as_ref());
            wanted.insert(
                name.clone(),
                (path.map_or(name.clone(), RepoPath::to_string), Some(rules)),
            );
        }
        let mut claimed: std::collections::HashSet<String> =
            wanted.values().map(|(path, _)| path.clone()).collect();
        for path in stanzas.iter().map(path_of).chain(snapshot.gitlink_paths().map(String::from)) {
            if claimed.insert(path.clone()) {
                let name =
                    if wanted.contains_key(&path) { format!("./{path}") } else { path.clone() };
                wanted.insert(name, (path, None));
            }
        }

        let (mut pins, mut problems) = (Vec::new(), Vec::new());
        for (name, (path, rules)) in wanted {
            let stanza = by_path.get(&path).copied();
            match load_pin(&name, &path, rules.cloned().unwrap_or_default(), stanza, snapshot) {
                Ok(pin) => pins.push(pin),
                Err(error) => {
                    let is_leftover = rules.is_none()
                        && error.exit() == Exit::CannotTell
                        && snapshot.entry(&path).is_ok();
                    problems.push(Problem { name, path, error, is_leftover });
                }
            }
        }
        let pairs = config.pairs.iter().map(|(name, pair)| Pair::load(name, pair, snapshot.repo()));
        Ok(Pins {
            pairs: pairs.collect::<Result<_>>()?,
            config,
            pins,
            problems,
            public_elsewhere: Vec::new(),
        })
    }
}

fn load_pin(
    name: &str,
    path: &str,
    rules: PinConfig,
    stanza: Option<&Stanza>,
    snapshot: &Snapshot,
) -> Result<Pin> {
    let repo = snapshot.repo();
    let (place, url, declared) = match (&rules.file, &rules.url) {
        (Some(file), Some(url)) => (Place::File(file.clone()), repo.absolute_url(url)?, None),
        _ => {
            let checked = path.parse().map_err(|fault| Error::refused(fault).about(GITMODULES))?;
            let (url, branch) = submodule(path, stanza, snapshot)?;
            (Place::Gitlink(checked), url, branch)
        }
    };
    let follow = rules.follow.clone().or(declared.map(Follow::Branch));
    let source = Source { url, follow, visibility: Visibility::private_if(rules.private) };
    let hold = match &rules.hold_file {
        Some(file) => read_hold(file, snapshot)?,
        None => rules.hold.clone(),
    };
    Ok(Pin { name: name.to_owned(), place, source, hold, rules })
}

fn submodule(
    path: &str,
    stanza: Option<&Stanza>,
    snapshot: &Snapshot,
) -> Result<(Url, Option<RefName>)> {
    let stanza = match (stanza, snapshot.gitlink(path)?) {
        (Some(stanza), Some(_)) => stanza,
        (Some(_), None) => {
            return Err(Error::invalid(format!(
                "{GITMODULES} lists {path}, but no gitlink is there"
            ))
            .hint("commit the submodule, or delete its section"));
        }
        (None, Some(_)) => {
            return Err(Error::invalid(format!(
                "{path} is a gitlink that {GITMODULES} doesn't list"
            ))
            .hint(format!("stage a section with its URL, or run `git rm --cached {path}`")));
        }
        (None, None) => {
            return Err(Error::invalid(format!("there is no submodule at {path}"))
                .hint("commit the submodule, or mend the path in pins.toml"));
        }
    };
    let refuse = |fault: String| {
        Error::refused(fault).about(format!("{GITMODULES}, {path}")).hint("mend that section")
    };
    let url = stanza
        .url
        .as_deref()
        .ok_or_else(|| Error::invalid(format!("{GITMODULES} gives no url for {path}")))?;
    let url = snapshot.repo().absolute_url(&url.parse().map_err(refuse)?)?;
    let branch = match stanza.branch.as_deref() {
        None | Some("") => None,
        Some(".") => Some(base_branch(snapshot.repo())?),
        Some(name) => Some(name.trim_start_matches("refs/heads/").parse().map_err(refuse)?),
    };
    Ok((url, branch))
}

/// What `branch = .` means. A topic branch has no twin in the submodule, so the base comes first.
fn base_branch(repo: &Repo) -> Result<RefName> {
    let from_pull_request =
        std::env::var("GITHUB_BASE_REF").ok().and_then(|name| name.parse().ok());
    let found = from_pull_request
        .or(repo.default_branch()?.map(|(name, _)| name))
        .or(repo.current_branch()?);
    found.ok_or_else(|| {
        Error::invalid("`branch = .` needs this repository's base branch, and none is known")
            .hint("run `git remote set-head origin --auto`, or set `follow` in pins.toml")
    })
}

fn read_hold(path: &str, snapshot: &Snapshot) -> Result<Option<Hold>> {
    let text = snapshot.read(path)?.unwrap_or_default();
    let file = IdFile { path, text: &text, key: None };
    let comment = file.comment_above()?;
    let why = if comment.is_empty() {
        format!("see {path}")
    } else {
        comment.trim_start_matches("Held: ").to_owned()
    };
    Ok(file.id()?.map(|commit| Hold { commit, why }))
}

//! Joins `pins.toml`, `.gitmodules` and the gitlinks into a list of pins.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::advisories::Database;
use super::each::{Declared, Listed, entries_of};
use super::value::is_hex_id;
use super::{Location, Pair, Pin, Pins, Problem, Revision, Source};
use crate::base::text::without_bom;
use crate::base::{Error, Exit, Result, Visibility};
use crate::config::{CommitNote, Config, FILE_NAME, Follow, PinConfig};
use crate::files::{IdFile, UNTAGGED, Written, is_shortened_id};
use crate::forge::CiEnvironment;
use crate::git::{GITMODULES, RefName, Repo, RepoPath, Section, Snapshot, Url};

impl Pins {
    pub fn load(config: Arc<Config>, snapshot: &Snapshot) -> Result<Pins> {
        Pins::declared_by(&snapshot.sections()?, config, snapshot)
    }

    /// With these sections in place of the snapshot's own `.gitmodules`.
    pub fn declared_by(
        sections: &[Section],
        config: Arc<Config>,
        snapshot: &Snapshot,
    ) -> Result<Pins> {
        let path_of = Section::normal_path;
        let by_path: HashMap<String, &Section> = sections.iter().map(|s| (path_of(s), s)).collect();

        let mut wanted = indexmap::IndexMap::new();
        for (name, rules) in config.pins.iter().filter(|(_, rules)| rules.each.is_none()) {
            let path = rules.file.as_ref().map(|file| &file.path).or(rules.path.as_ref());
            wanted.insert(
                name.clone(),
                (path.map_or(name.clone(), RepoPath::to_string), Some(rules)),
            );
        }
        let mut claimed: HashSet<String> = wanted.values().map(|(path, _)| path.clone()).collect();
        for path in sections.iter().map(path_of).chain(snapshot.gitlink_paths().map(String::from)) {
            if claimed.insert(path.clone()) {
                let name = if config.pins.contains_key(&path) {
                    format!("./{path}")
                } else {
                    path.clone()
                };
                wanted.insert(name, (path, None));
            }
        }

        let mut pins = Vec::new();
        let mut problems = Vec::new();
        for (name, (path, rules)) in wanted {
            let section = by_path.get(&path).copied();
            let own = rules.cloned().unwrap_or_default();
            let file = own.file.as_ref().map(|it| Location::File(it.path.clone(), it.place()));
            match load_pin(&name, &path, file, own, section, snapshot) {
                Ok(pin) => pins.push(pin),
                Err(error) => {
                    let is_leftover = rules.is_none()
                        && error.exit() == Exit::CannotTell
                        && snapshot.entry(&path).is_ok();
                    let conflict = snapshot.conflict(&path);
                    problems.push(Problem {
                        name,
                        table: None,
                        path,
                        error,
                        conflict,
                        is_leftover,
                    });
                }
            }
        }
        let pairs = config.pairs.iter().map(|(name, pair)| Pair::load(name, pair, snapshot.repo()));
        let mut loaded = Pins {
            pairs: pairs.collect::<Result<_>>()?,
            config,
            pins,
            problems,
            advisories: None,
            public_elsewhere: Vec::new(),
        };
        loaded.add_entries(snapshot);
        if let Some(table) = loaded.config.advisories.clone() {
            let database = Arc::new(Database::new(table, snapshot, loaded.private_urls()));
            for pin in &mut loaded.pins {
                pin.advisories = Some(Arc::clone(&database));
            }
            loaded.advisories = Some(database);
        }
        Ok(loaded)
    }

    /// An entry whose key is another's name already goes by `TABLE/KEY`.
    fn add_entries(&mut self, snapshot: &Snapshot) {
        let config = Arc::clone(&self.config);
        let tables = config.pins.keys().chain(config.pairs.keys()).chain(config.groups.keys());
        let mut taken: HashSet<String> =
            tables.chain(self.pins.iter().map(|pin| &pin.name)).cloned().collect();
        for (table, rules) in &config.pins {
            let Some(each) = &rules.each else { continue };
            let problem = |name: String, error: Error| Problem {
                name,
                table: Some(table.clone()),
                path: each.path.to_string(),
                error,
                conflict: snapshot.conflict(&each.path),
                is_leftover: false,
            };
            let entries = entries_of(table, rules, each, snapshot).unwrap_or_else(|error| {
                self.problems.push(problem(table.clone(), error));
                Vec::new()
            });
            let keys = rules.entries.keys().filter(|_| !entries.is_empty());
            for key in keys.filter(|&key| entries.iter().all(|it| it.key != *key)) {
                let fault = format!("pins.toml has rules for `{key}`, which {} lacks", each.path);
                let error = Error::invalid(fault).hint("fix the key, or delete those rules");
                self.problems.push(Problem { is_leftover: true, ..problem(key.clone(), error) });
            }
            for Listed { key: mut name, declared } in entries {
                while !taken.insert(name.clone()) {
                    name = format!("{table}/{name}");
                }
                let loaded = declared.and_then(|Declared { location, rules }| {
                    load_pin(&name, &each.path, Some(location), rules, None, snapshot)
                });
                match loaded {
                    Ok(pin) => self.pins.push(Pin { table: Some(table.clone()), ..pin }),
                    Err(error) => self.problems.push(problem(name.clone(), error.about(name))),
                }
            }
        }
        for name in config.entry_names().filter(|&name| taken.insert(name.clone())) {
            let fault = format!("pins.toml names `{name}`, which is no table and no entry of one");
            self.problems.push(Problem {
                name: name.clone(),
                table: None,
                path: FILE_NAME.to_owned(),
                error: Error::invalid(fault).hint("fix the name, or take it out"),
                conflict: None,
                is_leftover: false,
            });
        }
    }

    /// Applies this clone's `submodule.NAME.url` and `submodule.NAME.branch`, as git does.
    pub fn with_local_settings(mut self, repo: &Repo) -> Result<Pins> {
        for pin in &mut self.pins {
            let Some(section) = &pin.section else { continue };
            pin.local_url = repo.local_url(section, &pin.source.url)?;
            // A fork is pushed to as well, and only ever at its declared URL.
            if pin.rules.fork.is_some() {
                continue;
            }
            pin.source.local_url.clone_from(&pin.local_url);
            if let Some(branch) = repo.local_branch(section)?.filter(|_| pin.rules.follow.is_none())
            {
                let about = format!("submodule.{}.branch in git's settings", section.name);
                follow_branch(&mut pin.source, branch, repo).map_err(|error| error.about(about))?;
            }
        }
        Ok(self)
    }

    /// Makes `branch = .` mean `branch`, the one that a change is to land on.
    pub fn landing_on(mut self, branch: Option<&RefName>, repo: &Repo) -> Result<Pins> {
        let is_dot = |pin: &&mut Pin| {
            pin.rules.follow.is_none()
                && pin.section.as_ref().is_some_and(|it| it.branch.as_deref() == Some("."))
        };
        if branch.is_some() {
            let mut dots = self.pins.iter_mut().filter(is_dot);
            dots.try_for_each(|pin| follow_same_branch(&mut pin.source, branch.cloned(), repo))?;
        }
        Ok(self)
    }
}

/// `file` is `None` for a submodule.
fn load_pin(
    name: &str,
    path: &str,
    file: Option<Location>,
    mut rules: PinConfig,
    section: Option<&Section>,
    snapshot: &Snapshot,
) -> Result<Pin> {
    let repo = snapshot.repo();
    let (location, url, section) = match file {
        Some(location) => {
            let declared = || {
                let found = location.written_in(snapshot)?.ok_or_else(|| location.absent(name))?;
                url_in(&found, repo)
            };
            let url = rules.url.as_ref().map_or_else(declared, |url| repo.absolute_url(url))?;
            location.ensure_is_about(&url, snapshot)?;
            (location, url, None)
        }
        None => {
            let checked = path.parse().map_err(|fault| Error::refused(fault).about(GITMODULES))?;
            let (url, section) = submodule(path, section, snapshot)?;
            (Location::Gitlink(checked), url, Some(section))
        }
    };
    let mut source = Source::new(url, None, Visibility::private_if(rules.is_private()));
    source.is_declared_public = rules.private == Some(false);
    if let Some(branch) = section.and_then(|section| section.branch.as_deref())
        && (branch != "." || rules.follow.is_none())
    {
        follow_branch(&mut source, branch, repo).map_err(|error| in_section(error, path))?;
    }
    source.follow = rules.follow.clone().or(source.follow);
    // Whatever asks for the value reports why it can't be read.
    let written = location.written_in(snapshot).ok().flatten();
    let example = written.as_ref().and_then(|written| example_in(&location, written));
    source.example = example.clone().filter(|_| source.follow.is_none());
    let spots = written.iter().flat_map(Written::version_spots);
    let mut files: Vec<String> = spots.map(|spot| spot.path().to_owned()).collect();
    files.push(path.to_owned());
    files.dedup();
    if matches!(source.follow, Some(Follow::Tags(_))) {
        source.pinned.name = example;
        if let Ok(Some(Revision::Commit(commit))) = location.revision_in(snapshot) {
            source.pinned.commit = Some(commit);
        }
    }
    let hold = match &rules.hold_file {
        Some(file) => read_hold(file, snapshot)?,
        None => rules.hold.clone(),
    };
    let is_stale = |hold: &CommitNote| match location.revision_in(snapshot) {
        Ok(Some(Revision::Commit(commit))) => commit != hold.commit,
        other => matches!(other, Ok(None)),
    };
    let hold = hold.filter(|hold| !(rules.ignore_stale_hold && is_stale(hold)));
    let mut mirror_hold = None;
    if let Some(fork) = &mut rules.fork {
        fork.upstream = repo.absolute_url(&fork.upstream)?;
        let named =
            fork.mirror_file.as_ref().map(|file| read_branch(file, snapshot)).transpose()?;
        fork.mirror = named.flatten().or(fork.mirror.take());
        mirror_hold = fork
            .mirror_hold_file
            .as_ref()
            .map(|file| read_hold(file, snapshot))
            .transpose()?
            .flatten();
    }
    Ok(Pin {
        mirror_hold,
        name: name.to_owned(),
        table: None,
        location,
        files,
        source,
        hold,
        rules: Arc::new(rules),
        advisories: None,
        section: section.cloned(),
        local_url: None,
    })
}

/// The repository that a CMake declaration names.
pub fn url_in(written: &Written, repo: &Repo) -> Result<Url> {
    let url = written.fetches.iter().find_map(|fetch| fetch.repository.as_ref()).ok_or_else(|| {
        Error::invalid("its URL names no repository").hint("give the pin a `url` in pins.toml")
    });
    url.and_then(|url| repo.absolute_url(url)).map_err(|it| it.about(written.position()))
}

/// The name that a pin's file gives its version: the value, or what stands beside a commit.
fn example_in(location: &Location, written: &Written) -> Option<RefName> {
    if !is_shortened_id(&written.value) {
        return written.value.parse().ok();
    }
    // In a settings file, a commit follows the default branch whatever its comment says.
    let is_setting = location.place().is_some_and(|it| it.is_line()) && !written.is_in_script();
    let comments = written.comments.iter().map(|it| it.version()).filter(|_| !is_setting);
    let of_object = written.fetches.iter().filter(|it| !it.is_command).flat_map(|it| &it.labels);
    let is_version = |name: &&str| name.contains(char::is_numeric) && !is_hex_id(name);
    let beside = comments.filter(|it| *it != UNTAGGED).chain(of_object.map(|it| &*it.text));
    beside.chain([&*written.value]).find(is_version)?.parse().ok()
}

fn submodule<'a>(
    path: &str,
    section: Option<&'a Section>,
    snapshot: &Snapshot,
) -> Result<(Url, &'a Section)> {
    let section = match (section, snapshot.gitlink(path)?) {
        (Some(section), Some(_)) => section,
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
                .hint("commit the submodule, or fix the path in pins.toml"));
        }
    };
    let url = section
        .url
        .as_deref()
        .ok_or_else(|| Error::invalid(format!("{GITMODULES} gives no url for {path}")))?;
    let url = url.parse().map_err(|fault| in_section(Error::refused(fault), path))?;
    Ok((snapshot.repo().absolute_url(&url)?, section))
}

fn in_section(error: Error, path: &str) -> Error {
    let hint = error.hint.clone().unwrap_or("fix that section".to_owned());
    error.about(format!("{GITMODULES}, {path}")).hint(hint)
}

/// Follows what a `branch` setting of git's names.
fn follow_branch(source: &mut Source, branch: &str, repo: &Repo) -> Result<()> {
    source.fallbacks.clear();
    source.follow = match branch {
        "" | "HEAD" => None,
        "." => {
            let pull_request = CiEnvironment::get().base_branch.clone();
            return follow_same_branch(source, pull_request.or(repo.current_branch()?), repo);
        }
        name => {
            let name = name.trim_start_matches("refs/heads/").trim_start_matches("refs/tags/");
            Some(Follow::Branch(name.parse().map_err(Error::refused)?))
        }
    };
    Ok(())
}

/// `branch = .` is the submodule's branch with the name of ours. Where git would fail, on a topic
/// branch or a detached HEAD, it is the branch that ours tracks, or else the default one.
fn follow_same_branch(source: &mut Source, ours: Option<RefName>, repo: &Repo) -> Result<()> {
    let tracked = ours.as_ref().map(|name| repo.upstream_branch(name)).transpose()?.flatten();
    let default = repo.default_branch()?.map(|(name, _)| name);
    let mut names = [ours, tracked, default].into_iter().flatten();
    source.follow = Some(Follow::Branch(names.next().ok_or_else(|| {
        Error::invalid("`branch = .` needs a branch of this repository, and none is known")
            .hint("switch to one, or set `follow` in pins.toml")
    })?));
    source.fallbacks = names.collect();
    Ok(())
}

fn read_hold(path: &str, snapshot: &Snapshot) -> Result<Option<CommitNote>> {
    let text = snapshot.read(path)?.unwrap_or_default();
    let file = IdFile { path, text: &text, key: None };
    let comment = file.comment_above()?;
    let why = if comment.is_empty() {
        format!("see {path}")
    } else {
        comment.trim_start_matches("Held: ").to_owned()
    };
    Ok(file.id()?.map(|commit| CommitNote { commit, why }))
}

/// The first line that is no comment.
fn read_branch(path: &str, snapshot: &Snapshot) -> Result<Option<RefName>> {
    let text = snapshot.read(path)?.unwrap_or_default();
    let name =
        without_bom(&text).lines().map(str::trim).find(|it| !it.is_empty() && !it.starts_with('#'));
    name.map(|name| name.parse().map_err(|fault| Error::refused(fault).about(path))).transpose()
}

//! Searches packages for the files of a commit's private pins.
//!
//! The packages are searched first. Only if they have something is the public source searched in the
//! same way, and whatever it has too is no find.

mod names;
mod needles;
mod private;
mod scan;

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use self::needles::Matcher;
use self::private::{PrivateFile, PrivateFiles};
use self::scan::{Mark, Scan, Sight};
use super::containers::Budget;
use super::sources::{Content, Policy, Sources, Tree};
use crate::base::text::count;
use crate::base::{Error, Result, Visibility, progress};
use crate::git::{Cache, Export, Id, Placeholders};
use crate::pins::{Pin, Project};

/// How many finds an error lists.
const LISTED: usize = 10;

/// The first place in the packages at which a mark was seen.
struct Suspect {
    package: String,
    members: Vec<String>,
    cause: Cause,
}

enum Cause {
    Private(PrivateFile),
    Closed(Error),
}

struct Search<'a> {
    matcher: Matcher,
    private: HashMap<Mark, PrivateFile>,
    scratch: &'a Path,
    suspects: IndexMap<Mark, Suspect>,
}

/// Refuses if one of `packages`, which are files or folders, has a private pin's file in it. What
/// can't be searched is cannot-tell. With no private pin, nothing is opened.
pub fn ensure_none(project: &Project, commit: Id, packages: &[PathBuf]) -> Result<()> {
    if packages.is_empty() {
        return Ok(());
    }
    let cache = project.cache()?;
    let policy = Policy::at(project, commit)?;
    cache.retry_if_damaged(|| {
        let sources = Sources::fetch(project, &policy, commit)?;
        let mut files = PrivateFiles::default();
        let pins = private::pins_of(cache, &policy, &sources)?;
        if pins.is_empty() {
            return Ok(());
        }
        pins.iter().try_for_each(|pin| files.add(project, pin))?;
        let _task = progress::task("searching the packages for private files");
        let scratch = cache.temp_dir()?;
        let mut search = Search {
            matcher: files.needles.into_matcher()?,
            private: files.by_mark,
            scratch: scratch.path(),
            suspects: IndexMap::new(),
        };
        packages.iter().try_for_each(|package| search.package(package))?;
        sources.trees.iter().try_for_each(|tree| search.excuse(tree))?;
        for pin in &policy.pins.pins {
            let is_private = pins.iter().any(|private| private.name == pin.name);
            if !is_private && !search.suspects.is_empty() {
                let excused = search.excuse_pin(cache, &policy, &sources, pin);
                excused.map_err(|error| error.about(&pin.name).cannot_tell())?;
            }
        }
        verdict(search.suspects)
    })
}

impl Search<'_> {
    fn package(&mut self, top: &Path) -> Result<()> {
        let package = top.file_name().unwrap_or(top.as_os_str()).to_string_lossy().into_owned();
        // Whoever uploads or copies a link sends what it leads to.
        for entry in walkdir::WalkDir::new(top).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|cause| {
                let fault = Error::invalid("a part of it can't be read");
                fault
                    .detail(Visibility::Private.text(cause.to_string()))
                    .hint("remove any broken link")
            });
            let searched = entry.and_then(|entry| self.file(&package, top, entry.path()));
            searched.map_err(|error| error.about(self.shown(&package)))?;
        }
        Ok(())
    }

    fn file(&mut self, package: &str, top: &Path, path: &Path) -> Result<()> {
        if !path.is_file() {
            return Ok(());
        }
        let unreadable = |cause| Error::system(format!("cannot read it: {cause}"));
        let mut file = File::open(path).map_err(unreadable)?;
        let inner = path.strip_prefix(top).unwrap_or(path).to_string_lossy().into_owned();
        let shown = self.shown(package).to_owned();
        let mut report = |sight, members: &[String]| {
            let (mark, cause) = match sight {
                Sight::Closed(sum, error) => (Mark::Content(sum), Cause::Closed(error)),
                Sight::Mark(mark) => match self.private.get(&mark) {
                    Some(file) => (mark, Cause::Private(file.clone())),
                    None => return,
                },
            };
            let members = [&inner].into_iter().chain(members).filter(|it| !it.is_empty());
            let suspect =
                Suspect { package: shown.clone(), members: members.cloned().collect(), cause };
            self.suspects.entry(mark).or_insert(suspect);
        };
        let mut scan = Scan {
            matcher: &self.matcher,
            scratch: self.scratch,
            budget: Budget::for_file_of(file.metadata().map_err(unreadable)?.len())?,
            report: &mut report,
            members: Vec::new(),
        };
        scan.name(&path.to_string_lossy());
        scan.file(&mut file)
    }

    /// A package may be named after a private file.
    fn shown<'p>(&self, package: &'p str) -> &'p str {
        let is_in_it = |mark: &Mark| matches!(mark, Mark::Name(name) if package.starts_with(name));
        if self.private.keys().any(is_in_it) { "a package" } else { package }
    }

    /// Drops the suspects that this public tree has too.
    fn excuse(&mut self, tree: &Tree) -> Result<()> {
        if self.suspects.is_empty() {
            return Ok(());
        }
        let mut public = std::collections::HashSet::new();
        let mut report = |sight, _: &[String]| {
            if let Sight::Mark(mark) = sight
                && self.suspects.contains_key(&mark)
            {
                public.insert(mark);
            }
        };
        tree.each_member(Placeholders::Kept, |member, content| {
            let mut scan = Scan {
                matcher: &self.matcher,
                scratch: self.scratch,
                budget: Budget::for_file_of(member.size.unwrap_or(0))?,
                report: &mut report,
                members: Vec::new(),
            };
            // A public file that can't be unpacked only excuses less.
            let _ = scan.member(member, content);
            Ok(())
        })?;
        self.suspects.retain(|mark, _| !public.contains(mark));
        Ok(())
    }

    /// For a pin that the source archive may lack, such as one that a script fetches.
    fn excuse_pin(
        &mut self,
        cache: &Cache,
        policy: &Policy,
        sources: &Sources,
        pin: &Pin,
    ) -> Result<()> {
        let commit = pin.require_pinned(cache, &policy.snapshot)?;
        if sources.trees.iter().filter_map(Tree::export).any(|it| it.commit == commit) {
            return Ok(());
        }
        let remote = pin.remote(cache);
        remote.fetch_content_of(commit)?;
        let scratch = cache.temp_dir()?;
        let export = Export::of_remote(&remote, commit, scratch.path())?;
        self.excuse(&Tree::new(pin.name.clone(), String::new(), Content::Git(export)))
    }
}

/// A find outranks an archive that couldn't be searched.
fn verdict(suspects: IndexMap<Mark, Suspect>) -> Result<()> {
    let mut finds: IndexMap<(&str, &str), IndexMap<String, String>> = IndexMap::new();
    let mut undecided = None;
    for (mark, Suspect { package, members, cause }) in &suspects {
        let place =
            if members.is_empty() { "the package itself".to_owned() } else { members.join(" > ") };
        match cause {
            Cause::Private(file) => {
                let what = if matches!(mark, Mark::Name(_)) { "name" } else { "content" };
                let line = format!("{place} has the {what} of {}", file.path);
                finds.entry((package, &file.pin)).or_default().insert(place, line);
            }
            Cause::Closed(error) => {
                let said = error.detail.as_ref().map(|it| format!(": {}", it.reveal()));
                let detail = Visibility::Private.text(place + &said.unwrap_or_default());
                let error = error.clone().about(package).detail(detail);
                let hint = "pack it as a tar or a zip, with no password and few layers";
                undecided.get_or_insert(error.hint(hint));
            }
        }
    }
    if finds.is_empty() {
        return undecided.map_or(Ok(()), Err);
    }
    let sentence = |((package, pin), files): (&(&str, &str), &IndexMap<String, String>)| {
        format!("{package} has {} of the private pin {pin}", count(files.len(), "file"))
    };
    let lines = finds.values().flat_map(IndexMap::values).take(LISTED).map(String::as_str);
    Err(Error::refused(Vec::from_iter(finds.iter().map(sentence)).join(", and "))
        .detail(Visibility::Private.text(Vec::from_iter(lines).join("; ")))
        .hint("leave them out of the package; their names are shown only in a terminal"))
}

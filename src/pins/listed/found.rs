//! Ties what stands beside a pin to the files of its commit: by a name, or else by a digest's value.

use std::collections::{HashMap, HashSet};

use super::beside::{Candidate, Standing, is_list_of_files};
use super::fields::MEMBER_LIMIT;
use super::{DigestKind, ListedFile, RealFile, RecordedDigest};
use crate::base::{Error, Kind, Result};
use crate::config::Globs;
use crate::files::{Format, Spot};
use crate::git::{Cache, Id, Remote, Snapshot, is_on_hugging_face};
use crate::pins::Pin;
use crate::pins::lfs::{is_weights, lfs_paths};

/// A repository with more is not searched whole for a digest that nothing explains.
const SEARCH_LIMIT: usize = 500;

/// A pin's listed files, and the faults of the digests beside it that are of no known file.
pub(super) struct Listing {
    pub files: Vec<ListedFile>,
    pub strays: Vec<Error>,
}

/// A candidate, with what one side of a change says of it.
struct Tied {
    candidate: Candidate,
    name: Option<String>,
    /// Outside JSON, a size may be of anything, until it has been the file's.
    has_true_size: bool,
    /// Why it can't be left alone, if neither side of the change knows its file.
    fault: Option<Error>,
}

/// The files of one commit.
struct Tree<'a> {
    remote: &'a Remote,
    commit: Id,
    paths: Vec<String>,
    in_lfs: Globs,
    is_on_hub: bool,
}

impl Pin {
    /// The files that `each.files` lists, and those that have a digest beside the pin. `earlier`
    /// is the other side of a change, where a digest that is untrue now may have been true.
    pub fn fetch_listed_files(
        &self,
        cache: &Cache,
        snapshot: &Snapshot,
        earlier: Option<&Snapshot>,
    ) -> Result<Vec<ListedFile>> {
        Ok(self.fetch_listing(cache, snapshot, earlier)?.files)
    }

    pub(super) fn fetch_listing(
        &self,
        cache: &Cache,
        snapshot: &Snapshot,
        earlier: Option<&Snapshot>,
    ) -> Result<Listing> {
        let mut files = self.declared_files(snapshot)?;
        let now = self.fetch_tied(cache, snapshot, &files)?;
        let mut before = Vec::new();
        if let Some(earlier) = earlier.filter(|_| !now.is_empty()) {
            let declared = self.declared_files(earlier).unwrap_or_default();
            before = match self.fetch_tied(cache, earlier, &declared) {
                // A fault at the base must not stand in the way of fixing it.
                Err(error) if matches!(error.kind, Kind::Gone | Kind::Refused | Kind::Invalid) => {
                    Vec::new()
                }
                tied => tied?,
            };
        }
        let mut strays = Vec::new();
        for tied in &now {
            let was = predecessor(tied, &now, &before);
            let Some(name) = name_of(tied, was) else {
                strays.extend(tied.fault.clone());
                continue;
            };
            let mut file = ListedFile { name, ..tied.candidate.file.clone() };
            let is_json = Format::of(file.spot.path()) == Some(Format::Json);
            if !is_json && !tied.has_true_size && !was.is_some_and(|it| it.has_true_size) {
                file.sizes.clear();
            }
            files.push(file);
        }
        Ok(Listing { files, strays })
    }

    /// All that may describe its files, for telling whether a change edits that. This asks no remote.
    pub fn file_claims(&self, snapshot: &Snapshot) -> Result<Vec<String>> {
        let Some(written) = self.location.written_in(snapshot)? else { return Ok(Vec::new()) };
        let declared = self.declared_files(snapshot)?;
        let beside = self.candidates_beside(snapshot, &written, &declared)?;
        let entries = self.entries_in(snapshot)?;
        let of_entries = entries.iter().map(|it| it.spot.text().split_whitespace().collect());
        let of_others = beside.iter().map(|it| match it.standing {
            Standing::Unread => it.file.spot.text().to_owned(),
            _ => it.names.join(" ") + &it.file.claims().join(" "),
        });
        Ok(of_entries.chain(of_others).collect())
    }

    fn fetch_tied(
        &self,
        cache: &Cache,
        snapshot: &Snapshot,
        declared: &[ListedFile],
    ) -> Result<Vec<Tied>> {
        let Some(written) = self.location.written_in(snapshot)? else { return Ok(Vec::new()) };
        let candidates = self.candidates_beside(snapshot, &written, declared)?;
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let remote = self.remote(cache);
        let commit = self.require_resolved(cache, &written)?.commit;
        remote.fetch_content_of(commit)?;
        remote.fetch_trees(&[commit])?;
        let files = remote.objects()?.files(commit, |_| true)?;
        let tree = Tree {
            paths: files.into_iter().map(|(path, _)| path).collect(),
            in_lfs: lfs_paths(&remote, &[commit])?,
            is_on_hub: is_on_hugging_face(&self.source.url),
            remote: &remote,
            commit,
        };
        let untied = |candidate| Tied { candidate, name: None, has_true_size: false, fault: None };
        let mut all: Vec<Tied> = candidates.into_iter().map(untied).collect();
        tree.tie_by_name(&mut all)?;
        tree.tie_by_value(&mut all, &words_of(&written.spot))?;
        // With `downloads`, the policy has said what the hashes beside the pin are of.
        if self.rules.downloads.is_empty() {
            for tied in all.iter_mut().filter(|it| it.name.is_none()) {
                tied.fault = tree.fault_of_stray(&tied.candidate);
            }
        }
        Ok(all)
    }
}

impl Tree<'_> {
    fn is_model(&self) -> bool {
        self.is_on_hub || !self.in_lfs.is_empty()
    }

    /// A repository of source code may have large files too, but not weights in its top folder.
    fn is_surely_model(&self) -> bool {
        let is_top_weights = |path: &String| {
            !path.contains('/') && is_weights(path) && self.in_lfs.matches_file(path)
        };
        self.is_on_hub || self.paths.iter().any(is_top_weights)
    }

    /// `None` where a digest that is of no file here may well be of something else.
    fn fault_of_stray(&self, stray: &Candidate) -> Option<Error> {
        let is_provable = |it: &RecordedDigest| {
            it.hex.len() == 64 && [DigestKind::sha256(), DigestKind::Oid].contains(&it.kind)
        };
        let error = match stray.standing {
            Standing::Unread if self.is_model() || is_list_of_files(&stray.label) => {
                Error::invalid(format!("this has over {MEMBER_LIMIT} members, too many to verify"))
                    .hint("list only the files that you use")
            }
            Standing::Namesake
                if self.is_surely_model() && stray.file.digests.iter().any(is_provable) =>
            {
                let commit = self.commit.short();
                Error::refused(format!(
                    "no file of the commit {commit} is known to have this digest"
                ))
                .hint(
                    "write its file's name beside it, under `file`; if it is the digest of \
                         something else, say so in its key, as in `converted_sha256`",
                )
            }
            _ => return None,
        };
        Some(error.about(stray.file.spot.position()))
    }

    fn fetch<'n>(&self, names: &[&'n str]) -> Result<HashMap<&'n str, RealFile>> {
        let files = RealFile::fetch_all(self.remote, self.commit, names)?;
        Ok(names.iter().zip(files).filter_map(|(name, file)| Some((*name, file?))).collect())
    }

    fn has_digest_of(&self, listed: &ListedFile, real: &RealFile) -> Result<bool> {
        for digest in &listed.digests {
            if real.digest(self.remote, digest.kind)?.as_ref() == Some(&digest.hex) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// In a repository of source code, a digest beside a name may be that of our own copy.
    fn tie_by_name(&self, all: &mut [Tied]) -> Result<()> {
        let known = |name: &String| {
            let index =
                self.paths.binary_search_by(|it| it.as_str().cmp(name.trim_start_matches("./")));
            index.ok().map(|index| &*self.paths[index])
        };
        let names: Vec<Option<&str>> =
            all.iter().map(|it| it.candidate.names.iter().find_map(known)).collect();
        let files = self.fetch(&Vec::from_iter(names.iter().flatten().copied()))?;
        for (tied, name) in all.iter_mut().zip(names) {
            let Some((name, real)) = name.and_then(|name| files.get_key_value(name)) else {
                continue;
            };
            if self.is_model()
                || real.lfs_sha256.is_some()
                || self.has_digest_of(&tied.candidate.file, real)?
            {
                tied.tie(name, real);
            }
        }
        // A list that has one of the pin's files is a list of its files.
        let is_item = |it: &Tied| it.candidate.standing == Standing::Listed;
        let is_own_list =
            self.is_surely_model() || all.iter().any(|it| is_item(it) && it.name.is_some());
        for tied in all.iter_mut().filter(|it| is_own_list && is_item(it) && it.name.is_none()) {
            if self.is_on_hub || !tied.candidate.file.digests.is_empty() {
                tied.name = tied.candidate.names.first().cloned();
            }
        }
        Ok(())
    }

    /// `words` are those of the pin's own file. The files that it names are tried first.
    fn tie_by_value(&self, all: &mut [Tied], words: &HashSet<&str>) -> Result<()> {
        let paths = || self.paths.iter().map(String::as_str);
        let named = Vec::from_iter(paths().filter(|path| words.contains(path)));
        let large = Vec::from_iter(paths().filter(|path| self.in_lfs.matches_file(path)));
        let is_searched = self.is_model() && self.paths.len() <= SEARCH_LIMIT;
        let rest = Vec::from_iter(paths().filter(|_| is_searched));
        let is_open = |it: &Tied| it.name.is_none() && !it.candidate.file.digests.is_empty();
        for names in [&named, &large, &rest] {
            if !all.iter().any(is_open) {
                break;
            }
            let files = self.fetch(names)?;
            for (name, real) in names.iter().filter_map(|name| files.get_key_value(name)) {
                for tied in all.iter_mut().filter(|it| is_open(it)) {
                    if self.has_digest_of(&tied.candidate.file, real)? {
                        tied.tie(name, real);
                    }
                }
            }
        }
        // The pin's own digest can only be that of the one large file that is named.
        let is_namesake =
            |it: &&mut Tied| is_open(it) && it.candidate.standing == Standing::Namesake;
        if let [only] = Vec::from_iter(large.iter().filter(|it| named.contains(it)))[..] {
            for tied in all.iter_mut().filter(is_namesake) {
                tied.name = Some((*only).to_owned());
            }
        }
        Ok(())
    }
}

impl Tied {
    fn tie(&mut self, name: &str, real: &RealFile) {
        let sizes = &self.candidate.file.sizes;
        self.has_true_size = sizes.iter().any(|size| size.text() == real.size.to_string());
        self.name = Some(name.to_owned());
    }

    fn is_same_as(&self, other: &Tied) -> bool {
        let (own, other) = (&self.candidate, &other.candidate);
        let hexes =
            |it: &Candidate| Vec::from_iter(it.file.digests.iter().map(|it| it.hex.clone()));
        own.label == other.label && own.names == other.names && hexes(own) == hexes(other)
    }
}

/// What stood in its place on the other side.
fn predecessor<'a>(tied: &Tied, now: &[Tied], before: &'a [Tied]) -> Option<&'a Tied> {
    let is_replaced = |old: &&Tied| {
        old.candidate.label == tied.candidate.label && !now.iter().any(|it| it.is_same_as(old))
    };
    let replaced = || before.iter().filter(is_replaced);
    (before.iter().find(|old| old.is_same_as(tied)))
        .or_else(|| replaced().find(|old| old.candidate.names == tied.candidate.names))
        .or_else(|| replaced().next())
}

/// A digest that hasn't been edited stays its file's, even if another file now has that content.
fn name_of(tied: &Tied, was: Option<&Tied>) -> Option<String> {
    let Some((was, old_name)) = was.and_then(|was| Some((was, was.name.as_ref()?))) else {
        return tied.name.clone();
    };
    if was.is_same_as(tied) {
        return Some(old_name.clone());
    }
    let place = was.candidate.names.iter().position(|name| name == old_name);
    let renamed = place.and_then(|place| tied.candidate.names.get(place));
    tied.name.clone().or(Some(renamed.unwrap_or(old_name).clone()))
}

/// Each word of its file, and each end of one that follows a `/`.
fn words_of(spot: &Spot) -> HashSet<&str> {
    let is_gap = |c: char| !c.is_alphanumeric() && !"._/+-".contains(c);
    let mut words = HashSet::new();
    for word in spot.document.text.split(is_gap) {
        words.insert(word);
        words.extend(word.match_indices('/').map(|(at, _)| &word[at + 1..]));
    }
    words
}

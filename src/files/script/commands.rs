//! Which commands of a script fetch something: git's, a downloader's, or one that is handed both
//! a repository and a commit.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::own_regex;
use crate::files::address::{self, ForgeAddress, has_archive_name};
use crate::files::comments::VersionComment;
use crate::files::digest::Digest;
use crate::files::document::Spot;
use crate::files::fetch::Fetch;
use crate::files::inputs::FETCH_LIMIT;
use crate::files::text::split_at_revision;
use crate::files::traced::Traced;
use crate::files::variables::Value;
use crate::git::Id;

const DOWNLOADERS: &str =
    "curl wget aria2c invoke-webrequest iwr invoke-restmethod irm start-bitstransfer";
/// These download only as a command's first word.
const COMMON_VERBS: [&str; 2] = ["add", "fetch"];
const PRINTERS: &str = "echo printf label log rem :: write-host write-output";
/// So many calls of functions are followed, since each may call others.
const MOST_CALLS: usize = 2000;
/// Git's options that take the next word as their value.
const WITH_VALUE: &str = "-b -B -c -C -o -j --branch --revision --depth --origin --jobs --config \
                          --reference --filter --shallow-since";

static CHECKING: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(
        r"(?i-u)sha[0-9]+|shasum|b[23]sum|md5|dgst|checksum|verify|file-?hash|hashfile|\b[0-9a-f]{64,128}\b",
    )
});
static DOWNLOADING: LazyLock<Regex> = LazyLock::new(|| own_regex(r"(?-u)://|\b(curl|wget)\b"));

/// A word as it is written, and all that it may expand to.
#[derive(Clone)]
pub(super) struct Word {
    pub raw: Spot,
    pub values: Vec<Value>,
}

impl Word {
    fn text(&self) -> &str {
        self.values.first().map_or("", |value| &value.traced.text)
    }

    /// The program that it names.
    fn program(&self) -> String {
        let first = self.text().split_whitespace().next().unwrap_or_default();
        let name = address::file_name(first).trim_matches(['{', '}', '@']).to_ascii_lowercase();
        name.trim_end_matches(".exe").to_owned()
    }

    /// The hash in each of its values that has one.
    fn hashes(&self) -> Vec<Spot> {
        let long = self.values.iter().filter(|it| it.traced.text.len() > 40);
        long.filter_map(|it| it.traced.spots().find_map(Digest::long_lookalike)).collect()
    }

    /// The part after `NAME=` or `--option=`, or else the whole.
    fn argument(value: &Value) -> Traced {
        let text = &value.traced.text;
        let named = text.split_once('=').filter(|(name, _)| !name.contains([':', '/']));
        value.traced.part(named.map_or(text, |(_, rest)| rest))
    }
}

/// A `git clone`, or a `git remote add`.
struct Cloned {
    statement: Spot,
    repository: Word,
    /// The last part of its folder, if the script names one.
    folder: Option<String>,
    /// What `--branch` names.
    branch: Option<Word>,
    /// What later commands fetch or check out in it.
    revisions: Vec<(Spot, Word)>,
    is_clone: bool,
}

/// What the commands so far have fetched.
#[derive(Default)]
pub(super) struct Commands {
    fetches: Vec<Fetch>,
    clones: Vec<Cloned>,
    /// The last part of the current folder, if a `cd` has named one.
    folder: Option<String>,
    /// The same for a Dockerfile's `WORKDIR`, in which each command starts.
    home: Option<String>,
    has_stray_checkout: bool,
    /// Addresses and commits that variables hold. They count unless a command uses them.
    assigned: Vec<Fetch>,
    /// Which of `fetches` the last download gave.
    last_download: Range<usize>,
    /// The last value of a variable such as `lib_download_path`, which lacks a file's name.
    download_path: Option<Traced>,
    calls: usize,
    spent: usize,
}

impl Commands {
    pub fn passed_limit(&self) -> Option<String> {
        let count = self.fetches.len() + self.clones.len() + self.assigned.len();
        let is_over = count > FETCH_LIMIT || self.spent > 32 << 20;
        is_over.then(|| format!("it fetches over {FETCH_LIMIT} things, or has too many values"))
    }

    pub fn count(&self) -> usize {
        self.fetches.len() + self.clones.len()
    }

    pub fn may_follow_call(&self) -> bool {
        self.calls < MOST_CALLS
    }

    pub fn note_call(&mut self) {
        self.calls += 1;
    }

    pub fn leave_folder(&mut self) {
        self.folder.clone_from(&self.home);
    }

    pub fn note_assignment(&mut self, name: &str, word: &Word) {
        for Value { traced, .. } in &word.values {
            let mut fetch = Fetch::at(word.raw.clone());
            let is_hash = ["SHA1", "HASH", "SUM"].iter().any(|it| name.to_uppercase().contains(it));
            if name.ends_with("_download_path") {
                self.download_path = Some(traced.clone());
                continue;
            } else if let Some(mut address) =
                self.download_path.take_if(|_| name.ends_with("_file_name"))
            {
                address.push(&Traced::implied(if address.text.ends_with('/') { "" } else { "/" }));
                address.push(traced);
                fetch.is_checked = is_checked(&word.raw);
                fetch.set_addresses(vec![address]);
            } else if is_download(&traced.text) {
                fetch.set_addresses(vec![traced.clone()]);
            } else if Id::parse(&traced.text).is_some() && !is_hash {
                fetch.revision = Some(traced.clone());
            } else {
                continue;
            }
            self.spent += traced.weight();
            self.assigned.push(fetch);
        }
    }

    pub fn run(&mut self, words: &[Word]) {
        let (Some(first), Some(last)) = (words.first(), words.last()) else { return };
        let statement = first.raw.document.spot(first.raw.range.start..last.raw.range.end);
        let start = words.iter().position(|word| !word.raw.text().contains('=')).unwrap_or(0);
        let is_tool = |word: &Word| word.program() == "git" || is_downloader(&word.program());
        // A wrapper, such as `sudo -E` or `retry 3`, runs the rest of its words.
        let wrapped = words[start..].iter().take(8).position(is_tool);
        let start = start + wrapped.filter(|_| !only_prints(&words[start].program())).unwrap_or(0);
        let program = words[start].program();
        let arguments = &words[start + 1..];
        let count = self.fetches.len();
        match &*program {
            "cd" | "pushd" | "popd" | "set-location" | "push-location" | "pop-location" => {
                self.folder = arguments.last().and_then(folder_of);
            }
            "workdir" => self.home = arguments.last().and_then(folder_of),
            "git" => self.git(&statement, arguments),
            _ if only_prints(&program) => {}
            _ => {
                let is_downloader = is_downloader(&program) || COMMON_VERBS.contains(&&*program);
                self.downloads(&statement, words, is_downloader);
                if self.fetches.len() > count {
                    self.last_download = count..self.fetches.len();
                }
                self.passed_together(&statement, words);
            }
        }
        for hashes in words.iter().map(Word::hashes).filter(|it| !it.is_empty()) {
            let downloads = self.fetches[self.last_download.clone()].iter_mut();
            for fetch in downloads.filter(|it| it.checks.len() < 8) {
                self.spent += hashes.len() * size_of::<Spot>();
                fetch.is_checked |= fetch.statement.overlaps(&statement);
                fetch.checks.push(hashes.clone());
            }
        }
    }

    fn downloads(&mut self, statement: &Spot, words: &[Word], is_downloader: bool) {
        for value in words.iter().flat_map(|word| &word.values) {
            let argument = Word::argument(value);
            let mut fetch = Fetch::at(statement.clone());
            if let Some((_, rest)) = argument.text.split_once("git+") {
                let Some((repository, revision)) = split_at_revision(&argument.part(rest)) else {
                    continue;
                };
                fetch.set_repository(&repository);
                fetch.set_revision(&revision);
                fetch.is_command = true;
            } else if let Some((repository, rest)) = argument.text.split_once(".git#")
                && address::is_address(repository)
            {
                // A Dockerfile's `ADD repository.git#revision:folder`.
                fetch.set_repository(&argument.part(repository));
                fetch.set_revision(&argument.part(rest.split(':').next().unwrap_or(rest)));
                fetch.is_command = true;
            } else if is_download(&argument.text)
                || is_downloader && address::is_address(&argument.text)
            {
                // One file of a commit can't change.
                let on_forge = ForgeAddress::parse(&argument.text);
                let may_change =
                    on_forge.is_some_and(|it| Id::parse(&argument.text[it.revision]).is_none());
                fetch.is_command =
                    is_downloader && (has_archive_name(&argument.text) || may_change);
                fetch.is_checked = is_checked(statement);
                fetch.set_addresses(vec![argument]);
            } else {
                continue;
            }
            self.spent += value.traced.weight();
            self.fetches.push(fetch);
        }
    }

    /// As in `LIB_REPO=$(REPO) LIB_VERSION=$(FORK_VERSION) make`, or `fetch.sh $REPO $COMMIT`.
    fn passed_together(&mut self, statement: &Spot, words: &[Word]) {
        let arguments: Vec<(&Word, Traced)> = (words.iter())
            .filter_map(|word| Some((word, Word::argument(word.values.first()?))))
            .collect();
        let mut repositories = arguments.iter().filter(|(word, it)| {
            let is_named = word.raw.text().to_uppercase().contains("REPO");
            address::is_repository(&it.text)
                || is_named && address::is_address(&it.text) && !is_download(&it.text)
        });
        let (Some((named, repository)), None) = (repositories.next(), repositories.next()) else {
            return;
        };
        let stem = |word: &Word| {
            let name = word.raw.text().trim_start_matches(['$', '(', '{', '"', '-']);
            let name = name.split(['=', ')', '}', '"']).next()?;
            let (stem, role) = name.rsplit_once('_')?;
            Some((stem.to_uppercase(), role.to_uppercase()))
        };
        let mut revisions = arguments.iter().filter(|(word, it)| {
            let is_its_version = stem(word).zip(stem(named)).is_some_and(|(own, other)| {
                own.0 == other.0 && ["VERSION", "TAG", "COMMIT", "REF", "REV"].contains(&&*own.1)
            });
            is_its_version || Id::parse(&it.text).is_some()
        });
        if let (Some((_, revision)), None) = (revisions.next(), revisions.next()) {
            let mut fetch = Fetch::at(statement.clone());
            fetch.set_repository(repository);
            fetch.set_revision(revision);
            // The command may put a `v` before it.
            fetch.is_exact = false;
            self.fetches.push(fetch);
        }
    }

    fn git(&mut self, statement: &Spot, words: &[Word]) {
        let mut folder = self.folder.clone();
        let mut branch = None;
        let mut plain: Vec<&Word> = Vec::new();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let option = word.text();
            let takes_value = WITH_VALUE.split(' ').any(|it| it == option);
            let value = if takes_value { words.next() } else { None };
            match option {
                "-C" if plain.is_empty() => folder = value.and_then(folder_of),
                "-b" | "--branch" | "--revision" => branch = value.cloned(),
                "--" => break,
                _ if option.starts_with("--branch=") || option.starts_with("--revision=") => {
                    let values = word.values.iter();
                    let values =
                        values.map(|it| Value { traced: Word::argument(it), ..it.clone() });
                    branch = Some(Word { raw: word.raw.clone(), values: values.collect() });
                }
                _ if option.starts_with(['-', '>', '<']) || option.starts_with("2>") => {}
                _ => plain.push(word),
            }
        }
        self.spent +=
            plain.iter().flat_map(|it| &it.values).map(|it| it.traced.weight()).sum::<usize>();
        let cloned = |repository: &Word, folder| Cloned {
            statement: statement.clone(),
            repository: repository.clone(),
            folder,
            branch: None,
            revisions: Vec::new(),
            is_clone: false,
        };
        let texts: Vec<&str> = plain.iter().map(|word| word.text()).collect();
        match texts[..] {
            ["clone", repository, ..] => {
                let folder = match plain.get(2) {
                    Some(word) if word.text() == "." => folder,
                    Some(word) => folder_of(word),
                    None => Some(address::repository_name(repository).to_owned()),
                };
                self.clones.push(Cloned { branch, is_clone: true, ..cloned(plain[1], folder) });
            }
            ["remote", "add", _, _] => self.clones.push(cloned(plain[3], folder)),
            ["fetch" | "pull", remote, _] => {
                if address::is_address(remote) {
                    self.clones.push(cloned(plain[1], folder.clone()));
                }
                self.check_out(statement, plain[2], folder);
            }
            ["checkout" | "switch" | "reset", revision] if !revision.contains("HEAD") => {
                self.check_out(statement, plain[1], folder);
            }
            _ => {}
        }
    }

    /// A revision belongs to the clone in whose folder it is checked out, and is never guessed.
    fn check_out(&mut self, statement: &Spot, revision: &Word, folder: Option<String>) {
        let mut recent = self.clones.iter_mut().rev().take(100);
        match recent.find(|cloned| cloned.folder == folder) {
            Some(cloned) if cloned.revisions.len() < 100 => {
                cloned.revisions.push((statement.clone(), revision.clone()));
            }
            _ => self.has_stray_checkout = true,
        }
    }

    pub fn finish(self) -> Vec<Fetch> {
        let mut fetches = Vec::new();
        for cloned in &self.clones {
            fetches.extend(cloned.fetches(self.has_stray_checkout));
            if fetches.len() > FETCH_LIMIT {
                return fetches;
            }
        }
        fetches.extend(self.fetches);
        for fetch in &mut fetches {
            let spots = fetch.revision.iter().flat_map(Traced::version_spots);
            let name = fetch.title();
            fetch.comments = spots.filter_map(|it| VersionComment::after(&it, &name)).collect();
        }
        let used: std::collections::HashSet<String> = (fetches.iter())
            .flat_map(|it| it.addresses.iter().chain(&it.revision))
            .map(|word| word.text.clone())
            .collect();
        let is_used = |it: &Fetch| {
            it.addresses.first().or(it.revision.as_ref()).is_some_and(|it| used.contains(&it.text))
        };
        fetches.extend(self.assigned.into_iter().filter(|it| !is_used(it)));
        fetches
    }
}

impl Cloned {
    fn fetches(&self, may_be_checked_out: bool) -> Vec<Fetch> {
        let is_numbered =
            |word: &Word| word.text().contains(|c: char| c.is_ascii_digit() || c == '{');
        let mut revisions = self.revisions.clone();
        revisions.extend(self.branch.clone().map(|branch| (self.statement.clone(), branch)));
        // A branch that is cloned or fetched on the way to a commit is not what is built.
        if revisions.iter().any(|(_, word)| Id::parse(word.text()).is_some()) {
            revisions.retain(|(_, word)| Id::parse(word.text()).is_some());
        } else if revisions.iter().any(|(_, word)| is_numbered(word)) {
            revisions.retain(|(_, word)| is_numbered(word));
        }
        // A pull at the end leaves it all the same.
        let pull = self.revisions.last().filter(|(it, _)| it.text().contains(" pull "));
        revisions.extend(pull.cloned());
        let mut fetches = Vec::new();
        for repository in &self.repository.values {
            let mut base = Fetch::at(self.statement.clone());
            base.set_repository(&repository.traced);
            if !address::is_address(&repository.traced.text) {
                base.repository = None;
            }
            base.is_command = true;
            if revisions.is_empty() && self.is_clone && !may_be_checked_out {
                fetches.push(base.clone());
            }
            for (statement, word) in &revisions {
                for value in word.values.iter().filter(|it| it.when.and(&repository.when).is_some())
                {
                    let mut fetch = Fetch { statement: statement.clone(), ..base.clone() };
                    fetch.needs_tag = statement.overlaps(&self.statement)
                        && self.is_clone
                        && !statement.text().contains("--revision");
                    let refspec = &value.traced.text;
                    fetch.set_revision(
                        &value.traced.part(refspec.split(':').next().unwrap_or(refspec)),
                    );
                    fetches.push(fetch);
                }
            }
        }
        fetches
    }
}

fn is_downloader(program: &str) -> bool {
    DOWNLOADERS.split(' ').any(|it| it == program)
}

pub(super) fn only_prints(program: &str) -> bool {
    PRINTERS.split(' ').any(|it| it == program)
}

fn is_download(text: &str) -> bool {
    address::is_address(text) && (has_archive_name(text) || ForgeAddress::parse(text).is_some())
}

fn folder_of(word: &Word) -> Option<String> {
    let last = word.text().trim_end_matches('/').rsplit('/').next()?;
    (!["", ".", "..", "-"].contains(&last)).then(|| last.to_owned())
}

/// Whether the command, or one between it and the next download, checks a hash.
fn is_checked(statement: &Spot) -> bool {
    let rest = &statement.document.text[statement.range.end..];
    let rest = &rest[..rest.floor_char_boundary(1000)];
    let rest = &rest[..DOWNLOADING.find(rest).map_or(rest.len(), |it| it.start())];
    CHECKING.is_match(statement.text()) || rest.lines().take(10).any(|line| CHECKING.is_match(line))
}

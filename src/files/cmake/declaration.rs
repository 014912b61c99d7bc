//! Reads one command that fetches: FetchContent, ExternalProject, CPM, `file(DOWNLOAD)`, or a
//! project's own macro with the same keywords.

use super::syntax::Call;
use super::words::{self, Word, items_of};
use crate::files::address;
use crate::files::comments::VersionComment;
use crate::files::document::{Document, Spot};
use crate::files::fetch::{Declared, Fetch, Fetcher};
use crate::files::traced::Traced;
use crate::files::variables::{Value, joined};

/// For these, the first declaration of a name is the one that counts.
const KEEPING_FIRST: [&str; 4] =
    ["fetchcontent_declare", "cpmaddpackage", "cpmfindpackage", "cpmdeclarepackage"];

/// CPM's keyword for a forge, its prefix in the short form, and its address.
const FORGES: [(&str, &str, &str); 3] = [
    ("GITHUB_REPOSITORY", "gh:", "https://github.com/"),
    ("GITLAB_REPOSITORY", "gl:", "https://gitlab.com/"),
    ("BITBUCKET_REPOSITORY", "bb:", "https://bitbucket.org/"),
];

/// Their values may be named after the version. Others, such as a patch's name, must stay.
const LABELS: [&str; 3] = ["DOWNLOAD_NAME", "FIND_PACKAGE_ARGS", "SOURCE_SUBDIR"];

pub(super) fn keeps_first(command: &str) -> bool {
    KEEPING_FIRST.contains(&command)
}

pub(super) fn is_fetch(document: &Document, call: &Call) -> bool {
    let mut words = call.arguments.iter().map(|argument| &document.text[argument.range.clone()]);
    match &*call.name {
        "file" => words.next() == Some("DOWNLOAD"),
        "fetchcontent_populate" => call.arguments.len() > 1,
        "externalproject_add" => true,
        "set" | "list" | "string" | "message" | "cmake_parse_arguments" | "foreach" => false,
        name if keeps_first(name) => true,
        _ => {
            let has = |keyword| words.clone().any(|word| word == keyword);
            has("URL") && (has("URL_HASH") || has("URL_MD5"))
                || has("GIT_REPOSITORY") && has("GIT_TAG")
        }
    }
}

/// One such command, with its arguments expanded.
pub(super) struct Declaration<'a> {
    pub command: &'a str,
    pub own: Spot,
    /// `own`, or the call of the function that has it.
    pub statement: Spot,
    pub words: Vec<Word>,
}

impl Declaration<'_> {
    /// In a loop its name has several values, and each is a dependency of its own.
    pub fn for_each_name(self, mut visit: impl FnMut(Self)) {
        let names = self.name_word().map(|word| word.values.clone()).unwrap_or_default();
        if names.len() < 2 {
            return visit(self);
        }
        let narrowed = |name: &Value| {
            let mut words = self.words.clone();
            for word in &mut words {
                word.values = joined(
                    &[Value { traced: Traced::default(), when: name.when.clone() }],
                    &word.values,
                );
            }
            Declaration { words, own: self.own.clone(), statement: self.statement.clone(), ..self }
        };
        names.iter().map(narrowed).for_each(visit);
    }

    /// Whether only a build can tell its name, so that it goes by its repository's.
    pub fn has_unknown_name(&self) -> bool {
        self.name_word().is_some_and(|word| word.only().is_none_or(|it| it.why_unknown().is_some()))
    }

    pub fn fetches(mut self) -> Vec<Fetch> {
        let is_cpm = self.command.starts_with("cpm");
        let short = self.after("URI").or(self.words.first().filter(|_| self.words.len() == 1));
        let short = short.filter(|_| is_cpm).cloned();
        if let Some(short) = &short {
            // CPM puts these first, so a keyword that is written out overrides them.
            self.words.splice(0..0, keywords_of(short));
        }
        let mut base = Fetch::at(self.statement.clone());
        base.is_command = true;
        base.declared = Some(self.declared());
        base.labels = LABELS.iter().filter_map(|it| self.after(it)?.only().cloned()).collect();
        let version = self.after("VERSION").filter(|_| is_cpm || !keeps_first(self.command));
        base.version = version.and_then(Word::only).cloned();
        let mut fetches = if self.command == "file" {
            self.downloads(&base, self.words.get(1..2).unwrap_or_default())
        } else if let Some(repositories) = self.repositories() {
            self.clones(&base, &repositories, short.as_ref())
        } else if let Some(rest) = self.from("URL") {
            let count = rest.iter().take_while(|word| !word.is_keyword()).count();
            self.downloads(&base, &rest[..count])
        } else {
            Vec::from_iter(self.why_unreadable().map(|why| Fetch { fault: Some(why), ..base }))
        };
        for fetch in &mut fetches {
            fetch.name = self.name_of(fetch);
            fetch.comments = self.comments_of(fetch);
        }
        fetches
    }

    fn declared(&self) -> Declared {
        let fetcher = match self.command {
            "file" => Fetcher::FileDownload,
            "fetchcontent_populate" => Fetcher::FetchContent,
            command if keeps_first(command) => Fetcher::FetchContent,
            _ => Fetcher::ExternalProject,
        };
        let is_kept_whole = self.after("DOWNLOAD_NO_EXTRACT").is_some_and(is_ever_on);
        let paths = |rest: &[Word]| {
            let words = rest.iter().take_while(|word| !word.is_keyword());
            let paths = words.map(|word| word.only().filter(|it| it.why_unknown().is_none()));
            paths.map(|path| Some(path?.text.clone())).collect()
        };
        Declared {
            fetcher,
            is_called: true,
            is_extracted: fetcher != Fetcher::FileDownload && !is_kept_whole,
            submodules: self.from("GIT_SUBMODULES").and_then(paths),
        }
    }

    /// What follows the last `keyword`.
    fn from(&self, keyword: &str) -> Option<&[Word]> {
        Some(&self.words[self.words.iter().rposition(|word| word.text() == keyword)? + 1..])
    }

    fn after(&self, keyword: &str) -> Option<&Word> {
        self.from(keyword)?.first()
    }

    fn name_word(&self) -> Option<&Word> {
        let named = match self.command {
            "file" => return None,
            "cpmaddpackage" | "cpmfindpackage" => self.after("NAME"),
            "cpmdeclarepackage" => self.words.first(),
            _ => self
                .words
                .first()
                .filter(|word| !["NAME", "URL", "GIT_REPOSITORY"].contains(&word.text())),
        };
        named.or(self.after("NAME"))
    }

    fn name_of(&self, fetch: &Fetch) -> Option<String> {
        let title = fetch.title();
        match self.name_word() {
            _ if self.command == "file" => None,
            Some(word) if !self.has_unknown_name() => Some(word.text().to_owned()),
            Some(word) if title.is_empty() => Some(word.raw.text().to_owned()),
            _ => Some(title),
        }
    }

    fn repositories(&self) -> Option<Vec<Value>> {
        let forges = FORGES.map(|(keyword, _, start)| (keyword, start));
        let mut keywords = [("GIT_REPOSITORY", "")].into_iter().chain(forges);
        let (start, word) =
            keywords.find_map(|(keyword, start)| Some((start, self.after(keyword)?)))?;
        Some(joined(&Value::only(Traced::implied(start)), &word.values))
    }

    fn clones(&self, base: &Fetch, repositories: &[Value], short: Option<&Word>) -> Vec<Fetch> {
        let mut base = base.clone();
        let is_cpm = self.command.starts_with("cpm");
        let shallow = self.after("GIT_SHALLOW").filter(|word| is_ever_on(word));
        base.shallow = shallow.map(|word| word.raw.clone());
        if !is_cpm && self.words.iter().filter(|word| word.text() == "GIT_TAG").count() > 1 {
            base.fault = Some("it has GIT_TAG twice".to_owned());
        }
        let revisions = match (self.after("GIT_TAG"), self.after("VERSION").filter(|_| is_cpm)) {
            (Some(tag), _) => tag.values.clone(),
            (None, Some(version)) => {
                let (end, start) = match short {
                    Some(short) => (short.raw.range.end, "#"),
                    None => (self.own.range.end - 1, " GIT_TAG "),
                };
                base.commit_slot = Some(self.own.document.spot(end..end).replaced_by(start));
                joined(&Value::only(Traced::implied("v")), &version.values)
            }
            (None, None) => Vec::new(),
        };
        let mut fetches = Vec::new();
        for repository in repositories {
            let mut fetch = base.clone();
            fetch.set_repository(&repository.traced);
            if revisions.is_empty() {
                fetches.push(fetch.clone());
            }
            for revision in revisions.iter().filter(|it| it.when.and(&repository.when).is_some()) {
                let mut fetch = fetch.clone();
                fetch.set_revision(&revision.traced);
                fetches.push(fetch);
            }
        }
        fetches
    }

    fn downloads(&self, base: &Fetch, addresses: &[Word]) -> Vec<Fetch> {
        let named = self.after("URL_HASH").or(self.after("EXPECTED_HASH"));
        let md5 = self.after("URL_MD5").or(self.after("EXPECTED_MD5"));
        let hashes = match (named, md5) {
            (Some(word), _) => word.values.clone(),
            (None, Some(word)) => joined(&Value::only(Traced::implied("MD5=")), &word.values),
            (None, None) => Vec::new(),
        };
        let mut fetches = Vec::new();
        for list in words::join(addresses, ";") {
            let mut fetch = base.clone();
            let remote: Vec<Traced> = items_of(&list.traced)
                .filter(|it| address::is_address(&it.text) && !it.text.starts_with("file://{"))
                .collect();
            if remote.is_empty() {
                // A file of this repository is no download.
                let is_local = list.traced.text.contains("{top}");
                let Some(why) = list.traced.why_unknown().filter(|_| !is_local) else { continue };
                fetch.fault = Some(why.to_owned());
                fetches.push(fetch);
                continue;
            }
            fetch.set_addresses(remote);
            let mut own = hashes.iter().filter(|it| it.when.and(&list.when).is_some()).peekable();
            if own.peek().is_none() {
                fetch.is_checked = self.is_hashed_afterwards();
                fetches.push(fetch.clone());
            }
            let own = Vec::from_iter(own.map(|it| &it.traced));
            // One file has one hash, so the others are for addresses that a user's setting gives.
            let are_rivals = |one: &Traced, other: &Traced| {
                one.text.len() == other.text.len() && !one.text.eq_ignore_ascii_case(&other.text)
            };
            if own.iter().any(|one| own.iter().any(|other| are_rivals(one, other))) {
                let why = "one address has several hashes, which a condition chooses between";
                fetches.push(Fetch { hash: Some(Traced::unknown("hash", why)), ..fetch });
                continue;
            }
            for hash in own {
                let hash = Some(hash.clone()).filter(|it| !it.text.is_empty());
                fetches.push(Fetch { hash, ..fetch.clone() });
            }
        }
        fetches
    }

    /// Whether the next lines compute a hash, as they must to compare it with their own.
    fn is_hashed_afterwards(&self) -> bool {
        let next = self.own.document.text[self.own.range.end..].lines().take(12);
        let mut next = next.map(str::to_ascii_lowercase);
        self.command == "file"
            && next.any(|line| line.contains("file(sha") || line.contains("file(md5"))
    }

    /// For a declaration in which no repository and no address is to be seen.
    fn why_unreadable(&self) -> Option<String> {
        if ["SVN_REPOSITORY", "HG_REPOSITORY", "CVS_REPOSITORY"]
            .iter()
            .any(|it| self.from(it).is_some())
        {
            return Some("its repository is not a git one".to_owned());
        }
        if ["SOURCE_DIR", "DOWNLOAD_COMMAND"].iter().any(|it| self.from(it).is_some()) {
            return None;
        }
        // The keywords themselves may be in a variable.
        let mut values = self.words.iter().flat_map(|word| &word.values);
        values.find_map(|value| value.traced.why_unknown()).map(str::to_owned)
    }

    fn comments_of(&self, fetch: &Fetch) -> Vec<VersionComment> {
        let Some(revision) = &fetch.revision else { return Vec::new() };
        let spots = revision.version_spots();
        let is_its_word = |word: &&Word| {
            word.values.iter().any(|value| spots.iter().any(|spot| value.traced.overlaps(spot)))
        };
        let arguments = self.words.iter().filter(is_its_word).map(|word| &word.raw);
        let mut comments: Vec<VersionComment> = Vec::new();
        for spot in spots.iter().chain(arguments).chain([&self.statement]) {
            let Some(comment) = VersionComment::after(spot, fetch.name.as_deref().unwrap_or(""))
            else {
                continue;
            };
            if !comments.iter().any(|known| known.spot.overlaps(&comment.spot)) {
                comments.push(comment);
            }
        }
        comments
    }
}

fn is_ever_on(word: &Word) -> bool {
    let is_off = |it: &Value| {
        ["", "FALSE", "OFF", "NO", "N", "0"].contains(&&*it.traced.text.to_uppercase())
    };
    !word.values.iter().all(is_off)
}

/// CPM's short form as keywords. It splits at the last `@`, and then at `#`.
fn keywords_of(short: &Word) -> Vec<Word> {
    let Some(whole) = short.only().filter(|it| it.text.contains(':')) else { return Vec::new() };
    let text = &*whole.text;
    // The `@` of `git@host:name.git` starts no version.
    let is_version = |rest: &str| !rest.split('#').next().unwrap_or(rest).contains([':', '/']);
    let (address, version, last) = match text.rsplit_once('@').filter(|(_, rest)| is_version(rest))
    {
        Some((start, rest)) => match (start.split_once('#'), rest.split_once('#')) {
            (_, Some((version, last))) => (start, Some(version), Some(last)),
            (Some((address, last)), None) => (address, Some(rest), Some(last)),
            (None, None) => (start, Some(rest), None),
        },
        None => match text.split_once('#') {
            Some((address, last)) => (address, None, Some(last)),
            None => (text, None, None),
        },
    };
    let forge =
        FORGES.iter().find(|(_, prefix, _)| address.to_ascii_lowercase().starts_with(prefix));
    let (keyword, address, last_keyword) = match forge {
        Some((keyword, prefix, _)) => (*keyword, &address[prefix.len()..], "GIT_TAG"),
        None if address.trim_end_matches('/').ends_with(".git") => {
            ("GIT_REPOSITORY", address, "GIT_TAG")
        }
        None => ("URL", address, "URL_HASH"),
    };
    let mut words = Vec::new();
    for (keyword, part) in [(keyword, Some(address)), ("VERSION", version), (last_keyword, last)] {
        let Some(part) = part else { continue };
        for traced in [Traced::implied(keyword), whole.part(part)] {
            words.push(Word { raw: short.raw.clone(), values: Value::only(traced) });
        }
    }
    // This ends the list of addresses, before the short form itself.
    words.push(Word { raw: short.raw.clone(), values: Value::only(Traced::implied("URI")) });
    words
}

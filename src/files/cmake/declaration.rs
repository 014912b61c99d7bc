//! Reads the keywords of one declaration, in the forms of FetchContent, ExternalProject and CPM.

use super::download::Download;
use super::syntax::Call;
use super::variables::{Expansion, Traced, Variables};
use crate::base::text::clip;
use crate::files::written::{Unreadable, Written};

/// CPM's keyword for a forge, its prefix in the short form, and its address.
const FORGES: [(&str, &str, &str); 3] = [
    ("GITHUB_REPOSITORY", "gh:", "https://github.com/"),
    ("GITLAB_REPOSITORY", "gl:", "https://gitlab.com/"),
    ("BITBUCKET_REPOSITORY", "bb:", "https://bitbucket.org/"),
];

/// A dependency that one command fetches.
pub struct Declaration {
    pub name: String,
    pub offset: usize,
    /// One for each value that its variables may have.
    pub written: Result<Vec<Written>, Unreadable>,
    /// Its addresses and revisions as they expand, even if it can't be a pin.
    pub fetched: Vec<String>,
}

/// An argument as it is written, and as it expands.
struct Word<'a> {
    raw: &'a str,
    start: usize,
    end: usize,
    value: Expansion,
}

impl Word<'_> {
    fn values(&self) -> Result<Vec<Traced>, Unreadable> {
        self.value.clone().map_err(|why| Unreadable::at(self.start, why))
    }

    /// For an address or a hash, where we couldn't tell which of several goes with which.
    fn only_value(&self) -> Result<Traced, Unreadable> {
        let several = || {
            Unreadable::at(
                self.start,
                format!("`{}` is set in several branches", clip(self.raw, 60)),
            )
        };
        <[Traced; 1]>::try_from(self.values()?).map(|[only]| only).map_err(|_| several())
    }

    fn is_keyword(&self) -> bool {
        self.raw.len() > 2
            && self.raw.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    }
}

struct Words<'a>(Vec<Word<'a>>);

impl<'a> Words<'a> {
    fn from(&self, keyword: &str) -> Option<&[Word<'a>]> {
        Some(&self.0[self.0.iter().position(|word| word.raw == keyword)? + 1..])
    }

    fn after(&self, keyword: &str) -> Option<&Word<'a>> {
        self.from(keyword)?.first()
    }
}

impl Declaration {
    /// `None` for a command that downloads nothing.
    pub(super) fn read(file: &str, command: &Call, variables: &Variables<'_>) -> Option<Self> {
        let words = command.arguments.iter().map(|argument| Word {
            raw: &file[argument.range.clone()],
            start: argument.range.start,
            end: argument.range.end,
            value: variables.expand(argument),
        });
        let words = Words(words.collect());
        let first = words.0.first()?;
        let is_cpm = command.name.starts_with("cpm");
        let named = match &*command.name {
            "cpmaddpackage" | "cpmfindpackage" => words.after("NAME"),
            _ => Some(first),
        };
        let short = if is_cpm && words.0.len() == 1 { Some(first) } else { words.after("URI") };
        let version = if is_cpm { words.after("VERSION") } else { None };
        let download = match short.filter(|_| is_cpm) {
            Some(short) => short_form(short).transpose()?,
            None => long_form(&words, version).transpose()?,
        };
        let literal = |word: &Word<'_>| word.only_value().map_or(word.raw.to_owned(), |it| it.text);
        let name = (named.map(literal))
            .or_else(|| download.as_ref().ok()?.default_name())
            .or_else(|| Some(last_part(short.or(repository_of(&words).map(|(_, word)| word))?.raw)))
            .unwrap_or(first.raw.to_owned());
        let fetched = download.as_ref().map(Download::fetched).unwrap_or_default();
        let written = download.and_then(|it| it.written(file, &name, command.offset..command.end));
        Some(Declaration { name, offset: command.offset, written, fetched })
    }
}

/// What must go before the address, and the address.
fn repository_of<'w, 'a>(words: &'w Words<'a>) -> Option<(&'static str, &'w Word<'a>)> {
    let keywords = FORGES.map(|(keyword, _, start)| (keyword, start));
    let mut keywords = [("GIT_REPOSITORY", "")].into_iter().chain(keywords);
    keywords.find_map(|(keyword, start)| Some((start, words.after(keyword)?)))
}

fn last_part(address: &str) -> String {
    Download::name_in(address.split(['@', '#']).find(|it| it.contains('/')).unwrap_or(address))
}

/// `version` is CPM's `VERSION`, which the other commands don't have.
fn long_form(
    words: &Words<'_>,
    version: Option<&Word<'_>>,
) -> Result<Option<Download>, Unreadable> {
    let mut download =
        Download { version: version.and_then(|it| it.only_value().ok()), ..Download::default() };
    if let Some((start, repository)) = repository_of(words) {
        let addresses = repository.values()?.into_iter();
        download.repositories = addresses.map(|it| format!("{start}{}", it.text)).collect();
        let named = words.after("GIT_TAG").or(version).unwrap_or(repository);
        download.start = named.start;
        download.end = named.end;
        if let Some(again) = words.0.iter().filter(|word| word.raw == "GIT_TAG").nth(1) {
            return Err(Unreadable::at(again.start, "it has GIT_TAG twice"));
        }
        download.revisions = words.after("GIT_TAG").map_or(Ok(Vec::new()), Word::values)?;
        if let Some(version) = version.filter(|_| download.revisions.is_empty()) {
            download.version = Some(version.only_value()?);
        }
        download.shallow = words.after("GIT_SHALLOW").and_then(|it| it.only_value().ok());
    } else if let Some([first, rest @ ..]) = words.from("URL") {
        let is_url = |word: &&Word<'_>| {
            !word.is_keyword() && word.only_value().is_ok_and(|it| it.text.contains("://"))
        };
        let urls = [first].into_iter().chain(rest.iter().take_while(is_url));
        download.urls = urls.map(Word::only_value).collect::<Result<_, _>>()?;
        download.start = first.start;
        download.end = first.end;
        let hash = words.after("URL_HASH").or(words.after("URL_MD5"));
        download.hash = hash.map(Word::only_value).transpose()?;
    } else {
        let other = ["SVN_REPOSITORY", "HG_REPOSITORY", "CVS_REPOSITORY"];
        if let Some(word) = other.iter().find_map(|keyword| words.after(keyword)) {
            return Err(Unreadable::at(word.start, "its repository is not a git one"));
        }
        // The keywords themselves may be in a variable.
        let is_local = ["SOURCE_DIR", "DOWNLOAD_COMMAND"].iter().any(|it| words.from(it).is_some());
        if !is_local {
            for word in words.0.iter().skip(1) {
                word.values()?;
            }
        }
        return Ok(None);
    }
    Ok(Some(download))
}

/// CPM's `gh:owner/name@version#tag`, in which an archive has its hash in the tag's place.
fn short_form(word: &Word<'_>) -> Result<Option<Download>, Unreadable> {
    if !word.raw.contains([':', '$']) {
        return Ok(None);
    }
    let whole = word.only_value()?;
    let text = &whole.text;
    let hash_at = whole.text.find('#');
    let end = hash_at.unwrap_or(text.len());
    let version_at = text[..end].rfind('@').filter(|&at| !text[at..end].contains([':', '/']));
    let address = whole.slice(0..version_at.unwrap_or(end));
    let last = hash_at.map(|at| whole.slice(at + 1..text.len()));
    let mut download = Download {
        version: version_at.map(|at| whole.slice(at + 1..end)),
        start: word.start,
        end: word.end,
        ..Download::default()
    };
    let on_forge = FORGES.iter().find_map(|(_, short, start)| {
        Some(format!("{start}{}", address.text.strip_prefix(short)?))
    });
    if on_forge.is_some() || address.text.ends_with(".git") {
        download.repositories = vec![on_forge.unwrap_or(address.text)];
        download.revisions = Vec::from_iter(last);
    } else {
        download.urls = vec![address];
        download.hash = last;
    }
    Ok(Some(download))
}

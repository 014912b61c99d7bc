//! Finds the pins in a repository's files that the policy doesn't list. It needs no network, and
//! never guesses a repository.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde::Serialize;

use super::load::url_in;
use super::mentions::Ties;
use super::{Location, Pins, Revision};
use crate::base::text::{clip, own_regex};
use crate::base::{Error, Result};
use crate::config::Place;
use crate::config::edit::{key, quoted};
use crate::files::{
    Digest, Fetch, ForgeAddress, Format, Spot, Written, has_archive_name, is_shortened_id,
    place_of, version_in, version_of,
};
use crate::git::{Snapshot, Url};

/// The versions in their scripts are examples, or those of tools.
static SKIPPED: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(
        r"(^|/)(tests?|docs?|website|vendor|\.git[a-z]+|\.devcontainer)/|(^|[/._-])(example|sample)s?[/._-]",
    )
});
/// Other YAML is data, such as a catalogue of models, more often than a list of what a build needs.
static DEPENDENCY_LIST: LazyLock<Regex> = LazyLock::new(|| {
    own_regex(r"(?i)dep|lock|source|version|manifest|meta|recipe|third|conan|flatpak|snap")
});

/// A dependency that a file names.
#[derive(Clone, Serialize)]
pub struct Undeclared {
    /// Empty for a file that doesn't parse.
    pub name: String,
    pub path: String,
    /// Why it can't be managed. Its hint has what to add to pins.toml, where that would do.
    pub error: Option<Error>,
    /// The lines of its table.
    #[serde(skip)]
    pub keys: String,
    /// The index of an earlier one whose variable it shares, so that the two can only move together.
    #[serde(skip)]
    pub moves_with: Option<usize>,
    /// `None` for a file that doesn't parse.
    #[serde(skip)]
    pub fetch: Option<Arc<Fetch>>,
}

/// A pin that is listed or has been found, by which its other mentions are known.
struct Known {
    repository: Option<Url>,
    value: String,
    names: Vec<String>,
    spots: Vec<Spot>,
    /// Its place among the found.
    index: Option<usize>,
}

/// A sparse, partial clone would fetch each file that isn't checked out.
pub fn checked_out(index: &Snapshot) -> Cow<'_, Snapshot> {
    let is_absent =
        |path: &str| Format::of(path).is_some() && !index.repo().root().join(path).exists();
    let mut files = index.entries().filter(|(_, entry)| entry.mode.is_file());
    if files.any(|(path, _)| is_absent(path)) {
        return Cow::Owned(index.without(is_absent));
    }
    Cow::Borrowed(index)
}

pub fn find(pins: &Pins, index: &Snapshot) -> Result<Vec<Undeclared>> {
    let ties = Ties::new(pins, index);
    let mut found = Vec::new();
    for fault in ties.survey().faults()?.filter(|fault| may_declare(&fault.document.text)) {
        found.push(Undeclared::failed("", &fault.document.path, fault.error.clone()));
    }
    let mut fetches: Vec<&Arc<Fetch>> = ties.survey().fetches()?.collect();
    fetches.retain(|fetch| looks_like_pin(fetch) && !is_listed(pins, &ties, fetch));
    if fetches.is_empty() {
        return Ok(found);
    }
    // A download with no repository may turn out to be tied to one that has.
    let is_doubtful = |fetch: &Fetch| fetch.repository.is_none() || fetch.fault.is_some();
    fetches.sort_by_key(|&it| {
        (is_doubtful(it), is_in_workflow(it), it.name.is_none(), it.statement.path())
    });
    let own_remotes = index.repo().own_remotes().unwrap_or_default();
    let mut known = listed(pins, index);
    for fetch in fetches {
        let is_own = fetch
            .repository
            .iter()
            .any(|url| own_remotes.iter().any(|it| it.is_same_repository(url)));
        let spots = fetch.revision.as_ref().map(|it| it.version_spots()).unwrap_or_default();
        if let Some(owner) = known.iter_mut().find(|it| it.is_mentioned_by(fetch)) {
            if fetch.repository.is_some() {
                owner.spots.extend(spots);
            }
            let flaw = owner.index.zip(unmovable_hash(fetch));
            if let Some((at, error)) = flaw {
                found[at].error.get_or_insert(error);
            }
            continue;
        }
        if is_own && fetch.name.is_none() {
            continue;
        }
        let mut undeclared = Undeclared::of(fetch, index);
        undeclared.fetch = Some(Arc::clone(fetch));
        let sharer = known.iter().find(|it| it.spots.iter().any(|spot| fetch.uses(spot)));
        undeclared.moves_with = sharer.and_then(|it| it.index);
        known.push(Known {
            repository: fetch.repository.clone(),
            value: fetch.revision_text().to_owned(),
            names: Vec::from_iter(fetch.name.clone()),
            spots,
            index: Some(found.len()),
        });
        let is_repeat = |it: &Undeclared| {
            it.path == undeclared.path && it.name == undeclared.name && it.error.is_some()
        };
        if undeclared.error.is_some() && found.iter().any(is_repeat) {
            known.pop();
        } else {
            found.push(undeclared);
        }
    }
    Ok(found)
}

fn listed(pins: &Pins, index: &Snapshot) -> Vec<Known> {
    let mut known = Vec::new();
    for pin in &pins.pins {
        let written = pin.location.written_in(index).ok().flatten();
        let link = || pin.written_commit(index).map(|it| it.to_string()).unwrap_or_default();
        let fetches = written.iter().flat_map(|it| &it.fetches);
        known.push(Known {
            repository: Some(pin.source.url.clone()),
            value: written.as_ref().map_or_else(link, |it| it.value.clone()),
            names: fetches.filter_map(|fetch| fetch.name.clone()).collect(),
            spots: written.as_ref().map(Written::version_spots).unwrap_or_default(),
            index: None,
        });
    }
    known
}

/// Whether the policy names it, even as a pin that can't be read.
fn is_listed(pins: &Pins, ties: &Ties<'_>, fetch: &Arc<Fetch>) -> bool {
    let is_its_table = |problem: &super::Problem| {
        let file = pins.config.pins.get(&problem.name).and_then(|pin| pin.file.as_ref());
        let is_it =
            file.is_some_and(|it| it.cmake.as_ref().is_none_or(|name| fetch.has_name(name)));
        problem.path == fetch.statement.path() && (is_it || problem.table.is_some())
    };
    // A declaration of another repository may share a listed pin's variable, and be a pin itself.
    let is_declared =
        ties.claims().declares(fetch) || fetch.name.is_none() && ties.claims().has(fetch);
    is_declared || pins.problems.iter().any(is_its_table)
}

fn looks_like_pin(fetch: &Fetch) -> bool {
    let path = fetch.statement.path();
    let revision = fetch.revision_text();
    let is_version = is_shortened_id(revision)
        || version_in(revision).contains(['.', '_', '-'])
        || version_in(revision).len() >= 3;
    match Format::of(path) {
        _ if fetch.overridden_by.is_some() || fetch.is_setting => false,
        Some(Format::Cmake) if fetch.name.is_some() => true,
        Some(Format::Workflow) => {
            is_version && fetch.is_command && fetch.addresses.is_empty() && fetch.fault.is_none()
        }
        _ if is_beside_the_product(path) || !is_version => false,
        _ if [".yml", ".yaml"].iter().any(|it| path.ends_with(it))
            && !DEPENDENCY_LIST.is_match(path) =>
        {
            false
        }
        // A script downloads all sorts of things. One that may be a pin is an archive, whose
        // version is in a variable or whose hash is checked.
        Some(
            Format::Make | Format::Shell | Format::Docker | Format::Batch | Format::PowerShell,
        ) if fetch.repository.is_none() && !fetch.addresses.is_empty() => {
            let address = &fetch.addresses[0];
            has_archive_name(&address.text) && (fetch.is_checked || has_variable_version(fetch))
        }
        // An address that only stands in some file may be a link, unless it has a hash.
        Some(Format::Text | Format::Json) if !fetch.addresses.is_empty() => {
            fetch.hash.is_some() || fetch.is_checked
        }
        _ => fetch.revision.as_ref().is_some_and(|it| it.why_unknown().is_none()),
    }
}

/// Whether the file is a part of the tests, the manual or the examples.
pub fn is_beside_the_product(path: &str) -> bool {
    SKIPPED.is_match(path)
}

fn is_in_workflow(fetch: &Fetch) -> bool {
    Format::of(fetch.statement.path()) == Some(Format::Workflow)
}

fn has_variable_version(fetch: &Fetch) -> bool {
    let spots = fetch.revision.iter().flat_map(|it| it.version_spots());
    spots.into_iter().any(|spot| !spot.overlaps(&fetch.statement))
}

impl Known {
    fn is_mentioned_by(&self, fetch: &Fetch) -> bool {
        let repositories = self.repository.as_ref().zip(fetch.repository.as_ref());
        let is_other = repositories.is_some_and(|(one, other)| !one.is_same_repository(other));
        let revision = fetch.revision_text();
        let is_same_version = self.value == revision
            || !is_shortened_id(revision) && version_of(&self.value) == version_of(revision);
        if self.spots.iter().any(|spot| fetch.uses(spot)) {
            return !is_other
                || fetch.name.is_none()
                || self.names.iter().any(|it| fetch.has_name(it));
        }
        let is_same_dependency = match &fetch.name {
            Some(_) => !is_other && self.names.iter().any(|name| fetch.has_name(name)),
            None => repositories.is_some() && !is_other,
        };
        is_same_dependency && is_same_version && !revision.is_empty()
    }
}

impl Undeclared {
    fn failed(name: &str, path: &str, error: Error) -> Undeclared {
        let name = name.to_owned();
        let path = path.to_owned();
        Undeclared {
            name,
            path,
            error: Some(error),
            keys: String::new(),
            moves_with: None,
            fetch: None,
        }
    }

    fn of(fetch: &Fetch, index: &Snapshot) -> Undeclared {
        let name = fetch.title();
        let path = fetch.statement.path();
        match keys_of(fetch, index) {
            Ok(keys) => {
                let error = unmovable_hash(fetch).or_else(|| left_to_user(fetch, &keys));
                Undeclared {
                    name,
                    path: path.to_owned(),
                    error,
                    keys,
                    moves_with: None,
                    fetch: None,
                }
            }
            Err(error) => Undeclared::failed(&name, path, error),
        }
    }
}

/// The lines of a table that finds this fetch's version.
fn keys_of(fetch: &Fetch, index: &Snapshot) -> Result<String> {
    let statement = &fetch.statement;
    let spots = fetch.revision.as_ref().map(|it| it.version_spots()).unwrap_or_default();
    let is_in_cmake = |spot: &Spot| Format::of(spot.path()) == Some(Format::Cmake);
    let is_declared = is_in_cmake(statement) && spots.iter().all(is_in_cmake);
    let location = if is_declared {
        let place = Place::Cmake(fetch.name.clone().unwrap_or(fetch.title()).to_ascii_lowercase());
        Location::File(statement.path().parse().map_err(Error::invalid)?, place)
    } else {
        let [spot] = &spots[..] else { return Err(unplaced(fetch)) };
        let place = place_around(spot, fetch).ok_or_else(|| unplaced(fetch))?;
        Location::File(spot.path().parse().map_err(Error::invalid)?, place)
    };
    let written = location.written_in(index)?.ok_or_else(|| unplaced(fetch))?;
    Revision::of(&written)?;
    let file = file_key(&location, fetch);
    match &fetch.repository {
        Some(_) if is_declared => url_in(&written, index.repo()).map(|_| file),
        Some(url) if !url.has_credentials() => {
            Ok(format!("url = {}\n{file}", quoted(&url.to_string())))
        }
        _ => {
            let name = Some(fetch.title()).filter(|it| !it.is_empty()).unwrap_or("NAME".to_owned());
            let url = origin_in_comment(statement).unwrap_or("REPOSITORY".to_owned());
            let fault =
                format!("nothing says which repository `{}` is of", clip(&written.value, 60));
            let table = format!("[pins.{}]\nurl = {}\n{file}", key(&name), quoted(&url));
            Err(Error::invalid(fault)
                .about(written.position())
                .hint(format!("add to pins.toml:\n{}", table.trim_end())))
        }
    }
}

/// `spot` may lack a prefix, such as the `v` that a script has taken off.
fn place_around(spot: &Spot, fetch: &Fetch) -> Option<Place> {
    let landmark = fetch.repository.as_ref().map(Url::slug);
    let before = &spot.document.text[..spot.range.start];
    let start = before.strip_suffix('v').map_or(spot.range.start, str::len);
    place_of(&spot.document.spot(start..spot.range.end), landmark)
        .or_else(|| place_of(spot, landmark))
}

fn file_key(location: &Location, fetch: &Fetch) -> String {
    let place = match location.place() {
        Some(Place::Cmake(_)) => {
            format!(", cmake = {}", quoted(&fetch.name.clone().unwrap_or(fetch.title())))
        }
        Some(Place::Key(name)) => format!(", key = {}", quoted(name)),
        Some(Place::Json(pointer)) => format!(", json = {}", quoted(pointer)),
        Some(Place::Pattern(pattern)) => {
            format!(", pattern = {}", toml_edit::Value::from(pattern.regex().as_str()))
        }
        Some(Place::Line | Place::Entry(_)) | None => String::new(),
    };
    format!("file = {{ path = {}{place} }}\n", quoted(location.path()))
}

fn unplaced(fetch: &Fetch) -> Error {
    let why = fetch.fault.as_deref().unwrap_or("no key or pattern finds its version alone");
    Error::invalid(format!("{}: {}: {why}", fetch.statement.position(), fetch.title()))
        .hint("give the version a variable of its own, or pin its line with `url` and `pattern`")
}

/// A workflow clones its tools as well, and a bot needs a wider token to edit it.
fn left_to_user(fetch: &Fetch, keys: &str) -> Option<Error> {
    let name = fetch.title();
    let fault = format!("only a workflow clones {name}, so it may be a tool and no pin");
    let table = format!("add to pins.toml:\n[pins.{}]\n{}", key(&name), keys.trim_end());
    is_in_workflow(fetch)
        .then(|| Error::invalid(fault).about(fetch.statement.position()).hint(table))
}

fn unmovable_hash(fetch: &Fetch) -> Option<Error> {
    let hash = fetch.hash.as_ref()?;
    let unknown = fetch.addresses.first()?.why_unknown().map(str::to_owned);
    let why = unknown.or_else(|| Digest::parse(hash).err())?;
    let fault =
        format!("{}: {}: its hash couldn't move: {why}", fetch.statement.position(), fetch.title());
    Some(
        Error::invalid(fault)
            .hint("list it in pins.toml, with each address and its hash under `downloads`"),
    )
}

/// People note where a mirror's file came from. That is offered, and never used unasked.
fn origin_in_comment(statement: &Spot) -> Option<String> {
    let words = statement.text().split(|c: char| c.is_whitespace() || c == '"');
    words.into_iter().find_map(|word| Some(ForgeAddress::parse(word)?.repository))
}

/// For a file that can't be read, which is worth a word only if it has pins.
fn may_declare(text: &str) -> bool {
    let text = text.replace('\0', "").to_ascii_lowercase();
    [
        "fetchcontent_declare",
        "externalproject_add",
        "cpmaddpackage",
        "git_tag",
        "url_hash",
        "git clone",
        ".git\"",
    ]
    .iter()
    .any(|word| text.contains(word))
}

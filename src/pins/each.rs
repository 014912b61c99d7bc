//! Reads the list that an `each` table names, as the policy and the place of a pin for each entry.

use std::collections::HashSet;

use super::{Location, Pin, Pins};
use crate::base::text::clip;
use crate::base::{Error, Result, clock};
use crate::config::{Companion, Each, EntryPlace, Globs, JsonPointer, PinConfig, Place, UrlPart};
use crate::files::{Document, Node, Replacement};
use crate::git::{Snapshot, Url};

const ENTRY_LIMIT: usize = 10_000;
/// The members that may name the entries of an array, where the policy doesn't say which does.
const USUAL_KEYS: [&str; 4] = ["/key", "/repo", "/id", "/name"];

/// One entry of a list.
pub(super) struct Listed {
    /// For an entry that has none, its table and its number.
    pub key: String,
    pub declared: Result<Declared>,
}

/// What makes a pin of an entry.
pub(super) struct Declared {
    pub location: Location,
    pub rules: PinConfig,
}

/// A malformed entry is listed with its fault, so that the others work all the same.
pub(super) fn entries_of(
    table: &str,
    rules: &PinConfig,
    each: &Each,
    snapshot: &Snapshot,
) -> Result<Vec<Listed>> {
    let list = list_of(table, each, snapshot)?;
    if list.member_count() > ENTRY_LIMIT {
        return Err(Error::invalid(format!("{} has over {ENTRY_LIMIT} entries", each.path)));
    }
    let members = list.members();
    let key_at = key_pointer(each, &list, &members);
    let mut seen = HashSet::new();
    let mut listed = Vec::new();
    for (member, entry) in members {
        let key = match &key_at {
            None => Some(member.clone()),
            Some(pointer) if lacks_optional_part(each, pointer, &entry) => continue,
            Some(pointer) => entry.key_at(pointer),
        };
        let Some(key) = key.filter(|key| is_name(key)) else {
            let fault = match &key_at {
                Some(pointer) => format!("this entry has no name at `{}`", &**pointer),
                None => "a pin's name can't be empty, start with `-` or have `=`".to_owned(),
            };
            let key = format!("{table}[{}]", clip(&member, 60).escape_debug());
            listed.push(Listed { key, declared: Err(malformed(&entry, fault)) });
            continue;
        };
        // Entries with one key are one pin, whose mentions must agree.
        if seen.insert(key.clone()) {
            let place = EntryPlace {
                list: each.json.clone(),
                key_at: key_at.clone(),
                key: key.clone(),
                revision: each.revision.clone(),
            };
            listed.push(Listed { key, declared: declare(rules, each, place, &entry) });
        }
    }
    Ok(listed)
}

fn list_of(table: &str, each: &Each, snapshot: &Snapshot) -> Result<Node> {
    let path = &each.path;
    let document = Document::read(snapshot, path)?.ok_or_else(|| {
        Error::invalid(format!("git has nothing at {path}, where `{table}` is listed"))
            .hint("add and commit it, or fix the path in pins.toml")
    })?;
    let list = Node::root(&document)?.get(&each.json);
    list.filter(|it| it.is_object() || it.is_array()).ok_or_else(|| {
        Error::refused(format!("{path} has no object or array at `{}`", &*each.json))
            .hint("fix the file, or `json` in pins.toml")
    })
}

/// `None` where entries go by their keys in an object.
fn key_pointer(each: &Each, list: &Node, members: &[(String, Node)]) -> Option<JsonPointer> {
    if each.key.is_some() || list.is_object() {
        return each.key.clone();
    }
    let usual = USUAL_KEYS.map(|pointer| JsonPointer::from(pointer.to_owned()));
    let mut in_url = each.url_parts().into_iter().filter_map(|part| match part {
        UrlPart::Member(pointer) => Some(pointer),
        _ => None,
    });
    let is_used = |pointer: &JsonPointer| members.iter().any(|(_, it)| it.get(pointer).is_some());
    // A whole address makes a poor name, and so does one of several parts.
    let only = in_url.next().filter(|_| in_url.next().is_none());
    let after_host = only.clone().filter(|_| !each.url.starts_with('{'));
    let found = after_host.or_else(|| usual.iter().find(|it| is_used(it)).cloned()).or(only);
    Some(found.unwrap_or_else(|| usual[0].clone()))
}

/// Whether the key and the revision are in one inner object, which this entry does without.
fn lacks_optional_part(each: &Each, key_at: &str, entry: &Node) -> bool {
    let Some((parent, _)) = key_at.rsplit_once('/') else { return false };
    let has_both = each.revision.rsplit_once('/').is_some_and(|(other, _)| other == parent);
    has_both && entry.is_object() && entry.get(parent).is_none_or(|it| it.is_null())
}

fn is_name(key: &str) -> bool {
    !key.is_empty() && !key.starts_with('-') && !key.contains(|c: char| c == '=' || c.is_control())
}

fn declare(table: &PinConfig, each: &Each, place: EntryPlace, entry: &Node) -> Result<Declared> {
    let mut rules = table.for_entry(&place.key);
    rules.url = Some(url_of(each, &place.key, entry)?);
    if let Some(pointer) = &each.watch
        && let Some(paths) = entry.get(pointer).filter(|it| !it.is_null())
    {
        rules.watch = serde_json::from_str::<Globs>(paths.spot.text())
            .map_err(|_| malformed(&paths, format!("`{}` is no list of paths", &**pointer)))?;
    }
    Ok(Declared { location: Location::File(each.path.clone(), Place::Entry(place)), rules })
}

fn url_of(each: &Each, key: &str, entry: &Node) -> Result<Url> {
    let mut url = String::new();
    for part in each.url_parts() {
        let value = match part {
            UrlPart::Text(text) => {
                url += text;
                continue;
            }
            UrlPart::Key => key.to_owned(),
            UrlPart::Member(pointer) => entry.key_at(&pointer).ok_or_else(|| {
                malformed(entry, format!("this entry has no text at `{}`, for `url`", &*pointer))
            })?,
        };
        // The policy fixes the start of the address, and an entry must not lead out of that.
        let leads_out = value.split('/').any(|step| matches!(step, "" | "." | ".."))
            || value.contains(|c: char| c.is_whitespace() || "?#@%\\".contains(c));
        if leads_out && !url.is_empty() {
            return Err(malformed(entry, "this entry's name can't be part of an address".into()));
        }
        url += &value;
    }
    url.parse().map_err(|fault| malformed(entry, fault))
}

fn malformed(node: &Node, fault: String) -> Error {
    Error::refused(fault).about(node.spot.position()).hint("fix the entry, or `each` in pins.toml")
}

impl Pin {
    /// Whether `name` is its own, or that of the table that it is an entry of.
    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || self.table.as_deref() == Some(name)
    }

    /// Its key in the list of an `each` table.
    pub fn entry_key(&self) -> Option<&str> {
        match self.location.place()? {
            Place::Entry(place) => Some(&place.key),
            _ => None,
        }
    }

    /// The keys under `[pins]` of the table that has its holds and known-bad commits.
    pub fn policy_keys(&self) -> Vec<&str> {
        match self.table.as_deref().zip(self.entry_key()) {
            Some((table, key)) => vec![table, "entries", key],
            None => vec![&self.name],
        }
    }

    /// Its entries in the list. Any other pin has none.
    pub(super) fn entries_in(&self, snapshot: &Snapshot) -> Result<Vec<Node>> {
        let Location::File(path, Place::Entry(place)) = &self.location else {
            return Ok(Vec::new());
        };
        let document = Document::read(snapshot, path)?;
        document.map_or(Ok(Vec::new()), |it| Node::entries_at(&it, place))
    }

    /// Sets the date that `each.date` names to today, where the entry has one.
    pub(super) fn date_replacements(&self, snapshot: &Snapshot) -> Result<Vec<Replacement>> {
        let Some(pointer) = self.rules.each.as_ref().and_then(|each| each.date.as_ref()) else {
            return Ok(Vec::new());
        };
        let today = clock::now()?.strftime("\"%Y-%m-%d\"").to_string();
        let entries = self.entries_in(snapshot)?;
        let dates = entries.iter().flat_map(|entry| entry.all_at(pointer));
        let dates = dates.filter(|date| date.is_null() || date.string().is_some());
        Ok(dates.map(|date| date.spot.replaced_by(&today)).collect())
    }
}

impl Pins {
    /// Whether `name` is that of a table with `each`.
    pub fn is_table(&self, name: &str) -> bool {
        self.config.pins.get(name).is_some_and(|table| table.each.is_some())
    }

    /// The policy's companions. One that names a table is one for each entry, with `{key}` filled in.
    pub fn companions(&self) -> Vec<Companion> {
        let mut companions = Vec::new();
        for companion in &self.config.companions {
            if !self.is_table(&companion.pin) {
                companions.push(companion.clone());
                continue;
            }
            for pin in self.pins.iter().filter(|pin| pin.is_called(&companion.pin)) {
                companions.extend(pin.entry_key().map(|key| companion.for_entry(&pin.name, key)));
            }
        }
        companions
    }
}

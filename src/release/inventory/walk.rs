//! Goes through the pins a level at a time, and joins them into one graph.

use super::component::{Component, Role};
use super::declared::{Declarations, Unmanaged};
use super::reader::{Found, Reader, Reading};
use crate::base::{Error, Visibility, parallel, progress};
use crate::files::Fetch;
use crate::git::{Cache, Snapshot, Url};
use crate::pins::Pin;
use crate::pins::nested::DEPTH_LIMIT;

const UNREAD: &str = "It could not be read in full.";
const UNREAD_PIN: &str = "One of its pins could not be read.";

pub(super) struct Walk<'a> {
    cache: &'a Cache,
    blank: Snapshot,
    private: Vec<Url>,
    /// The project is the first.
    components: Vec<Component>,
    errors: Vec<Error>,
}

/// A component whose own pins are still to be read.
struct Parent {
    index: usize,
    declarations: Declarations,
}

#[derive(Clone, Copy)]
enum Declared<'a> {
    Pin(&'a Pin),
    Archive(&'a Fetch),
    Unused(&'a Fetch),
}

impl<'a> Walk<'a> {
    pub fn new(cache: &'a Cache, root: Component, private: Vec<Url>, blank: Snapshot) -> Walk<'a> {
        Walk { cache, blank, private, components: vec![root], errors: Vec::new() }
    }

    /// Returns the project, its components, and what couldn't be read.
    pub fn run(mut self, declarations: Declarations) -> (Component, Vec<Component>, Vec<Error>) {
        let mut level = self.read_level(&[Parent { index: 0, declarations }]);
        for _ in 0..DEPTH_LIMIT {
            // Any nested pin may turn out to be private.
            level = progress::withheld_if(Visibility::Private, || self.read_level(&level));
        }
        for parent in level {
            let error = Error::invalid(format!("pins are nested over {DEPTH_LIMIT} deep"));
            self.fail(parent.index, UNREAD, error);
        }
        let root = self.components.remove(0);
        (root, self.components, self.errors)
    }

    fn read_level(&mut self, parents: &[Parent]) -> Vec<Parent> {
        for parent in parents {
            self.private.extend(parent.declarations.pins.private_urls());
        }
        let mut jobs = Vec::new();
        for parent in parents {
            let Declarations { pins, archives, unused, .. } = &parent.declarations;
            let pins = pins.pins.iter().filter(|pin| !self.is_private(&pin.source.url));
            let archives = archives.iter().filter(|fetch| !self.is_from_private(fetch));
            let unused = unused.iter().filter(|fetch| !self.is_from_private(fetch));
            jobs.extend(pins.map(|pin| (parent, Declared::Pin(pin))));
            jobs.extend(archives.map(|fetch| (parent, Declared::Archive(fetch))));
            jobs.extend(unused.map(|fetch| (parent, Declared::Unused(fetch))));
        }
        let readings = parallel::map(&jobs, |&(parent, declared)| self.read(parent, declared));
        let mut next = Vec::new();
        for (&(parent, declared), reading) in jobs.iter().zip(readings) {
            // What floats is no pin, and has already made the list incomplete.
            let is_pinned = declared.is_pinned(&parent.declarations);
            match reading {
                Reading::Public(mut found) => {
                    found.errors.retain(|_| is_pinned);
                    next.extend(self.add(parent.index, *found));
                }
                Reading::Private => self.private.extend(declared.url()),
                Reading::Doubtful(error) => {
                    self.private.extend(declared.url());
                    self.components[parent.index].gaps.insert(UNREAD_PIN.to_owned());
                    if is_pinned {
                        self.fail(parent.index, UNREAD_PIN, error.about(declared.name()));
                    }
                }
            }
        }
        for parent in parents {
            for error in &parent.declarations.errors {
                self.fail(parent.index, UNREAD_PIN, error.clone());
            }
            let unmanaged = parent.declarations.unmanaged.iter();
            let gaps = Vec::from_iter(unmanaged.filter_map(|it| self.describe(it, parent.index)));
            self.components[parent.index].gaps.extend(gaps);
        }
        next
    }

    fn read(&self, parent: &Parent, declared: Declared<'_>) -> Reading {
        let reader = Reader {
            cache: self.cache,
            declarations: &parent.declarations,
            parent: self.components[parent.index].repository.as_ref(),
            is_top: parent.index == 0,
            blank: &self.blank,
        };
        match declared {
            Declared::Pin(pin) => reader.pin(pin),
            Declared::Archive(fetch) => reader.archive(fetch),
            Declared::Unused(fetch) => reader.unused(fetch),
        }
    }

    fn add(&mut self, parent: usize, found: Found) -> Option<Parent> {
        let Found { mut component, inner, errors, is_floating } = found;
        component.role = component.role.max(self.components[parent].role);
        if is_floating {
            let gap = format!("{} is at a branch, so its commit is unknown.", component.name);
            self.components[parent].gaps.insert(gap);
        }
        // Two pins of the project stay two, since each may have patches and a licence of its own.
        let is_twin = |known: &Component| {
            let has_its_facts = known.role != Role::Unused || component.role == Role::Unused;
            component.role > Role::Direct && has_its_facts && known.is_same_as(&component)
        };
        if let Some(index) = (1..self.components.len()).find(|&at| is_twin(&self.components[at])) {
            let twin = &mut self.components[index];
            twin.role = twin.role.min(component.role);
            let id = twin.id.clone();
            self.components[parent].dependencies.insert(id);
            return None;
        }
        component.id = self.free_id(parent, &component.id);
        self.components[parent].dependencies.insert(component.id.clone());
        self.components.push(component);
        let index = self.components.len() - 1;
        for error in errors {
            self.fail(index, UNREAD, error);
        }
        inner.map(|declarations| Parent { index, declarations })
    }

    fn free_id(&self, parent: usize, name: &str) -> String {
        let name = if name.is_empty() { "download" } else { name };
        let wanted = match parent {
            0 => name.to_owned(),
            _ => format!("{}/{name}", self.components[parent].id),
        };
        let mut id = wanted.clone();
        for number in 2.. {
            if self.components.iter().all(|known| known.id != id) {
                break;
            }
            id = format!("{wanted}-{number}");
        }
        id
    }

    fn fail(&mut self, index: usize, gap: &str, error: Error) {
        let component = &mut self.components[index];
        component.gaps.insert(gap.to_owned());
        let error = if index == 0 { error } else { error.about(&component.id) };
        self.errors.push(error.cannot_tell());
    }

    fn is_private(&self, url: &Url) -> bool {
        self.private.iter().any(|private| private.is_same_repository(url))
    }

    fn is_from_private(&self, fetch: &Fetch) -> bool {
        let is_named = |address: &str| {
            let address = address.to_lowercase();
            self.private
                .iter()
                .any(|url| address.contains(&format!("{}/", url.slug().to_lowercase())))
        };
        fetch.repository.as_ref().is_some_and(|url| self.is_private(url))
            || fetch.addresses.iter().any(|address| is_named(&address.text))
    }

    /// It names only what is listed as a component, since anything else may be private.
    fn describe(&self, unmanaged: &Unmanaged, parent: usize) -> Option<String> {
        let Unmanaged { position, fetch, flaw } = unmanaged;
        if fetch.as_ref().is_some_and(|fetch| self.is_from_private(fetch)) {
            return None;
        }
        let title = fetch.as_ref().map(|fetch| fetch.title()).unwrap_or_default();
        let pins = &self.components[parent].dependencies;
        let is_listed = self.components.iter().any(|it| it.name == title && pins.contains(&it.id));
        let is_plain_download = fetch.as_ref().is_some_and(|it| it.repository.is_none());
        let has_name = !title.is_empty() && (is_listed || is_plain_download);
        let name = if has_name { &title } else { "something" };
        let sentence = match fetch {
            Some(_) => format!("{position}: {name} {flaw}."),
            None => format!("{position} {flaw}."),
        };
        let lower = sentence.to_lowercase();
        let names = self.private.iter().filter_map(|url| url.slug().rsplit('/').next());
        match names.into_iter().any(|name| lower.contains(&name.to_lowercase())) {
            true => {
                Some("One of its files fetches something that is not a managed pin.".to_owned())
            }
            false => Some(sentence),
        }
    }
}

impl Declared<'_> {
    fn is_pinned(self, declarations: &Declarations) -> bool {
        match self {
            Declared::Pin(pin) => !declarations.at_branches.contains(&pin.location),
            Declared::Archive(fetch) => fetch.hash.is_some(),
            Declared::Unused(_) => false,
        }
    }

    fn url(self) -> Option<Url> {
        match self {
            Declared::Pin(pin) => Some(pin.source.url.clone()),
            Declared::Archive(fetch) | Declared::Unused(fetch) => fetch.repository.clone(),
        }
    }

    fn name(self) -> String {
        match self {
            Declared::Pin(pin) => pin.name.clone(),
            Declared::Archive(fetch) | Declared::Unused(fetch) => fetch.title(),
        }
    }
}

//! The probe for hand-written bindings. No compiler checks them, so a mismatch shows only at run time.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::api::Api;
use super::binding::{self, Binding, BoundAs};
use super::declarations::Declaration;
use super::headers::{HeaderStore, NOT_SENT, TOO_LARGE, is_c_header};
use super::layouts::{Headers, may_mirror};
use super::{parser, python, rust};
use crate::base::{Result, parallel};
use crate::impact::finding::{Finding, Kind, Level};
use crate::impact::probe::{Probe, Subject};
use crate::impact::tree::Tree;
use crate::registry::python_parser;

pub(super) struct Bound {
    store: HeaderStore,
    bindings: Vec<Binding>,
    /// The headers, at either end, that declare a name which we bind.
    paths: BTreeSet<String>,
    old: Api,
    /// What can't be compared, whatever the tree.
    doubts: Vec<Finding>,
}

impl Bound {
    /// `None` if no header that changes declares anything that we bind.
    pub fn of(subject: &Subject<'_>) -> Result<Option<Bound>> {
        let is_read = |path: &str| {
            [".py", ".rs"].iter().any(|it| path.ends_with(it)) && subject.is_user(path)
        };
        let mut documents = subject.ours.documents(is_read)?;
        documents.retain(|it| {
            if it.path.ends_with(".py") {
                python::may_bind(&it.text)
            } else {
                rust::may_bind(&it.text)
            }
        });
        if documents.is_empty() {
            return Ok(None);
        }
        let read =
            parallel::map_with_stack(documents.iter(), python_parser::STACK_SIZE, |document| {
                if document.path.ends_with(".py") {
                    python::read(document)
                } else {
                    Ok(rust::read(document))
                }
            })?;
        let mut bindings = Vec::new();
        let mut doubts = Vec::new();
        for (document, read) in documents.iter().zip(read) {
            match read {
                Ok(found) => bindings.extend(found),
                Err(error) => {
                    let what = format!("may have bindings, and can't be read: {error}");
                    doubts.push(Finding::new(Kind::Layout, &document.path, Level::Look, what));
                }
            }
        }
        // cffi often reads its declarations from a header of ours.
        let is_named = |path: &str| {
            let name = path.rsplit('/').next().unwrap_or(path);
            documents.iter().any(|it| it.text.contains("cdef(") && it.text.contains(name))
        };
        for header in subject.ours.documents(|path| path.ends_with(".h") && is_named(path))? {
            bindings
                .extend(binding::of_header(parser::parse(&header.text), |at| header.position(at)));
        }
        let is_of_library = |it: &&Binding| !matches!(it.bound, BoundAs::Constant(_));
        let names: HashSet<&str> =
            bindings.iter().filter(is_of_library).map(|it| &*it.name).collect();
        if names.is_empty() && doubts.is_empty() {
            return Ok(None);
        }
        let store = HeaderStore::new(&subject.pin.rules.impact.headers);
        let constants: HashSet<&str> =
            bindings.iter().map(|it| &*it.name).filter(|it| it.contains('_')).collect();
        let is_bound = |it: &Declaration| {
            let is_mirror = |binding: &Binding| matches!(&binding.bound, BoundAs::Mirror(own) if may_mirror(&binding.name, own, it));
            it.owner.is_none() && (names.contains(&*it.name) || constants.contains(&*it.name))
                || it.record().is_some() && bindings.iter().any(is_mirror)
        };
        let mut paths = BTreeSet::new();
        let mut faults = BTreeMap::new();
        // Bindings name no header. But only one that changes can break them.
        for (tree, other) in [(subject.old, subject.new), (subject.new, subject.old)] {
            let changed: Vec<&str> =
                tree.changed_from(other).filter(|it| is_c_header(it) && store.counts(it)).collect();
            for (path, header) in changed.iter().zip(store.read(tree, &changed)?) {
                faults.extend(header.fault.map(|fault| (*path, fault)));
                if header.declarations.iter().any(is_bound)
                    || header.opaque.iter().any(|name| names.contains(&**name))
                    || matches!(header.fault, Some(TOO_LARGE | NOT_SENT))
                {
                    paths.insert((*path).to_owned());
                }
            }
        }
        for (path, fault) in faults.into_iter().filter(|(path, _)| paths.contains(*path)) {
            let what = format!("has changed, and can't be compared, since {fault}");
            doubts.push(Finding::new(Kind::Header, path, Level::Look, what));
        }
        let old = api_in(&store, &paths, subject.old)?;
        Ok(Some(Bound { store, bindings, paths, old, doubts }))
    }
}

fn api_in(store: &HeaderStore, paths: &BTreeSet<String>, tree: &Tree) -> Result<Api> {
    let seeds = paths.iter().map(String::as_str).filter(|path| tree.blob(path).is_some());
    Ok(Api::of(store.closure(tree, seeds.collect())?.into_values()))
}

impl Probe for Bound {
    fn findings(&self, tree: &Tree) -> Result<Vec<Finding>> {
        let new = api_in(&self.store, &self.paths, tree)?;
        let mut findings = Headers { old: &self.old, new: &new }.findings(&self.bindings);
        // What seems to be gone may be in the header that wasn't read.
        if self.doubts.iter().any(|doubt| doubt.kind == Kind::Header) {
            findings.iter_mut().for_each(|finding| finding.level = Level::Look);
        }
        findings.extend(self.doubts.iter().cloned());
        Ok(findings)
    }
}

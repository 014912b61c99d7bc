//! The probe for hand-written bindings. No compiler checks them, so a mismatch shows only at run time.

use std::collections::{BTreeSet, HashSet};

use super::api::Api;
use super::binding::{Binding, BoundAs};
use super::declarations::{Declaration, Function};
use super::headers::{HeaderStore, is_c_header};
use super::shapes::{Shape, listed};
use super::{python, rust};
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
        let is_of_library = |it: &&Binding| !matches!(it.bound, BoundAs::Constant(_));
        let names: HashSet<&str> =
            bindings.iter().filter(is_of_library).map(|it| &*it.name).collect();
        if names.is_empty() && doubts.is_empty() {
            return Ok(None);
        }
        let store = HeaderStore::new(&subject.pin.rules.impact.headers);
        let constants: HashSet<&str> =
            bindings.iter().map(|it| &*it.name).filter(|it| it.contains('_')).collect();
        let mut paths = BTreeSet::new();
        // Bindings name no header. But only one that changes can break them.
        for (tree, other) in [(subject.old, subject.new), (subject.new, subject.old)] {
            let changed: Vec<&str> =
                tree.changed_from(other).filter(|it| is_c_header(it) && store.counts(it)).collect();
            for (path, header) in changed.iter().zip(store.read(tree, &changed)?) {
                let is_bound = |name: &str| names.contains(name) || constants.contains(name);
                if header.declarations.iter().any(|it| it.owner.is_none() && is_bound(&it.name))
                    || header.opaque.iter().any(|name| names.contains(&**name))
                {
                    paths.insert((*path).to_owned());
                    let what = header
                        .fault
                        .map(|fault| format!("has changed, and can't be compared, since {fault}"));
                    doubts.extend(
                        what.map(|what| Finding::new(Kind::Header, path, Level::Look, what)),
                    );
                }
            }
        }
        doubts.dedup_by(|one, other| one.name == other.name);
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
        findings.extend(self.doubts.iter().cloned());
        Ok(findings)
    }
}

/// What the bindings are read against.
pub(super) struct Headers<'a> {
    pub old: &'a Api,
    pub new: &'a Api,
}

impl Headers<'_> {
    pub fn findings(&self, bindings: &[Binding]) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        for binding in bindings {
            let name = &binding.name;
            let found = match &binding.bound {
                BoundAs::Function { parameters, returns } => {
                    self.judge_function(name, parameters.as_deref(), returns)
                }
                BoundAs::Mirror(fields) => self.judge_mirror(name, fields),
                BoundAs::Constant(value) => self.judge_constant(name, *value),
            };
            let Some(finding) = found else { continue };
            match findings.iter_mut().find(|it| it.kind == finding.kind && it.name == finding.name)
            {
                Some(known) => known.used_at.push(binding.position.clone()),
                None => {
                    findings.push(Finding { used_at: vec![binding.position.clone()], ..finding })
                }
            }
        }
        findings
    }

    fn judge_function(
        &self,
        name: &str,
        parameters: Option<&[(Shape, String)]>,
        returns: &Shape,
    ) -> Option<Finding> {
        let found = |level, what: String| Some(Finding::new(Kind::Function, name, level, what));
        let old = function_in(self.old, name)?;
        let Some(new) = function_in(self.new, name) else {
            return found(
                if self.new.is_opaque(name) { Level::Look } else { Level::Breaks },
                "is gone".to_owned(),
            );
        };
        if old.is_exported
            && !new.is_exported
            && self.new.all().filter_map(Declaration::function).any(|it| it.is_exported)
        {
            return found(
                Level::Breaks,
                "is no longer exported, so some platforms won't find it".to_owned(),
            );
        }
        let was = self.old.shapes_of(&old.signature);
        let is = self.new.shapes_of(&new.signature);
        if was == is {
            return None;
        }
        let what = if was[1..] == is[1..] {
            format!("returns {} now, not {}", is[0], was[0])
        } else {
            format!("takes ({}) now, not ({})", listed(&is[1..]), listed(&was[1..]))
        };
        let fits = |own: &[(Shape, String)]| {
            let is_counted =
                own.len() == is.len() - 1 || new.signature.is_variadic && own.len() >= is.len();
            is_counted
                && own.iter().zip(&is[1..]).all(|((own, _), wanted)| own.has_layout_of(wanted))
        };
        let has_other_layout =
            was.len() != is.len() || was.iter().zip(&is).any(|(was, is)| !was.has_layout_of(is));
        // A result that the binding ignores does no harm, unless it is a struct.
        let is_ignored = *returns == Shape::Void && !matches!(is[0], Shape::Named(..));
        if has_other_layout {
            return match parameters {
                Some(own) if fits(own) && (returns.has_layout_of(&is[0]) || is_ignored) => {
                    (was[0] != is[0] && !returns.has_layout_of(&is[0]))
                        .then(|| found(Level::Look, what))?
                }
                Some(_) => found(Level::Breaks, what),
                None => found(Level::Look, what),
            };
        }
        // One pointer passes for another, so only the binding's name for the type tells them apart.
        for (index, (was, is)) in was.iter().zip(&is).enumerate() {
            let Some((was, is)) = was.class().zip(is.class()).filter(|(was, is)| was != is) else {
                continue;
            };
            let own =
                index.checked_sub(1).and_then(|at| parameters?.get(at)).map(|(_, text)| &**text);
            let is_revised =
                own.is_some_and(|own| own.contains(is) && (!own.contains(was) || is.contains(was)));
            if !is_revised && self.new.declares(was) {
                return found(
                    if own.is_some_and(|own| own.contains(was)) {
                        Level::Breaks
                    } else {
                        Level::Look
                    },
                    what,
                );
            }
        }
        None
    }

    fn judge_mirror(&self, name: &str, own: &[(String, Shape)]) -> Option<Finding> {
        let class = self.mirrored(name, own)?;
        let was = fields_in(self.old, &class)?;
        let found = |level, what: String| Some(Finding::new(Kind::Layout, &class, level, what));
        let Some(is) = fields_in(self.new, &class) else {
            return found(Level::Look, "is no longer defined, and we mirror it".to_owned());
        };
        let is_alike = |one: &[(String, Shape)], other: &[(String, Shape)]| {
            one.len() == other.len()
                && one.iter().zip(other).all(|(one, other)| one.1.has_layout_of(&other.1))
        };
        let names = |fields: &[(String, Shape)]| {
            Vec::from_iter(fields.iter().map(|(name, _)| name.clone()))
        };
        // Fields of one type may have changed places.
        let is_misplaced = own
            .iter()
            .zip(&is)
            .any(|(own, is_there)| own.0 != is_there.0 && names(&is).contains(&own.0));
        let has_old_name =
            own.iter().any(|(name, _)| names(&was).contains(name) && !names(&is).contains(name));
        let is_same = is_alike(&was, &is) && names(&was) == names(&is);
        if is_same || is_alike(own, &is) && !is_misplaced && !has_old_name {
            return None;
        }
        let only_in = |one: &[(String, Shape)], other: &[(String, Shape)]| {
            Vec::from_iter(names(one).into_iter().filter(|name| !names(other).contains(name)))
                .join(", ")
        };
        let is_retyped = |(name, shape): &&(String, Shape)| {
            is.iter().any(|it| it.0 == *name && !it.1.has_layout_of(shape))
        };
        let retyped =
            Vec::from_iter(was.iter().filter(is_retyped).map(|(name, _)| &**name)).join(", ");
        let parts = [
            ("loses", only_in(&was, &is)),
            ("gains", only_in(&is, &was)),
            ("changes the type of", retyped),
        ];
        let parts = parts.iter().filter(|(_, names)| !names.is_empty());
        let what = Vec::from_iter(parts.map(|(verb, names)| format!("{verb} {names}"))).join("; ");
        let what =
            if what.is_empty() { "has its fields in another order".to_owned() } else { what };
        let level = if is_alike(own, &is) && !is_misplaced { Level::Look } else { Level::Breaks };
        found(level, format!("{what}, and we mirror it"))
    }

    /// The struct that a class mirrors: the one of its name, or else the only one with its fields.
    fn mirrored(&self, name: &str, own: &[(String, Shape)]) -> Option<String> {
        let bare = name.trim_start_matches("struct_").trim_matches('_');
        if let Some(name) = [name, bare].into_iter().find(|name| self.old.record(name).is_some()) {
            return Some(name.to_owned());
        }
        let has_its_fields = |it: &&Declaration| {
            let fields = it.record().and_then(|it| it.fields.as_deref()).unwrap_or_default();
            own.len() > 1 && fields.iter().map(|it| &it.0).eq(own.iter().map(|it| &it.0))
        };
        let mut alike = self.old.all().filter(has_its_fields);
        alike.next().filter(|_| alike.next().is_none()).map(|it| it.name.clone())
    }

    fn judge_constant(&self, name: &str, own: i128) -> Option<Finding> {
        let old = self.old.named(name).find(|it| it.value() == Some(own))?;
        let is_enumerator = matches!(old.declared, super::declarations::Declared::Enumerator(_));
        let now: Vec<Option<i128>> = self.new.named(name).map(Declaration::value).collect();
        // One that is gone is only a number that nobody passes, and a count grows with every value.
        let is_count = ["_COUNT", "_MAX", "_VERSION", "_LAST"].iter().any(|it| name.ends_with(it));
        let value =
            now.first().copied().flatten().filter(|_| !now.contains(&Some(own)) && !is_count)?;
        let kind = if is_enumerator { Kind::Enumerator } else { Kind::Macro };
        Some(Finding::new(kind, name, Level::Look, format!("is {value} now, and we have {own}")))
    }
}

fn function_in<'a>(api: &'a Api, name: &str) -> Option<&'a Function> {
    api.named(name).filter(|it| it.owner.is_none()).find_map(Declaration::function)
}

fn fields_in(api: &Api, class: &str) -> Option<Vec<(String, Shape)>> {
    let fields = api.record(class)?.fields.as_ref()?;
    Some(fields.iter().map(|(name, declared)| (name.clone(), api.shape(declared))).collect())
}

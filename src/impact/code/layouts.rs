//! Judges each binding by what the headers declared, and by what they declare now.

use super::api::Api;
use super::binding::{Binding, BoundAs};
use super::declarations::{Declaration, Declared, Function};
use super::shapes::{Shape, listed};
use crate::impact::finding::{Finding, Kind, Level};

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
        let is_variable =
            |it: &Declaration| it.owner.is_none() && matches!(it.declared, Declared::Variable(_));
        if self.old.named(name).any(is_variable) && !self.new.declares(name) {
            return Some(Finding::new(Kind::Variable, name, Level::Breaks, "is gone".to_owned()));
        }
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
        let own = [returns].into_iter().chain(parameters.into_iter().flatten().map(|it| &it.0));
        if own
            .zip(was.iter().zip(&is))
            .any(|(own, (was, is))| own == was && was.has_other_sign_than(is))
        {
            return found(Level::Look, what);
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
            let has_old_sign = |(own, is): &(&(String, Shape), &(String, Shape))| {
                was.iter().any(|it| it.0 == is.0 && it.1 == own.1)
                    && own.1.has_other_sign_than(&is.1)
            };
            let (_, (field, shape)) = own.iter().zip(&is).find(has_old_sign)?;
            return found(Level::Look, format!("has {field} as {shape} now, and we mirror it"));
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
        let alike = self.old.all().filter(|it| may_mirror(name, own, it));
        let size = |it: &&Declaration| it.record().and_then(|it| it.fields.as_ref()).map(Vec::len);
        let largest = alike.clone().map(|it| size(&it)).max()?;
        let mut best = alike.filter(|it| size(it) == largest);
        best.next().filter(|_| best.next().is_none()).map(|it| it.name.clone())
    }

    fn judge_constant(&self, name: &str, own: i128) -> Option<Finding> {
        let old = self.old.named(name).find(|it| it.value() == Some(own))?;
        let is_enumerator = matches!(old.declared, Declared::Enumerator(_));
        let now: Vec<Option<i128>> = self.new.named(name).map(Declaration::value).collect();
        // One that is gone is only a number that nobody passes, and a count grows with every value.
        let is_count = ["_COUNT", "_MAX", "_VERSION", "_LAST"].iter().any(|it| name.ends_with(it));
        let value =
            now.first().copied().flatten().filter(|_| !now.contains(&Some(own)) && !is_count)?;
        let kind = if is_enumerator { Kind::Enumerator } else { Kind::Macro };
        Some(Finding::new(kind, name, Level::Look, format!("is {value} now, and we have {own}")))
    }
}

/// By its name in another style, as `LibParams` is to `lib_params`, or by the names of its fields.
pub(super) fn may_mirror(name: &str, own: &[(String, Shape)], declaration: &Declaration) -> bool {
    let Some(fields) = declaration.record().and_then(|it| it.fields.as_deref()) else {
        return false;
    };
    let plain = |name: &str| name.trim_end_matches("_t").replace('_', "").to_lowercase();
    // A mirror that is being brought up to date has gained a field or two.
    let has_all = fields.iter().all(|field| own.iter().any(|it| it.0 == field.0));
    fields.len() > 1 && own.len() <= fields.len() + 2 && has_all
        || plain(name) == plain(&declaration.name)
}

fn function_in<'a>(api: &'a Api, name: &str) -> Option<&'a Function> {
    // A header of C++ may overload the name, and only the exported function can be bound.
    let functions =
        api.named(name).filter(|it| it.owner.is_none()).filter_map(Declaration::function);
    functions.min_by_key(|function| !function.is_exported)
}

fn fields_in(api: &Api, class: &str) -> Option<Vec<(String, Shape)>> {
    let fields = api.record(class)?.fields.as_ref()?;
    Some(fields.iter().map(|(name, declared)| (name.clone(), api.shape(declared))).collect())
}

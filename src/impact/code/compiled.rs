//! Judges each use of a name by what the headers declared, and by what they declare now.

use indexmap::IndexMap;

use super::api::Api;
use super::declarations::{Declaration, Declared, Function};
use super::receivers::{self, Link};
use super::shapes::{Shape, listed};
use super::uses::{Access, Language, Use};
use crate::impact::finding::{Finding, Kind, Level};

/// The three sets of declarations that a use is read against.
pub(super) struct Comparison<'a> {
    pub old: &'a Api,
    pub new: &'a Api,
    pub ours: &'a Api,
}

/// The declarations that one use may mean.
struct Meant<'a> {
    old: Vec<&'a Declaration>,
    new: Vec<&'a Declaration>,
    /// Whether it can mean nothing but the pin's.
    is_sure: bool,
}

impl<'a> Comparison<'a> {
    /// `is_revised` says whether a person has just rewritten a use, and so has looked at it.
    pub fn findings(&self, uses: &[Use], is_revised: impl Fn(&Use) -> bool) -> Vec<Finding> {
        let mut found: IndexMap<(Kind, String), Finding> = IndexMap::new();
        for used in uses {
            let Some(mut finding) = self.judge(used) else { continue };
            if used.is_guarded {
                finding.level = Level::Look;
            }
            if finding.level == Level::Look && is_revised(used) {
                continue;
            }
            finding.is_compiled &= !used.is_guarded;
            let known =
                found.entry((finding.kind, finding.name.clone())).or_insert(finding.clone());
            if finding.level < known.level {
                *known = Finding { used_at: std::mem::take(&mut known.used_at), ..finding };
            }
            let position = used.spot.position();
            if !known.used_at.contains(&position) {
                known.used_at.push(position);
            }
        }
        found.into_values().collect()
    }

    fn judge(&self, used: &Use) -> Option<Finding> {
        let meant = match &used.access {
            Access::Free(qualifier) => self.meant_freely(used, qualifier.as_deref())?,
            Access::Member(receiver) => self.meant_as_member(used, receiver.as_deref())?,
        };
        let Some(first) = meant.old.first() else {
            // Only a macro's arguments had it, and now nothing does.
            let is_gone = self.old.is_opaque(&used.name)
                && !self.new.is_opaque(&used.name)
                && meant.new.is_empty();
            let what = "is no longer in the headers".to_owned();
            return (is_gone && is_distinctive(&used.name) && !self.old.declares(&used.name))
                .then(|| compiled(Kind::Macro, &used.name, Level::Look, what));
        };
        let name = match &first.owner {
            Some(owner) if *owner != first.name => format!("{owner}::{}", first.name),
            _ => first.name.clone(),
        };
        let (level, what) = if meant.new.is_empty() {
            let is_sure = meant.is_sure && !self.new.is_opaque(&used.name);
            let is_elsewhere =
                first.owner.is_none() && self.new.named(&used.name).any(|it| it.owner.is_none());
            let what = if is_elsewhere { "is in another namespace now" } else { "is gone" };
            (if is_sure && !is_elsewhere { Level::Breaks } else { Level::Look }, what.to_owned())
        } else {
            let (level, what) = self.change_of(used, &meant)?;
            (if meant.is_sure { level } else { Level::Look }, what)
        };
        let mut finding = compiled(kind_of(first), &name, level, what);
        // On the platform that the gate builds for, a symbol may be exported anyway.
        finding.is_compiled = !finding.what.contains("exported");
        Some(finding)
    }

    fn meant_freely(&self, used: &Use, qualifier: Option<&str>) -> Option<Meant<'a>> {
        let name = &*used.name;
        let is_defined = |it: &Declaration| match &it.declared {
            Declared::Function(function) => function.has_body || it.owner.is_some(),
            Declared::Record(record) => record.fields.is_some(),
            Declared::Imported => false,
            _ => true,
        };
        let is_foreign = qualifier
            .is_some_and(|it| it == "std" || self.ours.declares(it) && !self.old.declares(it));
        let is_named_by_them =
            qualifier.is_some_and(|it| self.old.declares(it) || self.old.has_namespace(it));
        if is_foreign || !is_named_by_them && self.ours.named(name).any(is_defined) {
            return None;
        }
        let is_meant = |api: &Api, it: &Declaration| match (qualifier, &it.declared) {
            (_, Declared::Macro { .. }) => true,
            (Some(class), _) if self.old.declares(class) => {
                api.ancestry(class).iter().any(|class| it.scope.contains(class))
            }
            (Some(space), _) if is_named_by_them => {
                it.owner.is_none() && it.scope.iter().any(|it| it == space)
            }
            (_, Declared::Function(_)) if it.owner.as_deref() == Some(name) => true,
            // A namespace may have another name in our code, or be opened by a macro.
            (Some(_), _) => it.owner.is_none() && (it.scope.is_empty() || self.is_in_reach(it)),
            (None, _) => it.owner.is_none() && self.is_in_reach(it),
        };
        let mut old: Vec<&Declaration> =
            self.old.named(name).filter(|it| is_meant(self.old, it)).collect();
        let is_called = used.arguments.is_some();
        if !is_called && !is_distinctive(name) && !is_named_by_them {
            old.retain(|it| {
                it.function().is_none() && !matches!(it.declared, Declared::Variable(_))
            });
        }
        let new = self.new.named(name).filter(|it| is_meant(self.new, it)).collect();
        Some(Meant { old, new, is_sure: is_named_by_them || is_distinctive(name) })
    }

    /// Whether our code can name it with no qualifier.
    fn is_in_reach(&self, declaration: &Declaration) -> bool {
        let mut namespaces = declaration
            .scope
            .iter()
            .filter(|it| self.old.has_namespace(it) || self.new.has_namespace(it));
        let is_imported =
            self.ours.named(&declaration.name).any(|it| it.declared == Declared::Imported);
        is_imported || namespaces.next().is_none_or(|outermost| self.ours.has_namespace(outermost))
    }

    fn meant_as_member(&self, used: &Use, receiver: Option<&[Link]>) -> Option<Meant<'a>> {
        let name = &*used.name;
        let is_fitting = |it: &&Declaration| {
            it.owner.is_some() && (it.function().is_none() || used.arguments.is_some())
        };
        let old = self.old.named(name).filter(is_fitting);
        let new = self.new.named(name).filter(is_fitting);
        let is_in = |it: &Declaration, owners: &[String]| {
            it.owner.as_ref().is_some_and(|it| owners.contains(it))
        };
        let shape = receiver.and_then(|chain| receivers::shape_of(chain, self.old, self.ours));
        let known = shape
            .as_ref()
            .and_then(Shape::class)
            .filter(|it| self.old.declares(it) || self.ours.declares(it));
        if let Some(class) = known {
            let own = self.ours.ancestry(class);
            if self.ours.named(name).any(|it| is_in(it, &own)) {
                return None;
            }
            let owners = |api: &Api| Vec::from_iter(own.iter().flat_map(|it| api.ancestry(it)));
            let (were, are) = (owners(self.old), owners(self.new));
            // Where the class itself is gone, that is the finding, unless the member went too.
            let is_renamed = !are.iter().any(|it| self.new.record(it).is_some());
            let new = new.filter(|it| is_renamed || is_in(it, &are)).collect();
            return Some(Meant {
                old: old.filter(|it| is_in(it, &were)).collect(),
                new,
                is_sure: true,
            });
        }
        // With no type to go by, only a name that nothing else has can be the pin's.
        let is_unique = shape.is_none()
            && is_distinctive(name)
            && !self.ours.named(name).any(|it| it.owner.is_some());
        let is_of_rust = used.language == Language::Rust;
        let old = old.filter(|_| is_unique).collect();
        Some(Meant { old, new: new.collect(), is_sure: is_of_rust }).filter(|it| !it.old.is_empty())
    }

    fn change_of(&self, used: &Use, meant: &Meant<'_>) -> Option<(Level, String)> {
        let count = used.arguments.as_ref().map(Vec::len);
        match (&meant.old[0].declared, &meant.new[0].declared) {
            (
                Declared::Macro { parameters: Some(old), .. },
                Declared::Macro { parameters: Some(new), .. },
            ) => {
                let is_broken = count == Some(*old) && old != new && meant.new.len() == 1;
                is_broken.then(|| (Level::Breaks, format!("takes {new} arguments now, not {old}")))
            }
            (Declared::Variable(old), Declared::Variable(_)) => {
                let old = self.old.shape(old);
                let shapes = meant.new.iter().filter_map(|it| match &it.declared {
                    Declared::Variable(new) => Some(self.new.shape(new)),
                    _ => None,
                });
                let shapes: Vec<Shape> = shapes.collect();
                let is_kept = shapes.iter().any(|new| {
                    old.converts_to(new) && new.converts_to(&old) || self.is_renamed(&old, new)
                });
                (!is_kept).then(|| (Level::Look, format!("is {} now, not {old}", shapes[0])))
            }
            _ => self.change_of_call(used, meant),
        }
    }

    /// Whether `new` is only `old` under another name, which is a finding of its own.
    fn is_renamed(&self, old: &Shape, new: &Shape) -> bool {
        let names = old.class().zip(new.class());
        names.is_some_and(|(old, new)| {
            self.old.declares(old) && !self.new.declares(old) && !self.old.declares(new)
        })
    }

    fn change_of_call(&self, used: &Use, meant: &Meant<'_>) -> Option<(Level, String)> {
        let arguments = used.arguments.as_ref()?;
        let count = arguments.len();
        let functions = |all: &[&'_ Declaration]| -> Vec<Function> {
            all.iter().filter_map(|it| it.function()).cloned().collect()
        };
        let mut old = functions(&meant.old);
        old.retain(|it| it.signature.accepts(count));
        let mut new = functions(&meant.new);
        let is_macro = meant.new.iter().any(|it| matches!(it.declared, Declared::Macro { .. }));
        // The call didn't fit the old pin either, so we have misread it, or it is written for the new one.
        let was = self.old.shapes_of(&old.first()?.signature);
        let first_new = self.new.shapes_of(&new.first().filter(|_| !is_macro)?.signature);
        new.retain(|it| it.signature.accepts(count));
        if new.is_empty() {
            let what =
                format!("takes ({}) now, not ({})", listed(&first_new[1..]), listed(&was[1..]));
            // A class is also copied, and may be built by a constructor that it inherits.
            let is_constructor = meant.old.iter().any(|it| it.record().is_some());
            return Some((
                if is_constructor && count < 2 { Level::Look } else { Level::Breaks },
                what,
            ));
        }
        if old.iter().all(|it| it.is_exported)
            && !new.iter().any(|it| it.is_exported || it.has_body)
        {
            return Some((Level::Look, "is no longer marked as exported".to_owned()));
        }
        let is_kept = |old: &Function| {
            new.iter().any(|new| new.is_template || self.difference(old, new, count).is_none())
        };
        if old.iter().any(is_kept) {
            return None;
        }
        let (index, was, is) = self.difference(&old[0], &new[0], count)?;
        let Some(position) = index.checked_sub(1) else {
            return Some((Level::Look, format!("returns {is} now, not {was}")));
        };
        let given = arguments[position]
            .as_ref()
            .and_then(|it| receivers::shape_of(it, self.old, self.ours));
        let given = given.and_then(|it| self.old.class_named(it.class()?));
        if given.is_some() && given.as_deref() == is.class() && is.class() != was.class() {
            return None;
        }
        // No constructor turns one pointer into another.
        let is_sure = matches!((&was, &is), (Shape::Pointer(_), Shape::Pointer(_)))
            && new.len() == 1
            && given.as_deref().is_some_and(|it| {
                Some(it) == was.class()
                    && is
                        .class()
                        .is_some_and(|wanted| !self.new.ancestry(it).iter().any(|it| it == wanted))
            });
        Some((
            if is_sure { Level::Breaks } else { Level::Look },
            format!("takes {is} now as argument {index}, not {was}"),
        ))
    }

    /// The first place where a call with `count` arguments may no longer fit. The result is place 0.
    fn difference(
        &self,
        old: &Function,
        new: &Function,
        count: usize,
    ) -> Option<(usize, Shape, Shape)> {
        let both =
            self.old.shapes_of(&old.signature).into_iter().zip(self.new.shapes_of(&new.signature));
        let differs = |(index, (was, is)): &(usize, (Shape, Shape))| match index {
            0 => *was != Shape::Void && !is.converts_to(was),
            _ => !was.converts_to(is),
        };
        let mut differing = both
            .enumerate()
            .take(count + 1)
            .filter(differs)
            .filter(|(_, (was, is))| !self.is_renamed(was, is));
        let first = differing.next()?;
        // An argument says more than the result does.
        let (index, (was, is)) = differing.next().filter(|_| first.0 == 0).unwrap_or(first);
        Some((index, was, is))
    }

    /// For a method of ours that overrides one of the pin's.
    pub fn judge_override(&self, own: &Declaration) -> Option<Finding> {
        let function = own.function().filter(|it| it.overrides)?;
        let count = function.signature.parameters.len();
        let bases = self.ours.ancestry(own.owner.as_ref()?);
        let shapes_in = |api: &Api| -> Vec<(String, Vec<Shape>)> {
            let owners: Vec<String> = bases.iter().flat_map(|it| api.ancestry(it)).collect();
            let inherited = api
                .named(&own.name)
                .filter(|it| it.owner.as_ref().is_some_and(|it| owners.contains(it)));
            let shapes = inherited.filter_map(|it| {
                Some((it.owner.clone()?, api.shapes_of(&it.function()?.signature)))
            });
            shapes.filter(|(_, shapes)| shapes.len() == count + 1).collect()
        };
        let (owner, was) = shapes_in(self.old).into_iter().next()?;
        let written = self.new.shapes_of(&function.signature);
        let now = shapes_in(self.new);
        if now.iter().any(|(_, shapes)| *shapes == was || *shapes == written) {
            return None;
        }
        let level = if now.is_empty() { Level::Breaks } else { Level::Look };
        let what = "is no longer there to override in that form".to_owned();
        Some(compiled(Kind::Function, &format!("{owner}::{}", own.name), level, what))
    }

    /// For a class of ours that inherits from one which has gained a pure virtual method.
    pub fn judge_subclass(&self, own: &Declaration) -> Vec<Finding> {
        let Some(record) = own.record().filter(|it| !it.bases.is_empty()) else {
            return Vec::new();
        };
        let owners: Vec<String> =
            record.bases.iter().flat_map(|it| self.new.ancestry(it)).collect();
        let is_inherited =
            |it: &&Declaration| it.owner.as_ref().is_some_and(|it| owners.contains(it));
        let is_pure = |it: &Declaration| it.function().is_some_and(|it| it.is_pure);
        let is_missing = |it: &&Declaration| {
            is_pure(it)
                && self.new.named(&it.name).filter(is_inherited).all(is_pure)
                && !self.old.named(&it.name).any(is_pure)
                && !self.ours.named(&it.name).any(|own| own.owner.is_some())
        };
        let finding = |it: &Declaration| {
            let name = format!("{}::{}", it.owner.as_deref().unwrap_or_default(), it.name);
            compiled(
                Kind::Function,
                &name,
                Level::Look,
                format!("is pure virtual now, and {} lacks it", own.name),
            )
        };
        self.new.all().filter(is_inherited).filter(is_missing).map(finding).collect()
    }
}

fn compiled(kind: Kind, name: &str, level: Level, what: String) -> Finding {
    Finding { is_compiled: true, ..Finding::new(kind, name, level, what) }
}

pub(super) fn kind_of(declaration: &Declaration) -> Kind {
    match declaration.declared {
        Declared::Function(_) => Kind::Function,
        Declared::Variable(_) if declaration.owner.is_some() => Kind::Member,
        Declared::Variable(_) => Kind::Variable,
        Declared::Enumerator(_) => Kind::Enumerator,
        Declared::Macro { .. } => Kind::Macro,
        Declared::Record(_) | Declared::Enum | Declared::Alias(_) | Declared::Imported => {
            Kind::Type
        }
    }
}

/// Whether it has several words. One word alone, such as `size` or `MIN`, may be anyone's.
fn is_distinctive(name: &str) -> bool {
    let name = name.strip_suffix("_t").unwrap_or(name).trim_matches('_');
    let has_hump = name
        .as_bytes()
        .windows(2)
        .any(|it| it[0].is_ascii_lowercase() && it[1].is_ascii_uppercase());
    let of_library =
        ["push_back", "emplace_back", "pop_back", "c_str", "value_type", "has_value", "to_string"];
    (name.contains('_') || has_hump) && !of_library.contains(&name)
}

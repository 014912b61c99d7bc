//! Judges each use of a name by what the headers declared, and by what they declare now.

use indexmap::IndexMap;

use super::api::Api;
use super::declarations::{Declaration, Declared};
use super::receivers::{self, Link};
use super::shapes::Shape;
use super::uses::{Access, Language, Use};
use crate::impact::finding::{Finding, Kind, Level};

/// The three sets of declarations that a use is read against.
pub(super) struct Comparison<'a> {
    pub old: &'a Api,
    pub new: &'a Api,
    pub ours: &'a Api,
}

/// The declarations that one use may mean.
pub(super) struct Meant<'a> {
    pub old: Vec<&'a Declaration>,
    pub new: Vec<&'a Declaration>,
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
            let may_fit = used.is_guarded || self.new.declares(&used.name);
            if finding.level == Level::Look && may_fit && is_revised(used) {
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
        if used.is_scope && self.old.has_namespace(&used.name) {
            return self.judge_namespace(used);
        }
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
        let has_one_owner = meant.old.iter().all(|it| it.owner == first.owner);
        let name = match &first.owner {
            Some(owner) if *owner != first.name && has_one_owner => {
                format!("{owner}::{}", first.name)
            }
            _ => first.name.clone(),
        };
        let (level, what) = if meant.new.is_empty() {
            let in_enum = first.scope.last().filter(|_| kind_of(first) == Kind::Enumerator);
            let may_be_made =
                in_enum.into_iter().chain([&used.name]).any(|it| self.new.is_opaque(it));
            let is_sure = meant.is_sure && !may_be_made;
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
        // And a compiler of C only warns of a pointer to another type.
        let is_warning = finding.what.contains("as argument") && used.spot.path().ends_with(".c");
        finding.is_compiled = !finding.what.contains("exported") && !is_warning;
        Some(finding)
    }

    fn judge_namespace(&self, used: &Use) -> Option<Finding> {
        let name = &used.name;
        let Access::Free(outer) = &used.access else { return None };
        let is_kept = self.new.has_namespace(name) || self.new.declares(name);
        let defines = |api: &Api| api.all().any(|it| it.scope.contains(name));
        let is_foreign = name == "std" || outer.as_deref() == Some("std") || !defines(self.old);
        let is_ours = defines(self.ours) || self.ours.declares(name);
        if is_kept || is_foreign || is_ours && outer.is_none() {
            return None;
        }
        let level = if is_ours || self.new.is_opaque(name) { Level::Look } else { Level::Breaks };
        Some(compiled(Kind::Type, name, level, "is no longer a namespace".to_owned()))
    }

    fn meant_freely(&self, used: &Use, qualifier: Option<&str>) -> Option<Meant<'a>> {
        let name = &*used.name;
        let is_defined = |it: &Declaration| match &it.declared {
            Declared::Function(function) => function.has_body || it.owner.is_some(),
            Declared::Record(record) => record.fields.is_some(),
            Declared::Imported => false,
            _ => true,
        };
        // We may have a name of our own for one of their classes.
        let aliased = qualifier.and_then(|it| self.ours.class_named(it));
        let qualifier = aliased.as_deref().filter(|it| self.old.declares(it)).or(qualifier);
        let is_foreign = qualifier
            .is_some_and(|it| it == "std" || self.ours.declares(it) && !self.old.declares(it));
        let is_named_by_them =
            qualifier.is_some_and(|it| self.old.declares(it) || self.old.has_namespace(it));
        if is_foreign || !is_named_by_them && self.ours.named(name).any(is_defined) {
            return None;
        }
        let is_called = used.arguments.is_some();
        let is_meant = |api: &Api, it: &Declaration| match (qualifier, &it.declared) {
            (_, Declared::Macro { parameters: Some(_), .. }) => is_called || used.is_guarded,
            (_, Declared::Macro { .. }) => true,
            _ if it.is_hidden() => false,
            // Whether a constructor is meant depends on its class.
            (_, Declared::Function(_)) if it.owner.as_deref() == Some(name) => true,
            (Some(class), _) if self.old.declares(class) => {
                api.ancestry(class).iter().any(|class| it.scope.contains(class))
            }
            (Some(space), _) if is_named_by_them => {
                it.owner.is_none() && it.scope.iter().any(|it| it == space)
            }
            // A namespace may have another name in our code, or be opened by a macro.
            (Some(_), _) => it.owner.is_none() && (it.scope.is_empty() || self.is_in_reach(it)),
            (None, _) => match &it.owner {
                Some(owner) => self.is_our_base(api, owner),
                None => self.is_in_reach(it),
            },
        };
        let mut old: Vec<&Declaration> =
            self.old.named(name).filter(|it| is_meant(self.old, it)).collect();
        if !is_called && !is_distinctive(name) && !is_named_by_them {
            old.retain(|it| {
                it.function().is_none() && !matches!(it.declared, Declared::Variable(_))
            });
        }
        if old.iter().all(|it| it.owner.as_deref() == Some(name)) {
            old.clear();
        }
        let mut new: Vec<&Declaration> =
            self.new.named(name).filter(|it| is_meant(self.new, it)).collect();
        // What stood right in the namespace must not have moved into one inside it.
        let is_right_in = |it: &&Declaration| it.scope.last().map(String::as_str) == qualifier;
        if qualifier.is_some_and(|it| !self.old.declares(it)) && old.iter().all(is_right_in) {
            new.retain(|it| {
                is_right_in(it) || it.scope.last().is_none_or(|it| !self.new.has_namespace(it))
            });
        }
        let is_rare = !is_common(name) && !old.iter().any(|it| it.is_macro() || it.owner.is_some());
        Some(Meant { old, new, is_sure: is_named_by_them || is_distinctive(name) || is_rare })
    }

    fn is_our_base(&self, api: &Api, class: &String) -> bool {
        let mut bases = self.ours.all().filter_map(Declaration::record).flat_map(|it| &it.bases);
        bases.any(|base| api.ancestry(base).contains(class))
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
            it.owner.is_some()
                && !it.is_hidden()
                && (it.function().is_none() || used.arguments.is_some())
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
            (Declared::Function(_), Declared::Variable(new)) if count.is_some() => {
                let is_number = self.new.shape(new).is_number() && meant.new.len() == 1;
                is_number.then(|| (Level::Breaks, "is no longer a function".to_owned()))
            }
            _ => change_of_template(used, meant)
                .or_else(|| self.change_of_fields(used))
                .or_else(|| self.change_of_call(used, meant)),
        }
    }

    /// For a struct that we make an object of.
    fn change_of_fields(&self, used: &Use) -> Option<(Level, String)> {
        let was = self.old.record(&used.name)?.fields.as_ref()?;
        let Some(is) = self.new.record(&used.name).and_then(|it| it.fields.as_ref()) else {
            let is_made = used.arguments.is_some() || used.positional > 0;
            return is_made.then(|| (Level::Look, "has no fields in the headers now".to_owned()));
        };
        let is_moved = |(index, (name, _)): &(usize, &(String, _))| {
            is.get(*index).is_none_or(|it| it.0 != *name)
                && (is.len() != was.len() || is.iter().any(|it| it.0 == *name))
        };
        let has_constructor = self.new.named(&used.name).any(|it| it.function().is_some());
        let (_, (name, _)) = was.iter().enumerate().take(used.positional).find(is_moved)?;
        let what = format!("no longer has {name} where it was, and we fill it by position");
        (!has_constructor).then_some((Level::Look, what))
    }

    /// Whether `new` is only `old` under another name, which is a finding of its own.
    pub(super) fn is_renamed(&self, old: &Shape, new: &Shape) -> bool {
        let names = old.class().zip(new.class());
        names.is_some_and(|(old, new)| {
            self.old.declares(old) && !self.new.declares(old) && !self.old.declares(new)
        })
    }
}

pub(super) fn compiled(kind: Kind, name: &str, level: Level, what: String) -> Finding {
    Finding { is_compiled: true, ..Finding::new(kind, name, level, what) }
}

fn change_of_template(used: &Use, meant: &Meant<'_>) -> Option<(Level, String)> {
    let given = used.template_arguments?;
    let required =
        |all: &[&Declaration]| all.iter().filter_map(|it| Some(it.record()?.required)).min();
    let was = required(&meant.old)?;
    let is = required(&meant.new)?;
    (was <= given && given < is)
        .then(|| (Level::Breaks, format!("needs {is} template arguments now")))
}

/// Whether the system's headers, or the standard library, may have it too.
fn is_common(name: &str) -> bool {
    const NAMES: &str = "abs any array begin bool byte clamp close copy count data end exit fill find \
        format free get hash log max min move open optional print read set size sleep sort span \
        string swap time uint ulong vector write";
    name.len() < 3
        || name.ends_with("_t")
        || name.starts_with("str")
        || NAMES.split(' ').any(|it| it == name)
        || name.contains('_')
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

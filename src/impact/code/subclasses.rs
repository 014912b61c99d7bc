//! Judges the classes of ours that inherit from the pin's.

use super::api::Api;
use super::compiled::{Comparison, compiled};
use super::declarations::Declaration;
use super::shapes::Shape;
use crate::impact::finding::{Finding, Kind, Level};

impl Comparison<'_> {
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
                let theirs = it.function().filter(|it| it.is_const == function.is_const)?;
                Some((it.owner.clone()?, api.shapes_of(&theirs.signature)))
            });
            shapes.filter(|(_, shapes)| shapes.len() == count + 1).collect()
        };
        let (owner, was) = shapes_in(self.old).into_iter().next()?;
        let written = self.new.shapes_of(&function.signature);
        let now = shapes_in(self.new);
        if now.iter().any(|(_, shapes)| *shapes == was || *shapes == written) {
            return None;
        }
        let level = if now.is_empty() || written == was { Level::Breaks } else { Level::Look };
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

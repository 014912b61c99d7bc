//! Judges a call by the functions that it could mean at each end.

use super::compiled::{Comparison, Meant};
use super::declarations::{Declaration, Function};
use super::receivers;
use super::shapes::{Shape, listed};
use super::uses::{Access, Outcome, Use};
use crate::impact::finding::Level;

/// The types of a call's arguments, where they are known.
type Given = [Option<Shape>];

impl Comparison<'_> {
    pub(super) fn change_of_call(&self, used: &Use, meant: &Meant<'_>) -> Option<(Level, String)> {
        let mut old = functions(&meant.old);
        let mut new = functions(&meant.new);
        let is_constructor = meant.old.iter().any(|it| it.record().is_some());
        if meant.new.iter().any(|it| it.is_macro()) {
            return None;
        }
        let Some(arguments) = &used.arguments else {
            return self.change_of_address(&old, &new).filter(|_| !is_constructor);
        };
        let shape =
            |chain: &Option<Vec<_>>| receivers::shape_of(chain.as_ref()?, self.old, self.ours);
        let given: Vec<Option<Shape>> = arguments.iter().map(shape).collect();
        let count = given.len();
        old.retain(|it| it.signature.accepts(count));
        if old.len() > 1 {
            let best = old.iter().map(|it| self.exact_arguments(it, &given)).max();
            old.retain(|it| Some(self.exact_arguments(it, &given)) == best);
        }
        // If no old function fits, we have misread the call, or it is written for the new pin.
        let was = self.old.shapes_of(&old.first()?.signature);
        let first_new = self.new.shapes_of(&new.first()?.signature);
        new.retain(|it| it.signature.accepts(count));
        if new.is_empty() {
            let what =
                format!("takes ({}) now, not ({})", listed(&first_new[1..]), listed(&was[1..]));
            // A class is also copied, and a member is built by the constructor of its owner.
            let may_be_copy =
                !matches!(given[..], [Some(Shape::Integer { .. } | Shape::Pointer(_))]);
            let is_sure = !(is_constructor && count < 2 && may_be_copy);
            return Some((Level::breaks_if(is_sure), what));
        }
        if let Some(what) = lost_mark(used, &old, &new) {
            return Some((Level::Look, what.to_owned()));
        }
        let pairs = old.iter().flat_map(|old| new.iter().map(move |new| (*old, *new)));
        let fits = |(old, new): &(&Function, &Function)| {
            new.is_template || self.difference(old, new, count).is_none()
        };
        if pairs.clone().any(|pair| fits(&pair)) {
            let written = pairs.filter(fits).map(|(old, new)| newly_written(old, new, count));
            let index = written.min()??;
            return Some((Level::Look, format!("may write to argument {index} now")));
        }
        self.misfit(used, &given, old[0], &new)
    }

    /// For a call that none of `new` takes as `old` did.
    fn misfit(
        &self,
        used: &Use,
        given: &Given,
        old: &Function,
        new: &[&Function],
    ) -> Option<(Level, String)> {
        let (index, was, is) = self.difference(old, new[0], given.len())?;
        let Some(position) = index.checked_sub(1) else {
            let is_sure = is == Shape::Void && used.outcome == Outcome::Taken && new.len() == 1;
            let what = format!("returns {is} now, not {was}");
            return (used.outcome != Outcome::Dropped).then_some((Level::breaks_if(is_sure), what));
        };
        let class = given[position].as_ref().and_then(|it| self.old.class_named(it.class()?));
        if class.is_some() && class.as_deref() == is.class() && is.class() != was.class() {
            return None;
        }
        // No constructor turns one pointer into another.
        let is_unrelated = |class: &str| {
            is.class().is_some_and(|wanted| !self.new.ancestry(class).iter().any(|it| it == wanted))
        };
        let is_other_pointer = matches!((&was, &is), (Shape::Pointer(_), Shape::Pointer(_)))
            && new.len() == 1
            && class.as_deref().is_some_and(|it| Some(it) == was.class() && is_unrelated(it));
        let is_sure = is_other_pointer || new.iter().all(|it| self.rejects(it, given));
        Some((Level::breaks_if(is_sure), format!("takes {is} now as argument {index}, not {was}")))
    }

    /// A function that is only named must keep its whole type.
    fn change_of_address(&self, old: &[&Function], new: &[&Function]) -> Option<(Level, String)> {
        let ([old], [new]) = (old, new) else { return None };
        let was = self.old.shapes_of(&old.signature);
        let is = self.new.shapes_of(&new.signature);
        let what = format!("takes ({}) now, not ({})", listed(&is[1..]), listed(&was[1..]));
        (was[1..] != is[1..] && !new.is_template).then_some((Level::Look, what))
    }

    /// How many arguments have just the type that an old overload asks for.
    fn exact_arguments(&self, function: &Function, given: &Given) -> usize {
        let wanted = self.old.shapes_of(&function.signature).into_iter().skip(1);
        let is_exact = |(wanted, given): &(Shape, &Option<Shape>)| {
            given.as_ref().is_some_and(|it| {
                it == wanted || it.class().is_some() && it.class() == wanted.class()
            })
        };
        wanted.zip(given).filter(is_exact).count()
    }

    /// Whether a compiler surely refuses one of the arguments for a new function.
    fn rejects(&self, function: &Function, given: &Given) -> bool {
        let has_no_constructor = |name: &str| {
            self.new.record(name).is_some_and(|it| it.bases.is_empty())
                && self.new.named(name).all(|it| it.function().is_none())
        };
        let wanted = self.new.shapes_of(&function.signature).into_iter().skip(1);
        given.iter().zip(wanted).any(|pair| match pair {
            (Some(Shape::Integer { .. } | Shape::Float { .. }), Shape::Pointer(_))
            | (Some(Shape::Pointer(_)), Shape::Integer { .. } | Shape::Float { .. }) => true,
            (Some(Shape::Integer { .. } | Shape::Pointer(_)), Shape::Named(name, _)) => {
                has_no_constructor(&name)
            }
            _ => false,
        })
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
}

fn functions<'a>(declarations: &[&'a Declaration]) -> Vec<&'a Function> {
    declarations.iter().filter_map(|it| it.function()).collect()
}

fn lost_mark(used: &Use, old: &[&Function], new: &[&Function]) -> Option<&'static str> {
    let is_exported = new.iter().any(|it| it.is_exported || it.has_body);
    if old.iter().all(|it| it.is_exported) && !is_exported {
        return Some("is no longer marked as exported");
    }
    let is_static = new.iter().any(|it| it.is_static || it.has_body);
    let has_no_object = matches!(used.access, Access::Free(Some(_)));
    (has_no_object && old.iter().all(|it| it.is_static && !it.has_body) && !is_static)
        .then_some("is no longer static")
}

/// The first argument, counted from 1, that a constant can no longer be given for.
fn newly_written(old: &Function, new: &Function, count: usize) -> Option<usize> {
    let mut both = old.signature.parameters.iter().zip(&new.signature.parameters).take(count);
    let position =
        both.position(|(was, is)| was.base == is.base && is.is_writable && !was.is_writable);
    position.map(|it| it + 1)
}

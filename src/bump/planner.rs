//! Works a [`Plan`] out: the moves, and all that must move with them.

use super::{Outcome, Plan, Request};
use crate::base::{Error, Exit, Result, parallel};
use crate::check::{self, symbols};
use crate::config::{Owner, RegistryConfig, Tags};
use crate::files::{IdFile, headers};
use crate::git::{Cache, Content, Edit, GITMODULES, Id, RepoPath, Snapshot, Tag};
use crate::pins::nested::unfetchable;
use crate::pins::{Move, Pin, Pins, Unit};
use crate::registry::{self, Diff, Gaps, Registry, Reviewed};

pub struct Planner<'a> {
    pub cache: &'a Cache,
    pub pins: &'a Pins,
    /// What the next plan starts from.
    pub snapshot: Snapshot,
}

impl Planner<'_> {
    pub fn plan(&self, unit: Unit<'_>, request: &Request) -> Plan {
        let attempt = || {
            let mut plan = Plan::named(unit.name());
            match (self.fill(unit, request, &mut plan), unit) {
                (Ok(()), _) => {}
                (Err(error), Unit::Pin(pin)) if pin.excuses(&error) => {
                    plan.outcome = Outcome::NotChecked
                }
                (Err(error), _) => plan.fail(error),
            }
            Ok(plan)
        };
        self.cache.mending(attempt).unwrap_or_else(|error| {
            let mut plan = Plan::named(unit.name());
            plan.fail(error);
            plan
        })
    }

    /// Asks side by side what the plans will ask in turn. Each failure is remembered, and met there.
    pub fn warm_up(&self, units: &[Unit<'_>]) {
        let fetch = |unit: &Unit<'_>| match unit {
            Unit::Pin(pin) if pin.hold.is_none() => drop(pin.source.newest(self.cache)),
            _ => {}
        };
        parallel::join(|| drop(self.snapshot.repo().author()), || parallel::map(units, fetch));
    }

    /// Makes the next plan start where this one ends.
    pub fn advance(&mut self, plan: &Plan) -> Result<()> {
        plan.edits.iter().try_for_each(|edit| self.snapshot.apply(edit))
    }

    fn fill(&self, unit: Unit<'_>, request: &Request, plan: &mut Plan) -> Result<()> {
        let wanted = self.destinations(unit, request, plan)?;
        let classified = parallel::map(&wanted, |&(pin, to)| {
            let from = pin.commit(&self.snapshot)?;
            Move::between(self.cache, &pin.name, (&pin.source, from), (&pin.source, to))
        });
        plan.moves = classified.into_iter().collect::<Result<_>>()?;
        plan.moves.retain(|step| step.from != step.to);
        if plan.moves.is_empty() {
            return Ok(());
        }
        self.complete(plan, self.snapshot.clone(), request.allow_rollback)?;
        self.warn_of_unconfigured_registry(plan);
        self.warn_of_checks(plan)
    }

    fn warn_of_unconfigured_registry(&self, plan: &mut Plan) {
        if self.pins.config.registry.is_some() {
            return;
        }
        let path = RegistryConfig::default().path;
        let text = self.snapshot.read(&path).ok().flatten().unwrap_or_default();
        if let Some(step) = plan.moves.iter().find(|step| text.contains(&step.from.to_string())) {
            plan.warnings.push(format!(
                "{path} records the old {} commit, and no [registry] in pins.toml says how to \
                 rebuild it; `onebit-pins init --preset engine` writes the engine's",
                step.pin
            ));
        }
    }

    /// Turns `plan.moves` into edits of `after`, with all that must move with them.
    pub(super) fn complete(
        &self,
        plan: &mut Plan,
        mut after: Snapshot,
        allow_rollback: bool,
    ) -> Result<()> {
        if let Some(step) =
            plan.moves.iter().find(|step| !step.is_forward()).filter(|_| !allow_rollback)
        {
            return Err(Error::refused(format!(
                "{} would not move forward ({})",
                step.pin,
                step.describe()
            ))
            .hint("if that is meant, add --allow-rollback"));
        }
        for step in plan.moves.clone() {
            let pin = self.pins.pin(&step.pin)?;
            super::required::ensure_present(self.cache, &after, pin, step.to)?;
            self.move_pin(plan, &mut after, pin, step.to)?;
            self.move_declared_tag(plan, &mut after, pin, step.to)?;
        }
        let moved: Vec<String> = plan.moves.iter().map(|step| step.pin.clone()).collect();
        let moves = |name: &str| moved.iter().any(|pin| pin == name);
        let symbols =
            symbols::judge_between(self.cache, self.pins, [&self.snapshot, &after], moves);
        let failure = match symbols.outcome {
            check::Outcome::Fail => Some(Error::refused(format!(
                "the pins wouldn't compile together: {}",
                symbols.details.join("; ")
            ))),
            check::Outcome::CannotTell => Some(Error::invalid(symbols.details.join("; "))),
            _ => None,
        };
        if let Some(error) = failure {
            return Err(error.hint(symbols.mend.join("; ")));
        }
        if self.pins.config.registry.iter().any(|it| it.pinned().any(|(_, pin)| moves(pin))) {
            registry::ensure_sources_exist(self.cache, self.pins, &after)?;
        }
        self.update_registry(plan, &mut after, moves)?;
        plan.outcome = Outcome::Planned;
        Ok(())
    }

    /// Where `branch` in `.gitmodules` names a tag, it goes on naming the pin's.
    fn move_declared_tag(
        &self,
        plan: &mut Plan,
        after: &mut Snapshot,
        pin: &Pin,
        to: Id,
    ) -> Result<()> {
        let Some(declared) = pin.stanza.as_ref().and_then(|it| it.branch.as_deref()) else {
            return Ok(());
        };
        let (remote, name) = (pin.remote(self.cache), declared.trim_start_matches("refs/tags/"));
        let Some(tags) = pin.source.tags(self.cache).ok().flatten() else { return Ok(()) };
        let Some(family) =
            Tags::like(name).filter(|_| remote.tag(name).is_ok_and(|it| it.is_some()))
        else {
            return Ok(());
        };
        // `--to` may name a pre-release, which is not among the followed tags.
        let listed = remote.tags()?;
        let is_it = |tag: &&Tag| tag.id == to && family.pattern.matches(&tag.name);
        let Some(tag) = tags.iter().chain(listed.iter()).find(is_it) else { return Ok(()) };
        let branch = declared.replace(name, &tag.name).parse().map_err(Error::invalid)?;
        let text = after.gitmodules_with(pin.place.path(), None, Some(&branch))?;
        plan.add_edit(
            after,
            Edit { path: RepoPath::known(GITMODULES), content: Content::Text(text) },
        )
    }

    /// The pin itself, and its companion files.
    pub(super) fn move_pin(
        &self,
        plan: &mut Plan,
        after: &mut Snapshot,
        pin: &Pin,
        to: Id,
    ) -> Result<()> {
        let edit = pin.edit(after, to)?;
        plan.add_edit(after, edit)?;
        for companion in
            self.pins.config.companions.iter().filter(|companion| companion.pin == pin.name)
        {
            let (path, text) =
                (companion.path.clone(), after.read(&companion.path)?.unwrap_or_default());
            let file = IdFile { path: &path, text: &text, key: companion.key.as_deref() };
            if companion.written_by == Owner::Bump {
                let text = headers::ensure(
                    self.pins.config.headers.as_ref(),
                    &path,
                    &file.with_value(&to.to_string())?,
                );
                plan.add_edit(after, Edit { path, content: Content::Text(text) })?;
            } else if file.id().ok().flatten() != Some(to) {
                plan.warnings.push(format!(
                    "{path} doesn't name the new {} commit yet, which `check` requires",
                    pin.name
                ));
            }
        }
        Ok(())
    }

    pub(super) fn update_registry(
        &self,
        plan: &mut Plan,
        after: &mut Snapshot,
        moves: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let is_affected = |config: &&RegistryConfig| config.pinned().any(|(_, pin)| moves(pin));
        let Some(config) = self.pins.config.registry.as_ref().filter(is_affected) else {
            return Ok(());
        };
        let existing = after.read(&config.path)?;
        let about = existing
            .as_deref()
            .map(|text| Registry::about_in(&config.path, text))
            .transpose()?
            .flatten();
        let built = registry::build(self.cache, self.pins, after, about.as_deref())?;
        let before = existing.and_then(|text| Registry::parse(&config.path, &text).ok());
        let diff = Diff::between(&before.unwrap_or_default(), &built.registry);
        let is_news = |name: &str| diff.added.contains_key(name) || diff.changed.contains_key(name);
        plan.warnings.extend(built.warnings(is_news).into_iter().map(|warning| warning.message));
        plan.registry = Some(diff);
        let reviewed =
            Reviewed::parse(&config.significant, after.read(&config.significant)?.as_deref())?;
        plan.warnings
            .extend(reviewed.gaps_in(&built.registry).gaps.iter().map(|name| Gaps::describe(name)));
        plan.add_edit(
            after,
            Edit { path: config.path.clone(), content: Content::Text(built.registry.to_text()?) },
        )
    }

    /// Says now what `check` would say of this bump later.
    pub(super) fn warn_of_checks(&self, plan: &mut Plan) -> Result<()> {
        for step in &plan.moves {
            let pin = self.pins.pin(&step.pin)?;
            let is_excepted =
                pin.rules.off_branch.iter().any(|exception| exception.commit == step.to);
            let is_synced = plan.syncs.iter().any(|sync| sync.to == step.to);
            if !is_excepted
                && !is_synced
                && pin.source.reaches(self.cache, step.to).is_ok_and(|reached| !reached)
            {
                plan.warnings.push(format!(
                    "{} {} is not on {}, which `check` requires",
                    pin.name,
                    step.to.short(),
                    pin.source.followed_at(self.cache)
                ));
            }
            let (repo, remote) = (self.snapshot.repo(), pin.remote(self.cache));
            let nested = unfetchable(self.cache, repo, &remote, step.to).unwrap_or_default();
            for error in nested.iter().filter(|error| error.exit() == Exit::Finding) {
                plan.warnings.push(format!("{}: {error}, which `check` refuses", pin.name));
            }
            let is_tested = plan
                .pair
                .as_ref()
                .is_some_and(|tested| tested.pins.get(&pin.name) == Some(&step.to));
            if let Some(pair) =
                self.pins.pair_of(pin).filter(|_| !is_tested && pin.rules.fork.is_none())
            {
                plan.warnings.push(format!(
                    "{} moves apart from its pair, \
                     which `check` may refuse; `bump {}` moves the pair",
                    pin.name, pair.name
                ));
            }
        }
        Ok(())
    }
}

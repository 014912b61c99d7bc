//! All that may be shown of a private pin, a private tree or a private build.
//!
//! Each view is built by naming the fields that it keeps. A field that is added to one of these types
//! is thus left at its default, or fails to compile here, until someone decides that it is public.
//! Lower layers reach these lists through [`PublicView`] alone.

use std::path::PathBuf;

use crate::base::text::count;
use crate::base::{Error, PublicView, Visibility};
use crate::bisect::{Bisection, PinCommits, Regression};
use crate::bump::fork::{Sync, SyncOutcome};
use crate::bump::{Bump, BumpOutcome, Bumps, Decision, Draft, PrivateBumps};
use crate::check::audit::{Audited, Judged};
use crate::check::changes::PinChange;
use crate::gate::{self, Attempt, Baseline, CellResult, Conditions, Measurement};
use crate::impact::Impact;
use crate::pins::news::{Counted, News};
use crate::pins::status::Row;
use crate::pins::{Move, Problem};

const UNPROVED: &str = "it was not seen to open an accelerator";
const WITHHELD: &str = "a private build; its output stays on the machine";

/// Its kind. Every word of it becomes private text, which only a person's own terminal shows.
impl PublicView for Error {
    type View = Error;

    fn public_view(self) -> Error {
        let detail = self.detail.map(|said| format!(": {}", said.reveal())).unwrap_or_default();
        let hint = self.hint.map(|hint| format!(" ({hint})")).unwrap_or_default();
        Error::new(self.kind, "it failed in the private tree")
            .detail(Visibility::Private.text(format!("{}{detail}{hint}", self.message)))
            .hint("the cause is shown in a terminal, or by the same command run inside the private tree")
    }
}

/// Counts and ids. Even the name of a finding may be a word of private source.
impl PublicView for Impact {
    type View = Impact;

    fn public_view(self) -> Impact {
        Impact {
            pin: self.pin,
            from: self.from,
            to: self.to,
            findings: Vec::new(),
            breaks: self.breaks,
            looks: self.looks,
            highlights: Vec::new(),
            last_safe: self.last_safe,
            command: self.command,
            safe: self.safe,
        }
    }
}

/// Ids and counts. Subjects and nested paths are private text already.
impl PublicView for Move {
    type View = Move;

    fn public_view(self) -> Move {
        let Move {
            pin,
            from,
            to,
            direction,
            gained,
            lost,
            carried,
            gone,
            loss_allowed,
            nested,
            templates,
            ..
        } = self;
        let empty = Move::new(&pin, from, to, direction);
        Move { gained, lost, carried, gone, loss_allowed, nested, templates, ..empty }
    }
}

/// Ids and counts, and sentences that are made from those, from pins.toml and from private text.
impl PublicView for Draft {
    type View = Draft;

    fn public_view(self) -> Draft {
        Draft {
            name: self.name,
            moves: self.moves,
            is_repoint: self.is_repoint,
            syncs: self.syncs,
            is_mirror_held: self.is_mirror_held,
            pair: self.pair,
            tag: self.tag,
            named: Default::default(),
            impact: self.impact,
            skipped: self.skipped,
            registry: self.registry,
            notes: self.notes,
            warnings: self.warnings,
        }
    }
}

/// What the public repository declares, ids and counts. The tag and nested paths are private text.
impl PublicView for Row {
    type View = Row;

    fn public_view(self) -> Row {
        Row {
            name: self.name,
            path: self.path,
            url: self.url,
            private: self.private,
            follows: self.follows,
            commit: self.commit,
            value: None,
            is_branch: false,
            age_seconds: self.age_seconds,
            target: self.target,
            tag: self.tag,
            pinned_tag: None,
            unfollowed_tag: self.unfollowed_tag,
            moved_tags: self.moved_tags,
            direction: self.direction,
            behind: self.behind,
            ahead: self.ahead,
            patches: self.patches,
            behind_branch: self.behind_branch,
            skipped: self.skipped,
            hold: self.hold,
            checkout: self.checkout,
            nested: self.nested,
            notes: self.notes,
            error: self.error,
        }
    }
}

/// Ids and counts. Its faults and its error are made as those of a [`Row`] are.
impl PublicView for News {
    type View = News;

    fn public_view(self) -> News {
        fn count_of<T>(things: Counted<T>) -> Counted<T> {
            Counted { count: things.count, named: Vec::new() }
        }
        News {
            name: self.name,
            standing: self.standing,
            private: self.private,
            held: self.held,
            commit: self.commit,
            target: self.target,
            commits: count_of(self.commits),
            changed_files: count_of(self.changed_files),
            vanished_files: count_of(self.vanished_files),
            new_files: count_of(self.new_files),
            faults: self.faults,
            command: self.command,
            error: self.error,
        }
    }
}

/// Its name and its counts.
impl PublicView for PinChange {
    type View = PinChange;

    fn public_view(self) -> PinChange {
        let PinChange { name, private, summary, direction, gained, lost, error, .. } = self;
        let error = error.map(|error| Error::new(error.kind, "its repository can't be read"));
        PinChange { name, private, summary, direction, gained, lost, error, ..PinChange::default() }
    }
}

/// What the public history says of the move, and its counts. An error's detail is private text.
impl PublicView for Audited {
    type View = Audited;

    fn public_view(self) -> Audited {
        let Audited { commit, subject, pin, path, from, to, is_repoint, judged, .. } = self;
        let Judged { direction, gained, lost, summary, error, exit } = judged;
        let judged = Judged { direction, gained, lost, summary, error, exit };
        Audited {
            commit,
            subject,
            pin,
            path,
            from,
            to,
            from_tag: None,
            to_tag: None,
            is_repoint,
            judged,
        }
    }
}

/// What pins.toml says of the cell, its outcome and its numbers. Nothing that its program printed.
impl PublicView for CellResult {
    type View = CellResult;

    fn public_view(self) -> CellResult {
        let whole = self.measurement;
        let summary = match whole.outcome {
            // These words come from pins.toml.
            gate::Outcome::Refused | gate::Outcome::KnownFailure => whole.summary,
            gate::Outcome::NotRun => String::new(),
            // We word this one, so it gives nothing away.
            _ if whole.unbuilt && whole.log_tail.is_some() => whole.summary,
            _ if self.has_public_cases && !whole.failed.is_empty() => {
                format!("a private build; {} failed", count(whole.failed.len(), "public case"))
            }
            gate::Outcome::Incomplete if whole.summary.starts_with(UNPROVED) => UNPROVED.to_owned(),
            _ => WITHHELD.to_owned(),
        };
        let case = |name| Visibility::private_if(!self.has_public_cases).text(name).to_string();
        let measurement = Measurement {
            outcome: whole.outcome,
            summary,
            failed: if self.has_public_cases { whole.failed } else { Vec::new() },
            retried: whole.retried.into_iter().map(case).collect(),
            metrics: whole.metrics,
            finished: whole.finished,
            seconds: whole.seconds,
            log: whole.log,
            unbuilt: whole.unbuilt,
            known_flaky: whole.known_flaky,
            device_digest: whole.device_digest,
            devices_opened: whole.devices_opened,
            skipped: whole.skipped,
            gone: whole.gone,
            base_key: whole.base_key,
            baseline: whole.baseline.map(Baseline::public_view),
            unjudged: whole.unjudged,
            ..Measurement::default()
        };
        let attempt = |attempt: Attempt| Attempt { summary: WITHHELD.to_owned(), ..attempt };
        CellResult {
            name: self.name,
            build: self.build,
            check: self.check,
            axes: self.axes,
            private: true,
            has_public_cases: self.has_public_cases,
            measurement,
            // They are known before any program runs.
            conditions: self.conditions,
            earlier: self.earlier.into_iter().map(attempt).collect(),
        }
    }
}

/// Its numbers. Not even the digests of its replies, which a word list would give back.
impl PublicView for Baseline {
    type View = Baseline;

    fn public_view(self) -> Baseline {
        let Baseline { key, device_digest, metrics, .. } = self;
        Baseline { key, device_digest, metrics, replies: Vec::new() }
    }
}

/// Ids, counts and outcomes, under the names that the public repository knows.
impl PublicView for PrivateBumps {
    type View = Bumps;

    fn public_view(self) -> Bumps {
        let problems = self.done.problems.into_iter().filter(|problem| !problem.is_leftover);
        let problem = |problem: Problem| Problem {
            table: None,
            name: String::new(),
            path: String::new(),
            error: problem.error.public_view(),
            conflict: None,
            is_leftover: false,
        };
        let left_behind = self.done.left_behind.into_iter();
        Bumps {
            bumps: self.done.bumps.into_iter().map(|it| bump(it, &self.public_names)).collect(),
            problems: problems.map(problem).collect(),
            left_behind: left_behind.map(|error| error.public_view().cannot_tell()).collect(),
            ..Bumps::default()
        }
    }
}

fn bump(bump: Bump, public_names: &[String]) -> Bump {
    let name =
        |name: &String| Visibility::private_if(!public_names.contains(name)).text(name).to_string();
    let mut pair = bump.plan.pair.clone();
    pair.iter_mut().for_each(|pair| pair.pins.retain(|name, _| public_names.contains(name)));
    let step = |step: &Move| Move { pin: name(&step.pin), ..step.clone().public_view() };
    let draft = Draft {
        moves: bump.plan.moves.iter().map(step).collect(),
        is_repoint: bump.plan.is_repoint,
        pair,
        tag: bump.plan.tag.clone(),
        ..Draft::named(&name(&bump.plan.name))
    };
    let decision = match bump.plan.decision() {
        Decision::Edit(_) => Ok(Decision::Edit(Vec::new())),
        Decision::Failed(error) => Err(error.clone().public_view()),
        plain @ (Decision::UpToDate
        | Decision::Ahead
        | Decision::Held
        | Decision::Unwatched
        | Decision::NotChecked) => Ok(plain.clone()),
    };
    let has_warnings = bump.all_warnings().next().is_some();
    let outcome = match bump.outcome {
        BumpOutcome::Failed(error) => BumpOutcome::Failed(error.public_view()),
        BumpOutcome::Proposed(_) => BumpOutcome::NotApplied,
        plain @ (BumpOutcome::NotApplied | BumpOutcome::Staged | BumpOutcome::Committed(_)) => {
            plain
        }
    };
    let sync = |SyncOutcome { sync, pushed, has_work }: SyncOutcome| {
        let Sync { strategy, upstream, from, to, rewritten_from, moves_mirror, partial, .. } = sync;
        // The paths and subjects are private text, and the tags are named by us.
        let (pin, kept_ours, taken, tags) =
            (name(&sync.pin), sync.kept_ours, sync.taken, sync.tags);
        let sync = Sync {
            pin,
            strategy,
            upstream,
            from,
            to,
            kept_ours,
            taken,
            rewritten_from,
            tags,
            moves_mirror,
            partial,
            held: sync.held.map(|_| "it is held".to_owned()),
        };
        SyncOutcome { sync, pushed, has_work }
    };
    Bump {
        plan: draft.decide(decision),
        outcome,
        syncs: bump.syncs.into_iter().map(sync).collect(),
        notes: Vec::new(),
        warnings: Vec::from_iter(
            has_warnings.then(|| "the bump has warnings, which are private".into()),
        ),
    }
}

/// What upstream is told: public pins and public builds, without this machine's folders.
impl PublicView for &Bisection {
    /// `None` when the pin itself is private.
    type View = Option<Regression>;

    fn public_view(self) -> Option<Regression> {
        let is_public = |name: &String| !self.private_pins.contains(name);
        let public = |state: &PinCommits| {
            state.clone().into_iter().filter(|(name, _)| is_public(name)).collect()
        };
        let local = |text: &String| without_folders(text, &self.local_folders);
        let failure = |cell: &CellResult| {
            (!cell.private).then(|| CellResult {
                name: cell.name.clone(),
                measurement: Measurement {
                    summary: local(&cell.summary),
                    failed: cell.failed.iter().map(local).collect(),
                    device_description: cell.device_description.clone(),
                    log_tail: cell.log_tail.as_ref().map(local),
                    ..Measurement::default()
                },
                conditions: Conditions {
                    device: cell.conditions.device.clone(),
                    toolchain: cell.conditions.toolchain.iter().map(local).collect(),
                    models: cell.conditions.models.clone(),
                    ..Conditions::default()
                },
                ..CellResult::default()
            })
        };
        is_public(&self.pin).then(|| Regression {
            pin: self.pin.clone(),
            page: self.page.clone(),
            first_bad: self.first_bad.as_ref().map(|commit| commit.id),
            suspects: self.suspects.clone(),
            moved_with: (self.moved_with.iter())
                .map(|name| if is_public(name) { name } else { "a private pin" }.to_owned())
                .collect(),
            is_build_failure: self.is_build_failure,
            good: public(&self.good),
            bad: public(&self.bad),
            failures: self.failures.iter().map(failure).collect(),
            good_speeds: (self.good_speeds.clone().into_iter())
                .filter(|(name, _)| self.failures.iter().any(|it| it.name == *name && !it.private))
                .collect(),
            commands: (self.commands.iter())
                .map(|(cell, lines)| (cell.clone(), lines.iter().map(local).collect()))
                .collect(),
        })
    }
}

fn without_folders(text: &str, folders: &[PathBuf]) -> String {
    let named = folders.iter().filter(|folder| folder.parent().is_some());
    let mut names: Vec<_> =
        named.map(|folder| folder.components().as_path().to_string_lossy()).collect();
    // One may be inside another.
    names.sort_by_key(|name| std::cmp::Reverse(name.len()));
    names.iter().fold(text.to_owned(), |text, name| text.replace(&**name, "…"))
}

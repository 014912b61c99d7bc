//! *gate*: a passing receipt covers a change that moves a gated pin.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Change, Finding, FindingBuilder, GateDemand, PolicySource, Range, RuleOutcome};
use crate::base::text::clip;
use crate::base::{Error, Exit, Result};
use crate::config::Config;
use crate::forge::CiEnvironment;
use crate::gate::{CellResult, Coverage, Outcome, Receipt, Scope, Verdict};
use crate::git::{Id, Snapshot};
use crate::pins::{Pins, Project};

const RULE: &str = "gate";
const AWAITED: &str = "waiting for the gate: no complete run covers this change";
const FIX: &str =
    "onebit-pins gate run, on a machine with the hardware (on a pull request, the label `hw-gate`)";

/// Whether a change needs the gate.
#[derive(Clone, Serialize)]
pub struct Need {
    pub needed: bool,
    /// The gated pins that it moves.
    pub moved: Vec<String>,
    /// The gated paths that it changes.
    pub paths: Vec<String>,
    #[serde(skip)]
    pub scope: Scope,
}

impl Need {
    /// Either side's list counts, so a change can't take a pin off the list as it moves it.
    pub fn of(change: &Change<'_>) -> Need {
        Need::under(change, None)
    }

    /// `None` if no `base` is named and the change can't be read, as before the first commit.
    pub fn since(project: &Project, base: Option<String>) -> Result<Option<Need>> {
        let range = Range { base, ..Range::default() };
        match Change::read(project, &range, PolicySource::Base) {
            Err(_) if range.base.is_none() => Ok(None),
            change => Ok(Some(Need::of(&change?))),
        }
    }

    /// With a third list: the default branch's, which may be newer than the base's.
    pub fn under(change: &Change<'_>, trusted: Option<&Pins>) -> Need {
        let sides = [trusted, Some(&change.base_pins), change.head_pins.as_ref().ok()];
        let gated = sides.into_iter().flatten().flat_map(|pins| {
            let gate = pins.config.gate.as_ref();
            pins.pins.iter().filter(move |pin| gate.is_some_and(|gate| pin.is_gated_by(gate)))
        });
        let locations: Vec<_> = gated.map(|pin| &pin.location).collect();
        let moved: Vec<String> = change
            .moved
            .iter()
            .filter(|it| locations.contains(&&it.pin.location))
            .map(|it| it.pin.name.clone())
            .collect();
        let gates = sides.into_iter().flatten().filter_map(|pins| pins.config.gate.as_ref());
        let paths = Vec::from_iter(
            change.touched(&gates.map(|gate| gate.paths.clone()).collect::<Vec<_>>()),
        );
        // A pin that can't be read may have moved.
        let needs_all = !paths.is_empty() || !locations.is_empty() && !change.unreadable.is_empty();
        let scope = if needs_all || moved.is_empty() {
            Scope::Everything
        } else {
            Scope::Pins(
                moved.iter().flat_map(|name| names_in_checks(change, &sides, name)).collect(),
            )
        };
        Need { needed: needs_all || !moved.is_empty(), moved, paths, scope }
    }
}

/// What the checks' `pins` call a moved pin: by its own name, by its table's, or by both.
fn names_in_checks(change: &Change<'_>, sides: &[Option<&Pins>], name: &String) -> Vec<String> {
    let moved = change.moved.iter().find(|it| it.pin.name == *name);
    let Some(table) = moved.and_then(|it| it.pin.table.as_ref()) else { return vec![name.clone()] };
    let gates = sides.iter().flatten().filter_map(|pins| pins.config.gate.as_ref());
    let listed =
        Vec::from_iter(gates.flat_map(|it| it.checks.values()).flat_map(|it| &it.pins).flatten());
    let mut names = vec![table.clone(), name.clone()];
    if names.iter().any(|it| listed.contains(&it)) {
        names.retain(|it| listed.contains(&it));
    }
    names
}

/// The checks that the change in `range` needs. All, where that can't be told.
pub fn scope_of(project: &Project, config: &Config, range: &Range) -> Scope {
    let is_narrowed =
        config.gate.iter().flat_map(|gate| gate.checks.values()).any(|it| it.pins.is_some());
    let change =
        is_narrowed.then(|| Change::read(project, range, PolicySource::Base).ok()).flatten();
    change.map(|change| Need::of(&change).scope).unwrap_or_default()
}

/// What the receipts say of `rev`, or of the files as they are now, against the default branch.
pub fn coverage_at(project: &Project, rev: Option<&str>) -> Result<Coverage> {
    let repo = &project.repo;
    let (coverage, pins) = stored_at(project, rev)?;
    let heads = rev.map_or_else(|| repo.next_parents(), |rev| Ok(vec![repo.resolve(rev)?]));
    // Without a default branch, nobody has asked about any base.
    let base = heads.and_then(|heads| repo.tip_and_merge_base(None, &heads)).ok();
    let bases = Vec::from_iter(base.map(|it| it.merge_base));
    coverage.against(project, &pins, &bases)?.with_todays_files(project, &pins)
}

fn stored_at(project: &Project, rev: Option<&str>) -> Result<(Coverage, Pins)> {
    let repo = &project.repo;
    let snapshot = rev.map_or_else(|| repo.working(), |rev| repo.at(repo.resolve(rev)?))?;
    let pins =
        if rev.is_some() { project.committed_pins(&snapshot)? } else { project.pins(&snapshot)? };
    let scope = scope_of(
        project,
        &pins.config,
        &Range { head: rev.map(str::to_owned), ..Range::default() },
    );
    let find = || Coverage::find(project, &pins, &snapshot, &scope);
    Ok((project.cache()?.retry_if_damaged(find)?, pins))
}

/// Whatever base it was judged against. It is an error that nothing has run.
pub fn receipt_at(project: &Project, rev: Option<&str>) -> Result<Receipt> {
    let (coverage, _) = stored_at(project, rev)?;
    let missing =
        Error::invalid(coverage.describe()).hint("run `onebit-pins gate run` on it first");
    coverage.has_run().then_some(coverage.receipt).ok_or(missing)
}

/// What is known of hardware runs. `None` when no receipt can matter or exist.
pub(super) fn evidence(project: &Project, change: &Change<'_>) -> Option<Result<Coverage>> {
    let is_wanted = Need::of(change).needed
        || change
            .policy
            .config
            .companions
            .iter()
            .any(|it| change.moves(&it.pin) || change.touches(&it.path));
    let exists = is_wanted
        && change.policy.config.gate.is_some()
        && Coverage::may_exist(project).unwrap_or(true);
    exists.then(|| {
        let scope = Need::of(change).scope;
        let coverage = |content: &Snapshot, base: Id| {
            Coverage::find(project, &change.policy, content, &scope)?
                .against(project, &change.policy, &[base])?
                .with_todays_files(project, &change.policy)
        };
        let own = coverage(&change.head, change.base_commit)?;
        let Some(tip) = change.overtaken_by else { return Ok(own) };
        match merged(&change.head, &change.heads, tip).and_then(|it| coverage(&it, tip)) {
            Ok(landing) if landing.verdict != Verdict::Incomplete => Ok(landing),
            _ if own.verdict == Verdict::Fail => Ok(own),
            landing => landing,
        }
    })
}

/// The content that will land: a change, merged with the base that has overtaken it.
fn merged(head: &Snapshot, heads: &[Id], tip: Id) -> Result<Snapshot> {
    head.repo()
        .merged(head, heads, tip)?
        .ok_or_else(|| Error::invalid("the change conflicts with the base"))
}

pub(super) fn judge(
    change: &Change<'_>,
    evidence: Option<&Result<Coverage>>,
    demand: GateDemand,
) -> Finding {
    let mut finding = FindingBuilder::new(RULE, "cell");
    let need = Need::of(change);
    if !need.needed {
        let is_required = demand == GateDemand::Required;
        if is_required && change.policy.config.gate.is_none() && !change.moved.is_empty() {
            finding.error(
                Error::invalid("the gate is required, but no pin is gated")
                    .hint("add a [gate] with its checks to pins.toml"),
            );
        }
        return finding.finish(if change.policy.config.gate.is_some() {
            "no gated pin moved"
        } else {
            "no gate is configured"
        });
    }
    if !need.paths.is_empty() {
        finding.note(format!("gated files changed: {}", clip(&need.paths.join(", "), 200)));
    }
    let missing = match evidence {
        Some(Ok(coverage)) if coverage.verdict != Verdict::Incomplete => {
            cite(&mut finding, change, coverage);
            return finding.finish("");
        }
        Some(Ok(coverage)) => Error::invalid(coverage.describe()),
        Some(Err(error)) => Error::invalid(format!("no receipt could be looked up: {error}")),
        None => Error::invalid("no receipt covers this content"),
    };
    let (missing, fix) = match change.overtaken_by {
        None if has_own_gate(change) => (
            missing.about("this change edits [gate], and is judged by the base's"),
            "--allow-policy-change, with which a run of its own gate counts".to_owned(),
        ),
        None if CiEnvironment::get().is_ci => {
            (missing, format!("{FIX}; CI counts only what `gate report --publish` has stored"))
        }
        None => match first_unstaged(change) {
            Some(path) => (
                missing.about(format!("{path} has an edit that is not staged")),
                format!("stage or stash your edits, since a run tests them too; then {FIX}"),
            ),
            None => (missing, FIX.to_owned()),
        },
        Some(_) => (
            missing.about("the base has moved since, so it is the merge that counts"),
            format!("merge the base, then {FIX}"),
        ),
    };
    finding.error(missing.hint(fix));
    let summary = match evidence {
        Some(Err(_)) => "whether the gate has run is not known",
        _ => AWAITED,
    };
    Finding { summary: summary.to_owned(), ..finding.finish("") }
}

/// Whether this rule waits for a run, and every other is content.
pub(super) fn is_all_that_is_open(rules: &[Finding]) -> bool {
    let open: Vec<&Finding> = rules.iter().filter(|it| it.outcome.exit() != Exit::Fine).collect();
    matches!(open[..], [only] if only.summary == AWAITED)
}

pub(super) fn waive_missing_run(finding: &mut Finding) {
    if finding.rule != RULE || finding.outcome != RuleOutcome::CannotTell {
        return;
    }
    finding.outcome = RuleOutcome::NotApplicable;
    finding.summary = "no complete gate run covers it, and none is required".to_owned();
    finding.errors.clear();
    for fix in finding.fixes.drain(..) {
        finding.details.push(format!("to get one: {fix}"));
    }
}

/// A file that `gate run` would test in another state than the index has, if that is the head.
fn first_unstaged(change: &Change<'_>) -> Option<String> {
    let gate = change.policy.config.gate.as_ref().filter(|_| change.head_commit.is_none())?;
    let working = change.head.repo().working().ok()?;
    let (path, _) = change.head.entries().find(|&(path, entry)| {
        working.entry(path).ok().flatten() != Some(entry)
            && !gate.ignore.matches(path)
            && path != &*gate.checked_path()
    })?;
    Some(path.to_owned())
}

fn has_own_gate(change: &Change<'_>) -> bool {
    let table = |pins: &Pins| serde_json::json!(pins.config.gate);
    change.head_pins.as_ref().is_ok_and(|head| {
        table(head) != table(&change.policy) && table(head) != table(&change.base_pins)
    })
}

/// How the rule words a cell that didn't simply pass.
pub fn cell_line(cell: &CellResult) -> String {
    format!("{}: {}: {}", cell.name, cell.outcome.name(), cell.summary)
}

fn cite(finding: &mut FindingBuilder, change: &Change<'_>, coverage: &Coverage) {
    let receipt = &coverage.receipt;
    finding.compared(receipt.cells.len());
    finding.note(coverage.describe());
    for (moved, to) in change.arrivals() {
        if let Some(tested) = receipt.pins.get(&moved.pin.name).filter(|&&tested| tested != to) {
            finding.note(format!(
                "{} was tested at {}, which has the same tree",
                moved.pin.name,
                tested.short()
            ));
        }
    }
    for cell in &receipt.cells {
        let line = cell_line(cell);
        match cell.outcome {
            Outcome::Fail => finding.fail(line, "onebit-pins gate report"),
            Outcome::KnownFailure => finding.waive(line),
            Outcome::Fixed => finding.note(line),
            _ => {}
        }
        for note in cell.set_aside_notes() {
            finding.note(format!("{}: {note}", cell.name));
        }
    }
    for flaky in coverage.flaky.iter().filter(|it| it.fails) {
        let fix = "if the failure was the machine's, onebit-pins gate set-aside --why TEXT";
        finding.fail(format!("{} is flaky: {}", flaky.cell, flaky.describe()), fix);
    }
    if let Some(gate) = &change.policy.config.gate {
        let read = receipt.cells.iter().flat_map(|cell| cell.conditions.models.keys());
        let unguarded: BTreeSet<_> = read.filter(|name| gate.is_unguarded_golden(name)).collect();
        for name in unguarded {
            finding.waive(format!(
                "the golden {name} may have been recorded with this change, \
                 since it has no `sha256` under [gate.models]"
            ));
        }
    }
    for caveat in receipt.caveats() {
        finding.waive(caveat);
    }
}

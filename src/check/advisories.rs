//! *advisories*: no move brings in a known vulnerability.

use super::{Finding, FindingBuilder, Landing, Moved};
use crate::base::{Error, Result, parallel};
use crate::git::{Cache, Id};
use crate::pins::Pin;
use crate::pins::advisories::{Advisory, Database, Exposure, State};

const FIX: &str = "pin a commit from before it or after its fix, with `bump --to`, or list it in \
                   `ignore` under [advisories]";

/// The state of each advisory at both ends of a move.
struct Compared {
    exposure: Exposure,
    before: Vec<State>,
    after: Vec<State>,
}

/// `None` unless the policy has `[advisories]`.
pub fn judge(landing: &Landing<'_>) -> Option<Finding> {
    let database = landing.policy.advisories.as_deref()?;
    let cache = landing.cache;
    let arrivals: Vec<(&Moved, Id)> = landing.arrivals().collect();
    let compared = parallel::map(&arrivals, |&(moved, to)| {
        (!database.skips(&moved.pin.name)).then(|| compare(database, cache, moved, to))
    });
    let mut finding = FindingBuilder::new("advisories", "pin");
    for ((moved, _), compared) in arrivals.iter().zip(compared) {
        let name = &moved.pin.name;
        finding.attempt_for(&moved.pin, |finding| {
            match compared.transpose()? {
                Some(compared) => add_move(finding, name, &compared),
                None => finding.waive(format!("{name} is not looked up: it is in `unchecked`")),
            }
            Ok(())
        });
    }
    if let Some(fault) = database.fault().filter(|_| !arrivals.is_empty()) {
        finding.error(fault.clone());
    }
    Some(finding.finish("no pin moved"))
}

fn compare(database: &Database, cache: &Cache, moved: &Moved, to: Id) -> Result<Compared> {
    let pin = &moved.pin;
    let in_place = moved.from.as_ref().filter(|(it, _)| it.url.is_same_repository(&pin.source.url));
    let from = in_place.map(|&(_, commit)| commit);
    let asked: Vec<Id> = from.into_iter().chain([to]).collect();
    let exposure = Exposure::fetch(database, cache, pin, &asked, &[])?;
    let after = exposure.states_at(to)?;
    let before = match from.filter(|&from| exposure.has(from)) {
        Some(from) => exposure.states_at(from)?,
        None => {
            // Ignore a failure here: all that the new commit has then counts as brought in.
            let known = fetch_before_repoint(database, cache, moved).unwrap_or_default();
            let state = |advisory: &Advisory| match known.iter().any(|it| it.is_same(advisory)) {
                true => State::Reported,
                false => State::Clear,
            };
            exposure.advisories.iter().map(state).collect()
        }
    };
    Ok(Compared { exposure, before, after })
}

/// What affected the pin at its old address.
fn fetch_before_repoint(
    database: &Database,
    cache: &Cache,
    moved: &Moved,
) -> Result<Vec<Advisory>> {
    let Some((source, from)) = moved.from.clone() else { return Ok(Vec::new()) };
    let old = Pin { source, ..moved.pin.clone() };
    let exposure = Exposure::fetch(database, cache, &old, &[from], &[])?;
    let states = exposure.states_at(from)?;
    let judged = exposure.advisories.into_iter().zip(states);
    Ok(judged.filter(|(_, state)| state.is_affected()).map(|(advisory, _)| advisory).collect())
}

fn add_move(finding: &mut FindingBuilder, pin: &str, compared: &Compared) {
    let Compared { exposure, before, after } = compared;
    finding.compared(1);
    for ((advisory, before), after) in exposure.advisories.iter().zip(before).zip(after) {
        let title = advisory.title();
        match (after, &advisory.ignored) {
            (State::Clear, _) if *before == State::Affected => {
                finding.announce(format!("{pin}: the move fixes {title}"));
            }
            (State::Clear, _) => {}
            (_, Some(why)) => {
                let why = if title.public().is_some() { why } else { "see pins.toml" };
                finding.note(format!("{pin}: {title} is ignored: {why}"));
            }
            _ if before.is_affected() => finding.note(format!("{pin} still has {title}")),
            (State::Unknown(why), None) => finding.error(exposure.doubt(advisory, why).about(pin)),
            (State::Reported | State::Affected, None) => {
                let fault = Error::refused(format!("{pin}: the move brings in an advisory"));
                finding.error(fault.detail(title).hint(FIX));
            }
        }
    }
}

//! Runs one cell: its program, its judge, the retries that it earns, and what was expected of it.

mod chat;
mod client;
mod job;
pub(super) mod machine_fault;
mod served;
mod server;

use std::io::{self, ErrorKind};
use std::path::Path;

pub use self::job::CellJob;
pub use self::server::CellServer;
use crate::base::text::{clip, count};
use crate::base::{Error, Result};
use crate::config::{CheckKind, Expect};
use crate::exec::program::{self, Finished, Status};
use crate::exec::{self, output};
use crate::gate::judge::{self, Judgement, speed};
use crate::gate::receipt::Metrics;
use crate::gate::{Measurement, Outcome};

const DEFAULT_RETRIES: usize = 2;

/// `server` is one that the cell before has left running for this one.
pub fn run(job: &CellJob, server: &mut Option<CellServer>) -> Measurement {
    let mut measured = run_with_retries(job, server).unwrap_or_else(Measurement::incomplete);
    let one_line =
        |text: &str, limit| clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), limit);
    measured.summary = one_line(&measured.summary, 200);
    measured.said = measured.said.map(|said| one_line(&said, 120));
    measured.device_description = measured.device_description.map(|text| one_line(&text, 200));
    measured
}

fn run_with_retries(job: &CellJob, server: &mut Option<CellServer>) -> Result<Measurement> {
    let (mut judgement, mut finished) = attempt(job, server, "run")?;
    let mut runs = vec![judgement.measured.metrics.clone()];
    while let CheckKind::Bench(rules) = &job.check.kind
        && judgement.is_unsure
        && !job.is_single_run
        && runs.len() < speed::MOST_RUNS
    {
        (judgement, finished) = attempt(job, server, &format!("again-{}", runs.len()))?;
        if judgement.measured.metrics.is_empty() {
            break;
        }
        runs.push(std::mem::take(&mut judgement.measured.metrics));
        let description = judgement.measured.device_description;
        let baseline = job.baseline.and_then(|it| it.on(description.as_deref()));
        judgement = speed::judge(&runs, rules, baseline);
        judgement.measured.device_description = description;
    }
    let allowed = job.check.kind.case_rules().and_then(|rules| rules.retries);
    let mut retries = 0;
    let mut retried = Vec::new();
    while judgement.earns_retry && retries < allowed.unwrap_or(DEFAULT_RETRIES) {
        retries += 1;
        retried.append(&mut judgement.measured.failed);
        (judgement, finished) = attempt(job, server, &format!("retry-{retries}"))?;
    }
    let mut measured = judgement.measured;
    if retries > 0 {
        retried.sort();
        retried.dedup();
        let times = count(retries, "time");
        let cases = count(retried.len(), "flaky case");
        measured.summary = format!("retried {times} for {cases}: {}", measured.summary);
        measured.retried = retried;
    }
    if let Some(expect) = job.expect {
        apply(expect, &mut measured, &finished).map_err(unreadable(&job.logs))?;
    }
    if let Some(fault) =
        machine_fault::of_cell(job, &measured, &finished).map_err(unreadable(&job.logs))?
    {
        measured = Measurement::incomplete(fault);
    }
    measured.devices_opened = finished.devices.clone();
    let of_judge = measured.log_tail.take();
    if !measured.outcome.worked() {
        measured.log_tail =
            of_judge.or_else(|| Some(finished.logs.excerpt())).filter(|it| !it.is_empty());
    }
    Ok(measured)
}

fn attempt(
    job: &CellJob,
    server: &mut Option<CellServer>,
    name: &str,
) -> Result<(Judgement, Finished)> {
    let (judgement, finished) = match (&job.client, &job.check.kind) {
        (Some(client), _) => served::run(job, client, server, name)?,
        (None, CheckKind::Chat(rules)) => chat::run(job, rules, name)?,
        (None, _) => {
            let junit = std::path::absolute(job.logs.join(format!("{name}.xml")))
                .map_err(unreadable(&job.logs))?;
            let invocation = job.invocation.filled("junit", &junit.to_string_lossy());
            let finished = program::run(&invocation, &job.logs, name);
            if junit.exists() {
                exec::mask_file(&junit, &invocation.secrets())?;
            }
            let finished = finished?;
            (judge_logs(job, &finished, &junit).map_err(unreadable(&job.logs))?, finished)
        }
    };
    finished.logs.ensure_whole()?;
    let judgement = overrule(judgement, &finished, job);
    let rules = job.check.log.as_ref().filter(|_| judgement.measured.outcome.worked());
    let fault = rules.map(|rules| judge::log_fault(finished.logs.all()?, rules));
    let fault = fault.transpose().map_err(unreadable(&job.logs))?.flatten();
    Ok((fault.map_or(judgement, Judgement::fail), finished))
}

fn judge_logs(job: &CellJob, finished: &Finished, junit: &Path) -> io::Result<Judgement> {
    let check = job.check;
    let status = finished.status;
    let device = job.device.unwrap_or_default();
    let out = output::open(&finished.logs.out)?;
    match &check.kind {
        CheckKind::Ops(rules) => judge::ops(out, status, device, rules, &check.flaky),
        CheckKind::Bench(rules) => {
            judge::bench(out, status, device, rules, job.baseline).map(|whole| {
                match job.focus.is_empty() || whole.measured.metrics.is_empty() {
                    true => whole,
                    false => speed::judge_one_run(whole.measured, job.focus, rules, job.baseline),
                }
            })
        }
        CheckKind::Kld(limits) => judge::kld(finished.logs.both()?, status, limits),
        CheckKind::Ctest(rules) => match output::open(junit) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                Ok(Judgement::unmeasured(status, "ctest wrote no JUnit file"))
            }
            file => judge::ctest(file?, status, job.device, rules, &check.flaky),
        },
        CheckKind::Script {} | CheckKind::Served { .. } | CheckKind::Chat(_) => {
            judge::script(finished.logs.both()?, status)
        }
    }
}

/// Some ways of ending mean the same for every kind, whatever was printed before.
fn overrule(mut judgement: Judgement, finished: &Finished, job: &CellJob) -> Judgement {
    let last_words = finished.logs.last_words().map(|said| format!(": {said}")).unwrap_or_default();
    let measured = &mut judgement.measured;
    let (outcome, summary) = match finished.status {
        Status::TimedOut(_) if job.client.is_some() && finished.logs.peer.is_none() => {
            return judgement;
        }
        Status::TimedOut(_) => (Outcome::Fail, finished.describe()),
        Status::Flooded => return Judgement { wants_last_words: false, ..judgement },
        status if status.is_among(&job.invocation.incomplete_exits) => {
            (Outcome::Incomplete, format!("{status}, which is in incomplete_exits{last_words}"))
        }
        Status::Exit(75) if finished.is_wrapped => {
            (Outcome::Incomplete, "the wrapper never got a turn (exit 75)".to_owned())
        }
        Status::Exit(124) if finished.is_wrapped => {
            (Outcome::Incomplete, "the wrapper's time ran out (exit 124)".to_owned())
        }
        Status::Exit(77) if measured.failed.is_empty() => {
            (Outcome::Incomplete, format!("skipped (exit 77){last_words}"))
        }
        _ => {
            if judgement.wants_last_words {
                measured.summary += &last_words;
            }
            return judgement;
        }
    };
    Judgement {
        measured: Measurement {
            outcome,
            summary,
            metrics: Metrics::new(),
            replies: Vec::new(),
            may_be_slower: false,
            ..judgement.measured
        },
        ..Judgement::default()
    }
}

fn apply(expect: &Expect, measured: &mut Measurement, finished: &Finished) -> io::Result<()> {
    let Some(message) = expect.refused.as_ref().or(expect.fails_with.as_ref()) else {
        return Ok(());
    };
    let is_refusal = expect.refused.is_some();
    let summary = &measured.summary;
    let why = expect.why.as_ref().unwrap_or(message);
    let (outcome, summary) = match measured.outcome {
        Outcome::Pass if is_refusal => {
            (Outcome::Fail, format!("passed, but must be refused with `{message}`"))
        }
        Outcome::Pass => (Outcome::Fixed, format!("{summary}; was known to fail: {why}")),
        Outcome::Fail => {
            let as_expected = is_only_fault(message, measured, finished)?;
            match as_expected {
                true if is_refusal => (Outcome::Refused, message.clone()),
                true => (Outcome::KnownFailure, why.clone()),
                false => {
                    (Outcome::Fail, format!("expected `{}`, but: {summary}", clip(message, 60)))
                }
            }
        }
        _ => return Ok(()),
    };
    measured.outcome = outcome;
    measured.summary = summary;
    measured.may_be_slower &= !matches!(measured.outcome, Outcome::Refused | Outcome::KnownFailure);
    Ok(())
}

/// Whether the failure that `message` stands for accounts for all that went wrong.
fn is_only_fault(message: &str, measured: &Measurement, finished: &Finished) -> io::Result<bool> {
    use nix::libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV};
    // A shell reports a signal as 128 plus its number.
    let ended_by = |signal: i32| {
        [Status::Signal(signal), Status::Exit(128 + signal)].contains(&finished.status)
    };
    let has_crashed = [SIGSEGV, SIGBUS, SIGILL, SIGFPE].into_iter().any(ended_by);
    let is_known = |case: &String| format!("FAIL {case}").contains(message);
    if measured.failed.iter().any(is_known) {
        let has_ended_well = !has_crashed && !ended_by(SIGABRT) && !finished.timed_out();
        return Ok(has_ended_well && measured.failed.iter().all(is_known));
    }
    // An assertion prints its message and aborts. A hang or another crash is a second fault.
    Ok(measured.summary.contains(message)
        || !finished.timed_out() && !has_crashed && finished.logs.mention_any(&[message])?)
}

fn unreadable(logs: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::io("read the logs in", logs, cause)
}

#[cfg(test)]
mod tests;

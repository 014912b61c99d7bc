//! Runs one cell: its program, its judge, the retries that it earns, and what was expected of it.

use std::io::{self, ErrorKind};
use std::path::Path;

use super::job::{Ending, Job};
use super::judge::{self, Judgement, device, speed};
use super::receipt::Metrics;
use super::server::Server;
use super::{Outcome, chat, served};
use crate::base::text::{clip, count};
use crate::base::{Error, Result};
use crate::config::{CheckKind, Expect};
use crate::exec;
use crate::exec::output;
use crate::exec::program::{self, Finished, Status};

const DEFAULT_RETRIES: usize = 2;

/// `server` is one that the cell before has left running for this one.
pub fn run(job: &Job, server: &mut Option<Server>) -> Ending {
    let mut ending = run_with_retries(job, server).unwrap_or_else(|error| Ending {
        outcome: Outcome::Incomplete,
        summary: error.to_string(),
        ..Ending::default()
    });
    let one_line =
        |text: &str, limit| clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), limit);
    ending.summary = one_line(&ending.summary, 200);
    ending.said = ending.said.map(|said| one_line(&said, 120));
    ending.device_description = ending.device_description.map(|text| one_line(&text, 200));
    ending
}

fn run_with_retries(job: &Job, server: &mut Option<Server>) -> Result<Ending> {
    let (mut judgement, mut finished) = attempt(job, server, "run")?;
    let mut runs = vec![judgement.ending.metrics.clone()];
    while judgement.is_unsure && runs.len() < speed::MOST_RUNS {
        (judgement, finished) = attempt(job, server, &format!("again-{}", runs.len()))?;
        if judgement.ending.metrics.is_empty() {
            break;
        }
        runs.push(std::mem::take(&mut judgement.ending.metrics));
        let description = judgement.ending.device_description;
        let baseline = job.baseline.and_then(|it| it.on(description.as_deref()));
        judgement = speed::judge(&runs, job.check, baseline);
        judgement.ending.device_description = description;
    }
    let (mut retries, mut retried) = (0, Vec::new());
    while judgement.earns_retry && retries < job.check.retries.unwrap_or(DEFAULT_RETRIES) {
        retries += 1;
        retried.append(&mut judgement.ending.failed);
        (judgement, finished) = attempt(job, server, &format!("retry-{retries}"))?;
    }
    let mut ending = judgement.ending;
    if retries > 0 {
        retried.sort();
        retried.dedup();
        let (times, cases) = (count(retries, "time"), count(retried.len(), "flaky case"));
        ending.summary = format!("retried {times} for {cases}: {}", ending.summary);
        ending.retried = retried;
    }
    if let Some(expect) = job.expect {
        apply(expect, &mut ending, &finished).map_err(unreadable(&job.logs))?;
    }
    if let Some(fault) = machine_fault(job, &ending, &finished).map_err(unreadable(&job.logs))? {
        ending = Ending { outcome: Outcome::Incomplete, summary: fault, ..Ending::default() };
    }
    ending.devices_opened = finished.devices.clone();
    if !ending.outcome.worked() {
        ending.log_tail = Some(finished.tail()).filter(|tail| !tail.is_empty());
    }
    Ok(ending)
}

/// Why the result says nothing of the code, if that is so.
fn machine_fault(job: &Job, ending: &Ending, finished: &Finished) -> io::Result<Option<String>> {
    // A program that must refuse needs no device to do it.
    if matches!(ending.outcome, Outcome::Refused | Outcome::Incomplete) {
        return Ok(None);
    }
    let has_failed = ending.outcome == Outcome::Fail;
    // These name the device that did the work, or judge each test's own output.
    let is_accounted_for = match job.kind {
        CheckKind::Ops | CheckKind::Bench => !has_failed || !ending.failed.is_empty(),
        CheckKind::Ctest => !ending.failed.is_empty(),
        CheckKind::Script | CheckKind::Served | CheckKind::Chat | CheckKind::Kld => false,
    };
    if !is_accounted_for
        && let Some(line) = device::first_sign(finished.logs.all()?, job.device, has_failed)?
    {
        return Ok(Some(format!("the device is missing: {line}")));
    }
    if has_failed && ending.failed.is_empty() && finished.tail().contains("No space left on device")
    {
        return Ok(Some(format!("the disk is full; {}", ending.summary)));
    }
    Ok((job.check.prove_device && finished.devices.is_empty()).then(|| {
        format!("it was not seen to open an accelerator (prove_device); {}", ending.summary)
    }))
}

fn attempt(job: &Job, server: &mut Option<Server>, name: &str) -> Result<(Judgement, Finished)> {
    let (judgement, finished) = match (&job.client, job.kind) {
        (Some(client), _) => served::run(job, client, server, name)?,
        (None, CheckKind::Chat) => chat::run(job, name)?,
        (None, _) => {
            let junit = std::path::absolute(job.logs.join(format!("{name}.xml")))
                .map_err(unreadable(&job.logs))?;
            let invocation = match job.check.kind {
                CheckKind::Ctest => job.invocation.filled("junit", &junit.to_string_lossy()),
                _ => job.invocation.clone(),
            };
            let finished = program::run(&invocation, &job.logs, name);
            if job.check.kind == CheckKind::Ctest {
                exec::mask_file(&junit, &invocation.secrets())?;
            }
            let finished = finished?;
            (judge_logs(job, &finished, &junit).map_err(unreadable(&job.logs))?, finished)
        }
    };
    finished.logs.ensure_whole()?;
    let judgement = overrule(judgement, &finished, job);
    // A `record` command prints other things than the check does.
    let rules = job
        .check
        .log
        .as_ref()
        .filter(|_| judgement.ending.outcome.worked() && job.kind == job.check.kind);
    let fault = rules.map(|rules| judge::log_fault(finished.logs.all()?, rules));
    let fault = fault.transpose().map_err(unreadable(&job.logs))?.flatten();
    Ok((fault.map_or(judgement, Judgement::fail), finished))
}

fn judge_logs(job: &Job, finished: &Finished, junit: &Path) -> io::Result<Judgement> {
    let (check, status, device) = (job.check, finished.status, job.device.unwrap_or_default());
    let out = output::open(&finished.logs.out)?;
    match job.kind {
        CheckKind::Ops => judge::ops(out, status, device, check),
        CheckKind::Bench => judge::bench(out, status, device, check, job.baseline).map(|whole| {
            match job.focus.is_empty() || whole.ending.metrics.is_empty() {
                true => whole,
                false => speed::judge_one_run(whole.ending, job.focus, check, job.baseline),
            }
        }),
        CheckKind::Kld => judge::kld(finished.logs.both()?, status, check),
        CheckKind::Ctest => match output::open(junit) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                Ok(Judgement::unmeasured(status, "ctest wrote no JUnit file"))
            }
            file => judge::ctest(file?, status, job.device, check),
        },
        CheckKind::Script | CheckKind::Served | CheckKind::Chat => {
            judge::script(finished.logs.both()?, status)
        }
    }
}

/// Some ways of ending mean the same for every kind, whatever was printed before.
fn overrule(mut judgement: Judgement, finished: &Finished, job: &Job) -> Judgement {
    let last_words = finished.logs.last_words().map(|said| format!(": {said}")).unwrap_or_default();
    let ending = &mut judgement.ending;
    (ending.outcome, ending.summary) = match finished.status {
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
        Status::Exit(77) if ending.failed.is_empty() => {
            (Outcome::Incomplete, format!("skipped (exit 77){last_words}"))
        }
        _ => {
            if judgement.wants_last_words {
                ending.summary += &last_words;
            }
            return judgement;
        }
    };
    Judgement {
        ending: Ending { metrics: Metrics::new(), replies: Vec::new(), ..judgement.ending },
        ..Judgement::default()
    }
}

fn apply(expect: &Expect, ending: &mut Ending, finished: &Finished) -> io::Result<()> {
    let Some(message) = expect.refused.as_ref().or(expect.fails_with.as_ref()) else {
        return Ok(());
    };
    let (is_refusal, summary) = (expect.refused.is_some(), &ending.summary);
    let why = expect.why.as_ref().unwrap_or(message);
    (ending.outcome, ending.summary) = match ending.outcome {
        Outcome::Pass if is_refusal => {
            (Outcome::Fail, format!("passed, but must be refused with `{message}`"))
        }
        Outcome::Pass => (Outcome::Fixed, format!("{summary}; was known to fail: {why}")),
        Outcome::Fail => {
            // A program that says the expected words and then hangs has a second fault.
            let as_expected = summary.contains(message)
                || !finished.timed_out() && finished.logs.mention_any(&[message])?;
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
    Ok(())
}

fn unreadable(logs: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::io("read the logs in", logs, cause)
}

#[cfg(test)]
mod tests;

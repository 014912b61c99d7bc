//! One pull request's try at merging.

use std::time::Duration;

use super::body::{Mark, Memory};
use super::readiness::{Candidate, Readiness, veto};
use super::{Markdown, Signer, Subject};
use crate::base::{Error, Result, escape, progress};
use crate::bump::Targets;
use crate::forge::{Merging, Position, Pull};
use crate::git::{Id, Update};

/// How often one run tries to merge while the base moves or the forge is busy.
const ATTEMPTS: u32 = 5;
const NOTICE: &str = "<!-- onebit-pins:automerge -->";

/// How `automerge` acts.
pub struct Merger<'a> {
    pub markdown: &'a dyn Markdown,
    pub dry_run: bool,
    /// For the commits of renewed bumps.
    pub signer: Signer,
}

/// How one try at a pull request ended.
pub(super) enum MergeStep {
    /// With an error if the merge has another tree than the one that was judged.
    Merged(Option<Error>),
    Queued,
    Waiting(String),
    Left(String),
    /// These make its bump again.
    Stale(Targets),
    /// Worth another try at once.
    Interrupted(String),
}

impl Merger<'_> {
    pub(super) fn try_repeatedly(
        &self,
        subject: &mut Subject<'_>,
        number: u64,
    ) -> Result<MergeStep> {
        let mut attempt = 1;
        loop {
            subject.select(Some(number), None)?;
            match self.try_once(subject)? {
                MergeStep::Interrupted(_) if attempt < ATTEMPTS => {
                    std::thread::sleep(Duration::from_millis(250) * 2_u32.pow(attempt));
                    attempt += 1;
                }
                step => return Ok(step),
            }
        }
    }

    fn try_once(&self, subject: &Subject<'_>) -> Result<MergeStep> {
        let pull =
            subject.pull.as_ref().ok_or_else(|| Error::invalid("this needs a pull request"))?;
        if let Some(reason) = veto(&*subject.forge, pull)? {
            return Ok(MergeStep::Left(reason));
        }
        let project = subject.project;
        let repo = &subject.project.repo;
        let branch = subject.forge.default_branch()?;
        let base = subject.origin.required_branch(&branch)?;
        let pins = project.committed_pins(&repo.at(base)?)?.landing_on(Some(&branch), repo)?;
        let Some((unit, ours)) = subject.untouched_bump(&pins, base)? else {
            return Ok(MergeStep::Left("it has a person's commit".to_owned()));
        };
        if !pins.is_automerged(unit) {
            return Ok(MergeStep::Left(format!("{} has no `automerge` in pins.toml", unit.name())));
        }
        let candidate =
            Candidate { subject, pull, pins: &pins, unit, ours, base, dry_run: self.dry_run };
        match candidate.readiness()? {
            Readiness::Ready { .. } if self.dry_run => {
                Ok(MergeStep::Left("it would merge, but this is a dry run".to_owned()))
            }
            Readiness::Ready { landed, position } => self.merge(&candidate, landed, position),
            Readiness::Waiting(reason) => Ok(MergeStep::Waiting(reason)),
            Readiness::Left(reason) => Ok(MergeStep::Left(reason)),
            Readiness::NeedsPerson(reason) => self.hand_over(subject, pull, reason),
            Readiness::Stale => self.prepare_renewal(&candidate),
        }
    }

    /// Judging takes a while, so it first looks again at all that a person may have done meanwhile.
    fn merge(
        &self,
        candidate: &Candidate<'_>,
        landed: Id,
        position: Position,
    ) -> Result<MergeStep> {
        let Candidate { subject, pull, base, .. } = *candidate;
        let forge = &*subject.forge;
        let branch = forge.default_branch()?;
        let has_base_moved = || Ok::<_, Error>(subject.origin.required_branch(&branch)? != base);
        let moved = || MergeStep::Interrupted("the base keeps moving; try again later".to_owned());
        let is_for_queue = position == Position::Behind && forge.has_merge_queue(&branch)?;
        if let Some(reason) = veto(forge, &forge.pull(pull.number)?)? {
            return Ok(MergeStep::Left(reason));
        }
        if has_base_moved()? {
            return Ok(moved());
        }
        let answer = if is_for_queue { forge.enqueue(pull) } else { forge.merge(pull, position) };
        let merging = match answer {
            Ok(merging) => merging,
            // The reply may have been lost on its way.
            Err(_) if forge.pull(pull.number)?.merge_commit.is_some() => Merging::Merged,
            // Gitea answers 500 when it can't fast-forward.
            Err(_) if has_base_moved()? => return Ok(moved()),
            Err(error) => return Err(error),
        };
        match merging {
            Merging::Refused(reason) => Ok(MergeStep::Left(reason)),
            Merging::Busy(reason) => Ok(MergeStep::Interrupted(reason)),
            Merging::Behind => self.prepare_renewal(candidate),
            Merging::Queued => subject.mark(Mark::Queued).map(|()| MergeStep::Queued),
            Merging::Merged => {
                let name = format!("refs/heads/{}", pull.head_branch);
                let deletion = Update { name, expected: Some(pull.head), new: None };
                // The forge may have deleted it already.
                if let Err(error) = subject.origin.push(&deletion) {
                    progress::trace(&format!("{} stays: {error}", pull.head_branch));
                }
                Ok(MergeStep::Merged(ensure_landed(candidate, landed).err()))
            }
        }
    }

    fn prepare_renewal(&self, candidate: &Candidate<'_>) -> Result<MergeStep> {
        let Candidate { subject, pull, unit, .. } = *candidate;
        if Memory::in_body(&pull.body).is_out_of_renewals() {
            let reason = format!(
                "the base keeps overtaking it, and it has been made again {} times; \
                 run `onebit-pins bump {} --pr` at a quieter time",
                Memory::RENEWAL_LIMIT,
                unit.name()
            );
            return self.hand_over(subject, pull, reason);
        }
        // Where the base rules this bump out, an ordinary one replaces it or closes it.
        let ordinary = || Targets { names: vec![unit.name().to_owned()], ..Targets::default() };
        Ok(MergeStep::Stale(candidate.same_targets()?.unwrap_or_else(ordinary)))
    }

    fn hand_over(&self, subject: &Subject<'_>, pull: &Pull, reason: String) -> Result<MergeStep> {
        if !self.dry_run {
            tell(
                subject,
                pull,
                &format!("**This needs a person:** {}.", escape::markdown(&reason)),
            )?;
        }
        Ok(MergeStep::Left(reason))
    }
}

/// A request to merge can name the head, but not the base, so a push can still get in just before.
fn ensure_landed(candidate: &Candidate<'_>, landed: Id) -> Result<()> {
    let Candidate { subject, pull, base, .. } = *candidate;
    let repo = &subject.project.repo;
    let tip = subject.origin.required_branch(&pull.base_branch)?;
    let (judged, ..) = repo.commit_parts(landed)?;
    // A fetch may not show the merge yet.
    if tip == base {
        return Ok(());
    }
    for commit in repo.latest_tips(tip, 20)?.into_iter().take_while(|&commit| commit != base) {
        if repo.commit_parts(commit)?.0 == judged {
            return Ok(());
        }
    }
    let fault = "a push got in just before the merge, so the merged tree was not judged";
    let fix = "test the base now, and require branches to be up to date or use a merge queue";
    tell(subject, pull, &format!("**This needs a person:** {fault}; {fix}."))?;
    Err(Error::invalid(fault).hint(fix))
}

fn tell(subject: &Subject<'_>, pull: &Pull, text: &str) -> Result<()> {
    subject.forge.upsert_comment(pull.number, NOTICE, &|_| text.to_owned())
}

//! A rule's result. The outcome is derived from what was compared, so that none is an empty pass.

use serde::Serialize;

use crate::base::text::count;
use crate::base::{Error, Exit, Result};
use crate::pins::Pin;

/// How a rule ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RuleOutcome {
    Pass,
    Fail,
    CannotTell,
    NotApplicable,
}

impl RuleOutcome {
    pub fn name(self) -> &'static str {
        match self {
            RuleOutcome::Pass => "pass",
            RuleOutcome::Fail => "fail",
            RuleOutcome::CannotTell => "cannot-tell",
            RuleOutcome::NotApplicable => "not-applicable",
        }
    }

    pub fn exit(self) -> Exit {
        match self {
            RuleOutcome::Pass | RuleOutcome::NotApplicable => Exit::Fine,
            RuleOutcome::Fail => Exit::Finding,
            RuleOutcome::CannotTell => Exit::CannotTell,
        }
    }
}

/// The result of one rule.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub rule: &'static str,
    pub outcome: RuleOutcome,
    pub compared: usize,
    pub summary: String,
    pub details: Vec<String>,
    /// What to do about it.
    #[serde(rename = "mend")]
    pub fixes: Vec<String>,
    #[serde(skip)]
    pub not_verified: Vec<String>,
    /// Those of `details` that a reader should see even when the rule passes.
    #[serde(skip)]
    pub news: Vec<String>,
    /// Why it fails, or cannot tell.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

/// Collects what a rule compares and finds, and derives its outcome from that.
pub struct FindingBuilder {
    finding: Finding,
    noun: &'static str,
    exit: Exit,
}

impl FindingBuilder {
    /// `noun` is what the rule compares.
    pub fn new(rule: &'static str, noun: &'static str) -> FindingBuilder {
        let finding = Finding {
            rule,
            outcome: RuleOutcome::NotApplicable,
            compared: 0,
            summary: String::new(),
            details: Vec::new(),
            fixes: Vec::new(),
            not_verified: Vec::new(),
            news: Vec::new(),
            errors: Vec::new(),
        };
        FindingBuilder { finding, noun, exit: Exit::Fine }
    }

    pub fn compared(&mut self, things: usize) {
        self.finding.compared += things;
    }

    pub fn note(&mut self, detail: impl Into<String>) {
        self.finding.details.push(detail.into());
    }

    pub fn announce(&mut self, detail: String) {
        self.finding.news.push(detail.clone());
        self.note(detail);
    }

    /// Something that was let through unproven, said out loud.
    pub fn waive(&mut self, detail: String) {
        self.finding.not_verified.push(format!("{}: {detail}", self.finding.rule));
        self.note(detail);
    }

    /// For a pin with `access_optional`.
    pub fn excuse(&mut self, pin: &str) {
        self.waive(format!("{pin} is not checked here: no access"));
    }

    pub fn fail(&mut self, detail: impl Into<String>, fix: impl Into<String>) {
        self.error(Error::refused(detail).hint(fix));
    }

    pub fn error(&mut self, error: Error) {
        self.exit = self.exit.max(error.exit());
        if error.exit() == Exit::CannotTell {
            self.finding.not_verified.push(format!("{}: {error}", self.finding.rule));
        }
        self.note(error.to_string());
        self.finding.errors.push(error.clone());
        if let Some(hint) = error.hint.filter(|hint| !self.finding.fixes.contains(hint)) {
            self.finding.fixes.push(hint);
        }
    }

    /// One bad item doesn't stop the rest.
    pub fn attempt(&mut self, judge: impl FnOnce(&mut FindingBuilder) -> Result<()>) {
        if let Err(error) = judge(self) {
            self.error(error);
        }
    }

    pub fn attempt_for(
        &mut self,
        pin: &Pin,
        judge: impl FnOnce(&mut FindingBuilder) -> Result<()>,
    ) {
        match judge(self) {
            Ok(()) => {}
            Err(error) if pin.excuses(&error) => self.excuse(&pin.name),
            Err(error) => self.error(error.about(&pin.name)),
        }
    }

    /// `idle` says why there was nothing to compare, in case there wasn't.
    pub fn finish(self, idle: &str) -> Finding {
        let compared = format!("{} compared", count(self.finding.compared, self.noun));
        let (outcome, summary) = match self.exit {
            Exit::Finding => (RuleOutcome::Fail, compared),
            Exit::CannotTell => (RuleOutcome::CannotTell, compared),
            Exit::Fine if self.finding.compared > 0 => (RuleOutcome::Pass, compared),
            Exit::Fine if self.finding.details.is_empty() => {
                (RuleOutcome::NotApplicable, idle.to_owned())
            }
            Exit::Fine => (RuleOutcome::NotApplicable, compared),
        };
        Finding { outcome, summary, ..self.finding }
    }
}

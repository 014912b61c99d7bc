use std::str::FromStr;

use super::Context;
use crate::base::{Error, Exit, Result};
use crate::bump::{self, Goal, Mode, NewSource};

/// Move pins to other repositories: .gitmodules, the gitlinks and the registry in one commit
#[derive(clap::Args)]
#[command(after_help = "Example:\n  onebit-pins repoint llama \
                  --url https://github.com/ROCm/llama.cpp.git \
                  --branch hrx-integration --to hrx-integration\n\n\
                  With several pins, give each option once per pin, as PIN=VALUE.")]
pub struct Args {
    #[arg(value_name = "PIN", required = true)]
    pins: Vec<String>,
    /// The new repository. Among several pins, one without it stays in its own
    #[arg(long, value_name = "[PIN=]URL", required = true)]
    url: Vec<String>,
    /// The branch to follow there [default: the one that is followed now]
    #[arg(long, value_name = "[PIN=]BRANCH")]
    branch: Vec<String>,
    /// The commit, branch or tag to pin there
    #[arg(long, value_name = "[PIN=]REV", required = true)]
    to: Vec<String>,
    /// Print the plan and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Move even if commits are lost
    #[arg(long)]
    allow_rollback: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let sources = self.pins.iter().map(|pin| self.source(pin)).collect::<Result<_>>()?;
        let goal = Goal::Repoint { sources, allow_rollback: self.allow_rollback };
        let mode = if self.dry_run { Mode::DryRun } else { Mode::Commit };
        context.show(&bump::run(&context.project()?, &goal, mode)?)
    }

    fn source(&self, pin: &str) -> Result<NewSource> {
        let missing = |option: &str| {
            Error::invalid(format!("{pin} has no {option}"))
                .hint(format!("give it as {option} {pin}=VALUE"))
        };
        if self.pins.iter().filter(|it| *it == pin).count() > 1 {
            return Err(Error::invalid(format!("{pin} is named twice")));
        }
        let url = self.value("--url", &self.url, pin)?;
        let branch = self.value("--branch", &self.branch, pin)?;
        if url.is_none() && branch.is_some() {
            return Err(missing("--url"));
        }
        Ok(NewSource {
            pin: pin.to_owned(),
            url,
            branch,
            rev: self
                .value::<crate::git::RefName>("--to", &self.to, pin)?
                .ok_or_else(|| missing("--to"))?
                .to_string(),
        })
    }

    /// A value may itself contain `=`, so only the name of a listed pin counts as a prefix.
    fn value<T: FromStr<Err = String>>(
        &self,
        option: &str,
        values: &[String],
        pin: &str,
    ) -> Result<Option<T>> {
        let mut found = Vec::new();
        for value in values {
            match value.split_once('=').filter(|(name, _)| self.pins.iter().any(|it| it == name)) {
                Some((name, value)) => {
                    if name == pin {
                        found.push(value);
                    }
                }
                None if self.pins.len() == 1 => found.push(value),
                None => {
                    return Err(Error::invalid(format!(
                        "{option} doesn't say which pin it is for"
                    ))
                    .hint(format!("write it as {option} PIN=VALUE")));
                }
            }
        }
        match found[..] {
            [] => Ok(None),
            [value] => value.parse().map(Some).map_err(Error::refused),
            _ => Err(Error::invalid(format!("{option} is given twice for {pin}"))),
        }
    }
}

//! `watch`: what is new upstream of the pins that no schedule bumps, and the issue that says so.

use serde::Serialize;

use super::issue::{self, KeptIssue, Wanted};
use super::schedule::watched;
use crate::base::{Error, Exit, Result, parallel};
use crate::forge::Forge;
use crate::pins::Project;
use crate::pins::news::{News, Standing};
use crate::pins::status::{Row, Status};

const MARKER: &str = "<!-- onebit-pins:watch -->";
const TITLE: &str = "Watched pins need attention";

/// The result of `watch`.
#[derive(Serialize)]
pub struct Watch {
    pub pins: Vec<News>,
    /// With `--issue`, unless all is clear and none was open.
    pub issue: Option<KeptIssue>,
    /// Why the issue couldn't be kept.
    pub error: Option<Error>,
}

impl Watch {
    pub fn read(project: &Project) -> Result<Watch> {
        let index = project.repo.index()?;
        let pins = project.pins(&index)?;
        let cache = project.cache()?;
        let names: Vec<String> = watched(&pins).iter().map(|pin| pin.name.clone()).collect();
        // To `status`, no names would mean every pin.
        let rows = match names.is_empty() {
            true => Vec::new(),
            false => Status::read(project, &names, None)?.pins,
        };
        let fetch = |row: &Row| News::fetch(cache, &pins, &index, row);
        let mut news = cache.retry_if_damaged(|| Ok(parallel::map(&rows, fetch)))?;
        // A table that can't be read may be that of a watched pin, or of a whole list of them.
        let broken = pins.problems.iter().filter(|problem| !problem.is_leftover);
        news.extend(broken.map(|problem| News::unchecked(&problem.name, problem.error.clone())));
        Ok(Watch { pins: news, issue: None, error: None })
    }

    pub fn with_standing(&self, standing: Standing) -> Vec<&News> {
        self.pins.iter().filter(|news| news.standing == standing).collect()
    }

    pub fn is_clear(&self) -> bool {
        self.pins.iter().all(|news| news.standing == Standing::Clear)
    }

    /// The issue is open, and says `text`, unless every pin was checked and is clear.
    pub fn keep_issue(&mut self, forge: &dyn Forge, text: &str) {
        let write = |_: &str| text.to_owned();
        let wanted = match self.is_clear() {
            true => Wanted::Closed { text },
            false => Wanted::Open { title: TITLE, text: &write },
        };
        match issue::keep(forge, MARKER, wanted) {
            Ok(issue) => self.issue = issue,
            Err(error) => self.error = Some(error.about("cannot update the issue")),
        }
    }

    /// News that is in the issue is no failure of the job that put it there.
    pub fn exit(&self) -> Exit {
        let exit = |news: &News| match news.standing {
            Standing::Clear => Exit::Fine,
            Standing::Attention if self.issue.is_some() => Exit::Fine,
            Standing::Attention => Exit::Finding,
            Standing::NotChecked => Exit::CannotTell,
        };
        match self.error {
            Some(_) => Exit::CannotTell,
            None => Exit::worst(self.pins.iter().map(exit)),
        }
    }
}

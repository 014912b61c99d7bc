//! Picks among the cells: by the pins that moved, `--only` and `--shard`.

use std::str::FromStr;

use super::Cell;
use crate::base::{Error, Result};

/// The cells that `--only` and `--shard` choose.
#[derive(Clone, Default)]
pub struct Selection {
    pub only: Vec<String>,
    pub shard: Option<Shard>,
    /// Applies where `only` is empty.
    pub scope: Scope,
}

/// What a change needs tested.
#[derive(Clone, Default)]
pub enum Scope {
    #[default]
    Everything,
    /// The checks that are for one of these pins.
    Pins(Vec<String>),
}

impl Scope {
    /// Whether each of `cells` is needed. A pin that no check is for needs them all.
    pub fn needs(&self, cells: &[Cell<'_>]) -> Vec<bool> {
        let is_for =
            |cell: &Cell<'_>, pin| cell.check.pins.as_ref().is_none_or(|it| it.contains(pin));
        match self {
            Scope::Pins(pins) if pins.iter().all(|pin| cells.iter().any(|it| is_for(it, pin))) => {
                cells.iter().map(|cell| pins.iter().any(|pin| is_for(cell, pin))).collect()
            }
            _ => vec![true; cells.len()],
        }
    }
}

/// `I/N`, counted from 1.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Shard, String> {
        let shard = text.split_once('/').and_then(|(index, count)| {
            Some(Shard { index: index.parse().ok()?, count: count.parse().ok()? })
        });
        shard
            .filter(|it| (1..=it.count).contains(&it.index) && it.count <= 10_000)
            .ok_or("expected I/N with I from 1 to N, like 2/3".to_owned())
    }
}

impl Selection {
    pub fn apply<'a>(&self, cells: &[Cell<'a>]) -> Result<Vec<Cell<'a>>> {
        let mut is_wanted =
            if self.only.is_empty() { self.scope.needs(cells) } else { vec![false; cells.len()] };
        for written in &self.only {
            let glob = globset::Glob::new(written).ok().map(|glob| glob.compile_matcher());
            let matching: Vec<usize> = (0..cells.len())
                .filter(|&at| cells[at].answers_to(written, glob.as_ref()))
                .collect();
            if matching.is_empty() {
                let mut names: Vec<&str> = cells.iter().take(40).map(|cell| &*cell.name).collect();
                if cells.len() > names.len() {
                    names.push("and more in `gate plan`");
                }
                return Err(Error::unknown_name("cell", written, names));
            }
            matching.into_iter().for_each(|at| is_wanted[at] = true);
        }
        let chosen: Vec<Cell<'a>> = cells
            .iter()
            .zip(is_wanted)
            .filter(|(_, wanted)| *wanted)
            .map(|(cell, _)| cell.clone())
            .collect();
        let Some(Shard { index, count }) = self.shard else { return Ok(chosen) };
        // Adjacent cells share a build, which is the slow part, so a shard is a run of adjacent cells.
        let part = &chosen
            [((index - 1) * chosen.len()).div_ceil(count)..(index * chosen.len()).div_ceil(count)];
        match part.is_empty() {
            true => Err(Error::invalid(format!("shard {index}/{count} has no cell"))
                .hint(format!("use at most {} shards", chosen.len()))),
            false => Ok(part.to_vec()),
        }
    }
}

impl Cell<'_> {
    /// By its whole name, its name without the build, its build or its check.
    fn answers_to(&self, written: &str, glob: Option<&globset::GlobMatcher>) -> bool {
        let in_any_build = &self.name[self.build.len() + 1..];
        let names = [
            &*self.name,
            in_any_build,
            &self.build,
            self.check_name,
            &format!("{}/{}", self.build, self.check_name),
        ];
        names.iter().any(|name| *name == written || glob.is_some_and(|glob| glob.is_match(name)))
    }
}

//! The `repoint` command for a pair whose commit has moved to another repository.

use super::Planner;
use crate::base::text::shell_word;
use crate::base::{Result, Visibility};
use crate::config::Follow;
use crate::git::{RefName, Url};
use crate::pins::{Pair, Pin, TestedPair, Unit};

impl Planner<'_> {
    /// It moves the other members too, since one alone may not compile. `None` if `missing` has no
    /// other repository.
    pub(super) fn repoint_command(
        &self,
        pair: &Pair,
        tested: &TestedPair,
        missing: &Pin,
    ) -> Result<Option<String>> {
        let mut names = Vec::new();
        let mut options = Vec::new();
        for pin in self.pins.members(Unit::Pair(pair))? {
            let named = tested.pins[&pin.name];
            if pin.rules.fork.is_some() || pin.require_pinned(&self.cache, &self.snapshot)? == named
            {
                continue;
            }
            if pin.name == missing.name || !pin.remote(&self.cache).fetch_commit(named)? {
                let Some((url, branch)) = self.other_source(pair, tested, pin)? else {
                    return Ok(None);
                };
                options.push(("--url", &pin.name, url.to_string()));
                options.extend(branch.map(|name| ("--branch", &pin.name, name.to_string())));
            }
            options.push(("--to", &pin.name, named.to_string()));
            names.push(pin.name.clone());
        }

        let options = options.into_iter().map(|(option, pin, value)| match names.len() {
            1 => format!("{option} {}", shell_word(&value)),
            _ => format!("{option} {}={}", shell_word(pin), shell_word(&value)),
        });
        let words: Vec<String> = names.iter().map(|name| shell_word(name)).chain(options).collect();
        Ok(Some(format!("onebit-pins repoint {}", words.join(" "))))
    }

    /// Where the pair repository takes this pin from, and a branch there that has it.
    fn other_source(
        &self,
        pair: &Pair,
        tested: &TestedPair,
        pin: &Pin,
    ) -> Result<Option<(Url, Option<RefName>)>> {
        let source =
            pair.own_source(&self.cache, self.snapshot.repo(), tested.commit, &pin.name)?;
        let Some((url, declared)) = source.filter(|(url, _)| *url != pin.source.url) else {
            return Ok(None);
        };
        let remote = self.cache.remote(&url, Visibility::Public);
        let named = tested.pins[&pin.name];
        if !remote.fetch_commit(named).unwrap_or(false) {
            return Ok(None);
        }
        let preference = |name: &RefName| {
            (
                declared.as_deref() != Some(name),
                pin.source.follow != Some(Follow::Branch(name.clone())),
            )
        };
        Ok(Some((url, remote.fetch_branches_with(named)?.into_iter().min_by_key(preference))))
    }
}

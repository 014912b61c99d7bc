//! The words by which the project's own text could give a private pin away.

use std::collections::BTreeSet;

use crate::base::{Result, Visibility};
use crate::check::changes::Revisions;
use crate::config::FILE_NAME;
use crate::git::{GITMODULES, Id, LoggedCommit};
use crate::pins::{Pin, Project};

/// A shorter name, such as `npu`, is looked for only as a word, since other words have it inside.
const DISTINCTIVE_LENGTH: usize = 5;

/// The pins that were private at any time that the notes cover.
pub struct PrivateNames {
    pins: BTreeSet<String>,
    submodules: BTreeSet<String>,
    /// As [`words_of`] gives them.
    spellings: BTreeSet<Vec<String>>,
}

impl PrivateNames {
    /// Those that are private in `commit`, or today.
    pub fn at(project: &Project, commit: Id) -> Result<PrivateNames> {
        PrivateNames::find(project, &Revisions::read(project, None, commit)?, &[])
    }

    pub fn find(
        project: &Project,
        revisions: &Revisions,
        steps: &[LoggedCommit],
    ) -> Result<PrivateNames> {
        let cache = project.cache()?;
        let current = &revisions.new.pins.pins;
        let mut others: Vec<Pin> = revisions.today.pins.clone();
        others.extend(revisions.old.iter().flat_map(|it| it.pins.pins.clone()));
        let edits_pins = |step: &&LoggedCommit| {
            step.changes.iter().any(|change| [FILE_NAME, GITMODULES].contains(&&*change.path))
        };
        for step in steps.iter().filter(edits_pins) {
            // Ignore the error: a policy that couldn't be read declared no pin.
            let then = project.committed_pins(&project.repo.at(step.commit)?);
            let is_new = |pin: &Pin| !others.iter().any(|known| is_same(known, pin));
            let found: Vec<Pin> = then.into_iter().flat_map(|it| it.pins).filter(is_new).collect();
            others.extend(found);
        }
        let is_public = |pin: &&Pin| pin.visibility(cache) == Visibility::Public;
        let (mut public, mut private): (Vec<&Pin>, Vec<&Pin>) = current.iter().partition(is_public);
        for pin in &others {
            if current.iter().any(|it| it.source.url == pin.source.url && it.name == pin.name) {
                continue;
            }
            // It may not have been fetched, so its remote is asked who can read it.
            match pin.remote(cache).checkout_visibility() {
                Visibility::Public => public.push(pin),
                Visibility::Private => private.push(pin),
            }
        }
        let open: BTreeSet<_> = public.iter().flat_map(|pin| spellings_of(pin)).collect();
        // A name that a public pin has now is no secret, whatever it once stood for.
        let is_open_name =
            |pin: &&&Pin| current.iter().filter(is_public).any(|it| it.name == pin.name);
        let submodules =
            private.iter().filter(|pin| pin.location.is_gitlink() && !is_open_name(pin));
        let spellings = private.iter().flat_map(|pin| spellings_of(pin));
        let pins: BTreeSet<String> =
            private.iter().filter(|pin| !is_open_name(pin)).map(|pin| pin.name.clone()).collect();
        let names = pins.iter().map(|name| words_of(name));
        Ok(PrivateNames {
            submodules: submodules.map(|pin| pin.location.path().to_string()).collect(),
            spellings: spellings.filter(|it| !open.contains(it)).chain(names).collect(),
            pins,
        })
    }

    pub fn has_pin(&self, name: &str) -> bool {
        self.pins.contains(name)
    }

    pub fn has_submodule(&self, path: &str) -> bool {
        self.submodules.contains(path)
    }

    pub fn are_in(&self, text: &str) -> bool {
        let words = words_of(text);
        self.spellings.iter().any(|name| is_named(name, &words))
    }
}

fn is_same(one: &Pin, other: &Pin) -> bool {
    one.name == other.name
        && one.source.url == other.source.url
        && one.is_private() == other.is_private()
}

/// Its name, its repository's and its folder's, with and without what leads up to each.
fn spellings_of(pin: &Pin) -> Vec<Vec<String>> {
    let folder = pin.location.is_gitlink().then(|| &**pin.location.path());
    let whole = [&*pin.name, pin.source.url.slug()].into_iter().chain(folder);
    let with_last_part = whole.flat_map(|it| [it, it.rsplit('/').next().unwrap_or(it)]);
    with_last_part.map(words_of).collect()
}

/// In lower case, without the marks between them.
fn words_of(text: &str) -> Vec<String> {
    let words = text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

fn is_named(name: &[String], text: &[String]) -> bool {
    let joined = name.concat();
    if joined.len() < DISTINCTIVE_LENGTH {
        return !name.is_empty() && text.windows(name.len()).any(|words| words == name);
    }
    text.concat().contains(&joined)
}

#[cfg(test)]
mod tests {
    use super::{is_named, words_of};

    #[test]
    fn a_name_is_found_in_any_spelling_and_a_short_one_only_as_a_word() {
        let is_in = |name, text| is_named(&words_of(name), &words_of(text));
        assert!(is_in("secret-kernels", "Link libSecret_Kernels.so"));
        assert!(is_in("npu", "Wait for the NPU's driver"));
        assert!(!is_in("npu", "Read the input"));
        assert!(!is_in("--", "Anything"));
    }
}

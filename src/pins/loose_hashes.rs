//! The hashes that no keyword ties to a download. Each is found by its value, and one that belongs
//! to the pin and can't be found so stops the bump.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Pin;
use super::downloads::{Answers, Downloads, LIST_IT, Proof};
use super::mentions::Mentions;
use crate::base::digest::Algorithm;
use crate::base::{Error, Kind, Result};
use crate::files::{Digest, Document, Fetch, Setting, Spot, Traced, plain_name};

/// What follows a dependency's name in the variable for its hash.
const HASH_WORDS: [&str; 6] = ["sha256", "sha512", "sha384", "hash", "checksum", "digest"];

/// How the lines of two hashes differ, as in `x64` and `arm64`.
struct Variant {
    own: String,
    other: String,
    /// The name in which the first has its part, such as `SHA_x64`.
    variable: String,
}

impl Downloads<'_, '_> {
    /// The old file's hash shows where the new one belongs.
    pub(super) fn find_hashes_by_value(&self, fetch: &Fetch, answers: &mut Answers) -> Result<()> {
        let address = &fetch.addresses[0].text;
        let near = self.loose_hashes()?;
        let far = self.loose_hashes_in(self.far_documents()?.into_iter())?;
        let digests: Vec<Digest> = near.iter().chain(&far).cloned().filter_map(parsed).collect();
        let algorithms: Vec<Algorithm> = digests.iter().map(|it| it.algorithm).collect();
        if digests.is_empty() && near.is_empty() {
            return Ok(());
        }
        let new = match near.is_empty() {
            true => self.hashes_if_there(Some(address), &algorithms)?,
            false => self.digests(address, &algorithms)?,
        };
        let old = self.hashes_if_there(self.earlier_address(fetch), &algorithms)?;
        let mut is_found = false;
        for (index, (digest, real)) in digests.into_iter().zip(new).enumerate() {
            let Some(real) = real else { continue };
            if digest.hex == real || old.get(index) == Some(&Some(digest.hex.clone())) {
                is_found = true;
                answers.proofs.push(self.proof(fetch, &digest));
                answers.expect(digest, real)?;
            }
        }
        let has_declared = !self.pin.rules.downloads.is_empty();
        let script = &fetch.statement.document.text;
        let is_used = |spot: &&Spot| {
            let uses = |name| [format!("${name}"), format!("${{{name}")];
            variable_of(spot).is_some_and(|name| uses(name).iter().any(|it| script.contains(it)))
        };
        let mut suspects = near.iter().chain(far.iter().filter(is_used));
        let is_unexplained = fetch.is_checked && !is_found && !has_declared;
        let nearby = suspects.find(|spot| is_unexplained && !answers.is_listed(spot));
        let Some(nearby) = nearby else { return Ok(()) };
        let fault = format!(
            "this download of {} is checked, but no hash near it, such as that at {}, is the file's",
            self.pin.name,
            nearby.position()
        );
        Err(Error::refused(fault).hint(LIST_IT))
    }

    /// For the hashes that no download has accounted for, such as those of other platforms.
    pub(super) fn account_for_other_hashes(&self, answers: &mut Answers) -> Result<()> {
        let mut rest = self.loose_hashes()?;
        rest.retain(|spot| !answers.has_hash_at(spot));
        for spot in rest {
            if self.derive(&spot, answers)? || !self.is_tied(&spot, &answers.proofs)? {
                continue;
            }
            let name = &self.pin.name;
            if self.is_left_behind(&spot) {
                let fault = format!("this hash goes with {name}, but its file can't be told");
                return Err(Error::refused(fault).about(spot.position()).hint(LIST_IT));
            }
            answers.doubts.push(format!("{}: this hash's file can't be told", spot.position()));
        }
        Ok(())
    }

    /// Tries the address of each proven hash, changed as their two lines differ.
    fn derive(&self, spot: &Spot, answers: &mut Answers) -> Result<bool> {
        let Some(digest) = parsed(spot.clone()) else { return Ok(false) };
        let algorithms = [digest.algorithm];
        let mut real = None;
        for proof in &answers.proofs {
            let Some(variant) = self.variant(&proof.hash, spot) else { continue };
            let Some(address) = variant.of_address(&proof.address) else { continue };
            let earlier = proof.earlier_address.as_ref().and_then(|it| variant.of_address(it));
            let old = self.hashes_if_there(earlier.as_deref(), &algorithms)?;
            if old.contains(&Some(digest.hex.clone())) {
                real = Some(self.hash(&address, digest.algorithm)?);
                break;
            }
            let new = self.hashes_if_there(Some(&address), &algorithms)?.pop().flatten();
            // A hash that a person has just written is judged by the file that its line names.
            real = new.filter(|new| *new == digest.hex || !self.was_there(spot));
            if real.is_some() {
                break;
            }
        }
        let Some(real) = real else { return Ok(false) };
        answers.expect(digest, real).map(|()| true)
    }

    fn is_tied(&self, spot: &Spot, proofs: &[Proof]) -> Result<bool> {
        let line = spot.document.spot(spot.document.lines_around(&spot.range));
        let is_only_hash = Digest::lookalikes(&line).len() == 1;
        if is_only_hash && self.mentions.names.iter().any(|name| name.overlaps(&line)) {
            return Ok(true);
        }
        // With `downloads`, the policy has said which variables are the pin's.
        if !self.pin.rules.downloads.is_empty() {
            return Ok(false);
        }
        let is_in = |choice: &[Spot], hash: &Spot| choice.iter().any(|it| it.overlaps(hash));
        let choices = self.mentions.fetches.iter().flat_map(|it| &it.checks);
        let is_alternative = |proof: &Proof| {
            choices.clone().any(|choice| is_in(choice, spot) && is_in(choice, &proof.hash))
        };
        // A name that is never written out again is put together when the build runs.
        let is_computed = |variant: Variant| {
            let documents = self.mentions.documents.iter();
            let uses: usize = documents.map(|it| it.text.matches(&variant.variable).count()).sum();
            variant.variable != variant.own && uses == 1
        };
        let has_stranger = self.ties.survey().fetches()?.any(|it| {
            !it.addresses.is_empty() && it.statement.path() == spot.path() && !self.is_mention(it)
        });
        let is_alike = |proof: &Proof| {
            proof.hash.path() == spot.path()
                && variable_of(spot).is_some_and(|it| Some(it) == variable_of(&proof.hash))
        };
        Ok(self.is_named_after_pin(spot)
            || proofs.iter().any(|proof| {
                is_alternative(proof)
                    || !has_stranger && is_alike(proof)
                    || self.variant(&proof.hash, spot).is_some_and(is_computed)
            }))
    }

    /// As `LIB_SHA256` is beside `LIB_VERSION`.
    fn is_named_after_pin(&self, spot: &Spot) -> bool {
        let Some(written) = self.mentions.written.as_ref().filter(|it| it.is_in_script()) else {
            return false;
        };
        let (Some(own), Some(name)) =
            (Setting::at(&written.spot), variable_of(spot).map(plain_name))
        else {
            return false;
        };
        let rest = own.subject().and_then(|subject| name.strip_prefix(subject));
        spot.text().len() > 40
            && rest.is_some_and(|it| HASH_WORDS.iter().any(|w| it.starts_with(w)))
    }

    /// Whether the pin has moved, and this hash has not.
    fn is_left_behind(&self, spot: &Spot) -> bool {
        let value = |mentions: &Mentions| {
            let revisions = mentions.fetches.iter().map(|it| it.revision_text());
            String::from_iter(revisions.chain(mentions.written.iter().map(|it| &*it.value)))
        };
        self.was_there(spot) && self.earlier.is_some_and(|it| value(it) != value(self.mentions))
    }

    pub(super) fn was_there(&self, spot: &Spot) -> bool {
        self.earlier.is_none_or(|it| it.documents.iter().any(|it| it.text.contains(spot.text())))
    }

    /// `None` where the lines differ in a dependency's name or in a version.
    fn variant(&self, proven: &Spot, other: &Spot) -> Option<Variant> {
        let variant = Variant::between(&label_of(proven), &label_of(other))?;
        let is_platform = !plain_name(&variant.own).contains(&plain_name(self.pin.project()))
            && self.facts.spelled_in(&variant.own).is_empty();
        (is_platform && proven.path() == other.path()).then_some(variant)
    }

    /// What looks like a hash in the files of its downloads, and is no declaration's own.
    pub(super) fn loose_hashes(&self) -> Result<Vec<Spot>> {
        self.loose_hashes_in(self.mentions.documents.iter())
    }

    fn loose_hashes_in<'d>(
        &self,
        documents: impl Iterator<Item = &'d Arc<Document>>,
    ) -> Result<Vec<Spot>> {
        let documents = documents.filter(|it| !self.ties.is_generated(&it.path));
        let mut loose: Vec<Spot> = documents.flat_map(Digest::lookalikes_in).collect();
        if loose.is_empty() {
            return Ok(loose);
        }
        let declared = Downloads::declared_hashes(self.pin, self.ties)?;
        let words = self.ties.survey().fetches()?.flat_map(|it| it.hash.iter().chain(&it.revision));
        let owned = words.flat_map(Traced::spots).chain(declared.iter().map(|it| &it.spot));
        // One file may have a thousand hashes, each with its own download.
        let owned: BTreeMap<_, _> = owned.map(|it| ((it.path(), it.range.end), it)).collect();
        loose.retain(|spot| {
            let next = owned.range((spot.path(), spot.range.start + 1)..).next();
            next.is_none_or(|(_, it)| !it.overlaps(spot))
        });
        Ok(loose)
    }

    /// The other files with hashes that name the pin or one of its files, or that those name.
    fn far_documents(&self) -> Result<Vec<&Arc<Document>>> {
        let near = &self.mentions.documents;
        let fetches = self.ties.survey().fetches()?;
        // Another pin of this repository may have the same hash.
        let has_twin = |document: &Document| {
            fetches.clone().any(|it| {
                it.statement.path() == document.path
                    && it.repository.as_ref().is_some_and(|url| self.pin.is_from(url))
                    && !self.is_mention(it)
            })
        };
        let all = self.ties.survey().traces()?.flat_map(|it| &it.with_hashes);
        let mut far: Vec<&Arc<Document>> = all.collect();
        far.sort_by_key(|&it| &it.path);
        far.dedup_by_key(|it| it.path.clone());
        far.retain(|far| {
            let is_linked = near.iter().any(|script| self.pin.may_have_hash_in(far, script));
            is_linked && near.iter().all(|it| it.path != far.path) && !has_twin(far)
        });
        Ok(far)
    }

    fn is_mention(&self, fetch: &Arc<Fetch>) -> bool {
        self.mentions.fetches.iter().any(|it| Arc::ptr_eq(it, fetch))
    }

    pub(super) fn proof(&self, fetch: &Fetch, digest: &Digest) -> Proof {
        Proof {
            address: fetch.addresses[0].text.clone(),
            earlier_address: self.earlier_address(fetch).map(str::to_owned),
            hash: digest.spot.clone(),
        }
    }

    /// The address that stood in its place before.
    pub(super) fn earlier_address(&self, fetch: &Fetch) -> Option<&str> {
        let is_beside = |it: &&Arc<Fetch>| {
            !it.addresses.is_empty() && it.statement.path() == fetch.statement.path()
        };
        let mut beside = self.mentions.fetches.iter().filter(is_beside);
        let index = beside.position(|it| std::ptr::eq(&**it, fetch))?;
        let earlier = &self.earlier?.fetches.iter().filter(is_beside).nth(index)?.addresses[0];
        earlier.why_unknown().is_none().then_some(&earlier.text)
    }

    /// Empty if the server has no such file.
    fn hashes_if_there(
        &self,
        address: Option<&str>,
        kinds: &[Algorithm],
    ) -> Result<Vec<Option<String>>> {
        match address.map(|it| self.digests(it, kinds)) {
            Some(Err(error)) if matches!(error.kind, Kind::Gone | Kind::Refused) => Ok(Vec::new()),
            found => Ok(found.transpose()?.unwrap_or_default()),
        }
    }
}

impl Pin {
    /// Whether `file` names the pin, or whether either of `file` and `script` names the other.
    pub fn may_have_hash_in(&self, file: &Document, script: &Document) -> bool {
        let project = self.project().to_lowercase();
        let names = |one: &Document, other: &Document| {
            one.text.contains(other.path.rsplit('/').next().unwrap_or_default())
        };
        file.path == script.path
            || names(script, file)
            || names(file, script)
            || [&file.path, &file.text].iter().any(|it| it.to_lowercase().contains(&project))
    }
}

impl Variant {
    fn between(own: &str, other: &str) -> Option<Variant> {
        let is_gap = |c: char| !c.is_ascii_alphanumeric();
        let own_words: Vec<&str> = own.split_inclusive(is_gap).collect();
        let other_words: Vec<&str> = other.split_inclusive(is_gap).collect();
        let same_start = own_words.iter().zip(&other_words).take_while(|(a, b)| a == b).count();
        let own_rest = &own_words[same_start..];
        let other_rest = &other_words[same_start..];
        let ends = own_rest.iter().rev().zip(other_rest.iter().rev());
        let same_end = ends.take_while(|(a, b)| a == b).count();
        let middle = |words: &[&str]| {
            let text = words[..words.len() - same_end].concat();
            let text = text.trim_end_matches(is_gap);
            let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
            (is_word && text.contains(char::is_alphabetic)).then(|| text.to_owned())
        };
        let part = middle(own_rest)?;
        let start = own_words[..same_start].concat().len();
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let first = own[..start].trim_end_matches(is_in_name).len();
        let last = own.len() - own[start + part.len()..].trim_start_matches(is_in_name).len();
        Some(Variant { own: part, other: middle(other_rest)?, variable: own[first..last].into() })
    }

    /// Only the file's name changes, so that no other host or repository is asked.
    fn of_address(&self, address: &str) -> Option<String> {
        let (folder, name) = address.rsplit_once('/')?;
        let as_written = (self.own.clone(), self.other.clone());
        let in_lower_case = (self.own.to_lowercase(), self.other.to_lowercase());
        let with_dashes = (in_lower_case.0.replace('_', "-"), in_lower_case.1.replace('_', "-"));
        let mut spellings = [as_written, in_lower_case, with_dashes].into_iter();
        let (own, other) = spellings.find(|(own, _)| name.contains(own))?;
        Some(format!("{folder}/{}", name.replace(&own, &other)))
    }
}

fn parsed(spot: Spot) -> Option<Digest> {
    Digest::parse(&Traced::written(spot)).ok()
}

/// The line of a hash without the hash, and with single spaces.
fn label_of(hash: &Spot) -> String {
    let text = &hash.document.text;
    let line = hash.document.lines_around(&hash.range);
    let parts = [&text[line.start..hash.range.start], &text[hash.range.end..line.end]];
    Vec::from_iter(parts.into_iter().flat_map(str::split_whitespace).take(50)).join(" ") + " "
}

/// The name that a hash is assigned to.
fn variable_of(hash: &Spot) -> Option<&str> {
    let before = &hash.document.text[..hash.range.start];
    let before = before.trim_end_matches(['"', '\'', ' ', '\t']).strip_suffix('=')?;
    let named = before.trim_end_matches([':', '?', ' ', '\t']);
    let name = named.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_').next()?;
    Some(name).filter(|name| !name.is_empty())
}

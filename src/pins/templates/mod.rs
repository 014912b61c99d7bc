//! What a change does to a model's chat templates. A template is code that shapes every prompt.

mod gguf;
mod template;
mod windows;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use self::template::{Format, Template};
use super::listed::{Compared, ListedFile, RealFile};
use super::{Pin, Source};
use crate::base::text::clip;
use crate::base::{Error, Result, Text, Visibility, parallel, progress};
use crate::files::{Replacement, Spot};
use crate::git::{Cache, Id, Remote, Snapshot};

/// Where transformers, its processors and Ollama look for a template, in the top folder.
const USUAL_FILES: [&str; 3] = ["tokenizer_config.json", "processor_config.json", "template"];
const TEXT_ENDINGS: [&str; 4] = [".jinja", ".jinja2", ".j2", ".tmpl"];

/// The template of one file, on both sides of a change.
#[derive(Clone, Debug, Serialize)]
pub struct TemplateChange {
    pub file: Text,
    pub change: Fate,
    /// Its SHA-256 afterwards. `None` if there is no template, or if it couldn't be read.
    pub sha256: Option<String>,
    /// Why it is unchecked.
    pub why: Option<String>,
    /// The lines of a unified diff. Empty where a side's text is unknown or private.
    pub diff: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Unchanged,
    Changed,
    Added,
    Removed,
    Unchecked,
}

/// The templates that a change may touch, and the `template_sha256` values that are then untrue.
#[derive(Default)]
pub struct Templates {
    pub changes: Vec<TemplateChange>,
    /// Each writes the true digest, or `null` where there is no template.
    pub corrections: Vec<Replacement>,
    /// The digests of changed files whose templates couldn't be read, and those that were dropped.
    pub unconfirmed: Vec<Spot>,
}

/// A pin on one side of a change.
#[derive(Clone, Copy)]
pub struct Standing<'a> {
    pub source: &'a Source,
    pub commit: Id,
    pub snapshot: &'a Snapshot,
}

/// The files of one side.
struct Side {
    remote: Remote,
    commit: Id,
    /// An error for an old commit that is gone, as after a squash.
    blobs: Result<BTreeMap<String, Id>>,
    listed: BTreeMap<String, ListedFile>,
}

impl Pin {
    /// `old` is `None` for a pin that the change adds.
    pub fn fetch_templates(
        &self,
        cache: &Cache,
        old: Option<Standing<'_>>,
        new: Standing<'_>,
    ) -> Result<Templates> {
        let is_on_hub = cache.transport().hub.repository_of(&self.source.url).is_some();
        if self.location.is_gitlink() && !is_on_hub {
            return Ok(Templates::default());
        }
        let listed = self.fetch_known_files(cache, new.snapshot)?;
        let is_model = is_on_hub || !listed.is_empty();
        let after = Side::fetch(cache, new, listed);
        // A list that was broken at the base must not stand in the way of fixing it.
        let side = |it: Standing<'_>| {
            Side::fetch(cache, it, self.fetch_known_files(cache, it.snapshot).unwrap_or_default())
        };
        let before = old.map(side);
        let is_readable = |side: &Side| side.blobs.is_ok();
        let are_readable = is_readable(&after) && before.iter().all(is_readable);
        if !is_model && !are_readable {
            // Nothing says that this is a model, and other rules report its remote.
            return Ok(Templates::default());
        }
        after.blobs.as_ref().map_err(Error::clone)?;
        let names = suspects(before.as_ref(), &after, is_model);
        let visibility = after.remote.visibility();
        let visibility =
            before.iter().fold(visibility, |it, side| it.max(side.remote.visibility()));
        let compare = |name: &String| compare(name, before.as_ref(), &after, visibility);
        let compared = progress::withheld_if(visibility, || {
            for side in before.iter().chain([&after]) {
                // One request brings all their blobs. Each file meets an error again and reports it.
                let names = Vec::from_iter(names.iter().map(String::as_str));
                let _ = RealFile::fetch_all(&side.remote, side.commit, &names);
            }
            parallel::map(&names, compare)
        });
        let mut templates = Templates::default();
        for part in compared {
            templates.changes.extend(part.changes);
            templates.corrections.extend(part.corrections);
            templates.unconfirmed.extend(part.unconfirmed);
        }
        Ok(templates)
    }
}

impl Side {
    fn fetch(cache: &Cache, standing: Standing<'_>, listed: Vec<ListedFile>) -> Side {
        let remote = standing.source.remote(cache);
        let commit = standing.commit;
        let fetch_blobs = || {
            remote.fetch_content_of(commit)?;
            remote.fetch_trees(&[commit])?;
            Ok(remote.objects()?.files(commit, |_| true)?.into_iter().collect())
        };
        let named = |file: ListedFile| (file.name.trim_start_matches("./").to_owned(), file);
        Side {
            blobs: fetch_blobs(),
            listed: listed.into_iter().map(named).collect(),
            remote,
            commit,
        }
    }

    fn blob(&self, name: &str) -> Option<Id> {
        self.blobs.as_ref().ok()?.get(name).copied()
    }

    fn kept_spot(&self, name: &str) -> Option<&Spot> {
        self.listed.get(name)?.template.as_ref()
    }

    fn kept_digest(&self, name: &str) -> Option<String> {
        let digest = self.kept_spot(name)?.text().strip_prefix('"')?.trim_end_matches('"');
        (!digest.is_empty()).then(|| digest.to_ascii_lowercase())
    }

    /// Whether the list's digests are of another file than the commit has under this name.
    fn lists_other_bytes(&self, name: &str) -> Result<bool> {
        let Some(listed) = self.listed.get(name) else { return Ok(false) };
        let real = RealFile::fetch_all(&self.remote, self.commit, &[name])?.remove(0);
        let mut listed = ListedFile { sizes: Vec::new(), lfs: None, ..listed.clone() };
        listed.digests.retain(|digest| !digest.hex.is_empty());
        Ok(!Compared::of(&self.remote, self.commit, listed, real)?.is_true())
    }

    fn fetch_template(&self, name: &str) -> Result<Option<Template>> {
        self.blobs.as_ref().map_err(Error::clone)?;
        let Some(file) = RealFile::fetch_all(&self.remote, self.commit, &[name])?.remove(0) else {
            return Ok(None);
        };
        Template::fetch(&self.remote, self.commit, name, &file)
    }
}

/// The files that may have a template, and that differ between the sides or are described anew.
fn suspects(before: Option<&Side>, after: &Side, is_model: bool) -> Vec<String> {
    let Some(before) = before else {
        let kept = after.listed.keys().filter(|name| after.kept_digest(name).is_some());
        return kept.cloned().collect();
    };
    let has_list = !after.listed.is_empty();
    let may_have_one = |name: &str| {
        let is_listed = after.listed.contains_key(name);
        let lower = name.to_ascii_lowercase();
        let is_named_so = lower.contains("chat_template") || lower.contains("chat-template");
        let base_name = lower.rsplit('/').next().unwrap_or_default();
        let is_usual = is_named_so || USUAL_FILES.contains(&base_name);
        let is_text = TEXT_ENDINGS.iter().any(|ending| lower.ends_with(ending));
        match Format::of(name) {
            _ if before.kept_digest(name).or(after.kept_digest(name)).is_some() => true,
            // A repository has dozens of quantisations, and the list says which are used.
            Format::Gguf => is_listed || !has_list && (is_model || !name.contains('/')),
            _ if is_model => is_usual || is_text && (is_listed || !has_list),
            _ => is_usual && !name.contains('/') && base_name != "template",
        }
    };
    let claims = |side: &Side, name: &str| {
        side.listed.get(name).map(|file| (file.claims().join(" "), side.kept_digest(name)))
    };
    let differs = |name: &str| {
        // A bump to the commit that the pin is at makes its list true.
        let is_mended = before.commit == after.commit && after.kept_digest(name).is_some();
        let is_described_anew =
            after.listed.contains_key(name) && claims(before, name) != claims(after, name);
        before.blob(name) != after.blob(name) || is_described_anew || is_mended
    };
    let names = [before, after].into_iter().flat_map(|side| side.blobs.iter().flatten());
    let names: BTreeSet<&String> = names.map(|(name, _)| name).collect();
    names.into_iter().filter(|name| may_have_one(name) && differs(name)).cloned().collect()
}

fn compare(name: &str, before: Option<&Side>, after: &Side, visibility: Visibility) -> Templates {
    let new = after.fetch_template(name);
    let is_same_file = before.is_some_and(|side| side.blob(name) == after.blob(name));
    // A file that comes onto the list brings its template with it.
    let is_newly_used = before.is_some_and(|side| {
        !side.listed.is_empty()
            && !side.listed.contains_key(name)
            && after.listed.contains_key(name)
    });
    let mut old = match before {
        Some(_) if is_newly_used => Ok(None),
        Some(side) if !is_same_file => side.fetch_template(name),
        _ => new.clone(),
    };
    let audited = before.and_then(|side| side.kept_digest(name));
    let sha256 = new.as_ref().ok().and_then(|it| Some(it.as_ref()?.sha256.clone()));
    // The project has the bytes that its list describes, and nothing tells their template.
    if let Some(side) = before
        && audited.is_none()
        && sha256.is_some()
        && fate(&old, &new, None) == Fate::Unchanged
        && side.lists_other_bytes(name).unwrap_or(true)
    {
        old = Err(Error::invalid("the list had the digest of another file"));
    }
    let change = fate(&old, &new, audited.as_deref());

    let mut templates = Templates::default();
    let kept = after.kept_digest(name);
    match (after.kept_spot(name), &new) {
        (Some(spot), Ok(_)) if kept != sha256 => {
            templates.corrections.push(spot.replaced_by(serde_json::json!(sha256).to_string()));
        }
        (Some(spot), Err(_)) if kept.is_some() && !is_same_file => {
            templates.unconfirmed.push(spot.clone());
        }
        _ => {}
    }
    if audited.is_some() && kept.is_none() && sha256.is_some() {
        templates.unconfirmed.extend(after.kept_spot(name).cloned());
    }
    let diff = match (&old, &new) {
        (Ok(old), Ok(new)) if old != new => {
            Template::difference(old.as_ref(), new.as_ref()).unwrap_or_default()
        }
        // The text that a person has seen is unknown, so all of the new one is shown.
        (_, Ok(new)) if change != Fate::Unchanged => {
            Template::difference(None, new.as_ref()).unwrap_or_default()
        }
        _ => Vec::new(),
    };
    let why = match (&old, &new) {
        _ if change != Fate::Unchecked => None,
        (_, Err(error)) => Some(error.with_fix()),
        (Err(error), _) => Some(format!("at the old commit, {error}")),
        _ => None,
    };
    if change != Fate::Unchanged || sha256.is_some() {
        let is_public = visibility == Visibility::Public;
        templates.changes.push(TemplateChange {
            file: visibility.text(name),
            change,
            sha256: sha256.filter(|_| is_public),
            why: why.filter(|_| is_public),
            diff: if is_public { diff } else { Vec::new() },
        });
    }
    templates
}

/// `audited` is the digest that the base keeps, which stands for a template that a person has seen.
fn fate(
    old: &Result<Option<Template>>,
    new: &Result<Option<Template>>,
    audited: Option<&str>,
) -> Fate {
    match (old, new, audited) {
        (_, Err(_), _) | (Err(_), _, None) => Fate::Unchecked,
        (Ok(Some(_)), Ok(None), _) | (_, Ok(None), Some(_)) => Fate::Removed,
        (Ok(None), Ok(None), None) => Fate::Unchanged,
        (Ok(None), Ok(Some(_)), _) => Fate::Added,
        (_, Ok(Some(new)), Some(audited)) if new.sha256 != audited => Fate::Changed,
        (Ok(Some(old)), Ok(Some(new)), _) if old != new => Fate::Changed,
        // The digest covers only the main template, and there may be others.
        (Err(_), Ok(Some(new)), _) if !new.is_covered_by_digest() => Fate::Unchecked,
        (_, Ok(Some(_)), _) => Fate::Unchanged,
    }
}

impl TemplateChange {
    pub fn needs_person(&self) -> bool {
        self.change != Fate::Unchanged
    }

    pub fn describe(&self) -> String {
        let why = self.why.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
        self.headline() + &why
    }

    /// Without the cause of a failure, which may be this machine's own.
    pub fn headline(&self) -> String {
        let fate = match self.change {
            Fate::Unchanged => "is unchanged",
            Fate::Changed => "has changed, and needs a person",
            Fate::Added => "is added, and needs a person",
            Fate::Removed => "is removed, and needs a person",
            Fate::Unchecked => "can't be read, and is not verified",
        };
        format!("the chat template of {} {fate}", clip(&self.file.to_string(), 200))
    }
}

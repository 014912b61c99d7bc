//! The engine preset: each part is written only if the repository has what it is about.

mod file_pins;
mod gate;
mod headers;
mod pins;
mod workflows;

pub(super) use pins::fork_table;

use super::new_policy::NewPolicy;
use crate::base::Result;
use crate::git::Snapshot;
use crate::pins::Pins;

const VALIDATED_PIN: &str = "config/hrx-long-prompt-validated-pin.config";

/// Adds the engine's pins to `draft`, and returns the tables that go after all pins.
pub fn fit(draft: &mut NewPolicy, index: &Snapshot) -> Result<Vec<String>> {
    pins::add_submodules(draft, index)?;
    let add_ons = file_pins::add_private(draft, index)?;
    file_pins::add_public(draft, index)?;

    let has = |name: &str| draft.names.contains(name);
    let is_paired = has("llama") && has("hrx-system");
    let mut tables = Vec::new();
    if is_paired {
        let schedule = workflows::schedule(index, "hrx")?.map(|it| pins::line("schedule", &it));
        tables.push(pair_tables(&schedule.unwrap_or_default()));
    }
    if has("llama") {
        tables.push(crate::registry::DEFAULT_TABLE.to_owned());
    }
    // Without both pins there is no HRX build to gate.
    let mut gate = is_paired.then(|| gate::tables(index, has)).transpose()?;
    // Another private add-on would make every build private, though the gate builds none of it.
    if add_ons.iter().any(|name| name != "gpu-kernels") {
        const PUBLIC: &str = "[gate.builds.public]\n";
        gate = gate.map(|tables| tables.replace(PUBLIC, &format!("{PUBLIC}private = false\n")));
    }
    if has("hrx-system") && index.entry(VALIDATED_PIN)?.is_some() {
        let written_by = match gate.as_deref().is_some_and(|it| has_check(it, "long-prompt")) {
            true => "written_by = \"gate\"\nchecks = [\"long-prompt\"]\n",
            false => "",
        };
        tables.push([include_str!("validated-pin.toml"), written_by].concat());
    }
    if is_paired {
        draft.notes.push(
        "The paths of the HSA runtime and of HIP's device library depend on the gate's machine; \
         see [gate.env] in pins.toml."
            .to_owned()
    );
    }
    tables.extend(gate);
    tables.extend(headers::table(index)?);
    if is_paired {
        draft.names.insert("hrx".to_owned());
    }
    Ok(tables)
}

fn has_check(tables: &str, name: &str) -> bool {
    let has = |policy: toml::Table| policy.get("gate")?.get("checks")?.get(name).map(drop);
    tables.parse().ok().and_then(has).is_some()
}

/// `keys` are more lines for the pair's table.
pub(super) fn pair_tables(keys: &str) -> String {
    include_str!("pair.toml").replace("@KEYS@\n", keys)
}

/// The `runs-on` of the gate's jobs, for a policy with no `runs_on`.
pub(super) fn runners(pins: &Pins) -> &'static str {
    if pins.config.pairs.contains_key("hrx") { "[self-hosted, strixhalo]" } else { "self-hosted" }
}

/// The text of a file with the line endings of Unix, or nothing if there is no such file.
fn text_of(index: &Snapshot, path: &str) -> Result<String> {
    let text = index.read(path)?.unwrap_or_default();
    Ok(crate::base::text::without_bom(&text).replace("\r\n", "\n"))
}

/// The first group of the first match of `pattern`.
fn first_match<'a>(pattern: &str, text: &'a str) -> Option<&'a str> {
    Some(crate::base::text::own_regex(pattern).captures(text)?.get(1)?.as_str())
}

/// The value of a `key=value` line.
fn setting<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    first_match(&format!(r"(?m)^{key}=(.*)$"), text).map(str::trim)
}

/// A list of strings in TOML.
fn list(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let words = words.into_iter().map(|word| crate::config::edit::quoted(word.as_ref()));
    format!("[{}]", words.collect::<Vec<_>>().join(", "))
}

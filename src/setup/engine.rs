//! The engine preset: each part is written only if the repository has what it is about.

use super::draft::Draft;
use crate::base::Result;
use crate::config::edit::quoted;
use crate::git::{GITMODULES, Repo, Snapshot};
use crate::pins::Pins;

const OWNER: &str = "1bit-MONSTER/";
const GPU_KERNELS: &str = "config/gpu-kernels.config";
const VALIDATED_PIN: &str = "config/hrx-long-prompt-validated-pin.config";
/// Set per check, since for the whole gate it would hide a `1bit serve` that forgot to set it.
const HSA_ENVIRONMENT: &str =
    r#"{ HSA_USE_SVM = "0", HSA_USERPTR_FOR_PAGED_MEM = "0", HRX_ALLOW_NO_SVM = "1" }"#;

/// Name, path, upstream, more keys of the pin, and more keys of its fork.
const SUBMODULES: [(&str, &str, &str, &str, &str); 3] = [
    (
        "llama",
        "third_party/llama.cpp",
        "AMD-Ecosystem/llama.cpp",
        "",
        "keep_ours = [\"ggml/src/ggml-hrx/\"]\n",
    ),
    (
        "hrx-system",
        "third_party/hrx-system",
        "ROCm/hrx-system",
        "hold_file = \"config/hrx-system-hold.config\"\n",
        "",
    ),
    (
        "rocmfpx",
        "third_party/llama.cpp-rocmfpx",
        "charlie12345/ROCmFPX",
        "",
        "follow = { branch = \"main\" }\n",
    ),
];

/// Adds the engine's pins to `draft`, and returns the tables that go after all pins.
pub fn fit(draft: &mut Draft, index: &Snapshot) -> Result<Vec<String>> {
    for (name, path, _, keys, _) in SUBMODULES {
        let Some(at) = draft.unlisted.iter().position(|pin| &**pin.location.path() == path) else {
            draft.notes.push(format!(
                "There is no submodule at {path}, so {name} is left out, with all that needs it."
            ));
            continue;
        };
        let pin = draft.unlisted.remove(at);
        let mut table = format!("[pins.{name}]\npath = \"{path}\"\n{keys}");
        if name == "rocmfpx" && pin.source.follow.is_none() {
            table += "follow = { branch = \"main\" }\n";
        }
        if pin.source.url.slug().to_lowercase().starts_with(&OWNER.to_lowercase()) {
            table += &fork_table(name).1;
        }
        draft.tables.push(table);
        draft.names.insert(name.to_owned());
    }
    if index.entry(GPU_KERNELS)?.is_some() {
        draft.tables.push(include_str!("engine/gpu-kernels.toml").to_owned());
        draft.names.insert("gpu-kernels".to_owned());
    }

    let has = |name: &str| draft.names.contains(name);
    let is_paired = has("llama") && has("hrx-system");
    let is_validated = has("hrx-system") && index.entry(VALIDATED_PIN)?.is_some();
    // Without both pins there is no HRX build, so no gate to write that file.
    let written_by =
        if is_paired { "written_by = \"gate\"\nchecks = [\"long-prompt\"]\n" } else { "" };
    let parts = [
        (is_paired, include_str!("engine/pair.toml")),
        (has("llama"), include_str!("engine/registry.toml")),
        (is_validated, &[include_str!("engine/validated-pin.toml"), written_by].concat()),
        (is_paired, &gate_tables(has)),
        (is_paired && has("rocmfpx"), include_str!("engine/gate-lean.toml")),
    ];
    let mut tables: Vec<String> =
        parts.into_iter().filter(|(fits, _)| *fits).map(|(_, text)| text.to_owned()).collect();
    tables.extend(headers_table(&index.read(GITMODULES)?.unwrap_or_default()));
    draft.names.extend(is_paired.then(|| "hrx".to_owned()));
    Ok(tables)
}

fn gate_tables(has: impl Fn(&str) -> bool) -> String {
    let gated = ["llama", "hrx-system", "rocmfpx", "gpu-kernels"].into_iter().filter(|it| has(it));
    include_str!("engine/gate.toml")
        .replace("@PINS@", &gated.map(quoted).collect::<Vec<_>>().join(", "))
        .replace("@LEAN@", if has("rocmfpx") { ", \"-DONEBIT_LEAN=ON\"" } else { "" })
        .replace("@HSA@", HSA_ENVIRONMENT)
}

/// The engine's `.gitmodules` carries its licence header like any other file, so that is where
/// the holder and the year come from.
fn headers_table(gitmodules: &str) -> Option<String> {
    let comments =
        crate::base::text::without_bom(gitmodules).lines().map_while(|line| line.strip_prefix('#'));
    let lines: Vec<&str> = comments.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
    let end = lines.iter().position(|line| line.ends_with("limitations under the License."))?;
    let required = ["Copyright", "SPDX-License-Identifier", "Licensed under"]
        .map(|start| lines.iter().find(|line| line.starts_with(start)));
    let required: Vec<String> = required
        .into_iter()
        .flatten()
        .map(|line| quoted(line.split(" (the ").next().unwrap_or(line)))
        .collect();
    Some(format!(
        "[headers]\ntext = {}\nmust_hold = [{}]\n\
         exempt = [\"third_party/*\", \"LICENSE\", \"NOTICE\", \"*.json\", \"*.tsv\"]\n",
        quoted(&(lines[..=end].join("\n") + "\n")),
        required.join(", ")
    ))
}

/// The upstream URL of one of the engine's pins, and the table that makes the pin a fork of it.
pub(super) fn fork_table(name: &str) -> (String, String) {
    let (_, _, upstream, _, keys) =
        SUBMODULES.into_iter().find(|known| known.0 == name).unwrap_or_default();
    let url = format!("https://github.com/{upstream}.git");
    let table = format!("\n[pins.{name}.fork]\nupstream = \"{url}\"\n{keys}");
    (url, table)
}

/// The `runs-on` of the gate's jobs.
pub(super) fn runners(pins: &Pins) -> &'static str {
    if pins.config.pairs.contains_key("hrx") { "[self-hosted, strixhalo]" } else { "self-hosted" }
}

/// Lets `registry` stand in for the engine's generator before there is a pins.toml.
pub fn default_registry_policy(repo: &Repo) -> Result<&'static str> {
    const LLAMA: &str = "third_party/llama.cpp";
    const POLICY: &str = concat!(
        "[pins.llama]\npath = \"third_party/llama.cpp\"\n",
        include_str!("engine/registry.toml")
    );
    Ok(if repo.index_of(&[LLAMA])?.gitlink(LLAMA)?.is_some() { POLICY } else { "" })
}

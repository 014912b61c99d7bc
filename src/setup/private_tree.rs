//! `init` in the engine's private tree, whose `gpu.cmake` says which submodule is which.

use super::new_policy::NewPolicy;
use crate::base::Result;
use crate::config::edit::quoted;
use crate::git::{Snapshot, Url};

const CMAKE_FILE: &str = "addons/gpu/gpu.cmake";

/// Variable, and the pin's name in the public repository.
const SOURCES: [(&str, &str); 3] = [
    ("ONEBIT_GPU_LLAMA_SOURCE", "llama"),
    ("ONEBIT_GPU_HRX_SYSTEM_SOURCE", "hrx-system"),
    ("ONEBIT_GPU_ROCMFPX_SOURCE", "rocmfpx"),
];

/// The tables that go after all pins, or `None` if this is no such tree.
pub fn fit(draft: &mut NewPolicy, index: &Snapshot) -> Result<Option<Vec<String>>> {
    let Some(cmake) = index.read(CMAKE_FILE)? else { return Ok(None) };
    for (variable, name) in SOURCES {
        let named = folder_in(&cmake, variable).unwrap_or_default();
        // The value starts with some CMake variable, so only its end can be compared.
        let fits = |path: &str| {
            !named.is_empty()
                && (path == named
                    || path.ends_with(&format!("/{named}"))
                    || named.ends_with(&format!("/{path}")))
        };
        let Some(at) = draft.unlisted.iter().position(|pin| fits(pin.location.path())) else {
            draft.notes.push(format!(
                "{variable} in {CMAKE_FILE} names no submodule, so {name} is left out."
            ));
            continue;
        };
        let pin = draft.unlisted.remove(at);
        let mut table = format!(
            "[pins.{name}]\npath = {}\nrequires = [\"CMakeLists.txt\"]\n",
            quoted(pin.location.path())
        );
        let (upstream, fork_table) = super::engine::fork_table(name);
        if !upstream.parse::<Url>().is_ok_and(|url| url.is_same_repository(&pin.source.url)) {
            table += &fork_table;
        }
        draft.tables.push(table);
        draft.names.insert(name.to_owned());
    }
    let is_paired = draft.names.contains("llama") && draft.names.contains("hrx-system");
    if is_paired {
        draft.names.insert("hrx".to_owned());
    }
    Ok(Some(is_paired.then(|| super::engine::pair_tables("")).into_iter().collect()))
}

/// The part of `set(VARIABLE "${…}/../a/b")` after its last variable and its dots: `a/b`.
fn folder_in<'a>(cmake: &'a str, variable: &str) -> Option<&'a str> {
    let code = cmake.lines().map(|line| line.split('#').next().unwrap_or_default());
    let mut words = code
        .flat_map(|line| line.split(|c: char| c.is_whitespace() || "()\"".contains(c)))
        .filter(|word| !word.is_empty());
    words.find(|word| *word == variable)?;
    let value = words.next()?.rsplit('}').next()?;
    Some(value.rsplit("./").next()?.trim_matches('/'))
}

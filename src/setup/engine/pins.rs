//! The engine's submodules: what each follows, its fork, its holds and its schedule.

use super::{file_pins, workflows};
use crate::base::Result;
use crate::config::edit::quoted;
use crate::git::Snapshot;
use crate::setup::new_policy::NewPolicy;

const OWNER: &str = "1bit-monster/";
const MAIN: &str = "follow = { branch = \"main\" }\n";
const LATEST_RELEASE: &str = "follow = { release = \"latest\" }\n";
const MIRROR_FILES: [(&str, &str); 2] = [
    ("mirror_file", "config/llama-mirror-branch.config"),
    ("mirror_hold_file", "config/llama-mirror-hold.config"),
];

/// A submodule that the engine has, or once had.
#[derive(Clone, Copy)]
struct Known {
    /// Also the name of its bump workflow.
    name: &'static str,
    /// Under `third_party/`.
    folder: &'static str,
    /// Used unless it is a fork, or `.gitmodules` names a branch.
    follow: &'static str,
    /// Used if there is no workflow to read it from. A member of the pair has none.
    schedule: &'static str,
    keys: &'static str,
    /// What the engine's fork takes commits from, if it does.
    upstream: &'static str,
    fork_keys: &'static str,
}

const PLAIN: Known =
    Known { name: "", folder: "", follow: "", schedule: "", keys: "", upstream: "", fork_keys: "" };

const KNOWN: [Known; 11] = [
    Known {
        name: "llama",
        folder: "llama.cpp",
        upstream: "AMD-Ecosystem/llama.cpp",
        fork_keys: "keep_ours = [\"ggml/src/ggml-hrx/\"]\n",
        ..PLAIN
    },
    Known { name: "hrx-system", folder: "hrx-system", upstream: "ROCm/hrx-system", ..PLAIN },
    Known {
        name: "rocmfpx",
        folder: "llama.cpp-rocmfpx",
        follow: MAIN,
        schedule: "41 6 * * 1",
        upstream: "charlie12345/ROCmFPX",
        fork_keys: MAIN,
        ..PLAIN
    },
    Known {
        name: "ds4",
        folder: "ds4",
        follow: MAIN,
        schedule: "41 6 * * *",
        keys: "ignore_stale_hold = true\n",
        upstream: "antirez/ds4",
        fork_keys: MAIN,
    },
    Known { name: "lemonade", folder: "lemonade", follow: MAIN, schedule: "23 7 * * *", ..PLAIN },
    Known { name: "laya", folder: "laya", follow: MAIN, schedule: "53 7 * * *", ..PLAIN },
    Known {
        name: "tokenizers",
        folder: "tokenizers",
        follow: LATEST_RELEASE,
        schedule: "5 8 * * *",
        ..PLAIN
    },
    Known { name: "xdna", folder: "xdna-driver", follow: MAIN, schedule: "never", ..PLAIN },
    Known {
        name: "llama-vulkan",
        folder: "llama.cpp-vulkan",
        follow: LATEST_RELEASE,
        schedule: "29 6 * * *",
        ..PLAIN
    },
    Known { name: "zinc", folder: "zinc", follow: MAIN, schedule: "53 6 * * *", ..PLAIN },
    Known {
        name: "linux",
        folder: "linux",
        follow: "follow = { tag = \"v*\" }\n",
        schedule: "17 7 * * *",
        ..PLAIN
    },
];

const LOCK_FILE: &str = "hf_tokenizers/Cargo.lock";
const UPDATE_LOCK_FILE: &str = r#"[[pins.tokenizers.after]]
run = ["cargo", "update", "-p", "tokenizers", "--manifest-path", "hf_tokenizers/Cargo.toml"]
writes = ["hf_tokenizers/Cargo.lock"]
sources = ["tokenizers"]
"#;

pub fn line(key: &str, value: &str) -> String {
    format!("{key} = {}\n", quoted(value))
}

pub fn add_submodules(draft: &mut NewPolicy, index: &Snapshot) -> Result<()> {
    for known in KNOWN {
        let name = known.name;
        let path = format!("third_party/{}", known.folder);
        let is_paired = known.schedule.is_empty();
        let Some(at) = draft.unlisted.iter().position(|pin| **pin.location.path() == *path) else {
            if is_paired {
                draft.notes.push(
                format!(
                    "There is no submodule at {path}, so {name} is left out, with all that needs it."
                )
            );
            }
            continue;
        };
        let pin = draft.unlisted.remove(at);
        let is_owned = pin.source.url.slug().to_lowercase().starts_with(OWNER);
        let has_router = name == "laya" && file_pins::add_routers(draft, index)?;
        let own_name = if has_router { "laya-source" } else { name };
        let mut table = format!("[pins.{own_name}]\n{}", line("path", &path));
        if pin.source.follow.is_none() {
            table += known.follow;
        }
        let schedule = workflows::schedule(index, name)?;
        let schedule = line("schedule", schedule.as_deref().unwrap_or(known.schedule));
        if !is_paired && !has_router {
            table += &schedule;
        }
        table += &hold_file(index, &[name, known.folder]);
        table += known.keys;
        if is_owned && !known.upstream.is_empty() {
            table += fork_table(name).1.trim_start();
            table += "never_force = true\n";
            if name == "llama" {
                table += &llama_fork_keys(index)?;
            }
        }
        if name == "tokenizers" && index.entry(LOCK_FILE)?.is_some() {
            table += UPDATE_LOCK_FILE;
        }
        if has_router {
            table += &format!("\n[groups.laya]\npins = [\"laya-source\", \"router\"]\n{schedule}");
        }
        draft.tables.push(table);
        draft.names.extend([name, own_name].map(String::from));
    }
    if workflows::has_bumps(index) {
        draft.file_keys = "schedule = \"never\"\n";
    }
    for pin in &draft.unlisted {
        let path = pin.location.path();
        let name = path.rsplit('/').next().unwrap_or(path);
        // Where every bump has a workflow, a pin with none is moved by hand.
        let never = workflows::has_bumps(index).then(|| "never".to_owned());
        let schedule = workflows::schedule(index, name)?.or(never).map(|it| line("schedule", &it));
        let keys = schedule.unwrap_or_default() + &hold_file(index, &[name]);
        draft.more_keys.insert(path.to_string(), keys);
    }
    Ok(())
}

/// The `hold_file` line for a pin that goes by these names. The file may be added at any time.
fn hold_file(index: &Snapshot, names: &[&str]) -> String {
    let files: Vec<String> =
        names.iter().map(|name| format!("config/{name}-hold.config")).collect();
    let existing = files.iter().find(|file| index.entry(file).is_ok_and(|it| it.is_some()));
    existing.or(files.first()).map(|file| line("hold_file", file)).unwrap_or_default()
}

fn llama_fork_keys(index: &Snapshot) -> Result<String> {
    let mut keys = line("mirror", "1bit/hrx-vulkan");
    keys.extend(MIRROR_FILES.map(|(key, file)| line(key, file)));
    if index.entry("scripts/bump-hrx-sync.sh")?.is_some() || super::gate::is_later(index)? {
        keys += "skip_while_held = [\"ggml/src/ggml-hrx\", \"ggml/include/ggml-hrx.h\", \
                 \"tests/*hrx*\", \"tests/CMakeLists.txt\"]\n";
    }
    Ok(keys)
}

/// The upstream URL of one of the engine's pins, and the table that makes the pin a fork of it.
pub fn fork_table(name: &str) -> (String, String) {
    let known = KNOWN.into_iter().find(|known| known.name == name).unwrap_or(PLAIN);
    let url = format!("https://github.com/{}.git", known.upstream);
    let table = format!("\n[pins.{name}.fork]\n{}{}", line("upstream", &url), known.fork_keys);
    (url, table)
}

//! The pins that the engine keeps in its JSON and `key=value` files.

use serde_json::Value;

use super::{setting, text_of};
use crate::base::Result;
use crate::config::Tags;
use crate::config::edit::{key, quoted};
use crate::git::Snapshot;
use crate::setup::new_policy::NewPolicy;

const GITHUB: &str = "https://github.com/";
const HUGGING_FACE: &str = "https://huggingface.co/";
const MANUAL: &str = "manual = true\n";

/// The files that list pins, each with its table's name and the table.
const LISTS: [(&str, &str, &str); 2] = [
    ("models/pins.json", "models", include_str!("models.toml")),
    ("registry/support_pins.json", "support", include_str!("support.toml")),
];

pub fn add_public(draft: &mut NewPolicy, index: &Snapshot) -> Result<()> {
    add_kernel(draft, index)?;
    add_loom(draft, index)?;
    for (path, name, table) in LISTS {
        if json_of(index, path)?.is_object() {
            let name = draft.free_name(name, None);
            draft.tables.push(table.replace("@NAME@", &key(&name)));
        }
    }
    Ok(())
}

/// Says whether there is a model that must move with Laya's source.
pub fn add_routers(draft: &mut NewPolicy, index: &Snapshot) -> Result<bool> {
    const PATH: &str = "config/laya.json";
    let file = json_of(index, PATH)?;
    let mut add = |name: &str, object: &str, keys: &str| {
        let model = file.pointer(object)?;
        let pointer = format!("{object}/revision");
        model["revision"].as_str()?;
        let url = format!("{HUGGING_FACE}{}", model["repo"].as_str()?);
        draft.tables.push(table(name, &url, PATH, ("json", &pointer)) + keys);
        Some(draft.names.insert(name.to_owned()))
    };
    let router = add("router", "", "");
    add("router-gguf", "/gguf", MANUAL);
    Ok(router.is_some())
}

fn add_kernel(draft: &mut NewPolicy, index: &Snapshot) -> Result<()> {
    const PATH: &str = "config/kernel.config";
    let text = text_of(index, PATH)?;
    let (Some(url), Some(_)) = (setting(&text, "source"), setting(&text, "sha")) else {
        return Ok(());
    };
    let name = draft.free_name("kernel", None);
    let mut tables = table(&name, url, PATH, ("key", "sha"))
        + "follow = { tag = \"v*\" }\nmanual = true # its release and config change by hand\n";
    for (key, value) in [("tag", "tag"), ("tag_object", "tag-object")] {
        tables.extend(setting(&text, key).map(|_| companion(&name, PATH, key, value)));
    }
    draft.tables.push(tables);
    Ok(())
}

fn add_loom(draft: &mut NewPolicy, index: &Snapshot) -> Result<()> {
    const PATH: &str = "config/loom.config";
    let text = text_of(index, PATH)?;
    for (name, prefix) in [("loom", ""), ("loom-catalog", "model_catalog_")] {
        let [repo, sha, tag] = ["repo", "sha", "ref"].map(|key| format!("{prefix}{key}"));
        let (Some(repository), Some(_)) = (setting(&text, &repo), setting(&text, &sha)) else {
            continue;
        };
        let name = draft.free_name(name, None);
        let mut tables =
            table(&name, &format!("{GITHUB}{repository}.git"), PATH, ("key", &sha)) + MANUAL;
        let written = setting(&text, &tag).and_then(Tags::like);
        let has_tag = written.is_some();
        // The toolchain is always a release, even where the file names only its commit.
        let releases = || Tags::like("v1.0").filter(|_| prefix.is_empty());
        if let Some(tags) = written.or_else(releases) {
            // Each release is tagged on a branch of its own.
            tables += &(Tags { allow_diverged: true, ..tags }.to_toml() + "\n");
        }
        if has_tag {
            tables += &companion(&name, PATH, &tag, "tag");
        }
        let version = format!("{prefix}version");
        let is_release = |it: &str| it.chars().all(|it| it.is_ascii_digit() || it == '.');
        if setting(&text, &version).is_some_and(is_release) {
            tables += &companion(&name, PATH, &version, "version");
        }
        draft.tables.push(tables);
    }
    Ok(())
}

/// The private add-ons: each `config/NAME.config` that names a repository, a commit and a folder.
/// Returns their names.
pub fn add_private(draft: &mut NewPolicy, index: &Snapshot) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for (path, _) in index.entries() {
        let name = path.strip_prefix("config/").and_then(|it| it.strip_suffix(".config"));
        let Some(name) = name.filter(|it| !it.contains('/') && !draft.names.contains(*it)) else {
            continue;
        };
        let text = text_of(index, path)?;
        let has = |key| setting(&text, key).is_some();
        // The first files of kernels left the repository out.
        let is_add_on = name.ends_with("-kernels") || has("repo") && has("path");
        if !is_add_on || !has("sha") {
            continue;
        }
        let repository = setting(&text, "repo").map_or(format!("1bit-MONSTER/{name}"), Into::into);
        draft.tables.push(
            include_str!("private-pin.toml")
                .replace("@NAME@", &key(name))
                .replace("@PATH@", &quoted(path))
                .replace("@URL@", &quoted(&format!("git@github.com:{repository}.git"))),
        );
        draft.names.insert(name.to_owned());
        names.push(name.to_owned());
    }
    Ok(names)
}

/// A file that doesn't parse has no pins for us, and `init` lists it as not understood.
fn json_of(index: &Snapshot, path: &str) -> Result<Value> {
    Ok(serde_json::from_str(&text_of(index, path)?).unwrap_or_default())
}

fn table(name: &str, url: &str, path: &str, (kind, place): (&str, &str)) -> String {
    // A model that asks for a login to accept its licence is no secret, and no build reads it.
    let public = if url.starts_with(HUGGING_FACE) { "private = false\n" } else { "" };
    let [url, path, place] = [url, path, place].map(quoted);
    let name = key(name);
    format!("[pins.{name}]\nurl = {url}\nfile = {{ path = {path}, {kind} = {place} }}\n{public}")
}

fn companion(pin: &str, path: &str, key: &str, value: &str) -> String {
    format!(
        "[[companions]]\npath = \"{path}\"\npin = \"{pin}\"\nkey = \"{key}\"\n\
         value = \"{value}\"\nwritten_by = \"bump\"\n"
    )
}

//! The product as a whole: its layers, its stored formats, and the commands that describe it.

use std::path::Path;

use crate::support::Sandbox;

const LAYERS: [&str; 19] = [
    "base",
    "git",
    "config",
    "files",
    "forge",
    "pins",
    "registry",
    "exec",
    "gate",
    "impact",
    "check",
    "bump",
    "bisect",
    "public_view",
    "ci",
    "release",
    "setup",
    "report",
    "cli",
];

fn in_project(path: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[test]
fn imports_point_down_and_each_outside_world_has_one_layer() {
    let monopolies = [
        ("git2::", "git"),
        ("Command::new(\"git\")", "git"),
        ("octocrab::", "forge"),
        ("\"GITHUB_ACTIONS\"", "forge"),
        ("impl PublicView", "public_view"),
        ("println!", "report"),
        ("io::stdout", "report"),
    ];
    for (height, layer) in LAYERS.iter().enumerate() {
        let files =
            walkdir::WalkDir::new(in_project("src").join(layer)).into_iter().map(Result::unwrap);
        for file in files.filter(|file| file.path().extension().is_some_and(|it| it == "rs")) {
            let source = std::fs::read_to_string(file.path()).unwrap();
            let above = LAYERS[height + 1..].iter().map(|above| format!("crate::{above}"));
            let foreign = monopolies
                .iter()
                .filter(|(_, owner)| owner != layer)
                .map(|(words, _)| (*words).to_owned());
            let is_used = |words: &String| source.contains(words);
            assert_eq!(above.chain(foreign).find(is_used), None, "in {}", file.path().display());
        }
    }
}

#[test]
fn no_files_of_a_folder_import_each_other_in_a_circle() {
    let pattern = |text| regex::Regex::new(text).unwrap();
    let (import, word) = (pattern(r"\b(super|crate::\w+)::(\{[^;]*\}|\w+)"), pattern(r"\w+"));
    let export = pattern(r"use (?:self::)?(\w+)::([^;]+);");
    let read = |path: &std::path::Path| std::fs::read_to_string(path).unwrap_or_default();
    let mut imports = std::collections::BTreeMap::new();
    let files = walkdir::WalkDir::new(in_project("src")).into_iter().map(Result::unwrap);
    for file in files.filter(|it| it.file_name() != "mod.rs") {
        let (source, index) = (read(file.path()), read(&file.path().with_file_name("mod.rs")));
        let mut homes = std::collections::BTreeMap::new();
        for (_, [home, names]) in export.captures_iter(&index).map(|it| it.extract()) {
            homes.extend(word.find_iter(names).map(|name| (name.as_str(), home)));
        }
        let code = pattern("//.*").replace_all(source.split("#[cfg(test)]").next().unwrap(), "");
        let is_under = |folder: &str| file.path().starts_with(in_project("src").join(folder));
        let is_own = |from: &str| {
            // The files of `git/cache` each add methods to `Remote`, which they name through `crate`.
            let layer = from.strip_prefix("crate::");
            layer.is_none_or(|layer| is_under(layer) && !is_under("git/cache"))
        };
        let uses = import.captures_iter(&code).map(|it| it.extract().1);
        let names = uses.filter(|[from, _]| is_own(from)).flat_map(|[_, it]| word.find_iter(it));
        let siblings = names.map(|it| homes.get(it.as_str()).copied().unwrap_or(it.as_str()));
        let paths = siblings.map(|it| file.path().with_file_name(format!("{it}.rs")));
        imports
            .insert(file.path().to_owned(), Vec::from_iter(paths.filter(|it| it != file.path())));
    }
    // Whatever imports nothing that is left can be in no circle.
    while let Some(leaf) =
        imports.keys().find(|it| imports[*it].iter().all(|it| !imports.contains_key(it)))
    {
        imports.remove(&leaf.clone());
    }
    assert!(imports.is_empty(), "{:#?}", imports.keys());
}

#[test]
fn formats_of_version_1_open_whole() {
    let repo = Sandbox::new().repo("app");
    for name in ["pins.toml", "receipt.json"] {
        repo.write(name, std::fs::read(in_project("tests/formats/1").join(name)).unwrap());
    }
    repo.commit("Start");
    repo.run("gate plan").exits(0).says("private/e2e/small.gguf/hrx/-fa off");
    let stored: serde_json::Value = serde_json::from_str(&repo.read("receipt.json")).unwrap();
    let opened = repo.run("gate report receipt.json --format receipt").exits(1).json();
    for (key, value) in stored["cells"][0].as_object().unwrap() {
        assert_eq!(&opened["cells"][0][key], value, "{key}");
    }
    assert_eq!((&opened["key"], &opened["pins"]), (&stored["key"], &stored["pins"]));
}

#[test]
fn the_tool_describes_itself_outside_any_repository() {
    let sandbox = Sandbox::new();
    let run = |line| sandbox.run(&sandbox.path(""), line).exits(0);
    run("completions bash").says("--allow-rollback").says("_registry");
    assert_eq!(run("schema").json()["additionalProperties"], false);
    run("man pages");
    let page = std::fs::read_to_string(sandbox.path("pages/onebit-pins-gate-bisect.1")).unwrap();
    assert!(page.contains("flaky"), "{page}");
    assert!(sandbox.path("pages/registry.1").exists());
}

//! Which reader a file gets, by its name.

/// Folders whose files are data for tests, or other people's packages.
const SKIPPED_FOLDERS: [&str; 5] =
    ["node_modules", "fixtures", "testdata", "test-data", "__snapshots__"];

/// A package manager keeps these, and the lock files that go with them.
const MANIFESTS: [&str; 10] = [
    ".pre-commit-config.yaml",
    "package.json",
    "package-lock.json",
    "composer.json",
    "cargo.toml",
    "pyproject.toml",
    "pnpm-lock.yaml",
    "flake.nix",
    "pipfile",
    "pins.toml",
];

const PROSE: [&str; 9] = [
    "readme",
    "license",
    "licence",
    "notice",
    "copying",
    "authors",
    "third_party_notices",
    "thirdpartynotices",
    "requirements",
];

const CHANGELOGS: [&str; 7] =
    ["changelog", "changes", "history", "news", "release_notes", "release-notes", "releasenotes"];

const TEXT_EXTENSIONS: &str = "bazel bb bzl cfg conf config csv gn gni gradle hcl ini kts \
    lock nix pin properties py rb rev spec toml tsv txt version wrap yaml yml zon";

/// The languages in which a build says what it fetches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Cmake,
    Make,
    Shell,
    Batch,
    PowerShell,
    Docker,
    /// A CI workflow, whose steps are shell.
    Workflow,
    Json,
    /// Any other file of a build, in which addresses are found as they stand.
    Text,
}

impl Format {
    /// `None` for a file that feeds no build, such as a page of a manual or a program's source.
    pub fn of(path: &str) -> Option<Format> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let name = name.to_ascii_lowercase();
        let name = name.trim_end_matches(".in");
        let extension = name.rsplit_once('.').map(|(_, extension)| extension);
        let is_workflow = folder.starts_with(".git") || name == ".gitlab-ci.yml";
        let format = match extension {
            _ if name == "cmakelists.txt" => Format::Cmake,
            Some("cmake") => Format::Cmake,
            Some("md" | "rst" | "dockerignore") => return None,
            Some("mk" | "make") => Format::Make,
            Some("sh" | "bash" | "zsh" | "env") => Format::Shell,
            Some("bat" | "cmd") => Format::Batch,
            Some("ps1" | "psm1") => Format::PowerShell,
            Some("dockerfile") => Format::Docker,
            Some("json") => Format::Json,
            Some("yml" | "yaml") if is_workflow => Format::Workflow,
            _ if name.starts_with("makefile") || name == "gnumakefile" => Format::Make,
            _ if name.starts_with("dockerfile") || name.starts_with("containerfile") => {
                Format::Docker
            }
            Some("lock") => return None,
            _ if name == "build.rs" || name.ends_with("-version") => Format::Text,
            Some(extension) if TEXT_EXTENSIONS.split(' ').any(|it| it == extension) => Format::Text,
            Some(_) => return None,
            None => Format::Text,
        };
        let is_prose = format == Format::Text
            && (PROSE.iter().any(|start| name.starts_with(start)) || is_changelog(path));
        let is_skipped = format != Format::Cmake
            && folder.split('/').any(|part| SKIPPED_FOLDERS.contains(&part));
        (!is_prose && !is_skipped && !MANIFESTS.contains(&name)).then_some(format)
    }
}

/// Whether old versions belong in it.
pub fn is_changelog(path: &str) -> bool {
    path.to_ascii_lowercase().split('/').any(|part| {
        let stem = part.trim_start_matches('.').split('.').next().unwrap_or(part);
        CHANGELOGS.contains(&stem) || stem.starts_with("changelog")
    })
}

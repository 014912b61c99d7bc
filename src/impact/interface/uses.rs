//! What our own files ask of any CMake project and any program.

use std::collections::{BTreeMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::calls::{self, Call, Word, is_name, truth};
use super::script;
use crate::base::Result;
use crate::base::text::own_regex;
use crate::files::{Document, Format};
use crate::impact::probe::Subject;

/// Files that feed a build, though they fetch nothing that we could pin.
const MANIFESTS: [&str; 7] = [
    "pins.toml",
    "pyproject.toml",
    "Cargo.toml",
    "package.json",
    "flake.nix",
    "pom.xml",
    "meson.build",
];

pub(super) struct Setting {
    pub at: String,
    pub is_off: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Need {
    Linked,
    Built,
    /// A script runs a program of that name from some `bin` folder.
    Run,
}

pub(super) struct TargetUse {
    pub at: String,
    pub need: Need,
}

#[derive(Default)]
pub(super) struct Uses {
    pub options: BTreeMap<String, Vec<Setting>>,
    pub targets: BTreeMap<String, Vec<TargetUse>>,
    /// The variables that our own CMake files read.
    pub read: HashSet<String>,
    /// The targets that we make ourselves, or use only if they exist.
    pub own_targets: HashSet<String>,
    /// The last parts of the folders that we add with `add_subdirectory`, or run CMake on.
    pub subdirectories: HashSet<String>,
}

pub(in crate::impact) fn is_build_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_data = name.ends_with(".json") && !name.contains("Presets");
    MANIFESTS.contains(&name) || Format::of(path).is_some() && !is_data
}

fn is_javascript(path: &str) -> bool {
    [".js", ".mjs", ".cjs", ".ts"].iter().any(|it| path.ends_with(it))
        && !path.contains("node_modules/")
}

/// The commands of a build file that isn't CMake's.
pub(super) fn commands(document: &Document) -> Vec<Vec<Word>> {
    match document.path.rsplit('/').next() {
        Some("pins.toml") => script::tables(&document.text),
        _ => script::commands(&document.text),
    }
}

impl Uses {
    pub fn of(subject: &Subject<'_>) -> Result<Uses> {
        let is_wanted = |path: &str| {
            (is_build_file(path) || is_javascript(path))
                && subject.is_user(path)
                && !subject.is_anothers(path)
        };
        let mut uses = Uses::default();
        for document in subject.ours.documents(is_wanted)? {
            uses.read_file(&document);
        }
        uses.targets.retain(|name, _| !uses.own_targets.contains(name));
        Ok(uses)
    }

    fn read_file(&mut self, document: &Document) {
        let is_cmake = Format::of(&document.path) == Some(Format::Cmake);
        if let Some((calls, _)) = is_cmake.then(|| calls::read(&document.text)).flatten() {
            calls.iter().for_each(|call| self.read_call(document, call));
            return;
        }
        let has_cmake = ["cmake", "CMAKE", "CMake"].iter().any(|it| document.text.contains(it));
        if is_javascript(&document.path) && !has_cmake {
            return;
        }
        self.read_settings(document);
        if has_cmake {
            self.read_source_folders(document);
        }
        if ["--target", "--build", "bin/"].iter().any(|it| document.text.contains(it)) {
            commands(document).iter().for_each(|words| self.read_command(document, words));
        }
    }

    /// Those that a script or the cmake crate configures.
    fn read_source_folders(&mut self, document: &Document) {
        static CRATE: LazyLock<Regex> =
            LazyLock::new(|| own_regex(r#"(?:Config::new|cmake::build)\([^"\n;]*"([^"]+)""#));
        for found in CRATE.captures_iter(&document.text) {
            self.add_folder(&found[1]);
        }
        let mut entered = String::new();
        for command in commands(document) {
            let words = Vec::from_iter(command.iter().map(|it| it.text.as_str()));
            if let [.., "cd" | "pushd" | "WORKDIR" | "working-directory:", folder] = words[..] {
                // A build folder is often made inside the source's.
                if !folder.starts_with("build") {
                    folder.trim_end_matches("/build").clone_into(&mut entered);
                }
            } else if let Some(at) = words.iter().position(|it| *it == "cmake") {
                let arguments = &words[at + 1..];
                if arguments.iter().any(|it| it.starts_with("-B") || it.starts_with('.')) {
                    self.add_folder(&entered);
                }
                let folders =
                    arguments.iter().filter(|it| it.contains('/') && !it.starts_with("-D"));
                folders.for_each(|folder| self.add_folder(folder));
            }
        }
    }

    fn add_folder(&mut self, path: &str) {
        self.subdirectories
            .extend(path.trim_end_matches('/').rsplit('/').next().map(str::to_owned));
    }

    fn set(&mut self, name: &str, value: &str, at: String) {
        let setting = Setting { at, is_off: truth(value) == Some(false) };
        self.options.entry(name.to_owned()).or_default().push(setting);
    }

    fn need(&mut self, name: &str, need: Need, at: String) {
        self.targets.entry(name.to_owned()).or_default().push(TargetUse { at, need });
    }

    fn read_call(&mut self, document: &Document, call: &Call) {
        let at = |word: &Word| document.position(word.offset);
        self.read.extend(call.reads().map(str::to_owned));
        match (&*call.name, &call.written[..]) {
            ("set", [name, value, ..]) | ("option", [name, _, value]) if is_name(&name.text) => {
                self.set(&name.text, &value.text, at(name));
            }
            ("target_link_libraries" | "add_dependencies" | "link_libraries", _) => {
                for word in &call.filled {
                    // As in `$<BUILD_INTERFACE:name>`.
                    let inner = word.text.strip_suffix('>').and_then(|it| it.split_once(':'));
                    let name = inner.map_or(&*word.text, |(_, name)| name.trim_end_matches('>'));
                    self.need(name, Need::Linked, at(word));
                }
            }
            ("set_target_properties" | "install", _) => {
                let words = call.filled.iter().skip(usize::from(call.name == "install"));
                let is_about_targets = call.name != "install" || call.has("TARGETS");
                let is_keyword = |word: &Word| word.text.chars().all(|c| c.is_ascii_uppercase());
                for word in words.take_while(|it| is_about_targets && !is_keyword(it)) {
                    self.need(&word.text, Need::Linked, at(word));
                }
            }
            ("add_subdirectory", _) => call.subjects.iter().for_each(|it| self.add_folder(it)),
            ("externalproject_add" | "fetchcontent_declare", _) => {
                for pair in call.filled.windows(2).filter(|pair| pair[0].text == "SOURCE_DIR") {
                    self.add_folder(&pair[1].text);
                }
            }
            ("if" | "elseif", _) => {
                let asked = call.filled.windows(2).filter(|pair| pair[0].text == "TARGET");
                self.own_targets.extend(asked.map(|pair| pair[1].text.clone()));
            }
            _ if call.makes_target() || call.has("IMPORTED") => {
                self.own_targets.extend(call.subjects.iter().cloned());
            }
            _ => {}
        }
        if call.name.starts_with("cpm") {
            for word in call.written.iter().skip_while(|it| it.text != "OPTIONS") {
                if let Some((name, value)) = word.text.split_once(' ') {
                    self.set(name, value, at(word));
                }
            }
        }
        // The compiler's `-D` looks the same as CMake's.
        let is_for_compiler = call.name.ends_with("definitions")
            || call.name.ends_with("compile_options")
            || call.subjects.iter().any(|it| it.starts_with("CMAKE_") && it.contains("_FLAGS"));
        for word in call.written.iter().filter(|_| !is_for_compiler) {
            for (name, value, _) in settings_in(&word.text) {
                self.set(name, value, at(word));
            }
        }
        if call.has("--build") {
            self.read_command(document, &call.filled);
        }
    }

    fn read_settings(&mut self, document: &Document) {
        static KEY: LazyLock<Regex> =
            LazyLock::new(|| own_regex(r#"(?-u)\b([A-Z]\w*_\w+)"?\s*[:=]\s*"?(\w*)"#));
        static TARGET: LazyLock<Regex> = LazyLock::new(|| {
            own_regex(r#"(?-u)(?:build_target\(\s*"|rustc-link-lib=(?:\w+=)?)([\w.+-]+)""#)
        });
        let text = &document.text;
        let is_live = |offset: usize| {
            let line = &text[text[..offset].rfind('\n').map_or(0, |at| at + 1)..offset];
            script::lines(&format!("{line}x")).any(|(_, code)| code.len() > line.len())
        };
        let mut settings = settings_in(text);
        // These have tables whose keys are options.
        if document.path.ends_with("Presets.json") || text.contains("cmake.define") {
            let keys = KEY.captures_iter(text).filter_map(|it| it.get(1).zip(it.get(2)));
            settings
                .extend(keys.map(|(name, value)| (name.as_str(), value.as_str(), name.start())));
        }
        for (name, value, offset) in settings.into_iter().filter(|it| is_live(it.2)) {
            self.set(name, value, document.position(offset));
        }
        let targets = TARGET.captures_iter(text).filter_map(|it| it.get(1));
        for name in targets.filter(|it| is_live(it.start())) {
            self.need(name.as_str(), Need::Built, document.position(name.start()));
        }
    }

    fn read_command(&mut self, document: &Document, words: &[Word]) {
        let mut is_build = false;
        let mut is_listing = false;
        for word in words {
            let text = word.text.as_str();
            let mut need = |name: &str, need| self.need(name, need, document.position(word.offset));
            if let Some(name) = text.strip_prefix("--target=").filter(|_| is_build) {
                need(name, Need::Built);
            } else if text.starts_with(['-', '>', ']']) {
                is_build |= text == "--build";
                is_listing = is_build && matches!(text, "--target" | "-t");
            } else if is_listing {
                need(text, Need::Built);
            } else if let Some((_, name)) = text.rsplit_once("bin/") {
                need(name.trim_start_matches("Release/").trim_end_matches(".exe"), Need::Run);
            }
        }
    }
}

/// Each name, value and offset: of `-DNAME=…`, the cmake crate's `define`, and Conan's variables.
fn settings_in(text: &str) -> Vec<(&str, &str, usize)> {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        own_regex(concat!(
            r#"(?-u)-D ?(\w+)(?::[A-Z]+)?=["']?(\w*)"#,
            r#"|\.define\(\s*"(\w+)"\s*,\s*"?(\w*)"#,
            r#"|(?:variables|definitions)\[["'](\w+)["']\]\s*=\s*["']?(\w*)"#,
        ))
    });
    let mut settings = Vec::new();
    for found in SETTING.captures_iter(text) {
        let mut groups = found.iter().skip(1).flatten();
        if let Some((name, value)) = groups.next().zip(groups.next()) {
            settings.push((name.as_str(), value.as_str(), name.start()));
        }
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn uses(path: &str, text: &str) -> Uses {
        assert!(is_build_file(path), "{path}");
        let mut uses = Uses::default();
        uses.read_file(&Document::new(path, text.to_owned()));
        uses
    }

    #[test]
    fn an_option_is_found_however_it_is_passed() {
        for (path, text) in [
            ("build.sh", "# -DNO_A=1\ncmake -D A_B:BOOL=OFF # -DNO_B=1"),
            ("setup.py", "args = ['-DA_B=OFF']"),
            ("build.rs", "c.define(\n\"A_B\",\n\"OFF\");\n// c.define(\"NO_A\", \"1\");"),
            ("conanfile.py", "tc.variables[\"A_B\"] = False"),
            ("CMakePresets.json", "{\"cacheVariables\": {\"A_B\": \"OFF\"}}"),
            ("pyproject.toml", "[tool.scikit-build.cmake.define]\nA_B = false"),
            ("pins.toml", "[gate.builds.a]\nsteps = [[\"cmake\", \"-DA_B=OFF\"]]"),
            ("CMakeLists.txt", "set(A_B OFF CACHE BOOL \"\")\nadd_definitions(-DNO_A=1)"),
            ("a.cmake", "CPMAddPackage(NAME x OPTIONS \"A_B OFF\")"),
            ("a.cmake", "ExternalProject_Add(x CMAKE_ARGS -DA_B=OFF)"),
        ] {
            let options = uses(path, text).options;
            assert_eq!(Vec::from_iter(options.keys()), ["A_B"], "{text}");
            assert!(options["A_B"][0].is_off, "{text}");
        }
    }

    #[test]
    fn only_cmakes_target_flag_names_targets() {
        let text =
            "T = a b\nall:\n\tcmake --build x --target $(T) -j 4\n\tdocker build --target c .";
        assert_eq!(Vec::from_iter(uses("Makefile", text).targets.keys()), ["a", "b"]);
    }
}

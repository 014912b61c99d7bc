//! Finds the paths that a build used, in its commands and in what its tools have noted down.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::build_inputs;
use crate::base::{Error, Result, disk};
use crate::exec::{Invocation, output};

/// GCC adds the headers that it reads to the file that this names, unless it has a `-M` option.
pub const GCC_VARIABLE: &str = "SUNPRO_DEPENDENCIES";
/// In a build's log folder.
const LISTING: &str = "headers";
/// The files in which CMake and Meson write a build's commands, and what configuring it read.
const COMMAND_FILES: [&str; 5] =
    ["build.ninja", "link.txt", "flags.make", "build.make", "Makefile.cmake"];
const HEADER_OPTIONS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];
const HEADER_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];
/// The most parts that a name after `#include` is taken to have.
const HEADER_DEPTH: usize = 5;

/// Where a step that runs a compiler by itself has it list its headers.
pub struct HeaderListing {
    path: PathBuf,
    /// Has a link to the listing, if the listing's own path won't do.
    _folder: Option<disk::TempDir>,
}

impl HeaderListing {
    pub fn in_logs(logs: &Path) -> Result<HeaderListing> {
        let path = logs.join(LISTING);
        // GCC would take what follows a space for the name of a target.
        let has_space = |path: &Path| path.to_string_lossy().contains(' ');
        if !has_space(&path) {
            return Ok(HeaderListing { path, _folder: None });
        }
        let parent = Some(std::env::temp_dir()).filter(|it| !has_space(it));
        let folder = disk::temp_dir_in(&parent.unwrap_or("/tmp".into()))?;
        let link = folder.path().join(LISTING);
        std::os::unix::fs::symlink(&path, &link).map_err(|it| Error::io("create", &link, it))?;
        Ok(HeaderListing { path: link, _folder: Some(folder) })
    }

    pub fn ask_for_in(&self, step: &mut Invocation) {
        let listing = self.path.display().to_string();
        step.env.insert(GCC_VARIABLE.to_owned(), listing.clone());
        step.env.insert("CC_PRINT_HEADERS".to_owned(), "1".to_owned());
        step.env.insert("CC_PRINT_HEADERS_FILE".to_owned(), listing);
    }
}

/// The folders in which compilers and linkers look, and the names that they looked for.
#[derive(Default, Serialize, Deserialize)]
pub struct SearchPaths {
    header_folders: BTreeSet<String>,
    headers: BTreeSet<String>,
    library_folders: BTreeSet<String>,
    /// As they follow `-l`.
    libraries: BTreeSet<String>,
}

impl SearchPaths {
    /// A folder that doesn't exist yet is kept, since it may come.
    pub fn add(&mut self, other: SearchPaths, is_outside: impl Fn(&Path) -> bool) {
        let is_kept = |folder: &String| {
            let folder = Path::new(folder);
            let nearest = folder.ancestors().find(|it| it.exists());
            folder.is_absolute() && nearest.is_some_and(&is_outside)
        };
        self.header_folders.extend(other.header_folders.into_iter().filter(is_kept));
        self.library_folders.extend(other.library_folders.into_iter().filter(is_kept));
        self.headers.extend(other.headers);
        self.libraries.extend(other.libraries);
    }

    /// The files that those folders now have under those names.
    pub fn findable(&self) -> Vec<String> {
        let mut found = Vec::new();
        let header_folders = self.header_folders.iter().map(String::as_str);
        for folder in
            header_folders.chain(["/usr/local/include"]).filter(|_| !self.headers.is_empty())
        {
            let entries = WalkDir::new(folder).follow_links(true).max_depth(HEADER_DEPTH);
            let is_wanted = |it: &walkdir::DirEntry| {
                it.file_name().to_str().is_some_and(|name| self.headers.contains(name))
            };
            found.extend(entries.into_iter().flatten().filter(is_wanted).map(|it| it.into_path()));
        }
        let of_machine = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
        let usual = ["/usr/local/lib", "/usr/lib", "/usr/lib64", &of_machine];
        for folder in self.library_folders.iter().map(String::as_str).chain(usual) {
            for name in &self.libraries {
                let file = |ending| Path::new(folder).join(format!("lib{name}.{ending}"));
                found.extend(["a", "so", "dylib"].map(file));
            }
        }
        found.iter().filter(|it| it.is_file()).map(|it| it.display().to_string()).collect()
    }
}

/// The absolute paths that one build used.
#[derive(Default)]
pub struct UsedPaths {
    /// A tool says that it read them.
    pub read: BTreeSet<String>,
    /// A command has them.
    pub named: BTreeSet<String>,
    pub searched: SearchPaths,
}

impl UsedPaths {
    /// It removes the listing of headers, which is long and no log.
    pub fn of(steps: &[Invocation], folder: &Path, logs: &Path) -> Result<UsedPaths> {
        let mut used = UsedPaths::default();
        steps.iter().for_each(|step| used.add_step(step));
        build_inputs::each_ninja_input(folder, &mut |path| used.add_header(path));
        let files = [folder, logs].into_iter().flat_map(WalkDir::new).flatten();
        for file in files.filter(|it| it.file_type().is_file()).map(walkdir::DirEntry::into_path) {
            let is_named = |name: &&str| file.file_name().is_some_and(|it| it == *name);
            let add: fn(&mut UsedPaths, &str) = if is_named(&"CMakeCache.txt") {
                UsedPaths::add_setting
            } else if COMMAND_FILES.iter().any(is_named) {
                UsedPaths::add_command
            } else if file.extension().is_some_and(|it| it == "d") || is_named(&LISTING) {
                UsedPaths::add_rule
            } else if file.starts_with(logs) {
                UsedPaths::add_place_of_error
            } else {
                continue;
            };
            // A file that can't be read wasn't written by a compiler.
            let _ = output::open(&file)
                .and_then(|text| output::each_line(text, |line| add(&mut used, line)));
        }
        disk::remove(&logs.join(LISTING)).map(|()| used)
    }

    fn add_read(&mut self, path: &str) {
        if path.starts_with('/') && !self.read.contains(path) {
            self.read.insert(path.to_owned());
        }
    }

    fn add_header(&mut self, path: &str) {
        self.add_read(path);
        let name = path.rsplit('/').next().unwrap_or(path);
        if !self.searched.headers.contains(name) && !name.contains([' ', ':', '\\']) {
            self.searched.headers.insert(name.to_owned());
        }
    }

    fn add_step(&mut self, step: &Invocation) {
        self.add_words(&step.argv);
        // An argument may be a line of shell, and a variable may have options.
        step.argv.iter().for_each(|argument| self.add_command(argument));
        for (name, value) in step.input_variables().into_iter().chain(step.env.clone()) {
            let folders = value.split(':').map(str::to_owned);
            if HEADER_VARIABLES.contains(&&*name) {
                self.searched.header_folders.extend(folders);
            } else if name == "LIBRARY_PATH" {
                self.searched.library_folders.extend(folders);
            } else {
                self.add_command(&value);
            }
        }
    }

    /// `cc -I/opt/sdk main.c "/opt/my sdk/libsdk.a"`, or the same as Ninja or make escapes it.
    fn add_command(&mut self, line: &str) {
        let joined = line.replace("\\ ", "\0").replace("$ ", "\0");
        let is_break = |c: char| c.is_whitespace() || "\"';,=<>|()".contains(c);
        let words = joined.split(is_break).filter(|word| !word.is_empty());
        self.add_words(&Vec::from_iter(words.map(|word| word.replace('\0', " "))));
        for quote in ['"', '\''] {
            let quoted = line.split(quote).skip(1).step_by(2);
            self.add_words(&Vec::from_iter(quoted.map(str::to_owned)));
        }
    }

    fn add_words(&mut self, words: &[String]) {
        for (at, word) in words.iter().enumerate() {
            let value_of = |option: &str| match word.strip_prefix(option)? {
                "" => words.get(at + 1).cloned(),
                joined => Some(joined.to_owned()),
            };
            if word.starts_with('/') {
                self.named.insert(word.clone());
            } else if word.starts_with('-') {
                self.searched.header_folders.extend(HEADER_OPTIONS.into_iter().find_map(value_of));
                self.searched.library_folders.extend(value_of("-L"));
                self.searched.libraries.extend(value_of("-l"));
            }
        }
    }

    /// `CMAKE_C_COMPILER:FILEPATH=/usr/bin/cc`
    fn add_setting(&mut self, line: &str) {
        if let Some((_, value)) = line.split_once('=') {
            self.add_read(value);
        }
    }

    /// `main.o: main.c /opt/my\ sdk/sdk.h \`, or Clang's one path on a line.
    fn add_rule(&mut self, line: &str) {
        for word in line.replace("\\ ", "\0").split_whitespace() {
            self.add_header(&word.replace('\0', " "));
        }
        self.add_header(line);
    }

    /// `/opt/sdk/sdk.h:3:1: error: …`. A compiler that fails may list no headers.
    fn add_place_of_error(&mut self, line: &str) {
        let is_error = [": error", ": fatal error", ": note"].iter().any(|it| line.contains(it));
        if let Some((path, _)) = line.split_once(':').filter(|_| is_error) {
            self.add_header(path);
        }
    }
}

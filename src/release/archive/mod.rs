//! The source archive: a commit with all its public source, in the same bytes on any machine.

mod gzip;
mod writer;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::Serialize;

use self::gzip::Gzip;
use self::writer::{Writer, failed};
use super::containers::MemberKind;
use super::sources::{Content, FETCHED_FOLDER, Omission, Policy, Sources, Tree, plain_name};
use crate::base::{Error, Result, disk, progress};
use crate::files::project_name;
use crate::git::{Export, Id, Placeholders, Pointer, path_text};
use crate::pins::Project;

const SCRIPT_NAME: &str = "offline.cmake";
const SCRIPT: &str = include_str!("offline.cmake");
/// The line of the script that the list of sources takes the place of.
const SCRIPT_SLOT: &str = "# SOURCES\n";

/// An archive that has been written.
#[derive(Serialize)]
pub struct Archive {
    pub file: PathBuf,
    pub sha256: String,
    pub commit: Id,
    /// The one folder at its top.
    pub folder: String,
    /// The submodules, and what CMake fetches.
    pub sources: Vec<Included>,
    /// Whether private pins were left out.
    pub lacks_private: bool,
    pub left_out: Vec<Omission>,
}

#[derive(Serialize)]
pub struct Included {
    /// Below the top folder.
    pub path: String,
    pub commit: Option<Id>,
    /// Of a download.
    pub sha256: Option<String>,
}

/// Writes `out` whole or not at all. The top folder is named after the project and `version`, or
/// else the commit.
pub fn write(project: &Project, commit: Id, version: Option<&str>, out: &Path) -> Result<Archive> {
    let target = out.canonicalize().or_else(|_| std::path::absolute(out));
    let target = target.map_err(|cause| Error::io("write", out, cause))?;
    if target.exists() && !target.is_file() {
        return Err(Error::invalid(format!("{} is not a file", out.display())).hint("check --out"));
    }
    let policy = Policy::at(project, commit)?;
    let aside = disk::temp_dir_in(target.parent().unwrap_or(&target))?;
    let unfinished = aside.path().join("archive");
    let archive = project.cache()?.retry_if_damaged(|| {
        let sources = Sources::fetch(project, &policy, commit)?;
        let version = version.map_or(commit.short(), String::from);
        let folder = plain_name(&format!("{}-{version}", name_of(&sources.trees[0])?));
        let time = project.repo.committed_at(commit)?.try_into().unwrap_or(0);
        let _task = progress::task("writing the archive");
        let gzip = File::create(&unfinished).and_then(Gzip::new).map_err(failed)?;
        let mut writer = Writer::new(gzip, &folder, time)?;
        add_all(&mut writer, &sources)?;
        let (gzip, outward) = writer.finish()?;
        let omitted_links = omissions_of(outward, &sources.trees[0])?;
        Ok(Archive {
            file: out.to_owned(),
            sha256: gzip.finish().map_err(failed)?,
            commit,
            folder,
            sources: sources.trees[1..].iter().map(Included::of).collect(),
            lacks_private: sources.lacks_private,
            left_out: sources.omissions.into_iter().chain(omitted_links).collect(),
        })
    })?;
    std::fs::rename(&unfinished, &target).map_err(|cause| Error::io("write", out, cause))?;
    Ok(archive)
}

impl Included {
    fn of(tree: &Tree) -> Included {
        let path = tree.folder.trim_end_matches('/').to_owned();
        match &tree.content {
            Content::Git(export) => Included { path, commit: Some(export.commit), sha256: None },
            Content::Download(it) => {
                Included { path, commit: None, sha256: Some(it.sha256.clone()) }
            }
        }
    }
}

/// From the project's own files, since each clone may have another folder and another remote.
fn name_of(own: &Tree) -> Result<String> {
    let text = |path| -> Result<String> {
        Ok(String::from_utf8_lossy(&own.read(path, 1 << 20)?.unwrap_or_default()).into_owned())
    };
    let mut name = project_name(&text("CMakeLists.txt")?).map(String::from);
    for (path, table) in [("Cargo.toml", "package"), ("pyproject.toml", "project")] {
        let manifest = text(path)?.parse::<toml::Table>().unwrap_or_default();
        name = name.or_else(|| Some(manifest.get(table)?.get("name")?.as_str()?.to_owned()));
    }
    Ok(name.unwrap_or("source".to_owned()))
}

fn add_all(writer: &mut Writer<impl Write>, sources: &Sources) -> Result<()> {
    let own = &sources.trees[0];
    let is_reserved = |path: &&str| {
        [SCRIPT_NAME, FETCHED_FOLDER].contains(&path.split('/').next().unwrap_or(path))
    };
    if let Some(path) = own.paths().into_iter().filter(is_reserved).find(|it| !own.is_ignored(it)) {
        return Err(Error::refused(format!("the archive needs the name {path} for itself"))
            .hint("rename that file, or mark it `export-ignore`"));
    }
    let script = script_for(sources);
    writer.file(SCRIPT_NAME, 0o644, script.len() as u64, &mut script.as_bytes())?;
    for tree in &sources.trees {
        add_tree(writer, tree).map_err(|error| error.about(&tree.name))?;
    }
    Ok(())
}

fn script_for(sources: &Sources) -> String {
    let mut lines = String::new();
    for (key, path) in &sources.redirects {
        let quoted = key.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$");
        lines += &format!("offline_provide(\"{quoted}\" \"{path}\")\n");
    }
    if sources.downloads_files {
        lines += "offline_redirect_downloads()\n";
    }
    SCRIPT.replacen(SCRIPT_SLOT, &lines, 1)
}

fn add_tree(writer: &mut Writer<impl Write>, tree: &Tree) -> Result<()> {
    let mut pointers = tree.export().map(|export| export.pointers.clone()).unwrap_or_default();
    pointers.retain(|path, _| !tree.is_ignored(path));
    let fetch = |export: &Export| export.fetch_large_files(pointers.values().cloned().collect());
    let large_files = tree.export().map(fetch).transpose()?.unwrap_or_default();
    if let Some(folder) = tree.folder.strip_suffix('/') {
        writer.folder(folder)?;
    }
    tree.each_member(Placeholders::Expanded, |member, content| {
        let inner = path_text(&member.path);
        let inner = inner.trim_end_matches('/');
        if tree.is_ignored(inner) {
            return Ok(());
        }
        let path = format!("{}{inner}", tree.folder);
        let mode = match member.kind {
            MemberKind::Executable => 0o755,
            MemberKind::Folder => return writer.folder(&path),
            MemberKind::Symlink(target) => return writer.link(&path, &path_text(&target)),
            _ => 0o644,
        };
        match pointers.get(inner).and_then(|pointer| large_files.get_key_value(pointer)) {
            Some((pointer, file)) => {
                let mut object = open_verified(file, pointer).map_err(|it| it.about(inner))?;
                writer.file(&path, mode, pointer.size, &mut object)
            }
            None => writer.file(&path, mode, member.size.unwrap_or(0), content),
        }
    })
}

fn open_verified(path: &Path, pointer: &Pointer) -> Result<File> {
    let unreadable = |cause| Error::io("read", path, cause);
    let sha256 = File::open(path).and_then(crate::base::digest::sha256_of).map_err(unreadable)?;
    if !hex::encode(sha256).eq_ignore_ascii_case(&pointer.sha256) {
        return Err(Error::refused(format!("its LFS object {} is damaged", path.display()))
            .hint("delete that file, and run `git lfs fetch`"));
    }
    File::open(path).map_err(unreadable)
}

/// A link of the project's own can be mended, so it is refused.
fn omissions_of(outward_links: Vec<String>, own: &Tree) -> Result<Vec<Omission>> {
    let why = "it is a link that leads out of the archive";
    let own_paths = own.paths();
    if let Some(path) = outward_links.iter().find(|path| own_paths.contains(&path.as_str())) {
        return Err(Error::refused(why).about(path).hint("mend it, or mark it `export-ignore`"));
    }
    let omission = |name| Omission { name, why: why.to_owned(), may_be_needed: false };
    Ok(outward_links.into_iter().map(omission).collect())
}

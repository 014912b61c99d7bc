//! The files of one commit, as `git archive` gives them to a user who has no settings.
//!
//! Git runs in an empty repository that borrows the objects, so that no ref, setting or
//! attributes file of one machine changes the bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::cache::handle::Handle;
use super::cache::partial_clone::init_bare;
use super::command::Git;
use super::lfs::{LFS_CONFIG, Transfer};
use super::output::{path_records, path_text, real_path};
use super::{Entry, Id, Mode, Pointer, Remote, Repo, Transport};
use crate::base::{Error, Result, disk};

/// One commit's files, all of them on disk.
pub struct Export {
    pub commit: Id,
    /// Everything but the folders.
    pub entries: BTreeMap<String, Entry>,
    /// The files and folders that have the attribute `export-ignore`.
    pub ignored: BTreeSet<String>,
    /// The files that stand for an LFS object.
    pub pointers: BTreeMap<String, Pointer>,
    folder: PathBuf,
    owner: Owner,
}

enum Owner {
    User(Repo, Box<Transport>),
    Remote(Remote),
}

/// What becomes of `$Format:…$` in a file with the attribute `export-subst`.
#[derive(Clone, Copy)]
pub enum Placeholders {
    Kept,
    Expanded,
}

impl Export {
    /// `folder` is an empty one that outlives the result.
    pub fn of_repo(
        repo: &Repo,
        transport: &Transport,
        commit: Id,
        folder: &Path,
    ) -> Result<Export> {
        repo.fetch_missing_blobs(&repo.at(commit)?)?;
        let owner = Owner::User(repo.clone(), Box::new(transport.clone()));
        let mut export = Export::borrowing(&repo.common_dir(), owner, commit, folder)?;
        export.read_attributes()?;
        Ok(export)
    }

    /// The remote must be known to have `commit`. Its blobs come in one request.
    pub fn of_remote(remote: &Remote, commit: Id, folder: &Path) -> Result<Export> {
        remote.fetch_trees(&[commit])?;
        let clone = &remote.partial_clone().folder;
        let mut export = Export::borrowing(clone, Owner::Remote(remote.clone()), commit, folder)?;
        let blobs = export.entries.values().filter(|entry| entry.mode != Mode::Gitlink);
        remote.require_objects(&Vec::from_iter(blobs.map(|entry| entry.id)))?;
        export.read_attributes()?;
        Ok(export)
    }

    fn borrowing(git_dir: &Path, owner: Owner, commit: Id, folder: &Path) -> Result<Export> {
        init_bare(folder)?;
        let objects = git_dir.join("objects").into_os_string().into_vec();
        disk::write(&folder.join("objects/info/alternates"), objects)?;
        let mut export = Export {
            commit,
            entries: BTreeMap::new(),
            ignored: BTreeSet::new(),
            pointers: BTreeMap::new(),
            folder: folder.to_owned(),
            owner,
        };
        let listing = export.git("ls-tree").args(["-r", "-z"]).arg(commit.to_string()).bytes();
        for record in path_records(&export.checked(listing)?) {
            let Some((head, path)) = record.split_once('\t') else { continue };
            let [mode, _kind, id] = Vec::from_iter(head.split(' '))[..] else { continue };
            export.entries.extend(Entry::parse(mode, id)?.map(|entry| (path.to_owned(), entry)));
        }
        Ok(export)
    }

    fn git(&self, verb: &str) -> Git {
        (Git::bare(&self.folder, verb).without_settings())
            .without_env("GIT_CONFIG_PARAMETERS")
            .without_env("GIT_ATTR_SOURCE")
            .env("GIT_ATTR_NOSYSTEM", "1")
            .env("TZ", "UTC")
            .config("core.attributesFile", "/dev/null")
            // Git would choose the length by how many objects this clone has.
            .config("core.abbrev", "7")
    }

    /// Git fails to read a clone of ours only if that is damaged.
    fn checked<T>(&self, result: Result<T>) -> Result<T> {
        if let (Err(_), Owner::Remote(remote)) = (&result, &self.owner) {
            remote.partial_clone().mark_damaged();
        }
        result
    }

    fn read_attributes(&mut self) -> Result<()> {
        if !self.entries.keys().any(|path| path.ends_with(".gitattributes")) {
            return Ok(());
        }
        // A pattern that ends in a slash matches only a path that does.
        let mut paths = BTreeSet::new();
        for (path, entry) in &self.entries {
            paths.extend(path.match_indices('/').map(|(at, _)| path[..=at].to_owned()));
            paths.insert(path.clone() + if entry.mode == Mode::Gitlink { "/" } else { "" });
        }
        let mut request = Vec::new();
        for path in paths {
            request.extend(real_path(&path).into_vec());
            request.push(0);
        }
        self.git("read-tree").arg(self.commit.to_string()).run()?;
        let git = self.git("check-attr").args(["--cached", "-z", "--stdin"]);
        let listing = git.args(["export-ignore", "filter"]).input(request).bytes()?;
        // A value may be empty.
        let fields = Vec::from_iter(listing.split(|&byte| byte == 0));
        for &[path, attribute, value] in fields.as_chunks().0 {
            let path = path_text(path).into_owned();
            match (attribute, value) {
                (b"export-ignore", b"set") => {
                    self.ignored.insert(path.trim_end_matches('/').to_owned());
                }
                (b"filter", b"lfs") => {
                    let bytes = self.read(&path, Pointer::SIZE_LIMIT)?.unwrap_or_default();
                    self.pointers.extend(Pointer::parse(&bytes).map(|pointer| (path, pointer)));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// `None` unless there is a regular file of at most `limit` bytes.
    pub fn read(&self, path: &str, limit: usize) -> Result<Option<Vec<u8>>> {
        let Some(entry) = self.entries.get(path).filter(|it| it.mode.is_file()) else {
            return Ok(None);
        };
        let read = |repository: &git2::Repository| {
            let (size, _) = repository.odb()?.read_header(entry.id.0)?;
            let blob = (size <= limit).then(|| repository.find_blob(entry.id.0)).transpose()?;
            Ok(blob.map(|it| it.content().to_vec()))
        };
        let bytes = Handle::open(&self.folder, Vec::new()).and_then(|it| read(&it));
        self.checked(bytes.map_err(|cause| Error::io("read", Path::new(path), cause.message())))
    }

    /// Gives `read` a tar of every file, ignored or not.
    pub fn read_tar(
        &self,
        placeholders: Placeholders,
        read: impl FnOnce(&mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        let attributes = match placeholders {
            Placeholders::Kept => "* -export-ignore -export-subst\n",
            Placeholders::Expanded => "* -export-ignore\n",
        };
        disk::write(&self.folder.join("info/attributes"), attributes)?;
        let git = self.git("archive").arg("--format=tar").arg(self.commit.to_string());
        let mut running = git.start()?;
        let taken = running.read_stdout(read);
        let ended = running.output()?;
        // Git dies of a signal when the reader stops early.
        if ended.succeeded() || ended.code.is_none() && taken.is_err() {
            return taken;
        }
        self.checked(Err(Error::system(format!("`git archive` failed: {}", ended.complaint()))))
    }

    /// The file that has each of these objects. Its content is for the caller to verify.
    pub fn fetch_large_files(
        &self,
        mut wanted: BTreeSet<Pointer>,
    ) -> Result<BTreeMap<Pointer, PathBuf>> {
        let mut files = BTreeMap::new();
        if let Owner::User(repo, _) = &self.owner {
            let store = repo.large_file_store();
            for pointer in wanted.extract_if(.., |pointer| pointer.is_in(&store)) {
                files.insert(pointer.clone(), pointer.file_in(&store));
            }
        }
        if wanted.is_empty() {
            return Ok(files);
        }
        let transfer = Transfer::new(&self.folder)?;
        let config = self.read(LFS_CONFIG, usize::MAX)?.unwrap_or_default();
        match &self.owner {
            Owner::User(repo, transport) => {
                repo.download_large_files(&transfer, transport, config, &wanted)?
            }
            Owner::Remote(remote) => transfer.download(&remote.lfs_server(&config), &wanted)?,
        }
        for pointer in wanted {
            let file = self.folder.join(&pointer.sha256);
            transfer.save(&pointer, &file)?;
            files.insert(pointer, file);
        }
        Ok(files)
    }
}

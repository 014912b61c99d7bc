//! The blobs of the user's repository, and the files on disk that they stand for.

use crate::base::{Error, Result};
use crate::git::{Id, Repo};

impl Repo {
    pub fn blob(&self, id: Id) -> Result<Vec<u8>> {
        self.git("cat-file").arg("blob").arg(id.to_string()).bytes()
    }

    /// Visits many blobs, each with its index, a batch at a time so that memory stays bounded.
    pub fn each_blob(&self, ids: &[Id], mut visit: impl FnMut(usize, &[u8])) -> Result<()> {
        const BATCH: usize = 256;
        for (batch, ids) in ids.chunks(BATCH).enumerate() {
            let request: String = ids.iter().map(|id| format!("{id}\n")).collect();
            let output =
                self.git("cat-file").arg("--batch=%(objectsize)").input(request).bytes()?;
            let mut rest = &output[..];
            for (index, id) in ids.iter().enumerate() {
                let mut parts = rest.splitn(2, |&byte| byte == b'\n');
                let size = parts.next().and_then(|line| str::from_utf8(line).ok()?.parse().ok());
                let split = size.and_then(|size| parts.next()?.split_at_checked(size));
                let (content, tail) =
                    split.ok_or_else(|| Error::system(format!("git cannot read the blob {id}")))?;
                visit(batch * BATCH + index, content);
                rest = tail.get(1..).unwrap_or_default();
            }
        }
        Ok(())
    }

    /// As [`Repo::each_blob`], with no more than about `limit` bytes in memory. A larger blob is
    /// shown as empty.
    pub fn each_blob_within(
        &self,
        ids: &[Id],
        limit: usize,
        mut visit: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let request: String = ids.iter().map(|id| format!("{id}\n")).collect();
        let sizes =
            self.git("cat-file").arg("--batch-check=%(objectsize)").input(request).text()?;
        let mut batches = vec![Vec::new()];
        let mut room = limit;
        for (index, line) in sizes.lines().enumerate() {
            let size: usize = line
                .parse()
                .map_err(|_| Error::system(format!("git cannot read the blob {line}")))?;
            if size > limit {
                visit(index, &[]);
                continue;
            }
            if size > room {
                batches.push(Vec::new());
                room = limit;
            }
            room -= size;
            if let Some(batch) = batches.last_mut() {
                batch.push(index);
            }
        }
        for batch in batches {
            let ids: Vec<Id> = batch.iter().map(|&index| ids[index]).collect();
            self.each_blob(&ids, |at, bytes| visit(batch[at], bytes))?;
        }
        Ok(())
    }

    /// The text files that have any of these words, in `commit` or else in the index.
    pub fn files_with(&self, words: &[String], commit: Option<Id>) -> Result<Vec<String>> {
        let mut git = self.git("grep").args(["-lzIF", "--full-name", "--no-color"]);
        git = git.arg("--no-recurse-submodules").args(words.iter().flat_map(|word| ["-e", word]));
        // A partial clone would fetch every file, so only those on disk are searched.
        if !self.is_partial_clone()? {
            git = git.arg(commit.map_or("--cached".to_owned(), String::from));
        }
        let start = commit.map(|commit| format!("{commit}:")).unwrap_or_default();
        let listing = git.answer()?.unwrap_or_default();
        let paths = listing.split_terminator('\0');
        Ok(paths.map(|path| path.strip_prefix(&start).unwrap_or(path).to_owned()).collect())
    }

    pub(super) fn is_partial_clone(&self) -> Result<bool> {
        Ok(self.settings_under("remote.")?.iter().any(|(key, _)| key.ends_with(".promisor")))
    }

    /// Whether the file on disk is this blob, as it stands or as a checkout would write it.
    /// `None` stands for nothing at that path, not even a link or a folder.
    pub fn working_file_is(&self, path: &str, blob: Option<Id>) -> Result<bool> {
        let file = self.file(path)?;
        let (blob, found) = match (blob, file.symlink_metadata().ok()) {
            (Some(blob), Some(found)) => (blob, found),
            (blob, found) => return Ok(blob.is_none() && found.is_none()),
        };
        if !found.is_file() {
            return Ok(false);
        }
        if Id::from_git(&self.git("hash-object").args(["--", path]).text()?)? == blob {
            return Ok(true);
        }
        let bytes = std::fs::read(&file).map_err(|cause| Error::io("read", &file, cause))?;
        Ok(Id::of_blob(&bytes)? == blob)
    }

    /// A blob's bytes with the line ends and filters that a checkout would give them.
    pub fn checkout_bytes(&self, path: &str, blob: Id) -> Result<Vec<u8>> {
        let git = self.git("cat-file").arg("--filters").arg(format!("--path={path}"));
        git.arg(blob.to_string()).bytes()
    }
}

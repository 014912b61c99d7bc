//! The files of the user's repository that are kept in Git LFS.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::base::{Error, Result, Visibility};
use crate::git::lfs::{self, LFS_CONFIG, Pointer, Server, Transfer};
use crate::git::output::records;
use crate::git::{Content, Edit, Id, Repo, Transport, Url};

impl Repo {
    fn has_lfs_filter(&self) -> Result<bool> {
        Ok(!self.settings_under("filter.lfs.")?.is_empty())
    }

    /// Refuses an edit of a file in LFS, unless it is a pointer whose object is here to be pushed.
    pub(super) fn ensure_large_files_are_stored(&self, edits: &[Edit]) -> Result<()> {
        let is_written =
            |edit: &&Edit| matches!(&edit.content, Content::File(_, bytes) if !bytes.is_empty());
        let written: Vec<&Edit> = edits.iter().filter(is_written).collect();
        if written.is_empty() {
            return Ok(());
        }
        let paths: String = written.iter().map(|edit| format!("{}\0", edit.path)).collect();
        let git = self.git("check-attr").args(["-z", "--stdin", "filter"]);
        let listing = git.input(paths).bytes()?;
        let fields: Vec<_> = records(&listing).collect();
        let mut store = None;
        for (edit, [_, _, filter]) in written.into_iter().zip(fields.as_chunks().0) {
            if filter != "lfs" {
                continue;
            }
            let pointer = edit.content.bytes().and_then(Pointer::parse);
            let has_filter = self.has_lfs_filter()?;
            let Some(pointer) = pointer.filter(|_| has_filter) else {
                return Err(lfs::not_installed().about(&edit.path));
            };
            let store = match &store {
                Some(known) => known,
                None => store.insert(lfs::store_of(self.git("lfs"))?),
            };
            if !pointer.is_in(store) {
                let fault = format!("{} points to an LFS object that is not here", edit.path);
                return Err(Error::refused(fault)
                    .hint("have the `after` command write the file's content, not a pointer"));
            }
        }
        Ok(())
    }

    /// Sends the objects that `commit` adds pointers to, as LFS's hook would before a push.
    pub(super) fn upload_large_files(
        &self,
        commit: Id,
        url: &Url,
        transport: &Transport,
    ) -> Result<()> {
        if !self.has_lfs_filter()? {
            return Ok(());
        }
        let (_, parents, _) = self.commit_parts(commit)?;
        let Some(&parent) = parents.first() else { return Ok(()) };
        let before = self.at(parent)?;
        let after = self.at(commit)?;
        let mut pointers = BTreeSet::new();
        for (path, entry) in after.entries().filter(|(_, entry)| entry.mode.is_file()) {
            if before.entry(path)? != Some(entry) {
                pointers.extend(Pointer::parse(&self.blob(entry.id)?));
            }
        }
        if pointers.is_empty() {
            return Ok(());
        }
        let store = lfs::store_of(self.git("lfs"))?;
        // Any other only looks like a pointer: a file in LFS without its object was refused.
        pointers.retain(|pointer| pointer.is_in(&store));
        let transfer = Transfer::new(&self.git_dir().join("onebit-pins"))?;
        transfer.borrow_from(&store)?;
        let transport = Transport { settings: self.lfs_settings(transport)?, ..transport.clone() };
        let config = after.read(LFS_CONFIG)?.unwrap_or_default().into_bytes();
        let server = Server { url, config, transport: &transport, visibility: Visibility::Public };
        transfer.upload(&server, &pointers)
    }

    /// Where this clone keeps its LFS objects. They can be read without git-lfs.
    pub(in crate::git) fn large_file_store(&self) -> PathBuf {
        let chosen = self.setting("lfs.storage").ok().flatten();
        self.common_dir().join(chosen.unwrap_or("lfs")).join("objects")
    }

    /// From this repository's own server. `config` is the text of its `.lfsconfig`.
    pub(in crate::git) fn download_large_files(
        &self,
        transfer: &Transfer,
        transport: &Transport,
        config: Vec<u8>,
        pointers: &BTreeSet<Pointer>,
    ) -> Result<()> {
        let transport = Transport { settings: self.lfs_settings(transport)?, ..transport.clone() };
        let url = &self.origin()?;
        let server = Server { url, config, transport: &transport, visibility: Visibility::Public };
        transfer.download(&server, pointers)
    }

    /// What makes git-lfs reach this repository's server from another folder.
    fn lfs_settings(&self, transport: &Transport) -> Result<Vec<(String, String)>> {
        let mut settings = self.transport_settings()?;
        if transport.credentials.is_some() {
            // Unlike git, git-lfs would send the checkout's own token beside ours.
            settings.retain(|(key, _)| !key.ends_with(".extraheader"));
        }
        let remote = self.remote_name()?;
        for name in ["url", "pushurl"] {
            let address = self.setting(&format!("remote.{remote}.lfs{name}"))?;
            settings.extend(address.map(|it| (format!("lfs.{name}"), it.to_owned())));
        }
        let own = self.settings_under("lfs.")?.into_iter().filter(|it| it.0 != "lfs.storage");
        settings.extend(own.map(|(key, value)| (key.to_owned(), value.to_owned())));
        Ok(settings)
    }
}

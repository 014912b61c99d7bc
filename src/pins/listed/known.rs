//! A pin's listed files, for work on a machine that may have no network.

use super::ListedFile;
use super::beside::{Candidate, Standing};
use crate::base::{Kind, Result};
use crate::git::{Cache, Snapshot};
use crate::pins::Pin;

impl Pin {
    /// As [`Pin::fetch_listed_files`]. Without the remote, those whose names are written down will do.
    pub fn fetch_known_files(&self, cache: &Cache, snapshot: &Snapshot) -> Result<Vec<ListedFile>> {
        let error = match self.fetch_listed_files(cache, snapshot, None) {
            Err(error) if matches!(error.kind, Kind::Offline | Kind::Unreachable) => error,
            listed => return listed,
        };
        let (mut files, beside) = self.written_files(snapshot)?;
        for Candidate { mut names, standing, file, .. } in beside {
            match standing {
                _ if !names.is_empty() && !file.digests.is_empty()
                    || standing == Standing::Listed =>
                {
                    files.push(ListedFile { name: names.swap_remove(0), ..file });
                }
                Standing::Namesake => return Err(error),
                _ => {}
            }
        }
        Ok(files)
    }

    /// All that is written of its files, their templates' digests too. This asks no remote.
    pub fn template_claims(&self, snapshot: &Snapshot) -> Result<Vec<String>> {
        let (declared, beside) = self.written_files(snapshot)?;
        let files = declared.iter().chain(beside.iter().map(|it| &it.file));
        let digests = files.filter_map(|file| Some(file.template.as_ref()?.text().to_owned()));
        Ok(self.file_claims(snapshot)?.into_iter().chain(digests).collect())
    }

    fn written_files(&self, snapshot: &Snapshot) -> Result<(Vec<ListedFile>, Vec<Candidate>)> {
        let declared = self.declared_files(snapshot)?;
        let beside = match self.location.written_in(snapshot)? {
            Some(written) => self.candidates_beside(snapshot, &written, &declared)?,
            None => Vec::new(),
        };
        Ok((declared, beside))
    }
}

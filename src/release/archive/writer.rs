//! Writes a tar whose headers say nothing of this machine, and that unpacks inside its one folder.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read, Write};

use tar::{EntryType, Header};

use crate::base::{Error, Result};
use crate::git::real_path;

/// As many as Linux follows.
const LINK_STEPS: usize = 40;

pub(super) struct Writer<W: Write> {
    builder: tar::Builder<W>,
    top: String,
    time: u64,
    taken: HashMap<String, EntryType>,
    /// The target of each link. Links are written last, so that no file is unpacked through one.
    links: BTreeMap<String, String>,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W, top: &str, time: u64) -> Result<Writer<W>> {
        let mut writer = Writer {
            builder: tar::Builder::new(out),
            top: top.to_owned(),
            time,
            taken: HashMap::new(),
            links: BTreeMap::new(),
        };
        writer.append("", writer.header(EntryType::Directory, 0o755), &mut io::empty())?;
        Ok(writer)
    }

    pub fn folder(&mut self, path: &str) -> Result<()> {
        if self.taken.get(path) == Some(&EntryType::Directory) {
            return Ok(());
        }
        self.take(path, EntryType::Directory)?;
        self.append(&format!("{path}/"), self.header(EntryType::Directory, 0o755), &mut io::empty())
    }

    pub fn file(&mut self, path: &str, mode: u32, size: u64, content: &mut dyn Read) -> Result<()> {
        self.take(path, EntryType::Regular)?;
        let mut header = self.header(EntryType::Regular, mode);
        header.set_size(size);
        self.append(path, header, content)
    }

    pub fn link(&mut self, path: &str, target: &str) -> Result<()> {
        self.take(path, EntryType::Symlink)?;
        self.links.insert(path.to_owned(), target.to_owned());
        Ok(())
    }

    /// Leaves out the links that lead out of the top folder, and returns their paths.
    pub fn finish(mut self) -> Result<(W, Vec<String>)> {
        let mut outward = Vec::new();
        for (path, target) in &self.links {
            if leads_outside(&self.links, path) {
                outward.push(path.clone());
                continue;
            }
            let mut header = self.header(EntryType::Symlink, 0o777);
            let name = real_path(&format!("{}/{path}", self.top));
            self.builder.append_link(&mut header, name, real_path(target)).map_err(failed)?;
        }
        Ok((self.builder.into_inner().map_err(failed)?, outward))
    }

    fn take(&mut self, path: &str, kind: EntryType) -> Result<()> {
        // Windows also ends a folder's name at a backslash.
        let is_odd =
            |part: &str| ["", ".", ".."].contains(&part) || part.eq_ignore_ascii_case(".git");
        if path.split('/').any(is_odd) || path.split(['/', '\\']).any(|part| part == "..") {
            return Err(Error::refused(format!("the path {path} is not safe to unpack"))
                .hint("rename it, or mark it `export-ignore`"));
        }
        if let Some((parent, _)) = path.rsplit_once('/') {
            self.folder(parent)?;
        }
        if self.taken.insert(path.to_owned(), kind).is_some() {
            return Err(Error::refused(format!("the archive would have two entries at {path}"))
                .hint("rename that file, or mark it `export-ignore`"));
        }
        Ok(())
    }

    fn header(&self, kind: EntryType, mode: u32) -> Header {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_mtime(self.time);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(0);
        header
    }

    fn append(&mut self, path: &str, mut header: Header, content: &mut dyn Read) -> Result<()> {
        let name = real_path(&format!("{}/{path}", self.top));
        self.builder.append_data(&mut header, name, content).map_err(failed)
    }
}

pub(super) fn failed(cause: io::Error) -> Error {
    Error::system(format!("cannot write the archive: {cause}")).hint("check the space on that disk")
}

/// Follows the link as the system would, since one link may change what `..` means in another.
fn leads_outside(links: &BTreeMap<String, String>, path: &str) -> bool {
    let mut reached: Vec<&str> = Vec::new();
    let mut ahead: Vec<&str> = path.rsplit('/').collect();
    let mut steps = 0;
    while let Some(part) = ahead.pop() {
        match part {
            "" | "." => continue,
            ".." if reached.pop().is_some() => continue,
            ".." => return true,
            name => reached.push(name),
        }
        if let Some(target) = links.get(&reached.join("/")) {
            steps += 1;
            if target.is_empty() || target.starts_with('/') {
                return true;
            }
            // The system gives up here too, so the link leads nowhere.
            if steps > LINK_STEPS {
                return false;
            }
            reached.pop();
            ahead.extend(target.rsplit('/'));
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_file_system_agrees_on_which_links_lead_outside() {
        let mut outward = 0;
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let outer = tempfile::tempdir().unwrap();
            let top = outer.path().canonicalize().unwrap().join("top");
            std::fs::create_dir_all(top.join("d/d")).unwrap();
            let mut links = BTreeMap::new();
            for path in ["a", "b", "d/a", "d/d/b"] {
                let parts =
                    (0..rng.usize(1..4)).map(|_| rng.choice(["a", "b", "d", "..", "."]).unwrap());
                let target = Vec::from_iter(parts).join("/");
                std::os::unix::fs::symlink(&target, top.join(path)).unwrap();
                links.insert(path.to_owned(), target);
            }
            for path in links.keys() {
                let Ok(real) = top.join(path).canonicalize() else { continue };
                assert_eq!(
                    leads_outside(&links, path),
                    !real.starts_with(&top),
                    "{path}: {links:?}"
                );
                outward += usize::from(!real.starts_with(&top));
            }
        }
        assert!(outward > 20);
    }

    #[test]
    fn nothing_is_written_through_a_link_or_under_an_odd_name() {
        let mut writer = Writer::new(Vec::new(), "top", 0).unwrap();
        writer.link("link", "folder").unwrap();
        for path in
            ["link/file", "link", "../file", "/file", "a/../../b", "a/.GIT/config", "..\\file"]
        {
            assert!(writer.file(path, 0o644, 0, &mut io::empty()).is_err(), "{path}");
        }
    }
}

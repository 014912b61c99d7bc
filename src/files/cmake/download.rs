//! Turns what a declaration fetches, a clone or an archive, into the bytes that a bump changes.

use std::ops::Range;

use super::variables::Traced;
use crate::base::digest::Algorithm;
use crate::base::text::clip;
use crate::files::archive_url::ArchiveUrl;
use crate::files::version_comment::VersionComment;
use crate::files::written::{Archive, Checksum, Unreadable, ValueSpan, Written, version_in};

const NAMESPACES: [&str; 4] = ["refs/tags/", "refs/heads/", "tags/", "origin/"];

/// The arguments of one declaration, whichever form it has.
#[derive(Default)]
pub(super) struct Download {
    pub repositories: Vec<String>,
    /// What `GIT_TAG` may be.
    pub revisions: Vec<Traced>,
    pub shallow: Option<Traced>,
    /// CPM's, which stands for the tag `v…` where no tag is given.
    pub version: Option<Traced>,
    /// An archive, and its mirrors.
    pub urls: Vec<Traced>,
    pub hash: Option<Traced>,
    /// Where the argument that names the revision starts and ends.
    pub start: usize,
    pub end: usize,
}

impl Download {
    pub fn name_in(address: &str) -> String {
        let last = address.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        last.trim_end_matches(".git").to_owned()
    }

    /// CPM names a package after its repository.
    pub fn default_name(&self) -> Option<String> {
        let of_archive = || Some(ArchiveUrl::parse(&self.urls.first()?.text)?.repository);
        self.repositories.first().cloned().or_else(of_archive).map(|it| Download::name_in(&it))
    }

    pub fn fetched(&self) -> Vec<String> {
        let version = self.version.iter().filter(|_| self.revisions.is_empty());
        self.urls.iter().chain(&self.revisions).chain(version).map(|it| it.text.clone()).collect()
    }

    pub fn written(
        &self,
        file: &str,
        name: &str,
        command: Range<usize>,
    ) -> Result<Vec<Written>, Unreadable> {
        let mut found = match (&self.revisions[..], &self.version) {
            _ if !self.urls.is_empty() => vec![self.archive(file)?],
            ([], None) => return Err(self.fault("it has no GIT_TAG, so it pins nothing")),
            ([], Some(version)) => {
                let mut written = self.revision(file, version)?;
                written.value.insert(0, 'v');
                for span in &mut written.spans {
                    span.prefix.insert(0, 'v');
                }
                vec![written]
            }
            (all, _) => all.iter().map(|it| self.git_tag(file, it)).collect::<Result<_, _>>()?,
        };
        let is_true =
            |it: &&Traced| ["TRUE", "ON", "YES", "Y", "1"].contains(&&*it.text.to_uppercase());
        for written in &mut found {
            written.origins.extend(self.repositories.iter().cloned());
            written.shallow.extend(self.shallow.iter().filter(is_true).filter_map(Traced::range));
            // A VERSION below the tag's is the least that the project accepts.
            let moves =
                |it: &&Traced| written.commit().is_some() || written.value.ends_with(&it.text);
            written.versions =
                self.version.iter().filter(moves).filter_map(Traced::range).collect();
            let in_variables = written.spans.iter().map(|span| span.range.end);
            let closing = Some(command.end).filter(|&end| file[self.end..end].contains('\n'));
            let ends =
                in_variables.filter(|&end| end < self.start).chain([self.end]).chain(closing);
            written.comments =
                ends.filter_map(|end| VersionComment::after(file, end, name)).collect();
            written.statements.push(command.clone());
        }
        Ok(found)
    }

    fn fault(&self, why: impl Into<String>) -> Unreadable {
        Unreadable::at(self.start, why)
    }

    fn revision(&self, file: &str, revision: &Traced) -> Result<Written, Unreadable> {
        let shown = clip(&revision.text, 60);
        let span = revision.span(file).ok_or_else(|| {
            if shown.is_empty() {
                self.fault("its revision is empty")
            } else {
                self.fault(format!("`{shown}` is put together from several variables"))
            }
        })?;
        let written = Written::at(span.range.clone(), &revision.text);
        Ok(Written { spans: vec![span], ..written })
    }

    fn git_tag(&self, file: &str, tag: &Traced) -> Result<Written, Unreadable> {
        let namespace = NAMESPACES.into_iter().find(|it| tag.text.starts_with(it)).unwrap_or("");
        let mut written = self.revision(file, &tag.slice(namespace.len()..tag.text.len()))?;
        if let Some(range) = tag.slice(0..namespace.len()).range() {
            written.namespaces.push((range, namespace.to_owned()));
        }
        Ok(written)
    }

    fn archive(&self, file: &str) -> Result<Written, Unreadable> {
        let on_forge = self.urls.iter().find_map(|url| Some((url, ArchiveUrl::parse(&url.text)?)));
        let (url, parts) = on_forge
            .ok_or_else(|| self.fault("its URL names no tag or commit of a forge's repository"))?;
        let mut written = self.revision(file, &url.slice(parts.revision.clone()))?;
        if written.value.contains('%') {
            return Err(
                self.fault("its URL spells the tag with %; write it as git does, `+` for %2B")
            );
        }
        written.needs_tag = parts.is_release_file;
        written.origins.push(parts.repository);
        for url in &self.urls {
            let parts = ArchiveUrl::parse(&url.text);
            // The name of a repository or a host may contain the same digits.
            let host_end = url.text.match_indices('/').nth(2).map_or(0, |(at, _)| at);
            let start = parts.as_ref().map_or(host_end, |it| it.revision.start);
            written.spans.extend(mentions(file, &url.slice(start..url.text.len()), &written.value));
            let namespace = parts.as_ref().and_then(|it| Some(url.slice(it.namespace.clone()?)));
            if let Some(namespace) = namespace
                && let Some(range) = namespace.range()
            {
                written.namespaces.push((range, namespace.text));
            }
            written.origins.push(parts.map_or(url.text[..host_end].to_owned(), |it| it.repository));
        }
        let checksum = self.hash.as_ref().map(|hash| self.checksum(hash)).transpose()?;
        written.archives.push(Archive { url: url.text.clone(), offset: self.start, checksum });
        Ok(written)
    }

    /// `ALGORITHM=HEX`, or the digits alone for MD5.
    fn checksum(&self, hash: &Traced) -> Result<Checksum, Unreadable> {
        let (name, hex) = hash.text.split_once('=').unwrap_or(("MD5", &hash.text));
        let algorithm = Algorithm::named(name)
            .ok_or_else(|| self.fault(format!("CMake has no hash named `{}`", clip(name, 20))))?;
        let range = hash.slice(hash.text.len() - hex.len()..hash.text.len()).range();
        let range = range.ok_or_else(|| self.fault("its hash is empty, or is in several parts"))?;
        Ok(Checksum { algorithm, hex: hex.to_owned(), range })
    }
}

/// Where `path` has the tag, or only its version, as the name of a release's file often does.
fn mentions(file: &str, path: &Traced, tag: &str) -> Vec<ValueSpan> {
    let version = Some(version_in(tag)).filter(|it| it.contains(['.', '_']));
    let mut spans = Vec::new();
    for wanted in [tag].into_iter().chain(version) {
        for (at, _) in path.text.match_indices(wanted) {
            let before = &path.text[..at];
            let after = &path.text[at + wanted.len()..];
            let is_longer = before.trim_end_matches('.').ends_with(char::is_numeric)
                || after.trim_start_matches('.').starts_with(char::is_numeric)
                    && !after.starts_with(".7z");
            let prefix = &tag[..tag.len() - wanted.len()];
            if !is_longer && let Some(span) = path.slice(at..at + wanted.len()).span(file) {
                spans.push(ValueSpan { prefix: format!("{prefix}{}", span.prefix), ..span });
            }
        }
    }
    spans
}

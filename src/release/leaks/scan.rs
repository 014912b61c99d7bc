//! Lists what a file has in it, through every archive inside it.

use std::io::{self, Read, Seek};
use std::path::Path;

use super::names::base_name;
use super::needles::{Matcher, Sum};
use crate::base::{Error, Result, Visibility};
use crate::release::containers::{Budget, Format, LAYER_LIMIT, MEMORY_LIMIT, Member, MemberKind};

/// Something by which a private file may be known.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Mark {
    Name(String),
    Content(Sum),
}

/// What a scan comes upon.
pub(super) enum Sight {
    Mark(Mark),
    /// A container that couldn't be searched to its end, with its own sum.
    Closed(Sum, Error),
}

pub(super) struct Scan<'a> {
    pub matcher: &'a Matcher,
    pub scratch: &'a Path,
    pub budget: Budget,
    /// Gets each sight, with the names of the members that lead to it.
    pub report: &'a mut dyn FnMut(Sight, &[String]),
    pub members: Vec<String>,
}

impl Scan<'_> {
    pub fn name(&mut self, path: &str) {
        let name = base_name(path);
        // A compressed file has the name of its content before its own ending.
        let inner = [".gz", ".xz", ".bz2", ".zst"].iter().find_map(|it| name.strip_suffix(it));
        for name in inner.into_iter().chain([name]) {
            (self.report)(Sight::Mark(Mark::Name(name.to_owned())), &self.members);
        }
    }

    /// Fails only if the file itself can't be read, or if it unpacks to too much.
    pub fn file(&mut self, file: &mut (impl Read + Seek)) -> Result<()> {
        let unreadable = |cause| Error::system(format!("cannot read it: {cause}"));
        let sums = self.matcher.sums_of(file).map_err(unreadable)?;
        for &sum in &sums {
            (self.report)(Sight::Mark(Mark::Content(sum)), &self.members);
        }
        let Some(format) = Format::of(file).map_err(unreadable)? else { return Ok(()) };
        let error = if self.members.len() == LAYER_LIMIT {
            Error::invalid(format!("its archives are nested too deep, over {LAYER_LIMIT} layers"))
        } else if let Some(name) = format.closed_name() {
            Error::invalid(format!("{name} files can't be searched"))
        } else {
            let opened =
                format.each_member(file, &mut |member, content| self.member(member, content));
            match opened.map_err(io::Error::downcast::<Error>) {
                Ok(()) => return Ok(()),
                Err(Ok(fatal)) => return Err(fatal),
                // A library's words may have the name of a member in them.
                Err(Err(cause)) => {
                    Error::invalid("a damaged or encrypted archive can't be searched")
                        .detail(Visibility::Private.text(cause.to_string()))
                }
            }
        };
        (self.report)(Sight::Closed(sums[0], error), &self.members);
        Ok(())
    }

    pub fn member(&mut self, member: Member, content: &mut dyn Read) -> io::Result<()> {
        let mut copy = tempfile::spooled_tempfile_in(MEMORY_LIMIT, self.scratch);
        self.budget.copy(member.size, content, &mut copy)?;
        let path = String::from_utf8_lossy(&member.path).into_owned();
        self.members.push(path.clone());
        if member.kind != MemberKind::Folder {
            self.name(&path);
        }
        if let MemberKind::Symlink(target) = &member.kind {
            self.name(&String::from_utf8_lossy(target));
        }
        let scanned = self.file(&mut copy);
        self.members.pop();
        scanned.map_err(io::Error::other)
    }
}

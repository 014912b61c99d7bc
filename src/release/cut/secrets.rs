//! Looks in a package, and in the archives inside it, for the secrets that its command was given.
//!
//! Every package is opened, so one that is too large or too deep is refused even with no secret.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use crate::base::secrets::Secrets;
use crate::base::{Error, Result};
use crate::release::containers::{Budget, Format, LAYER_LIMIT, MEMORY_LIMIT};

struct Search<'a> {
    secrets: &'a Secrets,
    scratch: &'a Path,
    budget: Budget,
    is_found: bool,
}

pub fn is_any_in(package: &Path, secrets: &Secrets, scratch: &Path) -> Result<bool> {
    let unreadable = |cause| Error::system(format!("cannot read a package: {cause}"));
    let mut file = File::open(package).map_err(unreadable)?;
    let budget = Budget::for_file_of(file.metadata().map_err(unreadable)?.len())?;
    let mut search = Search { secrets, scratch, budget, is_found: false };
    match search.file(&mut file, 0) {
        Err(cause) if !search.is_found => Err(cause.downcast().unwrap_or_else(unreadable)),
        _ => Ok(search.is_found),
    }
}

impl Search<'_> {
    fn file(&mut self, file: &mut (impl Read + Seek), depth: usize) -> io::Result<()> {
        file.rewind()?;
        self.bytes(file)?;
        let Some(format) = Format::of(file)?.filter(|_| !self.is_found) else { return Ok(()) };
        if depth == LAYER_LIMIT {
            let fault =
                format!("a package's archives are nested too deep, over {LAYER_LIMIT} layers");
            return Err(io::Error::other(Error::invalid(fault).hint("pack it in fewer layers")));
        }
        let opened = format.each_member(file, &mut |member, content| {
            self.is_found |= self.secrets.count_in(&member.path) > 0;
            let mut copy = tempfile::spooled_tempfile_in(MEMORY_LIMIT, self.scratch);
            self.budget.copy(member.size, content, &mut copy)?;
            self.file(&mut copy, depth + 1)
        });
        match opened {
            Err(cause) if cause.get_ref().is_some_and(|inner| inner.is::<Error>()) => Err(cause),
            // Signing an installer needs a secret, so a format that we can't open is let through.
            _ => Ok(()),
        }
    }

    fn bytes(&mut self, content: &mut impl Read) -> io::Result<()> {
        let mut window = Vec::new();
        while !self.is_found && content.by_ref().take(1 << 20).read_to_end(&mut window)? > 0 {
            self.is_found = self.secrets.count_in(&window) > 0;
            window.drain(..window.len().saturating_sub(self.secrets.longest()));
        }
        Ok(())
    }
}

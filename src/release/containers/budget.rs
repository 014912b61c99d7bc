//! Limits how much one file may unpack to, so that a bomb is refused before it fills the disk.

use std::io::{self, Read, Write};

use crate::base::text::size;
use crate::base::{Error, Result};

const VARIABLE: &str = "ONEBIT_PINS_UNPACKED_MIB";
const BASE: u64 = 1 << 30;
/// Far more than real files are compressed by, and a tenth of what gzip can reach.
const RATIO: u64 = 100;
/// What a member costs apart from its content, so that countless empty ones count too.
const MEMBER_COST: u64 = 1024;

/// The bytes that may still be unpacked.
pub struct Budget {
    limit: u64,
    left: u64,
}

impl Budget {
    pub fn for_file_of(length: u64) -> Result<Budget> {
        let limit = match std::env::var(VARIABLE).ok().filter(|text| !text.is_empty()) {
            None => BASE + length.saturating_mul(RATIO),
            Some(text) => text
                .parse::<u64>()
                .map_err(|_| Error::invalid("expected a whole number of MiB").about(VARIABLE))?
                .saturating_mul(1 << 20),
        };
        Ok(Budget { limit, left: limit })
    }

    /// Returns the member's length. Past the limit, the error has an [`Error`] inside.
    pub fn copy(
        &mut self,
        declared: Option<u64>,
        content: &mut dyn Read,
        to: &mut impl Write,
    ) -> io::Result<u64> {
        self.ensure_room(declared.unwrap_or(0))?;
        let length = io::copy(&mut content.take(self.left), to)?;
        self.ensure_room(length)?;
        self.left -= length + MEMBER_COST;
        if declared.is_some_and(|declared| length < declared) {
            return Err(io::Error::other("it is cut short"));
        }
        Ok(length)
    }

    fn ensure_room(&self, length: u64) -> io::Result<()> {
        if length.saturating_add(MEMBER_COST) <= self.left {
            return Ok(());
        }
        let fault = format!("it is too large: it unpacks to over {}", size(self.limit));
        let hint = format!("if it is meant to, set {VARIABLE} higher");
        Err(io::Error::other(Error::invalid(fault).hint(hint)))
    }
}

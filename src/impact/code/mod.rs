//! What upstream's headers declare at each end, against what our code uses.

use super::probe::{Probe, Subject};
use crate::base::Result;

pub(super) fn probes<'a>(_subject: &Subject<'a>) -> Result<Vec<Box<dyn Probe + 'a>>> {
    Ok(Vec::new())
}

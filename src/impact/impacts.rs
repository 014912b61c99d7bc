//! The impact of several moves, as one result.

use serde::{Serialize, Serializer};

use super::{Finding, Impact};
use crate::base::Exit;

/// The impact of each of some moves.
#[derive(Clone, Default)]
pub struct Impacts(pub Vec<Impact>);

impl Impacts {
    pub fn exit(&self) -> Exit {
        Exit::worst(self.0.iter().map(Impact::exit))
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Impact::is_empty)
    }
}

impl Serialize for Impacts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Document<'a> {
            findings: Vec<&'a Finding>,
            moves: &'a [Impact],
        }
        let findings = self.0.iter().flat_map(|impact| &impact.findings).collect();
        Document { findings, moves: &self.0 }.serialize(serializer)
    }
}

//! A set of test cases that is small enough for a receipt. test-backend-ops has some 20,000.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// With 20,000 cases on each side, two different ones are confused once in a million comparisons.
const DIGEST_LENGTH: usize = 6;

/// Stored as base64 of the start of each name's SHA-256, in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct CaseSet(BTreeSet<[u8; DIGEST_LENGTH]>);

fn digest(name: &str) -> [u8; DIGEST_LENGTH] {
    let whole = Sha256::digest(name);
    std::array::from_fn(|at| whole[at])
}

impl CaseSet {
    pub fn insert(&mut self, name: &str) {
        self.0.insert(digest(name));
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(&digest(name))
    }

    pub fn without(&self, other: &CaseSet) -> CaseSet {
        CaseSet(&self.0 - &other.0)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl TryFrom<String> for CaseSet {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<CaseSet, base64::DecodeError> {
        Ok(CaseSet(STANDARD.decode(text)?.as_chunks().0.iter().copied().collect()))
    }
}

impl From<CaseSet> for String {
    fn from(set: CaseSet) -> String {
        STANDARD.encode(Vec::from_iter(set.0.into_iter().flatten()))
    }
}

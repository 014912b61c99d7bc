//! The judges on real programs' output, whole and damaged.

mod bench;
mod chat;
mod ctest;
mod damaged;
mod kld;
mod ops;
mod script;
mod speed;

use super::Judgement;
use crate::exec::program::Status;
use crate::gate::testing::{self, check, rules, sample};

const OK: Status = Status::Exit(0);

fn told(judgement: &Judgement) -> String {
    testing::told(&judgement.measured)
}

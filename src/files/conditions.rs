//! Under which conditions a variable has a value, so that an address meets only its own hash.

use std::sync::Arc;

/// That one test of a file, such as an `if`, came out one way.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Outcome {
    pub test: usize,
    pub holds: bool,
}

/// The outcomes that lead to one command.
pub(super) type Path = Arc<[Outcome]>;

/// A set of runs of a file.
#[derive(Clone, Default)]
pub(super) struct When {
    taken: Vec<Outcome>,
    /// The paths to later assignments, which would have replaced the value.
    avoided: Vec<Path>,
}

impl Outcome {
    pub fn opposite(self) -> Outcome {
        Outcome { holds: !self.holds, ..self }
    }
}

impl When {
    pub fn new(taken: &[Outcome], avoided: &[Path]) -> When {
        When { taken: taken.to_vec(), avoided: avoided.to_vec() }
    }

    /// `None` if no run is in both.
    pub fn and(&self, other: &When) -> Option<When> {
        let mut both = self.clone();
        for outcome in &other.taken {
            if !both.taken.contains(outcome) {
                both.taken.push(*outcome);
            }
        }
        for path in &other.avoided {
            if !both.avoided.contains(path) {
                both.avoided.push(Arc::clone(path));
            }
        }
        both.is_possible().then_some(both)
    }

    pub fn weight(&self) -> usize {
        (self.taken.len() + self.avoided.len()) * size_of::<Path>()
    }

    /// Where all but one step of an avoided path are taken, that last one can't be.
    fn is_possible(&self) -> bool {
        let mut known = self.taken.clone();
        if known.iter().any(|outcome| known.contains(&outcome.opposite())) {
            return false;
        }
        loop {
            let count = known.len();
            for path in &self.avoided {
                let mut open = path.iter().filter(|outcome| !known.contains(outcome));
                match (open.next(), open.next()) {
                    (None, _) => return false,
                    (Some(last), None) if !known.contains(&last.opposite()) => {
                        known.push(last.opposite());
                    }
                    _ => {}
                }
            }
            if known.len() == count {
                return true;
            }
        }
    }
}

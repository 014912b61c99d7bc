//! Binary search that steps around what can't be tested.

use crate::base::Result;

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    Good,
    Bad,
    /// It doesn't build, so it says nothing.
    Skipped,
}

/// Position 0 is known to be good, and `last` to be bad. Returns the last good position and the
/// first bad one; any between them were skipped.
pub fn search(last: usize, mut test: impl FnMut(usize) -> Result<Mark>) -> Result<(usize, usize)> {
    let (mut good, mut bad) = (0, last);
    let mut skipped: Vec<usize> = Vec::new();
    loop {
        // A broken build tends to last a while, so take the middle of the longest untested stretch.
        let mut fences: Vec<usize> = skipped
            .iter()
            .copied()
            .filter(|at| (good..bad).contains(at))
            .chain([good, bad])
            .collect();
        fences.sort_unstable();
        let longest = fences
            .windows(2)
            .filter(|ends| ends[1] - ends[0] > 1)
            .max_by_key(|ends| ends[1] - ends[0]);
        let Some(next) = longest.map(|ends| ends[0].midpoint(ends[1])) else {
            return Ok((good, bad));
        };
        match test(next)? {
            Mark::Good => good = next,
            Mark::Bad => bad = next,
            Mark::Skipped => skipped.push(next),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn run(
        last: usize,
        first_bad: usize,
        is_broken: impl Fn(usize) -> bool,
    ) -> ((usize, usize), usize) {
        let mut runs = 0;
        let found = search(last, |at| {
            runs += 1;
            Ok(if is_broken(at) {
                Mark::Skipped
            } else if at >= first_bad {
                Mark::Bad
            } else {
                Mark::Good
            })
        });
        (found.unwrap(), runs)
    }

    #[test]
    fn three_hundred_commits_take_at_most_nine_runs_between_the_ends() {
        for first_bad in 1..=300 {
            let (found, runs) = run(300, first_bad, |_| false);
            assert_eq!(found, (first_bad - 1, first_bad));
            assert!(runs <= 9, "{runs} runs for {first_bad}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn only_broken_commits_are_left_between(
            first_bad in 1..=60_usize,
            broken in prop::collection::hash_set(1..60_usize, 0..30),
        ) {
            let ((good, bad), _) = run(60, first_bad, |at| broken.contains(&at));
            prop_assert!(good < first_bad && first_bad <= bad);
            prop_assert!((good..=bad).all(|at| broken.contains(&at) == (at != good && at != bad)));
        }
    }
}

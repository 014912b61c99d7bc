//! Binary search that steps around what can't be tested.

use crate::base::Result;

/// What testing one candidate showed.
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
    while let Some(next) = next_to_try(good, bad, &skipped) {
        match test(next)? {
            Mark::Good => good = next,
            Mark::Bad => bad = next,
            Mark::Skipped => skipped.push(next),
        }
        skipped.retain(|at| (good..bad).contains(at));
    }
    Ok((good, bad))
}

fn next_to_try(good: usize, bad: usize, skipped: &[usize]) -> Option<usize> {
    // One broken commit may be alone, and then its neighbour halves the range just as well.
    if skipped.len() < 2 {
        let untested = (good + 1..bad).filter(|at| !skipped.contains(at));
        return untested.min_by_key(|at| (2 * at).abs_diff(good + bad));
    }
    // A build that stays broken tends to last, so take the middle of the longest untested stretch.
    let mut fences = [skipped, &[good, bad]].concat();
    fences.sort_unstable();
    let longest = fences.windows(2).max_by_key(|ends| ends[1] - ends[0])?;
    (longest[1] - longest[0] > 1).then(|| longest[0].midpoint(longest[1]))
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

    #[test]
    fn one_commit_that_does_not_build_costs_one_more_run_at_most() {
        for (first_bad, broken) in (1..=300).flat_map(|bad| (1..300).map(move |at| (bad, at))) {
            let (_, runs) = run(300, first_bad, |at| at == broken);
            assert!(runs <= 10, "{runs} runs for {first_bad}, around {broken}");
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

//! The search, against simulated histories. The benchmark runs more of them.

use super::belief::Showing;
use super::search::Turn;
use super::simulation::{Behaviour, Case, Figures, Simulated, Touching, simulate};

const STEADY: Behaviour = Behaviour::Rates(0.0, 1.0);

fn of(commits: usize, fault: Behaviour, touching: Touching) -> Figures {
    simulate(Case { commits, fault, touching }, 20)
}

#[test]
fn a_steady_fault_among_300_commits_takes_at_most_11_builds() {
    let found = of(300, STEADY, Touching::Unknown);
    assert!(found.right == 1.0 && found.most_builds <= 11);
}

#[test]
fn commits_that_touch_the_build_are_tried_first_and_others_are_still_found() {
    let among = of(300, STEADY, Touching::WithCulprit(50));
    let elsewhere = of(300, STEADY, Touching::WithoutCulprit(50));
    assert!(among.right == 1.0 && among.most_builds <= 8);
    assert!(elsewhere.right == 1.0 && elsewhere.builds <= 12.0);
}

#[test]
fn a_fault_that_shows_three_times_in_ten_is_found_in_15_builds() {
    for touching in [Touching::Unknown, Touching::WithoutCulprit(7)] {
        let found = of(40, Behaviour::Rates(0.0, 0.3), touching);
        assert!(found.right >= 0.95 && found.wrong <= 0.01 && found.builds <= 15.0);
    }
}

#[test]
fn neither_an_old_flakiness_nor_noisy_speeds_mislead() {
    for fault in [Behaviour::Rates(0.05, 0.5), Behaviour::Slowdown] {
        let found = of(40, fault, Touching::Unknown);
        assert!(found.right >= 0.95 && found.wrong <= 0.01);
    }
}

#[test]
fn a_cell_that_is_flaky_everywhere_blames_no_commit() {
    assert!(of(40, Behaviour::Rates(0.3, 0.3), Touching::Unknown).wrong <= 0.01);
}

#[test]
fn only_commits_that_do_not_build_are_left_between_the_ends() {
    for seed in 0..40 {
        let mut line =
            Simulated::new(Case { commits: 30, fault: STEADY, touching: Touching::Unknown }, seed);
        line.broken = (0..seed / 2).map(|_| line.dice.usize(1..30)).collect();
        let showing = if seed % 2 == 0 { Showing::Always } else { Showing::AtSomeRate };
        let Turn { good, bad, undecided, .. } = line.search(showing);
        assert!(
            undecided.is_none() && good < line.first_bad && line.first_bad <= bad,
            "seed {seed}"
        );
        assert!((good..=bad).all(|at| line.broken.contains(&at) == (at != good && at != bad)));
    }
}

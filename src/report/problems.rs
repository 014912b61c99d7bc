//! Submodules that should have been pins, and aren't.

use super::Page;
use crate::pins::Problem;

pub(super) fn write_problems(page: &mut Page, problems: &[Problem]) {
    for problem in problems {
        match problem.is_leftover {
            true => page.warning(problem.error.to_string()),
            false => page.error(&problem.error),
        }
    }
}

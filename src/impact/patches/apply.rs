//! Applies diffs to files in memory, hunk by hunk.

use std::collections::HashMap;

use super::diff::{FileDiff, Hunk};

/// The lines of context that `patch` may ignore at each end, by default.
const MOST_FUZZ: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    /// As `git apply` needs it.
    Exact,
    /// `patch` takes it, and `git apply` doesn't.
    Fuzzy,
    Upstream,
    Conflict,
}

/// How one hunk fared.
pub(super) struct Tried<'a> {
    pub fit: Fit,
    pub path: &'a str,
    /// Its line in the patch.
    pub line: usize,
}

/// The files that patches touch, as lines.
#[derive(Clone, Default)]
pub(super) struct Files<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Files<'a> {
    pub fn of(texts: &'a HashMap<String, String>) -> Files<'a> {
        Files(texts.iter().map(|(path, text)| (&**path, text.lines().collect())).collect())
    }

    pub fn lines(&self, path: &str) -> &[&'a str] {
        self.0.get(path).map_or(&[], Vec::as_slice)
    }

    /// Applies all of it or nothing. The worst fit says which.
    pub fn apply_whole(&mut self, diffs: &'a [FileDiff]) -> Fit {
        let paths = diffs.iter().flat_map(|it| [&it.from, &it.to]).flatten();
        let saved = Vec::from_iter(paths.map(|it| (&**it, self.0.get(&**it).cloned())));
        let worst = self.apply(diffs).iter().map(|it| it.fit).max().unwrap_or(Fit::Conflict);
        if worst > Fit::Fuzzy {
            for (path, lines) in saved {
                match lines {
                    Some(lines) => self.0.insert(path, lines),
                    None => self.0.remove(path),
                };
            }
        }
        worst
    }

    /// Applies each hunk that fits.
    pub fn apply(&mut self, diffs: &'a [FileDiff]) -> Vec<Tried<'a>> {
        diffs.iter().flat_map(|diff| self.apply_to_file(diff)).collect()
    }

    fn apply_to_file(&mut self, diff: &'a FileDiff) -> Vec<Tried<'a>> {
        let path = diff.path();
        let all = |fit| {
            let lines = diff.hunks.iter().map(|hunk| hunk.line);
            let lines = lines.chain(diff.hunks.is_empty().then_some(diff.line));
            Vec::from_iter(lines.map(|line| Tried { fit, path, line }))
        };
        let has_target = diff.to.as_deref().is_some_and(|to| self.0.contains_key(to));
        let mut lines = match (&diff.from, self.0.get(path)) {
            (Some(_), Some(lines)) => lines.clone(),
            (None, None) => Vec::new(),
            (None, Some(lines)) => {
                let is_same = lines.iter().eq(diff.hunks.iter().flat_map(|it| &it.after));
                return all(if is_same { Fit::Upstream } else { Fit::Conflict });
            }
            (Some(_), None) if diff.to.is_none() => return all(Fit::Upstream),
            (Some(_), None) if has_target && diff.hunks.is_empty() => return all(Fit::Upstream),
            (Some(_), None) => return all(Fit::Conflict),
        };
        let mut tried = all(Fit::Exact);
        let mut shift = 0;
        for (hunk, tried) in diff.hunks.iter().zip(&mut tried) {
            tried.fit = apply_hunk(&mut lines, hunk, &mut shift);
        }
        match &diff.to {
            Some(to) => drop(self.0.insert(to, lines)),
            None if lines.is_empty() => drop(self.0.remove(path)),
            None => return all(Fit::Conflict),
        }
        tried
    }
}

/// `shift` is how far the hunks before it were from where they said, with what they added.
fn apply_hunk<'a>(lines: &mut Vec<&'a str>, hunk: &'a Hunk, shift: &mut isize) -> Fit {
    // A hunk with no old lines names the line that it follows.
    let stated = hunk.start.saturating_sub(usize::from(!hunk.before.is_empty()));
    let expected = stated.saturating_add_signed(*shift).min(lines.len());
    let has_context = hunk.leading + hunk.trailing > 0;
    // Context is missing on one side only at an end of the file, so git holds the hunk there.
    let is_held_right = |at: usize, length: usize| {
        let is_start_right = hunk.start > 1 || at == 0;
        let is_end_right = hunk.trailing > 0 || at + length == lines.len();
        !has_context || is_start_right && is_end_right
    };
    let exact =
        |side: &[String]| nearest(lines, side, expected, |at| is_held_right(at, side.len()));
    let mut found = exact(&hunk.before).map(|at| (Fit::Exact, at, 0, 0));
    if found.is_none() && !hunk.after.is_empty() && exact(&hunk.after).is_some() {
        return Fit::Upstream;
    }
    for fuzz in 0..=MOST_FUZZ {
        if found.is_some() {
            break;
        }
        let head = fuzz.min(hunk.leading);
        let tail = fuzz.min(hunk.trailing);
        let find = |side: &[String]| {
            let core = &side[head..side.len() - tail];
            nearest(lines, core, expected + head, |_| !core.is_empty())
        };
        let place = find(&hunk.before);
        // What is left of the context may be anywhere, so the longer side is the better witness.
        let is_telling = match place {
            Some(_) => hunk.after.len() > hunk.before.len(),
            None => fuzz == 0 || !hunk.added.is_empty(),
        };
        if is_telling && find(&hunk.after).is_some() {
            return Fit::Upstream;
        }
        found = place.map(|at| (Fit::Fuzzy, at, head, tail));
    }
    let Some((fit, at, head, tail)) = found else { return Fit::Conflict };
    let old_length = hunk.before.len() - head - tail;
    let new = &hunk.after[head..hunk.after.len() - tail];
    lines.splice(at..at + old_length, new.iter().map(String::as_str));
    let stated_end = stated.saturating_add(head + old_length);
    *shift = (at + new.len()).cast_signed().saturating_sub_unsigned(stated_end);
    fit
}

/// The place of `wanted` that is nearest to `expected`.
fn nearest(
    lines: &[&str],
    wanted: &[String],
    expected: usize,
    is_allowed: impl Fn(usize) -> bool,
) -> Option<usize> {
    let last = lines.len().checked_sub(wanted.len())?;
    let places = (0..=last).filter(|&at| lines[at..at + wanted.len()] == *wanted && is_allowed(at));
    places.min_by_key(|at| at.abs_diff(expected))
}

#[cfg(test)]
mod tests {
    use super::super::diff::parse;
    use super::*;

    const CHANGE: &str = "@@ -2,7 +2,7 @@\n a\n b\n c\n-d\n+D\n e\n f\n g\n";
    const ADDITION: &str = "@@ -2,6 +2,7 @@\n a\n b\n c\n+N\n e\n f\n g\n";

    /// Each letter of `file` is a line.
    fn applied(hunks: &str, file: &str) -> (Fit, String) {
        let diffs = parse(&format!("--- f\n+++ f\n{hunks}")).unwrap();
        let text = file.chars().flat_map(|it| [it, '\n']).collect();
        let texts = HashMap::from([("f".to_owned(), text)]);
        let mut files = Files::of(&texts);
        (files.apply_whole(&diffs), files.lines("f").concat())
    }

    #[test]
    fn a_hunk_applies_moves_needs_fuzz_is_upstream_or_conflicts() {
        for (hunks, file, fit, result) in [
            (CHANGE, "0abcdefg", Fit::Exact, "0abcDefg"),
            (CHANGE, "0123abcdefg9", Fit::Exact, "0123abcDefg9"),
            (CHANGE, "0XXcdefg", Fit::Fuzzy, "0XXcDefg"),
            (CHANGE, "0abcDefg", Fit::Upstream, "0abcDefg"),
            (CHANGE, "0XbcDefg", Fit::Upstream, "0XbcDefg"),
            (CHANGE, "0abXdefg", Fit::Conflict, "0abXdefg"),
            (CHANGE, "", Fit::Conflict, ""),
            (ADDITION, "0XXcNefg1ce", Fit::Upstream, "0XXcNefg1ce"),
            ("@@ -2,0 +3 @@\n+N\n", "abc", Fit::Exact, "abNc"),
        ] {
            assert_eq!(applied(hunks, file), (fit, result.to_owned()), "{file}");
        }
    }

    #[test]
    fn a_hunk_at_the_end_of_a_file_is_held_there() {
        let hunks = "@@ -2,2 +2,3 @@\n b\n c\n+N\n";
        assert_eq!(applied(hunks, "abc").0, Fit::Exact);
        assert_eq!(applied(hunks, "abcN").0, Fit::Upstream);
        assert_eq!(applied(hunks, "abcX").0, Fit::Fuzzy);
    }

    #[test]
    fn a_patch_that_fails_in_part_leaves_the_file_alone() {
        let hunks = format!("{CHANGE}@@ -20,3 +20,3 @@\n x\n-y\n+Y\n z\n");
        assert_eq!(applied(&hunks, "0abcdefg"), (Fit::Conflict, "0abcdefg".to_owned()));
    }
}

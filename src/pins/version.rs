//! Orders tag names as versions: `v1.10` is after `v1.9`, and `v2.0-rc1` is before `v2.0`.

/// A tag name in a form that sorts as versions do.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    numbers: Vec<u128>,
    /// The `w` of `1.1.1w`, which is a later release than `1.1.1`.
    letter: String,
    stage: Stage,
    suffix: Vec<(String, u128)>,
    /// What follows a `+`, as in `21+35`. It only breaks ties.
    build: Vec<(String, u128)>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    PreRelease,
    Final,
    PostRelease,
}

impl Version {
    /// Whatever comes before the first digit is ignored.
    pub fn of(tag: &str) -> Version {
        let from_digits = tag.trim_start_matches(|c: char| !c.is_ascii_digit());
        let (without_build, build) = from_digits.split_once('+').unwrap_or((from_digits, ""));
        let end = without_build.find(|c: char| c.is_alphabetic()).unwrap_or(without_build.len());
        let (release, suffix) = without_build.split_at(end);
        let mut numbers: Vec<u128> =
            release.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok()).collect();
        while numbers.last() == Some(&0) && numbers.len() > 1 {
            numbers.pop();
        }
        let (letter, suffix) = suffix.split_at(letter_length(release, suffix));
        let suffix = words(&suffix.to_lowercase());
        let stage = match suffix.first().map(|(word, _)| &**word) {
            None | Some("final" | "release" | "stable" | "ga" | "lts") => Stage::Final,
            Some("post" | "patch" | "p" | "pl" | "sp" | "u" | "r" | "hotfix") => Stage::PostRelease,
            Some(_) => Stage::PreRelease,
        };
        Version { numbers, letter: letter.to_lowercase(), stage, suffix, build: words(build) }
    }

    pub fn is_stable(&self) -> bool {
        !self.numbers.is_empty() && self.stage != Stage::PreRelease
    }

    /// By its numbers alone: `12.0-rc1` is not below `12`.
    pub fn is_below(&self, limit: &Version) -> bool {
        self.numbers < limit.numbers
    }
}

/// A letter right after the numbers, with no number of its own as in `1.0b2`. After `z` comes `za`.
fn letter_length(release: &str, suffix: &str) -> usize {
    let length = suffix.bytes().take_while(u8::is_ascii_alphabetic).count();
    let is_letter = length == 1 || length == 2 && suffix.starts_with('z');
    let has_number = suffix[length..].trim_start_matches('.').starts_with(char::is_numeric);
    if is_letter && !has_number && release.ends_with(char::is_numeric) { length } else { 0 }
}

/// "rc.10-x" gives ("rc", 10), ("x", 0).
fn words(mut rest: &str) -> Vec<(String, u128)> {
    let mut found = Vec::new();
    while !rest.is_empty() {
        let (word, tail) =
            rest.split_at(rest.find(|c: char| c.is_ascii_digit()).unwrap_or(rest.len()));
        let (digits, tail) =
            tail.split_at(tail.find(|c: char| !c.is_ascii_digit()).unwrap_or(tail.len()));
        found.push((word.trim_matches(['.', '-', '_']).to_owned(), digits.parse().unwrap_or(0)));
        rest = tail;
    }
    found
}

/// The glob for the tags that are shaped like this one. `None` for a tag with no version in it.
pub fn family_of(tag: &str) -> Option<String> {
    let digits = || tag.match_indices(|c: char| c.is_ascii_digit()).map(|(at, _)| at);
    let is_dotted = |at: usize| {
        let rest = tag[at..].trim_start_matches(|c: char| c.is_ascii_digit());
        rest.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_numeric))
    };
    // The name before the version may have digits of its own, as in `gfx11-v2` and `x264-1.0`.
    let follows_name = |&at: &usize| match tag[..at].strip_suffix(['v', 'V']) {
        Some(name) => name.ends_with(['-', '_', '/', '@']),
        None => tag[..at].ends_with(['-', '_', '/', '@']) && is_dotted(at),
    };
    let first = digits().next()?;
    let start = digits().find(follows_name).filter(|_| !is_dotted(first)).unwrap_or(first);
    // This leaves out tags such as `v2`, which moves, and `20240101`.
    let dots = if is_dotted(start) { ".*" } else { "" };
    Some(format!("{}[0-9]*{dots}", globset::escape(&tag[..start])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_order_as_versions() {
        let ascending = [
            "vnext",
            "v1.9",
            "v1.9a-rc1",
            "v1.9a",
            "v1.9z",
            "v1.9za",
            "v1.10",
            "v2.0a1",
            "v2.0-alpha",
            "v2.0b2",
            "v2.0-rc.2",
            "v2.0.0rc10",
            "v2.0",
            "v2.0.post1",
            "v2.0.1+x",
            "v3+9",
            "v3+35",
            "v10",
        ];
        assert!(ascending.map(Version::of).is_sorted_by(|earlier, later| earlier < later));
    }

    #[test]
    fn pre_releases_are_not_stable_and_are_not_below_their_release() {
        for stable in ["1.1.1w", "3.3a", "b999", "4.1.0.Final", "9.6p1"] {
            assert!(Version::of(stable).is_stable(), "{stable}");
        }
        for unstable in ["2.0rc", "2.0-b", "1.0b2", "1.0-dev", "nightly"] {
            assert!(!Version::of(unstable).is_stable(), "{unstable}");
        }
        let below =
            ["11.99", "12.0-rc1", "12"].map(|it| Version::of(it).is_below(&Version::of("12")));
        assert_eq!(below, [true, false, false]);
    }

    #[test]
    fn a_family_keeps_the_name_and_the_shape_of_the_version() {
        for (tag, family) in [
            ("v1.2.0", "v[0-9]*.*"),
            ("v1.2.0-1", "v[0-9]*.*"),
            ("b999", "b[0-9]*"),
            ("core-1.0", "core-[0-9]*.*"),
            ("go1.21.0-2", "go[0-9]*.*"),
            ("gfx11-v1.2", "gfx11-v[0-9]*.*"),
            ("k8s-client-1.0", "k8s-client-[0-9]*.*"),
            ("lz4_v1.0", "lz4_v[0-9]*.*"),
            ("x264-1.0", "x264-[0-9]*.*"),
            ("OpenSSL_1_1_1w", "OpenSSL_[0-9]*"),
            ("2024-01-31", "[0-9]*"),
        ] {
            assert_eq!(family_of(tag).as_deref(), Some(family), "{tag}");
        }
        assert_eq!(family_of("latest"), None);
    }
}

//! Orders tag names as versions: `v1.10` is after `v1.9`, and `v2.0-rc1` is before `v2.0`.

use crate::git::Tag;

const PRE_RELEASE_WORDS: [&str; 28] = [
    "alpha",
    "beta",
    "rc",
    "cr",
    "pre",
    "prerelease",
    "preview",
    "candidate",
    "milestone",
    "dev",
    "devel",
    "develop",
    "development",
    "snapshot",
    "nightly",
    "daily",
    "weekly",
    "canary",
    "next",
    "edge",
    "ea",
    "test",
    "testing",
    "experimental",
    "exp",
    "unstable",
    "draft",
    "wip",
];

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
    /// The words that say nothing of order, such as `fips` or `cuda12`.
    pub flavour: Vec<String>,
    /// Whether the name ends in a commit's id.
    pub has_hash: bool,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    PreRelease,
    Final,
    PostRelease,
}

impl Stage {
    /// `None` for a word of a flavour.
    fn named_by(word: &str) -> Option<Stage> {
        match word {
            "final" | "release" | "stable" | "ga" | "lts" => Some(Stage::Final),
            "post" | "patch" | "p" | "pl" | "sp" | "u" | "r" | "hotfix" => Some(Stage::PostRelease),
            // As in `x86` and `x64`.
            "x" => None,
            _ if word.len() == 1 || PRE_RELEASE_WORDS.contains(&word) => Some(Stage::PreRelease),
            _ => None,
        }
    }
}

impl Version {
    /// Whatever comes before the first digit is ignored.
    pub fn of(tag: &str) -> Version {
        let bare = Hashes::default().strip(tag);
        Version::of_bare(bare).hashed_if(bare != tag)
    }

    pub fn hashed_if(self, has_hash: bool) -> Version {
        Version { has_hash, ..self }
    }

    /// For a name whose hash has been stripped.
    pub fn of_bare(tag: &str) -> Version {
        let from_digits = tag.trim_start_matches(|c: char| !c.is_ascii_digit()).to_lowercase();
        let (without_build, build) = from_digits.split_once('+').unwrap_or((&from_digits, ""));
        let end = without_build.find(|c: char| c.is_alphabetic()).unwrap_or(without_build.len());
        let (release, suffix) = without_build.split_at(end);
        let mut numbers: Vec<u128> =
            release.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok()).collect();
        while numbers.last() == Some(&0) && numbers.len() > 1 {
            numbers.pop();
        }
        let (letter, suffix) = suffix.split_at(letter_length(release, suffix));
        let mut stage = None;
        let mut ordering = Vec::new();
        let mut flavour = Vec::new();
        for part in suffix.split(['-', '.', '_']) {
            let word = leading_word(part);
            match Stage::named_by(word) {
                None if !word.is_empty() => {
                    flavour.push(part.to_owned());
                    continue;
                }
                // A lone letter further on numbers a build, as in `8u392-b08`.
                Some(Stage::PreRelease) if word.len() > 1 => stage = Some(Stage::PreRelease),
                named => stage = stage.or(named),
            }
            ordering.push(part);
        }
        // After a `+`, numbers count builds, so `+k3s1` and `+k3s2` are one flavour.
        let build_words = build.split(['-', '.', '_']).map(leading_word);
        let is_flavour = |word: &&str| word.len() > 1 && *word != "build";
        flavour.extend(build_words.filter(is_flavour).map(str::to_owned));
        Version {
            numbers,
            letter: letter.to_owned(),
            stage: stage.unwrap_or(Stage::Final),
            suffix: words(&ordering.join(".")),
            build: words(build),
            flavour,
            has_hash: false,
        }
    }

    /// Whether it is a version and nothing else.
    pub fn is_plain(&self) -> bool {
        !self.numbers.is_empty() && self.flavour.is_empty() && !self.has_hash
    }

    /// Whether it could be the next release after `earlier`: it skips no major version.
    pub fn is_near(&self, earlier: &Version) -> bool {
        let majors = self.numbers.first().zip(earlier.numbers.first());
        majors.is_some_and(|(own, earlier)| own.saturating_sub(*earlier) <= 1)
    }

    pub fn is_pre_release(&self) -> bool {
        !self.numbers.is_empty() && self.stage == Stage::PreRelease
    }

    pub fn is_stable(&self) -> bool {
        !self.numbers.is_empty() && self.stage != Stage::PreRelease
    }

    /// By its numbers alone: `12.0-rc1` is not below `12`.
    pub fn is_below(&self, limit: &Version) -> bool {
        self.numbers < limit.numbers
    }
}

fn leading_word(part: &str) -> &str {
    part.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default()
}

/// Tells the commit id at the end of a tag's name, as in `main-820-de298c2`, from a number.
#[derive(Default)]
pub struct Hashes {
    /// One id in 27 has only digits. It is known by being as long as those of other tags.
    lengths: Vec<usize>,
}

impl Hashes {
    pub fn among<'a>(tags: impl Iterator<Item = &'a Tag>) -> Hashes {
        let mut lengths = Vec::new();
        for tag in tags {
            if let Some((_, hex)) = split_hex(&tag.name)
                && !lengths.contains(&hex.len())
                && (hex.contains(char::is_alphabetic) || tag.id.to_string().starts_with(hex))
            {
                lengths.push(hex.len());
            }
        }
        Hashes { lengths }
    }

    pub fn strip<'a>(&self, name: &'a str) -> &'a str {
        match split_hex(name) {
            Some((rest, hex)) if hex.contains(char::is_alphabetic) => rest,
            Some((rest, hex)) if self.lengths.contains(&hex.len()) => rest,
            _ => name,
        }
    }
}

/// Splits off the last part of a name, if that could be a commit's id and is no date.
fn split_hex(name: &str) -> Option<(&str, &str)> {
    let (rest, last) = name.rsplit_once(['-', '_', '+', '.'])?;
    let hex = last.strip_prefix('g').unwrap_or(last);
    let is_hex = (7..=40).contains(&hex.len()) && hex.bytes().all(|it| it.is_ascii_hexdigit());
    let is_date =
        |start: &str| start.starts_with("20") && start.parse::<jiff::civil::Date>().is_ok();
    (is_hex && !hex.get(..8).is_some_and(is_date)).then_some((rest, hex))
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

/// What a tag has before its version, and whether that version has a dot.
#[derive(Clone, Copy, PartialEq)]
pub struct Shape<'a> {
    pub prefix: &'a str,
    pub is_dotted: bool,
}

/// The glob for the tags that are shaped like this one. `None` for a tag with no version in it.
pub fn family_of(tag: &str) -> Option<String> {
    let shape = shape_of(tag)?;
    // This leaves out tags such as `v2`, which moves, and `20240101`.
    let dots = if shape.is_dotted { ".*" } else { "" };
    Some(format!("{}[0-9]*{dots}", globset::escape(shape.prefix)))
}

/// `None` for a tag with no version in it.
pub fn shape_of(tag: &str) -> Option<Shape<'_>> {
    let tag = Hashes::default().strip(tag);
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
    Some(Shape { prefix: &tag[..start], is_dotted: is_dotted(start) })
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
    fn a_flavour_is_read_apart_from_the_stage() {
        for (tag, flavour, is_stable) in [
            ("v1.0.0-fips", "fips", true),
            ("v1.0.0-fips.2", "fips", true),
            ("v1.0.0-rc1-FIPS", "fips", false),
            ("v1.0.0-fips-beta.1", "fips", false),
            ("v1.0-cuda12-x86_64", "cuda12 x86", true),
            ("v1.0+cpu", "cpu", true),
            ("v1.0+build.5", "", true),
            ("8u392-b08", "", true),
            ("main-820-de298c2", "", true),
        ] {
            let version = Version::of(tag);
            assert_eq!(version.flavour.join(" "), flavour, "{tag}");
            assert_eq!(version.is_stable(), is_stable, "{tag}");
        }
    }

    #[test]
    fn a_hash_is_no_version_and_a_date_is_no_hash() {
        assert_eq!(Version::of("main-8-99a9999"), Version::of("main-8-g11b1111"));
        assert_eq!(family_of("master-fff0e0e"), None);
        let hashes = Hashes { lengths: vec![7, 8] };
        assert_eq!(hashes.strip("main-9251756"), "main");
        assert_eq!(hashes.strip("nightly-20260101"), "nightly-20260101");
        assert_eq!(Hashes::default().strip("build-9251756"), "build-9251756");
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

//! Orders tag names as versions: `v1.10` is after `v1.9`, and `v2.0-rc1` is before `v2.0`.

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    numbers: Vec<u128>,
    stage: Stage,
    suffix: Vec<(String, u128)>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Before,
    Final,
    After,
}

impl Version {
    pub fn of(tag: &str) -> Version {
        let from_digits = tag.trim_start_matches(|c: char| !c.is_ascii_digit());
        let without_build = from_digits.split('+').next().unwrap_or_default();
        let end = without_build.find(|c: char| c.is_alphabetic()).unwrap_or(without_build.len());
        let (release, suffix) = without_build.split_at(end);
        let mut numbers: Vec<u128> =
            release.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok()).collect();
        while numbers.last() == Some(&0) && numbers.len() > 1 {
            numbers.pop();
        }
        let suffix = words(&suffix.to_lowercase());
        let stage = match suffix.first().map(|(word, _)| &**word) {
            None => Stage::Final,
            Some("post" | "patch" | "p" | "hotfix") => Stage::After,
            Some(_) => Stage::Before,
        };
        Version { numbers, stage, suffix }
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_order_as_versions() {
        let ascending = [
            "vnext",
            "v1.9",
            "v1.10",
            "v2.0-alpha",
            "v2.0-rc.2",
            "v2.0.0rc10",
            "v2.0",
            "v2.0.post1",
            "v2.0.1+x",
            "v10",
        ];
        assert!(ascending.map(Version::of).is_sorted_by(|earlier, later| earlier < later));
    }
}

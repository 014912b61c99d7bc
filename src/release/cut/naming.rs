//! The names of a release: its tag, its version and its files. Nothing here reads or writes.

use jiff::civil::Date;

use crate::base::text::own_regex;
use crate::base::{Error, Result};
use crate::config::template;
use crate::git::{Id, RefName, Tag};
use crate::release::label::Label;

/// All that decides a release's tag.
pub struct Naming<'a> {
    /// A tag, or a pattern with parts of a date.
    pub pattern: &'a str,
    pub commit: Id,
    pub today: Date,
    /// Those of this clone, and those of its remote.
    pub tags: &'a [Tag],
    /// What a run that died was about to release.
    pub unfinished: Option<&'a Label>,
}

impl Naming<'_> {
    pub fn tag(&self) -> Result<RefName> {
        let is_calendar = !template::placeholders(self.pattern).is_empty();
        let name = if is_calendar { self.calendar_tag() } else { self.pattern.to_owned() };
        if let Some(other) = self.obstacle_to(&name) {
            let fault = match other.name == name {
                true => format!("the tag {name} names another commit, {}", other.id.short()),
                false => format!("git can't have a tag {name} beside the tag {}", other.name),
            };
            return Err(Error::refused(fault).hint("choose another name with --tag"));
        }
        name.parse().map_err(Error::invalid)
    }

    fn calendar_tag(&self) -> String {
        let own = self.tags.iter().filter(|tag| tag.id == self.commit).map(|tag| &tag.name);
        let unfinished = self.unfinished.filter(|it| it.commit == self.commit).map(|it| &it.tag);
        let shape = self.shape();
        let is_usable = |name: &&String| shape.is_match(name) && !self.is_taken(name);
        if let Some(name) = own.filter(is_usable).min().or(unfinished.filter(is_usable)) {
            return name.clone();
        }
        let first = template::fill(self.pattern, |part| Some(self.part_of_date(part)));
        let mut name = first.clone();
        let mut serial = 0;
        while self.is_taken(&name) {
            serial += 1;
            name = format!("{first}.{serial}");
        }
        name
    }

    /// Around New Year, a week may belong to the other year.
    fn part_of_date(&self, part: &str) -> String {
        let week = self.today.iso_week_date();
        match part {
            "year" if self.pattern.contains("{week}") => week.year().to_string(),
            "year" => self.today.year().to_string(),
            "week" => format!("{:02}", week.week()),
            "month" => format!("{:02}", self.today.month()),
            _ => format!("{:02}", self.today.day()),
        }
    }

    /// Matches what the pattern gives on any day.
    fn shape(&self) -> regex::Regex {
        let mut shape = regex::escape(self.pattern).replace(r"\{year\}", "[0-9]{4}");
        for part in [r"\{month\}", r"\{week\}", r"\{day\}"] {
            shape = shape.replace(part, "[0-9]{2}");
        }
        own_regex(&format!(r"^{shape}(\.[0-9]+)?$"))
    }

    fn is_taken(&self, name: &str) -> bool {
        self.tags.iter().any(|tag| tag.name == name && tag.id != self.commit)
    }

    fn obstacle_to(&self, name: &str) -> Option<&Tag> {
        let is_under = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'))
        };
        self.tags.iter().find(|tag| {
            tag.name == name && tag.id != self.commit
                || is_under(name, &tag.name)
                || is_under(&tag.name, name)
        })
    }
}

/// A version that distributions' package tools accept: it starts with a digit, and has no dash.
pub fn version_of(tag: &str) -> String {
    let plain = dotted(tag.strip_prefix('v').unwrap_or(tag), "._");
    match plain.find(|c: char| c.is_ascii_digit()) {
        Some(first_digit) => plain[first_digit..].to_owned(),
        None => format!("0.{plain}"),
    }
}

/// A name that no forge changes, so that `SHA256SUMS` still holds for a download.
pub fn portable(name: &str) -> String {
    dotted(name, "_-+").trim_start_matches(['.', '-']).trim_end_matches('.').to_owned()
}

/// Turns into one dot each run of characters that are not letters, digits or among `kept`.
fn dotted(text: &str, kept: &str) -> String {
    let others = own_regex(&format!("[^A-Za-z0-9{}]+", regex::escape(kept)));
    others.replace_all(text, ".").into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(digit: u8) -> Id {
        Id::parse(&digit.to_string().repeat(40)).unwrap()
    }

    /// For commit 1.
    fn tag_for(pattern: &str, today: &str, tags: &[(&str, u8)]) -> Result<String> {
        let tag = |&(name, at): &(&str, u8)| Tag { name: name.into(), id: id(at), object: id(at) };
        let tags = &Vec::from_iter(tags.iter().map(tag));
        let today = today.parse().unwrap();
        let naming = Naming { pattern, commit: id(1), today, tags, unfinished: None };
        naming.tag().map(|name| name.to_string())
    }

    #[test]
    fn the_year_is_the_weeks_only_beside_a_week() {
        for (pattern, today, expected) in [
            ("v{year}.{week}", "2031-02-12", "v2031.07"),
            ("v{year}.{week}", "2027-01-01", "v2026.53"),
            ("v{year}.{week}", "2024-12-30", "v2025.01"),
            ("{year}-{month}-{day}", "2027-01-01", "2027-01-01"),
        ] {
            assert_eq!(tag_for(pattern, today, &[]).unwrap(), expected);
        }
    }

    #[test]
    fn a_calendar_tag_is_the_commits_own_or_the_first_that_is_free() {
        let weekly = |tags: &[(&str, u8)]| tag_for("v{year}.{week}", "2031-02-12", tags).unwrap();
        assert_eq!(weekly(&[("v2031.07", 2), ("v2031.07.1", 3)]), "v2031.07.2");
        assert_eq!(weekly(&[("v2031.07", 2), ("v2031.05.1", 1)]), "v2031.05.1");
        assert_eq!(weekly(&[("nightly", 1), ("v1.2", 1)]), "v2031.07");
        // The remote has given this clone's unpushed tag to another commit.
        assert_eq!(weekly(&[("v2031.07", 1), ("v2031.07", 2)]), "v2031.07.1");
    }

    #[test]
    fn a_given_tag_is_never_changed() {
        assert_eq!(tag_for("v1", "2031-02-12", &[("v1", 1), ("v1.1", 2)]).unwrap(), "v1");
        for tags in [[("v1", 2)], [("v1/rc", 1)]] {
            assert!(tag_for("v1", "2031-02-12", &tags).is_err());
        }
    }

    #[test]
    fn a_version_starts_with_a_digit_and_has_no_dash() {
        let tags = ["v2031.07", "rc-2031-02-03", "v1.2.0-rc+1", "app/v1_2", "nightly", "a--b"];
        let versions = ["2031.07", "2031.02.03", "1.2.0.rc.1", "1_2", "0.nightly", "0.a.b"];
        assert_eq!(tags.map(version_of), versions);
    }

    #[test]
    fn a_portable_name_stays_as_it_is() {
        let names = ["app-1.0+cpu_x64.whl", "my app (1).zip", "app_1~rc1.deb", ".hidden.", "-é"];
        let expected = ["app-1.0+cpu_x64.whl", "my.app.1.zip", "app_1.rc1.deb", "hidden", ""];
        assert_eq!(names.map(portable), expected);
        assert_eq!(expected.map(portable), expected);
    }
}

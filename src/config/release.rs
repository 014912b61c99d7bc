//! The `[release]` table: how a release is named, and the commands that make its packages.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fault::{Checked, ensure};
use super::validate_check::ensure_known;
use super::{GateConfig, Globs, Schedule, Span, template};
use crate::git::RefName;

const TAG_PLACEHOLDERS: [&str; 4] = ["year", "month", "week", "day"];
const PACKAGE_PLACEHOLDERS: [&str; 5] = ["source", "build", "out", "version", "tag"];

/// What `release` makes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReleaseConfig {
    /// The tag where `--tag` gives none. It may have {year}, {month}, {week} and {day}.
    pub tag: Option<String>,
    /// When the release workflow runs by itself: five fields of cron, in UTC.
    pub schedule: Option<Schedule>,
    /// The commands that write the packages, in order.
    pub package: Vec<PackageCommand>,
}

/// A command that writes packages into `{out}`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PackageCommand {
    /// The program and its arguments, with {source}, {build}, {out}, {version} and {tag}. There is no shell.
    pub run: Vec<String>,
    /// The gate's build that it packages. The default is the only one, or the only public one.
    pub build: Option<String>,
    /// Variables of ours that it gets, beyond the base environment. `*` matches any text.
    #[serde(default)]
    pub pass_env: Globs,
    /// The default is "1h".
    pub timeout: Option<Span>,
}

impl PackageCommand {
    /// The name of the build that it packages, if any.
    pub fn build_in<'a>(&'a self, gate: &'a GateConfig) -> Option<&'a str> {
        if let Some(name) = &self.build {
            return Some(name);
        }
        let mut builds = Vec::from_iter(&gate.builds);
        if builds.len() > 1 {
            builds.retain(|(_, build)| !build.is_private());
        }
        match builds[..] {
            [(name, _)] => Some(name),
            _ => None,
        }
    }

    fn names_build_folder(&self) -> bool {
        self.run.iter().flat_map(|word| template::placeholders(word)).any(|name| name == "build")
    }
}

impl ReleaseConfig {
    /// Says what is wrong with a tag, or with a pattern for tags.
    pub fn fault_in_tag(pattern: &str) -> Option<String> {
        let is_unknown = |name: &String| !TAG_PLACEHOLDERS.contains(&&**name);
        if let Some(name) = template::placeholders(pattern).into_iter().find(is_unknown) {
            return Some(format!(
                "unknown placeholder {{{name}}}; expected one of {{year}}, {{month}}, {{week}}, {{day}}"
            ));
        }
        let example = template::fill(pattern, |_| Some("1".to_owned()));
        let is_valid = example.parse::<RefName>().is_ok()
            && !["HEAD", "@"].contains(&&*example)
            && !example.starts_with("refs/")
            && !example.contains(['{', '}']);
        (!is_valid).then(|| format!("`{pattern}` is not a valid name for a tag"))
    }

    pub(super) fn validate(&self, gate: Option<&GateConfig>) -> Checked {
        if let Some(fault) = self.tag.as_deref().and_then(ReleaseConfig::fault_in_tag) {
            return ensure(false, &["release", "tag"], fault);
        }
        let is_scheduled = self.schedule.as_ref().is_some_and(|it| it.cron().is_some());
        let has_date = self.tag.as_ref().is_some_and(|tag| !template::placeholders(tag).is_empty());
        let expected = "expected a `tag` with a date in it, such as \"v{year}.{week}\"";
        ensure(!is_scheduled || has_date, &["release", "schedule"], expected)?;
        let builds = gate.map(GateConfig::all_builds).unwrap_or_default();
        let known = Vec::from_iter(builds.keys().map(String::as_str)).join(", ");
        for (index, command) in self.package.iter().enumerate() {
            let keys = ["release", "package", &index.to_string()];
            ensure(!command.run.is_empty(), &keys, "expected a program in `run`")?;
            ensure_known(&command.run, &PACKAGE_PLACEHOLDERS, &keys)?;
            if let Some(name) = &command.build {
                let fault = format!("there is no [gate.builds.{name}]");
                ensure(builds.contains_key(name), &keys, fault)?;
            }
            let is_ambiguous = builds.len() > 1
                && command.names_build_folder()
                && gate.and_then(|gate| command.build_in(gate)).is_none();
            ensure(!is_ambiguous, &keys, format!("expected `build` to name one of: {known}"))?;
        }
        Ok(())
    }
}

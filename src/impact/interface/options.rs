//! Options that we pass and that stop working, and defaults that flip under us.

use super::offer::{Declared, Deprecation, Offer, may_hide};
use super::uses::{Setting, Uses};
use crate::impact::finding::{Finding, Kind, Level};

/// With these words in its name or its folder, an option is about upstream's own development.
const DEVELOPMENT: &str = "bench benchmark benchmarks coverage demo demos doc docs documentation \
    example examples fuzz fuzzer fuzzers lint pedantic sample samples sanitize test testing tests \
    tidy warning warnings werror";

/// Names that start so belong to no one project.
const COMMON_STARTS: [&str; 5] = ["BUILD_", "ENABLE_", "DISABLE_", "USE_", "WITH_"];

pub(super) struct Options<'a> {
    pub uses: &'a Uses,
    pub old: &'a Offer,
    pub new: &'a Offer,
    /// Whether another pin could be the one that an option is meant for.
    pub has_other_pins: bool,
}

/// CMake and its toolchain files read these, whether or not a project does.
fn is_cmakes_own(name: &str) -> bool {
    ["CMAKE_", "ANDROID_", "CPACK_", "FETCHCONTENT_", "VCPKG_"]
        .iter()
        .any(|it| name.starts_with(it))
        || matches!(name, "BUILD_SHARED_LIBS" | "BUILD_TESTING")
}

/// Whether `name` is something that a user of `offer` is meant to set.
pub(super) fn is_offered(offer: &Offer, name: &str) -> bool {
    // An option needs no declaration, but then only the project's prefix tells it from a local.
    let has_own_prefix = || {
        let prefix = name.split_inclusive('_').next().filter(|it| it.ends_with('_'));
        prefix.is_some_and(|prefix| offer.options.keys().any(|it| it.starts_with(prefix)))
    };
    let is_known = offer.options.contains_key(name) || offer.deprecated.contains_key(name);
    !is_cmakes_own(name) && (is_known || offer.read.contains(name) && has_own_prefix())
}

impl Options<'_> {
    pub fn retired(&self) -> Vec<Finding> {
        let passed = self.uses.options.iter().filter(|(name, _)| is_offered(self.old, name));
        passed.filter_map(|(name, settings)| self.judge(name, settings)).collect()
    }

    fn judge(&self, name: &str, settings: &[Setting]) -> Option<Finding> {
        let Options { old, new, .. } = self;
        let is_common = COMMON_STARTS.iter().any(|it| name.starts_with(it));
        let is_shared = self.uses.read.contains(name) || is_common && self.has_other_pins;
        let (is_sure, what) = match new.deprecated.get(name) {
            Some(how) if Some(how) <= old.deprecated.get(name) => return None,
            Some(Deprecation::Fails) if settings.iter().any(|it| !it.is_off) => {
                (true, "is now refused by CMake")
            }
            Some(_) => (false, "is a deprecated CMake option now"),
            None if new.options.contains_key(name) => return None,
            None if new.read.contains(name) || new.mentioned.contains_key(name) => return None,
            None => {
                let was_declared =
                    old.options.contains_key(name) || old.deprecated.contains_key(name);
                let is_sure = was_declared && !may_hide(&old.options, &new.options, name);
                (is_sure, "is no longer a CMake option, so setting it does nothing")
            }
        };
        let level = if is_sure && !is_shared { Level::Breaks } else { Level::Look };
        let heir = self.heir(name).map(|heir| format!("; {heir} is new")).unwrap_or_default();
        let mut finding = Finding::new(Kind::Option, name, level, format!("{what}{heir}"));
        finding.used_at = settings.iter().map(|it| it.at.clone()).collect();
        finding.used_at.dedup();
        Some(finding)
    }

    /// A new option that differs only in its prefix.
    fn heir(&self, name: &str) -> Option<&String> {
        let (_, rest) = name.split_once('_')?;
        let mut gained = self.new.options.keys().filter(|it| !self.old.options.contains_key(*it));
        gained.find(|it| it.split_once('_').is_some_and(|(_, other)| other == rest))
    }

    pub fn flipped(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (name, declared) in &self.new.options {
            let before = self.old.options.get(name).and_then(|it| it.default.as_ref());
            if let Some((before, now)) = before.zip(declared.default.as_ref())
                && before != now
                && self.reaches_us(name, declared)
            {
                let what = format!("is now {now} by default, and nothing here sets it");
                findings.push(Finding::new(Kind::Default, name, Level::Look, what));
            }
        }
        findings
    }

    fn reaches_us(&self, name: &str, declared: &Declared) -> bool {
        let is_development =
            |word: &str| DEVELOPMENT.split(' ').any(|it| it.eq_ignore_ascii_case(word));
        // `X_CUDA_GRAPHS` means nothing to a build that leaves `X_CUDA` off.
        let is_left_off = |parent: &str| {
            let default = self.new.options.get(parent).and_then(|it| it.default.as_deref());
            let settings = self.uses.options.get(parent);
            settings.map_or(default == Some("OFF"), |all| all.iter().all(|it| it.is_off))
        };
        !self.uses.options.contains_key(name)
            && !name.split('_').chain(declared.file.split('/')).any(is_development)
            && !name.match_indices('_').any(|(at, _)| is_left_off(&name[..at]))
    }
}

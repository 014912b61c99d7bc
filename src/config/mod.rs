//! `pins.toml`: policy only. The gitlink is the one truth for a commit, `.gitmodules` for a URL.

mod advisories;
mod check_kind;
mod ci;
mod commit;
mod each;
pub mod edit;
mod fault;
mod follow;
mod gate;
mod gate_check;
mod license;
mod pins;
mod place;
mod registry;
mod release;
mod rules;
pub mod template;
mod validate;
mod validate_check;
mod validate_gate;
mod values;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use advisories::AdvisoriesConfig;
pub use check_kind::{CaseRules, Cases, ChatRules, CheckKind, KldLimits, SpeedRules};
pub use ci::{CiConfig, ForgeKind};
pub use commit::CommitConfig;
pub use each::{Each, JsonPointer, UrlPart};
pub use follow::{Follow, Tags};
pub use gate::{Build, GateConfig};
pub use gate_check::{Expect, GateCheck, LogRules, Words};
pub use pins::{
    After, CommitNote, DownloadConfig, Fork, Group, KnownBad, PairConfig, PinConfig, Strategy,
};
pub use place::{EntryPlace, Place, ValuePattern};
pub use registry::{Backend, RegistryConfig};
pub use release::{PackageCommand, ReleaseConfig};
pub use rules::{Companion, CompanionValue, Headers, Owner, Side, SymbolRule};
pub use values::{Globs, LinePattern, Pattern, Schedule, Span};

use crate::base::text::{line_at, without_bom};
use crate::base::{Error, Result, unicode};

pub const FILE_NAME: &str = "pins.toml";
const VERSION: u32 = 1;
const SIZE_LIMIT: usize = 4 << 20;

/// The policy for a repository's pins. Every table is optional.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "pins.toml")]
pub struct Config {
    /// The format of this file: 1.
    #[serde(skip_serializing)]
    pub version: Option<u32>,
    /// Pins by name. A submodule that isn't listed is a pin too, named by its path.
    pub pins: IndexMap<String, PinConfig>,
    /// Sets of pins that another repository tests together.
    pub pairs: IndexMap<String, PairConfig>,
    /// Sets of pins that move in one commit, or not at all.
    pub groups: IndexMap<String, Group>,
    pub registry: Option<RegistryConfig>,
    /// Names that one pin uses and another must declare.
    pub symbols: IndexMap<String, SymbolRule>,
    /// Files that must name a pin's commit or tag.
    pub companions: Vec<Companion>,
    pub headers: Option<Headers>,
    pub advisories: Option<AdvisoriesConfig>,
    pub gate: Option<GateConfig>,
    pub release: Option<ReleaseConfig>,
    pub ci: CiConfig,
    pub commit: CommitConfig,
}

impl Config {
    /// `file` names the text in messages.
    pub fn parse(file: &str, text: &str) -> Result<Config> {
        if text.len() > SIZE_LIMIT {
            return Err(Error::invalid(format!("{file} is over the limit of 4 MiB")));
        }
        let text = without_bom(text);
        let mut config: Config =
            toml::from_str(text).map_err(|cause| match validate_check::faulty_key(text) {
                Some(fault) => located(file, text, offset_of(text, &fault.keys), &fault.message),
                None => located(file, text, cause.span().map(|span| span.start), cause.message()),
            })?;
        validate::validate(&config)
            .map_err(|fault| located(file, text, offset_of(text, &fault.keys), &fault.message))?;
        config.gate.iter_mut().for_each(|gate| gate.guard_private_sources(&config.pins));
        // Which build a command packages depends on which are private.
        (config.release.iter().try_for_each(|release| release.validate(config.gate.as_ref())))
            .map_err(|fault| located(file, text, offset_of(text, &fault.keys), &fault.message))?;
        Ok(config)
    }

    pub fn has_each(&self) -> bool {
        self.pins.values().any(|pin| pin.each.is_some())
    }

    /// The names that the gate, groups and companions use, and that no table has. Only an entry
    /// of `each` can have such a name.
    pub fn entry_names(&self) -> impl Iterator<Item = &String> {
        let gate = self.gate.iter();
        let of_checks = gate.clone().flat_map(|it| it.checks.values()).flat_map(|it| &it.pins);
        let names = (gate.flat_map(|it| &it.pins).chain(of_checks.flatten()))
            .chain(self.groups.values().flat_map(|it| &it.pins))
            .chain(self.companions.iter().map(|it| &it.pin));
        names.filter(|name| !self.pins.contains_key(*name))
    }

    /// Those of each pin that `moves`, and then those of its pair or group.
    pub(crate) fn after_commands(&self, moves: impl Fn(&String) -> bool) -> Vec<&After> {
        let pins = self.pins.iter().filter(|(name, _)| moves(name)).flat_map(|(_, it)| &it.after);
        let pairs = self.pairs.values().filter(|it| it.pins.keys().any(&moves));
        let groups = self.groups.values().filter(|it| it.pins.iter().any(&moves));
        pins.chain(pairs.flat_map(|it| &it.after)).chain(groups.flat_map(|it| &it.after)).collect()
    }
}

fn located(file: &str, text: &str, offset: Option<usize>, message: &str) -> Error {
    let number = line_at(text, offset.unwrap_or(0));
    let whole = text.lines().nth(number - 1).unwrap_or_default();
    let line = crate::base::text::clip(whole.trim(), 120);
    // A URL on the line may contain a password.
    let shown = if line.is_empty() || line.contains("://") && line.contains('@') {
        String::new()
    } else {
        format!(", in `{line}`")
    };
    let message = format!("{file}:{number}: {}{shown}", message.trim());
    let at_fault = offset.and_then(|offset| text.get(offset..)?.chars().next());
    match confusable_in(whole, at_fault) {
        Some(name) => Error::invalid(format!("{message}; the line has the character {name}"))
            .hint("type that line again, with plain spaces, quotes and signs"),
        None => {
            Error::invalid(message).hint("fix that line; `onebit-pins schema` describes every key")
        }
    }
}

/// Names the character that the parser stopped at, or else another before the line's comment.
fn confusable_in(line: &str, at_fault: Option<char>) -> Option<String> {
    let at_fault = at_fault.filter(|&it| line.contains(it)).map(String::from).unwrap_or_default();
    let code = line.split('#').next().unwrap_or_default();
    unicode::first_confusable(&at_fault).or_else(|| unicode::first_confusable(code))
}

/// Where the deepest of `keys` that the text has begins.
fn offset_of(text: &str, keys: &[String]) -> Option<usize> {
    let document = toml_edit::Document::parse(text).ok()?;
    let (mut item, mut offset) = (document.as_item(), None);
    for key in keys {
        let by_index = || item.get(key.parse::<usize>().ok()?);
        let Some(inner) = item.get(key).or_else(by_index) else { break };
        offset = inner.span().map(|span| span.start).or(offset);
        item = inner;
    }
    offset
}

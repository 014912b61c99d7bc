//! The workflow that cuts and publishes a release.

use super::bumps::schedule_lines;
use super::steps::{Steps, gate_runners};
use super::template::only_if;
use crate::config::{ForgeKind, ReleaseConfig, Schedule};
use crate::pins::Pins;

const HOSTED_RUNNER: &str = "ubuntu-latest";
const STATUSES: &str = "      statuses: write # the gate's verdict\n";
/// Only changes to pins have had the gate, and CI trusts no receipt until it is published.
const GATE: &str = r#"      - run: onebit-pins gate run --isolated --base HEAD --out "$RUNNER_TEMP/receipt.json"
      - if: ${{ !cancelled() }}
        run: onebit-pins gate report "$RUNNER_TEMP/receipt.json" --publish
        env:
          GITHUB_TOKEN: ${{ github.token }}
"#;

pub(super) fn workflow(pins: &Pins, config: &ReleaseConfig, steps: &Steps, minutes: u64) -> String {
    let gate = pins.config.gate.as_ref().filter(|gate| !gate.checks.is_empty());
    let runners = gate.map_or(HOSTED_RUNNER.to_owned(), |gate| gate_runners(pins, gate));
    let has_tag = config.tag.is_some();
    let token = match pins.config.ci.forge {
        // Gitea doesn't let a job's own token download the files of a private repository's release.
        Some(ForgeKind::Gitea) => {
            format!("secrets.{} || github.token", pins.config.ci.secret_name())
        }
        _ => "github.token".to_owned(),
    };
    steps.fill(
        include_str!("release.yml"),
        &[
            ("SCHEDULE", &schedule_lines(config.schedule.as_ref().and_then(Schedule::cron))),
            ("OR_DEFAULT", only_if(has_tag, ", or nothing for the one in pins.toml")),
            ("REQUIRED", &(!has_tag).to_string()),
            ("RUNNERS", &runners),
            ("MINUTES", &minutes.to_string()),
            ("STATUSES", only_if(gate.is_some(), STATUSES)),
            ("RELEASE_TOKEN", &token),
            ("GATE", only_if(gate.is_some(), GATE)),
        ],
    )
}

//! The rules of `[gate]`, so that a mistake is refused before anything builds.

use super::fault::{Checked, ensure, ensure_pin, ensure_pins};
use super::validate_check::{ensure_failures, ensure_known, ensure_name, validate_check};
use super::{Config, GateConfig};

const CELL_LIMIT: usize = 10_000;
const BUILD_PLACEHOLDERS: [&str; 3] = ["source", "build", "private"];

pub fn validate(config: &Config, gate: &GateConfig) -> Checked {
    for pin in &gate.pins {
        ensure_pins(config, pin, &["gate", "pins"])?;
    }
    for pin in gate.sources.iter().flatten() {
        ensure_pin(config, pin, &["gate", "sources"])?;
    }
    ensure(
        gate.shards.is_none_or(|shards| (1..=256).contains(&shards)),
        &["gate", "shards"],
        "expected 1 to 256",
    )?;
    ensure(
        gate.toolchain.iter().all(|command| !command.is_empty()),
        &["gate", "toolchain"],
        "expected a program",
    )?;
    ensure_failures(&gate.incomplete_exits, &["gate", "incomplete_exits"])?;
    ensure_known(gate.env.values(), &BUILD_PLACEHOLDERS, &["gate", "env"])?;
    let is_label = |it: &String| {
        !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    ensure(
        gate.runs_on.iter().all(is_label),
        &["gate", "runs_on"],
        "expected labels of letters, digits, `.`, `_` and `-`",
    )?;
    for (name, model) in &gate.models {
        let is_digest =
            |text: &String| text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        ensure(
            model.sha256.as_ref().is_none_or(is_digest),
            &["gate", "models", name],
            "expected a sha256 of 64 hex digits",
        )?;
    }
    for (name, build) in &gate.builds {
        let at = |key| ["gate", "builds", name, key];
        ensure_name(name, &at(""))?;
        ensure(
            build.steps.iter().all(|step| !step.is_empty()),
            &at("steps"),
            "expected a program in every step",
        )?;
        ensure_known(build.steps.iter().flatten(), &BUILD_PLACEHOLDERS, &at("steps"))?;
        ensure_failures(&build.incomplete_exits, &at("incomplete_exits"))?;
        for check in &build.public_cases {
            let found = gate.checks.get(check);
            ensure(
                found.is_some(),
                &at("public_cases"),
                format!("there is no [gate.checks.{check}]"),
            )?;
            let is_public =
                found.is_some_and(|it| !it.words().any(|word| word.contains("{private}")));
            ensure(is_public, &at("public_cases"), format!("`{check}` reads the private tree"))?;
        }
        ensure_known(build.env.values(), &BUILD_PLACEHOLDERS, &at("env"))?;
    }
    let mut cells = 0_usize;
    for (name, check) in &gate.checks {
        validate_check(gate, name, check)?;
        for pin in check.pins.iter().flatten() {
            ensure_pins(config, pin, &["gate", "checks", name, "pins"])?;
        }
        let combinations = check
            .matrix
            .values()
            .fold(gate.builds.len().max(1) * check.rows.len().max(1), |count, axis| {
                count.saturating_mul(axis.len())
            });
        cells = cells.saturating_add(combinations);
        ensure(
            cells <= CELL_LIMIT,
            &["gate", "checks", name, "matrix"],
            format!("the gate is over the limit of {CELL_LIMIT} cells"),
        )?;
    }
    Ok(())
}

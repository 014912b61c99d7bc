//! The rules of `[gate]`, so that a mistake is refused before anything builds.

use indexmap::IndexMap;

use super::fault::{Checked, ensure, ensure_pin};
use super::{CheckKind, Config, GateCheck, GateConfig, Words, template};

const CELL_LIMIT: usize = 10_000;
const BUILD_PLACEHOLDERS: [&str; 3] = ["source", "build", "private"];
const CHECK_PLACEHOLDERS: [&str; 7] =
    ["source", "build", "private", "models", "cell", "port", "junit"];

pub fn validate(config: &Config, gate: &GateConfig) -> Checked {
    for (key, names) in [("pins", Some(&gate.pins)), ("sources", gate.sources.as_ref())] {
        names.into_iter().flatten().try_for_each(|pin| ensure_pin(config, pin, &["gate", key]))?;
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
        ensure_known(build.env.values(), &BUILD_PLACEHOLDERS, &at("env"))?;
    }
    let mut cells = 0_usize;
    for (name, check) in &gate.checks {
        validate_check(gate, name, check)?;
        validate_kind(name, check)?;
        let combinations = check
            .matrix
            .values()
            .fold(gate.builds.len().max(1), |count, axis| count.saturating_mul(axis.len()));
        cells = cells.saturating_add(combinations);
        ensure(
            cells <= CELL_LIMIT,
            &["gate", "checks", name, "matrix"],
            format!("the gate is over the limit of {CELL_LIMIT} cells"),
        )?;
    }
    Ok(())
}

fn ensure_failures(codes: &[u8], keys: &[&str]) -> Checked {
    ensure(!codes.contains(&0), keys, "expected exit codes from 1 to 255")
}

fn ensure_name(name: &str, keys: &[&str]) -> Checked {
    let fits = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    ensure(fits, keys, "expected a name of letters, digits, `.`, `_` and `-`")
}

fn ensure_known<'a>(
    words: impl IntoIterator<Item = &'a String>,
    known: &[&str],
    keys: &[&str],
) -> Checked {
    words.into_iter().flat_map(|word| template::placeholders(word)).try_for_each(|name| {
        let expected =
            known.iter().map(|name| format!("{{{name}}}")).collect::<Vec<_>>().join(", ");
        ensure(
            known.contains(&&*name),
            keys,
            format!("unknown placeholder {{{name}}}; expected one of {expected}"),
        )
    })
}

fn validate_check(gate: &GateConfig, name: &str, check: &GateCheck) -> Checked {
    let at = |key| ["gate", "checks", name, key];
    let builds = gate.all_builds();
    ensure_name(name, &at(""))?;
    ensure(!check.run.is_empty(), &at("run"), "expected a program")?;
    ensure_failures(&check.incomplete_exits, &at("incomplete_exits"))?;
    let known_builds = builds.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    for build in check.builds.iter().flatten() {
        ensure(
            builds.contains_key(build),
            &at("builds"),
            format!("there is no build `{build}`; expected one of: {known_builds}"),
        )?;
    }
    let mut known = CHECK_PLACEHOLDERS.to_vec();
    known.retain(|&name| {
        (name != "port" || check.kind == CheckKind::Chat)
            && (name != "junit" || check.kind == CheckKind::Ctest)
    });
    for (axis, values) in &check.matrix {
        let is_free = template::is_name(axis) && !CHECK_PLACEHOLDERS.contains(&&**axis);
        ensure(is_free, &at("matrix"), format!("`{axis}` can't name an axis"))?;
        let distinct: std::collections::HashSet<String> =
            values.iter().map(Words::joined).collect();
        ensure(
            !values.is_empty() && distinct.len() == values.len(),
            &at("matrix"),
            format!("expected distinct values for `{axis}`"),
        )?;
        ensure_known(values.iter().flat_map(Words::as_slice), &[], &at("matrix")).map_err(
            |mut fault| {
                fault.message = "a matrix value can't contain a placeholder".to_owned();
                fault
            },
        )?;
    }
    let axes: Vec<&str> = check.matrix.keys().map(String::as_str).collect();
    ensure_known(&check.device, &axes, &at("device"))?;
    known.extend(axes.iter().chain(check.device.as_ref().map(|_| &"device")));
    ensure_known(&check.run, &known, &at("run"))?;
    ensure_known(check.env.values(), &known, &at("env"))?;
    ensure_known(check.wrapper.as_ref().unwrap_or(&gate.wrapper), &known, &at("wrapper"))?;

    let words = check
        .run
        .iter()
        .chain(check.env.values())
        .chain(check.wrapper.as_ref().unwrap_or(&gate.wrapper));
    let on_public = builds.iter().any(|(name, build)| {
        !build.is_private() && check.builds.as_ref().is_none_or(|it| it.contains(name))
    });
    let reads_private = words.chain(gate.env.values()).any(|word| word.contains("{private}"));
    ensure(
        !(on_public && reads_private),
        &at("run"),
        "{private} is for private builds only; name them in `builds`",
    )?;

    let ensure_selects = |selector: &IndexMap<String, Words>, key| {
        selector.iter().try_for_each(|(axis, value)| {
            let on_axis = check
                .matrix
                .get(axis)
                .is_some_and(|values| values.iter().any(|it| it.joined() == value.joined()));
            let exists = on_axis || axis == "build" && builds.contains_key(&value.joined());
            ensure(exists, &at(key), format!("no cell has {axis} = `{}`", value.joined()))
        })
    };
    check.exclude.iter().try_for_each(|selector| ensure_selects(selector, "exclude"))?;
    for expect in &check.expect {
        ensure_selects(&expect.when, "expect")?;
        let has_words =
            |text: &Option<String>| text.as_ref().is_some_and(|text| !text.trim().is_empty());
        let is_whole = match (&expect.refused, &expect.fails_with) {
            (Some(_), None) => has_words(&expect.refused),
            (None, Some(_)) => has_words(&expect.fails_with) && has_words(&expect.why),
            _ => false,
        };
        ensure(is_whole, &at("expect"), "expected `refused`, or `fails_with` and `why`")?;
    }
    Ok(())
}

fn validate_kind(name: &str, check: &GateCheck) -> Checked {
    use CheckKind::{Bench, Chat, Ctest, Kld, Ops};
    let at = |key| ["gate", "checks", name, key];
    let keys: [(&str, bool, &[CheckKind]); 11] = [
        ("min_tests", check.min_tests.is_some(), &[Ops, Ctest]),
        ("flaky", !check.flaky.is_empty(), &[Ops, Ctest]),
        ("retries", check.retries.is_some(), &[Ops, Ctest]),
        ("known_failures", !check.known_failures.is_empty(), &[Ctest]),
        ("repeats", check.repeats.is_some(), &[Chat]),
        ("long_prompt_tokens", check.long_prompt_tokens.is_some(), &[Chat]),
        ("floor", !check.floor.is_empty(), &[Bench]),
        ("max_slowdown", check.max_slowdown.is_some(), &[Bench]),
        ("max_mean_kld", check.max_mean_kld.is_some(), &[Kld]),
        ("max_p99_kld", check.max_p99_kld.is_some(), &[Kld]),
        ("min_same_top", check.min_same_top.is_some(), &[Kld]),
    ];
    for (key, is_set, kinds) in keys {
        ensure(
            !is_set || kinds.contains(&check.kind),
            &at(key),
            format!("`{key}` means nothing to a check of this kind"),
        )?;
    }
    let limits = [check.max_slowdown, check.max_mean_kld, check.max_p99_kld, check.min_same_top];
    let are_numbers = limits
        .iter()
        .flatten()
        .chain(check.floor.values())
        .all(|limit| limit.is_finite() && *limit >= 0.0);
    ensure(are_numbers, &at(""), "expected limits that are finite and not negative")?;
    ensure(
        check.repeats.is_none_or(|it| (1..=100).contains(&it)),
        &at("repeats"),
        "expected 1 to 100",
    )?;
    ensure(check.retries.is_none_or(|it| it <= 20), &at("retries"), "expected at most 20")?;
    ensure(
        check.long_prompt_tokens.is_none_or(|it| it <= 1 << 20),
        &at("long_prompt_tokens"),
        "expected at most 1048576",
    )?;
    let has_device = check.device.is_some() || check.matrix.contains_key("device");
    ensure(
        has_device || !matches!(check.kind, Ops | Bench),
        &at("kind"),
        "this kind needs the `device` that must do the work",
    )?;
    let uses = |placeholder: &str| {
        check.run.iter().chain(check.env.values()).any(|word| word.contains(placeholder))
    };
    ensure(
        check.kind != Chat || uses("{port}"),
        &at("run"),
        "a chat server must be told its {port}",
    )?;
    ensure(
        check.kind != Ctest || uses("{junit}"),
        &at("run"),
        "expected `--output-junit`, `{junit}`",
    )
}

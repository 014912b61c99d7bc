//! The rules of `pins.toml` that span more than one value.

use std::collections::HashSet;

use super::fault::{Checked, ensure, ensure_pin, ensure_pins};
use super::{
    After, Config, Follow, Owner, PinConfig, Place, RegistryConfig, Strategy, UrlPart, VERSION,
};

pub fn validate(config: &Config) -> Checked {
    ensure(
        config.version.is_none_or(|version| version == VERSION),
        &["version"],
        format!("this onebit-pins reads version {VERSION}; a later one needs an upgrade"),
    )?;
    config.ci.validate()?;
    config.commit.validate()?;
    if let Some(advisories) = &config.advisories {
        advisories.validate()?;
    }
    let mut places = HashSet::new();
    for (name, pin) in &config.pins {
        validate_pin(name, pin)?;
        let place = match (&pin.file, &pin.each) {
            (Some(file), _) => (&*file.path, file.place()),
            (_, Some(each)) => {
                (&*each.path, Place::Json(format!("{}/*{}", &*each.json, &*each.revision)))
            }
            _ => (pin.path.as_deref().unwrap_or(name), Place::Line),
        };
        let clash = format!("two pins are kept at {}", place.0);
        ensure(places.insert(place), &["pins", name], clash)?;
        validate_after(config, &pin.after, ["pins", name])?;
    }
    let mut paired = HashSet::new();
    for (name, pair) in &config.pairs {
        validate_name(name, &["pairs", name])?;
        let clash = format!("a pin and a pair are both named `{name}`");
        ensure(!config.pins.contains_key(name), &["pairs", name], clash)?;
        ensure(!pair.pins.is_empty(), &["pairs", name, "pins"], "expected at least one pin")?;
        for pin in pair.pins.keys() {
            let keys = ["pairs", name, "pins", pin];
            ensure_pin(config, pin, &keys)?;
            ensure(paired.insert(pin), &keys, format!("`{pin}` is in two pairs"))?;
        }
        validate_after(config, &pair.after, ["pairs", name])?;
    }
    for (name, group) in &config.groups {
        validate_name(name, &["groups", name])?;
        let is_free = !config.pins.contains_key(name) && !config.pairs.contains_key(name);
        ensure(is_free, &["groups", name], format!("a pin or a pair is named `{name}` too"))?;
        let keys = ["groups", name, "pins"];
        ensure(!group.pins.is_empty(), &keys, "expected at least one pin")?;
        for pin in &group.pins {
            ensure_pins(config, pin, &keys)?;
            ensure(paired.insert(pin), &keys, format!("`{pin}` is in a pair or a group already"))?;
        }
        validate_after(config, &group.after, ["groups", name])?;
    }
    let is_automerged = |name: &&String| config.pins.get(*name).is_some_and(|pin| pin.automerge);
    for name in paired.into_iter().filter(is_automerged) {
        ensure(
            false,
            &["pins", name, "automerge"],
            "it moves with a pair or a group; set this there",
        )?;
    }
    for (name, rule) in &config.symbols {
        for (key, side) in [("used", &rule.used), ("declared", &rule.declared)] {
            ensure_pin(config, &side.pin, &["symbols", name, key])?;
            ensure(!side.paths.is_empty(), &["symbols", name, key], "expected at least one path")?;
        }
    }
    for (index, companion) in config.companions.iter().enumerate() {
        ensure_pins(config, &companion.pin, &["companions", &index.to_string(), "pin"])?;
        let keys = ["companions", &index.to_string(), "checks"];
        validate_places(companion.places(), &keys[..2])?;
        let is_of_gate = companion.written_by == Owner::Gate;
        let is_commit = companion.value.unwrap_or_default() == super::CompanionValue::Commit;
        // A receipt's key leaves out the whole of a file that the gate writes.
        let fits = !is_of_gate || is_commit && companion.place().is_line();
        ensure(
            fits,
            &keys[..2],
            "the gate writes only a commit, alone on a line or after a `key`",
        )?;
        let table = config.pins.get(&companion.pin);
        if table.is_some_and(|it| it.each.is_some()) {
            let has_key =
                companion.key.iter().chain(&companion.json).any(|it| it.contains("{key}"));
            let fault = "for all the entries of `each`, expected `{key}` in `json` or `key`";
            ensure(has_key, &keys[..2], fault)?;
            ensure(!is_of_gate, &keys[..2], "the gate writes a file for one pin; name the entry")?;
        }
        // A name without a table may be an entry of any list.
        let mut lists = config.pins.values().filter(|it| it.each.is_some());
        let is_private =
            table.map_or_else(|| lists.any(PinConfig::is_private), PinConfig::is_private);
        let fits = is_commit || !is_private;
        ensure(fits, &keys[..2], "this would publish the tags of a private pin")?;
        let fits = companion.checks.is_empty() != is_of_gate;
        ensure(fits, &keys, "`checks` and `written_by = \"gate\"` go together")?;
        for check in &companion.checks {
            let exists = config.gate.as_ref().is_some_and(|gate| gate.checks.contains_key(check));
            ensure(exists, &keys, format!("there is no [gate.checks.{check}]"))?;
        }
    }
    if let Some(headers) = &config.headers {
        ensure(
            !headers.text.trim().is_empty(),
            &["headers", "text"],
            "expected the header's text",
        )?;
        let foreign = headers.must_hold.iter().find(|words| !headers.text.contains(*words));
        ensure(
            foreign.is_none(),
            &["headers", "must_hold"],
            "expected parts of the header's text",
        )?;
        for marks in headers.styles.keys() {
            let fits = matches!(marks.split_whitespace().count(), 1 | 2);
            ensure(
                fits,
                &["headers", "styles", marks],
                "expected one comment mark, or two for a block",
            )?;
        }
    }
    if let Some(gate) = &config.gate {
        super::validate_gate::validate(config, gate)?;
    }
    config.registry.as_ref().map_or(Ok(()), |registry| validate_registry(config, registry))
}

fn validate_name(name: &str, keys: &[&str]) -> Checked {
    let fits = !name.is_empty()
        && !name.starts_with('-')
        && !name.contains(|c: char| c == '=' || c.is_control());
    ensure(fits, keys, "expected a name that doesn't start with `-` and has no `=`")
}

fn validate_places(mut places: impl Iterator<Item = Place>, keys: &[&str]) -> Checked {
    if let Some(Place::Json(pointer)) = places.next() {
        let example =
            "expected a JSON Pointer in `json`, which starts with `/`, like \"/revision\"";
        ensure(pointer.starts_with('/'), keys, example)?;
    }
    ensure(
        places.next().is_none(),
        keys,
        "expected only one of `key`, `pattern`, `json` and `cmake`",
    )
}

fn validate_after(config: &Config, commands: &[After], [table, name]: [&str; 2]) -> Checked {
    for (index, command) in commands.iter().enumerate() {
        let keys = [table, name, "after", &index.to_string()];
        ensure(!command.run.is_empty(), &keys, "expected a program in `run`")?;
        ensure(!command.writes.is_empty(), &keys, "expected at least one path in `writes`")?;
        command.sources.iter().flatten().try_for_each(|pin| ensure_pin(config, pin, &keys))?;
    }
    Ok(())
}

fn validate_pin(name: &str, pin: &PinConfig) -> Checked {
    let at = |key| ["pins", name, key];
    validate_name(name, &["pins", name])?;
    validate_each(name, pin)?;
    ensure(
        pin.file.is_none() || pin.path.is_none(),
        &at("path"),
        "expected `path` or `file`, not both",
    )?;
    if let Some(file) = &pin.file {
        validate_places(file.places(), &at("file"))?;
        ensure(pin.url.is_some() || file.cmake.is_some(), &at("file"), "a file pin needs a `url`")?;
    }
    for download in &pin.downloads {
        let is_known =
            |rest: &str| ["tag}", "version}", "commit}"].iter().any(|it| rest.starts_with(it));
        let has_scheme =
            ["https://", "http://", "file://"].iter().any(|it| download.url.starts_with(it));
        ensure(
            has_scheme && download.url.split('{').skip(1).all(is_known),
            &at("downloads"),
            "expected an address in `url`, in which only {tag}, {version} and {commit} are filled in",
        )?;
        download
            .hash
            .iter()
            .try_for_each(|hash| validate_places(hash.places(), &at("downloads")))?;
    }
    ensure(
        pin.file.is_some() || pin.url.is_none(),
        &at("url"),
        "a submodule's URL belongs in .gitmodules",
    )?;
    ensure(
        pin.is_private() || !pin.access_optional,
        &at("access_optional"),
        "this is for private pins only",
    )?;
    ensure(
        pin.hold.is_none() || pin.hold_file.is_none(),
        &at("hold"),
        "expected `hold` or `hold_file`, not both",
    )?;
    let reasons = [("off_branch", &pin.off_branch), ("off_pair", &pin.off_pair)];
    for (key, exceptions) in reasons {
        let explained = exceptions.iter().all(|exception| !exception.why.trim().is_empty());
        ensure(explained, &at(key), "an exception needs a reason in `why`")?;
    }
    if let Some(fork) = &pin.fork {
        let at = |key| ["pins", name, "fork", key];
        let merges = fork.strategy == Strategy::Merge;
        ensure(
            merges || !fork.never_force,
            &at("never_force"),
            "a rebase force-moves the branch; use the strategy `merge`",
        )?;
        ensure(
            merges || fork.skip_while_held.is_empty(),
            &at("skip_while_held"),
            "this is for the strategy `merge`",
        )?;
        let has_mirror =
            fork.mirror.is_some() || fork.mirror_hold_file.is_none() && fork.mirror_file.is_none();
        ensure(has_mirror, &at("mirror"), "expected the name of the mirror branch, as `mirror`")?;
    }
    let follows_branch = matches!(pin.follow, None | Some(Follow::Branch(_)));
    ensure(pin.fork.is_none() || follows_branch, &at("follow"), "a fork follows its patched branch")
}

fn validate_each(name: &str, pin: &PinConfig) -> Checked {
    let at = |key| ["pins", name, key];
    let Some(each) = &pin.each else {
        return ensure(pin.entries.is_empty(), &at("entries"), "this is for a table with `each`");
    };
    let is_whole = |part: &UrlPart<'_>| match part {
        UrlPart::Text(text) => !text.contains(['{', '}']),
        UrlPart::Key => true,
        UrlPart::Member(pointer) => !pointer.is_empty(),
    };
    ensure(
        !each.url.is_empty() && each.url_parts().iter().all(is_whole),
        &at("each"),
        "expected an address in `url`, like \"https://huggingface.co/{key}\"",
    )?;
    let of_one_pin = [
        ("path", pin.path.is_some()),
        ("file", pin.file.is_some()),
        ("url", pin.url.is_some()),
        ("fork", pin.fork.is_some()),
        ("downloads", !pin.downloads.is_empty()),
        ("hold_file", pin.hold_file.is_some()),
    ];
    for (key, is_set) in of_one_pin {
        ensure(!is_set, &at(key), format!("expected `each` or `{key}`, not both"))?;
    }
    let about_commits = [
        ("hold", pin.hold.is_some()),
        ("known_bad", !pin.known_bad.is_empty()),
        ("off_branch", !pin.off_branch.is_empty()),
    ];
    for (key, is_set) in about_commits {
        let fault =
            format!("a commit is one entry's; put `{key}` in [pins.{name}.entries.\"KEY\"]");
        ensure(!is_set, &at(key), fault)?;
    }
    let mut exceptions = pin.entries.values().flat_map(|entry| &entry.off_branch);
    let is_explained = exceptions.all(|exception| !exception.why.trim().is_empty());
    ensure(is_explained, &at("entries"), "an exception needs a reason in `why`")
}

fn validate_registry(config: &Config, registry: &RegistryConfig) -> Checked {
    ensure(
        !registry.backends.is_empty(),
        &["registry"],
        "expected at least one [[registry.backends]]",
    )?;
    let (mut names, mut sources) = (HashSet::from(["architectures", "mapped"]), HashSet::new());
    for (index, backend) in registry.backends.iter().enumerate() {
        let index = index.to_string();
        let at = |key| ["registry", "backends", &index, key];
        ensure(
            names.insert(&backend.name),
            &at("name"),
            format!("the name `{}` is taken", backend.name),
        )?;
        ensure(!backend.name.trim().is_empty(), &at("name"), "expected a name")?;
        let one_kind = backend.pin.is_some() != backend.model_types.is_some();
        ensure(one_kind, &at("name"), "expected either `pin` or `model_types`")?;
        if let Some(pin) = &backend.pin {
            ensure_pin(config, pin, &at("pin"))?;
            ensure(
                !config.pins[pin].is_private(),
                &at("pin"),
                "the registry would publish a private pin's text",
            )?;
            ensure(
                sources.insert(backend.source()),
                &at("source"),
                "two backends have this `source`",
            )?;
        }
    }
    Ok(())
}

//! Checks the manual and `--help` against the program: every example must parse.

use std::path::Path;

use clap::{CommandFactory, Parser};

use super::{Cli, RegistryCli};
use crate::config::Config;

fn pages() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = ["docs/guides", "docs/reference"].map(|folder| root.join(folder));
    let entries = folders.iter().flat_map(|folder| folder.read_dir().unwrap());
    let docs = entries.map(|entry| entry.unwrap().path());
    docs.chain([root.join("README.md"), root.join("CHANGELOG.md")])
        .map(|path| (path.display().to_string(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Returns how many commands `text` has.
fn parse_commands(place: &str, text: &str) -> usize {
    let text = text.replace("\\\n", " ");
    let commands = text.lines().map(|line| line.trim().trim_start_matches("$ "));
    let commands =
        commands.filter(|line| line.starts_with("onebit-pins ") || line.starts_with("registry "));
    let parse = |line: &str| {
        let words = shlex::split(line)
            .unwrap()
            .into_iter()
            .take_while(|word| !matches!(&**word, ">" | "|" | "&&"));
        let parsed = if line.starts_with("registry") {
            RegistryCli::try_parse_from(words).map(drop)
        } else {
            Cli::try_parse_from(words).map(drop)
        };
        parsed.unwrap_or_else(|error| panic!("{place}: {line}\n{error}"));
    };
    commands.map(parse).count()
}

#[test]
fn every_command_has_an_example_that_parses() {
    Cli::command().debug_assert();
    let mut pending = vec![Cli::command(), RegistryCli::command()];
    while let Some(command) = pending.pop() {
        let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(
            parse_commands(command.get_name(), &examples) > 0,
            "{} has no example",
            command.get_name()
        );
        pending.extend(command.get_subcommands().cloned());
    }
}

#[test]
fn the_manuals_commands_parse() {
    let in_page = |(name, page): &(String, String)| {
        ["sh", "console"]
            .iter()
            .flat_map(|language| blocks(page, language))
            .map(|block| parse_commands(name, block))
            .sum::<usize>()
    };
    assert!(pages().iter().map(in_page).sum::<usize>() > 20);
}

#[test]
fn the_manuals_policies_parse() {
    for (name, page) in pages() {
        for block in blocks(&page, "toml") {
            // Only a whole file can have every pin that it refers to.
            if block.starts_with("version") {
                Config::parse(&name, block).unwrap();
            }
            let as_keys_of_a_check = format!("[gate.checks.x]\nkind = 'ops'\nrun = []\n{block}");
            if let (Err(error), Err(_)) =
                (toml::from_str::<Config>(block), toml::from_str::<Config>(&as_keys_of_a_check))
            {
                panic!("{name}: {error}");
            }
        }
    }
}

#[test]
fn the_manual_names_every_command_and_every_key() {
    let manual: String = pages().into_iter().map(|(_, page)| page).collect();
    let schema = schemars::schema_for!(Config).to_value();
    let tables = schema["$defs"].as_object().unwrap().values().chain([&schema]);
    let keys = tables
        .filter_map(|table| table["properties"].as_object())
        .flat_map(|table| table.keys().cloned());
    let words: std::collections::HashSet<&str> =
        manual.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let cli = Cli::command();
    let names = keys.chain(cli.get_subcommands().map(|command| command.get_name().to_owned()));
    assert_eq!(names.filter(|name| !words.contains(&**name)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_manuals_links_lead_somewhere() {
    for (name, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path = Path::new(&name);
            let path = if file.is_empty() { path.to_owned() } else { path.with_file_name(file) };
            let has_anchor = || anchors(&std::fs::read_to_string(&path).unwrap()).contains(anchor);
            assert!(path.exists() && (anchor.is_empty() || has_anchor()), "{name} links to {link}");
        }
    }
}

/// The anchors that GitHub gives the headings of a page.
fn anchors(page: &str) -> std::collections::HashSet<String> {
    let headings = page.lines().filter(|line| line.starts_with('#'));
    let is_kept = |c: &char| c.is_alphanumeric() || "-_ ".contains(*c);
    let anchor = |line: &str| line.chars().filter(is_kept).collect::<String>();
    headings.map(|line| anchor(line).trim().to_lowercase().replace(' ', "-")).collect()
}

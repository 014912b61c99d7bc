//! Reads Makefiles, shell scripts, Dockerfiles and workflows: their variables, and the commands
//! that clone or download.

mod blocks;
mod commands;
mod expansion;
mod lines;
mod make;
mod shell;
mod windows;

use std::sync::Arc;

use self::commands::{Commands, Word};
use self::expansion::Expander;
use super::document::{Document, Spot};
use super::fetch::Fetch;
use super::format::Format;
use super::inputs::Inputs;
use super::variables::Value;
use crate::base::text::without_bom;

pub(super) fn has_shebang(text: &str) -> bool {
    let line = without_bom(text).lines().next().unwrap_or_default();
    line.starts_with("#!")
        && line.split([' ', '/']).any(|word| ["sh", "bash", "zsh"].contains(&word))
}

/// For commands that another language has expanded. Each word is as it is written, with its values.
pub(super) fn fetches_of(lines: impl Iterator<Item = Vec<(Spot, Vec<Value>)>>) -> Vec<Fetch> {
    let mut commands = Commands::default();
    for line in lines {
        commands.run(&Vec::from_iter(line.into_iter().map(|(raw, values)| Word { raw, values })));
    }
    commands.finish()
}

pub(super) fn read(
    document: &Arc<Document>,
    format: Format,
    inputs: &mut Inputs<'_>,
) -> Vec<Fetch> {
    let mut expander = Expander::new(format, inputs);
    let mut commands = Commands::default();
    let followed = match format {
        Format::Make => make::read(document, &mut expander, &mut commands),
        _ => shell::read(&document.spot(0..document.text.len()), &mut expander, &mut commands),
    };
    match followed {
        Ok(()) => commands.finish(),
        Err(why) => {
            inputs.fail(document, 0, &why);
            Vec::new()
        }
    }
}

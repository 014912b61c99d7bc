//! Reads Makefiles, shell scripts, Dockerfiles and workflows: their variables, and the commands
//! that clone or download.

mod commands;
mod expansion;
mod lines;
mod make;
mod shell;

use std::sync::Arc;

use self::commands::Commands;
use self::expansion::Expander;
use super::document::Document;
use super::fetch::Fetch;
use super::format::Format;
use super::inputs::Inputs;
use crate::base::text::without_bom;

pub(super) fn has_shebang(text: &str) -> bool {
    let line = without_bom(text).lines().next().unwrap_or_default();
    line.starts_with("#!")
        && line.split([' ', '/']).any(|word| ["sh", "bash", "zsh"].contains(&word))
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
        _ => shell::read(document, &mut expander, &mut commands),
    };
    match followed {
        Ok(()) => commands.finish(),
        Err(why) => {
            inputs.fail(document, 0, &why);
            Vec::new()
        }
    }
}

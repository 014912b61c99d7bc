//! Text, Markdown and JSON views of plain result types. The only code that prints.

pub mod actions;
mod advisories;
mod archive;
mod audit;
pub mod bisect;
pub mod bot;
mod bump;
mod cache;
mod census;
mod changes;
mod check;
pub mod checkout;
pub mod demo;
mod download;
mod fork;
pub mod gate;
mod gate_table;
mod headers;
mod hold;
mod impact;
mod init;
pub mod manual;
pub mod out_file;
mod page;
mod problems;
mod progress_line;
mod pull_request;
pub mod registry;
mod release;
pub mod review;
mod review_mentions;
mod review_moves;
mod review_screen;
pub mod sbom;
mod status;
mod table;
mod templates;
mod terminal;
mod tone;
pub mod watch;
mod wrap;

use serde::Serialize;

pub use gate_table::GateTable;
pub use page::Page;
pub use pull_request::ForgeMarkdown;
pub use terminal::{Terminal, Verbosity};
pub use tone::Tone;

use crate::base::Exit;
use crate::ci::markdown;

/// The result of a command. Its fields are the `--json` document.
pub trait Report: Serialize {
    fn write(&self, page: &mut Page);

    fn exit(&self) -> Exit {
        Exit::Fine
    }
}

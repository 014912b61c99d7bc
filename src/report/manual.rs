//! `man`.

use std::path::PathBuf;

use serde::Serialize;

use super::{Page, Report};

/// The result of `man`.
#[derive(Serialize)]
pub struct ManPages {
    pub folder: PathBuf,
}

impl Report for ManPages {
    fn write(&self, page: &mut Page) {
        page.line(format!("wrote the man pages to {}", self.folder.display()));
    }
}

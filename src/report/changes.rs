//! `changes`: release notes, in Markdown.

use super::{Page, Report};
use crate::base::Exit;
use crate::release::notes::Notes;

impl Report for Notes {
    fn write(&self, page: &mut Page) {
        page.lines(&self.markdown());
        for error in self.errors() {
            page.error(&error);
        }
    }

    fn exit(&self) -> Exit {
        Notes::exit(self)
    }
}

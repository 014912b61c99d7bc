//! `review`: the reviewer's verdict in Markdown, made only from what `check` computed.

use serde::Serialize;

use super::markdown::{commit, list, table, text_list};
use super::{Page, Report};
use crate::base::Exit;
use crate::base::escape;
use crate::check::{Check, Verdict};
use crate::git::Id;
use crate::pins::Move;
use crate::pins::lfs::FileChange;
use crate::pins::nested::NestedMove;
use crate::registry::{Diff, RowChange};

/// Under the 65,536 characters of a pull request's body or comment, with room for a footer.
const SIZE_LIMIT: usize = 60_000;

/// The result of `review`.
#[derive(Serialize)]
pub struct Review {
    #[serde(flatten)]
    pub check: Check,
    pub markdown: String,
}

impl Review {
    pub fn of(check: Check) -> Review {
        Review { markdown: render(&check, SIZE_LIMIT), check }
    }
}

impl Report for Review {
    fn write(&self, page: &mut Page) {
        page.lines(&self.markdown);
    }

    fn exit(&self) -> Exit {
        self.check.exit()
    }
}

/// Shortens every list until the whole is at most `size_limit` bytes.
pub fn render(check: &Check, size_limit: usize) -> String {
    let mut limit = 512;
    loop {
        let text = with_lists_of(check, limit);
        if text.len() <= size_limit || limit == 0 {
            return crate::base::text::clip(&text, size_limit);
        }
        limit = limit * 3 / 4;
    }
}

fn with_lists_of(check: &Check, limit: usize) -> String {
    let verdict = match check.verdict {
        Verdict::Ready => "READY",
        Verdict::NotReady => "NOT READY",
        Verdict::CannotTell => "CANNOT TELL",
    };
    let head = check.head.map_or("The index".to_owned(), |id| commit(id, None));
    let mut sections =
        vec![format!("## {verdict}\n\n{head} against {}.\n", commit(check.base, None))];
    sections.extend(check.moves.iter().map(|step| pin_section(step, limit)));
    sections.extend(check.registry.as_ref().map(|diff| registry_section(diff, limit)));

    let heading = ["rule", "result", ""].map(String::from).to_vec();
    let rows = check.rules.iter().map(|finding| {
        let emphasis = if finding.outcome.exit() == Exit::Fine { "" } else { "**" };
        vec![
            finding.rule.to_owned(),
            format!("{emphasis}{}{emphasis}", finding.outcome.name()),
            escape::markdown(&finding.summary),
        ]
    });
    sections.push(format!(
        "### Rules\n\n{}",
        table(&std::iter::once(heading).chain(rows).collect::<Vec<_>>())
    ));
    for finding in check.rules.iter().filter(|finding| !finding.details.is_empty()) {
        let fixes = finding.fixes.iter().map(|fix| format!("To fix it: {fix}")).collect::<Vec<_>>();
        sections.push(format!(
            "*{}*\n\n{}{}",
            finding.rule,
            text_list(&finding.details, limit.max(3)),
            text_list(&fixes, limit.max(3))
        ));
    }
    if !check.not_verified.is_empty() {
        sections
            .push(format!("### Not verified\n\n{}", text_list(&check.not_verified, limit.max(10))));
    }
    sections.join("\n")
}

fn pin_section(step: &Move, limit: usize) -> String {
    let [old_page, new_page] = step.pages.each_ref().map(Option::as_deref);
    let (from, to) = (commit(step.from, old_page), commit(step.to, new_page));
    let mut text =
        format!("### {}\n\n{from} → {to}, {}.\n", escape::markdown(&step.pin), step.describe());
    let lists = [
        ("", &step.gained, new_page),
        ("**Lost:**\n\n", &step.lost, old_page),
        ("Carried under new ids:\n\n", &step.carried, old_page),
    ];
    for (heading, commits, page) in lists {
        let public: Vec<(Id, &str)> =
            commits.iter().filter_map(|it| Some((it.id, it.subject.public()?))).collect();
        let item = |&(id, subject)| format!("{} {}", commit(id, page), escape::markdown(subject));
        if !public.is_empty() {
            text += &format!("\n{heading}{}", list(public.iter().map(item), limit));
        }
    }
    if !step.files.is_empty() {
        let files: Vec<String> = step.files.iter().map(FileChange::describe).collect();
        text += &format!("\nIts files:\n\n{}", text_list(&files, limit.max(10)));
    }
    if !step.nested.is_empty() {
        let nested: Vec<String> = step.nested.iter().map(NestedMove::describe).collect();
        text += &format!("\nIts own submodules:\n\n{}", text_list(&nested, limit.max(10)));
    }
    text
}

fn registry_section(diff: &Diff, limit: usize) -> String {
    let row = |(change, row)| match change {
        RowChange::Added => format!("gains {row}"),
        RowChange::Removed => format!("loses {row}"),
        RowChange::Changed => format!("changes {row}"),
    };
    let rows: Vec<String> = diff.describe_rows().map(row).collect();
    let counts = escape::markdown(&diff.describe_counts());
    format!(
        "### Registry\n\n{counts}.\n{}{}",
        if rows.is_empty() { "" } else { "\n" },
        text_list(&rows, limit)
    )
}

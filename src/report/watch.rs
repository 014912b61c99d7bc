//! `watch`: in a terminal, and as the text of its issue.

use super::{Page, Report, Tone, markdown};
use crate::base::text::{clip, count};
use crate::base::{Exit, escape};
use crate::ci::IssueChange;
use crate::ci::watch::Watch;
use crate::git::Commit;
use crate::pins::news::{Counted, News, Standing};

/// In bytes. GitHub takes 65,536 characters, and Gitea more.
const BODY_LIMIT: usize = 60_000;
/// How many things of each kind are named under a pin. The first that fits is taken.
const DETAIL_LEVELS: [usize; 5] = [40, 10, 3, 1, 0];
const LONGEST_TEXT: usize = 200;

impl Report for Watch {
    fn write(&self, page: &mut Page) {
        for news in self.with_standing(Standing::Attention) {
            page.lead(Tone::Unsure, &format!("{}:", news.name), summary(news));
            for line in details(news, DETAIL_LEVELS[0], |text| clip(text, LONGEST_TEXT)) {
                page.line(format!("  {line}"));
            }
            if let Some(command) = &news.command {
                page.verbatim(format!("  to take it{}: {command}", first_step(news)));
            }
        }
        for news in self.with_standing(Standing::NotChecked) {
            page.lead(Tone::Unsure, &format!("{}:", news.name), "not checked");
            if let Some(error) = &news.error {
                page.error(&error.clone().about(&news.name));
            }
        }
        page.line(headline(self));
        if let Some(issue) = &self.issue {
            let done = match issue.change {
                IssueChange::Opened => "opened",
                IssueChange::Edited => "updated",
                IssueChange::Unchanged => "nothing has changed in",
                IssueChange::Closed => "closed",
            };
            page.lead(Tone::Strong, done, &issue.url);
        }
        if let Some(error) = &self.error {
            page.error(error);
        }
    }

    fn exit(&self) -> Exit {
        Watch::exit(self)
    }
}

fn headline(watch: &Watch) -> String {
    let all = count(watch.pins.len(), "watched pin");
    let attention = watch.with_standing(Standing::Attention).len();
    let held = watch.pins.iter().filter(|news| news.held).count();
    let needs = if attention == 1 { "needs" } else { "need" };
    match watch.with_standing(Standing::NotChecked).len() {
        _ if watch.pins.is_empty() => "No pin is watched.".to_owned(),
        _ if watch.is_clear() && held > 0 => {
            format!("All clear: {all} checked, and nothing is new for those that aren't held.")
        }
        _ if watch.is_clear() => format!("All clear: {all} checked, and nothing is new."),
        0 => format!("Of {all}, {attention} {needs} attention."),
        unread => format!("Of {all}, {attention} {needs} attention; {unread} not checked."),
    }
}

/// A bump is refused while a listed file has vanished.
fn first_step(news: &News) -> &'static str {
    if news.vanished_files.count > 0 {
        ", take what has vanished off its list, and run"
    } else {
        ""
    }
}

/// "2 new commits, 1 changed file".
fn summary(news: &News) -> String {
    let counts = [
        (news.commits.count, "new commit"),
        (news.changed_files.count, "changed file"),
        (news.vanished_files.count, "vanished file"),
        (news.new_files.count, "new weight file"),
    ];
    let counts = counts.into_iter().filter(|&(number, _)| number > 0);
    let counts: Vec<String> = counts.map(|(number, noun)| count(number, noun)).collect();
    let counts = (!counts.is_empty()).then(|| counts.join(", "));
    let faults = news.faults.iter().map(|fault| clip(fault, LONGEST_TEXT));
    counts.into_iter().chain(faults).collect::<Vec<_>>().join("; ")
}

/// Names up to `limit` things of each kind. `quote` keeps others' words text.
fn details(news: &News, limit: usize, quote: fn(&str) -> String) -> Vec<String> {
    let files = |label: &str, files: &Counted<String>| -> Vec<String> {
        files.named.iter().take(limit).map(|path| format!("{label}: {}", quote(path))).collect()
    };
    let commit = |it: &Commit| format!("{}: {}", it.id.short(), quote(&it.subject.to_string()));
    let commits = news.commits.named.iter().take(limit).map(commit).collect();
    let kinds = [
        files("vanished", &news.vanished_files),
        files("changed", &news.changed_files),
        files("new", &news.new_files),
        commits,
    ];
    kinds.concat()
}

/// It has no date, so that it changes only when the news does.
pub fn issue_text(watch: &Watch) -> String {
    if watch.is_clear() {
        return headline(watch) + "\n";
    }
    let fits = |text: &String| text.len() <= BODY_LIMIT;
    let whole = DETAIL_LEVELS.into_iter().map(|level| body(watch, level, usize::MAX));
    let halves =
        std::iter::successors(Some(watch.pins.len()), |&pins| (pins > 0).then_some(pins / 2));
    whole.chain(halves.map(|pins| body(watch, 0, pins))).find(fits).unwrap_or_default()
}

/// Each list has at most `most_pins` pins.
fn body(watch: &Watch, level: usize, most_pins: usize) -> String {
    let mut text = headline(watch) + "\n";
    let attention = watch.with_standing(Standing::Attention);
    if !attention.is_empty() {
        let items = attention.iter().map(|news| attention_item(news, level));
        text += &format!("\n### Needs attention\n\n{}", markdown::list(items, most_pins));
    }
    let unchecked = watch.with_standing(Standing::NotChecked);
    if !unchecked.is_empty() {
        let items = unchecked.iter().map(|news| unchecked_item(news, level));
        text += &format!("\n### Not checked\n\n{}", markdown::list(items, most_pins));
    }
    text + "\n`onebit-pins watch` prints the details. \
            This issue closes by itself once every pin is checked, and none has news.\n"
}

fn attention_item(news: &News, level: usize) -> String {
    let mut item = format!("{}: {}.", quote(&news.name), escape::markdown(&summary(news)));
    if let Some(command) = &news.command {
        item += &format!(" To take it{}: {}", first_step(news), quote(command));
    }
    for line in details(news, level, quote) {
        item += &format!("\n  - {line}");
    }
    item
}

/// Git's own words are left out, since they differ from run to run.
fn unchecked_item(news: &News, level: usize) -> String {
    let name = quote(&news.name);
    let Some(error) = news.error.as_ref().filter(|_| level > 0) else { return name };
    let hint = error.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
    format!("{name}: {}", escape::markdown(&clip(&format!("{}{hint}", error.message), 400)))
}

/// Plain words become code, which can be copied as it is. All else is escaped.
fn quote(text: &str) -> String {
    let text = clip(text, LONGEST_TEXT);
    let is_plain = |c: char| c.is_ascii_alphanumeric() || " -_./+,&'()".contains(c);
    match !text.trim().is_empty() && text.chars().all(is_plain) {
        true => format!("`{}`", escape::line(&text)),
        false => escape::markdown(&text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn watch_of(models: usize, file_name: &str) -> Watch {
        let files = || Counted::from(vec![file_name.to_owned(); 40]);
        let news = |at: usize| {
            let name = format!("some-organisation/A-Model-35B-A3B-Instruct-2507-{at}-GGUF");
            News {
                command: Some(format!("onebit-pins bump {name}")),
                name,
                standing: Standing::Attention,
                changed_files: files(),
                vanished_files: files(),
                new_files: files(),
                ..News::default()
            }
        };
        Watch { pins: (0..models).map(news).collect(), issue: None, error: None }
    }

    #[test]
    fn the_issue_fits_and_loses_details_before_it_loses_pins() {
        for file_name in ["m.gguf".to_owned(), "<&>".repeat(500)] {
            for models in [1, 20, 150] {
                let text = issue_text(&watch_of(models, &file_name));
                assert!(text.len() <= BODY_LIMIT);
                assert_eq!(text.matches("`onebit-pins bump ").count(), models);
            }
        }
        assert_eq!(issue_text(&watch_of(1, "m.gguf")).matches("new: `m.gguf`").count(), 40);
        let text = issue_text(&watch_of(2000, "m.gguf"));
        assert!(text.len() <= BODY_LIMIT && text.contains("more, cut to fit"));
        assert!(text.starts_with("Of 2000 watched pins, 2000 need attention."));
    }
}

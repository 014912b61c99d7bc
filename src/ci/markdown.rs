//! Pieces of Markdown for a forge to show, which reviews and release notes share.

use crate::base::escape;
use crate::git::Id;
use crate::pins::End;

/// A shortened id, linked to the commit in its own repository when that has a home page.
pub fn commit(id: Id, page: Option<&str>) -> String {
    let text = format!("`{}`", id.short());
    page.map_or(text.clone(), |page| link(&text, &format!("{page}/commit/{id}")))
}

pub fn end(id: Id, tag: Option<&str>, page: Option<&str>) -> End {
    End { commit: commit(id, page), tag: tag.map(escape::markdown) }
}

/// `text` alone, if `url` has a character that could end the link.
pub fn link(text: &str, url: &str) -> String {
    match url.chars().all(|c| c.is_ascii_alphanumeric() || "-._~:/%+".contains(c)) {
        true => format!("[{text}]({url})"),
        false => text.to_owned(),
    }
}

/// At most `limit` items, which are Markdown already, and a word on the rest.
pub fn list(items: impl ExactSizeIterator<Item = String>, limit: usize) -> String {
    let cut = items.len().saturating_sub(limit);
    let mut text: String = items.take(limit).map(|item| format!("- {item}\n")).collect();
    if cut > 0 {
        text += &format!("- … and {cut} more, cut to fit\n");
    }
    text
}

/// `title` is plain text, and `content` is Markdown.
pub fn folded(title: &str, content: &str) -> String {
    let title = maud::html! { (escape::for_github(title)) }.into_string();
    format!("<details><summary>{title}</summary>\n\n{content}\n</details>\n")
}

/// A list of plain text.
pub fn text_list(items: &[String], limit: usize) -> String {
    list(items.iter().map(|item| escape::markdown(item.trim())), limit)
}

/// The first row is the heading. The cells are Markdown already.
pub fn table(rows: &[Vec<String>]) -> String {
    let line = |cells: &Vec<String>| format!("| {} |\n", cells.join(" | "));
    let Some((heading, body)) = rows.split_first() else { return String::new() };
    format!(
        "{}|{}\n{}",
        line(heading),
        "---|".repeat(heading.len()),
        body.iter().map(line).collect::<String>()
    )
}

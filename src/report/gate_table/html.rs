//! One page that needs no other file and runs no script.

use std::collections::HashMap;

use super::grid::Grid;
use super::markup::{line, lines};
use super::{GateTable, Problem, chart, described, short_name};
use crate::base::text::{clip, count};
use crate::gate::{CellResult, Outcome};

/// More failed cases than this are folded away.
const OPEN_CASES: usize = 12;

impl GateTable {
    pub fn html(&self) -> String {
        let verdict = self.receipt.verdict().name();
        let sections = [
            self.html_grid(),
            section(
                "What went wrong",
                self.problems().into_iter().enumerate().map(explained).collect(),
            ),
            self.html_remarks(),
            self.html_speed(),
            self.html_comparison(),
            self.html_facts(),
        ];
        format!(
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Hardware gate: {verdict} ({key})</title>
<style>
{style}</style>
</head>
<body>
<header>
<h1>Hardware gate <span class="badge {verdict}">{verdict}</span></h1>
<p>{tally}. Receipt <code>{key}</code>.</p>
</header>
<main>
{sections}</main>
</body>
</html>
"#,
            key = line(&self.receipt.short_key()),
            style = include_str!("page.css"),
            tally = self.tally(),
            sections = sections.concat()
        )
    }

    fn html_grid(&self) -> String {
        if self.receipt.cells.is_empty() {
            return String::new();
        }
        let layout = Grid::of(&self.receipt).layout();
        let anchors: HashMap<&str, usize> = self
            .problems()
            .into_iter()
            .enumerate()
            .flat_map(|(at, it)| it.names.into_iter().map(move |name| (name, at)))
            .collect();
        let heading = |scope: &str, words: &[&str]| {
            let words = words.iter().map(|word| format!("<span>{}</span>", line(word)));
            format!("<th scope=\"{scope}\">{}</th>", words.collect::<Vec<_>>().join(" "))
        };
        let outcome = |cell: &Option<&CellResult>| {
            let Some(cell) = cell else { return "<td><small>–</small></td>".to_owned() };
            let badge = match anchors.get(&*cell.name) {
                Some(at) => format!("<a href=\"#problem-{at}\">{}</a>", badge(cell.outcome)),
                None => badge(cell.outcome),
            };
            let summary =
                cell.summary.strip_prefix(cell.outcome.name()).and_then(|it| it.strip_prefix(": "));
            let summary = line(&clip(summary.unwrap_or(&cell.summary), 70));
            format!("<td title=\"{}\">{badge}<small>{summary}</small></td>", line(&described(cell)))
        };
        let top: String = layout.columns.iter().map(|words| heading("col", words)).collect();
        let body = layout.rows.iter().map(|(words, cells)| {
            heading("row", words) + &cells.iter().map(outcome).collect::<String>()
        });
        table("grid", &(heading("col", &[layout.corner]) + &top), body)
    }

    fn html_remarks(&self) -> String {
        let item = |(cell, words): &(&CellResult, String)| {
            format!("<li><code>{}</code> {}</li>\n", line(&cell.name), line(words))
        };
        let sections = self.remarks().into_iter().map(|remarks| {
            let items: String = remarks.items.iter().map(item).collect();
            section(remarks.title, format!("<ul>\n{items}</ul>\n"))
        });
        sections.collect()
    }

    fn html_speed(&self) -> String {
        let charts = chart::charts(&self.measured());
        if charts.is_empty() {
            return charts;
        }
        let key = "<p class=\"note\">A bar is the median, and each dot is one repeat.</p>";
        section("Speed", format!("{key}\n<div class=\"charts\">\n{charts}</div>\n"))
    }

    fn html_comparison(&self) -> String {
        let Some(comparison) = self.comparison() else { return String::new() };
        let Some((top, body)) = comparison.rows.split_first() else {
            return format!("<p class=\"note\">{}.</p>\n", line(&comparison.title));
        };
        let cells = |tag: &str, row: &[String]| -> String {
            row.iter().map(|text| format!("<{tag}>{}</{tag}>", line(text))).collect()
        };
        let body = body.iter().map(|row| cells("td", row));
        section(&comparison.title, table("numbers", &cells("th", top), body))
    }

    fn html_facts(&self) -> String {
        let fact = |(name, value): (String, String)| {
            format!("<dt>{}</dt><dd><code>{}</code></dd>\n", line(&name), line(&value))
        };
        let facts: String = self.facts().into_iter().map(fact).collect();
        section("What was tested", format!("<dl>\n{facts}</dl>\n"))
    }
}

/// Nothing, if it has no body.
fn section(title: &str, body: String) -> String {
    match body.is_empty() {
        true => body,
        false => format!("<section>\n<h2>{}</h2>\n{body}</section>\n", line(title)),
    }
}

fn table(class: &str, heading: &str, rows: impl Iterator<Item = String>) -> String {
    let rows: String = rows.map(|row| format!("<tr>{row}</tr>\n")).collect();
    format!(
        "<div class=\"scroll\" tabindex=\"0\"><table class=\"{class}\">\n\
         <thead><tr>{heading}</tr></thead>\n<tbody>\n{rows}</tbody></table></div>\n"
    )
}

fn badge(outcome: Outcome) -> String {
    let name = short_name(outcome);
    format!("<span class=\"badge {}\">{name}</span>", name.replace(' ', "-"))
}

fn explained((at, problem): (usize, Problem<'_>)) -> String {
    let cell = problem.cell;
    let mut html = format!(
        "<article id=\"problem-{at}\">\n<h3>{} <code>{}</code></h3>\n<p>{}</p>\n",
        badge(cell.outcome),
        line(&problem.title()),
        line(&cell.summary)
    );
    let details = |is_open: bool, summary: &str, text: &str| {
        let open = if is_open { " open" } else { "" };
        format!(
            "<details{open}><summary>{summary}</summary>\
             <div class=\"log\" tabindex=\"0\"><pre>{}</pre></div></details>\n",
            lines(text)
        )
    };
    let cases = cell.failed.len();
    if cases > 0 {
        html +=
            &details(cases <= OPEN_CASES, &count(cases, "failed case"), &cell.failed.join("\n"));
    }
    html.extend(cell.said.iter().map(|said| format!("<p>It said: <q>{}</q></p>\n", line(said))));
    html.extend(cell.log_tail.iter().map(|tail| details(true, "The end of the log", tail)));
    if cell.private && cell.log.is_some() {
        html += "<p class=\"note\">A private build's output stays on the box that ran it.</p>\n";
    }
    if let Some(folder) = &cell.log {
        html += &format!("<p class=\"note\">Logs, on the box: <code>{}</code></p>\n", line(folder));
    }
    html + "</article>\n"
}

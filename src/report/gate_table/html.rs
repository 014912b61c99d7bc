//! One HTML page that needs no other file and runs no script.

use std::collections::HashMap;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::grid::Grid;
use super::printable::{line, lines};
use super::{CellProblem, GateTable, chart, counted_as, described, label, short_name, summary};
use crate::base::text::{clip, count};
use crate::gate::CellResult;

/// A longer list of failed cases starts collapsed.
const MAX_OPEN_CASES: usize = 12;
const SECURITY_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

impl GateTable {
    pub fn html(&self) -> String {
        let verdict = self.receipt.verdict().name();
        let key = line(&self.receipt.short_key());
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(SECURITY_POLICY);
                    title { "Hardware gate: " (verdict) " (" (key) ")" }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    header {
                        h1 { "Hardware gate " span class={ "badge " (verdict) } { (verdict) } }
                        p { (self.tally()) ". Receipt " code { (key) } "." }
                    }
                    main {
                        @if !self.receipt.cells.is_empty() { (self.html_grid()) }
                        (self.html_problems())
                        (self.html_remarks())
                        (self.html_speed())
                        (self.html_comparison())
                        (self.html_facts())
                    }
                }
            }
        };
        page.into_string() + "\n"
    }

    fn html_grid(&self) -> Markup {
        let layout = Grid::of(&self.receipt).layout();
        let problem_of: HashMap<&str, usize> = (self.problems().into_iter().enumerate())
            .flat_map(|(number, it)| it.names.into_iter().map(move |name| (name, number)))
            .collect();
        let head = html! {
            (heading("col", &[layout.corner]))
            @for words in &layout.columns { (heading("col", words)) }
        };
        let rows = layout.rows.iter().map(|(words, cells)| {
            html! {
                (heading("row", words))
                @for cell in cells {
                    @if let Some(cell) = cell {
                        (grid_cell(cell, problem_of.get(&*cell.name).copied()))
                    } @else {
                        td { small { "–" } }
                    }
                }
            }
        });
        table("grid", head, rows)
    }

    fn html_problems(&self) -> Markup {
        let problems = self.problems();
        html! {
            @if !problems.is_empty() {
                section {
                    h2 { "What went wrong" }
                    @for (number, problem) in problems.iter().enumerate() {
                        (article(number, problem))
                    }
                }
            }
        }
    }

    fn html_remarks(&self) -> Markup {
        html! {
            @for remarks in self.remarks() {
                section {
                    h2 { (remarks.title) }
                    ul {
                        @for (cell, remark) in &remarks.items {
                            li { code { (line(&cell.name)) } " " (line(remark)) }
                        }
                    }
                }
            }
        }
    }

    fn html_speed(&self) -> Markup {
        let charts = chart::charts(&self.measured());
        html! {
            @if !charts.is_empty() {
                section {
                    h2 { "Speed" }
                    p.note { "A bar is the median, and each dot is one repeat." }
                    div.charts { @for chart in charts { (chart) } }
                }
            }
        }
    }

    fn html_comparison(&self) -> Markup {
        let Some(comparison) = self.comparison() else { return html! {} };
        let Some((head, rows)) = comparison.rows.split_first() else {
            return html! { p.note { (line(&comparison.title)) "." } };
        };
        let head = html! { @for text in head { th { (line(text)) } } };
        let rows = rows.iter().map(|row| html! { @for text in row { td { (line(text)) } } });
        html! {
            section {
                h2 { (line(&comparison.title)) }
                (table("numbers", head, rows))
            }
        }
    }

    fn html_facts(&self) -> Markup {
        html! {
            section {
                h2 { "What was tested" }
                dl {
                    @for (name, value) in self.facts() {
                        dt { (line(&name)) }
                        dd { code { (line(&value)) } }
                    }
                }
            }
        }
    }
}

fn table(class: &str, head: Markup, rows: impl Iterator<Item = Markup>) -> Markup {
    html! {
        div.scroll tabindex="0" {
            table class=(class) {
                thead { tr { (head) } }
                tbody { @for row in rows { tr { (row) } } }
            }
        }
    }
}

fn heading(scope: &str, words: &[&str]) -> Markup {
    html! { th scope=(scope) { @for word in words { span { (line(word)) } " " } } }
}

/// `problem` is the number of the article that explains the cell.
fn grid_cell(cell: &CellResult, problem: Option<usize>) -> Markup {
    let whole = summary(cell);
    let summary = whole.strip_prefix(cell.outcome.name()).and_then(|it| it.strip_prefix(": "));
    html! {
        td title=(line(&described(cell))) {
            @if let Some(number) = problem {
                a href={ "#problem-" (number) } { (badge(cell)) }
            } @else {
                (badge(cell))
            }
            small { (line(&clip(summary.unwrap_or(&whole), 70))) }
        }
    }
}

fn badge(cell: &CellResult) -> Markup {
    let class = short_name(counted_as(cell)).replace(' ', "-");
    html! { span class={ "badge " (class) } { (label(cell)) } }
}

fn article(number: usize, problem: &CellProblem<'_>) -> Markup {
    let cell = problem.cell;
    let cases = problem.cell.failed.len();
    let fold = if cases <= MAX_OPEN_CASES { Fold::Open } else { Fold::Closed };
    html! {
        article id={ "problem-" (number) } {
            h3 { (badge(cell)) " " code { (line(&problem.title())) } }
            p { (line(&summary(cell))) }
            @if cases > 0 {
                (log(&count(cases, "failed case"), &cell.failed.join("\n"), fold))
            }
            @if let Some(said) = &cell.said { p { "It said: " q { (line(said)) } } }
            @if let Some(tail) = &cell.log_tail { (log("From the log", tail, Fold::Open)) }
            @if let Some(folder) = &cell.log {
                @if cell.private {
                    p.note { "A private build's output stays on the machine that ran it." }
                }
                p.note { "Logs, on the machine: " code { (line(folder)) } }
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fold {
    Open,
    Closed,
}

fn log(title: &str, text: &str, fold: Fold) -> Markup {
    html! {
        details open[fold == Fold::Open] {
            summary { (title) }
            div.log tabindex="0" { pre { (lines(text)) } }
        }
    }
}

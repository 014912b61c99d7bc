//! Speed charts: one for each test, with a bar for each cell. Labels are HTML, so that they wrap.

use indexmap::IndexMap;
use maud::{Markup, html};

use super::changes::{Measured, SPEED, number};
use super::printable::line;
use crate::gate::Metric;

/// More repeats than this would only overlap.
const MAX_DOTS: usize = 50;

pub fn charts(measured: &[Measured<'_>]) -> Vec<Markup> {
    let mut tests: IndexMap<&str, Vec<&Measured<'_>>> = IndexMap::new();
    for speed in measured.iter().filter(|it| it.after.unit == SPEED) {
        tests.entry(speed.name).or_default().push(speed);
    }
    tests.iter().map(|(test, speeds)| chart(test, speeds)).collect()
}

fn chart(test: &str, speeds: &[&Measured<'_>]) -> Markup {
    let metrics = speeds.iter().flat_map(|it| it.before.into_iter().chain([it.after]));
    let values = metrics.flat_map(|it| it.samples.iter().chain([&it.value]));
    let max = values.copied().fold(f64::MIN_POSITIVE, f64::max);
    html! {
        figure {
            figcaption { (line(test)) " " small { "tokens a second" } }
            @for speed in speeds {
                p { span { (line(speed.cell)) } " " b { (speed.change()) } }
                @if let Some(before) = speed.before {
                    (bar("before", before, max))
                    (bar("after", speed.after, max))
                } @else {
                    (bar("median", speed.after, max))
                }
            }
        }
    }
}

/// `max` is the value that fills the width.
fn bar(label: &str, metric: &Metric, max: f64) -> Markup {
    let percent = |value: f64| format!("{:.1}%", (value / max * 100.0).clamp(0.0, 100.0));
    html! {
        div class={ "bar " (label) } {
            small { (label) }
            svg aria-hidden="true" height="16" {
                rect width=(percent(metric.value)) height="16" rx="3" {}
                @for sample in metric.samples.iter().take(MAX_DOTS) {
                    circle cx=(percent(*sample)) cy="8" r="2.5" {}
                }
            }
            span { (number(metric.value)) }
        }
    }
}

//! Speed charts: one for each test, with a bar for each cell. Labels are HTML, so that they wrap.

use indexmap::IndexMap;

use super::changes::{Measured, SPEED, number};
use super::markup;
use crate::gate::Metric;

/// More repeats than this would only overlap.
const MOST_DOTS: usize = 50;

pub fn charts(measured: &[Measured<'_>]) -> String {
    let mut tests: IndexMap<&str, Vec<&Measured<'_>>> = IndexMap::new();
    for speed in measured.iter().filter(|it| it.after.unit == SPEED) {
        tests.entry(speed.name).or_default().push(speed);
    }
    tests.iter().map(|(test, speeds)| chart(test, speeds)).collect()
}

fn chart(test: &str, speeds: &[&Measured<'_>]) -> String {
    let metrics = speeds.iter().flat_map(|it| it.before.into_iter().chain([it.after]));
    let values = metrics.flat_map(|it| it.samples.iter().chain([&it.value]));
    let top = values.copied().fold(f64::MIN_POSITIVE, f64::max);
    let mut html = format!(
        "<figure><figcaption>{} <small>tokens a second</small></figcaption>\n",
        markup::line(test)
    );
    for speed in speeds {
        let (cell, change) = (markup::line(speed.cell), speed.change());
        html += &format!("<p><span>{cell}</span> <b>{change}</b></p>\n");
        html.extend(speed.before.map(|before| bar("before", before, top)));
        html += &bar(if speed.before.is_some() { "after" } else { "median" }, speed.after, top);
    }
    html + "</figure>\n"
}

fn bar(label: &str, metric: &Metric, top: f64) -> String {
    let percent = |value: f64| format!("{:.1}%", (value / top * 100.0).clamp(0.0, 100.0));
    let dot = |&sample: &f64| format!("<circle cx=\"{}\" cy=\"8\" r=\"2.5\"/>", percent(sample));
    format!(
        "<div class=\"bar {label}\"><small>{label}</small><svg aria-hidden=\"true\" height=\"16\">\
         <rect width=\"{}\" height=\"16\" rx=\"3\"/>{}</svg><span>{}</span></div>\n",
        percent(metric.value),
        metric.samples.iter().take(MOST_DOTS).map(dot).collect::<String>(),
        number(metric.value)
    )
}

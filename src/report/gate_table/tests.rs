use indexmap::IndexMap;

use super::*;
use crate::gate::{Conditions, Measurement, Metric};

const HOSTILE: &str =
    "<script>x</script> ]]> \"|` ``` @name #12 ##[error] \0\x1b[2J\u{ffff}\u{202e}\n::error::x";

fn cell(name: &str, outcome: Outcome, summary: &str) -> CellResult {
    let words: Vec<String> = name.split('/').map(str::to_owned).collect();
    CellResult {
        name: name.to_owned(),
        build: words[0].clone(),
        check: words[1].clone(),
        axes: words[2..].iter().map(|word| (word.clone(), word.clone())).collect(),
        measurement: Measurement::new(outcome, summary),
        ..CellResult::default()
    }
}

fn passing(name: &str, measurement: Measurement) -> CellResult {
    let measurement = Measurement { outcome: Outcome::Pass, ..measurement };
    CellResult { measurement, ..cell(name, Outcome::Pass, "") }
}

fn speed(value: f64) -> Metric {
    Metric {
        value,
        unit: "tok/s".into(),
        samples: vec![value * 0.93, value, value * 1.04],
        error: None,
    }
}

fn receipt(digit: &str, cells: Vec<CellResult>) -> Receipt {
    Receipt::new(digit.repeat(64), None, IndexMap::new(), cells)
}

fn measuring(pp512: f64, tg128: f64, kld: f64) -> [CellResult; 2] {
    let metrics = [("pp512".into(), speed(pp512)), ("tg128".into(), speed(tg128))].into();
    let kld =
        [("mean KLD".into(), Metric { value: kld, unit: "".into(), ..Metric::default() })].into();
    [
        passing("public/bench", Measurement { metrics, ..Measurement::default() }),
        passing("public/kld", Measurement { metrics: kld, ..Measurement::default() }),
    ]
}

/// Every outcome, against a baseline.
fn mixed() -> GateTable {
    let mut cells = vec![
        CellResult {
            measurement: Measurement {
                failed: vec!["ADD(type=f32,ne=[10,5,4,3])".into()],
                retried: vec!["MUL_MAT(m=16)".into()],
                log: Some("logs/1/public-ops".into()),
                log_tail: Some(
                    "  ADD(type=f32,ne=[10,5,4,3]): FAIL\n  789/790 tests passed\n".into(),
                ),
                ..Measurement::new(Outcome::Fail, "1 of 790 cases failed on HRX0")
            },
            ..cell("public/ops", Outcome::Fail, "")
        },
        cell("public/e2e/small.gguf/hrx", Outcome::Fixed, ""),
        cell("public/e2e/small.gguf/vulkan", Outcome::Refused, "is not part of this build"),
        cell("public/e2e/big.gguf/hrx", Outcome::KnownFailure, "compute error"),
        cell("private/ops", Outcome::Incomplete, "no device HRX0"),
        cell("private/e2e/small.gguf/hrx", Outcome::NotRun, ""),
    ];
    let mut before = cells.clone();
    before[0].measurement.outcome = Outcome::Pass;
    before.push(cell("public/gone", Outcome::Pass, ""));
    before.extend(measuring(141.0, 61.2, 2.63));
    cells.extend(measuring(909.0, 58.4, 0.0046));
    GateTable { receipt: receipt("a", cells), baseline: Some(receipt("b", before)) }
}

fn hostile() -> GateTable {
    let text = || HOSTILE.to_owned();
    let cell = |outcome| CellResult {
        name: format!("{HOSTILE}{outcome:?}"),
        build: text(),
        check: text(),
        axes: [(text(), text())].into(),
        conditions: Conditions {
            device: Some(text()),
            toolchain: vec![text()],
            models: [(text(), text())].into(),
            ..Conditions::default()
        },
        measurement: Measurement {
            outcome,
            summary: text(),
            failed: vec![text()],
            retried: vec![text()],
            said: Some(text()),
            metrics: [(text(), speed(1.0)), ("x".into(), Metric { unit: text(), ..speed(0.0) })]
                .into(),
            device_description: Some(text()),
            log: Some(text()),
            log_tail: Some(text()),
            ..Measurement::default()
        },
        ..CellResult::default()
    };
    let receipt = receipt(HOSTILE, OUTCOMES.map(cell).into());
    GateTable { baseline: Some(receipt.clone()), receipt }
}

fn terminal(table: &GateTable, width: usize) -> String {
    let mut page = Page::default();
    table.write_text(&mut page, width);
    anstream::adapter::strip_str(&page.results).to_string()
}

#[test]
fn every_outcome_in_each_view() {
    insta::assert_snapshot!("terminal", terminal(&mixed(), 100));
    insta::assert_snapshot!("markdown", mixed().markdown(65_536));
    insta::assert_snapshot!("junit", mixed().junit());
    assert_eq!(serde_json::to_value(mixed()).unwrap()["verdict"], "fail");
}

#[test]
fn a_narrow_terminal_or_many_cells_turn_the_table() {
    assert!(terminal(&mixed(), 40).starts_with("cell              public         private\nops  "));
    let cells = (0..8).map(|at| cell(&format!("public/e2e/{at}"), Outcome::Pass, "")).collect();
    let many = GateTable { receipt: receipt("a", cells), baseline: None };
    assert!(many.markdown(65_536).contains("| cell | public |\n|---|---|\n| e2e 0 | pass |"));
}

#[test]
fn markdown_fits_any_limit_and_says_when_it_was_cut() {
    let mut table = mixed();
    let failure = table.receipt.cells[0].clone();
    let named = |at| CellResult {
        name: format!("public/ops/{at}"),
        measurement: Measurement { log: Some(format!("logs/{at}")), ..failure.measurement.clone() },
        ..failure.clone()
    };
    table.receipt.cells.extend((0..300).map(named));
    for limit in [100, 700, 2_000, 20_000, 60_000] {
        let text = table.markdown(limit);
        assert!(text.len() <= limit && text.contains("Cut to fit"), "{limit}: {text}");
        assert!(text.starts_with("## Hardware gate: fail\n"));
        assert_eq!(text.matches("<details>").count(), text.matches("</details>").count());
    }
    assert_eq!(table.markdown(0), "");
    assert!(!table.markdown(usize::MAX).contains("to fit"));
}

#[test]
fn untrusted_text_is_escaped_in_every_view() {
    let table = hostile();
    let markdown = table.markdown(usize::MAX);
    let junit = table.junit();
    let html = table.html();
    for view in [&terminal(&table, 100), &markdown, &junit, &html] {
        assert!(!view.contains(['\0', '\x1b', '\u{202e}']) && !view.contains("##["), "{view}");
        assert!(view.lines().all(|line| !line.trim_start().starts_with("::")), "{view}");
    }
    assert!(
        !html.contains("<script") && html.contains("&lt;script&gt;x&lt;/script&gt; ]]&gt; &quot;")
    );
    let document = roxmltree::Document::parse(&junit).unwrap();
    let failure = document.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.text().unwrap().starts_with("<script>x</script> ]]> \"|"));
    // The text holds three backticks in a row, so four delimit all code.
    for outside_code in markdown.split("````").step_by(2) {
        assert!(
            !["<script", "@name", "#12"].iter().any(|it| outside_code.contains(it)),
            "{markdown}"
        );
    }
}

#[test]
fn no_cells_is_green_in_no_view() {
    let table = GateTable { receipt: receipt("a", vec![]), baseline: None };
    assert_eq!(terminal(&table, 80), "gate: incomplete (no cells), receipt aaaaaaaaaaaa\n");
    assert!(table.markdown(1_000).starts_with("## Hardware gate: incomplete"));
    assert!(table.junit().contains("errors=\"1\""));
    assert!(table.html().contains("<title>Hardware gate: incomplete"));
}

#[test]
fn the_page_links_failures_to_their_logs_and_draws_speeds_to_scale() {
    let html = mixed().html();
    for part in [
        "<a href=\"#problem-0\">",
        "<article id=\"problem-0\">",
        "789/790 tests passed",
        "<rect width=\"14.9%\"",
        "<rect width=\"96.2%\"",
        "6.45× faster",
    ] {
        assert!(html.contains(part), "no {part} in {html}");
    }
    assert!(!html.contains("src=") && !html.contains("://"));
}

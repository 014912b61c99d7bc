//! OSV records, judged against real histories.

mod api;
mod moves;
mod ranges;

use serde_json::{Value, json};

use crate::support::{Run, TestRepo};

const FROM_FOLDER: &str = "[advisories]\nsource = 'osv-records'\n";

/// A record with one git range. Each event is its kind and its commit.
fn record(id: &str, url: &str, events: &[(&str, &str)]) -> Value {
    let events: Vec<Value> = events.iter().map(|&(kind, commit)| json!({ kind: commit })).collect();
    let range = json!({ "type": "GIT", "repo": url, "events": events });
    json!({ "id": id, "summary": "Overflow", "affected": [{ "ranges": [range] }] })
}

fn with(mut record: Value, key: &str, value: Value) -> Value {
    record[key] = value;
    record
}

fn write_records(app: &TestRepo, records: &[Value]) {
    for record in records {
        let id = record["id"].as_str().unwrap();
        app.write(&format!("osv-records/{id}.json"), record.to_string());
    }
}

fn list(app: &TestRepo) -> Run {
    app.run("advisories --source osv-records --json")
}

/// The ids in a JSON listing.
fn ids(run: &Run) -> Vec<String> {
    let listing = run.json();
    let listed = listing["advisories"].as_array().unwrap().iter();
    listed.map(|it| it["id"].as_str().unwrap().to_owned()).collect()
}

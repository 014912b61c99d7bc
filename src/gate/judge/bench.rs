//! llama-bench's JSON. With no GPU it runs on the CPU without a word, so each result must name
//! the wanted device.

use std::io::{self, Read};

use serde::Deserialize;

use super::{Judgement, speed};
use crate::config::SpeedRules;
use crate::exec::output::read_up_to;
use crate::exec::program::Status;
use crate::gate::receipt::{Baseline, Metrics};

const SIZE_LIMIT: usize = 4 << 20;

#[derive(Deserialize)]
struct BenchRow {
    n_prompt: u64,
    n_gen: u64,
    #[serde(default)]
    n_depth: u64,
    avg_ts: f64,
    #[serde(default)]
    samples_ts: Vec<f64>,
    n_gpu_layers: Option<i64>,
    /// As asked for with `-dev`, which refuses one that doesn't exist. Else "auto".
    devices: Option<String>,
    /// Those that are loaded, whether or not they found a device.
    #[serde(default)]
    backends: String,
    #[serde(default)]
    gpu_info: String,
    #[serde(default)]
    cpu_info: String,
}

pub fn judge(
    stdout: impl Read,
    status: Status,
    device: &str,
    rules: &SpeedRules,
    baseline: Option<&Baseline>,
) -> io::Result<Judgement> {
    if !status.is_success() {
        return Ok(Judgement::crashed(status));
    }
    let Some(text) = read_up_to(stdout, SIZE_LIMIT)? else {
        return Ok(Judgement::incomplete("the output is over the limit of 4 MiB"));
    };
    let rows = match parse(&text) {
        Ok(rows) => rows,
        Err(cause) => {
            return Ok(Judgement::incomplete(format!("this is not llama-bench's JSON: {cause}")));
        }
    };
    let Some(first) = rows.first() else {
        return Ok(Judgement::incomplete("it printed no results; pass `-o json`"));
    };
    let mut metrics = Metrics::new();
    for row in &rows {
        if let Some(objection) = row.objection_to(device) {
            return Ok(Judgement::incomplete(objection));
        }
        if metrics.insert(row.name(), speed::metric(row.samples_ts.clone(), row.avg_ts)).is_some() {
            let advice = "put what differs between them in the matrix";
            return Ok(Judgement::incomplete(format!("two results for {}; {advice}", row.name())));
        }
    }
    let description = if first.is_on_cpu() { &first.cpu_info } else { &first.gpu_info };
    let description = Some(description.clone()).filter(|it| !it.is_empty());
    let baseline = baseline.and_then(|it| it.on(description.as_deref()));
    let mut judgement = speed::judge(&[metrics], rules, baseline);
    judgement.measured.device_description = description;
    Ok(judgement)
}

/// One array or a line per result, among whatever lines a wrapper prints.
fn parse(text: &str) -> serde_json::Result<Vec<BenchRow>> {
    let mut rows = Vec::new();
    let mut offset = 0;
    while let Some(line) = text[offset..].split_inclusive('\n').next() {
        if line.trim_end() == "[" || line.starts_with("[{") {
            let mut arrays =
                serde_json::Deserializer::from_str(&text[offset..]).into_iter::<Vec<BenchRow>>();
            rows.extend(arrays.next().transpose()?.unwrap_or_default());
            offset += arrays.byte_offset();
            continue;
        }
        if line.starts_with('{') {
            rows.push(serde_json::from_str(line)?);
        }
        offset += line.len();
    }
    Ok(rows)
}

impl BenchRow {
    fn name(&self) -> String {
        let test = match (self.n_prompt, self.n_gen) {
            (prompt, 0) => format!("pp{prompt}"),
            (0, generated) => format!("tg{generated}"),
            (prompt, generated) => format!("pp{prompt}+tg{generated}"),
        };
        if self.n_depth == 0 { test } else { format!("{test}@d{}", self.n_depth) }
    }

    fn named_devices(&self) -> Option<&str> {
        self.devices.as_deref().filter(|&devices| devices != "auto")
    }

    fn is_on_cpu(&self) -> bool {
        self.n_gpu_layers == Some(0)
            || self.named_devices().map_or(self.gpu_info.is_empty(), |devices| devices == "none")
    }

    fn objection_to(&self, device: &str) -> Option<String> {
        let ran_on = |place: &str| format!("it ran on {place}, not on {device}");
        if self.is_on_cpu() {
            return (!device.eq_ignore_ascii_case("CPU")).then(|| ran_on("the CPU"));
        }
        if let Some(devices) = self.named_devices() {
            let is_named = |wanted| devices.split(['/', ',']).any(|it| is_same_device(it, wanted));
            return (!device.split(['/', ',']).all(is_named)).then(|| ran_on(devices));
        }
        let backends = self.backends.split(',').filter(|it| !["CPU", "BLAS", "RPC"].contains(it));
        match backends.collect::<Vec<_>>()[..] {
            [only] => (!is_same_device(only, device)).then(|| ran_on(only)),
            _ => Some(format!("it doesn't say which device did the work; pass `-dev {device}`")),
        }
    }
}

/// A backend's name stands for its first device: `hrx` is `HRX0`.
fn is_same_device(one: &str, other: &str) -> bool {
    let numbered = |name: &str| {
        let has_number = name.ends_with(|c: char| c.is_ascii_digit());
        name.to_ascii_lowercase() + if has_number { "" } else { "0" }
    };
    numbered(one) == numbered(other)
}

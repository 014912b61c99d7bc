//! The engine's `[gate]` tables. Early on it tested its own server on HRX and Vulkan. Later it
//! dropped Vulkan, and `scripts/hw-gate.sh` tested llama.cpp's programs against goldens.

use indexmap::IndexSet;
use serde_json::Value;

use super::{first_match, list, setting, text_of, workflows};
use crate::base::{Error, Result};
use crate::config::edit::quoted;
use crate::git::Snapshot;

const SCRIPT: &str = "scripts/hw-gate.sh";
const MANIFEST: &str = "tests/golden/hw-gate/manifest.json";
const WRAPPER: &str = "scripts/gpu-hold";
/// The later gate builds llama.cpp alone, so a run would say nothing about these files.
const EARLY_PATHS: &str = "paths = [\"CMakeLists.txt\", \"cmake/\"] # and so does changing these\n";
/// Set per check, since for the whole gate it would hide a `1bit serve` that forgot to set it.
const HSA_ENVIRONMENT: &str =
    r#"HSA_USE_SVM = "0", HSA_USERPTR_FOR_PAGED_MEM = "0", HRX_ALLOW_NO_SVM = "1""#;
const OPS: &str =
    "MUL_MAT,MUL_MAT_ID,FLASH_ATTN_EXT,GATED_DELTA_NET,SSM_CONV,GET_ROWS,ROPE,RMS_NORM,SOFT_MAX";
/// In the form of the script's `MODEL_TABLE`, for a script that has none.
const MODEL_TABLE: &str = "qwen3-0.6b|Qwen3-0.6B-Q4_K_M.gguf|3|1
zaya1-8b|zaya1-8b-Q4_K_M.gguf|2|1
qwen3.8-27b|qwen38/UD-Q4_K_XL/Qwen3.8-27B-UD-Q4_K_XL.gguf|2|0
qwen3-coder-30b-a3b|Qwen3-Coder-30B-A3B-Instruct-Q4_K_M.gguf|2|0
qwen3-4b-iq4xs|Qwen3-4B-IQ4_XS.gguf|2|0
qwen3-0.6b-kq8|Qwen3-0.6B-Q4_K_M.gguf|2|1|-fa on -ctk q8_0
qwen3-0.6b-kvq8|Qwen3-0.6B-Q4_K_M.gguf|2|1|-fa on -ctk q8_0 -ctv q8_0";

/// One model, and how it is served.
struct Row<'a> {
    name: &'a str,
    model: &'a str,
    repeat: &'a str,
    has_long_prompt: bool,
    arguments: &'a str,
}

/// Whether a check runs on a row.
type IsFor = fn(&Row<'_>) -> bool;

pub fn is_later(index: &Snapshot) -> Result<bool> {
    Ok(index.entry("tools/kat.py")?.is_some()
        || text_of(index, SCRIPT)?.contains("kat.py")
        || text_of(index, "cmake/hrx.cmake")?.contains("GGML_VULKAN=OFF"))
}

/// `has` tells which pins there are.
pub fn tables(index: &Snapshot, has: impl Fn(&str) -> bool) -> Result<String> {
    let is_later = is_later(index)?;
    let has = |name: &str| has(name) && !(is_later && name == "rocmfpx");
    let gated = ["llama", "hrx-system", "rocmfpx", "gpu-kernels"].into_iter().filter(|it| has(it));
    let usual = ["self-hosted", "strixhalo"].into_iter().chain(is_later.then_some("pr-agent"));
    let labels = workflows::runner_labels(index)?.map_or_else(|| list(usual), list);
    let comment = if index.entry(WRAPPER)?.is_some() { "" } else { "# " };
    let start = include_str!("gate.toml")
        .replace("@PINS@", &list(gated))
        .replace("@PATHS@\n", if is_later { "" } else { EARLY_PATHS })
        .replace("@LABELS@", &labels)
        .replace("@COMMENT@", comment);
    let rest = match (is_later, has("rocmfpx")) {
        (true, _) => later(index, has("gpu-kernels"))?,
        (false, false) => include_str!("gate-early.toml").replace("@LEAN@", ""),
        (false, true) => [include_str!("gate-early.toml"), include_str!("gate-lean.toml")]
            .join("\n")
            .replace("@LEAN@", ", \"-DONEBIT_LEAN=ON\""),
    };
    Ok((start + &rest).replace("@HSA@", HSA_ENVIRONMENT))
}

fn later(index: &Snapshot, is_private: bool) -> Result<String> {
    let script = text_of(index, SCRIPT)?;
    // A variable's value, or the default in `NAME=${OTHER:-default}`.
    let value = |name: &str, usual| {
        let pattern =
            format!(r#"(?m)^{name}="?(?:\$\{{\w+:-)?(?:\$MODELS/)?([\w/.,+-]+)\}}?"?\s*$"#);
        first_match(&pattern, &script).unwrap_or(usual)
    };
    let table = first_match(r#"(?m)^MODEL_TABLE="([^"$]+)""#, &script).unwrap_or(MODEL_TABLE);
    let rows = table.trim().lines().map(Row::parse).collect::<Result<Vec<_>>>()?;
    let mut models: IndexSet<String> =
        rows.iter().map(|row| format!("{} = {{}}\n", quoted(row.model))).collect();

    let manifest: Value = serde_json::from_str(&text_of(index, MANIFEST)?).unwrap_or_default();
    let bases: Vec<_> = manifest["kld"].as_object().into_iter().flatten().collect();
    models.extend(bases.iter().filter_map(|(name, base)| {
        let file = quoted(&format!("kld/{name}.kld"));
        let digest = base["base_sha256"].as_str()?;
        Some(format!("{file} = {{ sha256 = {} }}\n", quoted(digest)))
    }));
    // One check has all the rows, so it takes the strictest of their limits.
    let limit = |(key, theirs, stricter): (&str, &str, fn(f64, f64) -> f64)| {
        let all = bases.iter().filter_map(|(_, base)| base["limits"][theirs].as_f64());
        Some(format!("{key} = {:?}\n", all.reduce(stricter)?))
    };
    let limits = [
        limit(("max_mean_kld", "max_mean_kld", f64::min)),
        limit(("max_p99_kld", "max_kld_p99", f64::min)),
        limit(("min_same_top", "min_same_top_p", f64::max)),
    ];

    let mut text = include_str!("gate-later.toml").to_owned();
    let checks: [(&str, IsFor); 3] = [
        (include_str!("check-kat.toml"), |_| true),
        (include_str!("check-long-prompt.toml"), |row| row.has_long_prompt),
        // The bases are recorded with the default cache types.
        (include_str!("check-kld.toml"), |row| row.arguments.is_empty()),
    ];
    for (check, is_for) in checks {
        let own = Vec::from_iter(rows.iter().filter(|row| is_for(row)).map(Row::to_toml));
        if !own.is_empty() {
            text += &format!("\n{}", check.replace("@ROWS@", &own.join(",\n        ")));
        }
    }
    let settings = text_of(index, "config/gpu-kernels.config")?;
    let folder = setting(&settings, "path").unwrap_or("addons/hip-hrx");
    let addon = quoted(&format!("-DGGML_HRX_HIP_ADDON_DIR={{private}}/{folder}"));
    let (name, addon, bench) = match is_private {
        true => ("private", format!(" {addon},"), ", \"ggml-hrx-fa-decode-bench\""),
        false => ("public", String::new(), ""),
    };
    if is_private {
        text += &format!("\n{}", include_str!("check-fa-decode.toml"));
    }
    let can_repeat = text_of(index, "tools/kat.py")?.contains("--repeat");
    Ok(text
        .replace("@SERVE@\n", include_str!("serve.toml"))
        .replace("@REPEAT@", if can_repeat { ", \"--repeat\", \"{repeat}\"" } else { "" })
        .replace("@MODELS@\n", &models.into_iter().collect::<String>())
        .replace("@LIMITS@\n", &limits.into_iter().flatten().collect::<String>())
        .replace("@BUILD@", name)
        .replace("@ADDON@", &addon)
        .replace("@BENCH@", bench)
        .replace("@TOOLCHAIN@", value("TOOLCHAIN", "/opt/rocm-therock"))
        .replace("@JOBS@", value("JOBS", "4"))
        .replace("@OPS@", value("OPS", OPS))
        .replace("@TEXT@", value("TEXT", "qwen38/wikitext-2-raw/wiki.test.raw")))
}

impl Row<'_> {
    fn parse(line: &str) -> Result<Row<'_>> {
        match line.splitn(5, '|').map(str::trim).collect::<Vec<_>>()[..] {
            [name, model, repeat, needle, ref rest @ ..] => Ok(Row {
                name,
                model,
                repeat,
                has_long_prompt: needle == "1",
                arguments: rest.first().copied().unwrap_or_default(),
            }),
            _ => Err(Error::invalid(format!("{SCRIPT}: `{line}` in MODEL_TABLE is not a row"))
                .hint("expected name|file|repeat|needle, and then any |arguments")),
        }
    }

    fn to_toml(&self) -> String {
        let [name, model, repeat] = [self.name, self.model, self.repeat].map(quoted);
        let arguments = list(self.arguments.split_whitespace());
        format!("{{ name = {name}, model = {model}, repeat = {repeat}, args = {arguments} }}")
    }
}

//! What llama.cpp and the GPU runtimes print when there is no device to work on.

use std::io::{self, BufRead};

use crate::exec::output::each_line;
use crate::gate::Outcome;

/// A message, and the backends that it is about. None stands for every GPU.
const SIGNS: [(&str, &[&str]); 13] = [
    ("libcuda.so.1: cannot open shared object file", &["cuda"]),
    ("CUDA driver version is insufficient", &["cuda"]),
    ("libamdhip64.so: cannot open shared object file", &["rocm", "hip"]),
    ("libhsa-runtime64.so.1: cannot open shared object file", &["rocm", "hip", "hrx"]),
    ("libvulkan.so.1: cannot open shared object file", &["vulkan"]),
    ("failed to initialize CUDA", &["cuda"]),
    ("no CUDA-capable device is detected", &["cuda"]),
    ("failed to initialize ROCm", &["rocm", "hip"]),
    ("no ROCm-capable device is detected", &["rocm", "hip"]),
    ("failed to initialize MUSA", &["musa"]),
    ("ggml_vulkan: No devices found", &["vulkan"]),
    ("ggml_vulkan: Error: Vulkan 1.2 required", &["vulkan"]),
    ("warning: no usable GPU found", &[]),
];
/// What `-dev` says of a name that no backend has.
const UNKNOWN_NAME: &str = "invalid device: ";

/// The first line that shows `device` to be missing.
pub fn first_sign(
    output: impl BufRead,
    device: Option<&str>,
    outcome: Outcome,
) -> io::Result<Option<String>> {
    let mut found = None;
    each_line(output, |line| {
        if found.is_none() && is_sign(line, device, outcome) {
            found = Some(line.trim().to_owned());
        }
    })?;
    Ok(found)
}

/// A build with several backends complains of those that the cell doesn't want, too.
pub fn is_sign(line: &str, device: Option<&str>, outcome: Outcome) -> bool {
    let has_failed = outcome == Outcome::Fail;
    let Some((_, backends)) = SIGNS.iter().find(|(message, _)| line.contains(message)) else {
        return has_failed && line.contains(UNKNOWN_NAME);
    };
    let Some(device) = device.map(str::to_ascii_lowercase) else { return has_failed };
    device.split([',', '/']).any(|wanted| {
        match wanted.trim_end_matches(|c: char| !c.is_alphabetic()) {
            "cpu" | "npu" => false,
            "gpu" | "" => true,
            backend => backends.is_empty() || backends.contains(&backend),
        }
    })
}

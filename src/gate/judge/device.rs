//! What llama.cpp and the GPU runtimes print when there is no device to work on.

use std::io::{self, BufRead};

use crate::gate::output::each_line;

/// A message, and the backends that it is about. None stands for every accelerator.
const SIGNS: [(&str, &[&str]); 8] = [
    ("failed to initialize CUDA", &["cuda"]),
    ("no CUDA-capable device is detected", &["cuda"]),
    ("failed to initialize ROCm", &["rocm", "hip"]),
    ("no ROCm-capable device is detected", &["rocm", "hip"]),
    ("failed to initialize MUSA", &["musa"]),
    ("ggml_vulkan: No devices found", &["vulkan"]),
    ("ggml_vulkan: Error: Vulkan 1.2 required", &["vulkan"]),
    ("warning: no usable GPU found", &[]),
];
/// What `-dev` says of a name that no backend has, followed by that name.
const UNKNOWN_NAME: &str = "invalid device: ";
/// Names that say which backend they mean, unlike `gpu`.
const BACKENDS: [&str; 12] = [
    "cuda",
    "rocm",
    "hip",
    "musa",
    "vulkan",
    "hrx",
    "metal",
    "mtl",
    "sycl",
    "gpuopencl",
    "cann",
    "rpc",
];

/// The first line that shows `device` to be missing.
pub fn first_sign(
    output: impl BufRead,
    device: Option<&str>,
    has_failed: bool,
) -> io::Result<Option<String>> {
    let mut found = None;
    each_line(output, |line| {
        if found.is_none() && is_sign(line, device, has_failed) {
            found = Some(line.trim().to_owned());
        }
    })?;
    Ok(found)
}

/// A build with several backends complains of those that the cell doesn't want, too.
pub fn is_sign(line: &str, device: Option<&str>, has_failed: bool) -> bool {
    let backends = SIGNS.iter().find(|(message, _)| line.contains(message)).map(|(_, it)| *it);
    let unknown = line.split_once(UNKNOWN_NAME).filter(|_| has_failed).map(|(_, name)| name);
    if backends.is_none() && unknown.is_none() {
        return false;
    }
    let Some(device) = device.map(str::to_ascii_lowercase) else { return has_failed };
    device.split([',', '/']).filter(|wanted| *wanted != "cpu").any(|wanted| {
        let Some(backend) = BACKENDS.into_iter().find(|backend| wanted.starts_with(backend)) else {
            return true;
        };
        backends.is_some_and(|them| them.is_empty() || them.contains(&backend))
            || unknown.is_some_and(|name| name.to_ascii_lowercase().starts_with(backend))
    })
}

//! Puts ccache in front of CMake's compilers, which makes a build from an empty folder cheap.

use std::path::Path;
use std::sync::Once;

use super::outside_paths::GCC_VARIABLE;
use super::request::Reuse;
use crate::base::text::shell_word;
use crate::base::{Result, disk, progress};
use crate::exec::Invocation;

/// All four, since ggml wraps no compiler by itself once C or C++ has a launcher.
const LANGUAGES: [&str; 4] = ["C", "CXX", "CUDA", "HIP"];

/// For every step, since a sub-build is configured while the outer one builds.
pub fn apply(step: &mut Invocation, toolchain: &str, reuse: Reuse, work: &Path) -> Result<()> {
    if step.variable("CCACHE_DISABLE").is_some() {
        return Ok(());
    }
    let Some(ccache) = step.locate("ccache") else {
        static SUGGESTED: Once = Once::new();
        SUGGESTED.call_once(|| {
            progress::note(
                "each change is built from an empty folder; install ccache to make that quick",
            );
        });
        return Ok(());
    };
    put_shim_on_path(step, &ccache, &work.join("tools/bin"))?;
    for name in LANGUAGES.map(|language| format!("CMAKE_{language}_COMPILER_LAUNCHER")) {
        if step.variable(&name).is_none() {
            step.env.insert(name, "ccache".to_owned());
        }
    }
    let mut settings = vec![
        // ccache knows a compiler by its file alone, which may be a wrapper.
        ("CCACHE_NAMESPACE", toolchain),
        // These modes skip the preprocessor, and so miss a new header that hides an old one.
        ("CCACHE_NODIRECT", "1"),
        ("CCACHE_NODEPEND", "1"),
        ("CCACHE_SLOPPINESS", ""),
        // A comment can be what silences a warning.
        ("CCACHE_COMMENTS", "1"),
    ];
    if reuse == Reuse::Never {
        settings.push(("CCACHE_RECACHE", "1"));
    }
    for (name, value) in settings {
        step.env.entry(name.to_owned()).or_insert_with(|| value.to_owned());
    }
    Ok(())
}

/// ccache caches nothing while GCC is asked to list its headers. CMake lists them anyway.
fn put_shim_on_path(step: &mut Invocation, ccache: &Path, folder: &Path) -> Result<()> {
    let shim = folder.join("ccache");
    let ccache = shell_word(&ccache.to_string_lossy());
    let script = format!("#!/bin/sh\nunset {GCC_VARIABLE}\nexec {ccache} \"$@\"\n");
    if disk::read(&shim)?.as_ref() != Some(&script) {
        disk::write(&shim, script)?;
    }
    disk::set_executable(&shim)?;
    let path = step.variable("PATH").unwrap_or_default();
    step.env.insert("PATH".to_owned(), format!("{}:{}", folder.display(), path.display()));
    Ok(())
}

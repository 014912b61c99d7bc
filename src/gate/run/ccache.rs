//! Puts ccache in front of CMake's compilers, which makes a build from an empty folder cheap.

use std::sync::Once;

use super::outside::GCC_VARIABLE;
use super::request::Reuse;
use crate::base::progress;
use crate::exec::Invocation;

/// All four, since ggml wraps no compiler by itself once C or C++ has a launcher.
const LANGUAGES: [&str; 4] = ["C", "CXX", "CUDA", "HIP"];

/// For every step, since a sub-build is configured while the outer one builds.
pub fn apply(step: &mut Invocation, toolchain: &str, reuse: Reuse) {
    if step.variable("CCACHE_DISABLE").is_some() {
        return;
    }
    if step.locate("ccache").is_none() {
        static SUGGESTED: Once = Once::new();
        return SUGGESTED.call_once(|| {
            progress::note(
                "each change is built from an empty folder; install ccache to make that quick",
            );
        });
    }
    for name in LANGUAGES.map(|language| format!("CMAKE_{language}_COMPILER_LAUNCHER")) {
        if step.variable(&name).is_none() {
            // ccache caches nothing while that is set, and CMake has its own list of headers.
            step.env.insert(name, format!("env;-u;{GCC_VARIABLE};ccache"));
        }
    }
    let settings = [
        // ccache knows a compiler by its file alone, which may be a wrapper.
        ("CCACHE_NAMESPACE", toolchain),
        // These modes skip the preprocessor, and so miss a new header that hides an old one.
        ("CCACHE_NODIRECT", "1"),
        ("CCACHE_NODEPEND", "1"),
        ("CCACHE_SLOPPINESS", ""),
        // A comment can be what silences a warning.
        ("CCACHE_COMMENTS", "1"),
    ];
    for (name, value) in
        settings.into_iter().chain((reuse == Reuse::Never).then_some(("CCACHE_RECACHE", "1")))
    {
        step.env.entry(name.to_owned()).or_insert_with(|| value.to_owned());
    }
}

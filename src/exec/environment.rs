//! Which of our variables a user's program gets: a base that is listed here, and what `pass_env`
//! names. In the lists, a name that ends in `*` stands for all that start with it.

use crate::base::secrets;
use crate::config::Globs;
use crate::forge::TOKEN_VARIABLES;
use crate::git::REPOSITORY_VARIABLES;

/// For a failure, since a variable that is withheld may be its cause.
pub const HINT: &str = "programs get only a base environment; to pass one more variable, \
    add `pass_env = [\"NAME\"]` beside the command in pins.toml";

/// Paths, the locale and the way to the network. They differ from shell to shell, and the programs
/// that they lead to are inputs by themselves.
const SURROUNDINGS: &str = "PATH HOME USER LOGNAME SHELL TMPDIR TMP TEMP XDG_CACHE_HOME \
    XDG_CONFIG_HOME XDG_DATA_HOME XDG_DATA_DIRS XDG_STATE_HOME XDG_RUNTIME_DIR CARGO_HOME RUSTUP_HOME \
    PYENV_ROOT GOPATH HF_HOME CCACHE_* SCCACHE_* LANG LANGUAGE LC_* TZ http_proxy https_proxy \
    all_proxy no_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR \
    CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO GIT_ALLOW_PROTOCOL \
    GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM GIT_CONFIG_NOSYSTEM";

/// What compilers and build tools read.
const COMPILERS: &str = "CC CXX FC AS AR LD CUDACXX CUDAHOSTCXX HIPCXX CPPFLAGS CFLAGS CXXFLAGS \
    FFLAGS LDFLAGS CUDAFLAGS CUDAARCHS HIPFLAGS CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH \
    CUDA_HOME CUDA_PATH HIP_PATH ROCM_PATH ROCM_HOME VULKAN_SDK SDKROOT DEVELOPER_DIR \
    MACOSX_DEPLOYMENT_TARGET JAVA_HOME RUSTFLAGS RUSTUP_TOOLCHAIN CMAKE_* PKG_CONFIG PKG_CONFIG_* \
    NVCC_* HIPCC_* AMDGPU_TARGETS GPU_TARGETS";

/// What loaders, interpreters and GPU runtimes read.
const RUNTIMES: &str = "LD_LIBRARY_PATH LD_PRELOAD DYLD_LIBRARY_PATH DYLD_FALLBACK_LIBRARY_PATH \
    PYTHONPATH PYENV_VERSION VIRTUAL_ENV CONDA_PREFIX MAKEFLAGS OMP_* CUDA_* NVIDIA_* HIP_* HSA_* \
    ROCR_* AMD_* GPU_* VK_* RADV_* MESA_* OCL_* ONEAPI_* SYCL_* ZE_* XILINX_XRT";

/// With these files, a program could set up a job's later steps, which have the tokens.
const ACTIONS_FILES: [&str; 5] =
    ["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"];

/// What becomes of one of our variables.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Withheld,
    /// The program gets it, and a result stands whatever its value.
    Passed,
    /// The program gets it, and a result stands only for this value.
    Input,
}

pub fn role_of(name: &str, value: &str, pass_env: &[Globs]) -> Role {
    let is_credential = secrets::is_credential(name, value);
    if pass_env.iter().any(|names| is_named(name, names)) {
        return if is_credential { Role::Passed } else { Role::Input };
    }
    if is_credential {
        Role::Withheld
    } else if is_for_compilers(name) || is_among(RUNTIMES, name) {
        Role::Input
    } else if is_among(SURROUNDINGS, name) {
        Role::Passed
    } else {
        Role::Withheld
    }
}

pub fn is_for_compilers(name: &str) -> bool {
    is_among(COMPILERS, name)
}

/// No pattern passes what lets a program act as us, or aims its git at the user's repository.
fn is_named(name: &str, pass_env: &Globs) -> bool {
    let is_guarded = TOKEN_VARIABLES.contains(&name)
        || ACTIONS_FILES.contains(&name)
        || REPOSITORY_VARIABLES.contains(&name)
        || is_among("ACTIONS_* GIT_CONFIG_*", name);
    match is_guarded {
        true => pass_env.written().iter().any(|it| it == name),
        false => pass_env.matches(name),
    }
}

fn is_among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| match listed.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == listed,
    })
}

#[cfg(test)]
mod tests {
    use super::Role::{Input, Passed, Withheld};
    use super::*;

    fn role(name: &str, pass_env: &[&str]) -> Role {
        let names: Vec<String> = pass_env.iter().map(|&it| it.to_owned()).collect();
        role_of(name, "some-value", &[names.try_into().unwrap()])
    }

    #[test]
    fn the_base_has_no_credential_and_no_unknown_variable() {
        let names = ["PATH", "LC_ALL", "CXX", "HIP_VISIBLE_DEVICES", "NVIDIA_API_KEY", "OTHER"];
        let expected = [Passed, Passed, Input, Input, Withheld, Withheld];
        assert_eq!(names.map(|name| role(name, &[])), expected);
    }

    #[test]
    fn what_pass_env_names_is_an_input_unless_it_is_a_secret() {
        assert_eq!(role("HF_ENDPOINT", &["HF_*"]), Input);
        assert_eq!(role("HF_TOKEN", &["HF_*"]), Passed);
        assert_eq!(role("TZ", &["TZ"]), Input);
    }

    #[test]
    fn only_its_own_name_passes_the_forges_token() {
        for name in ["GITHUB_TOKEN", "GITHUB_ENV", "GIT_DIR", "GIT_CONFIG_VALUE_0"] {
            assert_eq!(role(name, &["*"]), Withheld, "{name}");
        }
        assert_eq!(role("GITHUB_TOKEN", &["GITHUB_TOKEN"]), Passed);
    }

    #[test]
    fn the_manual_lists_the_whole_base() {
        let manual = include_str!("../../docs/reference/programs.md");
        for name in [SURROUNDINGS, COMPILERS, RUNTIMES].iter().flat_map(|it| it.split_whitespace())
        {
            assert!(manual.contains(&format!("`{name}`")), "{name}");
        }
    }
}

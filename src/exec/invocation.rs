//! A program to run, and the environment that it gets.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use indexmap::IndexMap;

use super::environment::{Role, role_of};
use crate::base::secrets::{self, Secrets};
use crate::base::text::shell_word;
use crate::config::Globs;

/// A program to run, with no shell.
#[derive(Clone, Default)]
pub struct Invocation {
    pub argv: Vec<String>,
    pub env: IndexMap<String, String>,
    /// Each `pass_env` that applies to it.
    pub pass_env: Vec<Globs>,
    pub folder: PathBuf,
    pub timeout: Duration,
    /// Exit codes that mean the machine is at fault.
    pub incomplete_exits: Vec<u8>,
    /// Whether to look for the accelerators that it opens.
    pub watches_devices: bool,
    /// Whether a wrapper runs it, so that exit 75 and 124 are the wrapper's.
    pub is_wrapped: bool,
}

impl Invocation {
    /// All that the program gets.
    pub fn environment(&self) -> BTreeMap<String, OsString> {
        let mut variables = self.inherited(|role| role != Role::Withheld);
        variables.extend(self.env.iter().map(|(name, value)| (name.clone(), value.into())));
        variables
    }

    /// The variables of ours that can change the program's result. No secret is among them.
    pub fn input_variables(&self) -> BTreeMap<String, String> {
        let inherited = self.inherited(|role| role == Role::Input).into_iter();
        let mask = |value: OsString| Secrets::ours().mask(&value.to_string_lossy()).into_owned();
        inherited.map(|(name, value)| (name, mask(value))).collect()
    }

    fn inherited(&self, is_wanted: impl Fn(Role) -> bool) -> BTreeMap<String, OsString> {
        let mut variables = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            if let Ok(name) = name.into_string()
                && !self.env.contains_key(&name)
                && is_wanted(role_of(&name, &value.to_string_lossy(), &self.pass_env))
            {
                variables.insert(name, value);
            }
        }
        variables
    }

    /// The value that the program would get.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let is_passed = |value: &OsString| {
            role_of(name, &value.to_string_lossy(), &self.pass_env) != Role::Withheld
        };
        self.env.get(name).map(Into::into).or_else(|| std::env::var_os(name).filter(is_passed))
    }

    /// What is masked in its output.
    pub fn secrets(&self) -> Secrets {
        Secrets::for_program(as_text(&self.environment()))
    }

    /// The secrets that it is given, which it must not write into a file that is to be committed.
    pub fn given_secrets(&self) -> Secrets {
        Secrets::among(as_text(&self.environment()))
    }

    pub fn filled(&self, placeholder: &str, value: &str) -> Invocation {
        let mut invocation = self.clone();
        for word in invocation.argv.iter_mut().chain(invocation.env.values_mut()) {
            *word = word.replace(&format!("{{{placeholder}}}"), value);
        }
        invocation
    }

    /// Where `program` would be found, if it is there and can be run.
    pub fn locate(&self, program: &str) -> Option<PathBuf> {
        which::which_in(program, self.variable("PATH"), &self.folder).ok()
    }

    /// As it would be typed in a shell.
    pub fn shown(&self) -> String {
        // Braces are left bare, since a plan shows placeholders that are filled later.
        let quote = |word: &str| {
            let bare = word.replace(['{', '}'], "_");
            if shell_word(&bare) == bare { word.to_owned() } else { shell_word(word) }
        };
        let setting = |(name, value): (&String, &String)| match secrets::is_credential(name, value)
        {
            true => format!("{name}=***"),
            false => format!("{name}={}", quote(value)),
        };
        let words = self.env.iter().map(setting).chain(self.argv.iter().map(|word| quote(word)));
        words.collect::<Vec<_>>().join(" ")
    }
}

fn as_text(variables: &BTreeMap<String, OsString>) -> impl Iterator<Item = (&str, &str)> {
    variables.iter().filter_map(|(name, value)| Some((&**name, value.to_str()?)))
}

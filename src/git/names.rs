//! Paths and ref names that are safe to hand to git, because no other kind can be constructed.

use serde::{Deserialize, Serialize};

macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str(&self.0)
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                text.to_owned().try_into()
            }
        }
    };
}

checked_string!(
    /// A path inside a repository, in git's own spelling.
    RepoPath
);
checked_string!(
    /// A branch or a tag, without `refs/…/`.
    RefName
);

impl RepoPath {
    /// For a path that is written in our own source.
    pub fn known(path: &'static str) -> RepoPath {
        RepoPath(path.to_owned())
    }
}

impl TryFrom<String> for RepoPath {
    type Error = String;

    fn try_from(text: String) -> Result<RepoPath, String> {
        let parts: Vec<&str> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        let path = parts.join("/");
        let fault = if path.is_empty() {
            "is empty"
        } else if path.starts_with('-') {
            "starts with `-`"
        } else if text.starts_with('/') || parts.contains(&"..") {
            "leaves the repository"
        } else if parts.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
            "is inside .git"
        } else if path.contains(char::is_control) {
            "contains a control character"
        } else if path.contains('\\') {
            "contains a backslash, where git uses `/`"
        } else {
            return Ok(RepoPath(path));
        };
        Err(format!("the path `{text}` {fault}"))
    }
}

impl TryFrom<String> for RefName {
    type Error = String;

    fn try_from(text: String) -> Result<RefName, String> {
        if text.starts_with('-') {
            Err(format!("the ref name `{text}` starts with `-`"))
        } else if text.contains('\0')
            || !git2::Reference::is_valid_name(&format!("refs/heads/{text}"))
        {
            Err(format!("`{text}` is not a valid name for a branch or tag"))
        } else {
            Ok(RefName(text))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_normalised_or_refused() {
        assert_eq!(&*"./a//b/".parse::<RepoPath>().unwrap(), "a/b");
        for bad in ["", "-x", "./-x", "/etc", "a/../../b", ".GIT/hooks", "a\nb", "a\\b"] {
            assert!(bad.parse::<RepoPath>().is_err(), "{bad}");
        }
    }

    #[test]
    fn ref_names_cannot_be_options_or_refspecs() {
        assert!("1bit/main".parse::<RefName>().is_ok());
        for bad in ["", "--upload-pack=x", "a:b", "a*", "a..b", "a b", "a\0"] {
            assert!(bad.parse::<RefName>().is_err(), "{bad}");
        }
    }
}

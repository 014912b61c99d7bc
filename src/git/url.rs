//! A remote's address: checked, resolved as git does, and unable to show its password.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

/// The address of a repository, which is safe to hand to git and to print.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Url(String);

/// `scheme://user@host/path`, `user@host:path`, or a path alone.
struct Parts<'a> {
    scheme: Option<&'a str>,
    user: Option<&'a str>,
    host: Option<&'a str>,
    path: &'a str,
}

impl Url {
    fn parts(&self) -> Parts<'_> {
        let (scheme, authority, path) = match (self.0.split_once("://"), self.0.split_once(':')) {
            (Some((scheme, rest)), _) if !scheme.contains('/') => {
                let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
                (Some(scheme), Some(authority), path)
            }
            (_, Some((host, path))) if !host.contains('/') => (None, Some(host), path),
            _ => (None, None, &*self.0),
        };
        let user = authority.and_then(|authority| authority.rsplit_once('@'));
        let host = user.map(|(_, host)| host).or(authority);
        Parts { scheme, user: user.map(|(user, _)| user), host, path }
    }

    pub(super) fn for_git(&self) -> &str {
        &self.0
    }

    pub fn has_credentials(&self) -> bool {
        self.scrub(&self.0) != self.0
    }

    pub fn is_relative(&self) -> bool {
        self.0.starts_with("./") || self.0.starts_with("../")
    }

    /// Applies a `../` URL to the superproject's own.
    pub fn resolved_against(&self, parent: &Url) -> Result<Url, String> {
        let Parts { scheme, path: parent_path, .. } = parent.parts();
        let origin = &parent.0[..parent.0.len() - parent_path.len()];
        let mut segments: Vec<&str> = parent_path.split('/').filter(|s| !s.is_empty()).collect();
        for segment in self.0.split('/') {
            match segment {
                "" | "." => {}
                ".." if segments.pop().is_some() => {}
                ".." => return Err(format!("the URL `{self}` climbs out of `{parent}`")),
                name => segments.push(name),
            }
        }
        let root = if scheme.is_some() || parent_path.starts_with('/') { "/" } else { "" };
        let resolved = Url::try_from(format!("{origin}{root}{}", segments.join("/")))?;
        match resolved.host() == parent.host() {
            true => Ok(resolved),
            false => Err(format!("the URL `{self}` leaves the host of `{parent}`")),
        }
    }

    /// Whether this is a path that only means something from one folder.
    pub fn is_relative_path(&self) -> bool {
        self.parts().host.is_none() && !self.0.starts_with(['/', '~'])
    }

    pub fn host(&self) -> Option<&str> {
        let host = self.parts().host.filter(|host| !host.is_empty())?;
        Some(host.rsplit_once(':').map_or(host, |(name, _port)| name))
    }

    /// As it is written, with any password.
    pub(super) fn before_path(&self) -> &str {
        &self.0[..self.0.len() - self.parts().path.len()]
    }

    /// `https://host:port`, of a web address.
    pub(super) fn origin(&self) -> String {
        let Parts { scheme, host, .. } = self.parts();
        format!("{}://{}", scheme.unwrap_or_default(), host.unwrap_or_default().to_lowercase())
    }

    pub(super) fn is_http(&self) -> bool {
        matches!(self.parts().scheme, Some("http" | "https"))
    }

    pub fn is_ssh(&self) -> bool {
        self.host().is_some() && self.parts().scheme.is_none_or(|scheme| scheme.contains("ssh"))
    }

    /// `owner/name`, on a host that names repositories that way.
    pub fn slug(&self) -> &str {
        let path = self.parts().path.trim_matches('/');
        path.strip_suffix(".git").unwrap_or(path)
    }

    /// The repository's home page, when it has a host to have one on.
    pub fn web_page(&self) -> Option<String> {
        let parts = self.parts();
        let host = self.host()?;
        match parts.scheme {
            Some(scheme @ ("http" | "https")) => {
                Some(format!("{scheme}://{}/{}", parts.host?, self.slug()))
            }
            _ => Some(format!("https://{host}/{}", self.slug())),
        }
    }

    /// Whether both name one repository, over whichever protocol.
    pub fn is_same_repository(&self, other: &Url) -> bool {
        let host = self.host().unwrap_or_default();
        self.slug().eq_ignore_ascii_case(other.slug())
            && host.eq_ignore_ascii_case(other.host().unwrap_or_default())
    }

    /// `text` without this URL's credentials, for the messages in which git repeats them.
    pub(super) fn scrub(&self, text: &str) -> String {
        match self.parts() {
            Parts { scheme: Some(scheme), user: Some(user), .. }
                if scheme.starts_with("http") || user.contains(':') =>
            {
                text.replace(&format!("{user}@"), "")
            }
            _ => text.to_owned(),
        }
    }
}

impl TryFrom<String> for Url {
    type Error = String;

    fn try_from(text: String) -> Result<Url, String> {
        let url = Url(text);
        let parts = url.parts();
        let is_helper = url.0.split_once("::").is_some_and(|(name, _)| !name.contains(['/', '[']));
        let words = [Some(&*url.0), parts.user, parts.host, Some(parts.path)];
        let fault = if url.0.is_empty() {
            "is empty"
        } else if words.into_iter().flatten().any(|word| word.starts_with('-')) {
            "has a part that starts with `-`"
        } else if is_helper || matches!(parts.scheme, Some("ext" | "fd")) {
            "names a transport helper, which can run any command"
        } else if url.0.contains(char::is_control) {
            "contains a control character"
        } else {
            return Ok(url);
        };
        Err(format!("the URL `{url}` {fault}"))
    }
}

impl std::str::FromStr for Url {
    type Err = String;

    fn from_str(text: &str) -> Result<Url, String> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for Url {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.scrub(&self.0))
    }
}

impl fmt::Debug for Url {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{self}")
    }
}

impl Serialize for Url {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    #[test]
    fn relative_urls_resolve_as_git_does() {
        for (parent, relative, expected) in [
            ("https://h/o/r.git", "../s.git", "https://h/o/s.git"),
            ("https://h/o/r/", "./../../p/s", "https://h/p/s"),
            ("ssh://git@h:22/o/r.git", "../s.git", "ssh://git@h:22/o/s.git"),
            ("git@h:o/r.git", "../s.git", "git@h:o/s.git"),
            ("git@h:o/r.git", "./../../p/s", "git@h:p/s"),
            ("/srv/o/r", "./s", "/srv/o/r/s"),
            ("https://h", "./.evil.test/s", "https://h/.evil.test/s"),
        ] {
            assert_eq!(url(relative).resolved_against(&url(parent)), Ok(url(expected)));
        }
        assert!(url("../../../s").resolved_against(&url("https://h/o/r")).is_err());
        assert!(url("../other:s").resolved_against(&url("folder")).is_err());
        assert_eq!(url("./folder://s").host(), None);
    }

    #[test]
    fn dangerous_urls_are_refused() {
        for bad in ["-u", "ext::sh -c x", "fd::3", "ssh://-oProxyCommand=x/r", "h:-x", "a\nb", ""] {
            assert!(bad.parse::<Url>().is_err(), "{bad}");
        }
        assert!("ssh://[::1]/r".parse::<Url>().is_ok());
    }

    #[test]
    fn credentials_are_never_shown() {
        assert_eq!(url("https://me:secret@h/o/r").to_string(), "https://h/o/r");
        assert_eq!(format!("{:?}", url("https://token@h/o/r")), "https://h/o/r");
        assert_eq!(url("git@h:o/r.git").to_string(), "git@h:o/r.git");
        assert_eq!(url("https://me:secret@h/o/r.git").web_page().unwrap(), "https://h/o/r");
    }

    proptest! {
        #![proptest_config(crate::seeded(1024))]

        #[test]
        fn urls_made_of_their_own_marks_are_harmless(
            text in "(https://|ssh://|ext|\\.\\./|[-:@/.%\\[aé \n]){0,16}",
        ) {
            crate::git::fuzz::urls(&text);
        }

        #[test]
        fn no_password_is_shown(
            scheme in "https?|HTTPS|ssh|ftp",
            user in "[a@.]{0,3}",
            around in "[a:@%]{0,3}",
            rest in "[a:@/]{0,6}",
        ) {
            let shown = match Url::try_from(format!("{scheme}://{user}:{around}SECRET{around}@host/{rest}")) {
                Ok(url) => format!("{url} {url:?} {:?} {}", url.web_page(), url.slug()),
                Err(refusal) => refusal,
            };
            prop_assert!(!shown.contains("SECRET"), "{shown}");
        }
    }
}

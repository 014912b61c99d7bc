//! Says what a secret is, and masks it: a password in a URL, or the value of a variable whose name
//! suggests a credential.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::bytes::Regex;

const MASK: &[u8] = b"***";

/// A name suggests a credential if one of its words ends with one of these, or has one of the next.
const ENDINGS: [&str; 12] =
    ["PASS", "PWD", "PW", "PAT", "AUTH", "KEY", "KEYS", "CRED", "CREDS", "DSN", "JWT", "COOKIE"];
const PARTS: [&str; 9] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "AUTHORIZATION",
    "BEARER",
    "WEBHOOK",
];
/// Words that only look like those.
const ORDINARY: [&str; 9] = [
    "BYPASS",
    "COMPASS",
    "COMPAT",
    "EXPAT",
    "HOTKEY",
    "MONKEY",
    "OLDPWD",
    "TOKENIZER",
    "TOKENIZERS",
];
/// As the last word of a name, these say where a credential is or whose, and not what it is.
const DESCRIPTIONS: [&str; 9] =
    ["FILE", "PATH", "DIR", "SOCK", "USER", "USERNAME", "NAME", "TYPE", "METHOD"];

/// Anything shorter is a switch or a count, as in `USE_AUTH=1`.
const SHORTEST: usize = 4;
/// A value such as `test` is also an ordinary word, so it is masked only for a program that got it.
const SHORTEST_EVERYWHERE: usize = 6;

/// `base64` breaks its lines anywhere, so each piece of this length is masked by itself.
const BASE64_PIECE: usize = 12;

/// Whether a variable has a credential or leads to one.
pub fn is_credential(name: &str, value: &str) -> bool {
    let is_switch = value.trim().len() < SHORTEST
        || ["true", "false", "none", "null"].iter().any(|it| value.eq_ignore_ascii_case(it));
    let is_count = |word: &str| word == "TOKENS" && value.parse::<u64>().is_ok();
    let is_telling = |word: &String| {
        let looks_telling = ENDINGS.iter().any(|ending| word.ends_with(ending))
            || PARTS.iter().any(|part| word.contains(part));
        looks_telling && !ORDINARY.contains(&&**word) && !is_count(word)
    };
    let is_other = name == "PWD" || name.starts_with("GIT_CONFIG_KEY_");
    !is_switch && !is_other && words_of(name).iter().any(is_telling)
}

/// In capitals. `npm_config_authToken` has four.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_small_letter = false;
    for character in name.chars() {
        if follows_small_letter && character.is_ascii_uppercase() {
            spaced.push(' ');
        }
        follows_small_letter = character.is_ascii_lowercase();
        spaced.push(if character.is_ascii_alphabetic() { character } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_ascii_uppercase).collect()
}

/// The secrets that one variable has. Each line of a key is one, since logs are read by the line.
fn secrets_in(name: &str, value: &str) -> Vec<String> {
    let mut secrets = Vec::new();
    if is_secret(name, value) {
        secrets.extend(value.lines().map(|line| line.trim().to_owned()));
        // A program may print a header's token without its scheme.
        let schemes = ["Bearer ", "Basic ", "token "];
        secrets.extend(schemes.iter().filter_map(|it| value.strip_prefix(it)).map(str::to_owned));
    }
    // A connection string is a list of settings, as in `host=a;AccountKey=b`.
    let settings = value.split([';', '|', '&', '?', ' ']).filter_map(|it| it.split_once('='));
    for (_, secret) in settings.filter(|(name, value)| is_secret(name, value)) {
        secrets.push(secret.to_owned());
    }
    let passwords = url_passwords(value.as_bytes()).into_iter().map(|place| &value[place]);
    for password in passwords.chain(unescaped_password(value)) {
        secrets.push(password.to_owned());
        secrets.push(percent_decode_str(password).decode_utf8_lossy().into_owned());
    }
    secrets
}

fn is_secret(name: &str, value: &str) -> bool {
    let is_description = words_of(name).last().is_some_and(|it| DESCRIPTIONS.contains(&&**it));
    is_credential(name, value) && !is_description
}

/// Of a value that is one URL, whose password may have a slash. A port isn't a password.
fn unescaped_password(url: &str) -> Option<&str> {
    let (_, address) = url.split_once("://")?;
    let (user, password) = address.rsplit_once('@')?.0.split_once(':')?;
    let is_port = password.split('/').next()?.parse::<u16>().is_ok();
    (!user.contains('/') && !is_port).then_some(password)
}

fn url_passwords(text: &[u8]) -> Vec<Range<usize>> {
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
        // Over HTTP, a token often stands alone in the user's place.
        let pattern = r#"(?-u)://[^/\s:"]*:([^/\s"]+)@|https?://([^/\s:@"]{16,})@"#;
        Regex::new(pattern).expect("our own patterns are valid")
    });
    // Most text has no address, and needn't wait for the pattern to compile.
    if memchr::memchr(b'@', text).is_none() {
        return Vec::new();
    }
    let found = PASSWORD.captures_iter(text).filter_map(|it| it.get(1).or(it.get(2)));
    found.map(|password| password.range()).collect()
}

/// How programs print a secret: as it is, or within a URL, JSON, XML or base64.
fn spellings_of(secret: &str) -> Vec<String> {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    let json = serde_json::Value::from(secret).to_string();
    let mut spellings = vec![
        secret.to_owned(),
        utf8_percent_encode(secret, RESERVED).to_string(),
        json[1..json.len() - 1].to_owned(),
        secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
    ];
    // Base64 takes three bytes at a time, so it depends on where the secret starts.
    for rest in (0..3).filter_map(|skipped| secret.as_bytes().get(skipped..)) {
        let whole_groups = &rest[..rest.len() - rest.len() % 3];
        if whole_groups.len() >= SHORTEST_EVERYWHERE {
            let encoded = STANDARD_NO_PAD.encode(whole_groups);
            let pieces = encoded.as_bytes().windows(BASE64_PIECE);
            spellings.extend(pieces.map(|piece| String::from_utf8_lossy(piece).into_owned()));
            spellings.push(encoded);
        }
    }
    spellings
}

/// Masks some known secrets, and the password of any URL.
pub struct Secrets {
    known: Option<AhoCorasick>,
}

impl Secrets {
    /// Those of our own environment.
    pub fn ours() -> &'static Secrets {
        static OURS: LazyLock<Secrets> = LazyLock::new(|| Secrets::for_program([]));
        &OURS
    }

    /// Ours, and even the short ones among the variables that a program is given.
    pub fn for_program<'a>(given: impl IntoIterator<Item = (&'a str, &'a str)>) -> Secrets {
        let mut secrets = Vec::new();
        for (name, value) in std::env::vars_os() {
            secrets.extend(secrets_in(&name.to_string_lossy(), &value.to_string_lossy()));
        }
        secrets.retain(|secret| secret.len() >= SHORTEST_EVERYWHERE);
        secrets.extend(given.into_iter().flat_map(|(name, value)| secrets_in(name, value)));
        Secrets::masking(secrets)
    }

    /// Only those among these variables.
    pub fn among<'a>(variables: impl IntoIterator<Item = (&'a str, &'a str)>) -> Secrets {
        Secrets::masking(
            variables.into_iter().flat_map(|(name, value)| secrets_in(name, value)).collect(),
        )
    }

    fn masking(mut secrets: Vec<String>) -> Secrets {
        secrets.retain(|secret| secret.len() >= SHORTEST);
        let spellings = secrets.iter().flat_map(|secret| spellings_of(secret));
        let build = || AhoCorasick::new(spellings).expect("an environment is within its limits");
        Secrets { known: (!secrets.is_empty()).then(build) }
    }

    /// The length of the longest known secret, however it is spelled.
    pub fn longest(&self) -> usize {
        self.known.as_ref().map_or(0, AhoCorasick::max_pattern_len)
    }

    /// How often the known secrets occur.
    pub fn count_in(&self, bytes: &[u8]) -> usize {
        self.known.as_ref().map_or(0, |known| known.find_iter(bytes).count())
    }

    pub fn mask_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut places = url_passwords(bytes);
        if let Some(known) = self.known.as_ref().filter(|known| known.is_match(bytes)) {
            places.extend(known.find_overlapping_iter(bytes).map(|found| found.range()));
        }
        if places.is_empty() {
            return Cow::Borrowed(bytes);
        }
        places.sort_by_key(|place| place.start);
        let mut masked = Vec::with_capacity(bytes.len());
        let mut done = 0;
        for place in places {
            if place.start >= done {
                masked.extend_from_slice(&bytes[done..place.start]);
                masked.extend_from_slice(MASK);
            }
            done = done.max(place.end);
        }
        masked.extend_from_slice(&bytes[done..]);
        Cow::Owned(masked)
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.mask_bytes(text.as_bytes()) {
            Cow::Borrowed(_) => Cow::Borrowed(text),
            Cow::Owned(masked) => Cow::Owned(String::from_utf8_lossy(&masked).into_owned()),
        }
    }

    /// Masks the strings alone, so that a document keeps its keys and its numbers.
    pub fn mask_json(&self, value: &mut serde_json::Value) {
        match value {
            serde_json::Value::String(text) => *text = self.mask(text).into_owned(),
            serde_json::Value::Array(items) => items.iter_mut().for_each(|it| self.mask_json(it)),
            serde_json::Value::Object(fields) => {
                fields.values_mut().for_each(|it| self.mask_json(it))
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_suggests_a_credential_by_its_words() {
        let credentials = "HF_TOKEN DB_PASS OPENAI_APIKEY NPM_AUTH AZURE_CREDENTIALS gh_pat \
            MYSQL_PWD PGPASSWORD AWS_SECRET_ACCESS_KEY npm_config_authToken SSH_AUTH_SOCK apiKey2 \
            DBPASS API_TOKENS NPM_CRED DEPLOYKEY BASICAUTH GITHUBPAT MYSQLPWD SECRETKEYBASE";
        for name in credentials.split_whitespace() {
            assert!(is_credential(name, "hunter2"), "{name}");
        }
        let others = "PATH PWD OLDPWD TOKENIZERS_PARALLELISM GIT_AUTHOR_NAME MONKEY BYPASS \
            GIT_CONFIG_KEY_0 KEYBOARD PATTERN";
        for name in others.split_whitespace() {
            assert!(!is_credential(name, "hunter2"), "{name}");
        }
        assert!(!is_credential("MAX_TOKENS", "131072"));
        assert!(!is_credential("USE_AUTH", "1") && !is_credential("USE_AUTH", "False"));
    }

    #[test]
    fn a_secret_is_masked_however_a_program_spells_it() {
        let secret = "s3cr\"t&/t0ken+value";
        let secrets = Secrets::for_program([("API_TOKEN", secret)]);
        assert_eq!(secrets.mask(&format!("a {secret}, b")), "a ***, b");
        assert_eq!(secrets.mask("?t=s3cr%22t%26%2Ft0ken%2Bvalue"), "?t=***");
        assert_eq!(secrets.mask(r#"{"t":"s3cr\"t&/t0ken+value"}"#), r#"{"t":"***"}"#);
        for user in ["a:", "ab:", "abc:"] {
            let header = STANDARD_NO_PAD.encode(format!("{user}{secret}"));
            assert!(secrets.mask(&header).len() < 15, "{}", secrets.mask(&header));
        }
    }

    #[test]
    fn overlapping_secrets_and_each_line_of_a_key_are_masked_whole() {
        let given = [("A_KEY", "abcdefgh"), ("B_KEY", "efghijkl"), ("C_KEY", "line-one\nline-two")];
        let secrets = Secrets::for_program(given);
        assert_eq!(secrets.mask("<abcdefghijkl> line-two"), "<***> ***");
    }

    #[test]
    fn a_password_is_masked_in_any_url_and_outside_a_variables_own() {
        let secrets = Secrets::for_program([("INDEX", "https://u:p%40ssword@host/simple")]);
        assert_eq!(secrets.mask("redis://:a@b@host:1/0"), "redis://:***@host:1/0");
        assert_eq!(secrets.mask("https://0123456789abcdef0@host/"), "https://***@host/");
        assert_eq!(secrets.mask("it is p@ssword"), "it is ***");
        for plain in ["ssh://git@host:22/a@b", "http://host:80/a@b", "git@host:a/b"] {
            assert_eq!(secrets.mask(plain), plain);
        }
    }

    #[test]
    fn a_secret_within_a_connection_string_is_masked() {
        let secrets = Secrets::among([
            ("CCACHE_REMOTE_STORAGE", "http://cache/|bearer-token=abc123xyz|layout=flat"),
            ("STORAGE", "AccountName=builds;AccountKey=c2VjcmV0=="),
            ("DATABASE", "postgres://u:hunter/09@host/db"),
        ]);
        assert_eq!(secrets.mask("abc123xyz flat builds c2VjcmV0=="), "*** flat builds ***");
        assert_eq!(secrets.mask("postgres://u:hunter/09@host/db"), "postgres://u:***@host/db");
    }

    #[test]
    fn base64_is_masked_across_a_line_break() {
        let secret: String = (0..31).map(|number| format!("k{number:02}")).collect();
        let encoded = STANDARD_NO_PAD.encode(&secret);
        let wrapped = format!("{}\n{}", &encoded[..76], &encoded[76..]);
        assert_eq!(Secrets::among([("API_TOKEN", &*secret)]).mask(&wrapped), "***\n***");
    }

    #[test]
    fn the_place_of_a_credential_is_not_masked() {
        let secrets = Secrets::for_program([("HF_TOKEN_PATH", "/home/user")]);
        assert_eq!(secrets.mask("/home/user/src"), "/home/user/src");
    }
}

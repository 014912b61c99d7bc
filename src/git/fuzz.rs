//! What is true of a URL for any text.

use super::Url;

/// The first line is a URL, and the second is the one that it is resolved against.
pub fn urls(text: &str) {
    let (one, other) = text.split_once('\n').unwrap_or((text, "https://host/owner/name"));
    if let (Ok(one), Ok(other)) = (one.parse::<Url>(), other.trim_end().parse::<Url>()) {
        let resolved = one.is_relative().then(|| one.resolved_against(&other).ok()).flatten();
        if let Some(resolved) = &resolved {
            assert_eq!(resolved.host(), other.host(), "{text:?} leaves its host");
        }
        for url in [one, other].iter().chain(&resolved) {
            is_harmless(url);
        }
    }
    if !text.contains(['/', '?', '#']) && !text.contains("SECRET") {
        let scheme = ["http", "https", "HTTPS", "ssh", "ftp"][text.len() % 5];
        let shown = match format!("{scheme}://{one}:SECRET{one}@host/name").parse::<Url>() {
            Ok(url) => format!("{url} {url:?} {:?} {}", url.web_page(), url.slug()),
            Err(refusal) => refusal,
        };
        assert!(!shown.contains("SECRET"), "{shown}");
    }
}

fn is_harmless(url: &Url) {
    let text = url.for_git();
    assert!(!text.starts_with('-') && !text.starts_with("ext::"), "{text}");
    assert!(!url.host().is_some_and(|host| host.starts_with('-')), "{text}");
    assert!(url.is_same_repository(url));
    assert_eq!(url.web_page().is_some(), url.host().is_some(), "{text}");
}

//! What the headers of a reply say about paging, ranges and rate limits.

use std::time::Duration;

use http::{HeaderMap, StatusCode};

pub(super) fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// From `Link: <ADDRESS>; rel="next"`.
pub(super) fn next_link(headers: &HeaderMap) -> Option<&str> {
    let values = headers.get_all("link").iter().filter_map(|value| value.to_str().ok());
    let mut links = values.flat_map(|value| value.split('<')).filter_map(|it| it.split_once('>'));
    let is_next = |parameter: &str| {
        let relations = parameter.trim().strip_prefix("rel=").unwrap_or_default();
        relations.trim_matches('"').split(' ').any(|relation| relation == "next")
    };
    let (address, _) = links.find(|(_, parameters)| parameters.split([';', ',']).any(is_next))?;
    Some(address)
}

/// From `Content-Range: bytes 5-9/10`.
pub(super) fn range_start(headers: &HeaderMap) -> Option<u64> {
    text(headers, "content-range")?.strip_prefix("bytes ")?.split_once('-')?.0.parse().ok()
}

/// From `Retry-After: 55`, or from `RateLimit: "api";r=0;t=55`, which every reply may have.
pub(super) fn requested_wait(status: StatusCode, headers: &HeaderMap) -> Option<Duration> {
    let until_reset = || {
        let limit =
            text(headers, "ratelimit").filter(|_| status == StatusCode::TOO_MANY_REQUESTS)?;
        let seconds = limit.split([';', ',']).find_map(|it| it.trim().strip_prefix("t="))?;
        // The Hub rounds the time down.
        Some(seconds.parse::<u64>().ok()?.saturating_add(1))
    };
    let retry_after = text(headers, "retry-after").and_then(|it| it.parse().ok());
    retry_after.or_else(until_reset).map(Duration::from_secs)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(name: &'static str, value: &str) -> HeaderMap {
        HeaderMap::from_iter([(http::HeaderName::from_static(name), value.parse().unwrap())])
    }

    #[test]
    fn the_next_link_is_found_among_others() {
        for (value, expected) in [
            (r#"<https://h/a?c=1,2;3>; rel="next""#, Some("https://h/a?c=1,2;3")),
            (r#"</a>; rel="prev", </b>; rel=next, </c>; rel="last""#, Some("/b")),
            (r#"</a?rel=next>; rel="prev""#, None),
        ] {
            assert_eq!(next_link(&header("link", value)), expected);
        }
    }

    #[test]
    fn only_a_rate_limit_waits_for_the_window_to_end() {
        let limit = header("ratelimit", r#""api";r=0;t=55"#);
        let seconds = |status, headers| requested_wait(status, headers).map(|it| it.as_secs());
        assert_eq!(seconds(StatusCode::TOO_MANY_REQUESTS, &limit), Some(56));
        assert_eq!(seconds(StatusCode::BAD_GATEWAY, &limit), None);
        assert_eq!(seconds(StatusCode::SERVICE_UNAVAILABLE, &header("retry-after", "7")), Some(7));
    }
}

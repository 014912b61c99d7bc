//! Addresses as strangers may see them: with no secret, and no path of this machine.

use super::component::Download;
use super::declared::WrittenDownload;
use crate::base::secrets::is_credential;
use crate::git::Url;

/// The parameters that sign a link, beyond those whose names tell.
const SIGNING: [&str; 4] = ["key", "sig", "signature", "x-amz-signature"];

/// `parent` is the address that is shown for the repository that declares it.
pub(super) fn shown_repository(written: &Url, parent: Option<&Url>) -> Option<Url> {
    if written.is_relative() {
        return written.resolved_against(parent?).ok();
    }
    written.to_string().parse().ok().filter(|_| !written.is_relative_path())
}

pub(super) fn shown_download(written: &WrittenDownload) -> Download {
    Download {
        address: without_secrets(&written.address),
        hashes: Vec::from_iter(written.hash.clone()),
    }
}

fn without_secrets(address: &str) -> String {
    let (place, query) = address.split_once('?').unwrap_or((address, ""));
    let place = place.parse::<Url>().map(|url| url.to_string()).unwrap_or_default();
    let is_plain = |parameter: &&str| {
        let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        !name.is_empty() && !is_credential(name, value) && !SIGNING.contains(&&*name.to_lowercase())
    };
    match Vec::from_iter(query.split('&').filter(is_plain)).join("&") {
        query if query.is_empty() => place,
        query => format!("{place}?{query}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_download_keeps_its_plain_parameters_only() {
        let shown = without_secrets("https://me:pw@h/a.zip?v=2&private_token=0123456789abc&Sig=x");
        assert_eq!(shown, "https://h/a.zip?v=2");
    }
}

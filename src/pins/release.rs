//! Which tag a repository's latest release has: asked once a run, and kept for `--offline`.

use std::collections::BTreeMap;
use std::sync::Mutex;

use sha2::{Digest, Sha256};

use crate::base::mutex::lock;
use crate::base::{Error, Kind, Result, disk};
use crate::git::{Cache, RefName, Url};

pub fn latest(cache: &Cache, url: &Url) -> Result<Option<RefName>> {
    // Held while we ask, since GitHub wants requests one at a time.
    static ASKED: Mutex<BTreeMap<Url, Result<Option<RefName>>>> = Mutex::new(BTreeMap::new());
    let memo = cache.root().join("releases").join(hex::encode(Sha256::digest(url.to_string())));
    if cache.transport().offline {
        let offline = || {
            Error::new(
                Kind::Offline,
                format!("the latest release of {url} is needed, and this run is offline"),
            )
        };
        return disk::read(&memo)?.and_then(|tag| tag.parse().ok()).map(Some).ok_or_else(offline);
    }
    let ask = || {
        let tag = crate::forge::latest_release(url)?;
        disk::write(&memo, tag.as_deref().unwrap_or_default()).map(|()| tag)
    };
    lock(&ASKED).entry(url.clone()).or_insert_with(ask).clone()
}

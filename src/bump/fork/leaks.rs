//! Stops a sync that could carry private commits to a public remote.

use crate::base::{Error, Result};
use crate::git::{Remote, Url};
use crate::pins::{Pin, Pins};

pub(super) fn ensure_none(pins: &Pins, pin: &Pin, fork: &Remote, upstream: &Url) -> Result<()> {
    let (own, source) = (fork.route_to(fork.url())?, fork.route_to(upstream)?);
    let (route, forbidden, why): (_, Vec<&Url>, _) = match pin.is_private() {
        true => (
            &own,
            pins.public_urls().collect(),
            "it is private, and its URL leads to a public repository",
        ),
        false => {
            let private = pins.pins.iter().filter(|it| it.is_private());
            (
                &source,
                private.map(|it| &it.source.url).collect(),
                "it is public, and its upstream is a private pin",
            )
        }
    };
    let refuse = |fault: &str| {
        Error::refused(format!("nothing is pushed to the fork of {}: {fault}", pin.name))
    };
    let advice = "give the fork a repository of its own with `onebit-pins repoint`, \
                  or fix git's `insteadOf` rules";
    if own.meets(&source) {
        return Err(refuse("its URL leads to upstream's own repository").hint(advice));
    }
    for url in forbidden {
        if route.meets(&fork.route_to(url)?) {
            return Err(refuse(why).hint(advice));
        }
    }
    if own.pushes_elsewhere() {
        return Err(refuse("git would push to another repository than it fetches from")
            .hint("fix the `pushInsteadOf` rule that matches its URL"));
    }
    Ok(())
}

//! Stops a sync that could carry private commits to a public remote.

use crate::base::{Error, Result, Visibility};
use crate::git::{Cache, Remote, Url};
use crate::pins::{Pin, Pins};

pub(super) fn ensure_none(cache: &Cache, pins: &Pins, pin: &Pin, upstream: &Remote) -> Result<()> {
    let fork = pin.remote(cache);
    let own = fork.route_to(fork.url())?;
    let source = fork.route_to(upstream.url())?;
    let is_private = fork.fetch_visibility() == Visibility::Private;
    let private_pins = pins.pins.iter().filter(|it| it.visibility(cache) == Visibility::Private);
    let private: Vec<&Url> = private_pins.map(|it| &it.source.url).collect();
    let (route, forbidden, why) = if is_private {
        // A pin that has turned out to need credentials is no public place, whatever the policy says.
        let is_found_private =
            |it: &&Pin| !it.is_private() && it.visibility(cache) == Visibility::Private;
        let closed: Vec<&Url> =
            pins.pins.iter().filter(is_found_private).map(|it| &it.source.url).collect();
        let public = pins.public_urls().filter(|url| !closed.contains(url)).collect();
        (&own, public, "it is private, and its URL leads to a public repository")
    } else {
        (&source, private, "it is public, and its upstream is a private pin")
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
    if !is_private && upstream.fetch_visibility() == Visibility::Private {
        return Err(refuse("it is public, and its upstream needs credentials")
            .hint("make the fork private, or if that is meant, give the pin `private = false`"));
    }
    if own.pushes_elsewhere() {
        return Err(refuse("git would push to another repository than it fetches from")
            .hint("fix the `pushInsteadOf` rule that matches its URL"));
    }
    Ok(())
}

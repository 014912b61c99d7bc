//! A list that the Hub sends in pages, each of which links to the next.

use std::collections::HashSet;

use reqwest::Url as Address;
use serde_json::Value;

use super::{Hub, failed, headers};
use crate::base::Result;

/// Several times all the Hub's models, at a thousand to a page.
const MOST_PAGES: usize = 20_000;

/// Yields the items of each page. It ends after an error.
pub struct Pages<'a> {
    hub: &'a Hub,
    next: Option<Address>,
    seen: HashSet<Address>,
}

impl<'a> Pages<'a> {
    pub(super) fn new(hub: &'a Hub, first: Address) -> Pages<'a> {
        Pages { hub, next: Some(first), seen: HashSet::new() }
    }

    fn fetch(&mut self, address: Address) -> Result<Vec<Value>> {
        if !self.seen.insert(address.clone()) || self.seen.len() > MOST_PAGES {
            return Err(failed("its pages never end"));
        }
        let body = self.hub.get(address, None)?;
        let link = headers::next_link(body.response.headers());
        let next = link.map(|link| self.hub.follow(body.response.url(), link)).transpose()?;
        let Value::Array(items) = body.json()? else { return Err(failed("its reply is no list")) };
        self.next = next;
        Ok(items)
    }
}

impl Iterator for Pages<'_> {
    type Item = Result<Vec<Value>>;

    fn next(&mut self) -> Option<Self::Item> {
        let address = self.next.take()?;
        Some(self.fetch(address))
    }
}

//! A reply of the Hub, read as it arrives.

use std::io::{self, Cursor, Read};

use http::StatusCode;
use reqwest::Response;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::{failed, headers};
use crate::base::Result;
use crate::forge::http::causes;

/// A page of a thousand models, each with its configuration and its files, has some megabytes.
const JSON_LIMIT: u64 = 128 << 20;

/// The body of a reply that reports success. Reading one that is cut short fails.
pub struct Body<'a> {
    runtime: &'a Runtime,
    pub(super) response: Response,
    unread: Cursor<Vec<u8>>,
    /// The place in the file of its first byte.
    pub start: u64,
}

impl<'a> Body<'a> {
    pub(super) fn new(runtime: &'a Runtime, response: Response) -> Result<Body<'a>> {
        let start = match response.status() {
            StatusCode::PARTIAL_CONTENT => headers::range_start(response.headers())
                .ok_or_else(|| failed("it sent a part of a file, and didn't say which"))?,
            _ => 0,
        };
        Ok(Body { runtime, response, unread: Cursor::default(), start })
    }

    pub(super) fn json(self) -> Result<Value> {
        let mut bytes = Vec::new();
        self.take(JSON_LIMIT + 1).read_to_end(&mut bytes).map_err(failed)?;
        if bytes.len() as u64 > JSON_LIMIT {
            return Err(failed("its reply is over the limit of 128 MiB"));
        }
        serde_json::from_slice(&bytes).map_err(|_| failed("its reply is not JSON"))
    }
}

impl Read for Body<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.unread.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let chunk = self.runtime.block_on(self.response.chunk());
            match chunk.map_err(|error| io::Error::other(causes(&error.without_url())))? {
                Some(chunk) => self.unread = Cursor::new(chunk.into()),
                None => return Ok(0),
            }
        }
    }
}

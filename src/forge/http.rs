//! The one HTTP client, under the forge's API and under downloads.

use std::net::ToSocketAddrs;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::runtime::Runtime;

/// Resolves on the calling thread. The default starts one, and panics when it can't.
struct InlineResolver;

impl Resolve for InlineResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move { Ok(Box::new((name.as_str(), 0).to_socket_addrs()?) as Addrs) })
    }
}

/// The client obeys the proxy variables. The error is the cause, in words.
pub(super) fn start(builder: reqwest::ClientBuilder) -> Result<(Runtime, reqwest::Client), String> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| causes(&cause))?;
    // Ignore the error: it only means that this has been done already.
    #[expect(deprecated, reason = "the other provider needs a long C build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = builder.dns_resolver(InlineResolver).build().map_err(|cause| causes(&cause))?;
    Ok((runtime, client))
}

/// The first line of the innermost cause, which is the one that says something.
pub(super) fn causes(error: &dyn std::error::Error) -> String {
    let innermost =
        std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    innermost.to_string().lines().next().unwrap_or_default().to_owned()
}

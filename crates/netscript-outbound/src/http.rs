//! The rules of every HTTP client.

use std::error::Error;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use reqwest::{ClientBuilder, Url, redirect};

const USER_AGENT: &str = concat!("netscript-service/", env!("CARGO_PKG_VERSION"));

/// Begins a client for the origin of `url`, and for no other. Timeouts are the caller's to add.
pub fn client_builder(url: &Url) -> ClientBuilder {
    // A redirect could lead to cleartext, or take a credential elsewhere.
    let mut builder =
        ClientBuilder::new().user_agent(USER_AGENT).redirect(redirect::Policy::none());
    let is_plain = url.scheme() == "http";
    if is_plain {
        // Plain HTTP must work in an image that has no CA certificates.
        builder = builder.tls_certs_only([]);
    }
    if is_plain || is_loopback(url) {
        // A proxy could read a plain request and answer in the peer's place, and has another loopback.
        builder = builder.no_proxy();
    }
    if let Some(name) = localhost_name(url) {
        // The name is trusted with credentials, and some resolvers would ask DNS about it.
        let loopback: [SocketAddr; 2] =
            [(Ipv4Addr::LOCALHOST, 0).into(), (Ipv6Addr::LOCALHOST, 0).into()];
        builder = builder.resolve_to_addrs(name, &loopback);
    }
    builder
}

/// Whether a client from [`client_builder`] reaches `url` without leaving this machine.
pub fn is_loopback(url: &Url) -> bool {
    let address = url.host_str().unwrap_or_default().trim_matches(['[', ']']).parse::<IpAddr>();
    localhost_name(url).is_some() || address.is_ok_and(|address| address.is_loopback())
}

fn localhost_name(url: &Url) -> Option<&str> {
    url.host_str().filter(|host| *host == "localhost" || host.ends_with(".localhost"))
}

/// The text of the innermost error, since reqwest's own says little more than that it failed.
pub fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

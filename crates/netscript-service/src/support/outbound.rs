//! HTTP requests that the service makes for itself.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::{Client, Url, redirect};

use crate::ConfigError;
use crate::support::unwind::describe;

const TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) fn client_for(url: &Url) -> Result<Client, ConfigError> {
    // A redirect could lead to cleartext, and a proxy's loopback is not ours.
    let client = Client::builder().timeout(TIMEOUT).redirect(redirect::Policy::none());
    let client = if is_loopback(url) { client.no_proxy() } else { client };
    client.user_agent("netscript-service").build().map_err(|error| {
        ConfigError::new(format!("An HTTP client cannot be set up: {}", describe(&error)))
    })
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

//! HTTP requests that the service makes for itself.

use std::time::Duration;

use netscript_outbound::{client_builder, root_cause};
use reqwest::{Client, Url};

use crate::ConfigError;

const TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) fn client_for(url: &Url) -> Result<Client, ConfigError> {
    client_builder(url).timeout(TIMEOUT).build().map_err(|error| {
        ConfigError::new(format!("An HTTP client cannot be set up: {}", root_cause(&error)))
    })
}

use std::fmt;

use http::header::{AUTHORIZATION, CACHE_CONTROL};
use http::{HeaderMap, HeaderValue};

use super::TransportError;
use crate::{Access, ProcedureInfo};

/// A bearer token, for a [`Transport`](super::Transport) that holds a credential.
#[derive(Clone)]
pub struct Bearer(Option<HeaderValue>);

impl Bearer {
    /// Takes the token without the space around it, as a file or a variable may have it.
    pub fn new(token: &str) -> Self {
        let token = token.trim_start_matches('\u{feff}').trim();
        let value = HeaderValue::try_from(format!("Bearer {token}")).ok();
        Self(value.filter(|_| !token.is_empty()).map(|mut value| {
            value.set_sensitive(true);
            value
        }))
    }

    /// Adds the token to a call's headers, unless the procedure is anonymous or the call has its
    /// own `Authorization`. Fails if the token is blank or cannot be in a header.
    pub fn authorize(
        &self,
        procedure: &ProcedureInfo,
        headers: &mut HeaderMap,
    ) -> Result<(), TransportError> {
        if procedure.access().is_some_and(Access::is_anonymous)
            || headers.contains_key(AUTHORIZATION)
        {
            return Ok(());
        }
        let problem = "The bearer token is blank or has a control character";
        let value = self.0.clone().ok_or_else(|| TransportError::not_sent(problem))?;
        headers.insert(AUTHORIZATION, value);
        // Keeps the answer out of shared caches, whatever the server says of it.
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        Ok(())
    }
}

impl fmt::Debug for Bearer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Bearer([REDACTED])")
    }
}

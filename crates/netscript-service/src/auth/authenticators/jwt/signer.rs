//! Issuing tokens with the keys that verify them.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use super::claims::Purpose;
use super::keys::KeyRing;
use super::own_key::OwnKey;
use super::{Claims, JwtAuthenticator};
use crate::{BoxError, ConfigError, Cookie, CredentialSource, Principal};

const LIFETIMES: std::ops::RangeInclusive<u64> = 1..=10 * 366 * 86_400;

/// Issues the tokens that one [`JwtAuthenticator`] accepts.
///
/// ```
/// use netscript_service::auth::{JwtAuthenticator, JwtKeys};
/// use netscript_service::prelude::*;
/// # use std::time::Duration;
///
/// # #[tokio::main] async fn main() -> Result<(), Error> {
/// # let secret = [7; 32];
/// let tokens = JwtAuthenticator::new("shop", "shop", JwtKeys::secret(secret))?;
/// let signer = tokens.signer(Duration::from_secs(3600))?;
/// let token = signer.issue(&Principal::new("ada").with_scopes(["orders:read"]))?;
/// assert!(tokens.verify(&token).await?.has_scope("orders:read"));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct JwtSigner {
    tokens: JwtAuthenticator,
    key: Arc<OwnKey>,
    lifetime: Duration,
}

impl JwtAuthenticator {
    /// A signer of tokens that last for `lifetime`, with the options that are set here by now.
    ///
    /// Fails unless the keys are a [secret](super::JwtKeys::secret) or a
    /// [private key](super::JwtKeys::private_key), and the lifetime is from a second to ten years.
    pub fn signer(&self, lifetime: Duration) -> Result<JwtSigner, ConfigError> {
        let KeyRing::Own(key, _) = &self.keys else {
            return Err(ConfigError::new(
                "JWTs can be issued only with a secret or a private key, and these keys are public.",
            ));
        };
        if !LIFETIMES.contains(&lifetime.as_secs()) {
            return Err(ConfigError::new("A JWT's lifetime must be from a second to ten years."));
        }
        Ok(JwtSigner { tokens: self.clone(), key: Arc::clone(key), lifetime })
    }
}

impl JwtSigner {
    /// A token with the subject, the scopes, the roles and the claims of `principal`. The issuer,
    /// the audience and the times are set anew, so a verified principal can get a fresh token.
    ///
    /// Fails if the token would not give the same principal back: its subject is blank, a scope
    /// has a space, or its claims mark it as no access token.
    pub fn issue(&self, principal: &Principal) -> Result<String, BoxError> {
        let JwtAuthenticator { issuer, audience, audience_claim, .. } = &self.tokens;
        let mut claims: Claims = self.tokens.claims.of(principal)?;
        claims.retain(|name, _| name != "nbf");
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        claims.extend([
            ("iss".into(), issuer.as_str().into()),
            (audience_claim.clone(), audience.as_str().into()),
            ("iat".into(), now.into()),
            ("exp".into(), (now + self.lifetime.as_secs()).into()),
        ]);
        if self.tokens.objection_to(Purpose::of(None, &claims)).is_some() {
            return Err("the principal's claims mark its token as no access token".into());
        }
        Ok(jsonwebtoken::encode(&self.key.header, &claims, &self.key.material)?)
    }

    /// The JWK set with which others verify these tokens. For a secret it is empty.
    pub fn public_keys(&self) -> Value {
        json!({ "keys": self.key.public.as_slice() })
    }

    /// The cookie that the authenticator reads, with a new token and for as long as that lasts.
    ///
    /// Fails as [`issue`](Self::issue) does, and if the authenticator reads no cookie.
    pub fn cookie(&self, principal: &Principal) -> Result<Cookie, BoxError> {
        let mut sources = self.tokens.sources.iter();
        let cookie = sources.find(|source| matches!(source, CredentialSource::Cookie(_)));
        let name = cookie.ok_or("the JWT authenticator reads no cookie: see `read_from`")?.name();
        let token = self.issue(principal)?;
        // Browsers drop a larger one without a word.
        if name.len() + token.len() > 4096 {
            return Err("the token is too large for a cookie, which holds 4,096 bytes".into());
        }
        Ok(Cookie::new(name, token).max_age(self.lifetime))
    }
}

impl fmt::Debug for JwtSigner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JwtSigner").field("lifetime", &self.lifetime).finish_non_exhaustive()
    }
}

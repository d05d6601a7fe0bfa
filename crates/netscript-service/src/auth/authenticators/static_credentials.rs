use std::fmt;

use sha2::{Digest, Sha256};
use subtle::{ConditionallySelectable, ConstantTimeEq};

use super::{Authenticator, AuthnResult, INVALID_CREDENTIAL, InternalCredential};
use crate::auth::{AuthnRequest, Principal, Scheme};
use crate::{Access, BoxError};

/// A fixed table of tokens, sent as `Authorization: Bearer` or as `X-API-Key`.
///
/// It keeps only digests, and compares in constant time.
#[derive(Clone)]
#[must_use]
pub struct StaticCredentials(Vec<Credential>);

#[derive(Clone)]
struct Credential {
    digest: [u64; 4],
    as_bearer: Principal,
    as_api_key: Principal,
}

impl StaticCredentials {
    /// Each token stands for its principal. Space around a token, such as a file's final line
    /// break, is not part of it; a blank token matches no request.
    pub fn new(credentials: impl IntoIterator<Item = (impl AsRef<str>, Principal)>) -> Self {
        let credentials = credentials.into_iter().map(|(token, principal)| Credential {
            digest: digest(token.as_ref().trim()),
            as_bearer: principal.clone().with_scheme(Scheme::Bearer),
            as_api_key: principal.with_scheme(Scheme::ApiKey),
        });
        Self(credentials.collect())
    }

    /// Reports this scheme, whichever header carried the token.
    pub fn scheme(mut self, scheme: Scheme) -> Self {
        for credential in &mut self.0 {
            credential.as_bearer = credential.as_bearer.clone().with_scheme(scheme);
            credential.as_api_key = credential.as_bearer.clone();
        }
        self
    }
}

impl Authenticator for StaticCredentials {
    async fn authenticate(&self, request: AuthnRequest<'_>) -> Result<AuthnResult, BoxError> {
        let Some((token, scheme)) = request.token() else { return Ok(AuthnResult::missing()) };
        let sent = digest(&token);
        let mut found = u64::MAX;
        for (index, credential) in (0..).zip(&self.0) {
            found.conditional_assign(&index, credential.digest.ct_eq(&sent));
        }
        Ok(match (usize::try_from(found).ok().and_then(|index| self.0.get(index)), scheme) {
            (None, _) => AuthnResult::reject(INVALID_CREDENTIAL),
            (Some(credential), Scheme::ApiKey) => {
                AuthnResult::accept(credential.as_api_key.clone())
            }
            (Some(credential), _) => AuthnResult::accept(credential.as_bearer.clone()),
        })
    }

    fn can_satisfy(&self, access: &Access) -> bool {
        let is_internal = |it: &Credential| InternalCredential::is_internal_caller(&it.as_bearer);
        !access.is_internal() || self.0.iter().any(is_internal)
    }
}

fn digest(token: &str) -> [u64; 4] {
    let bytes = Sha256::digest(token);
    let (words, _) = bytes.as_chunks();
    std::array::from_fn(|index| u64::from_ne_bytes(words[index]))
}

impl fmt::Debug for StaticCredentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StaticCredentials({} tokens)", self.0.len())
    }
}

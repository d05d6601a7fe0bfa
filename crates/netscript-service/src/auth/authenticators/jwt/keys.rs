//! Which keys and algorithms are trusted.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::jwk::{Jwk, KeyOperations, PublicKeyUse};
use jsonwebtoken::{Algorithm, AlgorithmFamily, DecodingKey, Header};

use super::cache::{KeyCache, Refresh};
use super::issuer::Issuer;
use super::own_key::OwnKey;
use crate::{BoxError, ConfigError};

macro_rules! algorithms {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// A signature algorithm, by its name in a token's header.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum JwtAlgorithm {
            $($(#[$doc])* $name,)*
        }

        const ALGORITHMS: &[(JwtAlgorithm, Algorithm)] =
            &[$((JwtAlgorithm::$name, Algorithm::$name),)*];
    };
}

algorithms! {
    /// HMAC with SHA-256.
    HS256,
    /// HMAC with SHA-384.
    HS384,
    /// HMAC with SHA-512.
    HS512,
    /// RSA PKCS #1 with SHA-256.
    RS256,
    /// RSA PKCS #1 with SHA-384.
    RS384,
    /// RSA PKCS #1 with SHA-512.
    RS512,
    /// RSA-PSS with SHA-256.
    PS256,
    /// RSA-PSS with SHA-384.
    PS384,
    /// RSA-PSS with SHA-512.
    PS512,
    /// ECDSA on P-256.
    ES256,
    /// ECDSA on P-384.
    ES384,
    /// Ed25519.
    EdDSA,
}

/// Where a [`JwtAuthenticator`](super::JwtAuthenticator) gets its keys.
#[derive(Clone)]
#[must_use]
pub struct JwtKeys {
    source: Source,
    algorithms: Option<Vec<JwtAlgorithm>>,
    refresh: Refresh,
    allows_cleartext: bool,
}

#[derive(Clone)]
enum Source {
    Secret(Vec<u8>),
    Private(Vec<u8>),
    /// Without a URL, the issuer is asked for it.
    Published(Option<String>),
}

impl JwtKeys {
    /// A secret of at least 32 bytes that the issuer has too, for HS256.
    pub fn secret(secret: impl AsRef<[u8]>) -> Self {
        Self::from_source(Source::Secret(secret.as_ref().to_vec()))
    }

    /// The service's own private key as PEM: Ed25519, P-256, P-384, or RSA of 2,048 bits or more.
    /// Others can then verify its tokens, but cannot issue any.
    pub fn private_key(pem: impl AsRef<[u8]>) -> Self {
        Self::from_source(Source::Private(pem.as_ref().to_vec()))
    }

    /// The public keys in the JWK set at `url`.
    pub fn jwks(url: impl Into<String>) -> Self {
        Self::from_source(Source::Published(Some(url.into())))
    }

    /// The public keys that `<issuer>/.well-known/openid-configuration` points to.
    pub fn discovered() -> Self {
        Self::from_source(Source::Published(None))
    }

    fn from_source(source: Source) -> Self {
        Self { source, algorithms: None, refresh: Refresh::default(), allows_cleartext: false }
    }

    /// Allows only these. The default is HS256 for a secret, and all that use a public key otherwise.
    /// A private key takes only the first in [`JwtAlgorithm`] that it suits, such as RS256.
    pub fn algorithms(self, algorithms: impl IntoIterator<Item = JwtAlgorithm>) -> Self {
        Self { algorithms: Some(algorithms.into_iter().collect()), ..self }
    }

    /// Replaces the 10 minutes after which keys are fetched again.
    pub const fn max_age(mut self, max_age: Duration) -> Self {
        self.refresh.max_age = max_age;
        self
    }

    /// Replaces the 10 s that must pass between two fetches, however many unknown keys are named.
    pub const fn cooldown(mut self, cooldown: Duration) -> Self {
        self.refresh.cooldown = cooldown;
        self
    }

    /// Fetches keys over plain HTTP from any host. Whoever can alter that traffic can forge tokens.
    pub const fn allow_insecure_transport(mut self) -> Self {
        self.allows_cleartext = true;
        self
    }

    pub(super) fn checked_algorithms(&self) -> Result<Vec<Algorithm>, ConfigError> {
        let is_secret = matches!(self.source, Source::Secret(_));
        let suits_keys = |algorithm: &Algorithm| is_symmetric(algorithm.family()) == is_secret;
        let allowed = ALGORITHMS.iter().filter(|(name, algorithm)| match &self.algorithms {
            Some(chosen) => chosen.contains(name),
            None if is_secret => *name == JwtAlgorithm::HS256,
            None => suits_keys(algorithm),
        });
        let allowed: Vec<_> = allowed.map(|(_, algorithm)| *algorithm).collect();
        if allowed.is_empty() || !allowed.iter().all(suits_keys) {
            return Err(ConfigError::new(
                "JWT algorithms must not be empty, and must be HS* for a secret and no HS* otherwise.",
            ));
        }
        Ok(allowed)
    }

    pub(super) fn open(self, issuer: &str, allowed: &[Algorithm]) -> Result<KeyRing, ConfigError> {
        match self.source {
            Source::Secret(secret) => {
                let material = DecodingKey::from_secret(&secret).ok();
                let (own, material) =
                    OwnKey::secret(&secret, allowed).zip(material).ok_or_else(|| {
                        ConfigError::new("The JWT secret must hold at least 32 bytes.")
                    })?;
                Ok(KeyRing::Own(
                    own.into(),
                    Arc::new([Key { id: None, algorithm: None, material }]),
                ))
            }
            Source::Private(pem) => {
                let own = OwnKey::private(&pem, allowed)?;
                let public = own.public.clone().and_then(Key::published);
                // The only key needs no name, and another signer may have given it one of its own.
                let keys = public.into_iter().map(|key| Key { id: None, ..key }).collect();
                Ok(KeyRing::Own(own.into(), keys))
            }
            Source::Published(url) => {
                let issuer = Issuer::new(issuer, url.as_deref(), self.allows_cleartext)?;
                Ok(KeyRing::Fetched(Arc::new(KeyCache::new(issuer, self.refresh))))
            }
        }
    }
}

impl fmt::Debug for JwtKeys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JwtKeys").field("algorithms", &self.algorithms).finish_non_exhaustive()
    }
}

#[derive(Clone)]
pub(super) enum KeyRing {
    /// What signs, and what verifies.
    Own(Arc<OwnKey>, Arc<[Key]>),
    Fetched(Arc<KeyCache>),
}

impl KeyRing {
    /// The keys to choose from. Fails if the issuer cannot say whether it has one that fits.
    pub(super) async fn for_token(&self, header: &Header) -> Result<Arc<[Key]>, BoxError> {
        match self {
            Self::Own(_, keys) => Ok(Arc::clone(keys)),
            Self::Fetched(cache) => cache.for_token(header).await,
        }
    }
}

impl fmt::Debug for KeyRing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KeyRing").finish_non_exhaustive()
    }
}

pub(super) struct Key {
    id: Option<String>,
    algorithm: Option<Algorithm>,
    pub(super) material: DecodingKey,
}

impl Key {
    /// `None` unless it is a public key for signatures of a kind that we know.
    pub(super) fn published(jwk: Jwk) -> Option<Self> {
        let material =
            DecodingKey::from_jwk(&jwk).ok().filter(|key| !is_symmetric(key.family()))?;
        let about = jwk.common;
        let algorithm = about.key_algorithm.map(Algorithm::try_from).transpose().ok()?;
        let verifies = about.public_key_use.is_none_or(|usage| usage == PublicKeyUse::Signature)
            && about.key_operations.is_none_or(|all| all.contains(&KeyOperations::Verify));
        verifies.then_some(Self { id: about.key_id, algorithm, material })
    }

    pub(super) fn fits(&self, header: &Header) -> bool {
        self.material.family() == header.alg.family()
            && self.algorithm.is_none_or(|algorithm| algorithm == header.alg)
            && (self.id.is_none() || header.kid.is_none() || self.id == header.kid)
    }
}

fn is_symmetric(family: AlgorithmFamily) -> bool {
    family == AlgorithmFamily::Hmac
}

//! A key that the service holds itself, and so can sign with.

use jsonwebtoken::jwk::{Jwk, PublicKeyUse, ThumbprintHash};
use jsonwebtoken::{Algorithm, EncodingKey, Header};

use crate::ConfigError;

pub(super) struct OwnKey {
    pub(super) header: Header,
    pub(super) material: EncodingKey,
    /// `None` for a secret.
    pub(super) public: Option<Jwk>,
}

impl OwnKey {
    pub(super) fn secret(secret: &[u8], allowed: &[Algorithm]) -> Option<Self> {
        let material = EncodingKey::from_secret(secret).ok().filter(|_| secret.len() >= 32)?;
        Some(Self { header: Header::new(*allowed.first()?), material, public: None })
    }

    /// It signs with the first algorithm that it suits.
    pub(super) fn private(pem: &[u8], allowed: &[Algorithm]) -> Result<Self, ConfigError> {
        let readers =
            [EncodingKey::from_rsa_pem, EncodingKey::from_ec_pem, EncodingKey::from_ed_pem];
        let material = readers.iter().find_map(|read| read(pem).ok()).ok_or_else(|| {
            ConfigError::new(
                "The JWT private key must be PEM text without a password, as `openssl genpkey` \
                 writes it. `openssl pkey` converts other forms.",
            )
        })?;
        let candidates = allowed.iter().filter(|it| it.family() == material.family());
        let mut suited = candidates.filter_map(|&algorithm| {
            Some((Header::new(algorithm), Jwk::from_encoding_key(&material, algorithm).ok()?))
        });
        let (mut header, mut public) = suited.next().ok_or_else(|| {
            ConfigError::new(
                "The JWT private key must be the private half of an Ed25519, P-256 or P-384 key, \
                 or of an RSA key of 2,048 bits or more, and must suit an allowed algorithm.",
            )
        })?;
        // A new key gets a new name, which makes other services fetch the keys again.
        header.kid = public.thumbprint(ThumbprintHash::SHA256).ok();
        public.common.key_id.clone_from(&header.kid);
        public.common.public_key_use = Some(PublicKeyUse::Signature);
        Ok(Self { header, material, public: Some(public) })
    }
}

//! Both ends of a webhook, signed as Standard Webhooks describes.

mod receiver;
mod sink;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

pub use self::receiver::{ReceiveError, WebhookReceiver};
pub use self::sink::WebhookSink;
use crate::SetupError;

/// One key, or several during a rotation.
#[derive(Clone)]
struct Secrets(Vec<Hmac<Sha256>>);

impl Secrets {
    fn parse(text: &str) -> Result<Self, SetupError> {
        let key = |secret: &str| {
            let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_")?).ok()?;
            Hmac::new_from_slice(&key).ok().filter(|_| !key.is_empty())
        };
        // A secret that was read from a file can come with a byte order mark and a line break.
        let secrets = text.split(|c: char| c.is_whitespace() || matches!(c, ',' | '\u{feff}'));
        let keys: Option<Vec<_>> = secrets.filter(|secret| !secret.is_empty()).map(key).collect();
        let problem = "a webhook secret is whsec_, then a key in base64";
        keys.filter(|keys| !keys.is_empty()).map(Self).ok_or(SetupError::new("relay", problem))
    }

    /// The value of `webhook-signature`.
    fn sign(&self, id: &[u8], timestamp: &str, body: &[u8]) -> String {
        let encode = |mac: Hmac<Sha256>| BASE64_STANDARD.encode(mac.finalize().into_bytes());
        let signatures =
            self.macs(id, timestamp, body).into_iter().map(|mac| format!("v1,{}", encode(mac)));
        signatures.collect::<Vec<_>>().join(" ")
    }

    /// Whether any of `signatures` was made with any of the keys.
    fn verify(&self, id: &[u8], timestamp: &str, body: &[u8], signatures: &str) -> bool {
        let decode = |signature: &str| BASE64_STANDARD.decode(signature.strip_prefix("v1,")?).ok();
        let offered: Vec<_> = signatures.split(' ').filter_map(decode).collect();
        let mut macs = self.macs(id, timestamp, body).into_iter();
        macs.any(|mac| offered.iter().any(|signature| mac.clone().verify_slice(signature).is_ok()))
    }

    fn macs(&self, id: &[u8], timestamp: &str, body: &[u8]) -> Vec<Hmac<Sha256>> {
        let signed = [id, b".", timestamp.as_bytes(), b".", body];
        self.0.iter().map(|key| signed.iter().fold(key.clone(), Mac::chain_update)).collect()
    }
}

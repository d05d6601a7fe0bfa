//! Keeps secrets in queries and inputs out of logs.

use heck::ToSnakeCase;
use netscript_core::wire::url;
use serde_json::{Map, Value};

const REDACTED: &str = "[REDACTED]";

/// A key with one of these words has its value hidden. Longer words have them by chance: `author`.
const WORDS: [&str; 14] = [
    "auth",
    "authorization",
    "authentication",
    "code",
    "cookie",
    "jwt",
    "key",
    "oauth",
    "otp",
    "pass",
    "pwd",
    "session",
    "sid",
    "sig",
];

/// These also count at the end of a word, as in `accesstoken`.
const ENDINGS: [&str; 15] = [
    "accesskey",
    "apikey",
    "authcode",
    "authkey",
    "credential",
    "passcode",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "secret",
    "secretkey",
    "sessionid",
    "signature",
    "token",
];

/// How many entries of a query are logged, and how many characters of each name and value.
const MAX_ENTRIES: usize = 50;
const MAX_LENGTH: usize = 256;

/// Hides the usual secrets, and the keys that contain one of the application's own lower-case texts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Redactor(pub(crate) Vec<String>);

impl Redactor {
    fn hides(&self, key: &str) -> bool {
        let is_secret = |word: &str| {
            let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
            let forms = [word, word.strip_suffix('s').unwrap_or(word)];
            word.contains("password")
                || forms.iter().any(|form| {
                    WORDS.contains(form) || ENDINGS.iter().any(|end| form.ends_with(end))
                })
        };
        if self.0.is_empty() && key.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return is_secret(key);
        }
        let lower = key.to_lowercase();
        key.to_snake_case().split('_').chain([&*lower]).any(is_secret)
            || self.0.iter().any(|own| lower.contains(own))
    }

    /// A query as a map, or `None` if it has no entries.
    pub(crate) fn query(&self, query: &str) -> Option<Map<String, Value>> {
        let clip = |text: &str| text[..text.floor_char_boundary(MAX_LENGTH)].to_owned();
        let entries = url::pairs(query).take(MAX_ENTRIES).map(|(key, value)| {
            let decoded = url::decode(key).ok();
            // `data` and `batch` hold the whole input of an RPC call.
            let is_hidden = decoded
                .as_deref()
                .is_none_or(|key| key == "data" || key == "batch" || self.hides(key));
            let value = if is_hidden {
                REDACTED.into()
            } else {
                url::decode(value).unwrap_or(value.into())
            };
            // A value can be JSON, with secrets under keys of its own.
            let inside =
                value.starts_with(['{', '[']).then(|| serde_json::from_str(&value).ok()).flatten();
            let value = inside.map_or(value, |mut inside| {
                self.input(&mut inside);
                inside.to_string().into()
            });
            (clip(decoded.as_deref().unwrap_or(key)), clip(&value).into())
        });
        Some(entries.collect::<Map<_, _>>()).filter(|entries| !entries.is_empty())
    }

    /// Hides values at any depth.
    pub(super) fn input(&self, value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.input(item)),
            Value::Object(entries) => {
                for (key, value) in entries {
                    let is_hidden =
                        ["handle", "prompt"].iter().any(|it| key.eq_ignore_ascii_case(it))
                            || self.hides(key);
                    if is_hidden { *value = REDACTED.into() } else { self.input(value) }
                }
            }
            _ => {}
        }
    }
}

//! Keeps secrets in queries and inputs out of logs.

use netscript_core::wire::url;
use serde_json::{Map, Value};

const REDACTED: &str = "[REDACTED]";

/// A key that contains one of these has its value hidden.
const SENSITIVE: [&str; 7] =
    ["password", "token", "secret", "key", "auth", "credential", "sessionid"];

/// How many entries of a query are logged, and how many characters of each name and value.
const MAX_ENTRIES: usize = 50;
const MAX_LENGTH: usize = 256;

fn is_sensitive(lower_case_key: &str) -> bool {
    SENSITIVE.iter().any(|word| lower_case_key.contains(word))
}

/// A query as a map, or `None` if it has no entries.
pub(crate) fn query(query: &str) -> Option<Map<String, Value>> {
    let clip = |text: &str| text[..text.floor_char_boundary(MAX_LENGTH)].to_owned();
    let entries = url::pairs(query).take(MAX_ENTRIES).map(|(key, value)| {
        let decoded = url::decode(key).ok();
        // `data` and `batch` hold the whole input of an RPC call.
        let is_hidden = decoded
            .as_deref()
            .is_none_or(|key| key == "data" || key == "batch" || is_sensitive(&key.to_lowercase()));
        let value =
            if is_hidden { REDACTED.into() } else { url::decode(value).unwrap_or(value.into()) };
        (clip(decoded.as_deref().unwrap_or(key)), clip(&value).into())
    });
    Some(entries.collect::<Map<_, _>>()).filter(|entries| !entries.is_empty())
}

/// Hides values at any depth. `also` are more words to look for, in lower case.
pub(super) fn input(value: &mut Value, also: &[String]) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| input(item, also)),
        Value::Object(entries) => {
            for (key, value) in entries {
                let key = key.to_lowercase();
                // A detailed input holds the request's headers, cookies among them.
                let is_hidden = ["handle", "prompt", "cookie"].contains(&key.as_str())
                    || is_sensitive(&key)
                    || also.iter().any(|word| key.contains(word));
                if is_hidden { *value = REDACTED.into() } else { input(value, also) }
            }
        }
        _ => {}
    }
}

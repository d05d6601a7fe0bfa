//! The headers of a call that shares its connection, which travel as a JSON object.

use std::borrow::Cow;
use std::fmt;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Each name has a text, a list of texts or `null`.
#[derive(Default)]
pub(super) struct Headers(pub(super) Vec<(HeaderName, HeaderValue)>);

/// Text that is copied only if it has escapes.
#[derive(Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] pub(super) Cow<'a, str>);

impl<'de> Deserialize<'de> for Headers {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Headers {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object of headers")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(Text(name)) = entries.next_key()? {
            entries.next_value_seed(Values(&name.parse().map_err(Error::custom)?, &mut self))?;
        }
        Ok(self)
    }
}

struct Values<'a>(&'a HeaderName, &'a mut Headers);

impl<'de> DeserializeSeed<'de> for Values<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Values<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a header's text, or a list of them")
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        let value = HeaderValue::from_bytes(text.as_bytes()).map_err(E::custom)?;
        self.1.0.push((self.0.clone(), value));
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut texts: A) -> Result<(), A::Error> {
        while let Some(Text(text)) = texts.next_element()? {
            Values(self.0, self.1).visit_str(&text)?;
        }
        Ok(())
    }
}

/// Writes a response's headers. `Content-Type` is left out, unless the body `needs_a_type`.
pub(super) fn write(json: &mut Vec<u8>, headers: &HeaderMap, needs_a_type: bool) {
    json.push(b'{');
    let names = headers.keys().filter(|name| needs_a_type || *name != CONTENT_TYPE);
    for (at, name) in names.enumerate() {
        let values = headers.get_all(name).iter().filter_map(|value| value.to_str().ok());
        let joined = values.map(Cow::from).reduce(|all, next| format!("{all}, {next}").into());
        // No character of a name needs an escape.
        for piece in [if at == 0 { "\"" } else { ",\"" }, name.as_str(), "\":"] {
            json.extend_from_slice(piece.as_bytes());
        }
        write_text(json, &joined.unwrap_or_default());
    }
    json.push(b'}');
}

pub(super) fn write_text(json: &mut Vec<u8>, text: &str) {
    // Text always serializes, and a `Vec` takes all that is written.
    let _ = serde_json::to_writer(json, text);
}

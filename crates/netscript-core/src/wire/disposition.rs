//! File names in `Content-Disposition`.

use http::HeaderValue;
use percent_encoding::{AsciiSet, percent_decode_str, utf8_percent_encode};

use crate::contract::COMPONENT;

/// The name of a file that came without one.
pub(super) const UNNAMED: &str = "blob";

/// What RFC 8187 does not allow bare.
const EXTENDED: &AsciiSet = &COMPONENT.add(b'\'').add(b'(').add(b')').add(b'*');

pub(super) fn inline(name: &str) -> Result<HeaderValue, http::header::InvalidHeaderValue> {
    let ascii = name.replace(|c| !matches!(c, ' '..='~'), "_");
    let quoted = ascii.replace('\\', r"\\").replace('"', r#"\""#);
    let encoded = utf8_percent_encode(name, EXTENDED);
    format!("inline; filename=\"{quoted}\"; filename*=utf-8''{encoded}").try_into()
}

pub(super) fn file_name(header: &HeaderValue) -> String {
    Parameters::of(header, true).file_name().unwrap_or_else(|| UNNAMED.into())
}

/// The `name=value` pairs after a header's first word.
pub(super) struct Parameters(Vec<(String, String)>);

impl Parameters {
    /// In a form's parts browsers do not escape backslashes, so there one is an escape only before
    /// a quote that cannot be the closing one.
    pub(super) fn of(header: &HeaderValue, escapes_backslashes: bool) -> Self {
        let text = String::from_utf8_lossy(header.as_bytes());
        let (mut rest, mut pairs) = (&*text, Vec::new());
        while let Some((before, after)) = rest.split_once('=') {
            let name = before.rsplit(';').next().unwrap_or_default().trim().to_ascii_lowercase();
            let value;
            (value, rest) = match after.trim_start().strip_prefix('"') {
                Some(inside) => unquote(inside, escapes_backslashes),
                None => {
                    let (token, rest) = after.split_once(';').unwrap_or((after, ""));
                    (token.trim().to_owned(), rest)
                }
            };
            pairs.push((name, value));
        }
        Self(pairs)
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find_map(|(known, value)| (known == name).then_some(value.as_str()))
    }

    pub(super) fn file_name(&self) -> Option<String> {
        let extended = self
            .get("filename*")
            .and_then(|value| percent_decode_str(value.splitn(3, '\'').last()?).decode_utf8().ok());
        extended.as_deref().or(self.get("filename")).map(str::to_owned)
    }
}

/// The text up to the closing quote, and what follows that.
fn unquote(inside: &str, escapes_backslashes: bool) -> (String, &str) {
    let (mut chars, mut value) = (inside.chars(), String::new());
    while let Some(c) = chars.next().filter(|c| *c != '"') {
        let goes_on = |rest: &str| !rest.is_empty() && !rest.starts_with(';');
        let is_escape = c == '\\'
            && (escapes_backslashes || chars.as_str().strip_prefix('"').is_some_and(goes_on));
        value.extend(if is_escape { chars.next() } else { Some(c) });
    }
    (value, chars.as_str())
}

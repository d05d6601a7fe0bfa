//! Percent-encoding, and query strings.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use crate::Error;

/// The still encoded names and values of a query or a URL-encoded form.
pub fn pairs(query: &str) -> impl Iterator<Item = (&str, &str)> {
    let entries = query.split('&').filter(|entry| !entry.is_empty());
    entries.map(|entry| entry.split_once('=').unwrap_or((entry, "")))
}

/// Decodes a name or a value from [`pairs`]. Unlike most decoders it refuses bad UTF-8, which
/// would otherwise become a different value.
pub fn decode(text: &str) -> Result<Cow<'_, str>, Error> {
    let decoded = match text.contains('+') {
        true => {
            percent_decode_str(&text.replace('+', " ")).decode_utf8().map(|t| t.into_owned().into())
        }
        false => percent_decode_str(text).decode_utf8(),
    };
    decoded.map_err(|_| Error::bad_request("A query or form value is not percent-encoded UTF-8"))
}

/// The last value of the query parameter `name`.
pub(super) fn parameter<'a>(query: &'a str, name: &str) -> Result<Option<Cow<'a, str>>, Error> {
    let named = pairs(query).filter(|(key, _)| percent_decode_str(key).eq(name.bytes()));
    named.last().map(|(_, value)| decode(value)).transpose()
}

/// Decodes a path parameter. One that does not decode is kept as it came.
pub(super) fn decode_segment(value: &str) -> Cow<'_, str> {
    let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    let decoded = percent_decode_str(value).decode_utf8().ok();
    decoded.filter(|_| value.split('%').skip(1).all(is_escape)).unwrap_or(value.into())
}

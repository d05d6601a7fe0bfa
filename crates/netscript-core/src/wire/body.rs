//! What kind of body a message has.

use bytes::Bytes;
use http::HeaderMap;
use http::header::{CONTENT_DISPOSITION, CONTENT_ENCODING, CONTENT_TYPE};

use super::disposition;
use super::multipart::{self, Part};
use crate::{Error, File};

const URL_ENCODED: &str = "application/x-www-form-urlencoded";

pub(super) enum Body<'a> {
    /// Empty if there is no data.
    Json(&'a str),
    Text(&'a str),
    UrlEncoded(&'a str),
    Multipart(Vec<Part>),
    File(File),
}

impl<'a> Body<'a> {
    /// Zero bytes, on which clients put all sorts of content types. Only a form has them as data.
    pub(super) fn empty(headers: &HeaderMap) -> Self {
        match essence(headers).is_some_and(|it| it.eq_ignore_ascii_case(URL_ENCODED)) {
            true => Self::UrlEncoded(""),
            false => Self::Json(""),
        }
    }

    pub(super) fn classify(headers: &HeaderMap, bytes: &'a Bytes) -> Result<Self, Error> {
        match Encoding::of(headers)? {
            Encoding::Json => utf8(bytes).map(Self::Json),
            Encoding::Text => utf8(bytes).map(Self::Text),
            Encoding::UrlEncoded => utf8(bytes).map(Self::UrlEncoded),
            Encoding::Multipart { content_type } => {
                multipart::read(content_type, bytes.clone()).map(Self::Multipart)
            }
            Encoding::File { name, media_type } => {
                Ok(Self::File(File::new(name, media_type, bytes.clone())))
            }
        }
    }
}

/// What the headers say of a body.
pub(super) enum Encoding<'a> {
    Json,
    Text,
    UrlEncoded,
    Multipart { content_type: &'a str },
    File { name: String, media_type: &'a str },
}

impl<'a> Encoding<'a> {
    #[inline]
    pub(super) fn of(headers: &'a HeaderMap) -> Result<Self, Error> {
        if headers
            .get(CONTENT_ENCODING)
            .is_some_and(|coding| !coding.as_bytes().eq_ignore_ascii_case(b"identity"))
        {
            return Err(Error::bad_request(
                "Compressed bodies are not supported: send the body without a Content-Encoding",
            ));
        }
        let content_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let content_type = content_type.filter(|value| !value.is_empty());
        let file = |name| {
            Ok(Self::File { name, media_type: content_type.unwrap_or("application/octet-stream") })
        };
        if let Some(header) = headers.get(CONTENT_DISPOSITION) {
            return file(disposition::file_name(header));
        }
        let essence = essence(headers);
        let is = |name: &str| essence.is_some_and(|essence| essence.eq_ignore_ascii_case(name));
        if essence.is_none() || is("application/json") || is("application/merge-patch+json") {
            Ok(Self::Json)
        } else if is(URL_ENCODED) {
            Ok(Self::UrlEncoded)
        } else if is("multipart/form-data") {
            Ok(Self::Multipart { content_type: content_type.unwrap_or_default() })
        } else if is("text/plain") {
            Ok(Self::Text)
        } else if is("text/event-stream") {
            Err(Error::bad_request("An event stream cannot be an input"))
        } else {
            file(disposition::UNNAMED.into())
        }
    }
}

/// The content type without its parameters.
fn essence(headers: &HeaderMap) -> Option<&str> {
    let content_type = headers.get(CONTENT_TYPE)?.to_str().ok().filter(|value| !value.is_empty());
    content_type?.split(';').next().map(str::trim)
}

/// Text without the byte order mark that some editors save.
pub(super) fn utf8(bytes: &[u8]) -> Result<&str, Error> {
    let text = str::from_utf8(bytes)
        .map_err(|error| Error::bad_request(format!("The body is not UTF-8: {error}")))?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}

pub(super) fn malformed_json(problem: impl std::fmt::Display) -> Error {
    Error::bad_request(format!("Malformed JSON: {problem}"))
}

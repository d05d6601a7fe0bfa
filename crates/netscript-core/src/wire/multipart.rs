//! `multipart/form-data`.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{FutureExt, stream};
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use http::{HeaderValue, Response, StatusCode};

use super::disposition::Parameters;
use super::{Payload, response};
use crate::{Error, File};

const BINARY: &str = "application/octet-stream";

/// How browsers write the characters that would end a quoted name.
const ESCAPES: [(&str, &str); 3] = [("\"", "%22"), ("\r", "%0D"), ("\n", "%0A")];

pub(super) struct Part {
    pub(super) name: String,
    pub(super) content: Content,
}

pub(super) enum Content {
    Text(String),
    File(File),
}

pub(super) fn read(content_type: &str, body: Bytes) -> Result<Vec<Part>, Error> {
    let malformed = |problem: String| Error::bad_request(format!("Malformed form: {problem}"));
    let parameters = content_type.parse().ok().map(|header| Parameters::of(&header, true));
    let boundary = parameters.as_ref().and_then(|parameters| parameters.get("boundary"));
    let boundary = boundary
        .filter(|text| !text.is_empty())
        .ok_or_else(|| malformed("it has no boundary".into()))?;
    let mut form = multer::Multipart::new(stream::iter([Ok::<_, Infallible>(body)]), boundary);
    let parts = async {
        let mut parts = Vec::new();
        while let Some(field) = form.next_field().await.map_err(|error| error.to_string())? {
            parts.push(read_part(field).await?);
        }
        Ok(parts)
    };
    // The whole body is in memory, so there is nothing to wait for.
    parts.now_or_never().unwrap_or_else(|| Err("it is incomplete".into())).map_err(malformed)
}

async fn read_part(field: multer::Field<'_>) -> Result<Part, String> {
    let unescape = |name: &str| {
        ESCAPES.iter().fold(name.to_owned(), |name, (plain, escaped)| name.replace(escaped, plain))
    };
    let disposition = field.headers().get(CONTENT_DISPOSITION).ok_or("a part has no name")?;
    let disposition = Parameters::of(disposition, false);
    let name = disposition.get("name").map(unescape).ok_or("a part has no name")?;
    let file_name = disposition.file_name().as_deref().map(unescape);
    let media_type = field.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = media_type.unwrap_or(BINARY).to_owned();
    let bytes = field.bytes().await.map_err(|error| error.to_string())?;
    let content = match file_name {
        Some(file_name) => Content::File(File::new(file_name, media_type, bytes)),
        None => Content::Text(
            String::from_utf8(bytes.into()).map_err(|_| "a part with no file name is not UTF-8")?,
        ),
    };
    Ok(Part { name, content })
}

pub(super) fn write(status: StatusCode, parts: &[Part]) -> Response<Payload> {
    let escape = |name: &str| {
        ESCAPES.iter().fold(name.to_owned(), |name, (plain, escaped)| name.replace(plain, escaped))
    };
    let boundary = boundary_for(parts);
    let mut body = Vec::with_capacity(parts.iter().map(|part| part.bytes().len() + 200).sum());
    for part in parts {
        let name = escape(&part.name);
        body.extend(
            format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"").bytes(),
        );
        if let Content::File(file) = &part.content {
            body.extend(
                format!("; filename=\"{}\"\r\nContent-Type: ", escape(file.name())).bytes(),
            );
            body.extend_from_slice(media_type(file).as_bytes());
        }
        for piece in [b"\r\n\r\n", part.bytes(), b"\r\n"] {
            body.extend_from_slice(piece);
        }
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    let content_type = format!("multipart/form-data; boundary={boundary}").try_into();
    response(
        status,
        content_type.unwrap_or(HeaderValue::from_static(BINARY)),
        Payload::Binary(body.into()),
    )
}

/// A file's media type, unless that would not stay inside a header.
pub(super) fn media_type(file: &File) -> HeaderValue {
    let stated = HeaderValue::from_str(file.media_type()).ok().filter(|value| !value.is_empty());
    stated.unwrap_or(HeaderValue::from_static(BINARY))
}

fn boundary_for(parts: &[Part]) -> String {
    loop {
        let boundary = format!("{:032x}", fastrand::u128(..));
        let finder = memchr::memmem::Finder::new(&boundary);
        if parts.iter().all(|part| finder.find(part.bytes()).is_none()) {
            return boundary;
        }
    }
}

impl Part {
    fn bytes(&self) -> &[u8] {
        match &self.content {
            Content::Text(text) => text.as_bytes(),
            Content::File(file) => file.bytes(),
        }
    }
}

//! `multipart/form-data`.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{FutureExt, stream};
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use http::{HeaderValue, Response, StatusCode};

use super::disposition::Parameters;
use super::download::Piece;
use super::{Download, Payload, response};
use crate::{Error, File};

const BINARY: &str = "application/octet-stream";

/// How browsers write the characters that would end a quoted name.
const ESCAPES: [(&str, &str); 3] = [("\"", "%22"), ("\r", "%0D"), ("\n", "%0A")];

#[derive(Clone)]
pub(super) struct Part {
    pub(super) name: String,
    pub(super) content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    Text(String),
    File(File),
}

/// What a part's headers say.
pub(super) struct Head {
    pub(super) name: String,
    pub(super) file_name: Option<String>,
    pub(super) media_type: String,
}

pub(super) fn malformed(problem: impl std::fmt::Display) -> Error {
    Error::bad_request(format!("Malformed form: {problem}"))
}

pub(super) fn boundary(content_type: &str) -> Result<String, String> {
    let parameters = content_type.parse().ok().map(|header| Parameters::of(&header, true));
    let boundary = parameters.as_ref().and_then(|parameters| parameters.get("boundary"));
    Ok(boundary.filter(|text| !text.is_empty()).ok_or("it has no boundary")?.to_owned())
}

pub(super) fn read(content_type: &str, body: Bytes) -> Result<Vec<Part>, Error> {
    let boundary = boundary(content_type).map_err(malformed)?;
    let mut form = multer::Multipart::new(stream::iter([Ok::<_, Infallible>(body)]), boundary);
    let parts = async {
        let mut parts = Vec::new();
        while let Some(field) = form.next_field().await.map_err(|error| error.to_string())? {
            let head = Head::of(&field)?;
            parts.push(head.with(field.bytes().await.map_err(|error| error.to_string())?)?);
        }
        Ok::<_, String>(parts)
    };
    // The whole body is in memory, so there is nothing to wait for.
    parts.now_or_never().unwrap_or_else(|| Err("it is incomplete".into())).map_err(malformed)
}

impl Head {
    pub(super) fn of(field: &multer::Field<'_>) -> Result<Self, String> {
        let unescape = |name: &str| {
            let restore =
                |name: String, (plain, escaped): &(&str, &str)| name.replace(escaped, plain);
            ESCAPES.iter().fold(name.to_owned(), restore)
        };
        let disposition = field.headers().get(CONTENT_DISPOSITION).ok_or("a part has no name")?;
        let disposition = Parameters::of(disposition, false);
        let name = disposition.get("name").map(unescape).ok_or("a part has no name")?;
        let file_name = disposition.file_name().as_deref().map(unescape);
        let media_type = field.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        Ok(Self { name, file_name, media_type: media_type.unwrap_or(BINARY).to_owned() })
    }

    pub(super) fn with(self, bytes: Bytes) -> Result<Part, String> {
        let content = match self.file_name {
            Some(file_name) => Content::File(File::new(file_name, self.media_type, bytes)),
            None => Content::Text(
                String::from_utf8(bytes.into())
                    .map_err(|_| "a part with no file name is not UTF-8")?,
            ),
        };
        Ok(Part { name: self.name, content })
    }
}

pub(super) fn write(status: StatusCode, parts: &[Part]) -> Response<Payload> {
    let escape = |name: &str| {
        ESCAPES.iter().fold(name.to_owned(), |name, (plain, escaped)| name.replace(plain, escaped))
    };
    let boundary = boundary_for(parts);
    let mut body = Vec::with_capacity(parts.iter().map(|part| part.bytes().len() + 200).sum());
    let mut pieces = Vec::new();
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
        body.extend_from_slice(b"\r\n\r\n");
        match &part.content {
            Content::File(file) if file.in_memory().is_none() => {
                pieces.extend([Piece::Bytes(std::mem::take(&mut body).into()), Piece::of(file)]);
            }
            _ => body.extend_from_slice(part.bytes()),
        }
        body.extend_from_slice(b"\r\n");
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    pieces.push(Piece::Bytes(body.into()));
    let content_type = format!("multipart/form-data; boundary={boundary}").try_into();
    let content_type = content_type.unwrap_or(HeaderValue::from_static(BINARY));
    response(status, content_type, Download::payload(pieces))
}

/// A file's media type, unless that would not stay inside a header.
pub(super) fn media_type(file: &File) -> HeaderValue {
    let stated = HeaderValue::from_str(file.media_type()).ok().filter(|value| !value.is_empty());
    stated.unwrap_or(HeaderValue::from_static(BINARY))
}

fn boundary_for(parts: &[Part]) -> String {
    loop {
        // Content that is not in memory is not searched, so nobody may be able to guess this.
        let boundary = uuid::Uuid::now_v7().simple().to_string();
        let finder = memchr::memmem::Finder::new(&boundary);
        if parts.iter().all(|part| finder.find(part.bytes()).is_none()) {
            return boundary;
        }
    }
}

impl Part {
    /// The content, if it is in memory.
    pub(super) fn bytes(&self) -> &[u8] {
        match &self.content {
            Content::Text(text) => text.as_bytes(),
            Content::File(file) => file.in_memory().map_or(&[], |bytes| bytes),
        }
    }
}

//! Writes the envelope.

use bytes::Bytes;
use http::{Response, StatusCode};

use super::Tag;
use crate::json::encode::{Encode, EncodeError, Encoded, Encoder, Mark, Native};
use crate::wire::multipart::{self, Content, Part};
use crate::wire::{JSON, Payload, response};

pub(in crate::wire) fn write_envelope(
    encoder: &mut Encoder<'_>,
    write_value: impl FnOnce(&mut Encoder<'_>) -> Result<(), EncodeError>,
) -> Result<(), EncodeError> {
    encoder.json.start_object()?;
    encoder.json.write_key("json")?;
    write_value(encoder)?;
    if !encoder.marks.is_empty() {
        let marks = std::mem::take(&mut encoder.marks);
        write_paths(encoder, "meta", marks.iter().filter(|mark| mark.file().is_none()))?;
        write_paths(encoder, "maps", marks.iter().filter(|mark| mark.file().is_some()))?;
        encoder.marks = marks;
    }
    Ok(encoder.json.end_object()?)
}

fn write_paths<'a>(
    encoder: &mut Encoder<'_>,
    key: &str,
    marks: impl Iterator<Item = &'a Mark>,
) -> Result<(), EncodeError> {
    let mut marks = marks.peekable();
    if marks.peek().is_none() {
        return Ok(());
    }
    encoder.json.write_key(key)?;
    encoder.json.start_array()?;
    for mark in marks {
        encoder.json.start_array()?;
        match mark.native {
            Native::BigInt => encoder.json.write_u64(Tag::BigInt as u64)?,
            Native::Date => encoder.json.write_u64(Tag::Date as u64)?,
            Native::File(_) => {}
        }
        mark.path().try_for_each(|step| step.encode(encoder))?;
        encoder.json.end_array()?;
    }
    Ok(encoder.json.end_array()?)
}

/// The response for an envelope, or for no output.
pub(in crate::wire) fn reply(envelope: Option<Encoded>) -> Response<Payload> {
    let Some(Encoded { json, marks }) = envelope else {
        return response(StatusCode::OK, JSON, Payload::Value(Bytes::from_static(b"{}")));
    };
    let mut files = marks.iter().filter_map(Mark::file).peekable();
    if files.peek().is_none() {
        return response(StatusCode::OK, JSON, Payload::Value(json.into()));
    }
    let data = ("data".to_owned(), Content::Text(String::from_utf8_lossy(&json).into()));
    let files = files.enumerate().map(|(at, file)| (at.to_string(), Content::File(file.clone())));
    let parts = [data].into_iter().chain(files).map(|(name, content)| Part { name, content });
    multipart::write(StatusCode::OK, &parts.collect::<Vec<_>>())
}

//! To serde, a file is the tuple (name, media type, content).
//!
//! Content that is not in memory goes around serde to our own encoder, and comes from our own
//! decoder as a token.

use std::cell::Cell;
use std::fmt;

use bytes::Bytes;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};

use super::{Content, File, Stored};
use crate::value::marker;

thread_local! {
    /// `Some` while our encoder takes a file apart.
    static CAUGHT: Cell<Option<Option<File>>> = const { Cell::new(None) };
}

impl File {
    /// Runs `encode` on what is inside a file's marker. Gives the file too, unless its content is
    /// in memory.
    pub(crate) fn catch<T>(encode: impl FnOnce() -> T) -> (T, Option<Self>) {
        CAUGHT.set(Some(None));
        (encode(), CAUGHT.take().flatten())
    }
}

impl Serialize for File {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let parts = (&self.name, &self.media_type, ContentOf(self));
        serializer.serialize_newtype_struct(marker::FILE, &parts)
    }
}

struct ContentOf<'a>(&'a File);

impl Serialize for ContentOf<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.in_memory().is_none() && CAUGHT.take().is_some() {
            CAUGHT.set(Some(Some(self.0.clone())));
            return serializer.serialize_unit();
        }
        serializer.serialize_bytes(self.0.loaded().map_err(ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for File {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (name, media_type, content) = Deserialize::deserialize(deserializer)?;
        Ok(Self { name, media_type, content })
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Without a type hint no JSON value arrives as bytes, so JSON cannot forge an upload.
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an uploaded file")
    }

    fn visit_bytes<E: de::Error>(self, content: &[u8]) -> Result<Content, E> {
        Ok(Content::Memory(Bytes::copy_from_slice(content)))
    }

    fn visit_byte_buf<E: de::Error>(self, content: Vec<u8>) -> Result<Content, E> {
        Ok(Content::Memory(content.into()))
    }

    /// A list of one token, which is bytes too.
    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Content, A::Error> {
        let stored = match items.next_element()? {
            Some(Content::Memory(token)) => Stored::by_token(&token),
            _ => None,
        };
        stored
            .map(Content::Stored)
            .ok_or_else(|| de::Error::invalid_type(de::Unexpected::Seq, &self))
    }
}

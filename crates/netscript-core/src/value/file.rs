use std::fmt;

use bytes::Bytes;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{inline_schema, marker};

/// An upload or a download, held in memory. It is a JavaScript `File` on both protocols.
///
/// The name and media type of an upload are whatever the client claimed: never use the name as a
/// path. On a field, `#[schemars(length(max = 1_000_000))]` bounds the size in bytes and
/// `#[schemars(extend("contentMediaType" = "image/*"))]` the media type.
#[derive(Clone, PartialEq, Eq)]
pub struct File {
    name: String,
    media_type: String,
    content: Bytes,
}

impl File {
    /// A file with this name, media type and content.
    pub fn new(
        name: impl Into<String>,
        media_type: impl Into<String>,
        content: impl Into<Bytes>,
    ) -> Self {
        Self { name: name.into(), media_type: media_type.into(), content: content.into() }
    }

    /// The file's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The media type, such as `image/png`.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// The content.
    pub fn bytes(&self) -> &Bytes {
        &self.content
    }

    /// The content, without a copy.
    pub fn into_bytes(self) -> Bytes {
        self.content
    }
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "File({:?}, {:?}, {} bytes)", self.name, self.media_type, self.content.len())
    }
}

// To serde, a file is the tuple (name, media type, content).
impl Serialize for File {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let parts = (&self.name, &self.media_type, Content(self.content.clone()));
        serializer.serialize_newtype_struct(marker::FILE, &parts)
    }
}

impl<'de> Deserialize<'de> for File {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (name, media_type, Content(content)) = Deserialize::deserialize(deserializer)?;
        Ok(Self { name, media_type, content })
    }
}

inline_schema!(File, {
    "type": "string",
    "format": "binary",
    "contentMediaType": "*/*",
    "x-native-type": "file",
});

struct Content(Bytes);

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Without a type hint no JSON value arrives as bytes, so JSON cannot forge an upload.
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl Visitor<'_> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an uploaded file")
    }

    fn visit_bytes<E: de::Error>(self, content: &[u8]) -> Result<Content, E> {
        Ok(Content(Bytes::copy_from_slice(content)))
    }

    fn visit_byte_buf<E: de::Error>(self, content: Vec<u8>) -> Result<Content, E> {
        Ok(Content(content.into()))
    }
}

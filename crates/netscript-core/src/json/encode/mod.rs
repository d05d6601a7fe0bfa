//! Writes a value as JSON in one pass, noting where its Dates, BigInts and files are.

mod containers;
mod serializer;

use std::collections::TryReserveError;
use std::fmt::{self, Display};

use bytes::Bytes;
use jiter::JsonWriter;
use serde::ser::{self, Error as _, Serialize};

use crate::json::Node;
use crate::{File, PathSegment};

/// How serde_json names its raw values and, under `arbitrary_precision`, its numbers.
pub(crate) const SERDE_JSON_TEXT: &str = "$serde_json::private::";

/// How much the paths of a value's marks may take: this much, and that much for each byte of JSON.
pub(crate) const MIN_PATH_BUDGET: usize = 1 << 20;
const PATH_BYTES_PER_BYTE: usize = 32;

/// `Serialize` for the one serializer that matters here, which makes it usable as `dyn`.
pub(crate) trait Encode {
    fn encode(&self, encoder: &mut Encoder<'_>) -> Written;
}

impl<T: Serialize> Encode for T {
    fn encode(&self, encoder: &mut Encoder<'_>) -> Written {
        self.serialize(encoder)
    }
}

type Written = Result<(), EncodeError>;

pub(crate) struct Encoded {
    pub(crate) json: Vec<u8>,
    pub(crate) marks: Vec<Mark>,
}

/// A place where the JSON only stands for a value: a string for a Date or BigInt, `{}` for a file.
pub(crate) struct Mark {
    pub(crate) native: Native,
    /// Built on the way back up, so that unmarked values pay nothing for it.
    path_upwards: Vec<PathSegment>,
}

pub(crate) enum Native {
    BigInt,
    Date,
    File(File),
}

impl Mark {
    pub(crate) fn path(&self) -> impl Iterator<Item = &PathSegment> {
        self.path_upwards.iter().rev()
    }

    pub(crate) const fn file(&self) -> Option<&File> {
        if let Native::File(file) = &self.native { Some(file) } else { None }
    }
}

pub(crate) struct Encoder<'a> {
    pub(crate) json: JsonWriter<'a>,
    pub(crate) marks: Vec<Mark>,
    /// Set while a file is being taken apart, to receive its content.
    file_content: Option<Bytes>,
    /// The length of all the marks' paths.
    path_bytes: usize,
}

pub(crate) fn encode(
    capacity: usize,
    write: impl FnOnce(&mut Encoder<'_>) -> Written,
) -> Result<Encoded, EncodeError> {
    let mut json = Vec::with_capacity(capacity + <Vec<u8> as jiter::JsonBuffer>::ROOM);
    let mut encoder = Encoder {
        json: JsonWriter::new(&mut json),
        marks: Vec::new(),
        file_content: None,
        path_bytes: 0,
    };
    write(&mut encoder)?;
    let marks = encoder.marks;
    encoder.json.finish();
    Ok(Encoded { json, marks })
}

impl Encoder<'_> {
    pub(crate) fn field(&mut self, key: &'static str, value: &(impl Encode + ?Sized)) -> Written {
        self.json.write_key(key)?;
        self.under(|| key.into(), |encoder| value.encode(encoder))
    }

    /// Writes a child value, and puts `segment` on the path of each mark inside it.
    #[inline(always)]
    fn under(
        &mut self,
        segment: impl FnOnce() -> PathSegment,
        write: impl FnOnce(&mut Self) -> Written,
    ) -> Written {
        let known = self.marks.len();
        write(self)?;
        if self.marks.len() > known {
            self.nest_marks(known, &segment())?;
        }
        Ok(())
    }

    #[cold]
    fn nest_marks(&mut self, from: usize, segment: &PathSegment) -> Written {
        // Each mark repeats every key above it, so a long key over many marks is quadratic.
        let length = if let PathSegment::Key(key) = segment { key.len() } else { 0 };
        self.path_bytes += length * (self.marks.len() - from);
        if self.path_bytes > MIN_PATH_BUDGET + PATH_BYTES_PER_BYTE * self.json.position() {
            return Err(EncodeError::custom(
                "its keys are too long for the Dates and BigInts below them",
            ));
        }
        self.marks[from..].iter_mut().for_each(|mark| mark.path_upwards.push(segment.clone()));
        Ok(())
    }

    fn mark(&mut self, native: Native) {
        self.marks.push(Mark { native, path_upwards: Vec::new() });
    }

    #[cold]
    fn big_int(&mut self, value: impl Display) -> Written {
        self.mark(Native::BigInt);
        Ok(self.json.write_str(&value.to_string())?)
    }

    fn file(&mut self, parts: &dyn Encode) -> Written {
        let mut content = None;
        let (labels, caught) = File::catch(|| {
            encode(0, |encoder| {
                encoder.file_content = Some(Bytes::new());
                parts.encode(encoder)?;
                content = encoder.file_content.take();
                Ok(())
            })
        });
        let (name, media_type, ()): (String, String, ()) =
            serde_json::from_slice(&labels?.json).map_err(EncodeError::custom)?;
        let in_memory = || File::new(name, media_type, content.unwrap_or_default());
        self.mark(Native::File(caught.unwrap_or_else(in_memory)));
        Ok(self.json.write_raw("{}")?)
    }

    /// Reads JSON text again rather than copy it, so that its large integers are marked too.
    fn json_text(&mut self, text: &dyn Encode) -> Written {
        let quoted = encode(0, |encoder| text.encode(encoder))?;
        let text: String = serde_json::from_slice(&quoted.json).map_err(EncodeError::custom)?;
        Node::parse(&text).map_err(EncodeError::custom)?.serialize(self)
    }
}

#[derive(Debug)]
pub(crate) struct EncodeError(Box<Box<str>>);

impl ser::Error for EncodeError {
    #[cold]
    fn custom<T: Display>(message: T) -> Self {
        Self(Box::new(message.to_string().into()))
    }
}

impl From<TryReserveError> for EncodeError {
    #[cold]
    fn from(error: TryReserveError) -> Self {
        ser::Error::custom(error)
    }
}

impl Display for EncodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the value cannot be encoded: {}", self.0)
    }
}

impl std::error::Error for EncodeError {}

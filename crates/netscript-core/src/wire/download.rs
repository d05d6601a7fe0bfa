//! An answer that is read as it is sent.

use std::ops::Range;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::{fmt, io};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};

use super::Payload;
use crate::File;
use crate::value::{Chunks, Stored};

/// A file, or a form with files, whose content is on disk or comes from a reader.
pub struct Download {
    pieces: Vec<Piece>,
    /// Dropped after the pieces, which may need it.
    kept: Vec<Box<dyn Send>>,
}

pub(super) enum Piece {
    Bytes(Bytes),
    Stored(Arc<Stored>, Range<u64>),
    Reader(File),
}

impl Piece {
    pub(super) fn of(file: &File) -> Self {
        match (file.in_memory(), file.on_disk()) {
            (Some(bytes), _) => Self::Bytes(bytes.clone()),
            (_, Some(stored)) => Self::Stored(Arc::clone(stored), 0..stored.size()),
            _ => Self::Reader(file.clone()),
        }
    }

    fn size(&self) -> Option<u64> {
        match self {
            Self::Bytes(bytes) => Some(bytes.len() as u64),
            Self::Stored(_, range) => Some(range.end - range.start),
            Self::Reader(_) => None,
        }
    }

    fn chunks(self) -> Chunks {
        match self {
            Self::Bytes(bytes) => stream::iter([Ok(bytes)]).boxed(),
            Self::Stored(stored, range) => stored.chunks(range),
            Self::Reader(file) => file.stream(),
        }
    }
}

impl Download {
    pub(super) fn payload(mut pieces: Vec<Piece>) -> Payload {
        match &mut pieces[..] {
            [Piece::Bytes(whole)] => Payload::Binary(std::mem::take(whole)),
            _ => Payload::Download(Box::new(Self { pieces, kept: Vec::new() })),
        }
    }

    /// The length in bytes, unless a reader has a part in it.
    pub fn size(&self) -> Option<u64> {
        self.pieces.iter().map(Piece::size).sum()
    }

    /// Keeps only `range`, if this is one file on disk that has it, and says whether it did.
    pub fn narrow(&mut self, range: Range<u64>) -> bool {
        match &mut self.pieces[..] {
            [Piece::Stored(stored, kept)] if range.end <= stored.size() => *kept = range,
            _ => return false,
        }
        true
    }

    /// Holds on to `value` until the answer has been sent or given up.
    pub fn keep(&mut self, value: impl Send + 'static) {
        self.kept.push(Box::new(value));
    }

    /// The content.
    pub fn into_chunks(self) -> Chunks {
        let chunks = stream::iter(self.pieces).flat_map(Piece::chunks).boxed();
        Box::pin(Sending { chunks, _kept: self.kept })
    }
}

/// Its fields are dropped in this order.
struct Sending {
    chunks: Chunks,
    _kept: Vec<Box<dyn Send>>,
}

impl Stream for Sending {
    type Item = io::Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.chunks.poll_next_unpin(task)
    }
}

impl fmt::Debug for Download {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Download").field("size", &self.size()).finish_non_exhaustive()
    }
}

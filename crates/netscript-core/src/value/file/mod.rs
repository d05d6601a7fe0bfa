//! Files, wherever their content is.

mod disk;
mod save;
mod serialization;

use std::path::Path;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, io};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{StreamExt, TryStreamExt};
use tokio::io::{AsyncRead, AsyncReadExt};

pub use disk::Allowance;
pub(crate) use disk::{Disk, Stored, in_background};

use super::inline_schema;

/// How much of a file is read at a time.
const CHUNK_BYTES: usize = 256 << 10;

/// An upload or a download. It is a JavaScript `File` on both protocols.
///
/// Its content is in memory, on disk or still to come from a reader. [`save`](Self::save) and
/// [`stream`](Self::stream) take little memory whatever its size.
///
/// The name and media type of an upload are whatever the client claimed: never use the name as a
/// path. On a field, `#[schemars(length(max = 1_000_000))]` bounds the size in bytes and
/// `#[schemars(extend("contentMediaType" = "image/*"))]` the media type.
#[derive(Clone)]
pub struct File {
    name: String,
    media_type: String,
    content: Content,
}

#[derive(Clone)]
enum Content {
    Memory(Bytes),
    Stored(Arc<Stored>),
    /// `None` once it has been read.
    Reader(Arc<Mutex<Option<Reader>>>),
}

type Reader = Pin<Box<dyn AsyncRead + Send>>;

/// Bytes as they are read.
pub(crate) type Chunks = BoxStream<'static, io::Result<Bytes>>;

impl File {
    /// A file with this name, media type and content.
    pub fn new(
        name: impl Into<String>,
        media_type: impl Into<String>,
        content: impl Into<Bytes>,
    ) -> Self {
        let content = Content::Memory(content.into());
        Self { name: name.into(), media_type: media_type.into(), content }
    }

    /// The file at `path`, under its own name. It is read as it is sent, and serves `Range`.
    ///
    /// Fails if it cannot be opened, or is no regular file.
    pub async fn open(path: impl AsRef<Path>, media_type: impl Into<String>) -> io::Result<Self> {
        let path = path.as_ref().to_owned();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let stored = disk::blocking(move || Stored::open(&path)).await?;
        Ok(Self::stored(name, media_type.into(), stored))
    }

    /// A file whose content comes from `reader` as it is sent. It can be read once, by any of its
    /// clones, and has no size, so a `Range` gets all of it.
    pub fn from_reader(
        name: impl Into<String>,
        media_type: impl Into<String>,
        reader: impl AsyncRead + Send + 'static,
    ) -> Self {
        let content = Content::Reader(Arc::new(Mutex::new(Some(Box::pin(reader)))));
        Self { name: name.into(), media_type: media_type.into(), content }
    }

    pub(crate) const fn stored(name: String, media_type: String, stored: Arc<Stored>) -> Self {
        Self { name, media_type, content: Content::Stored(stored) }
    }

    /// The same content under another name.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The file's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The media type, such as `image/png`.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    /// The size in bytes. Only a file [from a reader](Self::from_reader) has none.
    pub fn size(&self) -> Option<u64> {
        match &self.content {
            Content::Memory(bytes) => Some(bytes.len() as u64),
            Content::Stored(stored) => Some(stored.size()),
            Content::Reader(_) => None,
        }
    }

    /// The content, a chunk at a time.
    pub fn stream(&self) -> BoxStream<'static, io::Result<Bytes>> {
        match &self.content {
            Content::Memory(bytes) => stream::iter([Ok(bytes.clone())]).boxed(),
            Content::Stored(stored) => stored.chunks(0..stored.size()),
            Content::Reader(reader) => {
                let reader = reader.lock().unwrap_or_else(PoisonError::into_inner).take();
                stream::try_unfold(reader, next_chunk).boxed()
            }
        }
    }

    /// Writes the content to `path`. It replaces any file there at once and only when it is
    /// complete, so a download of the old one goes on undisturbed.
    ///
    /// Fails if the content cannot be read, or the folder cannot be written to. Then, and if this
    /// is cancelled, the old file stays.
    pub async fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        save::save(self.stream(), path.as_ref().to_owned()).await
    }

    /// All of the content, in memory. Fails if it cannot be read.
    pub async fn read(&self) -> io::Result<Bytes> {
        match &self.content {
            Content::Memory(bytes) => Ok(bytes.clone()),
            Content::Stored(stored) => {
                let stored = Arc::clone(stored);
                disk::blocking(move || stored.load().cloned()).await
            }
            Content::Reader(_) => concatenate(self.stream()).await,
        }
    }

    /// All of the content, in memory. If that is on disk, this blocks until it is loaded: for a
    /// file that can be large, use [`save`](Self::save) or [`stream`](Self::stream).
    ///
    /// # Panics
    ///
    /// If the disk fails, or the file is [from a reader](Self::from_reader).
    /// [`read`](Self::read) does neither.
    pub fn bytes(&self) -> &Bytes {
        self.loaded().unwrap_or_else(|error| panic!("a file's content cannot be loaded: {error}"))
    }

    /// Like [`bytes`](Self::bytes), and takes the content without a copy.
    pub fn into_bytes(self) -> Bytes {
        self.bytes().clone()
    }

    fn loaded(&self) -> io::Result<&Bytes> {
        match &self.content {
            Content::Memory(bytes) => Ok(bytes),
            Content::Stored(stored) => stored.load(),
            Content::Reader(_) => Err(io::Error::other("it comes from a reader; await `read()`")),
        }
    }

    pub(crate) const fn in_memory(&self) -> Option<&Bytes> {
        if let Content::Memory(bytes) = &self.content { Some(bytes) } else { None }
    }

    pub(crate) const fn on_disk(&self) -> Option<&Arc<Stored>> {
        if let Content::Stored(stored) = &self.content { Some(stored) } else { None }
    }
}

async fn next_chunk(reader: Option<Reader>) -> io::Result<Option<(Bytes, Option<Reader>)>> {
    let mut reader = reader.ok_or_else(|| io::Error::other("a file's reader was read before"))?;
    // Smaller than a chunk from disk, since a reader may fill little of it.
    let mut chunk = Vec::with_capacity(CHUNK_BYTES / 4);
    let has_ended = reader.read_buf(&mut chunk).await? == 0;
    chunk.shrink_to_fit();
    Ok((!has_ended).then(|| (chunk.into(), Some(reader))))
}

pub(crate) async fn concatenate(mut chunks: Chunks) -> io::Result<Bytes> {
    let mut whole = Vec::new();
    while let Some(chunk) = chunks.try_next().await? {
        whole.extend_from_slice(&chunk);
    }
    Ok(whole.into())
}

/// Compares the content too, which is loaded unless the files are clones or differ in size.
impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        let is_shared = match (&self.content, &other.content) {
            (Content::Stored(one), Content::Stored(two)) => Arc::ptr_eq(one, two),
            (Content::Reader(one), Content::Reader(two)) => Arc::ptr_eq(one, two),
            _ => false,
        };
        (&self.name, &self.media_type, self.size())
            == (&other.name, &other.media_type, other.size())
            && (is_shared || matches!((self.loaded(), other.loaded()), (Ok(a), Ok(b)) if a == b))
    }
}

impl Eq for File {}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "File({:?}, {:?}, ", self.name, self.media_type)?;
        match self.size() {
            Some(size) => write!(f, "{size} bytes)"),
            None => f.write_str("from a reader)"),
        }
    }
}

inline_schema!(File, {
    "type": "string",
    "format": "binary",
    "contentMediaType": "*/*",
    "x-native-type": "file",
});

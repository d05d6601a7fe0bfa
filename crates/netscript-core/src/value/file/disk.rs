//! Content that is on disk.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use bytes::Bytes;
use futures_util::{StreamExt, stream};

use super::{CHUNK_BYTES, Chunks};

type Token = [u8; 16];

/// Serde passes on only plain data. So on its way into an input, stored content is a token for this.
static BY_TOKEN: Mutex<BTreeMap<Token, Weak<Stored>>> = Mutex::new(BTreeMap::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// An open file, until it is closed for all of its clones.
#[derive(Clone)]
pub(crate) struct Disk(Arc<Mutex<Option<fs::File>>>);

impl Disk {
    pub(crate) fn new(file: fs::File) -> Self {
        Self(Arc::new(Mutex::new(Some(file))))
    }

    /// For a file that nothing has read from yet.
    pub(crate) async fn append(&self, bytes: Bytes) -> io::Result<()> {
        let disk = self.clone();
        blocking(move || disk.with(|file| file.write_all(&bytes))).await
    }

    pub(crate) fn close(&self) {
        lock(&self.0).take();
    }

    fn read(&self, start: u64, mut buffer: Vec<u8>, length: u64) -> io::Result<Bytes> {
        self.with(|file| {
            file.seek(SeekFrom::Start(start))?;
            match file.take(length).read_to_end(&mut buffer)? as u64 == length {
                true => Ok(buffer.into()),
                false => Err(io::Error::other("the file has shrunk since it was opened")),
            }
        })
    }

    fn with<T>(&self, work: impl FnOnce(&mut fs::File) -> io::Result<T>) -> io::Result<T> {
        work(lock(&self.0).as_mut().ok_or_else(|| io::Error::other("the file is closed"))?)
    }
}

/// A stretch of a file on disk.
pub(crate) struct Stored {
    disk: Disk,
    extent: Range<u64>,
    /// An entity tag, for a file that has a time of change.
    pub(crate) version: Option<String>,
    pub(crate) token: Token,
    loaded: OnceLock<Bytes>,
}

impl Stored {
    pub(crate) fn new(disk: Disk, extent: Range<u64>, version: Option<String>) -> Arc<Self> {
        let token = uuid::Uuid::now_v7().into_bytes();
        let stored = Arc::new(Self { disk, extent, version, token, loaded: OnceLock::new() });
        lock(&BY_TOKEN).insert(token, Arc::downgrade(&stored));
        stored
    }

    pub(super) fn open(path: &Path) -> io::Result<Arc<Self>> {
        // Asked first, since opening a pipe waits for its writer.
        if !fs::metadata(path)?.is_file() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is no regular file"));
        }
        let file = fs::File::open(path)?;
        let about = file.metadata()?;
        let changed = about.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let version = changed.map(|time| format!("\"{:x}-{:x}\"", about.len(), time.as_nanos()));
        Ok(Self::new(Disk::new(file), 0..about.len(), version))
    }

    pub(super) fn by_token(token: &[u8]) -> Option<Arc<Self>> {
        lock(&BY_TOKEN).get(token)?.upgrade()
    }

    pub(crate) const fn size(&self) -> u64 {
        self.extent.end - self.extent.start
    }

    /// Brings all of it into memory, where it stays.
    pub(crate) fn load(&self) -> io::Result<&Bytes> {
        if let Some(loaded) = self.loaded.get() {
            return Ok(loaded);
        }
        let mut buffer = Vec::new();
        buffer.try_reserve_exact(usize::try_from(self.size()).map_err(io::Error::other)?)?;
        match self.disk.read(self.extent.start, buffer, self.size()) {
            Ok(bytes) => Ok(self.loaded.get_or_init(|| bytes)),
            // Another thread may have loaded it, and closed the file.
            Err(error) => self.loaded.get().ok_or(error),
        }
    }

    /// `range` must be within the size.
    pub(crate) fn chunks(self: &Arc<Self>, range: Range<u64>) -> Chunks {
        let next = async |(stored, rest): (Arc<Self>, Range<u64>)| {
            if rest.is_empty() {
                return Ok(None);
            }
            let end = rest.end.min(rest.start + CHUNK_BYTES as u64);
            Ok(Some((stored.chunk(rest.start..end).await?, (stored, end..rest.end))))
        };
        stream::try_unfold((Arc::clone(self), range), next).boxed()
    }

    async fn chunk(&self, Range { start, end }: Range<u64>) -> io::Result<Bytes> {
        let from_memory = || Some(self.loaded.get()?.slice(start as usize..end as usize));
        if let Some(chunk) = from_memory() {
            return Ok(chunk);
        }
        // Allocated here, or each blocking thread would grow a heap of its own.
        let buffer = Vec::with_capacity((end - start) as usize);
        let (disk, offset) = (self.disk.clone(), self.extent.start + start);
        let chunk = blocking(move || disk.read(offset, buffer, end - start)).await;
        chunk.or_else(|error| from_memory().ok_or(error))
    }
}

impl Drop for Stored {
    fn drop(&mut self) {
        lock(&BY_TOKEN).remove(&self.token);
    }
}

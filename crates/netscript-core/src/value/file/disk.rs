//! Content that is on disk.

use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, Weak};
use std::time::{SystemTime, UNIX_EPOCH};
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

/// For what blocks, and that nobody waits for.
pub(crate) fn in_background(work: impl FnOnce() + Send + 'static) {
    match tokio::runtime::Handle::try_current() {
        Ok(runtime) => drop(runtime.spawn_blocking(work)),
        Err(_) => work(),
    }
}

/// A service's account of one temporary file, which is settled when this is dropped.
pub trait Allowance: Send + Sync {
    /// Counts so much of the file as being in memory too.
    fn count_loaded(&self, bytes: usize);

    /// Sets memory aside until the result is dropped, if there is plenty.
    fn spare(&self, bytes: usize) -> Option<Box<dyn Send + Sync>>;
}

/// An open file, until it is closed for all of its clones, or the last is dropped.
#[derive(Clone)]
pub(crate) struct Disk(Arc<Open>);

struct Open {
    file: Mutex<Option<fs::File>>,
    allowance: Mutex<Option<Box<dyn Allowance>>>,
    /// The size and the time of change, of a file that others can write to.
    version: Option<(u64, SystemTime)>,
}

impl Disk {
    pub(crate) fn new(file: fs::File, version: Option<(u64, SystemTime)>) -> Self {
        Self(Arc::new(Open { file: Mutex::new(Some(file)), allowance: Mutex::new(None), version }))
    }

    pub(crate) fn allowance(&self) -> MutexGuard<'_, Option<Box<dyn Allowance>>> {
        lock(&self.0.allowance)
    }

    /// For a file that nothing has read from yet.
    pub(crate) async fn append(&self, bytes: Bytes) -> io::Result<()> {
        let disk = self.clone();
        blocking(move || disk.with(|file| file.write_all(&bytes))).await
    }

    pub(crate) fn close(&self) {
        lock(&self.0.file).take();
    }

    fn read(&self, start: u64, mut buffer: Vec<u8>, length: u64) -> io::Result<Bytes> {
        self.with(|file| {
            file.seek(SeekFrom::Start(start))?;
            if (file.take(length).read_to_end(&mut buffer)? as u64) < length {
                return Err(io::Error::other("the file has shrunk since it was opened"));
            }
            if let Some((size, changed)) = self.0.version {
                let now = file.metadata()?;
                // One that has grown is taken for a log, whose start is as it was.
                if now.len() <= size && now.modified()? != changed {
                    return Err(io::Error::other("the file was written to since it was opened"));
                }
            }
            Ok(buffer.into())
        })
    }

    fn with<T>(&self, work: impl FnOnce(&mut fs::File) -> io::Result<T>) -> io::Result<T> {
        work(lock(&self.0.file).as_mut().ok_or_else(|| io::Error::other("the file is closed"))?)
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        // Even closing blocks, while the system frees a large file that has no name.
        if let Some(file) = lock(&self.file).take() {
            in_background(move || drop(file));
        }
    }
}

/// A stretch of a file on disk.
pub(crate) struct Stored {
    disk: Disk,
    extent: Range<u64>,
    pub(crate) token: Token,
    loaded: OnceLock<Bytes>,
    /// Held while it is loaded, so that two threads do not each make a copy.
    loading: Mutex<()>,
    /// What counts it in memory once its call has ended.
    pub(crate) kept: OnceLock<Arc<dyn Send + Sync>>,
}

impl Stored {
    pub(crate) fn new(disk: Disk, extent: Range<u64>) -> Arc<Self> {
        let token = uuid::Uuid::now_v7().into_bytes();
        let (loaded, loading, kept) = Default::default();
        let stored = Arc::new(Self { disk, extent, token, loaded, loading, kept });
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
        let version = about.modified().ok().map(|changed| (about.len(), changed));
        Ok(Self::new(Disk::new(file, version), 0..about.len()))
    }

    /// For a file that has a time of change.
    pub(crate) fn entity_tag(&self) -> Option<String> {
        let (size, changed) = self.disk.0.version?;
        Some(format!("\"{size:x}-{:x}\"", changed.duration_since(UNIX_EPOCH).ok()?.as_nanos()))
    }

    pub(super) fn by_token(token: &[u8]) -> Option<Arc<Self>> {
        lock(&BY_TOKEN).get(token)?.upgrade()
    }

    pub(crate) const fn size(&self) -> u64 {
        self.extent.end - self.extent.start
    }

    pub(crate) fn is_loaded(&self) -> bool {
        self.loaded.get().is_some()
    }

    /// Brings all of it into memory, where it stays.
    pub(crate) fn load(&self) -> io::Result<&Bytes> {
        let _alone = lock(&self.loading);
        if let Some(loaded) = self.loaded.get() {
            return Ok(loaded);
        }
        let (mut buffer, size) = (Vec::new(), self.size().try_into().map_err(io::Error::other)?);
        buffer.try_reserve_exact(size)?;
        self.disk.allowance().iter().for_each(|allowance| allowance.count_loaded(size));
        let bytes = self.disk.read(self.extent.start, buffer, self.size())?;
        Ok(self.loaded.get_or_init(|| bytes))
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

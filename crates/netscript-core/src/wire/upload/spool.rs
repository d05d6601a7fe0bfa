//! The one temporary file of a call.

use std::mem::take;
use std::sync::{Arc, Weak};
use std::{fmt, fs, io};

use crate::value::{Disk, Stored};

/// How much is gathered for one write.
const WRITE_BYTES: usize = 512 << 10;

/// Large files, one after another.
pub(super) struct Spool {
    unwritten: Vec<u8>,
    size: u64,
    lease: Lease,
}

impl Spool {
    pub(super) fn new(temporary: fs::File) -> Self {
        let lease = Lease { disk: Disk::new(temporary), files: Vec::new() };
        Self { unwritten: Vec::new(), size: 0, lease }
    }

    pub(super) const fn size(&self) -> u64 {
        self.size
    }

    pub(super) async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.size += bytes.len() as u64;
        for bytes in bytes.chunks(WRITE_BYTES) {
            if self.unwritten.len() + bytes.len() > WRITE_BYTES {
                self.flush().await?;
            }
            self.unwritten.reserve_exact(WRITE_BYTES - self.unwritten.len());
            self.unwritten.extend_from_slice(bytes);
        }
        Ok(())
    }

    pub(super) async fn flush(&mut self) -> io::Result<()> {
        match take(&mut self.unwritten) {
            nothing if nothing.is_empty() => Ok(()),
            bytes => self.lease.disk.append(bytes.into()).await,
        }
    }

    /// What was written from `start` on. It can be read after the next flush.
    pub(super) fn since(&mut self, start: u64) -> Arc<Stored> {
        let stored = Stored::new(self.lease.disk.clone(), start..self.size, None);
        self.lease.files.push(Arc::downgrade(&stored));
        stored
    }

    pub(super) fn into_lease(self) -> Lease {
        self.lease
    }
}

/// Keeps a call's temporary file. Drop it after the call's input and its answer: a file that
/// anything still holds then moves into memory, so that it stays readable.
pub struct Lease {
    disk: Disk,
    files: Vec<Weak<Stored>>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let (disk, files) = (self.disk.clone(), take(&mut self.files));
        let end = move || {
            for kept in files.iter().filter_map(Weak::upgrade) {
                // If this fails, so does whatever reads the file later.
                let _ = kept.load();
            }
            disk.close();
        };
        // Even closing blocks, while the system frees a large file.
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) => drop(runtime.spawn_blocking(end)),
            Err(_) => end(),
        }
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lease").finish_non_exhaustive()
    }
}

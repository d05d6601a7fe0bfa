//! The one temporary file of a call.

use std::mem::take;
use std::sync::{Arc, Weak};
use std::{fmt, fs, io};

use crate::value::{Allowance, Disk, Stored, in_background};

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
        let lease = Lease { disk: Disk::new(temporary, None), files: Vec::new() };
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
        let stored = Stored::new(self.lease.disk.clone(), start..self.size);
        self.lease.files.push(Arc::downgrade(&stored));
        stored
    }

    pub(super) fn into_lease(self, allowance: Box<dyn Allowance>) -> Lease {
        *self.lease.disk.allowance() = Some(allowance);
        self.lease
    }
}

/// Keeps a call's temporary file. Drop it after the call's input and its answer. The files that
/// anything still holds then move into memory if that can be spared, and else keep the temporary
/// file and its allowance until they are dropped.
pub struct Lease {
    disk: Disk,
    files: Vec<Weak<Stored>>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        let kept = self.files.iter().filter_map(Weak::upgrade).filter(|file| !file.is_loaded());
        let kept: Vec<_> = kept.collect();
        let bytes = kept.iter().map(|file| file.size()).sum::<u64>().try_into();
        let mut allowance = self.disk.allowance();
        if !kept.is_empty() {
            let spare = allowance.as_ref().zip(bytes.ok()).and_then(|(it, bytes)| it.spare(bytes));
            let Some(memory) = spare.map(Arc::<dyn Send + Sync>::from) else { return };
            kept.iter().for_each(|file| drop(file.kept.set(Arc::clone(&memory))));
        }
        *allowance = None;
        drop(allowance);
        let (disk, kept) = (self.disk.clone(), Vec::from_iter(kept.iter().map(Arc::downgrade)));
        in_background(move || {
            if kept.iter().filter_map(Weak::upgrade).all(|file| file.load().is_ok()) {
                disk.close();
            }
        });
    }
}

impl fmt::Debug for Lease {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lease").finish_non_exhaustive()
    }
}

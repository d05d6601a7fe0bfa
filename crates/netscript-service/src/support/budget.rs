//! One bound on the memory that callers can make the service hold.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use tokio::time::Instant;

const DEFAULT_BYTES: usize = 512 << 20;

/// Up to this much is neither counted nor refused: a connection's own buffers are as large.
const FREE_BYTES: usize = 32 << 10;

/// More than these leave a sixteenth, and an eighth, of the budget to what is smaller.
const SMALL_BYTES: usize = 256 << 10;
const MODEST_BYTES: usize = 4 << 20;

/// How long after a refusal its caller may still come back for the room.
const DEMAND: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(crate) struct Budget {
    limit: usize,
    held: AtomicUsize,
    last_refusal: Mutex<Option<Instant>>,
}

/// A part of a [`Budget`], which is given back when this is dropped.
#[derive(Default)]
pub(crate) struct Share(Option<(Arc<Budget>, usize)>);

impl Budget {
    /// The least that is counted, for what is small but stays, and can be many.
    pub(crate) const LEAST_SHARE: usize = FREE_BYTES + 1;

    pub(crate) fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, held: AtomicUsize::new(0), last_refusal: Mutex::default() })
    }

    /// Room for a few of the largest bodies, and at most half of a container's memory.
    pub(crate) fn default_limit(largest_body: usize) -> usize {
        let wanted = DEFAULT_BYTES.max(largest_body.saturating_mul(4));
        container_limit(Path::new("/")).map_or(wanted, |limit| wanted.min(limit / 2))
    }

    /// Whether those who hold memory and make no progress should give way.
    pub(crate) fn is_tight(&self) -> bool {
        let held = self.held.load(Ordering::Relaxed);
        let last_refusal = || *self.last_refusal.lock().unwrap_or_else(PoisonError::into_inner);
        held > self.ceiling_for(usize::MAX)
            || (held > self.limit / 4 && last_refusal().is_some_and(|at| at.elapsed() < DEMAND))
    }

    #[cold]
    pub(crate) fn note_refusal(&self) {
        *self.last_refusal.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
    }

    /// Whether this much can be set aside on a guess, which may be many times too high.
    #[inline]
    pub(crate) fn can_spare(&self, bytes: usize) -> bool {
        bytes <= FREE_BYTES
            || self.held.load(Ordering::Relaxed).saturating_add(bytes) <= self.limit / 32
    }

    pub(crate) fn is_half_free(&self) -> bool {
        self.held.load(Ordering::Relaxed) <= self.limit / 2
    }

    /// Whether this much would fit if nothing else were held.
    pub(crate) const fn could_hold(&self, bytes: usize) -> bool {
        bytes <= self.ceiling_for(bytes)
    }

    pub(crate) fn has_room_for(&self, bytes: usize) -> bool {
        bytes <= FREE_BYTES || self.fits(self.held.load(Ordering::Relaxed), bytes)
    }

    /// Makes `share` as large as `bytes`, if there is room for a holder of that much.
    #[inline]
    pub(crate) fn grow(self: &Arc<Self>, share: &mut Share, bytes: usize) -> bool {
        if bytes <= FREE_BYTES.max(share.bytes()) {
            return true;
        }
        let own = share.bytes();
        let grown = |held: usize| self.fits(held - own, bytes).then(|| held - own + bytes);
        let has_grown = self.held.fetch_update(Ordering::Relaxed, Ordering::Relaxed, grown).is_ok();
        if has_grown {
            share.0.get_or_insert_with(|| (Arc::clone(self), 0)).1 = bytes;
        }
        has_grown
    }

    /// Counts what is held whether or not it fits.
    pub(crate) fn count(self: &Arc<Self>, bytes: usize) -> Share {
        self.held.fetch_add(bytes, Ordering::Relaxed);
        Share(Some((Arc::clone(self), bytes)))
    }

    /// A share that may be kept for good, and so must leave most of the budget to calls.
    pub(crate) fn lasting_share(self: &Arc<Self>, bytes: usize) -> Option<Share> {
        let grown = |held: usize| held.checked_add(bytes).filter(|sum| *sum <= self.limit / 4);
        self.held.fetch_update(Ordering::Relaxed, Ordering::Relaxed, grown).ok()?;
        Some(Share(Some((Arc::clone(self), bytes))))
    }

    /// Counts `content` until its last copy is dropped, if it is `part_of` something large.
    #[inline]
    pub(crate) fn hold(self: &Arc<Self>, content: Bytes, part_of: usize) -> Bytes {
        if part_of <= FREE_BYTES {
            return content;
        }
        let _share = self.count(content.len() + size_of::<Held>());
        Bytes::from_owner(Held { content, _share })
    }

    pub(crate) fn hold_whole(self: &Arc<Self>, content: Bytes) -> Bytes {
        let bytes = content.len();
        self.hold(content, bytes)
    }

    fn fits(&self, held_by_others: usize, bytes: usize) -> bool {
        // An answer or a raw body that is larger than the budget gets a turn nearly alone.
        held_by_others + bytes.min(self.limit - self.limit / 4) <= self.ceiling_for(bytes)
    }

    const fn ceiling_for(&self, bytes: usize) -> usize {
        match bytes {
            ..=SMALL_BYTES => self.limit,
            _ if bytes <= MODEST_BYTES => self.limit - self.limit / 16,
            _ => self.limit - self.limit / 8,
        }
    }
}

impl Share {
    pub(crate) fn bytes(&self) -> usize {
        self.0.as_ref().map_or(0, |(_, bytes)| *bytes)
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if let Some((budget, bytes)) = &self.0 {
            budget.held.fetch_sub(*bytes, Ordering::Relaxed);
        }
    }
}

struct Held {
    content: Bytes,
    _share: Share,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.content
    }
}

/// The lowest memory limit of this process's control group and of those above it, in either version.
fn container_limit(root: &Path) -> Option<usize> {
    let groups = std::fs::read_to_string(root.join("proc/self/cgroup")).ok()?;
    let files =
        groups.lines().filter_map(|line| match line.split_once(':')?.1.split_once(":/")? {
            ("", group) => Some(("sys/fs/cgroup", group, "memory.max")),
            ("memory", group) => Some(("sys/fs/cgroup/memory", group, "memory.limit_in_bytes")),
            _ => None,
        });
    let files = files.flat_map(|(mount, group, file)| {
        Path::new(group).ancestors().map(move |group| root.join(mount).join(group).join(file))
    });
    files.filter_map(|file| std::fs::read_to_string(file).ok()?.trim().parse().ok()).min()
}

#[cfg(test)]
mod tests {
    use super::container_limit;

    #[test]
    fn the_lowest_limit_above_the_process_counts() {
        let v2 =
            [("pod/app/memory.max", "max\n"), ("pod/memory.max", "700\n"), ("memory.max", "900\n")];
        // A container sees its own group as the root, whatever the host calls it.
        let v1 = [("memory/memory.limit_in_bytes", "300\n")];
        for (groups, files, limit) in [
            ("0::/pod/app\n", &v2[..], Some(700)),
            ("0::/\n", &v2, Some(900)),
            ("5:cpu:/docker/a\n4:memory:/docker/a\n", &v1, Some(300)),
            ("0::/pod/app\n", &v2[..1], None),
        ] {
            let root = tempfile::tempdir().unwrap();
            let files = files.iter().map(|(file, text)| (format!("sys/fs/cgroup/{file}"), *text));
            for (file, text) in files.chain([("proc/self/cgroup".into(), groups)]) {
                let file = root.path().join(file);
                std::fs::create_dir_all(file.parent().unwrap()).unwrap();
                std::fs::write(file, text).unwrap();
            }
            assert_eq!(container_limit(root.path()), limit, "{groups}");
        }
    }
}

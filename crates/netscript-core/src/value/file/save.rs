//! Writes a file beside its place and then moves it there, so that nobody reads half of one.

use std::path::{Path, PathBuf};
use std::{fs, io};

use futures_util::TryStreamExt;

use super::Chunks;
use super::disk::{Disk, blocking};

pub(super) async fn save(content: Chunks, path: PathBuf) -> io::Result<()> {
    let (file, draft) = blocking(move || begin(&path)).await?;
    let disk = Disk::new(file, None);
    content.try_for_each(|chunk| disk.append(chunk)).await?;
    blocking(move || {
        disk.close();
        draft.map_or(Ok(()), Draft::publish)
    })
    .await
}

fn begin(path: &Path) -> io::Result<(fs::File, Option<Draft>)> {
    let earlier = fs::metadata(path).ok();
    // A pipe or a device must stay what it is.
    if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
        return Ok((fs::File::create(path)?, None));
    }
    // So must a link.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let path = target.with_file_name(format!(".{}.part", uuid::Uuid::now_v7().simple()));
    let file = fs::File::create_new(&path)?;
    let draft = Draft { path: Some(path), target };
    earlier.map_or(Ok(()), |earlier| file.set_permissions(earlier.permissions()))?;
    Ok((file, Some(draft)))
}

/// Removed unless it is published.
struct Draft {
    path: Option<PathBuf>,
    target: PathBuf,
}

impl Draft {
    fn publish(mut self) -> io::Result<()> {
        self.path.iter().try_for_each(|path| fs::rename(path, &self.target))?;
        self.path = None;
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if let Some(path) = self.path.take() {
            let _ = fs::remove_file(path);
        }
    }
}

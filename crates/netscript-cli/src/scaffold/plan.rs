//! Changes to files, all checked before the first is made.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::text::{self, BYTE_ORDER_MARK, say};

/// Its paths are relative to its root.
pub(super) struct Plan {
    root: PathBuf,
    files: BTreeMap<PathBuf, File>,
}

#[derive(Clone, Default)]
struct File {
    /// Without a byte order mark, and with `\n` for `\r\n`. Both come back on saving.
    text: String,
    has_byte_order_mark: bool,
    has_crlf: bool,
    is_new: bool,
}

impl Plan {
    pub(super) fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), files: BTreeMap::new() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(super) fn create(&mut self, path: impl Into<PathBuf>, text: String) -> Result<()> {
        let path = path.into();
        let on_disk = self.root.join(&path);
        let is_a_file = |folder: &&Path| folder.exists() && !folder.is_dir();
        let obstacle = on_disk.symlink_metadata().ok().map(|_| on_disk.as_path());
        if let Some(obstacle) = obstacle.or_else(|| on_disk.ancestors().find(is_a_file)) {
            bail!(
                "{} is in the way, so nothing was written; move it, or choose another name",
                obstacle.display()
            );
        }
        self.files.insert(path, File { text, is_new: true, ..File::default() });
        Ok(())
    }

    pub(super) fn edit(
        &mut self,
        path: impl Into<PathBuf>,
        change: impl FnOnce(&str) -> Result<String>,
    ) -> Result<()> {
        let path = path.into();
        let file = match self.files.get(&path) {
            Some(file) => file.clone(),
            None => File::parse(&text::read(&self.root.join(&path))?),
        };
        let text = change(&file.text)?;
        if text != file.text {
            self.files.insert(path, File { text, ..file });
        }
        Ok(())
    }

    /// The Rust files under `dir`, be they on disk or planned.
    pub(super) fn rust_files(&self, dir: &Path) -> Result<BTreeSet<PathBuf>> {
        let mut paths: BTreeSet<_> =
            self.files.keys().filter(|path| path.starts_with(dir)).cloned().collect();
        if paths.is_empty() || self.root.join(dir).exists() {
            self.list(dir, &mut paths).with_context(|| format!("cannot list {}", dir.display()))?;
        }
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "rs"));
        Ok(paths)
    }

    fn list(&self, dir: &Path, paths: &mut BTreeSet<PathBuf>) -> io::Result<()> {
        for entry in fs::read_dir(self.root.join(dir))? {
            let entry = entry?;
            let path = dir.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                self.list(&path, paths)?;
            } else if entry.path().is_file() {
                paths.insert(path);
            }
        }
        Ok(())
    }

    pub(super) fn apply(self) -> Result<()> {
        // New files first, so that no edit refers to one that could not be made.
        let (new, edited): (Vec<_>, Vec<_>) = self.files.iter().partition(|(_, file)| file.is_new);
        for (path, file) in new.into_iter().chain(edited) {
            let on_disk = self.root.join(path);
            file.save(&on_disk).with_context(|| format!("cannot write {}", on_disk.display()))?;
            let verb = if file.is_new { "created" } else { "updated" };
            say(format_args!("{verb} {}", path.display()));
        }
        Ok(())
    }
}

impl File {
    fn parse(content: &str) -> Self {
        let text = content.trim_start_matches(BYTE_ORDER_MARK);
        let has_crlf =
            text.contains('\n') && text.matches("\r\n").count() == text.matches('\n').count();
        Self {
            text: if has_crlf { text.replace("\r\n", "\n") } else { text.to_owned() },
            has_byte_order_mark: text.len() < content.len(),
            has_crlf,
            is_new: false,
        }
    }

    fn save(&self, path: &Path) -> io::Result<()> {
        let mut content = self.text.replace('\n', if self.has_crlf { "\r\n" } else { "\n" });
        if self.has_byte_order_mark {
            content.insert(0, BYTE_ORDER_MARK);
        }
        if !self.is_new {
            return fs::write(path, content);
        }
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::File::create_new(path)?.write_all(content.as_bytes())
    }
}

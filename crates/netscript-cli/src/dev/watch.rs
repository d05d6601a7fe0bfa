//! Notices changes to what the services are built from.
//!
//! It polls, which works in containers and on network drives too.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use walkdir::{DirEntry, WalkDir};

use super::Service;

const SCAN_INTERVAL: Duration = Duration::from_millis(250);

/// When a file was written, and its size. `None` if it is missing.
pub(super) type Stamp = Option<(SystemTime, u64)>;

pub(super) fn stamp(path: &Path) -> Stamp {
    let about = fs::metadata(path).ok()?;
    Some((about.modified().ok()?, about.len()))
}

pub(super) struct Sources {
    root: PathBuf,
    /// What Cargo has read, such as included files and crates outside the workspace.
    inputs: BTreeSet<PathBuf>,
    stamps: BTreeMap<PathBuf, Stamp>,
    scanned: Instant,
    is_changing: bool,
}

impl Sources {
    pub(super) fn under(root: &Path) -> Self {
        let mut sources = Self {
            root: root.to_owned(),
            inputs: BTreeSet::new(),
            stamps: BTreeMap::new(),
            scanned: Instant::now(),
            is_changing: false,
        };
        sources.stamps = sources.scan();
        sources
    }

    /// Adds the files that Cargo lists beside each program.
    pub(super) fn follow(&mut self, services: &[Service]) {
        for Service { program, .. } in services {
            let rules = fs::read_to_string(program.with_extension("d")).unwrap_or_default();
            let inputs = rules.lines().filter_map(|rule| rule.split_once(": "));
            let inputs =
                inputs.flat_map(|(_, inputs)| paths_in(inputs)).map(|it| self.root.join(it));
            // What a build writes must not start the next.
            let is_built = |path: &PathBuf| program.parent().is_some_and(|it| path.starts_with(it));
            for input in inputs.filter(|input| !is_built(input)) {
                self.stamps.entry(input.clone()).or_insert_with(|| stamp(&input));
                self.inputs.insert(input);
            }
        }
    }

    /// True once for each change, when the files have come to rest.
    pub(super) fn have_changed(&mut self) -> bool {
        if self.scanned.elapsed() < SCAN_INTERVAL {
            return false;
        }
        let stamps = self.scan();
        let was_changing = std::mem::replace(&mut self.is_changing, stamps != self.stamps);
        (self.stamps, self.scanned) = (stamps, Instant::now());
        was_changing && !self.is_changing
    }

    fn scan(&self) -> BTreeMap<PathBuf, Stamp> {
        let entries =
            WalkDir::new(&self.root).min_depth(1).into_iter().filter_entry(is_written_by_hand);
        let is_source = |path: &PathBuf| {
            path.extension().is_some_and(|it| it == "rs" || it == "sql" || it == "toml")
        };
        let sources = entries.flatten().map(DirEntry::into_path).filter(is_source);
        sources
            .chain(self.inputs.iter().cloned())
            .map(|path| (path.clone(), stamp(&path)))
            .collect()
    }
}

fn is_written_by_hand(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_cache = || entry.file_type().is_dir() && entry.path().join("CACHEDIR.TAG").exists();
    !(name.starts_with('.')
        || name == "node_modules"
        || (entry.depth() == 1 && name == "target")
        || is_cache())
}

/// The paths in a Makefile's rule, where a space in one is escaped.
fn paths_in(list: &str) -> Vec<String> {
    list.replace("\\ ", "\0").split_whitespace().map(|path| path.replace('\0', " ")).collect()
}

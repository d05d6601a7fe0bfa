use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_netscript");
pub(crate) const REASON: &str = "Service authentication is not configured. Install or enable the auth plugin to protect this API.";

pub(crate) struct Folder(TempDir);

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Folder {
    pub(crate) fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A new workspace with the service `hello`.
    pub(crate) fn workspace() -> Self {
        let folder = Self::empty();
        folder.run("new . --git https://git.example/framework").succeeds();
        folder
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(relative)
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(PROGRAM);
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command.env_remove("NETSCRIPT_INSTALLATION_SECRET_FILE").env_remove("DATABASE_URL");
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs a command that has to fail with `message`, and to leave every file as it is.
    #[track_caller]
    pub(crate) fn refuses(&self, arguments: &str, message: &str) {
        let before = self.files();
        self.run(arguments).fails_with(message);
        assert_eq!(self.files(), before);
    }

    pub(crate) fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub(crate) fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub(crate) fn edit(&self, relative: &str, change: impl FnOnce(&str) -> String) {
        let before = self.read(relative);
        let after = change(&before);
        assert_ne!(before, after, "the edit of {relative} did not apply");
        self.write(relative, after);
    }

    pub(crate) fn files(&self) -> BTreeMap<PathBuf, String> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.path("")]);
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                if path.is_dir() {
                    folders.push(path);
                } else {
                    let text = fs::read_to_string(&path).unwrap();
                    files.insert(path.strip_prefix(self.path("")).unwrap().to_owned(), text);
                }
            }
        }
        files
    }
}

impl Run {
    pub(crate) fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Gives what it printed.
    #[track_caller]
    pub(crate) fn succeeds(self) -> String {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.stdout
    }

    #[track_caller]
    pub(crate) fn fails_with(&self, message: &str) {
        assert!(matches!(self.code, Some(1 | 2)) && self.stderr.contains(message), "{self:?}");
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[cfg(unix)]
pub(crate) fn mode(path: &Path) -> u32 {
    std::os::unix::fs::PermissionsExt::mode(&path.metadata().unwrap().permissions()) & 0o777
}

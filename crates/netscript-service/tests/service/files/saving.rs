use std::fs;
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::AsyncReadExt;

use super::*;

async fn until_files_are(expected: usize, folder: &TempDir) {
    let waiting = async {
        while fs::read_dir(folder).unwrap().count() != expected {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), waiting).await.unwrap();
}

#[tokio::test]
async fn a_download_goes_on_while_its_file_is_replaced_even_by_itself() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("a");
    fs::write(&path, content(MIB)).unwrap();
    let old = File::open(&path, BINARY).await.unwrap();
    old.save(&path).await.unwrap();
    assert!(fs::read(&path).unwrap() == content(MIB));
    File::new("a", BINARY, "new").save(&path).await.unwrap();
    assert!(old.read().await.unwrap() == content(MIB));
    assert_eq!(fs::read(&path).unwrap(), b"new");
}

#[tokio::test]
async fn a_save_that_is_cancelled_or_fails_leaves_only_the_old_file() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("a");
    fs::write(&path, "old").unwrap();
    let (silent, _writer) = tokio::io::duplex(1);
    let file = File::from_reader("a", BINARY, b"half".chain(silent));
    tokio::select! {
        saved = file.save(&path) => panic!("{saved:?}"),
        () = until_files_are(2, &folder) => {}
    }
    file.save(&path).await.unwrap_err();
    until_files_are(1, &folder).await;
    assert_eq!(fs::read(&path).unwrap(), b"old");
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_and_the_permissions_stay() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = TempDir::new().unwrap();
    let [path, link] = ["a", "link"].map(|name| folder.path().join(name));
    fs::write(&path, "old").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&path, &link).unwrap();
    File::new("a", BINARY, "new").save(&link).await.unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"new");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
}

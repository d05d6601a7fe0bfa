use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Folder, PROGRAM, Run, assert_has};

fn source(folder: &Folder, manifest: &str) -> Value {
    let manifest: Value = toml_edit::de::from_str(&folder.read(manifest)).unwrap();
    manifest["workspace"]["dependencies"]["netscript-service"].clone()
}

#[test]
fn makes_a_workspace_with_one_service() {
    let folder = Folder::empty();
    folder.run("new my/shop --service orders --git https://git.example/f --rev abc").succeeds();

    let expected = json!({ "git": "https://git.example/f", "rev": "abc" });
    assert_eq!(source(&folder, "my/shop/Cargo.toml"), expected);
    assert_has(&folder.read("my/shop/Cargo.toml"), "lto = \"fat\"\ncodegen-units = 1");
    assert_has(&folder.read("my/shop/Dockerfile"), "ARG SERVICE=orders");
    assert_has(&folder.read("my/shop/netscript.toml"), "[services.orders]\nport = 3000");
    assert_has(&folder.read("my/shop/services/orders/src/tests.rs"), "#[tokio::test]");
    for (path, text) in folder.files() {
        assert!(!text.contains("{{"), "{} has a placeholder", path.display());
    }
}

#[test]
fn a_path_stays_text_in_the_manifest() {
    let folder = Folder::empty();
    let checkout = "it's{{name}}#é";
    folder.write(&format!("{checkout}/crates/netscript-service/Cargo.toml"), "");
    folder.run(&format!("new shop --path {checkout}")).succeeds();
    let path = folder.path(checkout).join("crates/netscript-service");
    assert_eq!(source(&folder, "shop/Cargo.toml"), json!({ "path": path }));
}

#[test]
fn a_bad_source_is_refused() {
    let folder = Folder::empty();
    folder.refuses("new shop --path .", "has no crates/netscript-service");
    folder.refuses("new shop --git ../framework", "pass --path");
    folder.refuses("new shop --git https://git.example/f --path .", "cannot be used with");
}

#[test]
fn a_folder_may_hold_other_files_but_none_is_overwritten() {
    let folder = Folder::empty();
    let new = "new . --git https://git.example/f";
    folder.write("README.md", "Mine");
    folder.write("services", "Mine");
    folder.refuses(new, "README.md is in the way");
    fs::rename(folder.path("README.md"), folder.path("NOTES.md")).unwrap();
    folder.refuses(new, "services is in the way");
    fs::remove_file(folder.path("services")).unwrap();

    folder.run(new).succeeds();
    assert_eq!(folder.read("NOTES.md"), "Mine");
    folder.refuses(new, "netscript service add");
}

#[test]
fn the_default_source_is_what_cargo_installed_from() {
    let folder = Folder::empty();
    folder.write("a b/crates/netscript-service/Cargo.toml", "");
    fs::create_dir_all(folder.path("root/bin")).unwrap();
    let program = folder.path("root/bin/netscript");
    // Another process copies it: a file that this one has open for writing could not be run.
    Run::of(Command::new("cp").arg(PROGRAM).arg(&program)).succeeds();
    let new = |dir: &str, installed_from: &str| {
        let record =
            format!("[v1]\n\"netscript-cli 0.1.0 ({installed_from})\" = [\"netscript\"]\n");
        folder.write("root/.crates.toml", record);
        Run::of(Command::new(&program).arg("new").arg(folder.path(dir)))
    };

    new("git", "git+https://git.example/f?branch=next#0123abc").succeeds();
    let expected = json!({ "git": "https://git.example/f", "rev": "0123abc" });
    assert_eq!(source(&folder, "git/Cargo.toml"), expected);

    new("path", &format!("path+file://{}/crates/netscript-cli", folder.path("a%20b").display()))
        .succeeds();
    let expected = json!({ "path": folder.path("a b/crates/netscript-service") });
    assert_eq!(source(&folder, "path/Cargo.toml"), expected);

    for unusable in ["path+file:///gone", "git+https://me:token@git.example/f#0123abc"] {
        new("none", unusable).fails_with("pass --git URL or --path DIR");
    }
}

#[test]
fn cargo_runs_it_as_a_subcommand() {
    let folder = Folder::empty();
    let programs = std::path::Path::new(env!("CARGO_BIN_EXE_cargo-netscript")).parent().unwrap();
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args(["netscript", "new", ".", "--git", "https://git.example/framework"]);
    crate::support::Run::of(cargo.env("PATH", programs).current_dir(folder.path(""))).succeeds();
    assert_eq!(folder.files(), Folder::workspace().files());
}

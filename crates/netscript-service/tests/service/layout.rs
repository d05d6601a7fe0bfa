//! Imports between the folders of a crate point one way.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

/// Each of `folders` may use only those before it, directly or through the crate's root.
fn assert_layered(source: &Path, folders: &str) {
    let folders: Vec<_> = folders.split(' ').collect();
    let root = code(&source.join("lib.rs"));
    let mut homes: HashMap<_, _> = folders.iter().map(|folder| (*folder, *folder)).collect();
    for export in root.split("pub use ").skip(1).filter_map(|rest| rest.split(';').next()) {
        let mut names = words(export);
        if let Some(folder) = names.next().filter(|first| folders.contains(first)) {
            homes.extend(names.map(|name| (name, folder)));
        }
    }
    let rank = |folder: &str| folders.iter().position(|known| *known == folder);
    let mut queue: Vec<_> = fs::read_dir(source).unwrap().map(|it| it.unwrap().path()).collect();
    while let Some(path) = queue.pop() {
        if path.is_dir() {
            queue.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let file = path.strip_prefix(source).unwrap().to_str().unwrap();
        if file == "lib.rs" || file.ends_with("tests.rs") || !file.ends_with(".rs") {
            continue;
        }
        let own =
            rank(words(file).next().unwrap()).unwrap_or_else(|| panic!("{file} has no place"));
        for rest in code(&path).split("crate::").skip(1) {
            let list = rest.strip_prefix('{').and_then(|list| list.split('}').next());
            let paths = list.map_or(vec![rest], |list| list.split(',').collect());
            for home in paths.into_iter().filter_map(|path| homes.get(words(path).next()?)) {
                assert!(rank(home) <= Some(own), "{file} uses {home}");
            }
        }
    }
}

/// A file without its comments.
fn code(path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

#[test]
fn folders_use_only_those_below_them() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    assert_layered(
        &here.join("../netscript-core/src"),
        "value json contract schema wire router codegen client",
    );
    assert_layered(
        &here.join("src"),
        "support routing observe kv operations auth rate_limit invoke transport listener client commands builder",
    );
}

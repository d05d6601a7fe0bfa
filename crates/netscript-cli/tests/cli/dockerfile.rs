//! The generated Dockerfile's commands, run without Docker.

use std::fs;
use std::process::Command;
use std::time::SystemTime;

use crate::support::{Folder, Run};

#[test]
fn two_checkouts_that_share_the_cache_each_ship_their_own_binary() {
    let dockerfile = Folder::workspace().read("Dockerfile").replace("\\\n", "");
    let build = dockerfile.lines().find(|line| line.contains("cargo build")).unwrap();
    let words = build.split_whitespace().skip(1).filter(|word| !word.starts_with("--mount="));
    let script = words.collect::<Vec<_>>().join(" ").replace(" /service", " ../service");

    let machine = Folder::empty();
    for checkout in ["first", "second"] {
        let main = format!("fn main() {{ print!({checkout:?}) }}");
        let manifest = "[workspace]\n[package]\nname = 'hello'\nedition = '2024'";
        for (file, text) in [("workspace/src/main.rs", &*main), ("workspace/Cargo.toml", manifest)]
        {
            machine.write(file, text);
            // `COPY` keeps the times of a checkout, which is older than the other's build.
            fs::File::open(machine.path(file))
                .unwrap()
                .set_modified(SystemTime::UNIX_EPOCH)
                .unwrap();
        }
        let mut shell = Command::new("sh");
        shell.args(["-c", &script]).current_dir(machine.path("workspace"));
        Run::of(shell.env("SERVICE", "hello").env("CARGO_TARGET_DIR", "target")).succeeds();
        assert_eq!(Run::of(&mut Command::new(machine.path("service"))).succeeds(), checkout);
    }
}

#[test]
fn the_user_owns_the_working_folder() {
    let dockerfile = Folder::workspace().read("Dockerfile");
    let (_, image) = dockerfile.rsplit_once("FROM ").unwrap();
    let value = |name| image.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let (user, group) = value("USER ").split_once(':').unwrap();
    assert_eq!(value("RUN "), format!("install -d -o {user} -g {group} {}", value("WORKDIR ")));
}

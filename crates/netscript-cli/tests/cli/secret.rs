use crate::support::{Folder, Run};

const SECRET: &str = "\u{feff}acceptance-secret-0123456789abcdef\r\n";
const CREDENTIAL: &str = "nsi1_ToK8bmIpy5M1grMWSJ2o2jqH6HVwWGIr25e7Bteq13c\n";

#[test]
fn a_new_secret_is_random_and_long_enough() {
    let folder = Folder::empty();
    let [first, second] = [(); 2].map(|()| folder.run("secret new").succeeds());
    assert_ne!(first, second);
    folder.write("secret", first);
    assert!(folder.run("secret derive orders --file secret").succeeds().starts_with("nsi1_"));
}

#[test]
fn a_secret_file_is_private_and_never_replaced() {
    let folder = Folder::empty();
    let printed = folder.run("secret new key").succeeds();
    assert!(!printed.contains(folder.read("key").trim()));
    #[cfg(unix)]
    assert_eq!(crate::support::mode(&folder.path("key")), 0o600);
    folder.refuses("secret new key", "already exists");
}

#[test]
fn derives_from_the_option_then_the_variable_then_the_workspace() {
    let folder = Folder::workspace();
    folder.refuses("secret derive orders", "pass --file");
    folder.write(".netscript/installation-secret", SECRET);
    assert_eq!(folder.run("secret derive orders").succeeds(), CREDENTIAL);

    folder.write("short", "short");
    let with_variable = |arguments| {
        Run::of(folder.command(arguments).env("NETSCRIPT_INSTALLATION_SECRET_FILE", "short"))
    };
    with_variable("secret derive orders").fails_with("at least 32 bytes");
    let derived = with_variable("secret derive orders --file .netscript/installation-secret");
    assert_eq!(derived.succeeds(), CREDENTIAL);
}

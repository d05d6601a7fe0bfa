use crate::support::{Folder, REASON, assert_has};

const MAIN: &str = "services/hello/src/main.rs";
const MANIFEST: &str = "services/hello/Cargo.toml";

fn opt_out() -> String {
    format!("AuthPolicy::public(\n        \"{REASON}\",\n    )")
}

#[test]
fn replaces_the_opt_out_and_nothing_else() {
    let folder = Folder::workspace();
    folder.edit(MAIN, |text| format!("// Café ☕\n{text}\nfn mine() {{}}\n"));
    folder.edit(MANIFEST, |text| text.replace("\"otel\", \"sqlite\"] }", "\"jwt\"] } # Mine"));
    let original = folder.read(MAIN);
    folder.run("auth install").succeeds();

    let (before, after) = original.split_once(&opt_out()).unwrap();
    let main = folder.read(MAIN);
    let guards = main.strip_prefix(before).unwrap().strip_suffix(after).unwrap();
    assert_has(guards, "InternalCredential::new(&secret, \"hello\")");
    assert_has(guards, "JwtAuthenticator::from_env()");
    assert_has(guards, ".public_docs()");
    assert_has(&folder.read(MANIFEST), "true, features = [\"jwt\", \"client\"] } # Mine");
}

#[test]
fn a_manifest_without_features_gains_them() {
    let folder = Folder::workspace();
    folder.edit(MANIFEST, |text| text.replace(", features = [\"otel\", \"sqlite\"]", ""));
    folder.run("auth install").succeeds();
    assert_has(&folder.read(MANIFEST), "{ workspace = true, features = [\"client\", \"jwt\"] }");
}

#[test]
fn the_second_time_does_nothing() {
    for first in ["auth install", "auth install --remote auth"] {
        let folder = Folder::workspace();
        folder.run(first).succeeds();
        let files = folder.files();
        for again in [first, "auth install"] {
            assert_has(&folder.run(again).succeeds(), "no opt-out to replace");
            assert_eq!(folder.files(), files);
        }
        folder.refuses("auth install --remote other", "already installed another way");
    }
}

#[test]
fn the_order_of_installing_and_adding_makes_no_difference() {
    let [first, second] = [Folder::workspace(), Folder::workspace()];
    for (one, other) in [("auth install", "service add cart"), ("service add cart", "auth install")]
    {
        first.run(one).succeeds();
        second.run(other).succeeds();
    }
    for file in ["services/cart/src/main.rs", "services/cart/Cargo.toml"] {
        assert_eq!(first.read(file), second.read(file));
    }
    assert!(first.files().values().all(|text| !text.contains(REASON)));
}

#[test]
fn adding_a_service_reconciles_the_others() {
    let folder = Folder::workspace();
    folder.edit("netscript.toml", |text| format!("{text}[auth]\n"));
    folder.run("service add cart").succeeds();
    assert_has(&folder.read(MAIN), "JwtAuthenticator");
}

#[test]
fn remote_selects_the_browser_authenticator_for_all_but_the_remote_itself() {
    let folder = Folder::workspace();
    folder.run("auth install --remote login").succeeds();
    folder.run("service add login").succeeds();

    let main = folder.read(MAIN);
    assert_has(&main, "BrowserAuthenticator::new(\"login\")");
    assert!(!main.contains("Jwt"));
    assert_has(
        &folder.read(MANIFEST),
        "{ workspace = true, features = [\"otel\", \"sqlite\", \"client\"] }",
    );
    assert_has(&folder.read("services/login/src/main.rs"), REASON);
}

#[test]
fn a_reformatted_opt_out_is_still_recognised() {
    let folder = Folder::workspace();
    folder.edit(MAIN, |text| {
        let text = text.replace(&opt_out(), &format!("AuthPolicy :: public(\"{REASON}\")"));
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
    });
    folder.run("auth install").succeeds();

    let main = folder.read(MAIN);
    assert!(main.starts_with('\u{feff}') && !main.contains(REASON));
    assert_eq!(main.matches('\n').count(), main.matches("\r\n").count());
}

#[test]
fn an_authors_posture_stays() {
    let folder = Folder::workspace();
    folder.edit(MAIN, |text| {
        let text = text.replace(REASON, "It shows only public data");
        format!("{text}/* let auth = {}; */\n/// {REASON}\nfn mine() {{}}\n", opt_out())
    });
    let files = [MAIN, MANIFEST].map(|file| folder.read(file));
    folder.run("auth install").succeeds();
    assert_eq!([MAIN, MANIFEST].map(|file| folder.read(file)), files);
}

#[test]
fn the_reason_in_another_form_fails_and_names_the_service() {
    let continued = REASON.replacen(' ', " \\\n    ", 1);
    for (from, to) in [
        (opt_out(), format!("{{ const WHY: &str = \"{REASON}\"; AuthPolicy::public(WHY) }}")),
        (opt_out(), format!("if cfg!(test) {{ {} }} else {{ mine() }}", opt_out())),
        (opt_out(), format!("{}.clone()", opt_out())),
        (REASON.into(), format!("{REASON} For now.")),
        (REASON.into(), continued),
    ] {
        let folder = Folder::workspace();
        folder.run("service add cart").succeeds();
        folder.edit(MAIN, |text| text.replace(&from, &to));
        folder.refuses("auth install", "cannot protect the service `hello`");
    }
}

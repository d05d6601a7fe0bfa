//! What `dev` does when files change.

use super::*;

const UP: &str = "| 03:04:05.678Z INFO  up";

/// Has Cargo run `step` before each build, and then changes a source.
fn change(folder: &Folder, step: &str) {
    if !folder.path("real-cargo").exists() {
        std::fs::rename(folder.path("cargo"), folder.path("real-cargo")).unwrap();
    }
    script(folder, "cargo", &format!("{step}\nexec ./real-cargo"));
    folder.write("services/a/src/main.rs", step);
}

fn until(holds: impl Fn() -> bool) {
    let waited = (0..PATIENCE.as_millis() / 20).find(|_| {
        thread::sleep(Duration::from_millis(20));
        holds()
    });
    waited.expect("it never happened");
}

#[test]
fn a_change_restarts_what_was_rebuilt_on_the_same_port_and_an_error_nothing() {
    let counted = format!("echo $$ >> $0.starts\n{SERVE}");
    let folder = workspace(ANY_PORT, [&counted, &counted]);
    let dev = Dev::start(&mut command(&folder, "dev"));
    let port = environment(&folder, "a")["PORT"].clone();

    change(&folder, "touch failed; exit 101");
    until(|| folder.path("failed").exists());
    program(&folder, "a", &format!("echo second version\n{counted}"));
    change(&folder, "");
    dev.wait_for("a   | second version");
    dev.wait_for(UP);

    let run = dev.stop(Signal::INT);
    assert_has(&run.stderr, "The services go on as they were");
    run.succeeds();
    let starts = ["a", "b-c"].map(|name| folder.read(&format!("{name}.starts")).lines().count());
    assert_eq!((starts, &environment(&folder, "a")["PORT"]), ([2, 1], &port));
}

#[test]
fn a_first_build_that_fails_waits_for_a_change_or_a_signal() {
    let folder = workspace(ANY_PORT, [SERVE, SERVE]);
    change(&folder, "echo >> failures; exit 101");
    Run::of(&mut command(&folder, "dev --no-watch")).fails_with("the services do not build");
    let fail = |times| {
        let dev = Dev::spawn(&mut command(&folder, "dev"));
        until(|| folder.read("failures").lines().count() == times);
        dev
    };
    fail(2).stop(Signal::INT).succeeds();
    assert!(!folder.path("a.env").exists());

    let dev = fail(3);
    change(&folder, "");
    dev.wait_for(UP);
    dev.wait_for(UP);
    let run = dev.stop(Signal::INT);
    assert_has(&run.stderr, "The services start after the next change");
    run.succeeds();
}

#[test]
fn a_service_that_fails_after_a_change_comes_back_with_the_next() {
    let folder = workspace(ANY_PORT, [SERVE, SERVE]);
    let dev = Dev::start(&mut command(&folder, "dev"));
    program(&folder, "a", "echo bad migration; exit 1");
    folder.write("services/a/migrations/0002_bad.sql", "");
    dev.wait_for("a   | bad migration");
    program(&folder, "a", SERVE);
    std::fs::remove_file(folder.path("services/a/migrations/0002_bad.sql")).unwrap();
    dev.wait_for(&format!("a   {UP}"));
    let run = dev.stop(Signal::INT);
    assert_has(&run.stderr, "`a` stopped by itself (exit status: 1)");
    assert_has(&run.succeeds(), "b-c | drained");
}

#[test]
fn each_service_gets_its_own_variables_and_a_change_to_them() {
    let folder = workspace(&format!("{ANY_PORT}\nenv.DATABASE_URL = 'first'"), [SERVE, SERVE]);
    let dev = Dev::start(command(&folder, "dev").env("DATABASE_URL", "inherited"));
    let urls = || ["a", "b-c"].map(|name| environment(&folder, name)["DATABASE_URL"].clone());
    assert_eq!(urls(), ["first", "inherited"]);
    folder.edit("netscript.toml", |text| text.replace("first", "second"));
    dev.wait_for(&format!("a   {UP}"));
    assert_eq!(urls(), ["second", "inherited"]);
    dev.stop(Signal::INT).succeeds();
}

#[test]
fn a_file_that_cargo_has_read_is_watched_wherever_it_is() {
    let (folder, outside) = (workspace(ANY_PORT, [SERVE, SERVE]), Folder::empty());
    outside.write("my page.html", "");
    let input = outside.path("my page.html").display().to_string().replace(' ', "\\ ");
    folder.write("a.d", format!("a: /missing.rs {input}\n"));
    let dev = Dev::start(&mut command(&folder, "dev"));
    outside.write("my page.html", "changed");
    dev.wait_for("Rebuilding");
    dev.stop(Signal::INT).succeeds();
}

#[test]
fn an_apps_contract_follows_its_service_and_replaces_no_file_of_the_users() {
    let app = |name| {
        format!("[apps.{name}]\norigin = 'http://{name}'\ncontracts.a = '{name}/src/contract.ts'\n")
    };
    let folder = workspace(&format!("{}{}{ANY_PORT}", app("web"), app("mine")), [SERVE, SERVE]);
    let module = VaultContract::contract().typescript().unwrap();
    folder.write("printed.ts", &module);
    folder.write("mine/src/contract.ts", "Mine");
    let dev = Dev::start(&mut command(&folder, "dev"));
    assert_eq!(folder.read("web/src/contract.ts"), module);

    folder.write("printed.ts", format!("{module}// More\n"));
    change(&folder, "");
    dev.wait_for("wrote web/src/contract.ts");
    assert_has(&folder.read("web/src/contract.ts"), "// More");
    assert_has(
        &dev.stop(Signal::INT).stderr,
        "cannot write mine/src/contract.ts: it is a file of yours",
    );
    assert_eq!(folder.read("mine/src/contract.ts"), "Mine");
}

#[test]
fn a_signal_ends_a_build_and_drains_the_services() {
    let folder = workspace(ANY_PORT, [SERVE, SERVE]);
    let dev = Dev::start(&mut command(&folder, "dev"));
    change(&folder, "touch building; exec sleep 600");
    until(|| folder.path("building").exists());
    assert_has(&dev.stop(Signal::TERM).succeeds(), "a   | drained");
}

#[test]
fn without_watching_a_change_builds_nothing() {
    let lasting =
        format!("(until [[ -e services ]]; do sleep 0.1; done; sleep 2; kill $$) &\n{SERVE}");
    let folder = workspace(ANY_PORT, [&lasting, SERVE]);
    let mut dev = Dev::start(&mut command(&folder, "dev --no-watch"));
    change(&folder, "touch rebuilt");
    assert_eq!(dev.child.wait().unwrap().code(), Some(1));
    assert!(!folder.path("rebuilt").exists());
}

#[test]
fn a_service_takes_over_the_port_that_another_gives_up() {
    let folder = workspace(ANY_PORT, [SERVE, SERVE]);
    let dev = Dev::start(&mut command(&folder, "dev"));
    let port = environment(&folder, "b-c")["PORT"].clone();
    // The script does not listen, so this stands in for it.
    let _listening = TcpListener::bind(format!("127.0.0.1:{port}"));
    folder.write("netscript.toml", format!("[services.a]\nport = {port}\n"));
    dev.wait_for(&format!("a {UP}"));
    assert_eq!(environment(&folder, "a")["PORT"], port);
    dev.stop(Signal::INT).succeeds();
}

#[test]
fn a_broken_configuration_stops_nothing_and_an_editor_may_save_by_renaming() {
    let folder = workspace(ANY_PORT, [SERVE, SERVE]);
    let dev = Dev::start(&mut command(&folder, "dev"));
    let config = folder.read("netscript.toml");
    folder.write("netscript.toml", "[services.a");
    dev.wait_for("Rebuilding");
    folder.write("netscript.toml~", format!("{config}env.MENDED = 'yes'\n"));
    std::fs::rename(folder.path("netscript.toml~"), folder.path("netscript.toml")).unwrap();
    dev.wait_for(&format!("b-c {UP}"));
    assert_eq!(environment(&folder, "b-c")["MENDED"], "yes");
    assert_has(&dev.stop(Signal::INT).succeeds(), "a   | drained");
}

#[test]
fn a_change_during_a_build_starts_another() {
    let folder = workspace(ANY_PORT, [SERVE, SERVE]);
    let dev = Dev::start(&mut command(&folder, "dev"));
    change(&folder, "[[ -e late.rs ]] && touch again || touch late.rs");
    until(|| folder.path("again").exists());
    dev.stop(Signal::INT).succeeds();
}

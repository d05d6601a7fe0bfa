//! `dev`, with shell scripts standing in for Cargo and the services.

mod reload;
mod token;

use std::collections::HashMap;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{io, io::BufRead, thread};

use netscript_service::prelude::*;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Folder, Run, assert_has, mode};

const PATIENCE: Duration = Duration::from_secs(120);

/// Serves until SIGTERM, or for as long as a test can take.
const SERVE: &str = r#"
trap 'sleep 0.2; echo drained; exit 0' TERM
echo '{"time":"2026-01-02T03:04:05.678Z","level":"INFO","message":"up\n","port":1}'
for _ in $(seq 1200); do sleep 0.1; done"#;

#[contract]
trait Vault {
    #[procedure(get = "/open", scopes = ["vault:open"], roles = ["keeper"])]
    async fn open(&self, cx: Context) -> Result<String, Error>;
}

struct Open;
impl Vault for Open {
    async fn open(&self, cx: Context) -> Result<String, Error> {
        Ok(cx.principal()?.subject().into())
    }
}

fn script(folder: &Folder, path: &str, text: &str) {
    // Another process copies it: a file that this one has open for writing could not be run.
    folder.write("draft", format!("#!/usr/bin/env bash\n{text}\n"));
    Run::of(Command::new("install").args(["draft", path]).current_dir(folder.path(""))).succeeds();
}

fn program(folder: &Folder, name: &str, text: &str) {
    let start = "[[ $1 == --openapi ]] && exec cat openapi.json\n\
        [[ $1 == --typescript ]] && exec cat printed.ts";
    script(folder, name, &format!("{start}\nenv > {name}.env\n{text}"));
}

/// A workspace whose services `a` and `b-c` run these scripts.
fn workspace(config: &str, scripts: [&str; 2]) -> Folder {
    let folder = Folder::empty();
    folder.write("netscript.toml", format!("{config}\n[services.b-c]\nport = 0\n"));
    let document = VaultContract::contract().openapi(&OpenApiOptions::new()).unwrap();
    folder.write("openapi.json", document.to_string());
    let mut cargo = String::from("echo '{\"reason\":\"build-finished\"}'");
    for (name, text) in ["a", "b-c"].into_iter().zip(scripts) {
        program(&folder, name, text);
        cargo += &format!(
            "\necho '{}'",
            json!({ "target": { "name": name }, "executable": folder.path(name) })
        );
    }
    script(&folder, "cargo", &cargo);
    folder
}

const ANY_PORT: &str = "[services.a]\nport = 0";

fn command(folder: &Folder, arguments: &str) -> Command {
    let mut command = folder.command(arguments);
    command.env("CARGO", folder.path("cargo"));
    command
}

struct Dev {
    child: Child,
    lines: Receiver<String>,
}

impl Dev {
    fn spawn(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, (sender, lines)) = (child.stdout.take().unwrap(), mpsc::channel());
        thread::spawn(move || {
            io::BufReader::new(stdout).lines().try_for_each(|line| sender.send(line.unwrap()))
        });
        Self { child, lines }
    }

    /// Waits until both services run.
    fn start(command: &mut Command) -> Self {
        let dev = Self::spawn(command);
        for _ in 0..2 {
            dev.wait_for("| 03:04:05.678Z INFO  up\\n port=1");
        }
        dev
    }

    fn wait_for(&self, part: &str) {
        while !self.lines.recv_timeout(PATIENCE).unwrap().contains(part) {}
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    fn stop(self, signal: Signal) -> Run {
        self.signal(signal);
        let output = self.child.wait_with_output().unwrap();
        let stdout = self.lines.iter().map(|line| line + "\n").collect();
        Run {
            code: output.status.code(),
            stdout,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

fn environment(folder: &Folder, service: &str) -> HashMap<String, String> {
    let text = folder.read(&format!("{service}.env"));
    let pairs = text.lines().filter_map(|line| line.split_once('='));
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

#[test]
fn a_signal_drains_all_and_the_secret_is_made_once() {
    let folder = workspace(ANY_PORT, [SERVE, SERVE]);
    let secrets = [Signal::INT, Signal::TERM, Signal::HUP].map(|signal| {
        let log = Dev::start(&mut command(&folder, "dev")).stop(signal).succeeds();
        assert_has(&log, "a   | drained");
        assert_has(&log, "b-c | drained");
        folder.read(".netscript/installation-secret")
    });
    assert!(secrets.iter().all(|secret| *secret == secrets[0]));
    for file in ["installation-secret", "jwt-secret", "token"] {
        assert_eq!(mode(&folder.path(".netscript").join(file)), 0o600);
    }
    assert_eq!(environment(&folder, "a")["NETSCRIPT_CORS_ORIGINS"], "");
}

#[test]
fn services_get_ports_addresses_and_origins() {
    let occupant = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = occupant.local_addr().unwrap().port();
    let apps = "[apps]\nadmin = { origin = ' http://localhost:5174/' }\n\
        old = { origin = 'http://localhost:1', enabled = false }\nweb.origin = 'https://shop.example'";
    let folder = workspace(&format!("{apps}\n[services.a]\nport = {taken}"), [SERVE, SERVE]);
    let mut command = command(&folder, "dev");
    command
        .env("NETSCRIPT_CORS_ORIGINS", "https://other.example")
        .env("NETSCRIPT_TLS_KEY_FILE", "k");
    assert_has(&Dev::start(&mut command).stop(Signal::INT).stderr, "`a` gets another port");

    let [a, b] = ["a", "b-c"].map(|service| environment(&folder, service));
    assert!(a["PORT"] != b["PORT"] && a["PORT"] != taken.to_string());
    assert_eq!(b["services__a__http__0"], format!("http://127.0.0.1:{}", a["PORT"]));
    assert_eq!(a["services__b-c__http__0"], format!("http://127.0.0.1:{}", b["PORT"]));
    assert_eq!(a["NETSCRIPT_CORS_ORIGINS"], "http://localhost:5174,https://shop.example");
    let secret = folder.path(".netscript/installation-secret");
    assert_eq!(a["NETSCRIPT_INSTALLATION_SECRET_FILE"], secret.to_str().unwrap());
    assert!(!a.contains_key("NETSCRIPT_TLS_KEY_FILE"));
}

#[test]
fn when_one_service_stops_the_others_drain() {
    let ready = SERVE.replace("\nfor", "\ntouch ready\nfor");
    let failing = "until [[ -e ready ]]; do sleep 0.1; done; echo 'no database' >&2; exit 3";
    let folder = workspace(ANY_PORT, [&ready, failing]);
    let run = Run::of(&mut command(&folder, "dev"));
    run.fails_with("`b-c` stopped by itself (exit status: 3)");
    assert_has(&run.stdout, "b-c | no database");
    assert_has(&run.stdout, "a   | drained");
}

#[test]
fn a_second_signal_kills_what_does_not_drain() {
    let stubborn = SERVE.replace("sleep 0.2; echo drained; exit 0", "");
    let folder = workspace(ANY_PORT, [&stubborn, SERVE]);
    let dev = Dev::start(&mut command(&folder, "dev"));
    dev.signal(Signal::INT);
    dev.wait_for("b-c | drained");
    dev.stop(Signal::INT).fails_with("`a` did not stop cleanly");
}

#[test]
fn a_mistake_stops_it_before_any_service_starts() {
    let fails = |config: &str, prepare: &dyn Fn(&Folder), message| {
        let folder = workspace(&format!("{ANY_PORT}\n{config}"), ["", ""]);
        prepare(&folder);
        Run::of(&mut command(&folder, "dev")).fails_with(message);
        assert!(!folder.path("a.env").exists());
    };
    for origin in ["*", "localhost:5173", "http://localhost/app", "http://a,http://b"] {
        fails(&format!("[apps.web]\norigin = '{origin}'"), &|_| {}, "the app \"web\"");
    }
    fails("env.PORT = '1'", &|_| {}, "set `port` under [services.a]");
    fails("env.'A=B' = ''", &|_| {}, "\"A=B\", which no variable");
    let app = "[apps.web]\norigin = 'http://localhost'\ncontracts";
    fails(&format!("{app}.d = 'd.ts'"), &|_| {}, "lists no such service");
    fails(&format!("{app} = {{ a = 'x.ts', b-c = 'x.ts' }}"), &|_| {}, "two contracts in x.ts");
    fails("[services.d]\nport = 0", &|_| {}, "Cargo built no program `d`");
    fails("", &|folder| folder.write(".netscript/installation-secret", "short"), "remove it");
}

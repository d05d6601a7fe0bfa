//! Tests that need a broker of their own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use netscript_commands::relay::NatsSink;
use tempfile::TempDir;

use super::nats::create_stream;
use super::relay_kit::relay_on;
use super::sink_outages::assert_recovers;
use crate::support::{is_rerun_with, tls_file};

type Db = super::Db<sqlx::Sqlite>;

struct Broker {
    process: Child,
    port: String,
}

impl Broker {
    /// The port `-1` is any free one.
    fn start(folder: &TempDir, port: &str, options: &[&str]) -> Self {
        let mut process = Command::new("nats-server")
            .args(["--addr", "127.0.0.1", "--port", port, "--jetstream", "--store_dir"])
            .arg(folder.path())
            .args(options)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let listening = log.find(|line| line.contains("Listening for client connections"));
        std::thread::spawn(|| log.count());
        Self { process, port: listening.unwrap().rsplit(':').next().unwrap().to_owned() }
    }

    fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.kill();
    }
}

#[tokio::test]
#[ignore = "needs NATS: use scripts/with-servers"]
async fn a_stream_gets_every_message_after_a_restart() {
    let folder = TempDir::new().unwrap();
    let mut broker = Broker::start(&folder, "-1", &[]);
    let url = format!("nats://127.0.0.1:{}", broker.port);
    create_stream(&url, "orders").await;
    let sink = NatsSink::connect(&url, "orders").await.unwrap();
    let restart = async {
        broker.kill();
        super::pause(6_000).await;
        broker = Broker::start(&folder, &broker.port, &[]);
    };
    assert_recovers("NATS, Restart", sink, restart).await;
}

#[tokio::test]
#[ignore = "needs NATS: use scripts/with-servers"]
async fn tls_reaches_a_broker_whose_certificate_is_trusted_for_its_name() {
    if !is_rerun_with(&[("SSL_CERT_FILE", &tls_file("ca.pem"))]) {
        return;
    }
    let folder = TempDir::new().unwrap();
    let tls = ["--tls", "--tlscert", &tls_file("server.pem"), "--tlskey", &tls_file("server.key")];
    let broker = Broker::start(&folder, "-1", &tls);
    let url = format!("tls://localhost:{}", broker.port);
    // The sink goes first: among two crypto providers, it must be the one that chooses.
    NatsSink::connect(&url, "orders").await.unwrap();
    create_stream(&url, "orders").await;
    for (server, published) in
        [("tls://localhost", 1), ("nats://localhost", 1), ("tls://127.0.0.1", 0)]
    {
        let db = Db::new().await;
        db.enqueue(1).await;
        let sink = NatsSink::connect(&format!("{server}:{}", broker.port), "orders").await;
        let relay = relay_on(&db.store, sink.unwrap()).build().unwrap();
        assert_eq!(relay.drain_once().await.unwrap(), published, "{server}");
    }
}

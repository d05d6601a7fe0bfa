//! Against a real oRPC server.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use netscript_service::auth::BrowserAuthenticator;
use netscript_service::client::{Client, HttpTransport, TransportErrorKind};
use netscript_service::prelude::*;

use super::browser::verdict;
use super::{failure, wire};
use crate::support::run_again;

struct Peer {
    node: Child,
    origin: String,
}

impl Peer {
    fn start(tls_files: &[&Path]) -> Self {
        let script =
            concat!(env!("CARGO_MANIFEST_DIR"), "/../../conformance/interop/peer/main.mjs");
        let mut node = Command::new("node");
        let mut node = node
            .arg(script)
            .args(tls_files)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let origin = BufReader::new(node.stdout.take().unwrap()).lines().next();
        Self { node, origin: origin.expect("run `npm ci` in conformance/interop").unwrap() }
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        // Waiting closes its stdin, which stops it.
        self.node.wait().unwrap();
    }
}

#[tokio::test]
#[ignore = "needs Node, and `npm ci` in conformance/interop"]
async fn every_call_works_against_orpc() {
    let peer = Peer::start(&[]);
    wire::check(HttpTransport::new(&peer.origin).unwrap()).await;
}

#[tokio::test]
#[ignore = "needs Node, and `npm ci` in conformance/interop"]
async fn javascript_values_are_read_or_refused() {
    #[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
    struct Values {
        set: Vec<Date>,
        map: BTreeMap<u8, i64>,
        url: String,
        holes: Vec<Option<u8>>,
    }
    let peer = Peer::start(&[]);
    let client = Client::new(HttpTransport::new(&peer.origin).unwrap());
    let expected = Values {
        set: vec!["2030-01-01T00:00:00Z".parse().unwrap()],
        map: [(7, 5)].into(),
        url: "https://a.example/b".into(),
        holes: vec![None, Some(1)],
    };
    assert_eq!(
        client.call(Procedure::<(), Values>::new("javascript"), ()).await.unwrap(),
        expected
    );

    let not_a_number = Procedure::<(), BTreeMap<String, Vec<Option<f64>>>>::new("notANumber");
    let (kind, text) = failure(client.call(not_a_number, ()).await);
    assert_eq!(kind, TransportErrorKind::Malformed);
    assert!(text.ends_with("$.ratios[1]: must not be NaN"), "{text}");
}

#[tokio::test]
#[ignore = "needs Node, and `npm ci` in conformance/interop"]
async fn an_orpc_auth_service_vouches_for_sessions() {
    let peer = Peer::start(&[]);
    let sessions = BrowserAuthenticator::at(&peer.origin).unwrap();
    assert_eq!(verdict(&sessions, "Bearer ada").await, "accepted ada");
    assert_eq!(verdict(&sessions, "Bearer eve").await, "remote_session_unauthorized");
}

#[tokio::test]
#[ignore = "needs Node, `npm ci` in conformance/interop, and openssl"]
async fn https_works_once_the_certificate_is_trusted() {
    if std::env::var_os("services__wire__https__0").is_some() {
        return wire::check(HttpTransport::discover("wire").unwrap()).await;
    }
    let folder = tempfile::tempdir().unwrap();
    let [key, certificate] = ["key.pem", "cert.pem"].map(|name| folder.path().join(name));
    let arguments = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=peer \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
        -keyout key.pem -out cert.pem";
    let made = Command::new("openssl").args(arguments.split(' ')).current_dir(&folder).output();
    assert!(made.unwrap().status.success());
    let peer = Peer::start(&[&key, &certificate]);

    let client = Client::new(HttpTransport::new(&peer.origin).unwrap());
    let (_, text) = failure(client.call(Procedure::<(), String>::new("ping"), ()).await);
    assert!(text.contains("certificate"), "{text}");
    let variables = [
        ("services__wire__https__0", &*peer.origin),
        ("SSL_CERT_FILE", certificate.to_str().unwrap()),
    ];
    run_again("https_works_once_the_certificate_is_trusted", &variables).await;
}

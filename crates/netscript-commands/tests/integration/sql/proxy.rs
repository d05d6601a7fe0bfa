//! Stands between a store and PostgreSQL, to count round trips and to lose an answer.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use netscript_commands::PostgresStore;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use tokio::io::{self, AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[derive(Default)]
pub(super) struct Proxy {
    /// Requests that ask for an answer, except the pool's pings.
    pub(super) round_trips: AtomicUsize,
    /// Passes on the next `COMMIT`, and hangs up instead of passing back its answer.
    pub(super) loses_commit: AtomicBool,
}

impl Proxy {
    /// A store with one connection, which goes through the proxy.
    pub(super) async fn start(url: &str) -> (Arc<Self>, PostgresStore) {
        let options: PgConnectOptions = url.parse().unwrap();
        let server = format!("{}:{}", options.get_host(), options.get_port());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let options = options.host("127.0.0.1").port(listener.local_addr().unwrap().port());
        let proxy = Arc::new(Self::default());
        let shared = proxy.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(
                    shared.clone().relay(client, TcpStream::connect(&server).await.unwrap()),
                );
            }
        });
        (
            proxy,
            PostgresStore::new(PgPoolOptions::new().max_connections(1).connect_lazy_with(options)),
        )
    }

    async fn relay(
        self: Arc<Self>,
        mut client: TcpStream,
        mut server: TcpStream,
    ) -> io::Result<()> {
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let ((mut requests, mut to_client), (mut answers, mut to_server)) =
            (client.split(), server.split());
        let forward = async {
            // The startup message alone has no tag.
            let (mut tag, mut previous) = (None, None);
            loop {
                let length = requests.read_u32().await?;
                let mut body = vec![0; length as usize - 4];
                requests.read_exact(&mut body).await?;
                let is_ping = matches!(previous, None | Some(b'Q' | b'S'));
                if tag == Some(b'Q') || (tag == Some(b'S') && !is_ping) {
                    self.round_trips.fetch_add(1, Ordering::Relaxed);
                }
                to_server
                    .write_all(&[tag.as_slice(), &length.to_be_bytes(), &body].concat())
                    .await?;
                if body == b"COMMIT\0" && self.loses_commit.swap(false, Ordering::Relaxed) {
                    return io::Result::Ok(());
                }
                (previous, tag) = (tag, Some(requests.read_u8().await?));
            }
        };
        tokio::select! {
            biased;
            ended = forward => ended?,
            ended = io::copy(&mut answers, &mut to_client) => return ended.map(drop),
        }
        // Once the server has answered, it has committed.
        answers.read_u8().await.map(drop)
    }
}

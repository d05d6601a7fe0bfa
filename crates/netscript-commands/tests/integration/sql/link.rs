//! A TCP relay that fails as networks do.

use std::future::pending;
use std::sync::{Arc, Mutex};

use netscript_commands::Signal;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use super::pause;

/// Longer than a command may take.
const OUTAGE_MS: u64 = 6_000;

#[derive(Clone, Copy, Debug)]
pub(super) enum Fault {
    /// The open connections never carry a byte again, while new ones work.
    Failover,
    /// The same, but for a while the new ones are lost too.
    SlowFailover,
    /// Nothing moves for a while, and then everything does.
    Stall,
    /// The open connections are closed.
    Hangup,
}

/// What becomes of the connections that are open.
#[derive(Clone, Default)]
struct Fate {
    silenced: Signal,
    closed: Signal,
}

pub(super) struct Link {
    pub(super) port: u16,
    fate: Arc<Mutex<Fate>>,
    stalled: watch::Sender<bool>,
}

impl Link {
    /// Leads to the port that `url` names on this machine.
    pub(super) async fn to(url: &str) -> Self {
        let server = format!("127.0.0.1:{}", port_of(url));
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let link = Self { port, fate: Arc::default(), stalled: watch::Sender::new(false) };
        let (fate, stalled) = (link.fate.clone(), link.stalled.clone());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let fate = fate.lock().unwrap().clone();
                tokio::spawn(carry(client, server.clone(), fate, stalled.subscribe()));
            }
        });
        link
    }

    /// `url`, by way of this link.
    pub(super) fn detour(&self, url: &str) -> String {
        url.replacen(&format!(":{}", port_of(url)), &format!(":{}", self.port), 1)
    }

    /// Returns once new connections work again.
    pub(super) async fn suffer(&self, fault: Fault) {
        let fate = self.fate.lock().unwrap().clone();
        match fault {
            Fault::Failover => fate.silenced.cancel(),
            Fault::SlowFailover => {
                fate.silenced.cancel();
                pause(OUTAGE_MS).await;
            }
            Fault::Stall => {
                self.stalled.send_replace(true);
                pause(OUTAGE_MS).await;
                self.stalled.send_replace(false);
            }
            Fault::Hangup => fate.closed.cancel(),
        }
        *self.fate.lock().unwrap() = Fate::default();
    }
}

fn port_of(url: &str) -> &str {
    url.split('/').nth(2).unwrap().rsplit(':').next().unwrap()
}

async fn carry(
    mut client: TcpStream,
    server: String,
    fate: Fate,
    mut stalled: watch::Receiver<bool>,
) -> std::io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let mut copying = std::pin::pin!(copy_bidirectional(&mut client, &mut server));
    loop {
        let is_stalled = *stalled.borrow_and_update();
        tokio::select! {
            biased;
            () = fate.silenced.cancelled() => return pending().await,
            () = fate.closed.cancelled() => return Ok(()),
            _ = stalled.changed() => {}
            ended = &mut copying, if !is_stalled => return ended.map(drop),
        }
    }
}

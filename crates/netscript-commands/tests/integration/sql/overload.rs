//! Every command waits for one row.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::join_all;
use futures_util::poll;
use netscript_commands::*;
use serde_json::json;
use tracing_subscriber::layer::{Context, Layer};

use super::bank::{Change, change, credit, gated, key};
use super::{Backend, Db};
use crate::support::spans::observe;
use crate::support::{keyless, kind, store_failure};

on_both_databases!(reads_go_on_and_a_full_queue_refuses_large_commands_first);

#[derive(Clone, Default)]
struct Warnings(Arc<AtomicUsize>);

impl<S: tracing::Subscriber> Layer<S> for Warnings {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        if event.metadata().target().starts_with("netscript_commands") {
            self.0.fetch_add(1, Ordering::Relaxed);
        }
    }
}

async fn reads_go_on_and_a_full_queue_refuses_large_commands_first<B: Backend>(db: Db<B>) {
    let warnings = Warnings::default();
    let _observing = observe(warnings.clone());
    let (holding, gate) = gated("hot");
    let large = || Change { memo: json!(vec![0; 9_000]), records: 0, ..change("hot") };
    let crowd = async {
        gate.reached.cancelled().await;
        let (mut waiting, mut refused) = (Vec::new(), 0);
        while refused < 3 {
            assert!(waiting.len() < 200, "the queue has no end");
            let mut command = Box::pin(credit(&db.store, keyless(), large()));
            match poll!(&mut command) {
                std::task::Poll::Pending => waiting.push(command),
                std::task::Poll::Ready(result) => {
                    assert_eq!(kind(result), store_failure(StorePhase::Begin, true));
                    refused += 1;
                }
            }
        }
        assert_eq!(warnings.0.load(Ordering::Relaxed), 1);

        let small = credit(&db.store, key(1), change("hot"));
        let reading = async {
            if B::IS_POSTGRES {
                let blocked = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'
                    AND application_name = current_setting('application_name')";
                while db.number(blocked).await < 15 {
                    super::pause(5).await;
                }
            }
            assert_eq!(db.number("SELECT count(*) FROM account").await, 0);
            gate.opened.cancel();
        };
        let (queued, small, ()) = tokio::join!(biased; join_all(waiting), small, reading);
        small.unwrap();
        queued.into_iter().map(Result::unwrap).count()
    };
    let (holder, queued) = tokio::join!(credit(&db.store, key(0), holding), crowd);
    holder.unwrap();
    assert_eq!(credit(&db.store, keyless(), large()).await.unwrap().value().1, queued as i64 + 3);
}

//! One subscription's rows. Each visit of its lane is one transaction.

use std::collections::BTreeSet;

use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use tokio::sync::Mutex;

use super::log::Reach;
use super::rows::{fetch_for, promote, settle};
use crate::relay::queue::{Exchange, Exchanged, Importer, Queue, Remote};
use crate::relay::{Lease, Recipient};
use crate::sql::driver::{Param, list};
use crate::sql::outbox::leased_row;
use crate::sql::session::{Session, in_time};
use crate::sql::wakeups::Work;
use crate::sql::{Dialect, SqlStore};
use crate::store::EventRow;
use crate::telemetry::contain;
use crate::{Failure, StorePhase};

/// The topics are stored, so that during a rollout an old replica does not step over a new one.
const REGISTER: &str = "
    INSERT INTO netscript_command_subscription AS known VALUES ($1, $2, $3, $4)
    ON CONFLICT (service, destination) DO UPDATE
    SET topics_json = $3, position = CASE WHEN $4 IS NOT NULL THEN coalesce(known.position, $4) END";

const POSITION: &str = "
    SELECT position FROM netscript_command_subscription WHERE service = $1 AND destination = $2";

const ADVANCE: &str = "
    UPDATE netscript_command_subscription SET position = $3 WHERE service = $1 AND destination = $2";

const IMPORT: &str = "
    INSERT INTO netscript_command_delivery (service, destination, id, execution_id, command_name,
      command_version, correlation_id, topic, order_key, payload_json, traceparent, tracestate,
      occurred_at, available_at, position)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, CASE WHEN $9 IS NULL THEN $13 END,
      1 + coalesce((SELECT position FROM netscript_command_delivery
                    WHERE service = $1 AND destination = $2 AND order_key = $9
                    ORDER BY position DESC LIMIT 1), 0))
    ON CONFLICT DO NOTHING";

/// Where a subscription's events come from: by default, the whole log.
#[derive(Default)]
pub(crate) struct Source {
    pub(crate) remote: Option<Box<dyn Remote>>,
    pub(crate) skips_history: bool,
}

pub(crate) struct Subscribed<DB: Dialect> {
    store: SqlStore<DB>,
    name: String,
    topics: Vec<&'static str>,
    source: Source,
    /// The service under which it has been registered.
    registered: Mutex<Option<String>>,
}

impl<DB: Dialect> Subscribed<DB> {
    pub(crate) fn new(
        store: SqlStore<DB>,
        name: &str,
        topics: Vec<&'static str>,
        source: Source,
    ) -> Self {
        Self { store, name: name.to_owned(), topics, source, registered: Mutex::default() }
    }

    async fn recipient(&self, caller: Option<&str>) -> sqlx::Result<Recipient> {
        let recipient = Recipient::new(self.store.owner.of(caller), &self.name);
        let mut registered = self.registered.lock().await;
        if registered.as_ref() != Some(&recipient.service) {
            let mut session = Session::begin(&self.store, DB::BEGIN_UPKEEP).await?;
            let start = match self.source {
                Source { remote: Some(_), .. } => None,
                Source { skips_history: true, .. } => Some(session.newest_position().await?),
                Source { skips_history: false, .. } => Some(0),
            };
            let topics = list(self.topics.iter().copied());
            let params = [(&topics).into(), Param::Position(start)];
            fetch_for(&mut session, &recipient, REGISTER, params).await?;
            session.commit().await?;
            *registered = Some(recipient.service.clone());
        }
        Ok(recipient)
    }

    /// Takes the subscription's lock, and gives its position and its topics.
    ///
    /// The stored topics are those of the replica that started last, which need not be the newest.
    /// So ours count too.
    async fn lock(
        &self,
        session: &mut Session<DB>,
        recipient: &Recipient,
    ) -> sqlx::Result<(Option<i64>, BTreeSet<String>)> {
        let row = fetch_for(session, recipient, DB::EVENTS.lock, []).await?.pop();
        let stored = row.as_ref().and_then(|row| DB::text(row, 1));
        let mut topics: BTreeSet<_> =
            stored.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default();
        topics.extend(self.topics.iter().map(|&topic| topic.to_owned()));
        Ok((row.and_then(|row| DB::integer(&row, 0)), topics))
    }

    /// The stored position, and the page of the log after it.
    async fn unread(&self, recipient: &Recipient) -> sqlx::Result<Option<(i64, Reach)>> {
        let mut reader = Session::reading(&self.store).await?;
        let rows = fetch_for(&mut reader, recipient, POSITION, []).await?;
        if rows.is_empty() {
            // It has been forgotten while it ran, so its next visit starts it anew.
            *self.registered.lock().await = None;
        }
        let unread = match rows.first().and_then(|row| DB::integer(row, 0)) {
            Some(position) => Some((position, reader.reach(position).await?)),
            None => None,
        };
        reader.commit().await.map(|()| unread)
    }

    async fn visit(&self, request: &Exchange) -> sqlx::Result<Exchanged> {
        let (recipient, now) = (self.recipient(request.service.as_deref()).await?, request.now);
        let mut answer = Exchanged::default();
        let mut unread = None;
        if request.lease.is_some()
            && let Some((start, reach)) = self.unread(&recipient).await?
        {
            answer.has_more = reach.is_full || reach.is_held_up;
            unread = Some(start..reach.end).filter(|page| !page.is_empty());
        }

        let mut session = Session::begin(&self.store, DB::BEGIN_UPKEEP).await?;
        if unread.is_some() || !request.results.is_empty() {
            let (position, topics) = self.lock(&mut session, &recipient).await?;
            let mut keys = Vec::new();
            for (token, settlements) in &request.results {
                let rows = settle(&mut session, &recipient, token, now, settlements).await?;
                answer.settled.extend(rows.iter().filter_map(|row| DB::text(row, 0)));
                keys.extend(rows.iter().filter_map(|row| DB::text(row, 1)));
            }
            // Another replica may have copied some or all of the page meanwhile.
            if let Some((page, after)) = unread.zip(position)
                && page.contains(&after)
            {
                let topics = list(topics);
                let params = [after.into(), page.end.into(), now.into(), (&topics).into()];
                let rows = fetch_for(&mut session, &recipient, DB::EVENTS.copy, params).await?;
                keys.extend(rows.iter().filter_map(|row| DB::text(row, 0)));
                fetch_for(&mut session, &recipient, ADVANCE, [page.end.into()]).await?;
            }
            promote(&mut session, &recipient, keys, now).await?;
        }
        if let Some(lease) = &request.lease {
            let limit = Param::Integer(lease.limit() as i64);
            let params = [now.into(), lease.token().into(), lease.until().into(), limit];
            let rows = fetch_for(&mut session, &recipient, DB::EVENTS.lease, params).await?;
            answer.rows.extend(rows.iter().map(|row| (leased_row::<DB>(row), DB::text(row, 15))));
        }
        session.commit().await?;
        if let Some(lease) = &request.lease
            && answer.rows.iter().any(|(leased, _)| !self.topics.contains(&&*leased.row.topic))
        {
            self.drop_removed_topics(&recipient, lease, &mut answer).await?;
        }
        Ok(answer)
    }

    /// Deletes the leased rows of topics that the subscription no longer has. Nobody could handle
    /// them, and they would hold their keys.
    async fn drop_removed_topics(
        &self,
        recipient: &Recipient,
        lease: &Lease,
        answer: &mut Exchanged,
    ) -> sqlx::Result<()> {
        let mut session = Session::begin(&self.store, DB::BEGIN_UPKEEP).await?;
        let (_, topics) = self.lock(&mut session, recipient).await?;
        let removed = answer.rows.extract_if(.., |(leased, _)| !topics.contains(&leased.row.topic));
        let ids = list(removed.map(|(leased, _)| leased.row.id));
        let params = [(&ids).into(), lease.token().into()];
        let gone = fetch_for(&mut session, recipient, DB::EVENTS.finish, params).await?;
        let keys = gone.iter().filter_map(|row| DB::text(row, 1)).collect();
        promote(&mut session, recipient, keys, lease.now()).await?;
        session.commit().await?;
        if !gone.is_empty() {
            answer.has_more = true;
            let destination = &self.name;
            contain(|| tracing::warn!(destination, ids, "events of a removed topic were dropped"));
        }
        Ok(())
    }

    async fn store_remote(&self, caller: Option<&str>, event: EventRow) -> sqlx::Result<()> {
        let recipient = self.recipient(caller).await?;
        let mut session = Session::begin(&self.store, DB::BEGIN_UPKEEP).await?;
        let (_, topics) = self.lock(&mut session, &recipient).await?;
        if !topics.contains(&event.topic) {
            return session.commit().await;
        }
        let params = [
            (&event.id).into(),
            (&event.origin.execution_id).into(),
            (&event.origin.command_name).into(),
            event.origin.command_version.into(),
            (&event.origin.correlation_id).into(),
            (&event.topic).into(),
            Param::Text(event.order_key.as_deref()),
            (&event.payload_json).into(),
            Param::Text(event.traceparent.as_deref()),
            Param::Text(event.tracestate.as_deref()),
            event.occurred_at.into(),
        ];
        fetch_for(&mut session, &recipient, IMPORT, params).await?;
        promote(&mut session, &recipient, Vec::from_iter(event.order_key), event.occurred_at)
            .await?;
        session.commit().await?;
        self.store.wakeups.announce(&[Work::Destination(recipient.destination)]);
        Ok(())
    }
}

impl<DB: Dialect> Queue for Subscribed<DB> {
    fn exchange<'a>(&'a self, request: &'a Exchange) -> BoxFuture<'a, Result<Exchanged, Failure>> {
        Box::pin(in_time(StorePhase::Claim, self.visit(request)))
    }

    fn wakeups(&self) -> BoxStream<'_, ()> {
        let topics = self.topics.iter().map(|&topic| Work::Topic(topic.to_owned()));
        self.store
            .wakeups
            .listen(topics.chain([Work::Destination(self.name.clone())]).collect())
            .boxed()
    }

    fn is_ordered(&self) -> bool {
        true
    }

    fn register<'a>(&'a self, service: Option<&'a str>) -> BoxFuture<'a, Result<(), Failure>> {
        Box::pin(in_time(StorePhase::Claim, async move { self.recipient(service).await.map(drop) }))
    }

    fn import<'a>(&'a self, service: Option<&'a str>) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let Some(remote) = &self.source.remote else { return std::future::pending().await };
            let store = |event| -> BoxFuture<'_, _> {
                Box::pin(in_time(StorePhase::Flush, self.store_remote(service, event)))
            };
            let recipient = Recipient::new(self.store.owner.of(service), &self.name);
            let skips_history = self.source.skips_history;
            remote.pull(Importer { recipient, skips_history, store: &store }).await;
        })
    }
}

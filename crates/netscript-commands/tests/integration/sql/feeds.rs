//! Live feeds.

use std::time::Duration;

use futures_util::future::join_all;
use netscript_commands::*;
use netscript_core::{Context, Error, Events};

use super::event_kit::*;
use super::{Backend, Db, pause};

on_both_databases!(
    a_stream_gets_the_later_events_of_its_key_from_any_replica,
    a_stream_resumes_on_another_replica_with_no_gap,
    streams_agree_on_one_order_under_concurrent_writers,
    a_stream_that_falls_far_behind_misses_nothing,
    a_pruned_or_foreign_position_is_refused,
    an_event_that_cannot_be_read_ends_only_the_streams_that_want_it,
    a_feed_has_only_its_own_services_events,
);

pub(super) fn feed<B: Backend>(store: &SqlStore<B>) -> Feed<Step> {
    Feed::new(store.clone()).on(|step: Step| step).on(|Jump(step)| step)
}

fn after(id: &str) -> Context {
    Context::test().with_header("last-event-id", id)
}

pub(super) async fn everything(feed: &Feed<Step>, cx: Context) -> Events<Step> {
    feed.watch_all(&cx, |step| Some(step.clone())).await.unwrap()
}

/// The next steps, and the id of the last.
pub(super) async fn take(events: &mut Events<Step>, count: usize) -> (String, String) {
    let (mut steps, mut id) = (Vec::new(), String::new());
    while steps.len() < count {
        let event = events.next().await.unwrap().unwrap();
        steps.push(name(event.data()));
        id = event.id().unwrap().to_owned();
    }
    (steps.join(" "), id)
}

fn assert_expired<T: std::fmt::Debug>(outcome: Result<T, Error>) {
    let error = outcome.unwrap_err();
    assert_eq!((error.code(), error.status().as_u16()), ("POSITION_EXPIRED", 410));
}

async fn a_stream_gets_the_later_events_of_its_key_from_any_replica<B: Backend>(db: Db<B>) {
    let (feed, cx) = (feed(&db.replica().await), Context::test());
    emit(&db.store, "a1").await;
    let mut of_a = feed.watch(&cx, "a").await.unwrap();
    emit(&db.store, "a2 b2").await;
    let mut even =
        feed.watch_all(&cx, |step| (step.1 % 2 == 0).then(|| step.clone())).await.unwrap();
    emit(&db.store, "b3 a-4 -6 a5").await;
    assert_eq!(take(&mut of_a, 3).await.0, "a2 a-4 a5");
    assert_eq!(take(&mut even, 2).await.0, "a-4 -6");
}

async fn a_stream_resumes_on_another_replica_with_no_gap<B: Backend>(db: Db<B>) {
    let (here, there) = (feed(&db.store), feed(&db.replica().await));
    let start = here.last_event_id().await.unwrap();
    emit(&db.store, "a1 b1 a2").await;
    let (first, id) = take(&mut here.watch(&after(&start), "a").await.unwrap(), 1).await;
    assert_eq!(first, "a1");

    emit_all(
        &db.store,
        (3..1200).flat_map(|number| ["a", "b"].map(|key| Step(key.into(), number))),
    )
    .await;
    let mut of_a = there.watch(&after(&id), "a").await.unwrap();
    let mut all = everything(&there, after(&id)).await;
    emit(&db.store, "a1200").await;
    assert_eq!(
        take(&mut of_a, 1199).await.0,
        Vec::from_iter((2..=1200).map(|it| format!("a{it}"))).join(" ")
    );
    let (all, _) = take(&mut all, 2397).await;
    assert!(all.starts_with("b1 a2 a3 b3 ") && all.ends_with(" a1199 b1199 a1200"));
}

async fn streams_agree_on_one_order_under_concurrent_writers<B: Backend>(db: Db<B>) {
    let (here, there) = (feed(&db.store), feed(&db.replica().await));
    let mut steady = everything(&here, Context::test()).await;
    let mut id = here.last_event_id().await.unwrap();
    let writing = join_all((0..16).map(async |key| {
        for number in 0..25 {
            emit_all(&db.store, [Step(format!("{key}:"), number)]).await;
        }
    }));
    let hopping = async {
        let mut parts = Vec::new();
        for feed in [&here, &there].into_iter().cycle().take(20) {
            let part;
            (part, id) = take(&mut everything(feed, after(&id)).await, 20).await;
            parts.push(part);
        }
        parts.join(" ")
    };
    let (_, hopped, (steady, _)) = tokio::join!(writing, hopping, take(&mut steady, 400));
    assert_eq!(hopped, steady);
    let of_one = steady.split(' ').filter_map(|step| step.strip_prefix("7:")?.parse().ok());
    assert_eq!(Vec::<i64>::from_iter(of_one), Vec::from_iter(0..25));
}

async fn a_stream_that_falls_far_behind_misses_nothing<B: Backend>(db: Db<B>) {
    let (feed, key) = (feed(&db.store), "k".repeat(900_000));
    let mut stalled = feed.watch(&Context::test(), &key).await.unwrap();
    let mut quick = feed.watch_all(&Context::test(), |step| Some(step.1)).await.unwrap();
    for number in 0..24 {
        emit_all(&db.store, [Step(key.clone(), number)]).await;
        assert_eq!(*quick.next().await.unwrap().unwrap().data(), number);
    }
    // The first ones are no longer in memory, as a change to them shows.
    db.sql(
        r#"UPDATE netscript_command_event SET payload_json = '["reread",0]' WHERE position = 1"#,
    )
    .await;
    assert_eq!(take(&mut stalled, 1).await.0, "reread0");
    for number in 1..24 {
        assert_eq!(stalled.next().await.unwrap().unwrap().data().1, number);
    }
}

async fn a_pruned_or_foreign_position_is_refused<B: Backend>(db: Db<B>) {
    let feed = feed(&db.store);
    let mut live = feed.watch(&Context::test(), "a").await.unwrap();
    emit(&db.store, "a1 a2").await;
    let ((_, first), (_, second)) = (take(&mut live, 1).await, take(&mut live, 1).await);
    pause(5).await;
    assert_eq!(db.store.prune(Prune::events().older_than(Duration::ZERO)).await.unwrap(), 2);

    let restarted = self::feed(&db.replica().await);
    for id in [&*first, "0", "3", "-1", "abc", "1e3", "99999999999999999999", "9223372036854775807"]
    {
        assert_expired(restarted.watch(&after(id), "a").await);
    }
    let mut resumed = restarted.watch(&after(&second), "a").await.unwrap();
    emit(&db.store, "a3").await;
    assert_eq!([take(&mut live, 1).await.0, take(&mut resumed, 1).await.0], ["a3", "a3"]);
}

async fn an_event_that_cannot_be_read_ends_only_the_streams_that_want_it<B: Backend>(db: Db<B>) {
    let fussy = Feed::new(db.store.clone()).on(|step: Step| {
        assert_ne!(step.1, 2);
        step
    });
    let cx = Context::test();
    let (mut of_a, mut of_b) =
        (fussy.watch(&cx, "a").await.unwrap(), fussy.watch(&cx, "b").await.unwrap());
    emit(&db.store, "a1 a2 a3 b1").await;
    assert_eq!([take(&mut of_a, 1).await.0, take(&mut of_b, 1).await.0], ["a1", "b1"]);
    assert_expired(of_a.next().await.unwrap());
}

async fn a_feed_has_only_its_own_services_events<B: Backend>(db: Db<B>) {
    let [shop, bank] = ["shop", "bank"].map(|name| db.store.clone().with_service(name));
    let mut live = everything(&feed(&shop), Context::test()).await;
    for (store, step) in [(&bank, "a1"), (&shop, "a2"), (&bank, "a3"), (&db.store, "a4")] {
        emit(store, step).await;
    }
    let mut resumed = feed(&shop).watch(&after("0"), "a").await.unwrap();
    assert_eq!([take(&mut live, 2).await.0, take(&mut resumed, 2).await.0], ["a2 a4", "a2 a4"]);
}

//! The whole service in memory: guards, validation, commands and the relay, with no socket.

use std::time::Duration;

use netscript_service::ServiceApp;
use netscript_service::auth::StaticCredentials;
use netscript_service::client::{ClientError, ClientOptions};
use netscript_service::http::Request;
use netscript_service::prelude::*;
use orders::contract::*;
use tokio::time::timeout;

const KEY: &str = "7c3a91e0-5bd2-4f68-a1c9";
const PATIENCE: Duration = Duration::from_secs(60);

async fn app() -> Result<ServiceApp, BoxError> {
    let buyer = |name| (name, Principal::new(name).with_scopes(["orders:read", "orders:write"]));
    let reader = ("reader", Principal::new("reader").with_scopes(["orders:read"]));
    let customers = StaticCredentials::new([buyer("first"), buyer("second"), reader]);
    let store = orders::open_database("sqlite::memory:").await?;
    let app = orders::service(store, customers)?.build()?;
    app.start().await?;
    Ok(app)
}

fn client(app: &ServiceApp, token: &str) -> OrdersClient<ServiceApp> {
    OrdersContract::client(app.clone()).with_bearer(token)
}

fn beans(quantity: u32) -> NewOrder {
    NewOrder { item: "Espresso beans".into(), quantity }
}

#[tokio::test]
async fn an_order_is_placed_fetched_and_cancelled() -> Result<(), BoxError> {
    let orders = client(&app().await?, "first");
    let placed = orders.place(beans(2)).await?;
    assert_eq!((&*placed.item, placed.quantity), ("Espresso beans", 2));
    assert_eq!(placed.status, Status::Placed);

    let id = OrderId { id: placed.id };
    assert_eq!(orders.get(id).await?, placed);
    let cancelled = orders.cancel(id).await?;
    assert_eq!(cancelled, Order { status: Status::Cancelled, ..placed });
    assert_eq!(orders.get(id).await?, cancelled);

    let again = orders.cancel(id).await;
    assert!(matches!(again, Err(ClientError::Declared(CancelError::AlreadyCancelled(_), _))));
    Ok(())
}

#[tokio::test]
async fn one_key_has_one_effect() -> Result<(), BoxError> {
    let orders = client(&app().await?, "first").with_idempotency_key(KEY);
    let (placed, retried) = tokio::try_join!(orders.place(beans(2)), orders.place(beans(2)))?;
    assert_eq!(retried, placed);
    assert_eq!(orders.place(beans(3)).await.unwrap_err().code(), Some("IDEMPOTENCY_KEY_REUSE"));
    assert_eq!(orders.list(PageRequest::default()).await?.orders.len(), 1);

    let id = OrderId { id: placed.id };
    assert_eq!(orders.cancel(id).await?, orders.cancel(id).await?);
    Ok(())
}

#[tokio::test]
async fn pages_hold_each_order_once() -> Result<(), BoxError> {
    let orders = client(&app().await?, "first");
    for quantity in 1..=4 {
        orders.place(beans(quantity)).await?;
    }
    let newer = orders.list(PageRequest { limit: 2, cursor: None }).await?;
    orders.place(beans(5)).await?;
    let older = orders.list(PageRequest { limit: 2, cursor: newer.next_cursor }).await?;

    let quantities = newer.orders.iter().chain(&older.orders).map(|order| order.quantity);
    assert_eq!(quantities.collect::<Vec<_>>(), [4, 3, 2, 1]);
    assert_eq!(older.next_cursor, None);
    Ok(())
}

#[tokio::test]
async fn customers_share_neither_orders_nor_keys() -> Result<(), BoxError> {
    let app = app().await?;
    let [first, second] = ["first", "second"].map(|it| client(&app, it).with_idempotency_key(KEY));
    let theirs = OrderId { id: first.place(beans(2)).await?.id };
    let own = second.place(beans(2)).await?;

    assert_ne!(own.id, theirs.id);
    assert_eq!(second.list(PageRequest::default()).await?.orders, [own]);
    assert_eq!(second.get(theirs).await.unwrap_err().code(), Some("ORDER_NOT_FOUND"));
    assert_eq!(second.cancel(theirs).await.unwrap_err().code(), Some("ORDER_NOT_FOUND"));
    assert_eq!(first.get(theirs).await?.status, Status::Placed);
    Ok(())
}

#[tokio::test]
async fn each_watcher_gets_the_events_of_their_own_orders() -> Result<(), BoxError> {
    let app = app().await?;
    let (first, second) = (client(&app, "first"), client(&app, "second"));
    let (mut of_first, mut of_second) = (first.watch().await?, second.watch().await?);

    let placed = first.place(beans(1)).await?;
    assert_eq!(timeout(PATIENCE, of_first.next()).await?.unwrap()?.data(), &placed);
    let cancelled = first.cancel(OrderId { id: placed.id }).await?;
    assert_eq!(timeout(PATIENCE, of_first.next()).await?.unwrap()?.data(), &cancelled);

    let own = second.place(beans(2)).await?;
    assert_eq!(timeout(PATIENCE, of_second.next()).await?.unwrap()?.data(), &own);
    Ok(())
}

#[tokio::test]
async fn the_totals_follow_the_orders() -> Result<(), BoxError> {
    let orders = client(&app().await?, "first");
    let cancelled = OrderId { id: orders.place(beans(2)).await?.id };
    orders.place(beans(3)).await?;
    orders.cancel(cancelled).await?;
    timeout(PATIENCE, async {
        while orders.totals().await? != (Totals { orders: 1, items: 3 }) {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        Ok(())
    })
    .await?
}

#[tokio::test]
async fn calls_need_a_token_with_the_scope() -> Result<(), BoxError> {
    let app = app().await?;
    let (stranger, reader) = (client(&app, "unknown"), client(&app, "reader"));
    let page = PageRequest::default();
    assert_eq!(stranger.list(page).await.unwrap_err().code(), Some("UNAUTHORIZED"));
    assert_eq!(reader.place(beans(1)).await.unwrap_err().code(), Some("FORBIDDEN"));
    assert_eq!(reader.list(page).await?.orders, []);
    Ok(())
}

#[tokio::test]
async fn input_is_taken_up_to_its_bounds_and_refused_beyond() -> Result<(), BoxError> {
    let orders = client(&app().await?, "first");
    let order_of = |item: &str| NewOrder { item: item.into(), quantity: 100 };
    for item in ["a\0b", "'); DROP TABLE orders; --", "007", "\u{ffff}", &"☕".repeat(80)] {
        let id = orders.place(order_of(item)).await?.id;
        assert_eq!(orders.get(OrderId { id }).await?.item, item);
    }
    for (cursor, count) in [(0, 0), (u32::MAX, 5)] {
        let page = orders.list(PageRequest { limit: 100, cursor: Some(cursor) }).await?;
        assert_eq!(page.orders.len(), count);
    }
    let last = OrderId { id: u32::MAX };
    assert_eq!(orders.cancel(last).await.unwrap_err().code(), Some("ORDER_NOT_FOUND"));

    for input in [beans(0), beans(101), order_of(" "), order_of(&"a".repeat(81))] {
        assert_eq!(orders.place(input).await.unwrap_err().code(), Some("BAD_REQUEST"));
    }
    Ok(())
}

#[tokio::test]
async fn a_flood_of_calls_is_stopped() -> Result<(), BoxError> {
    let stranger = client(&app().await?, "unknown");
    // The minute may turn on the way, which starts the count again.
    for earlier_calls in 0..=2 * orders::CALLS_PER_MINUTE {
        let refusal = stranger.get(OrderId { id: 1 }).await.unwrap_err();
        if matches!(refusal, ClientError::Remote(error) if error.status() == 429) {
            assert!(earlier_calls >= orders::CALLS_PER_MINUTE);
            return Ok(());
        }
    }
    Err("every call got through".into())
}

#[tokio::test]
async fn health_follows_the_database() -> Result<(), BoxError> {
    let store = orders::open_database("sqlite::memory:").await?;
    let customers = StaticCredentials::new([("first", Principal::new("first"))]);
    let app = orders::service(store.clone(), customers)?.build()?;
    assert_eq!(app.request(Request::get("/health").body("")?).await?.status(), 200);
    store.close().await;
    assert_eq!(app.request(Request::get("/health").body("")?).await?.status(), 503);
    Ok(())
}

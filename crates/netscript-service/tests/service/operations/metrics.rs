//! What Prometheus fetches.

use netscript_service::ServiceApp;
use netscript_service::commands::SqliteStore;
use netscript_service::commands::relay::Relay;
use netscript_service::prelude::*;
use netscript_service::sqlx::sqlite::SqlitePoolOptions;

use crate::support::{ADA, echo, get, post, send, users};

/// The value of the one series that has this name and all of these labels.
async fn value(app: &ServiceApp, name: &str, labels: &[&str]) -> Option<String> {
    let answer = get(app, "/metrics").await;
    assert!(answer.header("content-type").unwrap().starts_with("text/plain; version=0.0.4"));
    let is_wanted = |line: &&str| {
        line.starts_with(&format!("{name}{{")) && labels.iter().all(|label| line.contains(label))
    };
    let lines: Vec<_> = answer.text().lines().filter(is_wanted).collect();
    assert!(lines.len() <= 1, "{lines:?}");
    Some(lines.first()?.rsplit_once(' ')?.1.to_owned())
}

fn options(name: &str) -> ServiceOptions {
    ServiceOptions::new(name, AuthPolicy::public("A test"))
}

#[tokio::test]
async fn requests_and_calls_are_counted_with_no_tracer() {
    const OURS: &str = r#"rpc_service="counted""#;
    let app = define_service(echo::<u8>(), options("counted"))
        .with_metrics()
        .with_metrics()
        .build()
        .unwrap();
    for body in ["1", "2", "\"x\""] {
        post(&app, "/api/echo", body).await;
    }
    let route = [OURS, r#"http_route="/api/echo""#, r#"http_response_status_code="200""#];
    assert_eq!(
        value(&app, "http_server_request_duration_seconds_count", &route).await.unwrap(),
        "2"
    );
    let refused = [OURS, r#"netscript_rpc_procedure="echo""#, r#"rpc_error_code="BAD_REQUEST""#];
    assert_eq!(value(&app, "netscript_rpc_calls_total", &refused).await.unwrap(), "1");
    assert_eq!(value(&app, "netscript_rpc_duration_seconds_count", &refused).await.unwrap(), "1");
}

#[tokio::test]
async fn pools_are_shown_for_as_long_as_their_service_exists() {
    let pool = SqlitePoolOptions::new().max_connections(3).connect_lazy("sqlite::memory:").unwrap();
    let _taken = pool.acquire().await.unwrap();
    let preset =
        options("preset").named_database("a", pool.clone()).named_database("b", pool.clone());
    let app = define_service(Router::new(), preset).with_metrics().build().unwrap();
    let other =
        create_service(Router::new(), "builder").with_health().with_database(pool).build().unwrap();

    for name in [r#"rpc_service="builder""#, r#"name="database:a""#, r#"name="database:b""#] {
        for (state, expected) in [(r#"state="used""#, "1"), (r#"state="idle""#, "0")] {
            assert_eq!(
                value(&app, "db_client_connection_count", &[name, state]).await.unwrap(),
                expected
            );
        }
        assert_eq!(value(&app, "db_client_connection_max", &[name]).await.unwrap(), "3");
    }
    drop(other);
    assert_eq!(value(&app, "db_client_connection_max", &[r#"rpc_service="builder""#]).await, None);
}

#[tokio::test]
async fn the_backlog_is_shown_for_as_long_as_the_relay_runs() {
    let store = SqliteStore::connect("sqlite::memory:").await.unwrap();
    let rows = "INSERT INTO netscript_command_outbox (id, terminal_at, service, destination, topic,
          payload_json, execution_id, command_name, command_version, dedupe_key, correlation_id, available_at)
        SELECT *, 'bank', 'mail', 't', '1', 'e', 'c', 1, 'k', 'r', strftime('%FT%H:%M:%fZ', 'now', '-1 hour')
        FROM (VALUES ('1', NULL), ('2', NULL), ('3', '2000-01-01T00:00:00.000Z'))";
    store.migrate_with(&[rows]).await.unwrap();
    let service = define_service(Router::new(), options("relaying")).with_metrics();
    let app = service.with_relay(Relay::builder(store).build().unwrap()).build().unwrap();
    app.start().await.unwrap();

    let labels = [r#"rpc_service="relaying""#, r#"owner="bank""#, r#"destination="mail""#];
    let figure = async |name| value(&app, name, &labels).await.map(|it| it.parse::<u32>().unwrap());
    let until_pending_is = async |expected| {
        for _ in 0..3000 {
            if figure("netscript_outbox_pending").await == expected {
                return;
            }
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        panic!("it never was {expected:?}");
    };
    until_pending_is(Some(2)).await;
    assert_eq!(figure("netscript_outbox_dead_letters").await, Some(1));
    assert_eq!(figure("netscript_outbox_oldest_age_seconds").await.map(|age| age / 3600), Some(1));
    app.shutdown().await;
    until_pending_is(None).await;
}

#[tokio::test]
async fn the_route_can_be_guarded() {
    let auth = AuthPolicy::guarded(users()).protect(["/api", "/metrics"]);
    let app = define_service(Router::new(), ServiceOptions::new("guarded", auth))
        .with_metrics()
        .build()
        .unwrap();
    assert_eq!(get(&app, "/metrics").await.status(), 401);
    assert_eq!(send(&app, "GET /metrics", &ADA, "").await.status(), 200);
}

//! The prebuilt checks.

use netscript_service::prelude::*;
use netscript_service::{Database, ServiceApp};
use serde_json::{Value, json};

use crate::support::{Log, get};

async fn checks(app: &ServiceApp) -> Value {
    let report = get(app, "/health").await.json();
    report["checks"].as_array().unwrap().iter().map(|c| json!([c["name"], c["healthy"]])).collect()
}

fn preset(database: impl Database) -> ServiceApp {
    let options = ServiceOptions::new("test", AuthPolicy::public("A test")).database(database);
    define_service(Router::new(), options).build().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_database_that_hangs_delays_the_start_by_three_attempts() {
    struct Hanging;
    impl Database for Hanging {
        async fn ping(&self) -> Result<(), BoxError> {
            std::future::pending().await
        }

        async fn disconnect(&self) -> Result<(), BoxError> {
            Ok(())
        }
    }
    let (log, app, began) = (Log::capture(), preset(Hanging), tokio::time::Instant::now());
    app.start().await.unwrap();
    assert_eq!(began.elapsed().as_secs(), 3 + 2 + 3 + 2 + 3);
    assert!(log.lines_with("ERROR")[0].contains("no answer within 3s"));
    assert_eq!(checks(&app).await, json!([["database", false]]));
}

#[cfg(any(feature = "sqlite", feature = "postgres"))]
async fn is_checked_and_closed(pool: impl Database + Clone) {
    let (log, app) = (Log::capture(), preset(pool.clone()));
    let plain =
        create_service(Router::new(), "test").with_health().with_database(pool).build().unwrap();
    app.start().await.unwrap();
    assert_eq!(log.lines_with("Database connection verified").len(), 1);
    for (is_healthy, status) in [(true, 200), (false, 503)] {
        assert_eq!(checks(&plain).await, json!([["database", is_healthy]]));
        assert_eq!(get(&plain, "/health/ready").await.status(), status);
        assert!(app.shutdown().await.is_clean());
    }
}

#[cfg(feature = "sqlite")]
#[tokio::test]
async fn a_sqlite_pool_is_checked_and_closed() {
    is_checked_and_closed(sqlx::SqlitePool::connect("sqlite::memory:").await.unwrap()).await;
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs PostgreSQL at TEST_POSTGRES_URL"]
async fn a_postgres_pool_is_checked_and_closed() {
    let url = std::env::var("TEST_POSTGRES_URL").unwrap();
    is_checked_and_closed(sqlx::PgPool::connect(&url).await.unwrap()).await;
}

#[cfg(feature = "client")]
#[tokio::test]
async fn another_service_is_healthy_while_it_answers_with_a_success() -> Result<(), BoxError> {
    use netscript_service::{HealthCheck, Transport};

    let other = create_service(Router::new(), "other").with_health();
    let other = other.hostname("127.0.0.1").port(0).handle_signals(false).await?;
    assert_eq!(other.transport(), Transport::Tcp);
    let app = create_service(Router::new(), "test")
        .with_health()
        .with_health_check(HealthCheck::service("other", &format!(" {}/", other.origin()))?)
        .with_health_check(HealthCheck::service("lost", &format!("{}/lost", other.origin()))?)
        .build()?;
    assert_eq!(checks(&app).await, json!([["service:other", true], ["service:lost", false]]));
    other.stop().await;
    assert!(HealthCheck::service("other", "other:3000").is_err());
    Ok(())
}

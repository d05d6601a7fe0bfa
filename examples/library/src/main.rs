//! A library's catalogue, mounted under `/library` in an axum app. Each module shows one thing:
//!
//! - `tenant`: your own context, and procedure middleware
//! - `books`: a flattened pagination query, a PATCH, and a handler's unit test
//! - `covers`: a second contract on the same struct, with an upload and a stream

mod books;
mod covers;
mod tenant;

use std::collections::BTreeMap;
use std::net::SocketAddr;

use netscript_service::ServiceApp;
use netscript_service::auth::StaticCredentials;
use netscript_service::prelude::*;
use tokio::sync::{Mutex, broadcast};

/// The state behind both contracts.
struct Library {
    /// By tenant, then by id.
    books: Mutex<BTreeMap<String, BTreeMap<u32, books::Book>>>,
    new_covers: broadcast::Sender<(String, covers::NewCover)>,
}

impl Library {
    fn new() -> Self {
        Self { books: Mutex::default(), new_covers: broadcast::Sender::new(64) }
    }
}

fn service(token: &str) -> Result<ServiceApp, ConfigError> {
    let library = Arc::new(Library::new());
    let router = books::BooksContract::router(Arc::clone(&library))
        .merge(covers::CoversContract::router(library))
        .around(tenant::refuse_writes_by_guests);
    let librarian = Principal::new("librarian").with_claim("tenant", "town");
    let auth = AuthPolicy::guarded(StaticCredentials::new([(token, librarian)])).public_docs();
    define_service(router, ServiceOptions::new("library", auth)).build()
}

fn host(service: ServiceApp) -> axum::Router {
    axum::Router::new()
        .route("/", axum::routing::get(async || "Home"))
        .nest_service("/library", service)
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    netscript_service::logging::init()?;
    let token = std::env::var("LIBRARY_TOKEN")
        .map_err(|_| "set LIBRARY_TOKEN to a token of your choice")?;
    let service = service(&token)?;
    service.start().await?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:3000").await?;
    println!("Docs: http://127.0.0.1:3000/library/api/docs");

    let app = host(service.clone()).into_make_service_with_connect_info::<SocketAddr>();
    let stop = async move {
        let _ = tokio::signal::ctrl_c().await;
        // This ends the event streams, for which axum would otherwise wait forever.
        service.shutdown().await;
    };
    Ok(axum::serve(listener, app).with_graceful_shutdown(stop).await?)
}

#[cfg(test)]
mod tests {
    use axum::body::{Body, to_bytes};
    use netscript_service::http::Request;
    use netscript_service::tower::ServiceExt;
    use serde_json::{Value, json};

    use super::*;

    async fn call(
        host: &axum::Router,
        method: &str,
        path: &str,
        body: Value,
    ) -> Result<Value, BoxError> {
        let request =
            Request::builder().method(method).uri(path).header("authorization", "Bearer t");
        let response = host.clone().oneshot(request.body(Body::from(body.to_string()))?).await?;
        Ok(serde_json::from_slice(&to_bytes(response.into_body(), usize::MAX).await?)?)
    }

    #[tokio::test]
    async fn the_api_and_its_document_work_under_the_prefix() -> Result<(), BoxError> {
        let host = host(service("t")?);
        for title in ["Emma", "Walden"] {
            call(&host, "POST", "/library/api/books", json!({ "title": title, "shelf": "A" }))
                .await?;
        }
        let moved = call(&host, "PATCH", "/library/api/books/2", json!({ "shelf": null })).await?;
        assert_eq!(moved, json!({ "id": 2, "title": "Walden", "shelf": null }));
        assert_eq!(
            call(&host, "GET", "/library/api/books?offset=1&limit=5", Value::Null).await?,
            json!([moved])
        );

        let document = call(&host, "GET", "/library/api/openapi.json", Value::Null).await?;
        assert_eq!(document["servers"][0]["url"], "/library/api");
        Ok(())
    }
}

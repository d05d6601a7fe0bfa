use axum::body::Body;
use http::header::CONTENT_TYPE;

use super::overflow::handle_if;
use crate::{ProblemDetails, Router, create_service};

#[tokio::test]
async fn a_request_without_room_is_refused_in_the_form_of_its_protocol() {
    let service = create_service(Router::new(), "test").with_rpc();
    let app = service.with_error_mapper(ProblemDetails::new()).build().unwrap();
    for (path, media_type) in
        [("/api/x", "application/problem+json"), ("/api/rpc/x", "application/json")]
    {
        let request = http::Request::get(path).body(Body::empty()).unwrap();
        let Ok(response) = handle_if(false, &app, request).await;
        assert_eq!(response.status(), 503);
        assert_eq!(response.headers()[CONTENT_TYPE], media_type);
    }
}

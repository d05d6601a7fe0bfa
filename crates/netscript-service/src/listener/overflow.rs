//! What is answered when there is no room for a connection or a stream.

use std::convert::Infallible;
use std::future::ready;

use futures_util::future::Either;

use crate::routing::path::below;
use crate::support::refusal::Refusal;
use crate::{Request, Response, ServiceApp};

/// A probe is served regardless, or the cluster would restart a service that is only busy.
#[inline]
pub(super) fn handle_if(
    has_room: bool,
    app: &ServiceApp,
    request: Request,
) -> impl Future<Output = Result<Response, Infallible>> + Send + use<> {
    if has_room || below("/health", request.uri().path()).is_some() {
        return Either::Left(app.handle(request));
    }
    let refusal = Refusal::unavailable("The service has no room for more requests at once");
    Either::Right(Box::pin(ready(Ok(app.turn_away(request, &refusal)))))
}

//! The request log's lines, for a call that has its own.

use std::time::Instant;

use http::Response;

use super::{Call, RequestId};
use crate::logging::LoggerOptions;

impl Call {
    #[inline]
    pub(crate) fn log_start(&mut self, logger: &LoggerOptions) {
        logger.started(&self.route, self.exchange.request_id.as_str());
        self.exchange.is_logged = !logger.skips(&self.route);
    }

    /// Also tells the client the id in those lines.
    #[inline]
    pub(crate) fn log_end<B>(
        &self,
        logger: &LoggerOptions,
        started: Instant,
        answer: &mut Response<B>,
    ) {
        let (id, principal) = (&self.exchange.request_id, &self.exchange.admission.principal);
        logger.completed(
            &self.route,
            id.as_str(),
            answer.status(),
            started,
            principal.as_ref(),
            answer.extensions().get(),
        );
        answer.headers_mut().insert(RequestId::HEADER, id.0.clone());
    }
}

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::de::DeserializeOwned;

use super::audit::Audit;
use super::decode;
use super::weight::{Weights, reaches};
use crate::contract::RoutePath;
use crate::schema::shape::Kind;
use crate::schema::{Published, ShapeId, Shapes};
use crate::{ConfigError, Contract, Error, ProcedureInfo};

/// A checked procedure, with what it takes to read its input and write its output.
pub struct Format {
    pub(crate) procedure: Arc<ProcedureInfo>,
    pub(crate) route: RoutePath,
    pub(crate) shapes: Arc<Shapes>,
    pub(crate) input: Option<ShapeId>,
    /// Whether it is a tool whose arguments are the fields of its input.
    pub(super) spreads_input: bool,
    audit: Option<Arc<Audit>>,
    pub(super) weights: &'static Weights,
    pub(crate) takes_files: bool,
    recent_output_size: AtomicUsize,
}

impl Format {
    /// Checks a contract and compiles its validators.
    pub(crate) fn all_of(contract: &Contract) -> Result<Vec<Self>, ConfigError> {
        let published = Published::of(contract)?;
        let schemas = published.read()?;
        let (shapes, inputs) = Shapes::compile(&schemas)?;
        let shapes = Arc::new(shapes);
        let mut audits = Vec::new();
        if cfg!(debug_assertions) {
            let (shapes, sent) = Shapes::compile_sent(&schemas)?;
            let shapes = Arc::new(shapes);
            audits.extend(sent.into_iter().map(|sent| (Arc::clone(&shapes), sent)));
        }
        let mut audits = audits.into_iter();
        let formats = schemas.procedures.iter().zip(inputs).map(|(described, input)| {
            let procedure = Arc::new(described.info.clone());
            let audit = |(shapes, sent)| Audit { procedure: Arc::clone(&procedure), shapes, sent };
            let of_tool = described.input.as_ref().filter(|_| procedure.is_tool);
            Self {
                spreads_input: of_tool.is_some_and(|input| schemas.lone_struct(input).is_some()),
                audit: audits.next().map(audit).map(Arc::new),
                procedure,
                route: described.route.clone(),
                shapes: Arc::clone(&shapes),
                input,
                weights: Weights::of(&shapes, input),
                takes_files: reaches(&shapes, input, |kind| matches!(kind, Kind::File(_))),
                recent_output_size: AtomicUsize::new(0),
            }
        });
        Ok(formats.collect())
    }

    /// Fails if serde could never read a part of the input.
    pub(crate) fn rehearse<I: DeserializeOwned>(&self) -> Result<(), ConfigError> {
        let outcome = self.input.map(|input| decode::rehearse::<I>(&self.shapes, input));
        outcome.unwrap_or(Ok(())).map_err(|problem| self.procedure.mistake(problem))
    }

    /// The constant lets a release build drop the code of the checks too.
    #[inline]
    pub(super) fn audit(&self) -> Option<&Arc<Audit>> {
        self.audit.as_ref().filter(|_| cfg!(debug_assertions))
    }

    /// The error as it may be sent.
    pub(crate) fn checked(&self, error: Error) -> Error {
        let error = error.checked_against(&self.procedure.errors);
        self.audit().into_iter().fold(error, |error, audit| audit.error(error))
    }

    #[inline]
    pub(crate) fn weigh(
        &self,
        headers: &http::HeaderMap,
        body: &bytes::Bytes,
        will_do: impl FnOnce(usize) -> bool,
    ) -> usize {
        self.weights.weigh(headers, body, will_do)
    }

    /// Outputs of one procedure tend to be alike, so the last size spares most buffer growth.
    pub(crate) fn expected_output_size(&self) -> usize {
        self.recent_output_size.load(Ordering::Relaxed)
    }

    pub(crate) fn note_output_size(&self, size: usize) {
        // Rounded, so that cores seldom write to this shared value.
        let size = size.min(1 << 20).next_multiple_of(256);
        if size != self.expected_output_size() {
            self.recent_output_size.store(size, Ordering::Relaxed);
        }
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Format").field(&self.procedure.name()).finish()
    }
}

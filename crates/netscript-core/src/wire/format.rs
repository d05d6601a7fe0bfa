use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::weight::Weights;
use crate::contract::RoutePath;
use crate::schema::{Published, ShapeId, Shapes};
use crate::{ConfigError, Contract, ProcedureInfo};

/// A checked procedure, with what it takes to read its input and write its output.
pub struct Format {
    pub(crate) procedure: Arc<ProcedureInfo>,
    pub(crate) route: RoutePath,
    pub(crate) shapes: Arc<Shapes>,
    pub(crate) input: Option<ShapeId>,
    weights: &'static Weights,
    recent_output_size: AtomicUsize,
}

impl Format {
    /// Checks a contract and compiles its validators.
    pub(crate) fn all_of(contract: &Contract) -> Result<Vec<Self>, ConfigError> {
        let published = Published::of(contract)?;
        let schemas = published.read()?;
        let (shapes, inputs) = Shapes::compile(&schemas)?;
        let shapes = Arc::new(shapes);
        let formats = schemas.procedures.iter().zip(inputs).map(|(described, input)| Self {
            procedure: Arc::new(described.info.clone()),
            route: described.route.clone(),
            shapes: Arc::clone(&shapes),
            input,
            weights: Weights::of(&shapes, input),
            recent_output_size: AtomicUsize::new(0),
        });
        Ok(formats.collect())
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

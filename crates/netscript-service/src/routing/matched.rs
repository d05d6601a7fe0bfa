use std::ops::Deref;
use std::sync::Arc;

use http::Extensions;

use super::{Route, Routes, Target};
use crate::ProcedureInfo;

/// The procedure that a request leads to, on RPC or REST. A tower layer finds it in the request's
/// extensions. A batch, a raw route and an unknown path have none.
///
/// It is the match of the request as the layer gets it: a later layer may still rewrite the path.
#[derive(Clone, Debug)]
pub struct MatchedProcedure(Arc<ProcedureInfo>);

impl Deref for MatchedProcedure {
    type Target = ProcedureInfo;

    fn deref(&self) -> &ProcedureInfo {
        &self.0
    }
}

impl Routes {
    /// Shows a layer this match, in place of that of an earlier layer.
    pub(crate) fn expose(&self, route: &Route, extensions: &mut Extensions) {
        match route.target {
            Target::Procedure(found) => {
                let procedure = self.procedures[found].endpoint.procedure();
                extensions.insert(MatchedProcedure(Arc::clone(procedure)))
            }
            _ => extensions.remove(),
        };
    }
}

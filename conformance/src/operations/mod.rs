//! The `operations` profile.

use netscript_service::ServiceBuilder;
use netscript_service::prelude::*;

pub(crate) fn contract() -> Contract {
    Contract::new()
}

pub(crate) async fn service() -> Result<ServiceBuilder, BoxError> {
    Err("this profile is not written yet".into())
}

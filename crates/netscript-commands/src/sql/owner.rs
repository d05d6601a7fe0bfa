//! Which service a row belongs to, where several share a database.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use crate::text::bounded_name;

#[derive(Clone, Default)]
pub(super) struct Owner {
    pub(super) stated: Option<String>,
    /// The services that run a relay on this store or a clone.
    joined: Arc<Mutex<BTreeSet<String>>>,
}

impl Owner {
    pub(super) fn join(&self, service: &str) {
        self.joined.lock().unwrap_or_else(PoisonError::into_inner).insert(service.to_owned());
    }

    /// The name as it is stored, which is empty if there is none.
    pub(super) fn of(&self, caller: Option<&str>) -> String {
        let stored = |name: &str| if name.is_empty() { String::new() } else { bounded_name(name) };
        self.stated.as_deref().or(caller).map(stored).unwrap_or_else(|| {
            // A job that runs beside a service's procedures is that service's too.
            let joined = self.joined.lock().unwrap_or_else(PoisonError::into_inner);
            joined
                .first()
                .filter(|_| joined.len() == 1)
                .map(|name| stored(name))
                .unwrap_or_default()
        })
    }
}

//! Browsers open a socket for any page, with the user's cookies, and apply no CORS to it. So the
//! service does what they would do for a request.

use http::StatusCode;
use http::header::ORIGIN;
use http::request::Parts;

use super::Sockets;
use crate::support::origin::is_own;
use crate::support::refusal::Refusal;
use crate::transport::claims::IdentityHeaders;

/// In the extensions of an upgrade whose remaining credentials can only be a layer's.
#[derive(Clone)]
pub(super) struct Stripped;

enum Page {
    /// The service's own, one that may send credentials, or no page at all.
    Trusted,
    /// CORS lists it, but without credentials.
    Listed,
    Foreign,
}

impl Sockets {
    pub(super) fn check_origin(&self, upgrade: &Parts) -> Result<(), Box<Refusal>> {
        let message = "CORS does not list the origin of this page";
        match self.page(upgrade) {
            Page::Foreign => Err(Refusal::new(StatusCode::FORBIDDEN, "FORBIDDEN", message)),
            Page::Trusted | Page::Listed => Ok(()),
        }
    }

    /// A page cannot add a header to an upgrade. So any credential there is the user's, or what a
    /// gateway has made of that, and only a trusted page may use it.
    pub(in crate::transport) fn drop_ambient_credentials(
        &self,
        upgrade: &mut Parts,
        identity: &IdentityHeaders,
    ) {
        if !matches!(self.page(upgrade), Page::Trusted)
            && upgrade.extensions.insert(Stripped).is_none()
        {
            for name in identity.credentials.iter().chain(&identity.trusted) {
                upgrade.headers.remove(name);
            }
        }
    }

    fn page(&self, upgrade: &Parts) -> Page {
        let Parts { uri, headers, extensions, .. } = upgrade;
        let origin = headers.get(ORIGIN);
        if origin.is_none_or(|origin| is_own(origin, uri, headers, extensions.get())) {
            return Page::Trusted;
        }
        match self.cors.as_ref().filter(|cors| cors.allows(origin)) {
            Some(cors) if cors.allows_credentials() => Page::Trusted,
            Some(_) => Page::Listed,
            None => Page::Foreign,
        }
    }
}

//! Options of the JWT authenticator. None of these fetches anything.

use netscript_service::auth::{JwtAlgorithm, JwtAuthenticator, JwtKeys};

const SECRET: &str = "a-shared-secret-of-at-least-32-bytes";

#[test]
fn unsafe_options_are_refused() {
    let https = || JwtKeys::jwks("https://id.invalid/keys");
    for (audience, keys, problem) in [
        (" ", https(), "must not be blank"),
        ("orders", JwtKeys::secret(&SECRET[..31]), "at least 32 bytes"),
        ("orders", JwtKeys::secret(SECRET).algorithms([JwtAlgorithm::RS256]), "algorithms"),
        ("orders", https().algorithms([JwtAlgorithm::RS256, JwtAlgorithm::HS256]), "algorithms"),
        ("orders", JwtKeys::private_key(SECRET), "PEM text"),
        ("orders", JwtKeys::private_key("").algorithms([JwtAlgorithm::HS256]), "algorithms"),
        ("orders", https().algorithms([]), "algorithms"),
        ("orders", JwtKeys::jwks("http://id.invalid/keys"), "https URL"),
        ("orders", JwtKeys::jwks("http://localhost.invalid/keys"), "https URL"),
        ("orders", JwtKeys::jwks("ftp://id.invalid").allow_insecure_transport(), "https URL"),
    ] {
        let error = JwtAuthenticator::new("issuer", audience, keys).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
    let cleartext = JwtKeys::discovered().allow_insecure_transport();
    assert!(JwtAuthenticator::new("http://id.invalid", "orders", cleartext).is_ok());
}

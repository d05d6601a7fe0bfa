//! Tokens of a service's own, and the places where they travel.

use std::time::Duration;

use netscript_service::auth::{
    Authenticator, AuthnRequest, AuthnResult, CredentialSource, JwtAlgorithm, JwtAuthenticator,
    JwtKeys,
};
use netscript_service::http::HeaderValue;
use netscript_service::prelude::*;
use serde_json::json;

use crate::support::{Log, build_error, get, send, under, whoami};

const HOUR: Duration = Duration::from_secs(3600);

fn tokens() -> JwtAuthenticator {
    JwtAuthenticator::new("shop", "orders", JwtKeys::secret([7; 64])).unwrap()
}

fn issue(tokens: &JwtAuthenticator, principal: &Principal) -> String {
    tokens.signer(HOUR).unwrap().issue(principal).unwrap()
}

#[tokio::test]
async fn a_token_gives_its_principal_back_under_any_options() {
    let keys = JwtKeys::secret([7; 64]).algorithms([JwtAlgorithm::HS512]);
    let renamed = JwtAuthenticator::new("shop", "orders", keys).unwrap().audience_claim("azp");
    let renamed = renamed.subject_claim("uid").scopes_claim("can").roles_claim("realm.roles");
    let ada = Principal::new("ada").with_scopes(["a", "b"]).with_roles(["Team Admin"]);
    let ada = ada.with_claim("tenant", "acme");
    for tokens in [tokens(), renamed] {
        let first = tokens.verify(&issue(&tokens, &ada)).await.unwrap();
        let again = tokens.verify(&issue(&tokens, &first)).await.unwrap();
        for found in [first, again] {
            assert_eq!(
                (found.subject(), found.scopes(), found.roles()),
                ("ada", ada.scopes(), ada.roles())
            );
            let claims = found.claims();
            assert_eq!(claims["tenant"], "acme");
            assert_eq!(claims["exp"].as_u64().unwrap() - claims["iat"].as_u64().unwrap(), 3600);
        }
    }
}

#[tokio::test]
async fn a_principals_claims_grant_nothing_and_move_no_date() {
    let claims = json!({ "sub": "root", "scp": "admin", "roles": ["admin"], "exp": 1, "nbf": u32::MAX, "iss": "x", "aud": "x" });
    let eve = Principal::new("eve").with_claims(claims.as_object().unwrap().clone());
    let found = tokens().verify(&issue(&tokens(), &eve)).await.unwrap();
    assert_eq!((found.subject(), found.scopes().len(), found.roles().len()), ("eve", 0, 0));
}

#[tokio::test]
async fn verify_refuses_what_the_guard_would() {
    let ada = Principal::new("ada");
    let other = |audience, secret| JwtAuthenticator::new("shop", audience, JwtKeys::secret(secret));
    let others = [other("billing", [7; 64]), other("orders", [8; 64])].map(Result::unwrap);
    for token in others.map(|it| issue(&it, &ada)).into_iter().chain(["".into(), "a.b.c".into()]) {
        let error = tokens().verify(&token).await.unwrap_err();
        assert_eq!((error.status().as_u16(), error.message()), (401, "invalid-credential"));
    }
}

#[test]
fn what_could_not_work_is_refused() {
    let public_keys = JwtAuthenticator::new("https://id.invalid", "orders", JwtKeys::discovered());
    assert!(public_keys.unwrap().signer(HOUR).unwrap_err().to_string().contains("secret"));
    assert!(tokens().signer(Duration::ZERO).is_err() && tokens().signer(Duration::MAX).is_err());

    let (signer, ada) = (tokens().signer(HOUR).unwrap(), || Principal::new("ada"));
    for (principal, problem) in [
        (Principal::new(" "), "subject"),
        (ada().with_scopes(["read admin"]), "one word"),
        (ada().with_claim("token_use", "refresh"), "no access token"),
    ] {
        assert!(signer.issue(&principal).unwrap_err().to_string().contains(problem));
    }
    assert!(signer.cookie(&ada()).unwrap_err().to_string().contains("reads no cookie"));

    for (sources, problem) in
        [(vec![], "at least one"), (vec![CredentialSource::authorization("Token ")], "one word")]
    {
        let service = under(AuthPolicy::guarded(tokens().read_from(sources)), Router::new());
        assert!(build_error(service).contains(problem));
    }
}

#[test]
fn a_cookie_lasts_as_long_as_its_token() {
    let signer = tokens().read_from([CredentialSource::cookie("jwt")]).signer(HOUR).unwrap();
    let line = HeaderValue::try_from(signer.cookie(&Principal::new("ada")).unwrap()).unwrap();
    let line = line.to_str().unwrap();
    assert!(line.starts_with("jwt=ey") && line.ends_with("Lax; Max-Age=3600; HttpOnly; Secure"));
    assert!(signer.cookie(&Principal::new("a".repeat(4000))).is_err());
}

#[tokio::test]
async fn a_token_is_read_only_where_the_document_says() {
    let token = issue(&tokens(), &Principal::new("ada"));
    let places = [
        (CredentialSource::bearer(), "authorization", "Bearer ", "bearerAuth", "Bearer"),
        (CredentialSource::authorization("Token"), "authorization", "token ", "tokenAuth", "Token"),
        (CredentialSource::header("X-Jwt"), "x-jwt", "", "xJwtHeader", r#"ApiKey header="X-Jwt""#),
        (
            CredentialSource::cookie("jwt"),
            "cookie",
            "a=b; jwt=",
            "jwtCookie",
            r#"Cookie name="jwt""#,
        ),
    ];
    for (source, own_header, own_prefix, scheme, challenge) in &places {
        let router =
            whoami([("me", Some(Access::required())), ("maybe", Some(Access::optional()))])
                .procedure(
                    Procedure::<(), ()>::new("login").access(Access::anonymous()),
                    async |_, ()| Err(Error::unauthorized("Wrong password")),
                );
        let auth = AuthPolicy::guarded(tokens().read_from([source.clone()])).public_docs();
        let app = under(auth, router).build().unwrap();
        for (place, header, prefix, ..) in &places {
            let answer =
                send(&app, "GET /api/me", &[(header, &format!("{prefix}{token}"))], "").await;
            assert_eq!(
                answer.status(),
                if place == source { 200 } else { 401 },
                "{source:?} {place:?}"
            );
        }
        for line in ["GET /api/me", "POST /api/login"] {
            assert_eq!(
                send(&app, line, &[], "").await.header("www-authenticate"),
                Some(*challenge)
            );
        }
        let forged = format!("{own_prefix}{token}x");
        assert_eq!(send(&app, "GET /api/maybe", &[(own_header, &forged)], "").await.status(), 401);
        let document = get(&app, "/api/openapi.json").await.json();
        assert_eq!(document["paths"]["/me"]["get"]["security"], json!([{ *scheme: [] }]));
        assert_eq!(document["components"]["securitySchemes"].as_object().unwrap().len(), 1);
    }
}

#[tokio::test]
async fn a_wrapper_that_hides_the_cookie_from_the_service_lets_nobody_in() {
    struct Forgetful(JwtAuthenticator);

    impl Authenticator for Forgetful {
        async fn authenticate(&self, request: AuthnRequest<'_>) -> Result<AuthnResult, BoxError> {
            self.0.authenticate(request).await
        }
    }

    let (log, tokens) = (Log::capture(), tokens().read_from([CredentialSource::cookie("jwt")]));
    let cookie = format!("jwt={}", issue(&tokens, &Principal::new("ada")));
    let app =
        under(AuthPolicy::guarded(Forgetful(tokens)), whoami([("me", None)])).build().unwrap();
    assert_eq!(send(&app, "GET /api/me", &[("cookie", &cookie)], "").await.status(), 503);
    assert_eq!(log.lines_with("credential_sources").len(), 1);
}

#[test]
fn a_secret_is_never_published() {
    assert_eq!(tokens().signer(HOUR).unwrap().public_keys(), json!({ "keys": [] }));
}

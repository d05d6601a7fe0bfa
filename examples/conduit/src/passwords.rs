//! Passwords, hashed with Argon2id.

use argon2::{Argon2, PasswordHash, PasswordHasher, PasswordVerifier};
use netscript_service::prelude::*;
use tokio::{sync::Semaphore, task::spawn_blocking};

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("x-message" = { "too_small": "can't be blank", "regex": "is too short" }))]
pub(crate) struct Password(#[schemars(length(min = 1), regex(pattern = r"[\s\S]{8}"))] String);

pub(crate) async fn hash(Password(password): Password) -> Result<String, Error> {
    Ok(aside(move || Argon2::default().hash_password(password.as_bytes())).await??.to_string())
}

pub(crate) async fn matches(password: String, hash: &str) -> Result<bool, Error> {
    let hash = PasswordHash::new(hash)?;
    aside(move || Argon2::default().verify_password(password.as_bytes(), &hash).is_ok()).await
}

/// A hash keeps a core and 19 MiB busy, so only a few run at once, and none on an async thread.
async fn aside<T: Send + 'static>(job: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
    static TURNS: Semaphore = Semaphore::const_new(4);
    let _turn = TURNS.acquire().await?;
    Ok(spawn_blocking(job).await?)
}

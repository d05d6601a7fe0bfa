//! Conduit, the blogging API of RealWorld.

mod articles;
mod comments;
mod errors;
mod passwords;
mod profiles;
mod users;

use netscript_service::auth::{CredentialSource, JwtAuthenticator, JwtKeys, JwtSigner};
use netscript_service::prelude::*;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePool};

struct Conduit {
    db: SqlitePool,
    signer: JwtSigner,
}

/// The id of the user who has signed in, if one has.
fn caller(cx: &Context) -> Option<i64> {
    cx.try_principal()?.subject().parse().ok()
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let url = std::env::var("DATABASE_URL").unwrap_or("sqlite:conduit.db".into());
    let file = url.parse::<SqliteConnectOptions>()?.create_if_missing(true);
    let db = SqlitePool::connect_with(file.journal_mode(SqliteJournalMode::Wal)).await?;
    sqlx::migrate!().run(&db).await?;

    let key: Vec<u8> = sqlx::query_scalar("SELECT secret FROM token_key").fetch_one(&db).await?;
    let tokens = JwtAuthenticator::new("conduit", "conduit", JwtKeys::secret(key))?
        .read_from([CredentialSource::authorization("Token")]);
    let signer = tokens.signer(std::time::Duration::from_hours(24))?;

    let conduit = Arc::new(Conduit { db: db.clone(), signer });
    let router = users::UsersContract::router(conduit.clone())
        .merge(profiles::ProfilesContract::router(conduit.clone()))
        .merge(articles::ArticlesContract::router(conduit.clone()))
        .merge(comments::CommentsContract::router(conduit));
    let options = ServiceOptions::new("conduit", AuthPolicy::guarded(tokens).public_docs());
    let service = define_service(router, options.database(db)).with_error_mapper(errors::ByField);
    service.port_from_env(3000).await?.wait().await?;
    Ok(())
}

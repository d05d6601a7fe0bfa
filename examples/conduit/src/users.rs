//! Signing up, signing in, and one's own account.

use netscript_service::prelude::*;
use sqlx::{FromRow, Row, sqlite::SqliteRow};

use crate::errors::{Email, Text};
use crate::passwords::{self, Password};
use crate::{Conduit, caller};

#[contract(path = "users", tag = "Users")]
pub(crate) trait Users {
    /// Sign up.
    #[procedure(post = "/users", status = 201, auth = none)]
    async fn register(&self, cx: Context, input: UserIn<NewUser>) -> Account<UserError>;
    /// Sign in.
    #[procedure(post = "/users/login", auth = none)]
    async fn login(&self, cx: Context, input: UserIn<Login>) -> Account<LoginError>;
    /// Read your account.
    #[procedure(get = "/user", auth = required)]
    async fn current(&self, cx: Context) -> Result<UserIn<User>, Error>;
    /// Change your account.
    #[procedure(put = "/user", auth = required)]
    async fn update(&self, cx: Context, input: UserIn<UserChanges>) -> Account<UserError>;
}

type Account<E> = Result<UserIn<User>, Error<E>>;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct UserIn<T> {
    user: T,
}

#[derive(Serialize, JsonSchema, FromRow)]
pub(crate) struct User {
    username: String,
    email: String,
    bio: Option<String>,
    image: Option<String>,
    #[sqlx(skip)]
    token: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct NewUser {
    username: Text,
    email: Email,
    password: Password,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Login {
    email: Email,
    password: Text,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct UserChanges {
    username: Omittable<Text>,
    email: Omittable<Email>,
    password: Omittable<Password>,
    bio: Patch<String>,
    image: Patch<String>,
}

#[derive(ProcedureError)]
pub(crate) enum UserError {
    #[procedure_error(status = 409, message = "has already been taken")]
    UsernameTaken,
    #[procedure_error(status = 409, message = "has already been taken")]
    EmailTaken,
}

#[derive(ProcedureError)]
pub(crate) enum LoginError {
    #[procedure_error(status = 401, message = "invalid")]
    CredentialsInvalid,
}

impl Users for Conduit {
    async fn register(&self, _: Context, UserIn { user }: UserIn<NewUser>) -> Account<UserError> {
        let sql = "INSERT INTO users (username, email, password_hash) VALUES (?, ?, ?) RETURNING *";
        let hash = passwords::hash(user.password).await?;
        let insert = sqlx::query(sql).bind(user.username).bind(user.email).bind(hash);
        Ok(self.account(&insert.fetch_one(&self.db).await.map_err(taken)?)?)
    }

    async fn login(&self, _: Context, UserIn { user }: UserIn<Login>) -> Account<LoginError> {
        let select = sqlx::query("SELECT * FROM users WHERE email = ?").bind(user.email);
        let row = select.fetch_optional(&self.db).await?.ok_or(LoginError::CredentialsInvalid)?;
        if !passwords::matches(user.password.0, row.try_get("password_hash")?).await? {
            return Err(LoginError::CredentialsInvalid.into());
        }
        Ok(self.account(&row)?)
    }

    async fn current(&self, cx: Context) -> Result<UserIn<User>, Error> {
        let select = sqlx::query("SELECT * FROM users WHERE id = ?").bind(caller(&cx));
        self.account(&select.fetch_one(&self.db).await?)
    }

    async fn update(&self, cx: Context, input: UserIn<UserChanges>) -> Account<UserError> {
        let UserChanges { username, email, password, bio, image } = input.user;
        let hash = match password {
            Omittable::Value(password) => Some(passwords::hash(password).await?),
            Omittable::Absent => None,
        };
        // An empty text clears the field, and so does `null`.
        let [bio, image] = [bio, image].map(|it| it.into_change().map(Option::unwrap_or_default));
        let sql = "UPDATE users SET username = coalesce(?, username), email = coalesce(?, email),
            password_hash = coalesce(?, password_hash), bio = nullif(coalesce(?, bio), ''),
            image = nullif(coalesce(?, image), '') WHERE id = ? RETURNING *";
        let update = sqlx::query(sql).bind(username.into_option()).bind(email.into_option());
        let update = update.bind(hash).bind(bio).bind(image).bind(caller(&cx));
        Ok(self.account(&update.fetch_one(&self.db).await.map_err(taken)?)?)
    }
}

impl Conduit {
    fn account(&self, row: &SqliteRow) -> Result<UserIn<User>, Error> {
        let token = self.signer.issue(&Principal::new(row.try_get::<i64, _>("id")?.to_string()))?;
        Ok(UserIn { user: User { token, ..User::from_row(row)? } })
    }
}

fn taken(error: sqlx::Error) -> Error<UserError> {
    match error.as_database_error().filter(|it| it.is_unique_violation()) {
        Some(it) if it.message().ends_with("users.email") => UserError::EmailTaken.into(),
        Some(_) => UserError::UsernameTaken.into(),
        None => error.into(),
    }
}

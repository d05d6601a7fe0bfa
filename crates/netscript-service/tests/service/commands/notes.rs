//! A service whose one command saves a note in the caller's tenant.

use netscript_service::auth::StaticCredentials;
use netscript_service::commands::sqlx::{self, SqliteConnection};
use netscript_service::commands::testing::{MemoryConnection, MemoryStore};
use netscript_service::commands::*;
use netscript_service::http::{HeaderMap, Request};
use netscript_service::prelude::*;
use netscript_service::{ServiceApp, ServiceBuilder};
use serde_json::{Value, json};

pub(super) const KEY: &str = "0123456789abcdef";

/// The subject `user:ada` in the tenant `acme`, and the usual key.
pub(super) const ADA: [(&str, &str); 2] =
    [("authorization", "Bearer acme"), ("idempotency-key", KEY)];

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Note {
    text: String,
    version: Option<String>,
}

#[derive(Debug, ProcedureError)]
pub(super) enum NoteError {
    #[procedure_error(status = 400)]
    Blank { length: u8 },
}

pub(super) struct Tenant(String);

impl<S: Sync> FromCall<S> for Tenant {
    async fn from_call(_: &S, cx: &Context) -> Result<Self, Error> {
        let claim = cx.try_principal().and_then(|user| user.claims().get("tenant")?.as_str());
        Ok(Self(claim.unwrap_or("guests").to_owned()))
    }
}

#[contract]
pub(super) trait Notes {
    #[procedure(auth = required, idempotent)]
    async fn save(&self, cx: Context<Tenant>, note: Note) -> Result<String, Error<NoteError>>;

    #[procedure(auth = none, idempotent)]
    async fn sign(&self, cx: Context<Tenant>, note: Note) -> Result<String, Error<NoteError>>;

    #[procedure(auth = none, idempotent)]
    async fn scribble(&self, cx: Context<Tenant>, note: Note) -> Result<String, Error<NoteError>>;

    #[procedure(auth = required)]
    async fn jot(&self, cx: Context<Tenant>, note: Note) -> Result<String, Error<NoteError>>;

    #[procedure(get = "/peek", auth = required)]
    async fn peek(&self, cx: Context<Tenant>, note: Note) -> Result<String, Error<NoteError>>;
}

pub(super) struct Save;

impl Command for Save {
    const DEFINITION: Definition =
        Definition::new("notes.save", 1, Audit::Required, Outbox::Required).with_optional_key();
    /// The tenant and the text.
    type Input = (String, String);
    type Output = String;
    type Error = NoteError;

    fn scope(&self, (tenant, _): &Self::Input, _: &Actor) -> String {
        tenant.clone()
    }
}

fn record(execution: &mut Execution, saved: String) -> Result<String, CommandError<NoteError>> {
    execution.audit(AuditRecord::new("save", "note", 1))?;
    execution.publish(Message::new("inbox", "note.saved", &saved))?;
    Ok(saved)
}

impl Handle<MemoryStore> for Save {
    async fn handle(
        &self,
        tx: &mut MemoryConnection,
        execution: &mut Execution,
        (tenant, text): Self::Input,
    ) -> Result<String, CommandError<NoteError>> {
        if text.is_empty() {
            return Err(CommandError::Handler(NoteError::Blank { length: 0 }));
        }
        if execution.envelope().expected_version().is_some_and(|text| tx.get(&tenant) != Some(text))
        {
            return Err(execution.conflict());
        }
        tx.set(&tenant, &text);
        record(execution, text)
    }
}

impl Handle<SqliteStore> for Save {
    async fn handle(
        &self,
        tx: &mut SqliteConnection,
        execution: &mut Execution,
        (tenant, text): Self::Input,
    ) -> Result<String, CommandError<NoteError>> {
        let insert = sqlx::query_scalar("INSERT INTO note VALUES ($1, $2) RETURNING rowid");
        let id: i64 = insert.bind(&tenant).bind(text).fetch_one(tx).await?;
        record(execution, format!("{tenant}/{id}"))
    }
}

pub(super) struct Desk<S>(Executor<S>);

impl<S: Store> Notes for Desk<S>
where
    Save: Handle<S> + Command<Input = (String, String), Output = String, Error = NoteError>,
{
    async fn save(&self, cx: Context<Tenant>, note: Note) -> Result<String, Error<NoteError>> {
        let call = cx.execute(&self.0, &Save, (cx.0.clone(), note.text));
        Ok(call.with_expected_version(note.version).await?)
    }

    async fn sign(&self, cx: Context<Tenant>, note: Note) -> Result<String, Error<NoteError>> {
        let call = cx.execute(&self.0, &Save, (cx.0.clone(), note.text));
        Ok(call.with_actor(Actor::system("guest book")).await?)
    }

    async fn scribble(&self, cx: Context<Tenant>, note: Note) -> Result<String, Error<NoteError>> {
        self.save(cx, note).await
    }

    async fn jot(&self, cx: Context<Tenant>, note: Note) -> Result<String, Error<NoteError>> {
        self.save(cx, note).await
    }

    async fn peek(&self, cx: Context<Tenant>, note: Note) -> Result<String, Error<NoteError>> {
        self.save(cx, note).await
    }
}

pub(super) fn service<S>(executor: Executor<S>) -> ServiceBuilder
where
    Desk<S>: Notes + Send + Sync + 'static,
{
    let router = NotesContract::router(Arc::new(Desk(executor)));
    let ada = |tenant: &str| Principal::new("user:ada").with_claim("tenant", tenant);
    let users = [("acme", ada("acme")), ("globex", ada("globex")), ("nowhere", ada(""))];
    let auth = AuthPolicy::guarded(StaticCredentials::new(users))
        .authorizer(ContractAuthorizer::new(router.contract()).unwrap());
    create_service(router, "notes").with_auth(auth).with_rpc_options(RpcOptions::new().batching())
}

pub(super) fn in_memory() -> (ServiceApp, MemoryStore) {
    let store = MemoryStore::new();
    (service(Executor::new(store.clone())).build().unwrap(), store)
}

pub(super) async fn sqlite() -> SqliteStore {
    let store = SqliteStore::connect("sqlite::memory:").await.unwrap();
    store.migrate_with(&["CREATE TABLE note (tenant text, text text)"]).await.unwrap();
    store
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    pub(super) body: Value,
}

impl Answer {
    /// `applied`, `replayed`, or the error's status and code.
    pub(super) fn outcome(&self) -> String {
        match (self.status, self.headers.get("idempotent-replayed")) {
            (200, None) => "applied".into(),
            (200, Some(mark)) if mark == "true" => "replayed".into(),
            (status, None) => format!("{status} {}", self.body["code"].as_str().unwrap()),
            _ => panic!("a stray replay mark: {self:?}"),
        }
    }
}

pub(super) async fn post(
    app: &ServiceApp,
    path: &str,
    headers: &[(&str, impl AsRef<[u8]>)],
    body: Value,
) -> Answer {
    let request = Request::post(path).header("content-type", "application/json");
    let request = headers
        .iter()
        .fold(request, |request, (name, value)| request.header(*name, value.as_ref()));
    let response = app.request(request.body(body.to_string()).unwrap()).await.unwrap();
    let (head, body) = response.into_parts();
    let body = serde_json::from_slice(&body).unwrap();
    Answer { status: head.status.as_u16(), headers: head.headers, body }
}

/// Saves the note `one`.
pub(super) async fn save(app: &ServiceApp, headers: &[(&str, impl AsRef<[u8]>)]) -> Answer {
    post(app, "/api/save", headers, json!({ "text": "one" })).await
}

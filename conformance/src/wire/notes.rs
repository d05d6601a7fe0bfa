use std::collections::BTreeMap;

use netscript_service::prelude::*;
use tokio::sync::Mutex;

use super::Wire;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    #[default]
    Draft,
    Published,
    Archived,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Author {
    #[schemars(length(min = 1))]
    display_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(email)]
    email: Option<String>,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Note {
    id: i32,
    slug: String,
    title: String,
    status: Status,
    priority: i32,
    tags: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    author: Option<Author>,
    due_at: Option<Date>,
    created_at: Date,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct NewNote {
    #[schemars(regex(pattern = "^[a-z0-9-]+$"))]
    slug: String,
    #[schemars(length(min = 1, max = 80))]
    title: String,
    #[serde(default)]
    status: Status,
    #[serde(default = "number::<3>")]
    #[schemars(range(min = 1, max = 5))]
    priority: i32,
    #[serde(default)]
    #[schemars(length(max = 5))]
    tags: Vec<String>,
    author: Option<Author>,
    due_at: Option<Date>,
}

pub(super) const fn number<const N: i32>() -> i32 {
    N
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct NoteId {
    #[schemars(range(min = 1))]
    id: i32,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Filter {
    status: Option<Status>,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default = "number::<20>")]
    #[schemars(range(min = 1, max = 100))]
    limit: i32,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct NoteList {
    items: Vec<Note>,
    total: i32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct NoteChange {
    #[serde(flatten)]
    note: NoteId,
    #[schemars(length(min = 1, max = 80))]
    title: Option<String>,
    status: Option<Status>,
    #[serde(default)]
    due_at: Patch<Date>,
}

#[derive(ProcedureError)]
pub(super) enum Missing {
    NotFound { id: i32 },
}

#[derive(ProcedureError)]
pub(super) enum Taken {
    #[procedure_error(message = "Slug already taken")]
    Conflict { slug: String },
}

#[contract(path = "notes", tag = "notes")]
pub(super) trait Notes {
    /// Create a note.
    ///
    /// Slugs are unique.
    #[procedure(post = "/notes", status = 201)]
    async fn create(&self, cx: Context, input: NewNote) -> Result<Note, Error<Taken>>;

    #[procedure(get = "/notes/{id}")]
    async fn get(&self, cx: Context, input: NoteId) -> Result<Note, Error<Missing>>;

    #[procedure(get = "/notes")]
    async fn list(&self, cx: Context, input: Filter) -> Result<NoteList, Error>;

    #[procedure(patch = "/notes/{id}")]
    async fn update(&self, cx: Context, input: NoteChange) -> Result<Note, Error<Missing>>;

    #[procedure(delete = "/notes/{id}", status = 204)]
    async fn remove(&self, cx: Context, input: NoteId) -> Result<(), Error<Missing>>;
}

pub(super) type Shelf = Mutex<Stored>;

#[derive(Default)]
pub(super) struct Stored {
    last_id: i32,
    by_id: BTreeMap<i32, Note>,
}

impl Notes for Wire {
    async fn create(&self, _: Context, input: NewNote) -> Result<Note, Error<Taken>> {
        let NewNote { slug, title, status, priority, tags, author, due_at } = input;
        let mut notes = self.notes.lock().await;
        if notes.by_id.values().any(|note| note.slug == slug) {
            return Err(Taken::Conflict { slug }.into());
        }
        notes.last_id += 1;
        let (id, created_at) = (notes.last_id, Date::now());
        let note = Note { id, slug, title, status, priority, tags, author, due_at, created_at };
        notes.by_id.insert(id, note.clone());
        Ok(note)
    }

    async fn get(&self, _: Context, NoteId { id }: NoteId) -> Result<Note, Error<Missing>> {
        Ok(self.notes.lock().await.by_id.get(&id).ok_or(Missing::NotFound { id })?.clone())
    }

    async fn list(&self, _: Context, filter: Filter) -> Result<NoteList, Error> {
        let notes = self.notes.lock().await;
        let matching = notes.by_id.values().filter(|note| {
            filter.status.is_none_or(|status| status == note.status)
                && filter.tags.iter().all(|tag| note.tags.contains(tag))
        });
        let items = matching.clone().take(filter.limit.try_into()?).cloned().collect();
        Ok(NoteList { items, total: matching.count().try_into()? })
    }

    async fn update(&self, _: Context, change: NoteChange) -> Result<Note, Error<Missing>> {
        let (mut notes, id) = (self.notes.lock().await, change.note.id);
        let note = notes.by_id.get_mut(&id).ok_or(Missing::NotFound { id })?;
        if let Some(title) = change.title {
            note.title = title;
        }
        note.status = change.status.unwrap_or(note.status);
        change.due_at.apply_to(&mut note.due_at);
        Ok(note.clone())
    }

    async fn remove(&self, _: Context, NoteId { id }: NoteId) -> Result<(), Error<Missing>> {
        self.notes.lock().await.by_id.remove(&id).ok_or(Missing::NotFound { id })?;
        Ok(())
    }
}

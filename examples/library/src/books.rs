//! A flattened pagination query, a PATCH, and a handler's unit test.

use netscript_service::prelude::*;

use crate::Library;
use crate::tenant::Tenant;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct Book {
    id: u32,
    title: String,
    shelf: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct NewBook {
    #[schemars(length(min = 1, max = 200))]
    title: String,
    shelf: Option<String>,
}

/// Any list can flatten this into its query.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
struct Page {
    #[schemars(range(max = 1_000_000))]
    offset: usize,
    #[schemars(range(min = 1, max = 100))]
    limit: usize,
}

impl Default for Page {
    fn default() -> Self {
        Self { offset: 0, limit: 20 }
    }
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Search {
    /// Part of the title.
    #[serde(default)]
    title: String,
    #[serde(flatten)]
    page: Page,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Move {
    id: u32,
    /// `null` takes the book off its shelf.
    #[serde(default)]
    shelf: Patch<String>,
}

#[derive(Debug, ProcedureError)]
pub(crate) enum BookError {
    /// No such book.
    #[procedure_error(status = 404)]
    BookNotFound { id: u32 },
}

#[contract(path = "books", tag = "Books")]
pub(crate) trait Books {
    /// Add a book.
    #[procedure(post = "/books", status = 201, auth = required)]
    async fn add(&self, cx: Context<Self::Cx>, input: NewBook) -> Result<Book, Error>;

    /// Search the catalogue.
    #[procedure(get = "/books", auth = required)]
    async fn search(&self, cx: Context<Self::Cx>, input: Search) -> Result<Vec<Book>, Error>;

    /// Move a book.
    #[procedure(patch = "/books/{id}", auth = required)]
    async fn update(&self, cx: Context<Self::Cx>, input: Move) -> Result<Book, Error<BookError>>;
}

impl Books for Library {
    type Cx = Tenant;

    async fn add(&self, cx: Context<Tenant>, input: NewBook) -> Result<Book, Error> {
        let mut books = self.books.lock().await;
        let books = books.entry(cx.name.clone()).or_default();
        let book =
            Book { id: u32::try_from(books.len())? + 1, title: input.title, shelf: input.shelf };
        books.insert(book.id, book.clone());
        Ok(book)
    }

    async fn search(&self, cx: Context<Tenant>, input: Search) -> Result<Vec<Book>, Error> {
        let books = self.books.lock().await;
        let own = books.get(&cx.name).into_iter().flat_map(|books| books.values());
        let found = own.filter(|book| book.title.contains(&input.title));
        Ok(found.skip(input.page.offset).take(input.page.limit).cloned().collect())
    }

    async fn update(&self, cx: Context<Tenant>, input: Move) -> Result<Book, Error<BookError>> {
        let mut books = self.books.lock().await;
        let book = books.get_mut(&cx.name).and_then(|books| books.get_mut(&input.id));
        let book = book.ok_or(BookError::BookNotFound { id: input.id })?;
        input.shelf.apply_to(&mut book.shelf);
        Ok(book.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_tenant_cannot_move_another_tenants_book() {
        let library = Library::new();
        let call_by = |name: &str| Context::test().with(Tenant { name: name.into() });
        let book = library
            .add(call_by("town"), NewBook { title: "Emma".into(), shelf: None })
            .await
            .unwrap();

        let moved =
            library.update(call_by("school"), Move { id: book.id, shelf: Patch::Null }).await;
        assert_eq!(moved.unwrap_err().code(), "BOOK_NOT_FOUND");
    }
}

//! The `clients` profile: what generated clients find hard. Procedures tell what they received.

use std::collections::BTreeMap;

use netscript_service::ServiceBuilder;
use netscript_service::auth::StaticCredentials;
use netscript_service::prelude::*;
use serde_json::Value;

/// Where a book stands.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Shelf {
    /// Anyone may borrow it.
    Open,
    /// On request.
    Closed,
    Lost,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Filter {
    author: Option<String>,
    shelf: Option<Shelf>,
    #[serde(default)]
    tags: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Years {
    first: u16,
    last: Option<u16>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Sort {
    field: String,
    descending: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Search {
    filter: Filter,
    years: Option<Years>,
    sort: Option<Vec<Sort>>,
    labels: Option<BTreeMap<String, String>>,
    ids: Option<Vec<u32>>,
    since: Option<Date>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Card {
    last4: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "method", rename_all = "lowercase")]
enum Payment {
    /// Holds a struct.
    Card(Card),
    Cash,
    Voucher {
        code: String,
    },
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Purchase {
    cents: u32,
    #[serde(flatten)]
    payment: Payment,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Book {
    title: String,
    shelf: Shelf,
    added: Date,
    copies: u64,
    extra: Value,
    notes: BTreeMap<String, Value>,
    size: (u16, u16),
    purchase: Purchase,
    refund: Option<Payment>,
}

#[derive(Serialize, JsonSchema)]
struct Page<T> {
    items: Vec<T>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Meta {
    width: u16,
    shelf: Shelf,
}

#[derive(Deserialize, JsonSchema)]
struct Upload {
    file: File,
    extras: Vec<File>,
    meta: Meta,
    crops: Vec<Meta>,
    tags: Vec<String>,
    caption: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Uploaded {
    /// The text of each file.
    contents: Vec<String>,
    meta: Meta,
    crops: Vec<Meta>,
    tags: Vec<String>,
    caption: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct BookId {
    #[schemars(range(min = 1))]
    id: u32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Removal {
    id: u32,
    #[serde(default)]
    force: bool,
}

#[derive(ProcedureError)]
enum Missing {
    /// There is no such book.
    #[procedure_error(status = 404)]
    NoBook(BookId),
}

#[derive(ProcedureError)]
enum Unremovable {
    /// There is no such book.
    #[procedure_error(status = 404)]
    NoBook(BookId),
    /// Someone has it.
    #[procedure_error(status = 409)]
    OnLoan,
}

#[contract(tag = "Books")]
trait Books {
    /// Search the books
    #[procedure(get = "/books", auth = none)]
    async fn search(&self, cx: Context, input: Search) -> Result<Page<Search>, Error>;

    /// Add a book
    #[procedure(post = "/books", status = 201, scopes = ["books:write"])]
    async fn add(&self, cx: Context, input: Book) -> Result<Page<Book>, Error>;

    /// Remove a book
    #[procedure(delete = "/books/{id}", scopes = ["books:write"])]
    async fn remove(&self, cx: Context, input: Removal) -> Result<Removal, Error<Unremovable>>;

    /// Fetch a cover
    #[procedure(get = "/covers/{id}", auth = optional)]
    async fn download(&self, cx: Context, input: BookId) -> Result<File, Error<Missing>>;

    /// Upload covers
    #[procedure(post = "/covers")]
    async fn upload(&self, cx: Context, input: Upload) -> Result<Uploaded, Error>;

    /// Store one cover
    #[procedure(put = "/covers")]
    async fn store(&self, cx: Context, input: File) -> Result<Vec<u8>, Error>;

    /// Close the library
    #[procedure(post = "/closure", roles = ["admin"])]
    async fn close(&self, cx: Context) -> Result<(), Error>;
}

struct Library;

impl Books for Library {
    async fn search(&self, _: Context, input: Search) -> Result<Page<Search>, Error> {
        Ok(Page { items: vec![input] })
    }

    async fn add(&self, _: Context, input: Book) -> Result<Page<Book>, Error> {
        Ok(Page { items: vec![input] })
    }

    async fn remove(&self, _: Context, input: Removal) -> Result<Removal, Error<Unremovable>> {
        match input {
            Removal { id: 1, force: true } => Ok(input),
            Removal { id: 1, .. } => Err(Unremovable::OnLoan.into()),
            Removal { id, .. } => Err(Unremovable::NoBook(BookId { id }).into()),
        }
    }

    async fn download(&self, _: Context, input: BookId) -> Result<File, Error<Missing>> {
        match input.id {
            1 => Ok(File::new("cover.png", "image/png", vec![0x89, 0, 0xff])),
            _ => Err(Missing::NoBook(input).into()),
        }
    }

    async fn upload(&self, _: Context, input: Upload) -> Result<Uploaded, Error> {
        let Upload { file, extras, meta, crops, tags, caption } = input;
        let text = |file: File| String::from_utf8_lossy(file.bytes()).into();
        let contents = [file].into_iter().chain(extras).map(text).collect();
        Ok(Uploaded { contents, meta, crops, tags, caption })
    }

    async fn store(&self, _: Context, input: File) -> Result<Vec<u8>, Error> {
        Ok(input.bytes().to_vec())
    }

    async fn close(&self, _: Context) -> Result<(), Error> {
        Ok(())
    }
}

pub(crate) fn contract() -> Contract {
    BooksContract::contract()
}

pub(crate) fn service() -> Result<ServiceBuilder, BoxError> {
    let writer = Principal::new("writer").with_scopes(["books:write"]);
    let auth =
        AuthPolicy::guarded(StaticCredentials::new([("token-of-a-writer", writer)])).public_docs();
    Ok(define_service(
        BooksContract::router(Arc::new(Library)),
        ServiceOptions::new("clients", auth),
    ))
}

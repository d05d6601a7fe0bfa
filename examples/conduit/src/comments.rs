//! Comments on articles.

use netscript_service::prelude::*;

use crate::{Conduit, articles::Slug, caller, errors::Text, profiles::Profile};

#[contract(path = "comments", prefix = "/articles/{slug}", tag = "Comments")]
pub(crate) trait Comments {
    /// List the comments on an article, the oldest first.
    #[procedure(get = "/comments", auth = optional)]
    async fn list(&self, cx: Context, input: Slug) -> Outcome<Thread>;
    /// Comment on an article.
    #[procedure(post = "/comments", status = 201, auth = required)]
    async fn add(&self, cx: Context, input: NewComment) -> Outcome<OneComment>;
    /// Delete a comment of yours.
    #[procedure(delete = "/comments/{id}", status = 204, auth = required)]
    async fn delete(&self, cx: Context, input: CommentId) -> Outcome<()>;
}

type Outcome<T> = Result<T, Error<CommentError>>;

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
#[serde(rename_all = "camelCase")]
struct Comment {
    id: u32,
    body: String,
    created_at: Date,
    updated_at: Date,
    #[sqlx(flatten)]
    author: Profile,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Thread {
    comments: Vec<Comment>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct OneComment {
    comment: Comment,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct NewComment {
    slug: String,
    comment: CommentBody,
}

#[derive(Deserialize, JsonSchema)]
struct CommentBody {
    body: Text,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct CommentId {
    slug: String,
    id: u32,
}

#[derive(ProcedureError)]
pub(crate) enum CommentError {
    #[procedure_error(status = 404, message = "not found")]
    ArticleNotFound,
    #[procedure_error(status = 404, message = "not found")]
    CommentNotFound,
    #[procedure_error(status = 403, message = "forbidden")]
    CommentForbidden,
}

/// The comments on the article `$2` as the user `$1` sees them, or only the comment `$3`.
const SEEN: &str = "SELECT comments.*, username, bio, image,
    EXISTS (SELECT 1 FROM follows WHERE follower = $1 AND followed = users.id) AS following
    FROM comments JOIN users ON users.id = author
    WHERE article = $2 AND ($3 IS NULL OR comments.id = $3) ORDER BY comments.id";

impl Comments for Conduit {
    async fn list(&self, cx: Context, input: Slug) -> Outcome<Thread> {
        let select = sqlx::query_as(SEEN).bind(caller(&cx)).bind(self.article(&input.slug).await?);
        Ok(Thread { comments: select.bind(None::<u32>).fetch_all(&self.db).await? })
    }

    async fn add(&self, cx: Context, input: NewComment) -> Outcome<OneComment> {
        let article = self.article(&input.slug).await?;
        let sql = "INSERT INTO comments (author, article, body, created_at, updated_at)
            VALUES ($1, $2, $3, $4, $4)";
        let insert = sqlx::query(sql).bind(caller(&cx)).bind(article).bind(input.comment.body);
        let id = insert.bind(Date::now()).execute(&self.db).await?.last_insert_rowid();
        let select = sqlx::query_as(SEEN).bind(caller(&cx)).bind(article).bind(id);
        Ok(OneComment { comment: select.fetch_one(&self.db).await? })
    }

    async fn delete(&self, cx: Context, CommentId { slug, id }: CommentId) -> Outcome<()> {
        let select = sqlx::query_scalar("SELECT author FROM comments WHERE id = ? AND article = ?");
        let select = select.bind(id).bind(self.article(&slug).await?);
        let author = select.fetch_optional(&self.db).await?.ok_or(CommentError::CommentNotFound)?;
        if caller(&cx) != Some(author) {
            return Err(CommentError::CommentForbidden.into());
        }
        sqlx::query("DELETE FROM comments WHERE id = ?").bind(id).execute(&self.db).await?;
        Ok(())
    }
}

impl Conduit {
    async fn article(&self, slug: &str) -> Outcome<i64> {
        let select = sqlx::query_scalar("SELECT id FROM articles WHERE slug = ?").bind(slug);
        Ok(select.fetch_optional(&self.db).await?.ok_or(CommentError::ArticleNotFound)?)
    }
}

//! Articles, their tags and their favorites.

use netscript_service::prelude::*;
use sqlx::{AssertSqlSafe, FromRow, Row, types::Json};

use crate::{Conduit, caller, errors::Text, profiles::Profile};

#[contract(path = "articles", tag = "Articles")]
pub(crate) trait Articles {
    /// List articles, the newest first.
    #[procedure(get = "/articles", auth = optional)]
    async fn list(&self, cx: Context, input: Search) -> Result<Page, Error>;
    /// List the articles of those whom you follow.
    #[procedure(get = "/articles/feed", auth = required)]
    async fn feed(&self, cx: Context, input: Search) -> Result<Page, Error>;
    /// Publish an article.
    #[procedure(post = "/articles", status = 201, auth = required)]
    async fn create(&self, cx: Context, input: ArticleIn<Draft>) -> Found;
    /// Read an article.
    #[procedure(get = "/articles/{slug}", auth = optional)]
    async fn get(&self, cx: Context, input: Slug) -> Found;
    /// Change an article of yours. Its slug stays.
    #[procedure(put = "/articles/{slug}", auth = required)]
    async fn update(&self, cx: Context, input: Edit) -> Found;
    /// Delete an article of yours.
    #[procedure(delete = "/articles/{slug}", status = 204, auth = required)]
    async fn delete(&self, cx: Context, input: Slug) -> Result<(), Error<ArticleError>>;
    /// Make an article a favorite.
    #[procedure(post = "/articles/{slug}/favorite", auth = required)]
    async fn favorite(&self, cx: Context, input: Slug) -> Found;
    /// Take that back.
    #[procedure(delete = "/articles/{slug}/favorite", auth = required)]
    async fn unfavorite(&self, cx: Context, input: Slug) -> Found;
    /// List the tags, the most used first.
    #[procedure(get = "/tags", auth = none)]
    async fn tags(&self, cx: Context) -> Result<Tags, Error>;
}

type Found = Result<ArticleIn<Article>, Error<ArticleError>>;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct ArticleIn<T> {
    article: T,
}

#[derive(Serialize, JsonSchema, FromRow)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Article {
    slug: String,
    title: String,
    description: String,
    /// Left out of a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<String>,
    #[sqlx(json)]
    tag_list: Vec<String>,
    created_at: Date,
    updated_at: Date,
    favorited: bool,
    favorites_count: u32,
    #[sqlx(flatten)]
    author: Profile,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Page {
    articles: Vec<Article>,
    articles_count: u32,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Tags {
    tags: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Slug {
    pub(crate) slug: String,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Search {
    tag: Option<String>,
    author: Option<String>,
    favorited: Option<String>,
    #[schemars(range(min = 1, max = 100))]
    limit: Option<u32>,
    offset: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Draft {
    title: Text,
    description: Text,
    body: Text,
    #[serde(default, rename = "tagList")]
    tags: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Edit {
    slug: String,
    article: ArticleChanges,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct ArticleChanges {
    title: Omittable<Text>,
    description: Omittable<Text>,
    body: Omittable<Text>,
    tag_list: Omittable<Vec<String>>,
}

#[derive(ProcedureError)]
pub(crate) enum ArticleError {
    #[procedure_error(status = 404, message = "not found")]
    ArticleNotFound,
    #[procedure_error(status = 403, message = "forbidden")]
    ArticleForbidden,
}

/// The columns of an article but its body, as the user `$1` sees them.
const SEEN: &str = "slug, title, description, tag_list, created_at, updated_at, users.*,
    EXISTS (SELECT 1 FROM favorites WHERE article = articles.id AND reader = $1) AS favorited,
    (SELECT count(*) FROM favorites WHERE article = articles.id) AS favorites_count,
    EXISTS (SELECT 1 FROM follows WHERE follower = $1 AND followed = users.id) AS following";

const MATCHES: &str = "articles JOIN users ON users.id = author
    WHERE (NOT $2 OR ($1, author) IN follows) AND ($3 IS NULL OR username = $3)
    AND ($4 IS NULL OR $4 IN (SELECT value FROM json_each(tag_list)))
    AND ($5 IS NULL OR (articles.id, (SELECT id FROM users WHERE username = $5)) IN favorites)";

impl Articles for Conduit {
    async fn list(&self, cx: Context, input: Search) -> Result<Page, Error> {
        self.search(&cx, input, false).await
    }

    async fn feed(&self, cx: Context, input: Search) -> Result<Page, Error> {
        self.search(&cx, input, true).await
    }

    async fn create(&self, cx: Context, ArticleIn { article: draft }: ArticleIn<Draft>) -> Found {
        let sql = "INSERT INTO articles
            (author, slug, title, description, body, tag_list, created_at, updated_at) VALUES
            ($1, $2 || '-' || lower(hex(randomblob(6))), $3, $4, $5, $6, $7, $7) RETURNING slug";
        let insert = sqlx::query_scalar(sql).bind(caller(&cx)).bind(slug::slugify(&draft.title.0));
        let insert = insert.bind(draft.title).bind(draft.description).bind(draft.body);
        let slug = insert.bind(Json(draft.tags)).bind(Date::now()).fetch_one(&self.db).await?;
        self.get(cx, Slug { slug }).await
    }

    async fn get(&self, cx: Context, input: Slug) -> Found {
        let from = "articles JOIN users ON users.id = author WHERE slug = $2";
        let select = sqlx::query_as(AssertSqlSafe(format!("SELECT body, {SEEN} FROM {from}")));
        let article = select.bind(caller(&cx)).bind(input.slug).fetch_optional(&self.db).await?;
        Ok(ArticleIn { article: article.ok_or(ArticleError::ArticleNotFound)? })
    }

    async fn update(&self, cx: Context, Edit { slug, article }: Edit) -> Found {
        self.check_author(&cx, &slug).await?;
        let ArticleChanges { title, description, body, tag_list } = article;
        let sql = "UPDATE articles SET title = coalesce(?, title),
            description = coalesce(?, description), body = coalesce(?, body),
            tag_list = coalesce(?, tag_list), updated_at = ? WHERE slug = ?";
        let update = sqlx::query(sql).bind(title.into_option());
        let update = update.bind(description.into_option()).bind(body.into_option());
        let update = update.bind(tag_list.into_option().map(Json)).bind(Date::now());
        update.bind(&slug).execute(&self.db).await?;
        self.get(cx, Slug { slug }).await
    }

    async fn delete(&self, cx: Context, Slug { slug }: Slug) -> Result<(), Error<ArticleError>> {
        self.check_author(&cx, &slug).await?;
        sqlx::query("DELETE FROM articles WHERE slug = ?").bind(slug).execute(&self.db).await?;
        Ok(())
    }

    async fn favorite(&self, cx: Context, input: Slug) -> Found {
        let sql = "INSERT OR IGNORE INTO favorites SELECT id, ? FROM articles WHERE slug = ?";
        sqlx::query(sql).bind(caller(&cx)).bind(&input.slug).execute(&self.db).await?;
        self.get(cx, input).await
    }

    async fn unfavorite(&self, cx: Context, input: Slug) -> Found {
        let sql = "DELETE FROM favorites
            WHERE reader = ? AND article = (SELECT id FROM articles WHERE slug = ?)";
        sqlx::query(sql).bind(caller(&cx)).bind(&input.slug).execute(&self.db).await?;
        self.get(cx, input).await
    }

    async fn tags(&self, _: Context) -> Result<Tags, Error> {
        let sql = "SELECT value FROM articles, json_each(tag_list)
            GROUP BY value ORDER BY count(*) DESC, value";
        Ok(Tags { tags: sqlx::query_scalar(sql).fetch_all(&self.db).await? })
    }
}

impl Conduit {
    async fn search(&self, cx: &Context, search: Search, is_feed: bool) -> Result<Page, Error> {
        let select = |sql| {
            let query = sqlx::query(AssertSqlSafe(sql)).bind(caller(cx)).bind(is_feed);
            query.bind(&search.author).bind(&search.tag).bind(&search.favorited)
        };
        let count = select(format!("SELECT count(*) FROM {MATCHES}")).fetch_one(&self.db).await?;
        let order = "ORDER BY articles.id DESC LIMIT $6 OFFSET $7";
        let page = select(format!("SELECT NULL AS body, {SEEN} FROM {MATCHES} {order}"));
        let page = page.bind(search.limit.unwrap_or(20)).bind(search.offset.unwrap_or(0));
        let articles = page.try_map(|row| Article::from_row(&row)).fetch_all(&self.db).await?;
        Ok(Page { articles, articles_count: count.try_get(0)? })
    }

    async fn check_author(&self, cx: &Context, slug: &str) -> Result<(), Error<ArticleError>> {
        let select = sqlx::query_scalar("SELECT author FROM articles WHERE slug = ?").bind(slug);
        match select.fetch_optional(&self.db).await? {
            None => Err(ArticleError::ArticleNotFound.into()),
            author if author == caller(cx) => Ok(()),
            Some(_) => Err(ArticleError::ArticleForbidden.into()),
        }
    }
}

CREATE TABLE users (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    username TEXT NOT NULL UNIQUE,
    email TEXT NOT NULL UNIQUE COLLATE NOCASE,
    password_hash TEXT NOT NULL,
    bio TEXT,
    image TEXT
) STRICT;

CREATE TABLE follows (
    follower INTEGER NOT NULL REFERENCES users,
    followed INTEGER NOT NULL REFERENCES users,
    PRIMARY KEY (follower, followed)
) STRICT;

CREATE TABLE articles (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    author INTEGER NOT NULL REFERENCES users,
    slug TEXT NOT NULL UNIQUE,
    title TEXT NOT NULL,
    description TEXT NOT NULL,
    body TEXT NOT NULL,
    -- A JSON list, which keeps the author's order.
    tag_list TEXT NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
) STRICT;
CREATE INDEX articles_by_author ON articles (author);

CREATE TABLE favorites (
    article INTEGER NOT NULL REFERENCES articles ON DELETE CASCADE,
    reader INTEGER NOT NULL REFERENCES users,
    PRIMARY KEY (article, reader)
) STRICT;

CREATE TABLE comments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    article INTEGER NOT NULL REFERENCES articles ON DELETE CASCADE,
    author INTEGER NOT NULL REFERENCES users,
    body TEXT NOT NULL,
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL
) STRICT;
CREATE INDEX comments_by_article ON comments (article);

-- Each database gets a key of its own, so tokens outlive a restart and fit no other database.
CREATE TABLE token_key (secret BLOB NOT NULL) STRICT;
INSERT INTO token_key VALUES (randomblob(32));

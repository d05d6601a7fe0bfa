//! What others see of a user, and following one.

use netscript_service::prelude::*;

use crate::{Conduit, caller};

#[contract(path = "profiles", tag = "Profiles")]
pub(crate) trait Profiles {
    /// Read a profile.
    #[procedure(get = "/profiles/{username}", auth = optional)]
    async fn get(&self, cx: Context, input: Username) -> Found;
    /// Follow a user.
    #[procedure(post = "/profiles/{username}/follow", auth = required)]
    async fn follow(&self, cx: Context, input: Username) -> Found;
    /// Stop following a user.
    #[procedure(delete = "/profiles/{username}/follow", auth = required)]
    async fn unfollow(&self, cx: Context, input: Username) -> Found;
}

type Found = Result<OneProfile, Error<ProfileError>>;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Username {
    username: String,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct OneProfile {
    profile: Profile,
}

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub(crate) struct Profile {
    username: String,
    bio: Option<String>,
    image: Option<String>,
    following: bool,
}

#[derive(ProcedureError)]
pub(crate) enum ProfileError {
    #[procedure_error(status = 404, message = "not found")]
    ProfileNotFound,
}

impl Profiles for Conduit {
    async fn get(&self, cx: Context, input: Username) -> Found {
        let sql = "SELECT *, EXISTS (SELECT 1 FROM follows WHERE follower = ? AND followed = id)
            AS following FROM users WHERE username = ?";
        let select = sqlx::query_as(sql).bind(caller(&cx)).bind(input.username);
        let profile = select.fetch_optional(&self.db).await?;
        Ok(OneProfile { profile: profile.ok_or(ProfileError::ProfileNotFound)? })
    }

    async fn follow(&self, cx: Context, input: Username) -> Found {
        let sql = "INSERT OR IGNORE INTO follows SELECT ?, id FROM users WHERE username = ?";
        sqlx::query(sql).bind(caller(&cx)).bind(&input.username).execute(&self.db).await?;
        self.get(cx, input).await
    }

    async fn unfollow(&self, cx: Context, input: Username) -> Found {
        let sql = "DELETE FROM follows
            WHERE follower = ? AND followed = (SELECT id FROM users WHERE username = ?)";
        sqlx::query(sql).bind(caller(&cx)).bind(&input.username).execute(&self.db).await?;
        self.get(cx, input).await
    }
}

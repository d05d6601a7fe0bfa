//! A second contract on the same struct, with an upload and a stream.

use netscript_service::prelude::*;

use crate::Library;
use crate::tenant::Tenant;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Cover {
    id: u32,
    #[schemars(length(max = 2_000_000), extend("contentMediaType" = "image/*"))]
    image: File,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub(crate) struct NewCover {
    id: u32,
    bytes: usize,
    at: Date,
}

#[contract(path = "covers", tag = "Covers")]
pub(crate) trait Covers {
    /// Announce a book's new cover.
    #[procedure(put = "/books/{id}/cover", status = 204, auth = required)]
    async fn upload(&self, cx: Context<Self::Cx>, input: Cover) -> Result<(), Error>;

    /// Follow new covers.
    #[procedure(get = "/covers/events", auth = required)]
    async fn watch(&self, cx: Context<Self::Cx>) -> Result<Events<NewCover>, Error>;
}

impl Covers for Library {
    type Cx = Tenant;

    async fn upload(&self, cx: Context<Tenant>, input: Cover) -> Result<(), Error> {
        let cover = NewCover { id: input.id, bytes: input.image.bytes().len(), at: Date::now() };
        // Sending fails only if nobody is watching.
        let _ = self.new_covers.send((cx.name.clone(), cover));
        Ok(())
    }

    async fn watch(&self, cx: Context<Tenant>) -> Result<Events<NewCover>, Error> {
        let mut covers = self.new_covers.subscribe();
        Ok(Events::generate(async move |events| {
            loop {
                let (tenant, cover) = covers.recv().await?;
                if tenant == cx.name {
                    events.send(cover).await;
                }
            }
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_watcher_sees_only_its_own_tenants_uploads() -> Result<(), Error> {
        let library = Library::new();
        let call_by = |name: &str| Context::test().with(Tenant { name: name.into() });
        let mut covers = library.watch(call_by("town")).await?;
        for (id, tenant) in [(1, "school"), (2, "town")] {
            library
                .upload(
                    call_by(tenant),
                    Cover { id, image: File::new("a.png", "image/png", "png") },
                )
                .await?;
        }
        assert_eq!(covers.next().await.unwrap()?.data().id, 2);
        Ok(())
    }
}

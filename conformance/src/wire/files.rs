use netscript_service::prelude::*;
use sha2::{Digest, Sha256};

use super::notes::number;
use super::{Wire, epoch_plus};

#[derive(Deserialize, JsonSchema)]
pub(super) struct FileSpec {
    #[schemars(length(min = 1))]
    name: String,
    #[serde(default = "number::<16>")]
    #[schemars(range(min = 0, max = 1_048_576))]
    size: i32,
    #[serde(default, rename = "type")]
    media_type: MediaType,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
enum MediaType {
    #[default]
    #[serde(rename = "application/octet-stream")]
    Binary,
    #[serde(rename = "application/json")]
    Json,
    #[serde(rename = "text/plain")]
    Text,
}

impl From<FileSpec> for File {
    fn from(spec: FileSpec) -> Self {
        let media_type = match spec.media_type {
            MediaType::Binary => "application/octet-stream",
            MediaType::Json => "application/json",
            MediaType::Text => "text/plain",
        };
        let content: Vec<_> = (0..spec.size).map(|at| (at % 251) as u8).collect();
        Self::new(spec.name, media_type, content)
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct FileInfo {
    name: String,
    #[serde(rename = "type")]
    media_type: String,
    size: i32,
    sha256: String,
}

impl FileInfo {
    fn of(file: File) -> Result<Self, Error> {
        Ok(Self {
            name: file.name().into(),
            media_type: file.media_type().into(),
            size: file.bytes().len().try_into()?,
            sha256: hex::encode(Sha256::digest(file.bytes())),
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Upload {
    title: String,
    taken_at: Option<Date>,
    file: File,
    extras: Vec<File>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Uploaded {
    title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    taken_at: Option<Date>,
    files: Vec<FileInfo>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Bundle {
    made_at: Date,
    parts: Vec<File>,
}

#[contract(path = "files")]
pub(super) trait Files {
    #[procedure(post = "/files")]
    async fn upload(&self, cx: Context, input: Upload) -> Result<Uploaded, Error>;

    #[procedure(put = "/files/raw")]
    async fn store(&self, cx: Context, input: File) -> Result<FileInfo, Error>;

    #[procedure(get = "/files/{name}")]
    async fn download(&self, cx: Context, input: FileSpec) -> Result<File, Error>;

    async fn bundle(&self, cx: Context, input: FileSpec) -> Result<Bundle, Error>;
}

impl Files for Wire {
    async fn upload(&self, _: Context, input: Upload) -> Result<Uploaded, Error> {
        let files = [input.file].into_iter().chain(input.extras).map(FileInfo::of);
        Ok(Uploaded {
            title: input.title,
            taken_at: input.taken_at,
            files: files.collect::<Result<_, _>>()?,
        })
    }

    async fn store(&self, _: Context, input: File) -> Result<FileInfo, Error> {
        FileInfo::of(input)
    }

    async fn download(&self, _: Context, input: FileSpec) -> Result<File, Error> {
        Ok(input.into())
    }

    async fn bundle(&self, _: Context, input: FileSpec) -> Result<Bundle, Error> {
        Ok(Bundle { made_at: epoch_plus(0)?, parts: vec![input.into()] })
    }
}

//! S3, Azure and Google Cloud Storage, set up from their usual environment variables.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use lakeloom_sql::diagnostic::{Error, Kind, Result};
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::{ObjectStore, RetryConfig};
use parking_lot::Mutex;
use url::{Position, Url};

use super::{Watched, Watcher};
use crate::machine::variables;

const RETRIES: usize = 6;
const PATIENCE: Duration = Duration::from_secs(30);
/// A variable of a cloud whose name has one of these holds a secret.
const SECRET_WORDS: [&str; 4] = ["KEY", "SECRET", "TOKEN", "SAS"];
/// A shorter text is no secret, and hiding it would garble messages.
const SHORTEST_SECRET: usize = 6;

/// One client for each bucket, so that connections are used again.
#[derive(Default)]
pub struct Clouds(Mutex<HashMap<String, Arc<dyn ObjectStore>>>);

impl Clouds {
    pub fn store(&self, url: &Url) -> Result<Arc<dyn ObjectStore>> {
        let (mut stores, bucket) = (self.0.lock(), &url[..Position::BeforePath]);
        if let Some(store) = stores.get(bucket) {
            return Ok(store.clone());
        }
        let watcher = Arc::new(Secrets::from_environment());
        let store = connect(url.scheme(), bucket).map_err(|mut error| {
            error.message = watcher.hide(&error.message);
            error
        })?;
        Ok(stores
            .entry(bucket.to_owned())
            .or_insert(Arc::new(Watched { store, watcher }))
            .clone())
    }
}

fn connect(scheme: &str, bucket: &str) -> Result<Arc<dyn ObjectStore>> {
    let retry = RetryConfig {
        max_retries: RETRIES,
        retry_timeout: PATIENCE,
        ..RetryConfig::default()
    };
    Ok(match scheme {
        "s3" | "s3a" => {
            let starts = [
                "AWS_ACCESS_KEY_ID",
                "AWS_REGION",
                "AWS_DEFAULT_REGION",
                "AWS_WEB_",
                "AWS_CONTAINER_",
                "AWS_SKIP_",
            ];
            require(
                &starts,
                "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION",
            )?;
            Arc::new(
                AmazonS3Builder::from_env()
                    .with_url(bucket)
                    .with_retry(retry)
                    .build()?,
            )
        }
        "abfss" | "abfs" | "az" => {
            require(
                &["AZURE_STORAGE_", "AZURE_CLIENT_ID", "AZURE_USE_AZURE_CLI"],
                "AZURE_STORAGE_ACCOUNT_KEY",
            )?;
            Arc::new(
                MicrosoftAzureBuilder::from_env()
                    .with_url(bucket)
                    .with_retry(retry)
                    .build()?,
            )
        }
        "gs" => {
            let starts = [
                "GOOGLE_APPLICATION_CREDENTIALS",
                "GOOGLE_SERVICE_ACCOUNT",
                "GOOGLE_CLOUD_PROJECT",
            ];
            require(&starts, "GOOGLE_APPLICATION_CREDENTIALS")?;
            Arc::new(
                GoogleCloudStorageBuilder::from_env()
                    .with_url(bucket)
                    .with_retry(retry)
                    .build()?,
            )
        }
        _ => return Err(Kind::Unsupported.error(format!("{scheme}:// is not supported"))),
    })
}

/// Without any, the URL is more likely a course's than the user's, and a client would search for credentials for long.
fn require(starts: &[&str], usual: &str) -> Result<(), Error> {
    if variables().any(|(name, _)| starts.iter().any(|start| name.starts_with(start))) {
        return Ok(());
    }
    Err(Kind::Unsupported
        .error("there are no credentials")
        .help(format!("or, to reach the store itself, set {usual}")))
}

/// A server's error may repeat a key, and a client's a signed URL.
struct Secrets(Vec<String>);

impl Secrets {
    fn from_environment() -> Self {
        let is_secret = |name: &str| {
            ["AWS_", "AZURE_", "GOOGLE_"]
                .iter()
                .any(|cloud| name.starts_with(cloud))
                && SECRET_WORDS.iter().any(|word| name.contains(word))
        };
        let values = variables()
            .filter(|(name, _)| is_secret(name))
            .flat_map(|(_, value)| {
                let signature =
                    url::form_urlencoded::parse(value.as_bytes()).find(|(key, _)| key == "sig");
                signature
                    .map(|(_, it)| it.into_owned())
                    .into_iter()
                    .chain([value.clone()])
            });
        let forms = values.flat_map(|value| {
            [
                url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
                value,
            ]
        });
        Self(
            forms
                .filter(|secret| secret.len() >= SHORTEST_SECRET)
                .collect_vec(),
        )
    }

    fn hide(&self, text: &str) -> String {
        self.0
            .iter()
            .fold(text.to_owned(), |text, secret| text.replace(secret, "***"))
    }
}

impl Watcher for Secrets {
    async fn watch<T: Send>(
        &self,
        call: impl Future<Output = object_store::Result<T>> + Send,
    ) -> object_store::Result<T> {
        use object_store::Error::{AlreadyExists, Generic, NotFound};
        call.await.map_err(|error| match error {
            NotFound { path, source } => NotFound {
                path,
                source: self.hide(&source.to_string()).into(),
            },
            AlreadyExists { path, source } => AlreadyExists {
                path,
                source: self.hide(&source.to_string()).into(),
            },
            Generic { store, source } => Generic {
                store,
                source: self.hide(&source.to_string()).into(),
            },
            other => Generic {
                store: "storage",
                source: self.hide(&other.to_string()).into(),
            },
        })
    }
}

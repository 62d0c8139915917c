//! S3, Azure and Google Cloud Storage, set up from their usual environment variables.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use lakeloom_sql::diagnostic::{Kind, Result, bail};
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::{ObjectStore, RetryConfig};
use parking_lot::Mutex;
use url::{Position, Url, form_urlencoded};

use super::{Watched, Watcher};
use crate::machine::variables;

const RETRIES: usize = 6;
const RETRY_TIMEOUT: Duration = Duration::from_secs(30);
/// The starts of the names of the clouds' variables.
const CLOUD_PREFIXES: [&str; 3] = ["AWS_", "AZURE_", "GOOGLE_"];
/// The words that mark a cloud's variable as one that holds a secret.
const SECRET_WORDS: [&str; 4] = ["KEY", "SECRET", "TOKEN", "SAS"];
/// The least length of a secret. Hiding a shorter text would garble messages.
const SHORTEST_SECRET: usize = 6;

/// The environment variables that show that the user means to reach a cloud.
struct Credentials {
    /// The starts of their names. One such variable is enough.
    prefixes: &'static [&'static str],
    /// The variables to suggest to a user who has none.
    usual: &'static str,
}

const AWS: Credentials = Credentials {
    prefixes: &[
        "AWS_ACCESS_KEY_ID",
        "AWS_REGION",
        "AWS_DEFAULT_REGION",
        "AWS_WEB_",
        "AWS_CONTAINER_",
        "AWS_SKIP_",
    ],
    usual: "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION",
};
const AZURE: Credentials = Credentials {
    prefixes: &["AZURE_STORAGE_", "AZURE_CLIENT_ID", "AZURE_USE_AZURE_CLI"],
    usual: "AZURE_STORAGE_ACCOUNT_KEY",
};
const GOOGLE: Credentials = Credentials {
    prefixes: &[
        "GOOGLE_APPLICATION_CREDENTIALS",
        "GOOGLE_SERVICE_ACCOUNT",
        "GOOGLE_CLOUD_PROJECT",
    ],
    usual: "GOOGLE_APPLICATION_CREDENTIALS",
};

/// One client for each bucket, so that connections are used again.
#[derive(Default)]
pub(crate) struct Clouds(Mutex<HashMap<String, Arc<dyn ObjectStore>>>);

impl Clouds {
    /// The store of a URL's bucket. Its errors show no secret.
    pub(crate) fn store(&self, url: &Url) -> Result<Arc<dyn ObjectStore>> {
        let bucket = &url[..Position::BeforePath];
        let mut stores = self.0.lock();
        if let Some(store) = stores.get(bucket) {
            return Ok(store.clone());
        }
        let watcher = Arc::new(Redactor::from_environment());
        let store = connect(url.scheme(), bucket).map_err(|mut error| {
            error.message = watcher.hide(&error.message);
            error
        })?;
        let watched = Arc::new(Watched { store, watcher });
        stores.insert(bucket.to_owned(), watched.clone());
        Ok(watched)
    }
}

fn connect(scheme: &str, bucket: &str) -> Result<Arc<dyn ObjectStore>> {
    let retry = RetryConfig {
        max_retries: RETRIES,
        retry_timeout: RETRY_TIMEOUT,
        ..RetryConfig::default()
    };
    match scheme {
        "s3" | "s3a" => {
            AWS.require()?;
            let builder = AmazonS3Builder::from_env().with_url(bucket);
            Ok(Arc::new(builder.with_retry(retry).build()?))
        }
        "abfss" | "abfs" | "az" => {
            AZURE.require()?;
            let builder = MicrosoftAzureBuilder::from_env().with_url(bucket);
            Ok(Arc::new(builder.with_retry(retry).build()?))
        }
        "gs" => {
            GOOGLE.require()?;
            let builder = GoogleCloudStorageBuilder::from_env().with_url(bucket);
            Ok(Arc::new(builder.with_retry(retry).build()?))
        }
        _ => bail!(Unsupported, "{scheme}:// is not supported"),
    }
}

impl Credentials {
    /// Fails if none of the variables is set. The URL is then more likely a course's than the
    /// user's, and a client would search for credentials for long.
    fn require(&self) -> Result<()> {
        if variables().any(|(name, _)| starts_with_any(&name, self.prefixes)) {
            return Ok(());
        }
        let help = format!("or, to reach the store itself, set {}", self.usual);
        let error = Kind::Unsupported.error("there are no credentials");
        Err(error.help(help))
    }
}

fn starts_with_any(name: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| name.starts_with(prefix))
}

fn holds_secret(name: &str) -> bool {
    starts_with_any(name, &CLOUD_PREFIXES) && SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// The watcher that hides the clouds' secrets. A server's error may repeat a key, and a client's a
/// signed URL.
#[derive(Default)]
struct Redactor {
    secrets: Vec<String>,
}

impl Redactor {
    fn from_environment() -> Self {
        let mut redactor = Self::default();
        for (_, value) in variables().filter(|(name, _)| holds_secret(name)) {
            // A shared access signature is a URL's query, whose secret part is `sig`.
            let mut parameters = form_urlencoded::parse(value.as_bytes());
            if let Some((_, signature)) = parameters.find(|(key, _)| key == "sig") {
                redactor.add(&signature);
            }
            redactor.add(&value);
        }
        redactor
    }

    /// Adds a secret as a URL would have it, and as it is.
    fn add(&mut self, secret: &str) {
        let encoded: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        for form in [encoded, secret.to_owned()] {
            if form.len() >= SHORTEST_SECRET {
                self.secrets.push(form);
            }
        }
    }

    fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for secret in &self.secrets {
            text = text.replace(secret, "***");
        }
        text
    }
}

impl Watcher for Redactor {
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

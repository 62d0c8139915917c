//! Kafka's brokers, through `rskafka`.

use std::fmt::Display;
use std::future::Future;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chrono::DateTime;
use lakeloom_core::broker::{Broker, Connection, Login, Mark, Mechanism, Message, Partition};
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use rskafka::BackoffConfig;
use rskafka::client::partition::{Compression, OffsetAt, PartitionClient, UnknownTopicHandling};
use rskafka::client::{Client, ClientBuilder, Credentials, SaslConfig};
use rskafka::record::{Record, RecordAndOffset};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

/// How long a failed request is tried again.
const RETRYING: Duration = Duration::from_secs(2);
/// How long a broker may take to greet, and to answer anything else.
const TIME_TO_CONNECT: Duration = Duration::from_secs(5);
const TIME_TO_ANSWER: Duration = Duration::from_secs(60);
const FETCH_BYTES: Range<i32> = 1..16 << 20;
/// The most bytes in one request to write, below a broker's usual limit of 1 MB.
const SEND_BYTES: usize = 512 << 10;
/// What a record takes besides its key, its value and its headers.
const RECORD_OVERHEAD: usize = 32;
/// The number of partitions or of replicas that stands for the cluster's default.
const BY_DEFAULT: i16 = -1;

pub(crate) struct Kafka {
    client: Client,
    servers: String,
}

impl Kafka {
    pub(crate) async fn connect(connection: Connection) -> Result<Self> {
        let servers = connection.servers.join(", ");
        let backoff = BackoffConfig {
            deadline: Some(RETRYING),
            base: 2.0,
            ..BackoffConfig::default()
        };
        let mut builder = ClientBuilder::new(connection.servers)
            .client_id("lakeloom")
            .backoff_config(backoff);
        if connection.uses_tls {
            builder = builder.tls_config(Arc::new(tls(connection.certificates)?));
        }
        let has_login = connection.login.is_some();
        if let Some(login) = connection.login {
            builder = builder.sasl_config(sasl(login));
        }
        let client = within(TIME_TO_CONNECT, builder.build()).await;
        let client = client.map_err(|cause| {
            let message = format!("cannot connect to the broker at {servers}: {cause}");
            let error = Kind::Storage.error(message);
            // The client tries a refused login again, until the time is up.
            if has_login {
                return error
                    .help("a broker also stays silent if the username or the password is wrong");
            }
            error
        })?;
        Ok(Self { client, servers })
    }

    async fn ask<T>(&self, request: impl Future<Output = Result<T, impl Display>>) -> Result<T> {
        let failed = |cause| {
            Kind::Storage.error(format!(
                "the broker at {} has failed: {cause}",
                self.servers
            ))
        };
        within(TIME_TO_ANSWER, request).await.map_err(failed)
    }

    async fn open(&self, Partition { topic, number }: &Partition) -> Result<PartitionClient> {
        self.ask(
            self.client
                .partition_client(topic, *number, UnknownTopicHandling::Retry),
        )
        .await
    }
}

#[async_trait]
impl Broker for Kafka {
    async fn partitions(&self) -> Result<Vec<Partition>> {
        let mut all = Vec::new();
        for topic in self.ask(self.client.list_topics()).await? {
            let numbers = topic.partitions.into_iter();
            all.extend(numbers.map(|number| Partition {
                topic: topic.name.clone(),
                number,
            }));
        }
        Ok(all)
    }

    async fn offset(&self, partition: &Partition, mark: Mark) -> Result<i64> {
        let client = self.open(partition).await?;
        let at = match mark {
            Mark::Earliest => OffsetAt::Earliest,
            Mark::Latest => OffsetAt::Latest,
            Mark::Time(millis) => OffsetAt::Timestamp(
                DateTime::from_timestamp_millis(millis.max(0)).unwrap_or_default(),
            ),
        };
        match self.ask(client.get_offset(at)).await? {
            // No message is that new.
            ..0 => self.ask(client.get_offset(OffsetAt::Latest)).await,
            offset => Ok(offset),
        }
    }

    async fn fetch(&self, partition: &Partition, mut offsets: Range<i64>) -> Result<Vec<Message>> {
        let client = self.open(partition).await?;
        let mut messages = Vec::new();
        while !offsets.is_empty() {
            let no_wait = 0;
            let (records, _) = self
                .ask(client.fetch_records(offsets.start, FETCH_BYTES, no_wait))
                .await?;
            // The marker of a transaction has an offset, and is no record.
            let last = records.last().map_or(offsets.start, |record| record.offset);
            let wanted = records
                .into_iter()
                .filter(|record| offsets.contains(&record.offset));
            messages.extend(wanted.map(message_of));
            offsets.start = last + 1;
        }
        Ok(messages)
    }

    async fn create(&self, topic: &str) -> Result<()> {
        let controller = self.ask(async { self.client.controller_client() }).await?;
        let millis = TIME_TO_CONNECT.as_millis() as i32;
        self.ask(controller.create_topic(topic, BY_DEFAULT.into(), BY_DEFAULT, millis))
            .await?;
        // The topic can be opened only once it has a leader.
        self.open(&Partition {
            topic: topic.to_owned(),
            number: 0,
        })
        .await?;
        Ok(())
    }

    async fn send(&self, partition: &Partition, messages: Vec<Message>) -> Result<()> {
        let client = self.open(partition).await?;
        let mut records = Vec::new();
        let mut bytes = 0;
        for record in messages.into_iter().map(record_of) {
            let size = record.approximate_size() + RECORD_OVERHEAD;
            if bytes + size > SEND_BYTES {
                self.ask(client.produce(std::mem::take(&mut records), Compression::NoCompression))
                    .await?;
                bytes = 0;
            }
            bytes += size;
            records.push(record);
        }
        self.ask(client.produce(records, Compression::NoCompression))
            .await?;
        Ok(())
    }
}

/// The result of a request, or in words why there is none.
async fn within<T>(
    time: Duration,
    request: impl Future<Output = Result<T, impl Display>>,
) -> Result<T, String> {
    match tokio::time::timeout(time, request).await {
        Ok(result) => result.map_err(|error| error.to_string()),
        Err(_) => Err(format!("there was no answer in {} seconds", time.as_secs())),
    }
}

fn message_of(RecordAndOffset { record, offset }: RecordAndOffset) -> Message {
    Message {
        key: record.key,
        value: record.value,
        headers: record.headers.into_iter().collect(),
        offset,
        millis: record.timestamp.timestamp_millis(),
    }
}

fn record_of(message: Message) -> Record {
    Record {
        key: message.key,
        value: message.value,
        headers: message.headers.into_iter().collect(),
        timestamp: DateTime::from_timestamp_millis(message.millis).unwrap_or_default(),
    }
}

fn sasl(
    Login {
        mechanism,
        user,
        password,
    }: Login,
) -> SaslConfig {
    let credentials = Credentials::new(user, password);
    match mechanism {
        Mechanism::Plain => SaslConfig::Plain(credentials),
        Mechanism::ScramSha256 => SaslConfig::ScramSha256(credentials),
        Mechanism::ScramSha512 => SaslConfig::ScramSha512(credentials),
    }
}

/// Trusts the `certificates`, or without any those of the machine.
fn tls(certificates: Option<Vec<u8>>) -> Result<ClientConfig> {
    let trusted = match certificates {
        Some(pem) => CertificateDer::pem_slice_iter(&pem).flatten().collect(),
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted);
    if roots.is_empty() {
        bail!(
            Invalid,
            "there is no certificate to trust; a trust store holds them as PEM"
        );
    }
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| Kind::Engine.error(error.to_string()))?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

//! What a host does for topics of Kafka, which need a socket.

use std::ops::Range;

use async_trait::async_trait;
use lakeloom_sql::diagnostic::Result;

/// How to reach a cluster of brokers.
pub struct Connection {
    /// Each as `host:port`.
    pub servers: Vec<String>,
    pub uses_tls: bool,
    /// The certificates to trust in place of the machine's, as PEM.
    pub certificates: Option<Vec<u8>>,
    pub login: Option<Login>,
}

/// A user for SASL.
pub struct Login {
    pub mechanism: Mechanism,
    pub user: String,
    pub password: String,
}

#[derive(Clone, Copy)]
pub enum Mechanism {
    Plain,
    ScramSha256,
    ScramSha512,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Partition {
    pub topic: String,
    pub number: i32,
}

/// A place in a partition.
#[derive(Clone, Copy)]
pub enum Mark {
    Earliest,
    /// After the last message.
    Latest,
    /// The first message from these milliseconds on, or else after the last.
    Time(i64),
}

#[derive(Default)]
pub struct Message {
    pub key: Option<Vec<u8>>,
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(String, Vec<u8>)>,
    pub offset: i64,
    pub millis: i64,
}

/// A cluster of brokers, once it has answered.
#[async_trait]
pub trait Broker: Send + Sync {
    /// The partitions of all topics.
    async fn partitions(&self) -> Result<Vec<Partition>>;

    async fn offset(&self, partition: &Partition, mark: Mark) -> Result<i64>;

    async fn fetch(&self, partition: &Partition, offsets: Range<i64>) -> Result<Vec<Message>>;

    /// Makes a topic with the cluster's defaults.
    async fn create(&self, topic: &str) -> Result<()>;

    /// Appends messages. The broker gives them their offsets.
    async fn send(&self, partition: &Partition, messages: Vec<Message>) -> Result<()>;
}

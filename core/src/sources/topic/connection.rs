//! The options that say how a broker is reached.

use fancy_regex::Regex;
use lakeloom_sql::diagnostic::{Kind, Result, bail};
use lakeloom_sql::name::same;

use super::folder::SCHEME;
use crate::broker::{Broker, Connection, Login, Mechanism};
use crate::host::Host;
use crate::sources::files::StatedOptions;
use crate::storage::lakehouse::Lakehouse;

/// Each value of `security.protocol`, with whether it has TLS and whether it has SASL.
const PROTOCOLS: [(&str, (bool, bool)); 4] = [
    ("PLAINTEXT", (false, false)),
    ("SSL", (true, false)),
    ("SASL_PLAINTEXT", (false, true)),
    ("SASL_SSL", (true, true)),
];
const MECHANISMS: [(&str, Mechanism); 3] = [
    ("PLAIN", Mechanism::Plain),
    ("SCRAM-SHA-256", Mechanism::ScramSha256),
    ("SCRAM-SHA-512", Mechanism::ScramSha512),
];

/// They are checked only when a broker is needed, since a folder may stand for it.
pub(super) struct ConnectionOptions(StatedOptions);

impl ConnectionOptions {
    pub(super) fn take(given: &mut StatedOptions) -> Result<Self> {
        let is_of_connection = |name: &str| {
            name.starts_with("kafka.")
                || name == "bootstrapservers"
                || name == "databricks.servicecredential"
        };
        let own = given.split_off(is_of_connection);
        if !own.has("kafka.bootstrap.servers") && !own.has("bootstrapServers") {
            bail!(
                Invalid,
                "a topic needs the option `kafka.bootstrap.servers`"
            );
        }
        Ok(Self(own))
    }

    /// An error's help shows how a folder can stand for the `topic`.
    pub(super) async fn connect(
        &self,
        host: &dyn Host,
        lakehouse: &Lakehouse,
        topic: &str,
    ) -> Result<Box<dyn Broker>> {
        let connected = match self.connection(lakehouse).await {
            Ok(connection) => host.broker(connection).await,
            Err(error) => Err(error),
        };
        connected.map_err(|error| {
            error.help(format!(
                "a folder can stand for the topic, with a message in each line of its files; add to pipeline.yml:\n\
                 paths:\n  \"{SCHEME}{topic}\": data/"
            ))
        })
    }

    async fn connection(&self, lakehouse: &Lakehouse) -> Result<Connection> {
        let mut given = self.0.clone();
        let servers = given
            .text("kafka.bootstrap.servers bootstrapServers")?
            .unwrap_or_default();
        let (uses_tls, uses_sasl) = given
            .choice("kafka.security.protocol", &PROTOCOLS)?
            .unwrap_or_default();
        let mechanism = given.choice("kafka.sasl.mechanism", &MECHANISMS)?;
        let jaas = given.text("kafka.sasl.jaas.config")?.unwrap_or_default();
        let mut login = None;
        if uses_sasl {
            let (Some(mechanism), Some(user), Some(password)) = (
                mechanism,
                field_of(&jaas, "username"),
                field_of(&jaas, "password"),
            ) else {
                bail!(
                    Invalid,
                    "SASL needs `kafka.sasl.mechanism`, and a username and a password in `kafka.sasl.jaas.config`"
                );
            };
            login = Some(Login {
                mechanism,
                user,
                password,
            });
        }

        let mut certificates = given
            .text("kafka.ssl.truststore.certificates")?
            .map(String::into_bytes);
        let is_pem = given
            .text("kafka.ssl.truststore.type")?
            .is_some_and(|kind| same(&kind, "PEM"));
        if let Some(path) = given.text("kafka.ssl.truststore.location")? {
            if !is_pem {
                let error =
                    Kind::Unsupported.error("a trust store in Java's format is not supported");
                return Err(error.help(
                    "export its certificates as PEM, and set `kafka.ssl.truststore.type` to PEM",
                ));
            }
            certificates = Some(lakehouse.locate(&path)?.read().await?.to_vec());
        }
        given.choice(
            "kafka.ssl.endpoint.identification.algorithm",
            &[("https", ())],
        )?;
        given.choice("kafka.isolation.level", &[("read_uncommitted", ())])?;
        // The others tune a client. A value may be a secret, so none is shown.
        for (name, _) in given.pairs() {
            if ["kafka.ssl.", "kafka.sasl.", "databricks."]
                .iter()
                .any(|start| name.starts_with(start))
            {
                bail!(Unsupported, "the option `{name}` is not supported");
            }
        }
        let servers = servers
            .split(',')
            .map(|server| server.trim().to_owned())
            .collect();
        Ok(Connection {
            servers,
            uses_tls,
            certificates,
            login,
        })
    }
}

/// The value of `name="value"` or `name='value'` in a configuration of JAAS.
fn field_of(jaas: &str, name: &str) -> Option<String> {
    let field = Regex::new(&format!(r#"\b{name}\s*=\s*(["'])(.*?)\1"#)).ok()?;
    Some(field.captures(jaas).ok()??.get(2)?.as_str().to_owned())
}

//! Keeps the values of secrets out of all that is shown or stored. A secret is a setting named `secrets.SCOPE.KEY`.

use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, RecordBatch, RecordBatchOptions, StringArray, make_array,
};
use datafusion::arrow::datatypes::{DataType, Schema, SchemaRef};
use itertools::Itertools;

use crate::diagnostic::remedy::Fix;
use crate::diagnostic::{Kind, Result};
use crate::kernels::json;
use crate::syntax::lexer::{self, TokenKind};

const PREFIX: &str = "secrets.";
/// As Databricks shows it.
const REDACTED: &str = "[REDACTED]";
/// A shorter text would be found everywhere.
const SHORTEST: usize = 4;
/// Spark's SET hides a setting whose name or value has one of these.
const TELLING_WORDS: [&str; 5] = ["secret", "password", "token", "accesskey", "access.key"];

#[derive(Clone, Default)]
pub struct Secrets(Arc<[Secret]>);

struct Secret {
    key: String,
    /// Inside a string of SQL.
    in_sql: String,
    /// As it is, and as SQL and JSON escape it.
    spellings: Vec<String>,
}

/// Whether SET hides a setting's value.
pub fn is_telling(key: &str, value: &str) -> bool {
    let text = format!("{key} {value}").to_lowercase();
    TELLING_WORDS.iter().any(|word| text.contains(word))
}

/// Stands for a secret in a stored definition.
fn stand_in(key: &str) -> String {
    format!("{{{{lakeloom:{key}}}}}")
}

impl Secrets {
    pub fn among<'a>(settings: impl IntoIterator<Item = (&'a String, &'a String)>) -> Self {
        let secrets = settings
            .into_iter()
            .filter(|(key, value)| key.starts_with(PREFIX) && value.len() >= SHORTEST);
        // One secret may be part of another.
        let longest_first = secrets.sorted_by_key(|(_, value)| std::cmp::Reverse(value.len()));
        let secret = |(key, value): (&String, &String)| {
            let inside = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
            let in_sql = inside(lexer::escape(value));
            let spellings = [in_sql.clone(), inside(json::quoted(value)), value.clone()];
            Secret {
                key: key.clone(),
                in_sql,
                spellings: spellings.into_iter().unique().collect(),
            }
        };
        Self(longest_first.map(secret).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn replace(&self, text: &str, replacement: impl Fn(&str) -> String) -> String {
        let mut text = text.to_owned();
        for secret in self.0.iter() {
            for spelling in &secret.spellings {
                if text.contains(spelling) {
                    text = text.replace(spelling, &replacement(&secret.key));
                }
            }
        }
        text
    }

    pub fn redacted(&self, text: &str) -> String {
        self.replace(text, |_| REDACTED.into())
    }

    pub fn redact<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        for text in texts.into_iter().filter(|_| !self.is_empty()) {
            *text = self.redacted(text);
        }
    }

    /// The names of the secrets that `text` has.
    pub fn keys_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let is_there = |secret: &&Secret| {
            secret
                .spellings
                .iter()
                .any(|spelling| text.contains(spelling))
        };
        self.0
            .iter()
            .filter(is_there)
            .map(|secret| secret.key.as_str())
    }

    /// Replaces secrets in the strings of `sql`. A name that happens to equal one stays.
    pub fn replace_in_sql(&self, sql: &str, replacement: impl Fn(&str) -> String) -> String {
        let mut replaced = String::new();
        let mut copied = 0;
        for token in lexer::tokens(sql).filter(|token| token.kind == TokenKind::String) {
            replaced += &sql[copied..token.range.start];
            copied = token.range.end;
            replaced += &self.replace(&sql[token.range], &replacement);
        }
        replaced + &sql[copied..]
    }

    /// A definition as it is stored.
    pub fn sealed(&self, sql: &str) -> String {
        self.replace_in_sql(sql, stand_in)
    }

    /// The reverse, with the values that the secrets have now.
    pub fn opened(&self, sql: &str) -> String {
        self.0.iter().fold(sql.to_owned(), |sql, secret| {
            sql.replace(&stand_in(&secret.key), &secret.in_sql)
        })
    }

    /// Fails if a stored definition names a secret that has no value now.
    pub fn check_opened(sql: &str) -> Result<()> {
        let missing = sql
            .split_once("{{lakeloom:")
            .and_then(|(_, rest)| rest.split_once("}}"));
        let Some((key, _)) = missing.filter(|(key, _)| key.starts_with(PREFIX)) else {
            return Ok(());
        };
        let error = Kind::NotFound.error(format!(
            "a stored definition uses the secret `{key}`, which has no value"
        ));
        Err(error.remedy("give it as a parameter", Fix::set_parameter(key, None)))
    }

    pub fn redacted_names(&self, schema: &Schema) -> SchemaRef {
        let fields = schema
            .fields()
            .iter()
            .map(|field| (**field).clone().with_name(self.redacted(field.name())));
        Arc::new(Schema::new(fields.collect_vec()))
    }

    pub fn redacted_rows(&self, rows: &RecordBatch) -> Result<RecordBatch> {
        let columns = rows
            .columns()
            .iter()
            .map(|column| self.redacted_values(column))
            .try_collect()?;
        let options = RecordBatchOptions::new().with_row_count(Some(rows.num_rows()));
        Ok(RecordBatch::try_new_with_options(
            self.redacted_names(rows.schema_ref()),
            columns,
            &options,
        )?)
    }

    fn redacted_values(&self, values: &ArrayRef) -> Result<ArrayRef> {
        if *values.data_type() == DataType::Utf8 {
            let texts = values
                .as_string::<i32>()
                .iter()
                .map(|text| text.map(|text| self.redacted(text)));
            return Ok(Arc::new(texts.collect::<StringArray>()));
        }
        let data = values.to_data();
        let mut children = Vec::new();
        for child in data.child_data() {
            children.push(self.redacted_values(&make_array(child.clone()))?.to_data());
        }
        Ok(make_array(
            data.into_builder().child_data(children).build()?,
        ))
    }
}

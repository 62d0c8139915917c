//! Keeps the values of secrets out of all that is shown or stored.
//!
//! A secret is a setting named `secrets.SCOPE.KEY`.

use std::cmp::Reverse;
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
/// What is shown in place of a secret, as on Databricks.
const REDACTED: &str = "[REDACTED]";
/// The length of the shortest value that is hidden. A shorter text would be found everywhere.
const SHORTEST: usize = 4;
/// The words for which Spark's SET hides a setting, if its name or value has one.
const TELLING_WORDS: [&str; 5] = ["secret", "password", "token", "accesskey", "access.key"];

/// The secrets among some settings. The longest comes first, because one may be part of another.
#[derive(Clone, Default)]
pub struct Secrets(Arc<[Secret]>);

/// One secret, in each form that it may turn up in.
struct Secret {
    /// The name of its setting.
    key: String,
    /// Its value as it is written inside a string of SQL.
    in_sql: String,
    /// Its value as it is, and as SQL and JSON escape it.
    spellings: Vec<String>,
}

impl Secret {
    fn new(key: &str, value: &str) -> Self {
        let without_quotes = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
        let in_sql = without_quotes(lexer::escape(value));
        let in_json = without_quotes(json::quoted(value));
        let spellings = [in_sql.clone(), in_json, value.to_owned()];
        Self {
            key: key.to_owned(),
            in_sql,
            spellings: spellings.into_iter().unique().collect(),
        }
    }

    fn occurs_in(&self, text: &str) -> bool {
        self.spellings
            .iter()
            .any(|spelling| text.contains(spelling))
    }
}

/// Whether SET hides a setting's value.
pub fn is_sensitive(key: &str, value: &str) -> bool {
    let text = format!("{key} {value}").to_lowercase();
    TELLING_WORDS.iter().any(|word| text.contains(word))
}

/// The text that stands for a secret in a stored definition.
fn placeholder(key: &str) -> String {
    format!("{{{{lakeloom:{key}}}}}")
}

/// The key in the first [`placeholder`] of a text.
fn first_placeholder_key(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once("{{lakeloom:")?;
    let (key, _) = rest.split_once("}}")?;
    Some(key)
}

impl Secrets {
    /// Picks out the settings that are secrets.
    pub fn among<'a>(settings: impl IntoIterator<Item = (&'a String, &'a String)>) -> Self {
        let secrets = settings
            .into_iter()
            .filter(|(key, value)| key.starts_with(PREFIX) && value.len() >= SHORTEST)
            .sorted_by_key(|(_, value)| Reverse(value.len()))
            .map(|(key, value)| Secret::new(key, value));
        Self(secrets.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Replaces each secret in `text` with what `replacement` gives for its key.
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

    /// The text as it may be shown.
    pub fn redacted(&self, text: &str) -> String {
        self.replace(text, |_| REDACTED.into())
    }

    /// Redacts texts in place.
    pub fn redact<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        if self.is_empty() {
            return;
        }
        for text in texts {
            *text = self.redacted(text);
        }
    }

    /// The names of the secrets that `text` has.
    pub fn keys_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let found = self.0.iter().filter(|secret| secret.occurs_in(text));
        found.map(|secret| secret.key.as_str())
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

    /// A definition as it is stored, with a placeholder for each secret.
    pub fn sealed(&self, sql: &str) -> String {
        self.replace_in_sql(sql, placeholder)
    }

    /// A [sealed](Self::sealed) definition, with the values that the secrets have now.
    pub fn opened(&self, sql: &str) -> String {
        let mut sql = sql.to_owned();
        for secret in self.0.iter() {
            sql = sql.replace(&placeholder(&secret.key), &secret.in_sql);
        }
        sql
    }

    /// Fails if a stored definition names a secret that has no value now.
    pub fn check_opened(sql: &str) -> Result<()> {
        let Some(key) = first_placeholder_key(sql).filter(|key| key.starts_with(PREFIX)) else {
            return Ok(());
        };
        let message = format!("a stored definition uses the secret `{key}`, which has no value");
        let fix = Fix::set_parameter(key, None);
        Err(Kind::NotFound
            .error(message)
            .remedy("give it as a parameter", fix))
    }

    /// The schema with the names of its columns redacted.
    pub fn redacted_names(&self, schema: &Schema) -> SchemaRef {
        let mut fields = Vec::new();
        for field in schema.fields() {
            let name = self.redacted(field.name());
            fields.push(field.as_ref().clone().with_name(name));
        }
        Arc::new(Schema::new(fields))
    }

    /// The rows with their column names and their strings redacted, however deep those are nested.
    pub fn redacted_rows(&self, rows: &RecordBatch) -> Result<RecordBatch> {
        let mut columns = Vec::new();
        for column in rows.columns() {
            columns.push(self.redacted_values(column)?);
        }
        let schema = self.redacted_names(rows.schema_ref());
        let options = RecordBatchOptions::new().with_row_count(Some(rows.num_rows()));
        Ok(RecordBatch::try_new_with_options(
            schema, columns, &options,
        )?)
    }

    fn redacted_values(&self, values: &ArrayRef) -> Result<ArrayRef> {
        if *values.data_type() == DataType::Utf8 {
            let texts = values.as_string::<i32>().iter();
            let redacted: StringArray = texts.map(|text| Some(self.redacted(text?))).collect();
            return Ok(Arc::new(redacted));
        }
        let data = values.to_data();
        let mut children = Vec::new();
        for child in data.child_data() {
            let redacted = self.redacted_values(&make_array(child.clone()))?;
            children.push(redacted.to_data());
        }
        let data = data.into_builder().child_data(children).build()?;
        Ok(make_array(data))
    }
}

//! What all streams share as inputs: their offsets, and the errors about the word STREAM.

use lakeloom_sql::diagnostic::{Error, Kind, Result, bail};
use lakeloom_sql::name::SchemaName;
use lakeloom_sql::relation::{Delivery, Relation};
use lakeloom_sql::syntax::ast::{Expr, Input, Source};

use super::{Binder, BoundInput, Purpose};
use crate::digest::digest;
use crate::sources::files::StatedOptions;
use crate::sources::rate::Rate;
use crate::sources::stream::{Size, StreamSource};
use crate::sources::topic::Topics;
use crate::storage::progress::InputState;

impl Binder<'_> {
    /// The rows of a source after the offset with this `key`. `name` is the source's in reports.
    pub(super) async fn read_stream(
        &mut self,
        name: &str,
        key: String,
        source: &dyn StreamSource,
    ) -> Result<Relation> {
        let from = self.offsets.get(&key);
        let batch = match self.purpose {
            Purpose::Refresh | Purpose::Peek => source.next_batch(from).await?,
            Purpose::Planning | Purpose::Statement => source.preview(from).await?,
        };
        match batch.size {
            Size::Known(rows) => self.reads.set_row_count(name, rows),
            Size::OfFiles(layout) => self.reads.add_files(name, layout),
        }
        self.reads
            .arrivals
            .extend(batch.news.map(|news| format!("{news} in {key}")));
        self.reads.offsets.extend(batch.end.map(|end| (key, end)));
        self.reads.has_more |= batch.has_more;
        Ok(Relation {
            delivery: self.stream_delivery(),
            ..batch.rows
        })
    }

    /// How a stream's rows arrive. Someone who only looks at them gets them as a table's.
    pub(super) fn stream_delivery(&self) -> Delivery {
        match self.purpose {
            Purpose::Peek => Delivery::Batch,
            _ => Delivery::Append,
        }
    }

    /// Binds `STREAM read_rate(option => value, ...)`.
    pub(super) async fn rate(
        &mut self,
        args: &[Expr],
        input: &Input,
        schema: &SchemaName,
    ) -> Result<BoundInput> {
        if !input.stream {
            return Err(missing_stream(input, "a rate can only be read as a stream"));
        }
        let rate = Rate::new(
            self.only_options(args, input, schema)?,
            self.request.host.now(),
        )?;
        let name = "the rate".to_owned();
        let rows = self
            .read_stream(&name, self.reads.unused_offset_key(&name), &rate)
            .await?;
        Ok(BoundInput { name, rows })
    }

    /// Binds `read_kafka(option => value, ...)`.
    pub(super) async fn topics(
        &mut self,
        args: &[Expr],
        input: &Input,
        schema: &SchemaName,
    ) -> Result<BoundInput> {
        let request = self.request;
        let given = self.only_options(args, input, schema)?;
        let topics = Topics::new(
            request.host.as_ref(),
            &request.lakehouse,
            given,
            input.stream,
        )?;
        let name = topics.name();
        if input.stream {
            let rows = self
                .read_stream(&name, self.reads.unused_offset_key(&name), &topics)
                .await?;
            return Ok(BoundInput { name, rows });
        }
        let batch = match self.purpose {
            Purpose::Planning => topics.preview(None).await?,
            _ => topics.next_batch(None).await?,
        };
        let state = digest([format!(
            "{:?} {:?} {:?}",
            self.reads.inputs.get(&name),
            batch.end,
            batch.news
        )]);
        self.reads
            .inputs
            .insert(name.clone(), InputState::Files(state));
        Ok(BoundInput {
            name,
            rows: batch.rows,
        })
    }

    fn only_options(
        &mut self,
        args: &[Expr],
        input: &Input,
        schema: &SchemaName,
    ) -> Result<StatedOptions> {
        if let Some(first) = args.first() {
            bail!(Invalid at first.span, "this function takes only options, as in `name => value`");
        }
        Ok(StatedOptions::new(self.options(input, schema)?))
    }
}

/// The error for an input that needs STREAM. Its help shows the line with that word.
pub(crate) fn missing_stream(input: &Input, message: &str) -> Error {
    let corrected = match input.source {
        Source::Table { .. } | Source::Delta { .. } => format!("STREAM({})", input.span.text()),
        Source::Function { .. } => format!("STREAM {}", input.span.text()),
    };
    let help = format!("write: {}", input.span.line_with(&corrected));
    let error = Kind::Invalid.error(message).at(&input.span);
    error.help_in(help, "read it with `spark.readStream`")
}

/// The error for an input that cannot be a stream. Its help shows the line without STREAM.
pub(crate) fn misplaced_stream(input: &Input, message: &str) -> Error {
    let help = match &input.source {
        Source::Function { name, .. } if name.name == "cloud_files" => {
            "`cloud_files` always streams; `read_files` reads all files".into()
        }
        _ => {
            let corrected = without_stream(input.span.text());
            format!("write: {}", input.span.line_with(corrected))
        }
    };
    let error = Kind::Invalid.error(message).at(&input.span);
    error.help_in(help, "read it with `spark.read`")
}

/// The `x` in `STREAM x` or `STREAM(x)`.
fn without_stream(text: &str) -> &str {
    let source = match text.split_at_checked("stream".len()) {
        Some((word, rest)) if word.eq_ignore_ascii_case("stream") => rest.trim(),
        _ => text,
    };
    let enclosed = source
        .strip_prefix('(')
        .and_then(|rest| rest.strip_suffix(')'));
    enclosed.unwrap_or(source).trim()
}

//! A file's text, a block at a time.

use std::io::Read;
use std::sync::Arc;

use bytes::Bytes;
use datafusion::arrow::array::{ArrayRef, StringArray};
use encoding_rs::{Decoder, Encoding};
use lakeloom_sql::diagnostic::remedy::Fix;
use lakeloom_sql::diagnostic::{Result, bail};
use lakeloom_sql::name::same;
use memchr::{memchr, memchr_iter};

use super::{MAX_FILE_BYTES, Raw, RawBatches, ReadOptions, Reading, batch_rows};

const BLOCK_BYTES: u64 = 2 << 20;

/// What a file that is not UTF-8 most often is, and where.
const OTHER_ENCODINGS: [(&str, &str); 2] = [
    ("windows-1252", "Western Europe or the Americas"),
    ("windows-1250", "Central Europe"),
];

pub(super) struct Text {
    pub reading: Reading,
    pub packing: Option<Packing>,
    /// All bytes of a file that was packed.
    unpacked: Option<Bytes>,
    /// The next block, if it has been read.
    ahead: Option<Bytes>,
    offset: u64,
    decoder: Decoder,
    line: u64,
}

impl Text {
    pub(super) async fn open(reading: &Reading) -> Result<Self> {
        let decoder = reading
            .options
            .encoding
            .unwrap_or(encoding_rs::UTF_8)
            .new_decoder();
        let mut text = Self {
            reading: reading.clone(),
            packing: None,
            unpacked: None,
            ahead: None,
            offset: 0,
            decoder,
            line: 1,
        };
        let mut start = text.block().await?;
        if let Some(packing) = Packing::of(&start) {
            reading.found(
                "Compression",
                format!("it is packed with {}", packing.name()),
                None,
            );
            text.unpacked = Some(packing.unpack(reading).await?);
            text.packing = Some(packing);
            start = text.block().await?;
        }
        if start.starts_with(b"PK\x03\x04") || start.starts_with(b"\xd0\xcf\x11\xe0") {
            let error = reading.error(1, "this is an Excel workbook or a zip archive");
            return Err(error.help("save the sheet as CSV, or unpack the archive"));
        }
        Ok(Self {
            ahead: Some(start),
            ..text
        })
    }

    pub(super) async fn whole(reading: &Reading) -> Result<String> {
        reading.check_file_size()?;
        let (mut text, mut whole) = (Self::open(reading).await?, String::new());
        while text.read_into(&mut whole).await? {}
        Ok(whole)
    }

    /// Known once a block has been read.
    pub(super) fn encoding(&self) -> &'static Encoding {
        self.decoder.encoding()
    }

    fn size(&self) -> u64 {
        self.unpacked
            .as_ref()
            .map_or(self.reading.file.size, |bytes| bytes.len() as u64)
    }

    async fn block(&self) -> Result<Bytes> {
        let range = self.offset..self.size().min(self.offset + BLOCK_BYTES);
        match &self.unpacked {
            Some(bytes) => Ok(bytes.slice(range.start as usize..range.end as usize)),
            None => self.reading.file.location.read_range(range).await,
        }
    }

    /// Appends the next block, and says whether there are more.
    pub(crate) async fn read_into(&mut self, text: &mut String) -> Result<bool> {
        let bytes = if let Some(bytes) = self.ahead.take() {
            bytes
        } else {
            self.block().await?
        };
        self.offset += bytes.len() as u64;
        let is_last = self.offset >= self.size() || bytes.is_empty();
        // The decoder touches all spare room of what it writes to, so it gets a buffer of its own.
        let mut block = String::with_capacity(
            self.decoder
                .max_utf8_buffer_length(bytes.len())
                .unwrap_or_default(),
        );
        let (.., malformed) = self.decoder.decode_to_string(&bytes, &mut block, is_last);
        text.push_str(&block);

        let (reading, encoding) = (&self.reading, self.decoder.encoding());
        let is_guessed = reading.options.encoding.is_none() && encoding != encoding_rs::UTF_8;
        reading.found(
            "Encoding",
            format!("its text is {}", encoding.name()),
            is_guessed.then_some("encoding => 'UTF-16'"),
        );
        let replaced = malformed
            .then(|| block.find(char::REPLACEMENT_CHARACTER))
            .flatten();
        let fault = memchr(0, block.as_bytes())
            .into_iter()
            .chain(replaced)
            .min();
        self.line +=
            memchr_iter(b'\n', &block.as_bytes()[..fault.unwrap_or(block.len())]).count() as u64;
        if fault.is_some_and(|at| block.as_bytes()[at] == 0) {
            let error = reading.error(self.line, "there is a NUL byte here, which is no text");
            let option = "encoding => 'UTF-16LE'".to_owned();
            let error =
                error.help("the file may be binary, or have been cut off while it was written");
            return Err(error.remedy(
                "if it is UTF-16 without a byte order mark, read it so",
                Fix::ReadOption { option },
            ));
        }
        if fault.is_some() {
            let error = reading.error(self.line, format!("this is not {} text", encoding.name()));
            return Err(OTHER_ENCODINGS.iter().fold(error, |error, (name, users)| {
                let option = format!("encoding => '{name}'");
                error.remedy(
                    format!("if Excel saved it in {users}, read it so"),
                    Fix::ReadOption { option },
                )
            }));
        }
        Ok(!is_last)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Packing {
    Gzip,
    Bzip2,
}

impl Packing {
    fn of(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The marks of a first block and of an empty stream follow the letters.
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, ..]
            | [b'B', b'Z', b'h', _, 0x17, 0x72, ..] => Some(Self::Bzip2),
            _ => None,
        }
    }

    /// As Spark tells it.
    pub(crate) fn by_name(name: &str) -> Option<Self> {
        match name.rsplit('.').next() {
            Some("gz") => Some(Self::Gzip),
            Some("bz2") => Some(Self::Bzip2),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
        }
    }

    async fn unpack(self, reading: &Reading) -> Result<Bytes> {
        reading.check_file_size()?;
        let packed = reading.file.location.read().await?;
        let unpacker: Box<dyn Read> = match self {
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(&packed[..])),
            Self::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(&packed[..])),
        };
        let mut plain = Vec::new();
        unpacker
            .take(MAX_FILE_BYTES + 1)
            .read_to_end(&mut plain)
            .map_err(|error| reading.error(1, error))?;
        if plain.len() as u64 > MAX_FILE_BYTES {
            bail!(
                Limit,
                "{} unpacks to more than {} GB; split it",
                reading.file.shown,
                MAX_FILE_BYTES >> 30
            );
        }
        Ok(plain.into())
    }
}

/// The rows of the format `text`. A schema names their one column.
pub(super) fn lines(text: &str, options: &ReadOptions) -> RawBatches {
    let lines: Vec<&str> = match &options.line_end {
        _ if options.whole_text => vec![text],
        Some(end) => text.split_terminator(end).collect(),
        None => text
            .lines()
            .flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'))
            .collect(),
    };
    let declared = options.schema.as_deref().unwrap_or_default();
    let column = declared
        .iter()
        .find(|column| same(&column.name, "value"))
        .or(declared.first());
    let name = column.map_or("value", |column| &column.name);
    let batch = |lines: &[&str]| {
        let values: ArrayRef = Arc::new(StringArray::from(lines.to_vec()));
        Ok(Raw {
            columns: vec![(name.to_owned(), values)],
            lines: vec![0; lines.len()],
            sources: Vec::new(),
        })
    };
    let batches: Vec<_> = lines
        .chunks(batch_rows(lines.len(), text.len()))
        .map(batch)
        .collect();
    Box::new(batches.into_iter())
}

//! A file's text, a block at a time.

use bytes::Bytes;
use encoding_rs::{Decoder, Encoding, UTF_8};
use lakeloom_sql::diagnostic::{Error, Result};
use memchr::{memchr, memchr_iter};

use super::packing::Packing;
use super::reading::{Reading, add_option};
use super::workbook::{self, XLS_SIGNATURE};

const BLOCK_BYTES: u64 = 2 << 20;
const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";

/// What a file that is not UTF-8 most often is, and where.
const OTHER_ENCODINGS: [(&str, &str); 2] = [
    ("windows-1252", "Western Europe or the Americas"),
    ("windows-1250", "Central Europe"),
];

/// Unpacks a file, decodes its characters, and checks that they are text.
pub(super) struct TextReader {
    pub reading: Reading,
    pub packing: Option<Packing>,
    /// All bytes of a file that was packed, or of the CSV that a sheet has become.
    unpacked: Option<Bytes>,
    /// The next block, if it has been read.
    ahead: Option<Bytes>,
    /// The byte at which the next block starts.
    offset: u64,
    /// The line on which the next block starts.
    line: u64,
    decoder: Decoder,
}

impl TextReader {
    pub(super) async fn open(reading: &Reading) -> Result<Self> {
        let encoding = reading.options.encoding.unwrap_or(UTF_8);
        let mut reader = Self {
            reading: reading.clone(),
            packing: None,
            unpacked: None,
            ahead: None,
            offset: 0,
            line: 1,
            decoder: encoding.new_decoder(),
        };
        if let Some(sheet) = &reading.options.sheet {
            reader.unpacked = Some(workbook::as_csv(reading, sheet).await?);
            return Ok(reader);
        }
        let mut start = reader.fetch_block().await?;
        if let Some(packing) = Packing::by_content(&start) {
            let finding = format!("it is packed with {}", packing.name());
            reading.note("Compression", finding, None);
            reader.unpacked = Some(packing.unpack(reading).await?);
            reader.packing = Some(packing);
            start = reader.fetch_block().await?;
        }
        if start.starts_with(ZIP_SIGNATURE) || start.starts_with(XLS_SIGNATURE) {
            let error = reading.error(1, "this is an Excel workbook or a zip archive");
            return Err(error.help("read it in the format `excel`, or unpack the archive"));
        }
        reader.ahead = Some(start);
        Ok(reader)
    }

    /// The whole text of a file.
    pub(super) async fn read_all(reading: &Reading) -> Result<String> {
        reading.check_file_size()?;
        let mut reader = Self::open(reading).await?;
        let mut text = String::new();
        while reader.read_into(&mut text).await? {}
        Ok(text)
    }

    /// The file's encoding, which is known once a block has been read.
    pub(super) fn encoding(&self) -> &'static Encoding {
        self.decoder.encoding()
    }

    /// Appends the next block, and says whether there are more.
    pub(super) async fn read_into(&mut self, text: &mut String) -> Result<bool> {
        let bytes = match self.ahead.take() {
            Some(bytes) => bytes,
            None => self.fetch_block().await?,
        };
        self.offset += bytes.len() as u64;
        let is_last = self.offset >= self.size() || bytes.is_empty();

        // The decoder touches all spare room of what it writes to, so it gets a buffer of its own.
        let room = self.decoder.max_utf8_buffer_length(bytes.len());
        let mut block = String::with_capacity(room.unwrap_or_default());
        let (.., is_malformed) = self.decoder.decode_to_string(&bytes, &mut block, is_last);
        text.push_str(&block);
        self.note_encoding();
        self.check_block(&block, is_malformed)?;
        Ok(!is_last)
    }

    /// The file's size once it is unpacked.
    fn size(&self) -> u64 {
        match &self.unpacked {
            Some(bytes) => bytes.len() as u64,
            None => self.reading.file.size,
        }
    }

    async fn fetch_block(&self) -> Result<Bytes> {
        let start = self.offset;
        let end = self.size().min(start + BLOCK_BYTES);
        match &self.unpacked {
            Some(bytes) => Ok(bytes.slice(start as usize..end as usize)),
            None => self.reading.file.location.read_range(start..end).await,
        }
    }

    fn note_encoding(&self) {
        let encoding = self.encoding();
        let is_guessed = self.reading.options.encoding.is_none() && encoding != UTF_8;
        let finding = format!("its text is {}", encoding.name());
        let option = is_guessed.then_some("encoding => 'UTF-16'");
        self.reading.note("Encoding", finding, option);
    }

    /// Counts the lines of a block, and fails at the first thing in it that is no text.
    fn check_block(&mut self, block: &str, is_malformed: bool) -> Result<()> {
        let bytes = block.as_bytes();
        let nul = memchr(0, bytes);
        let replaced = if is_malformed {
            block.find(char::REPLACEMENT_CHARACTER)
        } else {
            None
        };
        let fault = [nul, replaced].into_iter().flatten().min();
        let sound = &bytes[..fault.unwrap_or(bytes.len())];
        self.line += memchr_iter(b'\n', sound).count() as u64;
        match fault {
            None => Ok(()),
            Some(_) if fault == nul => Err(self.nul_error()),
            Some(_) => Err(self.encoding_error()),
        }
    }

    fn nul_error(&self) -> Error {
        self.reading
            .error(self.line, "there is a NUL byte here, which is no text")
            .help("the file may be binary, or have been cut off while it was written")
            .remedy(
                "if it is UTF-16 without a byte order mark, read it so",
                add_option("encoding => 'UTF-16LE'"),
            )
    }

    fn encoding_error(&self) -> Error {
        let message = format!("this is not {} text", self.encoding().name());
        let mut error = self.reading.error(self.line, message);
        for (name, region) in OTHER_ENCODINGS {
            let fix = add_option(format!("encoding => '{name}'"));
            error = error.remedy(format!("if Excel saved it in {region}, read it so"), fix);
        }
        error
    }
}

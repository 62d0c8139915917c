//! A file's text, a block at a time.

use std::io::Read;

use bytes::Bytes;
use encoding_rs::{Decoder, Encoding};
use memchr::{memchr, memchr_iter};

use super::{MAX_FILE_BYTES, Reading};
use crate::error::{Result, bail};
use crate::remedy::Fix;

const BLOCK_BYTES: u64 = 2 << 20;

/// What a file that is not UTF-8 most often is, and where.
const OTHER_ENCODINGS: [(&str, &str); 2] =
    [("windows-1252", "Western Europe or the Americas"), ("windows-1250", "Central Europe")];

pub struct Text {
    pub reading: Reading,
    /// All bytes of a file that was packed.
    unpacked: Option<Bytes>,
    /// The next block, if it has been read.
    ahead: Option<Bytes>,
    offset: u64,
    decoder: Decoder,
    line: u64,
}

impl Text {
    pub async fn open(reading: &Reading) -> Result<Self> {
        let decoder = reading.options.encoding.unwrap_or(encoding_rs::UTF_8).new_decoder();
        let mut text = Self { reading: reading.clone(), unpacked: None, ahead: None, offset: 0, decoder, line: 1 };
        let mut start = text.block().await?;
        if start.starts_with(b"\x1f\x8b") {
            reading.found("Compression", "it is packed with gzip", None);
            text.unpacked = Some(unpack(reading).await?);
            start = text.block().await?;
        }
        if start.starts_with(b"PK\x03\x04") || start.starts_with(b"\xd0\xcf\x11\xe0") {
            let error = reading.error(1, "this is an Excel workbook or a zip archive");
            return Err(error.help("save the sheet as CSV, or unpack the archive"));
        }
        Ok(Self { ahead: Some(start), ..text })
    }

    pub async fn whole(reading: &Reading) -> Result<String> {
        reading.check_file_size()?;
        let (mut text, mut whole) = (Self::open(reading).await?, String::new());
        while text.read_into(&mut whole).await? {}
        Ok(whole)
    }

    pub fn is_packed(&self) -> bool {
        self.unpacked.is_some()
    }

    /// Known once a block has been read.
    pub fn encoding(&self) -> &'static Encoding {
        self.decoder.encoding()
    }

    fn size(&self) -> u64 {
        self.unpacked.as_ref().map_or(self.reading.file.size, |bytes| bytes.len() as u64)
    }

    async fn block(&self) -> Result<Bytes> {
        let range = self.offset..self.size().min(self.offset + BLOCK_BYTES);
        match &self.unpacked {
            Some(bytes) => Ok(bytes.slice(range.start as usize..range.end as usize)),
            None => self.reading.file.location.read_range(range).await,
        }
    }

    /// Appends the next block, and says whether there are more.
    pub async fn read_into(&mut self, text: &mut String) -> Result<bool> {
        let bytes = if let Some(bytes) = self.ahead.take() { bytes } else { self.block().await? };
        self.offset += bytes.len() as u64;
        let is_last = self.offset >= self.size() || bytes.is_empty();
        // The decoder touches all spare room of what it writes to, so it gets a buffer of its own.
        let mut block = String::with_capacity(self.decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        let (.., malformed) = self.decoder.decode_to_string(&bytes, &mut block, is_last);
        text.push_str(&block);

        let (reading, encoding) = (&self.reading, self.decoder.encoding());
        let is_guessed = reading.options.encoding.is_none() && encoding != encoding_rs::UTF_8;
        reading.found(
            "Encoding",
            format!("its text is {}", encoding.name()),
            is_guessed.then_some("encoding => 'UTF-16'"),
        );
        let replaced = malformed.then(|| block.find(char::REPLACEMENT_CHARACTER)).flatten();
        let fault = memchr(0, block.as_bytes()).into_iter().chain(replaced).min();
        self.line += memchr_iter(b'\n', &block.as_bytes()[..fault.unwrap_or(block.len())]).count() as u64;
        if fault.is_some() {
            let error = reading.error(self.line, format!("this is not {} text", encoding.name()));
            return Err(OTHER_ENCODINGS.iter().fold(error, |error, (name, users)| {
                let option = format!("encoding => '{name}'");
                error.remedy(format!("if Excel saved it in {users}, read it so"), Fix::ReadOption { option })
            }));
        }
        Ok(!is_last)
    }
}

async fn unpack(reading: &Reading) -> Result<Bytes> {
    reading.check_file_size()?;
    let (packed, mut plain) = (reading.file.location.read().await?, Vec::new());
    let mut unzipped = flate2::read::MultiGzDecoder::new(&packed[..]).take(MAX_FILE_BYTES + 1);
    unzipped.read_to_end(&mut plain).map_err(|error| reading.error(1, error))?;
    if plain.len() as u64 > MAX_FILE_BYTES {
        bail!(Limit, "{} unpacks to more than {} GB; split it", reading.file.shown, MAX_FILE_BYTES >> 30);
    }
    Ok(plain.into())
}

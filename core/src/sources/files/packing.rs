//! Files that are compressed as a whole.

use std::io::Read;

use bytes::Bytes;
use lakeloom_sql::diagnostic::{Result, bail};

use super::reading::{MAX_FILE_BYTES, Reading};

/// The compression of a whole file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Packing {
    Gzip,
    Bzip2,
}

impl Packing {
    /// The packing that the first bytes of a file show.
    pub(super) fn by_content(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The marks of a first block and of an empty stream follow the letters.
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, ..]
            | [b'B', b'Z', b'h', _, 0x17, 0x72, ..] => Some(Self::Bzip2),
            _ => None,
        }
    }

    /// The packing that the name of a file shows, which is how Spark tells it.
    pub(crate) fn by_name(name: &str) -> Option<Self> {
        match name.rsplit('.').next() {
            Some("gz") => Some(Self::Gzip),
            Some("bz2") => Some(Self::Bzip2),
            _ => None,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
        }
    }

    /// Reads the whole file, and unpacks it in memory.
    pub(super) async fn unpack(self, reading: &Reading) -> Result<Bytes> {
        reading.check_file_size()?;
        let packed = reading.file.location.read().await?;
        let unpacker: Box<dyn Read> = match self {
            Self::Gzip => Box::new(flate2::read::MultiGzDecoder::new(&packed[..])),
            Self::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(&packed[..])),
        };
        let mut unpacked = Vec::new();
        unpacker
            .take(MAX_FILE_BYTES + 1)
            .read_to_end(&mut unpacked)
            .map_err(|error| reading.error(1, error))?;
        if unpacked.len() as u64 > MAX_FILE_BYTES {
            let file = &reading.file.shown;
            let most = MAX_FILE_BYTES >> 30;
            bail!(Limit, "{file} unpacks to more than {most} GB; split it");
        }
        Ok(unpacked.into())
    }
}

//! The two names that the `parquet` crate takes from `brotli`.
//!
//! Lakeloom reads Parquet in every codec, but writes only Snappy. DataFusion turns on all of
//! `parquet`'s codecs, and Brotli's compressor would be a twentieth of the playground's download.

use std::io::{self, ErrorKind, Write};

pub use brotli_decompressor::Decompressor;

/// Refuses to write.
pub struct CompressorWriter;

impl CompressorWriter {
    pub fn new(_output: impl Write, _buffer_bytes: usize, _level: u32, _window_bits: u32) -> Self {
        Self
    }
}

impl Write for CompressorWriter {
    fn write(&mut self, _bytes: &[u8]) -> io::Result<usize> {
        Err(refusal())
    }

    fn flush(&mut self) -> io::Result<()> {
        Err(refusal())
    }
}

fn refusal() -> io::Error {
    io::Error::new(ErrorKind::Unsupported, "Lakeloom does not write Brotli")
}

//! A response whose lines of JSON go out one by one, as they come.
//!
//! It is written by hand, because the library would hold lines back until it has a chunk of them.

use std::io::Write;

use parking_lot::Mutex;

const HEAD: &str = "HTTP/1.1 200 OK\r\n\
                    Content-Type: application/x-ndjson\r\n\
                    Transfer-Encoding: chunked\r\n\r\n";
const LAST_CHUNK: &str = "0\r\n\r\n";

/// A response that has begun. A reader that has gone away is no error.
pub(super) struct LineStream(Mutex<Box<dyn Write + Send>>);

impl LineStream {
    pub(super) fn begin(output: Box<dyn Write + Send>) -> Self {
        let stream = Self(Mutex::new(output));
        stream.write(HEAD);
        stream
    }

    pub(super) fn send(&self, line: &str) {
        self.write(&chunk(line));
    }

    /// Sends the last line, and ends the response.
    pub(super) fn end_with(&self, line: &str) {
        self.write(&(chunk(line) + LAST_CHUNK));
    }

    fn write(&self, text: &str) {
        let mut output = self.0.lock();
        if output.write_all(text.as_bytes()).is_ok() {
            output.flush().ok();
        }
    }
}

/// A line and its line break as one chunk of HTTP's chunked encoding.
fn chunk(line: &str) -> String {
    format!("{:x}\r\n{line}\n\r\n", line.len() + 1)
}

//! The parts of HTTP that the routes share: headers, bodies and refusals.

use std::io::Read;

use tiny_http::{Header, Request, Response, ResponseBox};

const MAX_BODY_BYTES: usize = 256 << 20;

/// The answer to a request that is not carried out.
pub(super) struct Refusal {
    status: u16,
    /// A sentence for the user.
    reason: String,
}

impl Refusal {
    pub(super) fn new(status: u16, reason: impl Into<String>) -> Self {
        let reason = reason.into();
        Self { status, reason }
    }

    pub(super) fn into_response(self) -> ResponseBox {
        let response = Response::from_string(self.reason);
        response.with_status_code(self.status).boxed()
    }
}

/// The value of a request's first header of that name.
pub(super) fn header<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    let mut headers = request.headers().iter();
    let found = headers.find(|header| header.field.equiv(name))?;
    Some(found.value.as_str())
}

/// The response with one more header, unless HTTP cannot carry that.
pub(super) fn with_header(response: ResponseBox, name: &str, value: &str) -> ResponseBox {
    match Header::from_bytes(name, value) {
        Ok(header) => response.with_header(header),
        Err(()) => response,
    }
}

/// Reads a request's body, which must be whole and not too long.
pub(super) fn body(request: &mut Request) -> Result<Vec<u8>, Refusal> {
    let too_long = || {
        Refusal::new(
            413,
            format!("that is more than {} MB", MAX_BODY_BYTES >> 20),
        )
    };
    let declared = request.body_length().unwrap_or(0);
    if declared > MAX_BODY_BYTES {
        return Err(too_long());
    }
    let mut bytes = Vec::new();
    let mut reader = request.as_reader().take(MAX_BODY_BYTES as u64 + 1);
    if let Err(error) = reader.read_to_end(&mut bytes) {
        return Err(Refusal::new(400, error.to_string()));
    }
    if bytes.len() > MAX_BODY_BYTES {
        return Err(too_long());
    }
    if bytes.len() < declared {
        return Err(Refusal::new(400, "the request was cut off"));
    }
    Ok(bytes)
}

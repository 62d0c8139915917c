//! Sorts the errors of DataFusion, Arrow, Parquet and object stores into our kinds.

use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use datafusion::parquet::errors::ParquetError;

use super::remedy::Fix;
use super::{Diagnostic, Error, Kind};

impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        if let Some(ours) = causes(&error).find_map(|cause| cause.downcast_ref::<Diagnostic>()) {
            return Box::new(ours.clone());
        }
        let root = error.find_root();
        let message = root.message();
        if is_offset_overflow(&message) {
            return too_wide();
        }
        match root {
            DataFusionError::ResourcesExhausted(_) => out_of_memory(),
            DataFusionError::NotImplemented(_) => Kind::Unsupported.error(message),
            DataFusionError::ObjectStore(_)
            | DataFusionError::IoError(_)
            | DataFusionError::ParquetError(_) => {
                let diagnostic = Kind::Storage.error(message);
                // The file that a failure is about is often named only further up.
                match outermost_context(&error) {
                    Some(context) => diagnostic.help(context),
                    None => diagnostic,
                }
            }
            _ => Kind::Engine.error(message),
        }
    }
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(error)
    }
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Kind::Engine.error(error.to_string())
    }
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Self {
        Kind::Storage.error(error.to_string())
    }
}

impl From<object_store::Error> for Error {
    fn from(error: object_store::Error) -> Self {
        let kind = match error {
            object_store::Error::AlreadyExists { .. } => Kind::Conflict,
            object_store::Error::NotFound { .. } => Kind::NotFound,
            _ => Kind::Storage,
        };
        kind.error(error.to_string())
    }
}

/// The error for more text than a batch can hold. The engine tries again with smaller batches.
pub fn too_wide() -> Error {
    Kind::Limit.error("these rows have too much text to be handled together")
}

fn out_of_memory() -> Error {
    let fix = Fix::set_parameter("lakeloom.memory", Some("4g"));
    let error = Kind::Memory.error("the query needs more memory than it may take");
    error.remedy("allow it more", fix)
}

/// Whether a message of Arrow's or Parquet's says that an array outgrew its 32-bit offsets.
fn is_offset_overflow(message: &str) -> bool {
    message.to_lowercase().contains("offset overflow")
        || message.contains("index overflow decoding byte array")
}

/// The error itself, then its source, and so on down to the root.
fn causes(error: &DataFusionError) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    let outermost: &(dyn std::error::Error + 'static) = error;
    std::iter::successors(Some(outermost), |cause| cause.source())
}

fn outermost_context(error: &DataFusionError) -> Option<&String> {
    causes(error).find_map(|cause| match cause.downcast_ref() {
        Some(DataFusionError::Context(context, _)) => Some(context),
        _ => None,
    })
}

//! Sorts the errors of DataFusion, Arrow, Parquet and object stores into our kinds.

use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use datafusion::parquet::errors::ParquetError;

use super::{Diagnostic, Error, Kind};
use crate::diagnostic::remedy::Fix;
impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| {
            cause.source()
        });
        if let Some(ours) = causes.find_map(|cause| cause.downcast_ref::<Diagnostic>()) {
            return Box::new(ours.clone());
        }
        let root = error.find_root();
        let kind = match root {
            _ if root.message().to_lowercase().contains("offset overflow") => return too_wide(),
            _ if root
                .message()
                .contains("index overflow decoding byte array") =>
            {
                return too_wide();
            }
            DataFusionError::ResourcesExhausted(_) => {
                let error = Kind::Memory.error("the query needs more memory than it may take");
                return error.remedy(
                    "allow it more",
                    Fix::set_parameter("lakeloom.memory", Some("4g")),
                );
            }
            DataFusionError::NotImplemented(_) => Kind::Unsupported,
            DataFusionError::ObjectStore(_) | DataFusionError::IoError(_) => Kind::Storage,
            DataFusionError::ParquetError(_) => Kind::Storage,
            _ => Kind::Engine,
        };
        // The file that a failure is about is often named only further up.
        let context = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| {
            cause.source()
        });
        let mut context = context.filter_map(|cause| match cause.downcast_ref() {
            Some(DataFusionError::Context(context, _)) if kind == Kind::Storage => Some(context),
            _ => None,
        });
        context
            .next()
            .into_iter()
            .fold(kind.error(root.message()), |error, context| {
                error.help(context)
            })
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

/// A batch holds more text than it can. The engine tries again with fewer rows to a batch.
pub fn too_wide() -> Error {
    Kind::Limit.error("these rows have too much text to be handled together")
}

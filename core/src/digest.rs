//! A short, stable name for a list of texts.

use lakeloom_sql::kernels::number;
use sha2::{Digest, Sha256};

pub(crate) fn digest(parts: impl IntoIterator<Item: AsRef<[u8]>>) -> String {
    let hash = parts.into_iter().fold(Sha256::new(), |hash, part| {
        hash.chain_update(part.as_ref()).chain_update([0])
    });
    number::hex(&hash.finalize()[..16])
}

//! Encryption with AES.

use super::{Args, Function, rowwise, scalar};
use crate::diagnostic::{Result, bail};
use crate::kernels::cipher::Cipher;
use crate::value::Value;

pub(super) fn functions() -> Vec<Function> {
    vec![
        scalar("aes_encrypt", 2..=6, encrypt),
        scalar("aes_decrypt try_aes_decrypt", 2..=5, decrypt),
    ]
}

fn encrypt(args: Args) -> Result<Value> {
    let args = args.or(2, "GCM").or(3, "DEFAULT").or(4, "").or(5, "");
    rowwise!(args, fn(plain: Bytes, key: Bytes, mode: Text, padding: Text, vector: Bytes, more: Bytes) -> Result<Bytes> {
        Cipher::new(key, mode, padding, more)?.encrypt(plain, vector)
    })
}

fn decrypt(args: Args) -> Result<Value> {
    let is_try = args.is_try();
    let args = args.or(2, "GCM").or(3, "DEFAULT").or(4, "");
    // The usual error for a NULL would show the arguments, and so the key.
    rowwise!(args, [is_try] fn(bytes: Bytes, key: Bytes, mode: Text, padding: Text, more: Bytes) -> Result<Bytes> {
        match Cipher::new(key, mode, padding, more).map(|cipher| cipher.decrypt(bytes)) {
            Ok(Some(plain)) => Ok(Some(plain)),
            _ if is_try => Ok(None),
            Ok(None) => bail!(Data, "a value was not encrypted with this key and mode"),
            Err(error) => Err(error),
        }
    })
}

//! AES with Spark's layout of bytes: any initialization vector comes first, and any tag last.

use aes::cipher::block_padding::Pkcs7;
use aes::cipher::consts::{U12, U16};
use aes::cipher::{
    BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, KeyInit, KeyIvInit,
};
use aes::{Aes128, Aes192, Aes256};
use aes_gcm::AesGcm;
use aes_gcm::aead::{Aead, Payload};

use crate::diagnostic::{Kind, Result, bail};

/// How blocks are chained.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Ecb,
    Cbc,
    Gcm,
}

/// A key, with the way in which it is used.
pub(crate) struct Cipher<'a> {
    key: &'a [u8],
    mode: Mode,
    /// Further bytes that GCM vouches for, and does not encrypt.
    associated: &'a [u8],
}

impl<'a> Cipher<'a> {
    pub(crate) fn new(
        key: &'a [u8],
        mode: &str,
        padding: &str,
        associated: &'a [u8],
    ) -> Result<Self> {
        let mode = match (
            mode.to_uppercase().as_str(),
            padding.to_uppercase().as_str(),
        ) {
            ("ECB", "PKCS" | "DEFAULT") => Mode::Ecb,
            ("CBC", "PKCS" | "DEFAULT") => Mode::Cbc,
            ("GCM", "NONE" | "DEFAULT") => Mode::Gcm,
            _ => {
                let error = Kind::Invalid
                    .error(format!("AES has no mode {mode} with the padding {padding}"));
                return Err(error.help("there are ECB and CBC with PKCS, and GCM with NONE"));
            }
        };
        if mode != Mode::Gcm && !associated.is_empty() {
            bail!(Invalid, "only the mode GCM takes additional data");
        }
        if ![16, 24, 32].contains(&key.len()) {
            bail!(
                Data,
                "a key of AES has 16, 24 or 32 bytes, and this has {}",
                key.len()
            );
        }
        Ok(Self {
            key,
            mode,
            associated,
        })
    }

    fn vector_length(&self) -> usize {
        match self.mode {
            Mode::Ecb => 0,
            Mode::Cbc => 16,
            Mode::Gcm => 12,
        }
    }

    /// Encrypts with this initialization `vector`, or with a random one if that is empty.
    pub(crate) fn encrypt(&self, plain: &[u8], vector: &[u8]) -> Result<Option<Vec<u8>>> {
        let length = self.vector_length();
        let vector = match vector.len() {
            0 => random_bytes(length),
            _ if self.mode == Mode::Ecb => {
                bail!(Invalid, "the mode ECB takes no initialization vector")
            }
            given if given == length => vector.to_vec(),
            given => bail!(
                Data,
                "the initialization vector has {length} bytes in this mode, and this has {given}"
            ),
        };
        let secret = match self.key.len() {
            16 => self.encrypt_with::<Aes128>(plain, &vector),
            24 => self.encrypt_with::<Aes192>(plain, &vector),
            _ => self.encrypt_with::<Aes256>(plain, &vector),
        };
        Ok(secret.map(|secret| [vector, secret].concat()))
    }

    /// None if the bytes were not encrypted in this way.
    pub(crate) fn decrypt(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let (vector, secret) = bytes.split_at_checked(self.vector_length())?;
        match self.key.len() {
            16 => self.decrypt_with::<Aes128>(secret, vector),
            24 => self.decrypt_with::<Aes192>(secret, vector),
            _ => self.decrypt_with::<Aes256>(secret, vector),
        }
    }

    fn encrypt_with<Aes: Block>(&self, plain: &[u8], vector: &[u8]) -> Option<Vec<u8>> {
        let key = self.key;
        Some(match self.mode {
            Mode::Ecb => ecb::Encryptor::<Aes>::new_from_slice(key)
                .ok()?
                .encrypt_padded_vec::<Pkcs7>(plain),
            Mode::Cbc => cbc::Encryptor::<Aes>::new_from_slices(key, vector)
                .ok()?
                .encrypt_padded_vec::<Pkcs7>(plain),
            Mode::Gcm => {
                let gcm = AesGcm::<Aes, U12>::new_from_slice(key).ok()?;
                gcm.encrypt(vector.try_into().ok()?, self.payload(plain))
                    .ok()?
            }
        })
    }

    fn decrypt_with<Aes: Block>(&self, secret: &[u8], vector: &[u8]) -> Option<Vec<u8>> {
        let key = self.key;
        match self.mode {
            Mode::Ecb => ecb::Decryptor::<Aes>::new_from_slice(key)
                .ok()?
                .decrypt_padded_vec::<Pkcs7>(secret)
                .ok(),
            Mode::Cbc => cbc::Decryptor::<Aes>::new_from_slices(key, vector)
                .ok()?
                .decrypt_padded_vec::<Pkcs7>(secret)
                .ok(),
            Mode::Gcm => {
                let gcm = AesGcm::<Aes, U12>::new_from_slice(key).ok()?;
                gcm.decrypt(vector.try_into().ok()?, self.payload(secret))
                    .ok()
            }
        }
    }

    fn payload<'m>(&self, message: &'m [u8]) -> Payload<'m, 'a> {
        Payload {
            msg: message,
            aad: self.associated,
        }
    }
}

/// AES with a key of any length.
trait Block: BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt + KeyInit {}

impl<Aes: BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt + KeyInit> Block for Aes {}

/// Bytes from the system's source of randomness. The first six of a UUID are all random.
fn random_bytes(count: usize) -> Vec<u8> {
    let ids = std::iter::repeat_with(uuid::Uuid::new_v4);
    ids.flat_map(|id| id.into_bytes().into_iter().take(6))
        .take(count)
        .collect()
}

//! Deletion vectors: the positions of the rows of a file that no longer count.
//!
//! Both table stores keep them in Delta's format. The vectors of one commit share a file, which has
//! a byte for its version, and then for each vector:
//!
//! ```text
//! length (4 bytes, big-endian)   magic (4, little-endian) and Roaring bitmap   CRC-32 (4, big-endian)
//! ```

use lakeloom_sql::diagnostic::{Error, Kind, Result};
use percent_encoding::percent_decode_str;
use roaring::RoaringTreemap;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::location::Location;

const FILE_VERSION: u8 = 1;
const MAGIC: [u8; 4] = 1_681_511_377_u32.to_le_bytes();
/// The size of the length before a vector, and of the checksum after it.
const WORD: u64 = 4;
/// The characters that a UUID takes in Z85.
const ID_LENGTH: usize = 20;
const NAME_START: &str = "deletion_vector_";
const NAME_END: &str = ".bin";

/// Where a vector is, as Delta's log describes it. Its rows are read only by a scan.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeletionVector {
    storage_type: VectorStorage,
    path_or_inline_dv: String,
    /// Where it starts in its file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    offset: Option<u64>,
    size_in_bytes: u64,
    /// How many rows it deletes.
    pub(super) cardinality: u64,
}

/// What a vector's `path_or_inline_dv` holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum VectorStorage {
    /// A folder below the table's, and then the UUID of a file's name in Z85.
    #[serde(rename = "u")]
    InTable,
    /// The URL of a file.
    #[serde(rename = "p")]
    AtUrl,
    /// The vector itself, in Z85.
    #[serde(rename = "i")]
    Inline,
}

impl DeletionVector {
    /// The path of its file from the table's root, or its URL. An inline one has no file.
    pub(super) fn path(&self) -> Option<String> {
        let text = &self.path_or_inline_dv;
        match self.storage_type {
            VectorStorage::Inline => return None,
            VectorStorage::AtUrl => {
                return Some(percent_decode_str(text).decode_utf8_lossy().into());
            }
            VectorStorage::InTable => {}
        }
        let (folder, id) = text.split_at_checked(text.len().checked_sub(ID_LENGTH)?)?;
        let id = Uuid::from_slice(&z85::decode(id).ok()?).ok()?;
        Some(path_of(folder, id))
    }

    /// The positions of the deleted rows.
    pub(super) async fn read(&self, root: &Location) -> Result<RoaringTreemap> {
        if self.storage_type == VectorStorage::Inline {
            let bytes = z85::decode(&self.path_or_inline_dv).ok();
            let rows = bytes.and_then(|bytes| bitmap_in(&bytes));
            return rows.ok_or_else(|| damaged(root));
        }
        let file = root.follow(&self.path().ok_or_else(|| damaged(root))?)?;
        let start = self.offset.unwrap_or(1).saturating_add(WORD);
        let end = start
            .saturating_add(self.size_in_bytes)
            .saturating_add(WORD);
        let bytes = file.read_range(start..end).await.map_err(|mut error| {
            error.message = format!(
                "a deletion vector in {file} cannot be read: {}",
                error.message
            );
            error
        })?;
        if let Some((vector, checksum)) = bytes.split_last_chunk()
            && crc32fast::hash(vector) == u32::from_be_bytes(*checksum)
            && let Some(rows) = bitmap_in(vector)
        {
            return Ok(rows);
        }
        Err(damaged(&file))
    }
}

fn bitmap_in(vector: &[u8]) -> Option<RoaringTreemap> {
    RoaringTreemap::deserialize_from(vector.strip_prefix(&MAGIC)?).ok()
}

fn damaged(place: &Location) -> Error {
    Kind::Storage.error(format!("a deletion vector in {place} is damaged"))
}

fn path_of(folder: &str, id: Uuid) -> String {
    let path = format!("{folder}/{NAME_START}{id}{NAME_END}");
    path.trim_start_matches('/').to_owned()
}

/// Whether a file of this name holds deletion vectors.
pub fn is_vector_file(name: &str) -> bool {
    name.starts_with(NAME_START) && name.ends_with(NAME_END)
}

/// A file of vectors in the making.
pub(super) struct VectorFile {
    /// Its folder below the table's, without a slash at the end.
    folder: String,
    id: Uuid,
    bytes: Vec<u8>,
}

impl VectorFile {
    pub(super) fn new(folder: &str) -> Self {
        Self {
            folder: folder.trim_end_matches('/').to_owned(),
            id: Uuid::new_v4(),
            bytes: vec![FILE_VERSION],
        }
    }

    pub(super) fn path(&self) -> String {
        path_of(&self.folder, self.id)
    }

    pub(super) fn add(&mut self, rows: &RoaringTreemap) -> Result<DeletionVector> {
        let mut vector = MAGIC.to_vec();
        let serialized = rows.serialize_into(&mut vector);
        serialized.map_err(|error| Kind::Engine.error(error.to_string()))?;
        let offset = self.bytes.len() as u64;
        self.bytes.extend((vector.len() as u32).to_be_bytes());
        self.bytes.extend(&vector);
        self.bytes.extend(crc32fast::hash(&vector).to_be_bytes());
        Ok(DeletionVector {
            storage_type: VectorStorage::InTable,
            path_or_inline_dv: format!("{}{}", self.folder, z85::encode(self.id)),
            offset: Some(offset),
            size_in_bytes: vector.len() as u64,
            cardinality: rows.len(),
        })
    }

    pub(super) async fn write(self, root: &Location) -> Result<()> {
        root.join(&self.path())?.write(self.bytes).await
    }
}

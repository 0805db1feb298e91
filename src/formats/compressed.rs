//! Reads text files that may be compressed with gzip.

use std::io::Read;
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use super::{MAX_FILE_BYTES, contents, text};
use crate::base::FileError;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub(super) fn read_compressed_text(path: &Path) -> Result<String, FileError> {
    let bytes = contents(path)?;
    if !bytes.starts_with(&GZIP_MAGIC) {
        return Ok(text(&bytes).into_owned());
    }
    let mut decompressed = Vec::new();
    MultiGzDecoder::new(&bytes[..])
        .take(MAX_FILE_BYTES + 1)
        .read_to_end(&mut decompressed)
        .map_err(|error| FileError::new(path, format!("the gzip data is damaged: {error}")))?;
    if decompressed.len() as u64 > MAX_FILE_BYTES {
        let cause = format!(
            "the decompressed file is larger than {} GiB",
            MAX_FILE_BYTES >> 30
        );
        return Err(FileError::new(path, cause));
    }
    Ok(text(&decompressed).into_owned())
}

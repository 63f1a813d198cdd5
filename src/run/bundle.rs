//! Many files' bytes as one, for an entry of the cache. No I/O.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::ops::Range;

/// The place of one file's bytes in a [`Bundle`].
#[derive(Clone, Serialize, Deserialize)]
pub struct Part(Range<usize>);

/// The bytes of many files, one after another.
#[derive(Default)]
pub struct Bundle(Vec<u8>);

impl Bundle {
    pub fn add(&mut self, bytes: &[u8]) -> Part {
        self.0.extend(bytes);
        Part(self.0.len() - bytes.len()..self.0.len())
    }

    pub fn get(&self, part: &Part) -> &[u8] {
        self.0.get(part.0.clone()).unwrap_or_default()
    }

    /// Gives all its bytes, with the `index` that says what its parts are.
    pub fn close(self, index: &impl Serialize) -> Option<Vec<u8>> {
        let (length, mut bytes) = (self.0.len() as u64, self.0);
        serde_json::to_writer(&mut bytes, index).ok()?;
        bytes.extend(length.to_le_bytes());
        Some(bytes)
    }

    pub fn open<T: DeserializeOwned>(bytes: Vec<u8>) -> Option<(Self, T)> {
        let (body, length) = bytes.split_last_chunk()?;
        let index = serde_json::from_slice(body.get(u64::from_le_bytes(*length) as usize..)?).ok()?;
        Some((Self(bytes), index))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_come_back_by_their_index_and_not_from_a_cut_bundle() {
        let mut bundle = Bundle::default();
        let parts = [bundle.add(b"one"), bundle.add(b"\0two")];
        let bytes = bundle.close(&parts).unwrap();
        assert!(Bundle::open::<[Part; 2]>(bytes[1..].into()).is_none());
        let (bundle, [one, two]): (_, [Part; 2]) = Bundle::open(bytes).unwrap();
        assert_eq!([bundle.get(&one), bundle.get(&two)], [&b"one"[..], b"\0two"]);
    }
}

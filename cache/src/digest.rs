//! BLAKE3 hashes, and keys made of several parts.

use std::{fmt, io};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(blake3::hash(bytes.as_ref()).into())
    }

    pub fn of_stream(stream: impl io::Read) -> io::Result<Self> {
        Ok(Self(blake3::Hasher::new().update_reader(stream)?.finalize().into()))
    }

    /// Twelve hex digits, for people and file names.
    pub fn short(&self) -> String {
        self.to_string()[..12].into()
    }
}

impl AsRef<[u8]> for Digest {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        blake3::Hash::from_hex(String::deserialize(deserializer)?)
            .map(|hash| Self(hash.into()))
            .map_err(serde::de::Error::custom)
    }
}

/// Hashes a sequence of parts, each with its length, so that no two sequences collide.
#[derive(Clone)]
pub struct Key(blake3::Hasher);

impl Key {
    /// `purpose` names what the key is for. A record that outlasts an upgrade needs a new number
    /// in it when its shape changes.
    pub fn new(purpose: &str) -> Self {
        Self(blake3::Hasher::new()).with(purpose)
    }

    pub fn add(&mut self, part: impl AsRef<[u8]>) {
        let part = part.as_ref();
        self.0.update(&(part.len() as u64).to_le_bytes()).update(part);
    }

    pub fn with(mut self, part: impl AsRef<[u8]>) -> Self {
        self.add(part);
        self
    }

    pub fn finish(&self) -> Digest {
        Digest(self.0.finalize().into())
    }
}

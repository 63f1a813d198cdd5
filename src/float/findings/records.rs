//! Reads the record files that the runtime writes.

use crate::failure::{Failure, OrCannot, Result};
use crate::float::abi::{self, FileHeader, Observation, RecordHeader};
use crate::float::site::Site;
use std::collections::HashMap;
use std::{fs, io, path::Path};

/// What the processes of one run observed.
#[derive(Default)]
pub struct Records {
    pub sites: HashMap<u64, Site>,
    pub observations: Vec<Observation>,
    /// When the last process started, in nanoseconds since 1970.
    pub started: u64,
    /// The precision of the MPFR engine, if that made any of them.
    pub bits: Option<u32>,
    /// Why a process could not write all that it found.
    pub lost: Option<io::Error>,
}

/// Structures for which any bytes are a valid value.
pub trait Plain: Copy {
    fn read(bytes: &[u8]) -> Option<Self> {
        // SAFETY: there are enough bytes, and each implementor holds only integers and floats.
        (bytes.len() >= size_of::<Self>()).then(|| unsafe { bytes.as_ptr().cast::<Self>().read_unaligned() })
    }
}

impl Plain for u64 {}
impl Plain for abi::Operand {}
impl Plain for FileHeader {}
impl Plain for RecordHeader {}
impl Plain for Observation {}

pub fn unpadded(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// The latest run under the folder of results `out`; `None` if no program wrote there.
pub fn read_latest(out: &Path) -> Result<Option<Records>> {
    let folder = out.join(abi::RECORD_FOLDER);
    let entries = match fs::read_dir(&folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        other => other.or_cannot("read", &folder)?,
    };
    let mut files = Vec::new();
    for path in entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.to_string_lossy().ends_with(abi::RECORD_SUFFIX))
    {
        match FileHeader::read(&fs::read(&path).or_cannot("read", &path)?) {
            Some(header) if header.magic == abi::RECORD_MAGIC && header.format > abi::RECORD_FORMAT => {
                return Err(Failure::usage(format!("{} was written by a newer errflow", path.display()))
                    .help("upgrade errflow"));
            }
            Some(header) if header.magic == abi::RECORD_MAGIC => files.push((header, path)),
            // The process was killed before it had begun.
            _ => {}
        }
    }
    files.sort_by(|a, b| (a.0.started, &a.1).cmp(&(b.0.started, &b.1)));
    let Some(&(latest, _)) = files.last() else { return Ok(None) };
    let mut records = Records { started: latest.started, ..Records::default() };
    for (header, path) in files.iter().filter(|(header, _)| header.run == latest.run) {
        if header.lost != 0 {
            records.lost = Some(io::Error::from_raw_os_error(header.lost as i32));
        }
        records.add(&fs::read(path).or_cannot("read", path)?).ok_or_else(|| {
            Failure::usage(format!("{} is damaged", path.display()))
                .help("remove it, and run the program again")
        })?;
    }
    records.bits = records.sites.values().find_map(|site| site.bits);
    Ok(Some(records))
}

impl Records {
    fn add(&mut self, file: &[u8]) -> Option<()> {
        let mut rest = file.get(size_of::<FileHeader>()..)?;
        while let Some(header) = RecordHeader::read(rest).filter(|header| header.size != 0) {
            let body = rest.get(size_of::<RecordHeader>()..header.size as usize)?;
            match header.tag {
                abi::SITE_TAG => {
                    _ = self
                        .sites
                        .insert(u64::read(body)?, serde_json::from_slice(unpadded(&body[8..])).ok()?)
                }
                abi::OBSERVATION_TAG => self.observations.push(Observation::read(body)?),
                // The process died while it wrote this one.
                _ => {}
            }
            rest = &rest[header.size as usize..];
        }
        Some(())
    }
}

//! Reads the record files that the runtime writes.

use crate::failure::{Failure, OrCannot, Result};
use crate::float::abi::{self, CauseRecord, FileHeader, Observation, Operand, RecordHeader, ValueRecord};
use crate::float::site::Site;
use bytemuck::{Pod, Zeroable};
use std::collections::{BTreeSet, HashMap};
use std::{fs, io, path::Path};

/// These are the sites and observations that the processes of one run wrote.
#[derive(Default)]
pub struct Records {
    pub sites: HashMap<u64, Site>,
    pub observations: Vec<Observation>,
    /// The outputs one by one, if errflow asked for them.
    pub values: Vec<ValueRecord>,
    /// When the last process started, in nanoseconds since 1970.
    pub started: u64,
    /// How many processes there were. A forked one counts with its parent.
    pub processes: usize,
    /// How many ranks of MPI there were, or 0.
    pub ranks: u32,
    /// The precision of the MPFR engine, if that made any of them.
    pub bits: Option<u32>,
    /// Records of the first format do not say what was checked.
    pub counts_checks: bool,
    /// Why a process could not write all that it found.
    pub lost: Option<io::Error>,
}

/// Implements [`Pod`] for structures of the ABI, which cannot derive it, since the runtime has no crates.
/// It fails to compile if a field is not listed, or if the fields leave padding.
macro_rules! plain_data {
    ($($name:ident { $($field:ident)* })*) => {$(
        // SAFETY: each of these holds only integers and floats, for which zero is a value.
        unsafe impl Zeroable for $name {}
        // SAFETY: each is also `repr(C)`, takes any bits, and has no padding, as is asserted below.
        unsafe impl Pod for $name {}
        const _: () = {
            // SAFETY: it is `Zeroable`.
            let $name { $($field),* } = unsafe { std::mem::zeroed() };
            assert!(size_of::<$name>() == 0 $(+ size_of_val(&$field))*);
        };
    )*};
}

plain_data! {
    Operand { high low error provenance precision leading }
    FileHeader { magic format used started lost rank run program }
    RecordHeader { size tag }
    ValueRecord { site caller index name precision native error last_place }
    CauseRecord { site role bits operands }
    Observation { site count verdict precision relative_error native precise noise gap index name causes caller test rank }
}

/// Reads a value from the start of `bytes`, which need not be aligned. Gives `None` if they are too few.
pub fn read_start<T: Pod>(bytes: &[u8]) -> Option<T> {
    bytes.get(..size_of::<T>()).map(bytemuck::pod_read_unaligned)
}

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
    let paths = entries.flatten().map(|entry| entry.path());
    for path in paths.filter(|path| path.to_string_lossy().ends_with(abi::RECORD_SUFFIX)) {
        match read_start::<FileHeader>(&fs::read(&path).or_cannot("read", &path)?) {
            Some(header) if header.magic == abi::RECORD_MAGIC && header.format > abi::RECORD_FORMAT => {
                return Err(Failure::usage(format!("{} was written by a newer errflow", path.display()))
                    .help("upgrade errflow"));
            }
            Some(header) if header.magic == abi::RECORD_MAGIC => files.push((header, path)),
            // The process was killed before it had begun.
            _ => {}
        }
    }
    let Some(&(latest, _)) = files.iter().max_by_key(|(header, path)| (header.started, path)) else {
        return Ok(None);
    };
    files.sort_by(|a, b| (a.0.rank, a.0.started, &a.1).cmp(&(b.0.rank, b.0.started, &b.1)));
    let mut records =
        Records { started: latest.started, counts_checks: latest.format > 1, ..Records::default() };
    for (header, path) in files.iter().filter(|(header, _)| header.run == latest.run) {
        records.ranks = records.ranks.max(header.rank);
        if header.lost != 0 {
            records.lost = Some(io::Error::from_raw_os_error(header.lost as i32));
        }
        records.add(&fs::read(path).or_cannot("read", path)?).ok_or_else(|| {
            Failure::usage(format!("{} is damaged", path.display()))
                .help("remove it, and run the program again")
        })?;
    }
    let of_run = files.iter().filter(|(header, _)| header.run == latest.run);
    records.processes = BTreeSet::from_iter(of_run.map(|(header, _)| header.started)).len();
    records.join_ranks();
    records.bits = records.sites.values().find_map(|site| site.bits);
    Ok(Some(records))
}

impl Records {
    /// Completes the causes that one rank has observed and another has run.
    fn join_ranks(&mut self) {
        let mut examples: Vec<_> =
            self.observations.extract_if(.., |seen| seen.verdict == abi::Verdict::Example as u32).collect();
        examples.sort_by(|a, b| a.relative_error.total_cmp(&b.relative_error));
        let operands: HashMap<_, _> = examples.iter().map(|example| (example.site, example.native)).collect();
        let ids: HashMap<_, _> = BTreeSet::from_iter(self.sites.keys())
            .into_iter()
            .map(|&id| (id % (1 << abi::SITE_BITS), id))
            .collect();
        let of_ranks = self
            .observations
            .iter_mut()
            .filter(|seen| seen.rank != 0 && seen.verdict != abi::Verdict::Escaped as u32);
        for cause in of_ranks.flat_map(|seen| &mut seen.causes).filter(|cause| cause.site != 0) {
            let remote = ids.get(&cause.site).copied();
            cause.site = remote.unwrap_or(cause.site);
            cause.operands = operands
                .get(&cause.site)
                .copied()
                .unwrap_or(remote.map_or(cause.operands, |_| [f64::NAN; 2]));
        }
    }

    fn add(&mut self, file: &[u8]) -> Option<()> {
        let mut rest = file.get(size_of::<FileHeader>()..)?;
        while let Some(header) = read_start::<RecordHeader>(rest).filter(|header| header.size != 0) {
            let body = rest.get(size_of::<RecordHeader>()..header.size as usize)?;
            match header.tag {
                abi::SITE_TAG => {
                    let id = read_start(body)?;
                    self.sites.insert(id, serde_json::from_slice(unpadded(&body[8..])).ok()?);
                }
                abi::OBSERVATION_TAG => {
                    // The first format ends before `test`.
                    let rest = [0; size_of::<Observation>() - std::mem::offset_of!(Observation, test)];
                    self.observations.push(read_start(&[body, &rest].concat())?);
                }
                abi::VALUE_TAG => self.values.push(read_start(body)?),
                // The process died while it wrote this one.
                _ => {}
            }
            rest = &rest[header.size as usize..];
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(tag: u32, body: &[u8]) -> Vec<u8> {
        let header = RecordHeader { size: (size_of::<RecordHeader>() + body.len()) as u32, tag };
        [bytemuck::bytes_of(&header), body].concat()
    }

    #[test]
    fn the_layout_of_stored_records_is_fixed() {
        let sizes = [size_of::<FileHeader>(), size_of::<Observation>(), size_of::<Operand>()];
        assert_eq!(sizes, [256, 240, 56]);
    }

    #[test]
    fn an_observation_of_the_first_format_is_whole_and_has_no_test_or_rank() {
        let observation = Observation { caller: 5, test: 6, rank: 7, ..Observation::default() };
        let short = record(abi::OBSERVATION_TAG, &bytemuck::bytes_of(&observation)[..224]);
        let mut records = Records::default();
        records.add(&[vec![0; size_of::<FileHeader>()], short.repeat(2)].concat()).unwrap();
        let read = Vec::from_iter(records.observations.iter().map(|it| (it.caller, it.test, it.rank)));
        assert_eq!(read, [(5, 0, 0); 2]);
    }

    #[test]
    fn an_unfinished_record_is_skipped_and_a_truncated_one_is_damage() {
        let observation = Observation { site: 7, count: 3, ..Observation::default() };
        let file = [
            vec![0; size_of::<FileHeader>()],
            record(abi::SITE_TAG, &[&7u64.to_le_bytes()[..], b"{\"line\":12}\0\0"].concat()),
            record(0, &[0xff; 8]),
            record(abi::OBSERVATION_TAG, bytemuck::bytes_of(&observation)),
        ]
        .concat();
        let mut records = Records::default();
        records.add(&file).unwrap();
        assert_eq!((records.sites[&7].line, records.observations.len()), (12, 1));
        assert_eq!(records.observations[0].count, 3);
        assert!(Records::default().add(&file[..file.len() - 1]).is_none());
    }
}

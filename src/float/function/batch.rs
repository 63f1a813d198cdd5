//! Hands samples to the driver, and reads what became of each.

use super::call::Call;
use super::decimal::Exact;
use crate::failure::{Failure, OrCannot, Result};
use crate::float::abi::{self, NATIVE_BYTES, Operand, Precision};
use crate::float::findings::records::read_start;
use crate::run::{Ending, Limits};
use crate::subject::{Dataset, Job, Outcome, Program};
use base64::{Engine, engine::general_purpose::STANDARD};
use std::{fs, time::Duration};

/// One call may take this share of the run's time limit.
const CALL_SHARE: u32 = 100;
const LEAST_CALL_LIMIT: Duration = Duration::from_millis(500);

pub fn result_bytes(bits: Option<u32>) -> usize {
    size_of::<Operand>() + NATIVE_BYTES + bits.map_or(0, |bits| 8 * abi::digit_words(bits))
}

/// A launch says how to start a function's driver.
pub struct Launch<'a> {
    pub build: &'a Program<'a>,
    pub dataset: &'a Dataset,
    pub limits: Limits,
    pub variables: &'a [(&'a str, String)],
    /// The precision of the build's MPFR engine, if it has that one.
    pub bits: Option<u32>,
}

/// A batch is the driver's file after a run, with the inputs and the results of each sample.
pub struct Batch {
    words: Vec<u8>,
    width: usize,
    results: usize,
    bits: Option<u32>,
}

/// A fate says how the call for one sample ended.
pub enum Fate<'a> {
    NotRun,
    /// The result with the largest error.
    Done(Value<'a>),
    NoNumber,
    Failed(Ending),
}

/// A value is one result of a call, with its shadow.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub index: usize,
    /// Whether anything underflowed or overflowed in the call.
    pub is_out_of_range: bool,
    operand: Operand,
    digits: &'a [u8],
    bits: Option<u32>,
}

impl Launch<'_> {
    pub fn run(&self, call: &Call, inputs: &[f64], time: Option<Duration>) -> Result<(Batch, Outcome)> {
        let (width, results) = (call.width(), call.results);
        let room = results * result_bytes(self.bits);
        let mut records = Vec::with_capacity(inputs.len() / width * (8 + 8 * width + room));
        for sample in inputs.chunks(width) {
            records.extend([0; 8]);
            sample.iter().for_each(|value| records.extend(value.to_le_bytes()));
            records.resize(records.len() + room, 0);
        }
        let file = self.build.harness.new_folder()?.join("samples");
        fs::write(&file, records).or_cannot("write", &file)?;
        let limits =
            Limits { time: time.map_or(self.limits.time, |time| time + self.limits.time), ..self.limits };
        let times = [(self.limits.time / CALL_SHARE).max(LEAST_CALL_LIMIT), time.unwrap_or(2 * limits.time)];
        let numbers = [inputs.len() / width, width, room]
            .into_iter()
            .chain(times.map(|time| time.as_millis() as usize));
        let arguments =
            [file.clone().into()].into_iter().chain(numbers.map(|number| number.to_string().into()));
        let dataset = self.dataset.with_arguments(arguments.collect());
        let variables = self.variables.iter().map(|(name, value)| (name.to_string(), value.into())).collect();
        // What a search finds is never resumed.
        let outcome =
            self.build.run(&Job { variables, is_watched: time.is_none(), ..Job::new(&dataset, limits) })?;
        let words = fs::read(&file)
            .and_then(|words| fs::remove_file(&file).map(|()| words))
            .or_cannot("read", &file)?;
        Ok((Batch { words, width, results, bits: self.bits }, outcome))
    }
}

impl Batch {
    pub fn encode(&self) -> String {
        STANDARD.encode(&self.words)
    }

    /// Joins what [`Self::encode`] gave.
    pub fn decode<'t>(
        texts: impl Iterator<Item = &'t str>,
        width: usize,
        results: usize,
        bits: Option<u32>,
    ) -> Result<Self> {
        let mut words = Vec::new();
        for text in texts {
            STANDARD.decode_vec(text, &mut words).map_err(|error| {
                Failure::usage(format!("some stored samples are damaged: {error}"))
                    .help("run them again, without --resume")
            })?;
        }
        Ok(Self { words, width, results, bits })
    }

    /// Each sample's inputs, as the function got them, and its fate.
    pub fn samples(&self) -> impl Iterator<Item = (impl Iterator<Item = f64> + Clone, Fate<'_>)> {
        let size = result_bytes(self.bits);
        self.words.chunks_exact(8 + 8 * self.width + self.results * size).map(move |record| {
            let (inputs, results) = record[8..].split_at(8 * self.width);
            let [status, flags] = read_start::<[i32; 2]>(record).unwrap_or_default();
            let values = results.chunks_exact(size).enumerate().filter_map(|(index, bytes)| {
                Some(Value {
                    index,
                    is_out_of_range: flags != 0,
                    operand: read_start(bytes)?,
                    digits: &bytes[size_of::<Operand>() + NATIVE_BYTES..],
                    bits: self.bits,
                })
            });
            let worse = |worst: Value<'_>, next: &Value| next.relative_error() > worst.relative_error();
            let fate = match status {
                1 => values
                    .reduce(|worst, next| if worse(worst, &next) { next } else { worst })
                    .map_or(Fate::NoNumber, Fate::Done),
                2 => Fate::NoNumber,
                3 => Fate::Failed(Ending::TimedOut),
                status @ 0x100..0x200 => Fate::Failed(Ending::Signalled(status & 0xff)),
                status @ 0x200.. => Fate::Failed(Ending::Exited(status & 0xff)),
                _ => Fate::NotRun,
            };
            (inputs.chunks_exact(8).filter_map(read_start::<f64>), fate)
        })
    }

    /// The native value of each result, of the calls that gave theirs.
    pub fn natives(&self) -> Vec<f64> {
        let (start, size) = (8 + 8 * self.width, result_bytes(self.bits));
        let records = self.words.chunks_exact(start + self.results * size).zip(self.samples());
        let done = records.filter(|(_, (_, fate))| matches!(fate, Fate::Done(_)));
        done.flat_map(|(record, _)| record[start..].chunks_exact(size).filter_map(read_start::<f64>))
            .collect()
    }

    /// Takes the shadows of each call that has ended in the same way in `wide`, without MPFR's digits.
    pub fn adopt_shadows(&mut self, wide: &Self) {
        let (start, [size, wide_size]) = (8 + 8 * self.width, [None, wide.bits].map(result_bytes));
        let own = self.words.chunks_exact_mut(start + self.results * size);
        let pairs = own.zip(wide.words.chunks_exact(start + wide.results * wide_size));
        // The shadows' own arithmetic has a part in the flags, so those may differ.
        for (own, wide) in
            pairs.filter(|(own, wide)| own[..4] == wide[..4] && own[8..start] == wide[8..start])
        {
            let results = own[start..].chunks_exact_mut(size).zip(wide[start..].chunks_exact(wide_size));
            results.for_each(|(own, wide)| own.copy_from_slice(&wide[..size]));
        }
    }

    /// The samples that have a relative error.
    pub fn errors(&self) -> impl Iterator<Item = (impl Iterator<Item = f64> + Clone, f64)> {
        self.samples().filter_map(|(inputs, fate)| match fate {
            Fate::Done(value) => Some((inputs, value.relative_error()?)),
            _ => None,
        })
    }
}

impl Value<'_> {
    pub fn native(&self) -> f64 {
        self.operand.high
    }

    fn precise(&self) -> f64 {
        self.operand.high + (self.operand.low + self.operand.error)
    }

    fn precision(&self) -> Precision {
        Precision::from_code(self.operand.precision).unwrap_or(Precision::Extended)
    }

    /// Gives the size against which error is measured, or `None` if the precise value is not finite.
    fn magnitude(&self) -> Option<f64> {
        let least =
            if self.precision() == Precision::Single { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE };
        self.precise().is_finite().then(|| self.precise().abs().max(least))
    }

    /// The native result is finite, but its shadow is not.
    pub fn is_spoilt(&self) -> bool {
        self.native().is_finite() && !self.operand.error.is_finite()
    }

    /// `None` unless both values are finite. Below the smallest normal number, error is measured
    /// against that number, since no result could do better.
    pub fn relative_error(&self) -> Option<f64> {
        Some((self.operand.error.abs() / self.magnitude()?).min(f64::MAX))
    }

    pub fn ulps(&self) -> Option<f64> {
        let binade = f64::from_bits(self.magnitude()?.to_bits() >> 52 << 52);
        Some((self.operand.error.abs() / binade * 2f64.powi(self.precision().bits() - 1)).min(f64::MAX))
    }

    /// The precise value in decimal.
    pub fn shadow(&self) -> String {
        let Operand { high, low, error, .. } = self.operand;
        let digits = self.bits.map_or(0, |bits| bits as usize * 30103 / 100_000 + 1).max(36);
        match self.bits.and_then(|bits| Exact::from_digits(self.digits, bits)) {
            Some(precise) => precise,
            None => Exact::sum(&if high.is_finite() { [high, low, error] } else { [high, 0.0, 0.0] }),
        }
        .to_decimal(digits)
    }
}

//! Compares sounds by their decoded samples, a block at a time.

mod aiff;
mod au;
mod coded;
mod container;
mod flac;
pub mod mp3;
mod pcm;
mod wav;
mod waveform;

pub use pcm::{Layout, Sound};

use super::comparison::{Difference, Place};
use super::error::Attempt;
use super::format::{AudioFormat, Format};
use super::{Comparator, Comparison, Method, Options, deviation::Deviation, input::Input};
use crate::report::{Real, count};

pub(super) const METHOD: Method = Method { accepts, compare, draw: Some(waveform::waveforms) };

fn accepts(inputs: &[Input; 2], options: &Options) -> bool {
    options.raw.is_some() || matches!(Input::formats(inputs), [Format::Audio(_), Format::Audio(_)])
}

impl Sound {
    fn open(input: &Input, raw: Option<Layout>) -> Attempt<Self> {
        let file = input.reader()?;
        let unusable = |flaw| input.unusable(Comparator::Audio, flaw);
        match (input.format, raw) {
            (Format::Audio(format), _) => input.decode(Comparator::Audio, || match format {
                AudioFormat::Au => au::open(file),
                AudioFormat::Wav => wav::open(file),
                AudioFormat::Mp3 => mp3::check_end(&file).and_then(|()| coded::open(file)),
                AudioFormat::Aiff => aiff::open(file),
                AudioFormat::Flac => flac::open(file),
            }),
            (_, Some(layout)) => layout
                .read(file, input.size, None)
                .map_err(|cause| unusable(format!("cannot be read as raw audio: {cause}"))),
            (other, None) => Err(unusable(format!(
                "is {other}, and not WAV, AU, AIFF, MP3 or FLAC; raw audio needs a layout, as in --raw s16le,2"
            ))),
        }
    }
}

struct Player<'a> {
    input: &'a Input,
    sound: Sound,
    block: Vec<f64>,
    position: usize,
    played: u64,
}

impl<'a> Player<'a> {
    fn open(input: &'a Input, raw: Option<Layout>) -> Attempt<Self> {
        Ok(Self { input, sound: Sound::open(input, raw)?, block: Vec::new(), position: 0, played: 0 })
    }

    /// At the end the position passes the empty block, so that the decoder is not asked again.
    #[inline]
    fn next(&mut self) -> Attempt<Option<f64>> {
        if self.position == self.block.len() {
            self.block.clear();
            self.input.decode(Comparator::Audio, || (self.sound.read_block)(&mut self.block))?;
            self.position = 0;
            self.played += self.block.len() as u64;
        }
        self.position += 1;
        Ok(self.block.get(self.position - 1).copied())
    }

    /// Plays to the end, where any damage shows, and gives the number of frames.
    fn finish(&mut self) -> Attempt<u64> {
        while self.next()?.is_some() {}
        Ok(self.played / self.sound.channels)
    }
}

fn compare([reference, candidate]: &[Input; 2], options: &Options) -> Attempt<Comparison> {
    let mut players = [Player::open(reference, options.raw)?, Player::open(candidate, options.raw)?];
    let Sound { channels, full_scale, .. } = players[0].sound;
    let (mut deviation, mut samples, mut differing, mut first) = (Deviation::default(), 0, 0, None);
    let (mut worst, mut largest) = (None, 0.0);
    let difference = |(index, levels): (u64, [f64; 2])| {
        let place = Place::Sample { frame: index / channels, channel: index % channels + 1 };
        Difference::new(Some(place), levels.map(|level| Real(level).to_digits(17)))
    };
    while let (Some(a), Some(b)) = (players[0].next()?, players[1].next()?) {
        let levels = [a * full_scale, b * full_scale];
        if deviation.add(levels[0], levels[1], full_scale) {
            differing += 1;
            first.get_or_insert((samples, levels));
            if deviation.largest() > largest {
                (worst, largest) = (Some((samples, levels)), deviation.largest());
            }
        }
        samples += 1;
    }
    let frames = [players[0].finish()?, players[1].finish()?];
    let comparison = match what_sets_apart(players.each_ref().map(|player| &player.sound), frames) {
        Some(what_they_are) => Comparison::unlike(Comparator::Audio, what_they_are),
        None => deviation
            .conclude(Comparator::Audio, options, first.map(difference), (differing, samples), "sample")
            .with_worst(worst.map(difference)),
    };
    Ok(comparison.metric("reference_frames", frames[0]).metric("candidate_frames", frames[1]))
}

/// What no tolerance excuses.
fn what_sets_apart(sounds: [&Sound; 2], frames: [u64; 2]) -> Option<[String; 2]> {
    match sounds.map(|sound| (sound.channels, sound.rate)) {
        [(a, _), (b, _)] if a != b => Some([a, b].map(|number| format!("in {}", count(number, "channel")))),
        [(_, Some(a)), (_, Some(b))] if a != b => Some([a, b].map(|rate| format!("at {rate} Hz"))),
        _ => {
            (frames[0] != frames[1]).then(|| frames.map(|length| format!("{} long", count(length, "frame"))))
        }
    }
}

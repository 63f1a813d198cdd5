//! FLAC, MP3 and ADPCM in WAV, through Symphonia.

use super::Sound;
use crate::{judge::error::Decoded, report::count};
use std::{error::Error, io::Read};
use symphonia::core::codecs::audio::AudioDecoderOptions;
use symphonia::core::errors::Error as Complaint;
use symphonia::core::formats::{TrackType, probe::Hint};
use symphonia::core::io::{MediaSourceStream, ReadOnlySource};

pub fn open(file: impl Read + Send + Sync + 'static) -> Decoded<Sound> {
    // If it could seek, it would guess the length of an MP3 and cut the sound to that.
    let stream = MediaSourceStream::new(Box::new(ReadOnlySource::new(file)), Default::default());
    let probe = symphonia::default::get_probe();
    let mut reader =
        probe.probe(&Hint::new(), stream, Default::default(), Default::default()).map_err(cause)?;
    let track = reader.default_track(TrackType::Audio).ok_or("it has no sound")?;
    let parameters = track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or("it has no sound")?;
    let options = AudioDecoderOptions::default().verify(true);
    let mut decoder =
        symphonia::default::get_codecs().make_audio_decoder(parameters, &options).map_err(cause)?;

    let channels = parameters.channels.as_ref().map(|channels| channels.count()).filter(|&count| count > 0);
    let (rate, channels) = (parameters.sample_rate, channels.ok_or("it has no channels")?);
    // MP3 and ADPCM have no levels of their own; players give them 16 bits.
    let full_scale = 2f64.powi(parameters.bits_per_sample.unwrap_or(16) as i32 - 1);
    let mut frames_owed = track.num_frames.unwrap_or(0);
    let read_block = move |samples: &mut Vec<f64>| {
        while samples.is_empty() {
            let Some(packet) = reader.next_packet().map_err(cause)? else {
                return match decoder.finalize().verify_ok {
                    _ if frames_owed > 0 => Err(format!(
                        "it is truncated or damaged: {} of those in its header cannot be read",
                        count(frames_owed, "frame")
                    )
                    .into()),
                    Some(false) => Err("its samples do not match its checksum".into()),
                    _ => Ok(()),
                };
            };
            let block = decoder.decode(&packet).map_err(cause)?;
            if block.spec().channels().count() != channels {
                return Err("its number of channels changes".into());
            }
            frames_owed = frames_owed.saturating_sub(block.frames() as u64);
            block.copy_to_vec_interleaved(samples);
        }
        Ok(())
    };
    Ok(Sound { rate, channels: channels as u64, full_scale, read_block: Box::new(read_block) })
}

/// Brings out an early end of the file, which has a wording of its own.
fn cause(complaint: Complaint) -> Box<dyn Error> {
    match complaint {
        Complaint::IoError(error) => error.into(),
        other => other.into(),
    }
}

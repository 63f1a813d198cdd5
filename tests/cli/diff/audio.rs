//! Audio, from `tests/fixtures/diff/sounds`.

use super::{all_equivalent, all_refused_when_cut, judged, patch, refused, write};
use crate::harness::Sandbox;
use serde_json::json;

/// Where the rate, the length and the samples of `tone.wav` start.
const RATE: usize = 24;
const LENGTH: usize = 40;
const SAMPLES: usize = 44;

fn sounds() -> Sandbox {
    Sandbox::with(&["diff/sounds"])
}

#[test]
fn the_same_samples_in_any_format_or_depth_are_equivalent() {
    let sandbox = sounds();
    all_equivalent(&sandbox, "tone.wav", "audio");
    all_equivalent(&sandbox, "phone.au", "audio");
    write(&sandbox, "raw", &sandbox.read("tone.wav")[SAMPLES..]);
    judged(&sandbox, "tone.flac raw --raw s16le,2", "equivalent");
    judged(&sandbox, "tone.flac raw --raw s16be,2", "different");
}

#[test]
fn changed_samples_are_located_and_measured() {
    let sandbox = sounds();
    write(&sandbox, "a", [100i16, -400, 200, 300].map(i16::to_be_bytes).concat());
    write(&sandbox, "b", [100i16, -400, 204, 299].map(i16::to_be_bytes).concat());
    let report = judged(&sandbox, "a b --raw s16be,2", "different");
    assert_eq!(
        report["first_difference"],
        json!({"frame": 1, "channel": 1, "reference": "200", "candidate": "204"})
    );
    assert_eq!(report["worst_difference"], report["first_difference"]);
    let metric = |name: &str| report["metrics"][name].as_f64().unwrap();
    assert_eq!(["differing_samples", "relative_l1", "relative_linf"].map(metric), [2.0, 0.005, 0.01]);
    for (enough, too_little) in
        [("--l1 0.005", "--l1 0.004"), ("--rel 0.01", "--rel 0.009"), ("--abs 4", "--abs 3")]
    {
        judged(&sandbox, &format!("a b --raw s16be,2 {enough}"), "equivalent");
        judged(&sandbox, &format!("a b --raw s16be,2 {too_little}"), "different");
    }
}

#[test]
fn no_tolerance_excuses_a_nan() {
    let sandbox = sounds();
    write(&sandbox, "a", [0.5f32, f32::NAN].map(f32::to_le_bytes).concat());
    write(&sandbox, "b", [0.5f32, -f32::NAN].map(f32::to_le_bytes).concat());
    write(&sandbox, "c", [0.5f32, 0.0].map(f32::to_le_bytes).concat());
    judged(&sandbox, "a b --raw f32le", "equivalent");
    assert_eq!(judged(&sandbox, "a c --raw f32le --abs 9", "different")["metrics"]["relative_l1"], "inf");
}

#[test]
fn an_mp3_is_decoded_to_the_length_that_it_states() {
    let sandbox = sounds();
    judged(&sandbox, "long.wav long.mp3", "different");
    judged(&sandbox, "long.wav long.mp3 --l1 0.1", "equivalent");
    let report = judged(&sandbox, "long.wav bare.mp3 --l1 100", "different");
    assert_eq!(report["description"], "the reference is 1600 frames long and the candidate 2880 frames long");
}

#[test]
fn another_rate_or_number_of_channels_is_different() {
    let sandbox = sounds();
    patch(&sandbox, "tone.wav", RATE, &9000u32.to_le_bytes());
    sandbox.run("errflow diff tone.wav changed").exits(1).prints("at 8000 Hz and the candidate at 9000 Hz");
    sandbox
        .run("errflow diff tone.wav long.wav")
        .exits(1)
        .prints("in 2 channels and the candidate in 1 channel");
}

#[test]
fn a_wav_whose_writer_never_filled_in_its_lengths_is_read_to_its_end() {
    let sandbox = sounds();
    for length in [0, 8, 0x7fff_f000, 0x7fff_ffff, 0x8000_0000, u32::MAX].map(u32::to_le_bytes) {
        patch(&sandbox, "tone.wav", LENGTH, &length);
        judged(&sandbox, "tone.wav changed", "equivalent");
        patch(&sandbox, "changed", 4, &length);
        judged(&sandbox, "tone.wav changed", "equivalent");
    }
}

#[test]
fn what_follows_the_samples_is_either_tags_or_more_samples() {
    let sandbox = sounds();
    for name in ["tone.wav", "tone.aiff", "tone.au"] {
        write(&sandbox, "longer", [&sandbox.read(name)[..], &[1; 16]].concat());
        assert_eq!(
            judged(&sandbox, &format!("{name} longer"), "different")["metrics"]["candidate_frames"],
            84
        );
    }
    let tone = sandbox.read("tone.wav");
    write(&sandbox, "tagged", [&tone[..], b"LIST\x05\0\0\0INFOa\0TAG", &[b' '; 125]].concat());
    judged(&sandbox, "tone.wav tagged", "equivalent");
    write(&sandbox, "joined", tone.repeat(2));
    refused(&sandbox, "tone.wav joined", "another sound follows");
}

/// One channel at 8000 Hz, with a header that says it has no samples.
fn unfinished_wav(code: u16, [block, bits]: [u16; 2], extension: &[u8], samples: &[u8]) -> Vec<u8> {
    let format = [code, 1, 8000, 0, 0, 0, block, bits].map(u16::to_le_bytes).concat();
    let length = (16 + extension.len() as u32).to_le_bytes();
    [b"RIFF\0\0\0\0WAVEfmt ", &length[..], &format, extension, b"data\0\0\0\0", samples].concat()
}

#[test]
fn samples_of_24_bits_may_lie_at_either_end_of_4_bytes() {
    let (sandbox, levels) = (sounds(), [-3000i32, 5, 8_000_000]);
    write(
        &sandbox,
        "packed",
        unfinished_wav(1, [3, 24], &[], &levels.map(|level| level.to_le_bytes()[..3].to_vec()).concat()),
    );
    let placings: [fn(i32) -> i32; 3] = [|level| level, |level| level & 0xff_ffff, |level| level << 8];
    for place in placings {
        write(
            &sandbox,
            "wide",
            unfinished_wav(1, [4, 24], &[], &levels.map(place).map(i32::to_le_bytes).concat()),
        );
        judged(&sandbox, "packed wide", "equivalent");
    }
}

#[test]
fn the_byte_that_pads_a_stream_is_no_sample() {
    let sandbox = sounds();
    for (layout, samples) in [([1, 8], &[120, 130, 140][..]), ([3, 24], &[1, 2, 3])] {
        write(&sandbox, "plain", unfinished_wav(1, layout, &[], samples));
        write(&sandbox, "padded", unfinished_wav(1, layout, &[], &[samples, &[0]].concat()));
        judged(&sandbox, "plain padded", "equivalent");
    }
}

#[test]
fn compressed_samples_are_read_to_the_last_byte() {
    let sandbox = sounds();
    // IMA ADPCM in blocks of 8 bytes, of which the second is short.
    let adpcm =
        |last| unfinished_wav(0x11, [8, 4], &[2, 0, 9, 0], &[0, 0, 9, 0, 1, 2, 3, 4, 0, 0, 9, 0, 1, last]);
    write(&sandbox, "a", adpcm(1));
    write(&sandbox, "b", adpcm(7));
    judged(&sandbox, "a b", "different");
}

#[test]
fn an_aiff_may_be_padded_or_never_have_been_counted() {
    let sandbox = sounds();
    let tone = sandbox.read("tone.aiff");
    let after = |name: &[u8]| tone.windows(4).position(|bytes| bytes == name).unwrap() + 4;
    let (frames, length) = (after(b"COMM") + 6, after(b"SSND"));
    for (count, bytes) in [(0u32, 328u32), (0, 0), (40, 328), (0x7f00_0000 / 4, 0x7f00_0008)] {
        patch(&sandbox, "tone.aiff", frames, &count.to_be_bytes());
        patch(&sandbox, "changed", length, &bytes.to_be_bytes());
        judged(&sandbox, "tone.wav changed", "equivalent");
    }
    write(&sandbox, "padded", [&tone[..], &[0; 8]].concat());
    patch(&sandbox, "padded", length, &336u32.to_be_bytes());
    judged(&sandbox, "tone.wav changed", "equivalent");
    patch(&sandbox, "changed", frames, &82u32.to_be_bytes());
    judged(&sandbox, "tone.wav changed", "different");
}

#[test]
fn a_truncated_sound_or_a_false_length_is_refused() {
    let sandbox = sounds();
    all_refused_when_cut(
        &sandbox,
        &["tone.wav", "tone.au", "tone.aiff", "tone.flac", "long.mp3", "bare.mp3"],
    );
    patch(&sandbox, "tone.wav", LENGTH, &100_000u32.to_le_bytes());
    refused(&sandbox, "tone.wav changed", "header claims");
}

#[test]
fn a_valid_flac_file_is_not_called_damaged() {
    let sandbox = sounds();
    let tone = sandbox.read("tone.flac");
    write(&sandbox, "tagged", [&tone[..], b"TAG", &[b' '; 125]].concat());
    judged(&sandbox, "tone.flac tagged", "equivalent");
    // Its header then gives blocks of several sizes, which its frames deny.
    patch(&sandbox, "tone.flac", 8, &[0, 16]);
    refused(&sandbox, "tone.wav changed", "obsolete form of variable blocks is not supported");
}

#[test]
fn raw_audio_needs_a_layout_that_fits() {
    let sandbox = sounds();
    write(&sandbox, "raw", [0; 6]);
    refused(&sandbox, "tone.wav raw --as audio", "--raw s16le,2");
    refused(&sandbox, "tone.wav raw --raw s16le,2", "not whole frames of 4 bytes");
    refused(&sandbox, "tone.wav raw --raw s16", "with le or be");
}

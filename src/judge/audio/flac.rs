//! What Symphonia takes for damage in a valid FLAC file.

use super::{Sound, coded};
use crate::judge::error::Decoded;
use std::{error::Error, fs::File, io::Read, os::unix::fs::FileExt};

/// The length of an ID3v1 tag, which some programs append.
const TAG_LENGTH: u64 = 128;

pub fn open(file: File) -> Decoded<Sound> {
    let (size, feature) = (file.metadata()?.len(), unsupported_feature(&file));
    let untagged = size.checked_sub(TAG_LENGTH).filter(|&end| bytes_at(&file, end) == Some(*b"TAG"));
    let excuse = move |error: Box<dyn Error>| {
        feature.map_or(error, |feature| format!("{feature} is not supported").into())
    };
    let mut sound = coded::open(file.take(untagged.unwrap_or(size))).map_err(excuse)?;
    Ok(Sound { read_block: Box::new(move |samples| (sound.read_block)(samples).map_err(excuse)), ..sound })
}

fn bytes_at<const COUNT: usize>(file: &File, offset: u64) -> Option<[u8; COUNT]> {
    let mut bytes = [0; COUNT];
    file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
}

/// One that the file may use, and the decoder would stumble over.
fn unsupported_feature(file: &File) -> Option<&'static str> {
    let info: [u8; 14] = bytes_at(file, 8)?;
    let (channels, bits) = ((info[12] >> 1 & 7) + 1, ((info[12] & 1) << 4 | info[13] >> 4) + 1);
    let (mut first_frame, mut is_last) = (4, false);
    while !is_last {
        let header = u32::from_be_bytes(bytes_at(file, first_frame)?);
        (first_frame, is_last) = (first_frame + 4 + u64::from(header & 0xff_ffff), header >> 31 == 1);
    }
    let claims_fixed_blocks = bytes_at(file, first_frame)? == [0xff, 0xf8];
    match () {
        () if claims_fixed_blocks && info[..2] != info[2..4] => Some("the obsolete form of variable blocks"),
        // The difference of the channels needs 33 bits.
        () if (channels, bits) == (2, 32) => Some("joint stereo of 32 bits"),
        () => None,
    }
}

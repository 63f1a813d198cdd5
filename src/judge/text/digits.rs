//! Runs of decimal digits, eight at a time, since they are most of a numeric file. This file is pure.

const EACH_BYTE: u64 = u64::from_le_bytes([1; 8]);

/// Each byte becomes its digit's value, or else something above 9.
fn values(bytes: [u8; 8]) -> u64 {
    u64::from_le_bytes(bytes) ^ (EACH_BYTE * u64::from(b'0'))
}

/// The digits that `text` starts with, and the rest.
#[inline(always)]
pub fn split(text: &[u8]) -> (&[u8], &[u8]) {
    let (words, tail) = text.as_chunks();
    for (index, &word) in words.iter().enumerate() {
        // Adding 118 sets the top bit of a value above 9. A carry spoils only later bytes.
        let others = (values(word).wrapping_add(EACH_BYTE * 118) | values(word)) & (EACH_BYTE * 128);
        if others != 0 {
            return text.split_at(8 * index + others.trailing_zeros() as usize / 8);
        }
    }
    text.split_at(8 * words.len() + tail.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

#[inline(always)]
fn eight(digits: [u8; 8]) -> u32 {
    // Neighbours merge into numbers of two digits, then four, then eight.
    let twos = (values(digits) * 10 + (values(digits) >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos * 100 + (twos >> 16)) & 0x0000_ffff_0000_ffff;
    (fours * 10_000 + (fours >> 32)) as u32
}

/// As [`append`], for no more than 19 digits in all.
#[inline(always)]
pub fn append_short(leading: u64, digits: &[u8]) -> u64 {
    let (words, tail) = digits.as_chunks();
    let value = words.iter().fold(leading, |value, &word| value * 100_000_000 + u64::from(eight(word)));
    tail.iter().fold(value, |value, digit| value * 10 + u64::from(digit - b'0'))
}

/// `leading` followed by `digits`. There must be no more than 38 digits in all.
#[inline(always)]
pub fn append(leading: u128, digits: &[u8]) -> u128 {
    let (words, tail) = digits.as_chunks();
    let value = words.iter().fold(leading, |value, &word| value * 100_000_000 + u128::from(eight(word)));
    let last = tail.iter().fold(0, |last, digit| last * 10 + u32::from(digit - b'0'));
    shift(value, tail.len()) + u128::from(last)
}

/// `value` followed by `zeros`, with the same limit.
#[inline]
pub fn shift(value: u128, zeros: usize) -> u128 {
    const POWERS: [u128; 39] = {
        let (mut powers, mut index) = ([1; 39], 1);
        while index < powers.len() {
            powers[index] = powers[index - 1] * 10;
            index += 1;
        }
        powers
    };
    value * POWERS[zeros]
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn digits_are_split_off_and_valued(digits in "[0-9]{1,38}", rest in "([^0-9].{0,9})?") {
            let text = format!("{digits}{rest}");
            prop_assert_eq!(super::split(text.as_bytes()), (digits.as_bytes(), rest.as_bytes()));
            prop_assert_eq!(super::append(0, digits.as_bytes()), digits.parse::<u128>().unwrap());
            let short = &digits[..digits.len().min(19)];
            prop_assert_eq!(super::append_short(0, short.as_bytes()), short.parse::<u64>().unwrap());
        }
    }
}

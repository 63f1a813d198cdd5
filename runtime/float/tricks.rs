//! Recognises rounding by a magic constant while the program runs, and lists every kind of trick.
//!
//! `(x + n) - n` is a trick if `n` is exact and magic, wherever it comes from. The addition only
//! leaves a mark. The subtraction finds the mark and is pinned, so a sum that stalls at 2^24 keeps
//! its error, and so does `sqrt(2^60 + 1) - 2^30`.

use crate::abi::{self, CauseRecord, Observation, Precision, Site, Verdict, shift};
use crate::binary::{exponent, power_of_two};
use crate::log::Log;
use crate::provenance::SiteNumber;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

const MARKS: usize = 1 << 14;
const SITE_MASK: u64 = (1 << SiteNumber::BITS) - 1;

/// This remembers recent sums with a magic constant: a hash of each, and in its low bits the site that made it.
struct Shifted([AtomicU64; MARKS]);

/// These are the marks that additions have left in one process.
pub struct Marks {
    shifted: Shifted,
    /// The constants of additions that no longer leave marks.
    settled: Shifted,
}

impl Shifted {
    fn find(&self, sum: f64) -> (&AtomicU64, u64) {
        // The constant may be removed from the sum, or the sum from the constant.
        let bits = sum.abs().to_bits();
        let hash = (bits ^ bits >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (&self.0[(hash >> 50) as usize % MARKS], hash << SiteNumber::BITS)
    }

    fn mark(&self, sum: f64, site: SiteNumber) {
        let (entry, hash) = self.find(sum);
        entry.store(hash | u64::from(site.0), Relaxed);
    }

    fn maker(&self, sum: f64) -> Option<SiteNumber> {
        let (entry, hash) = self.find(sum);
        let mark = entry.load(Relaxed);
        (mark & !SITE_MASK == hash && mark != 0).then_some(SiteNumber((mark & SITE_MASK) as u32))
    }
}

/// Records a trick, and says whether to fix it.
pub fn list(log: &Log, site: &Site, constant: f64, other_half: SiteNumber) -> bool {
    let number = log.number(site);
    if !log.has_observed(number, Verdict::Trick) {
        let mut causes = [CauseRecord::default(); 3];
        causes[0].site = log.describe(other_half).0;
        log.observe(number, Verdict::Trick, 0.0, || Observation {
            native: [constant, 0.0],
            causes,
            ..Observation::default()
        });
    }
    !log.listed(site, number).no_fix
}

/// `z` is the sum of the operands, each given with its error. Says whether to pin it.
pub fn shift(log: &Log, marks: &Marks, site: &Site, flags: u32, z: f64, operands: [[f64; 2]; 2]) -> bool {
    let Some(precision) = Precision::from_code(flags & 0xff) else { return false };
    let Marks { shifted, settled } = marks;
    for index in 0..2 {
        let ([constant, inexact], [other, error]) = (operands[index], operands[1 - index]);
        if inexact != 0.0 || flags & shift::ACCUMULATES << index != 0 || !abi::is_magic(constant, precision) {
            continue;
        }
        let number = log.number(site);
        let removes = (constant < 0.0) != (other < 0.0) && z.abs() <= other.abs().min(constant.abs());
        // More than the addition's own rounding is real error, which must stay.
        let only_rounded =
            error != 0.0 && error.abs() <= power_of_two(exponent(other) + 1 - precision.bits());
        if removes && only_rounded {
            // A mark may have been pushed out by later ones, so one is proof enough for a site.
            let known = log.has_observed(number, Verdict::Trick).then_some(SiteNumber::NONE);
            if let Some(addition) =
                known.or_else(|| shifted.maker(other)).or_else(|| settled.maker(-constant))
            {
                return list(log, site, -constant, addition);
            }
        }
        if other.abs() <= constant.abs() {
            shifted.mark(z, number);
            if flags & shift::LAST_MARK != 0 {
                settled.mark(constant, number);
            }
            if flags & shift::NARROWED != 0 {
                shifted.mark(f64::from(z as f32), number);
            }
            if flags & shift::BITS_ARE_READ != 0 && other.abs() < constant.abs() / 4.0 {
                list(log, site, constant, SiteNumber::NONE);
            }
        }
    }
    false
}

//! Keeps the pair of numbers that is furthest apart for its tolerance. This file is pure.

use super::number::Distance;
use crate::judge::comparison::{Difference, Place};

/// A longer number is cut short in a quote.
const QUOTED: usize = 160;

/// How bad a difference is. An earlier field counts first.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Gravity {
    is_beyond: bool,
    /// It is infinite without a bound, and then the distance itself decides.
    share_of_bound: f64,
    relative: f64,
    absolute: f64,
}

impl Gravity {
    #[inline]
    pub fn new(is_beyond: bool, share_of_bound: f64, Distance { absolute, relative }: Distance) -> Self {
        Self { is_beyond, share_of_bound, relative, absolute }
    }
}

/// The worst pair so far. In a run that drifts every pair is that, so the texts are kept in place.
#[derive(Default)]
pub struct Worst {
    gravity: Gravity,
    place: Option<Place>,
    texts: [Vec<u8>; 2],
}

impl Worst {
    #[inline]
    pub fn offer(&mut self, gravity: Gravity, place: Place, texts: [&[u8]; 2]) {
        if gravity > self.gravity {
            self.replace(gravity, place, texts);
        }
    }

    #[cold]
    fn replace(&mut self, gravity: Gravity, place: Place, texts: [&[u8]; 2]) {
        (self.gravity, self.place) = (gravity, Some(place));
        for (kept, text) in self.texts.iter_mut().zip(texts) {
            text.clone_into(kept);
        }
    }

    pub fn difference(&self) -> Option<Difference> {
        let quote = |text: &Vec<u8>| {
            let start = String::from_utf8_lossy(&text[..text.len().min(QUOTED)]);
            format!("`{start}{}`", if text.len() > QUOTED { "…" } else { "" })
        };
        Some(Difference::new(Some(self.place?), self.texts.each_ref().map(quote)))
    }
}

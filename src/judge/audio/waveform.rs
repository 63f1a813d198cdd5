//! Draws two sounds and their difference over time.

use super::Player;
use crate::judge::{error::Attempt, input::Input};
use crate::report::figure::{Axis, Drawing, Series, thin};

const POINTS: usize = 1200;

/// The channels lie over each other.
pub fn waveforms([reference, candidate]: &[Input; 2]) -> Attempt<Drawing> {
    let frames = Player::open(reference, None)?.finish()?.max(Player::open(candidate, None)?.finish()?);
    let mut players = [Player::open(reference, None)?, Player::open(candidate, None)?];
    let (channels, rate) = (players[0].sound.channels, f64::from(players[0].sound.rate.unwrap_or(1)));
    let stretch = (frames * channels).div_ceil(POINTS as u64 / 2).max(1);
    let mut curves: [Vec<[f64; 2]>; 3] = Default::default();
    for start in (0..frames * channels).step_by(stretch as usize) {
        let mut stretches: [Vec<[f64; 2]>; 3] = Default::default();
        for sample in start..(start + stretch).min(frames * channels) {
            let [a, b] = [players[0].next()?, players[1].next()?].map(Option::unwrap_or_default);
            let time = (sample / channels) as f64 / rate;
            stretches.iter_mut().zip([a, b, b - a]).for_each(|(points, level)| points.push([time, level]));
        }
        curves.iter_mut().zip(stretches).for_each(|(curve, points)| curve.extend(thin(points, 2)));
    }
    // A small difference would not show beside the sound.
    let peak = |curve: &[[f64; 2]]| curve.iter().map(|point| point[1].abs()).fold(0.0, f64::max);
    let power =
        Some((peak(&curves[0]) / peak(&curves[2]) / 2.0).log10().floor()).filter(|power| power.is_finite());
    let gain = 10f64.powf(power.unwrap_or(0.0).max(0.0));
    curves[2].iter_mut().for_each(|point| point[1] *= gain);
    let difference = if gain > 1.0 { format!("difference × {gain}") } else { "difference".into() };
    let series = ["reference", "this cell", &difference].into_iter().zip(curves);
    let series = series.map(|(name, points)| Series::line(name, points)).collect();
    Ok(Drawing::Plot { x: Axis::linear("seconds"), y: Axis::linear("level"), series })
}

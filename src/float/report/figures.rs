//! A function's error against each of its arguments. This file is pure.

use crate::float::function::Sample;
use crate::report::figure::{Axis, Drawing, Figure, Series, thin};
use serde_json::Value;

const MOST_POINTS: usize = 3000;
const MOST_ARGUMENTS: usize = 4;
/// On a logarithmic scale, smaller errors are drawn at this.
const LEAST_ULPS: f64 = 0.01;

/// `position` places a sample, which comes with its index.
fn plot(
    samples: &[Sample],
    worst: Option<&Sample>,
    name: String,
    position: impl Fn(usize, &Sample) -> Option<f64>,
) -> Option<Figure> {
    let point =
        |(index, sample): (usize, &Sample)| Some([position(index, sample)?, sample.ulps.unwrap_or(f64::NAN)]);
    let all: Vec<_> = samples.iter().enumerate().filter_map(point).collect();
    if all.iter().all(|point| point[0] == all[0][0]) {
        return None;
    }
    let (mut points, unknown): (Vec<_>, Vec<_>) = all.into_iter().partition(|point| !point[1].is_nan());
    let is_logarithmic = points.iter().any(|point| point[1] > 100.0);
    let mut note = String::from("One ulp is the distance between two neighbouring numbers.");
    if is_logarithmic {
        points.iter_mut().for_each(|point| point[1] = point[1].max(LEAST_ULPS));
        note += &format!(" Errors below {LEAST_ULPS} are drawn at that.");
    }
    if points.len() > MOST_POINTS {
        note += " Of each stretch of samples, the best and the worst are drawn.";
    }
    let (points, unknown) = (thin(points, MOST_POINTS), thin(unknown, MOST_POINTS / 10));
    let mut places: Vec<_> = points.iter().chain(&unknown).map(|point| point[0]).collect();
    places.sort_by(f64::total_cmp);
    let (title, mut x) = (format!("Error against {name}"), Axis::fitting(name, places.iter().copied()));
    // Evenly spread samples would crowd at one end of a logarithmic axis.
    x.is_logarithmic &= places[places.len() / 2] < places[places.len() - 1] / 10.0;
    let y = Axis { label: "error in ulps".into(), is_logarithmic };
    let mut series = vec![Series::dots("samples", points)];
    let is_worst = |(_, sample): &(usize, &Sample)| worst.is_some_and(|worst| worst.args == sample.args);
    let mark = |found: (usize, &Sample)| Some(Series::marked("the worst", point(found)?, input(found.1)));
    series.extend(samples.iter().enumerate().find(is_worst).and_then(mark));
    series.extend((!unknown.is_empty()).then(|| Series::dots("a NaN or an infinity", unknown)));
    Some(Figure::new(title, note, Drawing::Plot { x, y, series }))
}

/// Gives a sample's numbers with all their digits. The JSON has its arrays.
fn input(sample: &Sample) -> String {
    let argument = |value: &Value| if value.is_array() { "[…]".into() } else { value.to_string() };
    sample.args.iter().map(argument).collect::<Vec<_>>().join(", ")
}

pub fn errors(samples: &[Sample], worst: Option<&Sample>) -> Vec<Figure> {
    let against = |index: usize| {
        plot(samples, worst, format!("argument {}", index + 1), |_, sample| sample.args.get(index)?.as_f64())
    };
    let plots: Vec<_> = (0..MOST_ARGUMENTS).filter_map(against).collect();
    // Arrays have no axis.
    let in_order = || plot(samples, worst, "sample number".into(), |index, _| Some(index as f64));
    if plots.is_empty() { in_order().into_iter().collect() } else { plots }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn sample(args: Value, ulps: Option<f64>) -> Sample {
        serde_json::from_value(json!({"args": args, "native": 1.0, "shadow": "1", "ulps": ulps})).unwrap()
    }

    fn titles(samples: &[Sample]) -> Vec<String> {
        errors(samples, None).into_iter().map(|figure| figure.title).collect()
    }

    #[test]
    fn only_an_argument_that_varies_gets_a_plot() {
        let samples = [1.0, 2.0].map(|y| sample(json!([5.0, y]), Some(0.5)));
        assert_eq!(titles(&samples), ["Error against argument 2"]);
    }

    #[test]
    fn arrays_are_plotted_in_the_order_of_the_samples() {
        let samples = [1.0, 2.0].map(|x| sample(json!([[x, x]]), Some(0.5)));
        assert_eq!(titles(&samples), ["Error against sample number"]);
    }

    #[test]
    fn the_worst_input_has_all_its_digits_and_a_nan_has_its_place() {
        let samples =
            [(0.1 + 0.2, Some(9.0)), (1.0, Some(1.0)), (2.0, None)].map(|(x, ulps)| sample(json!([x]), ulps));
        let Drawing::Plot { series, .. } = errors(&samples, Some(&samples[0])).remove(0).drawing else {
            panic!("no plot")
        };
        assert_eq!((&*series[1].labels[0], series[2].points[0][0]), ("0.30000000000000004", 2.0));
    }
}

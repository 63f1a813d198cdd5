//! A function's error against each of its arguments. This file is pure.

use crate::float::function::Sample;
use crate::report::figure::{Axis, Drawing, Figure, Series, thin};

const MOST_POINTS: usize = 3000;
const MOST_ARGUMENTS: usize = 4;
/// On a logarithmic scale, smaller errors are drawn at this.
const LEAST_ULPS: f64 = 0.01;

fn plot(
    samples: &[Sample],
    name: String,
    position: impl Fn(usize, &Sample) -> Option<f64>,
) -> Option<Figure> {
    let point = |(index, sample): (usize, &Sample)| Some([position(index, sample)?, sample.ulps?]);
    let mut points: Vec<_> = samples.iter().enumerate().filter_map(point).collect();
    if points.iter().all(|point| point[0] == points[0][0]) {
        return None;
    }
    let is_logarithmic = points.iter().any(|point| point[1] > 100.0);
    let mut note = String::from("One ulp is the distance between two neighbouring numbers.");
    if is_logarithmic {
        points.iter_mut().for_each(|point| point[1] = point[1].max(LEAST_ULPS));
        note += &format!(" Errors below {LEAST_ULPS} are drawn at that.");
    }
    if points.len() > MOST_POINTS {
        note += " Of each stretch of samples, the best and the worst are drawn.";
    }
    let points = thin(points, MOST_POINTS);
    let (title, mut x) =
        (format!("Error against {name}"), Axis::fitting(name, points.iter().map(|point| point[0])));
    // Evenly spread samples would crowd at one end of a logarithmic axis.
    x.is_logarithmic &= points[points.len() / 2][0] < points[points.len() - 1][0] / 10.0;
    let y = Axis { label: "error in ulps".into(), is_logarithmic };
    Some(Figure::new(title, note, Drawing::Plot { x, y, series: vec![Series::dots("samples", points)] }))
}

pub fn errors(samples: &[Sample]) -> Vec<Figure> {
    let against = |index: usize| {
        plot(samples, format!("argument {}", index + 1), |_, sample| sample.args.get(index)?.as_f64())
    };
    let plots: Vec<_> = (0..MOST_ARGUMENTS).filter_map(against).collect();
    // Arrays have no axis.
    let in_order = || plot(samples, "sample number".into(), |index, _| Some(index as f64));
    if plots.is_empty() { in_order().into_iter().collect() } else { plots }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn sample(args: Value, ulps: Option<f64>) -> Sample {
        serde_json::from_value(json!({"args": args, "native": 1.0, "shadow": "1", "ulps": ulps})).unwrap()
    }

    fn titles(samples: &[Sample]) -> Vec<String> {
        errors(samples).into_iter().map(|figure| figure.title).collect()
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
    fn samples_without_a_finite_error_give_no_plot() {
        assert!(titles(&[1.0, 2.0].map(|x| sample(json!([x]), None))).is_empty());
    }
}

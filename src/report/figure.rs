//! Figures as plain data, which the page draws. This file is pure.

use serde::Serialize;

/// A drawing with its title and a note.
#[derive(Serialize)]
pub struct Figure {
    pub title: String,
    /// The note says how to read it.
    pub note: String,
    /// Whether it is the analysis's answer, and so stands above the findings.
    pub is_first: bool,
    #[serde(flatten)]
    pub drawing: Drawing,
}

/// The data of a figure, for each way of drawing one.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Drawing {
    Plot {
        x: Axis,
        y: Axis,
        series: Vec<Series>,
    },
    Bars {
        legend: Vec<Key>,
        rows: Vec<Bar>,
        is_stacked: bool,
    },
    /// Each row's samples along one axis.
    Strips {
        x: Axis,
        rows: Vec<Strip>,
    },
    /// The nodes in depth-first order.
    Tree {
        nodes: Vec<Node>,
    },
    /// Each caller comes before what it calls.
    Flame {
        frames: Vec<Frame>,
    },
    /// The reader can sort it by any column.
    Table {
        columns: Vec<String>,
        rows: Vec<Row>,
    },
    /// The first row and column are headings.
    Grid {
        rows: Vec<Vec<Square>>,
    },
    Lines {
        lines: Vec<Line>,
    },
    Pictures {
        pictures: Vec<Picture>,
    },
}

/// Says what a colour means; the page chooses the colour.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Good,
    Neutral,
    Doubtful,
    Bad,
    Faint,
}

/// One entry of a legend: a name, and its colour.
#[derive(Serialize)]
pub struct Key(pub String, pub Tone);

/// The line of source that a row leads to.
#[derive(Serialize)]
pub struct Link {
    pub file: String,
    pub line: u32,
}

/// One function on one path of calls, in a flame graph.
#[derive(Serialize)]
pub struct Frame {
    pub name: String,
    pub place: Option<Link>,
    /// The position of its caller's frame.
    pub caller: Option<usize>,
    /// These count the calls of it, and those below it too.
    pub calls: u64,
    pub total: u64,
    pub heat: Option<Heat>,
}

/// How red a frame is, from 0 to 1, and why.
#[derive(Serialize)]
pub struct Heat {
    pub share: f64,
    pub note: String,
}

/// One row of a table, whose first cell leads to its target.
#[derive(Serialize)]
pub struct Row {
    pub cells: Vec<Cell>,
    pub target: Option<Target>,
}

/// One cell of a table.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Cell {
    Text(String),
    /// A number as it is written, and its value.
    Number(String, f64),
    /// It is drawn with a bar.
    Percent(f64),
}

/// What a row of a table leads to.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    Source(Link),
    /// Those of a file, or of the function that starts on a line of it.
    Findings {
        file: String,
        function: Option<String>,
        line: Option<u32>,
    },
}

/// One line of a difference. Its sign is `-`, `+` or a space.
#[derive(Serialize)]
pub struct Line {
    pub sign: char,
    pub number: usize,
    pub text: String,
}

/// A picture, as PNG in base 64.
#[derive(Serialize)]
pub struct Picture {
    pub caption: &'static str,
    pub png: String,
}

/// One axis of a plot.
#[derive(Serialize)]
pub struct Axis {
    pub label: String,
    pub is_logarithmic: bool,
}

/// The points of one line, or of one set of dots, in a plot.
#[derive(Serialize)]
pub struct Series {
    pub name: String,
    pub style: Style,
    /// A point whose height is not finite is drawn above the plot.
    pub points: Vec<[f64; 2]>,
    /// There is a label for each point, or there are none.
    pub labels: Vec<String>,
}

/// How the points of a series are drawn.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    Line,
    Dots,
    /// Each has a ring, and its label stands in full under the plot.
    Marked,
}

/// One row of a bar chart.
#[derive(Serialize)]
pub struct Bar {
    pub label: String,
    /// One for each entry of the legend.
    pub values: Vec<f64>,
    pub place: Option<Link>,
}

/// One row of samples, drawn as dots along an axis.
#[derive(Serialize)]
pub struct Strip {
    pub label: String,
    pub samples: Vec<f64>,
    /// The median, between the ends of its interval.
    pub middle: [f64; 3],
}

/// One row of a tree.
#[derive(Serialize)]
pub struct Node {
    pub depth: usize,
    pub label: String,
    pub note: String,
    pub tone: Tone,
    pub place: Option<Link>,
}

/// One cell of a grid.
#[derive(Serialize)]
pub struct Square {
    pub mark: String,
    pub note: String,
    pub tone: Tone,
}

impl Figure {
    pub fn new(title: impl Into<String>, note: impl Into<String>, drawing: Drawing) -> Self {
        Self { title: title.into(), note: note.into(), is_first: false, drawing }
    }

    /// Makes it stand above the findings.
    pub fn first(self) -> Self {
        Self { is_first: true, ..self }
    }
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn count(number: usize) -> Self {
        Self::Number(number.to_string(), number as f64)
    }
}

impl Axis {
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), is_logarithmic: false }
    }

    /// Logarithmic if the values are positive and span several powers of ten.
    pub fn fitting(label: impl Into<String>, values: impl Iterator<Item = f64>) -> Self {
        let ends = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
        let (low, high) = values.filter(|value| value.is_finite()).fold((f64::INFINITY, 0.0), ends);
        Self { label: label.into(), is_logarithmic: low > 0.0 && high > 1000.0 * low }
    }
}

impl Series {
    pub fn line(name: impl Into<String>, points: Vec<[f64; 2]>) -> Self {
        Self { name: name.into(), style: Style::Line, points, labels: Vec::new() }
    }

    pub fn dots(name: impl Into<String>, points: Vec<[f64; 2]>) -> Self {
        Self { style: Style::Dots, ..Self::line(name, points) }
    }

    pub fn marked(name: impl Into<String>, point: [f64; 2], label: String) -> Self {
        Self { style: Style::Marked, labels: vec![label], ..Self::line(name, vec![point]) }
    }
}

/// At most about `most` of some points, in order of x: the lowest and the highest of each stretch.
pub fn thin(mut points: Vec<[f64; 2]>, most: usize) -> Vec<[f64; 2]> {
    points.sort_by(|one, other| one[0].total_cmp(&other[0]));
    if points.len() <= most {
        return points;
    }
    let extremes = |stretch: &[[f64; 2]]| {
        let by_height = |one: &&[f64; 2], other: &&[f64; 2]| one[1].total_cmp(&other[1]);
        let mut both = [stretch.iter().min_by(by_height), stretch.iter().max_by(by_height)];
        both.sort_by(|one, other| one.partial_cmp(other).unwrap_or(std::cmp::Ordering::Equal));
        both.map(Option::<&[f64; 2]>::copied)
    };
    points.chunks(points.len().div_ceil(most / 2)).flat_map(extremes).flatten().collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn thinning_keeps_a_lone_peak() {
        let points = (0..10_000).map(|x| [f64::from(x), f64::from(x == 4321)]).collect();
        let thinned = super::thin(points, 100);
        assert!(thinned.len() <= 100 && thinned.contains(&[4321.0, 1.0]));
    }
}

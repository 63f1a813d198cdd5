//! What a finding says, in words: what is wrong, and why.

use crate::float::abi::TO_PYTHON;
use crate::float::findings::finding::{Cause, Experiment, Finding, Kind, Pair, Role, Type, Verdict};
use crate::report::{Real, count};

impl Type {
    fn digits(self) -> usize {
        if self == Self::Float { 9 } else { 17 }
    }
}

/// Enough digits to tell two numbers apart, and a few more.
fn digits_for(Real(x): Real, Real(y): Real, ty: Type) -> usize {
    let shared = -((x - y) / x.abs().max(y.abs())).abs().log10();
    if x == y { ty.digits() } else { (shared.clamp(0.0, 17.0) as usize + 3).clamp(6, 17) }
}

fn both(native: Real, precise: Real, ty: Type) -> [String; 2] {
    [native, precise].map(|number| number.to_digits(digits_for(native, precise, ty)))
}

fn noun(operation: &str) -> String {
    match operation {
        "add" => "addition".into(),
        "subtract" => "subtraction".into(),
        "multiply" => "multiplication".into(),
        "divide" => "division".into(),
        "multiply-add" => "multiply-add".into(),
        "narrow" | "convert" => "conversion".into(),
        "constant" => "`float` constant".into(),
        "**" => "power".into(),
        function => format!("call to {function}"),
    }
}

fn writes_bytes(operation: &str) -> bool {
    operation.contains("write") || operation.starts_with("send") || operation == "mmap"
}

pub fn title(finding: &Finding) -> String {
    let special = if finding.native.0.is_nan() { "a NaN" } else { "an infinity" };
    let operation = &finding.place.operation;
    let value = match &finding.name {
        Some(name) if name == crate::float::function::RESULT_NAME => "the function's result".into(),
        Some(name) => format!("the output `{name}`"),
        None if writes_bytes(operation) => "a written value".into(),
        None if operation == TO_PYTHON => "the value that returns to Python".into(),
        None => "the printed value".into(),
    };
    let experiment = finding.effect.as_ref().map(|effect| effect.experiment);
    let text = match (finding.kind, finding.verdict) {
        (Kind::Output, _) if experiment == Some(Experiment::FastMath) => {
            "fast-math changes this result".into()
        }
        (Kind::Output, Verdict::Wrong) if finding.index.is_none() => match finding.causes.first() {
            Some(_) => format!("the rounding of this {} changes the result", noun(operation)),
            None => "rounding changes this part of the result".into(),
        },
        (_, Verdict::Wrong) if finding.is_of_assertion() => {
            "this assertion passes or fails only by rounding".into()
        }
        (_, Verdict::Tie) if finding.is_of_assertion() => "this assertion depends on the last place".into(),
        (Kind::Conversion, Verdict::Wrong) if operation == TO_PYTHON => {
            "the test passes or fails only by the rounding in this value".into()
        }
        (_, Verdict::Unreliable) if experiment.is_some() => {
            format!("{value} may have lost a term that is too small for the shadow")
        }
        (_, Verdict::Hidden) => format!("{value} has no correct digits, though its format hides that"),
        (_, Verdict::SelfCheck) => {
            format!("{value} is the program's check on itself, and so mostly rounding")
        }
        (Kind::Branch, Verdict::NoEffect) => "rounding decides this comparison, to no effect".into(),
        (_, Verdict::NoEffect) => "rounding changes this whole number, to no effect".into(),
        (Kind::Nan, Verdict::Wrong) => {
            format!("rounding error makes this {} give {special}", noun(operation))
        }
        (Kind::Nan, Verdict::Escaped) => {
            format!("this {} gives {special} that the program goes on to use", noun(operation))
        }
        (Kind::Nan, Verdict::Unsure) => {
            format!("this {} gives {special}, perhaps through rounding", noun(operation))
        }
        (Kind::Nan, _) => format!("this {} gives {special}, as precise arithmetic would", noun(operation)),
        (Kind::Shadow, _) => format!(
            "this {} has no correct digits, and the shadow may lose its own after it",
            noun(operation)
        ),
        (_, Verdict::Unsure) if !finding.native.0.is_finite() => format!("{special} arrives here"),
        (_, Verdict::Unreliable) => format!("the shadow of {value} has lost its own accuracy"),
        (_, Verdict::Unsure) => "this zero may have lost a tiny value".into(),
        (Kind::Output, Verdict::Wrong) => match -finding.max_relative_error.0.log10() as u64 {
            0 => format!("{value} has no correct digits"),
            digits => format!("{value} has only {}", count(digits, "correct digit")),
        },
        (Kind::Output, _) => format!("{value} is rounding noise around zero"),
        (Kind::Branch, Verdict::Convergence) => "rounding decides this test for convergence".into(),
        (Kind::Branch, Verdict::Tie) => "rounding picks one of two nearly equal values".into(),
        (Kind::Branch, _) => "rounding error decides this comparison".into(),
        (Kind::Conversion, _) => "rounding error changes this whole number".into(),
    };
    let times = (finding.count > 1).then(|| count(finding.count, "time"));
    let details: Vec<_> = times
        .into_iter()
        .chain(finding.dataset.iter().map(|name| format!("data set {name}")))
        .chain(finding.rank.map(|rank| format!("rank {rank}")))
        .chain(finding.test.iter().map(|name| format!("test {name}")))
        .chain(finding.unconfirmed.then(|| "unconfirmed".into()))
        .collect();
    if details.is_empty() { text } else { format!("{text} ({})", details.join(", ")) }
}

/// The native values, and the precise ones.
pub fn label(finding: &Finding) -> String {
    let (ty, operation) = (finding.ty, &finding.place.operation);
    let [native, precise] = both(finding.native, finding.precise, ty);
    let experiment = finding.effect.as_ref().map(|effect| effect.experiment);
    let should_be = match finding.doubt {
        // The effect says what is known.
        Some(_)
            if experiment.is_some() && finding.causes.iter().all(|cause| cause.role == Role::Disturbed) =>
        {
            String::new()
        }
        Some(_) if experiment.is_some() => "; the shadow has lost its own accuracy".into(),
        Some(doubt) => format!(
            "; the shadow has lost its own accuracy, and gives {precise} give or take {}",
            doubt.to_digits(1)
        ),
        None if finding.follows_flip => format!("; precise values on the same path give {precise}"),
        None if finding.verdict == Verdict::Wrong => format!(", should be {precise}"),
        None => format!(", and precisely {precise}"),
    };
    let gap = finding.gap.unwrap_or_default();
    match (finding.kind, finding.other) {
        (Kind::Branch, Some(right)) => {
            let [left, other] = both(finding.native, right.native, ty);
            let holds = match finding.native.partial_cmp(&right.native) {
                Some(std::cmp::Ordering::Less) => ["<", "<=", "!="].contains(&&**operation),
                Some(std::cmp::Ordering::Greater) => [">", ">=", "!="].contains(&&**operation),
                _ => ["==", "<=", ">="].contains(&&**operation),
            };
            let precisely = match both(finding.precise, right.precise, ty) {
                _ if gap.0 == 0.0 => "precisely they are equal".into(),
                [left, right] if left != right => format!("precisely they are {left} and {right}"),
                _ => format!(
                    "precisely the left is {} by {}",
                    if gap.0 < 0.0 { "smaller" } else { "larger" },
                    Real(gap.0.abs()).to_digits(2)
                ),
            };
            format!("{left} {operation} {other} is {holds}, but {precisely}")
        }
        (Kind::Conversion, _) if operation == TO_PYTHON => format!("is {native}, and precisely {precise}"),
        (Kind::Conversion, Some(Pair { native: got, precise: wanted })) => {
            let input = if native == precise {
                format!("{native} {} {}", if gap.0 < 0.0 { "-" } else { "+" }, Real(gap.0.abs()).to_digits(2))
            } else {
                precise
            };
            format!(
                "{native} gives {}, but precisely it is {input}, which gives {}",
                got.to_digits(17),
                wanted.to_digits(17)
            )
        }
        (Kind::Nan, Some(operand)) => {
            let [got, wanted] = both(operand.native, operand.precise, ty);
            format!("an operand is {got} and should be {wanted}, which gives {precise}")
        }
        (Kind::Nan, None) => format!("gives {native}"),
        (Kind::Shadow, _) => format!("gives {native}, and precisely {precise}"),
        _ if finding.index.is_none() => String::new(),
        _ if !finding.native.0.is_finite() => format!("is {native}"),
        _ if finding.verdict == Verdict::Unreliable => format!("is {native}, which may be right or wrong"),
        _ if (finding.name.is_some() || operation == TO_PYTHON) && finding.index == Some(0) => {
            format!("is {native}{should_be}")
        }
        _ if !finding.is_argument
            && (finding.name.is_some() || writes_bytes(operation) || operation == TO_PYTHON) =>
        {
            format!("element {} is {native}{should_be}", finding.index.unwrap_or(0))
        }
        _ => match finding.index.filter(|&index| index > 0) {
            Some(index) => {
                format!("prints {native} as value {}{should_be}", index.saturating_add(1))
            }
            None => format!("prints {native}{should_be}"),
        },
    }
}

/// Gives the title and the label that explain a cause.
pub fn cause(cause: &Cause, ty: Type) -> (String, String) {
    let operation = &*cause.place.operation;
    let is_reduction = matches!(operation, "SUM" | "DOT_PRODUCT" | "MATMUL") || operation.starts_with("MPI_");
    let is_sum = is_reduction || matches!(operation, "add" | "subtract" | "multiply-add");
    let (what, bits) = (noun(operation), count(cause.bits.into(), "bit"));
    let title = match cause.role {
        Role::Amplified if is_sum => format!("this {what} cancels {bits}, which exposes earlier error"),
        Role::Amplified => format!("this {what} magnifies earlier error by {bits}"),
        Role::Accumulated => format!("error builds up in this {what}, by {bits}"),
        Role::Born => format!("the error is born when this {what} rounds"),
        Role::Underflowed => return (format!("this {what} underflows"), String::new()),
        Role::Disturbed => return (format!("the rounding in this {what} moves it most"), String::new()),
    };
    let [x, y] = cause.operands;
    let digits = if is_sum { digits_for(Real(x.0.abs()), Real(y.0.abs()), ty).min(ty.digits()) } else { 6 };
    let shown = |number: Real| number.to_digits(digits);
    let label = match operation {
        _ if x.0.is_nan() && y.0.is_nan() || is_reduction && cause.role == Role::Born => {
            return (title, String::new());
        }
        "PRODUCT" | "NORM2" | "**" => return (title, String::new()),
        "add" if y.0 < 0.0 => format!("{} - {}", shown(x), shown(Real(-y.0))),
        "add" => format!("{} + {}", shown(x), shown(y)),
        "subtract" => format!("{} - {}", shown(x), shown(y)),
        "multiply" => format!("{} * {}", shown(x), shown(y)),
        "divide" => format!("{} / {}", shown(x), shown(y)),
        "multiply-add" if cause.role == Role::Born => return (title, String::new()),
        _ if is_sum => {
            format!("{} {} {}", shown(x), if y.0 < 0.0 { "-" } else { "+" }, shown(Real(y.0.abs())))
        }
        "convert" => return (title, String::new()),
        "narrow" => x.to_digits(17),
        function if y.0 == 0.0 => format!("{function}({})", x.to_digits(ty.digits())),
        function => format!("{function}({}, {})", shown(x), shown(y)),
    };
    (title, format!("for example {label}"))
}

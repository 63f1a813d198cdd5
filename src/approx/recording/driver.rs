//! Builds the program that records tapes. For `--function` it first writes one that marks the function's
//! parameters, calls it, and marks its results.

use super::inputs::{Element, Inputs};
use super::table::{DRIVER, OWN_PREFIX};
use crate::approx::options::Settings;
use crate::approx::{
    NAME,
    instrument::{Mode, Taping},
};
use crate::failure::{Failure, Result};
use crate::patch::Patch;
use crate::subject::function::inputs::{Ranges, Reading};
use crate::subject::function::parameters::{Passing, USUAL_LENGTH, input_name, unsupported};
use crate::subject::function::range::name_in_order;
use crate::subject::function::{
    self,
    driver::{Arguments, line_directive, pointer_to, quoted},
};
use crate::subject::{Driver, Extras, Harness, Program, Range};
use crate::syntax::signature::Signature;
use crate::toolchain::BuildSpec;

const LONGEST: usize = 1 << 20;
/// Each array is followed by zeros, for a function that reads on, as one for a matrix does.
const ROOM: usize = 4096;
/// Where inputs without a range start: reals, integers, and integers in arrays.
const STARTS: [Range; 3] =
    [Range { low: 0.5, high: 2.0 }, Range { low: 4.0, high: 8.0 }, Range { low: 40.0, high: 120.0 }];
const HELP: &str =
    "write a small function that takes numbers and calls it, or mark its inputs in your own program";

/// With `--function`, it also gives each range in the settings the name of its input, and settles the length.
pub fn build<'a>(
    harness: &'a Harness<'a>,
    settings: &mut Settings,
    patch: Patch,
    mode: Mode,
) -> Result<Program<'a>> {
    let counts_lines = settings.tunes && !matches!(mode, Mode::Disturbing(_));
    let spec = BuildSpec::instrumented(NAME, Taping { mode, counts_lines }, harness.subject.jobs)?;
    let mut writer =
        settings.function.clone().map(|name| move |program: &Program| write(program, &name, settings));
    let driver = writer.as_mut().map(|writer| writer as _);
    harness.build_with(spec, Extras { label: "building", patch, driver })
}

fn write(build: &Program, name: &str, settings: &mut Settings) -> Result<Driver> {
    let target = function::find(build, name)?;
    let Some(signature) = &target.signature else {
        return Err(Failure::usage(format!("`{name}` is not the name of a function")).help(HELP));
    };
    Ok(target.driver("", &code(name, signature, settings)?))
}

/// With an argument, the program ends once it has marked its inputs.
fn code(function: &str, signature: &Signature, settings: &mut Settings) -> Result<String> {
    let parameters = &signature.parameters;
    if let Some(parameter) = parameters.iter().find(|parameter| Passing::of(parameter).is_none()) {
        return Err(unsupported(function, parameter).help(HELP));
    }
    let name = |index| input_name(parameters, index);
    let is_array = |index: usize| parameters[index].value.is_pointer();
    let reading = Reading::choose(parameters, &settings.ranges, Ranges::Optional);
    let counter = reading.as_ref().and_then(|reading| reading.counter);
    if !name_in_order(&mut settings.ranges, reading.iter().flat_map(|reading| reading.names(parameters))) {
        let (ranges, parameters) = (settings.ranges.len(), parameters.len());
        return Err(Failure::usage(format!(
            "there are {ranges} ranges, but `{function}` has only {parameters} parameters"
        ))
        .help("give one for each input in order, or name them as in --range x=0:1"));
    }
    let given = counter.and_then(|index| settings.range_of(&name(index))).map(|range| range.high as usize);
    settings.ranges.retain(|range| range.name != counter.map(name));
    settings.counter = counter.map(name).zip(given);
    let length = settings.length.or(given).unwrap_or(USUAL_LENGTH);
    if !(1..=LONGEST).contains(&length) {
        return Err(Failure::usage(format!("the arrays cannot have {length} elements"))
            .help(format!("give a length from 1 to {LONGEST}")));
    }
    settings.length = Some(length);

    let place = line_directive(signature);
    let (mut before, mut arguments, mut after) = (String::new(), Arguments::default(), String::new());
    for (index, parameter) in parameters.iter().enumerate() {
        let (variable, label) = (format!("{OWN_PREFIX}{}", name(index)), quoted(&name(index)));
        if Some(index) == counter {
            arguments.0.push(given.unwrap_or(length).to_string());
            continue;
        }
        let range = if is_array(index) { format!("{variable}, {length}") } else { format!("&{variable}, 1") };
        let declaration =
            arguments.declare(Some(parameter), &variable, is_array(index).then_some(length + ROOM));
        before += &format!("{place}static {declaration}; errflow_input({range}, {label});\n");
        if Passing::of(parameter) == Some(Passing::Writable) {
            after += &format!("errflow_output({range}, {label});\n");
        }
    }
    let call = arguments.call(None);
    let call = match signature.result.is_void_or_pointer() {
        true if after.is_empty() => {
            return Err(Failure::usage(format!("`{function}` gives no number")).help(HELP));
        }
        true => format!("{call};"),
        false => format!(
            "__typeof_unqual__({call}) errflow_return = {call}; errflow_output(&errflow_return, 1, \"return\");"
        ),
    };
    let pointer = pointer_to(function);
    let main = format!("int {DRIVER}{}(int errflow_brief)", function.rsplit("::").next().unwrap_or(function));
    Ok(format!(
        "{main} __asm__(\"main\");\n{main} {{\n{before}if (errflow_brief > 1) return 0;\n\
         {pointer}{place}{call}\n{after}return 0;\n}}\n"
    ))
}

/// The range in which an input of the driver starts.
fn starting_range(inputs: &Inputs, element: &Element) -> Range {
    let group = &inputs.groups[element.group];
    group.range.unwrap_or(STARTS[if element.kind.is_real() { 0 } else { 1 + usize::from(group.count > 1) }])
}

/// The flags that have `float` call the function as the driver does, all over those ranges.
pub fn sampling_flags(function: &str, settings: &Settings, inputs: &Inputs) -> Vec<String> {
    let ranges = inputs.elements.iter().filter(|element| element.index == 0).map(|element| {
        let Range { low, high } = starting_range(inputs, element);
        format!("--range={}={low:e}:{high:e}", inputs.groups[element.group].name)
    });
    let counter = settings.counter.iter().map(|(name, count)| format!("--range={name}={count}"));
    let length = settings.length.iter().map(|length| format!("--length={length}"));
    [format!("--function={function}")].into_iter().chain(ranges).chain(counter).chain(length).collect()
}

/// Values at random within the ranges, for the driver's inputs.
pub fn first_witness(inputs: &Inputs, seed: u64) -> Vec<u64> {
    let mut random = fastrand::Rng::with_seed(seed);
    let draw = |(ordinal, element)| inputs.nearest(ordinal, starting_range(inputs, element).at(random.f64()));
    inputs.elements.iter().enumerate().map(draw).collect()
}

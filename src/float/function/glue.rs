//! Writes the code that calls the user's function once.

use super::call::{Call, Role, variable};
use crate::subject::Driver;
use crate::subject::function::Target;
use crate::subject::function::driver::{Arguments, element_type, line_directive, pointer_to};
use crate::syntax::signature::Parameter;

/// What the driver calls the function's result.
pub const RESULT_NAME: &str = "errflow result";

/// A result may be a struct or a typedef. Initialising one with 1 shows what its first member is.
/// A build that is not instrumented hands over only the native value, which comes first in its record.
const PRELUDE: &str = r#"
#ifdef __cplusplus
extern "C" {
#endif
void errflow_mark_begin_sample(void) __attribute__((__nothrow__));
void errflow_mark_sample(void *, ...) __attribute__((__nothrow__));
int errflow_call(double *, char *);
#ifdef __cplusplus
}
#endif
#ifndef __ERRFLOW__
#define errflow_mark_begin_sample() ((void)0)
#define errflow_mark_sample(record, value) (*(double *)(record) = (double)(value))
#endif
#define ERRFLOW_TAKE_AS(type, bytes, object) { \
    const type errflow_one = 1; \
    type errflow_value; \
    if (!errflow_taken && sizeof errflow_probe >= sizeof(type) && !__builtin_memcmp(&errflow_probe, &errflow_one, bytes)) { \
        __builtin_memcpy(&errflow_value, &(object), sizeof(type)); \
        errflow_mark_sample(errflow_out, errflow_value); \
        errflow_output(&errflow_value, 1, ERRFLOW_RESULT_NAME); \
        errflow_taken = 1; \
    } }
#define ERRFLOW_TAKE(object) { \
    static __typeof__(object) errflow_probe = {1}; \
    int errflow_taken = 0; \
    ERRFLOW_TAKE_AS(double, 8, object) ERRFLOW_TAKE_AS(float, 4, object) ERRFLOW_TAKE_AS(long double, 10, object) \
    if (!errflow_taken) return 1; \
    errflow_out += ERRFLOW_RESULT_BYTES; }
"#;

/// The statements that make the argument for a parameter. A sample's values for it begin at `start`.
fn fill(
    arguments: &mut Arguments,
    role: Role,
    parameter: Option<&Parameter>,
    start: usize,
    length: usize,
) -> String {
    let name = format!("errflow_{}", arguments.0.len());
    // Each input is written back, since its type may round it. That rounding is no error of the function's.
    let each = match role {
        Role::Length => {
            arguments.0.push(length.to_string());
            return String::new();
        }
        Role::Number(domain) => {
            arguments.0.push(name.clone());
            let whole = if domain.is_integer { "(long long)" } else { "" };
            // In C++, clang takes no statement that starts with `__typeof_unqual__`.
            return format!(
                "typedef {} {name}_t;\n{name}_t {name} = ({name}_t){whole}errflow_in[{start}];\n\
                 errflow_in[{start}] = (double){name};\nerrflow_input(&{name}, 1, \"\");\n",
                element_type(parameter)
            );
        }
        Role::Array { .. } => {
            format!("errflow_in[{start} + errflow_i] = {name}[errflow_i] = errflow_in[{start} + errflow_i]")
        }
        Role::Room { .. } => format!("__builtin_memset(&{name}[errflow_i], 0, sizeof *{name})"),
    };
    let declaration = arguments.declare(parameter, &name, Some(length));
    format!(
        "static {declaration};\nfor (errflow_i = 0; errflow_i < {length}; errflow_i++) {each};\n\
         errflow_input({name}, {length}, \"\");\n"
    )
}

pub fn write(name: &str, target: &Target, call: &Call, result_bytes: usize) -> Driver {
    let (mut text, mut body, mut arguments, mut start) =
        (String::new(), String::new(), Arguments::default(), 0);
    for (index, &role) in call.roles.iter().enumerate() {
        let parameter = target.signature.as_ref().map(|signature| &signature.parameters[index]);
        body += &fill(&mut arguments, role, parameter, start, call.length);
        start += call.share(role);
    }
    // Findings are placed at the function's name.
    let (place, indent, invocation) = match &target.signature {
        Some(signature) => {
            body += &pointer_to(name);
            let is_libm = crate::float::instrument::is_math_function(name) && !target.defines;
            let invocation = arguments.call(is_libm.then_some(name));
            (line_directive(signature), " ".repeat(signature.place.column as usize - 1), invocation)
        }
        None => {
            text += if target.is_cxx { "#include <cmath>\n" } else { "#include <math.h>\n" };
            for (index, argument) in arguments.0.iter().enumerate() {
                let names = std::collections::BTreeSet::from([variable(index), format!("x{}", index + 1)]);
                body.extend(names.iter().map(|name| format!("double {name} = {argument};\n")));
            }
            ("#line 1 \"expression\"\n".into(), String::new(), format!("({name})"))
        }
    };
    let ty = match &target.signature {
        Some(signature) if signature.result.is_integer() => "long double".into(),
        Some(_) => format!("__typeof__({invocation})"),
        None => format!("__typeof__({invocation} + 0.0f)"),
    };
    body += "errflow_mark_begin_sample();\n";
    body += &match call.returns_result {
        true => format!(
            "{ty} errflow_result =\n{place}{invocation};\n{place}{indent}ERRFLOW_TAKE(errflow_result)\n"
        ),
        false => format!("{place}{invocation};\n"),
    };
    for (index, role) in call.roles.iter().enumerate() {
        if role.is_result() {
            body += &format!("for (errflow_i = 0; errflow_i < {}; errflow_i++)\n", call.length);
            body += &format!("{place}{indent}ERRFLOW_TAKE(errflow_{index}[errflow_i])\n");
        }
    }
    text += &format!(
        "{PRELUDE}#define ERRFLOW_RESULT_NAME \"{RESULT_NAME}\"\n#define ERRFLOW_RESULT_BYTES {result_bytes}\n"
    );
    text += &format!(
        "int errflow_call(double *errflow_in, char *errflow_out) {{\nlong errflow_i;\n{body}return 0;\n}}\n"
    );
    target.driver(include_str!("driver.c"), &text)
}

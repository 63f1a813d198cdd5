//! The numbers that return to Python. Each is an output, at the line of Python that has called.

use super::call::{Call, bytes, number_at, peek, set_number, text};
use super::symbols::{call, symbol, weak};
use crate::abi::{self, Mode, Precision, Verdict, slot};
use crate::format::Shown;
use crate::named_site::NamedSite;
use crate::number::Number;
use crate::process::process;
use crate::system::{self, Advice, PAGE, Text};
use crate::{shadow, sinks};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A result is searched for arrays through this many levels of tuples, lists and dictionaries.
const DEEPEST: u32 = 3;

/// Has `ctypes` tell the runtime of each call, since no compiled code of the user's sees one return.
const WATCH_CTYPES: &str = r#"
def watch(address):
    import sys
    ctypes = sys.modules.get("ctypes")
    if not hasattr(ctypes, "cast") or hasattr(ctypes.CDLL, "_errflow"):
        return
    word, thing = ctypes.c_size_t, ctypes.py_object
    tell = ctypes.PYFUNCTYPE(word, thing, word, word, word)(address)
    find, call = ctypes.CDLL.__getitem__, ctypes._CFuncPtr.__call__
    def watched(function, *arguments, **named):
        held = tuple(getattr(each, "_arr", getattr(each, "_obj", each)) for each in arguments)
        before = tell(held, 0, 0, 0)
        result = call(function, *arguments, **named)
        kind = {ctypes.c_float: 1, ctypes.c_double: 2}.get(function.restype, 0)
        tell(held, before, word.from_buffer(function).value, kind)
        return result
    def find_watched(library, name):
        function = find(library, name)
        type(function).__call__ = watched
        return function
    ctypes.CDLL.__getitem__, ctypes.CDLL._errflow = find_watched, True
"#;

/// If Python is loading this code, it gets [`WATCH_CTYPES`].
pub fn watch_ctypes() {
    if weak!("Py_IsInitialized") == 0 || call!(c"Py_IsInitialized") as i32 == 0 || !has_interpreter() {
        return;
    }
    let address = system::decimal(ctypes_called as *const () as u64);
    let script =
        Text::<2048>::of(&[b"exec('''", WATCH_CTYPES.as_bytes(), b"watch(", address.bytes(), b")''', {})"]);
    call!(c"PyRun_SimpleStringFlags", script.bytes().as_ptr(), 0);
}

/// Whether this thread may call Python, and no exception is on its way.
pub fn has_interpreter() -> bool {
    call!(c"PyGILState_Check") as i32 == 1 && call!(c"PyErr_Occurred") == 0
}

pub fn current_test() -> Option<u64> {
    let name = system::variable("PYTEST_CURRENT_TEST")?.to_bytes();
    let name = &name[..name.iter().rposition(|&byte| byte == b' ').unwrap_or(name.len())];
    let named = NamedSite::new("test", b"", 0, name, Mode::default());
    process().log.number(named.site());
    Some(named.site().id)
}

/// An exit is the line of Python to which numbers return.
pub struct Exit {
    output: NamedSite,
    /// In a test, each number is also a decision, which a steered run takes by returning the precise value.
    decision: Option<NamedSite>,
}

fn is_installed(file: &[u8]) -> bool {
    let has = |part: &[u8]| file.windows(part.len()).any(|window| window == part);
    file.starts_with(b"<") || has(b"/lib/python3") || has(b"-packages/")
}

/// A line is a place in a file of Python.
struct Line {
    file: Text<1024>,
    number: u32,
}

impl Line {
    /// Takes the innermost line that is not of an installed package.
    fn here() -> Self {
        let (mut frame, mut file, mut line) = (call!(c"PyEval_GetFrame"), Text::<1024>::of(&[b"Python"]), 0);
        while frame != 0 && (line == 0 || is_installed(file.bytes())) {
            let code = call!(c"PyFrame_GetCode", frame);
            let name = call!(c"PyObject_GetAttrString", code, c"co_filename".as_ptr());
            let encoded = call!(c"PyUnicode_EncodeFSDefault", name);
            file = Text::of(&[text(call!(c"PyBytes_AsString", encoded))]);
            line = call!(c"PyFrame_GetLineNumber", frame) as u32;
            // A running frame keeps its caller's alive.
            frame = call!(c"PyFrame_GetBack", frame);
            [code, name, encoded, frame].into_iter().for_each(|object| _ = call!(c"Py_DecRef", object));
        }
        Self { file, number: line }
    }

    fn site(&self, kind: &str, operation: &str, mode: Mode) -> NamedSite {
        NamedSite::new(kind, self.file.bytes(), self.number, operation.as_bytes(), mode)
    }
}

/// Records a blind spot at the line of Python that has called.
pub fn be_blind(reason: &str) {
    sinks::reach(Line::here().site("blind", reason, Mode::default()).site(), Verdict::Blind);
}

impl Exit {
    pub fn here(mode: Mode) -> Self {
        let line = Line::here();
        let named = |kind| line.site(kind, abi::TO_PYTHON, Mode { has_arguments: 0, ..mode });
        Self { output: named("output"), decision: current_test().map(|_| named("conversion")) }
    }

    /// Gives the value that is to return in place of `number`, if any.
    fn check(&self, number: Number, index: usize) -> Option<f64> {
        sinks::output(self.output.site(), number, Shown::All, index, b"");
        sinks::correct(self.decision.as_ref()?.site(), &number)
    }

    pub fn check_array(&self, array: &Array) {
        let mut index = 0;
        array.each(array.view.buffer, 0, &mut |address| {
            let precise =
                self.check(number_at(self.output.site(), address, array.precision), index / array.parts);
            precise.into_iter().for_each(|precise| set_number(address, array.precision, precise));
            index += 1;
        });
    }
}

/// This is Python's `Py_buffer`.
#[derive(Default)]
#[repr(C)]
struct View {
    buffer: usize,
    object: usize,
    length: usize,
    item_size: usize,
    is_read_only: i32,
    rank: i32,
    format: usize,
    shape: usize,
    strides: usize,
    rest: [usize; 2],
}

/// An array is an object's buffer of reals, or of complex numbers, which have two parts.
pub struct Array<'a> {
    view: &'a View,
    precision: Precision,
    parts: usize,
}

impl<'a> Array<'a> {
    fn of(view: &'a View) -> Option<Self> {
        let (parts, letter) = match text(view.format).strip_prefix(b"<").unwrap_or(text(view.format)) {
            [letter] | [b'@' | b'=', letter] => (1, letter),
            [b'Z', letter] | [b'@' | b'=', b'Z', letter] => (2, letter),
            _ => return None,
        };
        let precision = Precision::from_code(b"fdg".iter().position(|known| known == letter)? as u32)?;
        Some(Self { view, precision, parts })
    }

    /// Whether instrumented code has stored at most half of its elements. A few may match an old shadow by chance.
    pub fn lacks_shadows(&self) -> bool {
        let (mut all, mut stored) = (0usize, 0);
        self.each(self.view.buffer, 0, &mut |address| {
            all += 1;
            // SAFETY: the address is that of an element.
            stored +=
                usize::from(unsafe { shadow::read(address, self.precision, Mode::default()) }.is_some());
        });
        all > 0 && stored <= all / 2
    }

    /// Visits the address of each real, for the dimensions from `dimension` on.
    fn each(&self, start: usize, dimension: usize, visit: &mut dyn FnMut(usize)) {
        let (view, size) = (self.view, self.view.item_size / self.parts);
        if view.strides == 0 || dimension == view.rank as usize {
            let count = if view.strides == 0 { view.length / size } else { self.parts };
            return (0..count).for_each(|index| visit(start + index * size));
        }
        let [extent, stride] = [view.shape, view.strides].map(|list| peek::<isize>(list + 8 * dimension));
        (0..extent)
            .for_each(|index| self.each(start.wrapping_add_signed(index * stride), dimension + 1, visit));
    }
}

/// Visits the arrays that an object is, or holds.
pub fn arrays_in(object: usize, depth: u32, visit: &mut dyn FnMut(&Array)) {
    const LIST_OR_TUPLE: usize = 3 << 25;
    const DICTIONARY: usize = 1 << 29;
    const STRIDES_AND_FORMAT: usize = 0x1c;
    let flags = if object == 0 { return } else { call!(c"PyType_GetFlags", peek::<usize>(object + 8)) };
    if flags & (LIST_OR_TUPLE | DICTIONARY) != 0 && depth < DEEPEST {
        let items = if flags & DICTIONARY == 0 {
            call!(c"PySequence_Tuple", object)
        } else {
            call!(c"PyDict_Values", object)
        };
        for index in 0..if items == 0 { 0 } else { call!(c"PySequence_Size", items) } {
            let item = call!(c"PySequence_GetItem", items, index);
            arrays_in(item, depth + 1, visit);
            call!(c"Py_DecRef", item);
        }
        call!(c"Py_DecRef", items);
    } else if call!(c"PyObject_CheckBuffer", object) as i32 != 0 {
        let mut view = View::default();
        if call!(c"PyObject_GetBuffer", object, &raw mut view, STRIDES_AND_FORMAT) as i32 == 0 {
            Array::of(&view).iter().for_each(&mut *visit);
            call!(c"PyBuffer_Release", &raw mut view);
        }
    }
    call!(c"PyErr_Clear");
}

/// Gives four hashes of 16 bits, each of every fourth array, so that a change shows in which arrays it may be.
fn fingerprint(arguments: &[usize], mut visit: impl FnMut(&Array, usize)) -> usize {
    let (mut all, mut count) = (0, 0);
    for &argument in arguments {
        arrays_in(argument, 1, &mut |array| {
            let mut hash = 0u64;
            array.each(array.view.buffer, 0, &mut |address| {
                hash = system::hash(hash, bytes(address, array.precision.bytes()));
            });
            let shift = 16 * (count % 4);
            all ^= ((hash >> 48) as usize) << shift;
            visit(array, 0xffff << shift);
            count += 1;
        });
    }
    all
}

/// Checks the arrays among a call's arguments that it has changed.
fn check_changed(exit: &Exit, arguments: &[usize], before: usize) {
    let changed = fingerprint(arguments, |_, _| {}) ^ before;
    if changed != 0 {
        fingerprint(arguments, |array, bits| {
            if changed & bits != 0 {
                exit.check_array(array)
            }
        });
    }
}

/// `function` is 0 before the call. `kind` is 1 more than the code of the result's `Precision`, or 0.
extern "C" fn ctypes_called(arguments: usize, before: usize, function: usize, kind: usize) -> usize {
    if function == 0 {
        return fingerprint(&[arguments], |_, _| {});
    }
    // SAFETY: the slots hold an address, and the shadow of a result.
    let (returner, result) = unsafe {
        (shadow::of_this_thread::<usize>(slot::RETURNER).get(), shadow::thread() + slot::RESULT as usize)
    };
    let exit = Exit::here(process().log.mode());
    let precision = Precision::from_code((kind as u32).wrapping_sub(1)).filter(|_| returner == function);
    if let Some(precision) = precision {
        // The slot has no native value, but its check gives that.
        let copy = [shadow::expected_bits(result, precision)];
        shadow::copy(copy.as_ptr() as usize, result, precision.bytes(), abi::PLANES);
        let number = number_at(exit.output.site(), copy.as_ptr() as usize, precision);
        sinks::output(exit.output.site(), number, Shown::All, 0, b"");
    }
    check_changed(&exit, &[arguments], before);
    0
}

/// Checks the reals of which a call makes Python objects.
pub fn hand_over(call: &Call) {
    let Some(precision) = call.precision().filter(|_| has_interpreter()) else { return };
    let exit = Exit::here(call.site.mode);
    for (index, (at, number)) in call.reals().enumerate() {
        exit.check(number, index)
            .into_iter()
            .for_each(|precise| set_number(call.slot(at), precision, precise));
    }
}

/// Whether code at this address is the interpreter's.
fn is_in_python(address: usize) -> bool {
    static KNOWN: [AtomicUsize; 64] = [const { AtomicUsize::new(0) }; 64];
    let (page, known) = (address / PAGE, &KNOWN[address / PAGE % KNOWN.len()]);
    if known.load(Relaxed) >> 1 != page {
        let object_of = |address: usize| {
            let mut info = [0usize; 4];
            call!(c"dladdr", address, info.as_mut_ptr());
            info[1]
        };
        known.store(page << 1 | usize::from(object_of(address) == object_of(symbol!(c"Py_DecRef"))), Relaxed);
    }
    known.load(Relaxed) & 1 == 1
}

/// Whether a word points to an object. A slot's second argument may as well be a name or a closure.
fn is_object(word: usize) -> bool {
    // SAFETY: this advice changes nothing.
    let is_mapped = |address: usize| unsafe { system::advise(address / PAGE * PAGE, PAGE, Advice::Normal) };
    let is_readable = |address: usize| address.is_multiple_of(8) && address >= PAGE && is_mapped(address + 8);
    let type_of = |object: usize| is_readable(object).then(|| peek::<usize>(object + 8));
    let mut types = core::iter::successors(type_of(word), |&object| type_of(object));
    types.by_ref().take(4).any(|object| object == symbol!(c"PyType_Type"))
}

/// Stands at both ends of a function that Python may call. The frame's callee is the return address, and its
/// detail the position of a count of arguments, if it has one.
pub fn bracket(call: &Call) {
    if !is_in_python(call.header().callee as usize) || !has_interpreter() {
        return;
    }
    let pair = [1, 2]
        .map(|index| if call.detail() == 0 && is_object(call.word(index)) { call.word(index) } else { 0 });
    let arguments = match call.detail() {
        0 => &pair[..],
        position => {
            // The count's highest bit is a flag.
            let (array, count) = (call.word(position - 1), call.word(position) << 1 >> 1);
            if count != 0 && array != 0 && is_object(peek(array)) {
                // SAFETY: Python passes an array of that many objects.
                unsafe { core::slice::from_raw_parts(array as *const usize, count) }
            } else {
                &[]
            }
        }
    };
    if !call.is_after {
        return call.keep(fingerprint(arguments, |_, _| {}));
    }
    let exit = Exit::here(call.site.mode);
    arrays_in(peek(call.result()), 0, &mut |array| exit.check_array(array));
    check_changed(&exit, arguments, call.kept());
}

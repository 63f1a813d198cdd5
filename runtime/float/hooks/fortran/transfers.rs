//! Checks each real that a `WRITE` or a `PRINT` puts out, and marks what a `READ` brings in as exact.

use super::descriptor::{Descriptor, Element, Part, parts};
use super::editing::Editing;
use crate::abi::Precision;
use crate::hooks::call::{Call, bytes, number_at, peek, text};
use crate::number::Number;
use crate::process::process;
use crate::system::Guarded;
use crate::{shadow, sinks};

/// This is an output statement that is under way. One without a format shows all digits.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Statement {
    cookie: usize,
    format: usize,
    length: usize,
    editing: Editing,
}

/// A function in an output list may have statements of its own, and so may other threads.
pub type Statements = [Guarded<Statement>; 61];

fn place_of(cookie: usize) -> &'static Guarded<Statement> {
    let all = &process().hooks.statements;
    &all[cookie % all.len()]
}

/// The call's detail is the position of its format, which the format's length follows.
pub fn begin_write(call: &Call) {
    let (cookie, [format, length]) =
        (peek(call.result()), [0, 1].map(|next| call.word(call.detail() + next)));
    place_of(cookie).with(|known| *known = Statement { cookie, format, length, editing: Editing::default() });
}

/// A writer takes the items that one call adds to a statement.
struct Writer<'a> {
    call: &'a Call<'a>,
    statement: Statement,
    name: &'a [u8],
}

impl<'a> Writer<'a> {
    fn open(call: &'a Call) -> Self {
        let statement =
            Some(place_of(call.word(0)).with(|known| *known)).filter(|known| known.cookie == call.word(0));
        Self { call, statement: statement.unwrap_or_default(), name: b"" }
    }

    fn close(self) {
        place_of(self.statement.cookie).with(|known| {
            if known.cookie == self.statement.cookie {
                *known = self.statement;
            }
        });
    }

    fn item(&mut self, number: Option<Number>) {
        let Statement { format, length, editing, .. } = &mut self.statement;
        let shown = editing.next(bytes(*format, *length));
        if let Some(number) = number {
            sinks::output(self.call.site, number, shown, self.call.header().ordinal as usize, self.name);
        }
    }

    fn reals(&mut self, address: usize, precision: Precision, count: usize) {
        let size = precision.bytes().next_power_of_two();
        (0..count)
            .for_each(|part| self.item(Some(number_at(self.call.site, address + part * size, precision))));
    }

    fn element(&mut self, address: usize, element: Element) {
        match element {
            Element::Real(precision) => self.reals(address, precision, 1),
            Element::Complex(precision) => self.reals(address, precision, 2),
            Element::Derived(description) => {
                for part in parts(address, description) {
                    if let Part::Inline { address, element, count, size } = part {
                        (0..count).for_each(|index| self.element(address + index * size, element));
                    }
                }
            }
            Element::Integer | Element::Other => self.item(None),
        }
    }

    fn array(&mut self, array: Descriptor) {
        let element = array.element();
        array.addresses().for_each(|address| self.element(address, element));
    }
}

pub fn write_scalar(call: &Call) {
    let mut writer = Writer::open(call);
    match call.precision() {
        Some(_) => call.reals().for_each(|(_, number)| writer.item(Some(number))),
        None => writer.item(None),
    }
    writer.close();
}

pub fn write_array(call: &Call) {
    let mut writer = Writer::open(call);
    Descriptor::at(call.word(1)).into_iter().for_each(|array| writer.array(array));
    writer.close();
}

/// Gives the name and the descriptor of each variable in a call's namelist group.
fn namelist<'a>(call: &Call) -> impl Iterator<Item = (&'a [u8], Descriptor)> {
    let [_, count, items] = peek::<[usize; 3]>(call.word(1));
    let item = move |index: usize| peek::<[usize; 2]>(items + 16 * index);
    (0..count).map(item).filter_map(|[name, descriptor]| Some((text(name), Descriptor::at(descriptor)?)))
}

pub fn write_namelist(call: &Call) {
    namelist(call)
        .for_each(|(name, array)| Writer { call, statement: Statement::default(), name }.array(array));
}

fn clear(array: Descriptor) {
    match array.is_contiguous() {
        true => shadow::clear(array.header.base, array.count() * array.header.size),
        false => array.addresses().for_each(|address| shadow::clear(address, array.header.size)),
    }
}

/// The call's detail is the position of the array that it fills.
pub fn read_array(call: &Call) {
    Descriptor::at(call.word(call.detail())).into_iter().for_each(clear);
}

pub fn read_namelist(call: &Call) {
    namelist(call).for_each(|(_, array)| clear(array));
}

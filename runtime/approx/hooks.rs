//! What instrumented code calls. Every argument and result is a 64-bit word.

use crate::abi::{Kind, MOST_ARGUMENTS, Op, Origin, PlaceKey, Role, Sign, Sink, Unit, scramble};
use crate::arenas::{Scale, Sweep};
use crate::shadow::Shadow;
use crate::state::{self, State};
use crate::thread::Slot;
use core::ffi::{CStr, c_char};

macro_rules! hooks {
    ($($(#[$about:meta])* fn $name:ident($state:ident $(, $argument:ident: $ty:ty)*) $(-> $result:ty)? $body:block)*) => {$(
        $(#[$about])*
        #[unsafe(export_name = concat!("errflow_approx_", stringify!($name)))]
        extern "C" fn $name($($argument: $ty),*) $(-> $result)? {
            state::with(#[inline(always)] |$state: &mut State| $body)
        }
    )*};
}

fn kind(code: u64) -> Kind {
    Kind::of(code as u8)
}

fn text(start: usize) -> &'static [u8] {
    // SAFETY: the program gives this as a string, to a mark or to a function that prints it.
    if start == 0 { b"" } else { unsafe { CStr::from_ptr(start as *const c_char) }.to_bytes() }
}

#[unsafe(no_mangle)]
extern "C" fn errflow_approx_register(unit: *mut Unit) {
    state::start();
    state::with(|state| state.register(unit));
}

hooks! {
    fn declare(state, start: usize, size: usize, unit: *mut Unit, object: u64, frame: usize) {
        let owner = state.layouts.owner(unit, object as u32);
        state.declare(start, size, owner, frame);
    }

    /// For a thread-local variable, each time that its address is asked for.
    fn adopt(state, start: usize, size: usize, unit: *mut Unit, object: u64) {
        if state.memory.entry(start) == 0 {
            let owner = state.layouts.owner(unit, object as u32);
            state.declare(start, size, owner, 0);
        }
    }

    /// No frame up to `frame` is the caller's, though an exception may have ended some unseen. This gives the
    /// depth before, and above that how many variables were alive.
    fn enter(state, place: u64, frame: usize) -> u64 {
        state.thread().end_frames(frame);
        state.disown_the_dead();
        u64::from(state.open(place as u32)) | (state.thread().alive as u64) << 32
    }

    fn leave(state, before: u64, function: usize, frame: usize) {
        let thread = state.thread();
        thread.close_to(before as u32);
        thread.end_frames(frame);
        thread.alive = thread.alive.min((before >> 32) as usize);
        thread.returned = function;
    }

    fn begin(state, place: u64) {
        state.open(place as u32);
    }

    fn end(state, function_depth: u64) {
        let thread = state.thread();
        thread.close_to(thread.depth.saturating_sub(1).max(function_depth as u32 + 1));
    }

    fn load(state, address: usize, code: u64, size: usize) -> Shadow {
        state.load(address, kind(code), size)
    }

    fn store(state, address: usize, code: u64, size: usize, shadow: Shadow) {
        state.store(address, kind(code), size, shadow)
    }

    /// Notes which place an instruction loads or stores, so that another build can disturb it there.
    fn access(state, key: u64, origin: u64, address: usize) {
        state.link(Origin::of(origin as u8), key, address)
    }

    fn order(state, key: PlaceKey) -> u64 {
        state.order(key).into()
    }

    /// Gives the bits of a loaded or stored value that are to change. A hook that does nothing gives 0.
    fn disturb(state, order: u64, code: u64, sign: u64, value: u64) -> u64 {
        let (kind, sign) = (kind(code), Sign::of(sign as u8));
        let Some(order) = state.disturbance(order as u32) else { return 0 };
        let nudged = state.nudged(order, kind, sign, value);
        state.flipped(order, kind, sign, nudged) ^ value
    }

    /// A line of the source has run.
    fn count(state, place: usize) {
        if state.records {
            state.file().places[place].count += 1;
        }
    }

    /// A constructor begins to make an object at `start`.
    fn construct(state, start: usize, unit: *mut Unit, object: u64) {
        if state.memory.entry(start) == 0 {
            let owner = state.layouts.owner(unit, object as u32);
            state.construct(start, owner);
        }
    }

    fn point(state, address: usize) {
        state.point(address, 0)
    }

    fn copy(state, to: usize, from: usize, length: usize) {
        state.copy(to, from, length)
    }

    /// For a struct that a caller passed as a copy on the stack.
    fn receive(state, index: usize, to: usize, length: usize) {
        let slot = state.thread().slots[index];
        if slot.kind == Kind::Pointer && slot.value != 0 {
            state.copy(to, slot.value as usize, length);
        }
    }

    fn clear(state, start: usize, length: usize) {
        state.memory.reset(start, length, None)
    }

    fn allocate(state, start: usize, size: usize, earlier: usize) {
        state.allocate(start, size, earlier)
    }

    fn free(state, start: usize) {
        state.free(start)
    }

    /// These are the addresses of the first two elements of an array that an allocator indexes.
    fn scale(state, base: usize, second: usize) {
        state.thread().cutting.scale(Scale { base, step: second.wrapping_sub(base) })
    }

    fn sweep(state, from: usize, to: usize) {
        state.thread().cutting.sweep(Sweep { from, to })
    }

    fn cut(state, start: usize) {
        state.cut(start)
    }

    /// The bytes of `code` are the operation, the two kinds and the number of operands. Its top half is the site.
    fn operate(state, code: u64, a: Shadow, b: Shadow, x: u64, y: u64, value: u64) -> Shadow {
        let (op, kinds, site) = (Op::of(code as u8), [kind(code >> 8), kind(code >> 16)], (code >> 32) as u32);
        match code >> 24 & 3 {
            _ if !state.records => Shadow::default(),
            1 => state.operate(op, kinds, site, &[(a, x)], value),
            _ => state.operate(op, kinds, site, &[(a, x), (b, y)], value),
        }
    }

    fn reach(state, site: u64, sink: u64, shadow: Shadow) {
        match Sink::of(sink as u8) {
            _ if !state.records => {}
            Sink::Step => {
                let label = state.unbundle(shadow, site as u32).label();
                state.reach(label, Sink::Step, site as u32)
            }
            sink => state.pin(shadow, sink, site as u32),
        }
    }

    fn branch(state, site: u64, role: u64, shadow: Shadow, value: u64) {
        state.step();
        if state.records {
            state.decide(shadow, value != 0, role, site as u32);
        }
    }

    fn put(state, index: usize, code: u64, shadow: Shadow, value: u64) {
        if state.records || kind(code) == Kind::Pointer {
            let thread = state.thread();
            (thread.slots[index], thread.returned) = (Slot { shadow, value, kind: kind(code) }, 0);
        }
    }

    fn take(state, index: usize, value: u64) -> Shadow {
        if state.records { state.thread().take(index, value) } else { Shadow::default() }
    }

    /// After a call of a function that may not be instrumented. If it is not, this gives it a result.
    fn called(state, site: u64, callee: usize, count: usize, code: u64, value: u64) {
        let returned = if state.records { core::mem::take(&mut state.thread().returned) } else { 0 };
        if state.records && (returned != callee || callee == 0) {
            if returned != 0 && count > 0 {
                state.escape(site as u32);
            }
            let shadow = state.foreign(site as u32, count, kind(code), value);
            state.thread().slots[MOST_ARGUMENTS] = Slot { shadow, value, kind: kind(code) };
        }
    }

    fn escape(state, site: u64) {
        state.escape(site as u32)
    }

    fn mark(state, role: u64, name: usize, start: usize, length: usize, code: u64) {
        let name = state.name(text(name));
        state.mark_range(Role::of(role as u8), name, start, length, kind(code));
    }

    fn symbolic(state, start: usize, length: usize, name: usize) {
        state.make_symbolic(text(name), start, length)
    }

    fn track(state, start: usize) {
        state.track_error(start)
    }

    fn exclude(state) {
        state.file().header.is_excluded = 1
    }

    fn print(state, site: u64, code: u64, sign: u64, shadow: Shadow, value: u64) {
        let node = state.unbundle(shadow, site as u32).node();
        state.mark(Role::Printed, site as u32, (kind(code), Sign::of(sign as u8)), node, value);
    }

    fn write(state, site: u64, start: usize, length: usize) {
        state.mark_range(Role::Printed, site as u32, start, length, Kind::None);
    }

    /// `list` holds `count` of the `iovec`s that `writev` takes. The kernel refuses more than 1,024.
    fn write_parts(state, site: u64, list: *const [usize; 2], count: usize) {
        for index in (0..count).take_while(|_| count <= 1024 && !list.is_null()) {
            // SAFETY: the program has just given this list to the kernel.
            let [start, length] = unsafe { *list.add(index) };
            state.mark_range(Role::Printed, site as u32, start, length, Kind::None);
        }
    }

    /// Text in a variable may hold numbers that were formatted, and those have been counted.
    fn say(state, start: usize) {
        if state.memory.entry(start) == 0 {
            let hash = text(start).iter().fold(0, |hash, &byte| scramble(hash + u64::from(byte)));
            state.mark(Role::Text, hash as u32, (Kind::None, Sign::Signed), 0, 0);
        }
    }
}

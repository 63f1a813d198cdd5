//! What is left to do for the calls that do not block, until their requests complete.

use super::arguments::Arguments;
use super::library::{Status, ask, wait};
use super::messages::Message;
use super::reductions::Reducing;
use super::with_post;
use crate::abi::PLANES;
use crate::hooks::call::{Call, peek, poke};
use crate::hooks::list::{allocate, release};
use crate::hooks::symbols::call;

/// This is the shadows' part in one request.
#[derive(Clone, Copy)]
pub enum Work {
    /// Only a persistent request sends later.
    Send(Message),
    Receive(Message),
    /// These are the requests of a collective call on the planes.
    Planes([Option<usize>; PLANES]),
    Reduce(Reducing),
}

/// This is a request of the program's that has work to it.
#[derive(Clone, Copy)]
pub struct Pending {
    request: usize,
    work: Work,
    is_persistent: bool,
    is_active: bool,
    watch: Option<Watch>,
}

/// This says which call may complete a request, where that call has it, and what stood there before.
#[derive(Clone, Copy)]
struct Watch {
    call: usize,
    address: usize,
    stored: usize,
}

impl Work {
    fn finish(self) {
        match self {
            Self::Send(_) => {}
            Self::Receive(message) => message.receive(),
            Self::Planes(requests) => requests.into_iter().flatten().for_each(wait),
            Self::Reduce(reducing) => reducing.finish(),
        }
    }

    fn datatype(&mut self) -> Option<&mut usize> {
        if let Self::Send(message) | Self::Receive(message) = self {
            Some(&mut message.datatype)
        } else {
            None
        }
    }

    fn release(mut self) {
        self.datatype().into_iter().for_each(|datatype| _ = call!(c"PMPI_Type_free", &raw mut *datatype));
    }
}

/// Keeps work from before a call until after it.
pub fn hand_on(call: &Call, work: Option<Work>) {
    if let Some(work) = work {
        call.keep(allocate(size_of::<Work>()));
        poke(call.kept(), work);
    }
}

pub fn take_over(call: &Call) -> Option<Work> {
    let work = (call.kept() != 0).then(|| peek(call.kept()));
    release(call.kept());
    work
}

fn add(arguments: &Arguments, address: usize, mut work: Work, is_persistent: bool) {
    // The program may free its type before the request completes.
    work.datatype().into_iter().for_each(|datatype| *datatype = ask!(c"PMPI_Type_dup", *datatype));
    let request = arguments.request_at(address);
    with_post(|post| {
        post.pending.push(Pending { request, work, is_persistent, is_active: !is_persistent, watch: None })
    });
}

pub fn finish_or_await(arguments: &Arguments, work: Work) {
    match arguments.get(b"q") {
        Some(address) => add(arguments, address, work, false),
        None => work.finish(),
    }
}

pub fn prepare(arguments: &Arguments, work: Work) {
    arguments.get(b"q").into_iter().for_each(|address| add(arguments, address, work, true));
}

pub fn start(arguments: &Arguments) {
    for request in arguments.requests().map(|address| arguments.request_at(address)) {
        let work = with_post(|post| {
            let pending = post.pending.items().iter_mut().find(|pending| pending.request == request)?;
            pending.is_active = true;
            Some(pending.work)
        });
        if let Some(Work::Send(message)) = work {
            message.send();
        }
    }
}

pub fn abandon(arguments: &Arguments) {
    for request in arguments.requests().map(|address| arguments.request_at(address)) {
        let pending = with_post(|post| post.pending.take(|pending| pending.request == request));
        pending.into_iter().for_each(|pending| pending.work.release());
    }
}

/// Goes before a call that may complete requests, and so overwrite their handles.
pub fn watch(arguments: &Arguments) {
    for address in arguments.requests() {
        let watch =
            Watch { call: arguments.call.identity(), address, stored: arguments.stored_request(address) };
        let request = arguments.request_at(address);
        with_post(|post| {
            let is_its = |pending: &&mut Pending| pending.request == request && pending.is_active;
            post.pending.items().iter_mut().filter(is_its).for_each(|pending| pending.watch = Some(watch));
        });
    }
}

pub fn finish_watched(arguments: &Arguments) {
    let is_watched =
        |pending: &Pending| pending.watch.is_some_and(|watch| watch.call == arguments.call.identity());
    while let Some(pending @ Pending { watch: Some(watch), .. }) =
        with_post(|post| post.pending.take(is_watched))
    {
        let (mut is_done, mut status) =
            (i32::from(arguments.stored_request(watch.address) != watch.stored), Status::default());
        if is_done == 0 && pending.is_persistent {
            call!(c"PMPI_Request_get_status", pending.request, &raw mut is_done, status.as_mut_ptr());
        }
        if is_done != 0 {
            pending.work.finish();
        }
        if is_done == 0 || pending.is_persistent {
            with_post(|post| post.pending.push(Pending { is_active: is_done == 0, watch: None, ..pending }));
        } else {
            pending.work.release();
        }
    }
}

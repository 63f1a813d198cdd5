//! MPI: shadows travel beside the program's messages, and reductions are repeated with errors.
//!
//! The check plane travels too, so a shadow that meets the wrong data is dropped and never misleads.

mod arguments;
mod collectives;
mod gathering;
mod library;
mod messages;
mod reductions;
mod requests;

use super::call::Call;
use super::list::List;
use super::symbols::call;
use crate::abi::{MPI_CALLS, MpiRole};
use crate::process::process;
use crate::system::Guarded;
use arguments::Arguments;
use library::Library;
use requests::Work;

/// This is what one process knows of its messages. All zeros is a valid value.
#[repr(C)]
pub struct Post {
    /// The copy of `MPI_COMM_WORLD` on which shadows travel, or 0 if analysed code has not started MPI.
    world: usize,
    sent: List<messages::Sent>,
    /// The shadows that have come before their data.
    arrived: List<usize>,
    pending: List<requests::Pending>,
}

/// Hooks take turns at the post, but wait for no collective call while they have it.
#[repr(C)]
pub struct State {
    post: Guarded<Post>,
    reducer: Guarded<reductions::Reducer>,
}

fn with_post<T>(work: impl FnOnce(&mut Post) -> T) -> T {
    process().hooks.mpi.post.with(work)
}

/// Gives each rank its number and the first one's name for the run, so that their records join.
fn start(library: Library) {
    let (mut world, mut rank) = (0usize, 0i32);
    call!(c"PMPI_Comm_dup", library.world(), &raw mut world);
    call!(c"PMPI_Comm_rank", world, &raw mut rank);
    let mut run = process().log.run();
    call!(c"PMPI_Bcast", run.as_mut_ptr(), run.len(), library.byte(), 0, world);
    process().log.join(run, rank as u32);
    with_post(|post| post.world = world);
}

fn finish(post: &mut Post, library: Library) {
    if post.world != 0 {
        messages::finish(post, library);
        gathering::gather(post.world, library);
        call!(c"PMPI_Comm_free", &raw mut post.world);
        post.world = 0;
    }
}

/// The call's detail is twice its position in [`MPI_CALLS`], and 1 more if it is Fortran's.
pub fn follow(call: &Call) {
    let Some(library) = Library::find() else { return call.be_blind() };
    let (_, role, letters) = MPI_CALLS[call.detail() / 2];
    let arguments =
        &Arguments { call, library, letters: letters.as_bytes(), is_fortran: call.detail() % 2 == 1 };
    match (role, call.is_after) {
        (MpiRole::Init, true) => start(library),
        (MpiRole::Finalize, false) => {
            process().log.keep_examples();
            with_post(|post| finish(post, library));
            reductions::free_handles();
        }
        (MpiRole::Message, false) => {
            messages::outgoing(arguments).into_iter().for_each(|message| message.send())
        }
        (MpiRole::Message, true) => messages::incoming(arguments)
            .into_iter()
            .for_each(|message| requests::finish_or_await(arguments, Work::Receive(message))),
        (MpiRole::Persistent, true) => {
            let work = messages::outgoing(arguments)
                .map(Work::Send)
                .or_else(|| messages::incoming(arguments).map(Work::Receive));
            work.into_iter().for_each(|work| requests::prepare(arguments, work));
        }
        (MpiRole::Start, false) => requests::start(arguments),
        (MpiRole::Complete, false) => requests::watch(arguments),
        (MpiRole::Complete, true) => requests::finish_watched(arguments),
        (MpiRole::Abandon, false) => requests::abandon(arguments),
        (MpiRole::Collective, false) => requests::hand_on(call, collectives::begin(arguments)),
        (MpiRole::Reduction, false) => requests::hand_on(call, reductions::begin(arguments)),
        (MpiRole::Collective | MpiRole::Reduction, true) => {
            requests::take_over(call).into_iter().for_each(|work| requests::finish_or_await(arguments, work))
        }
        _ => {}
    }
}

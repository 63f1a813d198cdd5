//! Each message from one rank to another has a second one before it, with the shadows of its data.
//!
//! Those all travel on one communicator. A receiver finds its own by the sender, the tag and a hash of the
//! data, so the order in which requests complete does not matter.

use super::arguments::Arguments;
use super::library::{ANY_TAG, Library, Status, ask, in_plane};
use super::{Post, with_post};
use crate::abi::{RESIDUAL_PLANE, Site, Verdict};
use crate::hooks::call::{bytes, peek, poke};
use crate::hooks::list::{allocate, release};
use crate::hooks::symbols::call;
use crate::process::process;
use crate::{sinks, system};

/// A shadow is sent before its data. One that is this many nanoseconds late comes from code without shadows.
const PATIENCE: u64 = 2_000_000_000;
/// Beyond this many, the oldest shadows are taken to be for code that does not ask for them.
const MOST_ARRIVED: usize = 1 << 14;
/// MPI counts bytes in an `int`.
const MOST_BYTES: usize = 1 << 28;

/// This starts a message of shadows. The planes follow, packed as the data is.
#[derive(Clone, Copy)]
#[repr(C)]
struct Header {
    sender: i32,
    tag: i32,
    length: usize,
    hash: u64,
    /// It is 1 if there is no error, and that plane is left out.
    planes: usize,
}

/// This is a message of shadows that may still be on its way.
#[derive(Clone, Copy)]
pub struct Sent {
    request: usize,
    block: usize,
}

/// This is one end of a message of the program's.
#[derive(Clone, Copy)]
pub struct Message {
    site: *const Site,
    library: Library,
    buffer: usize,
    count: usize,
    pub datatype: usize,
    /// The sender's rank in the message's communicator.
    sender: i32,
    tag: i32,
    /// For the sender, the other's rank in the world.
    receiver: i32,
}

fn rank_in_world(communicator: usize, rank: i32, world: usize) -> i32 {
    let mut groups = match ask!(c"PMPI_Comm_test_inter", communicator) {
        0 => [ask!(c"PMPI_Comm_group", communicator), ask!(c"PMPI_Comm_group", world)],
        _ => [ask!(c"PMPI_Comm_remote_group", communicator), ask!(c"PMPI_Comm_group", world)],
    };
    let found = ask!(c"PMPI_Group_translate_ranks", groups[0], 1, &raw const rank, groups[1]);
    groups.iter_mut().for_each(|group| _ = call!(c"PMPI_Group_free", &raw mut *group));
    found as i32
}

/// Gives the communicator of shadows, or else records a blind spot.
fn world(arguments: &Arguments) -> Option<usize> {
    let world = Some(with_post(|post| post.world)).filter(|&world| world != 0);
    world.or_else(|| (arguments.call.be_blind(), None).1)
}

pub fn outgoing(arguments: &Arguments) -> Option<Message> {
    let (library, communicator) = (arguments.library, arguments.get(b"c")?);
    let receiver = arguments.integer(b"d").filter(|&rank| rank >= 0)?;
    let receiver = rank_in_world(communicator, receiver, world(arguments)?);
    (receiver >= 0).then_some(Message {
        site: arguments.call.site,
        library,
        buffer: arguments.get(b"sb")?,
        count: arguments.integer(b"n")?.try_into().ok()?,
        datatype: arguments.get(b"t")?,
        sender: ask!(c"PMPI_Comm_rank", communicator) as i32,
        tag: arguments.integer(b"g")?,
        receiver,
    })
}

pub fn incoming(arguments: &Arguments) -> Option<Message> {
    let (library, buffer) = (arguments.library, arguments.get(b"rb")?);
    let sender = Some(arguments.integer(b"S").unwrap_or(library.any_source()))
        .filter(|&rank| rank != library.nobody())?;
    world(arguments)?;
    Some(Message {
        site: arguments.call.site,
        library,
        buffer,
        count: arguments.integer(b"Nn")?.try_into().ok()?,
        datatype: arguments.get(b"Tt")?,
        sender,
        tag: arguments.integer(b"G").unwrap_or(ANY_TAG),
        receiver: 0,
    })
}

/// Frees the messages that have left. They mostly leave in their order.
fn clear_up(post: &mut Post) {
    let mut status = Status::default();
    while let Some(sent) = post.sent.items().first_mut() {
        let mut is_done = 0i32;
        call!(c"PMPI_Test", &raw mut sent.request, &raw mut is_done, status.as_mut_ptr());
        if is_done == 0 {
            return;
        }
        post.sent.take(|_| true).into_iter().for_each(|sent| release(sent.block));
    }
}

/// Takes in one message of shadows, if one has come.
fn collect(post: &mut Post, library: Library) -> bool {
    let (mut has_come, mut handle, mut status) = (0i32, 0usize, Status::default());
    call!(
        c"PMPI_Improbe",
        library.any_source(),
        0,
        post.world,
        &raw mut has_come,
        &raw mut handle,
        status.as_mut_ptr()
    );
    if has_come != 0 {
        let length = ask!(c"PMPI_Get_count", status.as_ptr(), library.byte());
        let block = allocate(length);
        call!(c"PMPI_Mrecv", block, length, library.byte(), &raw mut handle, status.as_mut_ptr());
        post.arrived.push(block);
        if post.arrived.items().len() > MOST_ARRIVED {
            post.arrived.take(|_| true).into_iter().for_each(release);
        }
    }
    has_come != 0
}

/// Leaves no message of shadows unreceived, of which MPI would warn.
pub fn finish(post: &mut Post, library: Library) {
    while !post.sent.items().is_empty() {
        collect(post, library);
        clear_up(post);
    }
    let (mut barrier, mut is_done, mut status) =
        (ask!(c"PMPI_Ibarrier", post.world), 0i32, Status::default());
    while collect(post, library) || is_done == 0 {
        call!(c"PMPI_Test", &raw mut barrier, &raw mut is_done, status.as_mut_ptr());
    }
}

impl Message {
    fn site(&self) -> &Site {
        // SAFETY: a site is a constant.
        unsafe { &*self.site }
    }

    fn element_bytes(&self) -> usize {
        ask!(c"PMPI_Type_size", self.datatype)
    }

    fn pack(&self, from: usize, to: usize, length: usize) {
        let mut position = 0i32;
        if length > 0 {
            call!(
                c"PMPI_Pack",
                from,
                self.count,
                self.datatype,
                to,
                length,
                &raw mut position,
                self.library.world()
            );
        }
    }

    /// Gives the length of its data, unless that cannot have shadows.
    fn length(&self) -> Option<usize> {
        let length = self.count * self.element_bytes();
        let is_followed =
            length <= MOST_BYTES && in_plane(self.buffer, self.datatype, RESIDUAL_PLANE).is_some();
        is_followed.then_some(length).or_else(|| (sinks::reach(self.site(), Verdict::Blind), None).1)
    }

    pub fn send(&self) {
        let Some(length) = self.length() else { return };
        let mut planes = self.site().mode.planes();
        let block = allocate(size_of::<Header>() + planes * length);
        let place = |plane: usize| block + size_of::<Header>() + plane * length;
        self.pack(self.buffer, place(0), length);
        let hash = system::hash(0, bytes(place(0), length));
        for plane in 0..planes {
            self.pack(in_plane(self.buffer, self.datatype, plane).unwrap_or(0), place(plane), length);
            if self.site().mode.traced == 0 && bytes(place(0), length).iter().all(|&byte| byte == 0) {
                planes = 1;
                break;
            }
        }
        poke(block, Header { sender: self.sender, tag: self.tag, length, hash, planes });
        with_post(|post| {
            let request = ask!(
                c"PMPI_Isend",
                block,
                place(planes) - block,
                self.library.byte(),
                self.receiver,
                0,
                post.world
            );
            post.sent.push(Sent { request, block });
            clear_up(post);
        });
    }

    /// Waits for the shadows of the `data` that has come, unless this site has waited in vain before.
    fn shadows_for(&self, data: &[u8]) -> Option<usize> {
        let mut hashed = (usize::MAX, 0);
        let mut is_its = |&block: &usize| {
            let header: Header = peek(block);
            let is_expected = [header.sender, self.library.any_source()].contains(&self.sender)
                && [header.tag, ANY_TAG].contains(&self.tag)
                && header.length <= data.len();
            if is_expected && hashed.0 != header.length {
                hashed = (header.length, system::hash(0, &data[..header.length]));
            }
            is_expected && hashed.1 == header.hash
        };
        let log = &process().log;
        let patience = if log.has_observed(log.number(self.site()), Verdict::Blind) { 0 } else { PATIENCE };
        let mut deadline = None;
        loop {
            match with_post(|post| post.arrived.take(&mut is_its).ok_or_else(|| collect(post, self.library)))
            {
                Ok(block) => return Some(block),
                Err(true) => {}
                Err(false) => {
                    let now = system::nanoseconds_since_1970();
                    (now < *deadline.get_or_insert(now + patience)).then_some(())?;
                }
            }
        }
    }

    /// Goes after the data has come.
    pub fn receive(&self) {
        let Some(room) = self.length() else { return };
        let data = allocate(room);
        self.pack(self.buffer, data, room);
        let found = self.shadows_for(bytes(data, room));
        release(data);
        let Some(block) = found else { return sinks::reach(self.site(), Verdict::Blind) };
        let Header { length, planes, .. } = peek(block);
        for plane in (0..planes.min(self.site().mode.planes())).filter(|_| length > 0) {
            let (from, to) =
                (block + size_of::<Header>() + plane * length, in_plane(self.buffer, self.datatype, plane));
            let (count, mut position) = (length / self.element_bytes(), 0i32);
            call!(
                c"PMPI_Unpack",
                from,
                length,
                &raw mut position,
                to.unwrap_or(0),
                count,
                self.datatype,
                self.library.world()
            );
        }
        release(block);
    }
}

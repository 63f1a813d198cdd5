//! What differs between the two binary interfaces of MPI. Either's handles are held in words.

use crate::abi::{self, Reduction};
use crate::hooks::call::peek;
use crate::hooks::symbols::{call, symbol};
use crate::shadow;

/// This says which interface a process has. Intel's, Cray's and MVAPICH have MPICH's.
#[derive(Clone, Copy, PartialEq)]
pub enum Library {
    OpenMpi,
    Mpich,
}

/// This has room for either's `MPI_Status`.
pub type Status = [usize; 4];

pub const ANY_TAG: i32 = -1;

/// Calls a function of MPI, and gives what it stores through its last argument.
macro_rules! ask {
    ($name:literal $(, $argument:expr)*) => {{
        let mut answer = 0usize;
        $crate::hooks::symbols::call!($name $(, $argument)*, &raw mut answer);
        answer
    }};
}
pub(super) use ask;

impl Library {
    pub fn find() -> Option<Self> {
        static FOUND: core::sync::atomic::AtomicU8 = core::sync::atomic::AtomicU8::new(0);
        let order = core::sync::atomic::Ordering::Relaxed;
        if FOUND.load(order) == 0 {
            FOUND.store(
                if symbol!(c"ompi_mpi_comm_world") != 0 {
                    1
                } else if symbol!(c"MPIR_Dup_fn") != 0 {
                    2
                } else {
                    3
                },
                order,
            );
        }
        [Self::OpenMpi, Self::Mpich].get(usize::from(FOUND.load(order)) - 1).copied()
    }

    /// Gives what `open_mpi` finds, or else MPICH's constant.
    fn either(self, open_mpi: impl FnOnce() -> usize, mpich: usize) -> usize {
        if self == Self::OpenMpi { open_mpi() } else { mpich }
    }

    pub fn world(self) -> usize {
        self.either(|| symbol!(c"ompi_mpi_comm_world"), 0x4400_0000)
    }

    pub fn byte(self) -> usize {
        self.either(|| symbol!(c"ompi_mpi_byte"), 0x4c00_010d)
    }

    pub fn integer(self) -> usize {
        self.either(|| symbol!(c"ompi_mpi_int"), 0x4c00_0405)
    }

    pub fn sum(self) -> usize {
        self.either(|| symbol!(c"ompi_mpi_op_sum"), 0x5800_0003)
    }

    pub fn in_place(self) -> usize {
        self.either(|| 1, usize::MAX)
    }

    pub fn any_source(self) -> i32 {
        if self == Self::OpenMpi { -1 } else { -2 }
    }

    pub fn nobody(self) -> i32 {
        if self == Self::OpenMpi { -2 } else { -1 }
    }

    pub fn handle_bytes(self) -> usize {
        self.either(|| 8, 4)
    }

    /// Gives `None` for an operation of the program's own.
    pub fn reduction(self, operation: usize) -> Option<Reduction> {
        let known = [
            (self.sum(), Reduction::Sum),
            (self.either(|| symbol!(c"ompi_mpi_op_prod"), 0x5800_0004), Reduction::Product),
            (self.either(|| symbol!(c"ompi_mpi_op_max"), 0x5800_0001), Reduction::Largest),
            (self.either(|| symbol!(c"ompi_mpi_op_min"), 0x5800_0002), Reduction::Smallest),
            (self.either(|| symbol!(c"ompi_mpi_op_maxloc"), 0x5800_000c), Reduction::Largest),
            (self.either(|| symbol!(c"ompi_mpi_op_minloc"), 0x5800_000b), Reduction::Smallest),
        ];
        known.into_iter().find(|&(handle, _)| handle == operation).map(|(_, reduction)| reduction)
    }

    /// Gives C's handle for Fortran's. `letter` is as in [`abi::MPI_CALLS`].
    pub fn for_c(self, letter: u8, handle: u32) -> usize {
        match letter {
            _ if self == Self::Mpich => handle as usize,
            b'c' => call!(c"PMPI_Comm_f2c", handle),
            b'o' => call!(c"PMPI_Op_f2c", handle),
            b'q' => call!(c"PMPI_Request_f2c", handle),
            _ => call!(c"PMPI_Type_f2c", handle),
        }
    }

    pub fn for_fortran(self, letter: u8, handle: usize) -> usize {
        match letter {
            _ if self == Self::Mpich => handle,
            b'o' => call!(c"PMPI_Op_c2f", handle),
            _ => call!(c"PMPI_Type_c2f", handle),
        }
    }

    /// Fortran has variables whose addresses stand for `MPI_IN_PLACE` and `MPI_BOTTOM`.
    pub fn buffer_for_c(self, buffer: usize) -> usize {
        let held = |variable: usize| if variable == 0 { 0 } else { peek(variable) };
        let [in_place, bottom] = match self {
            Self::OpenMpi => [symbol!(c"mpi_fortran_in_place_"), symbol!(c"mpi_fortran_bottom_")],
            Self::Mpich => [symbol!(c"MPIR_F_MPI_IN_PLACE"), symbol!(c"MPIR_F_MPI_BOTTOM")].map(held),
        };
        if buffer == bottom {
            0
        } else if buffer == in_place {
            self.in_place()
        } else {
            buffer
        }
    }
}

/// Gives the address that stands for a buffer in one plane, unless its type joins parts that lie too far apart.
pub fn in_plane(buffer: usize, datatype: usize, plane: usize) -> Option<usize> {
    let mut start = 0usize;
    let extent = ask!(c"PMPI_Type_get_true_extent", datatype, &raw mut start);
    (extent < abi::SLACK as usize)
        .then(|| (shadow::locate(buffer.wrapping_add(start), plane) as usize).wrapping_sub(start))
}

pub fn wait(mut request: usize) {
    let mut status = Status::default();
    call!(c"PMPI_Wait", &raw mut request, status.as_mut_ptr());
}

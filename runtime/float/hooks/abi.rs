//! The part of the ABI that is about the calls of libraries which the runtime follows.

/// A frame describes a call. Slots of [`SLOT_BYTES`] follow, with the result and then each argument.
/// Integers fill 64 bits there, and reals have their shadows.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Frame {
    pub callee: u64,
    /// It is 0 before the call, and is the runtime's to keep until after it.
    pub token: u64,
    /// How many arguments there are.
    pub count: u32,
    /// The `Precision` of the first real, or `NOT_FLOAT`.
    pub precision: u32,
    /// These have a bit for each argument that is a real of that type, and for each that was widened from a `float`.
    pub reals: u32,
    pub widened: u32,
    /// Each hook says what this means.
    pub detail: u32,
    /// The position of an item in its output list.
    pub ordinal: u32,
}

pub const SLOT_BYTES: usize = 16;

codes!(
    /// What the runtime is to make of a call. Those up to `Inspect` are of flang's library.
    Hook {
        BeginWrite,
        WriteScalar,
        WriteArray,
        WriteNamelist,
        /// The detail is how many bytes it fills.
        ReadScalar,
        ReadArray,
        ReadNamelist,
        Assign,
        Rearrange,
        Construct,
        Reduce,
        DotProduct,
        MatrixProduct,
        ComplexPower,
        Inspect,
        Mpi,
        /// It makes Python objects of reals.
        ToPython,
        /// It is no call, but a function that Python may call.
        FromPython,
        /// It may make one of NumPy's ufuncs.
        MakeUfunc,
        AssertNear,
    }
);

/// This is the operation of a site at which numbers return to Python.
pub const TO_PYTHON: &str = "Python";

codes!(
    /// What a reduction makes of its elements.
    Reduction { Sum, Product, Largest, Smallest, Norm }
);

/// The detail of [`Hook::Reduce`] is a [`Reduction`], with these flags.
pub mod reduction {
    /// It reduces along one dimension, into the array that is its first argument.
    pub const ALONG: u32 = 1 << 8;
    /// It stores its result through its first argument.
    pub const STORES: u32 = 1 << 9;
}

/// This may be the detail of [`Hook::Assign`].
pub mod assignment {
    pub const FREES_SOURCE: u32 = 1;
    /// The call fills in its target's descriptor, which holds anything before.
    pub const MAKES_TARGET: u32 = 2;
}

codes!(
    /// What a function of MPI does.
    MpiRole { Init, Finalize, Message, Persistent, Start, Complete, Abandon, Collective, Reduction }
);

/// Each row has the names of some functions, their role, and a letter for each argument that matters:
///
/// | Letters | Argument |
/// |---|---|
/// | `s`, `n`, `t`, `d`, `g` | What is sent: buffer, count, type, destination and tag |
/// | `r`, `N`, `T`, `S`, `G` | What is received: buffer, count, type, source and tag |
/// | `b` | A buffer for both |
/// | `R`, `X` | The root, which gathers or else scatters |
/// | `a`, `o`, `c` | An array of counts, an operation and a communicator |
/// | `q`, `Q` | A new request, and old ones |
#[rustfmt::skip]
pub const MPI_CALLS: &[(&str, MpiRole, &str)] = {
    use MpiRole::*;
    &[
        ("init init_thread", Init, ""), ("finalize", Finalize, ""),
        ("send ssend bsend rsend isend issend ibsend irsend", Message, "sntdgc"),
        ("recv", Message, "rNTSGc"), ("irecv", Message, "rNTSGcq"), ("mrecv", Message, "rNT"), ("imrecv", Message, "rNT_q"),
        ("sendrecv", Message, "sntdgrNTSGc"), ("sendrecv_replace", Message, "bntdgSGc"),
        ("send_init ssend_init bsend_init rsend_init", Persistent, "sntdgcq"), ("recv_init", Persistent, "rNTSGcq"),
        ("start", Start, "Q"), ("startall", Start, "nQ"), ("cancel request_free", Abandon, "Q"),
        ("wait test", Complete, "Q"), ("waitall waitany waitsome testall testany testsome", Complete, "nQ"),
        ("bcast", Collective, "bntRc"), ("ibcast", Collective, "bntRcq"),
        ("gather", Collective, "sntrNTRc"), ("igather", Collective, "sntrNTRcq"),
        ("gatherv", Collective, "sntr__TRc"), ("igatherv", Collective, "sntr__TRcq"),
        ("scatter", Collective, "sntrNTXc"), ("iscatter", Collective, "sntrNTXcq"),
        ("scatterv", Collective, "s__trNTXc"), ("iscatterv", Collective, "s__trNTXcq"),
        ("allgather alltoall neighbor_allgather neighbor_alltoall", Collective, "sntrNTc"),
        ("iallgather ialltoall ineighbor_allgather ineighbor_alltoall", Collective, "sntrNTcq"),
        ("allgatherv neighbor_allgatherv", Collective, "sntr__Tc"), ("iallgatherv ineighbor_allgatherv", Collective, "sntr__Tcq"),
        ("alltoallv neighbor_alltoallv", Collective, "s__tr__Tc"), ("ialltoallv ineighbor_alltoallv", Collective, "s__tr__Tcq"),
        ("reduce", Reduction, "srntoRc"), ("ireduce", Reduction, "srntoRcq"),
        ("allreduce scan exscan", Reduction, "srntoc"), ("iallreduce iscan iexscan", Reduction, "srntocq"),
        ("reduce_scatter", Reduction, "sratoc"), ("ireduce_scatter", Reduction, "sratocq"),
        ("reduce_scatter_block", Reduction, "srNtoc"), ("ireduce_scatter_block", Reduction, "srNtocq"),
    ]
};

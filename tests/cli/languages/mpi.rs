//! Open MPI and MPICH, on two ranks.

use crate::harness::Sandbox;

fn with_ranks(fixtures: &[&str]) -> Sandbox {
    let allowed =
        ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"];
    allowed.into_iter().fold(Sandbox::with(fixtures), |sandbox, name| sandbox.variable(name, "1"))
}

#[test]
fn shadows_and_causes_travel_in_every_kind_of_call() {
    for (library, level) in [("openmpi", "-O2"), ("mpich", "-O0")] {
        let (sandbox, run) = (with_ranks(&["mpi/ranks.c"]), format!("mpirun.{library} -n 2 ./a.out"));
        let outcome = sandbox.float(&format!("--build 'mpicc.{library} {level} ranks.c' --run '{run}'"));
        let report = outcome.matches_markers(&sandbox).json();
        assert_eq!(report["summary"]["blind_spots"], serde_json::json!([]));
        let first = &report["findings"][0];
        assert!(first["rank"] == 0 && first["causes"][0]["operands"][0].as_f64() > Some(7e15), "{first}");
        sandbox.assert_same_output_as(&format!(
            "OMPI_CC=clang-22 MPICH_CC=clang-22 mpicc.{library} {level} ranks.c && {run}"
        ));
    }
}

#[test]
fn experiments_leave_each_rank_a_core() {
    let sandbox = with_ranks(&["../../benches/kernels/halo.c"]);
    // A second run at the same time would find the lock taken, and count as a crash.
    let run = "flock -n -E 200 /usr/bin/mpirun.mpich mpirun.mpich -n 2 ./a.out 40";
    let subject = format!("--build 'mpicc.mpich -O2 halo.c' --run '{run}' --engine random --runs 4 --jobs 2");
    assert_eq!(sandbox.float(&subject).finds_nothing().json()["summary"]["notices"], serde_json::json!([]));
}

#[test]
fn fortran_uses_mpis_module() {
    let sandbox = with_ranks(&["mpi/ranks.f90", "fortran/lossy.f90"]);
    for library in ["openmpi", "mpich"] {
        let subject = format!(
            "--build 'mpif90.{library} -O2 lossy.f90 ranks.f90' --run 'mpirun.{library} -n 2 ./a.out'"
        );
        assert_eq!(sandbox.float(&subject).matches_markers(&sandbox).findings()[0]["rank"], 1);
    }
}

#[test]
fn fortran_uses_mpi_f08() {
    let sandbox = with_ranks(&["mpi/modern.f90", "fortran/lossy.f90"]);
    let subject = "--build 'mpif90.openmpi lossy.f90 modern.f90' --run 'mpirun.openmpi -n 2 ./a.out'";
    let report = sandbox.float(subject).matches_markers(&sandbox).json();
    assert_eq!(report["summary"]["blind_spots"], serde_json::json!([]));
}

#[test]
fn the_ranks_of_a_drop_in_build_join_without_any_variable() {
    let sandbox = with_ranks(&["mpi/ranks.c"]);
    sandbox.run("ERRFLOW_TRACE=1 MPICH_CC='errflow cc' mpicc.mpich -O1 ranks.c").exits(0);
    let printed = sandbox.run("mpirun.mpich -n 2 ./a.out 2>&1").exits(0).stdout();
    assert!(!printed.contains("leaked"), "{printed}");
    let outcome = sandbox.run("errflow report --format json");
    assert_eq!(outcome.reports_markers(&sandbox).findings()[0]["causes"][0]["file"], "lossy.h");
}

#[test]
fn ranks_that_share_no_folder_send_their_records_to_the_first() {
    let sandbox = with_ranks(&["mpi/ranks.f90", "fortran/lossy.f90"]);
    sandbox
        .run("ERRFLOW_TRACE=1 MPICH_FC='errflow fortran' mpif90.mpich $PWD/lossy.f90 $PWD/ranks.f90")
        .exits(0);
    sandbox.run("mkdir ../other && mpirun.mpich -n 1 $PWD/a.out : -n 1 -wdir ../other $PWD/a.out").exits(0);
    assert_eq!(
        sandbox.run("errflow report --format json").reports_markers(&sandbox).findings()[0]["rank"],
        1
    );
}

#[test]
fn a_message_from_code_without_shadows_is_a_blind_spot_and_no_hang() {
    let sandbox = with_ranks(&[]);
    sandbox.write("send.c", "#include <mpi.h>\nvoid tell(void) { double x = 0.5; MPI_Send(&x, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD); }");
    sandbox.write(
        "main.c",
        r#"#include <mpi.h>
        void tell(void);
        int main(void) {
            int rank;
            double x = 1;
            MPI_Init(0, 0), MPI_Comm_rank(MPI_COMM_WORLD, &rank);
            if (rank) tell(); else MPI_Recv(&x, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            return MPI_Finalize();
        }"#,
    );
    sandbox.run("mpicc.mpich -c send.c && MPICH_CC='errflow cc' mpicc.mpich main.c send.o && mpirun.mpich -n 2 ./a.out").exits(0);
    let report = sandbox.run("errflow report --format json").json();
    assert_eq!(report["summary"]["blind_spots"][0]["reason"], "a call to MPI_Recv");
}

#[test]
fn init_runs_two_ranks() {
    let sandbox = with_ranks(&["mpi/ranks.c"]);
    sandbox.run("errflow init").exits(0);
    assert!(sandbox.text("errflow.toml").contains(r#"run = "mpirun -n 2 ./program""#));
}

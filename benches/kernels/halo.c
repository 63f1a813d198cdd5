/* The diffusion of stencil.c, on a plate whose rows are divided among ranks. Usage: halo n */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 2000 };

/* `rows` counts the two at the edges, which are a neighbour's or fixed. */
static void step(int n, int rows, int up, int down, double *from, double *to) {
    MPI_Sendrecv(from + n, n, MPI_DOUBLE, up, 0, from + (rows - 1) * n, n, MPI_DOUBLE, down, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(from + (rows - 2) * n, n, MPI_DOUBLE, down, 1, from, n, MPI_DOUBLE, up, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 1; i < rows - 1; i++)
        for (int j = 1; j < n - 1; j++) {
            int at = i * n + j;
            to[at] = 0.2 * (from[at] + from[at - 1] + from[at + 1] + from[at - n] + from[at + n]);
        }
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int n = atoi(argv[1]), rows = (n - 2) / size + 2;
    int up = rank > 0 ? rank - 1 : MPI_PROC_NULL, down = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;
    double *u = malloc((size_t)rows * n * sizeof *u);
    double *v = malloc((size_t)rows * n * sizeof *v);

    for (int i = 0, row = rank * (rows - 2); i < rows; i++, row++)
        for (int j = 0; j < n; j++) u[i * n + j] = v[i * n + j] = 1 + (row * j % 17) / 17.0 + (double)row / n;
    for (int t = 0; t < STEPS; t += 2) {
        step(n, rows, up, down, u, v);
        step(n, rows, up, down, v, u);
    }

    double heat = 0;
    for (int i = n; i < (rows - 1) * n; i++) heat += u[i];
    MPI_Allreduce(MPI_IN_PLACE, &heat, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("%.17g\n", heat);
    return MPI_Finalize();
}

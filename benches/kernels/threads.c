/* Damped pendulums, divided among some threads. Usage: threads [count] */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { PENDULUMS = 40000, STEPS = 1000, MOST_THREADS = 16 };

static double angles[PENDULUMS], speeds[PENDULUMS];
static int threads;

/* Not static, so that its shadows cross a call. */
__attribute__((noinline)) double pull(double angle, double speed) { return -sin(angle) - 0.1 * speed; }

static void *swing(void *part) {
    long first = (long)part * PENDULUMS / threads, end = ((long)part + 1) * PENDULUMS / threads;
    for (int step = 0; step < STEPS; step++)
        for (long i = first; i < end; i++) {
            speeds[i] += 0.001 * pull(angles[i], speeds[i]);
            angles[i] += 0.001 * speeds[i];
        }
    return NULL;
}

int main(int argc, char **argv) {
    threads = argc > 1 ? atoi(argv[1]) : 2;
    if (threads < 1 || threads > MOST_THREADS) return 1;
    for (int i = 0; i < PENDULUMS; i++) angles[i] = 0.2 + i / (double)PENDULUMS;

    pthread_t running[MOST_THREADS];
    for (long part = 0; part < threads; part++)
        if (pthread_create(&running[part], NULL, swing, (void *)part)) return 1;
    for (int part = 0; part < threads; part++) pthread_join(running[part], NULL);

    double total = 0;
    for (int i = 0; i < PENDULUMS; i++) total += angles[i];
    printf("%.17g\n", total);
    return 0;
}

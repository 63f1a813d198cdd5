// A wave on a string of n points, kept in std::vector. Usage: wave [n]
#include <cstdio>
#include <cstdlib>
#include <vector>

using Line = std::vector<double>;

static void step(const Line &now, Line &other) {
    for (std::size_t i = 1; i + 1 < now.size(); i++)
        other[i] = 1.5 * now[i] - other[i] + 0.25 * (now[i - 1] + now[i + 1]);
}

int main(int argc, char **argv) {
    int n = argc > 1 ? std::atoi(argv[1]) : 400000;
    if (n < 3) return 1;
    Line now(n);
    for (int i = 0; i < n; i++) now[i] = 5 + i % 101 / 101.0;
    Line before = now;
    for (int t = 0; t < 1500; t++) {
        step(now, before);
        now.swap(before);
    }
    std::printf("%.17g\n%.17g\n", now[1], now[n / 2]);
}

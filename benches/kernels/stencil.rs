//! Heat diffusion on an n-by-n plate, as in stencil.c. Usage: stencil n

const STEPS: usize = 2000;

fn step(n: usize, from: &[f64], to: &mut [f64]) {
    for i in 1..n - 1 {
        let [above, row, below] = [i - 1, i, i + 1].map(|i| &from[i * n..][..n]);
        let to = &mut to[i * n..][..n];
        for j in 1..n - 1 {
            to[j] = 0.2 * (row[j] + row[j - 1] + row[j + 1] + above[j] + below[j]);
        }
    }
}

fn main() {
    let n: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let start = |at: usize| 1.0 + (at / n * (at % n) % 17) as f64 / 17.0 + (at / n) as f64 / n as f64;
    let mut u: Vec<f64> = (0..n * n).map(start).collect();
    let mut v = u.clone();
    for _ in 0..STEPS / 2 {
        step(n, &u, &mut v);
        step(n, &v, &mut u);
    }
    println!("{} {} {}", u[n + 1], u[n / 2 * n + n / 2], u.iter().sum::<f64>());
}

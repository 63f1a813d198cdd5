//! Dense n-by-n product, as in matmul.c. Usage: matmul n

fn main() {
    let n: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let filled = |down: usize, across: usize, modulus: usize| -> Vec<f64> {
        (0..n * n)
            .map(|at| (1 + (down * (at / n) + across * (at % n)) % modulus) as f64 / modulus as f64)
            .collect()
    };
    let (a, b, mut c) = (filled(3, 7, 23), filled(5, 2, 19), vec![0.0; n * n]);
    for (sums, scales) in c.chunks_mut(n).zip(a.chunks(n)) {
        for (scale, row) in scales.iter().zip(b.chunks(n)) {
            sums.iter_mut().zip(row).for_each(|(sum, term)| *sum += scale * term);
        }
    }
    println!("{} {} {}", c[0], c[n * n - 1], c.iter().sum::<f64>());
}

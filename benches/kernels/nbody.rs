//! Softened gravity among n bodies, as in nbody.c. Usage: nbody n

const STEPS: usize = 50;

#[derive(Default)]
struct Body {
    x: f64,
    y: f64,
    z: f64,
    vx: f64,
    vy: f64,
    vz: f64,
    mass: f64,
}

fn step(bodies: &mut [Body], dt: f64) {
    for i in 0..bodies.len() {
        let (mut ax, mut ay, mut az) = (0.0, 0.0, 0.0);
        for other in bodies.iter() {
            let (dx, dy, dz) = (other.x - bodies[i].x, other.y - bodies[i].y, other.z - bodies[i].z);
            let r2 = dx * dx + dy * dy + dz * dz + 0.01;
            let pull = other.mass / (r2 * r2.sqrt());
            (ax, ay, az) = (ax + pull * dx, ay + pull * dy, az + pull * dz);
        }
        let b = &mut bodies[i];
        (b.vx, b.vy, b.vz) = (b.vx + dt * ax, b.vy + dt * ay, b.vz + dt * az);
    }
    for b in bodies {
        (b.x, b.y, b.z) = (b.x + dt * b.vx, b.y + dt * b.vy, b.z + dt * b.vz);
    }
}

fn main() {
    let n: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let body = |i: usize| {
        let [x, y, z] = [(37, 101), (53, 103), (71, 107)]
            .map(|(step, modulus)| 1.0 + (i * step % modulus) as f64 / modulus as f64);
        Body { x, y, z, mass: (1 + i % 3) as f64 / n as f64, ..Body::default() }
    };
    let mut bodies: Vec<_> = (0..n).map(body).collect();
    (0..STEPS).for_each(|_| step(&mut bodies, 0.001));
    let kinetic: f64 = bodies.iter().map(|b| 0.5 * b.mass * (b.vx * b.vx + b.vy * b.vy + b.vz * b.vz)).sum();
    println!("{} {} {kinetic}", bodies[0].x, bodies[n - 1].z);
}

// Nearly all of its time is in Rust's library, which two functions call.
use std::collections::HashMap;
use std::hint::black_box;

#[inline(never)]
fn sorts(seed: u32) {
    let mut numbers: Vec<u32> = (0..100_000u32).map(|i| (i ^ seed).wrapping_mul(2654435761)).collect();
    numbers.sort();
    black_box(numbers);
}

#[inline(never)]
fn prints(seed: u32) {
    let mut seen = HashMap::new();
    for i in 0..10_000 {
        seen.insert(format!("{}", seed as f64 / i as f64), i);
    }
    black_box(seen);
}

fn main() {
    for seed in 1..30 {
        sorts(seed);
        prints(seed);
    }
}

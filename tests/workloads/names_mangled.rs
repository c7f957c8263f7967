// Spends its time in one function.
mod shop {
    #[inline(never)]
    pub fn fill(turns: usize) {
        let mut shelf = 0;
        for turn in 0..turns {
            unsafe { std::ptr::write_volatile(&mut shelf, turn) };
        }
    }
}

fn main() {
    shop::fill(std::env::args().count() * 300_000_000);
}

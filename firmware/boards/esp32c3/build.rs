//! Links with esp-hal's scripts.

fn main() {
    println!("cargo::rustc-link-arg=-Tlinkall.x");
}

//! The crate carries these folders, and cargo wouldn't notice a new file in them.

fn main() {
    println!("cargo::rerun-if-changed=rocm");
    println!("cargo::rerun-if-changed=cuda");
}

//! Gives the wasm build a larger stack.

fn main() {
    // Queries are resolved and planned by recursion, which outgrows the default stack of 1 MB.
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32") {
        println!("cargo::rustc-link-arg-cdylib=-zstack-size=16777216");
    }
}

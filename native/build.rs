//! Tells Cargo of the folders that the binary embeds.

use std::{env, fs, io};

fn main() -> io::Result<()> {
    // The binary embeds both, and the page if one has been built.
    println!("cargo::rerun-if-changed=../examples");
    println!("cargo::rerun-if-changed=../python");
    println!("cargo::rerun-if-env-changed=LAKELOOM_PAGE");
    let page = match env::var("LAKELOOM_PAGE") {
        Ok(page) => {
            println!("cargo::rerun-if-changed={page}");
            page
        }
        Err(_) => {
            let empty = format!("{}/no-page", env::var("OUT_DIR").map_err(io::Error::other)?);
            fs::create_dir_all(&empty).map(|()| empty)?
        }
    };
    println!("cargo::rustc-env=LAKELOOM_BUILT_IN_PAGE={page}");
    Ok(())
}

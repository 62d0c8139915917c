//! Tells Cargo of the folders that the binary embeds.

use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=../examples");
    println!("cargo::rerun-if-changed=../python");
    embed_if_built("PAGE")?;
    embed_if_built("SITE")
}

/// Embeds the folder that `LAKELOOM_<name>` names, or else an empty one.
fn embed_if_built(name: &str) -> io::Result<()> {
    println!("cargo::rerun-if-env-changed=LAKELOOM_{name}");
    let folder = match env::var(format!("LAKELOOM_{name}")) {
        Ok(folder) => {
            println!("cargo::rerun-if-changed={folder}");
            folder
        }
        Err(_) => {
            let empty = format!("{}/empty", env::var("OUT_DIR").map_err(io::Error::other)?);
            fs::create_dir_all(&empty).map(|()| empty)?
        }
    };
    println!("cargo::rustc-env=LAKELOOM_BUILT_IN_{name}={folder}");
    Ok(())
}

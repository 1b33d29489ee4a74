//! `include_dir!` cannot tell Cargo what it read, so the compiled-in folders are named here.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    for folder in ["templates", "conventions", "skills", "guide", "policy", "locales"] {
        // Naming a missing path would make every build a rebuild.
        if std::path::Path::new(folder).exists() {
            println!("cargo::rerun-if-changed={folder}");
        }
    }
}

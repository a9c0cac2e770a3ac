//! Links the program so that it starts quickly: every command is this one large binary, and most run for a millisecond.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // At a fixed address the loader has no pointers to rewrite. There are tens of thousands, on some 150 pages.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // The unwinder comes from the compiler's archive, which leaves one library less to load.
    println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,-lgcc_eh,--no-whole-archive");
}

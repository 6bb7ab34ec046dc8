//! Compiles `steps.c`. Names the shared library, and keeps it loaded: its threads would crash
//! after a `dlclose`.

fn main() {
    let target = |part: &str| std::env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default();
    println!("cargo::rerun-if-changed=src/steps.c");
    cc::Build::new().file("src/steps.c").flag("-fexceptions").compile("ticklease_steps");

    println!("cargo::rustc-check-cfg=cfg(has_entry)");
    if target("OS") == "linux" {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libticklease.so.1,-z,nodelete");
        // The targets for which `steps.rs` has an entry in assembly.
        if matches!(target("ARCH").as_str(), "x86_64" | "aarch64") {
            println!("cargo::rustc-cfg=has_entry");
        }
    } else if target("OS") == "macos" {
        // macOS never unloads a library that has thread-local variables, as this one does.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libticklease.1.dylib");
    }
}

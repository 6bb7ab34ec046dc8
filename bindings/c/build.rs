//! Names the shared library, and keeps it loaded: its threads would crash after a `dlclose`.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libticklease.so.1,-z,nodelete");
    }
}

//! The committed header is what cbindgen makes of the source.

use crate::support::process::checkout;

#[test]
fn the_header_has_not_drifted() {
    let (source, header) = (checkout().join("bindings/c"), checkout().join("include/ticklease.h"));
    let config = cbindgen::Config::from_file(source.join("cbindgen.toml")).unwrap();
    let mut generated = Vec::new();
    let builder = cbindgen::Builder::new().with_config(config).with_src(source.join("src/lib.rs"));
    builder.generate().unwrap().write(&mut generated);
    if std::env::var_os("TICKLEASE_WRITE_HEADER").is_some() {
        std::fs::write(&header, &generated).unwrap();
    }
    assert!(std::fs::read(header).unwrap() == generated, "run `make header`");
}

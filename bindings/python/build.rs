//! Tells the module whether its Python has a GIL, and lets it link on macOS without maturin.

fn main() {
    pyo3_build_config::use_pyo3_cfgs();
    pyo3_build_config::add_extension_module_link_args();
}

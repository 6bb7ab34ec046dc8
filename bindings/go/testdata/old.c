// Stands in for an early library, which lacks most of the functions.
const char *ticklease_version(void) { return "0.0.7"; }

package native

import "io/fs"

// Embedded has a library for each platform that the program carries one for, as PLATFORM.gz. The
// package "embedded" sets it as the program starts.
var Embedded fs.FS

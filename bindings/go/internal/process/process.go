// Package process looks at the test's own process. Test files cannot use cgo themselves.
package process

import "os"

// Threads counts the process's threads. Go keeps those that it has made, so this is a high mark.
func Threads() int {
	threads, err := os.ReadDir("/proc/self/task")
	if err != nil {
		panic(err)
	}
	return len(threads)
}

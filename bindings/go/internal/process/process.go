// Package process looks at the test's own process. Test files cannot use cgo themselves.
package process

/*
#include <signal.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

static uintptr_t handler_of(int number, int *flags) {
	struct sigaction action = {0};
	sigaction(number, NULL, &action);
	*flags = action.sa_flags;
	return (uintptr_t)action.sa_handler;
}

static int fork_and_wait(void) {
	int status = -1;
	pid_t child = fork();
	if (child == 0) _exit(0);
	if (child > 0) waitpid(child, &status, 0);
	return status;
}
*/
import "C"

import "os"

// Handler is what a signal does.
type Handler struct {
	Address uintptr
	Flags   int
}

// Handlers returns the handler of each signal, by its number.
func Handlers() (handlers [65]Handler) {
	for number := range handlers {
		var flags C.int
		address := C.handler_of(C.int(number), &flags)
		handlers[number] = Handler{uintptr(address), int(flags)}
	}
	return handlers
}

// Fork forks as a C library in the host would, and returns the wait status of the child.
func Fork() int { return int(C.fork_and_wait()) }

// Threads counts the process's threads. Go keeps those that it has made, so this is a high mark.
func Threads() int {
	threads, err := os.ReadDir("/proc/self/task")
	if err != nil {
		panic(err)
	}
	return len(threads)
}

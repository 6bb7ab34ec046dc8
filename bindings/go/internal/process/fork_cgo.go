//go:build linux

package process

/*
#include <sys/wait.h>
#include <unistd.h>

static int fork_and_wait(void) {
	int status = -1;
	pid_t child = fork();
	if (child == 0) _exit(0);
	if (child > 0) waitpid(child, &status, 0);
	return status;
}
*/
import "C"

// Fork forks as a C library in the host would, and returns the wait status of the child.
func Fork() int { return int(C.fork_and_wait()) }

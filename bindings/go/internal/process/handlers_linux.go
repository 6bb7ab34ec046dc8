package process

import (
	"syscall"
	"unsafe"
)

// Handler is what a signal does: the kernel's struct sigaction.
type Handler [4]uint64

// Handlers returns the handler of each signal, by its number.
func Handlers() (handlers [65]Handler) {
	const maskBytes = 8
	for number := 1; number < len(handlers); number++ {
		_, _, failure := syscall.RawSyscall6(syscall.SYS_RT_SIGACTION,
			uintptr(number), 0, uintptr(unsafe.Pointer(&handlers[number])), maskBytes, 0, 0)
		if failure != 0 {
			panic(failure)
		}
	}
	return handlers
}

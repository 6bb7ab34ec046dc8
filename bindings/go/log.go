package ticklease

// #include <ticklease.h>
import "C"

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
)

var (
	chosenLogger atomic.Pointer[slog.Logger]
	levelSetting sync.Mutex
	startLogging = sync.OnceFunc(func() { go forwardLogs() })
)

var levels = map[C.int32_t]slog.Level{
	C.TICKLEASE_LOG_DEBUG:   slog.LevelDebug,
	C.TICKLEASE_LOG_INFO:    slog.LevelInfo,
	C.TICKLEASE_LOG_WARNING: slog.LevelWarn,
	C.TICKLEASE_LOG_ERROR:   slog.LevelError,
}

// SetLogger sends the records of every client to logger, at the levels that it enables. Without
// one, or after nil, warnings and errors go to [slog.Default]. A slow logger never delays a
// renewal: records are queued, and past 1,024 they are dropped and counted.
func SetLogger(logger *slog.Logger) {
	chosenLogger.Store(logger)
	followLevel()
}

// Logger returns the logger that records go to, for adapters to share.
func Logger() *slog.Logger {
	if chosen := chosenLogger.Load(); chosen != nil {
		return chosen
	}
	return slog.Default()
}

func followLevel() {
	levelSetting.Lock()
	defer levelSetting.Unlock()
	threshold := C.int32_t(C.TICKLEASE_LOG_WARNING)
	if chosen := chosenLogger.Load(); chosen != nil {
		threshold = C.TICKLEASE_LOG_ERROR
		for number, level := range levels {
			if chosen.Enabled(context.Background(), level) {
				threshold = min(threshold, number)
			}
		}
	}
	C.ticklease_log_set_level(threshold)
}

func forwardLogs() {
	for {
		// It wakes each second, because a handler's level can change.
		forwardRecord(1)
		followLevel()
	}
}

// flushLogs forwards what is queued, for when the process may be about to exit.
func flushLogs() {
	const queueLength = 1024
	for forwarded := 0; forwarded < queueLength && forwardRecord(0); forwarded++ {
	}
}

func forwardRecord(waitSeconds C.double) (found bool) {
	var (
		level   C.int32_t
		message handle
	)
	if C.ticklease_log_next(waitSeconds, &level, &message) != C.TICKLEASE_OK {
		return false
	}
	Logger().Log(context.Background(), levels[level], "ticklease: "+string(takeBytes(message)))
	return true
}

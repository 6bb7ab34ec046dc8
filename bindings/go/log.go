package ticklease

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"

	"ticklease/internal/native"
)

var (
	chosenLogger atomic.Pointer[slog.Logger]
	levelSetting sync.Mutex
)

// levelOf places a level that a later library adds between its neighbours.
func levelOf(number int32) slog.Level {
	const step, slogStep = native.LogWarning - native.LogInfo, slog.LevelWarn - slog.LevelInfo
	return slog.LevelInfo + slog.Level(number-native.LogInfo)*slogStep/step
}

// SetLogger sends the records of every client to logger, at the levels that it enables. Without
// one, or after nil, warnings and errors go to [slog.Default]. The logger is called on goroutines
// of the package's, and one that is slow or panics costs only records: they are queued, and past
// 1,024 they are dropped and counted.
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
	chosen, threshold := chosenLogger.Load(), int32(native.LogWarning)
	if chosen != nil {
		threshold = native.LogError
		for _, number := range []int32{native.LogWarning, native.LogInfo, native.LogDebug} {
			if chosen.Enabled(context.Background(), levelOf(number)) {
				threshold = number
			}
		}
	}
	// The lock is not held over the logger's code, or one that is stuck could not be replaced.
	levelSetting.Lock()
	defer levelSetting.Unlock()
	if chosen == chosenLogger.Load() {
		setLogLevel(threshold)
	}
}

// goLogging calls f on a goroutine, and again each time that the logger panics or ends that
// goroutine. A logger's failure has nowhere to be reported.
func goLogging(f func()) {
	goCounted(func() {
		returned := false
		defer func() {
			if _ = recover(); !returned {
				goLogging(f)
			}
		}()
		f()
		returned = true
	})
}

func forwardLogs(stopped *atomic.Bool) {
	// Nothing interrupts the wait, so the last Close waits for as long.
	const waitSeconds = 0.05
	for !stopped.Load() {
		forwardRecord(waitSeconds)
		forwardOwn(false)
		// A handler's level can change.
		followLevel()
	}
	flushLogs()
}

// flushLogs forwards what is queued, for when the process may be about to exit.
func flushLogs() {
	const queueLength = 1024
	for forwarded := 0; forwarded < queueLength && forwardRecord(0); forwarded++ {
	}
	forwardOwn(true)
}

func forwardRecord(waitSeconds float64) (found bool) {
	level, text, answer := native.LogNextJson(waitSeconds)
	if answer.Status != native.StatusOK {
		return false
	}
	var record struct {
		Message string
		Fields  logFields
	}
	if json.Unmarshal(text, &record) != nil {
		record.Message = string(text)
	}
	Logger().LogAttrs(context.Background(), levelOf(level), "ticklease: "+record.Message, record.Fields...)
	return true
}

// logFields keeps the order of a record's fields, and every digit of a fence, as a map would not.
type logFields []slog.Attr

func (fields *logFields) UnmarshalJSON(object []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.UseNumber()
	if _, err := decoder.Token(); err != nil {
		return err
	}
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return err
		}
		var value any
		if err := decoder.Decode(&value); err != nil {
			return err
		}
		if number, ok := value.(json.Number); ok {
			if whole, err := strconv.ParseUint(number.String(), 10, 64); err == nil {
				value = whole
			}
		}
		key, _ := name.(string)
		*fields = append(*fields, slog.Any(key, value))
	}
	return nil
}

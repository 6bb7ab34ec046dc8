package ticklease_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"ticklease"
	kit "ticklease/internal/testkit"
)

// terse leaves its cause out of its message.
type terse struct{ cause error }

func (*terse) Error() string   { return "billing failed" }
func (e *terse) Unwrap() error { return e.cause }

// stacked prints a stack for %+v, as the errors of github.com/pkg/errors do.
type stacked string

func (e stacked) Error() string { return string(e) }

func (e stacked) Format(state fmt.State, _ rune) {
	fmt.Fprint(state, string(e))
	if state.Flag('+') {
		fmt.Fprint(state, "\nmain.charge\n\tcharge.go:7")
	}
}

func matches(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Fatalf("%q does not match %q", text, pattern)
	}
}

func TestAFailuresTextAddsTheCausesAndThePlaceThatItsMessageLeavesOut(t *testing.T) {
	client, _ := newJob(t)
	circular := new(terse)
	circular.cause = circular
	for _, c := range []struct {
		failure error
		want    string
	}{
		{fmt.Errorf("page 5: %w", errBroken), "page 5: broken"},
		{&terse{fmt.Errorf("page 5: %w", errBroken)}, "billing failed\ncaused by: page 5: broken"},
		{errors.Join(fs.ErrClosed, &terse{errBroken}), "file already closed\nbilling failed\ncaused by: broken"},
		{fmt.Errorf("page 5: %w", stacked("declined")), "page 5: declined\nmain.charge\n\tcharge.go:7"},
		{circular, "billing failed"},
		{(*terse)(nil), "billing failed"},
	} {
		job := kit.Must(client.Job(kit.Unique(), kit.Rarely))
		kit.Equal(t, second(job.TryRun(t.Context(), func(context.Context, *ticklease.Tick) error { return c.failure })), c.failure)
		kit.Equal(t, newest(t, job).Error, c.want)
	}
}

func TestAFailuresTextIsCutWhateverItsCausesHold(t *testing.T) {
	_, job := newJob(t)
	_, _ = job.TryRun(t.Context(), func(context.Context, *ticklease.Tick) error {
		return &terse{errors.New("\x00" + strings.Repeat("é", 1<<20))}
	})
	text := lastRun(t, job).Error
	matches(t, text, `^billing failed\ncaused by: \\0éé`)
	kit.Equal(t, len(text) <= 2048, true)
}

func panics(context.Context, *ticklease.Tick) error { panic(&terse{errBroken}) }

func faults(context.Context, *ticklease.Tick) error { return (*terse)(nil).Unwrap() }

func exits(context.Context, *ticklease.Tick) error {
	runtime.Goexit()
	return nil
}

func TestWorkThatDoesNotReturnIsRecordedWithItsPlace(t *testing.T) {
	t.Parallel()
	const file = ` \(.*/failure_test.go:\d+\)`
	client := kit.NewManualSpace().Connect(t, "a")
	for pattern, work := range map[string]ticklease.Work{
		`^panic: billing failed\ncaused by: broken\nat ticklease_test.panics` + file + `$`:          panics,
		`^panic: runtime error: .*\nat .*Unwrap` + file + `\nat ticklease_test.faults` + file + `$`: faults,
		`^the work panicked, or ended its goroutine\nat ticklease_test.exits` + file + `$`:          exits,
	} {
		job := kit.Must(client.Job(kit.Unique(), ticklease.Every(time.Hour)))
		kit.Must(job.Start(t.Context(), work))
		kit.Check(t, client.Advance(t.Context(), time.Hour))
		matches(t, newest(t, job).Error, pattern)
	}

	job := kit.Must(client.Job("tried", kit.Rarely))
	panicOf(func() { _, _ = job.TryRun(t.Context(), panics) })
	matches(t, newest(t, job).Error, `^the work panicked, or ended its goroutine\nat ticklease_test.panics`+file)
}

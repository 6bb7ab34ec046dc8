package ticklease_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"ticklease"
	kit "ticklease/internal/testkit"
)

// loopingJob is a scenario's job, with its loop once that is started.
type loopingJob struct {
	*ticklease.Job
	running *ticklease.Running
}

func number(text string) int { return kit.Must(strconv.Atoi(text)) }

// time reads a time, or the name of a tick.
func (s step) time(text string) time.Time {
	if tick, isTick := s.objects[text].(*ticklease.Tick); isTick {
		return tick.At()
	}
	return kit.Must(time.Parse(time.RFC3339, text))
}

func timeText(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Format(time.RFC3339Nano)
}

func (s step) failure() error {
	if len(s.args) == 0 {
		return nil
	}
	return errors.New(s.args[0])
}

func (s step) onTick(tick *ticklease.Tick) string {
	switch s.verb {
	case "attempt":
		return show(tick.Attempt(), nil)
	case "cause":
		return show(tick.Cause(), nil)
	case "at":
		return timeText(tick.At())
	case "millis_after":
		return show(tick.At().Sub(s.time(s.args[0])).Milliseconds(), nil)
	case "hand_over":
		return ok(tick.HandOver())
	case "finish":
		return okIgnoring(tick.Finish(s.ctx, s.failure()))
	}
	return s.onLease(tick.Lease)
}

func (s step) onJob(job *loopingJob) string {
	switch s.verb {
	case "try_tick":
		return s.tried(job.TryTick(s.ctx))
	case "pause":
		if len(s.named) > 0 {
			return ok(job.PauseWith(s.ctx, s.options()...))
		}
		return ok(job.Pause(s.ctx))
	case "resume":
		if s.named["skip"] == "true" {
			return ok(job.ResumeSkipping(s.ctx))
		}
		return ok(job.Resume(s.ctx))
	case "forget":
		return ok(job.Forget(s.ctx))
	case "try_run":
		failure, result := s.failure(), "not called"
		skip, err := job.TryRun(s.ctx, func(context.Context, *ticklease.Tick) error {
			result = "ran"
			return failure
		})
		return s.ran(result, failure, skip, err)
	case "run_owed":
		failure := s.failure()
		runs, skip, err := job.RunOwed(s.ctx, func(_ context.Context, tick *ticklease.Tick) error {
			if s.named["hand_over"] == "true" {
				return tick.HandOver()
			}
			return failure
		})
		return s.ran(runs, failure, skip, err)
	case "start":
		var err error
		job.running, err = job.Start(s.ctx, idle)
		return ok(err)
	case "stop":
		return ok(job.running.Stop(s.ctx))
	case "trigger":
		triggered, err := job.Trigger(s.ctx, s.options()...)
		reasons := list(triggered.LeftOut, func(left ticklease.LeftOut) string { return left.Reason })
		return show(fmt.Sprint(len(triggered.Requested), ":", cmp.Or(reasons, "none")), err)
	case "cancel_triggers":
		return show(job.CancelTriggers(s.ctx))
	}
	return s.readJob(job.Job)
}

func (s step) ran(result any, failure error, skip *ticklease.Skip, err error) string {
	switch {
	case skip != nil:
		return s.tried(nil, skip, err)
	case failure != nil && err == failure:
		return "failed"
	}
	return show(result, err)
}

func (s step) readJob(job *ticklease.Job) string {
	switch s.verb {
	case "outcome":
		status, err := job.Status(s.ctx)
		return show(cmp.Or(status.LastRun, new(ticklease.Run)).Outcome, err)
	case "is_paused":
		status, err := job.Status(s.ctx)
		return show(status.Paused != nil, err)
	case "status":
		return s.statusField(job)
	case "wait_status":
		return show(comesTrue(func() bool { return number(s.statusField(job)) >= number(s.args[1]) }), nil)
	case "history":
		entries, err := job.History(s.ctx, number(s.args[0]))
		return show(list(entries, func(e ticklease.HistoryEntry) string {
			return fmt.Sprintf("%s:%s:%d", e.Outcome, e.Cause, e.Attempt)
		}), err)
	case "gaps":
		entries, err := job.History(s.ctx, 0)
		gaps := slices.DeleteFunc(entries, func(e ticklease.HistoryEntry) bool { return e.Outcome != ticklease.HistoryMissed })
		return show(list(gaps, func(e ticklease.HistoryEntry) string {
			return fmt.Sprintf("%s/%s/%d", timeText(e.Tick), timeText(e.LastTick), e.Count)
		}), err)
	case "ticks":
		ticks, err := job.Ticks(s.ctx, s.time(s.args[0]), number(s.args[1]))
		return show(list(ticks, timeText), err)
	}
	return s.unknown()
}

func (s step) statusField(job *ticklease.Job) string {
	status, err := job.Status(s.ctx)
	pause := cmp.Or(status.Paused, new(ticklease.Pause))
	value, found := map[string]any{
		"owed": status.Owed, "requested": status.Requested, "missed": status.Missed,
		"retry_at": timeText(status.RetryAt), "paused.reason": pause.Reason, "paused.until": timeText(pause.Until),
	}[s.args[0]]
	if !found {
		s.t.Fatalf("a status has no field %q", s.args[0])
	}
	return show(value, err)
}

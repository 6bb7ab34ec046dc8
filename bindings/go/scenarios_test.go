package ticklease_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"ticklease"
	kit "ticklease/internal/testkit"
)

func TestTheSharedScenariosPass(t *testing.T) {
	_, source, _, _ := runtime.Caller(0)
	text := kit.Must(os.ReadFile(filepath.Join(filepath.Dir(source), "../../tests/scenarios/scenarios.txt")))
	scenarios := strings.Split(string(text), "\nscenario ")[1:]
	if len(scenarios) == 0 {
		t.Fatal("there are no scenarios")
	}
	for _, scenario := range scenarios {
		lines := strings.Split(scenario, "\n")
		t.Run(lines[0], func(t *testing.T) {
			t.Parallel()
			space := kit.NewSpace()
			objects := map[string]any{"a": space.Connect(t, "a"), "b": space.Connect(t, "b")}
			for _, line := range lines[1:] {
				if line == "" || line[0] == '#' {
					continue
				}
				words, want, _ := strings.Cut(line, " => ")
				if got := parseStep(t, words, objects).run(); got != want {
					t.Fatalf("%s\ngot %s", line, got)
				}
			}
		})
	}
}

type step struct {
	t       *testing.T
	ctx     context.Context
	objects map[string]any
	subject any
	verb    string
	args    []string
	named   map[string]string
	keepAs  string
}

type candidate struct {
	*ticklease.Election
	running *ticklease.Running
}

func parseStep(t *testing.T, text string, objects map[string]any) step {
	text, keepAs, _ := strings.Cut(text, " as ")
	words := strings.Split(text, " ")
	s := step{t, t.Context(), objects, objects[words[0]], words[1], nil, map[string]string{}, keepAs}
	for _, word := range words[2:] {
		if name, value, found := strings.Cut(word, "="); found {
			s.named[name] = strings.ReplaceAll(value, "+", " ")
		} else {
			s.args = append(s.args, word)
		}
	}
	return s
}

func (s step) run() string {
	switch subject := s.subject.(type) {
	case *ticklease.Client:
		return s.onClient(subject)
	case *ticklease.Lease:
		return s.onLease(subject)
	case *ticklease.Tick:
		return s.onTick(subject)
	case *loopingJob:
		return s.onJob(subject)
	case *candidate:
		return s.onElection(subject)
	case *ticklease.Semaphore:
		return s.onSemaphore(subject)
	case *ticklease.Ledger:
		return s.onLedger(subject)
	case *ticklease.Pin:
		if s.verb == "finish" {
			return okIgnoring(subject.Finish(s.ctx))
		}
	}
	return s.unknown()
}

func (s step) unknown() string {
	s.t.Fatalf("%T has no verb %q", s.subject, s.verb)
	return ""
}

func seconds(text string) time.Duration { return kit.Must(time.ParseDuration(text + "s")) }

func (s step) options() (options []ticklease.Option) {
	for name, value := range s.named {
		switch name {
		case "ttl":
			options = append(options, ticklease.WithTTL(seconds(value)))
		case "max_hold":
			options = append(options, ticklease.WithMaxHold(seconds(value)))
		case "wait":
			options = append(options, ticklease.WithWait(seconds(value)))
		case "label":
			options = append(options, ticklease.WithLabel(value))
		case "tz":
			options = append(options, ticklease.WithTZ(value))
		case "dialect":
			options = append(options, ticklease.WithDialect(value))
		case "auto_renew":
			options = append(options, ticklease.WithAutoRenew(value == "true"))
		case "attempts":
			options = append(options, ticklease.WithAttempts(number(value)))
		case "catch_up":
			options = append(options, ticklease.WithCatchUp(seconds(value)))
		case "retry_delay":
			options = append(options, ticklease.WithRetryDelay(seconds(value)))
		case "checkpoint_per_tick":
			options = append(options, ticklease.WithCheckpointPerTick(value == "true"))
		case "history":
			options = append(options, ticklease.WithHistory(number(value)))
		case "reason":
			options = append(options, ticklease.WithReason(value))
		case "duration":
			options = append(options, ticklease.WithDuration(seconds(value)))
		case "at":
			options = append(options, ticklease.WithAt(s.time(value)))
		case "until":
			options = append(options, ticklease.WithUntil(s.time(value)))
		case "again":
			options = append(options, ticklease.WithAgain(value == "true"))
		case "dry_run":
			options = append(options, ticklease.WithDryRun(value == "true"))
		case "id":
			options = append(options, ticklease.WithID(value))
		case "take":
			options = append(options, ticklease.WithTake(number(value)))
		case "limit":
			options = append(options, ticklease.WithLimit(s.objects[value].(*ticklease.Semaphore)))
		case "every", "cron":
		default:
			s.t.Fatalf("there is no option %q", name)
		}
	}
	return options
}

func show[T any](value T, err error) string {
	if failure := new(ticklease.Error); errors.As(err, &failure) {
		return "error " + string(failure.Kind)
	} else if err != nil {
		return "a foreign error: " + err.Error()
	}
	return cmp.Or(fmt.Sprint(value), "none")
}

func ok(err error) string { return show("ok", err) }

func okIgnoring(_ bool, err error) string { return ok(err) }

func list[T any](items []T, format func(T) string) string {
	var words []string
	for _, item := range items {
		words = append(words, format(item))
	}
	return strings.Join(words, ",")
}

// comesTrue polls for as long as the scenarios' waits do.
func comesTrue(condition func() bool) bool {
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if condition() {
			return true
		}
	}
	return condition()
}

func (s step) keep(object any, err error) string {
	s.objects[s.keepAs] = object
	return ok(err)
}

func (s step) tried(object any, skip *ticklease.Skip, err error) string {
	switch {
	case skip == nil:
		return s.keep(object, err)
	case skip.Reason == ticklease.SkipBusy:
		return "skip busy " + skip.Holder.Owner
	}
	return "skip " + string(skip.Reason)
}

func (s step) onClient(client *ticklease.Client) string {
	switch s.verb {
	case "try_acquire":
		return s.tried(client.TryAcquireAll(s.ctx, strings.Split(s.args[0], ","), s.options()...))
	case "acquire":
		return s.keep(client.AcquireAll(s.ctx, strings.Split(s.args[0], ","), s.options()...))
	case "holders":
		holders, err := client.Holders(s.ctx, s.args[0])
		return show(list(holders, func(h ticklease.Holder) string { return h.Key + ":" + h.Owner + ":" + h.Label }), err)
	case "revoke":
		revoke := client.Revoke
		if s.named["force"] == "true" {
			revoke = client.ForceRevoke
		}
		holder, err := revoke(s.ctx, s.args[0])
		return show(cmp.Or(holder, new(ticklease.Holder)).Owner, err)
	case "renew":
		return ok(client.Renew(s.ctx, s.objects[s.args[0]].(string)))
	case "release":
		return show(client.Release(s.ctx, s.objects[s.args[0]].(string)))
	case "job":
		schedule := ticklease.Cron(s.named["cron"])
		if every, found := s.named["every"]; found {
			schedule = ticklease.Every(seconds(every))
		}
		job, err := client.Job(s.args[0], schedule, s.options()...)
		return s.keep(&loopingJob{Job: job}, err)
	case "connect_at":
		info := kit.Must(client.Info(s.ctx))
		// The namespace is new for each run of a scenario, and so can name the store.
		space := kit.Space{URL: "memory://" + info.Namespace + "?now=" + s.args[0], Namespace: info.Namespace}
		return s.keep(space.Connect(s.t, info.Owner), nil)
	case "advance":
		return ok(client.Advance(s.ctx, seconds(s.args[0])))
	case "election":
		election, err := client.Election(s.args[0], s.options()...)
		return s.keep(&candidate{Election: election}, err)
	case "semaphore":
		return s.keep(client.Semaphore(s.args[0], number(s.named["permits"])))
	case "semaphores":
		all, err := client.Semaphores(s.ctx, s.args[0])
		return show(list(all, func(it ticklease.SemaphoreStatus) string { return fmt.Sprint(it.Name, ":", it.Permits, ":", it.Taken) }), err)
	case "ledger":
		return s.keep(client.Ledger(s.args[0], s.options()...))
	case "close":
		return ok(client.Close(s.ctx))
	case "jobs":
		jobs, err := client.Jobs(s.ctx, s.args[0])
		return show(list(jobs, func(job ticklease.JobStatus) string { return job.Name }), err)
	}
	return s.unknown()
}

func (s step) onLease(lease *ticklease.Lease) string {
	switch s.verb {
	case "is_held":
		return show(lease.IsHeld(), nil)
	case "release":
		return show(lease.Release(s.ctx))
	case "wait_lost":
		select {
		case <-lease.Lost():
			return "true"
		case <-time.After(seconds(s.args[0])):
			return "false"
		}
	case "keys":
		return strings.Join(lease.Keys(), ",")
	case "checkpoint":
		return show(string(lease.Checkpoint()), nil)
	case "fence_above":
		return show(lease.Fence() > s.objects[s.args[0]].(interface{ Fence() uint64 }).Fence(), nil)
	case "renew":
		return ok(lease.Renew(s.ctx))
	case "save_checkpoint":
		return ok(lease.SaveCheckpoint(s.ctx, []byte(s.args[0])))
	case "clear_checkpoint":
		return ok(lease.ClearCheckpoint(s.ctx))
	case "detach":
		return s.keep(lease.Detach())
	}
	return s.unknown()
}

func (s step) onElection(election *candidate) string {
	switch s.verb {
	case "start":
		var err error
		election.running, err = election.Start(s.ctx, func(_ context.Context, lease *ticklease.Lease) error {
			<-lease.Stopping()
			return nil
		})
		return ok(err)
	case "stop":
		return ok(election.running.Stop(s.ctx))
	case "wait_leader":
		return show(comesTrue(election.IsLeader), nil)
	case "members":
		members, err := election.Members(s.ctx)
		return show(list(members, func(m ticklease.Member) string {
			return m.Owner + ":" + m.Label + map[bool]string{true: ":leader"}[m.IsLeader]
		}), err)
	}
	return s.unknown()
}

func (s step) onSemaphore(semaphore *ticklease.Semaphore) string {
	switch s.verb {
	case "try_acquire":
		return s.tried(semaphore.TryAcquire(s.ctx, s.options()...))
	case "acquire":
		return s.keep(semaphore.Acquire(s.ctx, s.options()...))
	case "holders":
		status, err := semaphore.Status(s.ctx)
		return show(list(status.Holders, func(p ticklease.Permit) string { return fmt.Sprint(p.Owner, ":", p.Take, ":", p.Label) }), err)
	}
	return s.unknown()
}

func (s step) onLedger(ledger *ticklease.Ledger) string {
	switch s.verb {
	case "put":
		return ok(ledger.Put(s.ctx, s.args[0], []byte(s.args[1])))
	case "mark_down":
		return ok(ledger.MarkDown(s.ctx, s.args[0]))
	case "resume":
		return ok(ledger.Resume(s.ctx, s.args[0]))
	case "get":
		record, err := ledger.Get(s.ctx, s.args[0], []byte(s.args[1]))
		if record == nil {
			return show("", err)
		}
		return map[bool]string{false: "record", true: "tombstone"}[record.Tombstone]
	case "tombstone":
		return show(ledger.Tombstone(s.ctx, s.args[0], []byte(s.args[1])))
	case "admit":
		pin, refusal, err := ledger.Admit(s.ctx, s.args[0], []byte(s.args[1]))
		return cmp.Or(string(refusal), s.keep(pin, err))
	case "sweep":
		verdict := s.verdict()
		reports, err := ledger.Sweep(s.ctx, func(context.Context, string) (ticklease.Verdict, error) { return verdict, nil })
		return show(list(reports, func(r ticklease.SweepReport) string { return fmt.Sprint(r.Target, ":", r.Deleted) }), err)
	}
	return s.unknown()
}

func (s step) verdict() ticklease.Verdict {
	switch s.args[0] {
	case "alive":
		var ids [][]byte
		for _, id := range strings.FieldsFunc(strings.Join(s.args[1:], ","), func(r rune) bool { return r == ',' }) {
			ids = append(ids, []byte(id))
		}
		return ticklease.Alive(ids...)
	case "gone":
		return ticklease.Gone()
	case "unreachable":
		return ticklease.Unreachable()
	case "unknown":
		return ticklease.Unknown()
	}
	s.t.Fatalf("there is no verdict %q", s.args[0])
	return ticklease.Unknown()
}

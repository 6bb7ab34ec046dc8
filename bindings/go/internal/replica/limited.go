package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"ticklease"
)

// runLimited is Go's part in tests/bindings/limited.rs, which says what the work does.
func runLimited(ctx context.Context, client *ticklease.Client) error {
	slots, err := client.Semaphore("slots", 3)
	if err != nil {
		return err
	}
	scheduler, err := client.Scheduler(ctx, 8)
	if err != nil {
		return err
	}
	runs, err := os.OpenFile("runs", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	if err != nil {
		return err
	}
	defer runs.Close()
	work := func(_ context.Context, tick *ticklease.Tick) error {
		fmt.Fprintln(runs, "start go", tick.Key())
		time.Sleep(10 * time.Millisecond)
		if isHeldUp() {
			fmt.Fprintln(runs, "held go", tick.Key())
			for isHeldUp() {
				time.Sleep(10 * time.Millisecond)
			}
		}
		_, err := fmt.Fprintln(runs, "end go", tick.Key())
		return err
	}
	for n := range 200 {
		job, err := client.Job(fmt.Sprint("job-", n), ticklease.Every(3000*24*time.Hour), ticklease.WithLimit(slots),
			ticklease.WithRunOnStart(true), ticklease.WithAttempts(2), ticklease.WithTTL(15*time.Second))
		if err != nil {
			return err
		}
		if err := scheduler.Add(job, work); err != nil {
			return err
		}
	}
	return scheduler.Wait()
}

func isHeldUp() bool {
	_, err := os.Stat("hold")
	return err == nil
}

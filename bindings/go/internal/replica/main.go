// Replica is Go's part in the tests in which replicas of several languages share jobs.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"ticklease"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	// Not with ctx: a signal that comes this early must also give a clean exit.
	client, err := ticklease.Connect(context.Background(), os.Getenv("TICKLEASE_URL"),
		ticklease.WithNamespace(os.Getenv("TICKLEASE_NAMESPACE")))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Close(ctx)) }()
	if len(os.Args) == 2 && os.Args[1] == "limited" {
		return runLimited(ctx, client)
	}
	job, err := client.Job("shared", ticklease.Every(time.Second), ticklease.WithTTL(3*time.Second))
	if err != nil {
		return err
	}
	return job.Run(ctx, count)
}

func count(ctx context.Context, tick *ticklease.Tick) (err error) {
	counter := 0
	if saved := tick.Checkpoint(); saved != nil {
		if counter, err = strconv.Atoi(string(saved)); err != nil {
			return err
		}
	}
	counter++
	if err := tick.SaveCheckpoint(ctx, []byte(strconv.Itoa(counter))); err != nil {
		return err
	}
	file, err := os.OpenFile("ticks", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "go %d %d\n", tick.At().Unix(), counter)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if _, err := os.Stat("hang-go"); err != nil {
		return nil
	}
	if err := os.WriteFile("hanging-go", nil, 0o666); err != nil {
		return err
	}
	select {}
}

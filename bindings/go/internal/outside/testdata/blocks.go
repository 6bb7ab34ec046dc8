// The fragments of docs/go.md are appended to this file, which has the names that they use.
package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/robfig/cron/v3"

	"ticklease"
	"ticklease/tickcron"
	"ticklease/tickgocron"
	"ticklease/tickotel"
	"ticklease/tickprom"
)

type fragment func(context.Context, *ticklease.Client, *ticklease.Job) error

var (
	fragments []fragment
	// interrupt stands in for the signal that ends a fragment that would go on for ever.
	interrupt context.CancelFunc
)

func block(f fragment) bool {
	fragments = append(fragments, f)
	return true
}

func cleanUp(context.Context, *ticklease.Tick) error { return nil }

const pages = 40

func charge(context.Context, time.Time, int) error { return nil }

func migrate(ctx context.Context, _ uint64) error { return ctx.Err() }

func indexBatch(context.Context, []byte) ([]byte, error) {
	interrupt()
	return []byte("cursor"), nil
}

func listSessions(context.Context, string) ([][]byte, error) { return nil, nil }

func sendReport() {}

// db is the pool of a service whose database is not up yet.
var db = sql.OpenDB(down{})

type down struct{ driver.Connector }

func (down) Connect(context.Context) (driver.Conn, error) {
	return nil, errors.New("the database is down")
}

func main() {
	for i, run := range fragments {
		var ctx context.Context
		ctx, interrupt = context.WithTimeout(context.Background(), time.Minute)
		namespace := fmt.Sprint(os.Getenv("TICKLEASE_NAMESPACE"), i)
		client, err := ticklease.Connect(ctx, os.Getenv("TICKLEASE_URL"), ticklease.WithNamespace(namespace))
		if err != nil {
			log.Fatal(err)
		}
		job, err := client.Job("cleanup", ticklease.Every(time.Second))
		if err != nil {
			log.Fatal(err)
		}
		if err := errors.Join(run(ctx, client, job), client.Close(ctx)); err != nil || ctx.Err() == context.DeadlineExceeded {
			log.Fatalf("block %d: %v", i+2, err)
		}
	}
	fmt.Println(len(fragments), "blocks ran")
}

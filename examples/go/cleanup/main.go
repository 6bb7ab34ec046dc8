// Cleanup deletes each tenant's expired sessions, once per period however many replicas run it.
// Each replica keeps a ticker of its own for each tenant, and the same Postgres database holds the
// sessions and the leases.
//
//	create table sessions (id bigserial primary key, tenant text not null, expires timestamptz not null);
//
//	TICKLEASE_URL=postgres://app@db/app go run ./cleanup -every 1m acme globex
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"ticklease"
)

func main() {
	period := flag.Duration("every", time.Minute, "how often each tenant is cleaned")
	flag.Parse()
	if err := run(os.Getenv("TICKLEASE_URL"), *period, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(url string, period time.Duration, tenants []string) (err error) {
	if url == "" || len(tenants) == 0 {
		return errors.New("usage: TICKLEASE_URL=postgres://... cleanup [-every 1m] TENANT")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	db, err := pgxpool.New(ctx, url)
	if err != nil {
		return err
	}
	defer db.Close()
	client, err := ticklease.Connect(ctx, url, ticklease.WithNamespace(cmp.Or(os.Getenv("TICKLEASE_NAMESPACE"), "sessions")))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Close(ctx)) }()

	var tickers sync.WaitGroup
	for _, tenant := range tenants {
		job, err := client.Job("cleanup/"+tenant, ticklease.Every(period))
		if err != nil {
			return err
		}
		tickers.Go(func() { keepClean(ctx, job, period, deleteExpired(db, tenant)) })
	}
	tickers.Wait()
	return nil
}

func keepClean(ctx context.Context, job *ticklease.Job, period time.Duration, work ticklease.Work) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// Without ticklease this line would call the work. A skip needs no handling.
		if _, err := job.TryRun(ctx, work); err != nil && ctx.Err() == nil {
			slog.Error("the cleanup failed", "job", job.Name(), "error", err)
		}
	}
}

// deleteExpired works in batches, so that no transaction is long.
func deleteExpired(db *pgxpool.Pool, tenant string) ticklease.Work {
	const batch = 1000
	const statement = `delete from sessions where expires < now() and id in (
		select id from sessions where tenant = $1 and expires < now() limit $2)`
	return func(ctx context.Context, tick *ticklease.Tick) error {
		var deleted int64
		for {
			result, err := db.Exec(ctx, statement, tenant, batch)
			if err != nil {
				return err
			}
			if deleted += result.RowsAffected(); result.RowsAffected() < batch {
				fmt.Printf("%s at %s: deleted %d\n", tenant, tick.At().Format(time.RFC3339Nano), deleted)
				return nil
			}
		}
	}
}

// Sweeper keeps records about other services' transactions, and asks each service which of them it
// still needs. The services are made up, and it needs no server:
//
//	go run ./sweeper
//
// With TICKLEASE_URL set to a shared store, one replica sweeps each minute.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"ticklease"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// openTransactions stands in for a request to the service.
func openTransactions(_ context.Context, service string) (ticklease.Verdict, error) {
	switch service {
	case "orders":
		return ticklease.Alive([]byte("tx-1")), nil
	case "billing":
		return ticklease.Unreachable(), nil
	case "retired":
		return ticklease.Gone(), nil
	}
	return ticklease.Unknown(), errors.New("the answer made no sense")
}

func run(ctx context.Context) (err error) {
	client, err := ticklease.Connect(ctx, cmp.Or(os.Getenv("TICKLEASE_URL"), "memory://"),
		ticklease.WithNamespace(cmp.Or(os.Getenv("TICKLEASE_NAMESPACE"), "locks")))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, client.Close(ctx)) }()
	ledger, err := client.Ledger("commits", ticklease.WithRetention(24*time.Hour))
	if err != nil {
		return err
	}

	// Each service has two transactions, and a third that was aborted and must never commit.
	for _, service := range []string{"orders", "billing", "retired", "search"} {
		_, aborting := ledger.Tombstone(ctx, service, []byte("tx-3"))
		if err := errors.Join(aborting, ledger.Put(ctx, service, []byte("tx-1")), ledger.Put(ctx, service, []byte("tx-2"))); err != nil {
			return err
		}
	}
	if err := commit(ctx, ledger, "orders", "tx-1"); err != nil {
		return err
	}
	if err := sweep(ctx, client, ledger); err != nil {
		return err
	}

	// billing comes back. Its tombstone has survived the sweep, so the aborted transaction is refused.
	if err := ledger.Resume(ctx, "billing"); err != nil {
		return err
	}
	return commit(ctx, ledger, "billing", "tx-3")
}

func commit(ctx context.Context, ledger *ticklease.Ledger, service, id string) error {
	pin, refusal, err := ledger.Admit(ctx, service, []byte(id))
	if err != nil {
		return err
	}
	if pin == nil {
		fmt.Printf("%s %s is refused: %s\n", service, id, refusal)
		return nil
	}
	fmt.Printf("%s %s commits\n", service, id)
	_, err = pin.Finish(ctx)
	return err
}

func sweep(ctx context.Context, client *ticklease.Client, ledger *ticklease.Ledger) error {
	job, err := client.Job("sweep", ticklease.Every(time.Minute))
	if err != nil {
		return err
	}
	skip, err := job.TryRun(ctx, func(ctx context.Context, tick *ticklease.Tick) error {
		reports, err := ledger.Sweep(ctx, openTransactions, ticklease.Under(tick.Lease), ticklease.WithBudget(50*time.Second))
		for _, report := range reports {
			fmt.Printf("%s is %s: deleted %d\n", report.Target, report.Outcome, report.Deleted)
		}
		return err
	})
	if skip != nil {
		fmt.Println("not swept here:", skip)
	}
	return err
}

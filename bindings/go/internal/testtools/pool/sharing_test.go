package pool

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"ticklease"
	kit "ticklease/internal/testkit"
)

func TestTheFirstConnectCreatesTheSchema(t *testing.T) {
	withEachDriver(t, func(s *service) {
		s.administer("create database NAME owner NAME")
		s.url.Path = "/" + s.name
		db := s.pool(2)
		client := kit.Must(ticklease.ConnectDB(s.Context(), db, ticklease.WithTimeout(30*time.Second)))
		defer client.Close(s.Context())
		s.acquire(client, "k")
		kit.Equal(s, value[int](db.QueryRow("select count(lease) from ticklease.ticklease_entries")), 1)
	})
}

func TestJobsAndLeasesAreSharedWithAClientThatHasAURL(t *testing.T) {
	withEachDriver(t, func(s *service) {
		const key, checkpoint = "it's $1 \\ ? é", "\x00\x1f\xff'"
		pooled := s.connect(s.pool(2), ticklease.WithOwner("by pool"))
		byURL := s.connectByURL()
		first := s.acquire(pooled, key)
		kit.Check(s, first.SaveCheckpoint(s.Context(), []byte(checkpoint)))
		_, skip, err := byURL.TryAcquire(s.Context(), key)
		kit.Check(s, err)
		kit.Equal(s, skip.Holder.Owner, "by pool")
		kit.Equal(s, kit.Must(first.Release(s.Context())), true)

		next := s.acquire(byURL, key)
		kit.Equal(s, next.Fence() > first.Fence(), true)
		kit.Equal(s, string(next.Checkpoint()), checkpoint)
		kit.Equal(s, s.holders(pooled)[0].Key, key)

		for i, clients := range [][]*ticklease.Client{{pooled, byURL}, {byURL, pooled}} {
			for place, client := range clients {
				skip := kit.Must(kit.Must(client.Job(fmt.Sprint("job", i), kit.Rarely)).TryRun(s.Context(), idle))
				kit.Equal(s, skip == nil, place == 0)
			}
		}
	})
}

func TestClientsThatRaceForTicksRunEachOnce(t *testing.T) {
	for _, isolation := range []string{"read committed", "serializable"} {
		t.Run(isolation, func(t *testing.T) {
			withEachDriver(t, func(s *service) {
				s.administer("alter role NAME set default_transaction_isolation = '" + isolation + "'")
				db := s.pool(6)
				kit.Equal(s, value[string](db.QueryRow("show transaction_isolation")), isolation)
				var runs [12]atomic.Int32
				var racers sync.WaitGroup
				for _, client := range []*ticklease.Client{s.connect(db), s.connect(db), s.connect(db)} {
					for i := range runs {
						job := kit.Must(client.Job(fmt.Sprint("job", i), kit.Rarely))
						racers.Go(func() {
							_, err := job.TryRun(s.Context(), func(ctx context.Context, _ *ticklease.Tick) error {
								runs[i].Add(1)
								return db.PingContext(ctx)
							})
							if err != nil {
								s.Error(err)
							}
						})
					}
				}
				racers.Wait()
				for i := range runs {
					kit.Equal(s, runs[i].Load(), 1)
				}
			})
		})
	}
}

func TestALeaseOutlivesTheRollbackOfTheCallersTransaction(t *testing.T) {
	withEachDriver(t, func(s *service) {
		db := s.pool(2)
		client := s.connect(db)
		tx := kit.Must(db.Begin())
		kit.Must(tx.Exec("create table " + s.name + ".undone ()"))
		lease := s.acquire(client, "k")
		kit.Check(s, tx.Rollback())
		kit.Equal(s, s.holders(s.connectByURL())[0].Fence, lease.Fence())
	})
}

func TestAGrantWhoseCommitFailsIsNoGrant(t *testing.T) {
	withEachDriver(t, func(s *service) {
		client := s.connect(s.pool(2))
		s.administer(`create function NAME.refuse() returns trigger language plpgsql as $$ begin raise 'not today'; end $$;
			create constraint trigger refuse after insert on NAME.ticklease_entries
			initially deferred for each row execute function NAME.refuse()`)
		s.fails(third(client.TryAcquire(s.Context(), "k")), ticklease.ErrInternal, "not today")
		// Or Close would go on trying to undo the call.
		s.administer("drop trigger refuse on NAME.ticklease_entries")
	})
}

// runJob is a program that is given only a pool. It sends each tick that it runs.
func runJob(ctx context.Context, db *sql.DB, schema string, ticks chan<- time.Time) error {
	client, err := ticklease.ConnectDB(ctx, db, ticklease.WithSchema(schema), ticklease.WithTimeout(30*time.Second))
	if err != nil {
		return err
	}
	job := kit.Must(client.Job("report", ticklease.Every(time.Second), ticklease.WithTTL(5*time.Second)))
	err = job.Run(ctx, func(_ context.Context, tick *ticklease.Tick) error {
		select {
		case ticks <- tick.At():
		case <-tick.Stopping():
		}
		return nil
	})
	return errors.Join(err, client.Close(ctx))
}

func TestAJobKeepsRunningThroughAPasswordRotation(t *testing.T) {
	withEachDriver(t, func(s *service) {
		ctx, stop := context.WithCancel(s.Context())
		defer stop()
		db, ticks := s.pool(3), make(chan time.Time)
		ended := kit.Go(func() error { return runJob(ctx, db, s.name, ticks) })
		kit.Receive(s, ticks)

		// The service learns of the new password only after the old one has been refused.
		s.administer("alter role NAME password 'second'")
		s.administer("select pg_terminate_backend(pid, 60000) from pg_stat_activity where usename = 'NAME'")
		dials := s.dials.Load()
		kit.Eventually(s, "the old password was tried", func() bool {
			select {
			case <-ticks:
			default:
			}
			return s.dials.Load() > dials
		})
		s.fails(second(s.tryConnect(s.pool(2))), ticklease.ErrAuth, "password authentication failed")
		s.password.Store("second")

		for rotated := time.Now(); !kit.Receive(s, ticks).After(rotated); {
		}
		stop()
		kit.Check(s, kit.Receive(s, ended))
	})
}

func TestAPgxpoolWorksThroughItsAdapter(t *testing.T) {
	s := newService(t, dialPgx)
	pool := kit.Must(pgxpool.New(t.Context(), s.login()))
	defer pool.Close()
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	client := s.connect(db)
	kit.Check(t, s.acquire(client, "k").Renew(t.Context()))
	kit.Check(t, client.Close(t.Context()))
	kit.Equal(t, pool.Stat().AcquiredConns(), 0)
}

func TestAPoolFromOutsideABubbleWorksInIt(t *testing.T) {
	withEachDriver(t, func(s *service) {
		db := s.pool(2)
		synctest.Test(s.T, func(t *testing.T) {
			client := kit.Must(ticklease.ConnectDB(t.Context(), db, ticklease.WithSchema(s.name), ticklease.WithTimeout(30*time.Second)))
			kit.Equal(t, kit.Must(kit.Must(client.Job("j", kit.Rarely)).TryRun(t.Context(), idle)), nil)
			kit.Check(t, client.Close(t.Context()))
		})
		kit.Equal(s, db.Stats().InUse, 0)
	})
}

package pool

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"ticklease"
	kit "ticklease/internal/testkit"
)

func TestAConnectionIsKeptOnlyWhileALeaseIsHeld(t *testing.T) {
	withEachDriver(t, func(s *service) {
		db := s.pool(4)
		client := s.connect(db)
		s.awaitInUse(db, 0)
		first, next := s.acquire(client, "a"), s.acquire(client, "b")
		kit.Must(first.Release(s.Context()))
		s.awaitInUse(db, 1)
		kit.Must(next.Release(s.Context()))
		s.awaitInUse(db, 0)
	})
}

func TestALeaseIsRenewedAndReleasedWhileTheServiceHasExhaustedThePool(t *testing.T) {
	withEachDriver(t, func(s *service) {
		db := s.pool(3)
		lease := s.acquire(s.connect(db), "k", ticklease.WithTTL(6*time.Second))
		s.take(db, 2)
		waiter := kit.Go(func() error { return db.PingContext(s.Context()) })
		until := func() string {
			return value[string](s.admin.QueryRow("select max(until)::text from " + s.name + ".ticklease_entries"))
		}
		first := until()
		kit.Eventually(s, "the lease is renewed", func() bool { return until() != first })
		kit.Equal(s, len(waiter), 0)
		kit.Equal(s, kit.Must(lease.Release(s.Context())), true)
		kit.Check(s, kit.Receive(s, waiter))
	})
}

func TestAnExhaustedPoolFailsCallsUntilItHasRoom(t *testing.T) {
	withEachDriver(t, func(s *service) {
		db := s.pool(2)
		client := s.connectImpatiently(db)
		taken := s.take(db, 2)
		// On a busy machine the plain timeout can come first.
		kit.Eventually(s, "the error names the cause", func() bool {
			err := third(client.TryAcquire(s.Context(), "k"))
			kit.Equal(s, err.(*ticklease.Error).IsTransient(), true)
			return strings.Contains(err.Error(), "the pool is exhausted")
		})
		kit.Check(s, taken[0].Close())
		kit.Eventually(s, "a call succeeds", func() bool { return second(client.Holders(s.Context(), "")) == nil })
	})
}

func TestAClosedPoolFailsCallsAndConnects(t *testing.T) {
	withEachDriver(t, func(s *service) {
		db := s.pool(2)
		client := s.connect(db)
		kit.Check(s, db.Close())
		s.fails(second(client.Holders(s.Context(), "")), ticklease.ErrUnavailable, "database is closed")
		s.fails(second(s.tryConnect(db)), ticklease.ErrUnavailable, "database is closed")
	})
}

func TestAPoolOfOneConnectionAndALoginOfItsOwnAreRefused(t *testing.T) {
	s := newService(t, dialPgx)
	s.fails(second(s.tryConnect(s.pool(1))), ticklease.ErrInvalidArgument, "SetMaxOpenConns")
	for _, option := range []ticklease.Option{ticklease.WithUser("u"), ticklease.WithPassword("p"), ticklease.WithPasswordFile("f")} {
		s.fails(second(s.tryConnect(s.pool(2), option)), ticklease.ErrInvalidArgument, "logs in by itself")
	}
}

func TestALazyClientBorrowsNothingUntilItsFirstCall(t *testing.T) {
	withEachDriver(t, func(s *service) {
		s.password.Store("wrong")
		client := s.connect(s.pool(2), ticklease.WithLazy(true))
		kit.Equal(s, s.dials.Load(), 0)
		s.fails(third(client.TryAcquire(s.Context(), "k")), ticklease.ErrAuth, "password authentication failed")
		s.password.Store("first")
		s.acquire(client, "k")
	})
}

func TestSessionsGoBackWithTheirSettingsAndNoPreparedStatement(t *testing.T) {
	const settings = "select string_agg(name || '=' || setting, ' ' order by name) from pg_settings"
	const prepared = "select count(*) from pg_prepared_statements where statement !~ 'pg_settings|pg_prepared'"
	test := func(s *service) {
		db := s.pool(2)
		for _, conn := range s.take(db, 2) {
			// PL/pgSQL's own settings are listed only once it is loaded.
			kit.Must(conn.ExecContext(s.Context(), "do 'begin end'; set lock_timeout = '77s'; set default_transaction_isolation = 'repeatable read'"))
			kit.Check(s, conn.Close())
		}
		before := value[string](db.QueryRow(settings))

		client := s.connect(db)
		for i := range 3 {
			kit.Must(kit.Must(client.Job(fmt.Sprint("job", i), kit.Rarely)).TryRun(s.Context(), idle))
		}
		kit.Check(s, s.acquire(client, "k").Renew(s.Context()))
		kit.Must(client.Doctor(s.Context()))
		kit.Check(s, client.Close(s.Context()))

		for _, conn := range s.take(db, 2) {
			kit.Equal(s, value[string](conn.QueryRowContext(s.Context(), settings)), before)
			kit.Equal(s, value[int](conn.QueryRowContext(s.Context(), prepared)), 0)
		}
		kit.Equal(s, s.dials.Load(), 2)
	}
	withEachDriver(t, test)
	t.Run("pgx in two wrappers", func(t *testing.T) {
		test(newService(t, wrapped(wrapped(dialPgx, func(string) {}), func(string) {})))
	})
}

func TestACallIsOneRoundTrip(t *testing.T) {
	withEachDriver(t, func(s *service) {
		proxy := s.throughProxy()
		lease := s.acquire(s.connect(s.pool(2)), "k", ticklease.WithAutoRenew(false), ticklease.WithTTL(time.Hour))
		before := proxy.roundTrips.Load()
		for range 10 {
			kit.Check(s, lease.Renew(s.Context()))
		}
		kit.Equal(s, proxy.roundTrips.Load()-before, 10)
		kit.Must(lease.Release(s.Context()))
	})
}

func TestCloseReleasesLeasesGivesEveryConnectionBackAndLeavesThePoolOpen(t *testing.T) {
	withEachDriver(t, func(s *service) {
		db := s.pool(2)
		client := s.connect(db)
		s.acquire(client, "k")
		for range 2 {
			kit.Check(s, client.Close(s.Context()))
			kit.Equal(s, db.Stats().InUse, 0)
		}
		kit.Equal(s, db.Stats().Idle, int(s.dials.Load()))
		kit.Equal(s, len(s.holders(s.connect(db))), 0)
	})
}

func TestACloseThatIsCutShortStillRecordsTheRunningWork(t *testing.T) {
	withEachDriver(t, func(s *service) {
		db := s.pool(2)
		client := s.connect(db)
		ctx, cutShort := context.WithCancel(s.Context())
		defer cutShort()
		began, mayEnd := make(chan struct{}), make(chan struct{})
		job := kit.Must(client.Job("j", kit.Rarely, ticklease.WithRunOnStart(true), ticklease.WithGrace(time.Hour)))
		kit.Must(job.Start(s.Context(), func(_ context.Context, tick *ticklease.Tick) error {
			close(began)
			<-tick.Stopping()
			cutShort()
			<-mayEnd
			return nil
		}))
		kit.Receive(s, began)
		s.fails(client.Close(ctx), ticklease.ErrCancelled, "")
		close(mayEnd)
		s.awaitInUse(db, 0)
		kit.Equal(s, kit.Must(s.connectByURL().JobStatus(s.Context(), "j")).LastRun.Outcome, ticklease.OutcomeSuccess)
	})
}

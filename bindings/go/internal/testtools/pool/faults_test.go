package pool

import (
	"context"
	"database/sql/driver"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"ticklease"
	kit "ticklease/internal/testkit"
)

// isServingALoan reports whether any goroutine is.
func isServingALoan() bool {
	stacks := make([]byte, 1<<20)
	return strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "ticklease.(*loan).serve")
}

func TestASilentServerKeepsNoGoroutineAndTheClientRecovers(t *testing.T) {
	withEachDriver(t, func(s *service) {
		// lib/pq needs it to end a login.
		s.url.RawQuery += "&connect_timeout=2"
		proxy, db := s.throughProxy(), s.pool(3)
		client := s.connectImpatiently(db)
		canRead := func() bool { return second(client.Holders(s.Context(), "")) == nil }
		var lease *ticklease.Lease
		kit.Eventually(s, "a lease keeps a connection", func() bool {
			lease, _, _ = client.TryAcquire(s.Context(), kit.Unique(), ticklease.WithAutoRenew(false))
			return lease != nil
		})
		kit.Equal(s, isServingALoan(), true)

		proxy.isSilent.Store(true)
		kit.Equal(s, canRead(), false)
		kit.Eventually(s, "every loan has ended", func() bool { return !isServingALoan() })
		kit.Equal(s, db.Stats().InUse, 0)
		proxy.isSilent.Store(false)
		kit.Eventually(s, "a call succeeds", canRead)
		lease.LetExpire()
	})
}

func TestCloseEndsACallThatASilentServerHasNotAnswered(t *testing.T) {
	withEachDriver(t, func(s *service) {
		proxy, db := s.throughProxy(), s.pool(2)
		client := s.connect(db, ticklease.WithTimeout(2*kit.Patience))
		s.awaitInUse(db, 0)
		proxy.isSilent.Store(true)
		ctx, giveUp := context.WithCancel(s.Context())
		read := kit.Go(func() error { return second(client.Holders(ctx, "")) })
		kit.Eventually(s, "the call was sent", func() bool { return proxy.dropped.Load() > 0 })
		giveUp()
		s.fails(kit.Receive(s, read), ticklease.ErrCancelled, "")
		kit.Check(s, kit.Receive(s, kit.Go(func() error { return client.Close(s.Context()) })))
		kit.Eventually(s, "every loan has ended", func() bool { return !isServingALoan() })
		kit.Equal(s, db.Stats().InUse, 0)
	})
}

func TestACancelledConnectLeavesNoConnectionBorrowed(t *testing.T) {
	withEachDriver(t, func(s *service) {
		proxy, db := s.throughProxy(), s.pool(2)
		kit.Check(s, db.Ping())
		proxy.isSilent.Store(true)
		ctx, giveUp := context.WithCancel(s.Context())
		connected := kit.Go(func() error { return second(ticklease.ConnectDB(ctx, db, ticklease.WithTimeout(2*kit.Patience))) })
		kit.Eventually(s, "a statement was sent", func() bool { return proxy.dropped.Load() > 0 })
		giveUp()
		s.fails(kit.Receive(s, connected), ticklease.ErrCancelled, "")
		kit.Equal(s, db.Stats().InUse, 0)
	})
}

func TestARoleThatMayNotCreateTheTablesIsToldTheCure(t *testing.T) {
	withEachDriver(t, func(s *service) {
		db := s.pool(2)
		s.fails(second(s.tryConnect(db, ticklease.WithSchema(kit.Unique()))), ticklease.ErrAuth, "ticklease schema")
		kit.Equal(s, db.Stats().InUse, 0)
		kit.Equal(s, value[int](db.QueryRow("select 1")), 1)
	})
}

func TestCloseReturnsAlthoughTheDriverIsStuck(t *testing.T) {
	s := newService(t, dialPgx)
	stuck := make(chan struct{})
	s.dial = func(context.Context, string) (driver.Conn, error) {
		close(stuck)
		<-t.Context().Done()
		return nil, t.Context().Err()
	}
	client := s.connect(s.pool(2), ticklease.WithLazy(true))
	ctx, giveUp := context.WithCancel(t.Context())
	read := kit.Go(func() error { return second(client.Holders(ctx, "")) })
	kit.Receive(t, stuck)
	giveUp()
	s.fails(kit.Receive(t, read), ticklease.ErrCancelled, "")
	kit.Check(t, kit.Receive(t, kit.Go(func() error { return client.Close(t.Context()) })))
}

func TestAPanicInTheDriverFailsTheCallAndCostsOnlyThatConnection(t *testing.T) {
	var log kit.Output
	defer ticklease.SetLogger(nil)
	ticklease.SetLogger(slog.New(slog.NewTextHandler(&log, nil)))
	withEachDriver(t, func(s *service) {
		var isFaulty atomic.Bool
		s.dial = wrapped(s.dial, func(string) {
			if isFaulty.Load() {
				panic("a bug in " + s.name)
			}
		})
		db := s.pool(2)
		client := s.connect(db)
		isFaulty.Store(true)
		s.fails(second(client.Holders(s.Context(), "")), ticklease.ErrUnavailable, "panicked: a bug")
		isFaulty.Store(false)
		s.acquire(client, "k")
		kit.Check(s, client.Close(s.Context()))
		kit.Equal(s, db.Stats().InUse, 0)
		kit.Eventually(s, "it is logged", func() bool { return log.HasLine("a bug in "+s.name, "faults_test.go") })

		s.dial = func(context.Context, string) (driver.Conn, error) { panic("a bug in the login") }
		s.fails(second(s.tryConnect(s.pool(2))), ticklease.ErrUnavailable, "a bug in the login")
	})
}

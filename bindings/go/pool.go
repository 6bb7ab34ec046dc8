package ticklease

import (
	"context"
	"database/sql"
	"sync"
	"time"

	"ticklease/internal/native"
)

// ConnectDB connects through the service's own pool, which must lead to PostgreSQL, MySQL or
// MariaDB. The login, TLS and any proxy are then its driver's. The client shares jobs and leases with
// those that have a URL, and outlives ctx. Options: [WithNamespace], [WithOwner], [WithTimeout],
// [WithSchema], [WithLazy], [WithLibrary].
//
// Each call borrows a connection, so it never joins a transaction of the caller's. While a lease or
// a tick is held, one connection is kept for its renewals. A pool that is limited to one would have
// none left for the work, and is refused.
//
// The client never closes db. Close the client first, since it needs db to release its leases.
func ConnectDB(ctx context.Context, db *sql.DB, options ...Option) (*Client, error) {
	if db == nil {
		return nil, invalid("the *sql.DB is nil")
	}
	if db.Stats().MaxOpenConnections == 1 {
		return nil, invalid("the pool is limited to one connection, which a held lease would keep from its own work; " +
			"call SetMaxOpenConns with 2 or more")
	}
	options, err := useLibrary(options)
	if err != nil {
		return nil, err
	}
	state, err := openClient()
	if err != nil {
		return nil, err
	}
	lender, err := startLender(db, state)
	if err != nil {
		state.close(ctx)
		return nil, err
	}
	r := withOptions(options, func(settings handle) reply {
		return lender.pool.call(ctx, native.PoolConnect(settings))
	})
	if r.err != nil {
		lender.stopAtOnce()
		state.close(ctx)
		return nil, r.err
	}
	return &Client{object: newObject(r.object(), free), lender: lender}, nil
}

const (
	// statementGrace is how long a statement may go on after its client is closed. Cancelling it
	// costs the pool that connection.
	statementGrace = time.Second
	// returnLimit bounds the wait for a driver that does not heed the cancellation.
	returnLimit = statementGrace + 2*time.Second
)

// lender lends the connections of a pool to one client.
type lender struct {
	db   *sql.DB
	pool *object
	// cancel ends every wait and statement.
	cancel context.CancelFunc
	// ended is closed once the connections are back, or returnLimit after the stop.
	ended chan struct{}
}

func startLender(db *sql.DB, client *clientState) (*lender, error) {
	pool, answer := native.PoolNew()
	if err := errorOf(answer); err != nil {
		return nil, err
	}
	l := &lender{db: db, pool: &object{pool, client}}
	// A bubble's clock stands still during a store call, and would stop the loan that it waits for.
	outsideBubble(func() {
		var ctx context.Context
		ctx, l.cancel = context.WithCancel(context.Background())
		l.ended = make(chan struct{})
		go l.lend(ctx)
	})
	return l, nil
}

// lend serves each loan on a goroutine, until the stop. The library bounds their number.
func (l *lender) lend(ctx context.Context) {
	end := sync.OnceFunc(func() { close(l.ended) })
	defer end()
	defer l.cancel()
	defer free(l.pool.handle)

	borrowing, stopBorrowing := context.WithCancel(ctx)
	var loans sync.WaitGroup
	for {
		next := l.pool.wait(context.Background(), native.PoolNext())
		if next.err != nil || next.Status != native.StatusOK {
			break
		}
		loans.Add(1)
		go func() {
			defer loans.Done()
			newLoan(next.object()).serve(ctx, borrowing, l.db)
		}()
	}
	stopBorrowing()
	defer time.AfterFunc(statementGrace, l.cancel).Stop()
	defer time.AfterFunc(returnLimit, end).Stop()
	loans.Wait()
}

// stopAtOnce is for a connect that failed, and so has no statement worth a grace.
func (l *lender) stopAtOnce() {
	native.PoolClose(l.pool.handle)
	l.cancel()
	<-l.ended
}

// closeClient stops lending only once the client has released its leases, even if ctx ends first.
func (l *lender) closeClient(ctx context.Context, client *object) (err error) {
	closed := make(chan error, 1)
	client.submit(native.Close(), &queuedCall{
		onReply: func(r reply) {
			native.PoolClose(l.pool.handle)
			closed <- r.err
		},
		isDue:      func() bool { return ctx.Err() != nil },
		pacedUntil: time.Now().Add(realPace),
	})
	select {
	case err = <-closed:
	case <-ctx.Done():
		return cancelled(ctx)
	}
	select {
	case <-l.ended:
	case <-ctx.Done():
	}
	return err
}

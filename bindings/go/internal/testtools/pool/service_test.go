// Package pool tests ConnectDB with real drivers, on the Postgres server at TICKLEASE_TEST_URL. Its
// user must be a superuser, and other roles must need their password.
package pool

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/url"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/lib/pq"
	"go.uber.org/goleak"

	"ticklease"
	kit "ticklease/internal/testkit"
)

type dialer func(ctx context.Context, url string) (driver.Conn, error)

func dialPgx(ctx context.Context, url string) (driver.Conn, error) {
	return stdlib.GetConnector(*kit.Must(pgx.ParseConfig(url))).Connect(ctx)
}

func dialPq(ctx context.Context, url string) (driver.Conn, error) {
	return kit.Must(pq.NewConnector(url)).Connect(ctx)
}

// service is a program's side of the database: its login, its schema and its driver.
type service struct {
	*testing.T
	// name is that of its role and of its schema.
	name     string
	url      url.URL
	password atomic.Value
	dial     dialer
	dials    atomic.Int32
	admin    *sql.DB
}

// withEachDriver also expects the test to leave no goroutine.
func withEachDriver(t *testing.T, test func(*service)) {
	t.Run("pgx", func(t *testing.T) { test(newService(t, dialPgx)) })
	t.Run("pq", func(t *testing.T) { test(newService(t, dialPq)) })
}

func newService(t *testing.T, dial dialer) *service {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() {
		kit.Eventually(t, "no goroutine is left", func() bool { return goleak.Find(before) == nil })
	})
	s := &service{T: t, name: kit.Unique(), url: *kit.Must(url.Parse(kit.NewSpaceOn(t, "postgres").URL)), dial: dial}
	s.url.RawQuery = "sslmode=disable"
	s.admin = kit.Must(sql.Open("pgx", s.url.String()))
	t.Cleanup(func() { _ = s.admin.Close() })
	s.password.Store("first")
	s.administer("create role NAME login password 'first'; create schema NAME authorization NAME")
	return s
}

func (s *service) administer(statements string) {
	s.Helper()
	_, err := s.admin.Exec(strings.ReplaceAll(statements, "NAME", s.name))
	kit.Check(s, err)
}

func (s *service) login() string {
	login := s.url
	login.User = url.UserPassword(s.name, s.password.Load().(string))
	return login.String()
}

// Connect logs in with the password of the moment.
func (s *service) Connect(ctx context.Context) (driver.Conn, error) {
	login := s.login()
	s.dials.Add(1)
	return s.dial(ctx, login)
}

func (s *service) Driver() driver.Driver { return nil }

// pool closes no connection for being idle.
func (s *service) pool(size int) *sql.DB {
	db := sql.OpenDB(s)
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	s.Cleanup(func() { _ = db.Close() })
	return db
}

func (s *service) tryConnect(db *sql.DB, options ...ticklease.Option) (*ticklease.Client, error) {
	defaults := []ticklease.Option{ticklease.WithSchema(s.name), ticklease.WithTimeout(30 * time.Second)}
	client, err := ticklease.ConnectDB(s.Context(), db, append(defaults, options...)...)
	if err == nil {
		s.Cleanup(func() { _ = client.Close(context.Background()) })
	}
	return client, err
}

func (s *service) connect(db *sql.DB, options ...ticklease.Option) *ticklease.Client {
	s.Helper()
	client, err := s.tryConnect(db, options...)
	kit.Check(s, err)
	return client
}

// connectImpatiently returns a client with a short timeout, even if the machine is busy.
func (s *service) connectImpatiently(db *sql.DB) (client *ticklease.Client) {
	s.Helper()
	kit.Eventually(s, "it has connected", func() bool {
		client, _ = s.tryConnect(db, ticklease.WithTimeout(time.Second))
		return client != nil
	})
	return client
}

// connectByURL must come after a client of the pool, which then owns the tables.
func (s *service) connectByURL() *ticklease.Client {
	s.Helper()
	address, _, _ := strings.Cut(kit.NewSpace().URL, "?")
	return kit.Space{URL: address + "?schema=" + s.name, Namespace: "default"}.Connect(s, "by URL")
}

func (s *service) acquire(client *ticklease.Client, key string, options ...ticklease.Option) *ticklease.Lease {
	s.Helper()
	lease, skip, err := client.TryAcquire(s.Context(), key, options...)
	if lease == nil {
		s.Fatalf("%s was not granted: %v, %v", key, skip, err)
	}
	// A lease that is collected is no longer renewed.
	s.Cleanup(func() { runtime.KeepAlive(lease) })
	return lease
}

func (s *service) holders(client *ticklease.Client) []ticklease.Holder {
	return kit.Must(client.Holders(s.Context(), ""))
}

// take borrows connections until the test ends, or until they are closed.
func (s *service) take(db *sql.DB, count int) (conns []*sql.Conn) {
	for range count {
		conn := kit.Must(db.Conn(s.Context()))
		s.Cleanup(func() { _ = conn.Close() })
		conns = append(conns, conn)
	}
	return conns
}

func (s *service) awaitInUse(db *sql.DB, count int) {
	s.Helper()
	kit.Eventually(s, "the other connections are back", func() bool { return db.Stats().InUse == count })
}

// fails ends the test unless err has the kind, and its message the words.
func (s *service) fails(err error, kind ticklease.Kind, words string) {
	s.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		s.Fatalf("got %v, want %v with %q", err, kind, words)
	}
}

func value[T any](row *sql.Row) (value T) {
	if err := row.Scan(&value); err != nil {
		panic(err)
	}
	return value
}

func second[T any](_ T, err error) error { return err }

func third[T, U any](_ T, _ U, err error) error { return err }

func idle(context.Context, *ticklease.Tick) error { return nil }

// wrapper stands around a connection as a tracing library's does, and calls before with each statement.
type wrapper struct {
	driver.Conn
	before func(statement string)
}

func wrapped(dial dialer, before func(statement string)) dialer {
	return func(ctx context.Context, url string) (driver.Conn, error) {
		conn, err := dial(ctx, url)
		if err != nil {
			return nil, err
		}
		return &wrapper{conn, before}, nil
	}
}

func (w *wrapper) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	w.before(query)
	return w.Conn.(driver.QueryerContext).QueryContext(ctx, query, args)
}

func (w *wrapper) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	w.before(query)
	return w.Conn.(driver.ExecerContext).ExecContext(ctx, query, args)
}

// Package mysqlpool tests ConnectDB with go-sql-driver, on the MySQL server at TICKLEASE_TEST_URL.
// Its user must be an administrator that needs no password.
package mysqlpool

import (
	"database/sql"
	"errors"
	"net/url"
	"strings"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"

	"ticklease"
	kit "ticklease/internal/testkit"
)

func open(t *testing.T, space kit.Space, login string) *sql.DB {
	server := kit.Must(url.Parse(space.URL))
	db := kit.Must(sql.Open("mysql", login+"@tcp("+server.Host+")"+server.Path))
	db.SetMaxOpenConns(2)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestAPoolSharesLeasesWithAURLAndRenewsWhenTheWorkHasEmptiedIt(t *testing.T) {
	space, ctx := kit.NewSpaceOn(t, "mysql"), t.Context()
	db := open(t, space, "root")
	options := []ticklease.Option{ticklease.WithNamespace(kit.Unique()), ticklease.WithTimeout(time.Minute)}
	pooled := kit.Must(ticklease.ConnectDB(ctx, db, options...))
	defer pooled.Close(ctx)
	byURL := kit.Must(ticklease.Connect(ctx, space.URL, options...))
	defer byURL.Close(ctx)

	lease := kit.Must(pooled.Acquire(ctx, "é'?"))
	work := kit.Must(db.BeginTx(ctx, nil))
	kit.Check(t, lease.Renew(ctx))
	kit.Check(t, work.Rollback())
	if holders := kit.Must(byURL.Holders(ctx, "")); len(holders) != 1 || holders[0].Key != "é'?" {
		t.Fatalf("the holders are %v", holders)
	}
}

func TestAWrongPasswordIsAnAuthError(t *testing.T) {
	db := open(t, kit.NewSpaceOn(t, "mysql"), "root:hunter2")
	_, err := ticklease.ConnectDB(t.Context(), db, ticklease.WithTimeout(time.Minute))
	if !errors.Is(err, ticklease.ErrAuth) || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("the error is %v", err)
	}
}
